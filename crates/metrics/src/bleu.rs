//! BLEU-4 of one answer.

use std::collections::HashMap;

const LONGEST_RUN: usize = 4;

/// BLEU-4 of one document's predicted words against its gold words, from 0 to 1.
///
/// It is the geometric mean of the clipped precisions of 1- to 4-grams, times the penalty for a
/// prediction shorter than the gold. ComQA's published scorer has no BLEU, so these rules are ours:
///
/// - For 2- to 4-grams, 1 is added to the matches and to the total, as in NLTK's smoothing
///   `method2`. From four predicted words up, the score is NLTK's `sentence_bleu` with that method.
/// - A prediction too short to have n-grams has precision 1 for that n, where NLTK has ½. So an
///   exact match of any length scores 1.
/// - With no word in common the score is 0, unless both sides are empty: then it is 1.
///
/// ```
/// use cvcqa_metrics::bleu4;
///
/// assert_eq!(bleu4(&["boil", "it"], &["boil", "it"]), 1.0);
/// assert_eq!(bleu4(&["rinse"], &["boil", "it"]), 0.0);
/// ```
pub fn bleu4(predicted: &[impl AsRef<str>], gold: &[impl AsRef<str>]) -> f64 {
    if predicted.is_empty() || gold.is_empty() {
        return f64::from(predicted.len() == gold.len());
    }
    let predicted: Vec<&str> = predicted.iter().map(AsRef::as_ref).collect();
    let gold: Vec<&str> = gold.iter().map(AsRef::as_ref).collect();
    let precision = |length: usize| {
        let smoothing = usize::from(length > 1);
        let matches = clipped_matches(&predicted, &gold, length);
        (matches + smoothing) as f64 / (predicted.windows(length).len() + smoothing) as f64
    };
    let product: f64 = (1..=LONGEST_RUN).map(precision).product();
    let shortfall = (gold.len() as f64 / predicted.len() as f64 - 1.0).max(0.0);
    product.powf(1.0 / LONGEST_RUN as f64) * (-shortfall).exp()
}

/// Counts the matching n-grams. Each n-gram of the gold can be matched once.
fn clipped_matches(predicted: &[&str], gold: &[&str], length: usize) -> usize {
    let mut unmatched: HashMap<&[&str], usize> = HashMap::new();
    for run in gold.windows(length) {
        *unmatched.entry(run).or_default() += 1;
    }
    let mut matches = 0;
    for run in predicted.windows(length) {
        if let Some(count @ 1..) = unmatched.get_mut(run) {
            *count -= 1;
            matches += 1;
        }
    }
    matches
}
