//! Dynamic batching. A worker that is free takes whatever is waiting, so a lone request is never
//! delayed, and requests that arrive while the workers are busy share the next batch.

use std::collections::VecDeque;
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};

use cvcqa_data::Example;
use cvcqa_engine::{Compute, Prediction};
use tokio::sync::oneshot;

use crate::failure::Failure;
use crate::metrics::Metrics;
use crate::models::{Models, Parameters};

const BATCH_EXAMPLES: usize = 256;
/// A batch cannot be interrupted, so it holds only enough text to keep the hardware busy.
const BATCH_BYTES_PER_THREAD: usize = 16 << 10;
const BATCH_BYTES_ON_GPU: usize = 1 << 20;

/// An example, returned with its prediction.
pub(crate) type Answered = (Example, Result<Prediction, Failure>);

struct Job {
    example: Example,
    parameters: Parameters,
    /// It is closed if the client has gone.
    reply: oneshot::Sender<Answered>,
}

impl Job {
    /// Estimates the work by the bytes that the model will read.
    fn size(&self) -> usize {
        let shared = self.example.passage().len() + self.example.question().len();
        match self.example.as_choice() {
            Some(choice) => choice.options.iter().map(|own| shared + own.len()).sum(),
            None => shared,
        }
    }
}

#[derive(Default)]
struct Waiting {
    /// Each request's jobs. None of the lists is empty.
    requests: VecDeque<VecDeque<Job>>,
    is_closed: bool,
}

impl Waiting {
    fn drop_abandoned(&mut self, metrics: &Metrics) {
        self.requests.retain(|jobs| {
            let is_abandoned = jobs[0].reply.is_closed();
            if is_abandoned {
                metrics.record_dropped(jobs.len());
            }
            !is_abandoned
        });
    }
}

pub(crate) struct Queue {
    waiting: Mutex<Waiting>,
    has_changed: Condvar,
    batch_bytes: usize,
    /// How many threads should call [`Self::work`].
    pub(crate) workers: usize,
}

impl Queue {
    pub(crate) fn new(compute: &Compute) -> Self {
        // On a CPU, a second batch uses the cores that the end of the first leaves idle, and lets
        // short requests pass a long one.
        let (workers, batch_bytes) = if compute.is_gpu() {
            (1, BATCH_BYTES_ON_GPU)
        } else {
            (2, BATCH_BYTES_PER_THREAD * rayon::current_num_threads())
        };
        Self {
            waiting: Mutex::default(),
            has_changed: Condvar::new(),
            batch_bytes,
            workers,
        }
    }

    /// Answers a request's examples in order. Dropping the future drops the work that is not begun.
    pub(crate) async fn answer(
        &self,
        examples: Vec<Example>,
        parameters: Parameters,
        metrics: &Metrics,
    ) -> Result<Vec<Answered>, Failure> {
        let job = |example| {
            let (reply, receiver) = oneshot::channel();
            let job = Job {
                example,
                parameters,
                reply,
            };
            (job, receiver)
        };
        let (jobs, receivers): (VecDeque<_>, Vec<_>) = examples.into_iter().map(job).unzip();
        if !jobs.is_empty() {
            let mut waiting = self.lock();
            // A client that leaves gives up its place, so its jobs must not pile up behind the limit.
            waiting.drop_abandoned(metrics);
            waiting.requests.push_back(jobs);
            self.has_changed.notify_all();
        }
        let mut answers = Vec::new();
        for receiver in receivers {
            answers.push(receiver.await.map_err(|_| Failure::panicked())?);
        }
        Ok(answers)
    }

    /// Counts the examples that wait for a worker.
    pub(crate) fn len(&self) -> usize {
        self.lock().requests.iter().map(VecDeque::len).sum()
    }

    /// Makes the workers return after their present batches.
    pub(crate) fn close(&self) {
        self.lock().is_closed = true;
        self.has_changed.notify_all();
    }

    /// Answers batches until the queue is closed.
    pub(crate) fn work(&self, models: &Models, metrics: &Metrics) {
        while let Some(batch) = self.next_batch(metrics) {
            let parameters = batch[0].parameters;
            let (examples, replies): (Vec<_>, Vec<_>) = batch
                .into_iter()
                .map(|job| (job.example, job.reply))
                .unzip();
            let predictions = models.predict(&examples, parameters);
            for (reply, answered) in replies
                .into_iter()
                .zip(examples.into_iter().zip(predictions))
            {
                // The client may have gone in the meantime.
                reply.send(answered).ok();
            }
        }
    }

    /// Waits for jobs, and takes the first with others of the same task and parameters. Requests
    /// give one job each in turn, so a large request does not hold up a small one.
    fn next_batch(&self, metrics: &Metrics) -> Option<Vec<Job>> {
        let is_idle = |waiting: &mut Waiting| {
            waiting.drop_abandoned(metrics);
            waiting.requests.is_empty() && !waiting.is_closed
        };
        let waiting = self.has_changed.wait_while(self.lock(), is_idle);
        let mut waiting = waiting.unwrap_or_else(PoisonError::into_inner);
        if waiting.is_closed {
            return None;
        }

        let mut batch = Vec::<Job>::new();
        let mut bytes = 0;
        // The requests that are left out keep their turn, and so start the next batch.
        let mut left_out = VecDeque::new();
        let mut unvisited = waiting.requests.len();
        let mut requests_in_batch = 0;
        while let Some(mut jobs) = waiting.requests.pop_front() {
            let is_first_visit = unvisited > 0;
            unvisited = unvisited.saturating_sub(1);
            let fits = |job: &mut Job| {
                batch.first().is_none_or(|first| {
                    first.parameters == job.parameters
                        && first.example.task() == job.example.task()
                        && batch.len() < BATCH_EXAMPLES
                        && bytes + job.size() <= self.batch_bytes
                })
            };
            let Some(job) = jobs.pop_front_if(fits) else {
                left_out.push_back(jobs);
                continue;
            };
            requests_in_batch += usize::from(is_first_visit);
            bytes += job.size();
            batch.push(job);
            if !jobs.is_empty() {
                waiting.requests.push_back(jobs);
            }
        }
        waiting.requests = left_out;
        metrics.record_batch(requests_in_batch, batch.len());
        Some(batch)
    }

    fn lock(&self) -> MutexGuard<'_, Waiting> {
        self.waiting.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
