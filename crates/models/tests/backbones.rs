//! Backbones as they are found: other names, other precisions, missing parts.

use std::fs;
use std::path::Path;

use cvcqa_models::burn::prelude::*;
use cvcqa_models::burn::tensor::DType;
use cvcqa_models::{Backbone, BertConfig, Error, Parameters, TokenBatch};
use safetensors::tensor::{Dtype, TensorView};
use tempfile::TempDir;

fn backbone(words: &[&str]) -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    Backbone::write_random(folder.path(), BertConfig::new(2, 8, 2), words, 1).unwrap();
    folder
}

fn open(folder: &Path) -> Result<Backbone, Error> {
    Backbone::open(folder.to_str().unwrap(), |_| ())
}

fn hidden_states(folder: &Path) -> Result<Vec<f32>, Error> {
    let backbone = open(folder)?;
    let batch = TokenBatch::new(&[backbone.tokenizer().pair(&[5], &[6])]);
    Ok(backbone
        .encoder(&Device::flex())?
        .hidden_states(&batch)
        .try_into_vec_as()
        .unwrap())
}

fn weights(folder: &Path) -> Parameters {
    Parameters::read(&folder.join("model.safetensors"), &Device::flex())
        .unwrap()
        .0
}

/// Renames each tensor, and drops those that get no name.
fn rename(folder: &Path, new_name: impl Fn(&str) -> Option<String>) {
    let renamed = weights(folder)
        .into_iter()
        .filter_map(|(name, weight)| Some((new_name(&name)?, weight)));
    renamed
        .collect::<Parameters>()
        .write(&folder.join("model.safetensors"), None)
        .unwrap();
}

fn edit(path: &Path, old: &str, new: &str) {
    let text = fs::read_to_string(path).unwrap();
    assert!(text.contains(old));
    fs::write(path, text.replace(old, new)).unwrap();
}

#[test]
fn both_namings_of_the_weights_give_the_same_states() {
    let folder = backbone(&["rain", "fell"]);
    let expected = hidden_states(folder.path()).unwrap();
    rename(folder.path(), |name| {
        let name = name
            .replace("Norm.weight", "Norm.gamma")
            .replace("Norm.bias", "Norm.beta");
        Some(format!("bert.{name}"))
    });
    assert_eq!(hidden_states(folder.path()).unwrap(), expected);
}

#[test]
fn half_precision_files_are_widened() {
    let folder = backbone(&["rain", "fell"]);
    let expected = hidden_states(folder.path()).unwrap();
    let halves: Vec<_> = weights(folder.path())
        .into_iter()
        .map(|(name, weight)| {
            (
                name,
                weight.shape,
                weight.values.into_data_dtype(DType::F16),
            )
        })
        .collect();
    let views = halves.iter().map(|(name, shape, data)| {
        (
            name,
            TensorView::new(Dtype::F16, shape.clone(), data.as_bytes()).unwrap(),
        )
    });
    safetensors::serialize_to_file(views, None, &folder.path().join("model.safetensors")).unwrap();

    let actual = hidden_states(folder.path()).unwrap();
    assert!(
        actual
            .iter()
            .zip(expected)
            .all(|(actual, expected)| (actual - expected).abs() < 5e-3)
    );
}

#[test]
fn a_missing_tensor_is_named_but_a_missing_pooler_is_made() {
    let folder = backbone(&["rain", "fell"]);
    rename(folder.path(), |name| {
        (!name.starts_with("pooler")).then(|| name.into())
    });
    assert!(!open(folder.path()).unwrap().has_pooler());
    assert!(hidden_states(folder.path()).is_ok());

    let lost = "encoder.layer.1.output.dense.bias";
    rename(folder.path(), |name| (name != lost).then(|| name.into()));
    let message = hidden_states(folder.path()).unwrap_err().to_string();
    assert!(
        message.ends_with(&format!("model.safetensors: the tensor {lost} is missing")),
        "{message}"
    );
}

/// Deals the weights out to two shards, and writes an index that gives the second this name.
fn shard(folder: &Path, second_name: &str) {
    let mut weight_map = serde_json::Map::new();
    for (index, listed) in ["first.safetensors", second_name].into_iter().enumerate() {
        let shard = Parameters::from_iter(weights(folder).into_iter().skip(index).step_by(2));
        let file = ["first.safetensors", "second.safetensors"][index];
        shard.write(&folder.join(file), None).unwrap();
        weight_map.extend(shard.iter().map(|(name, _)| (name.into(), listed.into())));
    }
    let index = serde_json::json!({"metadata": {}, "weight_map": weight_map});
    fs::write(
        folder.join("model.safetensors.index.json"),
        index.to_string(),
    )
    .unwrap();
    fs::remove_file(folder.join("model.safetensors")).unwrap();
}

#[test]
fn shards_give_the_same_states_as_one_file() {
    let folder = backbone(&["rain", "fell"]);
    let expected = hidden_states(folder.path()).unwrap();
    shard(folder.path(), "second.safetensors");
    assert_eq!(hidden_states(folder.path()).unwrap(), expected);
}

#[test]
fn a_shard_that_is_missing_or_in_another_folder_is_named() {
    for (name, expected) in [
        ("third.safetensors", "third.safetensors: "),
        ("../second.safetensors", "is not a plain file name"),
    ] {
        let folder = backbone(&["rain", "fell"]);
        shard(folder.path(), name);
        let message = open(folder.path()).unwrap_err().to_string();
        assert!(
            message.contains(name) && message.contains(expected),
            "{message}"
        );
    }
}

#[test]
fn a_model_without_safetensors_is_told_how_to_convert_its_weights() {
    let folder = backbone(&["rain", "fell"]);
    let path = |file| folder.path().join(file);
    fs::rename(path("model.safetensors"), path("pytorch_model.bin")).unwrap();
    let message = open(folder.path()).unwrap_err().to_string();
    for part in ["pytorch_model.bin", "save_pretrained"] {
        assert!(message.contains(part), "{message}");
    }
}

#[test]
fn faulty_files_are_named_with_the_cause() {
    let cases = [
        (
            "config.json",
            "\"bert\"",
            "\"gpt2\"",
            "model_type is \"gpt2\"",
        ),
        (
            "config.json",
            "heads\": 2",
            "heads\": 3",
            "3 attention heads do not divide",
        ),
        (
            "config.json",
            "size\": 32",
            "size\": 33",
            "has the shape [32, 8], but the model needs [33, 8]",
        ),
        (
            "vocab.txt",
            "[SEP]",
            "[END]",
            "vocab.txt: it has no [SEP] token",
        ),
        (
            "vocab.txt",
            "fell",
            "fell\nmore",
            "ids up to 7, but the model's vocab_size is 7",
        ),
    ];
    for (file, old, new, expected) in cases {
        let folder = backbone(&["rain", "fell"]);
        edit(&folder.path().join(file), old, new);
        let message = hidden_states(folder.path()).unwrap_err().to_string();
        assert!(message.contains(expected), "{message}");
    }
}

#[test]
fn truncated_weights_are_refused() {
    let folder = backbone(&["rain", "fell"]);
    let path = folder.path().join("model.safetensors");
    let bytes = fs::read(&path).unwrap();
    for length in [0, 5, 100, bytes.len() - 1] {
        fs::write(&path, &bytes[..length]).unwrap();
        let message = open(folder.path()).unwrap_err().to_string();
        assert!(
            message.contains("model.safetensors: not a whole safetensors file"),
            "{message}"
        );
    }
}

#[test]
fn a_vocabulary_alone_keeps_case_only_if_it_has_capitals() {
    let encode = |words, text| {
        open(backbone(words).path())
            .unwrap()
            .tokenizer()
            .encode(text)
            .unwrap()
    };
    assert_eq!(encode(&["rain", "##ed"], "Rained"), [5, 6]);
    assert_eq!(encode(&["rain", "Rain"], "Rain rain"), [6, 5]);
    assert_eq!(encode(&["[", "sep", "]"], "[SEP]"), [5, 6, 7]);
}

#[test]
fn a_token_keeps_the_accent_that_an_uncased_model_drops() {
    let (backbone, text) = (
        open(backbone(&["cafe"]).path()).unwrap(),
        " Cafe\u{301} cafe",
    );
    let (ids, offsets) = backbone.tokenizer().encode_with_offsets(text).unwrap();
    assert_eq!((ids, offsets), (vec![5, 5], vec![1..7, 8..12]));
}
