//! `probes`

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;

use crate::flags::EvalArgs;

#[derive(clap::Args)]
#[command(
    mut_arg("data", |arg| arg.required(true).help("A catalogue name, a file or a folder")),
    mut_arg("limit", |arg| arg.help("Take a seeded sample of this many examples [default: 200]")),
    mut_arg("attacks", crate::flags::all_attacks_by_default),
)]
pub(crate) struct Args {
    /// The file to write, as JSON lines without gold answers
    #[arg(long, value_name = "FILE")]
    out: PathBuf,
    /// Write probes for every example, rather than a sample
    #[arg(long, conflicts_with = "limit")]
    all: bool,
    #[command(flatten)]
    examples: EvalArgs,
}

pub(crate) fn run(args: Args) -> Result<ExitCode> {
    let count = cvcqa::probes(&args.examples.named_data("probes")?)
        .out(&args.out)
        .attacks(args.examples.attacks())
        .all(args.all)
        .run()?;
    log::info!(
        "Wrote {count} probes to {}. Answer each under its id, and then run `audit --predictions FILE` with the same data and flags.",
        args.out.display()
    );
    Ok(ExitCode::SUCCESS)
}
