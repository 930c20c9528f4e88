//! Trained weights and their file.
//!
//! The file is little-endian. It has the treebank's words and then WordNet's: a `u32` count, then
//! each word's `u32` hash and `u16` class. Features follow to its end: a `u32` hash, a `u8` count,
//! and that many pairs of a `u8` tag and an `i8` weight. Words and features are both sorted by hash.

use super::features::{TAGS, contexts};
use super::lexicon::{Classes, Lexicon};
use super::search::{Scores, best_tags};

pub(crate) struct Model<'a> {
    treebank: Classes,
    wordnet: Classes,
    features: Vec<u32>,
    /// For each feature, its pairs of tag and weight.
    weights: Vec<&'a [[u8; 2]]>,
}

impl<'a> Model<'a> {
    /// Parses a weights file. Returns `None` if it is truncated.
    pub(crate) fn parse(mut bytes: &'a [u8]) -> Option<Self> {
        let (treebank, wordnet) = (take_classes(&mut bytes)?, take_classes(&mut bytes)?);
        let (mut features, mut weights) = (Vec::new(), Vec::new());
        while !bytes.is_empty() {
            features.push(u32::from_le_bytes(take(&mut bytes)?));
            let [count] = take(&mut bytes)?;
            weights.push(bytes.split_off(..2 * usize::from(count))?.as_chunks().0);
        }
        Some(Self {
            treebank,
            wordnet,
            features,
            weights,
        })
    }

    pub(crate) fn tag(&self, sentence: &[&str]) -> Vec<&'static str> {
        let add = |feature, scores: &mut Scores| {
            if let Ok(index) = self.features.binary_search(&feature) {
                for &[tag, weight] in self.weights[index] {
                    scores[usize::from(tag)] += i32::from(weight.cast_signed());
                }
            }
        };
        let lexicon = Lexicon {
            treebank: &self.treebank,
            wordnet: &self.wordnet,
        };
        let tags = best_tags(&contexts(sentence, lexicon), |_| [0; TAGS.len()], add);
        tags.into_iter().map(|tag| TAGS[usize::from(tag)]).collect()
    }
}

fn take_classes(bytes: &mut &[u8]) -> Option<Classes> {
    let count = u32::from_le_bytes(take(bytes)?);
    let entry = |_| {
        Some((
            u32::from_le_bytes(take(bytes)?),
            u16::from_le_bytes(take(bytes)?),
        ))
    };
    (0..count).map(entry).collect::<Option<_>>().map(Classes)
}

fn take<const N: usize>(bytes: &mut &[u8]) -> Option<[u8; N]> {
    bytes.split_off(..N)?.try_into().ok()
}
