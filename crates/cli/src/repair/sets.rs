//! Which examples a repair trains on, chooses by and reports.

use std::collections::HashSet;

use anyhow::{Result, ensure};
use cvcqa_attacks::Attacker;
use cvcqa_data::{Example, Split, Task, sample};
use cvcqa_datasets::Entry;
use cvcqa_engine::{Model, Repair};

use crate::reading::Reading;
use crate::source::{Part, Source};
use crate::terminal::shell_word;
use crate::{Data, attacks, note, training};

/// A part that is held out from the training data must have this many passages.
const FEWEST_PASSAGES: usize = 10;

type Named = (String, Vec<Example>);

pub(super) struct Sources {
    pub(super) data: Source,
    test: Option<Source>,
    valid: Option<Source>,
}

impl Sources {
    pub(super) fn new(
        model: &Model,
        data: &Data,
        test: Option<&Data>,
        valid: Option<&Data>,
    ) -> Self {
        let source = |data: &Data| data.0.read_for(model);
        Self {
            data: source(data),
            test: test.map(source),
            valid: valid.map(source),
        }
    }

    pub(super) fn reported(&self) -> &Source {
        self.test.as_ref().unwrap_or(&self.data)
    }

    /// The whole clean set of the proof.
    pub(super) fn test(&self) -> Result<Part> {
        training::check_has_train_split(&self.data)?;
        match &self.test {
            Some(test) => test.named(None),
            None => self.held_out(Split::Test),
        }
    }

    pub(super) fn check_task(&self, model: &Model, part: &Part) -> Result<()> {
        let (own, asked) = (model.task(), part.task().unwrap_or(model.task()));
        ensure!(
            own == asked,
            "the model's task is {own}, and that of the {} examples is {asked}",
            part.name
        );
        Ok(())
    }

    /// Each reported set has at most `limit` questions, and each set to choose by half as many.
    pub(super) fn plan(&self, model: &Model, test: Part, limit: usize) -> Result<Repair<'static>> {
        let reported = self.reported().with_limit(Some(limit));
        let test = reported.sampled(test);
        let attacker = Attacker::new(model.settings().attack_seed);
        let evaluation = attacks::plan("all", attacker, None, &reported, &test)?;
        let data = training::examples(&self.data)?.to_be_asked(test.examples.clone());
        let mut plan = Repair::new(model, data, evaluation, test.examples)?;
        self.data.record_in(&mut plan.settings);

        let mut selection;
        (plan.controls, selection) = self
            .shifts(model.task(), limit)
            .into_iter()
            .unzip::<_, _, _, Vec<_>>();
        // A model from elsewhere has very likely been trained on all of a published training set.
        let valid = match &self.valid {
            Some(valid) => Some(valid.named(None)?),
            None if model.run().is_none() && !selection.is_empty() => None,
            None => Some(self.held_out(Split::Valid)?),
        };
        if let Some(valid) = valid {
            self.check_task(model, &valid)?;
            selection.insert(
                0,
                ("valid".into(), sample(valid.examples, limit.div_ceil(2), 0)),
            );
        }
        plan.selection = selection;
        Ok(plan)
    }

    fn held_out(&self, role: Split) -> Result<Part> {
        let part = self.data.part(role)?;
        let passages = labelled_passages(&part);
        if self.data.holds_out(role) && passages < FEWEST_PASSAGES {
            let catalogue = to_train_on(self.data.part(Split::Train)?.task());
            let name = self.data.dataset.name();
            anyhow::bail!(
                "{name} is too small to hold out a {role} set: that would have {passages} labelled passages, and needs {FEWEST_PASSAGES}. \
                 Train on a set from the catalogue and prove the repair on all of yours: --data {catalogue} --test {}",
                shell_word(name)
            );
        }
        Ok(part)
    }

    /// For each set that tests the data's task on new passages, a part to report and another to choose by.
    fn shifts(&self, task: Task, limit: usize) -> Vec<(Named, Named)> {
        let divided = |name: &str| {
            let reading = Reading {
                task: Some(task),
                ..Reading::default()
            };
            let source = Source::open(name, reading, None)?;
            let mut rest = source.named(None)?.examples;
            let reported = sample(rest.clone(), limit.min(rest.len() / 2), 0);
            let passages = HashSet::<_>::from_iter(reported.iter().map(Example::group));
            rest.retain(|example| !passages.contains(example.group()));
            let to_choose_by = sample(rest, limit.div_ceil(2), 0);
            anyhow::Ok(((name.to_owned(), reported), (name.to_owned(), to_choose_by)))
        };
        let names = self
            .data
            .dataset
            .entry()
            .map_or(&[][..], Entry::distribution_shifts);
        let found = names.iter().map(|name| {
            divided(name).inspect_err(|error| {
                note(format_args!("warning: going on without {name}: {error:#}"))
            })
        });
        found.flatten().collect()
    }
}

/// The flags that repair a model with this data, or, if it cannot be trained on, prove a repair on it.
pub(crate) fn data_flags(source: &Source, part: &Part) -> Vec<String> {
    let (whole, name) = (source.quiet().with_limit(None), source.dataset.name());
    let is_enough = |role| {
        !whole.holds_out(role)
            || whole
                .part(role)
                .is_ok_and(|part| labelled_passages(&part) >= FEWEST_PASSAGES)
    };
    let can_train = training::check_has_train_split(source).is_ok()
        && [Split::Test, Split::Valid].into_iter().all(is_enough);
    let mut flags = match can_train {
        true => vec!["--data", name],
        false => vec!["--data", to_train_on(part.task()), "--test", name],
    };
    if part.task() == Some(Task::Select) {
        flags.extend(["--task", "select"]);
    }
    flags
        .into_iter()
        .map(String::from)
        .chain(source.reading.words())
        .collect()
}

fn to_train_on(task: Option<Task>) -> &'static str {
    match task {
        Some(Task::Span) => "squad",
        Some(Task::Select) => "multirc",
        _ => "dream",
    }
}

fn labelled_passages(part: &Part) -> usize {
    let labelled = part.examples.iter().filter(|example| example.is_labelled());
    HashSet::<_>::from_iter(labelled.map(Example::group)).len()
}
