//! `predict`

use std::io::{self, BufWriter, Write};
use std::num::NonZeroUsize;
use std::process::ExitCode;

use anyhow::Result;

use crate::flags::{Hardware, Selection};
use crate::progress::Progress;
use crate::source::Source;
use crate::{answer_lines, models, question};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// A catalogue name, a file or a folder
    #[arg(long, required_unless_present_any = ["question", "premise"])]
    data: Option<String>,
    #[command(flatten)]
    selection: Selection,
    #[command(flatten)]
    question: question::Flags,
    /// How a CVC run answers [default: iv]
    #[arg(long, value_parser = ["ct", "iv", "mv"])]
    inference: Option<String>,
    /// Also list the best K answers, as "candidates"
    #[arg(long, value_name = "K")]
    top_k: Option<NonZeroUsize>,
    /// Has no effect: the output is always JSON lines
    #[arg(long, hide = true)]
    json: bool,
    #[command(flatten)]
    model: models::Flags,
    #[command(flatten)]
    hardware: Hardware,
}

pub(crate) fn run(args: Args) -> Result<ExitCode> {
    let model = args.model.open(&args.hardware.open()?)?;
    let (top_k, mut selection) = (args.top_k.map(usize::from), args.selection);
    models::read_for(&model, &mut selection.reading);
    let data = args
        .data
        .as_ref()
        .map(|data| Source::select(data, selection));
    let (source, part) = data.transpose()?.unzip();
    let task = match &part {
        Some(part) => part.task(),
        None => args.question.task().or(selection.reading.task),
    };
    let model = args.model.adjust(model, task, top_k)?;
    let inference = models::inference(&model, args.inference.as_deref())?;
    let (examples, page) = match part {
        Some(part) => (part.examples, None),
        None => {
            let (example, page) = args.question.example(model.task(), task)?;
            (vec![example], page)
        }
    };
    args.model.warn_if_it_cannot_abstain(&model, &examples);

    let predictions = model.predict(&examples, inference, &mut Progress::new());
    let predictions = predictions.map_err(|error| match &source {
        Some(source) => source.locate(error),
        None => error.into(),
    })?;
    let mut output = BufWriter::new(io::stdout().lock());
    for (example, prediction) in examples.iter().zip(&predictions) {
        writeln!(
            output,
            "{}",
            answer_lines::line(example, prediction, top_k, page.as_ref())?
        )?;
    }
    output.flush()?;
    Ok(ExitCode::SUCCESS)
}
