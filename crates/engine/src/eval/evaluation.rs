//! Measuring a model on clean, attacked and muted sets.

use cvcqa_attacks::{Attack, Attacker};
use cvcqa_data::{Answer, Example};
use cvcqa_metrics::{PairedScores, mean_paired_gain};

use super::report::{Gain, Metrics, Report, Row};
use super::sets::{PassageNumbers, Set, SetScores};
use crate::config::View;
use crate::predict::{Inference, Model, Predictor, SetPredictions, responses};
use crate::task::{Merge, Response, Score, check, rules, scorer_for};
use crate::{Error, Observer, Stage};

/// The configuration of an evaluation: its sets, attacks, muted views and baseline.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Evaluation<'a> {
    /// The name of the clean set in the report.
    pub set: String,
    /// Published adversarial versions of the clean set, such as AddSent, each with its name.
    pub published: Vec<(String, Vec<Example>)>,
    /// The attacks to apply to the clean set (the paper's Tables 2 and 3).
    pub attacks: Vec<Attack>,
    /// The generator of the attacked examples.
    pub attacker: Attacker,
    /// The muted views of the clean set to show to the robust branch (the paper's Tables 6 and 7).
    pub muted: Vec<View>,
    /// A model to score on the same sets, and to measure the gain over.
    pub baseline: Option<&'a Model>,
    /// The rule that merges three predicted labels into two, for a set of pairs with two labels.
    pub merge: Merge,
}

impl Evaluation<'_> {
    /// Creates an evaluation of the clean set alone, with no attacks, muted views or baseline.
    pub fn new(set: impl Into<String>) -> Self {
        Self {
            set: set.into(),
            published: Vec::new(),
            attacks: Vec::new(),
            attacker: Attacker::default(),
            muted: Vec::new(),
            baseline: None,
            merge: Merge::default(),
        }
    }

    /// Evaluates the model by each of its inference methods. One pass over each branch serves them all.
    pub fn run(
        &self,
        model: &Model,
        examples: &[Example],
        observer: &mut dyn Observer,
    ) -> Result<Report, Error> {
        self.run_predictor(model, examples, observer)
    }

    /// Evaluates any [`Predictor`], as [`Self::run`] does a model.
    pub fn run_predictor(
        &self,
        model: &dyn Predictor,
        examples: &[Example],
        observer: &mut dyn Observer,
    ) -> Result<Report, Error> {
        let (mut report, sets) = self.sets(examples)?;
        self.muted
            .iter()
            .try_for_each(|view| view.check(model.task()))?;
        let scores = score_sets(model, &sets, model.inferences(), &self.muted, observer)?;
        report.results = rows_of(model, &scores, &sets)?;
        report.training_rows = model.exposure().count_training_rows(&sets[0].examples);
        if let Some(baseline_model) = self.baseline {
            let muted = if baseline_model.is_rule() {
                &[]
            } else {
                &*self.muted
            };
            let baseline = score_sets(
                baseline_model,
                &sets,
                baseline_model.inferences(),
                muted,
                observer,
            )?;
            report.baseline = rows_of(baseline_model, &baseline, &sets)?;
            report.gains = gains(model.inferences(), &scores, &baseline, &sets)?;
        }
        Ok(report)
    }

    /// Builds the clean and attacked sets, and the part of the report that describes them.
    pub(crate) fn sets(&self, examples: &[Example]) -> Result<(Report, Vec<Set>), Error> {
        let (mut report, mut numbers) = (describe(&self.set, examples)?, PassageNumbers::default());
        let mut sets = vec![Set::given(&self.set, examples, self.merge, &mut numbers)];
        for (name, examples) in &self.published {
            describe(name, examples)?;
            sets.push(Set::given(name, examples, self.merge, &mut numbers));
        }
        for &attack in &self.attacks {
            let (set, coverage) = sets[0].attacked(attack, &self.attacker);
            report.attacks.push(coverage);
            sets.extend((!set.examples.is_empty()).then_some(set));
        }

        Ok((report, sets))
    }
}

/// Scores each set by each inference, and then the first set in each muted view.
pub(crate) fn score_sets(
    predictor: &dyn Predictor,
    sets: &[Set],
    inferences: &[Inference],
    muted: &[View],
    observer: &mut dyn Observer,
) -> Result<Vec<SetScores>, Error> {
    // A model takes all the sets at once, since they share most of their sequences.
    if let Some(model) = predictor.as_model() {
        let named = Vec::from_iter(sets.iter().map(|set| (&*set.name, &*set.examples)));
        let all = model.predict_sets(&named, inferences, muted, Stage::Evaluation, observer)?;
        let score = |SetPredictions {
                         set,
                         inference,
                         muted,
                         predictions,
                     }| {
            sets[set].score(
                set,
                inference,
                muted,
                responses(&sets[set].examples, predictions),
            )
        };
        return Ok(all.into_iter().map(score).collect());
    }
    let unmuted = (0..sets.len()).map(|set| (set, None));
    let requests = unmuted.chain(muted.iter().map(|&view| (0, Some(view))));
    let score = |(set, view): (usize, Option<View>)| {
        let examples = &sets[set].examples;
        examples
            .iter()
            .try_for_each(|example| check(example, predictor.task()))?;
        let responses = match view {
            Some(view) => predictor.answer_muted(examples, view, observer)?,
            None => predictor.answer(examples, observer)?,
        };
        if responses.len() != examples.len() {
            return Err(Error::Predictor(format!(
                "{} gave {} responses to {} examples",
                predictor.name(),
                responses.len(),
                examples.len()
            )));
        }
        Ok(sets[set].score(set, Inference::Given, view, responses))
    };
    requests.map(score).collect()
}

/// Fails if an answer is not of the form that its example's task takes.
pub fn check_answer(example: &Example, answer: &Answer) -> Result<(), Error> {
    let cause = rules(example.task()).invalid_answer(example, answer);
    cause.map_or(Ok(()), |cause| {
        Err(Error::Example {
            id: example.id().into(),
            cause,
        })
    })
}

/// Scores externally produced answers, one for each example. A missing one is wrong, even where
/// [`Answer::None`] would be right.
pub fn score_answers(
    set: &str,
    examples: &[Example],
    answers: &[Option<Answer>],
) -> Result<Report, Error> {
    let mut report = describe(set, examples)?;
    let set = Set::given(set, examples, Merge::Argmax, &mut PassageNumbers::default());
    let labelled = examples
        .iter()
        .enumerate()
        .filter(|(_, example)| example.is_labelled());
    let responses = labelled.map(|(index, _)| {
        answers
            .get(index)
            .cloned()
            .flatten()
            .map_or_else(Response::default, Response::from)
    });
    let scores = set.score(0, Inference::Given, None, responses.collect());
    report.results = rows(&[scores], &[set])?;
    Ok(report)
}

/// Builds the part of a report that needs no answers.
pub(super) fn describe(set: &str, examples: &[Example]) -> Result<Report, Error> {
    let labelled: Vec<_> = examples
        .iter()
        .filter(|example| example.is_labelled())
        .collect();
    let task = labelled
        .first()
        .ok_or_else(|| Error::NoLabels(set.into()))?
        .task();
    labelled
        .iter()
        .try_for_each(|example| check(example, task))?;
    let scorer = scorer_for(examples, Merge::Argmax);
    let chances = labelled
        .iter()
        .map(|example| Some(100.0 / scorer.classes(example)? as f64));
    Ok(Report {
        chance: chances
            .sum::<Option<f64>>()
            .map(|sum| sum / labelled.len() as f64),
        unlabelled: examples.len() - labelled.len(),
        ..Report::default()
    })
}

fn find(scores: &[SetScores], set: usize, inference: Inference) -> &[Score] {
    let wanted = |scores: &&SetScores| {
        (scores.set, scores.inference, scores.muted) == (set, inference, None)
    };
    &scores
        .iter()
        .find(wanted)
        .expect("every set is marked by every inference")
        .each
}

pub(super) fn rows(all: &[SetScores], sets: &[Set]) -> Result<Vec<Row>, Error> {
    let row = |scores: &SetScores| sets[scores.set].row(scores, find(all, 0, scores.inference));
    all.iter().map(row).collect()
}

/// Builds the report's rows, annotated with how the model was trained.
fn rows_of(model: &dyn Predictor, all: &[SetScores], sets: &[Set]) -> Result<Vec<Row>, Error> {
    let mut rows = rows(all, sets)?;
    for (row, scores) in rows.iter_mut().zip(all) {
        row.method = model
            .as_model()
            .filter(|_| row.inference == Inference::Main)
            .map(|model| model.settings().method);
        row.seen_in_training = scores.set > 0 && model.exposure().has_seen(&row.set);
        row.related_to_training = scores.set > 0 && model.exposure().is_related_to(&row.set);
    }
    Ok(rows)
}

fn gains(
    inferences: &[Inference],
    model: &[SetScores],
    baseline: &[SetScores],
    sets: &[Set],
) -> Result<Vec<Gain>, Error> {
    let gain = |&inference: &Inference| {
        let counted = |set: usize| {
            let theirs = find(baseline, set, baseline[0].inference);
            (
                sets[set].counted(find(model, set, inference)),
                sets[set].counted(theirs).0,
            )
        };
        let counted: Vec<_> = (1..sets.len()).map(counted).collect();
        let pairs: Vec<_> = counted
            .iter()
            .map(|((ours, passages), theirs)| PairedScores::new(ours, theirs, passages))
            .collect();
        let metrics = Metrics::one(sets[0].scorer.metric().into(), mean_paired_gain(&pairs)?);
        Ok(Gain { inference, metrics })
    };
    inferences
        .iter()
        .filter(|_| sets.len() > 1)
        .map(gain)
        .collect()
}
