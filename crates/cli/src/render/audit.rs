//! An audit as the tables and sentences that both the terminal and the page show.

use std::collections::HashSet;
use std::fmt;

use askama::Template;
use cvcqa_engine::{
    Audit, Calibration, DataAudit, Finding, FindingKind, Inference, OptionOrder, Slicing,
};

use super::chart::Chart;
use super::sealed::{Html, Text};
use super::{data_title, table, terminal};
use crate::{AuditReport, DataAuditReport};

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

struct Section {
    title: String,
    remark: String,
    header: Vec<String>,
    rows: Vec<Vec<String>>,
    chart: Option<Chart>,
    /// Whether a finding comes from this section.
    has_finding: bool,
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
            "The data has flaws: {} found, which affect {count} of its {} examples.",
            counted(audit.findings.len()),
            audit.n
        ),
    }
}

impl Section {
    fn new<const N: usize>(
        (title, remark): (&str, &str),
        header: [&str; N],
        rows: impl Iterator<Item = [String; N]>,
        chart: Option<Chart>,
    ) -> Self {
        Self {
            title: title.into(),
            remark: remark.into(),
            header: header.map(String::from).into(),
            rows: rows.map(Vec::from).collect(),
            chart,
            has_finding: false,
        }
    }

    fn raising(self, findings: &[Finding], is_own: impl Fn(&Finding) -> bool) -> Self {
        Self {
            has_finding: findings.iter().any(is_own),
            ..self
        }
    }
}

fn model_sections(audit: &Audit) -> Vec<Section> {
    use FindingKind as Kind;
    let raising = |section: Section, kinds: &[Kind]| {
        section.raising(&audit.findings, |finding| kinds.contains(&finding.kind))
    };
    let mut sections = vec![raising(
        attacks(audit),
        &[Kind::Attack, Kind::OverCorrection, Kind::Perturbation],
    )];
    sections.extend(
        audit
            .option_order
            .as_ref()
            .map(|order| raising(option_order(order), &[Kind::OptionOrder])),
    );
    sections.push(raising(muted(audit), &[Kind::Muted]));
    sections.extend(audit.slices.iter().map(|slicing| {
        slices(slicing, audit).raising(&audit.findings, |finding| {
            finding.kind == Kind::Slice && finding.subject == slicing.by
        })
    }));
    sections.extend(
        audit
            .calibration
            .as_ref()
            .map(|own| raising(calibration(own), &[Kind::Calibration])),
    );
    sections.retain(|section| !section.rows.is_empty());
    sections
}

fn option_order(order: &OptionOrder) -> Section {
    let overall = [
        [
            "The same option in every rotation".into(),
            order.consistency.to_string(),
        ],
        [
            "Right in every rotation".into(),
            order.worst_case.to_string(),
        ],
    ];
    let positions = (1..).zip(&order.position_shares).map(|(position, share)| {
        [
            format!("Choices of option {position}"),
            format!("{share:.1}"),
        ]
    });
    Section::new(
        (
            "With the options rotated",
            "Each option takes each position once, so a model that reads them chooses all positions equally often.",
        ),
        [&*format!("Of {} questions", order.n), "%"],
        overall.into_iter().chain(positions),
        None,
    )
}

fn muted(audit: &Audit) -> Section {
    let name = |row: &cvcqa_engine::MutedScore| table::without(row.muted);
    let rows = audit.muted.iter().map(|row| {
        [
            name(row),
            row.score.to_string(),
            format!("{:+}", row.over_chance),
        ]
    });
    let bars = audit.muted.iter().map(|row| (name(row), row.score));
    let bars = [("Complete input".into(), audit.clean)]
        .into_iter()
        .chain(bars);
    Section::new(
        (
            "With a variable muted",
            "Without something that the task needs, a model should fall to chance. The red line is chance.",
        ),
        ["Input", "Score", "Over chance"],
        rows,
        Some(Chart::Scores(
            bars.map(|(name, score)| (name, score, Some(audit.chance)))
                .collect(),
        )),
    )
}

fn attacks(audit: &Audit) -> Section {
    let name = |row: &cvcqa_engine::AttackScore| {
        table::label(&row.set)
            + match (row.seen_in_training, row.related_to_training) {
                (true, _) => " (trained on)",
                (_, true) => " (related to training)",
                _ => "",
            }
    };
    let scores = || {
        audit
            .attacks
            .iter()
            .chain(&audit.perturbations)
            .chain(&audit.over_correction)
    };
    let rows = scores().map(|row| {
        let clean = row.clean.map_or(String::new(), |clean| clean.to_string());
        [
            name(row),
            row.n.to_string(),
            clean,
            row.score.to_string(),
            row.drop.to_string(),
        ]
    });
    let bars = scores().map(|row| (name(row), row.score, row.clean.map(|clean| clean.value)));
    Section::new(
        (
            "Under attack",
            "An attack changes an example and not its answer. The over-correction probe makes it easier: the answer's sentence restates the question. The red line is the clean score on the same examples.",
        ),
        ["Attack", "n", "Clean", "Attacked", "Drop"],
        rows,
        Some(Chart::Scores(bars.collect())),
    )
}

fn slices(Slicing { title, slices, .. }: &Slicing, audit: &Audit) -> Section {
    let bars = slices
        .iter()
        .map(|slice| (slice.label.clone(), slice.score, Some(audit.clean.value)));
    Section::new(
        (
            &format!("By {title}"),
            "The red line is the score on the whole set.",
        ),
        ["Slice", "n", "Score"],
        slices.iter().map(|slice| {
            [
                slice.label.clone(),
                slice.n.to_string(),
                slice.score.to_string(),
            ]
        }),
        Some(Chart::Scores(bars.collect())),
    )
}

fn calibration(
    Calibration {
        bins,
        overconfidence,
        error,
        ..
    }: &Calibration,
) -> Section {
    Section::new(
        (
            &format!("Calibration: an error of {error}"),
            &format!(
                "A model whose scores can be trusted lies on the line. For nodes, each yes or no is an answer. Confidence less accuracy is {overconfidence:+}."
            ),
        ),
        ["Confidence", "n", "Accuracy"],
        bins.iter().map(|bin| {
            [
                format!("{:.1}", bin.confidence),
                bin.n.to_string(),
                bin.accuracy.to_string(),
            ]
        }),
        Some(Chart::Reliability(
            bins.iter()
                .map(|bin| (bin.confidence, bin.accuracy))
                .collect(),
        )),
    )
}

fn data_sections(audit: &DataAudit) -> Vec<Section> {
    let rules = &audit.heuristics;
    let rows = rules.iter().map(|rule| {
        [
            format!("Pick {}", rule.title),
            rule.score.to_string(),
            format!("{:.1}", rule.chance),
        ]
    });
    let bars = rules
        .iter()
        .map(|rule| (format!("By {}", rule.name), rule.score, Some(rule.chance)));
    let (repeats, conflicts) = (audit.duplicates.pairs.len(), audit.duplicates.conflicting);
    let duplicates = [
        ("Repeat an earlier question", repeats),
        ("Repeat one with another answer", conflicts),
        ("Nearly repeat an earlier one", audit.near_duplicates.len()),
        (
            "Nearly have a passage of an earlier split",
            audit.near_leaks.len(),
        ),
        (
            "Have the answer in the question",
            audit.answers_in_questions.len(),
        ),
    ];
    let duplicates =
        duplicates.map(|(what, count)| [what.into(), count.to_string(), audit.n.to_string()]);
    let leaks = audit.leaks.iter().map(|leak| {
        let what = format!("Are in {}, with a passage of {}", leak.into, leak.from);
        [what, leak.ids.len().to_string(), leak.n.to_string()]
    });
    let sections = [
        Section::new(
            (
                "Rules that understand nothing",
                "They should do no better than chance. The red line is chance.",
            ),
            ["Rule", "Right", "Chance"],
            rows,
            Some(Chart::Scores(bars.collect())),
        )
        .raising(&audit.findings, |finding| {
            finding.kind == FindingKind::Heuristic
        }),
        Section::new(
            (
                "Duplicates, leaks and answers in questions",
                "Texts are compared whole, whatever their case and spacing.",
            ),
            ["Examples that", "Count", "Of"],
            duplicates.into_iter().chain(leaks),
            None,
        )
        .raising(&audit.findings, |finding| {
            matches!(
                finding.kind,
                FindingKind::Duplicates
                    | FindingKind::Leak
                    | FindingKind::NearDuplicates
                    | FindingKind::AnswerInQuestion
            )
        }),
    ];
    sections
        .into_iter()
        .filter(|section| !section.rows.is_empty())
        .collect()
}
