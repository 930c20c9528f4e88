//! Exact match and F1 of an answer's text.

mod marks;
mod scripts;
mod tokens;

use std::collections::HashMap;

/// A rule for comparing a predicted answer with the accepted ones.
///
/// ```
/// use cvcqa_metrics::SpanScorer;
///
/// assert_eq!(SpanScorer::Squad1.score("marta.", &["Marta"]).exact_match, 1.0);
///
/// let scorer = SpanScorer::choose(["货轮停在上海港。"], false);
/// assert_eq!(scorer.name(), "characters");
/// assert_eq!(scorer.score("上海。", &["上海港"]).f1, 0.8);
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum SpanScorer {
    /// The official SQuAD 1.1 script. Words are compared without case, ASCII punctuation or
    /// articles. F1 is 0 when no word is shared, even if neither side has any.
    ///
    /// The script has no rule for a question without answers, so that is scored as in 2.0.
    Squad1,
    /// The official SQuAD 2.0 script. As 1.1, but a gold answer without words is dropped, and where
    /// none is left, only a prediction without words is right.
    Squad2,
    /// SQuAD 2.0's rule, for scripts without spaces, such as Chinese, Japanese and Thai. Each of
    /// their characters is a token, and their punctuation is removed.
    ///
    /// This is not CMRC 2018's official F1, which takes the longest common substring.
    Characters,
}

/// How well one prediction matches its best gold answer, from 0 to 1.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct SpanScore {
    /// 1 if it has the same tokens in the same order, else 0.
    pub exact_match: f64,
    /// The harmonic mean of precision and recall over tokens, in any order.
    pub f1: f64,
}

impl SpanScorer {
    /// Returns the scorer for a set with these passages. It is [`Characters`](Self::Characters) if
    /// they hold more characters of scripts without spaces than words of other scripts, and otherwise
    /// that of the matching SQuAD version. A passage that is repeated in a row is scanned once.
    pub fn choose<'a>(texts: impl IntoIterator<Item = &'a str>, has_unanswerable: bool) -> Self {
        if scripts::is_mostly_unspaced(texts) {
            Self::Characters
        } else if has_unanswerable {
            Self::Squad2
        } else {
            Self::Squad1
        }
    }

    /// Returns the scorer's name in reports.
    pub fn name(self) -> &'static str {
        match self {
            Self::Squad1 => "squad-1.1",
            Self::Squad2 => "squad-2.0",
            Self::Characters => "characters",
        }
    }

    /// Returns the best exact match and the best F1 over `gold`, which may come from different answers.
    ///
    /// An empty `gold` means that the question has no answer, and an empty `prediction` abstains.
    pub fn score(self, prediction: &str, gold: &[impl AsRef<str>]) -> SpanScore {
        let tokenize = match self {
            Self::Squad1 | Self::Squad2 => tokens::words,
            Self::Characters => tokens::characters_and_words,
        };
        let predicted = tokenize(prediction);
        let mut answers: Vec<_> = gold.iter().map(|text| tokenize(text.as_ref())).collect();
        if self != Self::Squad1 {
            answers.retain(|answer| !answer.is_empty());
        }
        if answers.is_empty() {
            let abstained = f64::from(predicted.is_empty());
            return SpanScore {
                exact_match: abstained,
                f1: abstained,
            };
        }
        let f1s = answers.iter().map(|answer| f1(&predicted, answer));
        SpanScore {
            exact_match: f64::from(answers.contains(&predicted)),
            f1: f1s.fold(0.0, f64::max),
        }
    }
}

fn f1(predicted: &[String], gold: &[String]) -> f64 {
    let mut unmatched: HashMap<&str, usize> = HashMap::new();
    for token in gold {
        *unmatched.entry(token).or_default() += 1;
    }
    let mut shared = 0.0;
    for token in predicted {
        if let Some(count @ 1..) = unmatched.get_mut(token.as_str()) {
            *count -= 1;
            shared += 1.0;
        }
    }
    if shared == 0.0 {
        return 0.0;
    }
    // In the scripts' order of operations, so that ties between variants fall the same way.
    let precision = shared / predicted.len() as f64;
    let recall = shared / gold.len() as f64;
    2.0 * precision * recall / (precision + recall)
}
