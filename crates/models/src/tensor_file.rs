//! Safetensors files, one tensor at a time, so that no model is ever in memory twice.

use std::borrow::Cow;
use std::collections::HashMap;
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use burn::prelude::*;
use burn::tensor::DType;
use safetensors::tensor::{Dtype, Metadata, View};

use crate::{Error, Parameter};

const NOTE_KEY: &str = "cvcqa";
/// The format's own limit on its header.
const LARGEST_HEADER: u64 = 100_000_000;

// Elements go between files and memory byte for byte.
const _: () = assert!(cfg!(target_endian = "little"));

pub(crate) struct TensorFile {
    path: PathBuf,
    file: File,
    header: Metadata,
    data_start: u64,
}

impl TensorFile {
    pub(crate) fn open(path: &Path) -> Result<Self, Error> {
        let mut file = File::open(path).map_err(|cause| Error::file(path, cause))?;
        let (header, data_start) = read_header(&mut file)
            .map_err(|cause| Error::file(path, format!("not a whole safetensors file: {cause}")))?;
        Ok(Self {
            path: path.to_owned(),
            file,
            header,
            data_start,
        })
    }

    pub(crate) fn names(&self) -> Vec<String> {
        self.header.offset_keys()
    }

    pub(crate) fn rows(&self, name: &str) -> Option<usize> {
        self.header.info(name)?.shape.first().copied()
    }

    pub(crate) fn note(&self) -> Option<String> {
        self.header.metadata().as_ref()?.get(NOTE_KEY).cloned()
    }

    /// The tensor as `f32`, whatever precision it was stored in.
    pub(crate) fn read(&mut self, name: &str, device: &Device) -> Result<Parameter, Error> {
        let failed = |cause: String| Error::file(&self.path, format!("the tensor {name} {cause}"));
        let info = self
            .header
            .info(name)
            .ok_or_else(|| failed("is missing".into()))?;
        let (start, end) = info.data_offsets;
        let count: usize = info.shape.iter().product();
        let dtype = match info.dtype {
            _ if count == 0 => return Err(failed("is empty".into())),
            Dtype::F32 => DType::F32,
            Dtype::F64 => DType::F64,
            Dtype::F16 => DType::F16,
            Dtype::BF16 => DType::BF16,
            other => return Err(failed(format!("holds {other}, not floating-point numbers"))),
        };

        let mut words = vec![0.0_f32; (end - start).div_ceil(size_of::<f32>())];
        let bytes = &mut bytemuck::cast_slice_mut(&mut words)[..end - start];
        let position = SeekFrom::Start(self.data_start + start as u64);
        let read = self
            .file
            .seek(position)
            .and_then(|_| self.file.read_exact(bytes));
        read.map_err(|cause| failed(format!("cannot be read: {cause}")))?;
        if dtype != DType::F32 {
            let stored = TensorData::from_bytes_vec(bytes.to_vec(), [count], dtype);
            words = stored.iter::<f32>().collect();
        }
        Ok(Parameter::from_values(words, &info.shape, device))
    }
}

/// The header and where the data begins. Parsing checks that shapes and offsets agree.
fn read_header(file: &mut File) -> io::Result<(Metadata, u64)> {
    let size = file.metadata()?.len();
    let mut length = [0; 8];
    file.read_exact(&mut length)?;
    let length = u64::from_le_bytes(length);
    if length > LARGEST_HEADER.min(size) {
        return Err(io::Error::other("it has no header"));
    }
    let mut json = vec![0; length as usize];
    file.read_exact(&mut json)?;
    let header: Metadata = serde_json::from_slice(&json)?;
    let expected = (8 + length).saturating_add(header.data_len() as u64);
    if size != expected {
        return Err(io::Error::other(format!(
            "it has {size} bytes of {expected}"
        )));
    }
    Ok((header, 8 + length))
}

pub(crate) fn write<'a>(
    path: &Path,
    parameters: impl Iterator<Item = (&'a str, &'a Parameter)>,
    note: Option<String>,
) -> Result<(), Error> {
    // Some versions of transformers need the format. A file with a note is not meant for them, and
    // a second entry would be written in a random order.
    let (key, value) = note.map_or(("format", "pt".into()), |note| (NOTE_KEY, note));
    let metadata = Some(HashMap::from([(key.to_owned(), value)]));
    let tensors = parameters.map(|(name, parameter)| (name, Stored(parameter)));
    safetensors::serialize_to_file(tensors, metadata, path)
        .map_err(|cause| Error::file(path, cause))
}

struct Stored<'a>(&'a Parameter);

impl View for Stored<'_> {
    fn dtype(&self) -> Dtype {
        Dtype::F32
    }

    fn shape(&self) -> &[usize] {
        &self.0.shape
    }

    fn data(&self) -> Cow<'_, [u8]> {
        self.0.values.to_data_as::<f32>().as_bytes().to_vec().into()
    }

    fn data_len(&self) -> usize {
        self.0.shape.iter().product::<usize>() * size_of::<f32>()
    }
}
