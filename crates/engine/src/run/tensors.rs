//! A run's tensor files, which carry a checksum because safetensors has none.

use std::path::Path;

use burn::prelude::*;
use cvcqa_models::Parameters;
use serde_json::{Map, Value};
use sha2::{Digest, Sha256};

use super::{EARLIER_STATE, RESUME_STATE};
use crate::Error;

const CHECKSUM: &str = "sha256";

/// The metadata that is stored beside the tensors.
pub(crate) type Note = Map<String, Value>;

pub(super) fn write(
    path: &Path,
    tensors: &Parameters,
    mut note: Note,
) -> Result<(), cvcqa_models::Error> {
    note.insert(CHECKSUM.into(), checksum(tensors, &note).into());
    tensors.write(path, Some(Value::from(note).to_string()))
}

/// Reads and verifies a tensor file. One saved by another program has no checksum, and is accepted.
pub(crate) fn read(path: &Path, device: &Device) -> Result<(Parameters, Note), Error> {
    let (tensors, note) = Parameters::read(path, device)?;
    let damaged = || {
        Error::run(
            path,
            "it is damaged: its contents do not match their checksum",
        )
    };
    let mut note: Note =
        serde_json::from_str(note.as_deref().unwrap_or("{}")).map_err(|_| damaged())?;
    match note.shift_remove(CHECKSUM) {
        Some(stored) if stored != checksum(&tensors, &note) => Err(damaged()),
        _ => Ok((tensors, note)),
    }
}

/// Reads the latest checkpoint, or falls back to the previous one and also returns the latest's error.
pub(crate) fn read_state(
    run: &Path,
    device: &Device,
) -> Result<(Parameters, Note, Option<String>), Error> {
    match read(&run.join(RESUME_STATE), device) {
        Ok((tensors, note)) => Ok((tensors, note, None)),
        Err(error) => match read(&run.join(EARLIER_STATE), device) {
            Ok((tensors, note)) => Ok((tensors, note, Some(error.to_string()))),
            Err(_) => Err(error),
        },
    }
}

pub(crate) fn checksum(tensors: &Parameters, note: &Note) -> String {
    let mut hash = Sha256::new();
    hash.update(Value::from(note.clone()).to_string());
    for (name, parameter) in tensors.iter() {
        hash.update(name);
        hash.update(parameter.values.to_data_as::<f32>().as_bytes());
    }
    hex::encode(hash.finalize())
}
