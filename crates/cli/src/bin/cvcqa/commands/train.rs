//! `train`

use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Context, Result};
use cvcqa::internal::{latest_run, mark_latest};
use cvcqa_engine::{Error, RunFolder};

use crate::flags::{self, Hardware, TrainingArgs};
use crate::interrupt;
use crate::output::print_report;
use crate::progress::Progress;

/// The flags that `-h` shows. The rest are in `--help`.
const COMMON_FLAGS: [&str; 16] = [
    "out",
    "resume",
    "force",
    "baseline",
    "json",
    "config",
    "data",
    "limit",
    "backbone",
    "method",
    "counterfactuals",
    "epochs",
    "batch_size",
    "learning_rate",
    "seed",
    "device",
];

pub(crate) fn with_short_help(command: clap::Command) -> clap::Command {
    command.mut_args(|flag| {
        let is_common = COMMON_FLAGS.contains(&flag.get_id().as_str());
        flag.hide_short_help(!is_common)
    })
}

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
    settings: TrainingArgs,
    #[command(flatten)]
    hardware: Hardware,
}

pub(crate) fn run(args: Args) -> Result<ExitCode> {
    interrupt::listen();
    let compute = args.hardware.open()?;
    let overrides = flags::overrides(args.settings.config.as_deref(), &args.settings)?;
    let mut out = args.out;
    match &out {
        None if args.resume => {
            let latest =
                latest_run().context("nothing has been trained from this folder: give --out")?;
            out = Some(RunFolder::open(&latest)?.path().to_owned());
        }
        Some(out) if args.resume && !RunFolder::exists(out) => log::info!(
            "There is no run in {} to resume, so one starts.",
            out.display()
        ),
        _ => {}
    }
    let open = |name: PathBuf| cvcqa::open_with(&name).compute(&compute).run();
    let baseline = args.baseline.map(open).transpose()?;

    let mut folder = PathBuf::new();
    let outcome = cvcqa::train(overrides)
        .maybe_out(out)
        .compute(compute)
        .resume(args.resume)
        .replace(args.force)
        .maybe_refit(args.refit)
        .save_every(Duration::from_secs(args.save_every))
        .maybe_baseline(baseline.as_ref())
        .on_start(&mut |run| {
            mark_latest(run);
            folder = run.into();
        })
        .observer(&mut Progress::new())
        .run();
    if let Err(cvcqa::Error::Engine(Error::Stopped(step))) = outcome {
        log::info!(
            "Saved after step {step}. To go on: train --resume --out {}",
            folder.display()
        );
        return Ok(ExitCode::from(interrupt::EXIT_CODE));
    }
    outcome?.report.map_or(Ok(ExitCode::SUCCESS), |report| {
        print_report(&report, args.json)
    })
}
