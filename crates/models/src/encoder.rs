//! What a family of encoders has to provide, and the encoder that is built from it.
//!
//! Each family is one file of this folder and implements [`Encoder`]. Inside this crate, weights have
//! canonical names, which are BERT's wherever BERT has the weight.

mod bert;
mod deberta;
mod distilbert;
mod electra;
mod embeddings;
mod layer;
mod modernbert;
mod pooler;
mod roberta;

use std::ops::Range;
use std::sync::Arc;

use burn::prelude::*;
use burn::tensor::DType;
use rayon::prelude::*;

use crate::config::{ConfigFile, DropoutSetting};
use crate::source::Source;
use crate::{BertConfig, Error, Family, Head, TokenBatch};
pub(crate) use deberta::DebertaSettings;
pub(crate) use embeddings::Embeddings;
use layer::{BertLayer, Layer, Norm};
pub(crate) use layer::{Context, Products, Wanted};
pub(crate) use modernbert::ModernBertSettings;
use pooler::Activation;
pub(crate) use pooler::HeadLayers;

/// The dropout sites outside the layers. A layer's three come after the first two.
const EMBEDDING_SITE: u32 = 0;
const CLASSIFIER_SITE: u32 = 1;
const FIRST_LAYER_SITE: u32 = 2;
const POOLER_SITE: u32 = u32::MAX;

/// The first of the three dropout sites of the layer at this depth. Graph layers number theirs from
/// the depth after the last layer.
pub(crate) fn first_site(depth: usize) -> u32 {
    FIRST_LAYER_SITE + 3 * depth as u32
}

/// A family of encoders: its configuration, the names of its weights, and its network. The provided
/// methods are BERT's.
pub(crate) trait Encoder: Sync {
    /// How the names of its classes begin in transformers, as in `BertForQuestionAnswering`.
    fn class_name(&self) -> &'static str;

    /// What a checkpoint with a head puts before the names of the encoder's weights.
    fn weight_prefix(&self) -> &'static str;

    /// The class of its tokenizer, where a checkpoint names none.
    fn tokenizer_class(&self) -> &'static str {
        "BertTokenizer"
    }

    /// Its dropout rates, other than those on hidden states and attention probabilities.
    fn dropout_settings(&self) -> &'static [DropoutSetting];

    /// Reads a `config.json`. The error names the setting that is not supported.
    fn read_config(&self, file: &mut ConfigFile) -> Result<BertConfig, String> {
        bert::read_config(file)
    }

    /// Turns a `config.json` that has BERT's settings into this family's.
    fn write_config(&self, _config: &BertConfig, _file: &mut ConfigFile) {}

    /// Refuses sizes that only this family cannot work with.
    fn validate(&self, _config: &BertConfig) -> Result<(), String> {
        Ok(())
    }

    /// The canonical names of a checkpoint's weight, given its name without the prefix. A weight has
    /// several if it serves several heads.
    fn canonical_names(&self, stored: &str, _file: &ConfigFile) -> Vec<String> {
        vec![stored.into()]
    }

    /// What transformers calls a weight of a model with this head.
    fn stored_name(&self, head: Head, canonical: &str) -> String;

    /// The rows at the start of the position embeddings that no token uses.
    fn first_position(&self, _config: &BertConfig) -> usize {
        0
    }

    /// Whether it has segment embeddings.
    fn has_token_types(&self, _config: &BertConfig) -> bool {
        true
    }

    /// How many matrices of `intermediate_size` by `hidden_size` a feed-forward block has.
    fn feed_forward_matrices(&self) -> usize {
        2
    }

    /// Loads everything below the first layer.
    fn embeddings(
        &self,
        config: &BertConfig,
        source: &mut Source,
        name: &str,
    ) -> Result<Embeddings, Error> {
        Embeddings::load(config, source, name, true)?.with_positions(config, source, name)
    }

    /// Loads the layer that has `depth` layers below it.
    fn layer(
        &self,
        config: &BertConfig,
        source: &mut Source,
        name: &str,
        depth: usize,
    ) -> Result<Arc<dyn Layer>, Error> {
        Ok(Arc::new(BertLayer::load(config, source, name, depth)?))
    }

    /// Loads the norm above the last layer, if it has one.
    fn final_norm(
        &self,
        _config: &BertConfig,
        _source: &mut Source,
        _name: &str,
    ) -> Result<Option<Norm>, Error> {
        Ok(None)
    }

    /// Loads what lies between the last hidden states and the classifier of this head.
    fn head(
        &self,
        config: &BertConfig,
        head: Head,
        source: &mut Source,
        name: &str,
    ) -> Result<HeadLayers, Error>;
}

impl Family {
    pub(crate) fn encoder(self) -> &'static dyn Encoder {
        match self {
            Self::Bert => &bert::BertEncoder,
            Self::DistilBert => &distilbert::DistilBert,
            Self::Roberta => &roberta::Roberta,
            Self::Electra => &electra::Electra,
            Self::DebertaV2 => &deberta::Deberta,
            Self::ModernBert => &modernbert::ModernBert,
        }
    }
}

/// Puts a family's prefix before the name of a weight that belongs to one of these modules.
fn with_prefix(encoder: &dyn Encoder, modules: &[&str], name: &str) -> String {
    let module = name.split('.').next().unwrap_or(name);
    if modules.contains(&module) {
        format!("{}.{name}", encoder.weight_prefix())
    } else {
        name.into()
    }
}

/// Applies pairs of (stored, canonical) parts of names, in order, to a stored name.
pub(crate) fn to_canonical(pairs: &[(&str, &str)], name: &str) -> String {
    let replace =
        |name: String, &(stored, canonical): &(&str, &str)| name.replace(stored, canonical);
    pairs.iter().fold(name.into(), replace)
}

/// Applies the same pairs to a canonical name.
fn to_stored(pairs: &[(&str, &str)], name: &str) -> String {
    let replace =
        |name: String, &(stored, canonical): &(&str, &str)| name.replace(canonical, stored);
    pairs.iter().fold(name.into(), replace)
}

/// Consecutive layers of an encoder. If they are its last, they include its final norm.
#[derive(Debug, Clone)]
pub(crate) struct Stack {
    layers: Vec<Arc<dyn Layer>>,
    final_norm: Option<Norm>,
}

impl Stack {
    /// Loads the layers at these depths, which are named `{layers}.0` onwards.
    pub(crate) fn load(
        config: &BertConfig,
        source: &mut Source,
        layers: &str,
        depths: Range<usize>,
    ) -> Result<Self, Error> {
        let encoder = config.model_type.encoder();
        let load =
            |(index, depth)| encoder.layer(config, source, &format!("{layers}.{index}"), depth);
        Ok(Self {
            layers: depths.enumerate().map(load).collect::<Result<_, _>>()?,
            final_norm: None,
        })
    }

    pub(crate) fn with_final_norm(
        self,
        config: &BertConfig,
        source: &mut Source,
        name: &str,
    ) -> Result<Self, Error> {
        let final_norm = config
            .model_type
            .encoder()
            .final_norm(config, source, name)?;
        Ok(Self { final_norm, ..self })
    }

    pub(crate) fn set_products(&mut self, products: Products) {
        let layers = self.layers.par_iter_mut();
        layers.for_each(|layer| *layer = layer.with_products(products));
    }

    /// Takes `[tokens, width]`. The last layer computes only the wanted tokens.
    pub(crate) fn forward(
        &self,
        mut hidden: Tensor<2>,
        context: &Context,
        wanted: Wanted,
    ) -> Tensor<2> {
        if let Some((last, below)) = self.layers.split_last() {
            for layer in below {
                hidden = layer.forward(hidden, context, Wanted::AllTokens);
            }
            hidden = last.forward(hidden, context, wanted);
        }
        match &self.final_norm {
            Some(norm) => norm.forward(hidden),
            None => hidden,
        }
    }
}

/// A whole encoder of any [`Family`]. [`crate::Backbone::encoder`] loads one.
#[derive(Debug, Clone)]
pub struct Bert {
    embeddings: Embeddings,
    layers: Stack,
    head: HeadLayers,
}

impl Bert {
    pub(crate) fn load(config: &BertConfig, source: &mut Source) -> Result<Self, Error> {
        let encoder = config.model_type.encoder();
        Ok(Self {
            embeddings: encoder.embeddings(config, source, "embeddings")?,
            layers: Stack::load(config, source, "encoder.layer", 0..config.num_hidden_layers)?
                .with_final_norm(config, source, "final_norm")?,
            head: encoder.head(config, Head::Sequence, source, "pooler")?,
        })
    }

    /// Returns the last hidden states, `[tokens, width]`.
    ///
    /// # Panics
    ///
    /// Panics if a sequence is longer than the model's position embeddings, or comes from another tokenizer.
    pub fn hidden_states(&self, batch: &TokenBatch) -> Tensor<2> {
        self.states(batch, Wanted::AllTokens)
    }

    /// Returns the pooler's summary of each sequence, `[sequences, width]`. Panics as
    /// [`Self::hidden_states`] does.
    pub fn pooled(&self, batch: &TokenBatch) -> Tensor<2> {
        self.head
            .features(self.states(batch, self.head.wanted()), batch)
    }

    fn states(&self, batch: &TokenBatch, wanted: Wanted) -> Tensor<2> {
        let (embedded, context) = self.embeddings.forward(batch, DType::F32);
        self.layers.forward(embedded, &context, wanted)
    }
}
