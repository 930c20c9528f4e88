//! Where and how precisely a model runs.

mod gpu;

use std::fmt;
use std::str::FromStr;
use std::sync::{Arc, Once};

use burn::prelude::*;
use burn::tensor::DType;
use cvcqa_models::BertConfig;
use serde::{Deserialize, Serialize};

use crate::{Error, Event, Observer};
use gpu::Gpu;

/// The number of tokens in a training pass on a GPU whose memory is not the limit.
const GPU_TRAINING_TOKENS: usize = 16_384;
const GPU_INFERENCE_TOKENS: usize = 32_768;
/// A pass is never made smaller than one sequence of BERT's.
const FEWEST_GPU_TOKENS: usize = 512;
/// The widest rows that passes are sized for: those inside BERT-large's feed-forward blocks.
const WIDEST_ROW: usize = 4096;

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

/// Writes the name that the command-line flag accepts.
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
    /// The properties of each device. It is empty if the devices are CPUs.
    gpus: Vec<Gpu>,
    precision: Precision,
    /// Ensures that compilation is announced once. Clones share it, since a process compiles once.
    announcement: Arc<Once>,
}

impl Compute {
    /// Returns the CPU, which computes on the threads of rayon's pool.
    pub fn cpu() -> Self {
        Self {
            backend: Backend::Cpu,
            devices: vec![Device::flex()],
            gpus: Vec::new(),
            precision: Precision::F32,
            announcement: Arc::new(Once::new()),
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
        let mut gpus = Vec::new();
        for (_, index) in parsed {
            let opened = match backend {
                Backend::Cpu => {
                    devices.push(Device::flex());
                    continue;
                }
                Backend::Wgpu => gpu::open_wgpu(index),
                Backend::Cuda => gpu::open_cuda(index.unwrap_or(0)),
            };
            let (device, gpu) = opened.map_err(|cause| refuse(&cause))?;
            if backend == Backend::Cuda && devices.contains(&device) {
                return Err(refuse("it names one GPU twice"));
            }
            devices.push(device);
            gpus.push(gpu);
        }
        let compute = Self {
            backend,
            devices,
            gpus,
            ..Self::cpu()
        };
        compute
            .with_precision(precision)
            .map_err(|error| match error {
                Error::Device { cause, .. } => refuse(&cause),
                other => other,
            })
    }

    /// Changes the precision, with the same fallback to `f32` as [`Self::open`].
    pub fn with_precision(mut self, precision: Precision) -> Result<Self, Error> {
        let supports_bf16 = |device: &Device| device.supports_dtype(DType::BF16);
        self.precision = match (precision, self.is_gpu()) {
            (Precision::Bf16, false) if !cvcqa_kernels::cpu_has_bf16() => Precision::F32,
            (Precision::Bf16, true) if !self.devices.iter().all(supports_bf16) => {
                return Err(self.error("it does not support bf16"));
            }
            (Precision::Int8, true) => return Err(self.error("int8 is for the CPU")),
            _ => precision,
        };
        Ok(self)
    }

    /// Switches a CPU to `bf16` if that is faster there, and otherwise to `f32`. GPUs are unchanged.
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

    /// Returns the precision that is actually used, which may differ from the one requested.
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

    /// Returns whether the devices are GPUs, which work best with far larger passes than a CPU.
    pub fn is_gpu(&self) -> bool {
        self.backend != Backend::Cpu
    }

    pub(crate) fn first(&self) -> &Device {
        &self.devices[0]
    }

    /// Returns whether burn can sum tensors across these devices itself.
    pub(crate) fn has_collectives(&self) -> bool {
        self.backend == Backend::Cuda && self.gpus.iter().all(|gpu| gpu.has_collectives)
    }

    /// Returns how many tokens a training pass of this encoder should take to fit in the GPUs' memory,
    /// or `None` on a CPU. It is a value for [`crate::Settings::micro_batch_tokens`].
    pub fn gpu_micro_batch_tokens(&self, config: &BertConfig) -> Option<usize> {
        let layers = config.num_hidden_layers;
        let weights = layers * config.weights_per_layer() + config.vocab_size * config.hidden_size;
        // What each layer saves for the backward pass, with attention at its longest.
        let saved = 10 * config.hidden_size
            + 2 * config.intermediate_size
            + config.num_attention_heads * config.positions().min(FEWEST_GPU_TOKENS);
        let element = if self.is_bf16() { 2 } else { 4 };
        // A weight has two moments, its gradient in a pass and in the step, and a copy at the best step.
        let fitting = self.fitting_tokens(6 * 4 * weights, layers * saved * element)?;
        Some(fitting.min(GPU_TRAINING_TOKENS))
    }

    /// Returns the number of tokens in an inference pass on these GPUs, or `None` on a CPU.
    pub(crate) fn gpu_inference_tokens(&self) -> Option<usize> {
        // Only one layer's activations exist at a time, and they fill about eight of the widest rows.
        let fitting = self.fitting_tokens(0, 8 * 4 * WIDEST_ROW)?;
        Some(fitting.min(GPU_INFERENCE_TOKENS))
    }

    /// Returns the tokens that fit in half of what `reserved` bytes leave of the smallest GPU. The other
    /// half is for temporary tensors and for gaps in the memory pool.
    fn fitting_tokens(&self, reserved: usize, bytes_per_token: usize) -> Option<usize> {
        let fitting = self.gpus.iter().map(|gpu| {
            let free = gpu
                .memory
                .unwrap_or(u64::MAX)
                .saturating_sub(reserved as u64);
            let in_memory = free / 2 / bytes_per_token.max(1) as u64;
            in_memory.min(gpu.largest_buffer / (4 * WIDEST_ROW) as u64)
        });
        // Round down to a power of two, so that GPUs of similar size choose the same number.
        let tokens = fitting.min()?.max(FEWEST_GPU_TOKENS as u64);
        Some(1 << tokens.ilog2().min(usize::BITS - 1))
    }

    /// Notifies the observer that kernels will be compiled, the first time that these GPUs get work.
    pub(crate) fn announce(&self, observer: &mut dyn Observer) {
        let Some(first) = self.gpus.first() else {
            return;
        };
        let several_with_cuda = self.backend == Backend::Cuda && self.gpus.len() > 1;
        self.announcement.call_once(|| {
            observer.notify(Event::Compiling {
                device: &first.name,
                is_software: self.gpus.iter().any(|gpu| gpu.is_software),
                lacks_nccl: several_with_cuda && !self.has_collectives(),
            })
        });
    }

    /// Fails if a GPU could not compute one of these tensors, as when its memory ran out.
    pub(crate) fn check(&self, tensors: impl IntoIterator<Item = Tensor<1>>) -> Result<(), Error> {
        if !self.is_gpu() {
            return Ok(());
        }
        gpu::check(tensors).map_err(|cause| self.error(&cause))
    }

    fn error(&self, cause: &str) -> Error {
        Error::Device {
            name: format!("{:?}", self.backend).to_lowercase(),
            cause: cause.into(),
        }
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn passes_shrink_to_fit_the_memory_and_the_largest_buffer() {
        const GIB: u64 = 1 << 30;
        let tokens = |memory, largest_buffer| {
            let gpu = Gpu {
                name: String::new(),
                is_software: false,
                memory,
                largest_buffer,
                has_collectives: false,
            };
            let compute = Compute {
                gpus: vec![gpu],
                ..Compute::cpu()
            };
            compute.gpu_micro_batch_tokens(&BertConfig::new(12, 768, 12))
        };
        assert_eq!(tokens(Some(80 * GIB), 20 * GIB), Some(16_384));
        assert_eq!(tokens(Some(8 * GIB), 2 * GIB), Some(2048));
        assert_eq!(tokens(Some(GIB), GIB), Some(512));
        assert_eq!(tokens(None, GIB / 8), Some(8192));
    }
}
