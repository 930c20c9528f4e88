//! A trained model, ready to answer.

mod built_in;
mod explaining;
mod loaded;
mod muting;
mod pages;
#[cfg(test)]
mod tests;
pub(super) mod weights;

use std::path::Path;
use std::sync::Arc;

use burn::prelude::*;
use cvcqa_data::text::BuiltInTagger;
use cvcqa_data::{Example, Task};
use cvcqa_models::page_graph::PageGraph;
use cvcqa_models::{Backbone, BertConfig, Head};
use rayon::prelude::*;

use super::inference::Inference;
use super::network::Network;
use super::output::page_of;
use super::rule::Rule;
use crate::config::{Compute, Method, Settings, TaskProfile, View};
use crate::run::{Exposure, RunFolder};
use crate::task::{Cutoff, Decoding, NodeScoring, Prediction, Preprocessor, check};
use crate::{Error, Event, Observer, Stage};
use loaded::LoadedNetwork;

/// The chosen checkpoint of a run, a model that was fine-tuned elsewhere, the built-in HGNN, or a
/// [`Rule`]. Until a run finishes, its best checkpoint so far is used, without CVC-MV or a tuned threshold.
#[derive(Debug, Clone)]
pub struct Model {
    run: Option<RunFolder>,
    /// The backbone that the model was loaded from, if it was fine-tuned elsewhere.
    backbone: Option<Box<Backbone>>,
    settings: Settings,
    config: BertConfig,
    body: Body,
    exposure: Arc<Exposure>,
    decoding: Decoding,
    /// Whether the caller has explicitly set whether the model may abstain.
    is_abstaining_set: bool,
    /// The caller's overrides of the model's own threshold and number of nodes to keep.
    threshold: Option<f32>,
    keep: Option<usize>,
}

#[derive(Debug, Clone)]
enum Body {
    Network(Box<LoadedNetwork>),
    /// A cross-encoder, and graph layers over what it reads.
    Graph(Box<LoadedNetwork>, Arc<PageGraph>),
    Rule(Rule),
}

/// The predictions for one of several sets.
pub(crate) struct SetPredictions {
    pub(crate) set: usize,
    pub(crate) inference: Inference,
    pub(crate) muted: Option<View>,
    pub(crate) predictions: Vec<Prediction>,
}

/// Overrides of how a model reads and answers. A field that is `None` changes nothing.
#[derive(Debug, Clone, Copy, Default)]
#[non_exhaustive]
pub struct PredictOptions {
    /// The maximum sequence length, overriding [`Settings::max_length`].
    pub max_length: Option<usize>,
    /// The number of tokens that windows share, overriding [`field@Settings::overlap`].
    pub overlap: Option<usize>,
    /// The maximum length of an answer span, overriding [`Settings::max_answer_tokens`].
    pub max_answer_tokens: Option<usize>,
    /// Whether a span model may give no answer. A run may if it was trained on unanswerable
    /// questions, and a model from elsewhere if its export or its name says so.
    pub abstains: Option<bool>,
    /// The maximum number of candidates that a span prediction lists. The default is 1.
    pub candidates: Option<usize>,
    /// The score that a node must exceed. The default is the tuned threshold of a run or of the built-in
    /// HGNN, and 0 for other models.
    pub threshold: Option<f32>,
    /// The maximum number of nodes to choose. The default is unlimited for a run or the built-in HGNN,
    /// and 2 for other models.
    pub keep: Option<usize>,
    /// The task that the model will be given. With [`Task::Select`], a model from elsewhere that scores
    /// pairs of texts becomes a cross-encoder of nodes, and with [`Task::Pair`] one for natural language
    /// inference gives its three labels. Any other model keeps its own task.
    pub task: Option<Task>,
}

impl Model {
    /// Loads a run folder onto a device, which need not be the one that it was trained on.
    pub fn open(path: &Path, compute: &Compute) -> Result<Self, Error> {
        let run = RunFolder::open(path)?;
        let (config, settings) = (run.manifest.encoder.clone(), run.settings().clone());
        let (file, weights) = run.read_weights(compute.first())?;
        let branches = Network::new(&settings, &config, &weights, compute);
        let network = LoadedNetwork {
            weights: branches.map_err(|cause| Error::run(&file, cause))?,
            preprocessor: run.read_preprocessor()?,
            adaptor: run.read_adaptor(&Device::flex())?,
            compute: compute.clone(),
        };
        let (body, abstains) = (Body::Network(network.into()), run.manifest.abstains);
        Ok(Self {
            exposure: run.exposure()?.into(),
            run: Some(run),
            ..Self::new(body, settings, config, abstains)
        })
    }

    /// Loads a model with the head that it was fine-tuned with, which also decides its task.
    pub fn fine_tuned(backbone: &Backbone, compute: &Compute) -> Result<Self, Error> {
        let task = if backbone.head()? == Head::Span {
            Task::Span
        } else {
            Task::Choice
        };
        Self::fine_tuned_for(task, backbone, compute)
    }

    fn fine_tuned_for(task: Task, backbone: &Backbone, compute: &Compute) -> Result<Self, Error> {
        let (config, mut settings) = (backbone.config().clone(), Settings::new(backbone, task));
        settings.method = Method::Ct;
        let weights = Network::initial_parameters(&settings, backbone, compute.first())?;
        let tagger = Arc::new(BuiltInTagger::new());
        let network = LoadedNetwork {
            weights: Network::new(&settings, &config, &weights, compute)?,
            preprocessor: Preprocessor::new(
                &settings,
                &config,
                backbone.tokenizer().clone(),
                tagger,
            ),
            adaptor: None,
            compute: compute.clone(),
        };
        let exposure = Exposure::of_backbone(backbone)?;
        let abstains = exposure.abstains;
        Ok(Self {
            backbone: Some(backbone.clone().into()),
            exposure: exposure.into(),
            ..Self::new(Body::Network(network.into()), settings, config, abstains)
        })
    }

    /// Creates a node-selection baseline from a rule that has no weights.
    pub fn from_rule(rule: Rule) -> Self {
        let config = BertConfig::default();
        let settings = Settings::for_encoder(rule.name(), &config, Task::Select);
        Self::new(Body::Rule(rule), settings, config, false)
    }

    fn new(body: Body, settings: Settings, config: BertConfig, abstains: bool) -> Self {
        Self {
            run: None,
            backbone: None,
            exposure: Arc::default(),
            decoding: Decoding::new(&settings, abstains),
            settings,
            config,
            body,
            is_abstaining_set: false,
            threshold: None,
            keep: None,
        }
    }

    /// Returns the model with the same weights and these prediction options applied.
    pub fn answering(mut self, changes: PredictOptions) -> Result<Self, Error> {
        if let (Some(backbone), Body::Network(network)) = (&self.backbone, &self.body)
            && (self.task(), changes.task) == (Task::Choice, Some(Task::Pair))
        {
            backbone.classifier_as(Head::Labels)?;
            let for_pairs = Self::fine_tuned_for(Task::Pair, backbone, &network.compute)?;
            let max_length = self.settings.max_length;
            self.settings = Settings {
                max_length,
                ..for_pairs.settings
            };
            self.body = for_pairs.body;
        }
        let settings = &mut self.settings;
        settings.max_length = changes.max_length.unwrap_or(settings.max_length);
        settings.overlap = changes.overlap.or(settings.overlap);
        settings.max_answer_tokens = changes
            .max_answer_tokens
            .unwrap_or(settings.max_answer_tokens);
        let scores_pairs =
            self.run.is_none() && matches!(settings.task, Task::Choice | Task::Select);
        if scores_pairs && changes.task == Some(Task::Select) {
            settings.task = Task::Select;
        }
        settings.validate(&self.config)?;
        if let Body::Network(network) | Body::Graph(network, _) = &mut self.body {
            let Preprocessor {
                tokenizer, tagger, ..
            } = network.preprocessor.clone();
            network.preprocessor = Preprocessor::new(settings, &self.config, tokenizer, tagger);
            if scores_pairs && settings.task == Task::Select {
                network.preprocessor.nodes = NodeScoring::Ranked;
            }
        }
        self.threshold = changes.threshold.or(self.threshold);
        self.is_abstaining_set |= changes.abstains.is_some();
        self.keep = changes.keep.or(self.keep);
        self.decoding = Decoding {
            candidates: changes
                .candidates
                .unwrap_or(self.decoding.candidates)
                .max(1),
            ..Decoding::new(settings, changes.abstains.unwrap_or(self.decoding.abstains))
        };
        Ok(self)
    }

    /// Declares the examples that the model was trained on and that its folder does not record. Reports
    /// then count them, and comparisons leave them out.
    pub fn trained_on(mut self, examples: &[Example]) -> Self {
        let exposure = Arc::make_mut(&mut self.exposure);
        *exposure = std::mem::take(exposure).with_examples(examples);
        exposure.is_incomplete = false;
        self
    }

    /// Returns the run folder that the model was loaded from, if it came from a run.
    pub fn run(&self) -> Option<&RunFolder> {
        self.run.as_ref()
    }

    /// Returns a run's settings, or else the defaults, with the changes of [`Self::answering`].
    pub fn settings(&self) -> &Settings {
        &self.settings
    }

    /// Returns the kind of question that the model answers.
    pub fn task(&self) -> Task {
        self.settings.task
    }

    /// Returns whether the model may predict that a passage has no answer.
    pub fn abstains(&self) -> bool {
        self.decoding.abstains
    }

    /// Returns the model's inference methods. The first is the default, and runs no shortcut branch.
    pub fn inferences(&self) -> &'static [Inference] {
        let network = match &self.body {
            Body::Rule(Rule::FirstK) => return &[Inference::FirstK],
            Body::Rule(Rule::Bm25) => return &[Inference::Bm25],
            Body::Graph(..) => return &[Inference::Hgnn],
            Body::Network(network) => network,
        };
        match (self.settings.method, &network.adaptor) {
            _ if network.preprocessor.nodes == NodeScoring::Ranked => &[Inference::CrossEncoder],
            (Method::Ct, _) => &[Inference::Ct],
            (Method::Cvc, None) => &[Inference::Iv],
            (Method::Cvc, Some(_)) => &[Inference::Iv, Inference::Mv],
            _ => &[Inference::Main],
        }
    }

    /// Answers each example, in order. On the CPU, an answer does not depend on the other examples.
    pub fn predict(
        &self,
        examples: &[Example],
        inference: Inference,
        observer: &mut dyn Observer,
    ) -> Result<Vec<Prediction>, Error> {
        self.check_offers(inference)?;
        if examples.iter().any(|example| page_of(example).is_some()) {
            return self.predict_on_pages(examples, inference, observer);
        }
        self.predict_set(("input", examples), inference, Stage::Prediction, observer)
    }

    pub(crate) fn predict_set(
        &self,
        set: (&str, &[Example]),
        inference: Inference,
        stage: Stage,
        observer: &mut dyn Observer,
    ) -> Result<Vec<Prediction>, Error> {
        let mut sets = self.predict_sets(&[set], &[inference], &[], stage, observer)?;
        Ok(sets.remove(0).predictions)
    }

    pub(crate) fn check_offers(&self, inference: Inference) -> Result<(), Error> {
        if !self.inferences().contains(&inference) {
            let offered: Vec<_> = self.inferences().iter().map(Inference::to_string).collect();
            return Err(Error::Setting(format!(
                "this model cannot answer by {inference}, only by {}",
                offered.join(" or ")
            )));
        }
        Ok(())
    }

    pub(crate) fn exposure(&self) -> &Exposure {
        &self.exposure
    }

    /// Returns the mean number of multiplications in the encoder's layers for one of these examples.
    pub(crate) fn multiplications_per_example<'a>(
        &self,
        examples: impl Iterator<Item = &'a Example>,
    ) -> Result<f64, Error> {
        let (Body::Network(network) | Body::Graph(network, _)) = &self.body else {
            return Ok(0.0);
        };
        let encoded = network.preprocessor.encode_all(examples, &[])?;
        let tokens: usize = encoded
            .iter()
            .map(|example| example.tokens(View::FULL))
            .sum();
        let weights = self.config.num_hidden_layers * self.config.weights_per_layer();
        Ok(weights as f64 * tokens as f64 / encoded.len().max(1) as f64)
    }

    /// Returns the views that an audit tries: each variable that the model sees, and some together.
    pub(crate) fn views_to_mute(&self) -> Vec<View> {
        let own = self.settings.mute;
        let mut seen = std::collections::HashSet::from([own]);
        let mut views = TaskProfile::of(self.task()).audit_views.to_vec();
        views.retain(|view| !self.is_rule() && seen.insert(view.and(own)));
        views
    }

    /// Returns the maximum number of tokens that the encoder can read at once.
    pub(crate) fn positions(&self) -> usize {
        self.config.positions()
    }

    /// Returns whether the model is a rule, which has no view that could be muted.
    pub(crate) fn is_rule(&self) -> bool {
        matches!(self.body, Body::Rule(_))
    }

    /// Predicts each named set by each inference method, and then the first set in each muted view.
    pub(crate) fn predict_sets(
        &self,
        sets: &[(&str, &[Example])],
        inferences: &[Inference],
        muted: &[View],
        stage: Stage,
        observer: &mut dyn Observer,
    ) -> Result<Vec<SetPredictions>, Error> {
        let inference = inferences[0];
        let rule = match &self.body {
            Body::Network(network) => {
                let all = network.predict_sets(self, sets, inferences, muted, stage, observer)?;
                let spans = all[0].predictions.iter().flat_map(Prediction::as_span);
                let count = spans.filter(|span| span.would_abstain).count();
                if count > 0 && self.run.is_none() && !self.is_abstaining_set {
                    observer.notify(Event::WouldAbstain {
                        count,
                        total: all[0].predictions.len(),
                    });
                }
                return Ok(all);
            }
            Body::Graph(network, graph) => {
                let clean = (0..sets.len()).map(|set| (set, None));
                let answered = |(set, muted): (usize, Option<View>)| {
                    let view = muted.unwrap_or(View::FULL);
                    let examples = sets[set].1.iter().map(|example| view.apply(example));
                    let examples = examples.collect::<Result<Vec<_>, _>>()?;
                    let (model, cutoff) = ((&**network, &**graph), self.cutoff(inference));
                    Ok(SetPredictions {
                        set,
                        inference,
                        muted,
                        predictions: built_in::predict(model, &examples, cutoff, stage, observer)?,
                    })
                };
                let muted = muted.iter().map(|&view| (0, Some(view)));
                return clean.chain(muted).map(answered).collect();
            }
            Body::Rule(_) if !muted.is_empty() => {
                return Err(Error::Setting(format!(
                    "nothing can be muted for {inference}"
                )));
            }
            Body::Rule(rule) => rule,
        };
        let cutoff = self.cutoff(inference);
        let answered = |(set, &(_, examples)): (usize, &(&str, &[Example]))| {
            examples
                .iter()
                .try_for_each(|example| check(example, Task::Select))?;
            let pages = examples.par_iter().filter_map(Example::as_select);
            let predictions =
                pages.map(|page| Prediction::Select(cutoff.choose(rule.scores(page))));
            Ok(SetPredictions {
                set,
                inference,
                muted: None,
                predictions: predictions.collect(),
            })
        };
        sets.iter().enumerate().map(answered).collect()
    }

    fn cutoff(&self, inference: Inference) -> Cutoff {
        let without_run = match &self.body {
            Body::Graph(_, graph) => Cutoff::of_run(Some(graph.config().threshold)),
            _ => Cutoff::UNTRAINED,
        };
        let own = self.run.as_ref().map_or(without_run, |run| {
            let tuned = run.summary().and_then(|summary| match inference {
                Inference::Mv => summary.mv_threshold,
                _ => summary.threshold,
            });
            Cutoff::of_run(tuned)
        });
        Cutoff {
            threshold: self.threshold.unwrap_or(own.threshold),
            keep: self.keep.unwrap_or(own.keep),
        }
    }
}
