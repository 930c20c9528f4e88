//! `explain`

use std::path::PathBuf;
use std::process::ExitCode;

use anstream::{AutoStream, ColorChoice};
use anyhow::{Context, Result};

use crate::flags::{Hardware, Selection};
use crate::pages::{self, ExplanationPage};
use crate::source::Source;
use crate::{explained, models, print, question};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// A catalogue name, a file or a folder
    #[arg(long, required_unless_present_any = ["question", "premise"])]
    data: Option<String>,
    /// The example's id in it [default: its first]
    #[arg(long, requires = "data")]
    id: Option<String>,
    #[command(flatten)]
    selection: Selection,
    #[command(flatten)]
    question: question::Flags,
    /// Also write the explanation as a page
    #[arg(long, value_name = "FILE.html")]
    out: Option<PathBuf>,
    /// Print JSON in place of the bars
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    model: models::Flags,
    #[command(flatten)]
    hardware: Hardware,
}

pub(crate) fn run(mut args: Args) -> Result<ExitCode> {
    args.out.as_deref().map(pages::check_place).transpose()?;
    let model = args.model.open(&args.hardware.open()?)?;
    models::read_for(&model, &mut args.selection.reading);
    let explanation = match &args.data {
        Some(data) => {
            let (source, part) = Source::select(data, args.selection)?;
            let mut examples = part.examples.iter();
            let example =
                examples.find(|example| args.id.as_ref().is_none_or(|id| id == example.id()));
            let example = example.with_context(|| {
                let (set, id) = (part.name, args.id.unwrap_or_default());
                format!(
                    "the {set} set of {data} has no example {id:?}; --split chooses another set"
                )
            })?;
            let model = args.model.adjust(model, part.task(), None)?;
            model
                .explain(example)
                .map_err(|error| source.locate(error))?
        }
        None => {
            let task = args.question.task().or(args.selection.reading.task);
            let model = args.model.adjust(model, task, None)?;
            model.explain(&args.question.example(model.task(), task)?.0)?
        }
    };

    let (explanation, panels) = (&explanation, &explained::panels(&explanation));
    let written = args.out.map(|out| {
        pages::write(
            ExplanationPage {
                explanation,
                panels,
            },
            &out,
        )
    });
    let colour = AutoStream::choice(&std::io::stdout()) != ColorChoice::Never;
    print(match args.json {
        true => serde_json::to_string(explanation)?,
        false => explained::as_text(explanation, panels, colour),
    })?;
    written.transpose()?;
    Ok(ExitCode::SUCCESS)
}
