//! The parser of WordNet's database files, whose format the manual page wndb(5) describes.
//!
//! The tagger's trainer compiles this file too, so it uses nothing else from this crate.

use std::{io, path::PathBuf};

/// Why WordNet could not be loaded.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum WordNetError {
    /// One of its files is missing or unreadable.
    #[error("cannot read WordNet's file {}", path.display())]
    Read {
        /// The file.
        path: PathBuf,
        /// The operating system's error.
        source: io::Error,
    },
    /// One of its files is cut short or not in WordNet's format.
    #[error("WordNet's file {} is damaged: {cause}", path.display())]
    Damaged {
        /// The file.
        path: PathBuf,
        /// What is wrong with it.
        cause: String,
    },
}

pub(crate) struct Entry {
    /// Indices of synsets, commonest first.
    pub(crate) senses: Vec<usize>,
    /// The number of these senses that occur in WordNet's tagged corpus.
    pub(crate) attested: usize,
}

pub(crate) struct File {
    path: PathBuf,
    text: String,
}

impl File {
    pub(crate) fn read(path: PathBuf) -> Result<Self, WordNetError> {
        match std::fs::read_to_string(&path) {
            Ok(text) => Ok(Self { path, text }),
            Err(source) => Err(WordNetError::Read { path, source }),
        }
    }

    pub(crate) fn parse<T>(
        &self,
        parse_line: fn(&str) -> Option<T>,
    ) -> Result<Vec<T>, WordNetError> {
        let items: Vec<_> = (self.text.lines().zip(1..))
            // The licence at the top is indented.
            .filter(|(line, _)| !line.is_empty() && !line.starts_with(' '))
            .map(|(line, number): (_, usize)| {
                parse_line(line).ok_or_else(|| self.damaged(format!("line {number} is malformed")))
            })
            .collect::<Result<_, _>>()?;
        if items.is_empty() {
            return Err(self.damaged("it has no entries".to_owned()));
        }
        Ok(items)
    }

    pub(crate) fn damaged(&self, cause: String) -> WordNetError {
        let path = self.path.clone();
        WordNetError::Damaged { path, cause }
    }
}

pub(crate) fn entry(line: &str) -> Option<(Box<str>, Entry)> {
    let mut fields = line.split_ascii_whitespace();
    let lemma = fields.next()?;
    let count: usize = fields.nth(1)?.parse().ok()?;
    let symbols = fields.next()?.parse().ok()?;
    fields.nth(symbols)?;
    let attested = fields.next()?.parse().ok()?;
    let senses: Vec<_> = fields.map(|at| at.parse().ok()).collect::<Option<_>>()?;
    (senses.len() == count).then(|| (lemma.into(), Entry { senses, attested }))
}

pub(crate) fn exception(line: &str) -> Option<(String, Vec<String>)> {
    let mut words = line.split_ascii_whitespace().map(str::to_owned);
    let (form, lemmas): (_, Vec<_>) = (words.next()?, words.collect());
    (!lemmas.is_empty()).then_some((form, lemmas))
}
