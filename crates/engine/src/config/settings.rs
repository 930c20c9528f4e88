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
    /// The eight likeliest, likeliest first.
    Sorted,
    /// As they come, as in the paper.
    Positional,
}

/// A kind of edge in HGNN's graph.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Edge {
    /// Among the tokens of one node.
    Intra,
    /// Among the nodes' markers.
    Inter,
    /// From the separator after the question to every token.
    Global,
}

/// The first weights of HGNN's graph layers.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum GraphStart {
    /// Like any new layer's.
    Random,
    /// Zeros, so that the encoder's states pass through at first.
    Identity,
}

/// The settings of a run. Serialised, their names are those of the command line's flags.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case", deny_unknown_fields)]
#[non_exhaustive]
pub struct Settings {
    /// The data's name or path. The engine only records it, as it does all down to the attacks' seed.
    pub data: String,
    /// The data's format, if it was not detected.
    pub format: Option<String>,
    /// Its columns, as [`cvcqa_data::ReadOptions::map`] takes them.
    pub map: Option<Vec<String>>,
    /// How it names the right option, if that was not detected.
    pub answers: Option<String>,
    /// What its numbered labels stand for, with commas.
    pub label_names: Option<String>,
    /// Its character set, if that was not detected.
    pub encoding: Option<String>,
    /// Whether its tables have no header row.
    #[serde(default)]
    pub no_header: bool,
    /// Whether its faulty records were left out.
    #[serde(default)]
    pub skip_invalid: bool,
    /// The most examples taken from each split.
    pub limit: Option<usize>,
    /// The attacks that the run is evaluated under: `all`, `none` or a list.
    pub attacks: String,
    /// The attacks' own seed.
    pub attack_seed: u64,
    /// The backbone's name or path.
    pub backbone: String,

    /// The kind of question.
    pub task: Task,
    /// How to train.
    pub method: Method,
    /// What no branch sees, in training or later.
    pub mute: View,
    /// What each shortcut branch does not see, if the method has any.
    pub shortcuts: Vec<View>,
    /// What divides a question into entities, verbs and stop words.
    pub tagger: TaggerKind,
    /// The bottom layers that the branches share.
    pub shared_layers: usize,
    /// How several shortcuts enter the loss.
    pub loss: LossKind,
    /// How the branches' probabilities are fused.
    pub fusion: Fusion,
    /// A rival method's bias model, if not the task's usual one.
    pub bias: Option<Bias>,
    /// When that model learns.
    pub bias_training: BiasTraining,
    /// A teacher's probabilities, as a run keeps them in `teacher.jsonl`, to spare training one.
    pub teacher: Option<PathBuf>,
    /// Learned-Mixin+H's λ: unless set, 2 for spans and else 0.03.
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

    /// For node selection, the network.
    pub architecture: Architecture,
    /// The width of a network that is not the backbone, if not its paper's.
    pub width: Option<usize>,
    /// Whether a network that is not the backbone is told which of a document's tokens the question
    /// has too, as DrQA's is. ComQA's baselines are not.
    #[serde(default)]
    pub word_match: bool,
    /// Whether a tagger scores a node by its words' mean probability of being in an answer, under a
    /// tuned threshold. ComQA's taggers choose a node if more than half of its words are tagged.
    #[serde(default)]
    pub soft_tags: bool,
    /// For node selection, HGNN's hops; 0 is the encoder alone.
    pub hops: usize,
    /// How a hop uses the kinds of edge.
    pub aggregation: Aggregation,
    /// The kinds of edge that the graph has.
    pub edges: Vec<Edge>,
    /// Whether a graph layer adds its input to its result, which the paper's do not.
    pub graph_residual: bool,
    /// The graph layers' first weights.
    pub graph_start: GraphStart,
    /// What HGNN's markers start from.
    pub readout: Readout,

    /// Passes over the data. With neither this nor `max_steps`, there are 2.
    pub epochs: Option<u64>,
    /// The most optimiser steps. The learning rate's schedule spans the steps that are taken.
    pub max_steps: Option<u64>,
    /// The examples of one optimiser step, over all devices.
    pub batch_size: usize,
    /// A batch is divided into passes of at most this many tokens of the full view, and their
    /// gradients are summed. This bounds memory, and changes the result by rounding only.
    pub micro_batch_tokens: usize,
    /// The longest sequence. For multiple choice a passage is cut to fit; otherwise it is read in
    /// windows.
    pub max_length: usize,
    /// For multiple choice, whether the question and the option stand before the passage, where a
    /// backbone that was trained on spans or to rank passages expects the question.
    #[serde(default)]
    pub question_first: bool,
    /// The tokens that neighbouring windows share: unless set, a third of `max_length`.
    pub overlap: Option<usize>,
    /// The longest span that may be an answer.
    pub max_answer_tokens: usize,
    /// The learning rate at the end of the warm-up.
    pub learning_rate: f64,
    /// The share of the steps over which the learning rate rises; it then falls to 0.
    pub warmup: f64,
    /// AdamW's decay, on matrices only.
    pub weight_decay: f64,
    /// Gradients are scaled down to this global norm; 0 leaves them alone.
    pub clip_norm: f64,
    /// Replaces the backbone's dropout rates.
    pub dropout: Option<f64>,
    /// Decides new weights, the order of batches and dropout.
    pub seed: u64,

    /// Where CVC-MV's `c` comes from.
    pub adaptor: AdaptorKind,
    /// The order of the c-adaptor's input.
    pub adaptor_input: AdaptorOrder,
    /// The c-adaptor's `c` before it is fitted. Unless set, it is the chance of a random guess
    /// among the options, or among the 20 spans that are reranked; the authors start at 0.5.
    pub adaptor_start: Option<f64>,
    /// The most training examples whose branch outputs are cached for the c-adaptor.
    pub adaptor_examples: usize,
    /// The c-adaptor's passes over them.
    pub adaptor_epochs: u64,
    /// The c-adaptor's learning rate, if not the run's.
    pub adaptor_learning_rate: Option<f64>,
}

impl Settings {
    /// The defaults: the paper's, with a learning rate that suits the backbone's width, and the
    /// graph or the order of input that the backbone was trained with, if any.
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

    /// Whether a backbone's pre-trained graph layers and head for nodes suit these settings.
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

    /// The robust branch's view, and then the shortcuts' if they are wanted.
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
