//! `compare`

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use cvcqa::internal::at_precision;
use cvcqa_engine::{Inference, Precision, PredictOptions};

use crate::flags::{self, EvalArgs, Hardware, finite};
use crate::output::print_verdict;
use crate::progress::Progress;

#[derive(clap::Args)]
#[command(
    group = clap::ArgGroup::new("limits").multiple(true),
    mut_arg("data", |arg| arg.help("A catalogue name, a file or a folder [default: B's own data and limit]")),
    mut_arg("attacks", |arg| arg.default_value("all").help("all, none, or attacks with commas, as for eval")),
)]
pub(crate) struct Args {
    /// The model to beat: a run folder, a fine-tuned model's hub name or folder, bm25 or first-k
    #[arg(value_name = "A")]
    a: PathBuf,
    /// The new one [default: with --precision-b, A itself]
    #[arg(value_name = "B", required_unless_present = "precision_b")]
    b: Option<PathBuf>,
    /// The precision that B answers at, where --precision is A's [default: the same]
    #[arg(long, value_parser = flags::precision(), help_heading = "Hardware")]
    precision_b: Option<Precision>,
    /// Exit with 1 if B's clean score is more than this many points below A's
    #[arg(long, value_name = "POINTS", value_parser = finite, allow_negative_numbers = true, group = "limits")]
    max_clean_drop: Option<f64>,
    /// Exit with 1 if B's average gain is less than this many points, under the attacks that neither was trained on
    #[arg(long, value_name = "POINTS", value_parser = finite, allow_negative_numbers = true, group = "limits")]
    min_gain: Option<f64>,
    /// Judge the lower bound of each difference's 95% interval, and not its value
    #[arg(long, requires = "limits")]
    lower_bound: bool,
    /// How B answers, if it is a CVC run; A answers in its default way [default: iv]
    #[arg(long, value_parser = flags::inference(&["iv", "mv"]))]
    inference: Option<Inference>,
    /// Whether "no answer" may be the answer, for both models [default: as each was trained]
    #[arg(long, value_parser = flags::parse_switch(), num_args = 0..=1, default_missing_value = "on", help_heading = "Spans")]
    no_answer: Option<bool>,
    /// Print JSON in place of the table
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    examples: EvalArgs,
    #[command(flatten)]
    hardware: Hardware,
}

pub(crate) fn run(args: Args) -> Result<ExitCode> {
    let compute = args.hardware.open()?;
    let compute_b = args
        .precision_b
        .into_iter()
        .try_fold(compute.clone(), at_precision)?;
    let a = cvcqa::open_with(&args.a).compute(&compute).run()?;
    let b = cvcqa::open_with(args.b.as_ref().unwrap_or(&args.a))
        .compute(&compute_b)
        .run()?;
    let mut options = PredictOptions::default();
    options.abstains = args.no_answer;
    let report = cvcqa::compare(&a, &b, &args.examples.data(&b)?)
        .attacks(args.examples.attacks())
        .options(options)
        .maybe_inference(args.inference)
        .maybe_max_clean_drop(args.max_clean_drop)
        .maybe_min_gain(args.min_gain)
        .lower_bound(args.lower_bound)
        .observer(&mut Progress::new())
        .run()?;
    print_verdict(&report, args.json, report.passed)
}
