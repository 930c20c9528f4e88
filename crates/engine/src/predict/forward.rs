//! Running branches over many examples, with no sequence read twice.

use std::collections::HashMap;
use std::hash::{Hash, Hasher};
use std::ops::Range;

use cvcqa_models::{Branch, Sequence, TokenBatch, Tokenizer};
use rayon::prelude::*;
use sha2::{Digest, Sha256};

use super::network::Network;
use crate::config::{Compute, Precision, Settings, View};
use crate::task::Encoded;
use crate::{Error, Event, Observer, Stage};

/// The number of tokens in a forward pass on the CPU, where activations should stay in cache.
const CPU_PASS_TOKENS: usize = 2048;
/// Weights in `bf16` or `int8` are packed once, so a pass may be small enough to stay in the cache.
const PACKED_PASS_TOKENS: usize = 384;
/// The number of passes that each thread is given between two reports of progress.
const PASSES_PER_REPORT: usize = 8;

/// One branch's outputs on a set of examples.
#[derive(Debug, Clone, Default)]
pub(crate) struct BranchOutputs {
    /// The logits, indexed by example, row and slot.
    pub(crate) logits: Vec<Vec<Vec<f32>>>,
    /// The top layer's features, indexed by example, row and unit. Empty unless they were requested.
    pub(crate) features: Vec<Vec<Vec<f32>>>,
}

/// The network's output for one [`Item`].
#[derive(Clone, Default)]
struct Output {
    scores: Vec<f32>,
    summaries: Vec<Vec<f32>>,
}

/// A request to run one branch on a set of examples in one view.
#[derive(Clone, Copy)]
pub(crate) struct Request<'a> {
    pub(crate) examples: &'a [Encoded],
    pub(crate) branch: Branch,
    pub(crate) view: View,
}

/// Builds a request for the robust branch, and for the others if `with_shortcuts`, each in its own view.
pub(crate) fn requests<'a>(
    settings: &Settings,
    examples: &'a [Encoded],
    with_shortcuts: bool,
) -> Vec<Request<'a>> {
    let views = settings.views(with_shortcuts).into_iter();
    let branches = std::iter::once(Branch::Robust).chain((0..).map(Branch::Shortcut));
    branches
        .zip(views)
        .map(|(branch, view)| Request {
            examples,
            branch,
            view,
        })
        .collect()
}

/// One sequence of a request, or all the windows that a graph spans.
#[derive(Clone)]
struct Item<'a> {
    example: &'a Encoded,
    sequences: Range<usize>,
    branch: Branch,
    view: View,
}

impl Item<'_> {
    fn length(&self) -> usize {
        let length = |index| self.example.sequence_length(self.view, index);
        self.sequences.clone().map(length).sum()
    }

    fn outputs(&self) -> usize {
        let outputs = |index| self.example.outputs(self.view, index);
        self.sequences.clone().map(outputs).sum()
    }
}

pub(crate) struct Forward<'a> {
    pub(crate) network: &'a Network,
    pub(crate) tokenizer: &'a Tokenizer,
    pub(crate) compute: &'a Compute,
    pub(crate) with_features: bool,
}

impl Forward<'_> {
    /// Returns the logits for each request. An attack leaves most options as they were, so asking for
    /// several sets at once saves most of the work on all but the first.
    pub(crate) fn score(
        &self,
        requests: &[Request],
        stage: Stage,
        observer: &mut dyn Observer,
    ) -> Result<Vec<BranchOutputs>, Error> {
        let items: Vec<_> = requests.iter().flat_map(items).collect();
        let keys: Vec<_> = items
            .par_iter()
            .map(|item| (item.branch, digest(&self.sequences(item))))
            .collect();
        let mut first_seen = HashMap::new();
        let originals: Vec<_> = (0..items.len())
            .map(|item| *first_seen.entry(keys[item]).or_insert(item))
            .collect();

        let mut distinct: Vec<_> = (0..items.len())
            .filter(|&item| originals[item] == item)
            .collect();
        distinct.sort_by_key(|&item| (items[item].branch, items[item].length()));
        let ordered: Vec<_> = distinct.iter().map(|&item| items[item].clone()).collect();
        let mut outputs = vec![Output::default(); items.len()];
        for (item, scores) in distinct
            .into_iter()
            .zip(self.run(&ordered, stage, observer)?)
        {
            outputs[item] = scores;
        }
        if !outputs
            .iter()
            .flat_map(|output| &output.scores)
            .all(|score| score.is_finite())
        {
            return Err(Error::NotFinite);
        }

        let mut outputs = originals.into_iter().map(|original| &outputs[original]);
        let scores = |request: &Request| {
            let mut scores = BranchOutputs::default();
            for example in request.examples {
                let readings: Vec<_> = outputs
                    .by_ref()
                    .take(example.sequence_groups().count())
                    .collect();
                let own: Vec<f32> = readings
                    .iter()
                    .flat_map(|output| &output.scores)
                    .copied()
                    .collect();
                let logit = |output: Option<usize>| output.map_or(0.0, |output| own[output]);
                let rows = example
                    .rows(request.view, &|output| own[output])
                    .into_iter();
                if self.with_features {
                    let summaries: Vec<_> = readings
                        .iter()
                        .flat_map(|output| &output.summaries)
                        .collect();
                    let of_rows = example.summaries_of_rows(rows.len()).into_iter();
                    scores
                        .features
                        .push(of_rows.map(|own| mean(&summaries[own])).collect());
                }
                scores.logits.push(
                    rows.map(|row| row.into_iter().map(logit).collect())
                        .collect(),
                );
            }
            scores
        };
        Ok(requests.iter().map(scores).collect())
    }

    /// Runs the network on items that are already grouped by branch.
    fn run(
        &self,
        items: &[Item],
        stage: Stage,
        observer: &mut dyn Observer,
    ) -> Result<Vec<Output>, Error> {
        let total = items.iter().map(Item::length).sum();
        // On the CPU, threads take whole passes, and so seldom wait for each other.
        let at_once = PASSES_PER_REPORT * rayon::current_num_threads();
        let (budget, at_once) = match self.compute.gpu_inference_tokens() {
            Some(tokens) => (tokens, 1),
            None if self.compute.precision() == Precision::F32 => (CPU_PASS_TOKENS, at_once),
            None => (
                PACKED_PASS_TOKENS,
                at_once * CPU_PASS_TOKENS / PACKED_PASS_TOKENS,
            ),
        };
        let by_branch = items.chunk_by(|a, b| a.branch == b.branch);
        let passes: Vec<_> = by_branch
            .flat_map(|items| within_budget(items, budget, Item::length))
            .collect();

        let (mut scores, mut done) = (Vec::new(), 0);
        self.compute.announce(observer);
        observer.notify(Event::Scoring { stage, done, total });
        for passes in passes.chunks(at_once) {
            let outputs = passes.par_iter().map(|pass| self.pass(pass));
            scores.extend(
                outputs
                    .collect::<Result<Vec<_>, _>>()?
                    .into_iter()
                    .flatten(),
            );
            done += passes
                .iter()
                .copied()
                .flatten()
                .map(Item::length)
                .sum::<usize>();
            observer.notify(Event::Scoring { stage, done, total });
        }
        Ok(scores)
    }

    fn pass(&self, items: &[Item]) -> Result<Vec<Output>, Error> {
        let sequences: Vec<_> = items.iter().flat_map(|item| self.sequences(item)).collect();
        let reading = self
            .network
            .read(items[0].branch, &TokenBatch::new(&sequences));
        self.compute.check([reading.scores.clone()])?;
        let summaries: Vec<f32> = if self.with_features {
            reading.summaries().into_data().iter().collect()
        } else {
            Vec::new()
        };
        let mut summaries = summaries
            .chunks(reading.states.dims()[1])
            .map(<[_]>::to_vec);
        let scores = reading.scores.into_data();
        let mut scores = scores.iter();
        let own = |item: &Item| {
            let count = item
                .sequences
                .clone()
                .map(|index| item.example.summaries(index));
            Output {
                scores: scores.by_ref().take(item.outputs()).collect(),
                summaries: summaries.by_ref().take(count.sum()).collect(),
            }
        };
        Ok(items.iter().map(own).collect())
    }

    fn sequences(&self, item: &Item) -> Vec<Sequence> {
        let sequence = |index| item.example.sequence(self.tokenizer, item.view, index);
        item.sequences.clone().map(sequence).collect()
    }
}

/// Divides items, in order, into runs whose sizes sum to at most `budget`. One that is larger than
/// that is a run of its own.
pub(crate) fn within_budget<T>(
    mut items: &[T],
    budget: usize,
    size: impl Fn(&T) -> usize,
) -> Vec<&[T]> {
    let mut runs = Vec::new();
    while !items.is_empty() {
        let mut total = 0;
        let fitting = items.iter().take_while(|item| {
            total += size(item);
            total <= budget
        });
        let (run, rest) = items.split_at(fitting.count().max(1));
        runs.push(run);
        items = rest;
    }
    runs
}

fn mean(vectors: &[&Vec<f32>]) -> Vec<f32> {
    let sum = |unit| vectors.iter().map(|vector| vector[unit]).sum::<f32>();
    (0..vectors[0].len())
        .map(|unit| sum(unit) / vectors.len() as f32)
        .collect()
}

fn items<'a>(request: &Request<'a>) -> impl Iterator<Item = Item<'a>> {
    let Request {
        examples,
        branch,
        view,
    } = *request;
    examples.iter().flat_map(move |example| {
        example.sequence_groups().map(move |sequences| Item {
            example,
            sequences,
            branch,
            view,
        })
    })
}

/// Hashes sequences to a digest that is long enough for no two inputs ever to collide.
fn digest(sequences: &[Sequence]) -> [u8; 32] {
    struct Feed(Sha256);
    impl Hasher for Feed {
        fn write(&mut self, bytes: &[u8]) {
            self.0.update(bytes);
        }

        fn finish(&self) -> u64 {
            unreachable!("the whole digest is read instead")
        }
    }
    let mut feed = Feed(Sha256::new());
    sequences.hash(&mut feed);
    feed.0.finalize().into()
}
