//! Word classes from WordNet, which knows many words that the treebank lacks.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use crate::perceptron::lexicon::{Classes, hash};
use crate::wordnet_files::{File, WordNetError, entry, exception};

/// In the order in which sense keys number them, from 1.
const PARTS: [&str; 4] = ["noun", "verb", "adj", "adv"];

#[derive(Default)]
struct Entry {
    /// A bit for each part of speech.
    parts: u8,
    is_irregular_verb: bool,
    /// How often each part of speech was met in WordNet's tagged texts.
    counts: [u32; PARTS.len()],
}

pub(crate) fn find(data: &Path) -> Result<PathBuf, &'static str> {
    let folders = [
        Some(data.join("wordnet")),
        std::env::var_os("WNSEARCHDIR").map(PathBuf::from),
        Some("/usr/share/wordnet".into()),
    ];
    folders
        .into_iter()
        .flatten()
        .find(|folder| folder.join("index.verb").is_file())
        .ok_or(
            "cannot find WordNet 3.0; install wordnet-base, or set WNSEARCHDIR to its dict folder",
        )
}

/// A word's class has its parts of speech, the commonest of them, and whether it is a form such as
/// `sang`.
pub(crate) fn read(folder: &Path) -> Result<Classes, WordNetError> {
    let open = |name: &str| File::read(folder.join(name));
    let key = |word: &str| word.chars().all(char::is_alphabetic).then(|| hash(word));
    let mut entries: BTreeMap<u32, Entry> = BTreeMap::new();
    for (bit, part) in PARTS.iter().enumerate() {
        let index = open(&format!("index.{part}"))?.parse(entry)?;
        for word in index.iter().filter_map(|(lemma, _)| key(lemma)) {
            entries.entry(word).or_default().parts |= 1 << bit;
        }
    }
    let irregular = open("verb.exc")?.parse(exception)?;
    for word in irregular.iter().filter_map(|(form, _)| key(form)) {
        entries.entry(word).or_default().is_irregular_verb = true;
    }
    for (word, part, count) in open("cntlist.rev")?.parse(sense_count)? {
        entries
            .entry(word)
            .and_modify(|entry| entry.counts[part] += count);
    }
    let class = |entry: Entry| {
        let met = (1..).zip(entry.counts).filter(|&(_, count)| count > 0);
        let commonest = met
            .max_by_key(|&(_, count)| count)
            .map_or(0, |(part, _)| part);
        entry.parts | commonest << 4 | u8::from(entry.is_irregular_verb) << 7
    };
    Ok(Classes(
        entries
            .into_iter()
            .map(|(word, entry)| (word, class(entry).into()))
            .collect(),
    ))
}

/// Reads `cost%2:42:00:: 1 28`.
fn sense_count(line: &str) -> Option<(u32, usize, u32)> {
    let (word, sense) = line.split_once('%')?;
    // 5 is a second kind of adjective.
    let part = [0, 1, 2, 3, 2].get("12345".find(sense.get(..1)?)?)?;
    Some((hash(word), *part, sense.rsplit(' ').next()?.parse().ok()?))
}
