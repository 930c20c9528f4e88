//! Trains the built-in tagger on UD English EWT: `cargo xtask tagger`.
//!
//! It reads `$CVCQA_DATA_DIR/ud-ewt` and WordNet 3.0, writes the weights to the path given, and
//! prints their scores on the dev set. The same data always gives the same bytes.
//!
//! The files are `en_ewt-ud-train.conllu` and `en_ewt-ud-dev.conllu`. WordNet is `wordnet` in the data
//! folder, `WNSEARCHDIR` or `/usr/share/wordnet`, and says which parts of speech a word can take. The
//! tagger also learns from questions that rules make out of the training set's trees. The scores use
//! gold tokens with hyphenated compounds joined, and those for E and V leave out stop words and
//! punctuation.
//!
//! New weights change the views that existing runs were trained on, so a test pins the file and some of
//! its tags.

#[path = "../../src/text/perceptron"]
mod perceptron {
    pub(crate) mod features;
    pub(crate) mod lexicon;
    pub(crate) mod model;
    pub(crate) mod search;
}
mod learn;
mod questions;
mod random;
mod treebank;
mod word_classes;
mod wordnet;
#[allow(dead_code, unreachable_pub, reason = "the attacks use the rest")]
#[path = "../../../attacks/src/wordnet/files.rs"]
mod wordnet_files;

use std::path::PathBuf;
use std::process::ExitCode;

use cvcqa_data::text::is_stop_word;

use perceptron::model::Model;
use treebank::{Tagged, Tree, is_entity};

fn main() -> ExitCode {
    match run() {
        Ok(()) => ExitCode::SUCCESS,
        Err(message) => {
            eprintln!("error: {message}");
            ExitCode::from(2)
        }
    }
}

fn run() -> Result<(), String> {
    let out = PathBuf::from(std::env::args_os().nth(1).ok_or("name the file to write")?);
    let data = std::env::var_os("CVCQA_DATA_DIR")
        .ok_or("set CVCQA_DATA_DIR to a folder that holds ud-ewt/en_ewt-ud-{train,dev}.conllu")?;
    let data = PathBuf::from(data);
    let folder = data.join("ud-ewt");
    let train = treebank::read(&folder.join("en_ewt-ud-train.conllu"))?;
    let dev = treebank::read(&folder.join("en_ewt-ud-dev.conllu"))?;

    let wordnet = wordnet::read(&wordnet::find(&data)?).map_err(|error| error.to_string())?;

    let bytes = learn::weights_file(&train, &wordnet);
    let model = Model::parse(&bytes).ok_or("the weights cannot be read back")?;
    std::fs::write(&out, &bytes)
        .map_err(|error| format!("cannot write {}: {error}", out.display()))?;
    println!("Wrote {} bytes to {}\n", bytes.len(), out.display());

    let sentences: Vec<Tagged> = dev.iter().map(Tree::tagged).collect();
    let mut asked = sentences.clone();
    asked.retain(|sentence| sentence.last().is_some_and(|(word, _)| word.ends_with('?')));
    println!("EWT dev           words  right tag  content words  right one of E and V");
    report("all", &model, &sentences);
    report("questions", &model, &asked);
    report("made questions", &model, &questions::make(&dev));
    Ok(())
}

fn report(name: &str, model: &Model, sentences: &[Tagged]) {
    let [
        mut words,
        mut right_tags,
        mut content_words,
        mut right_parts,
    ] = [0_u32; 4];
    for sentence in sentences {
        let tags = model.tag(&treebank::words(sentence));
        for ((word, gold), tag) in sentence.iter().zip(tags) {
            words += 1;
            right_tags += u32::from(tag == *gold);
            if word.contains(char::is_alphanumeric) && !is_stop_word(word) {
                content_words += 1;
                right_parts += u32::from(is_entity(tag) == is_entity(gold));
            }
        }
    }
    let percent = |part: u32, whole: u32| 100.0 * f64::from(part) / f64::from(whole);
    println!(
        "{name:<15}{words:>8}{:>10.2}%{content_words:>15}{:>21.2}%",
        percent(right_tags, words),
        percent(right_parts, content_words)
    );
}
