//! Recipes: which runs make a table, at each scale, and what was published for them.

use std::collections::{BTreeMap, HashSet};
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use cvcqa_attacks::Attack;
use cvcqa_engine::Inference;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

macro_rules! built_in {
    ($($name:literal)*) => { &[$(($name, include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/recipes/", $name, ".toml")))),*] };
}

pub(crate) const BUILT_IN: &[(&str, &str)] = built_in!(
    "cvc-figure1" "cvc-table2" "cvc-table3" "cvc-table4" "cvc-table5" "cvc-table6" "cvc-table7"
    "cvc-table8" "cvc-table9" "cvc-table10" "cvc-table11" "cvc-table12"
    "comqa-table2" "comqa-table4" "comqa-figure5" "comqa-figure6" "comqa-figure7"
    "chinese" "pretraining" "choice-start" "tuning" "remedies" "counterfactuals"
    "positive-control" "cold-start" "long-training"
);

pub(crate) type Values = Map<String, Value>;

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum, Serialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Scale {
    /// A few steps of an untrained model on generated data, to prove the wiring
    Smoke,
    /// MiniLM, on what two cores can finish
    Cpu,
    /// The papers' backbones and settings
    Paper,
}

impl Scale {
    pub(crate) fn name(self) -> &'static str {
        ["smoke", "cpu", "paper"][self as usize]
    }
}

/// A recipe of tables and their runs. Each level's settings win over those of the level above it.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Recipe {
    pub(crate) title: String,
    /// A note for readers of the recipe's tables.
    pub(crate) note: Option<String>,
    #[serde(default)]
    pub(crate) settings: Values,
    pub(crate) tables: Vec<Table>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Table {
    pub(crate) name: String,
    #[serde(default)]
    pub(crate) settings: Values,
    /// The table's runs. Gains are measured over the first run.
    pub(crate) runs: Vec<Run>,
}

#[derive(Deserialize)]
pub(crate) struct Run {
    pub(crate) name: String,
    /// The published scores, keyed by inference, and then by set, `gain` or `accuracy`.
    #[serde(default)]
    pub(crate) published: BTreeMap<String, BTreeMap<String, f64>>,
    #[serde(flatten)]
    pub(crate) settings: Values,
}

impl Recipe {
    /// Opens a built-in recipe, or else a file.
    pub(crate) fn open(name: &str) -> Result<Self> {
        let text = match BUILT_IN.iter().find(|(known, _)| *known == name) {
            Some((_, text)) => (*text).to_owned(),
            None if Path::new(name).exists() => {
                std::fs::read_to_string(name).with_context(|| name.to_owned())?
            }
            None => bail!("{name} is neither a file nor a recipe; `reproduce --list` names those"),
        };
        let recipe: Self =
            toml::from_str(text.trim_start_matches('\u{feff}')).with_context(|| name.to_owned())?;
        recipe.check().with_context(|| name.to_owned())?;
        Ok(recipe)
    }

    fn check(&self) -> Result<()> {
        check_scales(&self.settings)?;
        check_unique("tables", self.tables.iter().map(|table| &table.name))?;
        for table in &self.tables {
            (table.check()).with_context(|| format!("the table {}", table.name))?;
        }
        Ok(())
    }
}

impl Table {
    fn check(&self) -> Result<()> {
        ensure!(!self.runs.is_empty(), "it has no runs");
        check_scales(&self.settings)?;
        check_unique("runs", self.runs.iter().map(|run| &run.name))?;
        for run in &self.runs {
            (run.check()).with_context(|| format!("the run {}", run.name))?;
        }
        Ok(())
    }
}

impl Run {
    fn check(&self) -> Result<()> {
        check_scales(&self.settings)?;
        for (inference, figures) in &self.published {
            serde_json::from_value::<Inference>(inference.as_str().into()).context("published")?;
            for set in figures.keys() {
                ensure!(
                    ["test", "dev", "valid", "train", "hans", "gain", "accuracy"].contains(&&**set)
                        || set.starts_with("no-")
                        || Attack::behind(set).is_some(),
                    "published.{inference}: no set is called {set}"
                );
            }
        }
        Ok(())
    }
}

fn check_scales(settings: &Values) -> Result<()> {
    for scale in ["cpu", "paper"] {
        ensure!(
            settings.get(scale).is_none_or(Value::is_object),
            "{scale} must be a table of settings"
        );
    }
    Ok(())
}

/// Checks that names are unique regardless of case, since `--table` and `--run` ignore case.
fn check_unique<'a>(kind: &str, names: impl Iterator<Item = &'a String>) -> Result<()> {
    let mut seen = HashSet::new();
    for name in names {
        ensure!(
            seen.insert(name.to_ascii_lowercase()),
            "two {kind} are called {name}"
        );
    }
    Ok(())
}

/// Lays settings over each other. Those under a key `cpu` or `paper` count at that scale, and win
/// over their own level. The smoke scale is made from the CPU's.
pub(crate) fn at_scale<'a>(levels: impl IntoIterator<Item = &'a Values>, scale: Scale) -> Values {
    let (mut merged, own) = (
        Values::new(),
        if scale == Scale::Paper {
            "paper"
        } else {
            "cpu"
        },
    );
    for level in levels {
        let general = level
            .iter()
            .filter(|(name, _)| !["cpu", "paper"].contains(&name.as_str()));
        let special = level
            .get(own)
            .and_then(Value::as_object)
            .into_iter()
            .flatten();
        for (name, value) in general.chain(special) {
            let name = name.replace('_', "-");
            let value = match (merged.get(&name), value) {
                (earlier, Value::Object(inner)) => at_scale(
                    earlier
                        .and_then(Value::as_object)
                        .into_iter()
                        .chain([inner]),
                    scale,
                )
                .into(),
                _ => value.clone(),
            };
            merged.insert(name, value);
        }
    }
    merged
}
