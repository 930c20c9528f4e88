//! The interface of an encoder layer, the blocks that layers are made of, and BERT's layer.

use std::fmt::Debug;
use std::panic::RefUnwindSafe;
use std::sync::Arc;

use burn::prelude::*;
use burn::tensor::DType;
use cvcqa_kernels::{
    Affine, AttentionLayout, Dropout, Int8FeedForward, Int8Linear, add_norm, attention,
    feed_forward, gated_feed_forward, layer_norm, linear, lookup,
};

use super::deberta::RelativeTable;
use super::first_site;
use crate::batch::Rows;
use crate::source::Source;
use crate::{BertConfig, Error, TokenBatch};

// The public models were released as unwind safe, and hold their layers as trait objects.
pub(crate) trait Layer: Debug + Send + Sync + RefUnwindSafe {
    /// Takes `[tokens, width]`, and gives a row for each wanted token. Keys and values come from every
    /// token, and all else is computed for the wanted ones only.
    fn forward(&self, hidden: Tensor<2>, context: &Context, wanted: Wanted) -> Tensor<2>;

    /// The same layer with other arithmetic in its matrix products.
    fn with_products(&self, products: Products) -> Arc<dyn Layer>;
}

/// What every layer of one forward pass reads.
pub(crate) struct Context<'a> {
    pub(super) batch: &'a TokenBatch,
    /// The type of the activations that enter matrix products.
    pub(super) precision: DType,
    pub(super) relative: Option<RelativeTable>,
}

/// The tokens that a layer has to compute.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Wanted {
    AllTokens,
    FirstTokens,
}

impl Wanted {
    pub(super) fn rows(self, batch: &TokenBatch) -> &Rows {
        match self {
            Self::AllTokens => &batch.all_tokens,
            Self::FirstTokens => &batch.first_tokens,
        }
    }

    /// The wanted rows of `[tokens, width]`.
    pub(super) fn select(self, hidden: Tensor<2>, batch: &TokenBatch) -> Tensor<2> {
        match self {
            Self::AllTokens => hidden,
            Self::FirstTokens => lookup(hidden, &batch.starts),
        }
    }
}

/// The alternatives to `f32` for the CPU's matrix products.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Products {
    Bf16,
    Int8,
}

/// A layer norm.
#[derive(Debug, Clone)]
pub(crate) struct Norm {
    parameters: Affine<1>,
    epsilon: f32,
}

impl Norm {
    pub(super) fn load(
        config: &BertConfig,
        source: &mut Source,
        name: &str,
        width: usize,
        has_bias: bool,
    ) -> Result<Self, Error> {
        let (weight, bias) = source.weight_and_bias(name, [width], has_bias)?;
        Ok(Self {
            parameters: Affine::new(weight, bias),
            epsilon: config.layer_norm_eps,
        })
    }

    pub(super) fn forward(&self, input: Tensor<2>) -> Tensor<2> {
        layer_norm(input, self.parameters.clone(), self.epsilon)
    }

    /// The norm of `dropout(change) + residual`.
    pub(super) fn of_sum(
        &self,
        change: Tensor<2>,
        residual: Tensor<2>,
        mask: Option<Dropout>,
    ) -> Tensor<2> {
        add_norm(
            change,
            residual,
            self.parameters.clone(),
            self.epsilon,
            mask,
        )
    }
}

/// The four projections of self-attention.
#[derive(Debug, Clone)]
pub(super) struct Projections {
    query: Affine<2>,
    key: Affine<2>,
    value: Affine<2>,
    output: Affine<2>,
    heads: usize,
    /// Whether attention's own products are in `bf16`, as they are beside `int8` layers too.
    attends_in_bf16: bool,
    int8: Option<Arc<Int8Projections>>,
}

#[derive(Debug)]
struct Int8Projections {
    query: Int8Linear<1>,
    key_and_value: Int8Linear<2>,
    output: Int8Linear<1>,
}

impl Projections {
    pub(super) fn new(
        heads: usize,
        [query, key, value]: [Affine<2>; 3],
        output: Affine<2>,
    ) -> Self {
        Self {
            query,
            key,
            value,
            output,
            heads,
            attends_in_bf16: false,
            int8: None,
        }
    }

    pub(super) fn set_products(&mut self, products: Products) {
        self.attends_in_bf16 = true;
        self.int8 = (products == Products::Int8).then(|| {
            Arc::new(Int8Projections {
                query: Int8Linear::new([&self.query]),
                key_and_value: Int8Linear::new([&self.key, &self.value]),
                output: Int8Linear::new([&self.output]),
            })
        });
        if products == Products::Bf16 {
            for layer in [
                &mut self.query,
                &mut self.key,
                &mut self.value,
                &mut self.output,
            ] {
                *layer = layer.clone().with_bf16_products();
            }
        }
    }

    pub(super) fn layout(&self, batch: &TokenBatch, wanted: Wanted) -> AttentionLayout {
        let queries = wanted.rows(batch).packing.clone();
        let layout = AttentionLayout::new(self.heads, queries, batch.all_tokens.packing.clone());
        if self.attends_in_bf16 {
            layout.with_bf16_products()
        } else {
            layout
        }
    }

    pub(super) fn queries(&self, input: Tensor<2>) -> Tensor<2> {
        let Some(int8) = &self.int8 else {
            return linear(input, self.query.clone());
        };
        let [queries] = int8.query.forward(input);
        queries
    }

    pub(super) fn keys(&self, input: Tensor<2>) -> Tensor<2> {
        let Some(int8) = &self.int8 else {
            return linear(input, self.key.clone());
        };
        let [keys, _] = int8.key_and_value.forward(input);
        keys
    }

    pub(super) fn keys_and_values(&self, input: Tensor<2>) -> [Tensor<2>; 2] {
        match &self.int8 {
            Some(int8) => int8.key_and_value.forward(input),
            None => [&self.key, &self.value].map(|layer| linear(input.clone(), layer.clone())),
        }
    }

    pub(super) fn output(&self, mixed: Tensor<2>) -> Tensor<2> {
        let Some(int8) = &self.int8 else {
            return linear(mixed, self.output.clone());
        };
        let [output] = int8.output.forward(mixed);
        output
    }
}

/// A feed-forward block with a GELU, or with a GeGLU if it is gated.
#[derive(Debug, Clone)]
pub(super) struct FeedForward {
    expand: Affine<2>,
    contract: Affine<2>,
    is_gated: bool,
    int8: Option<Arc<Int8FeedForward>>,
}

impl FeedForward {
    pub(super) fn new(expand: Affine<2>, contract: Affine<2>) -> Self {
        Self {
            expand,
            contract,
            is_gated: false,
            int8: None,
        }
    }

    pub(super) fn gated(expand: Affine<2>, contract: Affine<2>) -> Self {
        Self {
            is_gated: true,
            ..Self::new(expand, contract)
        }
    }

    pub(super) fn set_products(&mut self, products: Products) {
        let quantize = if self.is_gated {
            Int8FeedForward::gated
        } else {
            Int8FeedForward::new
        };
        self.int8 =
            (products == Products::Int8).then(|| quantize(&self.expand, &self.contract).into());
        if products == Products::Bf16 {
            for layer in [&mut self.expand, &mut self.contract] {
                *layer = layer.clone().with_bf16_products();
            }
        }
    }

    /// Only a gated block has dropout on its middle layer.
    pub(super) fn forward(&self, input: Tensor<2>, mask: Option<Dropout>) -> Tensor<2> {
        if let Some(int8) = &self.int8 {
            int8.forward(input)
        } else if self.is_gated {
            gated_feed_forward(input, self.expand.clone(), self.contract.clone(), mask)
        } else {
            feed_forward(input, self.expand.clone(), self.contract.clone())
        }
    }
}

/// BERT's layer, which has a norm after each residual sum.
#[derive(Debug, Clone)]
pub(super) struct BertLayer {
    pub(super) projections: Projections,
    attention_norm: Norm,
    feed_forward: FeedForward,
    output_norm: Norm,
    attention_dropout: f32,
    pub(super) hidden_dropout: f32,
    pub(super) first_site: u32,
}

impl BertLayer {
    pub(super) fn load(
        config: &BertConfig,
        source: &mut Source,
        name: &str,
        depth: usize,
    ) -> Result<Self, Error> {
        let width = config.hidden_size;
        let middle = config.intermediate_size;
        let mut dense = |part, shape| source.affine(&format!("{name}.{part}"), shape);
        let inputs = [
            dense("attention.self.query", [width, width])?,
            dense("attention.self.key", [width, width])?,
            dense("attention.self.value", [width, width])?,
        ];
        let output = dense("attention.output.dense", [width, width])?;
        let expand = dense("intermediate.dense", [middle, width])?;
        let contract = dense("output.dense", [width, middle])?;
        let mut norm = |part| Norm::load(config, source, &format!("{name}.{part}"), width, true);
        Ok(Self {
            projections: Projections::new(config.num_attention_heads, inputs, output),
            attention_norm: norm("attention.output.LayerNorm")?,
            feed_forward: FeedForward::new(expand, contract),
            output_norm: norm("output.LayerNorm")?,
            attention_dropout: config.attention_probs_dropout_prob,
            hidden_dropout: config.hidden_dropout_prob,
            first_site: first_site(depth),
        })
    }

    pub(super) fn converted(&self, products: Products) -> Self {
        let mut layer = self.clone();
        layer.projections.set_products(products);
        layer.feed_forward.set_products(products);
        layer
    }

    /// [`Layer::forward`] with a kind of attention, which gets the queries, the keys and the values.
    pub(super) fn forward_with(
        &self,
        hidden: Tensor<2>,
        batch: &TokenBatch,
        wanted: Wanted,
        attend: impl FnOnce([Tensor<2>; 3], &AttentionLayout, Option<Dropout>) -> Tensor<2>,
    ) -> Tensor<2> {
        let mask = |rate, site| wanted.rows(batch).dropout(rate, self.first_site + site);
        let input = wanted.select(hidden.clone(), batch);
        let queries = self.projections.queries(input.clone());
        let [keys, values] = self.projections.keys_and_values(hidden);
        let layout = self.projections.layout(batch, wanted);
        let mixed = attend(
            [queries, keys, values],
            &layout,
            mask(self.attention_dropout, 0),
        );
        let change = self.projections.output(mixed);
        let attended = self
            .attention_norm
            .of_sum(change, input, mask(self.hidden_dropout, 1));
        let change = self.feed_forward.forward(attended.clone(), None);
        self.output_norm
            .of_sum(change, attended, mask(self.hidden_dropout, 2))
    }
}

impl Layer for BertLayer {
    fn forward(&self, hidden: Tensor<2>, context: &Context, wanted: Wanted) -> Tensor<2> {
        self.forward_with(
            hidden,
            context.batch,
            wanted,
            |[queries, keys, values], layout, mask| attention(queries, keys, values, layout, mask),
        )
    }

    fn with_products(&self, products: Products) -> Arc<dyn Layer> {
        Arc::new(self.converted(products))
    }
}
