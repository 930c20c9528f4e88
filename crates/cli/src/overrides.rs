//! The settings that a user gave: flags over a configuration file over the defaults.

use std::path::{Path, PathBuf};

use serde::{Serialize, de::DeserializeOwned};
use serde_json::{Map, Value, json};

use crate::error::Result;

/// Settings that replace a run's defaults, named as the flags of `train` are.
#[derive(Debug, Clone, Default)]
pub struct ConfigOverrides {
    file: Option<PathBuf>,
    values: Map<String, Value>,
}

impl ConfigOverrides {
    /// Reads a TOML file of settings.
    pub fn from_file(path: &Path) -> Result<Self> {
        let read = || -> Result<_, Box<dyn std::error::Error>> {
            Ok(Self::from_table(toml::from_str(
                &std::fs::read_to_string(path)?,
            )?)?)
        };
        let values = read()
            .map_err(|cause| invalid!("{}: {cause}", path.display()))?
            .values;
        Ok(Self {
            file: Some(path.to_owned()),
            values,
        })
    }

    /// Takes settings as a TOML file writes them.
    #[doc(hidden)]
    pub fn from_table(table: Map<String, Value>) -> Result<Self> {
        let values = table.into_iter().map(normalise).collect::<Result<_>>()?;
        Ok(Self { file: None, values })
    }

    #[doc(hidden)]
    pub fn into_table(self) -> Map<String, Value> {
        self.values
    }

    /// Sets one setting. A wrong name or value is an error when the settings are applied.
    #[must_use]
    pub fn with(mut self, name: &str, value: impl Serialize) -> Self {
        let value = serde_json::to_value(value).unwrap_or_default();
        let (name, value) = normalise((name.into(), value)).unwrap_or((name.into(), Value::Null));
        self.values.insert(name, value);
        self
    }

    /// Sets each field of a struct or a map that is not `None`.
    #[must_use]
    pub fn with_all(mut self, fields: &impl Serialize) -> Self {
        if let Ok(Value::Object(fields)) = serde_json::to_value(fields) {
            self.values
                .extend(fields.into_iter().filter(|(_, value)| !value.is_null()));
        }
        self
    }

    /// Returns whether a setting was given.
    pub fn has(&self, name: &str) -> bool {
        self.values.contains_key(name)
    }

    /// Returns a setting that was given as text.
    pub fn text(&self, name: &str) -> Option<&str> {
        self.values.get(name)?.as_str()
    }

    /// Applies the overrides to `settings` one by one, so that an error can name the setting.
    pub fn apply<T: Serialize + DeserializeOwned>(&self, mut settings: T) -> Result<T> {
        // Flags are checked as they are parsed, so an error here is the file's.
        let file = self
            .file
            .as_deref()
            .unwrap_or(Path::new("settings"))
            .display();
        for (name, value) in &self.values {
            let mut json = json!(settings);
            if json.get(name).is_none() {
                let names = json.as_object().into_iter().flat_map(Map::keys);
                let names = names.map(String::as_str).collect::<Vec<_>>().join(", ");
                return Err(invalid!(
                    "{file}: there is no setting called {name}; a file can set {names}"
                ));
            }
            json[name] = match value.as_str() {
                Some(switch @ ("on" | "off")) if json[name].is_boolean() => (switch == "on").into(),
                _ => value.clone(),
            };
            settings = serde_json::from_value(json)
                .map_err(|cause| invalid!("{file}: {name}: {cause}"))?;
        }
        Ok(settings)
    }
}

fn normalise((name, value): (String, Value)) -> Result<(String, Value)> {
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
        ("shortcuts" | "edges" | "objectives", Value::String(list)) => list.split(',').collect(),
        ("map", Value::String(one)) => vec![one].into(),
        (_, Value::Null) => return Err(invalid!("{name} is not a finite number")),
        (_, value) => value,
    };
    Ok((name, value))
}
