//! The parts of speech that each known word can take.

/// FNV-1a. The weights are keyed by it, so it may not vary by platform or release as std's may.
pub(crate) fn hash(text: &str) -> u32 {
    text.bytes().fold(0x811c_9dc5, |hash, byte| {
        (hash ^ u32::from(byte)).wrapping_mul(0x0100_0193)
    })
}

/// Returns the form in which a word is looked up: lower case, straight quotes, and 0 for any digit.
pub(crate) fn normalise(word: &str) -> String {
    if matches!(word, "``" | "''") {
        return "\"".to_owned();
    }
    let plain = |character| match character {
        '’' | '‘' => '\'',
        '“' | '”' => '"',
        '0'..='9' => '0',
        other => other,
    };
    word.chars()
        .flat_map(char::to_lowercase)
        .map(plain)
        .collect()
}

/// What each of two sources says of a word.
#[derive(Clone, Copy)]
pub(crate) struct Lexicon<'a> {
    pub(crate) treebank: &'a Classes,
    pub(crate) wordnet: &'a Classes,
}

/// Hashes of normalised words, sorted, each with a class. Words that take the same parts of speech
/// share a class; 0 is that of unknown words.
pub(crate) struct Classes(pub(crate) Vec<(u32, u16)>);

impl Classes {
    pub(crate) fn class(&self, word: &str) -> u16 {
        let found = self.0.binary_search_by_key(&hash(word), |entry| entry.0);
        found.map_or(0, |index| self.0[index].1)
    }

    /// Returns the word's ending and the class of what is left without it: `borders` may be new to us
    /// though `border` is not.
    pub(crate) fn stem_class(&self, word: &str) -> u32 {
        const ENDINGS: [&str; 6] = ["s", "ed", "ing", "est", "er", "ly"];
        for (number, ending) in (1..).zip(ENDINGS) {
            let Some(stem) = word.strip_suffix(ending).filter(|stem| stem.len() > 1) else {
                continue;
            };
            let spellings = [
                (ending != "s").then(|| format!("{stem}e")),
                Some(stem.to_owned()),
                (stem.strip_suffix("ie").or(stem.strip_suffix('i'))).map(|stem| format!("{stem}y")),
                stem.get(..stem.len() - 1).map(str::to_owned),
            ];
            let mut classes = spellings.iter().flatten().map(|stem| self.class(stem));
            return number << 16 | u32::from(classes.find(|&class| class != 0).unwrap_or(0));
        }
        0
    }
}
