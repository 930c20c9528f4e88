//! From the results of a plan's jobs to its tables' numbers. Serialised, this is the JSON output.

use std::collections::BTreeSet;

use anyhow::{Result, ensure};
use cvcqa_attacks::Attack;
use cvcqa_engine::Inference;
use cvcqa_metrics::{PairedScores, mean_paired_gain};
use serde::Serialize;

use super::plan::{Plan, Planned};
use super::workshop::{Outcome, Score, Workshop};

#[derive(Serialize)]
pub(crate) struct Summary {
    pub(crate) title: String,
    pub(crate) note: Option<String>,
    pub(crate) command: String,
    pub(crate) hardware: BTreeSet<String>,
    pub(crate) tables: Vec<Table>,
    /// The runs that have no result.
    pub(crate) missing: Vec<String>,
}

#[derive(Serialize)]
pub(crate) struct Table {
    pub(crate) name: String,
    pub(crate) metric: &'static str,
    pub(crate) baseline: String,
    pub(crate) lines: Vec<Line>,
}

/// One inference of one run.
#[derive(Serialize)]
pub(crate) struct Line {
    pub(crate) name: String,
    pub(crate) inference: Inference,
    pub(crate) seeds: usize,
    /// The robust branch's score on `valid`, by which the checkpoint was chosen.
    pub(crate) valid: Option<Figure>,
    pub(crate) pretraining_loss: Option<f64>,
    pub(crate) sets: Vec<Cell>,
    /// Over the baseline: on the clean set, and on average under attack.
    pub(crate) clean_gain: Option<Gain>,
    pub(crate) attacked_gain: Option<Gain>,
    /// If either model was trained on some attacks: under the others.
    pub(crate) unseen_gain: Option<Gain>,
}

#[derive(Serialize)]
pub(crate) struct Cell {
    pub(crate) set: String,
    pub(crate) n: usize,
    #[serde(flatten)]
    pub(crate) score: Figure,
    pub(crate) seen_in_training: bool,
    pub(crate) published: Option<Published>,
}

#[derive(Serialize)]
pub(crate) struct Figure {
    pub(crate) mean: f64,
    /// Over seeds, if there are several.
    pub(crate) deviation: Option<f64>,
}

#[derive(Serialize)]
pub(crate) struct Gain {
    #[serde(flatten)]
    pub(crate) gain: Figure,
    /// Over passages, of each example's mean over the seeds.
    pub(crate) interval: [f64; 2],
    pub(crate) published: Option<Published>,
}

#[derive(Serialize)]
pub(crate) struct Published {
    pub(crate) value: f64,
    /// Some of `backbone`, `data` and `attack`.
    pub(crate) differs_in: Vec<&'static str>,
}

impl Summary {
    pub(crate) fn gather(plan: &Plan, workshop: &Workshop, command: String) -> Result<Self> {
        let (mut hardware, mut tables, mut missing) = (BTreeSet::new(), Vec::new(), Vec::new());
        for (table, runs) in &plan.tables {
            let mut done = Vec::new();
            for planned in runs {
                // Seeds are paired by their place, so those after a gap do not count yet.
                let outcomes = planned
                    .jobs
                    .iter()
                    .map_while(|job| workshop.outcome(job).transpose());
                let outcomes: Vec<_> = outcomes.collect::<Result<_>>()?;
                hardware.extend(outcomes.iter().map(|outcome| outcome.hardware.clone()));
                match outcomes.is_empty() {
                    true => missing.push(format!("{}, {}", table.name, planned.run.name)),
                    false => done.push((planned, outcomes)),
                }
            }
            let Some((first, baseline)) = done.first() else {
                continue;
            };
            let mut lines = Vec::new();
            for (index, (planned, outcomes)) in done.iter().enumerate() {
                let is_comparable = index > 0
                    && serde_json::json!(planned.jobs[0].scoring)
                        == serde_json::json!(first.jobs[0].scoring);
                lines.extend(lines_of(
                    planned,
                    outcomes,
                    is_comparable.then_some(baseline),
                )?);
            }
            tables.push(Table {
                name: table.name.clone(),
                metric: metric(&baseline[0].scores[0]),
                baseline: lines[0].name.clone(),
                lines,
            });
        }
        Ok(Self {
            title: plan.recipe.title.clone(),
            note: plan.recipe.note.clone(),
            command,
            hardware,
            tables,
            missing,
        })
    }
}

fn metric(score: &Score) -> &'static str {
    if score.metrics.contains_key("f1") {
        "f1"
    } else {
        "accuracy"
    }
}

fn lines_of(
    planned: &Planned,
    outcomes: &[Outcome],
    baseline: Option<&Vec<Outcome>>,
) -> Result<Vec<Line>> {
    let (first, run) = (&outcomes[0], planned.run);
    let clean: Vec<_> = first
        .scores
        .iter()
        .filter(|score| score.set == first.scores[0].set)
        .collect();
    let line = |own: &&Score| {
        let inference = own.inference;
        let published = |set: &str, is_generated: bool| {
            let [backbone, data] = planned.like_paper;
            let differences = [
                ("backbone", !backbone),
                ("data", !data || first.is_partial),
                ("attack", is_generated),
            ];
            Some(Published {
                value: *run
                    .published
                    .get(serde_json::json!(inference).as_str()?)?
                    .get(set)?,
                differs_in: differences
                    .into_iter()
                    .filter_map(|(name, differs)| differs.then_some(name))
                    .collect(),
            })
        };
        let is_generated = |set: &str| {
            set.parse::<Attack>()
                .is_ok_and(|attack| attack.set_name() == set)
        };
        let scores: Vec<_> = first
            .scores
            .iter()
            .filter(|score| score.inference == inference)
            .collect();
        let cell = |score: &&Score| {
            let each = outcomes
                .iter()
                .map(|outcome| Ok(find(outcome, &score.set, inference)?.metrics[metric(score)]));
            Ok(Cell {
                set: score.set.clone(),
                n: score.marks.len(),
                score: Figure::of(&each.collect::<Result<Vec<_>>>()?),
                seen_in_training: score.seen_in_training,
                published: published(&score.set, is_generated(&score.set)),
            })
        };
        let attacked: Vec<_> = scores[1..]
            .iter()
            .filter(|score| !score.is_muted)
            .map(|score| &*score.set)
            .collect();
        let both = || {
            first
                .scores
                .iter()
                .chain(baseline.into_iter().flat_map(|all| &all[0].scores))
        };
        let is_seen = |set: &&str| both().any(|score| score.set == *set && score.seen_in_training);
        let (seen, unseen): (Vec<_>, Vec<_>) = attacked.iter().copied().partition(is_seen);
        let over = |sets: &[&str], published| {
            let baseline = baseline.filter(|_| !sets.is_empty());
            baseline
                .map(|baseline| gain(outcomes, inference, baseline, sets, published))
                .transpose()
        };
        let valid: Option<Vec<_>> = outcomes
            .iter()
            .map(|outcome| outcome.summary.as_ref()?.valid_score)
            .collect();
        Ok(Line {
            name: match clean.len() {
                1 => run.name.clone(),
                _ if own.title.starts_with(&run.name) => own.title.clone(),
                _ => format!("{}, {}", run.name, own.title),
            },
            inference,
            seeds: outcomes.len(),
            valid: valid
                .filter(|_| inference != Inference::Mv)
                .map(|each| Figure::of(&each)),
            pretraining_loss: first.pretraining_loss,
            sets: scores.iter().map(cell).collect::<Result<_>>()?,
            clean_gain: over(&[&own.set], None)?,
            attacked_gain: over(
                &attacked,
                published("gain", attacked.iter().any(|set| is_generated(set))),
            )?,
            unseen_gain: if seen.is_empty() {
                None
            } else {
                over(&unseen, None)?
            },
        })
    };
    // A refitted run's robust branch is that of the run that it was made from.
    let is_new =
        |score: &&&Score| !run.settings.contains_key("refit") || score.inference == Inference::Mv;
    clean.iter().filter(is_new).map(line).collect()
}

fn find<'a>(outcome: &'a Outcome, set: &str, inference: Inference) -> Result<&'a Score> {
    let mut scores = outcome.scores.iter();
    let found = scores.find(|score| score.set == set && score.inference == inference);
    found.ok_or_else(|| {
        anyhow::anyhow!(
            "some results have the set {set} and others do not; delete those that lack it"
        )
    })
}

/// Each seed is paired with the baseline's of the same place, or with its only one.
fn gain(
    outcomes: &[Outcome],
    inference: Inference,
    baseline: &[Outcome],
    sets: &[&str],
    published: Option<Published>,
) -> Result<Gain> {
    let pairs: Vec<_> = match baseline {
        [only] => outcomes.iter().map(|outcome| (outcome, only)).collect(),
        _ => outcomes.iter().zip(baseline).collect(),
    };
    let (mut by_seed, mut by_set) = (vec![0.0; pairs.len()], Vec::new());
    for set in sets {
        let passages = &find(pairs[0].0, set, inference)?.passages;
        let mut sums = [(); 2].map(|()| vec![0.0; passages.len()]);
        for (&(ours, theirs), total) in pairs.iter().zip(&mut by_seed) {
            let both = [
                find(ours, set, inference)?,
                find(theirs, set, theirs.scores[0].inference)?,
            ];
            for ((score, sums), sign) in both.into_iter().zip(&mut sums).zip([100.0, -100.0]) {
                ensure!(
                    score.passages == *passages,
                    "the results on {set} are of different examples; the data has changed"
                );
                sums.iter_mut()
                    .zip(&score.marks)
                    .for_each(|(sum, mark)| *sum += mark);
                *total +=
                    sign * score.marks.iter().sum::<f64>() / (passages.len() * sets.len()) as f64;
            }
        }
        sums.iter_mut()
            .flatten()
            .for_each(|sum| *sum /= pairs.len() as f64);
        by_set.push((sums, passages));
    }
    let paired = by_set
        .iter()
        .map(|([ours, theirs], passages)| PairedScores::new(ours, theirs, passages));
    let estimate = mean_paired_gain(&Vec::from_iter(paired))?;
    Ok(Gain {
        gain: Figure::of(&by_seed),
        interval: [estimate.low, estimate.high],
        published,
    })
}

impl Figure {
    fn of(values: &[f64]) -> Self {
        let count = values.len() as f64;
        let mean = values.iter().sum::<f64>() / count;
        let squares: f64 = values.iter().map(|value| (value - mean).powi(2)).sum();
        Self {
            mean,
            deviation: (count > 1.0).then(|| (squares / (count - 1.0)).sqrt()),
        }
    }
}
