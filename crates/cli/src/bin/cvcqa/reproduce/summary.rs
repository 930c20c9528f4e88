//! From the results of a plan's jobs to its tables' numbers. Serialised, this is the JSON output.

use std::collections::BTreeSet;

use anyhow::{Context, Result, ensure};
use cvcqa_attacks::Attack;
use cvcqa_engine::Inference;
use cvcqa_metrics::{PairedScores, mean_paired_gain};
use distrs::StudentsT;
use serde::Serialize;

use super::plan::{Origin, Plan, Planned};
use super::recipe::Scale;
use super::seeds::Seeds;
use super::store::{JobStore, Outcome, Score};

#[derive(Serialize)]
pub(crate) struct Summary {
    pub(crate) title: String,
    pub(crate) note: Option<String>,
    pub(crate) command: String,
    pub(crate) scale: Scale,
    pub(crate) hardware: BTreeSet<String>,
    pub(crate) tables: Vec<Table>,
    /// The runs, or seeds of runs, that have no result.
    pub(crate) missing: Vec<String>,
}

#[derive(Serialize)]
pub(crate) struct Table {
    pub(crate) name: String,
    pub(crate) metric: &'static str,
    /// The table row that gains are measured over; `None` if the first run has no result.
    pub(crate) baseline: Option<String>,
    pub(crate) lines: Vec<Line>,
}

/// A table row, which shows one inference of one run.
#[derive(Serialize)]
pub(crate) struct Line {
    pub(crate) name: String,
    pub(crate) inference: Inference,
    pub(crate) seeds: usize,
    /// The robust branch's validation score, by which the checkpoint was chosen.
    pub(crate) valid: Option<Figure>,
    pub(crate) pretraining_loss: Option<f64>,
    pub(crate) sets: Vec<Cell>,
    /// For nodes, the share of the clean set's documents that have every node right.
    pub(crate) accuracy: Option<Cell>,
    /// The gains over the baseline: on the clean set, and on average under attack.
    pub(crate) clean_gain: Option<Gain>,
    pub(crate) attacked_gain: Option<Gain>,
    /// The gain under the attacks that neither model was trained on, if either was trained on some.
    pub(crate) unseen_gain: Option<Gain>,
    /// The gain under the unseen attacks that are unrelated to either model's training, if some are related.
    pub(crate) unrelated_gain: Option<Gain>,
}

#[derive(Serialize)]
pub(crate) struct Cell {
    pub(crate) set: String,
    pub(crate) n: usize,
    #[serde(flatten)]
    pub(crate) score: Figure,
    pub(crate) seen_in_training: bool,
    pub(crate) related_to_training: bool,
    pub(crate) published: Option<Published>,
}

#[derive(Serialize)]
pub(crate) struct Figure {
    pub(crate) mean: f64,
    /// The standard deviation over seeds, if there are several.
    pub(crate) deviation: Option<f64>,
}

#[derive(Serialize)]
pub(crate) struct Gain {
    #[serde(flatten)]
    pub(crate) gain: Figure,
    /// The 95% confidence interval. It covers the choice of passages, and of seeds if there are several.
    pub(crate) interval: [f64; 2],
    /// The interval over passages alone, computed from each example's mean over the seeds.
    pub(crate) interval_over_passages: [f64; 2],
    pub(crate) published: Option<Published>,
}

#[derive(Serialize)]
pub(crate) struct Published {
    pub(crate) value: f64,
    /// The ways in which the published setting differs from ours: any of `backbone`, `data` and `attack`.
    pub(crate) differs_in: Vec<&'static str>,
}

impl Summary {
    pub(crate) fn gather(plan: &Plan, store: &JobStore, command: String) -> Result<Self> {
        let (mut hardware, mut tables, mut missing) = (BTreeSet::new(), Vec::new(), Vec::new());
        for (table, runs) in &plan.tables {
            let results = runs.iter().map(|run| Seeds::read(&run.jobs, store));
            let results: Vec<_> = results.collect::<Result<_>>()?;
            Seeds::check_same_data(&results)?;
            // The paper's gains are over its table's first run.
            let is_over_first = runs[0].run.name == table.runs[0].name;
            let mut lines = Vec::new();
            for (index, (planned, seeds)) in runs.iter().zip(&results).enumerate() {
                hardware.extend(seeds.done().map(|outcome| outcome.hardware.clone()));
                let name = format!("{}: {}", table.name, planned.run.name);
                if seeds.done().next().is_none() {
                    missing.push(name);
                    continue;
                }
                missing.extend(seeds.missing().map(|seed| format!("{name}, seed {seed}")));
                let baseline = (index > 0).then_some(&results[0]);
                lines.extend(lines_of(planned, seeds, baseline, is_over_first)?);
            }
            let Some(any) = results.iter().flat_map(Seeds::done).next() else {
                continue;
            };
            let has_baseline = results[0].done().next().is_some();
            tables.push(Table {
                name: table.name.clone(),
                metric: metric(&any.scores[0]),
                baseline: has_baseline.then(|| lines[0].name.clone()),
                lines,
            });
        }
        Ok(Self {
            title: plan.recipe.title.clone(),
            note: plan.recipe.note.clone(),
            command,
            scale: plan.scale,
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
    seeds: &Seeds,
    baseline: Option<&Seeds>,
    is_over_first: bool,
) -> Result<Vec<Line>> {
    let outcomes = Vec::from_iter(seeds.done());
    let (first, run) = (outcomes[0], planned.run);
    let pairs = baseline.map_or(Vec::new(), |baseline| seeds.paired_with(baseline));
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
        let cell = |score: &Score, metric: &str, published| {
            let each = outcomes.iter().map(|outcome| {
                let metrics = &find(outcome, &score.set, inference)?.metrics;
                (metrics.get(metric).copied()).with_context(|| format!("a result has no {metric}"))
            });
            anyhow::Ok(Cell {
                set: score.set.clone(),
                n: score.marks.len(),
                score: Figure::of(&each.collect::<Result<Vec<_>>>()?),
                seen_in_training: score.seen_in_training,
                related_to_training: score.related_to_training,
                published,
            })
        };
        let main = |score: &&Score| {
            let published = published(&score.set, is_generated(&score.set));
            cell(score, metric(score), published)
        };
        let has_both = metric(own) == "f1" && own.metrics.contains_key("accuracy");
        let attacked: Vec<_> = scores[1..]
            .iter()
            .filter(|score| !score.is_muted)
            .map(|score| &*score.set)
            .collect();
        let both = || {
            first
                .scores
                .iter()
                .chain(pairs.iter().flat_map(|(_, theirs)| &theirs.scores))
        };
        let is_seen = |set: &&str| both().any(|score| score.set == *set && score.seen_in_training);
        let (seen, unseen): (Vec<_>, Vec<_>) = attacked.iter().copied().partition(is_seen);
        let is_related =
            |set: &&str| both().any(|score| score.set == *set && score.related_to_training);
        let (related, unrelated): (Vec<_>, Vec<_>) = unseen.iter().copied().partition(is_related);
        let over = |sets: &[&str], published| {
            (!pairs.is_empty() && !sets.is_empty())
                .then(|| gain(&pairs, inference, sets, published))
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
            sets: scores.iter().map(main).collect::<Result<_>>()?,
            accuracy: has_both
                .then(|| cell(own, "accuracy", published("accuracy", false)))
                .transpose()?,
            clean_gain: over(&[&own.set], None)?,
            attacked_gain: over(
                &attacked,
                published("gain", attacked.iter().any(|set| is_generated(set)))
                    .filter(|_| is_over_first),
            )?,
            unseen_gain: if seen.is_empty() {
                None
            } else {
                over(&unseen, None)?
            },
            unrelated_gain: if related.is_empty() {
                None
            } else {
                over(&unrelated, None)?
            },
        })
    };
    // A refitted run's robust branch is that of the run that it was made from.
    let is_refitted = matches!(planned.jobs[0].origin, Origin::Refitted { .. });
    let is_new = |score: &&&Score| !is_refitted || score.inference == Inference::Mv;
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

/// Computes the gain over the baseline. Each pair is a run's result and the baseline's result.
fn gain(
    pairs: &[(&Outcome, &Outcome)],
    inference: Inference,
    sets: &[&str],
    published: Option<Published>,
) -> Result<Gain> {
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
    let (gain, over_passages) = (Figure::of(&by_seed), [estimate.low, estimate.high]);
    Ok(Gain {
        interval: gain.widened_by_seeds(over_passages, by_seed.len()),
        interval_over_passages: over_passages,
        gain,
        published,
    })
}

impl Figure {
    /// Adds Student's interval of the mean over `seeds` to an interval over passages. The two errors
    /// are independent, so their squares add.
    fn widened_by_seeds(&self, [low, high]: [f64; 2], seeds: usize) -> [f64; 2] {
        let Some(deviation) = self.deviation else {
            return [low, high];
        };
        let seeds = seeds as f64;
        let margin = StudentsT::ppf(0.975, seeds - 1.0) * deviation / seeds.sqrt();
        [
            (self.mean - margin.hypot(self.mean - low)).max(-100.0),
            (self.mean + margin.hypot(high - self.mean)).min(100.0),
        ]
    }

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

#[cfg(test)]
mod tests {
    use super::Figure;

    #[test]
    fn an_interval_over_several_seeds_covers_their_spread() {
        // Tables give t = 4.303 at two degrees of freedom: √((4.303 / √3)² + 1) = 2.678.
        let [low, high] = Figure::of(&[-2.5, -1.5, -0.5]).widened_by_seeds([-2.5, -0.5], 3);
        assert!((low + 4.178).abs() < 1e-3 && (high - 1.178).abs() < 1e-3);
        assert_eq!(
            Figure::of(&[1.0]).widened_by_seeds([0.0, 3.0], 1),
            [0.0, 3.0]
        );
    }
}
