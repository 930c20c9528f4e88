//! Batches from a corpus of any size: a pool of it at a time, shuffled, and then the next.

use std::sync::Arc;

use cvcqa_data::{Article, Corpus, CorpusPlace, Problem, Records};
use serde::{Deserialize, Serialize};

use super::corruption::{Sample, Sampler};
use super::survey::{Survey, is_held_out};
use crate::train::BatchSource;
use crate::{Error, seed};

/// The number of bytes of text in a pool, unless a batch needs more.
const POOL_BYTES: usize = 2 << 20;
/// The maximum number of invalid pages that are reported for one pool. All of them are counted.
const NAMED_PROBLEMS: usize = 3;
/// The maximum numbers of held-out sequences that are scored for each article, and in total.
const HELD_OUT_OF_EACH: usize = 8;
const HELD_OUT_IN_ALL: usize = 1024;

/// Where a pool begins: all that is needed to make it again.
#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize)]
pub(super) struct Position {
    /// The step of the pool's first batch.
    pub(super) step: u64,
    pub(super) epoch: u64,
    place: CorpusPlace,
    /// The numbers of pages and of invalid pages that the first pass has read up to this position.
    pub(super) pages: u64,
    pub(super) broken_pages: u64,
}

#[derive(Debug)]
pub(super) struct Pool {
    pub(super) start: Position,
    pub(super) broken: Vec<Problem>,
}

#[derive(Debug, Clone)]
pub(super) struct Pooled {
    pub(super) sample: Arc<Sample>,
    pub(super) pool: Arc<Pool>,
}

pub(super) struct Stream<'a> {
    corpus: &'a Corpus,
    survey: &'a Survey,
    sampler: &'a Sampler<'a>,
    records: Records,
    /// The position at which the next pool begins.
    next: Position,
    /// The current pool's samples, which fill a whole number of batches.
    samples: Vec<Pooled>,
}

impl<'a> Stream<'a> {
    pub(super) fn new(
        corpus: &'a Corpus,
        start: Position,
        survey: &'a Survey,
        sampler: &'a Sampler,
    ) -> Self {
        Self {
            corpus,
            survey,
            sampler,
            records: corpus.records(start.place),
            next: start,
            samples: Vec::new(),
        }
    }

    /// Returns the page counts at the end of the last step's pool, and the epoch that the pool ended in.
    pub(super) fn reached(&mut self) -> Result<Position, Error> {
        self.batch(self.sampler.settings.steps - 1)?;
        let has_just_ended = self.next.place == CorpusPlace::default();
        let epoch = self.next.epoch.saturating_sub(has_just_ended.into());
        Ok(Position { epoch, ..self.next })
    }

    /// Reads the next pool, which stops at the end of the corpus if it has a batch by then. Its last
    /// batch is padded with its first sequences, so that none is lost.
    fn fill(&mut self) -> Result<(), Error> {
        let (settings, start) = (self.sampler.settings, self.next);
        let (mut samples, mut broken) = (Vec::new(), Vec::new());
        self.samples.clear();
        for round in 0.. {
            let articles = self.read(&mut broken);
            let seed = seed::derive(settings.seed, "pool", &[start.step, round]);
            samples.extend(self.sampler.samples(
                &articles,
                &self.survey.questions,
                usize::MAX,
                seed,
            )?);
            if samples.len() >= settings.batch_size {
                break;
            }
            if samples.is_empty() && self.next.epoch > start.epoch + 1 {
                return Err(Error::run(
                    &settings.corpus,
                    "no page has anything to learn from; can the tokenizer read them?",
                ));
            }
        }
        seed::shuffle(
            &mut samples,
            seed::derive(settings.seed, "order", &[start.step]),
        );
        let pool = Arc::new(Pool { start, broken });
        let pooled = |sample| Pooled {
            sample: Arc::new(sample),
            pool: pool.clone(),
        };
        self.samples.extend(samples.into_iter().map(pooled));
        let batches = self.samples.len().div_ceil(settings.batch_size);
        self.samples
            .extend_from_within(..batches * settings.batch_size - self.samples.len());
        self.next.step += batches as u64;
        Ok(())
    }

    /// Reads training articles, up to a pool's size or the end of the corpus.
    fn read(&mut self, broken: &mut Vec<Problem>) -> Vec<Article> {
        let (mut articles, mut bytes) = (Vec::new(), 0);
        while bytes < POOL_BYTES {
            let is_surveyed = self.records.place() < self.survey.end;
            let Some(record) = self.records.next() else {
                self.records = self.corpus.records(CorpusPlace::default());
                self.next.epoch += 1;
                break;
            };
            let is_first_pass = self.next.epoch == 0;
            self.next.pages += u64::from(is_first_pass);
            match record {
                Ok(own) => {
                    let is_kept = |article: &Article| {
                        !is_held_out(article) || !(is_surveyed || self.survey.has_copy_of(article))
                    };
                    let own = own.into_iter().filter(is_kept);
                    articles.extend(own.inspect(|article| bytes += article.document.text().len()));
                }
                Err(problem) if is_first_pass => {
                    self.next.broken_pages += 1;
                    broken.extend((broken.len() < NAMED_PROBLEMS).then_some(problem));
                }
                Err(_) => {}
            }
        }
        self.next.place = self.records.place();
        articles
    }
}

/// Yields batches in order. A step must not be earlier than the current pool's first step.
impl BatchSource<Pooled> for Stream<'_> {
    fn batch(&mut self, step: u64) -> Result<&[Pooled], Error> {
        while step >= self.next.step {
            self.fill()?;
        }
        let size = self.sampler.settings.batch_size;
        let first = (step - self.samples[0].pool.start.step) as usize * size;
        Ok(&self.samples[first..first + size])
    }
}

/// Builds the held-out samples, which are the same for every seed and borrow only from each other.
pub(super) fn held_out(survey: &Survey, sampler: &Sampler) -> Result<Vec<Sample>, Error> {
    let mut samples = sampler.samples(&survey.held_out, &[], HELD_OUT_OF_EACH, 0)?;
    seed::shuffle(&mut samples, 0);
    samples.truncate(HELD_OUT_IN_ALL);
    Ok(samples)
}
