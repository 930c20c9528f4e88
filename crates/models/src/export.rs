//! A trained model's robust branch as an ordinary Hugging Face model.

use std::path::Path;

use serde_json::{Value, json};

use crate::backbone::{CONFIG, TOKENIZER, TOKENIZER_CONFIG, WEIGHTS};
use crate::config::ConfigFile;
use crate::head::{BACKBONE_FORMAT, LABELS};
use crate::multi_branch::backbone_name;
use crate::{BertConfig, Branching, Error, Family, Head, Parameters, Tokenizer};

/// The files of a [`crate::Backbone`] that holds a robust branch, with its head. transformers does
/// not know graph layers, and reads only the encoder of a model that has them.
#[derive(Debug, Clone)]
pub struct Export<'a> {
    config: Value,
    weights: Parameters,
    tokenizer: &'a Tokenizer,
    tokenizer_config: Value,
}

impl<'a> Export<'a> {
    /// The names of the exported files. The last is the one that makes a folder a model.
    pub const FILES: [&'static str; 4] = [TOKENIZER, TOKENIZER_CONFIG, WEIGHTS, CONFIG];

    /// Creates an export from the weights of a [`crate::MultiBranch`] or a [`crate::PretrainingModel`].
    pub fn new(
        config: &BertConfig,
        branching: Branching,
        parameters: &Parameters,
        tokenizer: &'a Tokenizer,
    ) -> Self {
        let encoder = config.model_type.encoder();
        let head = branching.head;
        let renamed = parameters.iter().filter_map(|(name, parameter)| {
            let canonical = match name.split_once('.')? {
                ("shared" | "robust" | "pretraining", _) => backbone_name(name, branching)?,
                _ => return None,
            };
            Some((encoder.stored_name(head, &canonical), parameter.clone()))
        });

        let mut json = ConfigFile::of(config).into_json();
        json["pad_token_id"] = (config
            .pad_token_id
            .unwrap_or((config.model_type == Family::Roberta).into()))
        .into();
        let purpose = match head {
            Head::Sequence => "ForMultipleChoice",
            Head::Span => "ForQuestionAnswering",
            Head::Labels => "ForSequenceClassification",
            Head::Tags => "ForTokenClassification",
            Head::Nodes => "Model",
        };
        json["architectures"] = json!([format!("{}{purpose}", encoder.class_name())]);
        let labels = match head {
            Head::Labels => &LABELS[..],
            Head::Tags => &["O", "B", "I"],
            _ => &[],
        };
        for (index, &label) in labels.iter().enumerate() {
            json["id2label"][index.to_string()] = label.into();
            json["label2id"][label] = index.into();
        }
        if head == Head::Nodes {
            json["cvcqa_format"] = BACKBONE_FORMAT.into();
            json["cvcqa_graph"] = json!(branching.graph);
        }
        Self {
            config: json,
            weights: renamed.collect(),
            tokenizer,
            tokenizer_config: tokenizer.description(config),
        }
    }

    /// Records that a multiple-choice model reads the question and the option before the passage.
    pub fn with_question_first(mut self) -> Self {
        self.config["cvcqa_question_first"] = true.into();
        self
    }

    /// Writes the file called `name`, which is one of [`Self::FILES`], to `path`.
    pub fn write(&self, name: &str, path: &Path) -> Result<(), Error> {
        let json = match name {
            TOKENIZER => return self.tokenizer.write(path),
            WEIGHTS => return self.weights.write(path, None),
            TOKENIZER_CONFIG => &self.tokenizer_config,
            CONFIG => &self.config,
            _ => return Err(Error::file(path, "a model has no such file")),
        };
        std::fs::write(path, format!("{json:#}\n")).map_err(|cause| Error::file(path, cause))
    }
}
