//! A cross-validated logistic regression that sees only the options, or only the hypothesis.

use rayon::prelude::*;

use super::benchmark::{Benchmark, numbered};
use super::features::{PartialInput, PartialInputs};
use super::heuristics::Heuristic;
use crate::eval::audit::finding::{Finding, FindingKind};
use crate::{Error, seed};

const FOLDS: usize = 5;
/// The learning rate of each epoch of stochastic gradient descent. Stopping early regularises it.
const LEARNING_RATES: [f64; 3] = [0.1, 0.05, 0.02];

/// The classifier's result on an example that it was not trained on.
struct Outcome {
    /// The chance that the classifier is right, if it picks at random where candidates tie.
    hit: f64,
    /// The probability that the classifier assigns to the right candidate.
    probability: f64,
    /// The feature with the largest weight in favour of that candidate.
    strongest: Option<usize>,
}

/// Returns `None` if there are too few labelled options or hypotheses to train on.
pub(super) fn measure(
    benchmark: &Benchmark,
    partial: &PartialInputs,
    findings: &mut Vec<Finding>,
) -> Result<Option<Heuristic>, Error> {
    let inputs = &partial.inputs;
    if inputs.len() < FOLDS {
        return Ok(None);
    }
    let passages = numbered(inputs.iter().map(|input| benchmark.groups[input.example]));
    let outcomes = cross_validate(partial, &passages);
    let hits = Vec::from_iter(outcomes.iter().map(|outcome| outcome.hit));
    let (rule, seen, baseline) = if partial.is_of_pairs() {
        (
            ("hypothesis-only", "the label from the hypothesis alone"),
            "hypothesis",
            "the commonest label scores",
        )
    } else {
        (
            ("options-only", "the option from the options alone"),
            "options",
            "chance is",
        )
    };
    let heuristic = Heuristic::new(rule, &hits, &chances(partial), &passages)?;
    if !heuristic.beats_chance(&passages) {
        return Ok(Some(heuristic));
    }

    let mut solved = Vec::from_iter(
        inputs
            .iter()
            .zip(&outcomes)
            .filter(|(_, outcome)| outcome.hit == 1.0),
    );
    solved.sort_by(|(_, a), (_, b)| b.probability.total_cmp(&a.probability));
    let item = |&(input, outcome): &(&PartialInput, &Outcome)| {
        let cue = outcome.strongest.map_or(String::new(), |feature| {
            format!(", helped most by {}", partial.features[feature])
        });
        let percent = 100.0 * outcome.probability;
        let evidence = format!(
            "from the {seen} alone, the classifier gives the right answer {percent:.0}%{cue}"
        );
        benchmark.item(input.example, &evidence)
    };
    findings.push(Finding {
        kind: FindingKind::Heuristic,
        subject: heuristic.name.into(),
        title: format!("The answer can be guessed from the {seen} alone"),
        text: format!(
            "A classifier that sees only the {seen} scores {} on passages that it was not trained on, where {baseline} {:.1}. Rewrite the {seen} in the listed examples so that the wording does not hint at the answer. Start at the top, where the classifier is surest; those at the bottom may be lucky guesses.",
            heuristic.score, heuristic.chance
        ),
        points: heuristic.over_chance,
        cases: benchmark.first_cases(solved.iter().map(|(input, _)| input.example)),
        items: solved.iter().map(item).collect(),
        command: None,
        train_flags: Vec::new(),
    });
    Ok(Some(heuristic))
}

/// Returns chance scores. Pairs use the commonest label, so that imbalance is not blamed on words.
fn chances(partial: &PartialInputs) -> Vec<f64> {
    let shares = partial.label_shares();
    let commonest = (0..shares.len()).max_by(|&a, &b| shares[a].total_cmp(&shares[b]));
    let chance = |input: &PartialInput| match commonest {
        Some(label) => f64::from(input.gold == label),
        None => 1.0 / input.texts.len() as f64,
    };
    partial.inputs.iter().map(chance).collect()
}

/// Cross-validates the classifier. A passage's examples share a fold, unless there is only one passage.
fn cross_validate(partial: &PartialInputs, passages: &[usize]) -> Vec<Outcome> {
    let is_one_passage = passages.iter().all(|&passage| passage == 0);
    let fold = |index: usize| {
        (if is_one_passage {
            index
        } else {
            passages[index]
        }) % FOLDS
    };
    // Shuffle the examples, since a file may be sorted by label.
    let mut order = Vec::from_iter(0..passages.len());
    seed::shuffle(&mut order, 0);
    let train = |held_out: usize| {
        let mut classifier = Classifier::new(partial);
        for rate in LEARNING_RATES {
            for &index in order.iter().filter(|&&index| fold(index) != held_out) {
                classifier.learn(&partial.inputs[index], rate);
            }
        }
        classifier
    };
    let classifiers: Vec<_> = (0..FOLDS).into_par_iter().map(train).collect();
    let inputs = partial.inputs.iter().enumerate();
    inputs
        .map(|(index, input)| classifiers[fold(index)].outcome(input))
        .collect()
}

/// A softmax over the candidates. All options share one row of weights, and each label has its own.
struct Classifier {
    rows: Vec<Row>,
}

#[derive(Clone)]
struct Row {
    weights: Vec<f64>,
    bias: f64,
}

impl Classifier {
    fn new(partial: &PartialInputs) -> Self {
        let row = Row {
            weights: vec![0.0; partial.features.len()],
            bias: 0.0,
        };
        Self {
            rows: vec![row; partial.labels.len().max(1)],
        }
    }

    /// Returns the row and the features that give a candidate its logit.
    fn candidate<'a>(&self, input: &'a PartialInput, index: usize) -> (usize, &'a [usize]) {
        if self.rows.len() == 1 {
            (0, &input.texts[index])
        } else {
            (index, &input.texts[0])
        }
    }

    fn probabilities(&self, input: &PartialInput) -> Vec<f64> {
        let logit = |index| {
            let (row, features) = self.candidate(input, index);
            let Row { weights, bias } = &self.rows[row];
            bias + features
                .iter()
                .map(|&feature| weights[feature])
                .sum::<f64>()
        };
        let logits = Vec::from_iter((0..self.rows.len().max(input.texts.len())).map(logit));
        let highest = logits.iter().copied().fold(f64::MIN, f64::max);
        let odds = logits.iter().map(|logit| (logit - highest).exp());
        let total: f64 = odds.clone().sum();
        odds.map(|odds| odds / total).collect()
    }

    fn learn(&mut self, input: &PartialInput, rate: f64) {
        for (index, probability) in self.probabilities(input).into_iter().enumerate() {
            let step = rate * (f64::from(index == input.gold) - probability);
            let (row, features) = self.candidate(input, index);
            let row = &mut self.rows[row];
            row.bias += step;
            for &feature in features {
                row.weights[feature] += step;
            }
        }
    }

    fn outcome(&self, input: &PartialInput) -> Outcome {
        let probabilities = self.probabilities(input);
        let probability = probabilities[input.gold];
        let best = probabilities.iter().copied().fold(0.0, f64::max);
        let ties = probabilities.iter().filter(|&&other| other == best).count();
        let (row, features) = self.candidate(input, input.gold);
        let weights = &self.rows[row].weights;
        // A feature that every option has cannot favour one of them.
        let is_common = |feature: &usize| {
            input.texts.len() > 1
                && input
                    .texts
                    .iter()
                    .all(|text| text.binary_search(feature).is_ok())
        };
        let helpful = features
            .iter()
            .copied()
            .filter(|feature| weights[*feature] > 0.0 && !is_common(feature));
        Outcome {
            hit: f64::from(probability == best) / ties as f64,
            probability,
            strongest: helpful.max_by(|&a, &b| weights[a].total_cmp(&weights[b])),
        }
    }
}
