//! The real `cvcqa` binary, end to end, each test in a scratch folder of its own.

mod audit;
mod audit_probes;
mod bad_input;
mod browser;
mod cases;
mod compare;
mod data;
mod data_loss;
mod endpoints;
mod explain;
mod export;
mod faq;
#[cfg(feature = "wgpu")]
mod gpu;
mod hgnn;
mod hub;
#[cfg(unix)]
mod interruption;
mod library;
mod long_passage;
mod methods;
mod nodes;
mod pages;
mod position_bias;
mod precision;
mod probes;
mod real;
mod released_api;
mod released_interface;
mod repair;
mod reproduce;
mod sandbox;
#[cfg(unix)]
mod serve;
mod spans;
mod stored;
mod streams;
mod workflow;
