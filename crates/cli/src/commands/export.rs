//! `export`

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Result, ensure};
use cvcqa_data::Task;
use cvcqa_engine::RunFolder;

use crate::{card, note};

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
    let run = RunFolder::open(&args.run)?;
    let (settings, path) = (run.settings(), args.run.display());
    ensure!(
        args.inference == "iv",
        "CVC-MV has no form as a Hugging Face model, since it needs the shortcut branches and the c-adaptor; export CVC-IV, or serve the run with `predict --inference mv`"
    );
    ensure!(
        settings.task != Task::Select,
        "{path} selects nodes, and transformers has no model with our node markers or graph layers; serve the run with `predict`"
    );
    run.export(&args.out, Some(&card::of(&run)?))?;
    note(format_args!(
        "Wrote {}, with a card in README.md.",
        args.out.display()
    ));
    Ok(ExitCode::SUCCESS)
}
