//! `segment`

use std::io::{self, BufWriter, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use cvcqa_data::Page;
use cvcqa_engine::NodeRecord;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// An HTML page or a plain text file
    file: PathBuf,
}

pub(crate) fn run(Args { file }: Args) -> Result<ExitCode> {
    let page = Page::open(&file)?;
    if page.document().is_empty() {
        log::warn!(
            "{} has no text outside scripts and navigation",
            file.display()
        );
    }
    let mut output = BufWriter::new(io::stdout().lock());
    for index in 0..page.document().len() {
        let line = NodeRecord::new(page.document(), index, Some(&page));
        writeln!(output, "{}", serde_json::to_string(&line)?)?;
    }
    output.flush()?;
    Ok(ExitCode::SUCCESS)
}
