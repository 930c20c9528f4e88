//! `attack`

use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};
use cvcqa::internal::{check_task, open_wordnet};
use cvcqa_attacks::{Attack, AttackedSet, Attacker, DEFAULT_SEED, Position};
use cvcqa_data::atomic::write_atomically;
use cvcqa_data::{Example, Task};
use serde_json::{Map, json};

use crate::flags::{SplitArgs, attack_help};
use crate::output::{print, print_json};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// A catalogue name, a file or a folder
    #[arg(long)]
    data: String,
    #[arg(long, help = attack_help("The attack to make"))]
    attack: Attack,
    /// Where to write the attacked examples, as JSON lines
    #[arg(long, value_name = "FILE", required_unless_present = "sheet")]
    out: Option<PathBuf>,
    /// The attack's seed
    #[arg(long, visible_alias = "seed", value_name = "N", default_value_t = DEFAULT_SEED)]
    attack_seed: u64,
    /// Replace the files in --out and --sheet
    #[arg(long)]
    force: bool,
    #[command(flatten)]
    selection: SplitArgs,
    /// Print the counts as JSON
    #[arg(long)]
    json: bool,
    /// Where an added sentence or node goes: start, end or random [default: end; for nodes, random]
    #[arg(long)]
    position: Option<Position>,
    /// Write the drafts as a sheet, for a person to edit, accept or reject
    #[arg(long, value_name = "FILE.csv", help_heading = "Spans")]
    sheet: Option<PathBuf>,
    /// Use the accepted sentences of such a sheet in place of drafts
    #[arg(
        long,
        value_name = "FILE.csv",
        conflicts_with = "sheet",
        help_heading = "Spans"
    )]
    reviewed: Option<PathBuf>,
    /// WordNet's folder [default: found or downloaded]
    #[arg(long, value_name = "FOLDER", help_heading = "Spans")]
    wordnet: Option<PathBuf>,
}

pub(crate) fn run(args: Args) -> Result<ExitCode> {
    let outputs: Vec<_> = args.out.iter().chain(&args.sheet).collect();
    for path in &outputs {
        let has_contents = fs::metadata(path).is_ok_and(|file| file.is_file() && file.len() > 0);
        ensure!(
            args.force || !has_contents,
            "{} already exists; --force replaces it",
            path.display()
        );
    }
    let sheet = args.sheet.as_ref().or(args.reviewed.as_ref());
    let resolved = |path: &PathBuf| {
        path.canonicalize()
            .or_else(|_| std::path::absolute(path))
            .ok()
    };
    ensure!(
        sheet.map(resolved) != args.out.as_ref().map(resolved),
        "the sheet and --out are the same file"
    );
    let data = args.selection.open(&args.data)?;
    for path in &outputs {
        let mut inputs = data
            .source()
            .files()
            .into_iter()
            .chain(args.reviewed.as_deref());
        let is_input = inputs
            .any(|input| input.is_file() && same_file::is_same_file(input, path).unwrap_or(false));
        ensure!(
            !is_input,
            "{} is an input of this command, and would be lost; write to another file",
            path.display()
        );
    }
    let subset = data.read()?;
    data.warn_of_language(&subset.examples);
    let attacked = attack(&args, &subset.examples)?;
    if let Some(out) = &args.out {
        let mut lines = attacked.examples.iter().map(Example::to_json_line);
        write(out, |file| {
            lines.try_for_each(|line| writeln!(file, "{line}"))
        })?;
    }

    let out: Vec<_> = outputs
        .iter()
        .map(|path| path.display().to_string())
        .collect();
    let out = out.join(" and ");
    let attack = args.attack.set_name();
    let count = attacked.examples.len();
    let of = subset.examples.len();
    if count == 0 {
        log::warn!("no example could be attacked, so {out} is empty");
    }
    if args.json {
        let skipped: Map<_, _> = attacked
            .skipped
            .iter()
            .map(|(reason, count)| (reason.to_string(), json!(count)))
            .collect();
        let generated = data.source().is_generated() || args.attack.task() == Task::Span;
        print_json(
            &json!({"attack": attack, "generated": generated, "examples": of, "attacked": count, "skipped": skipped}),
        )?;
    } else {
        print(format_args!(
            "{attack} attacked {count} of {of} examples of {}, now in {out}.",
            data.title()
        ))?;
        for (reason, count) in &attacked.skipped {
            print(format_args!("Left out {count} {reason}."))?;
        }
    }
    Ok(ExitCode::SUCCESS)
}

/// Attacks the examples, and also writes the review sheet if one was requested.
fn attack(args: &Args, examples: &[Example]) -> Result<AttackedSet> {
    let task = examples.first().map_or(args.attack.task(), Example::task);
    let attack = args.attack;
    check_task(attack, task)?;
    let attacker = args
        .position
        .into_iter()
        .fold(Attacker::new(args.attack_seed), Attacker::at);
    if task != Task::Span {
        let misplaced = args.position.is_some() && task == Task::Choice;
        let for_spans = misplaced || args.sheet.is_some() || args.reviewed.is_some();
        ensure!(
            !for_spans,
            "--position, --sheet and --reviewed are for addverb and addsent, and the first for nodes too"
        );
        return Ok(attacker.apply(attack, examples));
    }
    if let Some(sheet) = &args.reviewed {
        return Ok(attacker.apply_reviewed(attack, examples, sheet)?);
    }
    let attacker = attacker.with_wordnet(open_wordnet(args.wordnet.as_deref())?);
    match &args.sheet {
        Some(sheet) => write(sheet, |file| attacker.review_sheet(attack, examples, file)),
        None => Ok(attacker.apply(attack, examples)),
    }
}

/// Writes a file atomically. A pipe or a link is written through, never replaced.
fn write<T>(path: &Path, fill: impl FnOnce(&mut dyn Write) -> io::Result<T>) -> Result<T> {
    let fill = |path: &Path| {
        let mut file = BufWriter::new(File::create(path)?);
        let outcome = fill(&mut file)?;
        file.flush().map(|()| outcome)
    };
    let written = if fs::symlink_metadata(path).is_ok_and(|found| !found.is_file()) {
        fill(path)
    } else {
        write_atomically(path, fill)
    };
    written.with_context(|| format!("cannot write {}", path.display()))
}
