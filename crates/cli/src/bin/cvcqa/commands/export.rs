//! `export`

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Result, ensure};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// A finished run of multiple choice, spans or pairs
    run: PathBuf,
    /// A new or empty folder
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
    /// Only iv can be exported
    #[arg(long, value_parser = ["iv", "mv"], default_value = "iv")]
    inference: String,
}

pub(crate) fn run(args: Args) -> Result<ExitCode> {
    ensure!(
        args.inference == "iv",
        "CVC-MV has no form as a Hugging Face model, since it needs the shortcut branches and the c-adaptor; export CVC-IV, or serve the run with `predict --inference mv`"
    );
    cvcqa::export(&args.run, &args.out)?;
    log::info!("Wrote {}, with a card in README.md.", args.out.display());
    Ok(ExitCode::SUCCESS)
}
