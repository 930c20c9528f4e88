//! DeBERTa-v3, whose `model_type` is `deberta-v2`: BERT's layers with disentangled attention.
//!
//! There are no absolute positions. One table holds an embedding for each bucket of distances, and
//! each layer projects it with its own query and key weights.
//!
//! All branches share that table, and only the robust branch trains it.

use std::sync::Arc;

use burn::prelude::*;
use cvcqa_kernels::{RelativePositions, dropout, lookup, relative_attention};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::layer::{BertLayer, Context, Layer, Norm, Products, Wanted};
use super::{Activation, Embeddings, Encoder, HeadLayers, to_canonical, to_stored, with_prefix};
use crate::batch::Rows;
use crate::config::{ConfigFile, DropoutSetting};
use crate::source::Source;
use crate::{BertConfig, Error, Head, TokenBatch};

/// The rates before and after the pooler.
const HEAD_DROPOUT: [DropoutSetting; 2] = [
    DropoutSetting::or_zero("pooler_dropout"),
    DropoutSetting::or_hidden("cls_dropout"),
];

/// Parts of its names for weights, with the canonical ones.
const NAMES: [(&str, &str); 5] = [
    ("encoder.rel_embeddings.", "embeddings.relative_embeddings."),
    ("encoder.LayerNorm.", "embeddings.relative_norm."),
    (".self.query_proj.", ".self.query."),
    (".self.key_proj.", ".self.key."),
    (".self.value_proj.", ".self.value."),
];

/// How distances are grouped into buckets. The default is that of every released DeBERTa-v3.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct DebertaSettings {
    /// The buckets in each direction. `None` gives each distance its own.
    position_buckets: Option<usize>,
    /// Longer distances share the last bucket.
    max_relative_positions: usize,
}

impl Default for DebertaSettings {
    fn default() -> Self {
        Self {
            position_buckets: Some(256),
            max_relative_positions: 512,
        }
    }
}

impl DebertaSettings {
    /// The rows of the table for each direction.
    fn span(&self) -> usize {
        self.position_buckets.unwrap_or(self.max_relative_positions)
    }

    /// The table's row for a query that lies `distance` positions after its key. Half of the buckets
    /// hold one distance each, and the others grow logarithmically.
    fn row(&self, distance: i64) -> u32 {
        let mut bucket = distance;
        if let Some(exact) = self.position_buckets.map(|buckets| buckets as i64 / 2)
            && distance.abs() > exact
        {
            // In `f32`, so that a distance on a boundary falls on the same side as in transformers.
            let log = |distance: i64| (distance as f32 / exact as f32).ln();
            let share = log(distance.abs()) / log(self.max_relative_positions as i64 - 1);
            bucket = distance.signum() * ((share * (exact - 1) as f32).ceil() as i64 + exact);
        }
        let span = self.span() as i64;
        (bucket + span).clamp(0, 2 * span - 1) as u32
    }
}

pub(super) struct Deberta;

impl Encoder for Deberta {
    fn class_name(&self) -> &'static str {
        "DebertaV2"
    }

    fn weight_prefix(&self) -> &'static str {
        "deberta"
    }

    fn tokenizer_class(&self) -> &'static str {
        "DebertaV2Tokenizer"
    }

    fn dropout_settings(&self) -> &'static [DropoutSetting] {
        &HEAD_DROPOUT
    }

    fn read_config(&self, file: &mut ConfigFile) -> Result<BertConfig, String> {
        file.set_defaults(json!({
            "vocab_size": 128_100,
            "hidden_size": 1536,
            "num_hidden_layers": 24,
            "num_attention_heads": 24,
            "intermediate_size": 6144,
            "type_vocab_size": 0,
            "layer_norm_eps": 1e-7,
            "relative_attention": false,
            "position_biased_input": true,
            "pos_att_type": null,
            "share_att_key": false,
            "norm_rel_ebd": "none",
        }));
        let mut config = file.common_settings()?;
        check_variant(file, &config)?;
        // Both settings are -1 where they are not used.
        let positive = |key| {
            let value = file.get::<i32>(key)?.filter(|&value| value > 0);
            Ok::<_, String>(value.map(|value| value as usize))
        };
        config.deberta = Some(DebertaSettings {
            position_buckets: positive("position_buckets")?,
            max_relative_positions: positive("max_relative_positions")?
                .unwrap_or(config.max_position_embeddings),
        });
        Ok(config)
    }

    fn write_config(&self, config: &BertConfig, file: &mut ConfigFile) {
        let settings = config.deberta.unwrap_or_default();
        for (key, value) in v3_settings() {
            file.set(key, value);
        }
        file.set("pos_att_type", ["p2c", "c2p"]);
        file.set(
            "position_buckets",
            settings
                .position_buckets
                .map_or(-1, |buckets| buckets as i64),
        );
        file.set("max_relative_positions", settings.max_relative_positions);
    }

    fn validate(&self, config: &BertConfig) -> Result<(), String> {
        let settings = config.deberta.unwrap_or_default();
        let longest = settings.max_relative_positions;
        if !(1..=i32::MAX as usize).contains(&longest) {
            return Err(format!(
                "max_relative_positions is {longest}, which is out of range"
            ));
        }
        match settings.position_buckets {
            Some(buckets) if buckets < 2 || buckets / 2 + 1 >= longest => Err(format!(
                "position_buckets is {buckets}, but must be at least 2, and half of it must be below the longest relative position, {}",
                longest - 1
            )),
            _ => Ok(()),
        }
    }

    fn canonical_names(&self, stored: &str, _: &ConfigFile) -> Vec<String> {
        vec![to_canonical(&NAMES, stored)]
    }

    fn stored_name(&self, _: Head, canonical: &str) -> String {
        with_prefix(
            self,
            &["embeddings", "encoder"],
            &to_stored(&NAMES, canonical),
        )
    }

    fn has_token_types(&self, config: &BertConfig) -> bool {
        config.type_vocab_size > 0
    }

    fn embeddings(
        &self,
        config: &BertConfig,
        source: &mut Source,
        name: &str,
    ) -> Result<Embeddings, Error> {
        let settings = config.deberta.unwrap_or_default();
        let width = config.hidden_size;
        let mut embeddings =
            Embeddings::load(config, source, name, true)?.with_token_types(config, source, name)?;
        let shape = [2 * settings.span(), width];
        embeddings.relative = Some(RelativeEmbeddings {
            table: source.tensor(&format!("{name}.relative_embeddings.weight"), shape)?,
            norm: Norm::load(
                config,
                source,
                &format!("{name}.relative_norm"),
                width,
                true,
            )?,
            settings,
        });
        Ok(embeddings)
    }

    fn layer(
        &self,
        config: &BertConfig,
        source: &mut Source,
        name: &str,
        depth: usize,
    ) -> Result<Arc<dyn Layer>, Error> {
        let layer = BertLayer::load(config, source, name, depth)?;
        Ok(Arc::new(DebertaLayer(layer)))
    }

    fn head(
        &self,
        config: &BertConfig,
        head: Head,
        source: &mut Source,
        name: &str,
    ) -> Result<HeadLayers, Error> {
        let dropout = HEAD_DROPOUT.map(|setting| config.dropout(setting));
        HeadLayers::load(config, head, source, name, Activation::Gelu, dropout)
    }
}

/// The settings that make transformers' class for DeBERTa-v2 compute DeBERTa-v3.
fn v3_settings() -> [(&'static str, Value); 6] {
    [
        ("hidden_act", json!("gelu")),
        ("pooler_hidden_act", json!("gelu")),
        ("relative_attention", json!(true)),
        ("position_biased_input", json!(false)),
        ("share_att_key", json!(true)),
        ("norm_rel_ebd", json!("layer_norm")),
    ]
}

/// Refuses the other networks that transformers builds from this `model_type`.
fn check_variant(file: &ConfigFile, config: &BertConfig) -> Result<(), String> {
    for (key, value) in v3_settings() {
        file.require(key, value)?;
    }
    file.require("conv_kernel_size", 0)?;
    file.require("embedding_size", config.hidden_size)?;
    file.require("pooler_hidden_size", config.hidden_size)?;
    if let Some(head_width) = config.hidden_size.checked_div(config.num_attention_heads) {
        file.require("attention_head_size", head_width)?;
    }
    // This setting is either a list or one text, such as "p2c|c2p".
    let terms = file
        .get::<Value>("pos_att_type")?
        .unwrap_or_default()
        .to_string();
    if !["c2p", "p2c"]
        .iter()
        .all(|term| terms.to_lowercase().contains(term))
    {
        return Err(format!(
            "pos_att_type is {terms}, and only \"p2c|c2p\" is supported"
        ));
    }
    Ok(())
}

/// The embeddings of relative positions, which all layers share.
#[derive(Debug, Clone)]
pub(super) struct RelativeEmbeddings {
    /// `[2 * span, width]`
    table: Tensor<2>,
    norm: Norm,
    settings: DebertaSettings,
}

/// The rows of [`RelativeEmbeddings`] that one batch can reach. Short sequences reach few, and then
/// the layers have few to project.
pub(super) struct RelativeTable {
    /// `[buckets, width]`, after the norm.
    embeddings: Tensor<2>,
    /// The row for each offset of a key from its query.
    buckets: Arc<[u32]>,
    rows: Rows,
}

impl RelativeEmbeddings {
    pub(super) fn for_batch(&self, batch: &TokenBatch) -> RelativeTable {
        let reach = batch.all_tokens.packing.longest() as i64 - 1;
        let first = self.settings.row(-reach);
        let rows = Vec::from_iter(first..=self.settings.row(reach));
        let buckets = (-reach..=reach).map(|offset| self.settings.row(-offset) - first);
        RelativeTable {
            embeddings: self.norm.forward(lookup(self.table.clone(), &rows)),
            buckets: buckets.collect(),
            rows: batch.shared_rows(&rows),
        }
    }
}

#[derive(Debug)]
struct DebertaLayer(BertLayer);

impl Layer for DebertaLayer {
    fn forward(&self, hidden: Tensor<2>, context: &Context, wanted: Wanted) -> Tensor<2> {
        let Self(layer) = self;
        let table = context
            .relative
            .as_ref()
            .expect("DeBERTa's embeddings provide the table");
        let mask = table.rows.dropout(layer.hidden_dropout, layer.first_site);
        let embeddings = dropout(table.embeddings.clone(), mask).cast(context.precision);
        let positions = RelativePositions::new(
            layer.projections.queries(embeddings.clone()),
            layer.projections.keys(embeddings),
            table.buckets.clone(),
        );
        layer.forward_with(
            hidden,
            context.batch,
            wanted,
            |[queries, keys, values], layout, mask| {
                relative_attention(queries, keys, values, positions, layout, mask)
            },
        )
    }

    fn with_products(&self, products: Products) -> Arc<dyn Layer> {
        Arc::new(Self(self.0.converted(products)))
    }
}
