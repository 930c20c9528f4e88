//! Everything that decides what a run learns.

pub(super) mod checks;
mod methods;

use std::path::PathBuf;

use cvcqa_cvc::{AdaptorKind, Fusion, LossKind};
use cvcqa_data::Task;
use cvcqa_models::{Aggregation, Backbone, BertConfig, Branching, Head, HgnnConfig, Readout};
use serde::{Deserialize, Serialize};

use super::architecture::Architecture;
use super::method::{Bias, BiasTraining, Method};
use super::profile::TaskProfile;
use super::tagging::TaggerKind;
use super::view::View;

/// MiniLM: the largest encoder that trains comfortably on a CPU.
pub const DEFAULT_BACKBONE: &str = "sentence-transformers/all-MiniLM-L6-v2";

pub(crate) const DEFAULT_EPOCHS: u64 = 2;
const EDGES: [Edge; 3] = [Edge::Intra, Edge::Inter, Edge::Global];

/// The order in which the c-adaptor reads the options' probabilities.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum AdaptorOrder {
    /// The eight highest probabilities, in descending order.
    Sorted,
    /// The options' original order, as in the paper.
    Positional,
}

/// A kind of edge in HGNN's graph.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Edge {
    /// Edges among the tokens of one node.
    Intra,
    /// Edges among the nodes' marker tokens.
    Inter,
    /// Edges from the separator after the question to every token.
    Global,
}

/// The initialisation of HGNN's graph layers.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum GraphStart {
    /// Random weights, as for any new layer.
    Random,
    /// Zero weights, so that the encoder's states initially pass through unchanged.
    Identity,
}

/// The settings of a run. Serialised, their names are those of the command line's flags.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case", deny_unknown_fields)]
#[non_exhaustive]
pub struct Settings {
    /// The data's name or path. The engine only records the fields from here to `attack_seed`.
    pub data: String,
    /// The data's format, if it was not detected.
    pub format: Option<String>,
    /// The data's column mapping, as [`cvcqa_data::ReadOptions::map`] takes it.
    pub map: Option<Vec<String>>,
    /// The way that the data identifies the correct option, if it was not detected.
    pub answers: Option<String>,
    /// The comma-separated names of the data's numbered labels.
    pub label_names: Option<String>,
    /// The data's character encoding, if it was not detected.
    pub encoding: Option<String>,
    /// Whether the data's tables have no header row.
    #[serde(default)]
    pub no_header: bool,
    /// Whether the data's invalid records were skipped.
    #[serde(default)]
    pub skip_invalid: bool,
    /// The maximum number of examples taken from each split.
    pub limit: Option<usize>,
    /// The attacks that the run is evaluated under: `all`, `none` or a list.
    pub attacks: String,
    /// The random seed of the evaluation's attacks.
    pub attack_seed: u64,
    /// The backbone's name or path.
    pub backbone: String,

    /// The kind of question.
    pub task: Task,
    /// The training method.
    pub method: Method,
    /// The variables that are muted (deleted) for every branch, in training and afterwards.
    pub mute: View,
    /// The variables that are muted for each shortcut branch, if the method has such branches.
    pub shortcuts: Vec<View>,
    /// The part-of-speech tagger that divides a question into entities, verbs and stop words.
    pub tagger: TaggerKind,
    /// The number of bottom layers that the branches share.
    pub shared_layers: usize,
    /// The number of epochs in which only the shortcut branches train, before all the other epochs.
    #[serde(default)]
    pub shortcut_epochs: u64,
    /// How several shortcuts enter the loss.
    pub loss: LossKind,
    /// How the branches' probabilities are fused.
    pub fusion: Fusion,
    /// The bias model of a debiasing baseline, if not the task's default.
    pub bias: Option<Bias>,
    /// Whether the bias model is trained first and frozen, or jointly with the main model.
    pub bias_training: BiasTraining,
    /// A file of teacher probabilities, such as a run's `teacher.jsonl`, to avoid training a teacher.
    pub teacher: Option<PathBuf>,
    /// The weight λ of Learned-Mixin+H's entropy penalty. The default is 2 for spans, otherwise 0.03.
    pub entropy_penalty: Option<f64>,
    /// The attacks whose examples are added to the training set: `all`, `none` or a list.
    pub augment: String,
    /// The share of the training examples that each epoch replaces with a new
    /// [counterfactual](cvcqa_attacks::Counterfactuals) form.
    #[serde(default)]
    pub counterfactuals: f64,
    /// For spans, the share of the loss that holds the model to its predictions before training.
    #[serde(default)]
    pub self_distillation: f64,
    /// The share of the training examples that is used, drawn by passage.
    pub train_fraction: f64,
    /// For spans, whether the data is split by the answer's place: training and validation get the
    /// questions whose answer is in the first sentence, and the test set gets the others.
    #[serde(default)]
    pub position_split: bool,

    /// The network that is used for node selection.
    pub architecture: Architecture,
    /// The width of a baseline network. The default is the width in that network's paper.
    pub width: Option<usize>,
    /// Whether a baseline network is told which of a document's tokens also occur in the question, as in
    /// DrQA. ComQA's baselines have no such feature.
    #[serde(default)]
    pub word_match: bool,
    /// Whether a tagger scores a node by its words' mean probability of being in an answer, under a
    /// tuned threshold. ComQA's taggers choose a node if more than half of its words are tagged.
    #[serde(default)]
    pub soft_tags: bool,
    /// For node selection, the number of HGNN hops. With 0, the encoder is used alone.
    pub hops: usize,
    /// How a hop uses the kinds of edge.
    pub aggregation: Aggregation,
    /// The kinds of edge that the graph has.
    pub edges: Vec<Edge>,
    /// Whether a graph layer adds its input to its result, which the paper's do not.
    pub graph_residual: bool,
    /// The initialisation of the graph layers.
    pub graph_start: GraphStart,
    /// The source of the initial states of HGNN's node markers.
    pub readout: Readout,

    /// The number of passes over the data. If neither this nor `max_steps` is set, it is 2.
    pub epochs: Option<u64>,
    /// The maximum number of optimiser steps. The learning-rate schedule spans the steps taken.
    pub max_steps: Option<u64>,
    /// The number of examples in one optimiser step, over all devices.
    pub batch_size: usize,
    /// A batch is divided into passes of at most this many tokens of the full view, and their
    /// gradients are summed. This bounds memory, and changes the result by rounding only.
    pub micro_batch_tokens: usize,
    /// The maximum sequence length, in tokens. For multiple choice a passage is truncated to fit;
    /// otherwise it is read in windows.
    pub max_length: usize,
    /// For multiple choice, whether the question and the option stand before the passage, where a
    /// backbone that was trained on spans or to rank passages expects the question.
    #[serde(default)]
    pub question_first: bool,
    /// The number of tokens that neighbouring windows share. The default is a third of `max_length`.
    pub overlap: Option<usize>,
    /// The maximum length of an answer span, in tokens.
    pub max_answer_tokens: usize,
    /// The learning rate at the end of the warm-up.
    pub learning_rate: f64,
    /// The share of the steps over which the learning rate rises; it then falls to 0.
    pub warmup: f64,
    /// AdamW's weight decay, which applies to matrices only.
    pub weight_decay: f64,
    /// The global norm that gradients are clipped to. A value of 0 disables clipping.
    pub clip_norm: f64,
    /// A dropout rate that replaces the backbone's own rates.
    pub dropout: Option<f64>,
    /// The random seed for new weights, the order of batches and dropout.
    pub seed: u64,

    /// The kind of c-adaptor, which supplies the `c` in CVC-MV's counterfactual prediction.
    pub adaptor: AdaptorKind,
    /// The order of the c-adaptor's input.
    pub adaptor_input: AdaptorOrder,
    /// The c-adaptor's `c` before it is fitted. Unless set, it is the chance of a random guess
    /// among the options, or among the 20 spans that are reranked; the authors start at 0.5.
    pub adaptor_start: Option<f64>,
    /// The maximum number of training examples whose branch outputs are cached for the c-adaptor.
    pub adaptor_examples: usize,
    /// The number of epochs for which the c-adaptor is trained on the cached outputs.
    pub adaptor_epochs: u64,
    /// The c-adaptor's learning rate, if not the run's.
    pub adaptor_learning_rate: Option<f64>,
}

impl Settings {
    /// Returns the paper's default settings, with a learning rate that suits the backbone's width, and
    /// the graph or the order of input that the backbone was trained with, if any.
    pub fn new(backbone: &Backbone, task: Task) -> Self {
        let mut settings = Self::for_encoder(backbone.name(), backbone.config(), task);
        settings.question_first = task == Task::Choice && backbone.reads_question_first();
        match backbone.graph() {
            Some(graph) => settings.with_graph(graph),
            None => settings,
        }
    }

    fn with_graph(self, graph: HgnnConfig) -> Self {
        let edges = EDGES
            .into_iter()
            .zip([graph.intra, graph.inter, graph.global]);
        Self {
            hops: graph.hops,
            aggregation: graph.aggregation,
            edges: edges
                .filter_map(|(edge, is_there)| is_there.then_some(edge))
                .collect(),
            graph_residual: graph.residual,
            ..self
        }
    }

    /// Returns whether a backbone's pre-trained graph layers and head for nodes suit these settings.
    pub fn keeps_graph_of(&self, backbone: &Backbone) -> bool {
        let branching = self.branching(backbone.config());
        let suits = |own: HgnnConfig| own.has_layers_of(&branching.graph);
        branching.head == Head::Nodes
            && self.baseline().is_none()
            && backbone.graph().is_some_and(suits)
    }

    pub(crate) fn for_encoder(name: &str, config: &BertConfig, task: Task) -> Self {
        let graph = HgnnConfig::default();
        let profile = TaskProfile::of(task);
        Self {
            data: String::new(),
            format: None,
            map: None,
            answers: None,
            label_names: None,
            encoding: None,
            no_header: false,
            skip_invalid: false,
            limit: None,
            attacks: "all".into(),
            attack_seed: cvcqa_attacks::DEFAULT_SEED,
            backbone: name.into(),
            task,
            method: Method::Cvc,
            mute: View::FULL,
            shortcuts: profile.shortcuts.to_vec(),
            tagger: TaggerKind::BuiltIn,
            shared_layers: Branching::new(config, 1).shared_layers,
            shortcut_epochs: 0,
            loss: LossKind::default(),
            fusion: Fusion::default(),
            bias: None,
            bias_training: BiasTraining::Frozen,
            teacher: None,
            entropy_penalty: None,
            augment: "none".into(),
            counterfactuals: 0.0,
            self_distillation: 0.0,
            train_fraction: 1.0,
            position_split: false,
            architecture: Architecture::Hgnn,
            width: None,
            word_match: false,
            soft_tags: false,
            hops: graph.hops,
            aggregation: graph.aggregation,
            edges: EDGES.into(),
            graph_residual: graph.residual,
            graph_start: GraphStart::Random,
            readout: Readout::default(),
            epochs: None,
            max_steps: None,
            batch_size: 16,
            micro_batch_tokens: 3072,
            max_length: config.positions().min(profile.max_length),
            question_first: false,
            overlap: None,
            max_answer_tokens: 30,
            learning_rate: match config.hidden_size {
                ..=256 => 2e-4,
                257..=512 => 1e-4,
                513..=768 => 3e-5,
                _ => 2e-5,
            },
            warmup: 0.1,
            weight_decay: 0.0,
            clip_norm: 1.0,
            dropout: None,
            seed: 42,
            adaptor: AdaptorKind::Full,
            adaptor_input: if profile.fixed_slots.is_some() {
                AdaptorOrder::Positional
            } else {
                AdaptorOrder::Sorted
            },
            adaptor_start: None,
            adaptor_examples: 2000,
            adaptor_epochs: 3,
            adaptor_learning_rate: None,
        }
    }

    /// Returns the robust branch's view, followed by the shortcut branches' views if `with_shortcuts`.
    pub(crate) fn views(&self, with_shortcuts: bool) -> Vec<View> {
        let shortcuts = self.shortcut_views().into_iter().filter(|_| with_shortcuts);
        std::iter::once(self.mute).chain(shortcuts).collect()
    }

    pub(crate) fn overlap(&self) -> usize {
        self.overlap.unwrap_or(self.max_length / 3)
    }

    pub(crate) fn branching(&self, config: &BertConfig) -> Branching {
        let mut branching = Branching::new(config, self.shortcut_views().len());
        branching.shared_layers = self.shared_layers;
        branching.head = match self.architecture {
            Architecture::BilstmTagger | Architecture::BertTagger => Head::Tags,
            Architecture::CrossEncoder => Head::Sequence,
            _ => TaskProfile::of(self.task).head,
        };
        let graph = &mut branching.graph;
        (graph.hops, graph.aggregation) = (self.hops, self.aggregation);
        [graph.intra, graph.inter, graph.global] = EDGES.map(|edge| self.edges.contains(&edge));
        graph.residual = self.graph_residual;
        graph.starts_at_identity = self.graph_start == GraphStart::Identity;
        branching
    }

    pub(crate) fn steps(&self, steps_per_epoch: u64) -> u64 {
        let epochs = self.epochs.unwrap_or(if self.max_steps.is_some() {
            u64::MAX
        } else {
            DEFAULT_EPOCHS
        });
        epochs
            .saturating_mul(steps_per_epoch)
            .min(self.max_steps.unwrap_or(u64::MAX))
    }
}
