//! Each family with each head, against transformers' logits from `python/reference/heads.py`.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use cvcqa_models::burn::prelude::*;
use cvcqa_models::{Backbone, Branch, Branching, MultiBranch, Parameter, Parameters, TokenBatch};
use serde::Deserialize;

#[derive(Deserialize)]
struct Reference {
    models: Vec<Model>,
}

#[derive(Deserialize)]
struct Model {
    name: String,
    config: serde_json::Value,
    weights: BTreeMap<String, (Vec<usize>, Vec<f32>)>,
    logits: Vec<f32>,
}

fn models() -> Vec<Model> {
    serde_json::from_str::<Reference>(include_str!("reference/heads.json"))
        .unwrap()
        .models
}

fn save(model: &Model, folder: &Path) -> Backbone {
    let weights = model.weights.iter().map(|(name, (shape, values))| {
        let mut weight = Parameter::new(Tensor::<1>::from_floats(&values[..], &Device::flex()));
        weight.shape = shape.clone();
        (name.clone(), weight)
    });
    weights
        .collect::<Parameters>()
        .write(&folder.join("model.safetensors"), None)
        .unwrap();
    for (file, text) in [
        ("config.json", &*model.config.to_string()),
        ("vocab.txt", "[PAD]\n[UNK]\n[CLS]\n[SEP]\n"),
        ("vocab.json", r#"{"<s>":0,"<pad>":1,"</s>":2}"#),
        ("merges.txt", "#version: 0.2\n"),
    ] {
        fs::write(folder.join(file), text).unwrap();
    }
    Backbone::open(folder.to_str().unwrap(), |_| ()).unwrap()
}

#[test]
fn every_branch_starts_with_the_logits_of_the_fine_tuned_model() {
    assert_eq!(models().len(), 12);
    for model in models() {
        let folder = tempfile::tempdir().unwrap();
        let backbone = save(&model, folder.path());
        let mut branching = Branching::new(backbone.config(), 1);
        branching.head = backbone.head().unwrap();
        let weights = MultiBranch::initial_parameters(&backbone, branching, 1, &Device::flex());
        let network = MultiBranch::new(backbone.config(), branching, &weights.unwrap()).unwrap();
        let batch = TokenBatch::new(&[backbone.tokenizer().pair(&[5, 6], &[7, 8, 5])]);

        for branch in [Branch::Robust, Branch::Shortcut(0)] {
            let logits: Vec<f32> = network.scores(branch, &batch).try_into_vec_as().unwrap();
            assert_eq!(logits.len(), model.logits.len(), "{}", model.name);
            for (actual, expected) in logits.iter().zip(&model.logits) {
                assert!(
                    (actual - expected).abs() < 1e-4,
                    "{}: {actual} against {expected}",
                    model.name
                );
            }
        }
    }
}

#[test]
fn a_classifier_that_cannot_score_options_is_explained() {
    let (mut model, folder) = (models().remove(2), tempfile::tempdir().unwrap());
    model.config["id2label"]["1"] = "joy".into();
    let refusal = save(&model, folder.path()).head().unwrap_err().to_string();
    assert!(
        refusal.contains("3 labels, and none is entailment"),
        "{refusal}"
    );

    model.config["architectures"] = serde_json::json!(["BertForTokenClassification"]);
    let refusal = save(&model, folder.path()).head().unwrap_err().to_string();
    assert!(
        refusal.contains("it has no head for question answering"),
        "{refusal}"
    );
}
