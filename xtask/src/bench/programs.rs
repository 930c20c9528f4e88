//! Launching the programs that are timed.

use std::path::PathBuf;
use std::process::Command;
use std::time::Instant;

use anyhow::{Context, Result, anyhow};
use clap::ValueEnum;
use serde_json::Value;

use super::{Args, Baseline};
use crate::cargo::{self, root};

/// The settings that docs/performance.md explains; other processors may want others.
/// oneDNN's linear layers were slower, and eager attention no faster.
fn tunings(baseline: Baseline) -> &'static str {
    match baseline {
        Baseline::TrainTuned => "--keep-freed-memory --max-examples 2",
        Baseline::InferTorch => "--keep-freed-memory --max-sequences 6 --no-first-token-only",
        Baseline::InferTorchTrimmed => "--keep-freed-memory --max-sequences 6",
        Baseline::InferOnnx => "--keep-freed-memory --unpadded",
        Baseline::TrainTunedBf16 => "--keep-freed-memory --max-examples 4",
        Baseline::InferOnnxInt8 => "--keep-freed-memory --unpadded",
        Baseline::InferOpenvinoInt8 => "--keep-freed-memory --max-sequences 6",
        Baseline::TrainPaper | Baseline::FirstAnswer | Baseline::TrainF32 | Baseline::InferF32 => {
            ""
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Program {
    Peak,
    Train,
    TrainBf16,
    Infer,
    InferInt8,
    FirstAnswer,
    Baseline(Baseline),
}

impl Program {
    /// Our example's mode, or the baseline's Python module.
    pub(super) fn name(self) -> &'static str {
        match self {
            Self::Peak => "peak",
            Self::Train | Self::TrainBf16 | Self::Baseline(Baseline::TrainF32) => "train",
            Self::Infer | Self::InferInt8 | Self::Baseline(Baseline::InferF32) => "infer",
            Self::FirstAnswer => "predict",
            Self::Baseline(Baseline::TrainTuned | Baseline::TrainTunedBf16) => {
                "baselines.train_tuned"
            }
            Self::Baseline(Baseline::TrainPaper) => "baselines.train_paper",
            Self::Baseline(Baseline::InferTorch | Baseline::InferTorchTrimmed) => {
                "baselines.infer_torch"
            }
            Self::Baseline(Baseline::InferOnnx | Baseline::InferOnnxInt8) => "baselines.infer_onnx",
            Self::Baseline(Baseline::InferOpenvinoInt8) => "baselines.infer_openvino",
            Self::Baseline(Baseline::FirstAnswer) => "baselines.first_answer",
        }
    }
}

pub(super) struct Measurement {
    pub(super) seconds: f64,
    pub(super) peak_mib: Option<f64>,
    pub(super) flops: Option<f64>,
    pub(super) check: Option<f64>,
}

pub(super) struct Programs<'a> {
    args: &'a Args,
    tunings: Vec<(Baseline, &'a str)>,
    cvcqa: PathBuf,
    speed: PathBuf,
    folder: PathBuf,
    /// The `sequences`, `tokens` and training `flops` of the timed batches.
    pub(super) workload: Value,
}

impl<'a> Programs<'a> {
    /// Builds our programs, and writes the batches and whatever else the baselines need.
    pub(super) fn prepare(args: &'a Args, baselines: &[Baseline]) -> Result<Self> {
        let tuning = |tuning: &'a String| {
            let (baseline, flags) = tuning
                .split_once('=')
                .context("--tune takes BASELINE=FLAGS")?;
            Ok((
                Baseline::from_str(baseline, true).map_err(|cause| anyhow!(cause))?,
                flags,
            ))
        };
        let tunings = args.tune.iter().map(tuning).collect::<Result<_>>()?;
        let built = cargo::build_all(&format!(
            "--profile {} --workspace --bin cvcqa --example speed",
            args.profile
        ))?;
        let find = |name: &str| {
            let found = built
                .iter()
                .find(|path| path.file_stem().is_some_and(|stem| stem == name));
            found
                .cloned()
                .with_context(|| format!("cargo did not build {name}"))
        };
        let (cvcqa, speed) = (find("cvcqa")?, find("speed")?);
        let folder = cvcqa.with_file_name("bench");
        let mut programs = Self {
            args,
            tunings,
            cvcqa,
            speed,
            folder,
            workload: Value::Null,
        };
        programs.workload = last_line(&cargo::output(&mut programs.speed("prepare"))?)?;
        for baseline in [
            Baseline::InferOnnx,
            Baseline::InferOnnxInt8,
            Baseline::InferOpenvinoInt8,
        ] {
            if baselines.contains(&baseline) {
                cargo::output(programs.baseline(baseline).arg("--prepare"))?;
            }
        }
        Ok(programs)
    }

    pub(super) fn measure(&self, program: Program) -> Result<Measurement> {
        let mut command = match program {
            Program::Baseline(baseline) => self.baseline(baseline),
            Program::FirstAnswer => self.predict(),
            _ => self.speed(program.name()),
        };
        command.args(match program {
            Program::TrainBf16 => Some("--precision=bf16"),
            Program::InferInt8 => Some("--precision=int8"),
            _ => None,
        });
        let start = Instant::now();
        let output = cargo::output(&mut command)?;
        if matches!(
            program,
            Program::FirstAnswer | Program::Baseline(Baseline::FirstAnswer)
        ) {
            return Ok(Measurement {
                seconds: start.elapsed().as_secs_f64(),
                peak_mib: None,
                flops: None,
                check: None,
            });
        }
        let line = last_line(&output)?;
        let [seconds, peak_mib, flops, check] =
            ["seconds", "peak_mib", "flops", "check"].map(|key| line[key].as_f64());
        Ok(Measurement {
            seconds: seconds.context("no seconds were reported")?,
            peak_mib,
            flops,
            check,
        })
    }

    fn speed(&self, mode: &str) -> Command {
        let Args {
            backbone,
            steps,
            batch_size,
            ..
        } = self.args;
        let mut command = Command::new(&self.speed);
        command.args([
            mode,
            "--backbone",
            backbone,
            "--steps",
            &steps.to_string(),
            "--batch-size",
            &batch_size.to_string(),
        ]);
        command.arg("--folder").arg(&self.folder);
        self.with_threads(command)
    }

    fn predict(&self) -> Command {
        let mut command = Command::new(&self.cvcqa);
        command
            .args(["predict", "--model", "run", "--data", "question.jsonl"])
            .current_dir(&self.folder);
        self.with_threads(command)
    }

    fn baseline(&self, baseline: Baseline) -> Command {
        let mut command = Command::new(&self.args.python);
        command
            .env("PYTHONPATH", root().join("python"))
            // This turns OpenVINO's telemetry off.
            .env("CI", "true")
            .args(["-m", Program::Baseline(baseline).name()]);
        match baseline {
            Baseline::FirstAnswer => command
                .args(["--model", &self.args.backbone, "--data"])
                .arg(self.folder.join("question.jsonl")),
            _ => command
                .arg("--batches")
                .arg(self.folder.join("batches.json")),
        };
        command.args(match baseline {
            Baseline::TrainTunedBf16 => Some("--bf16"),
            Baseline::InferOnnxInt8 => Some("--int8"),
            _ => None,
        });
        let given = self.tunings.iter().find(|(tuned, _)| *tuned == baseline);
        let flags = given.map_or(tunings(baseline), |(_, flags)| flags);
        command
            .arg("--cache")
            .arg(self.folder.join("onnx"))
            .args(flags.split_whitespace());
        self.with_threads(command)
    }

    fn with_threads(&self, mut command: Command) -> Command {
        command.args(["--threads", &self.args.threads.to_string()]);
        command
    }
}

pub(super) fn last_line(output: &str) -> Result<Value> {
    Ok(serde_json::from_str(
        output.lines().last().context("nothing was printed")?,
    )?)
}
