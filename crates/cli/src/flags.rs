//! Flags that several commands share.

use std::fs;
use std::num::{NonZeroU16, NonZeroUsize};
use std::process::Command;
use std::str::FromStr;

use anyhow::{Context, Result};
use clap::builder::{PossibleValuesParser, TypedValueParser};
use cvcqa_data::Split;
use cvcqa_engine::{Compute, Precision};

use crate::note;
use crate::reading::Reading;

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
    #[arg(long, value_name = "N")]
    pub(crate) threads: Option<NonZeroU16>,
}

impl Hardware {
    pub(crate) fn is_gpu(&self) -> bool {
        !self.device.trim().eq_ignore_ascii_case("cpu")
    }

    /// These flags, to be given again.
    pub(crate) fn words(&self) -> Vec<String> {
        let threads = self.threads.map(|threads| format!("--threads={threads}"));
        let words = [
            format!("--device={}", self.device),
            format!("--precision={}", self.precision.unwrap_or_default()),
        ];
        words.into_iter().chain(threads).collect()
    }

    /// What a result was computed on, with the processor's or the GPU's name where the system tells it.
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
            let pool = rayon::ThreadPoolBuilder::new().num_threads(threads.get().into());
            pool.build_global()
                .with_context(|| format!("cannot start {threads} threads"))?;
        }
        let compute = Compute::open(&self.device, Precision::F32)?;
        at_precision(compute, self.precision.unwrap_or_default())
    }
}

/// Says so if the processor cannot do what was asked.
pub(crate) fn at_precision(compute: Compute, precision: Precision) -> Result<Compute> {
    let compute = compute.with_precision(precision)?;
    if compute.precision() != precision {
        note(format_args!(
            "warning: this processor has no {precision} instructions, so {} is used",
            compute.precision()
        ));
    }
    Ok(compute)
}

pub(crate) fn precision() -> impl TypedValueParser<Value = Precision> {
    PossibleValuesParser::new(["f32", "bf16", "int8"]).try_map(|name| name.parse::<Precision>())
}

/// Which examples of a data set to take.
#[derive(clap::Args, Clone, Default)]
pub(crate) struct Selection {
    /// train, valid, dev or test [default: test, else dev, or the whole of data that has no splits]
    #[arg(long)]
    pub(crate) split: Option<SplitName>,
    /// Take a seeded sample of this many examples
    #[arg(long, value_name = "N")]
    pub(crate) limit: Option<NonZeroUsize>,
    #[command(flatten)]
    pub(crate) reading: Reading,
}

/// A split as it was named. For a set that is reported on its dev file, `dev` is that file, and
/// `valid` is what was held out of training.
#[derive(Clone, Copy)]
pub(crate) struct SplitName {
    pub(crate) split: Split,
    pub(crate) means_file: bool,
}

impl FromStr for SplitName {
    type Err = cvcqa_data::Error;

    fn from_str(name: &str) -> Result<Self, Self::Err> {
        let split = name.parse()?;
        Ok(Self {
            split,
            means_file: split == Split::Valid && !name.eq_ignore_ascii_case("valid"),
        })
    }
}

/// JSON would turn NaN into null, which reads as a flag that was not given.
pub(crate) fn finite(text: &str) -> Result<f64, &'static str> {
    text.parse()
        .ok()
        .filter(|number: &f64| number.is_finite())
        .ok_or("not a finite number")
}
