//! `repair`

use std::num::{NonZeroU64, NonZeroUsize};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Result, bail};
use cvcqa::Error;
use cvcqa::internal::mark_latest;
use cvcqa_engine::Error::{RunExists, Stopped};
use cvcqa_engine::Repair;

use crate::flags::{Hardware, ReadArgs, finite};
use crate::interrupt;
use crate::output::print_verdict;
use crate::progress::Progress;

#[derive(clap::Args)]
#[command(mut_arg("precision", |arg| arg.help("The precision of the encoder's arithmetic [default: bf16 on a CPU where it is faster, else f32]")))]
pub(crate) struct Args {
    /// A run folder, or a fine-tuned model's hub name or folder
    #[arg(long)]
    model: PathBuf,
    /// A catalogue name, a file or a folder, to train on
    #[arg(long)]
    data: String,
    /// Prove the repair on this data [default: the held-out part of --data]
    #[arg(long, value_name = "DATA")]
    test: Option<String>,
    /// Choose on this data, which the model should never have seen [default: the validation part of --data]
    #[arg(long, value_name = "DATA")]
    valid: Option<String>,
    /// The run folder; the model is exported to RUN/model
    #[arg(long, value_name = "RUN")]
    out: PathBuf,
    /// The most time for fine-tuning; scoring comes on top [default: 30]
    #[arg(long, value_name = "N", value_parser = finite)]
    minutes: Option<f64>,
    /// Take this many steps whatever the time, to repeat a repair exactly
    #[arg(long, value_name = "N", conflicts_with = "minutes")]
    steps: Option<NonZeroU64>,
    /// The most questions of each reported set [default: 2000, or fewer for a slow model]
    #[arg(long, value_name = "N")]
    limit: Option<NonZeroUsize>,
    /// Decides the counterfactual examples and their order [default: the run's own, or 42]
    #[arg(long, value_name = "N")]
    seed: Option<u64>,
    /// Continue the repair in --out, given the same model and data
    #[arg(long)]
    resume: bool,
    /// Replace the run in --out
    #[arg(long, conflicts_with = "resume")]
    force: bool,
    /// Print JSON in place of the report
    #[arg(long)]
    json: bool,
    /// Exit with 1 if a clean set or the over-correction probe loses more points [default: 1.5]
    #[arg(long, value_name = "POINTS", value_parser = finite, allow_negative_numbers = true, help_heading = "Gates")]
    max_clean_drop: Option<f64>,
    /// Exit with 1 if the average gain is less, under the attacks that were not trained on [default: 3; for nodes 0, and 3 under echo]
    #[arg(long, value_name = "POINTS", value_parser = finite, allow_negative_numbers = true, help_heading = "Gates")]
    min_gain: Option<f64>,
    /// Judge the lower bound of each difference's 95% interval, and not its value
    #[arg(long, help_heading = "Gates")]
    lower_bound: bool,
    #[command(flatten)]
    reading: ReadArgs,
    #[command(flatten)]
    hardware: Hardware,
}

pub(crate) fn run(args: Args) -> Result<ExitCode> {
    interrupt::listen();
    let compute = args.hardware.open()?;
    let model = cvcqa::open_with(&args.model).compute(&compute).run()?;
    // The flags that describe files are not meant for a set from the catalogue beside them.
    let open = |spec: &String| {
        let reading = match cvcqa_datasets::find(spec) {
            Some(_) => ReadArgs {
                task: args.reading.task,
                ..ReadArgs::default()
            },
            None => args.reading.clone(),
        };
        reading.open(spec)
    };
    let data = open(&args.data)?;
    let test = args.test.as_ref().map(open).transpose()?;
    let valid = args.valid.as_ref().map(open).transpose()?;
    let out = args.out.display();
    if args.resume && !Repair::exists(&args.out) {
        log::info!("There is no repair in {out} to resume, so one starts.");
    }

    let outcome = cvcqa::repair(&model, &data)
        .out(&args.out)
        .maybe_test(test.as_ref())
        .maybe_valid(valid.as_ref())
        .maybe_minutes(args.minutes)
        .maybe_steps(args.steps.map(u64::from))
        .maybe_limit(args.limit.map(usize::from))
        .maybe_seed(args.seed)
        .maybe_precision(args.hardware.precision.map(|_| compute.precision()))
        .maybe_max_clean_drop(args.max_clean_drop)
        .maybe_min_gain(args.min_gain)
        .lower_bound(args.lower_bound)
        .resume(args.resume)
        .replace(args.force)
        .observer(&mut Progress::new())
        .run();
    let report = match outcome {
        Err(Error::Engine(Stopped(step))) => {
            log::info!("Saved after step {step}. To go on, give the same command with --resume.");
            return Ok(ExitCode::from(interrupt::EXIT_CODE));
        }
        Err(Error::Engine(RunExists(_))) => {
            bail!("{out} already holds a run: --resume continues a repair, and --force replaces it")
        }
        outcome => outcome?,
    };
    mark_latest(&args.out);
    print_verdict(&report, args.json, report.outcome.passed)
}
