//! Times cvcqa and its baselines in turn, on the same DREAM batches with the same threads.

mod gpu;
mod programs;

use std::path::PathBuf;

use anyhow::{Result, ensure};
use clap::ValueEnum;
use clap::builder::ArgPredicate;

use programs::{Measurement, Program, Programs};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// Check this GPU, and time it beside PyTorch on generated batches and random weights
    #[arg(long, conflicts_with_all = ["backbone", "rounds", "baselines", "tune"])]
    device: Option<String>,
    #[command(flatten)]
    gpu: gpu::Args,
    /// A hub name
    #[arg(long, default_value = "sentence-transformers/all-MiniLM-L6-v2")]
    backbone: String,
    /// The timed batches, 40 by default with --device; others come first, to warm up
    #[arg(long, default_value_t = 4, default_value_if("device", ArgPredicate::IsPresent, "40"), value_parser = clap::value_parser!(u64).range(1..))]
    steps: u64,
    /// The questions in a batch
    #[arg(long, default_value_t = 16)]
    batch_size: usize,
    /// How often each program runs; the median counts
    #[arg(long, default_value_t = 3, value_parser = clap::value_parser!(u64).range(1..))]
    rounds: u64,
    /// The threads that each program gets
    #[arg(long, default_value_t = 2)]
    threads: usize,
    /// Only these baselines; those that train in bf16 need its instructions [default: those in f32]
    #[arg(long, alias = "peers", value_delimiter = ',')]
    baselines: Vec<Baseline>,
    /// Replaces a baseline's tunings, as in infer-onnx="--max-sequences 3"
    #[arg(long, value_name = "BASELINE=FLAGS")]
    tune: Vec<String>,
    /// The Cargo profile of our programs; dev optimises the kernels fully, and the rest less
    #[arg(long, default_value = "release")]
    profile: String,
    /// A Python that has python/requirements.txt installed
    #[arg(long, env = "CVCQA_PYTHON", default_value = "python3")]
    python: PathBuf,
}

#[derive(Clone, Copy, Debug, PartialEq, ValueEnum)]
enum Baseline {
    TrainTuned,
    TrainPaper,
    InferTorch,
    InferTorchTrimmed,
    InferOnnx,
    FirstAnswer,
    TrainF32,
    TrainTunedBf16,
    InferF32,
    InferOnnxInt8,
    InferOpenvinoInt8,
}

impl Baseline {
    /// The work, the baseline's title, and our program for the same work. A trimmed baseline computes only
    /// the first token in its last layer, as we do and transformers does not.
    fn comparison(self) -> (&'static str, &'static str, Program) {
        match self {
            Self::TrainTuned => ("CVC training", "PyTorch, tuned and trimmed", Program::Train),
            Self::TrainPaper => (
                "CVC training",
                "PyTorch as the paper ran it",
                Program::Train,
            ),
            Self::InferTorch => ("Inference", "PyTorch with SDPA", Program::Infer),
            Self::InferTorchTrimmed => ("Inference", "PyTorch with SDPA, trimmed", Program::Infer),
            Self::InferOnnx => ("Inference", "ONNX Runtime, f32, trimmed", Program::Infer),
            Self::FirstAnswer => (
                "Start to first answer",
                "Python with transformers",
                Program::FirstAnswer,
            ),
            Self::TrainF32 => ("CVC training, bf16", "cvcqa, f32", Program::TrainBf16),
            Self::TrainTunedBf16 => (
                "CVC training, bf16",
                "PyTorch, tuned and trimmed, bf16",
                Program::TrainBf16,
            ),
            Self::InferF32 => ("Inference, int8", "cvcqa, f32", Program::InferInt8),
            Self::InferOnnxInt8 => (
                "Inference, int8",
                "ONNX Runtime, dynamic int8, trimmed",
                Program::InferInt8,
            ),
            Self::InferOpenvinoInt8 => (
                "Inference, int8",
                "OpenVINO, static int8, trimmed",
                Program::InferInt8,
            ),
        }
    }

    fn program(self) -> Program {
        match self {
            Self::TrainF32 => Program::Train,
            Self::InferF32 => Program::Infer,
            other => Program::Baseline(other),
        }
    }

    /// How far an inference baseline's check may be from that of our f32.
    fn tolerance(self) -> Option<f64> {
        match self {
            Self::InferTorch | Self::InferTorchTrimmed | Self::InferOnnx => Some(1e-5),
            Self::InferOnnxInt8 | Self::InferOpenvinoInt8 => Some(1e-2),
            _ => None,
        }
    }
}

pub(crate) fn run(args: &Args) -> Result<()> {
    if let Some(device) = &args.device {
        return gpu::run(args, device);
    }
    let mut in_f32 = Baseline::value_variants().to_vec();
    in_f32.retain(|baseline| {
        !matches!(
            baseline.comparison().2,
            Program::TrainBf16 | Program::InferInt8
        )
    });
    let baselines = if args.baselines.is_empty() {
        &in_f32
    } else {
        &args.baselines
    };
    let programs = Programs::prepare(args, baselines)?;
    // Training comes first even if no baseline needs it, since it leaves the run that the others use.
    let mut order = vec![Program::Peak, Program::Train];
    for program in baselines
        .iter()
        .flat_map(|&baseline| [baseline.comparison().2, baseline.program()])
    {
        if !order.contains(&program) {
            order.push(program);
        }
    }

    let mut measured = Vec::new();
    for round in 1..=args.rounds {
        for &program in &order {
            let measurement = programs.measure(program)?;
            eprintln!(
                "round {round}: {program:?} took {:.3} s",
                measurement.seconds
            );
            measured.push((program, measurement));
        }
    }
    let all = |program, field: fn(&Measurement) -> Option<f64>| -> Vec<f64> {
        let own = measured.iter().filter(|(measured, _)| *measured == program);
        own.filter_map(|(_, measurement)| field(measurement))
            .collect()
    };
    let expected = programs.workload["check"].as_f64().unwrap_or(f64::NAN);
    for (baseline, tolerance) in baselines
        .iter()
        .filter_map(|baseline| Some((baseline, baseline.tolerance()?)))
    {
        for check in all(baseline.program(), |one| one.check) {
            ensure!(
                (check - expected).abs() < tolerance,
                "{baseline:?} computes {check} where cvcqa computes {expected}"
            );
        }
    }

    let workload = &programs.workload;
    println!(
        "{}, {} threads: {} DREAM batches of {} ({} sequences, {} tokens); medians of {} alternating runs.\n",
        args.backbone,
        args.threads,
        args.steps,
        args.batch_size,
        workload["sequences"],
        workload["tokens"],
        args.rounds
    );
    println!(
        "| Work | Baseline | cvcqa, s | Baseline, s | Speed | Range over runs | cvcqa, MiB | Baseline, MiB |"
    );
    println!("|---|---|--:|--:|--:|--:|--:|--:|");
    let seconds = |program| all(program, |one| Some(one.seconds));
    let typical = |program| median(seconds(program)).unwrap_or(f64::NAN);
    for &baseline in baselines {
        let ((work, title, ours), theirs) = (baseline.comparison(), baseline.program());
        let ratios: Vec<_> = seconds(theirs)
            .iter()
            .zip(seconds(ours))
            .map(|(theirs, ours)| theirs / ours)
            .collect();
        let [low, high] =
            [f64::min, f64::max].map(|pick| ratios.iter().copied().fold(f64::NAN, pick));
        let [our_peak, their_peak] = [ours, theirs].map(|program| {
            median(all(program, |one| one.peak_mib))
                .map_or(String::new(), |peak| format!("{peak:.0}"))
        });
        let (ours, theirs) = (typical(ours), typical(theirs));
        let ratio = theirs / ours;
        println!(
            "| {work} | {title} | {ours:.2} | {theirs:.2} | {ratio:.2}× \
             | {low:.2}–{high:.2} | {our_peak} | {their_peak} |"
        );
    }

    let rate = |flops: Option<f64>, program| flops.unwrap_or(f64::NAN) / typical(program) / 1e9;
    let step = rate(workload["flops"].as_f64(), Program::Train);
    let best = rate(median(all(Program::Peak, |one| one.flops)), Program::Peak);
    println!(
        "\nA training step does {step:.0} GFLOP/s: {:.0}% of the processor's peak of {best:.0}.",
        100.0 * step / best
    );
    Ok(())
}

fn median(mut values: Vec<f64>) -> Option<f64> {
    values.sort_by(f64::total_cmp);
    Some((values.get(values.len() / 2)? + values[(values.len() - 1) / 2]) / 2.0)
}

#[cfg(test)]
mod tests {
    #[test]
    fn medians_of_odd_even_and_no_values() {
        assert_eq!(
            [vec![9.0, 1.0, 2.0], vec![4.0, 1.0], vec![]].map(super::median),
            [Some(2.0), Some(2.5), None]
        );
    }
}
