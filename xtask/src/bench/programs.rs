//! Launching the programs that are timed.

use std::path::PathBuf;
use std::process::Command;
use std::time::Instant;

use anyhow::{Context, Result, anyhow};
use clap::ValueEnum;
use serde_json::Value;

use super::{Args, Peer};
use crate::cargo::{self, root};

/// The settings that docs/performance.md explains; other processors may want others.
fn tunings(peer: Peer) -> &'static str {
    match peer {
        Peer::TrainTuned => "--keep-freed-memory --max-examples 2",
        Peer::InferTorch => "--keep-freed-memory --max-sequences 6 --no-first-token-only",
        Peer::InferTorchTrimmed => "--keep-freed-memory --max-sequences 6",
        Peer::InferOnnx => "--keep-freed-memory --unpadded",
        Peer::TrainTunedBf16 => "--keep-freed-memory --max-examples 4",
        Peer::InferOnnxInt8 => "--keep-freed-memory --unpadded",
        Peer::InferOpenvinoInt8 => "--keep-freed-memory --max-sequences 3",
        Peer::TrainPaper | Peer::FirstAnswer | Peer::TrainF32 | Peer::InferF32 => "",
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
    Peer(Peer),
}

impl Program {
    /// Our example's mode, or the peer's Python module.
    pub(super) fn name(self) -> &'static str {
        match self {
            Self::Peak => "peak",
            Self::Train | Self::TrainBf16 | Self::Peer(Peer::TrainF32) => "train",
            Self::Infer | Self::InferInt8 | Self::Peer(Peer::InferF32) => "infer",
            Self::FirstAnswer => "predict",
            Self::Peer(Peer::TrainTuned | Peer::TrainTunedBf16) => "peers.train_tuned",
            Self::Peer(Peer::TrainPaper) => "peers.train_paper",
            Self::Peer(Peer::InferTorch | Peer::InferTorchTrimmed) => "peers.infer_torch",
            Self::Peer(Peer::InferOnnx | Peer::InferOnnxInt8) => "peers.infer_onnx",
            Self::Peer(Peer::InferOpenvinoInt8) => "peers.infer_openvino",
            Self::Peer(Peer::FirstAnswer) => "peers.first_answer",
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
    tunings: Vec<(Peer, &'a str)>,
    cvcqa: PathBuf,
    speed: PathBuf,
    folder: PathBuf,
    /// The `sequences`, `tokens` and training `flops` of the timed batches.
    pub(super) workload: Value,
}

impl<'a> Programs<'a> {
    /// Builds our programs, and writes the batches and whatever else the peers need.
    pub(super) fn prepare(args: &'a Args, peers: &[Peer]) -> Result<Self> {
        let tuning = |tuning: &'a String| {
            let (peer, flags) = tuning.split_once('=').context("--tune takes PEER=FLAGS")?;
            Ok((
                Peer::from_str(peer, true).map_err(|cause| anyhow!(cause))?,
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
        for peer in [
            Peer::InferOnnx,
            Peer::InferOnnxInt8,
            Peer::InferOpenvinoInt8,
        ] {
            if peers.contains(&peer) {
                cargo::output(programs.peer(peer).arg("--prepare"))?;
            }
        }
        Ok(programs)
    }

    pub(super) fn measure(&self, program: Program) -> Result<Measurement> {
        let mut command = match program {
            Program::Peer(peer) => self.peer(peer),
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
            Program::FirstAnswer | Program::Peer(Peer::FirstAnswer)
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

    fn peer(&self, peer: Peer) -> Command {
        let mut command = Command::new(&self.args.python);
        command
            .env("PYTHONPATH", root().join("python"))
            // This turns OpenVINO's telemetry off.
            .env("CI", "true")
            .args(["-m", Program::Peer(peer).name()]);
        match peer {
            Peer::FirstAnswer => command
                .args(["--model", &self.args.backbone, "--data"])
                .arg(self.folder.join("question.jsonl")),
            _ => command
                .arg("--batches")
                .arg(self.folder.join("batches.json")),
        };
        command.args(match peer {
            Peer::TrainTunedBf16 => Some("--bf16"),
            Peer::InferOnnxInt8 => Some("--int8"),
            _ => None,
        });
        let given = self.tunings.iter().find(|(tuned, _)| *tuned == peer);
        let flags = given.map_or(tunings(peer), |(_, flags)| flags);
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
