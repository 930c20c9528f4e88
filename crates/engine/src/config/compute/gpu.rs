//! Finding GPUs, in a build that has the Cargo feature for them.

use burn::prelude::*;
#[cfg(any(feature = "wgpu", feature = "cuda"))]
use cvcqa_kernels::runtime;

/// The properties and memory limits of a GPU.
#[derive(Debug, Clone)]
pub(super) struct Gpu {
    pub(super) name: String,
    pub(super) is_software: bool,
    /// The GPU's memory in bytes, if the driver reports it.
    pub(super) memory: Option<u64>,
    /// The size of the largest buffer that the GPU can allocate, in bytes.
    pub(super) largest_buffer: u64,
    pub(super) has_collectives: bool,
}

#[cfg(feature = "wgpu")]
pub(super) fn open_wgpu(index: Option<usize>) -> Result<(Device, Gpu), String> {
    runtime::configure()?;
    let found = Device::enumerate(burn::tensor::DeviceType::Wgpu).into_vec();
    let hint = "is a Vulkan, Metal or DirectX 12 driver installed?";
    let device = choose(found, index.unwrap_or(0), hint)?;
    start(if index.is_some() {
        device
    } else {
        Device::wgpu(DeviceKind::DefaultDevice)
    })
}

#[cfg(feature = "cuda")]
pub(super) fn open_cuda(index: usize) -> Result<(Device, Gpu), String> {
    runtime::configure()?;
    let found = Device::enumerate(burn::tensor::DeviceType::Cuda).into_vec();
    let device = choose(found, index, "is NVIDIA's driver installed?")?;
    runtime::check_cuda()?;
    start(device)
}

#[cfg(any(feature = "wgpu", feature = "cuda"))]
fn choose(found: Vec<Device>, index: usize, hint: &str) -> Result<Device, String> {
    let count = found.len();
    found.into_iter().nth(index).ok_or_else(|| match count {
        0 => format!("no GPU was found; {hint}"),
        _ => format!("the GPUs are numbered from 0 to {}", count - 1),
    })
}

#[cfg(any(feature = "wgpu", feature = "cuda"))]
fn start(device: Device) -> Result<(Device, Gpu), String> {
    let properties = runtime::Properties::of(&device).ok_or("it is not a GPU")?;
    let gpu = Gpu {
        name: properties.name,
        is_software: properties.is_software,
        memory: properties.memory,
        largest_buffer: properties.largest_buffer,
        has_collectives: properties.has_collectives,
    };
    Ok((device, gpu))
}

#[cfg(any(feature = "wgpu", feature = "cuda"))]
pub(super) use runtime::check;

#[cfg(not(any(feature = "wgpu", feature = "cuda")))]
pub(super) fn check(_: impl IntoIterator<Item = Tensor<1>>) -> Result<(), String> {
    Ok(())
}

#[cfg(not(feature = "wgpu"))]
pub(super) fn open_wgpu(_: Option<usize>) -> Result<(Device, Gpu), String> {
    Err(missing_feature("wgpu"))
}

#[cfg(not(feature = "cuda"))]
pub(super) fn open_cuda(_: usize) -> Result<(Device, Gpu), String> {
    Err(missing_feature("cuda"))
}

#[cfg(not(all(feature = "wgpu", feature = "cuda")))]
fn missing_feature(feature: &str) -> String {
    format!(
        "this build lacks the Cargo feature `{feature}`; build with `--features {feature}`, as `cargo xtask` does"
    )
}
