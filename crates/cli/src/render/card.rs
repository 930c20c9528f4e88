//! The model card of an exported run.

use std::fs;
use std::path::Path;

use askama::Template;
use cvcqa_data::Task;
use cvcqa_engine::{Inference, Method, Row, RunFolder, Settings, Summary, View};

use super::table;
use super::terminal::markdown;
use crate::error::Result;
use crate::{EvalReport, RepairReport, repair};

/// The first release's intervals were too narrow on sets with fewer passages than this.
const MANY: usize = 40;

#[derive(Template)]
#[template(path = "card.md", escape = "none")]
struct Card<'a> {
    settings: &'a Settings,
    summary: &'a Summary,
    task: Task,
    /// The backbone's name. Like `data`, it omits the folders of whoever trained the model.
    backbone: &'a str,
    hub_name: Option<&'a str>,
    data: &'a str,
    metric: &'static str,
    report: Option<EvalReport>,
    repair: Option<RepairReport>,
    is_of_first_release: bool,
}

impl Card<'_> {
    fn score(&self, row: &Row) -> String {
        let of = |name| {
            Some((
                row.metrics.values.get(name)?,
                row.metrics.intervals.get(name)?,
            ))
        };
        match of("f1").or(of("accuracy")) {
            None => String::new(),
            Some((value, _)) if self.is_of_first_release && row.n < MANY => {
                format!("{value:.1} (too few to tell)")
            }
            Some((value, [low, high])) => format!("{value:.1} [{low:.1}, {high:.1}]"),
        }
    }
}

fn remark(is_seen: &bool, is_related: &bool) -> &'static str {
    match (is_seen, is_related) {
        (true, _) => " (a kind of attack that it was trained on)",
        (_, true) => " (related to its training examples)",
        _ => "",
    }
}

pub(crate) fn model_card(run: &RunFolder) -> Result<String> {
    let (settings, path) = (run.settings(), run.path().display());
    let summary = run.summary().ok_or_else(|| {
        invalid!("{path} has not finished training; `train --resume --out {path}` continues it")
    })?;
    let mut report: Option<EvalReport> = run.report()?;
    if let Some(report) = &mut report {
        report
            .report
            .results
            .retain(|row| row.inference != Inference::Mv);
    }
    let file = run.path().join(repair::RESULT);
    let read = || -> Result<_, Box<dyn std::error::Error>> {
        Ok(serde_json::from_slice(&fs::read(&file)?)?)
    };
    let repair = file
        .exists()
        .then(read)
        .transpose()
        .map_err(|cause| invalid!("{}: {cause}", file.display()))?;

    let backbone = Path::new(&settings.backbone);
    let is_from_hub = backbone.iter().count() == 2
        && !settings.backbone.starts_with(['.', '/'])
        && settings
            .backbone
            .chars()
            .all(|letter| letter.is_ascii_alphanumeric() || "-_./@".contains(letter))
        && !backbone.exists();
    let card = Card {
        settings,
        summary,
        task: settings.task,
        backbone: if is_from_hub {
            &settings.backbone
        } else {
            last_name(&settings.backbone)
        },
        hub_name: settings.backbone.split('@').next().filter(|_| is_from_hub),
        data: last_name(&settings.data),
        metric: table::metric_title(if settings.task == Task::Span {
            "f1"
        } else {
            "accuracy"
        }),
        report,
        repair,
        is_of_first_release: !run.records_training_rows(),
    };
    card.render()
        .map_err(|cause| invalid!("cannot render the model card: {cause}"))
}

fn last_name(path: &str) -> &str {
    Path::new(path)
        .file_name()
        .and_then(|name| name.to_str())
        .unwrap_or(path)
}
