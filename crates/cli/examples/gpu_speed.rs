//! cvcqa's side of `cargo xtask bench --device`. Each mode prints a line of JSON.

use std::collections::BTreeSet;
use std::fs;
use std::path::PathBuf;
use std::time::Instant;

use anyhow::{Result, ensure};
use clap::{Parser, ValueEnum};
use cvcqa_data::{ChoiceExample, Example, Task};
use cvcqa_datasets::{
    generate_pair_sample, generate_sample, generate_select_sample, generate_span_sample,
};
use cvcqa_engine::cvcqa_models::{Backbone, BertConfig};
use cvcqa_engine::{
    Compute, Error, Event, Inference, Model, Observer, Precision, Settings, Training, TrainingData,
};
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use serde_json::{Map, Value, json};

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// With the special tokens, these make a vocabulary of BERT's size.
const WORDS: usize = 30_517;
const HEAD_WIDTH: usize = 64;
const WARM_UP_STEPS: usize = 5;

#[derive(Parser)]
struct Args {
    mode: Mode,
    /// Holds the backbones, the batches and the runs.
    #[arg(long)]
    folder: PathBuf,
    #[arg(long)]
    device: String,
    #[arg(long)]
    precision: Precision,
    #[arg(long)]
    layers: usize,
    #[arg(long)]
    heads: usize,
    /// The timed steps.
    #[arg(long)]
    steps: usize,
    #[arg(long)]
    batch_size: usize,
}

#[derive(Clone, ValueEnum)]
enum Mode {
    /// Writes a backbone with random weights, and the timed batches for PyTorch.
    Prepare,
    /// Times the way to the end of the first step.
    Start,
    /// Trains a small model for each task on the CPU and on the device, and compares the losses.
    Check,
    /// Takes CVC training steps, and leaves a run.
    Train,
    /// Answers the timed batches' questions with that run.
    Infer,
}

fn main() -> Result<()> {
    let began = Instant::now();
    let args = Args::parse();
    let compute = Compute::open(&args.device, args.precision)?;
    let result = match args.mode {
        Mode::Prepare => prepare(&args, &compute)?,
        Mode::Check => check(&args, &compute)?,
        Mode::Infer => infer(&args, &compute)?,
        Mode::Start | Mode::Train => {
            let mut steps = Steps {
                stops: matches!(args.mode, Mode::Start),
                ..Steps::default()
            };
            match start(&args, &compute)?.0.run(&mut steps) {
                Ok(_) | Err(Error::Stopped(_)) => {}
                Err(error) => return Err(error.into()),
            }
            let last = steps.ends[steps.ends.len() - 1];
            let warm = steps.ends.get(WARM_UP_STEPS - 1);
            json!({
                "device": steps.device,
                "first_step_seconds": (steps.ends[0] - began).as_secs_f64(),
                "seconds": warm.map(|&warm| (last - warm).as_secs_f64()),
            })
        }
    };
    println!("{result}");
    Ok(())
}

#[derive(Default)]
struct Steps {
    /// Whether to stop after the first.
    stops: bool,
    device: String,
    ends: Vec<Instant>,
    losses: Vec<f32>,
}

impl Observer for Steps {
    fn notify(&mut self, event: Event) {
        match event {
            Event::Compiling { device, .. } => self.device = device.into(),
            Event::Stepped { loss, .. } => {
                self.ends.push(Instant::now());
                self.losses.push(loss);
            }
            _ => {}
        }
    }

    fn wants_to_stop(&mut self) -> bool {
        self.stops
    }
}

/// Random words in about DREAM's lengths: three options, and passages of 40 to 280 tokens.
fn questions(args: &Args) -> Vec<Example> {
    let mut random = ChaCha8Rng::seed_from_u64(1);
    let mut text = |shortest: usize, longest: usize| {
        let length = random.random_range(shortest..=longest);
        let words = (0..length).map(|_| format!("w{}", random.random_range(0..WORDS)));
        Vec::from_iter(words).join(" ")
    };
    let question = |index: usize| {
        let [passage, question] = [text(40, 280), text(6, 12)];
        let options = [(); 3].map(|()| text(2, 8));
        ChoiceExample::new(
            index.to_string(),
            passage,
            question,
            options,
            Some(index % 3),
        )
        .into()
    };
    let count = (WARM_UP_STEPS + args.steps) * args.batch_size;
    (0..count).map(question).collect()
}

fn start(args: &Args, compute: &Compute) -> Result<(Training, Settings)> {
    let backbone = Backbone::open(&args.folder.join("bert").to_string_lossy(), |_| ())?;
    let mut settings = Settings::new(&backbone, Task::Choice);
    settings.max_steps = Some((WARM_UP_STEPS + args.steps) as u64);
    settings.batch_size = args.batch_size;
    settings.adaptor_examples = 1;
    if let Some(tokens) = compute.gpu_micro_batch_tokens(backbone.config()) {
        settings.micro_batch_tokens = tokens;
    }
    let data = TrainingData::new(questions(args), Vec::new());
    let run = args.folder.join("run");
    let training = Training::start(&run, settings.clone(), &backbone, &data, compute, true)?;
    Ok((training, settings))
}

fn prepare(args: &Args, compute: &Compute) -> Result<Value> {
    let config = BertConfig::new(args.layers, args.heads * HEAD_WIDTH, args.heads);
    let words = Vec::from_iter((0..WORDS).map(|word| format!("w{word}")));
    Backbone::write_random(&args.folder.join("bert"), config, &words, 1)?;
    let (training, settings) = start(args, compute)?;
    // PyTorch leaves the first batch of the file out of its time.
    let batches = training.batches_as_json();
    let batches = Vec::from_iter(items(&batches).skip(WARM_UP_STEPS - 1));
    let examples = batches[1..].iter().flat_map(|batch| examples_in(batch));
    let sequences = examples.flat_map(|example| items(&example["views"][0]));
    let tokens = sequences
        .flat_map(|sequence| items(&sequence["ids"]))
        .count();
    let file = json!({
        "model": args.folder.join("bert"),
        "shared_layers": settings.shared_layers,
        "max_length": settings.max_length,
        "batches": batches,
    });
    fs::write(args.folder.join("batches.json"), file.to_string())?;
    Ok(json!({ "tokens": tokens }))
}

fn check(args: &Args, compute: &Compute) -> Result<Value> {
    // CUDA multiplies f32 matrices in TF32, which has three more bits than bf16.
    let tolerance = if args.precision == Precision::Bf16 {
        0.05
    } else {
        0.01
    };
    let mut errors = Map::new();
    for (task, examples) in [
        (Task::Choice, generate_sample(8, 0.5, 1)),
        (Task::Span, generate_span_sample(8, 1)),
        (Task::Select, generate_select_sample(8, 0.5, 1)),
        (Task::Pair, generate_pair_sample(8, 0.5, 1)),
    ] {
        let text = String::from_iter(examples.iter().map(Example::to_json_line)).to_lowercase();
        let words = text.split(|letter: char| !letter.is_alphabetic());
        let words = BTreeSet::from_iter(words.filter(|word| !word.is_empty()));
        // At BERT's usual scale, the layers would hardly change a score.
        let mut config = BertConfig::new(2, HEAD_WIDTH, 2);
        config.initializer_range *= 5.0;
        let folder = args.folder.join(task.to_string());
        let backbone =
            Backbone::write_random(&folder.join("bert"), config, &Vec::from_iter(words), 1)?;
        let mut settings = Settings::new(&backbone, task);
        settings.max_steps = Some(4);
        settings.batch_size = 8;
        settings.learning_rate = 1e-3;
        settings.adaptor_examples = 1;
        let data = TrainingData::new(examples, Vec::new());
        let losses = |compute: &Compute| -> Result<Vec<f32>> {
            let mut steps = Steps::default();
            let run = folder.join("run");
            Training::start(&run, settings.clone(), &backbone, &data, compute, true)?
                .run(&mut steps)?;
            Ok(steps.losses)
        };
        let [expected, actual] = [losses(&Compute::cpu())?, losses(compute)?];
        let differences = expected.iter().zip(&actual).map(|(a, b)| (a - b).abs());
        let error = differences.fold(0.0, f32::max);
        ensure!(
            error < tolerance * expected[0],
            "{task}: the losses are {actual:?}, and on the CPU {expected:?}"
        );
        errors.insert(task.to_string(), error.into());
    }
    Ok(errors.into())
}

fn infer(args: &Args, compute: &Compute) -> Result<Value> {
    let model = Model::open(&args.folder.join("run"), compute)?;
    let questions = questions(args);
    let file: Value = serde_json::from_slice(&fs::read(args.folder.join("batches.json"))?)?;
    let question = |example: &Value| {
        questions
            .get(example["example"].as_u64()? as usize)
            .cloned()
    };
    let batch = |batch| Vec::from_iter(examples_in(batch).filter_map(question));
    let batches = Vec::from_iter(items(&file["batches"]).map(batch));
    for batch in &batches {
        model.predict(batch, Inference::Iv, &mut ())?;
    }
    let start = Instant::now();
    for batch in &batches[1..] {
        model.predict(batch, Inference::Iv, &mut ())?;
    }
    Ok(json!({"seconds": start.elapsed().as_secs_f64()}))
}

fn items(array: &Value) -> impl Iterator<Item = &Value> {
    array.as_array().into_iter().flatten()
}

fn examples_in(batch: &Value) -> impl Iterator<Item = &Value> {
    items(&batch["passes"]).flat_map(items)
}
