//! A `config.json` as it is read and written, with errors that name the setting.

use std::path::Path;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use super::read_json;
use crate::{BertConfig, Error, Family};

/// The fields of [`BertConfig`] that are ours, or that only some families take from a `config.json`.
const OWN_FIELDS: [&str; 4] = ["dropout_rates", "embedding_size", "deberta", "modernbert"];

#[derive(Debug, Clone)]
pub(crate) struct ConfigFile(Map<String, Value>);

impl ConfigFile {
    pub(crate) fn read(path: &Path) -> Result<Self, Error> {
        read_json(path).map(Self)
    }

    /// The file that gives transformers this configuration.
    pub(crate) fn of(config: &BertConfig) -> Self {
        let encoder = config.model_type.encoder();
        let mut file = Self(Map::new());
        file.set_defaults(json!(config));
        for key in OWN_FIELDS {
            file.remove(key);
        }
        file.set("hidden_act", "gelu");
        for &setting in encoder.dropout_settings() {
            file.set(setting.key, config.dropout(setting));
        }
        encoder.write_config(config, &mut file);
        file
    }

    pub(crate) fn into_json(self) -> Value {
        Value::Object(self.0)
    }

    /// The configuration, unless it asks for arithmetic that is not supported.
    pub(crate) fn parse(&self) -> Result<BertConfig, String> {
        let family = match self.0.get("model_type") {
            Some(found) => Family::deserialize(found).map_err(|_| {
                format!(
                    "model_type is {found}; {} are supported",
                    Family::MODEL_TYPES
                )
            })?,
            None => Family::Bert,
        };
        for key in ["is_decoder", "is_causal"] {
            if self.0.get(key) == Some(&Value::Bool(true)) {
                return Err(format!("{key} is true, and only encoders are supported"));
            }
        }
        for (key, change) in [
            ("pruned_heads", "pruned"),
            ("quantization_config", "quantised"),
        ] {
            let entries = self.0.get(key).and_then(Value::as_object);
            if entries.is_some_and(|entries| !entries.is_empty()) {
                return Err(format!(
                    "{key} is set, and {change} checkpoints are not supported"
                ));
            }
        }

        let mut file = self.clone();
        let mut config = family.encoder().read_config(&mut file)?;
        for &setting in family.encoder().dropout_settings() {
            // A rate that equals its fallback is left to follow it.
            if let Some(rate) = file
                .get(setting.key)?
                .filter(|&rate: &f32| rate != config.dropout(setting))
            {
                config.dropout_rates.insert(setting.key.into(), rate);
            }
        }
        config.validate().map_err(|cause| cause.to_string())?;
        Ok(config)
    }

    /// The class that saved the checkpoint, such as `BertForQuestionAnswering`.
    pub(crate) fn class(&self) -> Option<&str> {
        self.0.get("architectures")?[0].as_str()
    }

    pub(crate) fn has(&self, key: &str) -> bool {
        self.0.contains_key(key)
    }

    /// A setting, or `None` if it is absent or null.
    pub(crate) fn get<T: DeserializeOwned>(&self, key: &str) -> Result<Option<T>, String> {
        let value = self.0.get(key).unwrap_or(&Value::Null);
        Option::deserialize(value).map_err(|cause| format!("{key}: {cause}"))
    }

    /// Refuses a setting that is present and has another value than the supported one.
    pub(crate) fn require(&self, key: &str, supported: impl Into<Value>) -> Result<(), String> {
        let supported = supported.into();
        match self.0.get(key) {
            Some(found) if *found != supported => Err(format!(
                "{key} is {found}, and only {supported} is supported"
            )),
            _ => Ok(()),
        }
    }

    /// The settings that all families have, which must be under BERT's names by now.
    pub(crate) fn common_settings(&self) -> Result<BertConfig, String> {
        let mut file = self.clone();
        for key in OWN_FIELDS {
            file.remove(key);
        }
        file.settings()
    }

    /// Reads a struct that has a default for every field.
    pub(crate) fn settings<T: DeserializeOwned>(&self) -> Result<T, String> {
        T::deserialize(&self.0).map_err(|cause| {
            // serde does not say which field it failed on, so the settings are tried one at a time.
            let fails =
                |(key, value): &(&String, &Value)| T::deserialize(json!({ *key: value })).is_err();
            match self.0.iter().find(fails) {
                Some((key, _)) => format!("{key}: {cause}"),
                None => cause.to_string(),
            }
        })
    }

    pub(crate) fn set(&mut self, key: &str, value: impl Serialize) {
        self.0.insert(key.into(), json!(value));
    }

    /// Adds the entries of an object that the file does not have.
    pub(crate) fn set_defaults(&mut self, defaults: Value) {
        for (key, value) in defaults.as_object().into_iter().flatten() {
            self.0.entry(key).or_insert_with(|| value.clone());
        }
    }

    pub(crate) fn remove(&mut self, key: &str) {
        self.0.shift_remove(key);
    }

    pub(crate) fn rename(&mut self, old: &str, new: &str) {
        if let Some(value) = self.0.shift_remove(old) {
            self.0.insert(new.into(), value);
        }
    }
}
