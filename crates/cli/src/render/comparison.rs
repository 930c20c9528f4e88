//! A comparison of two models, as the table and the sentences that `compare` and `repair` show.

use cvcqa_engine::{Change, Comparison, Gate, Precision};

use super::sealed::Text;
use super::{data_title, table, terminal};
use crate::CompareReport;

impl Text for CompareReport {
    fn text(&self) -> String {
        let comparison = &self.comparison;
        let header = ["Set", "n", "A", "B", "Δ (B − A)", "Fixed", "Regressed"].map(String::from);
        let [way_a, way_b] = [0, 1].map(|index| match self.precisions {
            [Precision::F32, Precision::F32] => self.inferences[index].to_string(),
            precisions => format!("{}, {}", self.inferences[index], precisions[index]),
        });
        let mut parts = vec![
            format!(
                "{} on {}, in % with paired 95% intervals\nA is {} ({way_a}), and B is {} ({way_b}).",
                table::metric_title(comparison.metric),
                data_title(&self.data, self.generated),
                self.a,
                self.b
            ),
            table::table(header.into(), rows(comparison), 1),
            remarks(comparison, "A or B", self.sampled_from).join("\n"),
        ];
        for change in &comparison.sets {
            for (what, cases) in [
                ("Fixed", &change.mended_cases),
                ("Regressed", &change.broken_cases),
            ] {
                parts.extend(
                    cases
                        .first()
                        .map(|case| format!("{what} in {}:\n{}", change.set, terminal::case(case))),
                );
            }
        }
        parts.push(
            Vec::from_iter(self.gates.iter().map(|gate| verdict(gate, comparison))).join("\n"),
        );
        parts.retain(|part| !part.is_empty());
        parts.join("\n\n")
    }
}

/// Returns the rows for the clean set, the attacked sets, their average gain, and then the controls.
pub(crate) fn rows(comparison: &Comparison) -> Vec<Vec<String>> {
    let row = |change: &Change| {
        vec![
            label(change),
            change.n.to_string(),
            format!("{:.1}", change.a.value),
            format!("{:.1}", change.b.value),
            format!("{:+}", change.difference),
            change.mended.len().to_string(),
            change.broken.len().to_string(),
        ]
    };
    let gain = comparison.gain.map(|gain| {
        ["Average gain", "", "", "", &format!("{gain:+}"), "", ""]
            .map(String::from)
            .into()
    });
    let sets = comparison.sets.iter().map(row);
    let controls = comparison.controls.iter().map(row);
    sets.chain(gain).chain(controls).collect()
}

pub(crate) fn label(change: &Change) -> String {
    let reading = if change.worst_case {
        ", worst case"
    } else {
        ""
    };
    table::label(&change.set)
        + reading
        + table::mark(change.seen_in_training, change.related_to_training)
}

/// Returns the remarks. `who` names the trained models, and `whole` is the clean set's size before sampling.
pub(crate) fn remarks(comparison: &Comparison, who: &str, whole: usize) -> Vec<String> {
    let Comparison {
        sets,
        controls,
        training_rows,
        ..
    } = comparison;
    let mut remarks = Vec::new();
    if sets.iter().any(|change| change.seen_in_training) {
        remarks.push(format!(
            "{} marks a kind of attack that {who} was trained on, which the average leaves out.",
            table::SEEN
        ));
    }
    if sets
        .iter()
        .chain(controls)
        .any(|change| change.related_to_training)
    {
        remarks.push(table::related_remark(who));
    }
    let mut drawn = sets[0].n;
    if comparison.includes_training_rows {
        remarks.push(format!("All {training_rows} examples are training rows of {who}, so these scores prove nothing."));
    } else if *training_rows > 0 {
        drawn += training_rows;
        remarks.push(format!(
            "{training_rows} of the {drawn} examples are training rows of {who}, and are left out."
        ));
    }
    if comparison.training_rows_unknown {
        remarks.push(format!("The training rows of {who} were not all recorded, so some of these examples may be among them."));
    }
    if whole > drawn && !sets[0].worst_case {
        remarks.push(format!(
            "These are {} of the set's {whole} examples.",
            sets[0].n
        ));
    }
    for (side, replies) in ["of A's replies", "of B's replies"].iter().enumerate() {
        let counts = sets.iter().chain(controls);
        let counts = counts.map(|change| (table::label(&change.set), change.unreadable[side]));
        remarks.extend(table::unreadable_remark(replies, counts));
    }
    remarks.extend(table::left_out(&comparison.coverage));
    remarks
}

pub(crate) fn verdict(gate: &Gate, comparison: &Comparison) -> String {
    let metric = if comparison.metric == "f1" {
        "F1"
    } else {
        "accuracy"
    };
    let is_drop = gate.gate == "max-clean-drop";
    let subject = match (&gate.set, is_drop) {
        (Some(set), _) => format!("{metric} on {set}"),
        (None, true) => format!("clean {metric}"),
        (None, false) => format!("average {metric} under attack"),
    };
    let change = if is_drop { -gate.value } else { gate.value };
    format!(
        "{}: {subject} {} by {:.2}{} ({}: {}).",
        if gate.passed { "Passed" } else { "FAILED" },
        if change < 0.0 { "fell" } else { "rose" },
        change.abs(),
        if gate.lower_bound {
            " at the worse end of its interval"
        } else {
            ""
        },
        if is_drop {
            "allowed drop"
        } else {
            "required gain"
        },
        gate.limit,
    )
}
