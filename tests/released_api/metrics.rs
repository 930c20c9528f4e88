//! The released interface of `cvcqa-metrics`. It is frozen: see the parent module.

use std::fmt::{Debug, Display};
use std::hash::Hash;

use cvcqa_metrics::{
    AdversarialRow, Error, Estimate, PairedScores, SelectionScore, SpanScore, SpanScorer,
    Threshold, best_threshold, bleu4, mean_paired_gain, mean_with_interval, worst_cases,
};

use super::AutoTraits;

structs! {
    Estimate { value: f64, low: f64, high: f64, .. }
    SelectionScore { precision: f64, recall: f64, f1: f64, accuracy: f64, .. }
    SpanScore { exact_match: f64, f1: f64 }
    Threshold { value: f32, f1: f64, .. }
}

non_exhaustive_enums! {
    Error {
        Empty, LengthMismatch { scores: usize, groups: usize },
        ScoreOutOfRange { index: usize, score: f64 }
    }
    SpanScorer { Squad1 = 0, Squad2 = 1, Characters = 2 }
}

implements! {
    AdversarialRow<'a>: AutoTraits, Clone, Copy, Debug, PartialEq;
    Error: AutoTraits, Clone, Debug, Display, PartialEq, std::error::Error;
    Estimate: AutoTraits, Clone, Copy, Debug, PartialEq;
    PairedScores<'a>: AutoTraits, Clone, Copy, Debug;
    SelectionScore: AutoTraits, Clone, Copy, Debug, PartialEq;
    SpanScore: AutoTraits, Clone, Copy, Debug, Default, PartialEq;
    SpanScorer: AutoTraits, Clone, Copy, Debug, Eq, Hash, PartialEq;
    Threshold: AutoTraits, Clone, Copy, Debug, PartialEq;
}

functions! {
    AdversarialRow::new: fn(&'a str, bool, f64) -> AdversarialRow<'a>;
    PairedScores::new: fn(&'a [f64], &'a [f64], &'a [usize]) -> PairedScores<'a>;
    SelectionScore::new: fn(&[usize], &[usize]) -> SelectionScore;
    SpanScorer::name: fn(SpanScorer) -> &'static str;
    best_threshold: fn(&[(&[f32], &[usize])]) -> Option<Threshold>;
    mean_paired_gain: fn(&[PairedScores<'_>]) -> Result<Estimate, Error>;
    mean_with_interval: fn(&[f64], &[usize]) -> Result<Estimate, Error>;
    worst_cases: fn(&[AdversarialRow<'_>]) -> Vec<usize>;
}

fn span_scorer_choose<'a>(
    texts: impl IntoIterator<Item = &'a str>,
    has_unanswerable: bool,
) -> SpanScorer {
    SpanScorer::choose(texts, has_unanswerable)
}

fn span_scorer_score(this: SpanScorer, prediction: &str, gold: &[impl AsRef<str>]) -> SpanScore {
    SpanScorer::score(this, prediction, gold)
}

fn call_bleu4(predicted: &[impl AsRef<str>], gold: &[impl AsRef<str>]) -> f64 {
    bleu4(predicted, gold)
}
