//! ModernBERT: pre-norm layers with rotary positions and a GeGLU, most of which attend within a
//! sliding window.

use std::sync::Arc;

use burn::prelude::*;
use burn::tensor::DType;
use cvcqa_kernels::{Affine, Rotary, attention, dropout, rotate};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::layer::{Context, FeedForward, Layer, Norm, Products, Projections, Wanted};
use super::pooler::{Activation, Pooler, Pooling};
use super::{Embeddings, Encoder, HeadLayers, first_site, to_canonical, to_stored, with_prefix};
use crate::config::{ConfigFile, DropoutSetting};
use crate::source::Source;
use crate::{BertConfig, Error, Head};

const EMBEDDING_DROPOUT: DropoutSetting = DropoutSetting::or_hidden("embedding_dropout");
const CLASSIFIER_DROPOUT: DropoutSetting = DropoutSetting::or_hidden("classifier_dropout");

/// Its names in `config.json`, with BERT's.
const SETTINGS: [(&str, &str); 4] = [
    ("norm_eps", "layer_norm_eps"),
    ("mlp_dropout", "hidden_dropout_prob"),
    ("attention_dropout", "attention_probs_dropout_prob"),
    ("hidden_activation", "hidden_act"),
];

/// Parts of its names for weights, with the canonical ones.
const NAMES: [(&str, &str); 5] = [
    ("embeddings.tok_embeddings.", "embeddings.word_embeddings."),
    ("embeddings.norm.", "embeddings.LayerNorm."),
    ("layers.", "encoder.layer."),
    ("head.dense.", "pooler.dense."),
    ("head.norm.", "pooler.LayerNorm."),
];
const SPAN_NAMES: [(&str, &str); 1] = [("classifier.", "qa_outputs.")];
const MASKED_WORD_NAMES: [(&str, &str); 3] = [
    ("head.dense.", "cls.predictions.transform.dense."),
    ("head.norm.", "cls.predictions.transform.LayerNorm."),
    ("decoder.bias", "cls.predictions.bias"),
];

/// The two values in `layer_types`.
const GLOBAL: &str = "full_attention";
const LOCAL: &str = "sliding_attention";

/// The settings that only ModernBERT has, under the names and with the defaults of transformers.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct ModernBertSettings {
    /// A layer attends to all tokens if this divides its depth.
    global_attn_every_n_layers: usize,
    /// The other layers attend to the tokens within half of this.
    local_attention: usize,
    global_rope_theta: f32,
    local_rope_theta: f32,
    norm_bias: bool,
    attention_bias: bool,
    mlp_bias: bool,
    classifier_bias: bool,
    classifier_activation: Activation,
    classifier_pooling: ClassifierPooling,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
enum ClassifierPooling {
    Cls,
    Mean,
}

impl Default for ModernBertSettings {
    fn default() -> Self {
        Self {
            global_attn_every_n_layers: 3,
            local_attention: 128,
            global_rope_theta: 160_000.0,
            local_rope_theta: 10_000.0,
            norm_bias: false,
            attention_bias: false,
            mlp_bias: false,
            classifier_bias: false,
            classifier_activation: Activation::Gelu,
            classifier_pooling: ClassifierPooling::Cls,
        }
    }
}

impl ModernBertSettings {
    /// Reads both the settings of transformers 4 and those that replace them in transformers 5.
    fn read(file: &ConfigFile) -> Result<Self, String> {
        let mut settings: Self = file.settings()?;
        if let Some(radius) = file.get::<usize>("sliding_window")? {
            settings.local_attention = radius.saturating_mul(2);
        }
        if let Some(types) = file.get::<Vec<String>>("layer_types")? {
            settings.global_attn_every_n_layers = global_period(&types)?;
        }

        let scaling = file.get::<Value>("rope_scaling")?.unwrap_or_default();
        let parameters = file.get::<Value>("rope_parameters")?.unwrap_or_default();
        for (kind, base) in [
            (GLOBAL, &mut settings.global_rope_theta),
            (LOCAL, &mut settings.local_rope_theta),
        ] {
            for (key, rope) in [
                ("rope_parameters", &parameters[kind]),
                ("rope_scaling", &scaling),
            ] {
                let rope_type = rope.get("rope_type").or(rope.get("type"));
                if let Some(found) = rope_type.filter(|&found| found != "default") {
                    return Err(format!(
                        "{key} has the rope_type {found}, and only \"default\" is supported"
                    ));
                }
                if let Some(theta) = rope.get("rope_theta") {
                    *base = f32::deserialize(theta).map_err(|cause| format!("{key}: {cause}"))?;
                }
            }
        }
        Ok(settings)
    }
}

/// How many layers apart the global ones are.
fn global_period(layer_types: &[String]) -> Result<usize, String> {
    let local_layers = layer_types.iter().skip(1).take_while(|&kind| kind == LOCAL);
    let period = 1 + local_layers.count();
    let expected = |depth: usize| {
        if depth.is_multiple_of(period) {
            GLOBAL
        } else {
            LOCAL
        }
    };
    match (0..layer_types.len()).find(|&depth| layer_types[depth] != expected(depth)) {
        Some(depth) => Err(format!(
            "layer_types has {:?} for layer {depth}, and only a global first layer that repeats at even intervals is supported",
            layer_types[depth]
        )),
        None => Ok(period),
    }
}

pub(super) struct ModernBert;

impl Encoder for ModernBert {
    fn class_name(&self) -> &'static str {
        "ModernBert"
    }

    fn weight_prefix(&self) -> &'static str {
        "model"
    }

    fn tokenizer_class(&self) -> &'static str {
        "PreTrainedTokenizerFast"
    }

    fn dropout_settings(&self) -> &'static [DropoutSetting] {
        &[EMBEDDING_DROPOUT, CLASSIFIER_DROPOUT]
    }

    fn read_config(&self, file: &mut ConfigFile) -> Result<BertConfig, String> {
        file.set_defaults(json!({
            "vocab_size": 50_368,
            "intermediate_size": 1152,
            "num_hidden_layers": 22,
            "max_position_embeddings": 8192,
            "pad_token_id": 50_283,
            "norm_eps": 1e-5,
            "mlp_dropout": 0.0,
            "attention_dropout": 0.0,
            "embedding_dropout": 0.0,
            "classifier_dropout": 0.0,
        }));
        file.require("hidden_activation", "gelu")?;
        for (own, usual) in SETTINGS {
            file.rename(own, usual);
        }
        file.set("type_vocab_size", 0);
        let mut config = file.common_settings()?;
        if let Some(head_width) = config.hidden_size.checked_div(config.num_attention_heads) {
            file.require("head_dim", head_width)?;
        }
        config.modernbert = Some(ModernBertSettings::read(file)?);
        Ok(config)
    }

    fn write_config(&self, config: &BertConfig, file: &mut ConfigFile) {
        for (own, usual) in SETTINGS {
            file.rename(usual, own);
        }
        file.remove("type_vocab_size");
        file.set_defaults(json!(config.modernbert.unwrap_or_default()));
    }

    fn validate(&self, config: &BertConfig) -> Result<(), String> {
        let settings = config.modernbert.unwrap_or_default();
        let head_width = config.hidden_size / config.num_attention_heads;
        let bases = [settings.global_rope_theta, settings.local_rope_theta];
        if settings.global_attn_every_n_layers == 0 {
            Err("global_attn_every_n_layers is 0".into())
        } else if let Some(base) = bases
            .iter()
            .find(|base| !(base.is_finite() && **base > 0.0))
        {
            Err(format!("a rope_theta is {base}, but must be above 0"))
        } else if !head_width.is_multiple_of(2) {
            Err(format!(
                "hidden_size / num_attention_heads is {head_width}, but rotary positions need an even number"
            ))
        } else {
            Ok(())
        }
    }

    fn canonical_names(&self, stored: &str, file: &ConfigFile) -> Vec<String> {
        let name = to_canonical(&NAMES, stored);
        match file.class() {
            // Only the class tells a head for spans from a classifier with two labels.
            Some(class) if class.ends_with("QuestionAnswering") => {
                vec![to_canonical(&SPAN_NAMES, &name)]
            }
            // As in transformers, a new classifier starts on the masked-word head's dense layer.
            Some("ModernBertForMaskedLM") if !stored.contains("layers.") => {
                vec![name, to_canonical(&MASKED_WORD_NAMES, stored)]
            }
            _ => vec![name],
        }
    }

    fn stored_name(&self, _: Head, canonical: &str) -> String {
        let name = to_stored(&NAMES, &to_stored(&SPAN_NAMES, canonical));
        with_prefix(self, &["embeddings", "layers", "final_norm"], &name)
    }

    fn has_token_types(&self, _: &BertConfig) -> bool {
        false
    }

    fn feed_forward_matrices(&self) -> usize {
        3
    }

    fn embeddings(
        &self,
        config: &BertConfig,
        source: &mut Source,
        name: &str,
    ) -> Result<Embeddings, Error> {
        let has_bias = config.modernbert.unwrap_or_default().norm_bias;
        let mut embeddings = Embeddings::load(config, source, name, has_bias)?;
        embeddings.dropout = config.dropout(EMBEDDING_DROPOUT);
        Ok(embeddings)
    }

    fn layer(
        &self,
        config: &BertConfig,
        source: &mut Source,
        name: &str,
        depth: usize,
    ) -> Result<Arc<dyn Layer>, Error> {
        Ok(Arc::new(ModernBertLayer::load(
            config, source, name, depth,
        )?))
    }

    fn final_norm(
        &self,
        config: &BertConfig,
        source: &mut Source,
        name: &str,
    ) -> Result<Option<Norm>, Error> {
        load_norm(config, source, name).map(Some)
    }

    fn head(
        &self,
        config: &BertConfig,
        head: Head,
        source: &mut Source,
        name: &str,
    ) -> Result<HeadLayers, Error> {
        let settings = config.modernbert.unwrap_or_default();
        let pooling = match (head, settings.classifier_pooling) {
            (Head::Nodes, _) => return Ok(HeadLayers::NONE),
            (Head::Span | Head::Tags, _) => Pooling::None,
            (Head::Sequence | Head::Labels, ClassifierPooling::Cls) => Pooling::FirstToken,
            (Head::Sequence | Head::Labels, ClassifierPooling::Mean) => Pooling::Mean,
        };
        let shape = [config.hidden_size; 2];
        let (weight, bias) =
            source.weight_and_bias(&format!("{name}.dense"), shape, settings.classifier_bias)?;
        let pooler = Pooler {
            dense: Affine::new(weight, bias),
            activation: settings.classifier_activation,
            norm: Some(load_norm(config, source, &format!("{name}.LayerNorm"))?),
        };
        Ok(HeadLayers {
            pooling,
            pooler_dropout: 0.0,
            pooler: Some(pooler),
            classifier_dropout: config.dropout(CLASSIFIER_DROPOUT),
        })
    }
}

fn load_norm(config: &BertConfig, source: &mut Source, name: &str) -> Result<Norm, Error> {
    let has_bias = config.modernbert.unwrap_or_default().norm_bias;
    Norm::load(config, source, name, config.hidden_size, has_bias)
}

#[derive(Debug, Clone)]
struct ModernBertLayer {
    /// The first layer has none, since it follows the embeddings' norm.
    attention_norm: Option<Norm>,
    projections: Projections,
    feed_forward_norm: Norm,
    feed_forward: FeedForward,
    /// How far a token attends in each direction, unless the layer is global.
    window: Option<usize>,
    rope_theta: f32,
    head_width: usize,
    attention_dropout: f32,
    feed_forward_dropout: f32,
    first_site: u32,
}

impl ModernBertLayer {
    fn load(
        config: &BertConfig,
        source: &mut Source,
        name: &str,
        depth: usize,
    ) -> Result<Self, Error> {
        let settings = config.modernbert.unwrap_or_default();
        let width = config.hidden_size;
        let units = config.intermediate_size;
        let mut dense = |part, shape, has_bias| {
            source.weight_and_bias(&format!("{name}.{part}"), shape, has_bias)
        };
        let (weight, bias) = dense(
            "attn.Wqkv",
            [width.saturating_mul(3), width],
            settings.attention_bias,
        )?;
        let inputs = [0, width, 2 * width].map(|first| {
            Affine::new(
                weight.clone().narrow(0, first, width),
                bias.clone().narrow(0, first, width),
            )
        });
        let [output, expand, contract] = [
            dense("attn.Wo", [width, width], settings.attention_bias)?,
            dense(
                "mlp.Wi",
                [units.saturating_mul(2), width],
                settings.mlp_bias,
            )?,
            dense("mlp.Wo", [width, units], settings.mlp_bias)?,
        ]
        .map(|(weight, bias)| Affine::new(weight, bias));

        let mut norm = |part| load_norm(config, source, &format!("{name}.{part}"));
        let is_global = depth.is_multiple_of(settings.global_attn_every_n_layers);
        Ok(Self {
            attention_norm: (depth > 0).then(|| norm("attn_norm")).transpose()?,
            projections: Projections::new(config.num_attention_heads, inputs, output),
            feed_forward_norm: norm("mlp_norm")?,
            feed_forward: FeedForward::gated(expand, contract),
            window: (!is_global).then_some(settings.local_attention / 2),
            rope_theta: if is_global {
                settings.global_rope_theta
            } else {
                settings.local_rope_theta
            },
            head_width: width / config.num_attention_heads,
            attention_dropout: config.attention_probs_dropout_prob,
            feed_forward_dropout: config.hidden_dropout_prob,
            first_site: first_site(depth),
        })
    }

    /// What attention adds to the wanted tokens, given the normalised states of all tokens.
    fn attend(&self, normalised: Tensor<2>, context: &Context, wanted: Wanted) -> Tensor<2> {
        let batch = context.batch;
        let mask = |site| {
            wanted
                .rows(batch)
                .dropout(self.attention_dropout, self.first_site + site)
        };
        let rotary = Rotary::new(self.rope_theta, self.head_width, &batch.all_tokens.packing);
        let mut queries = self
            .projections
            .queries(wanted.select(normalised.clone(), batch));
        // First tokens are at position 0, where every angle is 0.
        if wanted == Wanted::AllTokens {
            queries = rotate(queries, &rotary);
        }
        let [keys, values] = self.projections.keys_and_values(normalised);
        let mut layout = self.projections.layout(batch, wanted);
        if let Some(radius) = self.window {
            layout = layout.with_window(radius);
        }
        let mixed = attention(queries, rotate(keys, &rotary), values, &layout, mask(0));
        dropout(self.projections.output(mixed), mask(1))
    }
}

impl Layer for ModernBertLayer {
    /// The residual stream stays `f32` in any precision: no norm bounds it, and its largest elements
    /// would swallow a layer's contribution in `bf16`.
    fn forward(&self, hidden: Tensor<2>, context: &Context, wanted: Wanted) -> Tensor<2> {
        let hidden = hidden.cast(DType::F32);
        let normalised = match &self.attention_norm {
            Some(norm) => norm.forward(hidden.clone()),
            None => hidden.clone(),
        };
        let change = self.attend(normalised.cast(context.precision), context, wanted);
        let attended = change.cast(DType::F32) + wanted.select(hidden, context.batch);

        let normalised = self.feed_forward_norm.forward(attended.clone());
        let rows = wanted.rows(context.batch);
        let mask = rows.dropout(self.feed_forward_dropout, self.first_site + 2);
        let change = self
            .feed_forward
            .forward(normalised.cast(context.precision), mask);
        change.cast(DType::F32) + attended
    }

    fn with_products(&self, products: Products) -> Arc<dyn Layer> {
        let mut layer = self.clone();
        layer.projections.set_products(products);
        layer.feed_forward.set_products(products);
        Arc::new(layer)
    }
}
