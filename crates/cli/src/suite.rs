//! The attacks that a model is evaluated under.
//!
//! With `all`, an adversarial file is not attacked again.

use std::path::{Path, PathBuf};

use cvcqa_attacks::{Attack, Attacker, DEFAULT_SEED, Position, WordNet};
use cvcqa_data::Task;
use cvcqa_datasets::{Entry, Store, Subset};
use cvcqa_engine::{Evaluation, Merge, Model};

use crate::downloads::data_downloads;
use crate::error::{Result, with_causes};
use crate::{Data, Error};

/// Which attacks to evaluate under, and how they are made. A list such as `"adv1,adv3"` converts to it.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct AttackOptions {
    /// `all`, `none`, or names with commas. Where an attack on this very set has been published, its
    /// name means that file. With `all`, an attack whose files cannot be had is left out with a warning.
    pub names: Option<String>,
    /// The attacks' seed. By default it is the run's own.
    pub seed: Option<u64>,
    /// Where an added sentence or node goes. By default each attack has its own place.
    pub position: Option<Position>,
    /// WordNet's folder. By default it is found or downloaded.
    pub wordnet: Option<PathBuf>,
    /// The way in which three labels are merged into the two of a set such as HANS.
    pub merge: Merge,
}

impl From<&str> for AttackOptions {
    fn from(names: &str) -> Self {
        Self {
            names: Some(names.into()),
            ..Self::default()
        }
    }
}

impl AttackOptions {
    /// Plans an evaluation of `subset`, which is part of `data`. The default is every attack.
    pub(crate) fn plan<'a>(
        &self,
        model: Option<&Model>,
        data: &Data,
        subset: &Subset,
    ) -> Result<Evaluation<'a>> {
        let mut evaluation = Evaluation::new(subset.name);
        evaluation.merge = self.merge;
        let seed = self
            .seed
            .or(model.map(|model| model.settings().attack_seed));
        let attacker = Attacker::new(seed.unwrap_or(DEFAULT_SEED));
        evaluation.attacker = self.position.into_iter().fold(attacker, Attacker::at);

        let task = subset.task().unwrap_or(Task::Choice);
        let entry = data
            .source()
            .entry()
            .filter(|_| subset.name == "dev" && matches!(task, Task::Span | Task::Pair));
        let published = entry.map_or(&[][..], Entry::published_attacks);
        let is_attacked = subset
            .examples
            .iter()
            .any(|example| example.variant_of().is_some());
        let list = self.names.as_deref().unwrap_or("all").trim().to_lowercase();
        let names: Vec<_> = match &*list {
            "none" | "" => Vec::new(),
            "all" if is_attacked => Vec::new(),
            "all" => {
                let generated = Attack::for_task(task).iter().map(|attack| attack.name());
                published.iter().copied().chain(generated).collect()
            }
            names => names.split(',').map(str::trim).collect(),
        };
        let skip_or_fail = |error: Error| {
            ensure!(list == "all", "{}", with_causes(&error));
            log::warn!("{}", with_causes(&error));
            Ok(())
        };

        if !names.is_empty() {
            data.warn_of_language(&subset.examples);
        }
        let mut named = Vec::new();
        for name in names.iter().filter(|name| !published.contains(name)) {
            ensure!(
                *name != "addonesent",
                "addonesent is published for the spans of squad's dev set only"
            );
            ensure!(
                *name != "hans",
                "hans goes with mnli's dev set only; for other data, give --data hans"
            );
            let attack = name.parse().map_err(|unknown| invalid!("{unknown}"))?;
            check_task(attack, task)?;
            named.push(attack);
        }
        evaluation.attacks = Attack::for_task(task).to_vec();
        evaluation.attacks.retain(|attack| named.contains(attack));
        for &name in published.iter().filter(|name| names.contains(name)) {
            match crate::dataset(name)
                .and_then(|file| data.limit.into_iter().fold(file, Data::limit).read())
            {
                Ok(file) => evaluation.published.push((name.into(), file.examples)),
                Err(error) => skip_or_fail(invalid!(
                    "cannot evaluate on {name}: {}",
                    with_causes(&error)
                ))?,
            }
        }
        if task == Task::Span && !evaluation.attacks.is_empty() {
            match open_wordnet(self.wordnet.as_deref()) {
                Ok(wordnet) => evaluation.attacker = evaluation.attacker.with_wordnet(wordnet),
                Err(error) if self.wordnet.is_some() => return Err(error),
                Err(error) => skip_or_fail(error).map(|()| evaluation.attacks.clear())?,
            }
        }
        Ok(evaluation)
    }
}

/// Fails if the attack is for another task.
pub fn check_task(attack: Attack, task: Task) -> Result<()> {
    let own = attack.task();
    ensure!(
        own == task,
        "{attack} is an attack on the task {own}, and the data's is {task}"
    );
    Ok(())
}

/// Opens WordNet in a folder, or else finds or downloads it.
pub fn open_wordnet(folder: Option<&Path>) -> Result<WordNet> {
    let folder = match folder {
        Some(folder) => folder.to_owned(),
        None => Store::from_env().wordnet(&mut data_downloads()).map_err(|error| {
            invalid!("no sentences can be drafted without WordNet, which Debian's wordnet-base also provides: {}", with_causes(&error))
        })?,
    };
    WordNet::open(&folder).map_err(|error| Error::Input(with_causes(&error)))
}
