//! A summary as Markdown and as LaTeX.

use std::collections::HashSet;

use cvcqa::internal::{self, printable};

use super::recipe::Scale;
use super::summary::{Cell, Figure, Gain, Line, Published, Summary, Table};

/// The ways in which a published setting can differ from ours, each with its words in a sentence.
const DIFFERENCES: [(&str, &str); 3] = [
    ("backbone", "another backbone"),
    ("data", "other data"),
    ("attack", "the authors' own attack sets"),
];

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
    row.replace("& -", "& $-$")
        .replace("[-", "[$-$")
        .replace(", -", ", $-$")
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

/// One of our rows, or the published figures for it.
#[derive(Clone, Copy)]
enum Row<'a> {
    Ours(&'a Line),
    Published(&'a Line),
}

impl Row<'_> {
    fn ours(self, text: impl Fn(&Line) -> Option<String>) -> Option<String> {
        match self {
            Self::Ours(line) => text(line),
            Self::Published(_) => None,
        }
    }

    fn score(self, cell: impl Fn(&Line) -> Option<&Cell>) -> Option<String> {
        match self {
            Self::Ours(line) => cell(line).map(|cell| {
                figure(&cell.score)
                    + internal::mark(cell.seen_in_training, cell.related_to_training)
            }),
            Self::Published(line) => Some(number(cell(line)?.published.as_ref()?.value, false)),
        }
    }

    fn gain(self, gain: impl Fn(&Line) -> &Option<Gain>) -> Option<String> {
        match self {
            Self::Ours(line) => {
                let Gain { gain, interval, .. } = gain(line).as_ref()?;
                let [mean, low, high] =
                    [gain.mean, interval[0], interval[1]].map(|it| number(it, true));
                Some(format!("{mean} [{low}, {high}]"))
            }
            Self::Published(line) => {
                Some(number(gain(line).as_ref()?.published.as_ref()?.value, true))
            }
        }
    }
}

fn published(line: &Line) -> impl Iterator<Item = &Published> {
    let cells = line.sets.iter().chain(&line.accuracy);
    let gain = line.attacked_gain.iter().flat_map(|gain| &gain.published);
    cells.flat_map(|cell| &cell.published).chain(gain)
}

/// Returns a table's header and rows. A column that is empty in every row is left out.
fn grid(table: &Table) -> (Vec<String>, Vec<Vec<String>>) {
    let in_paper = table
        .lines
        .iter()
        .filter(|line| published(line).next().is_some());
    let ours = table.lines.iter().map(Row::Ours);
    let rows = Vec::from_iter(ours.chain(in_paper.map(Row::Published)));
    let mut columns = Vec::new();
    let mut add = |title: &str, cell: &dyn Fn(Row) -> Option<String>| {
        let cells = Vec::from_iter(rows.iter().copied().map(cell));
        if cells.iter().any(Option::is_some) {
            columns.push((title.to_owned(), cells));
        }
    };
    add("", &|row| match row {
        Row::Ours(line) => Some(line.name.clone()),
        Row::Published(line) => Some(format!("Published: {}", line.name)),
    });
    add("Seeds", &|row| {
        row.ours(|line| Some(line.seeds.to_string()))
    });
    add("Pre-training loss", &|row| {
        row.ours(|line| line.pretraining_loss.map(|loss| format!("{loss:.2}")))
    });
    add("Validation", &|row| {
        row.ours(|line| line.valid.as_ref().map(figure))
    });
    let mut seen = HashSet::new();
    let sets = table.lines.iter().flat_map(|line| &line.sets);
    for Cell { set, n, .. } in sets.filter(|cell| seen.insert(&cell.set)) {
        add(&format!("{} ({n})", internal::label(set)), &|row| {
            row.score(|line| line.sets.iter().find(|cell| cell.set == *set))
        });
    }
    add("Accuracy, clean", &|row| {
        row.score(|line| line.accuracy.as_ref())
    });
    add("Gain, clean", &|row| row.gain(|line| &line.clean_gain));
    add("Gain, attacked", &|row| {
        row.gain(|line| &line.attacked_gain)
    });
    add("Gain, unseen attacks", &|row| {
        row.gain(|line| &line.unseen_gain)
    });
    add("Gain, unrelated attacks", &|row| {
        row.gain(|line| &line.unrelated_gain)
    });

    let row = |index: usize| {
        let cells = columns.iter().map(|(_, cells)| &cells[index]);
        cells.map(|cell| cell.clone().unwrap_or_default()).collect()
    };
    let header = columns.iter().map(|(title, _)| title.clone());
    (header.collect(), (0..rows.len()).map(row).collect())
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

fn figure(figure: &Figure) -> String {
    let deviation = figure.deviation.map(|it| format!(" ± {it:.1}"));
    number(figure.mean, false) + &deviation.unwrap_or_default()
}

fn remarks(summary: &Summary) -> Vec<String> {
    let lines = || summary.tables.iter().flat_map(|table| &table.lines);
    let cells = || lines().flat_map(|line| &line.sets);
    let said = |is_needed: bool, remark: &str| is_needed.then(|| remark.to_owned());
    let differs_in = |name| {
        lines()
            .flat_map(published)
            .any(|it| it.differs_in.contains(name))
    };
    let differences = DIFFERENCES.iter().filter(|(name, _)| differs_in(name));
    let differences = Vec::from_iter(differences.map(|(_, words)| *words)).join(", ");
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
            "Brackets are paired 95% intervals over passages, and over seeds too where a row has several.",
        ),
        said(
            !differences.is_empty(),
            &format!("The published setting differs from ours: {differences}."),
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
