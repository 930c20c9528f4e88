//! A pretrained encoder's files.

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};

use burn::prelude::*;

use crate::family::{self, usual_name};
use crate::head::TrainedHeads;
use crate::hub::{Download, Files};
use crate::source::{Initialiser, Source};
use crate::tensor_file::TensorFile;
use crate::tokenizer::{self, SPECIAL_TOKENS};
use crate::{Bert, BertConfig, Branching, Error, Head, HgnnConfig, Parameter, Tokenizer};

pub(crate) const CONFIG: &str = "config.json";
pub(crate) const WEIGHTS: &str = "model.safetensors";
pub(crate) const TOKENIZER: &str = "tokenizer.json";
pub(crate) const TOKENIZER_CONFIG: &str = "tokenizer_config.json";
pub(crate) const VOCABULARY: &str = "vocab.txt";

/// A BERT, DistilBERT or RoBERTa encoder in Hugging Face's layout, perhaps with a head. Its weights
/// are read when a model is made from it.
#[derive(Debug, Clone)]
pub struct Backbone {
    name: String,
    config: BertConfig,
    tokenizer: Tokenizer,
    weights: PathBuf,
    /// What the file calls each weight.
    stored_names: HashMap<String, String>,
    heads: TrainedHeads,
}

impl Backbone {
    /// Opens a folder, or else a hub model, perhaps as `name@revision`. The hub's cache and
    /// variables are those of its Python client.
    ///
    /// It needs `config.json`, `model.safetensors`, and `tokenizer.json` or a bare vocabulary.
    pub fn open(name: &str, on_download: impl FnMut(Download)) -> Result<Self, Error> {
        let mut files = Files::new(name, on_download)?;
        let lacks = |what| Error::Unavailable {
            name: name.into(),
            cause: format!("it has no {what}"),
        };

        let config_file = files.get(CONFIG)?.ok_or_else(|| lacks(CONFIG))?;
        let config = BertConfig::read(&config_file)?;
        let tokenizer = tokenizer::open(&mut files, &config_file, &config)?;
        let weights = files.get(WEIGHTS)?.ok_or_else(|| {
            lacks("model.safetensors (transformers' save_pretrained converts other formats to it)")
        })?;
        let file = TensorFile::open(&weights)?;
        let mut stored = file.names();
        family::check_model_type(&config_file, &stored)?;
        let tokenizer = tokenizer
            .ok_or_else(|| lacks("tokenizer.json, vocab.txt, or vocab.json with merges.txt"))?;
        // RoBERTa's classifier brings its own pooler, which wins over an unused one.
        stored.sort_by_key(|name| name.starts_with("classifier."));
        let stored_names: HashMap<_, _> = stored
            .into_iter()
            .map(|stored| (usual_name(&stored), stored))
            .collect();
        let heads = TrainedHeads::find(&config_file, |name| file.rows(stored_names.get(name)?))?;
        Ok(Self {
            name: name.into(),
            config,
            tokenizer,
            weights,
            stored_names,
            heads,
        })
    }

    /// Writes an untrained backbone into `folder`, and opens it. Its vocabulary is BERT's special
    /// tokens and then `words`, whatever size `config` gives.
    pub fn write_random(
        folder: &Path,
        mut config: BertConfig,
        words: &[impl AsRef<str>],
        seed: u64,
    ) -> Result<Self, Error> {
        let tokens: Vec<_> = SPECIAL_TOKENS
            .into_iter()
            .chain(words.iter().map(AsRef::as_ref))
            .collect();
        config.vocab_size = tokens.len();
        config.validate()?;
        let json = serde_json::json!(config);

        let mut initialiser = Initialiser::new(seed, &Device::flex());
        initialiser.deviation = config.initializer_range;
        let mut source = Source::new("new weights", |name, shape| {
            Ok(Some(initialiser.make(name, shape)))
        });
        Bert::load(&config, &mut source)?;
        fs::create_dir_all(folder)
            .and_then(|()| fs::write(folder.join(CONFIG), format!("{json:#}\n")))
            .and_then(|()| fs::write(folder.join(VOCABULARY), tokens.join("\n") + "\n"))
            .map_err(|cause| Error::file(folder, cause))?;
        source.into_taken().write(&folder.join(WEIGHTS), None)?;
        Self::open(&folder.to_string_lossy(), |_| ())
    }

    /// The hub name or folder that it was opened by.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The encoder's sizes.
    pub fn config(&self) -> &BertConfig {
        &self.config
    }

    /// The encoder's tokenizer.
    pub fn tokenizer(&self) -> &Tokenizer {
        &self.tokenizer
    }

    /// False for a checkpoint saved without a pooler, as masked language models are. It then gets
    /// a new, untrained one; any other missing tensor is an error.
    pub fn has_pooler(&self) -> bool {
        self.stored_names
            .keys()
            .any(|name| name.starts_with("pooler."))
    }

    /// The head that it was fine-tuned with; the error says why it has none to answer with.
    ///
    /// A sequence classifier counts if it has one output, or one that is labelled entailment.
    pub fn head(&self) -> Result<Head, Error> {
        match self.heads.has_span {
            true => Ok(Head::Span),
            false => self.classifier_as(Head::Sequence).map(|()| Head::Sequence),
        }
    }

    /// Whether its classifier can serve as [`Head::Sequence`] or [`Head::Labels`], or else why not.
    /// Labels are matched by name.
    pub fn classifier_as(&self, head: Head) -> Result<(), Error> {
        self.heads
            .outputs_for(head)
            .map(drop)
            .map_err(|cause| self.unavailable(cause))
    }

    /// Names its classifier's outputs, in order, in place of those of its `config.json`.
    pub fn with_labels(mut self, labels: &[impl AsRef<str>]) -> Result<Self, Error> {
        let (own, given) = (self.heads.labels.len(), labels.len());
        if own != given {
            return Err(self.unavailable(format!("it has {own} labels, and {given} were named")));
        }
        self.heads.labels = labels.iter().map(|label| label.as_ref().into()).collect();
        Ok(self)
    }

    /// The graph layers that it was pre-trained with. They and its head for nodes carry over to a
    /// model whose layers are [alike](HgnnConfig::has_layers_of).
    pub fn graph(&self) -> Option<HgnnConfig> {
        self.heads.graph
    }

    /// Whether it was [exported](crate::Export::with_question_first) from a multiple-choice model
    /// that reads the question and the option before the passage.
    pub fn reads_question_first(&self) -> bool {
        self.heads.reads_question_first
    }

    /// The weight of this name for a model of this branching; `None` if it must be new.
    pub(crate) fn parameter(
        &self,
        name: &str,
        shape: &[usize],
        branching: Branching,
        source: &mut Source,
    ) -> Result<Option<Parameter>, Error> {
        let has_graph = self
            .graph()
            .is_some_and(|own| own.has_layers_of(&branching.graph));
        let is_carried = match name.split('.').collect::<Vec<_>>()[..] {
            ["classifier", ..] => return self.classifier(name, shape, branching.head, source),
            ["hgnn", "graph" | "classifier" | "question", ..] if !has_graph => false,
            ["hgnn" | "cls" | "qa_outputs", ..] => self.stored_names.contains_key(name),
            _ => true,
        };
        is_carried
            .then(|| source.parameter(name, shape))
            .transpose()
    }

    fn classifier(
        &self,
        name: &str,
        shape: &[usize],
        head: Head,
        source: &mut Source,
    ) -> Result<Option<Parameter>, Error> {
        let Ok(outputs) = self.heads.outputs_for(head) else {
            return Ok(None);
        };
        let width = shape[1..].iter().product::<usize>();
        let all = source.parameter(name, &[&[self.heads.labels.len()], &shape[1..]].concat())?;
        let rows = outputs
            .iter()
            .map(|output| all.values.clone().narrow(0, output * width, width));
        Ok(Some(Parameter {
            shape: shape.to_vec(),
            values: Tensor::cat(rows.collect(), 0),
        }))
    }

    fn unavailable(&self, cause: String) -> Error {
        Error::Unavailable {
            name: self.name.clone(),
            cause,
        }
    }

    /// Loads the encoder as it is.
    pub fn encoder(&self, device: &Device) -> Result<Bert, Error> {
        Bert::load(&self.config, &mut self.source(device)?)
    }

    pub(crate) fn source(&self, device: &Device) -> Result<Source<'_>, Error> {
        let mut file = TensorFile::open(&self.weights)?;
        let (mut initialiser, device) = (Initialiser::new(0, device), device.clone());
        Ok(Source::new(
            self.weights.display(),
            move |name, shape| match self.stored_names.get(name) {
                Some(stored) => file.read(stored, &device).map(Some),
                None if name.starts_with("pooler.") && !self.has_pooler() => {
                    Ok(Some(initialiser.make(name, shape)))
                }
                None => Ok(None),
            },
        ))
    }
}
