//! A comparison of two models, as the table and the sentences that `compare` and `repair` show.

use cvcqa_engine::{Change, Comparison, Gate};

use crate::tables;

/// The clean set and the attacked ones, their average gain, and then the controls.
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
    let (sets, controls) = (
        comparison.sets.iter().map(row),
        comparison.controls.iter().map(row),
    );
    sets.chain(gain).chain(controls).collect()
}

pub(crate) fn label(change: &Change) -> String {
    let reading = if change.worst_case {
        ", worst case"
    } else {
        ""
    };
    tables::label(&change.set)
        + reading
        + tables::mark(change.seen_in_training, change.related_to_training)
}

/// `who` names the models that were trained, and `whole` is the clean set's size before sampling.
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
            tables::SEEN
        ));
    }
    if sets
        .iter()
        .chain(controls)
        .any(|change| change.related_to_training)
    {
        remarks.push(tables::related_remark(who));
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
    remarks.extend(tables::left_out(&comparison.coverage));
    remarks
}

pub(crate) fn verdict(gate: &Gate) -> String {
    format!(
        "{}: --{} {}{}, with {:.2}{}.",
        if gate.passed { "Passed" } else { "FAILED" },
        gate.gate,
        gate.limit,
        gate.set
            .as_ref()
            .map_or(String::new(), |set| format!(" on {set}")),
        gate.value,
        if gate.lower_bound {
            " at the worse end of its interval"
        } else {
            ""
        }
    )
}
