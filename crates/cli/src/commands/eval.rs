//! `eval`

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Result, ensure};
use cvcqa_attacks::{Attack, Position};
use cvcqa_data::{Example, Split, Task};
use cvcqa_engine::{Merge, Report, RunFolder, View};
use serde::Serialize;

use crate::flags::{Hardware, Selection};
use crate::progress::Progress;
use crate::source::{Part, Source};
use crate::{attacks, models, note, print, tables};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// A catalogue name, a file or a folder [default: the run's own data and limit]
    #[arg(long)]
    data: Option<String>,
    #[command(flatten)]
    selection: Selection,
    /// all, none, or some of adv1,adv2,adv3,adv4, of addsent,addonesent,addverb, of echo,lookalike, or hans [default: the run's own, or all]
    #[arg(long, value_name = "LIST")]
    attacks: Option<String>,
    /// The attacks' seed [default: the run's own]
    #[arg(long, value_name = "N")]
    attack_seed: Option<u64>,
    /// Also score this model, and show the average gain over it under attack
    #[arg(long, value_name = "MODEL")]
    baseline: Option<PathBuf>,
    /// Also score with these muted; alone, it means passage,question,passage+question, or for spans and nodes entities,verbs,entities+verbs,question, or for pairs premise,hypothesis,unshared
    #[arg(long, value_name = "VIEWS", value_delimiter = ',', num_args = 0..=1)]
    mute: Option<Vec<View>>,
    /// Print JSON in place of the tables
    #[arg(long)]
    json: bool,
    /// Where an added sentence or node goes: start, end or random [default: end; for nodes, random]
    #[arg(long)]
    position: Option<Position>,
    /// WordNet's folder, for generated sentences [default: found or downloaded]
    #[arg(long, value_name = "FOLDER", help_heading = "Spans")]
    wordnet: Option<PathBuf>,
    /// For a set with two labels, such as HANS: take the likeliest of three and then merge, or sum first
    #[arg(long, value_parser = ["argmax", "sum"], default_value = "argmax", help_heading = "Pairs")]
    merge_labels: String,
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
    let settings = model.settings().clone();

    let mut selection = args.selection;
    models::read_for(&model, &mut selection.reading);
    let (source, part) = match &args.data {
        Some(data) => Source::select(data, selection)?,
        None => {
            ensure!(
                !settings.data.is_empty(),
                "the model does not name its data: give --data"
            );
            let own_format = settings.format.as_deref().map(str::parse).transpose()?;
            selection.reading.format = selection.reading.format.or(own_format);
            let limit = selection.limit.map(NonZeroUsize::get).or(settings.limit);
            let source = Source::open(&settings.data, selection.reading, limit)?;
            let part = match selection.split {
                Some(split) => source.named(Some(split))?,
                None => source.part(Split::Test)?,
            };
            (source, part)
        }
    };
    if let Some(run) = model.run() {
        if source.dataset.spec() == settings.data && part.name != "dev" {
            let role = selection.split.map_or(Split::Test, |named| named.split);
            check_own_data(run, &source, role, &part)?;
        }
        note(format_args!("Evaluating {}.", run.path().display()));
    }
    let model = args.model.adjust(model, part.task(), None)?;
    let reading = args.model.reading(part.task());
    let baseline = baseline.map(|model| model.answering(reading)).transpose()?;
    args.model.warn_if_it_cannot_abstain(&model, &part.examples);

    let list = args.attacks.as_ref().unwrap_or(&settings.attacks);
    let attacker = attacks::attacker(
        args.attack_seed.unwrap_or(settings.attack_seed),
        args.position,
    );
    let mut evaluation = attacks::plan(list, attacker, args.wordnet.as_deref(), &source, &part)?;
    evaluation.baseline = baseline.as_ref();
    if args.merge_labels == "sum" {
        evaluation.merge = Merge::Sum;
    }
    evaluation.muted = match args.mute {
        Some(views) if views.is_empty() => View::for_audit(model.task()),
        views => views.unwrap_or_default(),
    };
    evaluation.muted.retain(|&view| view != View::FULL);
    let report = evaluation.run(&model, &part.examples, &mut Progress::new());
    let report = report.map_err(|error| source.locate(error))?;
    Titled::new(&source, &part, settings.mute, report).print(args.json)?;
    Ok(ExitCode::SUCCESS)
}

/// Keeps examples that a run was trained on from passing for unseen ones.
fn check_own_data(run: &RunFolder, source: &Source, role: Split, part: &Part) -> Result<()> {
    if ["all", "train"].contains(&part.name) {
        note(
            "warning: the run was trained on this data; --split test scores the part that it has not seen",
        );
    } else if source.holds_out(role) {
        ensure!(
            run.was_trained_on(&source.training_data_again(run.settings().limit)?),
            "{} has changed since training, so its held-out {role} examples cannot be found again; give other --data",
            source.dataset.name()
        );
    }
    Ok(())
}

/// A report, with what it is about.
#[derive(Serialize)]
pub(crate) struct Titled {
    #[serde(skip)]
    title: String,
    data: String,
    generated: bool,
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
