//! An averaged perceptron that tags English.
//!
//! The trainer, `examples/train_tagger`, compiles the same files, so they use nothing else of this
//! crate. After a change to any of them, run `cargo xtask tagger`.

mod features;
mod lexicon;
mod model;
mod search;

use std::sync::LazyLock;

use model::Model;

/// Returns the tags of one sentence's words.
pub(super) fn tag(words: &[&str]) -> Vec<&'static str> {
    static MODEL: LazyLock<Model> = LazyLock::new(|| {
        Model::parse(include_bytes!("perceptron/weights.bin")).expect("the trainer wrote this file")
    });
    MODEL.tag(words)
}
