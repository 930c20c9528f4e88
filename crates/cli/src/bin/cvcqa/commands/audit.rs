//! `audit`

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Result, ensure};
use cvcqa::internal::{ITEMS_HEADER, write_file};
use cvcqa::render::{self, ToHtml, ToText};
use cvcqa_engine::Finding;
use serde::Serialize;

use crate::flags::{EvalArgs, Hardware, ModelArgs};
use crate::output::print_verdict;
use crate::page_file;
use crate::predictors::{ExternalArgs, print_dry_run};
use crate::progress::Progress;

#[derive(clap::Args)]
#[command(
    mut_arg("model", |arg| arg.help("A run folder, a fine-tuned model's hub name or folder, or for nodes hgnn, bm25 or first-k [default: with --data, none, and the data itself is audited; else the latest run]")),
    mut_arg("limit", |arg| arg.help("Take a seeded sample of this many examples [default: for a model, what two cores can do in five minutes]")),
    mut_arg("split", |arg| arg.help("train, valid, dev or test [default: for a model, test, else dev; for the data itself, every split]")),
    mut_arg("attacks", crate::flags::all_attacks_by_default),
)]
pub(crate) struct Args {
    /// Also write the report as a page
    #[arg(long, value_name = "FILE.html")]
    out: Option<PathBuf>,
    /// Also write a row for each example that a finding affects
    #[arg(long, value_name = "FILE.csv")]
    items: Option<PathBuf>,
    /// Exit with 1 if there is any finding
    #[arg(long)]
    fail_on_findings: bool,
    /// Audit every example, rather than a sample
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
    #[command(flatten)]
    external: ExternalArgs,
}

pub(crate) fn run(args: Args) -> Result<ExitCode> {
    args.out
        .as_deref()
        .map(page_file::check_place)
        .transpose()?;
    args.items.as_deref().map(check_items_place).transpose()?;
    let compute = args.hardware.open()?;
    if let (None, Some(name)) = (&args.model.model, &args.examples.data)
        && !args.external.is_given()
    {
        let mut report = cvcqa::audit_data(&args.examples.selection.open(name)?)?;
        // The next step would be to list the items, which this command does.
        report.next_step.take_if(|_| args.items.is_some());
        return show(&report, &report.audit.findings, &args);
    }
    let (model, data) = args.external.open(&args.model, &args.examples, &compute)?;
    let report = cvcqa::audit(model.get(), &data)
        .attacks(args.examples.attacks())
        .options(args.model.options())
        .all(args.all)
        .observer(&mut Progress::new())
        .run()?;
    if args.external.server.dry_run {
        return print_dry_run(&[&model], args.json);
    }
    model.log_usage();
    show(&report, &report.audit.findings, &args)
}

/// Shows the report. It is printed even if its files cannot be written.
fn show(
    report: &(impl ToText + ToHtml + Serialize),
    findings: &[Finding],
    args: &Args,
) -> Result<ExitCode> {
    let page = args.out.as_ref().map(|out| page_file::write(report, out));
    let items = args.items.as_ref().map(|path| {
        write_file(path, &render::items(findings))
            .inspect(|()| log::info!("Wrote {}.", path.display()))
    });
    let code = print_verdict(
        report,
        args.json,
        findings.is_empty() || !args.fail_on_findings,
    )?;
    page.transpose()?;
    items.transpose()?;
    Ok(code)
}

/// Fails before the work if the table would replace anything but an earlier one.
fn check_items_place(path: &Path) -> Result<()> {
    let is_ours = |text: String| {
        text.lines()
            .next()
            .is_none_or(|header| header == ITEMS_HEADER)
    };
    ensure!(
        !path.exists() || path.is_file() && std::fs::read_to_string(path).is_ok_and(is_ours),
        "{} is not a table of items, and would be lost; choose another --items",
        path.display()
    );
    Ok(())
}
