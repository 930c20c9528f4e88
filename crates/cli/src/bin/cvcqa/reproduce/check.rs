//! Finds a recipe's mistakes before its first run, which may take hours.

use anyhow::{Context, Result, ensure};
use cvcqa_attacks::Attack;
use cvcqa_data::Task;
use cvcqa_engine::cvcqa_models::{Backbone, BertConfig};
use cvcqa_engine::{PretrainingSettings, Settings};

use super::plan::{Job, Origin, Plan};
use super::recipe::Values;
use cvcqa::ConfigOverrides;

/// Checks the names and types of settings. Their ranges depend on the backbone, which is not opened.
pub(crate) fn check(plan: &Plan, needs_corpus: bool) -> Result<()> {
    let folder = tempfile::tempdir()?;
    let stand_in = folder.path().join("backbone");
    Backbone::write_random(&stand_in, BertConfig::new(1, 2, 1), &["a"], 0)?;
    let backbone = Backbone::open(&stand_in.to_string_lossy(), |_| {})?;
    let checker = Checker {
        defaults: Settings::new(&backbone, Task::Choice),
        needs_corpus,
    };
    for (table, runs) in &plan.tables {
        for planned in runs {
            (checker.job(&planned.jobs[0]))
                .with_context(|| format!("{}, {}", table.name, planned.run.name))?;
        }
    }
    Ok(())
}

struct Checker {
    defaults: Settings,
    needs_corpus: bool,
}

impl Checker {
    fn job(&self, job: &Job) -> Result<()> {
        let list = job.scoring.attacks.as_deref().unwrap_or_default();
        attack_names(list, &["addonesent", "hans"]).context("attacks")?;
        self.origin(&job.origin)
    }

    fn origin(&self, origin: &Origin) -> Result<()> {
        match origin {
            Origin::Ready(_) => Ok(()),
            Origin::Trained { settings, start } => {
                self.training(settings)?;
                start.iter().try_for_each(|start| self.origin(start))
            }
            Origin::Refitted { run, settings } => {
                self.training(settings).context("refit")?;
                self.origin(run)
            }
            Origin::Pretrained { settings, .. } => {
                ConfigOverrides::default()
                    .with_all(&settings.clone())
                    .apply(PretrainingSettings::new("", None))
                    .context("pretrain")?;
                ensure!(
                    !self.needs_corpus || settings.contains_key("corpus"),
                    "it pre-trains, so give --corpus"
                );
                Ok(())
            }
        }
    }

    fn training(&self, settings: &Values) -> Result<()> {
        let settings = ConfigOverrides::default()
            .with_all(&settings.clone())
            .apply(self.defaults.clone())?;
        attack_names(&settings.augment, &[]).context("augment")
    }
}

fn attack_names(list: &str, published: &[&str]) -> Result<()> {
    for name in list.to_lowercase().split(',').map(str::trim) {
        if !["", "all", "none"].contains(&name) && !published.contains(&name) {
            name.parse::<Attack>()?;
        }
    }
    Ok(())
}
