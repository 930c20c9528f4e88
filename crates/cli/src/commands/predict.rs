//! `predict`

use std::io::{self, BufWriter, Write};
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};
use cvcqa_data::{ChoiceExample, Example, Page, PairExample, SelectExample, SpanExample, Task};
use cvcqa_engine::Inference;

use crate::flags::{Hardware, Selection};
use crate::progress::Progress;
use crate::source::Source;
use crate::{answer_lines, models};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// A catalogue name, a file or a folder
    #[arg(long, required_unless_present_any = ["question", "premise"], conflicts_with_all = ["premise", "question", "passage", "html", "options"])]
    data: Option<String>,
    #[command(flatten)]
    selection: Selection,
    /// One question, in place of --data
    #[arg(long, allow_hyphen_values = true)]
    question: Option<String>,
    /// Its passage
    #[arg(long, allow_hyphen_values = true)]
    passage: Option<String>,
    /// Its page, as an HTML or plain text file, whose nodes are selected
    #[arg(long, value_name = "FILE", conflicts_with_all = ["passage", "options"])]
    html: Option<PathBuf>,
    /// For multiple choice, one of its options; repeat the flag for each
    #[arg(long = "option", value_name = "OPTION", allow_negative_numbers = true)]
    options: Vec<String>,
    /// One pair's premise, in place of --data
    #[arg(long, allow_hyphen_values = true, requires = "hypothesis", conflicts_with_all = ["question", "passage", "html", "options"])]
    premise: Option<String>,
    /// Its hypothesis
    #[arg(long, allow_hyphen_values = true, requires = "premise")]
    hypothesis: Option<String>,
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
        None if args.premise.is_some() => Some(Task::Pair),
        None => args
            .html
            .as_ref()
            .map(|_| Task::Select)
            .or(selection.reading.task),
    };
    let model = args.model.adjust(model, task, top_k)?;
    let inference: Inference = match &args.inference {
        Some(name) => serde_json::from_value(name.as_str().into())?,
        None => model.inferences()[0],
    };
    let (examples, page) = match part {
        Some(part) => (part.examples, None),
        None => {
            let (own, asked) = (model.task(), task.unwrap_or(model.task()));
            ensure!(own == asked, "the model's task is {own}, not {asked}");
            let (example, page) = example_from_flags(&args, own)?;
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

fn example_from_flags(args: &Args, task: Task) -> Result<(Example, Option<Page>)> {
    let [passage, question] =
        [&args.passage, &args.question].map(|text| text.clone().unwrap_or_default());
    if task == Task::Pair {
        let texts = args.premise.as_ref().zip(args.hypothesis.as_ref());
        let (premise, hypothesis) =
            texts.context("the model reads pairs: give --premise and --hypothesis")?;
        return Ok((
            PairExample::new("pair", premise, hypothesis, None).into(),
            None,
        ));
    }
    if task == Task::Select {
        ensure!(
            args.options.is_empty() && (args.html.is_some() || args.passage.is_some()),
            "the model selects nodes: give --html or --passage, and no --option"
        );
        let page = args.html.as_deref().map(Page::open).transpose()?;
        let page = page.unwrap_or_else(|| Page::from_text(&passage));
        let example = SelectExample::new("question", page.document().clone(), question, None);
        return Ok((example.into(), Some(page)));
    }
    if task == Task::Span {
        ensure!(
            args.options.is_empty(),
            "the model extracts spans, and takes no --option"
        );
        return Ok((
            SpanExample::new("question", passage, question, None).into(),
            None,
        ));
    }
    ensure!(
        args.options.len() >= 2,
        "the model is for multiple choice: give --option at least twice, or for a cross-encoder --task select"
    );
    ensure!(
        args.passage.is_some(),
        "give --passage, even if it is empty"
    );
    let example = ChoiceExample::new("question", passage, question, &args.options, None);
    Ok((example.into(), None))
}
