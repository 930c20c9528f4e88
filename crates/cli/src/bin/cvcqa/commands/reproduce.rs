//! `reproduce`

use std::num::NonZeroU8;
use std::path::{Path, PathBuf, absolute};
use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use cvcqa::internal::{runs_folder, shell_word, table, write_file};
use cvcqa_engine::Error;
use indicatif::HumanDuration;

use crate::flags::Hardware;
use crate::interrupt;
use crate::output::{print, print_json};
use crate::reproduce::check::check;
use crate::reproduce::estimate::Estimator;
use crate::reproduce::plan::{Job, Plan, Wishes};
use crate::reproduce::recipe::{BUILT_IN, Recipe, Scale};
use crate::reproduce::store::JobStore;
use crate::reproduce::summary::Summary;
use crate::reproduce::{render, slurm};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// A recipe's name, or a TOML file
    #[arg(required_unless_present = "list")]
    recipe: Option<String>,
    /// Name the built-in recipes
    #[arg(long, conflicts_with = "recipe")]
    list: bool,
    /// How large the models and the data are
    #[arg(long, value_enum, default_value = "cpu")]
    scale: Scale,
    /// How often each run is repeated
    #[arg(long, value_name = "N", default_value = "1")]
    seeds: NonZeroU8,
    /// Only the table of this name; repeat the flag for several
    #[arg(long = "table", value_name = "NAME")]
    tables: Vec<String>,
    /// Only the run of this name; repeat the flag for several
    #[arg(long = "run", value_name = "NAME")]
    runs: Vec<String>,
    /// The pages to pre-train on, for a recipe that does
    #[arg(long, value_name = "PATH")]
    corpus: Option<PathBuf>,
    /// Where runs, results and tables go; recipes that share it share runs [default: runs/reproduce]
    #[arg(long, value_name = "FOLDER")]
    out: Option<PathBuf>,
    /// List the runs, and estimate their training time from a few steps of each
    #[arg(long, group = "mode")]
    dry_run: bool,
    /// Do only the I-th of N parts of the runs, counted from 1, and write no table
    #[arg(long, value_name = "I/N", value_parser = shard, group = "mode")]
    shard: Option<(usize, usize)>,
    /// Run nothing, and write the tables from the results that are there
    #[arg(long, group = "mode")]
    gather: bool,
    /// Write a Slurm job array, a job that gathers the tables, and a script that submits both
    #[arg(long, group = "mode")]
    slurm: bool,
    /// Print JSON in place of the tables
    #[arg(long, conflicts_with_all = ["list", "dry_run", "shard", "slurm"])]
    json: bool,
    #[command(flatten)]
    hardware: Hardware,
}

pub(crate) fn run(args: Args) -> Result<ExitCode> {
    let Some(name) = &args.recipe else {
        let line = |&(name, _): &(&str, &str)| Ok(vec![name.into(), Recipe::open(name)?.title]);
        let lines = BUILT_IN.iter().map(line).collect::<Result<Vec<_>>>()?;
        print(table(vec!["Recipe".into(), "Makes".into()], lines, 2))?;
        return Ok(ExitCode::SUCCESS);
    };
    interrupt::listen();
    let recipe = Recipe::open(name)?;
    let wishes = Wishes {
        scale: args.scale,
        seeds: args.seeds.get().into(),
        tables: &args.tables,
        runs: &args.runs,
        corpus: args.corpus.as_deref(),
    };
    let plan = Plan::new(&recipe, &wishes).with_context(|| name.clone())?;
    if !args.gather {
        // The smoke scale replaces some settings, and would hide their mistakes.
        let is_smoke = args.scale == Scale::Smoke;
        let scale = if is_smoke { Scale::Cpu } else { args.scale };
        Plan::new(&recipe, &Wishes { scale, ..wishes })
            .and_then(|plan| check(&plan, !is_smoke))
            .with_context(|| name.clone())?;
    }
    let folder = absolute(
        args.out
            .clone()
            .unwrap_or_else(|| runs_folder().join("reproduce")),
    )?;
    let (store, jobs) = (JobStore { folder }, plan.jobs());
    let stem = Path::new(name)
        .file_stem()
        .unwrap_or_default()
        .to_string_lossy();
    let is_whole = args.tables.is_empty() && args.runs.is_empty();
    let part = if is_whole { "" } else { "-part" };
    let stem = format!("{stem}-{}{part}", args.scale.name());

    if args.slurm {
        let mut arguments = args.words(name);
        arguments.extend(["--out".into(), store.folder.to_string_lossy().into()]);
        arguments.extend(args.hardware.words());
        let script = slurm::write(
            &store.folder.join("slurm").join(stem),
            &arguments,
            jobs.len(),
            &args.hardware,
        )?;
        print(format_args!("sh {}", shell_word(&script.to_string_lossy())))?;
        return Ok(ExitCode::SUCCESS);
    }
    if args.dry_run {
        return list(&jobs, &store, &args.hardware).map(|()| ExitCode::SUCCESS);
    }
    if !args.gather {
        let (own, shards) = args.shard.unwrap_or((1, 1));
        let own: Vec<_> = jobs.iter().skip(own - 1).step_by(shards).collect();
        match work(&own, &store, &args.hardware) {
            Err(error)
                if matches!(
                    error.downcast_ref(),
                    Some(cvcqa::Error::Engine(Error::Stopped(_)))
                ) =>
            {
                log::info!("Saved. The same command goes on from here.");
                return Ok(ExitCode::from(interrupt::EXIT_CODE));
            }
            outcome => outcome?,
        }
    }
    if args.shard.is_none() {
        let command =
            Vec::from_iter(args.words(name).iter().map(|word| shell_word(word))).join(" ");
        let summary = Summary::gather(&plan, &store, format!("cvcqa {command}"))?;
        ensure!(
            !summary.tables.is_empty(),
            "{} has no result of this recipe",
            store.folder.display()
        );
        let (markdown, json) = (render::markdown(&summary), serde_json::to_string(&summary)?);
        let tables = store.folder.join("tables").join(stem);
        for (extension, text) in [
            ("md", &markdown),
            ("tex", &render::latex(&summary)),
            ("json", &json),
        ] {
            write_file(
                &tables.with_added_extension(extension),
                &format!("{text}\n"),
            )?;
        }
        log::info!("Wrote {}.md, .tex and .json.", tables.display());
        if args.json {
            print_json(&summary)?;
        } else {
            print(markdown)?;
        }
    }
    Ok(ExitCode::SUCCESS)
}

impl Args {
    /// Returns the command-line arguments that determine the jobs.
    fn words(&self, recipe: &str) -> Vec<String> {
        let mut words = Vec::from(
            [
                "reproduce",
                recipe,
                "--scale",
                self.scale.name(),
                "--seeds",
                &self.seeds.to_string(),
            ]
            .map(String::from),
        );
        let corpus = Vec::from_iter(
            self.corpus
                .iter()
                .map(|path| path.to_string_lossy().into_owned()),
        );
        for (flag, values) in [
            ("--table", &self.tables),
            ("--run", &self.runs),
            ("--corpus", &corpus),
        ] {
            words.extend(values.iter().flat_map(|value| [flag.into(), value.clone()]));
        }
        words
    }
}

/// Runs the jobs. It skips those that other processes have claimed, and waits for them only at the end.
fn work(jobs: &[&(String, &Job)], store: &JobStore, hardware: &Hardware) -> Result<()> {
    let compute = hardware.open()?;
    for waits in [false, true] {
        for (index, (name, job)) in (1..).zip(jobs) {
            if let Some(_claim) = store.claim(&job.key(), waits)?
                && !store.has_result(job)
            {
                log::info!("Run {index} of {}: {name}.", jobs.len());
                store
                    .complete(job, &compute, &hardware.description())
                    .with_context(|| name.clone())?;
            }
        }
    }
    Ok(())
}

fn list(jobs: &[(String, &Job)], store: &JobStore, hardware: &Hardware) -> Result<()> {
    let compute = hardware.open()?;
    let mut estimator = Estimator::new(store, &compute);
    let mut total = Duration::ZERO;
    let mut lines = Vec::new();
    for (name, job) in jobs {
        let time = (!store.has_result(job))
            .then(|| estimator.training_time(job))
            .transpose();
        let time = time.with_context(|| name.clone())?;
        total += time.unwrap_or_default();
        lines.push(vec![
            name.clone(),
            job.origin.key(),
            time.map_or("done".into(), |time| HumanDuration(time).to_string()),
        ]);
    }
    print(table(
        ["Run", "Folder", "Training"].map(String::from).into(),
        lines,
        2,
    ))?;
    Ok(print(format_args!(
        "\nTraining takes about {} in all on {}. Scoring and c-adaptors are not counted.",
        HumanDuration(total),
        hardware.description()
    ))?)
}

fn shard(text: &str) -> Result<(usize, usize), &'static str> {
    let parts = text
        .split_once('/')
        .and_then(|(own, all)| own.parse().ok().zip(all.parse().ok()));
    parts
        .filter(|&(own, all)| (1..=all).contains(&own))
        .ok_or("give I/N with I from 1 to N, such as 2/8")
}
