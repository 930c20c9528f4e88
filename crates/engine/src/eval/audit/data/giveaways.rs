//! Words of the options or the hypothesis that predict the answer.

use std::collections::{BTreeMap, HashMap};

use serde::{Deserialize, Serialize};

use super::benchmark::Benchmark;
use super::features::{Feature, PartialInput, PartialInputs};
use super::significance::{Tally, discoveries};
use crate::Error;
use crate::eval::audit::finding::{FEWEST_PASSAGES, Finding, FindingKind};

const FALSE_DISCOVERY_RATE: f64 = 0.05;
/// In a large set, tiny effects are significant too. A word must move the share by this many points.
const LEAST_EFFECT: f64 = 10.0;
const WORDS_NAMED: usize = 5;
const RIGHT: usize = 0;
const WRONG: usize = 1;

/// A word that goes with right options, with wrong options or with one label more often than by chance.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct GiveawayWord {
    /// The word, in lower case.
    pub word: String,
    /// The outcome that the word predicts: `right` or `wrong` for multiple choice, or a pair's label.
    pub predicts: String,
    /// The number of hypotheses that have the word, or of questions in which only some options do.
    pub n: usize,
    /// The percentage of those examples in which the prediction holds.
    pub score: f64,
    /// The percentage that is expected if the word says nothing.
    pub chance: f64,
    /// An upper bound on the p-value, before any correction for the number of words.
    pub p_value: f64,
}

/// The number of a word's feature, and the outcome that it may predict: a label, `RIGHT` or `WRONG`.
type Cue = (usize, usize);

/// One trial of a cue: whether its prediction holds in an example, and how likely that was by chance.
struct Trial {
    cue: Cue,
    holds: bool,
    chance: f64,
}

/// Returns the words in the order of their p-values.
pub(super) fn find(
    benchmark: &Benchmark,
    partial: &PartialInputs,
    findings: &mut Vec<Finding>,
) -> Result<Vec<GiveawayWord>, Error> {
    let label_shares = partial.label_shares();
    let (cues, words): (Vec<_>, Vec<_>) = significant_words(benchmark, partial, &label_shares)
        .into_iter()
        .unzip();
    if words.is_empty() {
        return Ok(words);
    }

    // Each example is listed under the most significant word that gives it away.
    let ranks: HashMap<_, usize> = cues.into_iter().zip(0..).collect();
    let best_rank = |input: &PartialInput| {
        let held = trials(input, &label_shares)
            .into_iter()
            .filter(|trial| trial.holds);
        let rank = held.filter_map(|trial| ranks.get(&trial.cue)).min()?;
        Some((*rank, input.example))
    };
    let mut affected = Vec::from_iter(partial.inputs.iter().filter_map(best_rank));
    affected.sort_unstable();
    let examples = || affected.iter().map(|&(_, example)| example);

    let (subject, advice) = if partial.is_of_pairs() {
        (
            "hypotheses",
            "Reword the listed hypotheses, or add ones with the same words and the other labels.",
        )
    } else {
        (
            "options",
            "Reword the listed options, or use each word in right and wrong options alike.",
        )
    };
    let named = words
        .iter()
        .take(WORDS_NAMED)
        .map(|word| format!("\"{}\" {}", word.word, effect(word)));
    let more = match words.len().saturating_sub(WORDS_NAMED) {
        0 => String::new(),
        count => format!("; and the JSON report has {count} more"),
    };
    let item = |&(rank, example): &(usize, usize)| {
        let word = &words[rank];
        benchmark.item(
            example,
            &format!("the word \"{}\" {}", word.word, effect(word)),
        )
    };
    findings.push(Finding {
        kind: FindingKind::GiveawayWords,
        subject: subject.into(),
        title: format!("Words in the {subject} give the answer away"),
        text: format!(
            "In {} of {} examples, a word hints at the answer: {}{more}. {advice}",
            affected.len(),
            benchmark.examples.len(),
            Vec::from_iter(named).join("; ")
        ),
        points: benchmark.share(benchmark.all(), examples())?,
        cases: benchmark.first_cases(examples()),
        items: affected.iter().map(item).collect(),
        command: None,
        train_flags: Vec::new(),
    });
    Ok(words)
}

fn significant_words(
    benchmark: &Benchmark,
    partial: &PartialInputs,
    label_shares: &[f64],
) -> Vec<(Cue, GiveawayWord)> {
    let mut inputs = Vec::from_iter(&partial.inputs);
    inputs.sort_by_key(|input| benchmark.groups[input.example]);
    let mut tallies = HashMap::<Cue, Tally>::new();
    for input in inputs {
        for Trial { cue, holds, chance } in trials(input, label_shares) {
            tallies
                .entry(cue)
                .or_default()
                .add(benchmark.groups[input.example], holds, chance);
        }
    }
    let test = |((feature, outcome), tally): (Cue, Tally)| {
        let Feature::Word(word) = &partial.features[feature] else {
            return None;
        };
        let (score, chance) = tally.shares();
        let word = GiveawayWord {
            word: word.clone(),
            predicts: match partial.labels.get(outcome) {
                Some(label) => label.to_string(),
                None => ["right", "wrong"][outcome].into(),
            },
            n: tally.trials,
            score: 100.0 * score,
            chance: 100.0 * chance,
            p_value: tally.log_p_value().exp(),
        };
        // The logarithm still orders the words whose p-values round to 0.
        Some((tally.log_p_value(), (feature, outcome), word))
    };
    let frequent = tallies
        .into_iter()
        .filter(|(_, tally)| tally.passages >= FEWEST_PASSAGES);
    let mut tests = Vec::from_iter(frequent.filter_map(test));
    tests.sort_by(|a, b| a.0.total_cmp(&b.0).then(a.1.cmp(&b.1)));
    let p_values = Vec::from_iter(tests.iter().map(|(.., word)| word.p_value));
    tests.truncate(discoveries(&p_values, FALSE_DISCOVERY_RATE));
    tests.retain(|(.., word)| word.score - word.chance >= LEAST_EFFECT);
    tests
        .into_iter()
        .map(|(_, cue, word)| (cue, word))
        .collect()
}

/// Returns the trial of each cue in one example. `label_shares` is empty for multiple choice.
fn trials(input: &PartialInput, label_shares: &[f64]) -> Vec<Trial> {
    let mut counts = BTreeMap::<usize, usize>::new();
    for &feature in input.texts.iter().flatten() {
        *counts.entry(feature).or_default() += 1;
    }
    let mut trials = Vec::new();
    for (feature, count) in counts {
        let mut add = |outcome, holds, chance| {
            trials.push(Trial {
                cue: (feature, outcome),
                holds,
                chance,
            })
        };
        for (label, &share) in label_shares.iter().enumerate() {
            add(label, label == input.gold, share);
        }
        if count < input.texts.len() {
            let is_in_right = input.texts[input.gold].binary_search(&feature).is_ok();
            let share = count as f64 / input.texts.len() as f64;
            add(RIGHT, is_in_right, share);
            add(WRONG, !is_in_right, 1.0 - share);
        }
    }
    trials
}

fn effect(
    GiveawayWord {
        predicts,
        score,
        chance,
        ..
    }: &GiveawayWord,
) -> String {
    let outcome = match predicts.as_str() {
        "right" => "is in the right option".into(),
        "wrong" => "is only in wrong options".into(),
        label => format!("goes with {label}"),
    };
    format!("{outcome} {score:.0}% of the time (chance: {chance:.0}%)")
}
