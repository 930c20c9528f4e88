//! Whether a model can be trusted: a few fixed tests, and what they found.

mod attacks;
mod calibration;
mod chance;
mod data;
mod finding;
mod muting;
mod option_order;
mod probes;
mod remedy;
mod slices;

use cvcqa_data::text::Language;
use cvcqa_data::{Example, Task};
use serde::{Deserialize, Serialize};

use super::estimate::Estimate;
use super::evaluation::{Evaluation, score_sets};
use super::names::Name;
use super::report::AttackCoverage;
use super::sets::{Set, SetScores};
use crate::config::TaskProfile;
use crate::predict::{Inference, Model, Predictor};
use crate::{Error, Observer};
pub use attacks::AttackScore;
pub use calibration::{Bin, Calibration};
pub use data::{DataAudit, Duplicates, GiveawayWord, Heuristic, Leak, NearDuplicate};
pub use finding::{AffectedItem, Finding, FindingKind};
pub use muting::MutedScore;
pub use option_order::OptionOrder;
pub use slices::{Slice, Slicing};

/// The number of multiplications that a default audit may take: about two minutes on two cores.
const BUDGET: f64 = 1.2e13;
/// The minimum and maximum size of a default sample.
const SAMPLE: (usize, usize) = (50, 2000);

/// What an audit measured. It tries a few shortcuts, so having no findings certifies nothing.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Audit {
    /// The model's task.
    pub task: Task,
    /// The inference method that was audited, which is the model's default.
    pub inference: Inference,
    /// The name of the metric: `accuracy` or `f1`.
    #[serde(deserialize_with = "crate::eval::names::read_name")]
    pub metric: Name,
    /// The number of clean (unchanged) examples.
    pub n: usize,
    /// The model's score on the clean examples.
    pub clean: Estimate,
    /// The number of clean examples whose reply could not be read as an answer. They score 0.
    #[serde(default)]
    pub unreadable: usize,
    /// The number of unreadable replies to the attacked, muted and other changed examples.
    #[serde(default)]
    pub unreadable_in_probes: usize,
    /// The chance score: that of a random option, or of the commonest label. For spans and nodes it is
    /// the best of a random answer of the gold answer's size, never answering, and choosing every node.
    pub chance: f64,
    /// The score with each variable muted.
    pub muted: Vec<MutedScore>,
    /// The score under each attack.
    pub attacks: Vec<AttackScore>,
    /// The score when each answer's sentence restates the question, which should not be lower. `None`
    /// for pairs.
    pub over_correction: Option<AttackScore>,
    /// The score with typos in the question, and with a similar passage added.
    #[serde(default)]
    pub perturbations: Vec<AttackScore>,
    /// For multiple choice, how the answers change with the order of the options.
    pub option_order: Option<OptionOrder>,
    /// The examples that each attack had to skip. An attack that changed no example has no score.
    pub coverage: Vec<AttackCoverage>,
    /// The clean score on parts of the set.
    pub slices: Vec<Slicing>,
    /// The calibration of the model's confidence, or `None` if its scores are not probabilities.
    pub calibration: Option<Calibration>,
    /// The number of clean examples that the model is known to have been trained on.
    pub training_rows: usize,
    /// Whether there are fewer than ten passages, which is too few to raise a finding.
    pub too_few_passages: bool,
    /// The problems that the audit found, the most serious first.
    pub findings: Vec<Finding>,
}

/// The clean set with the model's answers, which every test starts from.
#[derive(Clone, Copy)]
struct Clean<'a> {
    set: &'a Set,
    scores: &'a SetScores,
    score: Estimate,
    model: &'a dyn Predictor,
}

impl Clean<'_> {
    /// Lists the wrong answers among some examples.
    fn wrong_items(self, indices: impl Iterator<Item = usize>) -> Vec<AffectedItem> {
        let item = |index: usize| {
            AffectedItem::new(
                self.set.examples[index].id(),
                format!("It {}.", self.scores.evidence(self.set, index)),
            )
        };
        indices
            .filter(|&index| !self.scores.each[index].is_right())
            .map(item)
            .collect()
    }
}

impl Audit {
    /// Returns how many such examples two cores can audit in under five minutes, from 50 to 2,000.
    pub fn sample_size(model: &Model, examples: &[Example]) -> Result<usize, Error> {
        let spread = examples.iter().step_by((examples.len() / 100).max(1));
        let size = BUDGET
            / (TaskProfile::of(model.task()).audit_passes
                * model.multiplications_per_example(spread)?);
        Ok((size as usize / 10 * 10).clamp(SAMPLE.0, SAMPLE.1))
    }
}

impl Evaluation<'_> {
    /// Audits a model under these attacks. It chooses the muted views itself, and has no baseline.
    pub fn audit(
        &self,
        model: &Model,
        examples: &[Example],
        observer: &mut dyn Observer,
    ) -> Result<Audit, Error> {
        self.audit_predictor(model, examples, observer)
    }

    /// Audits any [`Predictor`], as [`Self::audit`] does a model.
    pub fn audit_predictor(
        &self,
        model: &dyn Predictor,
        examples: &[Example],
        observer: &mut dyn Observer,
    ) -> Result<Audit, Error> {
        let ((report, mut sets), inference) = (self.sets(examples)?, model.inferences()[0]);
        let attacked = 1..sets.len();
        sets.extend(Vec::from_iter(probes::sets(&sets[0])));
        let probed = attacked.end..sets.len();
        sets.extend(Vec::from_iter(option_order::sets(&sets[0])));
        let mut views = model.views_to_mute();
        let unsupported = sets[0]
            .examples
            .iter()
            .filter(|example| !Language::of(example).is_supported());
        if 2 * unsupported.count() > sets[0].examples.len() {
            views.retain(|view| !view.divides_question());
        }
        let all = score_sets(model, &sets, &[inference], &views, observer)?;
        let (unmuted, muted) = all.split_at(sets.len());
        let (set, scores) = (&sets[0], &unmuted[0]);
        let score = set.mean(scores, &Vec::from_iter(0..set.examples.len()))?;
        let clean = Clean {
            set,
            scores,
            score,
            model,
        };
        let chances = chance::of_each(set);

        let mut findings = Vec::new();
        let muted = muted
            .iter()
            .map(|scores| muting::measure(clean, scores, &chances, &mut findings));
        let muted = muted.collect::<Result<_, _>>()?;
        let option_order = option_order::measure(
            clean,
            &sets[probed.end..],
            &unmuted[probed.end..],
            &mut findings,
        )?;
        let perturbations = probed
            .map(|index| probes::measure(clean, &sets[index], &unmuted[index], &mut findings));
        let mut perturbations = perturbations.collect::<Result<Vec<_>, _>>()?;
        let over_correction = perturbations
            .extract_if(.., |probe| probe.set == cvcqa_attacks::OVER_CORRECTION)
            .next();
        let attacks = attacked
            .map(|index| attacks::measure(clean, &sets[index], &unmuted[index], &mut findings));
        let attacks = attacks.collect::<Result<_, _>>()?;
        let slices = slices::measure(clean, &mut findings)?;
        let has_probabilities = model
            .as_model()
            .is_none_or(|model| !model.is_rule() && !model.settings().counts_tags());
        let calibration = if has_probabilities {
            calibration::measure(clean, &mut findings)?
        } else {
            None
        };
        findings.extend(chance::finding(clean, &chances)?);
        let too_few_passages = set.passage_count() < finding::FEWEST_PASSAGES;
        if too_few_passages {
            findings.clear();
        }
        Ok(Audit {
            over_correction,
            perturbations,
            option_order,
            training_rows: model.exposure().count_training_rows(&set.examples),
            too_few_passages,
            task: model.task(),
            inference,
            metric: set.scorer.metric(),
            n: set.examples.len(),
            clean: score,
            unreadable: scores.unreadable(),
            unreadable_in_probes: all[1..].iter().map(SetScores::unreadable).sum(),
            chance: chance::percentage(&chances),
            muted,
            attacks,
            coverage: report.attacks,
            slices,
            calibration,
            findings: finding::worst_first(findings),
        })
    }
}
