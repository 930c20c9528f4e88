//! The `cvcqa` command: it parses flags, calls the library and prints.

mod commands;
mod flags;
mod interrupt;
mod output;
mod page_file;
mod predictors;
mod progress;
mod reproduce;
mod streaming;
mod usage_examples;

use std::io::{self, ErrorKind, Write};
use std::process::ExitCode;

use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};

use commands::{
    attack, audit, compare, data, eval, explain, export, predict, pretrain, repair, score, segment,
    train,
};

// The system's allocator hands large buffers back at every step, which costs a quarter of the time.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// Finds the shortcuts that question-answering models lean on, repairs the models, and proves the repair.
#[derive(Parser)]
#[command(version, max_term_width = 100)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Train a model, then evaluate it under attack
    Train(Box<train::Args>),
    /// Make a backbone for node selection from pages that have no labels
    Pretrain(Box<pretrain::Args>),
    /// Measure a model, clean and under attack, with intervals
    Eval(eval::Args),
    /// Look for a model's shortcuts, or a data set's
    Audit(audit::Args),
    /// Write the questions of an audit, for any system to answer
    Probes(commands::probes::Args),
    /// Make a model robust, and prove it on held-out data
    Repair(Box<repair::Args>),
    /// Show why a model gave one answer
    Explain(explain::Args),
    /// Measure two models on the same examples, or gate on their difference
    Compare(compare::Args),
    /// Write a run as a Hugging Face model
    Export(export::Args),
    /// Answer questions, as JSON lines
    Predict(predict::Args),
    /// Answer, rerank and select sentences over HTTP
    Serve(commands::serve::Args),
    /// Score anyone's predictions
    Score(score::Args),
    /// Write an attacked copy of a set
    Attack(attack::Args),
    /// Make a paper's table, or your own, from a recipe
    Reproduce(commands::reproduce::Args),
    /// Print a page's nodes, as JSON lines
    Segment(segment::Args),
    /// List, download and check data sets, and divide questions
    #[command(subcommand)]
    Data(data::Command),
    /// Print a script that completes these commands in a shell
    Completions {
        /// The shell that will read it
        shell: clap_complete::Shell,
    },
}

fn command() -> clap::Command {
    usage_examples::added_to(
        Cli::command().mut_subcommand("train", train::with_short_help),
        "",
    )
}

fn main() -> ExitCode {
    log::set_logger(&output::Logger).ok();
    log::set_max_level(log::LevelFilter::Info);
    // The Parquet library panics on some damaged files, which the reader turns into errors.
    let report = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| {
        if !panic
            .location()
            .is_some_and(|place| place.file().contains("parquet-"))
        {
            report(panic);
        }
    }));
    let cli = Cli::from_arg_matches(&command().get_matches()).unwrap_or_else(|error| error.exit());
    let outcome = match cli.command {
        Command::Train(args) => train::run(*args),
        Command::Pretrain(args) => pretrain::run(*args),
        Command::Eval(args) => eval::run(args),
        Command::Audit(args) => audit::run(args),
        Command::Probes(args) => commands::probes::run(args),
        Command::Repair(args) => repair::run(*args),
        Command::Explain(args) => explain::run(args),
        Command::Compare(args) => compare::run(args),
        Command::Export(args) => export::run(args),
        Command::Predict(args) => predict::run(args),
        Command::Serve(args) => commands::serve::run(args),
        Command::Score(args) => score::run(args),
        Command::Attack(args) => attack::run(args),
        Command::Reproduce(args) => commands::reproduce::run(args),
        Command::Segment(args) => segment::run(args),
        Command::Data(command) => data::run(command),
        Command::Completions { shell } => completions(shell),
    };
    outcome.unwrap_or_else(|error| {
        // Whoever read our output, such as `head`, has all that they wanted.
        if error
            .downcast_ref::<io::Error>()
            .is_some_and(|cause| cause.kind() == ErrorKind::BrokenPipe)
        {
            return ExitCode::SUCCESS;
        }
        log::info!("error: {error:#}");
        ExitCode::from(2)
    })
}

fn completions(shell: clap_complete::Shell) -> anyhow::Result<ExitCode> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut command(), "cvcqa", &mut script);
    io::stdout().write_all(&script)?;
    Ok(ExitCode::SUCCESS)
}
