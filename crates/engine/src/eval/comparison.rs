//! Comparing two models on the same examples.

use cvcqa_data::Example;
use cvcqa_metrics::{PairedScores, mean_paired_gain};
use serde::{Deserialize, Serialize};

use super::estimate::Estimate;
use super::evaluation::{Evaluation, score_sets};
use super::example_report::{ExampleReport, pick_examples};
use super::names::Name;
use super::report::AttackCoverage;
use super::sets::{PassageNumbers, Set, SetScores};
use crate::predict::{Inference, Model, Predictor};
use crate::run::Exposure;
use crate::{Error, Observer};

/// A paired comparison of two models, A and B, on the same examples.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Comparison {
    /// The name of the metric: `accuracy` or `f1`.
    #[serde(deserialize_with = "crate::eval::names::read_name")]
    pub metric: Name,
    /// The results on the clean set, and then on each attacked set.
    pub sets: Vec<Change>,
    /// The results on clean sets that should not regress: a repair's over-correction probe and other domains.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub controls: Vec<Change>,
    /// The number of clean examples that either model is known to have been trained on.
    pub training_rows: usize,
    /// Whether those training examples are scored. They are left out, unless there are no others.
    pub includes_training_rows: bool,
    /// Whether more examples may have been trained on, since a model's run did not record its examples.
    pub training_rows_unknown: bool,
    /// The mean difference (B − A) under the attacks that neither model was trained on, if there are any.
    pub gain: Option<Estimate>,
    /// The examples that each attack had to skip. An attack that changed no example has no set.
    pub coverage: Vec<AttackCoverage>,
}

/// The comparison of two models on one set.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Change {
    /// The set's name.
    pub set: String,
    /// The number of questions in the set.
    pub n: usize,
    /// Whether the set is an adversarial file, where a question counts by each model's worst variant.
    pub worst_case: bool,
    /// The first model's score.
    pub a: Estimate,
    /// The second model's score.
    pub b: Estimate,
    /// The paired difference: the second model's score minus the first model's.
    pub difference: Estimate,
    /// For each model, the number of replies that could not be read as answers. They score 0.
    #[serde(default)]
    pub unreadable: [usize; 2],
    /// Whether either model was trained on this set's kind of attack.
    pub seen_in_training: bool,
    /// Whether neither model was trained on this attack, but one was trained on a related kind.
    pub related_to_training: bool,
    /// The ids of the fixed examples, which only the second model gets right.
    pub mended: Vec<String>,
    /// The ids of the regressed examples, which only the first model gets right.
    pub broken: Vec<String>,
    /// A few of the fixed examples, with both models' answers.
    pub mended_cases: Vec<ExampleReport>,
    /// A few of the regressed examples, with both models' answers.
    pub broken_cases: Vec<ExampleReport>,
}

impl Evaluation<'_> {
    /// Scores two models, each by one of its inferences, on the examples that neither was trained on.
    /// The baseline and muted views are not used.
    pub fn compare(
        &self,
        models: [(&Model, Inference); 2],
        examples: &[Example],
        observer: &mut dyn Observer,
    ) -> Result<Comparison, Error> {
        let models = models.map(|(model, inference)| (model as &dyn Predictor, inference));
        self.compare_predictors(models, examples, observer)
    }

    /// Compares any two predictors. For one that is not a [`Model`], the inference is [`Inference::Given`].
    pub fn compare_predictors(
        &self,
        models: [(&dyn Predictor, Inference); 2],
        examples: &[Example],
        observer: &mut dyn Observer,
    ) -> Result<Comparison, Error> {
        self.compare_with_controls(models, examples, &[], observer)
    }

    pub(crate) fn compare_with_controls(
        &self,
        models: [(&dyn Predictor, Inference); 2],
        examples: &[Example],
        controls: &[(String, Vec<Example>)],
        observer: &mut dyn Observer,
    ) -> Result<Comparison, Error> {
        for (model, inference) in models {
            model
                .as_model()
                .map_or(Ok(()), |model| model.check_offers(inference))?;
        }
        let exposures = models.map(|(model, _)| model.exposure());
        let held_out = |examples: &[Example]| without_training_rows(exposures, examples);
        let each_held_out = |sets: &[(String, Vec<Example>)]| {
            let sets = sets
                .iter()
                .map(|(name, examples)| (name.clone(), held_out(examples)));
            Vec::from_iter(sets.filter(|(_, examples)| examples.iter().any(Example::is_labelled)))
        };
        let clean = held_out(examples);
        let training_rows = examples.len() - clean.len();
        let includes_training_rows = training_rows > 0 && !clean.iter().any(Example::is_labelled);
        let (report, mut sets) = if includes_training_rows {
            self.sets(examples)?
        } else {
            Self {
                published: each_held_out(&self.published),
                ..self.clone()
            }
            .sets(&clean)?
        };
        let first_control = sets.len();
        for (name, examples) in each_held_out(controls) {
            sets.push(Set::given(
                &name,
                &examples,
                self.merge,
                &mut PassageNumbers::default(),
            ));
        }
        let [a, b] =
            models.map(|(model, inference)| score_sets(model, &sets, &[inference], &[], observer));
        let (a, b) = (a?, b?);

        let mut changes = Vec::new();
        for (index, set) in sets.iter().enumerate() {
            changes.push(change(set, &sets[0], [&a[index], &b[index]], exposures)?);
        }
        let controls = changes.split_off(first_control);
        let counted = (1..first_control)
            .filter(|&set| !changes[set].seen_in_training)
            .map(|set| [&b, &a].map(|all| sets[set].counted(&all[set].each)));
        let counted: Vec<_> = counted.collect();
        let paired = counted
            .iter()
            .map(|[(b, passages), (a, _)]| PairedScores::new(b, a, passages));
        let gain = (!counted.is_empty()).then(|| mean_paired_gain(&paired.collect::<Vec<_>>()));
        Ok(Comparison {
            metric: sets[0].scorer.metric(),
            sets: changes,
            controls,
            training_rows,
            includes_training_rows,
            training_rows_unknown: exposures.iter().any(|exposure| exposure.is_incomplete),
            coverage: report.attacks,
            gain: gain.transpose()?.map(Estimate::from_metric),
        })
    }
}

pub(crate) fn without_training_rows<const N: usize>(
    exposures: [&Exposure; N],
    examples: &[Example],
) -> Vec<Example> {
    let trained = exposures.map(|exposure| exposure.training_rows(examples));
    let held_out = examples
        .iter()
        .enumerate()
        .filter(|&(index, _)| !trained.iter().any(|rows| rows[index]));
    held_out.map(|(_, example)| example.clone()).collect()
}

fn change(
    set: &Set,
    clean: &Set,
    [a, b]: [&SetScores; 2],
    exposures: [&Exposure; 2],
) -> Result<Change, Error> {
    let seen = exposures
        .iter()
        .any(|exposure| exposure.has_seen(&set.name));
    let [of_a, of_b] = [a, b].map(|scores| set.counted_examples(&scores.each));
    let pairs: Vec<_> = of_a.iter().copied().zip(of_b.iter().copied()).collect();
    // Of a question's variants, the one to show is the one that a model fails on.
    let turned = |right_before| -> Vec<_> {
        let turned = pairs.iter().filter(|&&(first, second)| {
            (a.each[first].is_right(), b.each[second].is_right()) == (right_before, !right_before)
        });
        turned
            .map(|&(first, second)| if right_before { second } else { first })
            .collect()
    };
    let ids = |indices: Vec<usize>| {
        indices
            .into_iter()
            .map(|index| set.examples[index].id().into())
    };
    let case = |index: usize| {
        let example = &set.examples[index];
        let original = set
            .original(index, clean)
            .map(|(set, at)| &set.examples[at]);
        ExampleReport::attacked(example, original.unwrap_or(example))
            .with("A", set, a, index)
            .with("B", set, b, index)
    };
    let cases = |indices| {
        pick_examples(&set.examples, indices)
            .into_iter()
            .map(case)
            .collect()
    };
    let marked = pairs
        .iter()
        .map(|&(first, second)| (b.each[second].main, a.each[first].main, set.passages[first]));
    Ok(Change {
        set: set.name.clone(),
        n: pairs.len(),
        worst_case: set.has_variants(),
        a: set.mean(a, &of_a)?,
        b: set.mean(b, &of_b)?,
        difference: Estimate::difference(marked)?,
        unreadable: [a, b].map(SetScores::unreadable),
        seen_in_training: seen,
        related_to_training: !seen
            && exposures
                .iter()
                .any(|exposure| exposure.is_related_to(&set.name)),
        mended: ids(turned(false)).collect(),
        broken: ids(turned(true)).collect(),
        mended_cases: cases(turned(false)),
        broken_cases: cases(turned(true)),
    })
}
