//! `segment`

use std::io::{self, BufWriter, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use cvcqa_engine::NodeRecord;

use crate::flags::PageArgs;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// HTML, Markdown or text files, folders of them, or - for standard input
    #[arg(value_name = "PATH", required = true)]
    paths: Vec<PathBuf>,
    #[command(flatten)]
    pages: PageArgs,
}

pub(crate) fn run(args: Args) -> Result<ExitCode> {
    let pages = args.pages.open(&args.paths)?;
    let page = pages.all();
    let mut output = BufWriter::new(io::stdout().lock());
    for index in 0..page.document().len() {
        let line = NodeRecord::new(page.document(), index, Some(page));
        writeln!(output, "{}", serde_json::to_string(&line)?)?;
    }
    output.flush()?;
    Ok(ExitCode::SUCCESS)
}
