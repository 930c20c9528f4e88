//! Where and how precisely a model runs.

use std::fmt;
use std::str::FromStr;

use burn::prelude::*;
use burn::tensor::DType;
use serde::{Deserialize, Serialize};

use crate::Error;

/// The precision of the encoder's arithmetic. Weights and optimiser state are always `f32`.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Precision {
    /// Single precision.
    #[default]
    F32,
    /// Brain floating point, on GPUs that have it and on CPUs with AMX or AVX512-BF16.
    Bf16,
    /// Eight-bit integers, for inference on a CPU.
    Int8,
}

/// As its flag takes it.
impl fmt::Display for Precision {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        self.serialize(formatter)
    }
}

impl FromStr for Precision {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self, Error> {
        serde_json::from_value(name.into()).map_err(|_| {
            Error::Setting(format!(
                "there is no precision {name:?}: give f32, bf16 or int8"
            ))
        })
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Backend {
    Cpu,
    Wgpu,
    Cuda,
}

/// One or more devices of one kind. Training keeps a replica on each; all else uses the first.
#[derive(Debug, Clone)]
pub struct Compute {
    backend: Backend,
    pub(crate) devices: Vec<Device>,
    precision: Precision,
}

impl Compute {
    /// The CPU, with the threads of rayon's pool.
    pub fn cpu() -> Self {
        Self {
            backend: Backend::Cpu,
            devices: vec![Device::flex()],
            precision: Precision::F32,
        }
    }

    /// Opens devices such as `cpu`, `wgpu`, `cuda:1` or `cuda:0,cuda:1`.
    ///
    /// A CPU without `bf16` instructions computes in `f32` instead, which [`Self::precision`] shows.
    pub fn open(names: &str, precision: Precision) -> Result<Self, Error> {
        let refuse = |cause: &str| Error::Device {
            name: names.into(),
            cause: cause.into(),
        };
        let parsed: Option<Vec<_>> = names.split(',').map(parse).collect();
        let parsed = parsed
            .ok_or_else(|| refuse("give cpu, wgpu[:N] or cuda[:N], or several with commas"))?;
        let backend = parsed[0].0;
        if parsed.iter().any(|&(other, _)| other != backend) {
            return Err(refuse("the devices must all be of one kind"));
        }

        let mut devices = Vec::new();
        for (_, index) in parsed {
            let device = match backend {
                Backend::Cpu => Ok(Device::flex()),
                Backend::Wgpu => open_wgpu(index),
                Backend::Cuda => open_cuda(index.unwrap_or(0)),
            };
            let device = device.map_err(|cause| refuse(&cause))?;
            if backend == Backend::Cuda && devices.contains(&device) {
                return Err(refuse("it names one GPU twice"));
            }
            devices.push(device);
        }
        let compute = Self {
            backend,
            devices,
            precision: Precision::F32,
        };
        compute
            .with_precision(precision)
            .map_err(|error| match error {
                Error::Device { cause, .. } => refuse(&cause),
                other => other,
            })
    }

    /// The same devices at another precision, as in [`Self::open`].
    pub fn with_precision(mut self, precision: Precision) -> Result<Self, Error> {
        let refuse = |cause: &str| Error::Device {
            name: format!("{:?}", self.backend).to_lowercase(),
            cause: cause.into(),
        };
        let supports_bf16 = |device: &Device| device.supports_dtype(DType::BF16);
        self.precision = match (precision, self.is_gpu()) {
            (Precision::Bf16, false) if !cvcqa_kernels::cpu_has_bf16() => Precision::F32,
            (Precision::Bf16, true) if !self.devices.iter().all(supports_bf16) => {
                return Err(refuse("it does not support bf16"));
            }
            (Precision::Int8, true) => return Err(refuse("int8 is for the CPU")),
            _ => precision,
        };
        Ok(self)
    }

    /// In `bf16` if this is a CPU on which that is faster than `f32`, and else as it is.
    pub fn fastest_for_training(mut self) -> Self {
        if !self.is_gpu() {
            self.precision = if cvcqa_kernels::cpu_prefers_bf16() {
                Precision::Bf16
            } else {
                Precision::F32
            };
        }
        self
    }

    /// The precision that it really computes in.
    pub fn precision(&self) -> Precision {
        self.precision
    }

    pub(crate) fn check_trains(&self) -> Result<(), Error> {
        if self.precision == Precision::Int8 {
            let cause = "int8 is for inference only; train in f32 or bf16";
            return Err(Error::Setting(cause.into()));
        }
        Ok(())
    }

    /// Whether the devices are GPUs, which want far larger passes than a CPU.
    pub fn is_gpu(&self) -> bool {
        self.backend != Backend::Cpu
    }

    pub(crate) fn first(&self) -> &Device {
        &self.devices[0]
    }

    /// Whether burn can sum tensors across these devices itself.
    pub(crate) fn has_collectives(&self) -> bool {
        self.backend == Backend::Cuda
    }

    pub(crate) fn is_bf16(&self) -> bool {
        self.precision == Precision::Bf16
    }
}

fn parse(name: &str) -> Option<(Backend, Option<usize>)> {
    let name = name.trim().to_lowercase();
    let (kind, index) = match name.split_once(':') {
        Some((kind, index)) => (kind, Some(index.parse().ok()?)),
        None => (name.as_str(), None),
    };
    match kind {
        "cpu" if index.is_none() => Some((Backend::Cpu, None)),
        "wgpu" => Some((Backend::Wgpu, index)),
        "cuda" => Some((Backend::Cuda, index)),
        _ => None,
    }
}

#[cfg(feature = "wgpu")]
fn open_wgpu(index: Option<usize>) -> Result<Device, String> {
    let found = Device::enumerate(burn::tensor::DeviceType::Wgpu).into_vec();
    let device = choose(
        found,
        index.unwrap_or(0),
        "is a Vulkan, Metal or DirectX 12 driver installed?",
    )?;
    Ok(if index.is_some() {
        device
    } else {
        Device::wgpu(DeviceKind::DefaultDevice)
    })
}

#[cfg(feature = "cuda")]
fn open_cuda(index: usize) -> Result<Device, String> {
    use cubecl::config::{CubeClRuntimeConfig, RuntimeConfig, cache::CacheConfig};

    // Compiling and tuning kernels is slow, so keep them, and not in the folder that we run from.
    let mut config = CubeClRuntimeConfig::from_current_dir().override_from_env();
    config.compilation.cache = true;
    if matches!(config.environment.path, CacheConfig::Target) {
        config.environment.path = CacheConfig::Global;
    }
    CubeClRuntimeConfig::try_set(config);

    let found = Device::enumerate(burn::tensor::DeviceType::Cuda).into_vec();
    let device = choose(found, index, "is NVIDIA's driver installed?")?;
    match cubecl::cuda::install::cuda_path() {
        Some(toolkit) if toolkit.join("include").is_dir() => Ok(device),
        _ => Err(
            "kernels are compiled with the CUDA toolkit, which was not found; \
                  install it, or set CUDA_PATH"
                .into(),
        ),
    }
}

#[cfg(any(feature = "wgpu", feature = "cuda"))]
fn choose(found: Vec<Device>, index: usize, hint: &str) -> Result<Device, String> {
    let count = found.len();
    found.into_iter().nth(index).ok_or_else(|| match count {
        0 => format!("no GPU was found; {hint}"),
        _ => format!("the GPUs are numbered from 0 to {}", count - 1),
    })
}

#[cfg(not(feature = "wgpu"))]
fn open_wgpu(_: Option<usize>) -> Result<Device, String> {
    Err(missing_feature("wgpu"))
}

#[cfg(not(feature = "cuda"))]
fn open_cuda(_: usize) -> Result<Device, String> {
    Err(missing_feature("cuda"))
}

#[cfg(not(all(feature = "wgpu", feature = "cuda")))]
fn missing_feature(feature: &str) -> String {
    format!(
        "this build lacks the Cargo feature `{feature}`; build with `--features {feature}`, as `cargo xtask` does"
    )
}
