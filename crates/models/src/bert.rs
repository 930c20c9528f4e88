//! The parts of BERT and its relatives, under transformers' names for BERT's weights.

use std::sync::Arc;

use burn::prelude::*;
use burn::tensor::{DType, activation};
use cvcqa_kernels::{
    Affine, AttentionLayout, Int8FeedForward, Int8Linear, add_norm, attention, dropout,
    feed_forward, linear, lookup,
};

use crate::nodes::Role;
use crate::source::Source;
use crate::{BertConfig, Error, Family, MARKER_KINDS, TokenBatch};

/// The dropout sites outside the layers. A layer's three come after these.
const EMBEDDING_SITE: u32 = 0;
pub(crate) const HEAD_SITE: u32 = 1;
const FIRST_LAYER_SITE: u32 = 2;

/// The first dropout site after the layers'.
pub(crate) fn first_free_site(config: &BertConfig) -> u32 {
    FIRST_LAYER_SITE + 3 * config.num_hidden_layers as u32
}

/// A whole encoder. [`crate::Backbone::encoder`] loads one.
#[derive(Debug, Clone)]
pub struct Bert {
    embeddings: Embeddings,
    layers: Vec<Layer>,
    pooler: Pooler,
}

impl Bert {
    pub(crate) fn load(config: &BertConfig, source: &mut Source) -> Result<Self, Error> {
        Ok(Self {
            embeddings: Embeddings::load(config, source, "embeddings")?,
            layers: Layer::load_stack(
                config,
                source,
                "encoder.layer",
                0..config.num_hidden_layers,
            )?,
            pooler: Pooler::load(config, source, "pooler")?,
        })
    }

    /// The last layer's states, `[tokens, width]`.
    ///
    /// # Panics
    ///
    /// If a sequence is longer than the model's positions, or comes from another tokenizer.
    pub fn hidden_states(&self, batch: &TokenBatch) -> Tensor<2> {
        all_tokens(
            &self.layers,
            self.embeddings.forward(batch, DType::F32),
            batch,
        )
    }

    /// The pooler's summary of each sequence, `[sequences, width]`. Panics as
    /// [`Self::hidden_states`] does.
    pub fn pooled(&self, batch: &TokenBatch) -> Tensor<2> {
        let embedded = self.embeddings.forward(batch, DType::F32);
        self.pooler
            .forward(first_tokens(&self.layers, embedded, batch))
    }
}

/// Runs layers on `[tokens, width]`.
pub(crate) fn all_tokens(layers: &[Layer], hidden: Tensor<2>, batch: &TokenBatch) -> Tensor<2> {
    layers.iter().fold(hidden, |hidden, layer| {
        layer.forward(hidden, batch, Wanted::AllTokens)
    })
}

/// Runs layers on `[tokens, width]` for the first token of each sequence, `[sequences, width]`.
pub(crate) fn first_tokens(layers: &[Layer], hidden: Tensor<2>, batch: &TokenBatch) -> Tensor<2> {
    let (last, below) = layers
        .split_last()
        .expect("encoders and branches have a layer");
    last.forward(all_tokens(below, hidden, batch), batch, Wanted::FirstTokens)
}

#[derive(Debug, Clone)]
pub(crate) struct Embeddings {
    pub(crate) words: Tensor<2>,
    positions: Tensor<2>,
    types: Option<Tensor<2>>,
    /// What each kind of marker adds to the separator, which stands for all of them.
    markers: Option<Tensor<2>>,
    norm: Affine<1>,
    config: BertConfig,
}

impl Embeddings {
    pub(crate) fn load(
        config: &BertConfig,
        source: &mut Source,
        name: &str,
    ) -> Result<Self, Error> {
        let width = config.hidden_size;
        let mut table =
            |table, rows| source.tensor(&format!("{name}.{table}.weight"), [rows, width]);
        Ok(Self {
            words: table("word_embeddings", config.vocab_size)?,
            positions: table("position_embeddings", config.max_position_embeddings)?,
            types: (config.model_type != Family::DistilBert)
                .then(|| table("token_type_embeddings", config.type_vocab_size))
                .transpose()?,
            markers: None,
            norm: source.affine(&format!("{name}.LayerNorm"), [width])?,
            config: config.clone(),
        })
    }

    pub(crate) fn with_markers(self, source: &mut Source, name: &str) -> Result<Self, Error> {
        let shape = [MARKER_KINDS.into(), self.config.hidden_size];
        let markers = Some(source.tensor(&format!("{name}.marker_embeddings.weight"), shape)?);
        Ok(Self { markers, ..self })
    }

    /// `[tokens, width]` in `precision`, which the layers above then keep.
    pub(crate) fn forward(&self, batch: &TokenBatch, precision: DType) -> Tensor<2> {
        let words = lookup(self.words.clone(), &batch.ids);
        let first = self.config.first_position() as u32;
        let positions: Vec<_> = batch
            .positions
            .iter()
            .map(|position| first + position)
            .collect();
        let mut places = lookup(self.positions.clone(), &positions);
        if let Some(types) = &self.types {
            places = places + lookup(types.clone(), &batch.types);
        }
        if let Some(markers) = &self.markers {
            let nothing = markers.clone().narrow(0, 0, 1).zeros_like();
            let kinds = batch.roles.iter().map(|role| match role {
                Role::Marker(kind) => u32::from(*kind),
                _ => MARKER_KINDS.into(),
            });
            let table = Tensor::cat(vec![markers.clone(), nothing], 0);
            places = places + lookup(table, &kinds.collect::<Vec<_>>());
        }
        let hidden = add_norm(
            words,
            places,
            self.norm.clone(),
            self.config.layer_norm_eps,
            None,
        );
        let mask = batch
            .all_tokens
            .dropout(self.config.hidden_dropout_prob, EMBEDDING_SITE);
        dropout(hidden, mask).cast(precision)
    }
}

#[derive(Clone, Copy)]
enum Wanted {
    AllTokens,
    FirstTokens,
}

#[derive(Debug, Clone)]
pub(crate) struct Layer {
    query: Affine<2>,
    key: Affine<2>,
    value: Affine<2>,
    attention_output: Affine<2>,
    attention_norm: Affine<1>,
    expand: Affine<2>,
    contract: Affine<2>,
    output_norm: Affine<1>,
    arithmetic: Arithmetic,
    /// How many layers lie below this one.
    depth: usize,
    config: BertConfig,
}

/// How the CPU's kernels compute a layer's matrix products.
#[derive(Debug, Clone)]
enum Arithmetic {
    F32,
    Bf16,
    Int8(Arc<Int8Layer>),
}

#[derive(Debug)]
struct Int8Layer {
    query: Int8Linear<1>,
    key_and_value: Int8Linear<2>,
    attention_output: Int8Linear<1>,
    feed_forward: Int8FeedForward,
}

impl Layer {
    /// The layers at these depths, named `{name}.0` onwards.
    pub(crate) fn load_stack(
        config: &BertConfig,
        source: &mut Source,
        name: &str,
        depths: std::ops::Range<usize>,
    ) -> Result<Vec<Self>, Error> {
        let (width, middle) = (config.hidden_size, config.intermediate_size);
        let load = |(index, depth)| {
            let name = |part| format!("{name}.{index}.{part}");
            Ok(Self {
                query: source.affine(&name("attention.self.query"), [width, width])?,
                key: source.affine(&name("attention.self.key"), [width, width])?,
                value: source.affine(&name("attention.self.value"), [width, width])?,
                attention_output: source.affine(&name("attention.output.dense"), [width, width])?,
                attention_norm: source.affine(&name("attention.output.LayerNorm"), [width])?,
                expand: source.affine(&name("intermediate.dense"), [middle, width])?,
                contract: source.affine(&name("output.dense"), [width, middle])?,
                output_norm: source.affine(&name("output.LayerNorm"), [width])?,
                arithmetic: Arithmetic::F32,
                depth,
                config: config.clone(),
            })
        };
        depths.enumerate().map(load).collect()
    }

    pub(crate) fn use_bf16_products(&mut self) {
        self.arithmetic = Arithmetic::Bf16;
        for layer in [
            &mut self.query,
            &mut self.key,
            &mut self.value,
            &mut self.attention_output,
            &mut self.expand,
            &mut self.contract,
        ] {
            *layer = layer.clone().with_bf16_products();
        }
    }

    pub(crate) fn quantize(&mut self) {
        self.arithmetic = Arithmetic::Int8(Arc::new(Int8Layer {
            query: Int8Linear::new([&self.query]),
            key_and_value: Int8Linear::new([&self.key, &self.value]),
            attention_output: Int8Linear::new([&self.attention_output]),
            feed_forward: Int8FeedForward::new(&self.expand, &self.contract),
        }));
    }

    /// Keys and values come from every token; all else is computed for the wanted ones only.
    fn forward(&self, hidden: Tensor<2>, batch: &TokenBatch, wanted: Wanted) -> Tensor<2> {
        let config = &self.config;
        let (input, rows) = match wanted {
            Wanted::AllTokens => (hidden.clone(), &batch.all_tokens),
            Wanted::FirstTokens => (lookup(hidden.clone(), &batch.starts), &batch.first_tokens),
        };
        let site = FIRST_LAYER_SITE + 3 * self.depth as u32;
        let finish = |change, input, norm: &Affine<1>, site| {
            let mask = rows.dropout(config.hidden_dropout_prob, site);
            add_norm(change, input, norm.clone(), config.layer_norm_eps, mask)
        };

        let (queries, keys) = (rows.packing.clone(), batch.all_tokens.packing.clone());
        let mut layout = AttentionLayout::new(config.num_attention_heads, queries, keys);
        if !matches!(self.arithmetic, Arithmetic::F32) {
            layout = layout.with_bf16_products();
        }
        let mask = rows.dropout(config.attention_probs_dropout_prob, site);
        if let Arithmetic::Int8(layer) = &self.arithmetic {
            let [queries] = layer.query.forward(input.clone());
            let [keys, values] = layer.key_and_value.forward(hidden);
            let mixed = attention(queries, keys, values, &layout, mask);
            let [change] = layer.attention_output.forward(mixed);
            let attended = finish(change, input, &self.attention_norm, site + 1);
            let change = layer.feed_forward.forward(attended.clone());
            return finish(change, attended, &self.output_norm, site + 2);
        }

        let mixed = attention(
            linear(input.clone(), self.query.clone()),
            linear(hidden.clone(), self.key.clone()),
            linear(hidden, self.value.clone()),
            &layout,
            mask,
        );
        let change = linear(mixed, self.attention_output.clone());
        let attended = finish(change, input, &self.attention_norm, site + 1);
        let change = feed_forward(attended.clone(), self.expand.clone(), self.contract.clone());
        finish(change, attended, &self.output_norm, site + 2)
    }
}

#[derive(Debug, Clone)]
pub(crate) struct Pooler(Affine<2>, Family);

impl Pooler {
    pub(crate) fn load(
        config: &BertConfig,
        source: &mut Source,
        name: &str,
    ) -> Result<Self, Error> {
        source
            .affine(&format!("{name}.dense"), [config.hidden_size; 2])
            .map(|dense| Self(dense, config.model_type))
    }

    /// `[sequences, width]`, in `f32`: scores of rival options differ too little for `bf16`.
    pub(crate) fn forward(&self, first_tokens: Tensor<2>) -> Tensor<2> {
        let projected = linear(first_tokens.cast(DType::F32), self.0.clone());
        match self.1 {
            Family::DistilBert => activation::relu(projected),
            _ => projected.tanh(),
        }
    }
}
