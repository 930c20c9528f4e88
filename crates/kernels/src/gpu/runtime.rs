//! What the engine and the benchmarks need of the GPU runtime. Not a stable interface.

use std::collections::HashSet;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use burn::backend::DispatchDevice;
use burn::prelude::*;
use cubecl::launched::LaunchedKernels;
use cubecl::logging::{LaunchObservation, LaunchObserver};
use cubecl_environment::stream::{StreamPolicy, set_policy};

use super::bridge::{handles, storage};
use super::{gemm, matrix};

/// What a GPU is, and what it can hold.
#[derive(Debug, Clone)]
pub struct Properties {
    /// Its driver's name for it.
    pub name: String,
    /// Whether it is a program that runs on the CPU, such as Mesa's llvmpipe.
    pub is_software: bool,
    /// Its memory in bytes, if the driver tells.
    pub memory: Option<u64>,
    /// The size in bytes that no tensor may pass.
    pub largest_buffer: u64,
    /// Whether it can sum tensors with other GPUs directly, as CUDA can with NCCL.
    pub has_collectives: bool,
}

impl Properties {
    /// Starts the device. A CPU has none.
    pub fn of(device: &Device) -> Option<Self> {
        let DispatchDevice::Cube(device) = device.as_dispatch() else {
            return None;
        };
        let client = device.client();
        let properties = client.properties();
        Some(Self {
            name: properties.identity.name.clone(),
            is_software: matches!(device, cubecl::Device::Wgpu(_))
                && properties.identity.physical.is_none(),
            memory: properties.memory.max_memory(),
            largest_buffer: properties.memory.max_page_size,
            has_collectives: client.has_device_transport(),
        })
    }
}

/// Sets up the runtime. Call it before any device is opened.
pub fn configure() -> Result<(), String> {
    // Otherwise each thread that trains or scores gets a stream and a memory pool of its own.
    set_policy(StreamPolicy::Single);
    #[cfg(feature = "cuda")]
    {
        use cubecl::config::{CubeClRuntimeConfig, RuntimeConfig, cache::CacheConfig};

        // Compiled kernels are kept in the user's cache folder, not in the folder that we run from.
        let mut config = CubeClRuntimeConfig::from_current_dir().override_from_env();
        config.compilation.cache = true;
        if matches!(config.environment.path, CacheConfig::Target) {
            config.environment.path = CacheConfig::Global;
        }
        CubeClRuntimeConfig::try_set(config);
    }
    gemm::ROUTE.clone().map(drop)
}

/// Says which part of CUDA is missing, once its driver has found a GPU.
#[cfg(feature = "cuda")]
pub fn check_cuda() -> Result<(), String> {
    let toolkit = cubecl::cuda::install::cuda_path();
    if !toolkit.is_some_and(|toolkit| toolkit.join("include").is_dir()) {
        let cause = "kernels are compiled with the CUDA toolkit, which was not found";
        return Err(format!("{cause}; install it, or set CUDA_PATH"));
    }
    gemm::cublas::check_libraries()
}

/// Says why one of these tensors of one device could not be computed. Launches fail silently, and
/// reading such a tensor would panic.
pub fn check(tensors: impl IntoIterator<Item = Tensor<1>>) -> Result<(), String> {
    let tensors = Vec::from_iter(tensors.into_iter().filter(handles).map(storage));
    let Some(first) = tensors.first() else {
        return Ok(());
    };
    let outcome = first.client.check(tensors.iter().map(|own| &own.handle));
    let failure = outcome.err().map(|error| error.to_string());
    #[cfg(feature = "cuda")]
    let failure = gemm::cublas::take_failure().or(failure);
    let Some(failure) = failure else {
        return Ok(());
    };
    // An upload may have failed too.
    matrix::uploads().clear();
    let signs = [
        "out of device memory",
        "out-of-memory",
        "can't allocate",
        "alloc_failed",
        "out_of_memory",
    ];
    if signs
        .iter()
        .any(|sign| failure.to_lowercase().contains(sign))
    {
        let remedy = "free some, or lower --micro-batch-tokens or --max-length";
        return Err(format!("the GPU has too little memory; {remedy}"));
    }
    Err(failure)
}

/// Counts the launches of every thread and device. Calls to cuBLAS are not launches.
#[derive(Debug)]
pub struct LaunchCounter {
    launches: Arc<Count>,
    kernels: LaunchedKernels,
    _observation: LaunchObservation,
}

impl LaunchCounter {
    /// Starts counting. Only one counter can count at a time.
    pub fn start() -> Self {
        let launches = Arc::new(Count::default());
        Self {
            _observation: LaunchObservation::new(launches.clone()),
            launches,
            kernels: LaunchedKernels::new(),
        }
    }

    /// The number of launches, and a hash of each distinct kernel, which is compiled once.
    pub fn finish(self) -> (usize, HashSet<u128>) {
        let kernels = self.kernels.finish().into_iter().collect();
        (self.launches.0.load(Ordering::Relaxed), kernels)
    }
}

#[derive(Debug, Default)]
struct Count(AtomicUsize);

impl LaunchObserver for Count {
    fn launched(&self, _kernel: &'static str) {
        self.0.fetch_add(1, Ordering::Relaxed);
    }
}
