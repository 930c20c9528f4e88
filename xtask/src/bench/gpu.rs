//! Checks a GPU against the CPU, and times it beside PyTorch. It needs no data and no network.
//!
//! It times the first step from a cold start and with the cache, and then 40 generated batches of about
//! DREAM's lengths on random weights. PyTorch gets the same batches after a warm-up on all of them. As the
//! Trainer runs it, it has padding, SDPA, autocast and fused AdamW. Tuned, it has no padding, flash attention,
//! a trimmed last layer, and `bf16` over `f32` master weights, but no `torch.compile` or CUDA graphs.

use std::process::Command;

use anyhow::{Context, Result, ensure};
use serde_json::Value;

use super::programs::last_line;
use crate::cargo::{self, root};

/// How far the two PyTorch programs' mean pooled outputs may be apart in bf16.
const BASELINE_TOLERANCE: f64 = 0.02;

#[derive(clap::Args)]
#[group(id = "gpu", requires = "device", multiple = true)]
pub(super) struct Args {
    /// With --device: f32 or bf16 [default: bf16 for cuda, and else f32]
    #[arg(long, value_parser = ["f32", "bf16"])]
    precision: Option<String>,
    /// With --device: the encoder's layers [default: 12]
    #[arg(long)]
    layers: Option<usize>,
    /// With --device: the encoder's attention heads, each 64 wide [default: 12]
    #[arg(long)]
    heads: Option<usize>,
}

pub(super) fn run(args: &super::Args, device: &str) -> Result<()> {
    let feature = device.split([':', ',']).next().unwrap_or(device);
    ensure!(
        ["cuda", "wgpu"].contains(&feature),
        "--device takes cuda or wgpu; leave it out to time the CPU"
    );
    let usual_precision = if feature == "cuda" { "bf16" } else { "f32" };
    let precision = args.gpu.precision.as_deref().unwrap_or(usual_precision);
    let layers = args.gpu.layers.unwrap_or(12);
    let heads = args.gpu.heads.unwrap_or(12);
    let built = cargo::build_all(&format!(
        "--profile {} --package cvcqa --features {feature} --example gpu_speed",
        args.profile
    ))?;
    let program = built.last().context("cargo did not build gpu_speed")?;
    let folder = tempfile::tempdir()?;

    let ours = |mode: &str| {
        eprintln!("cvcqa: {mode}");
        let flags = format!(
            "{mode} --device {device} --precision {precision} --layers {layers} --heads {heads} \
             --steps {} --batch-size {}",
            args.steps, args.batch_size
        );
        let mut command = Command::new(program);
        command.args(flags.split_whitespace());
        // The caches of kernels start empty, so the first start is a cold one.
        command
            .env("XDG_CACHE_HOME", folder.path().join("cache"))
            .env("CUDA_CACHE_PATH", folder.path().join("driver-cache"));
        last_line(&cargo::output(command.arg("--folder").arg(folder.path()))?)
    };
    let workload = ours("prepare")?;
    let cold = ours("start")?;
    let checks = ours("check")?;
    let train = ours("train")?;
    let infer = ours("infer")?;

    let number = |result: &Value, key: &str| result[key].as_f64().unwrap_or(f64::NAN);
    let each = |result: &Value, key: &str| 1e3 * number(result, key) / args.steps as f64;
    println!(
        "cvcqa on {} ({device}, {precision}): CVC with {layers} layers of width {} and random weights, \
         on {} generated batches of {} questions and {:.0} tokens.\n",
        cold["device"].as_str().unwrap_or("a GPU"),
        64 * heads,
        args.steps,
        args.batch_size,
        number(&workload, "tokens") / args.steps as f64,
    );
    for (task, error) in checks.as_object().into_iter().flatten() {
        let error = error.as_f64().unwrap_or(f64::NAN);
        println!("- {task}: the losses of its first steps are within {error:.1e} of the CPU's.");
    }
    println!(
        "- The first step ends {:.1} s after a cold start, and {:.1} s after one with the cache.",
        number(&cold, "first_step_seconds"),
        number(&train, "first_step_seconds"),
    );
    println!(
        "- A batch takes {:.1} ms to train on, and {:.1} ms to answer, tokenising included.\n",
        each(&train, "seconds"),
        each(&infer, "seconds"),
    );

    let baseline = |style: &str| {
        eprintln!("PyTorch: {style}");
        let mut command = Command::new(&args.python);
        command
            .env("PYTHONPATH", root().join("python"))
            .args(["-m", "baselines.gpu", "--style", style])
            .args(["--threads", &args.threads.to_string(), "--batches"])
            .arg(folder.path().join("batches.json"));
        last_line(&cargo::output(&mut command)?)
    };
    let [usual, tuned] = [baseline("trainer")?, baseline("tuned")?];
    let [usual_check, tuned_check] = [&usual, &tuned].map(|baseline| number(baseline, "check"));
    ensure!(
        (usual_check - tuned_check).abs() < BASELINE_TOLERANCE * usual_check,
        "tuned PyTorch computes {tuned_check} where transformers computes {usual_check}"
    );
    println!(
        "| Work | PyTorch on {} | cvcqa, ms | PyTorch, ms | Speed |\n|---|---|--:|--:|--:|",
        usual["device"].as_str().unwrap_or("a GPU")
    );
    for (work, ours, key) in [
        ("CVC training", &train, "train_seconds"),
        ("Inference", &infer, "infer_seconds"),
    ] {
        for (title, baseline) in [
            ("As transformers' Trainer runs it", &usual),
            ("Tuned", &tuned),
        ] {
            let [ours, theirs] = [each(ours, "seconds"), each(baseline, key)];
            let ratio = theirs / ours;
            println!("| {work} | {title} | {ours:.1} | {theirs:.1} | {ratio:.2}× |");
        }
    }
    Ok(())
}
