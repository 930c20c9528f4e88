//! The sets of an evaluation, and their rows in its report.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::Arc;

use cvcqa_attacks::{Attack, AttackedSet, Attacker};
use cvcqa_data::Example;
use cvcqa_metrics::{AdversarialRow, mean_with_interval, worst_cases};

use super::estimate::Estimate;
use super::example_report::quoted;
use super::report::{AttackCoverage, Cell, Metrics, Row};
use crate::Error;
use crate::config::View;
use crate::predict::Inference;
use crate::task::{Merge, Response, Score, Scorer, scorer_for};
use crate::task::{answer_text, gold_text};

/// A clean or attacked set of labelled examples.
pub(crate) struct Set {
    pub(crate) name: String,
    pub(crate) examples: Vec<Example>,
    pub(crate) scorer: Arc<dyn Scorer>,
    /// The number of each example's original passage, which is what intervals resample.
    pub(crate) passages: Vec<usize>,
    /// For a set that we attacked, the index of each example's original in the clean one.
    sources: Option<Vec<usize>>,
    /// For an adversarial file, the index in this set of each example's original, which may be itself.
    originals: Vec<Option<usize>>,
}

/// Numbers passages consistently across all the sets of an evaluation.
#[derive(Default)]
pub(crate) struct PassageNumbers(HashMap<String, usize>);

/// The scores of one inference method on each example of one set.
pub(crate) struct SetScores {
    pub(crate) set: usize,
    pub(crate) inference: Inference,
    pub(crate) muted: Option<View>,
    pub(crate) each: Vec<Score>,
    pub(crate) responses: Vec<Response>,
}

impl SetScores {
    /// Returns the text of the answer to one of the set's examples.
    pub(crate) fn answer_text(&self, set: &Set, index: usize) -> Option<String> {
        let example = &set.examples[index];
        let answer = self.responses[index].answer.as_ref()?;
        let option = example
            .as_choice()
            .and_then(|choice| answer.option_in(choice));
        answer_text(
            example,
            &option.map_or(answer.clone(), cvcqa_data::Answer::Index),
        )
    }

    /// Describes the answer to an example beside the gold one.
    pub(crate) fn evidence(&self, set: &Set, index: usize) -> String {
        let answer = quoted(self.answer_text(set, index));
        format!(
            "answers {answer}, where the gold is {}",
            quoted(gold_text(&set.examples[index]))
        )
    }

    /// Counts the replies that could not be read as answers.
    pub(crate) fn unreadable(&self) -> usize {
        let answers = self.responses.iter().map(|response| &response.answer);
        answers.filter(|answer| answer.is_none()).count()
    }
}

impl Set {
    /// Wraps a set as it was given, which may hold adversarial variants of its own examples.
    pub(crate) fn given(
        name: &str,
        examples: &[Example],
        merge: Merge,
        numbers: &mut PassageNumbers,
    ) -> Self {
        let examples: Vec<_> = examples
            .iter()
            .filter(|example| example.is_labelled())
            .cloned()
            .collect();
        let scorer = scorer_for(&examples, merge);
        Self::numbered(name, examples, scorer, |_, example| {
            let next = numbers.0.len();
            *numbers.0.entry(example.group().into()).or_insert(next)
        })
    }

    /// Builds a set of labelled examples. `passage_number` is given an example's index and the example.
    pub(crate) fn numbered(
        name: &str,
        examples: Vec<Example>,
        scorer: Arc<dyn Scorer>,
        mut passage_number: impl FnMut(usize, &Example) -> usize,
    ) -> Self {
        let by_id: HashMap<_, _> = examples.iter().map(Example::id).zip(0..).collect();
        let original = |example: &Example| {
            by_id
                .get(example.variant_of().unwrap_or(example.id()))
                .copied()
        };
        let mut originals: Vec<Option<usize>> = examples.iter().map(original).collect();
        let passages = examples.iter().enumerate().map(|(index, example)| {
            let original = example.variant_of().and(originals[index]).unwrap_or(index);
            passage_number(original, &examples[original])
        });
        let passages = passages.collect();
        if examples
            .iter()
            .all(|example| example.variant_of().is_none())
        {
            originals.clear();
        }
        Self {
            name: name.into(),
            scorer,
            passages,
            examples,
            sources: None,
            originals,
        }
    }

    pub(crate) fn attacked(&self, attack: Attack, attacker: &Attacker) -> (Self, AttackCoverage) {
        let attacked = attacker.apply(attack, &self.examples);
        let skipped = attacked
            .skipped
            .iter()
            .map(|(reason, count)| (reason.to_string(), *count));
        let coverage = AttackCoverage {
            attack: attack.set_name().into(),
            attacked: attacked.examples.len(),
            skipped: skipped.collect(),
        };
        (self.changed(attack.set_name(), attacked), coverage)
    }

    /// Builds a set from examples that were derived from this set's.
    pub(crate) fn changed(&self, name: &str, attacked: AttackedSet) -> Self {
        Self {
            name: name.into(),
            examples: attacked.examples,
            scorer: self.scorer.clone(),
            passages: attacked
                .sources
                .iter()
                .map(|&source| self.passages[source])
                .collect(),
            sources: Some(attacked.sources),
            originals: Vec::new(),
        }
    }

    /// Scores one response for each example. `index` is the set's place in its evaluation.
    pub(crate) fn score(
        &self,
        index: usize,
        inference: Inference,
        muted: Option<View>,
        responses: Vec<Response>,
    ) -> SetScores {
        let pairs = self.examples.iter().zip(&responses);
        let each = pairs.map(|(example, response)| self.scorer.score_response(example, response));
        SetScores {
            set: index,
            inference,
            muted,
            each: each.collect(),
            responses,
        }
    }

    pub(crate) fn passage_count(&self) -> usize {
        HashSet::<&usize>::from_iter(&self.passages).len()
    }

    /// Returns the main score and the passage number of each example that counts.
    pub(crate) fn counted(&self, scores: &[Score]) -> (Vec<f64>, Vec<usize>) {
        let counted = self.counted_examples(scores).into_iter();
        counted
            .map(|index| (scores[index].main, self.passages[index]))
            .unzip()
    }

    pub(crate) fn mean(&self, scores: &SetScores, examples: &[usize]) -> Result<Estimate, Error> {
        Estimate::mean(
            examples
                .iter()
                .map(|&index| (scores.each[index].main, self.passages[index])),
        )
    }

    /// Returns the set and index of an example as it was before the attack: in the clean set, or in this one.
    pub(crate) fn original<'a>(
        &'a self,
        index: usize,
        clean: &'a Self,
    ) -> Option<(&'a Self, usize)> {
        match &self.sources {
            Some(sources) => Some((clean, sources[index])),
            None => Some((self, (*self.originals.get(index)?)?)),
        }
    }

    /// Builds the set's report row. `clean` holds the same inference method's scores on the clean set.
    pub(crate) fn row(&self, scores: &SetScores, clean: &[Score]) -> Result<Row, Error> {
        let (all, each) = (Vec::from_iter(0..self.examples.len()), &scores.each);
        let counted = self.counted_examples(each);
        let mut metrics = self.metrics(each, &counted, "")?;
        let mut before = None;
        if self.has_variants() {
            metrics.extend(self.metrics(each, &all, "_all_rows")?);
            let is_original = |&index: &usize| self.examples[index].variant_of().is_none();
            let originals: Vec<_> = all.iter().copied().filter(is_original).collect();
            before = (!originals.is_empty()).then(|| self.metrics(each, &originals, ""));
        } else if let Some(sources) = &self.sources {
            let originals: Vec<_> = sources.iter().map(|&source| clean[source]).collect();
            before = Some(self.metrics(&originals, &all, ""));
        }
        let (main_scores, passages) = self.counted(each);
        Ok(Row {
            set: scores
                .muted
                .map_or(self.name.clone(), |view| format!("no-{view}")),
            inference: scores.inference,
            n: all.len(),
            unreadable: scores.unreadable(),
            questions: self.has_variants().then_some(counted.len()),
            scorer: self.scorer.name(),
            metrics,
            clean: before.transpose()?,
            muted: scores.muted,
            method: None,
            seen_in_training: false,
            related_to_training: false,
            cells: self.cells(each)?,
            marks: main_scores,
            passages,
        })
    }

    fn cells(&self, scores: &[Score]) -> Result<Vec<Cell>, Error> {
        let mut cells = BTreeMap::<_, Vec<_>>::new();
        for (index, pair) in self.examples.iter().flat_map(Example::as_pair).enumerate() {
            if let Some(key) = pair.heuristic.as_ref().zip(pair.label) {
                cells.entry(key).or_default().push(index);
            }
        }
        let cell = |((heuristic, label), own): ((&String, _), Vec<_>)| {
            Ok(Cell {
                heuristic: heuristic.clone(),
                label,
                n: own.len(),
                metrics: self.metrics(scores, &own, "")?,
            })
        };
        cells.into_iter().map(cell).collect()
    }

    pub(crate) fn has_variants(&self) -> bool {
        !self.originals.is_empty()
    }

    /// Returns the examples that count: all of them, or in an adversarial file each question's worst variant.
    pub(crate) fn counted_examples(&self, scores: &[Score]) -> Vec<usize> {
        if !self.has_variants() {
            return (0..scores.len()).collect();
        }
        let rows = self.examples.iter().zip(scores).map(|(example, score)| {
            let original = example.variant_of();
            AdversarialRow::new(
                original.unwrap_or(example.id()),
                original.is_some(),
                score.main,
            )
        });
        worst_cases(&rows.collect::<Vec<_>>())
    }

    fn metrics(
        &self,
        scores: &[Score],
        examples: &[usize],
        suffix: &str,
    ) -> Result<Metrics, Error> {
        let passages: Vec<_> = examples.iter().map(|&index| self.passages[index]).collect();
        let mean = |name: &str, of: fn(Score) -> f64| {
            let values: Vec<_> = examples.iter().map(|&index| of(scores[index])).collect();
            mean_with_interval(&values, &passages)
                .map(|mean| Metrics::one(format!("{name}{suffix}"), mean))
        };
        let mut metrics = mean(self.scorer.metric(), |score| score.main)?;
        for &(name, of) in self.scorer.other_metrics() {
            metrics.extend(mean(name, of)?);
        }
        Ok(metrics)
    }
}
