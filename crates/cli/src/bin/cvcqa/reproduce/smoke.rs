//! The smoke scale: any recipe, on generated data and an untrained backbone that need no download.
//!
//! Each run trains for two steps.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;
use cvcqa_data::{Example, Task};
use cvcqa_datasets::{
    generate_pair_sample, generate_sample, generate_select_sample, generate_span_sample,
};
use cvcqa_engine::cvcqa_models::{Backbone, BertConfig};
use serde_json::{Value, json};

use super::recipe::Values;
use cvcqa::internal::sample_for;

/// The placeholder names of the untrained backbone, and of the generated corpus, in settings.
pub(super) const BACKBONE: &str = "untrained";
pub(super) const CORPUS: &str = "generated";
const EXAMPLES: usize = 8;

pub(super) fn shrink(settings: &mut Values) {
    let data = settings
        .get("data")
        .and_then(Value::as_str)
        .unwrap_or_default();
    let task = match cvcqa_datasets::find(data) {
        Some(entry) => Some(entry.task()),
        // Data that the user has yet to make is known by the task that the recipe names.
        None if !Path::new(data).exists() => {
            let task = settings.get("task").and_then(Value::as_str);
            task.and_then(|name| name.parse().ok())
        }
        None => None,
    };
    let small = [
        ("data", task.map(|task| sample_for(task).into())),
        (
            "attacks",
            settings
                .get("attacks")
                .filter(|&list| list != "none")
                .map(|_| "all".into()),
        ),
        (
            "width",
            settings
                .get("architecture")
                .filter(|&name| name != "hgnn" && name != "bert-tagger")
                .map(|_| 8.into()),
        ),
        (
            "model",
            settings
                .get("model")
                .filter(|&name| name != "first-k")
                .map(|_| "bm25".into()),
        ),
        ("backbone", Some(BACKBONE.into())),
        ("limit", Some(EXAMPLES.into())),
        ("sample", Some(EXAMPLES.into())),
        ("max-steps", Some(2.into())),
        ("batch-size", Some(4.into())),
    ];
    settings.extend(
        small
            .into_iter()
            .filter_map(|(name, value)| Some((name.into(), value?))),
    );
    settings.remove("shared-layers");
    if let Some(Value::Object(start)) = settings.get_mut("start") {
        shrink(start);
        start.remove("sample");
    }
    if let Some(Value::Object(pretrain)) = settings.get_mut("pretrain") {
        let step = pretrain
            .contains_key("step")
            .then(|| ("step".to_owned(), 1.into()));
        pretrain.retain(|name, _| {
            ["objectives", "hops", "aggregation", "readout"].contains(&name.as_str())
        });
        let small = [
            ("corpus", json!(CORPUS)),
            ("backbone", json!(BACKBONE)),
            ("steps", json!(2)),
            ("batch-size", json!(4)),
            ("keep-every", json!(1)),
        ];
        pretrain.extend(
            small
                .map(|(name, value)| (name.into(), value))
                .into_iter()
                .chain(step),
        );
    }
}

/// Writes the backbone, with the corpus in its folder, unless they are there.
pub(super) fn prepare(folder: &Path) -> Result<PathBuf> {
    let corpus = folder.join("corpus.jsonl");
    if corpus.exists() {
        return Ok(corpus);
    }
    let samples = [
        generate_sample(64, 0.5, 0),
        generate_span_sample(64, 0),
        generate_select_sample(256, 0.5, 0),
        generate_pair_sample(64, 0.5, 0),
    ]
    .concat();
    let text = String::from_iter(samples.iter().map(Example::to_json_line)).to_lowercase();
    let words = BTreeSet::from_iter(
        text.split(|letter: char| !letter.is_alphabetic())
            .filter(|word| !word.is_empty()),
    );
    Backbone::write_random(folder, BertConfig::new(2, 16, 2), &Vec::from_iter(words), 0)?;
    let pages = samples
        .iter()
        .filter(|example| example.task() == Task::Select)
        .flat_map(Example::as_select);
    let lines = pages.map(|page| {
        json!({"title": page.question, "text": page.document.text()}).to_string() + "\n"
    });
    fs::write(&corpus, String::from_iter(lines))?;
    Ok(corpus)
}
