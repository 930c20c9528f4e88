//! Serves a [`Model`](cvcqa_engine::Model) over HTTP, in the formats of Hugging Face's question
//! answering, text-embeddings-inference (TEI) and Cohere, and in cvcqa's own.
//!
//! ```no_run
//! use cvcqa_engine::{Model, Rule};
//! use cvcqa_serve::{ServeOptions, serve};
//!
//! let mut options = ServeOptions::default();
//! options.port = 3000;
//! serve(Model::from_rule(Rule::Bm25), &options, |address| println!("http://{address}"))?;
//! # Ok::<(), cvcqa_serve::Error>(())
//! ```

// A request passes through `admission`, becomes examples in `api`, waits in `queue`, and is
// answered by `models`.
mod admission;
mod api;
mod failure;
mod metrics;
mod models;
mod options;
mod queue;
mod routes;
mod server;

pub use options::ServeOptions;
pub use server::{Error, serve};
