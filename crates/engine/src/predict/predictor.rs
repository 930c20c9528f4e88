//! Anything that answers questions, and so can be evaluated, audited and compared.

use std::sync::LazyLock;

use cvcqa_data::{Answer, Example, Task};

use super::inference::Inference;
use super::model::Model;
use crate::config::{TaskProfile, View};
use crate::run::Exposure;
use crate::task::{PairPrediction, Prediction, Response, SelectPrediction};
use crate::{Error, Event, Observer, Stage};

/// A source of answers. [`Model`] is one, and [`predictor_fn`] makes one of a closure.
pub trait Predictor {
    /// Returns the name that reports give the predictor.
    fn name(&self) -> String;

    /// Returns the kind of question that the predictor answers.
    fn task(&self) -> Task;

    /// Returns one response for each example, in order.
    fn answer(
        &self,
        examples: &[Example],
        observer: &mut dyn Observer,
    ) -> Result<Vec<Response>, Error>;

    /// Answers with some variables muted. By default their text is deleted from the examples.
    fn answer_muted(
        &self,
        examples: &[Example],
        view: View,
        observer: &mut dyn Observer,
    ) -> Result<Vec<Response>, Error> {
        let muted = examples.iter().map(|example| view.apply(example));
        self.answer(&muted.collect::<Result<Vec<_>, _>>()?, observer)
    }

    /// Returns the model, if the predictor is one. Reports can then say what it was trained on.
    fn as_model(&self) -> Option<&Model> {
        None
    }
}

/// Makes a predictor of a function from an example to an [`Answer`] or a
/// [`Response`]. The examples have their gold answers, which the function must not read.
///
/// ```
/// use cvcqa_engine::cvcqa_data::{Answer, Task};
/// use cvcqa_engine::{Evaluation, FindingKind, predictor_fn};
///
/// let first = predictor_fn("always the first option", Task::Choice, |_| Answer::Index(0));
/// let examples = cvcqa_datasets::generate_sample(200, 0.85, 1);
/// let audit = Evaluation::new("test").audit_predictor(&first, &examples, &mut ())?;
/// assert!(audit.findings.iter().any(|finding| finding.kind == FindingKind::Chance));
/// # Ok::<(), cvcqa_engine::Error>(())
/// ```
pub fn predictor_fn<R: Into<Response>>(
    name: &str,
    task: Task,
    function: impl Fn(&Example) -> R,
) -> impl Predictor {
    FnPredictor {
        name: name.into(),
        task,
        function,
    }
}

struct FnPredictor<F> {
    name: String,
    task: Task,
    function: F,
}

impl<R: Into<Response>, F: Fn(&Example) -> R> Predictor for FnPredictor<F> {
    fn name(&self) -> String {
        self.name.clone()
    }

    fn task(&self) -> Task {
        self.task
    }

    fn answer(&self, examples: &[Example], _: &mut dyn Observer) -> Result<Vec<Response>, Error> {
        Ok(examples.iter().map(&self.function).map(R::into).collect())
    }
}

impl Predictor for Model {
    fn name(&self) -> String {
        match self.run() {
            Some(run) => run.path().display().to_string(),
            None => self.settings().backbone.clone(),
        }
    }

    fn task(&self) -> Task {
        self.settings().task
    }

    fn answer(
        &self,
        examples: &[Example],
        observer: &mut dyn Observer,
    ) -> Result<Vec<Response>, Error> {
        Ok(responses(
            examples,
            self.predict(examples, self.inferences()[0], observer)?,
        ))
    }

    fn answer_muted(
        &self,
        examples: &[Example],
        view: View,
        observer: &mut dyn Observer,
    ) -> Result<Vec<Response>, Error> {
        let predictions = self.predict_muted(examples, view, observer)?;
        Ok(responses(examples, predictions))
    }

    fn as_model(&self) -> Option<&Model> {
        Some(self)
    }
}

impl Response {
    /// Adds the probability of each option, of each of [`Label::THREE`](cvcqa_data::Label::THREE) or
    /// of each node, from which an audit measures calibration. A list of another length is ignored.
    #[must_use]
    pub fn with_probabilities(mut self, example: &Example, probabilities: &[f32]) -> Self {
        match (example, &self.answer, probabilities) {
            (Example::Choice(choice), Some(answer), _)
                if probabilities.len() == choice.options.len() =>
            {
                self.confidence = answer.option_in(choice).map(|index| probabilities[index]);
            }
            (Example::Pair(_), Some(Answer::Text(name)), &[entails, neutral, contradicts]) => {
                let Ok(label) = name.parse::<cvcqa_data::Label>() else {
                    return self;
                };
                let own = probabilities.get(label as usize).copied();
                self.confidence = own.or(Some(neutral + contradicts));
                self.prediction = Some(Prediction::Pair(PairPrediction {
                    label,
                    probabilities: probabilities.into(),
                    entails_by_sum: entails > neutral + contradicts,
                }));
            }
            (Example::Select(page), Some(Answer::Nodes(selected)), _)
                if probabilities.len() == page.document.len() =>
            {
                self.prediction = Some(Prediction::Select(SelectPrediction {
                    selected: selected.clone(),
                    scores: probabilities.into(),
                }));
            }
            _ => {}
        }
        self
    }
}

impl Event<'_> {
    /// Creates the event by which a [`Predictor`] reports its progress to an observer.
    pub fn answered(done: usize, total: usize) -> Self {
        Self::Scoring {
            stage: Stage::Prediction,
            done,
            total,
        }
    }
}

pub(crate) fn responses(examples: &[Example], predictions: Vec<Prediction>) -> Vec<Response> {
    let pairs = examples.iter().zip(predictions);
    pairs
        .map(|(example, prediction)| Response::of(example, prediction))
        .collect()
}

impl dyn Predictor + '_ {
    pub(crate) fn inferences(&self) -> &'static [Inference] {
        self.as_model()
            .map_or(&[Inference::Given], Model::inferences)
    }

    pub(crate) fn exposure(&self) -> &Exposure {
        static UNKNOWN: LazyLock<Exposure> = LazyLock::new(Exposure::default);
        self.as_model().map_or(&UNKNOWN, Model::exposure)
    }

    pub(crate) fn views_to_mute(&self) -> Vec<View> {
        match self.as_model() {
            Some(model) => model.views_to_mute(),
            None => TaskProfile::of(self.task()).audit_views.to_vec(),
        }
    }
}
