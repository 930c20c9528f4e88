//! An audit as the tables and sentences that both the terminal and the page show.

mod sections;

use std::collections::HashSet;
use std::fmt;

use askama::Template;
use cvcqa_engine::{Audit, DataAudit, Finding, FindingKind, Inference};

use super::sealed::{Html, Text};
use super::{data_title, table, terminal};
use crate::{AuditReport, DataAuditReport};
use sections::{Section, data_sections, model_sections};

const CAVEAT: &str =
    "An audit tries a few known shortcuts, and cannot show that there are no others.";
const INTERVALS: &str = "Figures are in %, with 95% intervals that resample passages.";

#[derive(Template)]
#[template(path = "audit.html")]
struct Page<'a> {
    report: Report<'a>,
}

struct Report<'a> {
    title: String,
    verdict: String,
    summary: Vec<String>,
    sections: Vec<Section>,
    findings: &'a [Finding],
    /// The one command to run next.
    next_step: Option<String>,
    has_too_few_passages: bool,
}

impl Text for AuditReport {
    fn text(&self) -> String {
        Report::of_model(self).to_string()
    }
}

impl Html for AuditReport {
    fn html(&self) -> askama::Result<String> {
        Page {
            report: Report::of_model(self),
        }
        .render()
    }
}

impl Text for DataAuditReport {
    fn text(&self) -> String {
        Report::of_data(self).to_string()
    }
}

impl Html for DataAuditReport {
    fn html(&self) -> askama::Result<String> {
        Page {
            report: Report::of_data(self),
        }
        .render()
    }
}

impl<'a> Report<'a> {
    fn of_model(report: &'a AuditReport) -> Self {
        let AuditReport {
            audit,
            sampled_from,
            ..
        } = report;
        let set = if report.set == "all" {
            "the data".into()
        } else {
            format!("its {} set", report.set)
        };
        let sample = if *sampled_from > audit.n {
            format!(
                "a sample of {} of the {sampled_from} examples of {set}; --limit or --all takes more",
                audit.n
            )
        } else {
            format!("the {} examples of {set}", audit.n)
        };
        let by = if audit.inference == Inference::Iv {
            " by CVC-IV"
        } else {
            ""
        };
        let mut summary = vec![
            format!(
                "{}{by} is {}, where chance is {:.1}.",
                table::metric_title(audit.metric),
                audit.clean,
                audit.chance
            ),
            format!("This is measured on {sample}. {INTERVALS}"),
        ];
        summary.extend(table::training_rows_remark(audit.training_rows));
        if audit.unreadable + audit.unreadable_in_probes > 0 {
            summary.push(format!("{} replies to the clean examples and {} to the changed ones could not be read as answers, and score 0.", audit.unreadable, audit.unreadable_in_probes));
        }
        summary.extend(
            report
                .trained_without
                .map(|view| format!("The model never sees {}.", view.in_words())),
        );
        if report.has_variants {
            summary.push("Every row of this adversarial file counts, where its official score takes each question's worst.".into());
        }
        summary.extend(table::left_out(&audit.coverage));
        Self {
            title: format!(
                "Audit of {} on {}",
                report.model,
                data_title(&report.data, report.generated)
            ),
            verdict: model_verdict(audit),
            summary,
            sections: model_sections(audit),
            findings: &audit.findings,
            next_step: report.next_step.clone(),
            has_too_few_passages: audit.too_few_passages,
        }
    }

    fn of_data(report: &'a DataAuditReport) -> Self {
        let audit = &report.audit;
        let sizes = Vec::from_iter(
            report
                .splits
                .iter()
                .map(|(name, size)| format!("{name}: {size}")),
        );
        let mut summary = vec![
            format!(
                "It has {} examples of the task {} ({}).",
                audit.n,
                audit.task,
                sizes.join(", ")
            ),
            INTERVALS.into(),
        ];
        if audit.heuristics.is_empty() {
            summary.push("No example has an answer, so no rule could be tried.".into());
        }
        Self {
            title: format!(
                "Audit of the data {}",
                data_title(&report.data, report.generated)
            ),
            verdict: data_verdict(audit),
            summary,
            sections: data_sections(audit),
            findings: &audit.findings,
            next_step: report.next_step.clone(),
            has_too_few_passages: false,
        }
    }

    fn sections_with(&self, has_finding: bool) -> Vec<&Section> {
        self.sections
            .iter()
            .filter(|section| section.has_finding == has_finding)
            .collect()
    }
}

impl fmt::Display for Report<'_> {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        writeln!(
            out,
            "{}\n\n{}",
            terminal::printable(&self.title),
            self.verdict
        )?;
        if let Some(command) = &self.next_step {
            writeln!(out, "Next step: {}", terminal::printable(command))?;
        }
        for (number, finding) in (1..).zip(self.findings) {
            writeln!(
                out,
                "\n{number}. {}\n   {}",
                terminal::printable(&finding.title),
                terminal::printable(&finding.text)
            )?;
            if let Some(case) = finding.cases.first() {
                writeln!(out, "{}", terminal::case(case))?;
            }
        }
        writeln!(out, "\n{}", self.summary.join("\n"))?;
        for Section {
            title,
            header,
            rows,
            ..
        } in self.sections_with(true)
        {
            writeln!(
                out,
                "\n{title}\n\n{}",
                table::table(header.clone(), rows.clone(), 1)
            )?;
        }
        let quiet = Vec::from_iter(
            self.sections_with(false)
                .into_iter()
                .map(|section| &*section.title),
        );
        if !quiet.is_empty() {
            writeln!(
                out,
                "\nThese tests found nothing, and --out or --json has their figures:\n- {}",
                quiet.join("\n- ")
            )?;
        }
        write!(out, "\n{CAVEAT}")
    }
}

/// Keeps each number on one line with its interval.
fn unbroken(text: &str) -> String {
    let mut is_inside = false;
    let joined = text.replace(" [", "\u{a0}[");
    let letters = joined.chars().map(|letter| {
        is_inside = letter == '[' || is_inside && letter != ']';
        if is_inside && letter == ' ' {
            '\u{a0}'
        } else {
            letter
        }
    });
    letters.collect()
}

fn counted(count: usize) -> String {
    format!(
        "{count} {}",
        if count == 1 {
            "problem was"
        } else {
            "problems were"
        }
    )
}

fn model_verdict(audit: &Audit) -> String {
    let found = counted(audit.findings.len());
    match audit.findings.first() {
        None if audit.too_few_passages => {
            "Fewer than ten passages are too few to tell, so nothing is raised.".into()
        }
        None => "No problem was found in this model.".into(),
        Some(worst) => match worst.kind {
            FindingKind::Chance => "The model has not been shown to do the task at all.".into(),
            FindingKind::Muted | FindingKind::Slice | FindingKind::Calibration => {
                format!("The model held up under every change to its input, but {found} found.")
            }
            _ => format!(
                "The model is not robust: {found} found, and the worst costs {:.1} points.",
                worst.points.value
            ),
        },
    }
}

fn data_verdict(audit: &DataAudit) -> String {
    let items = audit.findings.iter().flat_map(|finding| &finding.items);
    match HashSet::<_>::from_iter(items.map(|item| &item.id)).len() {
        _ if audit.findings.is_empty() => "No problem was found in this data.".into(),
        count => format!(
            "The data has flaws: {} found, affecting {count} of its {} examples.",
            counted(audit.findings.len()),
            audit.n
        ),
    }
}
