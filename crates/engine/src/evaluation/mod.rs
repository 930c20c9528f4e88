//! Measuring a model on clean, attacked and muted sets.

mod sets;

use cvcqa_attacks::{Attack, Attacker};
use cvcqa_data::{Answer, Example};
use cvcqa_metrics::{PairedScores, mean_paired_gain};

use crate::encoding::check;
use crate::marking::{Mark, Marker};
use crate::model::Answered;
use crate::{Error, Gain, Inference, Merge, Metrics, Model, Observer, Report, Row, Stage, View};
pub(crate) use sets::{Marks, PassageNumbers, Set};

/// What to measure.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Evaluation<'a> {
    /// What the report calls the clean set.
    pub set: String,
    /// Adversarial sets that others have made from it, such as AddSent, each with its name.
    pub published: Vec<(String, Vec<Example>)>,
    /// The attacks to make from it (the paper's Tables 2 and 3).
    pub attacks: Vec<Attack>,
    /// What makes them.
    pub attacker: Attacker,
    /// The views of it to show to the robust branch (the paper's Tables 6 and 7).
    pub muted: Vec<View>,
    /// A model to score on the same sets, and to measure the gain over.
    pub baseline: Option<&'a Model>,
    /// For a set of pairs with two labels.
    pub merge: Merge,
}

impl Evaluation<'_> {
    /// The clean set alone.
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

    /// Scores every inference of the model. One pass over each branch serves them all.
    pub fn run(
        &self,
        model: &Model,
        examples: &[Example],
        observer: &mut dyn Observer,
    ) -> Result<Report, Error> {
        let (mut report, sets) = self.sets(examples)?;
        self.muted
            .iter()
            .try_for_each(|view| view.check(model.task()))?;
        let marks = mark(model, &sets, (model.inferences(), &self.muted), observer)?;
        report.results = rows_of(model, &marks, &sets)?;
        report.training_rows = model.exposure().count_training_rows(&sets[0].examples);
        if let Some(baseline_model) = self.baseline {
            let muted = if baseline_model.is_rule() {
                &[]
            } else {
                &*self.muted
            };
            let baseline = mark(
                baseline_model,
                &sets,
                (baseline_model.inferences(), muted),
                observer,
            )?;
            report.baseline = rows_of(baseline_model, &baseline, &sets)?;
            report.gains = gains(model.inferences(), &marks, &baseline, &sets)?;
        }
        Ok(report)
    }

    /// The clean set and the attacked ones, and what a report can say of them.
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

/// Each set by each inference, and then the first in each muted view.
pub(crate) fn mark(
    model: &Model,
    sets: &[Set],
    ways: (&[Inference], &[View]),
    observer: &mut dyn Observer,
) -> Result<Vec<Marks>, Error> {
    let named: Vec<_> = sets
        .iter()
        .map(|set| (&*set.name, &*set.examples))
        .collect();
    let marks = |answered: Answered| {
        let Set {
            examples, marker, ..
        } = &sets[answered.set];
        let each = (examples.iter().zip(&answered.predictions))
            .map(|(example, prediction)| marker.mark_prediction(example, prediction));
        Marks {
            set: answered.set,
            inference: answered.inference,
            muted: answered.muted,
            each: each.collect(),
            predictions: answered.predictions,
        }
    };
    let answers = model.answer(&named, ways, Stage::Evaluation, observer)?;
    Ok(answers.into_iter().map(marks).collect())
}

/// Scores somebody else's answers, one for each example. A missing one is wrong, even where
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
    let each = labelled.map(|(index, example)| match answers.get(index) {
        Some(Some(answer)) => set.marker.mark(example, answer),
        _ => Mark::default(),
    });
    let marks = Marks {
        set: 0,
        inference: Inference::Given,
        muted: None,
        each: each.collect(),
        predictions: Vec::new(),
    };
    report.results = rows(&[marks], &[set])?;
    Ok(report)
}

/// The part of a report that needs no answers.
fn describe(set: &str, examples: &[Example]) -> Result<Report, Error> {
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
    let marker = Marker::for_set(examples, Merge::Argmax);
    let chances = labelled.iter().map(|example| match marker {
        Marker::Pair(merge) => Some(100.0 / if merge.is_some() { 2.0 } else { 3.0 }),
        _ => Some(100.0 / example.as_choice()?.options.len() as f64),
    });
    Ok(Report {
        chance: chances
            .sum::<Option<f64>>()
            .map(|sum| sum / labelled.len() as f64),
        unlabelled: examples.len() - labelled.len(),
        ..Report::default()
    })
}

fn find(marks: &[Marks], set: usize, inference: Inference) -> &[Mark] {
    let wanted =
        |marks: &&Marks| (marks.set, marks.inference, marks.muted) == (set, inference, None);
    &marks
        .iter()
        .find(wanted)
        .expect("every set is marked by every inference")
        .each
}

fn rows(all: &[Marks], sets: &[Set]) -> Result<Vec<Row>, Error> {
    let row = |marks: &Marks| sets[marks.set].row(marks, find(all, 0, marks.inference));
    all.iter().map(row).collect()
}

/// The rows, with what they should say about how the model was trained.
fn rows_of(model: &Model, all: &[Marks], sets: &[Set]) -> Result<Vec<Row>, Error> {
    let mut rows = rows(all, sets)?;
    for (row, marks) in rows.iter_mut().zip(all) {
        row.method = (row.inference == Inference::Main).then_some(model.settings().method);
        row.seen_in_training = marks.set > 0 && model.exposure().has_seen(&row.set);
        row.related_to_training = marks.set > 0 && model.exposure().is_related_to(&row.set);
    }
    Ok(rows)
}

fn gains(
    inferences: &[Inference],
    model: &[Marks],
    baseline: &[Marks],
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
        let metrics = Metrics::one(sets[0].marker.metric().into(), mean_paired_gain(&pairs)?);
        Ok(Gain { inference, metrics })
    };
    inferences
        .iter()
        .filter(|_| sets.len() > 1)
        .map(gain)
        .collect()
}
