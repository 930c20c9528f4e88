//! `export`

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};
use askama::Template;
use cvcqa_data::Task;
use cvcqa_engine::{Inference, Method, RunFolder, Settings, Summary, View};
use serde::Deserialize;

use crate::{note, tables};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// A finished run of multiple choice, spans or pairs
    run: PathBuf,
    /// A new or empty folder
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
    /// Only iv can be exported
    #[arg(long, value_parser = ["iv", "mv"], default_value = "iv")]
    inference: String,
}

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
    is_generated: bool,
    metric: &'static str,
    rows: Vec<SavedRow>,
}

/// What the card needs of a run's `report.json`.
#[derive(Default, Deserialize)]
struct SavedReport {
    generated: bool,
    results: Vec<SavedRow>,
}

#[derive(Deserialize)]
struct SavedRow {
    set: String,
    inference: Inference,
    n: usize,
    questions: Option<usize>,
    metrics: HashMap<String, f64>,
    intervals: HashMap<String, [f64; 2]>,
    #[serde(default)]
    seen_in_training: bool,
}

impl SavedRow {
    fn score(&self) -> String {
        let of = |name| Some((self.metrics.get(name)?, self.intervals.get(name)?));
        let score = of("f1").or(of("accuracy"));
        score.map_or(String::new(), |(value, [low, high])| {
            format!("{value:.1} [{low:.1}, {high:.1}]")
        })
    }
}

pub(crate) fn run(args: Args) -> Result<ExitCode> {
    let run = RunFolder::open(&args.run)?;
    let (settings, path) = (run.settings(), args.run.display());
    ensure!(
        args.inference == "iv",
        "CVC-MV has no form as a Hugging Face model, since it needs the shortcut branches and the c-adaptor; export CVC-IV, or serve the run with `predict --inference mv`"
    );
    ensure!(
        settings.task != Task::Select,
        "{path} selects nodes, and transformers has no model with our node markers or graph layers; serve the run with `predict`"
    );
    let summary = run.summary().with_context(|| {
        format!("{path} has not finished training; `train --resume --out {path}` continues it")
    })?;

    let mut report: SavedReport = run.report()?.unwrap_or_default();
    report.results.retain(|row| row.inference != Inference::Mv);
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
        is_generated: report.generated,
        metric: tables::metric_title(if settings.task == Task::Span {
            "f1"
        } else {
            "accuracy"
        }),
        rows: report.results,
    };
    run.export(&args.out, Some(&card.render()?))?;
    note(format_args!(
        "Wrote {}, with a card in README.md.",
        args.out.display()
    ));
    Ok(ExitCode::SUCCESS)
}

fn last_name(path: &str) -> &str {
    Path::new(path)
        .file_name()
        .and_then(|name| name.to_str())
        .unwrap_or(path)
}
