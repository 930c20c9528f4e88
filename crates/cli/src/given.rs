//! Settings as the user gave them: flags over a configuration file over the defaults.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, bail};
use serde::{Serialize, de::DeserializeOwned};
use serde_json::{Map, Value};

/// The settings that the user gave.
pub(crate) struct Given {
    file: Option<PathBuf>,
    values: Map<String, Value>,
}

impl Given {
    /// `flags` has a null for each one that was not given.
    pub(crate) fn new(file: Option<&Path>, flags: &impl Serialize) -> Result<Self> {
        let in_file = |path: &Path| {
            let table = || normalised(toml::from_str(&std::fs::read_to_string(path)?)?);
            table().with_context(|| path.display().to_string())
        };
        let mut values = file.map(in_file).transpose()?.unwrap_or_default();
        let flags: Map<_, _> = serde_json::from_value(serde_json::to_value(flags)?)?;
        values.extend(flags.into_iter().filter(|(_, value)| !value.is_null()));
        Ok(Self {
            file: file.map(Path::to_owned),
            values,
        })
    }

    /// A recipe's.
    pub(crate) fn of(values: Map<String, Value>) -> Self {
        Self { file: None, values }
    }

    pub(crate) fn has(&self, name: &str) -> bool {
        self.values.contains_key(name)
    }

    pub(crate) fn text(&self, name: &str) -> Option<&str> {
        self.values.get(name)?.as_str()
    }

    /// Applies them one by one, so that an error can name the setting.
    pub(crate) fn over<T: Serialize + DeserializeOwned>(&self, mut settings: T) -> Result<T> {
        // Flags are checked as they are parsed, so a fault here is the file's.
        let file = self
            .file
            .as_deref()
            .unwrap_or(Path::new("settings"))
            .display();
        for (name, value) in &self.values {
            let mut json = serde_json::to_value(&settings)?;
            if json.get(name).is_none() {
                let names = json.as_object().into_iter().flat_map(Map::keys);
                let names = names.map(String::as_str).collect::<Vec<_>>().join(", ");
                bail!("{file}: there is no setting called {name}; a file can set {names}");
            }
            json[name] = match value.as_str() {
                Some(switch @ ("on" | "off")) if json[name].is_boolean() => (switch == "on").into(),
                _ => value.clone(),
            };
            settings =
                serde_json::from_value(json).map_err(|cause| anyhow!("{file}: {name}: {cause}"))?;
        }
        Ok(settings)
    }
}

pub(crate) fn normalised(table: Map<String, Value>) -> Result<Map<String, Value>> {
    let normalise = |(name, value): (String, Value)| {
        let name = name.replace('_', "-");
        // A list may be written as its flag takes it, or as an array.
        let value = match (name.as_str(), value) {
            ("attacks" | "augment", Value::Array(names)) => {
                let text = |name: &Value| {
                    name.as_str()
                        .map_or_else(|| name.to_string(), str::to_owned)
                };
                names.iter().map(text).collect::<Vec<_>>().join(",").into()
            }
            ("shortcuts" | "edges" | "objectives", Value::String(list)) => {
                list.split(',').collect()
            }
            ("map", Value::String(one)) => vec![one].into(),
            (_, Value::Null) => bail!("{name} is not a finite number"),
            (_, value) => value,
        };
        Ok((name, value))
    };
    table.into_iter().map(normalise).collect()
}
