//! How data files are read.

use cvcqa_data::{Format, ReadOptions, Task};
use cvcqa_engine::Settings;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::ConfigOverrides;
use crate::error::Result;

/// How to read a data set's files. What is unset is detected. The fields are named as the flags are,
/// and a run records them under the same names.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub struct ReadSettings {
    /// The format of the files.
    pub format: Option<Format>,
    /// The task of the examples. With [`Task::Select`], a span set is read as its sentences.
    pub task: Option<Task>,
    /// The column of each field, as [`ReadOptions::map`] takes it.
    pub map: Option<Vec<String>>,
    /// How the right option is named: `from-0`, `from-1`, `letter` or `text`.
    pub answers: Option<String>,
    /// What the numbered labels of pairs stand for, with commas.
    pub label_names: Option<String>,
    /// The character set of the files.
    pub encoding: Option<String>,
    /// Whether tables have no header row, so that `map` names their columns by number.
    pub no_header: Option<bool>,
    /// Whether invalid records are left out. Otherwise they are an error.
    pub skip_invalid: Option<bool>,
}

impl ReadSettings {
    /// Fills in what is unset, except the task, from how a run read its data.
    pub(crate) fn or_those_of(&self, run: &Settings) -> Result<Self> {
        let own = Self::deserialize(json!(run))
            .map_err(|cause| invalid!("the run's data settings: {cause}"))?;
        ConfigOverrides::default()
            .with_all(self)
            .apply(Self { task: None, ..own })
    }

    pub(crate) fn options(&self) -> Result<ReadOptions> {
        let mut options = ReadOptions::default();
        for mapping in self.map.iter().flatten() {
            options = options.map(mapping)?;
        }
        if let Some(name) = &self.encoding {
            options = options.encoding(name)?;
        }
        options.format = self.format;
        options.no_header = self.no_header == Some(true);
        options.answers = self.answers.as_deref().map(str::parse).transpose()?;
        let labels = self.label_names.iter().flat_map(|names| names.split(','));
        options.labels = labels.map(str::parse).collect::<Result<_, _>>()?;
        Ok(options)
    }

    /// Returns the flags that give these settings, except the task.
    pub(crate) fn flags(&self) -> Vec<String> {
        let settings = json!(Self {
            task: None,
            ..self.clone()
        });
        let mut flags = Vec::new();
        for (name, value) in settings.as_object().into_iter().flatten() {
            let values = value
                .as_array()
                .map_or(std::slice::from_ref(value), Vec::as_slice);
            flags.extend(values.iter().filter_map(|value| match value {
                Value::Bool(true) => Some(format!("--{name}")),
                _ => Some(format!("--{name}={}", value.as_str()?)),
            }));
        }
        flags
    }
}
