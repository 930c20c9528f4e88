//! The server's settings.

use std::num::NonZeroU32;

use cvcqa_engine::{Compute, Inference};

/// Where the server listens, whom it answers, and how much it takes on.
#[derive(Clone)]
#[non_exhaustive]
pub struct ServeOptions {
    /// The address or host name to listen on. The default is `127.0.0.1`.
    pub host: String,
    /// The port to listen on, or 0 for any free one. The default is 8080.
    pub port: u16,
    /// The key that clients must send as `Authorization: Bearer KEY`. By default none is needed.
    pub api_key: Option<String>,
    /// The largest request body. The default is 16 MiB.
    pub max_body_bytes: NonZeroU32,
    /// The most texts, pairs or records in one request. The default is 1,024.
    pub max_batch: NonZeroU32,
    /// The most requests that have been accepted and not yet answered. The default is 128.
    pub max_queue: NonZeroU32,
    /// How a CVC run answers. The default is the first of the model's inferences.
    pub inference: Option<Inference>,
    /// What the model was opened on. It sets the size of batches, and `/info` reports it.
    pub compute: Compute,
}

impl Default for ServeOptions {
    fn default() -> Self {
        Self {
            host: "127.0.0.1".into(),
            port: 8080,
            api_key: None,
            max_body_bytes: const { NonZeroU32::new(16 << 20).unwrap() },
            max_batch: const { NonZeroU32::new(1024).unwrap() },
            max_queue: const { NonZeroU32::new(128).unwrap() },
            inference: None,
            compute: Compute::cpu(),
        }
    }
}
