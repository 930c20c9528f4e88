//! Weights by name.

use std::collections::BTreeMap;
use std::path::Path;

use burn::prelude::*;

use crate::Error;
use crate::tensor_file::{self, TensorFile};

/// One weight tensor of a model.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Parameter {
    /// The tensor's shape; a linear layer's is `[outputs, inputs]`, as in PyTorch.
    pub shape: Vec<usize>,
    /// The `f32` elements in row-major order. They are flat, so that weights of any rank have one type.
    pub values: Tensor<1>,
}

impl Parameter {
    /// Creates a parameter from a tensor of any rank.
    pub fn new<const D: usize>(tensor: Tensor<D>) -> Self {
        Self {
            shape: tensor.dims().to_vec(),
            values: tensor.flatten(0, D - 1),
        }
    }

    /// Returns a parameter with the same shape and other values, such as its gradient.
    pub fn with_values(&self, values: Tensor<1>) -> Self {
        Self {
            shape: self.shape.clone(),
            values,
        }
    }

    pub(crate) fn from_values(values: Vec<f32>, shape: &[usize], device: &Device) -> Self {
        let length = [values.len()];
        let values = Tensor::from_data(TensorData::new(values, length), device);
        Self {
            shape: shape.to_vec(),
            values,
        }
    }
}

/// A model's weights, ordered by name. Clones share the tensors' memory.
#[derive(Debug, Clone, Default)]
pub struct Parameters {
    by_name: BTreeMap<String, Parameter>,
}

impl Parameters {
    /// Reads every tensor of a safetensors file, and the text that [`Self::write`] stored beside them.
    pub fn read(path: &Path, device: &Device) -> Result<(Self, Option<String>), Error> {
        let mut file = TensorFile::open(path)?;
        let named = file.names().into_iter().map(|name| {
            let parameter = file.read(&name, device)?;
            Ok((name, parameter))
        });
        Ok((named.collect::<Result<_, Error>>()?, file.note()))
    }

    /// Writes a safetensors file, with `note` in its metadata.
    pub fn write(&self, path: &Path, note: Option<String>) -> Result<(), Error> {
        tensor_file::write(path, self.iter(), note)
    }

    /// Returns the parameter with this name.
    pub fn get(&self, name: &str) -> Option<&Parameter> {
        self.by_name.get(name)
    }

    /// Iterates over each parameter with its name.
    pub fn iter(&self) -> impl Iterator<Item = (&str, &Parameter)> {
        self.by_name
            .iter()
            .map(|(name, parameter)| (name.as_str(), parameter))
    }

    /// Applies `change` to each tensor, and keeps the names and shapes.
    pub fn map(&self, change: impl Fn(Tensor<1>) -> Tensor<1>) -> Self {
        let changed = |old: &Parameter| old.with_values(change(old.values.clone()));
        self.iter()
            .map(|(name, old)| (name.to_owned(), changed(old)))
            .collect()
    }
}

impl FromIterator<(String, Parameter)> for Parameters {
    fn from_iter<I: IntoIterator<Item = (String, Parameter)>>(named: I) -> Self {
        Self {
            by_name: named.into_iter().collect(),
        }
    }
}

impl IntoIterator for Parameters {
    type Item = (String, Parameter);
    type IntoIter = std::collections::btree_map::IntoIter<String, Parameter>;

    fn into_iter(self) -> Self::IntoIter {
        self.by_name.into_iter()
    }
}
