//! The files beside a vocabulary that say how it is used: `tokenizer_config.json`, and in older
//! checkpoints `special_tokens_map.json` and `added_tokens.json`.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde_json::{Map, Value};
use tokenizers::AddedToken;

use crate::Error;
use crate::backbone::TOKENIZER_CONFIG;
use crate::config::read_json;
use crate::hub::{Download, Files};

const ADDED_TOKENS: &str = "added_tokens.json";
const SPECIAL_TOKENS_MAP: &str = "special_tokens_map.json";

/// The settings that name a control token, such as `[SEP]`.
const ROLES: [&str; 7] = [
    "bos_token",
    "eos_token",
    "unk_token",
    "sep_token",
    "pad_token",
    "cls_token",
    "mask_token",
];
/// The settings that list a model's own markers, such as `<e1>`.
const MARKER_LISTS: [&str; 2] = ["additional_special_tokens", "extra_special_tokens"];

#[derive(Default, Deserialize)]
pub(super) struct Settings {
    /// `None` if the model has no `tokenizer_config.json`.
    #[serde(skip)]
    pub(super) path: Option<PathBuf>,
    pub(super) tokenizer_class: Option<String>,
    pub(super) do_lower_case: Option<bool>,
    pub(super) strip_accents: Option<bool>,
    pub(super) tokenize_chinese_chars: Option<bool>,
    pub(super) add_prefix_space: Option<bool>,
    pub(super) split_by_punct: Option<bool>,
    added_tokens_decoder: Option<BTreeMap<u32, TokenEntry>>,
    /// The contents of `added_tokens.json`.
    #[serde(skip)]
    added_tokens: BTreeMap<String, u32>,
    /// The older list of markers in `special_tokens_map.json`. Unlike the other lists, it does not
    /// keep transformers from normalising the tokens of `added_tokens.json`.
    #[serde(skip)]
    older_markers: Value,
    #[serde(flatten)]
    other: Map<String, Value>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct TokenEntry {
    content: String,
    single_word: bool,
    lstrip: bool,
    rstrip: bool,
    normalized: Option<bool>,
    special: bool,
}

impl Settings {
    pub(super) fn read(files: &mut Files<impl FnMut(Download)>) -> Result<Self, Error> {
        let path = files.get(TOKENIZER_CONFIG)?;
        // Going through a `Value` lets a repeated key take its last value, as it does in Python.
        let parse = |path: &Path| {
            Self::deserialize(read_json::<Value>(path)?).map_err(|cause| Error::file(path, cause))
        };
        let settings = path.as_deref().map(parse).transpose()?;
        let mut settings = Self {
            path,
            ..settings.unwrap_or_default()
        };
        // transformers reads the two older files only if the newer list is absent.
        if settings.added_tokens_decoder.is_none() {
            if let Some(path) = files.get(SPECIAL_TOKENS_MAP)? {
                let mut map: Map<_, _> = read_json(&path)?;
                settings.older_markers = map.shift_remove(MARKER_LISTS[0]).unwrap_or_default();
                settings.other.extend(map);
            }
            if let Some(path) = files.get(ADDED_TOKENS)? {
                settings.added_tokens = read_json(&path)?;
            }
        }
        Ok(settings)
    }

    /// The control token that a setting such as `sep_token` names.
    pub(super) fn token(&self, role: &str) -> Option<&str> {
        content(self.other.get(role)?)
    }

    /// Adds the listed tokens that the tokenizer does not have yet. Those past the model's `vocab_size`
    /// have no embedding, so they stay ordinary text.
    ///
    /// Only control tokens become special, since a special token is never found in a text.
    pub(super) fn add_tokens(
        &self,
        tokenizer: &mut tokenizers::Tokenizer,
        vocab_size: usize,
    ) -> Result<(), String> {
        let present = tokenizer.get_added_vocabulary().get_vocab();
        let mut listed = self.numbered_tokens();
        listed.retain(|(id, token)| {
            (*id as usize) < vocab_size && !present.contains_key(&token.content)
        });
        // Even with no new token, this normalises the present ones by the final normaliser.
        tokenizer.add_tokens(&Vec::from_iter(
            listed.iter().map(|(_, token)| token.clone()),
        ));

        let older_markers = self.older_markers.as_array().into_iter().flatten();
        for marker in self.markers().chain(older_markers.filter_map(content)) {
            let is_new = !tokenizer
                .get_added_vocabulary()
                .get_vocab()
                .contains_key(marker);
            let has_embedding = || {
                tokenizer.token_to_id(marker).is_some()
                    || tokenizer.get_vocab_size(true) < vocab_size
            };
            if is_new && has_embedding() {
                tokenizer.add_tokens(&[AddedToken::from(marker, false).normalized(false)]);
            }
        }

        for (id, AddedToken { content, .. }) in listed {
            if let Some(actual) = tokenizer.token_to_id(&content).filter(|&found| found != id) {
                return Err(format!(
                    "the added token {content:?} is listed with the id {id}, but this vocabulary gives it {actual}"
                ));
            }
        }
        Ok(())
    }

    /// The added tokens in the order of their ids.
    fn numbered_tokens(&self) -> Vec<(u32, AddedToken)> {
        let is_control = |text: &str| ROLES.iter().any(|role| self.token(role) == Some(text));
        let described = self.added_tokens_decoder.iter().flatten();
        let described = described.map(|(&id, entry)| {
            let token = AddedToken::from(&entry.content, is_control(&entry.content))
                .single_word(entry.single_word)
                .lstrip(entry.lstrip)
                .rstrip(entry.rstrip)
                .normalized(entry.normalized.unwrap_or(!entry.special));
            (id, token)
        });
        let bare = self.added_tokens.iter().map(|(text, &id)| {
            let is_verbatim = is_control(text) || self.markers().any(|marker| marker == text);
            let token = AddedToken::from(text, is_control(text)).normalized(!is_verbatim);
            (id, token)
        });
        let mut tokens = Vec::from_iter(described.chain(bare));
        tokens.sort_by_key(|(id, _)| *id);
        tokens
    }

    fn markers(&self) -> impl Iterator<Item = &str> {
        let lists = MARKER_LISTS.iter();
        let lists = lists.filter_map(|key| self.other.get(*key)?.as_array());
        lists.flatten().filter_map(content)
    }

    /// Gives the control tokens that no file names the defaults of the tokenizer's class.
    pub(super) fn set_default_tokens(&mut self, defaults: &[(&str, &str)]) {
        for &(role, token) in defaults {
            if self.token(role).is_none() {
                self.other.insert(role.into(), token.into());
            }
        }
    }
}

/// A token is written either as its text or as an object that holds the text.
fn content(token: &Value) -> Option<&str> {
    token.as_str().or_else(|| token["content"].as_str())
}
