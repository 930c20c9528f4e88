//! Everything below an encoder's first layer.

use burn::prelude::*;
use burn::tensor::DType;
use cvcqa_kernels::{Affine, dropout, linear, lookup};

use super::EMBEDDING_SITE;
use super::deberta::RelativeEmbeddings;
use super::layer::{Context, Norm};
use crate::nodes::Role;
use crate::source::Source;
use crate::{BertConfig, Error, MARKER_KINDS, TokenBatch};

/// The normalised sum of a token's embeddings. A family adds the optional parts that it has.
#[derive(Debug, Clone)]
pub(crate) struct Embeddings {
    pub(crate) words: Tensor<2>,
    /// The table of absolute positions, and the row of a sequence's first token.
    positions: Option<(Tensor<2>, u32)>,
    types: Option<Tensor<2>>,
    /// What each kind of marker adds to the separator, which stands for all of them.
    markers: Option<Tensor<2>>,
    norm: Norm,
    pub(super) dropout: f32,
    /// Widens embeddings that are narrower than the layers.
    pub(super) projection: Option<Affine<2>>,
    pub(super) relative: Option<RelativeEmbeddings>,
}

impl Embeddings {
    /// Loads the word embeddings and their norm.
    pub(super) fn load(
        config: &BertConfig,
        source: &mut Source,
        name: &str,
        has_bias: bool,
    ) -> Result<Self, Error> {
        let width = config.embedding_width();
        let shape = [config.vocab_size, width];
        Ok(Self {
            words: source.tensor(&format!("{name}.word_embeddings.weight"), shape)?,
            positions: None,
            types: None,
            markers: None,
            norm: Norm::load(
                config,
                source,
                &format!("{name}.LayerNorm"),
                width,
                has_bias,
            )?,
            dropout: config.hidden_dropout_prob,
            projection: None,
            relative: None,
        })
    }

    /// Adds absolute positions, and segment embeddings if the model has them.
    pub(super) fn with_positions(
        mut self,
        config: &BertConfig,
        source: &mut Source,
        name: &str,
    ) -> Result<Self, Error> {
        let shape = [config.max_position_embeddings, config.embedding_width()];
        let table = source.tensor(&format!("{name}.position_embeddings.weight"), shape)?;
        self.positions = Some((table, config.first_position() as u32));
        self.with_token_types(config, source, name)
    }

    /// Adds segment embeddings if the model has them.
    pub(super) fn with_token_types(
        mut self,
        config: &BertConfig,
        source: &mut Source,
        name: &str,
    ) -> Result<Self, Error> {
        if config.has_token_types() {
            let shape = [config.type_vocab_size, config.embedding_width()];
            self.types =
                Some(source.tensor(&format!("{name}.token_type_embeddings.weight"), shape)?);
        }
        Ok(self)
    }

    pub(crate) fn with_markers(self, source: &mut Source, name: &str) -> Result<Self, Error> {
        let shape = [MARKER_KINDS.into(), self.words.dims()[1]];
        let markers = Some(source.tensor(&format!("{name}.marker_embeddings.weight"), shape)?);
        Ok(Self { markers, ..self })
    }

    /// The first layer's input, `[tokens, width]` in `precision`, and what every layer reads.
    pub(crate) fn forward<'a>(
        &self,
        batch: &'a TokenBatch,
        precision: DType,
    ) -> (Tensor<2>, Context<'a>) {
        let words = lookup(self.words.clone(), &batch.ids);
        let hidden = match self.additions(batch) {
            Some(additions) => self.norm.of_sum(words, additions, None),
            None => self.norm.forward(words),
        };
        let mut hidden = dropout(
            hidden,
            batch.all_tokens.dropout(self.dropout, EMBEDDING_SITE),
        );
        if let Some(projection) = &self.projection {
            hidden = linear(hidden, projection.clone());
        }
        let context = Context {
            batch,
            precision,
            relative: self.relative.as_ref().map(|table| table.for_batch(batch)),
        };
        (hidden.cast(precision), context)
    }

    /// The sum of each token's embeddings other than its word's.
    fn additions(&self, batch: &TokenBatch) -> Option<Tensor<2>> {
        let positions = self.positions.iter().map(|(table, first)| {
            let rows = batch.positions.iter().map(|position| first + position);
            lookup(table.clone(), &Vec::from_iter(rows))
        });
        let types = self.types.iter();
        let types = types.map(|table| lookup(table.clone(), &batch.types));
        let markers = self.markers.iter().map(|markers| {
            let nothing = markers.clone().narrow(0, 0, 1).zeros_like();
            let kinds = batch.roles.iter().map(|role| match role {
                Role::Marker(kind) => u32::from(*kind),
                _ => MARKER_KINDS.into(),
            });
            let table = Tensor::cat(vec![markers.clone(), nothing], 0);
            lookup(table, &Vec::from_iter(kinds))
        });
        positions
            .chain(types)
            .chain(markers)
            .reduce(|sum, part| sum + part)
    }
}
