//! Loading the synsets of one part of speech, with the index of their words.

use std::{collections::HashMap, path::Path};

use super::files::{File, entry, exception};
use super::{Lexicon, Link, Relation, Synset, WordNetError};

/// Reads one part of speech. Byte offsets differ between copies of WordNet, so they serve only
/// to resolve references, and are not kept.
pub(super) fn read(
    folder: &Path,
    part: &str,
    endings: &'static [(&'static str, &'static str)],
) -> Result<Lexicon, WordNetError> {
    let data = File::read(folder.join(format!("data.{part}")))?;
    let (offsets, mut synsets): (Vec<_>, Vec<_>) = data.parse(synset)?.into_iter().unzip();
    let indices: HashMap<_, _> = offsets.into_iter().zip(0..).collect();
    let resolve = |offset: &mut usize| {
        let missing = || data.damaged(format!("it lacks synset {offset:08}"));
        *offset = *indices.get(offset).ok_or_else(missing)?;
        Ok(())
    };
    for link in synsets.iter_mut().flat_map(|synset| &mut synset.links) {
        resolve(&mut link.target)?;
    }

    let index = File::read(folder.join(format!("index.{part}")))?;
    let mut entries = index.parse(entry)?;
    let mut is_indexed = vec![false; synsets.len()];
    for sense in entries.iter_mut().flat_map(|(_, entry)| &mut entry.senses) {
        resolve(sense)?;
        is_indexed[*sense] = true;
    }
    if let Some(lost) = is_indexed.iter().position(|&is_indexed| !is_indexed) {
        return Err(index.damaged(format!("it lacks {:?}", synsets[lost].words[0])));
    }

    let mut exceptions = HashMap::<_, Vec<_>>::new();
    if !endings.is_empty() {
        for (form, lemmas) in File::read(folder.join(format!("{part}.exc")))?.parse(exception)? {
            exceptions.entry(form).or_default().extend(lemmas);
        }
    }
    Ok(Lexicon {
        synsets,
        entries: entries.into_iter().collect(),
        exceptions,
        endings,
    })
}

fn synset(line: &str) -> Option<(usize, Synset)> {
    let mut fields = line.split_once('|')?.0.split_ascii_whitespace();
    let offset = fields.next()?.parse().ok()?;
    let class = fields.next()?.parse().ok()?;
    let is_verb = fields.next()? == "v";
    let (mut words, mut links, mut frames) = (Vec::new(), Vec::new(), Vec::new());
    for _ in 0..hexadecimal(fields.next()?).filter(|&count| count > 0)? {
        // An adjective may end in a note on where it can stand, such as `(p)`.
        words.push(fields.next()?.split('(').next()?.into());
        fields.next()?;
    }
    for _ in 0..fields.next()?.parse::<usize>().ok()? {
        let (symbol, target, ends) = (fields.next()?, fields.next()?, fields.nth(1)?);
        let relation = match symbol {
            "!" => Relation::Antonym,
            "@" | "@i" => Relation::Broader,
            "~" | "~i" => Relation::Narrower,
            "*" | ">" | "$" => Relation::Implies,
            _ => continue,
        };
        let ends = hexadecimal(ends)?;
        links.push(Link {
            relation,
            target: target.parse().ok()?,
            words: (ends >> 8, ends & 0xff),
        });
    }
    if is_verb {
        for _ in 0..fields.next()?.parse::<usize>().ok()? {
            frames.push((fields.nth(1)?.parse().ok()?, hexadecimal(fields.next()?)?));
        }
    }
    let synset = Synset {
        class,
        words,
        links,
        frames,
    };
    Some((offset, synset))
}

fn hexadecimal(field: &str) -> Option<usize> {
    usize::from_str_radix(field, 16).ok()
}
