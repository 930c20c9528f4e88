//! cvcqa's side of `cargo xtask bench`. It drives the engine as the `cvcqa` binary does, and prints
//! a line of JSON like the baselines'.

use std::fs;
use std::hint::black_box;
use std::path::PathBuf;
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use clap::{Parser, ValueEnum};
use cvcqa_data::{Example, Split, Task};
use cvcqa_datasets::Store;
use cvcqa_engine::cvcqa_models::burn::prelude::*;
use cvcqa_engine::cvcqa_models::{Backbone, BertConfig, Family, Sequence, TokenBatch};
use cvcqa_engine::{
    Compute, Event, Inference, Model, Observer, Precision, Settings, Training, TrainingData,
};
use pulp::{Arch, Simd, WithSimd};
use serde_json::{Value, json};

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

#[derive(Parser)]
struct Args {
    mode: Mode,
    /// Holds the batches, the question and the run.
    #[arg(long)]
    folder: PathBuf,
    #[arg(long)]
    backbone: String,
    /// The timed steps; one more comes first, to warm up.
    #[arg(long)]
    steps: u64,
    #[arg(long)]
    batch_size: usize,
    #[arg(long, default_value_t = 2)]
    threads: usize,
    /// Where `train` and `infer` run. On a GPU, they warm up on all the batches.
    #[arg(long, default_value = "cpu")]
    device: String,
    #[arg(long, default_value = "f32")]
    precision: Precision,
    #[arg(long)]
    micro_batch_tokens: Option<usize>,
}

impl Args {
    fn compute(&self) -> Result<Compute> {
        let compute = Compute::open(&self.device, self.precision)?;
        ensure!(
            compute.precision() == self.precision,
            "this processor has no {} instructions",
            self.precision
        );
        Ok(compute)
    }
}

#[derive(Clone, ValueEnum)]
enum Mode {
    /// Writes the batches and one question for the baselines.
    Prepare,
    /// Takes CVC training steps, and leaves a run.
    Train,
    /// Answers the batches' questions with that run, tokenising included.
    Infer,
    /// Finds the processor's rate of multiply-adds on registers, which no matrix product can pass.
    Peak,
}

fn main() -> Result<()> {
    let args = Args::parse();
    rayon::ThreadPoolBuilder::new()
        .num_threads(args.threads)
        .build_global()?;
    let mut result = match args.mode {
        Mode::Prepare => prepare(&args)?,
        Mode::Train => train(&args)?,
        Mode::Infer => infer(&args)?,
        Mode::Peak => peak(args.threads),
    };
    result["peak_mib"] = peak_mib()?.into();
    println!("{result}");
    Ok(())
}

fn dream() -> Result<Vec<Example>> {
    Ok(Store::from_env()
        .open("dream", None, &mut |_| ())?
        .read(Split::Train)?
        .into_valid()?
        .examples)
}

fn start(args: &Args) -> Result<(Training, Settings, BertConfig)> {
    let backbone = Backbone::open(&args.backbone, |_| ())?;
    let mut settings = Settings::new(&backbone, Task::Choice);
    (
        settings.max_steps,
        settings.batch_size,
        settings.adaptor_examples,
    ) = (Some(args.steps + 1), args.batch_size, 1);
    settings.micro_batch_tokens = args
        .micro_batch_tokens
        .unwrap_or(settings.micro_batch_tokens);
    let (run, data) = (
        args.folder.join("run"),
        TrainingData::new(dream()?, Vec::new()),
    );
    let training = Training::start(
        &run,
        settings.clone(),
        &backbone,
        &data,
        &args.compute()?,
        true,
    )?;
    Ok((training, settings, backbone.config().clone()))
}

fn prepare(args: &Args) -> Result<Value> {
    let (training, settings, config) = start(args)?;
    let batches = training.batches_as_json();
    let timed = || items(&batches).skip(1).flat_map(examples_in);
    let lengths = |view: usize| {
        timed()
            .flat_map(move |example| items(&example["views"][view]))
            .map(|sequence| items(&sequence["ids"]).count())
    };
    // A backward pass costs twice the forward one, and the shortcut has none in the shared layers.
    let flops = |view, shared_passes| -> usize {
        let each =
            lengths(view).map(|length| forward_flops(&config, settings.shared_layers, length));
        each.map(|(shared, own)| shared_passes * shared + 3 * own)
            .sum()
    };
    let mut result = json!({
        "sequences": lengths(0).count(),
        "tokens": lengths(0).sum::<usize>(),
        "flops": flops(0, 3) + flops(1, 1),
    });

    let sequences = timed().flat_map(|example| items(&example["views"][0]));
    result["check"] = mean_pooled(&args.backbone, sequences)?.into();

    let file = json!({
        "model": args.backbone,
        "shared_layers": settings.shared_layers,
        "max_length": settings.max_length,
        "batches": batches,
    });
    fs::write(args.folder.join("batches.json"), file.to_string())?;
    fs::write(
        args.folder.join("question.jsonl"),
        dream()?[0].to_json_line() + "\n",
    )?;
    Ok(result)
}

/// What the inference baselines report as `check`, by our encoder: the mean absolute pooled output.
/// Without BERT's pooler, theirs is the tanh of the first token's state.
fn mean_pooled<'a>(backbone: &str, sequences: impl Iterator<Item = &'a Value>) -> Result<f32> {
    let backbone = Backbone::open(backbone, |_| ())?;
    let pair = |sequence: &Value| -> Result<Sequence> {
        let ids: Vec<u32> = serde_json::from_value(sequence["ids"].clone())?;
        let tokenizer = backbone.tokenizer();
        // Not every family has segment ids, so the first text ends at the first separator.
        let separator = tokenizer.pair(&[], &[]).ids()[1];
        let end = ids.iter().position(|&id| id == separator);
        let end = end.context("a sequence has no separator")?;
        Ok(tokenizer.pair(&ids[1..end], &ids[end + 1..ids.len() - 1]))
    };
    let sequences = sequences.map(pair).collect::<Result<Vec<_>>>()?;
    let encoder = backbone.encoder(&Device::flex())?;
    let pooled = |sequence: &Sequence| {
        let batch = TokenBatch::new(std::slice::from_ref(sequence));
        if backbone.has_pooler() && backbone.config().model_type == Family::Bert {
            encoder.pooled(&batch)
        } else {
            encoder.hidden_states(&batch).narrow(0, 0, 1).tanh()
        }
    };
    Ok(Tensor::cat(sequences.iter().map(pooled).collect(), 0)
        .abs()
        .mean()
        .into_scalar())
}

/// The matrix arithmetic that one sequence needs in the shared layers and in a branch's own.
fn forward_flops(config: &BertConfig, shared_layers: usize, length: usize) -> (usize, usize) {
    let (width, middle) = (config.hidden_size, config.intermediate_size);
    let layer = |queries: usize| 4 * width * (length * width + queries * (width + middle + length));
    let own_whole_layers = config.num_hidden_layers - shared_layers - 1;
    (
        shared_layers * layer(length),
        own_whole_layers * layer(length) + layer(1),
    )
}

fn train(args: &Args) -> Result<Value> {
    struct Steps(Vec<Instant>);
    impl Observer for Steps {
        fn notify(&mut self, event: Event) {
            self.0
                .extend(matches!(event, Event::Stepped { .. }).then(Instant::now));
        }
    }
    let time = || -> Result<f64> {
        let mut ends = Steps(Vec::new());
        start(args)?.0.run(&mut ends)?;
        Ok((ends.0[ends.0.len() - 1] - ends.0[0]).as_secs_f64())
    };
    let warm_up = args.compute()?.is_gpu().then(time).transpose()?;
    Ok(json!({"seconds": time()?, "warm_up_seconds": warm_up}))
}

fn infer(args: &Args) -> Result<Value> {
    let (model, dream) = (
        Model::open(&args.folder.join("run"), &args.compute()?)?,
        dream()?,
    );
    let file: Value = serde_json::from_slice(&fs::read(args.folder.join("batches.json"))?)?;
    let examples = |batch| {
        examples_in(batch)
            .flat_map(|example| dream.get(example["example"].as_u64()? as usize).cloned())
    };
    let batches: Vec<Vec<_>> = items(&file["batches"])
        .map(|batch| examples(batch).collect())
        .collect();

    let warm_up = if args.compute()?.is_gpu() {
        batches.len()
    } else {
        1
    };
    for batch in &batches[..warm_up] {
        model.predict(batch, Inference::Iv, &mut ())?;
    }
    let start = Instant::now();
    for batch in &batches[1..] {
        model.predict(batch, Inference::Iv, &mut ())?;
    }
    Ok(json!({"seconds": start.elapsed().as_secs_f64()}))
}

fn peak(threads: usize) -> Value {
    const ROUNDS: usize = 20_000_000;
    /// Enough independent sums to keep the multipliers busy.
    const SUMS: usize = 12;
    struct MultiplyAdd;
    impl WithSimd for MultiplyAdd {
        type Output = usize;
        #[inline(always)]
        fn with_simd<S: Simd>(self, simd: S) -> usize {
            let factor = black_box(simd.splat_f32s(1e-9));
            let mut sums = black_box([factor; SUMS]);
            for _ in 0..ROUNDS {
                for sum in &mut sums {
                    *sum = simd.mul_add_e_f32s(factor, factor, *sum);
                }
            }
            black_box(sums.map(|sum| simd.reduce_sum_f32s(sum)));
            2 * ROUNDS * SUMS * S::F32_LANES
        }
    }
    let attempt = |_| {
        let start = Instant::now();
        let flops = rayon::broadcast(|_| Arch::new().dispatch(MultiplyAdd))[0] * threads;
        (start.elapsed(), flops)
    };
    let (time, flops) = (0..10).map(attempt).min().unwrap_or_default();
    json!({"seconds": time.as_secs_f64(), "flops": flops})
}

fn items(array: &Value) -> impl Iterator<Item = &Value> {
    array.as_array().into_iter().flatten()
}

fn examples_in(batch: &Value) -> impl Iterator<Item = &Value> {
    items(&batch["passes"]).flat_map(items)
}

fn peak_mib() -> Result<f64> {
    let status = fs::read_to_string("/proc/self/status")
        .context("peak memory is read from Linux's /proc")?;
    let kib = status
        .lines()
        .find_map(|line| line.strip_prefix("VmHWM:")?.split_whitespace().next());
    Ok(kib.context("no VmHWM")?.parse::<f64>()? / 1024.0)
}
