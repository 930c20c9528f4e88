//! The flags that say where to compute.

use std::fs;
use std::process::Command;

use anyhow::{Context, Result};
use clap::builder::{PossibleValuesParser, TypedValueParser};
use cvcqa::internal::at_precision;
use cvcqa_engine::{Compute, Precision};

const MAX_THREADS: i64 = 1024;

/// Where to compute.
#[derive(clap::Args)]
#[command(next_help_heading = "Hardware")]
pub(crate) struct Hardware {
    /// cpu, wgpu, cuda, or one by number, as cuda:1; several with commas train in parallel
    #[arg(long, default_value = "cpu")]
    device: String,
    /// The precision of the encoder's arithmetic; int8 is for inference on a CPU [default: f32]
    #[arg(long, value_parser = precision())]
    pub(crate) precision: Option<Precision>,
    /// The number of CPU threads [default: all]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=MAX_THREADS))]
    pub(crate) threads: Option<u16>,
}

impl Hardware {
    pub(crate) fn is_gpu(&self) -> bool {
        !self.device.trim().eq_ignore_ascii_case("cpu")
    }

    /// Counts the GPUs that `--device` names.
    pub(crate) fn gpus(&self) -> usize {
        if self.is_gpu() {
            self.device.split(',').count()
        } else {
            0
        }
    }

    /// Returns these flags as command-line arguments, to pass on to another command.
    pub(crate) fn words(&self) -> Vec<String> {
        let threads = self.threads.map(|threads| format!("--threads={threads}"));
        let words = [
            format!("--device={}", self.device),
            format!("--precision={}", self.precision.unwrap_or_default()),
        ];
        words.into_iter().chain(threads).collect()
    }

    /// Describes the hardware, with the processor's or the GPU's name where the system reports it.
    pub(crate) fn description(&self) -> String {
        let after = |text: String, key: &str| {
            Some(
                text.lines()
                    .find(|line| line.starts_with(key))?
                    .split_once(':')?
                    .1
                    .trim()
                    .to_owned(),
            )
        };
        if !self.is_gpu() {
            let name = fs::read_to_string("/proc/cpuinfo")
                .ok()
                .and_then(|text| after(text, "model name"));
            let threads = rayon::current_num_threads();
            let compute = Compute::cpu().with_precision(self.precision.unwrap_or_default());
            let precision = match compute.map(|compute| compute.precision()) {
                Ok(Precision::F32) | Err(_) => String::new(),
                Ok(other) => format!(", {other}"),
            };
            return format!(
                "{} (threads: {threads}{precision})",
                name.as_deref().unwrap_or("a CPU")
            );
        }
        let listed = Command::new("nvidia-smi").arg("-L").output().ok();
        let name = listed.and_then(|output| after(String::from_utf8(output.stdout).ok()?, "GPU 0"));
        let name = name.as_deref().and_then(|name| name.split(" (").next());
        format!(
            "{} ({}, {})",
            name.unwrap_or("a GPU"),
            self.device,
            self.precision.unwrap_or_default()
        )
    }

    pub(crate) fn open(&self) -> Result<Compute> {
        if let Some(threads) = self.threads {
            let pool = rayon::ThreadPoolBuilder::new().num_threads(threads.into());
            pool.build_global()
                .with_context(|| format!("cannot start {threads} threads"))?;
        }
        let compute = Compute::open(&self.device, Precision::F32)?;
        Ok(at_precision(compute, self.precision.unwrap_or_default())?)
    }
}

pub(crate) fn precision() -> impl TypedValueParser<Value = Precision> {
    PossibleValuesParser::new(["f32", "bf16", "int8"]).try_map(|name| name.parse::<Precision>())
}
