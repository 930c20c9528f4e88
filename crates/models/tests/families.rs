//! ELECTRA, DeBERTa-v3 and ModernBERT with each head, against transformers' logits and gradients from
//! `python/reference/families.py`.

use std::fs;
use std::path::Path;

use cvcqa_models::burn::prelude::*;
use cvcqa_models::burn::tensor::activation::log_softmax;
use cvcqa_models::{
    Backbone, BertConfig, Branch, Branching, Error, Export, Family, Head, MultiBranch, Parameter,
    Parameters, Piece, PretrainingModel, Sequence, TokenBatch,
};
use serde::Deserialize;
use serde_json::{Value, json};
use tempfile::TempDir;

const ELECTRA_CHOICE: &str = "ElectraForMultipleChoice";
const DEBERTA_LABELS: &str = "DebertaV2ForSequenceClassification";
const MODERNBERT_LABELS: &str = "ModernBertForSequenceClassification";

#[derive(Deserialize)]
struct Reference {
    models: Vec<Model>,
}

#[derive(Deserialize)]
struct Model {
    config: Value,
    /// The lengths of the two texts of each pair.
    lengths: Vec<[u32; 2]>,
    logits: Vec<f32>,
    weights: Vec<Weight>,
}

#[derive(Deserialize)]
struct Weight {
    name: String,
    shape: Vec<usize>,
    gradient: Vec<f32>,
}

fn all_models() -> Vec<Model> {
    let reference: Reference =
        serde_json::from_str(include_str!("reference/families.json")).unwrap();
    assert_eq!(reference.models.len(), 14);
    reference.models
}

/// All but the model that reads 8,192 tokens.
fn models() -> impl Iterator<Item = Model> {
    all_models()
        .into_iter()
        .filter(|model| model.lengths[0][0] < 100)
}

fn model(class: &str) -> Model {
    models().find(|model| model.class() == class).unwrap()
}

impl Model {
    fn class(&self) -> &str {
        self.config["architectures"][0].as_str().unwrap()
    }

    fn head(&self) -> Head {
        match self.class().split_once("For").unwrap().1 {
            "QuestionAnswering" => Head::Span,
            "MultipleChoice" => Head::Sequence,
            _ => Head::Labels,
        }
    }

    /// The weights of the Python script's generator, under transformers' names.
    fn stored_weights(&self) -> Parameters {
        let mut state = 1_u32;
        let mut next = || {
            state = state.wrapping_mul(1_103_515_245).wrapping_add(12_345);
            (((state >> 16) % 129) as f32 - 64.0) / 64.0
        };
        let weights = self.weights.iter().map(|weight| {
            let values = Vec::from_iter(weight.gradient.iter().map(|_| next()));
            let mut parameter =
                Parameter::new(Tensor::<1>::from_floats(&values[..], &Device::flex()));
            parameter.shape = weight.shape.clone();
            (weight.name.clone(), parameter)
        });
        weights.collect()
    }

    fn save(&self) -> TempDir {
        let folder = tempfile::tempdir().unwrap();
        let weights = folder.path().join("model.safetensors");
        self.stored_weights().write(&weights, None).unwrap();
        for (file, text) in [
            ("config.json", &*self.config.to_string()),
            ("vocab.txt", "[PAD]\n[UNK]\n[CLS]\n[SEP]\n"),
            (
                "tokenizer_config.json",
                r#"{"tokenizer_class": "BertTokenizer"}"#,
            ),
        ] {
            fs::write(folder.path().join(file), text).unwrap();
        }
        folder
    }

    fn load_from(&self, folder: &Path) -> Loaded {
        let backbone = open(folder).unwrap();
        let mut branching = Branching::new(backbone.config(), 1);
        branching.head = self.head();
        let text =
            |length| Vec::from_iter((0..length).map(|place| 5 + (place * place / 3 + length) % 7));
        let pair =
            |&[first, second]: &[u32; 2]| backbone.tokenizer().pair(&text(first), &text(second));
        Loaded {
            weights: MultiBranch::initial_parameters(&backbone, branching, 1, &Device::flex())
                .unwrap(),
            pairs: self.lengths.iter().map(pair).collect(),
            config: backbone.config().clone(),
            branching,
            backbone,
        }
    }

    fn load(&self) -> Loaded {
        self.load_from(self.save().path())
    }
}

struct Loaded {
    backbone: Backbone,
    config: BertConfig,
    branching: Branching,
    weights: Parameters,
    pairs: Vec<Sequence>,
}

impl Loaded {
    fn network(&self) -> MultiBranch {
        MultiBranch::new(&self.config, self.branching, &self.weights).unwrap()
    }

    fn batch(&self) -> TokenBatch {
        TokenBatch::new(&self.pairs)
    }

    fn logits(&self, batch: &TokenBatch) -> Vec<f32> {
        values(self.network().scores(Branch::Robust, batch))
    }

    /// The gradients that exist, of the cross-entropy of the first of a branch's logits.
    fn gradients(&self, branch: Branch, adjust: fn(MultiBranch) -> MultiBranch) -> Parameters {
        let tracked = self.weights.map(|values| values.autodiff().require_grad());
        let network = adjust(MultiBranch::new(&self.config, self.branching, &tracked).unwrap());
        let logits = network.scores(branch, &self.batch());
        gradients_of(-log_softmax(logits, 0).narrow(0, 0, 1), tracked)
    }

    fn export(&self, weights: &Parameters) -> TempDir {
        let export = Export::new(
            &self.config,
            self.branching,
            weights,
            self.backbone.tokenizer(),
        );
        let folder = tempfile::tempdir().unwrap();
        for name in Export::FILES {
            export.write(name, &folder.path().join(name)).unwrap();
        }
        folder
    }
}

fn gradients_of(loss: Tensor<1>, tracked: Parameters) -> Parameters {
    let gradients = loss.backward();
    let gradient = |weight: Parameter| Some(weight.with_values(weight.values.grad(&gradients)?));
    let named = tracked.into_iter();
    named
        .filter_map(|(name, weight)| Some((name, gradient(weight)?)))
        .collect()
}

fn open(folder: &Path) -> Result<Backbone, Error> {
    Backbone::open(folder.to_str().unwrap(), |_| ())
}

fn values(tensor: Tensor<1>) -> Vec<f32> {
    tensor.try_into_vec_as().unwrap()
}

fn names(weights: &Parameters) -> Vec<&str> {
    weights.iter().map(|(name, _)| name).collect()
}

fn largest_difference(actual: &[f32], expected: &[f32]) -> f32 {
    assert_eq!(actual.len(), expected.len());
    let differences = actual.iter().zip(expected).map(|(a, b)| (a - b).abs());
    differences.max_by(f32::total_cmp).unwrap()
}

fn relative_error(actual: &[f32], expected: &[f32]) -> f32 {
    let error: f32 = actual
        .iter()
        .zip(expected)
        .map(|(a, b)| (a - b).powi(2))
        .sum();
    (error / expected.iter().map(|value| value * value).sum::<f32>()).sqrt()
}

#[test]
fn every_branch_starts_with_the_logits_of_transformers() {
    for model in all_models() {
        let loaded = model.load();
        let is_span = loaded.backbone.head().unwrap() == Head::Span;
        assert_eq!(is_span, model.head() == Head::Span);
        for branch in [Branch::Robust, Branch::Shortcut(0)] {
            let logits = values(loaded.network().scores(branch, &loaded.batch()));
            let difference = largest_difference(&logits, &model.logits);
            println!("{}: logits differ by {difference:e}", model.class());
            assert!(difference < 1e-4, "{}", model.class());
        }
    }
}

/// The gradients are exported as if they were weights, which also checks the names of an export.
#[test]
fn gradients_are_those_of_transformers_under_its_names() {
    for model in all_models() {
        let loaded = model.load();
        let folder = loaded.export(&loaded.gradients(Branch::Robust, |network| network));
        let path = folder.path().join("model.safetensors");
        let (gradients, _) = Parameters::read(&path, &Device::flex()).unwrap();
        assert_eq!(names(&gradients), names(&model.stored_weights()));

        let (mut actual, mut expected) = (Vec::new(), Vec::new());
        for weight in &model.weights {
            actual.extend(values(gradients.get(&weight.name).unwrap().values.clone()));
            expected.extend(&weight.gradient);
        }
        let difference = largest_difference(&actual, &expected);
        println!("{}: gradients differ by {difference:e}", model.class());
        assert!(difference < 1e-4, "{}", model.class());
    }
}

#[test]
fn a_shortcut_branch_trains_only_its_own_weights() {
    for model in models() {
        let loaded = model.load();
        let mut own = names(&loaded.weights);
        own.retain(|name| name.starts_with("shortcuts.0."));
        assert_eq!(
            names(&loaded.gradients(Branch::Shortcut(0), |network| network)),
            own
        );
    }
}

#[test]
fn an_export_and_a_stored_configuration_give_the_same_model() {
    for model in models() {
        let loaded = model.load();
        let stored = serde_json::to_string(&loaded.config).unwrap();
        assert_eq!(
            serde_json::from_str::<BertConfig>(&stored).unwrap(),
            loaded.config
        );

        let exported = model.load_from(loaded.export(&loaded.weights).path());
        assert_eq!(exported.config, loaded.config);
        assert_eq!(
            exported.logits(&exported.batch()),
            loaded.logits(&loaded.batch())
        );
    }
}

#[test]
fn logits_in_training_do_not_depend_on_the_other_sequences() {
    for mut model in models() {
        for rate in ["mlp_dropout", "attention_dropout", "embedding_dropout"] {
            model.config[rate] = 0.2.into();
        }
        let loaded = model.load();
        let logits = |pairs: &[Sequence], seeds: &[u64]| {
            loaded.logits(
                &TokenBatch::new(pairs)
                    .with_dropout(seeds)
                    .with_shared_dropout_seed(7),
            )
        };
        let apart = [
            logits(&loaded.pairs[..1], &[1]),
            logits(&loaded.pairs[1..], &[2]),
        ];
        assert_eq!(
            logits(&loaded.pairs, &[1, 2]),
            apart.concat(),
            "{}",
            model.class()
        );
        assert_ne!(
            logits(&loaded.pairs, &[1, 3]),
            apart.concat(),
            "{}",
            model.class()
        );
    }
}

#[test]
fn debertas_position_table_has_dropout_in_training_only() {
    let loaded = model(DEBERTA_LABELS).load();
    let logits = |batch: TokenBatch, seed| loaded.logits(&batch.with_shared_dropout_seed(seed));
    let training = || loaded.batch().with_dropout(&[1, 2]);
    assert_ne!(logits(training(), 1), logits(training(), 2));
    assert_eq!(logits(loaded.batch(), 1), logits(loaded.batch(), 2));
}

#[test]
fn int8_and_bf16_stay_near_f32() {
    for model in models().filter(|model| model.head() == Head::Span) {
        let loaded = model.load();
        for network in [loaded.network().in_int8(), loaded.network().in_bf16()] {
            let logits = values(network.scores(Branch::Robust, &loaded.batch()));
            let error = relative_error(&logits, &model.logits);
            assert!((1e-5..0.15).contains(&error), "{}: {error}", model.class());
        }
        let [exact, rounded] = [|network| network, MultiBranch::in_bf16].map(|adjust| {
            let gradients = loaded.gradients(Branch::Robust, adjust).into_iter();
            Vec::from_iter(gradients.flat_map(|(_, gradient)| values(gradient.values)))
        });
        let error = relative_error(&rounded, &exact);
        assert!((1e-5..0.15).contains(&error), "{}: {error}", model.class());
    }
}

#[test]
fn graph_layers_pretrain_and_export_on_every_family() {
    for class in [ELECTRA_CHOICE, DEBERTA_LABELS, MODERNBERT_LABELS] {
        let folder = model(class).save();
        let mut loaded = model(class).load_from(folder.path());
        loaded.branching = Branching::new(&loaded.config, 0);
        loaded.branching.head = Head::Nodes;
        let Loaded {
            config,
            branching,
            backbone,
            ..
        } = &loaded;
        let device = Device::flex();
        let pieces = [Piece::new(&[7, 8], Some(0)), Piece::new(&[9], Some(1))];
        let batch = TokenBatch::new(&[backbone.tokenizer().window(&[5, 6], &pieces, true)]);

        let weights =
            PretrainingModel::initial_parameters(config, Some(backbone), *branching, 1, &device)
                .unwrap();
        let tracked = weights.map(|values| values.autodiff().require_grad());
        let logits = PretrainingModel::new(config, *branching, &tracked)
            .unwrap()
            .forward(&batch, &[1]);
        let loss =
            logits.words.unwrap().sum() + logits.questions.sum() + logits.nodes.clone().sum();
        assert_eq!(
            names(&gradients_of(loss, tracked)),
            names(&weights),
            "{class}"
        );

        let folder = loaded.export(&weights);
        let exported = open(folder.path()).unwrap();
        let weights = MultiBranch::initial_parameters(&exported, *branching, 2, &device).unwrap();
        let network = MultiBranch::new(exported.config(), *branching, &weights).unwrap();
        assert_eq!(
            values(network.scores(Branch::Robust, &batch)),
            values(logits.nodes),
            "{class}"
        );
    }
}

#[test]
fn a_random_backbone_can_be_of_any_family() {
    use Family::*;
    for family in [Bert, DistilBert, Roberta, Electra, DebertaV2, ModernBert] {
        let folder = tempfile::tempdir().unwrap();
        let mut config = BertConfig::new(2, 8, 2);
        config.model_type = family;
        let backbone = Backbone::write_random(folder.path(), config, &["rain"], 1).unwrap();
        assert_eq!(backbone.config().model_type, family);
        assert!(backbone.has_pooler());
        let batch = TokenBatch::new(&[backbone.tokenizer().pair(&[5], &[5])]);
        let encoder = backbone.encoder(&Device::flex()).unwrap();
        assert_eq!(encoder.pooled(&batch).dims(), [1, 8]);
    }
}

#[test]
fn modernberts_settings_are_read_in_the_form_of_transformers_4_too() {
    let mut model = model(MODERNBERT_LABELS);
    let expected = model.load().config;
    let config = model.config.as_object_mut().unwrap();
    config.remove("layer_types").unwrap();
    config.remove("rope_parameters").unwrap();
    model.config["global_attn_every_n_layers"] = 2.into();
    model.config["global_rope_theta"] = 400.into();
    model.config["local_rope_theta"] = 20.into();
    assert_eq!(model.load().config, expected);
}

#[test]
fn unsupported_settings_are_refused_by_name() {
    let scaled = json!({"rope_type": "yarn", "factor": 2.0});
    let all_local = json!([
        "sliding_attention",
        "sliding_attention",
        "sliding_attention"
    ]);
    let cases = [
        (ELECTRA_CHOICE, "hidden_act", json!("relu")),
        (ELECTRA_CHOICE, "summary_type", json!("mean")),
        (ELECTRA_CHOICE, "summary_use_proj", json!(false)),
        (ELECTRA_CHOICE, "summary_activation", json!("tanh")),
        (
            ELECTRA_CHOICE,
            "position_embedding_type",
            json!("relative_key"),
        ),
        (ELECTRA_CHOICE, "embedding_size", json!(0)),
        (ELECTRA_CHOICE, "is_decoder", json!(true)),
        (ELECTRA_CHOICE, "pruned_heads", json!({"0": [1]})),
        (ELECTRA_CHOICE, "quantization_config", json!({"bits": 4})),
        (ELECTRA_CHOICE, "classifier_dropout", json!("high")),
        (DEBERTA_LABELS, "conv_kernel_size", json!(3)),
        (DEBERTA_LABELS, "relative_attention", json!(false)),
        (DEBERTA_LABELS, "position_biased_input", json!(true)),
        (DEBERTA_LABELS, "share_att_key", json!(false)),
        (DEBERTA_LABELS, "pos_att_type", json!(["c2p"])),
        (DEBERTA_LABELS, "norm_rel_ebd", json!("none")),
        (DEBERTA_LABELS, "pooler_hidden_act", json!("tanh")),
        (DEBERTA_LABELS, "attention_head_size", json!(8)),
        (DEBERTA_LABELS, "embedding_size", json!(4)),
        (DEBERTA_LABELS, "position_buckets", json!(1)),
        (DEBERTA_LABELS, "position_buckets", json!(64)),
        (DEBERTA_LABELS, "num_attention_heads", json!(0)),
        (MODERNBERT_LABELS, "hidden_activation", json!("silu")),
        (
            MODERNBERT_LABELS,
            "classifier_activation",
            json!("gelu_new"),
        ),
        (MODERNBERT_LABELS, "classifier_pooling", json!("max")),
        (MODERNBERT_LABELS, "rope_scaling", scaled.clone()),
        (
            MODERNBERT_LABELS,
            "rope_parameters",
            json!({"full_attention": scaled}),
        ),
        (MODERNBERT_LABELS, "layer_types", all_local),
        (MODERNBERT_LABELS, "head_dim", json!(2)),
        (MODERNBERT_LABELS, "num_attention_heads", json!(8)),
        (MODERNBERT_LABELS, "local_attention", json!(-1)),
        (MODERNBERT_LABELS, "is_causal", json!(true)),
    ];
    for (class, key, value) in cases {
        let mut model = model(class);
        model.config[key] = value;
        let message = open(model.save().path()).expect_err(key).to_string();
        assert!(
            message.contains("config.json: ") && message.contains(key),
            "{message}"
        );
    }
}
