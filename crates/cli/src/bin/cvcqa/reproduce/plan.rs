//! The jobs of a recipe, each named by its settings so that recipes share them.

use std::path::{Component, Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use cvcqa::ConfigOverrides;
use cvcqa_engine::{DEFAULT_BACKBONE, View};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::recipe::{Recipe, Run, Scale, Table, Values, at_scale};
use super::smoke;
use crate::flags::Layout;

pub(super) const FIRST_SEED: u64 = 42;
const PAPER_BACKBONE: &str = "google-bert/bert-base-uncased";
/// The number of examples of each set that are evaluated at the CPU scale.
const CPU_SAMPLE: usize = 2000;
const DIGEST_BYTES: usize = 5;
/// The most bytes of a job's name that go into a file's name.
const LONGEST_NAME: usize = 80;

/// Where a model comes from.
#[derive(Clone, Serialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Origin {
    /// An existing model, named as `--model` would name it.
    Ready(String),
    Trained {
        settings: Values,
        start: Option<Box<Origin>>,
    },
    /// A run's branches, with other settings of the c-adaptor.
    Refitted { run: Box<Origin>, settings: Values },
    /// The last backbone of a pre-training, or one that it kept.
    Pretrained { settings: Values, step: Option<u64> },
}

/// The settings that say what a model is scored on.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case", deny_unknown_fields)]
pub(crate) struct Scoring {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) layout: Option<Layout>,
    pub(crate) data: String,
    pub(crate) task: Option<cvcqa_data::Task>,
    pub(crate) format: Option<cvcqa_data::Format>,
    pub(crate) split: Option<cvcqa_data::Split>,
    pub(crate) sample: Option<usize>,
    pub(crate) attacks: Option<String>,
    pub(crate) attack_seed: Option<u64>,
    #[serde(default)]
    pub(crate) muted: Vec<View>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) position_split: Option<bool>,
}

#[derive(Clone, Serialize)]
pub(crate) struct Job {
    /// The table, the run and the seed, for people. Recipes that share a job may name it differently.
    #[serde(skip)]
    pub(crate) name: String,
    pub(crate) origin: Origin,
    pub(crate) scoring: Scoring,
}

/// A run of a table, with a job for each seed.
pub(crate) struct Planned<'a> {
    pub(crate) run: &'a Run,
    pub(crate) jobs: Vec<Job>,
    /// Whether the run has the published run's backbone, and whether it has its data.
    pub(crate) like_paper: [bool; 2],
}

pub(crate) struct Plan<'a> {
    pub(crate) recipe: &'a Recipe,
    pub(crate) scale: Scale,
    pub(crate) tables: Vec<(&'a Table, Vec<Planned<'a>>)>,
}

/// The command line's options for a recipe.
pub(crate) struct Wishes<'a> {
    pub(crate) scale: Scale,
    pub(crate) seeds: u64,
    pub(crate) tables: &'a [String],
    pub(crate) runs: &'a [String],
    pub(crate) corpus: Option<&'a Path>,
}

impl<'a> Plan<'a> {
    pub(crate) fn new(recipe: &'a Recipe, wishes: &Wishes) -> Result<Self> {
        let runs = recipe.tables.iter().flat_map(|table| &table.runs);
        check_names(
            "table",
            wishes.tables,
            recipe.tables.iter().map(|table| &*table.name),
        )?;
        check_names("run", wishes.runs, runs.map(|run| &*run.name))?;
        let is_wanted = |wanted: &[String], name: &str| {
            wanted.is_empty() || wanted.iter().any(|each| each.eq_ignore_ascii_case(name))
        };
        let mut tables = Vec::new();
        for table in recipe
            .tables
            .iter()
            .filter(|table| is_wanted(wishes.tables, &table.name))
        {
            let runs = table
                .runs
                .iter()
                .filter(|run| is_wanted(wishes.runs, &run.name));
            let planned = runs.filter_map(|run| {
                plan_run(recipe, table, run, wishes)
                    .with_context(|| format!("{}, {}", table.name, run.name))
                    .transpose()
            });
            let planned: Vec<_> = planned.collect::<Result<_>>()?;
            check_scored_alike(&planned).with_context(|| table.name.clone())?;
            tables.extend((!planned.is_empty()).then_some((table, planned)));
        }
        if tables.is_empty() {
            bail!(
                "nothing of that is run at the scale {}",
                wishes.scale.name()
            );
        }
        Ok(Self {
            recipe,
            scale: wishes.scale,
            tables,
        })
    }

    /// Lists each job once, with its name. All jobs of one seed come before any of the next.
    pub(crate) fn jobs(&self) -> Vec<(String, &Job)> {
        let runs = self.tables.iter().flat_map(|(_, runs)| runs);
        let mut jobs = Vec::from_iter(runs.flat_map(|planned| planned.jobs.iter().enumerate()));
        let mut seen = std::collections::HashSet::new();
        jobs.sort_by_key(|(seed, _)| *seed);
        jobs.retain(|(_, job)| seen.insert(job.key()));
        Vec::from_iter(jobs.into_iter().map(|(_, job)| (job.name.clone(), job)))
    }
}

/// Checks that a table's runs are scored alike, since they share its columns.
fn check_scored_alike(runs: &[Planned]) -> Result<()> {
    for pair in runs.windows(2) {
        let [earlier, later] = [0, 1].map(|at| json!(pair[at].jobs[0].scoring));
        let keys = [&earlier, &later].into_iter().flat_map(Value::as_object);
        for key in keys.flat_map(Values::keys) {
            ensure!(
                earlier[key] == later[key],
                "{} and {} differ in {key}, so they need tables of their own",
                pair[0].run.name,
                pair[1].run.name
            );
        }
    }
    Ok(())
}

fn check_names<'a>(
    kind: &str,
    wanted: &[String],
    known: impl Iterator<Item = &'a str>,
) -> Result<()> {
    let known = Vec::from_iter(std::collections::BTreeSet::from_iter(known));
    match wanted
        .iter()
        .find(|name| !known.iter().any(|each| each.eq_ignore_ascii_case(name)))
    {
        Some(name) => bail!("the recipe has no {kind} {name:?}, only {known:?}"),
        None => Ok(()),
    }
}

fn plan_run<'a>(
    recipe: &Recipe,
    table: &Table,
    run: &'a Run,
    wishes: &Wishes,
) -> Result<Option<Planned<'a>>> {
    let levels = [&recipe.settings, &table.settings, &run.settings];
    let mut defaults = Values::new();
    defaults.insert(
        "cpu".into(),
        json!({"backbone": DEFAULT_BACKBONE, "sample": CPU_SAMPLE}),
    );
    defaults.insert("paper".into(), json!({"backbone": PAPER_BACKBONE}));
    let at = |scale| normalised(at_scale([&defaults].into_iter().chain(levels), scale));
    let (mut settings, paper) = (at(wishes.scale)?, at(Scale::Paper)?);
    match settings.remove("skip") {
        Some(Value::Bool(true)) => return Ok(None),
        None | Some(Value::Bool(false)) => {}
        Some(other) => bail!("skip is {other}, but must be true or false"),
    }
    if wishes.scale == Scale::Smoke {
        smoke::shrink(&mut settings);
    }
    let are_alike = |names: &[&str]| {
        names
            .iter()
            .all(|&name| settings.get(name) == paper.get(name))
    };
    let like_paper = [
        are_alike(&["backbone", "start", "pretrain"]),
        are_alike(&["data", "limit", "sample"]),
    ];

    let mut scoring = Values::from_iter(
        ["split", "sample", "attacks", "attack-seed", "muted"]
            .into_iter()
            .filter_map(|name| settings.remove_entry(name)),
    );
    scoring.extend(
        ["data", "task", "format"]
            .into_iter()
            .filter_map(|name| Some((name.into(), settings.get(name)?.clone()))),
    );
    let layout = Layout::KEYS
        .into_iter()
        .filter_map(|name| Some((name.into(), settings.get(name)?.clone())));
    let layout = Values::from_iter(layout);
    ensure!(scoring.contains_key("data"), "it has no data");
    let mut scoring = ConfigOverrides::default()
        .with_all(&scoring)
        .apply(Scoring::default())?;
    scoring.position_split = settings.get("position-split").and_then(Value::as_bool);
    if !layout.is_empty() {
        scoring.layout = Some(serde_json::from_value(layout.into())?);
    }
    let jobs = (FIRST_SEED..FIRST_SEED + wishes.seeds).map(|seed| {
        let origin = origin(settings.clone(), seed, wishes)?;
        Ok(Job {
            name: format!("{}, {}, seed {seed}", table.name, run.name),
            origin,
            scoring: scoring.clone(),
        })
    });
    let mut jobs = jobs.collect::<Result<Vec<_>>>()?;
    jobs.dedup_by_key(|job| job.key());
    Ok(Some(Planned {
        run,
        jobs,
        like_paper,
    }))
}

/// Works out where a run's model comes from. Whatever a run starts from is made once, with the first seed.
fn origin(mut settings: Values, seed: u64, wishes: &Wishes) -> Result<Origin> {
    if let Some(model) = settings.remove("model") {
        return Ok(Origin::Ready(
            serde_json::from_value(model).context("model")?,
        ));
    }
    let mut table = |name: &'static str| match settings.remove(name) {
        None | Some(Value::Bool(false)) => Ok(None),
        Some(Value::Object(inner)) => normalised(inner).map(Some),
        Some(_) => bail!("{name} must be a table of settings, or false"),
    };
    let (refit, start, pretrain) = (table("refit")?, table("start")?, table("pretrain")?);
    let start = match (start, pretrain) {
        (Some(_), Some(_)) => bail!("it has both a start and a pretrain"),
        (Some(mut start), None) => {
            let backbone = settings
                .remove_entry("backbone")
                .filter(|_| !start.contains_key("backbone"));
            start.extend(backbone);
            Some(origin(start, FIRST_SEED, wishes)?)
        }
        (None, Some(mut pretrain)) => {
            settings.remove("backbone");
            let given = wishes.corpus.filter(|_| wishes.scale != Scale::Smoke);
            pretrain.extend(given.map(|corpus| ("corpus".into(), one_spelling(corpus).into())));
            let step = pretrain
                .remove("step")
                .map(serde_json::from_value)
                .transpose()
                .context("step")?;
            Some(Origin::Pretrained {
                settings: pretrain,
                step,
            })
        }
        (None, None) => None,
    };
    settings.entry("seed").or_insert(seed.into());
    let run = Origin::Trained {
        settings,
        start: start.map(Box::new),
    };
    Ok(match refit {
        Some(settings) => Origin::Refitted {
            run: run.into(),
            settings,
        },
        None => run,
    })
}

/// Normalises a path. A path is part of a run's name, so `./pages/` must be `pages`.
fn one_spelling(path: &Path) -> String {
    let parts = path.components().filter(|part| *part != Component::CurDir);
    match PathBuf::from_iter(parts).to_string_lossy() {
        text if text.is_empty() => ".".into(),
        text => text.into(),
    }
}

impl Origin {
    /// Returns the name of the model's folder.
    pub(crate) fn key(&self) -> String {
        match self {
            Self::Ready(name) => format!("ready-{}", digest(name)),
            Self::Pretrained { settings, .. } => format!("pretrained-{}", digest(settings)),
            Self::Refitted { .. } => format!("refitted-{}", digest(self)),
            Self::Trained { settings, .. } => {
                let word = |name| {
                    settings
                        .get(name)
                        .and_then(Value::as_str)
                        .and_then(|text| Path::new(text).file_stem())
                };
                let words = ["data", "method"]
                    .map(|name| word(name).unwrap_or("run".as_ref()).to_string_lossy());
                format!("{}-{}", words.join("-"), digest(self))
            }
        }
    }
}

impl Job {
    /// Returns a name that only equal jobs share.
    pub(crate) fn key(&self) -> String {
        format!("{}-{}", self.origin.key(), digest(&self.scoring))
    }

    /// Returns the end of the name of the job's result: the digests of its model and of its scoring.
    pub(super) fn file_suffix(&self) -> String {
        let key = self.key();
        format!("{}.json", &key[key.len() - 2 * (2 * DIGEST_BYTES + 1)..])
    }

    /// Returns the name that a new result gets, such as `squad-cvc-seed-42-on-valid-….json`.
    pub(super) fn file_name(&self) -> String {
        let name = self.name.to_lowercase();
        let words = name.split(|it: char| !it.is_ascii_alphanumeric());
        let mut name = Vec::from_iter(words.filter(|word| !word.is_empty())).join("-");
        name.truncate(LONGEST_NAME);
        if let Some(split) = self.scoring.split {
            name += &format!("-on-{split}");
        }
        name + &self.file_suffix()
    }
}

fn digest(value: &impl Serialize) -> String {
    let mut json = json!(value);
    json.sort_all_objects();
    hex::encode(&Sha256::digest(json.to_string())[..DIGEST_BYTES])
}

fn normalised(table: Values) -> Result<Values> {
    Ok(ConfigOverrides::from_table(table)?.into_table())
}
