//! The real `cvcqa` binary, end to end, each test in a scratch folder of its own.

mod bad_input;
mod data;
#[cfg(feature = "wgpu")]
mod gpu;
#[cfg(unix)]
mod interruption;
mod methods;
mod nodes;
mod real;
mod reproduce;
mod sandbox;
mod spans;
mod workflow;
