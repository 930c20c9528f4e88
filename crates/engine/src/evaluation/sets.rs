//! The sets of an evaluation, and their rows in its report.

use std::collections::{BTreeMap, HashMap, HashSet};

use cvcqa_attacks::{Attack, AttackedSet, Attacker};
use cvcqa_data::Example;
use cvcqa_metrics::{AdversarialRow, mean_with_interval, worst_cases};

use crate::marking::{Mark, Marker};
use crate::{
    AttackCoverage, Cell, Error, Figure, Inference, Merge, Metrics, Prediction, Row, View,
};

/// A clean or attacked set of labelled examples.
pub(crate) struct Set {
    pub(crate) name: String,
    pub(crate) examples: Vec<Example>,
    pub(crate) marker: Marker,
    /// The number of each example's original passage, which is what intervals resample.
    pub(crate) passages: Vec<usize>,
    /// For a set that we attacked, the index of each example's original in the clean one.
    sources: Option<Vec<usize>>,
    /// For an adversarial file, that of its original in this one, which may be itself.
    originals: Vec<Option<usize>>,
}

/// Numbers passages alike in all the sets of an evaluation.
#[derive(Default)]
pub(crate) struct PassageNumbers(HashMap<String, usize>);

/// How one inference did on each example of one set.
pub(crate) struct Marks {
    pub(crate) set: usize,
    pub(crate) inference: Inference,
    pub(crate) muted: Option<View>,
    pub(crate) each: Vec<Mark>,
    /// Empty for answers that were only scored here.
    pub(crate) predictions: Vec<Prediction>,
}

impl Set {
    /// A set as it was given, which may hold adversarial variants of its own examples.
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
        let by_id: HashMap<_, _> = examples.iter().map(Example::id).zip(0..).collect();
        let original = |example: &Example| {
            by_id
                .get(example.variant_of().unwrap_or(example.id()))
                .copied()
        };
        let mut originals: Vec<Option<usize>> = examples.iter().map(original).collect();
        let passages = examples.iter().zip(&originals).map(|(example, original)| {
            let original = example
                .variant_of()
                .and(*original)
                .map_or(example, |index| &examples[index]);
            let next = numbers.0.len();
            *numbers.0.entry(original.group().into()).or_insert(next)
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
            marker: Marker::for_set(&examples, merge),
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

    /// A set that was made from this one.
    pub(crate) fn changed(&self, name: &str, attacked: AttackedSet) -> Self {
        Self {
            name: name.into(),
            examples: attacked.examples,
            marker: self.marker,
            passages: attacked
                .sources
                .iter()
                .map(|&source| self.passages[source])
                .collect(),
            sources: Some(attacked.sources),
            originals: Vec::new(),
        }
    }

    pub(crate) fn passage_count(&self) -> usize {
        HashSet::<&usize>::from_iter(&self.passages).len()
    }

    /// The main mark and the passage of each example that counts.
    pub(crate) fn counted(&self, marks: &[Mark]) -> (Vec<f64>, Vec<usize>) {
        let counted = self.counted_examples(marks).into_iter();
        counted
            .map(|index| (marks[index].main, self.passages[index]))
            .unzip()
    }

    pub(crate) fn score(&self, marks: &Marks, examples: &[usize]) -> Result<Figure, Error> {
        Figure::mean(
            examples
                .iter()
                .map(|&index| (marks.each[index].main, self.passages[index])),
        )
    }

    /// Where an example is as it was before the attack: in the clean set, or in this one.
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

    /// `clean` holds the same inference's marks on the clean set.
    pub(crate) fn row(&self, marks: &Marks, clean: &[Mark]) -> Result<Row, Error> {
        let (all, each) = (Vec::from_iter(0..self.examples.len()), &marks.each);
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
        let (main_marks, passages) = self.counted(each);
        Ok(Row {
            set: marks
                .muted
                .map_or(self.name.clone(), |view| format!("no-{view}")),
            inference: marks.inference,
            n: all.len(),
            questions: self.has_variants().then_some(counted.len()),
            scorer: self.marker.name(),
            metrics,
            clean: before.transpose()?,
            muted: marks.muted,
            method: None,
            seen_in_training: false,
            related_to_training: false,
            cells: self.cells(each)?,
            marks: main_marks,
            passages,
        })
    }

    fn cells(&self, marks: &[Mark]) -> Result<Vec<Cell>, Error> {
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
                metrics: self.metrics(marks, &own, "")?,
            })
        };
        cells.into_iter().map(cell).collect()
    }

    pub(crate) fn has_variants(&self) -> bool {
        !self.originals.is_empty()
    }

    /// All of them, or in an adversarial file each question's worst variant.
    pub(crate) fn counted_examples(&self, marks: &[Mark]) -> Vec<usize> {
        if !self.has_variants() {
            return (0..marks.len()).collect();
        }
        let rows = self.examples.iter().zip(marks).map(|(example, mark)| {
            let original = example.variant_of();
            AdversarialRow::new(
                original.unwrap_or(example.id()),
                original.is_some(),
                mark.main,
            )
        });
        worst_cases(&rows.collect::<Vec<_>>())
    }

    fn metrics(&self, marks: &[Mark], examples: &[usize], suffix: &str) -> Result<Metrics, Error> {
        let passages: Vec<_> = examples.iter().map(|&index| self.passages[index]).collect();
        let mean = |name: &str, of: fn(Mark) -> f64| {
            let values: Vec<_> = examples.iter().map(|&index| of(marks[index])).collect();
            mean_with_interval(&values, &passages)
                .map(|mean| Metrics::one(format!("{name}{suffix}"), mean))
        };
        let mut metrics = mean(self.marker.metric(), |mark| mark.main)?;
        for &(name, of) in self.marker.other_metrics() {
            metrics.extend(mean(name, of)?);
        }
        Ok(metrics)
    }
}
