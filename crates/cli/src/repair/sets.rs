//! The examples that a repair trains on, validates on and reports.

use std::collections::HashSet;

use cvcqa_data::{Example, Split, Task, sample};
use cvcqa_datasets::{Entry, Subset};
use cvcqa_engine::{Model, Repair};

use crate::error::{Result, with_causes};
use crate::render::terminal::shell_word;
use crate::{AttackOptions, ConfigOverrides, Data, Error, ReadSettings};

/// A part that is held out from the training data must have this many passages.
const FEWEST_PASSAGES: usize = 10;

type Named = (String, Vec<Example>);

pub(super) struct Sources {
    pub(super) data: Data,
    pub(super) test: Option<Data>,
    pub(super) valid: Option<Data>,
}

impl Sources {
    pub(super) fn reported(&self) -> &Data {
        self.test.as_ref().unwrap_or(&self.data)
    }

    /// Reads the whole clean test set.
    pub(super) fn test(&self) -> Result<Subset> {
        match &self.test {
            Some(test) => test.read(),
            None => self.held_out(Split::Test),
        }
    }

    /// Plans the repair. Reported sets have at most `limit` questions each, and validation sets half as many.
    pub(super) fn plan(
        &self,
        model: &Model,
        test: Subset,
        limit: usize,
    ) -> Result<Repair<'static>> {
        let reported = self.reported().clone().limit(limit);
        let test = reported.sampled(test);
        let evaluation = AttackOptions::default().plan(Some(model), &reported, &test)?;
        let data = self
            .data
            .training_data()?
            .to_be_asked(test.examples.clone());
        let mut plan = Repair::new(model, data, evaluation, test.examples)?;
        // The run records its own data, and not that of the model that it repairs.
        let unset = ["format", "map", "answers", "label-names", "encoding"].into_iter();
        let unset = unset.fold(ConfigOverrides::default(), |all, name| all.with(name, ()));
        plan.settings = unset
            .with("skip-invalid", false)
            .with("no-header", false)
            .apply(plan.settings)?;
        plan.settings = ConfigOverrides::from(&self.data).apply(plan.settings)?;

        let mut selection;
        (plan.controls, selection) = self
            .shifts(model.task(), limit)
            .into_iter()
            .unzip::<_, _, _, Vec<_>>();
        // A model from elsewhere has very likely been trained on all of a published training set.
        let valid = match &self.valid {
            Some(valid) => Some(valid.read()?),
            None if model.run().is_none() && !selection.is_empty() => None,
            None => Some(self.held_out(Split::Valid)?),
        };
        if let Some(valid) = valid {
            check_task(model, &valid)?;
            selection.insert(
                0,
                ("valid".into(), sample(valid.examples, limit.div_ceil(2), 0)),
            );
        }
        plan.selection = selection;
        Ok(plan)
    }

    fn held_out(&self, role: Split) -> Result<Subset> {
        let subset = self.data.read_role(role)?;
        let passages = labelled_passages(&subset);
        if self.data.source().holds_out(role) && passages < FEWEST_PASSAGES {
            let catalogue = catalogue_set_for(
                self.data
                    .read_role(Split::Train)?
                    .task()
                    .unwrap_or(Task::Choice),
            );
            let name = self.data.source().name();
            return Err(invalid!(
                "{name} is too small to hold out a {role} set: that would have {passages} labelled passages, and needs {FEWEST_PASSAGES}. \
                 Train on a set from the catalogue and prove the repair on all of yours: --data {catalogue} --test {}",
                shell_word(name)
            ));
        }
        Ok(subset)
    }

    /// Returns a reported part and a validation part of each set that tests the data's task on new passages.
    fn shifts(&self, task: Task, limit: usize) -> Vec<(Named, Named)> {
        let divided = |name: &str| {
            let reading = ReadSettings {
                task: Some(task),
                ..ReadSettings::default()
            };
            let source = Data::open(name, &reading)?;
            let mut rest = source.read()?.examples;
            let reported = sample(rest.clone(), limit.min(rest.len() / 2), 0);
            let passages = HashSet::<_>::from_iter(reported.iter().map(Example::group));
            rest.retain(|example| !passages.contains(example.group()));
            let to_choose_by = sample(rest, limit.div_ceil(2), 0);
            Ok::<_, Error>(((name.to_owned(), reported), (name.to_owned(), to_choose_by)))
        };
        let names = self
            .data
            .source()
            .entry()
            .map_or(&[][..], Entry::distribution_shifts);
        let found = names.iter().map(|name| {
            divided(name)
                .inspect_err(|error| log::warn!("going on without {name}: {}", with_causes(error)))
        });
        found.flatten().collect()
    }
}

pub(super) fn check_task(model: &Model, subset: &Subset) -> Result<()> {
    let own = model.task();
    let asked = subset.task().unwrap_or(own);
    ensure!(
        own == asked,
        "the model's task is {own}, and that of the {} examples is {asked}",
        subset.name
    );
    Ok(())
}

/// Returns whether the data is large enough to give training, validation and test sets.
pub(crate) fn can_hold_out(data: &Data) -> bool {
    let is_enough = |role| {
        !data.source().holds_out(role)
            || data
                .quietly(None)
                .read_role(role)
                .is_ok_and(|subset| labelled_passages(&subset) >= FEWEST_PASSAGES)
    };
    data.source().can_train() && [Split::Test, Split::Valid].into_iter().all(is_enough)
}

pub(crate) fn catalogue_set_for(task: Task) -> &'static str {
    match task {
        Task::Span => "squad",
        Task::Select => "multirc",
        _ => "dream",
    }
}

fn labelled_passages(subset: &Subset) -> usize {
    let labelled = subset
        .examples
        .iter()
        .filter(|example| example.is_labelled());
    HashSet::<_>::from_iter(labelled.map(Example::group)).len()
}
