//! The `cvcqa` command.

mod answer_lines;
mod answering;
mod attacks;
mod audited;
mod commands;
mod examples;
mod explained;
mod flags;
mod given;
mod interrupt;
mod models;
mod pages;
mod progress;
mod question;
mod reading;
mod reproduce;
mod runs;
mod source;
mod tables;
mod terminal;
mod training;
mod trial;

use std::io::{self, ErrorKind, Write};
use std::process::ExitCode;

use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};

use commands::{
    attack, audit, compare, data, eval, explain, export, predict, pretrain, score, segment, train,
};

// The system's allocator hands large buffers back at every step, which costs a quarter of the time.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// Finds the shortcuts that question-answering models lean on, and trains models without them.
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
    /// Show why a model gave one answer
    Explain(explain::Args),
    /// Measure two models on the same examples, or gate on their difference
    Compare(compare::Args),
    /// Write a run as a Hugging Face model
    Export(export::Args),
    /// Answer questions, as JSON lines
    Predict(predict::Args),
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
    examples::added_to(Cli::command(), "")
}

fn main() -> ExitCode {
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
        Command::Explain(args) => explain::run(args),
        Command::Compare(args) => compare::run(args),
        Command::Export(args) => export::run(args),
        Command::Predict(args) => predict::run(args),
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
        note(format_args!("error: {error:#}"));
        ExitCode::from(2)
    })
}

fn completions(shell: clap_complete::Shell) -> anyhow::Result<ExitCode> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut command(), "cvcqa", &mut script);
    io::stdout().write_all(&script)?;
    Ok(ExitCode::SUCCESS)
}

/// Writes a result to standard output.
fn print(text: impl std::fmt::Display) -> io::Result<()> {
    writeln!(io::stdout(), "{text}")
}

/// Writes a remark to standard error. Unlike `eprintln!`, it does not panic if nobody listens.
fn note(text: impl std::fmt::Display) {
    writeln!(
        io::stderr(),
        "{}",
        terminal::printable_lines(&text.to_string())
    )
    .ok();
}
