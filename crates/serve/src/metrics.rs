//! Counters, in Prometheus's text format.

use std::collections::BTreeMap;
use std::fmt::{self, Display};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

pub(crate) const CONTENT_TYPE: &str = "text/plain; version=0.0.4; charset=utf-8";
/// The upper bounds of the buckets of a request's duration, in seconds.
const BUCKETS: [f64; 12] = [
    0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1.0, 2.5, 5.0, 10.0, 30.0,
];

#[derive(Default)]
pub(crate) struct Metrics(Mutex<Snapshot>);

/// The values at one moment. It displays as the body of `/metrics`.
#[derive(Clone, Default)]
pub(crate) struct Snapshot {
    /// By route and status. The routes are ours, so clients cannot add labels.
    requests: BTreeMap<(String, u16), usize>,
    durations: BTreeMap<String, Histogram>,
    batches: usize,
    batched_requests: usize,
    batched_examples: usize,
    dropped_examples: usize,
    requests_in_flight: usize,
    queued_examples: usize,
}

#[derive(Clone, Default)]
struct Histogram {
    /// Cumulative, as Prometheus expects.
    buckets: [usize; BUCKETS.len()],
    count: usize,
    sum: f64,
}

impl Metrics {
    pub(crate) fn record_request(&self, route: &str, status: u16, duration: Duration) {
        let mut values = self.lock();
        *values.requests.entry((route.into(), status)).or_default() += 1;
        // Quick refusals would make an overloaded server look fast.
        if status == 200 {
            let seconds = duration.as_secs_f64();
            let histogram = values.durations.entry(route.into()).or_default();
            for (count, bound) in histogram.buckets.iter_mut().zip(BUCKETS) {
                *count += usize::from(seconds <= bound);
            }
            histogram.count += 1;
            histogram.sum += seconds;
        }
    }

    pub(crate) fn record_batch(&self, requests: usize, examples: usize) {
        let mut values = self.lock();
        values.batches += 1;
        values.batched_requests += requests;
        values.batched_examples += examples;
    }

    pub(crate) fn record_dropped(&self, examples: usize) {
        self.lock().dropped_examples += examples;
    }

    pub(crate) fn snapshot(&self, requests_in_flight: usize, queued_examples: usize) -> Snapshot {
        Snapshot {
            requests_in_flight,
            queued_examples,
            ..self.lock().clone()
        }
    }

    fn lock(&self) -> MutexGuard<'_, Snapshot> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Display for Snapshot {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let name = "cvcqa_requests_total";
        describe(out, name, "counter", "Replies, by route and status.")?;
        for ((route, status), count) in &self.requests {
            writeln!(
                out,
                r#"{name}{{route="{route}",status="{status}"}} {count}"#
            )?;
        }

        let name = "cvcqa_request_duration_seconds";
        describe(out, name, "histogram", "The time to a successful reply.")?;
        for (route, histogram) in &self.durations {
            let Histogram { count, sum, .. } = histogram;
            for (bound, count) in BUCKETS.iter().zip(histogram.buckets) {
                writeln!(
                    out,
                    r#"{name}_bucket{{route="{route}",le="{bound}"}} {count}"#
                )?;
            }
            writeln!(out, r#"{name}_bucket{{route="{route}",le="+Inf"}} {count}"#)?;
            writeln!(out, r#"{name}_sum{{route="{route}"}} {sum}"#)?;
            writeln!(out, r#"{name}_count{{route="{route}"}} {count}"#)?;
        }

        let mut single = |name: &str, help: &str, value: usize| {
            let is_counter = name.ends_with("_total");
            describe(
                out,
                name,
                if is_counter { "counter" } else { "gauge" },
                help,
            )?;
            writeln!(out, "{name} {value}")
        };
        single(
            "cvcqa_batches_total",
            "Batches given to the model.",
            self.batches,
        )?;
        single(
            "cvcqa_batched_requests_total",
            "The sum over batches of the requests in each.",
            self.batched_requests,
        )?;
        single(
            "cvcqa_batched_examples_total",
            "Examples given to the model.",
            self.batched_examples,
        )?;
        single(
            "cvcqa_dropped_examples_total",
            "Examples not answered because their client had gone.",
            self.dropped_examples,
        )?;
        single(
            "cvcqa_requests_in_flight",
            "Requests accepted and not yet answered.",
            self.requests_in_flight,
        )?;
        single(
            "cvcqa_queued_examples",
            "Examples waiting for the model.",
            self.queued_examples,
        )
    }
}

fn describe(out: &mut fmt::Formatter, name: &str, kind: &str, help: &str) -> fmt::Result {
    writeln!(out, "# HELP {name} {help}\n# TYPE {name} {kind}")
}
