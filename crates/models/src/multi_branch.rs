//! Shared bottom layers under a robust branch and any number of shortcut branches.

use burn::prelude::*;
use burn::tensor::DType;
use cvcqa_kernels::{Affine, cpu_has_bf16, dropout, linear, lookup};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::bert::{Embeddings, HEAD_SITE, Layer, Pooler, all_tokens, first_tokens};
use crate::hgnn::Hgnn;
use crate::nodes::Vertices;
use crate::source::{Initialiser, Source};
use crate::{
    Backbone, BertConfig, Error, Head, HgnnConfig, Parameter, Parameters, Reading, TokenBatch,
};

/// How an encoder is divided among branches.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Branching {
    /// The bottom layers that all branches share. Each branch has a copy of the rest.
    pub shared_layers: usize,
    /// The number of shortcut branches; 0 is a conventional model.
    pub shortcuts: usize,
    /// What every branch gives scores to.
    pub head: Head,
    /// Each branch's graph layers, if the head is [`Head::Nodes`].
    pub graph: HgnnConfig,
}

impl Branching {
    /// Shares the bottom five sixths of the layers, as the paper does, and scores sequences.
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
    /// The shortcut branch of this index.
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
    /// The weights to start from: every branch a copy of the backbone's top, with the backbone's
    /// head if it is of the right kind, and else a new one.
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

    /// The model that these weights make. It copies none of them, and gradients flow to them.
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
            self.frozen_trunk
                .layers
                .iter_mut()
                .for_each(Layer::use_bf16_products);
            self.layers_mut().for_each(Layer::use_bf16_products);
        } else {
            self.precision = DType::BF16;
        }
        self
    }

    /// Quantises the layers' weights to `int8`, for inference: no gradient reaches them any more.
    /// Embeddings, layer norms, graph layers and heads stay `f32`. On a GPU it changes nothing.
    pub fn in_int8(mut self) -> Self {
        if self.is_on_cpu() {
            Vec::from_iter(self.layers_mut())
                .into_par_iter()
                .for_each(Layer::quantize);
            self.frozen_trunk.layers = self.trunk.layers.clone();
        }
        self
    }

    fn is_on_cpu(&self) -> bool {
        self.trunk.embeddings.words.device().without_autodiff() == Device::flex()
    }

    /// All but the frozen trunk's.
    fn layers_mut(&mut self) -> impl Iterator<Item = &mut Layer> {
        let tops = std::iter::once(&mut self.robust).chain(&mut self.shortcuts);
        self.trunk
            .layers
            .iter_mut()
            .chain(tops.flat_map(|top| &mut top.layers))
    }

    /// One branch's scores, as its [`Head`] lays them out. No other branch runs.
    ///
    /// # Panics
    ///
    /// If there is no such branch, if nodes are wanted and the batch is not the
    /// [windows](crate::Tokenizer::window) of whole documents, or as [`crate::Bert::hidden_states`] does.
    pub fn scores(&self, branch: Branch, batch: &TokenBatch) -> Tensor<1> {
        self.read(branch, batch).scores
    }

    /// [`Self::scores`], with the states that they are read from.
    pub fn read(&self, branch: Branch, batch: &TokenBatch) -> Reading {
        let (top, shared) = self.shared(branch, batch);
        let scores = |states| linear(states, top.classifier.clone());
        if let Some(pooler) = &top.pooler {
            let pooled = pooler.forward(first_tokens(&top.layers, shared, batch));
            let mask = batch.first_tokens.dropout(top.head_dropout, HEAD_SITE);
            return Reading::new(scores(dropout(pooled.clone(), mask)), pooled, None);
        }
        let tokens = all_tokens(&top.layers, shared, batch).cast(DType::F32);
        let Some(graph) = &top.graph else {
            return Reading::new(scores(tokens.clone()), tokens, Some(batch.starts.clone()));
        };
        let vertices = Vertices::of(batch);
        let markers = lookup(graph.forward(tokens, batch, &vertices), &vertices.markers);
        Reading::new(scores(markers.clone()), markers, None)
    }

    /// The word embeddings, `[vocabulary, width]`.
    pub fn word_embeddings(&self) -> Tensor<2> {
        self.trunk.embeddings.words.clone()
    }

    /// By the robust branch: the encoder's states, `[tokens, width]`; the graph's at each question's
    /// separator, `[documents, width]`; and the scores, `[nodes]`.
    pub(crate) fn read_documents(&self, batch: &TokenBatch) -> (Tensor<2>, Tensor<2>, Tensor<1>) {
        let ((top, shared), vertices) = (self.shared(Branch::Robust, batch), Vertices::of(batch));
        let tokens = all_tokens(&top.layers, shared, batch).cast(DType::F32);
        let graph = top.graph.as_ref().expect("the head is for nodes");
        let hidden = graph.forward(tokens.clone(), batch, &vertices);
        let scores = linear(
            lookup(hidden.clone(), &vertices.markers),
            top.classifier.clone(),
        );
        (tokens, lookup(hidden, &vertices.hubs), scores.flatten(0, 1))
    }

    /// A branch's own layers, and their input, `[tokens, width]`.
    fn shared(&self, branch: Branch, batch: &TokenBatch) -> (&Top, Tensor<2>) {
        let (trunk, top) = match branch {
            Branch::Robust => (&self.trunk, &self.robust),
            Branch::Shortcut(index) => (&self.frozen_trunk, &self.shortcuts[index]),
        };
        let embedded = trunk.embeddings.forward(batch, self.precision);
        (top, all_tokens(&trunk.layers, embedded, batch))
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
        let outputs = branching.head.outputs();
        let mut top = |name: &str, head_dropout| {
            Ok(Top {
                layers: Layer::load_stack(
                    config,
                    source,
                    &format!("{name}.layers"),
                    shared..layers,
                )?,
                pooler: branching
                    .head
                    .is_pooled()
                    .then(|| Pooler::load(config, source, &format!("{name}.pooler")))
                    .transpose()?,
                graph: (branching.head == Head::Nodes)
                    .then(|| Hgnn::load(config, branching.graph, source, &format!("{name}.graph")))
                    .transpose()?,
                classifier: source
                    .affine(&format!("{name}.classifier"), [outputs, config.hidden_size])?,
                head_dropout,
            })
        };
        let robust = top("robust", config.hidden_dropout_prob)?;
        // As in the authors' code, only the robust head has dropout.
        let shortcuts =
            (0..branching.shortcuts).map(|index| top(&format!("shortcuts.{index}"), 0.0));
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
    layers: Vec<Layer>,
}

impl Trunk {
    fn load(config: &BertConfig, branching: Branching, source: &mut Source) -> Result<Self, Error> {
        let mut embeddings = Embeddings::load(config, source, "shared.embeddings")?;
        if branching.head == Head::Nodes {
            embeddings = embeddings.with_markers(source, "shared.embeddings")?;
        }
        Ok(Self {
            embeddings,
            layers: Layer::load_stack(config, source, "shared.layers", 0..branching.shared_layers)?,
        })
    }
}

/// A branch's own layers and head.
#[derive(Debug, Clone)]
struct Top {
    layers: Vec<Layer>,
    /// Only sequences are pooled.
    pooler: Option<Pooler>,
    graph: Option<Hgnn>,
    classifier: Affine<2>,
    head_dropout: f32,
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
        Ok(Some(match starts_at_zero(name, branching.graph) {
            true => Parameter::from_values(vec![0.0; shape.iter().product()], shape, device),
            false => initialiser.make(name, shape),
        }))
    }))
}

/// What a backbone calls one of a model's weights.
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
