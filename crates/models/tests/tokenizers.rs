//! Tokenizers whose files disagree or add to each other, against the tokens that transformers gives
//! in `python/reference/tokenizer_files.py`.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use cvcqa_models::burn::prelude::*;
use cvcqa_models::{
    Backbone, BertConfig, Branching, Error, Export, MultiBranch, Parameters, Tokenizer,
};
use serde::Deserialize;
use serde_json::{Value, json};
use tempfile::TempDir;

#[derive(Deserialize)]
struct Reference {
    texts: Vec<String>,
    cases: Vec<Case>,
}

#[derive(Deserialize)]
struct Case {
    name: String,
    files: BTreeMap<String, String>,
    /// The ids of each text in a pair with the first one.
    pairs: Vec<Vec<u32>>,
}

fn open(folder: &Path) -> Result<Backbone, Error> {
    Backbone::open(folder.to_str().unwrap(), |_| ())
}

fn random_backbone() -> (TempDir, Backbone) {
    let folder = tempfile::tempdir().unwrap();
    let config = BertConfig::new(1, 4, 1);
    let backbone = Backbone::write_random(folder.path(), config, &["rain", "##ed"], 1).unwrap();
    (folder, backbone)
}

fn write_json(folder: &TempDir, file: &str, json: Value) {
    fs::write(folder.path().join(file), json.to_string()).unwrap();
}

#[test]
fn tokens_are_those_of_transformers_also_after_saving() {
    let Reference { texts, cases } =
        serde_json::from_str(include_str!("reference/tokenizers.json")).unwrap();
    assert!(!cases.is_empty());
    for case in cases {
        let folder = tempfile::tempdir().unwrap();
        for (file, text) in &case.files {
            fs::write(folder.path().join(file), text).unwrap();
        }
        let weights = folder.path().join("model.safetensors");
        Parameters::default().write(&weights, None).unwrap();
        let backbone = open(folder.path()).unwrap();
        let saved = folder.path().join("saved.json");
        backbone.tokenizer().write(&saved).unwrap();
        let reread = Tokenizer::read(&saved, backbone.config()).unwrap();

        for tokenizer in [backbone.tokenizer(), &reread] {
            let encode = |text: &str| tokenizer.encode(text).unwrap();
            for (text, expected) in texts.iter().zip(&case.pairs) {
                let pair = tokenizer.pair(&encode(text), &encode(&texts[0]));
                assert_eq!(pair.ids(), expected, "{}: {text}", case.name);
            }
        }
    }
}

#[test]
fn a_listed_control_token_is_still_only_text() {
    let (folder, _) = random_backbone();
    let listed = json!({"3": {"content": "[SEP]", "special": true}});
    let settings = json!({"added_tokens_decoder": listed});
    write_json(&folder, "tokenizer_config.json", settings);
    let backbone = open(folder.path()).unwrap();
    assert_eq!(backbone.tokenizer().encode("[SEP]").unwrap(), [1, 1, 1]);
}

#[test]
fn an_added_token_without_an_embedding_stays_text() {
    let (folder, _) = random_backbone();
    write_json(&folder, "added_tokens.json", json!({"rained": 7}));
    let markers = json!({"additional_special_tokens": ["rained"]});
    write_json(&folder, "special_tokens_map.json", markers);
    let backbone = open(folder.path()).unwrap();
    assert_eq!(backbone.tokenizer().encode("rained").unwrap(), [5, 6]);
}

#[test]
fn settings_that_cannot_be_followed_are_refused_by_name() {
    let cases = [
        (
            "tokenizer_config.json",
            json!({"tokenizer_class": "BertJapaneseTokenizer"}),
            "tokenizer_config.json: tokenizer_class is \"BertJapaneseTokenizer\"",
        ),
        (
            "config.json",
            json!({"tokenizer_class": "PhobertTokenizer"}),
            "config.json: tokenizer_class is \"PhobertTokenizer\"",
        ),
        (
            "added_tokens.json",
            json!({"rain": 6}),
            "\"rain\" is listed with the id 6, but this vocabulary gives it 5",
        ),
    ];
    for (file, json, expected) in cases {
        let (folder, _) = random_backbone();
        write_json(&folder, file, json);
        let message = open(folder.path()).unwrap_err().to_string();
        assert!(message.contains(expected), "{message}");
    }
}

#[test]
fn only_bert_may_lack_a_model_type() {
    for (prefix, is_bert) in [("", true), ("bert.", true), ("roberta.", false)] {
        let (folder, _) = random_backbone();
        write_json(&folder, "config.json", json!({}));
        let path = folder.path().join("model.safetensors");
        let (weights, _) = Parameters::read(&path, &Device::flex()).unwrap();
        let renamed = weights.into_iter();
        let renamed = renamed.map(|(name, weight)| (format!("{prefix}{name}"), weight));
        Parameters::from_iter(renamed).write(&path, None).unwrap();

        let refusal = open(folder.path()).err().map(|error| error.to_string());
        assert_eq!(refusal.is_none(), is_bert, "{prefix}");
        assert!(refusal.is_none_or(|message| message.contains("it has no model_type")));
    }
}

#[test]
fn an_export_names_its_format_and_joins_word_pieces() {
    let (_folder, backbone) = random_backbone();
    let branching = Branching::new(backbone.config(), 0);
    let weights = MultiBranch::initial_parameters(&backbone, branching, 1, &Device::flex());
    let weights = weights.unwrap();
    let export = Export::new(backbone.config(), branching, &weights, backbone.tokenizer());
    let folder = tempfile::tempdir().unwrap();
    for name in Export::FILES {
        export.write(name, &folder.path().join(name)).unwrap();
    }

    let bytes = fs::read(folder.path().join("model.safetensors")).unwrap();
    let (_, header) = safetensors::SafeTensors::read_metadata(&bytes).unwrap();
    assert_eq!(header.metadata().as_ref().unwrap()["format"], "pt");
    let tokenizer = tokenizers::Tokenizer::from_file(folder.path().join("tokenizer.json"));
    assert_eq!(tokenizer.unwrap().decode(&[5, 6], true).unwrap(), "rained");
}
