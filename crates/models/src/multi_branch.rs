//! Shared bottom layers under a robust branch and any number of shortcut branches.

use burn::prelude::*;
use burn::tensor::DType;
use cvcqa_kernels::{Affine, cpu_has_bf16, linear, lookup};
use serde::{Deserialize, Serialize};

use crate::encoder::{Embeddings, HeadLayers, Products, Stack, Wanted};
use crate::hgnn::Hgnn;
use crate::nodes::Vertices;
use crate::source::{Initialiser, Source};
use crate::{
    Backbone, BertConfig, Error, Head, HgnnConfig, ModelOutput, Parameter, Parameters, TokenBatch,
};

/// How an encoder is divided among branches.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Branching {
    /// The number of bottom layers that all branches share. Each branch has a copy of the rest.
    pub shared_layers: usize,
    /// The number of shortcut branches; 0 is a conventional model.
    pub shortcuts: usize,
    /// The output head of every branch.
    pub head: Head,
    /// Each branch's graph layers, if the head is [`Head::Nodes`].
    pub graph: HgnnConfig,
}

impl Branching {
    /// Creates a branching that scores sequences and, as in the paper, shares the bottom 5/6 of the layers.
    pub fn new(config: &BertConfig, shortcuts: usize) -> Self {
        Self {
            shared_layers: config.num_hidden_layers * 5 / 6,
            shortcuts,
            head: Head::Sequence,
            graph: HgnnConfig::default(),
        }
    }
}

/// One of a model's branches.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Branch {
    /// The branch that sees everything, and alone trains the shared layers.
    Robust,
    /// The shortcut branch with this index.
    Shortcut(usize),
}

/// The multi-branch model.
///
/// Its weights are named `shared.…`, `robust.…` and `shortcuts.N.…`.
#[derive(Debug, Clone)]
pub struct MultiBranch {
    trunk: Trunk,
    /// The same weights outside the graph. Shortcut views cross these, so they record nothing there.
    frozen_trunk: Trunk,
    robust: Top,
    shortcuts: Vec<Top>,
    precision: DType,
}

impl MultiBranch {
    /// Returns the initial weights. Every branch is a copy of the backbone's top layers, with the
    /// backbone's head if it is of the right kind, and otherwise a new one.
    pub fn initial_parameters(
        backbone: &Backbone,
        branching: Branching,
        seed: u64,
        device: &Device,
    ) -> Result<Parameters, Error> {
        let mut source = first_source(Some(backbone), branching, seed, device)?;
        Self::load(backbone.config(), branching, &mut source)?;
        Ok(source.into_taken())
    }

    /// Builds the model from these weights. It copies none of them, and gradients flow to them.
    pub fn new(
        config: &BertConfig,
        branching: Branching,
        parameters: &Parameters,
    ) -> Result<Self, Error> {
        let frozen = parameters.map(Tensor::without_autodiff);
        let model = Self::load(config, branching, &mut Source::of(parameters))?;
        let frozen_trunk = Trunk::load(config, branching, &mut Source::of(&frozen))?;
        Ok(Self {
            frozen_trunk,
            ..model
        })
    }

    /// Computes the layers in `bf16`. The weights, their gradients and the scores stay `f32`.
    ///
    /// On a CPU with `bf16` instructions, only the operands of matrix products are rounded.
    pub fn in_bf16(mut self) -> Self {
        if self.is_on_cpu() && cpu_has_bf16() {
            self.frozen_trunk.layers.set_products(Products::Bf16);
            self.set_products(Products::Bf16);
        } else {
            self.precision = DType::BF16;
        }
        self
    }

    /// Quantises the layers' weights to `int8`, for inference: no gradient reaches them any more.
    /// Embeddings, layer norms, graph layers and heads stay `f32`. On a GPU it changes nothing.
    pub fn in_int8(mut self) -> Self {
        if self.is_on_cpu() {
            self.set_products(Products::Int8);
            self.frozen_trunk.layers = self.trunk.layers.clone();
        }
        self
    }

    fn is_on_cpu(&self) -> bool {
        self.trunk.embeddings.words.device().without_autodiff() == Device::flex()
    }

    /// Changes every layer but the frozen trunk's.
    fn set_products(&mut self, products: Products) {
        self.trunk.layers.set_products(products);
        for top in std::iter::once(&mut self.robust).chain(&mut self.shortcuts) {
            top.layers.set_products(products);
        }
    }

    /// Computes one branch's scores, as its [`Head`] lays them out. No other branch runs.
    ///
    /// # Panics
    ///
    /// Panics if there is no such branch, if nodes are wanted and the batch is not the
    /// [windows](crate::Tokenizer::window) of whole documents, or as [`crate::Bert::hidden_states`] does.
    pub fn scores(&self, branch: Branch, batch: &TokenBatch) -> Tensor<1> {
        self.read(branch, batch).scores
    }

    /// Computes [`Self::scores`], and also returns the states that they are read from.
    pub fn read(&self, branch: Branch, batch: &TokenBatch) -> ModelOutput {
        let (top, features) = self.features(branch, batch);
        let scores = |states| linear(states, top.classifier.clone());
        let Some(graph) = &top.graph else {
            let scores = scores(top.head.classifier_input(features.clone(), batch));
            let starts = (!top.head.is_pooled()).then(|| batch.starts.clone());
            return ModelOutput::new(scores, features, starts);
        };
        let vertices = Vertices::of(batch);
        let markers = lookup(graph.forward(features, batch, &vertices), &vertices.markers);
        ModelOutput::new(scores(markers.clone()), markers, None)
    }

    /// Returns the word embeddings, `[vocabulary, width]`. ELECTRA's may be narrower than its hidden states.
    pub fn word_embeddings(&self) -> Tensor<2> {
        self.trunk.embeddings.words.clone()
    }

    /// Runs the robust branch, and gives the encoder's states, `[tokens, width]`, the graph's states at
    /// each question's separator, `[documents, width]`, and the scores, `[nodes]`.
    pub(crate) fn read_documents(&self, batch: &TokenBatch) -> (Tensor<2>, Tensor<2>, Tensor<1>) {
        let (top, tokens) = self.features(Branch::Robust, batch);
        let vertices = Vertices::of(batch);
        let graph = top.graph.as_ref().expect("the head is for nodes");
        let hidden = graph.forward(tokens.clone(), batch, &vertices);
        let scores = linear(
            lookup(hidden.clone(), &vertices.markers),
            top.classifier.clone(),
        );
        (tokens, lookup(hidden, &vertices.hubs), scores.flatten(0, 1))
    }

    /// Runs a branch up to its graph layers or its classifier: `[sequences, width]` if its head pools,
    /// and else `[tokens, width]`.
    fn features(&self, branch: Branch, batch: &TokenBatch) -> (&Top, Tensor<2>) {
        let (trunk, top) = match branch {
            Branch::Robust => (&self.trunk, &self.robust),
            Branch::Shortcut(index) => (&self.frozen_trunk, &self.shortcuts[index]),
        };
        let (embedded, context) = trunk.embeddings.forward(batch, self.precision);
        let shared = trunk.layers.forward(embedded, &context, Wanted::AllTokens);
        let states = top.layers.forward(shared, &context, top.head.wanted());
        (top, top.head.features(states, batch))
    }

    pub(crate) fn load(
        config: &BertConfig,
        branching: Branching,
        source: &mut Source,
    ) -> Result<Self, Error> {
        config.validate()?;
        let (shared, layers) = (branching.shared_layers, config.num_hidden_layers);
        if shared >= layers {
            return Err(Error::Architecture(format!(
                "cannot share {shared} layers: the backbone has {layers}, and each branch needs one of its own"
            )));
        }
        let trunk = Trunk::load(config, branching, source)?;
        let robust = Top::load(config, branching, source, "robust")?;
        let shortcuts = (0..branching.shortcuts).map(|index| {
            let mut top = Top::load(config, branching, source, &format!("shortcuts.{index}"))?;
            // As in the authors' code, only the robust head has dropout.
            top.head = top.head.without_dropout();
            Ok(top)
        });
        let shortcuts = shortcuts.collect::<Result<_, Error>>()?;
        Ok(Self {
            frozen_trunk: trunk.clone(),
            trunk,
            robust,
            shortcuts,
            precision: DType::F32,
        })
    }
}

#[derive(Debug, Clone)]
struct Trunk {
    embeddings: Embeddings,
    layers: Stack,
}

impl Trunk {
    fn load(config: &BertConfig, branching: Branching, source: &mut Source) -> Result<Self, Error> {
        let encoder = config.model_type.encoder();
        let mut embeddings = encoder.embeddings(config, source, "shared.embeddings")?;
        if branching.head == Head::Nodes {
            embeddings = embeddings.with_markers(source, "shared.embeddings")?;
        }
        Ok(Self {
            embeddings,
            layers: Stack::load(config, source, "shared.layers", 0..branching.shared_layers)?,
        })
    }
}

/// A branch's own layers and head.
#[derive(Debug, Clone)]
struct Top {
    layers: Stack,
    head: HeadLayers,
    graph: Option<Hgnn>,
    classifier: Affine<2>,
}

impl Top {
    fn load(
        config: &BertConfig,
        branching: Branching,
        source: &mut Source,
        name: &str,
    ) -> Result<Self, Error> {
        let encoder = config.model_type.encoder();
        let depths = branching.shared_layers..config.num_hidden_layers;
        let classifier_shape = [branching.head.outputs(), config.hidden_size];
        Ok(Self {
            layers: Stack::load(config, source, &format!("{name}.layers"), depths)?
                .with_final_norm(config, source, &format!("{name}.final_norm"))?,
            head: encoder.head(config, branching.head, source, &format!("{name}.pooler"))?,
            graph: (branching.head == Head::Nodes)
                .then(|| Hgnn::load(config, branching.graph, source, &format!("{name}.graph")))
                .transpose()?,
            classifier: source.affine(&format!("{name}.classifier"), classifier_shape)?,
        })
    }
}

/// Every marker starts as the separator, which a pretrained encoder knows.
fn starts_at_zero(name: &str, graph: HgnnConfig) -> bool {
    let is_graph_matrix = name.contains(".graph.") && name.ends_with(".dense.weight");
    name.contains(".marker_embeddings.") || (graph.starts_at_identity && is_graph_matrix)
}

/// Gives each weight its first value: the backbone's if it has one that suits, and else a new one.
pub(crate) fn first_source<'a>(
    backbone: Option<&'a Backbone>,
    branching: Branching,
    seed: u64,
    device: &'a Device,
) -> Result<Source<'a>, Error> {
    let mut pretrained = backbone
        .map(|backbone| backbone.source(device))
        .transpose()?;
    let mut initialiser = Initialiser::new(seed, device);
    Ok(Source::new("the backbone", move |name, shape| {
        if let (Some(backbone), Some(source)) = (backbone, &mut pretrained)
            && let Some(own) = backbone_name(name, branching)
            && let Some(trained) = backbone.parameter(&own, shape, branching, source)?
        {
            return Ok(Some(trained));
        }
        Ok(Some(if starts_at_zero(name, branching.graph) {
            Parameter::from_values(vec![0.0; shape.iter().product()], shape, device)
        } else {
            initialiser.make(name, shape)
        }))
    }))
}

/// The canonical name that one of a model's weights has in a backbone.
pub(crate) fn backbone_name(name: &str, branching: Branching) -> Option<String> {
    let (first_layer, rest) = match name.split_once('.')? {
        ("shared", rest) => (0, rest),
        ("shortcuts", rest) => (branching.shared_layers, rest.split_once('.')?.1),
        (_, rest) => (branching.shared_layers, rest),
    };
    Some(match (rest.split_once('.')?, branching.head) {
        (("layers", rest), _) => {
            let (index, rest) = rest.split_once('.')?;
            format!(
                "encoder.layer.{}.{rest}",
                first_layer + index.parse::<usize>().ok()?
            )
        }
        (("classifier", part), Head::Span) => format!("qa_outputs.{part}"),
        (("classifier" | "graph" | "question", _), Head::Nodes) => format!("hgnn.{rest}"),
        (("embeddings", part @ "marker_embeddings.weight"), _) => format!("hgnn.{part}"),
        (("words", part), _) => format!("cls.predictions.{part}"),
        _ => rest.to_owned(),
    })
}
