//! `eval`

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use cvcqa_engine::{Model, View};

use crate::flags::{EndpointArgs, EvalArgs, Hardware, ModelArgs};
use crate::output::print_report;
use crate::predictors::{AnyPredictor, print_dry_run};
use crate::progress::Progress;

#[derive(clap::Args)]
pub(crate) struct Args {
    #[command(flatten)]
    examples: EvalArgs,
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
    model: ModelArgs,
    #[command(flatten)]
    hardware: Hardware,
    #[command(flatten)]
    server: EndpointArgs,
}

pub(crate) fn run(args: Args) -> Result<ExitCode> {
    let compute = args.hardware.open()?;
    let (model, data) = AnyPredictor::open(&args.server, &args.model, &args.examples, &compute)?;
    let open = |name: PathBuf| cvcqa::open_with(&name).compute(&compute).run();
    let baseline = args.baseline.map(open).transpose()?;
    if let Some(run) = model.get().as_model().and_then(Model::run) {
        log::info!("Evaluating {}.", run.path().display());
    }
    let report = cvcqa::evaluate(model.get(), &data)
        .attacks(args.examples.attacks())
        .options(args.model.options())
        .maybe_baseline(baseline.as_ref())
        .maybe_muted(args.mute)
        .observer(&mut Progress::new())
        .run()?;
    if args.server.dry_run {
        return print_dry_run(&[&model], args.json);
    }
    model.log_usage();
    print_report(&report, args.json)
}
