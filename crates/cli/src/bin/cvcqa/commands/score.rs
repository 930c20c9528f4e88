//! `score`

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;

use crate::flags::SplitArgs;
use crate::output::print_report;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// A catalogue name, a file or a folder
    #[arg(long)]
    data: String,
    /// The lines that `predict` writes, or one JSON object from id to answer
    #[arg(long, value_name = "FILE")]
    predictions: PathBuf,
    #[command(flatten)]
    selection: SplitArgs,
    /// Print JSON in place of the table
    #[arg(long)]
    json: bool,
}

pub(crate) fn run(args: Args) -> Result<ExitCode> {
    let data = args.selection.open(&args.data)?;
    print_report(&cvcqa::score(&data, &args.predictions)?, args.json)
}
