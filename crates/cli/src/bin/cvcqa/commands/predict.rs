//! `predict`

use std::num::NonZeroUsize;
use std::process::ExitCode;

use anyhow::{Result, ensure};
use cvcqa::Data;
use cvcqa::internal::{adapt, warn_if_it_cannot_abstain};
use cvcqa_data::{Example, Task};
use cvcqa_engine::{AnswerRecord, Inference, Model, PredictOptions};

use crate::flags::{self, Hardware, ModelArgs, PageArgs, QuestionArgs, SplitArgs};
use crate::output::print_json;
use crate::progress::Progress;
use crate::streaming::{self, Answerer, Chunks};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// A catalogue name, a file, a folder, or - for standard input
    #[arg(long, required_unless_present_any = ["question", "premise"])]
    data: Option<String>,
    #[command(flatten)]
    selection: SplitArgs,
    #[command(flatten)]
    question: QuestionArgs,
    #[command(flatten)]
    pages: PageArgs,
    /// Read only the N passages that rank best [default: the whole of one page, or 8 of several pages; 4 for hgnn]
    #[arg(
        long,
        value_name = "N",
        requires = "html",
        conflicts_with = "data",
        help_heading = "Pages"
    )]
    passages: Option<NonZeroUsize>,
    /// How a CVC run answers [default: iv]
    #[arg(long, value_parser = flags::inference(&["ct", "iv", "mv"]))]
    inference: Option<Inference>,
    /// Also list the best K answers, as "candidates"
    #[arg(long, value_name = "K")]
    top_k: Option<NonZeroUsize>,
    /// Has no effect: the output is always JSON lines
    #[arg(long, hide = true)]
    json: bool,
    #[command(flatten)]
    model: ModelArgs,
    #[command(flatten)]
    hardware: Hardware,
}

pub(crate) fn run(args: Args) -> Result<ExitCode> {
    let has_pages = !args.question.html.is_empty();
    ensure!(
        has_pages || !args.pages.is_given(),
        "--main-content and --markdown are for --html"
    );
    let model = args.model.open(&args.hardware.open()?)?;
    let mut options = args.model.options();
    options.candidates = args.top_k.map(usize::from);
    match &args.data {
        Some(name) => answer_all(&args, model, options, name)?,
        None if has_pages => answer_from_pages(&args, &model, options)?,
        None => answer_one(&args, model, options)?,
    }
    Ok(ExitCode::SUCCESS)
}

fn answer_from_pages(args: &Args, model: &Model, options: PredictOptions) -> Result<()> {
    let pages = args.pages.open(&args.question.html)?;
    let questions = &args.question.questions;
    for (number, question) in (1..).zip(questions) {
        let id = match questions.len() {
            1 => "question".into(),
            _ => format!("question-{number}"),
        };
        let answer = cvcqa::ask(model, &pages, question)
            .id(&id)
            .maybe_passages(args.passages.map(usize::from))
            .options(options)
            .maybe_inference(args.inference)
            .observer(&mut Progress::new())
            .run()?;
        print_json(&answer)?;
    }
    Ok(())
}

fn answer_one(args: &Args, model: Model, options: PredictOptions) -> Result<()> {
    let task = args.question.task().or(args.selection.reading.task);
    let model = adapt(model, task, options)?;
    let (example, page) = args.question.example(model.task(), task)?;
    let inference = args.inference.unwrap_or(model.inferences()[0]);
    let predictions = model.predict(
        std::slice::from_ref(&example),
        inference,
        &mut Progress::new(),
    )?;
    print_json(&AnswerRecord::new(
        &example,
        &predictions[0],
        options.candidates,
        page.as_ref(),
    ))
}

fn answer_all(args: &Args, mut model: Model, options: PredictOptions, name: &str) -> Result<()> {
    let mut settings = args.selection.reading.settings()?;
    settings.skip_invalid = Some(true);
    settings.task = settings
        .task
        .or(Some(model.task()).filter(|&task| task == Task::Select));
    let data = args.selection.apply(Data::open(name, &settings)?);
    let is_whole = args.selection.split.is_none() && args.selection.limit.is_none();
    let chunks = match data.source().file().filter(|_| is_whole) {
        Some(file) => Chunks::of_file(&data, file, settings.task)?,
        None => Chunks::of_examples(data.read()?.examples, data.skipped()),
    };

    let mut answerer = Answerer::new(options.candidates);
    let mut is_adapted = false;
    let mut has_warned = false;
    let is_pipe = chunks.is_pipe;
    for chunk in chunks {
        // The commonest task is taken, since an invalid record may pass for a record of another task.
        let tasks = Vec::from_iter(
            streaming::examples(&chunk)
                .filter(|_| !is_adapted)
                .map(|example| task_asked(example, &model)),
        );
        if let Some(&asked) = tasks
            .iter()
            .max_by_key(|&task| tasks.iter().filter(|&other| other == task).count())
        {
            model = adapt(model, Some(asked), options)?;
            is_adapted = model.task() == asked;
            ensure!(
                is_adapted || is_pipe,
                "{name}: its task is {asked}, not {}",
                model.task()
            );
        }
        has_warned =
            has_warned || warn_if_it_cannot_abstain(&model, options, streaming::examples(&chunk));
        answerer.answer(
            (&model, args.inference.unwrap_or(model.inferences()[0])),
            chunk,
        )?;
    }
    answerer.finish(name)
}

/// Returns the task that an example asks of a model. A page can be answered with nodes or with a span.
fn task_asked(example: &Example, model: &Model) -> Task {
    let is_page = example.as_select().is_some_and(|it| it.page().is_some());
    if is_page && model.task() == Task::Span {
        Task::Span
    } else {
        example.task()
    }
}
