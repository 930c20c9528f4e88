//! A backbone's weights, in one safetensors file or in several shards, under their canonical names.
//!
//! Stored weights may have a prefix such as `bert.`, the names `gamma` and `beta`, and any
//! floating-point precision.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use burn::prelude::*;

use crate::backbone::WEIGHTS;
use crate::config::ConfigFile;
use crate::encoder::to_canonical;
use crate::tensor_file::TensorFile;
use crate::{Error, Family, Parameter};

/// Parts of the names that older checkpoints and several families' heads give to weights, with the
/// canonical ones.
const COMMON_NAMES: [(&str, &str); 10] = [
    ("LayerNorm.gamma", "LayerNorm.weight"),
    ("LayerNorm.beta", "LayerNorm.bias"),
    ("classifier.dense.", "pooler.dense."),
    ("classifier.out_proj.", "classifier."),
    ("vocab_transform.", "cls.predictions.transform.dense."),
    ("vocab_layer_norm.", "cls.predictions.transform.LayerNorm."),
    ("vocab_projector.bias", "cls.predictions.bias"),
    ("lm_head.dense.", "cls.predictions.transform.dense."),
    (
        "lm_head.layer_norm.",
        "cls.predictions.transform.LayerNorm.",
    ),
    ("lm_head.bias", "cls.predictions.bias"),
];

#[derive(Debug, Clone)]
pub(crate) struct Checkpoint {
    /// The only file, or the index of the shards.
    path: PathBuf,
    shards: Vec<PathBuf>,
    by_name: HashMap<String, StoredTensor>,
}

#[derive(Debug, Clone)]
struct StoredTensor {
    name: String,
    shard: usize,
    rows: Option<usize>,
}

impl Checkpoint {
    /// Reads the headers. `path` is a safetensors file, or an index with its shards beside it.
    pub(crate) fn open(path: PathBuf, family: Family, config: &ConfigFile) -> Result<Self, Error> {
        let shards = if path.ends_with(WEIGHTS) {
            vec![path.clone()]
        } else {
            let names =
                crate::hub::shard_names(&path).map_err(|cause| Error::file(&path, cause))?;
            names.iter().map(|name| path.with_file_name(name)).collect()
        };
        let mut tensors = Vec::new();
        for (shard, path) in shards.iter().enumerate() {
            let file = TensorFile::open(path)?;
            tensors.extend(file.names().into_iter().map(|name| StoredTensor {
                rows: file.rows(&name),
                name,
                shard,
            }));
        }
        // RoBERTa's classifier brings its own pooler, which wins over an unused one.
        tensors.sort_by_key(|tensor| tensor.name.starts_with("classifier."));

        let encoder = family.encoder();
        let prefixes = [encoder.weight_prefix(), "bert", "distilbert", "roberta"];
        let mut by_name = HashMap::new();
        for tensor in tensors {
            let bare = match tensor.name.split_once('.') {
                Some((prefix, rest)) if prefixes.contains(&prefix) => rest,
                _ => &tensor.name,
            };
            for name in encoder.canonical_names(&to_canonical(&COMMON_NAMES, bare), config) {
                by_name.insert(name, tensor.clone());
            }
        }
        Ok(Self {
            path,
            shards,
            by_name,
        })
    }

    pub(crate) fn path(&self) -> &Path {
        &self.path
    }

    /// The canonical names of its weights.
    pub(crate) fn names(&self) -> impl Iterator<Item = &str> {
        self.by_name.keys().map(String::as_str)
    }

    pub(crate) fn has(&self, name: &str) -> bool {
        self.by_name.contains_key(name)
    }

    /// The first dimension of a weight, if it is there.
    pub(crate) fn rows(&self, name: &str) -> Option<usize> {
        self.by_name.get(name)?.rows
    }

    /// The name under which the word embeddings are stored, whatever comes before it.
    pub(crate) fn stored_word_embeddings(&self) -> Option<&str> {
        let mut names = self.by_name.values().map(|tensor| tensor.name.as_str());
        names.find(|name| name.ends_with("embeddings.word_embeddings.weight"))
    }

    /// Opens the files, and gives a function that reads a weight by its canonical name.
    pub(crate) fn reader(
        &self,
        device: Device,
    ) -> Result<impl FnMut(&str) -> Result<Option<Parameter>, Error>, Error> {
        let files = self.shards.iter().map(|path| TensorFile::open(path));
        let mut files = files.collect::<Result<Vec<_>, _>>()?;
        Ok(move |name: &str| {
            let tensor = self.by_name.get(name);
            tensor
                .map(|tensor| files[tensor.shard].read(&tensor.name, &device))
                .transpose()
        })
    }
}
