//! Reports as Markdown tables, which read well in a terminal and paste into a page.

use comfy_table::presets::ASCII_MARKDOWN;
use comfy_table::{CellAlignment, Table};
use cvcqa_attacks::Attack;
use cvcqa_engine::{AttackCoverage, Metrics, Report, Row, View};

use super::sealed::Text;
use super::terminal::printable;
use crate::EvalReport;

/// The suffix of a metric's name when it is the mean over all the rows of an adversarial file.
const ALL_ROWS: &str = "_all_rows";
/// The symbol for an attack that the model was trained on.
pub const SEEN: &str = "†";
const RELATED: &str = "‡";

/// Returns the symbol after a set's name or score that says how near the set is to the model's training.
pub fn mark(is_seen: bool, is_related: bool) -> &'static str {
    match (is_seen, is_related) {
        (true, _) => SEEN,
        (_, true) => RELATED,
        _ => "",
    }
}

/// Explains the symbol for a set that is related to the model's training.
pub fn related_remark(who: &str) -> String {
    format!(
        "{RELATED} marks a set that is related to what {who} was trained on, though not of the same kind."
    )
}

pub(crate) fn training_rows_remark(count: usize) -> Option<String> {
    (count > 0).then(|| format!("{count} of the clean examples are training rows of the model, and are scored with the rest."))
}

/// Counts each set's replies that could not be read, if there are any. `replies` says whose they are.
pub(crate) fn unreadable_remark(
    replies: &str,
    sets: impl Iterator<Item = (String, usize)>,
) -> Option<String> {
    let sets = sets.filter(|&(_, count)| count > 0);
    let counts = Vec::from_iter(sets.map(|(set, count)| format!("{count} in {set}")));
    (!counts.is_empty()).then(|| {
        format!(
            "Some {replies} could not be read as answers, and score 0: {}.",
            counts.join("; ")
        )
    })
}

/// Renders a table whose columns from `first_number` on are aligned to the right.
pub fn table(
    header: Vec<String>,
    rows: impl IntoIterator<Item = Vec<String>>,
    first_number: usize,
) -> String {
    let mut table = Table::new();
    table
        .load_style(ASCII_MARKDOWN)
        .set_header(header)
        .add_rows(rows);
    for column in table.column_iter_mut().skip(first_number) {
        column.set_cell_alignment(CellAlignment::Right);
    }
    table.to_string()
}

impl Text for EvalReport {
    fn text(&self) -> String {
        let mut title = super::data_title(&self.data, self.generated && !self.generated_sentences);
        if self.generated_sentences {
            title += " (with generated sentences)";
        }
        title.extend(
            self.trained_without
                .map(|view| format!(", trained and tested with the {view} muted")),
        );
        render(&self.report, &title)
    }
}

/// Renders the whole report, under a title that names the data.
fn render(report: &Report, data: &str) -> String {
    let has_f1 = main_metric(&report.results[0].metrics) == "f1";
    let title = match report.results[0].scorer.filter(|_| has_f1) {
        None if is_of_nodes(report) => format!(
            "F1 with 95% intervals, and accuracy (every node right), on {data}, in % by document"
        ),
        None => format!("Accuracy on {data}, in % with 95% intervals"),
        Some(scorer) => format!(
            "F1 with 95% intervals, and exact match (EM), on {data}, in % by the scorer {scorer}"
        ),
    };
    let mut parts = vec![title, attack_table(report)];
    let mut remarks = Vec::new();
    if report.results.iter().any(|row| row.clean.is_some()) {
        remarks.push("\"clean\" is the score on the same examples before the attack.".to_owned());
    }
    if !report.gains.is_empty() {
        remarks.push("A.G. is the average gain over the baseline under attack.".into());
    }
    if report
        .results
        .iter()
        .chain(&report.baseline)
        .any(|row| row.seen_in_training)
    {
        remarks.push(format!(
            "{SEEN} marks a kind of attack that the model was trained on."
        ));
    }
    if report
        .results
        .iter()
        .chain(&report.baseline)
        .any(|row| row.related_to_training)
    {
        remarks.push(related_remark("the model"));
    }
    remarks.extend(unreadable_remark(
        "replies",
        report.results.iter().map(|row| {
            let name = row.muted.map_or_else(|| label(&row.set), without);
            (name, row.unreadable)
        }),
    ));
    remarks.extend(training_rows_remark(report.training_rows));
    if let Some(rule) = report
        .results
        .iter()
        .find_map(|row| row.scorer)
        .filter(|_| !has_f1)
    {
        remarks.push(format!(
            "Where a set has two labels, a model's three become two by the rule {rule}."
        ));
    }
    remarks.extend(left_out(&report.attacks));
    if report.unlabelled > 0 {
        remarks.push(format!(
            "{} examples without an answer were left out.",
            report.unlabelled
        ));
    }
    parts.extend((!remarks.is_empty()).then(|| remarks.join("\n")));
    parts.extend(is_of_nodes(report).then(|| node_table(report)));
    parts.extend(heuristic_tables(report));
    if report.results.iter().any(|row| row.muted.is_some()) {
        parts.push(muted_table(report));
    }
    parts.join("\n\n")
}

/// Returns a sentence for each attack that could not attack everything.
pub(crate) fn left_out(attacks: &[AttackCoverage]) -> Vec<String> {
    let skipped = attacks
        .iter()
        .filter(|coverage| !coverage.skipped.is_empty())
        .map(|coverage| {
            let reasons: Vec<_> = coverage
                .skipped
                .iter()
                .map(|(reason, count)| format!("{count} {reason}"))
                .collect();
            format!("{} left out {}.", coverage.attack, reasons.join("; "))
        });
    skipped.collect()
}

/// One model's rows by one inference.
struct Column<'a> {
    title: String,
    rows: Vec<&'a Row>,
    gain: Option<&'a Metrics>,
}

/// Returns the columns: the baseline's default inference, then each of the model's inferences.
fn columns(report: &Report) -> Vec<Column<'_>> {
    fn like<'a>(all: &'a [Row], first: &Row) -> Vec<&'a Row> {
        all.iter()
            .filter(|row| row.inference == first.inference)
            .collect()
    }
    let baseline = report.baseline.first().map(|first| Column {
        title: format!("Baseline {}", inference_title(first)),
        rows: like(&report.baseline, first),
        gain: None,
    });
    let clean = report
        .results
        .iter()
        .take_while(|row| row.set == report.results[0].set);
    let own = clean.map(|first| Column {
        title: inference_title(first),
        rows: like(&report.results, first),
        gain: report
            .gains
            .iter()
            .find(|gain| gain.inference == first.inference)
            .map(|gain| &gain.metrics),
    });
    baseline.into_iter().chain(own).collect()
}

/// Returns the display name of a row's model and inference.
pub fn inference_title(row: &Row) -> String {
    row.method
        .map_or(row.inference.to_string(), |method| method.title().into())
}

/// Renders the paper's Tables 2 and 3, with a line for each set, and two for an adversarial file.
fn attack_table(report: &Report) -> String {
    let columns = columns(report);
    let has_exact = report.results[0].metrics.values.contains_key("f1");
    let (exact_title, exact) = if is_of_nodes(report) {
        ("Acc.", "accuracy")
    } else {
        ("EM", "exact_match")
    };
    let attacked = report.results.iter().any(|row| row.clean.is_some());
    let line = |label: String, n: String, cells: &dyn Fn(&Column) -> [String; 3]| -> Vec<String> {
        let cells = columns
            .iter()
            .flat_map(|column| cells(column).into_iter().zip([true, has_exact, attacked]));
        let shown = cells.filter_map(|(cell, is_shown)| is_shown.then_some(cell));
        [label, n].into_iter().chain(shown).collect()
    };

    let header = line("Set".into(), "n".into(), &|column| {
        [column.title.clone(), exact_title.into(), "clean".into()]
    });
    let mut lines = Vec::new();
    for (index, row) in columns[0]
        .rows
        .iter()
        .enumerate()
        .filter(|(_, row)| row.muted.is_none())
    {
        let readings = match row.questions {
            None => vec![("", row.n, "")],
            Some(questions) => vec![
                (", worst case", questions, ""),
                (", all rows", row.n, ALL_ROWS),
            ],
        };
        lines.extend(readings.into_iter().map(|(reading, n, suffix)| {
            line(label(&row.set) + reading, n.to_string(), &|column| {
                let Row {
                    metrics,
                    clean,
                    seen_in_training,
                    related_to_training,
                    ..
                } = column.rows[index];
                let mark = mark(*seen_in_training, *related_to_training);
                let exact = metrics.values.get(&format!("{exact}{suffix}"));
                let clean = clean
                    .as_ref()
                    .map(|clean| &clean.values[main_metric(clean)]);
                let [exact, clean] = [exact, clean]
                    .map(|value| value.map_or(String::new(), |value| format!("{value:.1}")));
                [score(metrics, suffix) + mark, exact, clean]
            })
        }));
    }
    lines.extend((!report.gains.is_empty()).then(|| {
        line("A.G.".into(), String::new(), &|column| {
            [
                column.gain.map(gain).unwrap_or_default(),
                String::new(),
                String::new(),
            ]
        })
    }));
    table(header, lines, 1)
}

/// Renders the other metrics of node selection, on the clean set.
fn node_table(report: &Report) -> String {
    let header = [
        &*label(&report.results[0].set),
        "Precision",
        "Recall",
        "BLEU-4",
    ]
    .map(String::from);
    let line = |column: Column| {
        let values = &column.rows[0].metrics.values;
        let cells = ["precision", "recall", "bleu4"].map(|name| format!("{:.1}", values[name]));
        std::iter::once(column.title).chain(cells).collect()
    };
    table(header.into(), columns(report).into_iter().map(line), 1)
}

/// Renders a table for each set of pairs that names its heuristics, with a line for each heuristic and label.
fn heuristic_tables(report: &Report) -> Vec<String> {
    let columns = columns(report);
    let sets = columns[0].rows.iter().enumerate();
    let sets = sets.filter(|(_, row)| !row.cells.is_empty() && row.muted.is_none());
    let of_set = |(set, row): (usize, &&Row)| {
        let titles = columns.iter().map(|column| column.title.clone());
        let header = [label(&row.set), "Label".into(), "n".into()]
            .into_iter()
            .chain(titles);
        let lines = row.cells.iter().enumerate().map(|(index, cell)| {
            let scores = columns
                .iter()
                .map(|column| score(&column.rows[set].cells[index].metrics, ""));
            [
                printable(&cell.heuristic),
                cell.label.to_string(),
                cell.n.to_string(),
            ]
            .into_iter()
            .chain(scores)
            .collect()
        });
        table(header.collect(), lines, 2)
    };
    sets.map(of_set).collect()
}

pub(crate) fn without(view: View) -> String {
    format!("No {view}")
        .replace('+', ", no ")
        .replace("unshared", "unshared words")
}

fn is_of_nodes(report: &Report) -> bool {
    report.results[0].metrics.values.contains_key("precision")
}

/// Renders the scores with muted inputs, as in the paper's Tables 6 and 7.
fn muted_table(report: &Report) -> String {
    let mut columns = columns(report);
    columns.retain(|column| column.rows.iter().any(|row| row.muted.is_some()));
    let line = |label: String, cell: &dyn Fn(&Column) -> String| -> Vec<String> {
        std::iter::once(label)
            .chain(columns.iter().map(cell))
            .collect()
    };

    let guess = report
        .chance
        .map(|chance| line("Random guess".into(), &|_| format!("{chance:.1}")));
    let inputs = columns[0]
        .rows
        .iter()
        .enumerate()
        .filter(|(index, row)| *index == 0 || row.muted.is_some());
    let inputs = inputs.map(|(index, row)| {
        let label = row.muted.map_or("Complete input".into(), without);
        line(label, &|column| score(&column.rows[index].metrics, ""))
    });
    table(
        line("Input".into(), &|column| column.title.clone()),
        guess.into_iter().chain(inputs),
        1,
    )
}

/// Gives a set's name as a table shows it.
pub fn label(set: &str) -> String {
    let (first, rest) = set.split_at(set.ceil_char_boundary(1));
    let capitalised = first.to_uppercase() + rest;
    match (set, set.parse::<Attack>()) {
        ("typos", _) => "Typos in the question".into(),
        ("similar-passage", _) => "A similar passage added".into(),
        ("hans", _) => "HANS".into(),
        ("over-correction", _) => "Over-correction probe".into(),
        ("squadshifts-wiki", _) => "SQuADShifts, Wikipedia".into(),
        ("squadshifts-amazon", _) => "SQuADShifts, Amazon".into(),
        ("addsent", _) => "AddSent".into(),
        ("addonesent", _) => "AddOneSent".into(),
        (_, Ok(attack)) if attack.name() != set => format!("{}, generated", attack.title()),
        (_, Ok(attack)) if attack.title() != capitalised => {
            format!("{capitalised} {}", attack.title())
        }
        _ => capitalised,
    }
}

pub(crate) fn metric_title(metric: &str) -> &'static str {
    if metric == "f1" { "F1" } else { "Accuracy" }
}

fn main_metric(metrics: &Metrics) -> &'static str {
    if metrics.values.contains_key("f1") {
        "f1"
    } else {
        "accuracy"
    }
}

fn score(metrics: &Metrics, suffix: &str) -> String {
    let name = format!("{}{suffix}", main_metric(metrics));
    let [low, high] = metrics.intervals[&name];
    format!("{:.1} [{low:.1}, {high:.1}]", metrics.values[&name])
}

fn gain(metrics: &Metrics) -> String {
    let name = main_metric(metrics);
    let [low, high] = metrics.intervals[name];
    format!("{:+.1} [{low:+.1}, {high:+.1}]", metrics.values[name])
}
