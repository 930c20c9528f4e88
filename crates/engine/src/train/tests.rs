//! Training steps on a real backbone against PyTorch's, from `python/reference/training_step.py`.

use burn::prelude::*;
use cvcqa_data::{ChoiceExample, Task};
use cvcqa_models::Backbone;
use serde_json::Value;

use super::Training;
use super::data::TrainingData;
use super::trainer::{Replica, Trainer};
use crate::config::{Compute, Settings};

fn parse<T: serde::de::DeserializeOwned>(json: &Value) -> T {
    serde_json::from_value(json.clone()).unwrap()
}

/// The classifiers that the reference uses in place of random ones.
fn fixed_head(name: &str) -> Option<Vec<f32>> {
    let branch = f32::from(name.starts_with("shortcuts"));
    match name.split_once(".classifier.")?.1 {
        "weight" => Some(
            (0..128)
                .map(|index| 0.3 * (index as f32 + 1.0 + branch).sin())
                .collect(),
        ),
        _ => Some(vec![0.1]),
    }
}

#[test]
#[ignore = "needs a hub model"]
fn loss_gradients_and_updates_match_pytorch() {
    let reference: Value =
        serde_json::from_str(include_str!("../../tests/reference/training_step.json")).unwrap();
    let examples = reference["examples"]
        .as_array()
        .unwrap()
        .iter()
        .map(|json| {
            let [passage, question]: [String; 2] =
                ["passage", "question"].map(|key| parse(&json[key]));
            ChoiceExample::new(
                "",
                passage,
                question,
                parse::<Vec<String>>(&json["options"]),
                parse(&json["answer"]),
            )
            .into()
        });
    let backbone = Backbone::open("google/bert_uncased_L-2_H-128_A-2", |_| ()).unwrap();
    let mut settings = Settings::new(&backbone, Task::Choice);
    (
        settings.dropout,
        settings.learning_rate,
        settings.weight_decay,
    ) = (Some(0.0), 1e-3, 0.01);
    // So many steps that the rate hardly falls, and passes so small that gradients accumulate.
    (
        settings.max_steps,
        settings.warmup,
        settings.micro_batch_tokens,
    ) = (Some(1 << 40), 0.0, 200);
    let (folder, compute) = (tempfile::tempdir().unwrap(), Compute::cpu());
    let data = TrainingData::new(examples.collect(), Vec::new());
    let Training { job, state, .. } =
        Training::start(folder.path(), settings, &backbone, &data, &compute, false).unwrap();
    let parameters =
        state
            .parameters
            .into_iter()
            .map(|(name, parameter)| match fixed_head(&name) {
                Some(values) => (
                    name,
                    parameter.with_values(Tensor::from_floats(&values[..], &Device::flex())),
                ),
                None => (name, parameter),
            });
    let mut trainer = Trainer::new(
        Replica::new(parameters.collect()),
        0,
        job.plan().1,
        &compute,
    );
    let (objective, batch) = (job.objective(), [0, 1, 2]);
    assert!(trainer.optimiser.passes(&objective, &batch).len() > 1);

    let (loss, gradients) = trainer.gradients(&objective, &batch).unwrap();

    let mut largest = (loss - parse::<f32>(&reference["loss"])).abs();
    assert!(largest < 1e-4, "the loss is off by {largest}");
    assert_eq!(
        gradients[0].len(),
        reference["gradients"].as_object().unwrap().len()
    );
    for ((name, _), gradient) in trainer.state().parameters.iter().zip(&gradients[0]) {
        let expected = &reference["gradients"][name];
        let actual = gradient.try_to_vec_as::<f32>().unwrap();
        let norm = actual
            .iter()
            .map(|&value| f64::from(value).powi(2))
            .sum::<f64>()
            .sqrt() as f32;
        let sampled = parse::<Vec<usize>>(&expected["indices"])
            .into_iter()
            .map(|index| actual[index]);
        let pairs = sampled
            .zip(parse::<Vec<f32>>(&expected["values"]))
            .chain([(norm, parse(&expected["norm"]))]);
        for (actual, expected) in pairs {
            assert!(
                (actual - expected).abs() < 1e-4,
                "{name}: {actual} against {expected}"
            );
            largest = largest.max((actual - expected).abs());
        }
    }
    println!("largest difference in the loss and gradients: {largest:e}");

    // AdamW magnifies rounding in tiny gradients: PyTorch in f32 is itself 3e-4 from these.
    for expected in parse::<Vec<f32>>(&reference["losses_over_steps"]) {
        let loss = trainer.take_step(&objective, &batch).unwrap().loss;
        assert!(
            (loss - expected).abs() < 1e-3,
            "step {}: {loss} against {expected}",
            trainer.step
        );
    }
}
