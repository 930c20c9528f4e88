//! A real DeBERTa-v3 and a real ModernBERT, against transformers' outputs from
//! `python/reference/pretrained.py`.

use std::path::Path;

use cvcqa_models::burn::prelude::*;
use cvcqa_models::{Backbone, Branch, Branching, Head, MultiBranch, TokenBatch};
use serde::Deserialize;

#[derive(Deserialize)]
struct Reference {
    texts: [String; 2],
    /// Hidden states are kept for every so many tokens, and every so many elements.
    steps: [usize; 2],
    encoders: Vec<Encoded>,
    mnli: Labelled,
}

#[derive(Deserialize)]
struct Encoded {
    model: String,
    ids: Vec<u32>,
    hidden: Vec<f32>,
}

#[derive(Deserialize)]
struct Labelled {
    model: String,
    logits: Vec<f32>,
}

#[derive(Deserialize)]
struct Pair {
    sentence1: String,
    sentence2: String,
}

fn reference() -> Reference {
    serde_json::from_str(include_str!("reference/pretrained.json")).unwrap()
}

fn assert_within(tolerance: f32, actual: &[f32], expected: &[f32], model: &str) {
    assert_eq!(actual.len(), expected.len());
    let differences = actual.iter().zip(expected).map(|(a, b)| (a - b).abs());
    let largest = differences.max_by(f32::total_cmp).unwrap();
    println!("{model}: largest difference {largest:e}");
    assert!(largest < tolerance, "{model} is off by {largest}");
}

#[test]
#[ignore = "needs hub models"]
fn tokens_and_hidden_states_are_those_of_transformers() {
    let reference = reference();
    for expected in &reference.encoders {
        let backbone = Backbone::open(&expected.model, |_| ()).unwrap();
        let texts = backbone.tokenizer().encode_all(&reference.texts).unwrap();
        let pair = backbone.tokenizer().pair(&texts[0], &texts[1]);
        assert_eq!(pair.ids(), expected.ids);

        let encoder = backbone.encoder(&Device::flex()).unwrap();
        let hidden = encoder.hidden_states(&TokenBatch::new(&[pair]));
        let hidden: Vec<f32> = hidden.try_into_vec_as().unwrap();
        let tokens = hidden.chunks(backbone.config().hidden_size);
        let kept = tokens
            .step_by(reference.steps[0])
            .flat_map(|token| token.iter().copied().step_by(reference.steps[1]));
        assert_within(
            1e-3,
            &Vec::from_iter(kept),
            &expected.hidden,
            &expected.model,
        );
    }
}

#[test]
#[ignore = "needs a hub model and CVCQA_DATA_DIR"]
fn deberta_gives_the_labels_of_transformers_on_mnli() {
    let expected = reference().mnli;
    let backbone = Backbone::open(&expected.model, |_| ()).unwrap();
    let mut branching = Branching::new(backbone.config(), 0);
    branching.head = Head::Labels;
    let weights = MultiBranch::initial_parameters(&backbone, branching, 1, &Device::flex());
    let model = MultiBranch::new(backbone.config(), branching, &weights.unwrap()).unwrap();

    let data = std::env::var("CVCQA_DATA_DIR").expect("CVCQA_DATA_DIR names the data folder");
    let lines = std::fs::read_to_string(Path::new(&data).join("mnli/dev_matched.jsonl")).unwrap();
    let tokenizer = backbone.tokenizer();
    let pairs = lines.lines().take(expected.logits.len() / 3).map(|line| {
        let pair: Pair = serde_json::from_str(line).unwrap();
        let texts = tokenizer
            .encode_all(&[pair.sentence1, pair.sentence2])
            .unwrap();
        tokenizer.pair(&texts[0], &texts[1])
    });
    let mut logits = Vec::new();
    for batch in Vec::from_iter(pairs).chunks(50) {
        let scores = model.scores(Branch::Robust, &TokenBatch::new(batch));
        logits.extend(scores.try_into_vec_as::<f32>().unwrap());
    }

    let labels = |logits: &[f32]| {
        let best = |row: &[f32]| (0..3).max_by(|&a, &b| row[a].total_cmp(&row[b]));
        Vec::from_iter(logits.chunks(3).map(best))
    };
    assert_eq!(labels(&logits), labels(&expected.logits));
    assert_within(1e-3, &logits, &expected.logits, &expected.model);
}
