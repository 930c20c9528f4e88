//! From `--attacks` to the sets that a model is evaluated on.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use cvcqa_attacks::{Attack, Attacker, Position, WordNet};
use cvcqa_data::{Example, Task};
use cvcqa_datasets::{Entry, Store};
use cvcqa_engine::Evaluation;

use crate::reading::Reading;
use crate::source::{Part, Source};
use crate::{note, progress};

/// An evaluation of `part` under the attacks in `list`: `all`, `none`, or names with commas.
///
/// Where somebody has published an attack on this very set, its name means theirs. With `all`, an
/// attack whose files cannot be had is left out with a warning.
pub(crate) fn plan<'a>(
    list: &str,
    attacker: Attacker,
    wordnet: Option<&Path>,
    source: &Source,
    part: &Part,
) -> Result<Evaluation<'a>> {
    let task = part.task().unwrap_or(Task::Choice);
    let entry = source
        .dataset
        .entry()
        .filter(|_| part.name == "dev" && matches!(task, Task::Span | Task::Pair));
    let published = entry.map_or(&[][..], Entry::published_attacks);
    let is_attacked = part
        .examples
        .iter()
        .any(|example| example.variant_of().is_some());
    let list = list.trim().to_lowercase();
    let names: Vec<_> = match &*list {
        "none" | "" => Vec::new(),
        "all" if is_attacked => Vec::new(),
        "all" => {
            let generated = Attack::for_task(task).iter().map(|attack| attack.name());
            published.iter().copied().chain(generated).collect()
        }
        names => names.split(',').map(str::trim).collect(),
    };
    let excuse = |error: anyhow::Error| match &*list {
        "all" => {
            note(format_args!("warning: {error:#}"));
            Ok(())
        }
        _ => Err(error),
    };

    let mut evaluation = Evaluation::new(part.name);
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
        named.push(for_task(name.parse()?, task)?);
    }
    evaluation.attacks = Attack::for_task(task).to_vec();
    evaluation.attacks.retain(|attack| named.contains(attack));
    for &name in published.iter().filter(|name| names.contains(name)) {
        match read_published(name, source.limit) {
            Ok(examples) => evaluation.published.push((name.into(), examples)),
            Err(error) => excuse(error.context(format!("cannot evaluate on {name}")))?,
        }
    }
    evaluation.attacker = attacker.clone();
    if task == Task::Span && !evaluation.attacks.is_empty() {
        match open_wordnet(wordnet) {
            Ok(wordnet) => evaluation.attacker = attacker.with_wordnet(wordnet),
            Err(error) if wordnet.is_some() => return Err(error),
            Err(error) => excuse(error).map(|()| evaluation.attacks.clear())?,
        }
    }
    Ok(evaluation)
}

/// Without a `position`, each attack has its own.
pub(crate) fn attacker(seed: u64, position: Option<Position>) -> Attacker {
    position.into_iter().fold(Attacker::new(seed), Attacker::at)
}

pub(crate) fn for_task(attack: Attack, task: Task) -> Result<Attack> {
    let own = attack.task();
    ensure!(
        own == task,
        "{attack} is an attack on the task {own}, and the data's is {task}"
    );
    Ok(attack)
}

pub(crate) fn open_wordnet(given: Option<&Path>) -> Result<WordNet> {
    let folder = match given {
        Some(folder) => folder.to_owned(),
        None => Store::from_env().wordnet(&mut progress::data_downloads()).context(
            "no sentences can be drafted without WordNet, which Debian's wordnet-base also provides",
        )?,
    };
    Ok(WordNet::open(&folder)?)
}

fn read_published(name: &str, limit: Option<usize>) -> Result<Vec<Example>> {
    let source = Source::open(name, Reading::default(), limit)?;
    Ok(source.named(None)?.examples)
}
