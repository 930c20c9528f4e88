//! Answering a file of probes as an audit would have answered them.
//!
//! A muted probe has lost its text, but a model is muted by losing tokens, after the whole example
//! has fixed its cut and its windows. The whole example stands right before its muted probes.

use std::collections::HashMap;

use cvcqa::internal::parse_probe_id;
use cvcqa_data::Example;
use cvcqa_engine::{Error, Inference, Model, Observer, Prediction, View};

/// An example to answer, and what to mute in it.
pub(crate) type Question = (Example, View);

#[derive(Default)]
pub(crate) struct ProbeTracker {
    latest_whole: Option<Example>,
    /// The number of muted probes that were answered as text, since their whole example did not precede them.
    pub(crate) orphans: usize,
}

impl ProbeTracker {
    /// Turns a muted probe into its whole example and its view. Any other example stays as it is.
    pub(crate) fn question(&mut self, example: &Example) -> Question {
        match (parse_probe_id(example.id()), &self.latest_whole) {
            (None, _) => {}
            (Some((_, View::FULL)), _) => self.latest_whole = Some(example.clone()),
            (Some((id, view)), Some(whole)) if whole.id() == id => return (whole.clone(), view),
            (Some(_), _) => self.orphans += 1,
        }
        (example.clone(), View::FULL)
    }
}

/// Answers the questions of each view together, and returns the predictions in the questions' order.
pub(crate) fn predict(
    (model, inference): (&Model, Inference),
    questions: &[Question],
    observer: &mut dyn Observer,
) -> Result<Vec<Prediction>, Error> {
    let mut by_view = HashMap::<View, Vec<Example>>::new();
    for (example, view) in questions {
        by_view.entry(*view).or_default().push(example.clone());
    }
    let mut predictions = HashMap::new();
    for (view, examples) in by_view {
        let own = if view == View::FULL {
            model.predict(&examples, inference, observer)?
        } else if inference == model.inferences()[0] {
            model.predict_muted(&examples, view, observer)?
        } else {
            let muted = examples.iter().map(|example| view.apply(example));
            model.predict(&muted.collect::<Result<Vec<_>, _>>()?, inference, observer)?
        };
        predictions.insert(view, own.into_iter());
    }
    let next = |(_, view): &Question| predictions.get_mut(view)?.next();
    Ok(questions.iter().filter_map(next).collect())
}
