//! A fine-tuned RoBERTa against transformers, from `python/reference/squad2.py`.

use cvcqa_data::Split;
use cvcqa_datasets::Store;
use cvcqa_models::Backbone;
use serde::Deserialize;

use super::{Body, Model};
use crate::Stage;
use crate::config::Compute;
use crate::predict::forward::requests;
use crate::predict::inference::Inference;

#[derive(Deserialize)]
struct Reference {
    model: String,
    examples: Vec<Expected>,
}

#[derive(Deserialize)]
struct Expected {
    id: String,
    /// The start and end logits, in ten-thousandths.
    logits: [Vec<f32>; 2],
    abstains: bool,
}

#[test]
#[ignore = "needs a hub model, and the real data sets in CVCQA_DATA_DIR"]
fn roberta_gives_transformers_logits_and_abstains_on_the_same_questions() {
    let reference: Reference =
        serde_json::from_str(include_str!("../../../tests/reference/squad2.json")).unwrap();
    let dev = Store::from_env().open("squad2", None, &mut |_| ()).unwrap();
    let mut examples = dev.read(Split::Valid).unwrap().examples;
    examples.retain(|example| {
        reference
            .examples
            .iter()
            .any(|expected| expected.id == example.id())
    });
    assert_eq!(examples.len(), 200);
    let backbone = Backbone::open(&reference.model, |_| ()).unwrap();
    let model = Model::fine_tuned(&backbone, &Compute::cpu()).unwrap();

    let Body::Network(network) = &model.body else {
        panic!("it has weights")
    };
    let encoded = network.preprocessor.encode_all(&examples, &[]).unwrap();
    let requests = requests(model.settings(), &encoded, false);
    let logits = network
        .forward(false)
        .score(&requests, Stage::Prediction, &mut ())
        .unwrap();
    let predictions = network
        .decoder(&model, Inference::Ct)
        .predict(&encoded, &logits)
        .unwrap();

    let mut largest = 0.0_f32;
    for ((expected, rows), prediction) in reference
        .examples
        .iter()
        .zip(&logits[0].logits)
        .zip(predictions)
    {
        let abstains = prediction.as_span().unwrap().best().range.is_none();
        assert_eq!(
            (abstains, rows[0].len()),
            (expected.abstains, expected.logits[0].len()),
            "{}",
            expected.id
        );
        for (actual, expected) in rows.concat().into_iter().zip(expected.logits.concat()) {
            largest = largest.max((actual - expected / 1e4).abs());
        }
    }
    println!(
        "largest difference {largest:e}; {:?}",
        network.preprocessor.truncation_stats(&encoded)
    );
    assert!(largest < 1e-3, "a logit is off by {largest}");
}
