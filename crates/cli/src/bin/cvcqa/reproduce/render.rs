//! A summary as Markdown and as LaTeX.

use cvcqa::internal::{self, printable};

use super::recipe::Scale;
use super::summary::{Cell, Figure, Gain, Line, Published, Summary, Table};

/// The ways in which a published setting can differ from ours, each with the letter that indicates it.
const LETTERS: [(&str, char); 3] = [("backbone", 'b'), ("data", 'd'), ("attack", 'a')];

/// LaTeX's names of the letters from α to ω.
const GREEK: &str = "alpha beta gamma delta varepsilon zeta eta theta iota kappa lambda mu nu xi mathit{o} pi rho varsigma sigma tau upsilon varphi chi psi omega";

pub(crate) fn markdown(summary: &Summary) -> String {
    let mut parts = vec![
        format!("### {}", internal::markdown(&summary.title)),
        format!("    {}", printable(&summary.command)),
    ];
    for table in &summary.tables {
        let (header, lines) = grid(table);
        let with_name_as_text = |mut cells: Vec<String>| {
            cells[0] = internal::markdown(&cells[0]);
            cells
        };
        let grid = internal::table(header, lines.into_iter().map(with_name_as_text), 1);
        parts.extend([internal::markdown(&caption(table)), grid]);
    }
    parts.push(remarks(summary).join("\n"));
    parts.join("\n\n")
}

/// Renders LaTeX. Each table's caption repeats the remarks, as floats are read one at a time.
pub(crate) fn latex(summary: &Summary) -> String {
    let needs = "It needs the packages booktabs and graphicx.";
    let comments = [&summary.title, &summary.command, needs];
    let mut lines = Vec::from(comments.map(|text| format!("% {}", printable(text))));
    for table in &summary.tables {
        let (header, rows) = grid(table);
        // The braces keep a name that starts with [ or * from the line break before it.
        let row = |cells: &Vec<String>| {
            let numbers = cells[1..].iter().map(|cell| escaped(cell));
            let numbers = Vec::from_iter(numbers).join(" & ");
            format!(r"{{{}}} & {numbers} \\", escaped(&cells[0]))
        };
        lines.extend([
            r"\begin{table}\centering".into(),
            r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%".into(),
            format!(
                r"\begin{{tabular}}{{l{}}}\toprule",
                "r".repeat(header.len() - 1)
            ),
            row(&header) + r" \midrule",
        ]);
        lines.extend(rows.iter().map(|cells| with_minus_signs(&row(cells))));
        let caption = format!("{} {}", caption(table), remarks(summary).join(" "));
        lines.push(format!(
            r"\bottomrule\end{{tabular}}}}\caption{{{}}}\end{{table}}",
            escaped(&caption)
        ));
    }
    lines.join("\n")
}

fn with_minus_signs(row: &str) -> String {
    (row.replace("& -", "& $-$").replace("[-", "[$-$"))
        .replace(", -", ", $-$")
        .replace("(-", "($-$")
}

fn escaped(text: &str) -> String {
    let letter = |letter: char| match letter {
        '&' | '%' | '$' | '#' | '_' | '{' | '}' => format!(r"\{letter}"),
        '\\' => r"\textbackslash{}".into(),
        '~' | '^' => format!(r"\{letter}{{}}"),
        '<' | '>' | '|' => format!("${letter}$"),
        '±' => r"$\pm$".into(),
        '†' => r"\dag{}".into(),
        '‡' => r"\ddag{}".into(),
        'α'..='ω' => format!(
            r"$\{}$",
            GREEK
                .split(' ')
                .nth(letter as usize - 'α' as usize)
                .unwrap_or_default()
        ),
        'Δ' => r"$\Delta$".into(),
        '−' | '–' | '—' => "--".into(),
        '‘' | '’' | '“' | '”' | '…' | 'Ā'..='ž' => letter.into(),
        // Without packages, pdfLaTeX stops at any character past the Latin alphabets.
        'ſ'.. => format!("[U+{:04X}]", u32::from(letter)),
        _ => letter.into(),
    };
    printable(text).chars().map(letter).collect()
}

fn caption(table: &Table) -> String {
    let metric = if table.metric == "f1" {
        "F1"
    } else {
        "accuracy"
    };
    let has_gains = table.lines.iter().any(|line| line.clean_gain.is_some());
    let baseline = table.baseline.as_ref().filter(|_| has_gains);
    let over = baseline.map_or(String::new(), |name| format!(", and gains over {name}"));
    format!("{}: {metric} in %{over}.", table.name)
}

/// Returns a table's header and rows. A column that is empty in every row is left out.
fn grid(table: &Table) -> (Vec<String>, Vec<Vec<String>>) {
    let column = |title: &str, cell: &dyn Fn(&Line) -> Option<String>| {
        (
            title.to_owned(),
            Vec::from_iter(table.lines.iter().map(cell)),
        )
    };
    let mut columns = vec![
        column("", &|line| Some(line.name.clone())),
        column("Seeds", &|line| Some(line.seeds.to_string())),
        column("Pre-training loss", &|line| {
            line.pretraining_loss.map(|loss| format!("{loss:.2}"))
        }),
        column("Chosen on valid", &|line| {
            line.valid.as_ref().map(|valid| figure(valid, false))
        }),
    ];
    let mut sets: Vec<&Cell> = Vec::new();
    for cell in table.lines.iter().flat_map(|line| &line.sets) {
        sets.extend(
            sets.iter()
                .all(|known| known.set != cell.set)
                .then_some(cell),
        );
    }
    for Cell { set, n, .. } in sets {
        columns.push(column(
            &format!("{} ({n})", internal::label(set)),
            &|line| {
                let cell = line.sets.iter().find(|cell| cell.set == *set)?;
                let mark = internal::mark(cell.seen_in_training, cell.related_to_training);
                Some(figure(&cell.score, false) + mark + &beside(&cell.published, false))
            },
        ));
    }
    columns.push(column("Accuracy, clean", &|line| {
        let cell = line.accuracy.as_ref()?;
        Some(figure(&cell.score, false) + &beside(&cell.published, false))
    }));
    columns.push(column("Gain, clean", &|line| {
        line.clean_gain.as_ref().map(gain)
    }));
    columns.push(column("Gain, attacked", &|line| {
        line.attacked_gain.as_ref().map(gain)
    }));
    columns.push(column("Gain, unseen attacks", &|line| {
        line.unseen_gain.as_ref().map(gain)
    }));
    columns.push(column("Gain, unrelated attacks", &|line| {
        line.unrelated_gain.as_ref().map(gain)
    }));
    columns.retain(|(_, cells)| cells.iter().any(Option::is_some));
    let line = |index: usize| {
        columns
            .iter()
            .map(|(_, cells)| cells[index].clone().unwrap_or_default())
            .collect()
    };
    (
        columns.iter().map(|(title, _)| title.clone()).collect(),
        (0..table.lines.len()).map(line).collect(),
    )
}

fn number(value: f64, is_signed: bool) -> String {
    // A value that rounds to zero has no minus sign.
    let value = if value.abs() < 0.05 { 0.0 } else { value };
    if is_signed {
        format!("{value:+.1}")
    } else {
        format!("{value:.1}")
    }
}

fn figure(figure: &Figure, is_signed: bool) -> String {
    number(figure.mean, is_signed)
        + &figure
            .deviation
            .map_or(String::new(), |deviation| format!(" ± {deviation:.1}"))
}

fn gain(
    Gain {
        gain,
        interval: [low, high],
        published,
    }: &Gain,
) -> String {
    format!(
        "{} [{}, {}]{}",
        figure(gain, true),
        number(*low, true),
        number(*high, true),
        beside(published, true)
    )
}

fn beside(published: &Option<Published>, is_signed: bool) -> String {
    published
        .as_ref()
        .map_or(String::new(), |Published { value, differs_in }| {
            let letters = LETTERS.iter().filter(|(name, _)| differs_in.contains(name));
            let marked = format!(
                "{} {}",
                number(*value, is_signed),
                String::from_iter(letters.map(|(_, letter)| letter))
            );
            format!(" ({})", marked.trim())
        })
}

fn remarks(summary: &Summary) -> Vec<String> {
    let lines = || summary.tables.iter().flat_map(|table| &table.lines);
    let cells = || lines().flat_map(|line| &line.sets);
    let said = |is_needed: bool, remark: &str| is_needed.then(|| remark.to_owned());
    let remarks = [
        said(
            summary.scale == Scale::Smoke,
            "At the smoke scale our figures mean nothing.",
        ),
        summary.note.as_ref().map(|note| note.trim().to_owned()),
        said(
            lines().any(|line| line.seeds > 1),
            "± is the standard deviation over seeds.",
        ),
        said(
            lines().any(|line| line.clean_gain.is_some()),
            "Brackets are paired 95% intervals over passages, and do not cover the seed.",
        ),
        said(
            cells().any(|cell| cell.published.is_some()),
            "In parentheses is the published figure, with b, d or a if its backbone, data or attack set is not ours.",
        ),
        said(
            cells().any(|cell| cell.seen_in_training),
            "† marks a kind of attack that the model was trained on.",
        ),
        said(
            cells().any(|cell| cell.related_to_training),
            &internal::related_remark("the model"),
        ),
        said(
            !summary.missing.is_empty(),
            &format!("Not run: {}.", summary.missing.join("; ")),
        ),
        said(
            !summary.hardware.is_empty(),
            &format!(
                "Computed on {}.",
                Vec::from_iter(summary.hardware.clone()).join(", and on ")
            ),
        ),
    ];
    remarks.into_iter().flatten().collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_stays_text_in_latex() {
        assert_eq!(
            escaped("λ=2 \u{1b}\\x 水"),
            r"$\lambda$=2  \textbackslash{}x [U+6C34]"
        );
    }
}
