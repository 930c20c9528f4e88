//! A pretrained encoder's files.

use std::fs;
use std::path::Path;

use burn::prelude::*;

use crate::checkpoint::Checkpoint;
use crate::config::ConfigFile;
use crate::head::TrainedHeads;
use crate::hub::{Download, Files};
use crate::source::{Initialiser, Source};
use crate::tokenizer::{self, SPECIAL_TOKENS};
use crate::{
    Bert, BertConfig, Branching, Error, Head, HgnnConfig, Parameter, Parameters, Tokenizer,
};

pub(crate) const CONFIG: &str = "config.json";
pub(crate) const WEIGHTS: &str = "model.safetensors";
pub(crate) const TOKENIZER: &str = "tokenizer.json";
pub(crate) const TOKENIZER_CONFIG: &str = "tokenizer_config.json";
pub(crate) const VOCABULARY: &str = "vocab.txt";

/// An encoder of any [`Family`](crate::Family) in Hugging Face's layout, perhaps with a head. Its
/// weights are read when a model is made from it.
#[derive(Debug, Clone)]
pub struct Backbone {
    name: String,
    config: BertConfig,
    tokenizer: Tokenizer,
    weights: Checkpoint,
    heads: TrainedHeads,
}

impl Backbone {
    /// Opens a folder, or else a hub model, perhaps as `name@revision`. The hub's cache and
    /// variables are those of its Python client.
    ///
    /// The model needs `config.json`, `model.safetensors` or its shards, and `tokenizer.json` or a bare
    /// vocabulary.
    pub fn open(name: &str, on_download: impl FnMut(Download)) -> Result<Self, Error> {
        let mut files = Files::new(name, on_download)?;
        let lacks = |what: &str| Error::Unavailable {
            name: name.into(),
            cause: format!("it has no {what}"),
        };

        let config_path = files.get(CONFIG)?.ok_or_else(|| lacks(CONFIG))?;
        let config_file = ConfigFile::read(&config_path)?;
        let config = config_file
            .parse()
            .map_err(|cause| Error::file(&config_path, cause))?;
        let no_tokenizer = || {
            lacks(
                "tokenizer.json, nor a bare vocabulary for its tokenizer's class (vocab.txt, or vocab.json \
                 with merges.txt). To make one, load the tokenizer in transformers and call its save_pretrained",
            )
        };
        let tokenizer = tokenizer::open(&mut files, &config_path, &config)?;
        // Without a model_type, the weights may show that the wrong vocabulary was looked for.
        if tokenizer.is_none() && config_file.has("model_type") {
            return Err(no_tokenizer());
        }
        let weights = files.first_of(&[WEIGHTS, crate::hub::WEIGHTS_INDEX])?;
        let weights = weights.ok_or_else(|| {
            lacks("model.safetensors (transformers' save_pretrained converts a pytorch_model.bin to it)")
        })?;
        let weights = Checkpoint::open(weights, config.model_type, &config_file)?;
        check_model_type(&config_file, &weights)
            .map_err(|cause| Error::file(&config_path, cause))?;
        Ok(Self {
            name: name.into(),
            config,
            tokenizer: tokenizer.ok_or_else(no_tokenizer)?,
            heads: TrainedHeads::find(&config_path, |name| weights.rows(name))?,
            weights,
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
        let mut file = ConfigFile::of(&config);
        file.set("tokenizer_class", "BertTokenizer");
        let json = file.into_json();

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
        // The weights are named as transformers names those of an encoder without a head.
        let encoder = config.model_type.encoder();
        let prefix = format!("{}.", encoder.weight_prefix());
        let weights = source.into_taken().into_iter().map(|(name, weight)| {
            let stored = encoder.stored_name(Head::Sequence, &name);
            (stored.trim_start_matches(&prefix).to_owned(), weight)
        });
        Parameters::from_iter(weights).write(&folder.join(WEIGHTS), None)?;
        Self::open(&folder.to_string_lossy(), |_| ())
    }

    /// Returns the hub name or folder that the backbone was opened by.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Returns the encoder's configuration.
    pub fn config(&self) -> &BertConfig {
        &self.config
    }

    /// Returns the encoder's tokenizer.
    pub fn tokenizer(&self) -> &Tokenizer {
        &self.tokenizer
    }

    /// Returns whether the checkpoint has a pooler, which most masked language models lack. Without
    /// one, it gets a new, untrained pooler; any other missing tensor is an error.
    pub fn has_pooler(&self) -> bool {
        self.weights.names().any(|name| name.starts_with("pooler."))
    }

    /// Returns the backbone's fine-tuned head, or an error that says why it has no usable one.
    ///
    /// A sequence classifier counts if it has one output, or one that is labelled entailment.
    pub fn head(&self) -> Result<Head, Error> {
        if self.heads.has_span {
            return Ok(Head::Span);
        }
        self.classifier_as(Head::Sequence).map(|()| Head::Sequence)
    }

    /// Checks that the backbone's classifier can serve as [`Head::Sequence`] or [`Head::Labels`].
    /// Labels are matched by name.
    pub fn classifier_as(&self, head: Head) -> Result<(), Error> {
        self.heads
            .outputs_for(head)
            .map(drop)
            .map_err(|cause| self.unavailable(cause))
    }

    /// Names the classifier's outputs, in order, replacing the names in `config.json`.
    pub fn with_labels(mut self, labels: &[impl AsRef<str>]) -> Result<Self, Error> {
        let (own, given) = (self.heads.labels.len(), labels.len());
        if own != given {
            return Err(self.unavailable(format!("it has {own} labels, and {given} were named")));
        }
        self.heads.labels = labels.iter().map(|label| label.as_ref().into()).collect();
        Ok(self)
    }

    /// Returns the graph layers that the backbone was pre-trained with. They and its head for nodes
    /// carry over to a model whose layers are [alike](HgnnConfig::has_layers_of).
    pub fn graph(&self) -> Option<HgnnConfig> {
        self.heads.graph
    }

    /// Returns whether the backbone was [exported](crate::Export::with_question_first) from a
    /// multiple-choice model that reads the question and the option before the passage.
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
            ["hgnn" | "cls" | "qa_outputs", ..] => self.weights.has(name),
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
        let mut read = self.weights.reader(device.clone())?;
        let mut initialiser = Initialiser::new(0, device);
        Ok(Source::new(
            self.weights.path().display(),
            move |name, shape| {
                if name.starts_with("pooler.") && !self.has_pooler() {
                    return Ok(Some(initialiser.make(name, shape)));
                }
                read(name)
            },
        ))
    }
}

/// The oldest BERT checkpoints have no `model_type`. Refuses a checkpoint that has none and is of
/// another family, since RoBERTa's and ELECTRA's weights fit BERT's layers and give wrong results there.
fn check_model_type(config: &ConfigFile, weights: &Checkpoint) -> Result<(), String> {
    if config.has("model_type") {
        return Ok(());
    }
    let is_other_weight =
        |name: &&str| !name.starts_with("bert.") && !name.starts_with("embeddings.");
    let is_other_class = |class: &&str| class.contains("Roberta") || class.contains("Electra");
    let evidence = weights.stored_word_embeddings().filter(is_other_weight);
    match evidence.or(config.class().filter(is_other_class)) {
        Some(name) => Err(format!(
            "it has no model_type, and {name:?} shows that the model is not BERT; add one, such as \"model_type\": \"roberta\""
        )),
        None => Ok(()),
    }
}
