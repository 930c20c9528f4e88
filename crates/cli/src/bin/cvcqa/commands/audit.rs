//! `audit`

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use cvcqa::render::{ToHtml, ToText};
use serde::Serialize;

use crate::flags::{EvalArgs, Hardware, ModelArgs};
use crate::output::print_report;
use crate::page_file;
use crate::progress::Progress;

#[derive(clap::Args)]
#[command(
    mut_arg("model", |arg| arg.help("A run folder, a fine-tuned model's hub name or folder, or for nodes bm25 or first-k [default: with --data, none, and the data itself is audited; else the latest run]")),
    mut_arg("limit", |arg| arg.help("Take a seeded sample of this many examples [default: for a model, what two cores can do in five minutes]")),
    mut_arg("attacks", |arg| arg.default_value("all").help("all, none, or attacks with commas, as for eval")),
)]
pub(crate) struct Args {
    /// Also write the report as a page
    #[arg(long, value_name = "FILE.html")]
    out: Option<PathBuf>,
    /// Take no sample
    #[arg(long, conflicts_with = "limit")]
    all: bool,
    /// Print JSON in place of the report
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    examples: EvalArgs,
    #[command(flatten)]
    model: ModelArgs,
    #[command(flatten)]
    hardware: Hardware,
}

pub(crate) fn run(args: Args) -> Result<ExitCode> {
    args.out
        .as_deref()
        .map(page_file::check_place)
        .transpose()?;
    let compute = args.hardware.open()?;
    if let (None, Some(name)) = (&args.model.model, &args.examples.data) {
        return show(
            &cvcqa::audit_data(&args.examples.selection.open(name)?)?,
            &args,
        );
    }
    let model = args.model.open(&compute)?;
    let report = cvcqa::audit(&model, &args.examples.data(&model)?)
        .attacks(args.examples.attacks())
        .options(args.model.options())
        .all(args.all)
        .observer(&mut Progress::new())
        .run()?;
    show(&report, &args)
}

/// The report is printed even if its page cannot be written.
fn show(report: &(impl ToText + ToHtml + Serialize), args: &Args) -> Result<ExitCode> {
    let written = args.out.as_ref().map(|out| page_file::write(report, out));
    print_report(report, args.json)?;
    written.transpose()?;
    Ok(ExitCode::SUCCESS)
}
