//! The tables and charts of an audit's measurements.

use cvcqa_engine::{Audit, Calibration, DataAudit, Finding, FindingKind, OptionOrder, Slicing};

use crate::render::chart::Chart;
use crate::render::table;

pub(super) struct Section {
    pub(super) title: String,
    pub(super) remark: String,
    pub(super) header: Vec<String>,
    pub(super) rows: Vec<Vec<String>>,
    pub(super) chart: Option<Chart>,
    /// Whether a finding comes from this section.
    pub(super) has_finding: bool,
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

pub(super) fn model_sections(audit: &Audit) -> Vec<Section> {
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

pub(super) fn data_sections(audit: &DataAudit) -> Vec<Section> {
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
