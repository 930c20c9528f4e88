//! Explaining one answer.

use std::cell::OnceCell;

use cvcqa_data::{Answer, Example};
use cvcqa_datasets::Subset;
use cvcqa_engine::{Audit, Explanation, Model, PredictOptions, predictor_fn};

use crate::error::Result;
use crate::subject::adapt;
use crate::{AttackOptions, Data};

/// Shows why a model answers one example as it does.
#[bon::builder(finish_fn = run)]
pub fn explain(
    #[builder(start_fn)] model: &Model,
    #[builder(start_fn)] data: &Data,
    /// The example's id, or any id printed by an audit of this model and data. The default is the first one.
    id: Option<&str>,
    /// The attacks of the audit that printed the id.
    #[builder(default, into)]
    attacks: AttackOptions,
    /// Whether that audit used every example, rather than a sample.
    #[builder(default)]
    all: bool,
    /// Overrides for how the model reads its input and chooses its answers.
    #[builder(default)]
    options: PredictOptions,
) -> Result<Explanation> {
    let mut data = data.for_task(model.task());
    let mut subset = data.read()?;
    let model = adapt(model.clone(), subset.task(), options)?;
    let mut examples = subset.examples.iter();
    let mut example = examples
        .find(|example| id.is_none_or(|id| id == example.id()))
        .cloned();
    if let (None, Some(id)) = (&example, id) {
        // An attack borrows from the other examples, so it needs the audit's sample.
        if !all && !data.has_given_limit {
            data.limit = Some(
                Audit::sample_size(&model, &subset.examples).map_err(|error| data.locate(error))?,
            );
            subset = data.sampled(subset);
        }
        example = find_changed(id, &model, &data, &subset, &attacks)?;
    }
    let example = example.ok_or_else(|| {
        invalid!(
            "the {} set of {} has no example {:?}; --split chooses another set, and an attacked id needs the audit's --limit or --all",
            subset.name,
            data.source().name(),
            id.unwrap_or_default()
        )
    })?;
    model.explain(&example).map_err(|error| data.locate(error))
}

/// Watches an audit for the example with this id.
fn find_changed(
    id: &str,
    model: &Model,
    data: &Data,
    subset: &Subset,
    attacks: &AttackOptions,
) -> Result<Option<Example>> {
    if !subset.examples.iter().any(Example::is_labelled) {
        return Ok(None);
    }
    let found = OnceCell::new();
    let watcher = predictor_fn("", model.task(), |example| {
        if example.id() == id {
            found.get_or_init(|| example.clone());
        }
        Answer::None
    });
    let evaluation = attacks.plan(Some(model), data, subset)?;
    evaluation
        .audit_predictor(&watcher, &subset.examples, &mut ())
        .map_err(|error| data.locate(error))?;
    Ok(found.get().cloned())
}
