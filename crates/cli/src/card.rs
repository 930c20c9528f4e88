//! The model card of an exported run.

use std::collections::HashMap;
use std::fs;
use std::path::Path;

use anyhow::{Context, Result};
use askama::Template;
use cvcqa_data::Task;
use cvcqa_engine::{Inference, Method, RunFolder, Settings, Summary, View};
use serde::Deserialize;

use crate::{repair, tables};

/// The first release's intervals were too narrow on sets with fewer passages than this.
const MANY: usize = 40;

#[derive(Template)]
#[template(path = "card.md", escape = "none")]
struct Card<'a> {
    settings: &'a Settings,
    summary: &'a Summary,
    task: Task,
    /// Without the folders of whoever trained it, as is `data`.
    backbone: &'a str,
    hub_name: Option<&'a str>,
    data: &'a str,
    metric: &'static str,
    report: SavedReport,
    repair: Option<SavedRepair>,
}

/// What the card needs of a run's `report.json`.
#[derive(Default, Deserialize)]
struct SavedReport {
    generated: bool,
    results: Vec<SavedRow>,
    /// `None` in a report of the first release.
    training_rows: Option<usize>,
}

#[derive(Deserialize)]
struct SavedRow {
    set: String,
    inference: Inference,
    n: usize,
    questions: Option<usize>,
    metrics: HashMap<String, f64>,
    intervals: HashMap<String, [f64; 2]>,
    #[serde(flatten)]
    marks: SavedMarks,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct SavedMarks {
    seen_in_training: bool,
    related_to_training: bool,
}

/// What it needs of `repair.json`.
#[derive(Deserialize)]
struct SavedRepair {
    test: String,
    generated: bool,
    precision: String,
    share: f64,
    sets: Vec<SavedChange>,
    #[serde(default)]
    controls: Vec<SavedChange>,
    training_rows: usize,
    passed: bool,
}

#[derive(Deserialize)]
struct SavedChange {
    set: String,
    n: usize,
    a: SavedFigure,
    b: SavedFigure,
    difference: SavedFigure,
    #[serde(flatten)]
    marks: SavedMarks,
}

#[derive(Deserialize)]
struct SavedFigure {
    value: f64,
    low: f64,
    high: f64,
}

impl SavedReport {
    fn score(&self, row: &SavedRow) -> String {
        let of = |name| Some((row.metrics.get(name)?, row.intervals.get(name)?));
        match of("f1").or(of("accuracy")) {
            None => String::new(),
            Some((value, _)) if self.training_rows.is_none() && row.n < MANY => {
                format!("{value:.1} (too few to tell)")
            }
            Some((value, [low, high])) => format!("{value:.1} [{low:.1}, {high:.1}]"),
        }
    }
}

impl SavedMarks {
    fn remark(&self) -> &'static str {
        match (self.seen_in_training, self.related_to_training) {
            (true, _) => " (a kind of attack that it was trained on)",
            (_, true) => " (related to its training examples)",
            _ => "",
        }
    }
}

pub(crate) fn of(run: &RunFolder) -> Result<String> {
    let (settings, path) = (run.settings(), run.path().display());
    let summary = run.summary().with_context(|| {
        format!("{path} has not finished training; `train --resume --out {path}` continues it")
    })?;
    let mut report: SavedReport = run.report()?.unwrap_or_default();
    report.results.retain(|row| row.inference != Inference::Mv);
    let file = run.path().join(repair::RESULT);
    let read = || anyhow::Ok(serde_json::from_slice(&fs::read(&file)?)?);
    let repair = file
        .exists()
        .then(read)
        .transpose()
        .with_context(|| file.display().to_string())?;

    let backbone = Path::new(&settings.backbone);
    let is_from_hub = backbone.iter().count() == 2
        && !settings.backbone.starts_with(['.', '/'])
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
        metric: tables::metric_title(if settings.task == Task::Span {
            "f1"
        } else {
            "accuracy"
        }),
        report,
        repair,
    };
    Ok(card.render()?)
}

fn last_name(path: &str) -> &str {
    Path::new(path)
        .file_name()
        .and_then(|name| name.to_str())
        .unwrap_or(path)
}
