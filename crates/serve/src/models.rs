//! The model, prepared for each task that it can do and for the parameters of requests.
//!
//! A cross-encoder also answers multiple choice, and an NLI model from the hub does those two tasks and
//! pairs.

use std::collections::VecDeque;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, Mutex, PoisonError};

use cvcqa_data::{ChoiceExample, Document, Example, PairExample, SelectExample, SpanExample, Task};
use cvcqa_engine::{Error, Event, Inference, Model, Observer, PredictOptions, Prediction};

use crate::failure::Failure;

/// Variants share the weights, but each has a copy of the tokenizer, which is slow to make.
const VARIANTS_KEPT: usize = 8;

/// What a request changes about how the model answers. See [`PredictOptions`] for the meanings.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub(crate) struct Parameters {
    pub(crate) max_length: Option<usize>,
    pub(crate) overlap: Option<usize>,
    pub(crate) max_answer_tokens: Option<usize>,
    pub(crate) abstains: Option<bool>,
    pub(crate) candidates: Option<usize>,
    pub(crate) threshold: Option<f32>,
    pub(crate) keep: Option<usize>,
    /// Whether an example that would be truncated is an error.
    pub(crate) forbids_truncation: bool,
}

pub(crate) struct Models {
    /// One for each task, starting with the task that the model was opened for.
    by_task: Vec<Arc<Model>>,
    /// The most recently made come first.
    variants: Mutex<VecDeque<(Parameters, Arc<Model>)>>,
    inference: Option<Inference>,
}

impl Models {
    /// Answers one example of each task, so that bad settings are found before any client comes.
    pub(crate) fn new(model: Model, inference: Option<Inference>) -> Result<Self, Error> {
        let mut by_task = vec![Arc::new(model)];
        for task in [Task::Select, Task::Pair] {
            let mut options = PredictOptions::default();
            options.task = Some(task);
            // A model that cannot do the task keeps its own, or says that it lacks the labels.
            if by_task[0].task() == Task::Choice
                && let Ok(other) = Model::clone(&by_task[0]).answering(options)
                && other.task() == task
            {
                by_task.push(Arc::new(other));
            }
        }
        let models = Self {
            by_task,
            variants: Mutex::default(),
            inference,
        };
        for model in &models.by_task {
            let examples = Vec::from_iter(warm_up_example(model.task()));
            model.predict(&examples, models.inference(model), &mut ())?;
        }
        Ok(models)
    }

    /// Returns the model as it was opened.
    pub(crate) fn main(&self) -> &Model {
        &self.by_task[0]
    }

    pub(crate) fn tasks(&self) -> impl Iterator<Item = Task> {
        self.by_task.iter().map(|model| model.task())
    }

    pub(crate) fn inference(&self, model: &Model) -> Inference {
        self.inference.unwrap_or(model.inferences()[0])
    }

    pub(crate) fn for_task(&self, task: Task) -> Result<&Arc<Model>, Failure> {
        let model = self.by_task.iter().find(|model| model.task() == task);
        model.ok_or_else(|| {
            let tasks = Vec::from_iter(self.tasks().map(|task| task.to_string())).join(" or ");
            Failure::invalid(format!(
                "this needs a model for the task {task}, and this model's task is {tasks}; GET /info lists its routes"
            ))
        })
    }

    /// Answers examples of one task together. If that fails, it halves them until the failure is
    /// confined to the examples that cause it.
    pub(crate) fn predict(
        &self,
        examples: &[Example],
        parameters: Parameters,
    ) -> Vec<Result<Prediction, Failure>> {
        let attempt = AssertUnwindSafe(|| self.predict_together(examples, parameters));
        match catch_unwind(attempt).unwrap_or_else(|_| Err(Failure::panicked())) {
            Ok(predictions) => predictions.into_iter().map(Ok).collect(),
            Err(failure) if examples.len() == 1 => vec![Err(failure)],
            Err(_) => examples
                .chunks(examples.len().div_ceil(2))
                .flat_map(|half| self.predict(half, parameters))
                .collect(),
        }
    }

    fn predict_together(
        &self,
        examples: &[Example],
        parameters: Parameters,
    ) -> Result<Vec<Prediction>, Failure> {
        let model = self.variant(examples[0].task(), parameters)?;
        let mut truncated = TruncatedCount(0);
        let predictions = model.predict(examples, self.inference(&model), &mut truncated)?;
        if parameters.forbids_truncation && truncated.0 > 0 {
            return Err(Failure::too_large(format!(
                "the input is over the model's limit of {} tokens, and `truncate` is false",
                model.settings().max_length
            )));
        }
        Ok(predictions)
    }

    fn variant(&self, task: Task, parameters: Parameters) -> Result<Arc<Model>, Failure> {
        let model = self.for_task(task)?;
        let parameters = Parameters {
            forbids_truncation: false,
            ..parameters
        };
        if parameters == Parameters::default() {
            return Ok(model.clone());
        }
        let mut variants = self.variants.lock().unwrap_or_else(PoisonError::into_inner);
        let known = variants
            .iter()
            .find(|(own, model)| *own == parameters && model.task() == task);
        if let Some((_, variant)) = known {
            return Ok(variant.clone());
        }
        let mut options = PredictOptions::default();
        options.max_length = parameters.max_length;
        options.overlap = parameters.overlap;
        options.max_answer_tokens = parameters.max_answer_tokens;
        options.abstains = parameters.abstains;
        options.candidates = parameters.candidates;
        options.threshold = parameters.threshold;
        options.keep = parameters.keep;
        let variant = Arc::new(Model::clone(model).answering(options)?);
        variants.push_front((parameters, variant.clone()));
        variants.truncate(VARIANTS_KEPT);
        Ok(variant)
    }
}

struct TruncatedCount(usize);

impl Observer for TruncatedCount {
    fn notify(&mut self, event: Event) {
        if let Event::Encoded { fit, .. } = event {
            self.0 += fit.cut;
        }
    }
}

fn warm_up_example(task: Task) -> Option<Example> {
    let passage = "Ivo left.";
    let question = "Who?";
    Some(match task {
        Task::Choice => ChoiceExample::new("", passage, question, ["Ivo", "Una"], None).into(),
        Task::Span => SpanExample::new("", passage, question, None).into(),
        Task::Select => SelectExample::new("", Document::new([passage]), question, None).into(),
        Task::Pair => PairExample::new("", passage, passage, None).into(),
        _ => return None,
    })
}
