//! `data from-pages`

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use cvcqa::internal::{log_warnings, table};
use cvcqa_data::{FaqSet, FaqSource};

use crate::output::print;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// A page or a folder for each source, such as a package's documentation; each stays in one split
    #[arg(value_name = "PATH", required = true)]
    paths: Vec<PathBuf>,
    /// A new folder for the examples
    #[arg(long, value_name = "FOLDER")]
    out: PathBuf,
    /// Decides the splits, and the text around each answer
    #[arg(long, value_name = "N", default_value_t = 42)]
    seed: u64,
}

pub(crate) fn run(Args { paths, out, seed }: Args) -> Result<()> {
    let is_empty = out.read_dir().is_ok_and(|mut files| files.next().is_none());
    ensure!(
        is_empty || !out.exists(),
        "{} already exists; give a new or empty folder as --out",
        out.display()
    );
    let set = FaqSet::open(&paths, seed)?;
    log_warnings(set.warnings());
    let sources = set.sources();
    ensure!(
        !sources.is_empty(),
        "found no heading that asks something, with an answer under it and other text around it"
    );
    if sources.len() < 3 {
        log::warn!("a source stays in one split, so train, valid and test need at least three");
    }
    let examples = set
        .write(&out)
        .with_context(|| format!("cannot write {}", out.display()))?;

    let row = |source: &FaqSource| {
        let count = source.question_count();
        vec![
            source.name().into(),
            source.split().to_string(),
            count.to_string(),
        ]
    };
    let header = ["Source", "Split", "Questions"].map(String::from);
    print(table(header.into(), sources.iter().map(row), 2))?;
    let questions: usize = sources.iter().map(FaqSource::question_count).sum();
    Ok(print(format_args!(
        "Wrote {examples} examples of {questions} questions to {}. The labels are automatic.",
        out.display()
    ))?)
}
