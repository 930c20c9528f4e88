//! A loss of one's own, through the public interface alone: a focal loss that learns least from the
//! questions that a model can answer without reading them.
//!
//! `cargo run --release -p cvcqa-engine --example focal_loss -- RUN [BACKBONE]`

use std::error::Error;
use std::path::Path;

use cvcqa_engine::cvcqa_attacks::Attack;
use cvcqa_engine::cvcqa_cvc::burn::prelude::*;
use cvcqa_engine::cvcqa_cvc::{Loss, LossInput, Needs};
use cvcqa_engine::cvcqa_data::Task;
use cvcqa_engine::cvcqa_models::Backbone;
use cvcqa_engine::{
    Bias, Compute, Evaluation, Method, Model, Report, Settings, Training, TrainingData, View,
};

const TINY: &str = "google/bert_uncased_L-2_H-128_A-2";

/// (1 − b)^γ · CE(p), where b is the bias model's probability of the gold option.
#[derive(Debug)]
struct DebiasedFocal {
    gamma: f32,
}

impl Loss for DebiasedFocal {
    fn needs(&self) -> Needs {
        let mut needs = Needs::default();
        needs.bias = true;
        needs
    }

    fn per_row(&self, input: &LossInput) -> Tensor<1> {
        let log_bias = input.log_biases().remove(0);
        let surprise = input.logits.slots.cross_entropy(log_bias, &input.gold);
        let doubt = -(-surprise).exp() + 1.0;
        doubt.powf_scalar(self.gamma) * input.cross_entropy()
    }
}

fn train(run: &Path, backbone: &Backbone, questions: usize) -> Result<Report, Box<dyn Error>> {
    let generated = |seed| cvcqa_datasets::generate_sample(questions, 0.85, seed);
    let (data, compute) = (
        TrainingData::new(generated(1), generated(2)),
        Compute::cpu(),
    );
    let mut settings = Settings::new(backbone, Task::Choice);
    settings.method = Method::Custom;
    settings.bias = Some(Bias::View(View::NO_QUESTION));

    Training::start(run, settings, backbone, &data, &compute, false)?
        .with_loss(DebiasedFocal { gamma: 2.0 })?
        .run(&mut ())?;

    let mut evaluation = Evaluation::new("generated");
    evaluation.attacks = Attack::for_task(Task::Choice).into();
    Ok(evaluation.run(&Model::open(run, &compute)?, &generated(3), &mut ())?)
}

fn main() -> Result<(), Box<dyn Error>> {
    let mut arguments = std::env::args().skip(1);
    let run = arguments.next().ok_or("give a folder for the run")?;
    let backbone = Backbone::open(&arguments.next().unwrap_or(TINY.into()), |_| ())?;
    for row in train(run.as_ref(), &backbone, 400)?.results {
        println!("{:10} {:.1}", row.set, row.metrics.values["accuracy"]);
    }
    Ok(())
}

#[test]
fn it_trains_its_bias_model_and_then_itself() {
    let folder = tempfile::tempdir().unwrap();
    let config = cvcqa_engine::cvcqa_models::BertConfig::new(2, 8, 1);
    let backbone =
        Backbone::write_random(&folder.path().join("bert"), config, &["the"], 0).unwrap();
    let report = train(&folder.path().join("run"), &backbone, 8).unwrap();
    assert_eq!(report.results[0].method, Some(Method::Custom));
    assert!(folder.path().join("run/bias-model/summary.json").exists());
}
