//! `predict`

use std::num::NonZeroUsize;
use std::process::ExitCode;

use anyhow::{Result, ensure};
use cvcqa_data::Example;
use cvcqa_engine::Model;

use crate::answering::{self, Answerer, Chunks};
use crate::flags::{Hardware, Selection};
use crate::progress::Progress;
use crate::source::Source;
use crate::{answer_lines, models, print, question};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// A catalogue name, a file, a folder, or - for standard input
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

pub(crate) fn run(mut args: Args) -> Result<ExitCode> {
    let model = args.model.open(&args.hardware.open()?)?;
    models::read_for(&model, &mut args.selection.reading);
    match &args.data {
        Some(data) => answer_all(&args, model, data)?,
        None => answer_one(&args, model)?,
    }
    Ok(ExitCode::SUCCESS)
}

fn answer_one(args: &Args, model: Model) -> Result<()> {
    let (task, top_k) = (
        args.question.task().or(args.selection.reading.task),
        args.top_k.map(usize::from),
    );
    let model = args.model.adjust(model, task, top_k)?;
    let (example, page) = args.question.example(model.task(), task)?;
    let inference = models::inference(&model, args.inference.as_deref())?;
    let predictions = model.predict(
        std::slice::from_ref(&example),
        inference,
        &mut Progress::new(),
    )?;
    Ok(print(answer_lines::line(
        &example,
        &predictions[0],
        top_k,
        page.as_ref(),
    )?)?)
}

fn answer_all(args: &Args, mut model: Model, data: &str) -> Result<()> {
    let Selection {
        split,
        limit,
        reading,
    } = args.selection.clone();
    let (task, top_k) = (reading.task, args.top_k.map(usize::from));
    let mut source = Source::open(data, reading, limit.map(usize::from))?;
    source.skips_invalid = true;
    let chunks = match source
        .dataset
        .file()
        .filter(|_| split.is_none() && limit.is_none())
    {
        Some(file) => Chunks::of_file(&source, file, task)?,
        None => Chunks::of_examples(source.named(split)?.examples, source.skipped.take()),
    };

    let (mut answerer, mut is_adjusted, mut has_warned) = (Answerer::new(top_k), false, false);
    let is_pipe = chunks.is_pipe;
    for chunk in chunks {
        // The commonest, since a faulty record may pass for one of another task.
        let tasks: Vec<_> = answering::examples(&chunk)
            .filter(|_| !is_adjusted)
            .map(Example::task)
            .collect();
        if let Some(&asked) = tasks
            .iter()
            .max_by_key(|&task| tasks.iter().filter(|&other| other == task).count())
        {
            model = args.model.adjust(model, Some(asked), top_k)?;
            is_adjusted = model.task() == asked;
            ensure!(
                is_adjusted || is_pipe,
                "{data}: its task is {asked}, not {}",
                model.task()
            );
        }
        has_warned = has_warned
            || args
                .model
                .warn_if_it_cannot_abstain(&model, answering::examples(&chunk));
        answerer.answer(
            (
                &model,
                models::inference(&model, args.inference.as_deref())?,
            ),
            chunk,
        )?;
    }
    answerer.finish(data)
}
