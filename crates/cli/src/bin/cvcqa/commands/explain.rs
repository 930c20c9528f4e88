//! `explain`

use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use anstream::{AutoStream, ColorChoice};
use anyhow::{Context, Result};
use cvcqa::internal::adapt;
use cvcqa::render;

use crate::flags::{Hardware, ModelArgs, QuestionArgs, SplitArgs};
use crate::output::print_json;
use crate::page_file;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// A catalogue name, a file or a folder
    #[arg(long, required_unless_present_any = ["question", "premise"])]
    data: Option<String>,
    /// The example's id in it [default: its first]
    #[arg(long, requires = "data")]
    id: Option<String>,
    #[command(flatten)]
    selection: SplitArgs,
    #[command(flatten)]
    question: QuestionArgs,
    /// Also write the explanation as a page
    #[arg(long, value_name = "FILE.html")]
    out: Option<PathBuf>,
    /// Print JSON in place of the bars
    #[arg(long)]
    json: bool,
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
    let model = args.model.open(&args.hardware.open()?)?;
    let explanation = match &args.data {
        Some(name) => {
            let data = args.selection.open(name)?.for_task(model.task());
            let subset = data.read()?;
            let mut examples = subset.examples.iter();
            let example =
                examples.find(|example| args.id.as_ref().is_none_or(|id| id == example.id()));
            let id = args.id.unwrap_or_default();
            let example = example.with_context(|| {
                format!(
                    "the {} set of {name} has no example {id:?}; --split chooses another set",
                    subset.name
                )
            })?;
            let model = adapt(model, subset.task(), args.model.options())?;
            model.explain(example).map_err(|error| data.locate(error))?
        }
        None => {
            let task = args.question.task().or(args.selection.reading.task);
            let model = adapt(model, task, args.model.options())?;
            model.explain(&args.question.example(model.task(), task)?.0)?
        }
    };

    let written = args.out.map(|out| page_file::write(&explanation, &out));
    if args.json {
        print_json(&explanation)?;
    } else {
        let colour = AutoStream::choice(&io::stdout()) != ColorChoice::Never;
        writeln!(
            io::stdout(),
            "{}",
            render::explanation(&explanation, colour)
        )?;
    }
    written.transpose()?;
    Ok(ExitCode::SUCCESS)
}
