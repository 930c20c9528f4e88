//! A repair's report, as the terminal and the before-and-after page show it.

use std::collections::BTreeMap;

use askama::Template;
use cvcqa_engine::{Change, Comparison};

use super::chart::Chart;
use super::sealed::{Html, Text};
use super::{comparison, table};
use crate::{RepairReport, repair};

const HEADER: [&str; 7] = [
    "Set",
    "n",
    "Before",
    "After",
    "Change",
    "Fixed",
    "Regressed",
];

#[derive(Template)]
#[template(path = "repair.html")]
struct Page<'a> {
    report: &'a RepairReport,
}

impl Text for RepairReport {
    fn text(&self) -> String {
        let table = table::table(
            HEADER.map(String::from).into(),
            comparison::rows(self.comparison()),
            1,
        );
        let page = format!(
            "{} shows it before and after.",
            self.run.join(repair::PAGE).display()
        );
        let parts = [
            self.title(),
            self.summary().join("\n"),
            table,
            self.remarks().join("\n"),
            self.verdicts().join("\n"),
            format!("{}\n{page}", self.conclusion()),
        ];
        Vec::from_iter(parts.into_iter().filter(|part| !part.is_empty())).join("\n\n")
    }
}

impl Html for RepairReport {
    fn html(&self) -> askama::Result<String> {
        Page { report: self }.render()
    }
}

impl RepairReport {
    fn comparison(&self) -> &Comparison {
        &self.outcome.comparison
    }

    fn changes(&self) -> impl Iterator<Item = &Change> {
        self.comparison()
            .sets
            .iter()
            .chain(&self.comparison().controls)
    }

    fn title(&self) -> String {
        format!("Repair of {} with {}", self.model, self.data)
    }

    fn summary(&self) -> Vec<String> {
        let outcome = &self.outcome;
        let audit = match outcome.audit.findings.first() {
            Some(worst) => format!(
                "The audit's worst finding, of {}: {}.",
                outcome.audit.findings.len(),
                worst.title
            ),
            None if outcome.audit.too_few_passages => {
                "The audit had too few passages to tell anything.".into()
            }
            None => "The audit found nothing.".into(),
        };
        let chosen = if outcome.blends.iter().any(|blend| blend.fits) {
            format!(
                "{:.0}% of the change in its weights is kept",
                100.0 * outcome.share
            )
        } else {
            "every blend lost too much where it was chosen, so the smallest is shown".into()
        };
        vec![
            audit,
            format!(
                "It was fine-tuned for {} steps on {} examples, and {chosen}.",
                outcome.steps, outcome.train
            ),
            format!(
                "{} on {}{}, in % with paired 95% intervals, computed in {}:",
                table::metric_title(self.comparison().metric),
                self.test,
                if self.generated { " (generated)" } else { "" },
                self.precision
            ),
        ]
    }

    fn remarks(&self) -> Vec<String> {
        let mut remarks = comparison::remarks(self.comparison(), "the model", self.sampled_from);
        if let withheld @ 1.. = self.outcome.withheld {
            remarks.push(format!("{withheld} examples were kept out of training and choosing, as a reported set has their passage."));
        }
        remarks
    }

    fn verdicts(&self) -> Vec<String> {
        self.outcome
            .gates
            .iter()
            .map(|gate| comparison::verdict(gate, self.comparison()))
            .collect()
    }

    fn conclusion(&self) -> String {
        let run = self.run.display();
        match (&self.export, self.outcome.passed) {
            (Some(export), _) => {
                format!("The repair passed. The model is in {}.", export.display())
            }
            (None, true) => format!("The repair passed. The model is the run {run}."),
            (None, false) => format!(
                "The repair did not pass its gate, so nothing is exported. The run {run} is kept to look at."
            ),
        }
    }

    fn chart(&self) -> Chart {
        Chart::Scores(
            self.changes()
                .map(|change| (comparison::label(change), change.b, Some(change.a.value)))
                .collect(),
        )
    }
}

/// Describes how one blend did on the validation sets.
pub fn describe_blend(share: f64, losses: &BTreeMap<String, f64>, fits: bool) -> String {
    let changes = losses
        .iter()
        .map(|(set, loss)| format!("{:+.1} on {set}", 0.0 - loss));
    let verdict = if fits {
        "which fits"
    } else {
        "which is too much"
    };
    format!(
        "Keeping {:.0}%: {}, {verdict}.",
        100.0 * share,
        Vec::from_iter(changes).join(", ")
    )
}
