//! A passage while its questions are read. Its indexes spare each question a pass over the text.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use regex::RegexBuilder;

use super::input::Cause;

const MAX_CHARACTERS: usize = 1_000_000;
/// How many characters lie between two entries of the index of offsets.
const STEP: usize = 256;

/// A way to count the characters before an answer.
#[derive(Clone, Copy)]
pub(super) enum Unit {
    CodePoints,
    Bytes,
    Utf16,
    WithoutCarriageReturns,
    WithCarriageReturns,
}

impl Unit {
    pub(super) const ALL: [Self; 5] = [
        Self::CodePoints,
        Self::Bytes,
        Self::Utf16,
        Self::WithoutCarriageReturns,
        Self::WithCarriageReturns,
    ];

    fn width(self, character: char) -> usize {
        match self {
            Self::CodePoints => 1,
            Self::Bytes => character.len_utf8(),
            Self::Utf16 => character.len_utf16(),
            Self::WithoutCarriageReturns => usize::from(character != '\r'),
            Self::WithCarriageReturns => 1 + usize::from(character == '\n'),
        }
    }
}

/// Cloning it copies no text.
#[derive(Clone)]
pub(super) struct Passage(Arc<Indexed>);

struct Indexed {
    text: Arc<str>,
    characters: usize,
    /// The offset of every [`STEP`]th character, in each [`Unit`].
    offsets: OnceLock<Vec<[usize; 5]>>,
    searches: Mutex<HashMap<String, Occurrences>>,
}

/// Where a text stands in a passage, in bytes.
#[derive(Clone)]
pub(super) struct Occurrences {
    pub(super) first: Option<usize>,
    pub(super) is_repeated: bool,
    /// The first place that cuts no word, in the same letter case if there is one.
    pub(super) whole_words: Option<Range<usize>>,
}

impl Passage {
    pub(super) fn new(text: impl Into<Arc<str>>) -> Self {
        let text = text.into();
        Self(Arc::new(Indexed {
            characters: text.chars().count(),
            text,
            offsets: OnceLock::new(),
            searches: Mutex::default(),
        }))
    }

    pub(super) fn text(&self) -> &Arc<str> {
        &self.0.text
    }

    pub(super) fn is_same(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0) || self.text() == other.text()
    }

    pub(super) fn within_limit(self) -> Result<Self, Cause> {
        check_length("the passage", self.0.characters, MAX_CHARACTERS).map(|()| self)
    }

    /// The byte of the character that has `count` units before it.
    pub(super) fn byte_at(&self, count: usize, unit: Unit) -> Option<usize> {
        let entry = self.entry_before(count, unit);
        let (start, mut before) = (entry[Unit::Bytes as usize], entry[unit as usize]);
        for (byte, character) in self.text()[start..].char_indices() {
            if before >= count && unit.width(character) > 0 {
                return (before == count).then_some(start + byte);
            }
            before += unit.width(character);
        }
        None
    }

    pub(super) fn code_points_before(&self, byte: usize) -> usize {
        let entry = self.entry_before(byte, Unit::Bytes);
        let rest = &self.text()[entry[Unit::Bytes as usize]..byte];
        entry[Unit::CodePoints as usize] + rest.chars().count()
    }

    /// `wanted` must not be empty.
    pub(super) fn find(&self, wanted: &str) -> Occurrences {
        let mut searches = self
            .0
            .searches
            .lock()
            .unwrap_or_else(PoisonError::into_inner);
        let found = searches.entry(wanted.into());
        found.or_insert_with(|| search(self.text(), wanted)).clone()
    }

    fn entry_before(&self, count: usize, unit: Unit) -> [usize; 5] {
        if count < STEP {
            return [0; 5];
        }
        let offsets = self.0.offsets.get_or_init(|| {
            let mut offsets = vec![[0; 5]];
            let mut counts = [0; 5];
            for (number, character) in (1..).zip(self.text().chars()) {
                for unit in Unit::ALL {
                    counts[unit as usize] += unit.width(character);
                }
                if number % STEP == 0 {
                    offsets.push(counts);
                }
            }
            offsets
        });
        offsets[offsets.partition_point(|entry| entry[unit as usize] < count) - 1]
    }
}

pub(super) fn check_length(what: &str, characters: usize, limit: usize) -> Result<(), Cause> {
    if characters > limit {
        return Err(format!(
            "{what} has {characters} characters, over the limit of {limit}"
        ));
    }
    Ok(())
}

fn search(passage: &str, wanted: &str) -> Occurrences {
    // Scripts without spaces have no word boundaries to respect.
    let is_spelling = |it: char| it.is_alphanumeric() && it < '\u{800}';
    let cuts_word =
        |at: usize| passage[..at].ends_with(is_spelling) && passage[at..].starts_with(is_spelling);
    let is_whole = |range: &Range<usize>| !cuts_word(range.start) && !cuts_word(range.end);
    let in_any_case = || {
        let pattern = RegexBuilder::new(&regex::escape(wanted))
            .case_insensitive(true)
            .build()
            .ok()?;
        pattern
            .find_iter(passage)
            .map(|found| found.range())
            .find(is_whole)
    };
    let first = passage.find(wanted);
    let mut places = passage
        .match_indices(wanted)
        .map(|(at, _)| at..at + wanted.len());
    Occurrences {
        first,
        is_repeated: passage.rfind(wanted) != first,
        whole_words: places.find(is_whole).or_else(in_any_case),
    }
}
