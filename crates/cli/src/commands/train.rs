//! `train`

use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use cvcqa_attacks::Attacker;
use cvcqa_data::Split;
use cvcqa_engine::{Answering, Error, Model, RunFolder, Settings, Training};

use super::eval::Titled;
use super::train_settings::Flags;
use crate::flags::Hardware;
use crate::progress::Progress;
use crate::source::Source;
use crate::training::{self, begin, describe, go_on};
use crate::{attacks, interrupt, models, note, runs};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The run folder [default: a new one under runs/]
    #[arg(long, value_name = "RUN")]
    out: Option<PathBuf>,
    /// Continue the run in --out, or the latest one, with its own settings
    #[arg(long)]
    resume: bool,
    /// Keep this CVC run's branches and settings, and fit only a new c-adaptor, such as --adaptor js
    #[arg(long, value_name = "RUN", conflicts_with = "resume")]
    refit: Option<PathBuf>,
    /// Replace the run in --out
    #[arg(long, conflicts_with = "resume")]
    force: bool,
    /// Save the state for --resume this often, besides after each epoch and on Ctrl-C
    #[arg(long, value_name = "SECONDS", default_value_t = 300)]
    save_every: u64,
    /// Also score this model, and show the average gain over it under attack
    #[arg(long, value_name = "MODEL")]
    baseline: Option<PathBuf>,
    /// Print JSON in place of the table
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    settings: Flags,
    #[command(flatten)]
    hardware: Hardware,
}

pub(crate) fn run(args: Args) -> Result<ExitCode> {
    interrupt::listen();
    let (compute, given) = (args.hardware.open()?, args.settings.given()?);
    let out = match (&args.out, args.resume) {
        (None, true) => {
            let latest =
                runs::latest().context("nothing has been trained from this folder: give --out")?;
            Some(RunFolder::open(&latest)?.path().to_owned())
        }
        (Some(out), true) if !RunFolder::exists(out) => {
            note(format_args!(
                "There is no run in {} to resume, so one starts.",
                out.display()
            ));
            Some(out.clone())
        }
        (out, _) => out.clone(),
    };
    if let Some((out, baseline)) = out.as_ref().zip(args.baseline.as_ref()) {
        let same = out.canonicalize().is_ok_and(|out| {
            baseline
                .canonicalize()
                .is_ok_and(|baseline| out == baseline)
        });
        ensure!(!same, "--baseline and --out are both {}", out.display());
    }

    let refitted = args.refit.as_deref().map(RunFolder::open).transpose()?;
    let (mut settings, source, backbone) = match out.as_deref().filter(|out| RunFolder::exists(out))
    {
        Some(out) if args.resume => {
            let (settings, source) = go_on(&given, &RunFolder::open(out)?)?;
            (settings, source, None)
        }
        Some(out) if !args.force => return Err(refuse_to_replace(out)),
        _ => match &refitted {
            Some(run) => go_on(&given, run).map(|(settings, source)| (settings, source, None))?,
            None => begin(&given, &compute)
                .map(|(settings, source, backbone)| (settings, source, Some(backbone)))?,
        },
    };
    settings.data = source.dataset.spec().into();
    // Whatever can fail is read before hours of training, and not after.
    let test = source.part(Split::Test)?;
    let data =
        training::data(&source, &settings, backbone.is_some())?.to_be_asked(test.examples.clone());
    let mut for_task = Answering::default();
    for_task.task = Some(settings.task);
    let open =
        |name: PathBuf| anyhow::Ok(models::open(&name, None, &compute)?.answering(for_task)?);
    let baseline = args.baseline.map(open).transpose()?;
    if let Some(task) = baseline.as_ref().map(Model::task) {
        ensure!(
            task == settings.task,
            "the baseline's task is {task}, not {}",
            settings.task
        );
    }
    let attacker = Attacker::new(settings.attack_seed);
    let mut evaluation = attacks::plan(&settings.attacks, attacker, None, &source, &test)?;
    evaluation.baseline = baseline.as_ref();

    let out = out.unwrap_or_else(|| runs::unused_path(&run_name(&source, &settings)));
    let announce = || {
        runs::mark_latest(&out);
        note(format_args!(
            "Run {}: {} on {}.",
            out.display(),
            settings.backbone,
            source.title()
        ));
    };
    let train = |training: Training| {
        announce();
        training
            .save_every(Duration::from_secs(args.save_every))
            .run(&mut Progress::new())
    };
    let outcome = match (&backbone, &refitted) {
        (Some(backbone), _) => Training::start(
            &out,
            settings.clone(),
            backbone,
            &data,
            &compute,
            args.force,
        )
        .and_then(train),
        (None, Some(from)) => Training::refit(
            from,
            &out,
            &settings,
            &data,
            &compute,
            args.force,
            &mut Progress::new(),
        )
        .inspect(|_| announce()),
        (None, None) => Training::resume(&out, &settings, &data, &compute).and_then(train),
    };
    interrupt::set_stepping(false);
    match outcome {
        Ok(summary) => describe(&summary),
        Err(Error::RunFinished(_)) => {
            note(format_args!("{} has finished training.", out.display()))
        }
        Err(Error::RunExists(_)) => return Err(refuse_to_replace(&out)),
        Err(Error::Stopped(step)) => {
            note(format_args!(
                "Saved after step {step}. To go on: train --resume --out {}",
                out.display()
            ));
            return Ok(ExitCode::from(interrupt::EXIT_CODE));
        }
        Err(error) => return Err(source.locate(error)),
    }

    if !test.examples.iter().any(|example| example.is_labelled()) {
        note("warning: there are no test examples with answers, so the run is not evaluated");
        return Ok(ExitCode::SUCCESS);
    }
    let model = Model::open(&out, &compute)?;
    let report = evaluation.run(&model, &test.examples, &mut Progress::new());
    let report = Titled::new(
        &source,
        &test,
        settings.mute,
        report.map_err(|error| source.locate(error))?,
    );
    // A finished run that is resumed with other attacks keeps the report of its own.
    let saved = model
        .run()
        .filter(|run| settings == *run.settings())
        .map(|run| run.save_report(&report));
    report.print(args.json)?;
    saved.transpose()?;
    Ok(ExitCode::SUCCESS)
}

fn run_name(source: &Source, settings: &Settings) -> String {
    let data = Path::new(source.dataset.spec())
        .file_stem()
        .unwrap_or("data".as_ref())
        .to_string_lossy();
    format!(
        "{}-{}",
        if data == "-" { "stdin" } else { &data },
        settings.method
    )
}

fn refuse_to_replace(out: &Path) -> anyhow::Error {
    anyhow::anyhow!(
        "{} already holds a run: --resume continues it, and --force replaces it",
        out.display()
    )
}
