//! `eval`

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use cvcqa_attacks::Attack;
use cvcqa_data::{Example, Task};
use cvcqa_engine::{Report, View};
use serde::Serialize;

use crate::flags::Hardware;
use crate::progress::Progress;
use crate::source::{Part, Source};
use crate::{models, note, print, tables, trial};

#[derive(clap::Args)]
pub(crate) struct Args {
    #[command(flatten)]
    trial: trial::Flags,
    /// Also score this model, and show the average gain over it under attack
    #[arg(long, value_name = "MODEL")]
    baseline: Option<PathBuf>,
    /// Also score with these muted; alone, it means passage,question,passage+question, or for spans and nodes entities,verbs,entities+verbs,question, or for pairs premise,hypothesis,unshared
    #[arg(long, value_name = "VIEWS", value_delimiter = ',', num_args = 0..=1)]
    mute: Option<Vec<View>>,
    /// Print JSON in place of the tables
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    model: models::Flags,
    #[command(flatten)]
    hardware: Hardware,
}

pub(crate) fn run(args: Args) -> Result<ExitCode> {
    let compute = args.hardware.open()?;
    let model = args.model.open(&compute)?;
    let baseline = args
        .baseline
        .map(|name| models::open(&name, None, &compute))
        .transpose()?;
    let mute = model.settings().mute;
    let (source, part) = args.trial.examples(&model)?;
    if let Some(run) = model.run() {
        note(format_args!("Evaluating {}.", run.path().display()));
    }
    let model = args
        .model
        .adjust(models::with_training_rows(model), part.task(), None)?;
    let reading = args.model.reading(part.task());
    let baseline = baseline.map(|model| model.answering(reading)).transpose()?;
    args.model.warn_if_it_cannot_abstain(&model, &part.examples);

    let mut evaluation = args.trial.plan(&model, &source, &part)?;
    evaluation.baseline = baseline.as_ref();
    evaluation.muted = match args.mute {
        Some(views) if views.is_empty() => View::for_audit(model.task()),
        views => views.unwrap_or_default(),
    };
    evaluation.muted.retain(|&view| view != View::FULL);
    let report = evaluation.run(&model, &part.examples, &mut Progress::new());
    let report = report.map_err(|error| source.locate(error))?;
    Titled::new(&source, &part, mute, report).print(args.json)?;
    Ok(ExitCode::SUCCESS)
}

/// A report, with what it is about.
#[derive(Serialize)]
pub(crate) struct Titled {
    #[serde(skip)]
    title: String,
    data: String,
    generated: bool,
    /// The faulty records that were left out of the files that were read.
    skipped: usize,
    #[serde(flatten)]
    report: Report,
}

impl Titled {
    /// `muted` is what the model never sees.
    pub(crate) fn new(source: &Source, part: &Part, muted: View, report: Report) -> Self {
        let remark = if muted == View::FULL {
            String::new()
        } else {
            format!(", trained and tested with the {muted} muted")
        };
        let clean = &report.results[0].metrics.intervals;
        if part.task() == Some(Task::Pair) && report.chance > Some(clean["accuracy"][1]) {
            note("warning: the score is below chance; are the labels named in the right order?");
        }
        let is_drafted = |example: &Example| {
            let mut attacks = Attack::for_task(Task::Span).iter();
            attacks.any(|attack| example.id().ends_with(attack.set_name()))
        };
        let has_drafts = part.examples.iter().any(is_drafted);
        let (data, generated) = (
            source.dataset.name().into(),
            has_drafts || source.dataset.is_generated(),
        );
        let drafts = if has_drafts {
            " (with generated sentences)"
        } else {
            ""
        };
        Self {
            title: source.title() + drafts + &remark,
            data,
            generated,
            skipped: source.skipped.borrow().len(),
            report,
        }
    }

    pub(crate) fn print(&self, json: bool) -> Result<()> {
        Ok(print(if json {
            serde_json::to_string(self)?
        } else {
            tables::render(&self.report, &self.title)
        })?)
    }
}
