//! `data list`, `data fetch` and `data check`

use std::process::ExitCode;

use anyhow::{Context, Result};
use cvcqa::internal::{data_downloads, partial, shortened, table};
use cvcqa_data::{Column, Example, Severity, Split};
use cvcqa_datasets::{Entry, Store, catalogue, find};
use serde_json::{Map, Value, json};

use super::{from_pages, partition};
use crate::flags::ReadArgs;
use crate::output::{print, print_json};

/// The maximum number of options, answers or nodes that `check` shows of the first example.
const ITEMS_SHOWN: usize = 10;

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// Show the catalogue
    List {
        /// Print JSON in place of the table
        #[arg(long)]
        json: bool,
    },
    /// Show a set's licence, download it and verify its checksums
    Fetch {
        /// A catalogue name
        name: String,
    },
    /// Count a set's examples and list its errors and warnings; exits with 1 if it has an error
    Check {
        /// A catalogue name, a file or a folder
        data: String,
        /// train, valid or test [default: all]
        #[arg(long)]
        split: Option<Split>,
        #[command(flatten)]
        reading: ReadArgs,
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// Turn FAQ and how-to pages into examples of node selection, with automatic labels
    FromPages(from_pages::Args),
    /// Divide a question into entities (E), verbs (V) and stop words (S)
    Partition(partition::Args),
}

pub(crate) fn run(command: Command) -> Result<ExitCode> {
    match command {
        Command::List { json } => list(json)?,
        Command::Fetch { name } => fetch(&name)?,
        Command::FromPages(args) => from_pages::run(args)?,
        Command::Partition(args) => partition::run(args)?,
        Command::Check {
            data,
            split,
            reading,
            json,
        } => return check(&data, split, reading, json),
    }
    Ok(ExitCode::SUCCESS)
}

fn list(as_json: bool) -> Result<()> {
    let store = Store::from_env();
    let size = |entry: &Entry| {
        Split::ALL
            .map(|split| entry.published_size(split))
            .iter()
            .sum::<usize>()
    };
    if as_json {
        let describe = |entry: &Entry| {
            json!({
                "name": entry.name(), "description": entry.description(), "task": entry.task(), "examples": size(entry),
                "generated": entry.is_generated(), "licence": entry.licence(), "credit": entry.credit(),
                "path": store.locate(entry).map(|path| path.display().to_string()),
            })
        };
        return print_json(&catalogue().iter().map(describe).collect::<Value>());
    }
    let row = |entry: &Entry| {
        let found = if store.locate(entry).is_some() {
            "here"
        } else if entry.is_by_hand() {
            "fetch by hand"
        } else {
            "not fetched"
        };
        let state = if entry.is_generated() {
            "generated"
        } else {
            found
        };
        let texts = [entry.name(), state, entry.description(), entry.licence()].map(String::from);
        texts.into_iter().chain([size(entry).to_string()]).collect()
    };
    let header = ["Name", "State", "What", "Licence", "Questions"].map(String::from);
    Ok(print(table(header.into(), catalogue().iter().map(row), 4))?)
}

fn fetch(name: &str) -> Result<()> {
    let entry = find(name)
        .with_context(|| format!("{name} is not in the catalogue, which `data list` shows"))?;
    if entry.is_generated() {
        return Ok(print(format_args!(
            "{name} is generated and needs no download."
        ))?);
    }
    let folder = Store::from_env().fetch(entry, &mut data_downloads())?;
    Ok(print(folder.display())?)
}

fn check(data: &str, split: Option<Split>, reading: ReadArgs, as_json: bool) -> Result<ExitCode> {
    let source = reading.open(data)?;
    let dataset = source.source();
    let contents = match split {
        Some(split) => dataset.read(split)?,
        None => dataset.read_all()?,
    };
    let counts = match split {
        Some(split) => vec![(split, contents.examples.len())],
        None => {
            let count = |split| Ok((split, dataset.read(split)?.examples.len()));
            dataset
                .splits()
                .into_iter()
                .map(count)
                .collect::<Result<_>>()?
        }
    };
    let remarks: Vec<_> = counts
        .iter()
        .filter_map(|&(split, count)| partial(dataset, split, count))
        .collect();
    let (task, examples, problems) = (contents.task, contents.examples.len(), &contents.problems);
    let unlabelled = contents
        .examples
        .iter()
        .filter(|example| !example.is_labelled())
        .count();
    let errors = problems
        .iter()
        .filter(|problem| problem.severity == Severity::Error)
        .count();

    let first = contents.examples.first().map(Example::to_json_line);
    if as_json {
        let splits: Map<_, _> = counts
            .iter()
            .map(|(split, count)| (split.to_string(), json!(count)))
            .collect();
        print_json(&json!({
            "task": task, "examples": examples, "problems": serde_json::to_value(problems)?, "splits": splits,
            "unlabelled": unlabelled, "partial": !remarks.is_empty(), "generated": dataset.is_generated(),
            "columns": contents.columns, "first_example": first.as_deref().map(serde_json::from_str::<Value>).transpose()?,
        }))?;
    } else {
        problems
            .iter()
            .try_for_each(|problem| print(format_args!("{}: {problem}", problem.severity)))?;
        print(format_args!(
            "{}: {examples} examples of the task {task}, {unlabelled} without an answer",
            source.title()
        ))?;
        counts
            .iter()
            .try_for_each(|(split, count)| print(format_args!("  {split}: {count}")))?;
        remarks.iter().try_for_each(print)?;
        for columns in contents.columns.chunk_by(|a, b| a.file == b.file) {
            let role = |Column { name, field, .. }: &Column| {
                format!("  {name:?} → {}", field.unwrap_or("(ignored)"))
            };
            print(format_args!(
                "Columns of {}:\n{}",
                columns[0].file.display(),
                Vec::from_iter(columns.iter().map(role)).join("\n")
            ))?;
        }
        if let Some(first) = &first {
            print(format_args!(
                "First example: {}",
                with_short_texts(serde_json::from_str(first)?)
            ))?;
        }
        print(format_args!(
            "Errors: {errors}. Warnings: {}.",
            problems.len() - errors
        ))?;
    }
    Ok(ExitCode::from(u8::from(errors > 0)))
}

fn with_short_texts(value: Value) -> Value {
    match value {
        Value::String(text) => shortened(&text).into(),
        Value::Array(items) => items
            .into_iter()
            .take(ITEMS_SHOWN)
            .map(with_short_texts)
            .collect(),
        Value::Object(fields) => fields
            .into_iter()
            .map(|(name, field)| (name, with_short_texts(field)))
            .collect(),
        other => other,
    }
}
