//! Clients in a closed loop, and what they measure.

use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::Result;
use reqwest::StatusCode;
use reqwest::blocking::Client;
use reqwest::header::CONTENT_TYPE;
use serde_json::Value;

use crate::server::Server;
use crate::workload::{Question, Workload};

const MEMORY_SAMPLES: u32 = 10;
/// A reply that takes longer than this counts as lost.
const TIMEOUT: Duration = Duration::from_secs(120);
/// A refused client is ten times less patient than `Retry-After` asks it to be.
const PAUSE_AFTER_FAILURE: Duration = Duration::from_millis(100);

#[derive(Default)]
pub(crate) struct Tally {
    /// The time that each reply with status 200 took.
    pub(crate) replies: Vec<Duration>,
    /// The time that each reply with status 429 took.
    pub(crate) refusals: Vec<Duration>,
    /// The replies whose text or offsets are not `predict`'s.
    pub(crate) other_answers: usize,
    /// The replies that differ from `predict`'s only in their score.
    pub(crate) other_scores: usize,
    /// The requests that got no reply, or one with any other status.
    pub(crate) lost: usize,
}

pub(crate) struct Phase {
    pub(crate) tally: Tally,
    pub(crate) memory_mib: Vec<usize>,
    /// Until the last reply, which comes after the last request is sent.
    elapsed: Duration,
}

impl Phase {
    pub(crate) fn run(
        server: &Server,
        Workload(questions): &Workload,
        clients: usize,
        duration: Duration,
    ) -> Result<Self> {
        let http = Client::builder().no_proxy().timeout(TIMEOUT).build()?;
        let tally = Mutex::new(Tally::default());
        let next = AtomicUsize::new(0);
        let mut memory_mib = Vec::new();
        let started = Instant::now();
        let client = || {
            let mut question = None;
            while started.elapsed() < duration {
                // A refused question is sent again, so the queue never holds the same one twice.
                let asked = *question.get_or_insert_with(|| {
                    &questions[next.fetch_add(1, Ordering::Relaxed) % questions.len()]
                });
                if ask(&http, &server.url, asked, &tally) {
                    question = None;
                } else {
                    thread::sleep(PAUSE_AFTER_FAILURE);
                }
            }
        };
        thread::scope(|scope| {
            for _ in 0..clients {
                scope.spawn(client);
            }
            for sample in 1..=MEMORY_SAMPLES {
                let due = duration * sample / MEMORY_SAMPLES;
                thread::sleep(due.saturating_sub(started.elapsed()));
                memory_mib.extend(server.memory_mib());
            }
        });
        Ok(Self {
            elapsed: started.elapsed(),
            tally: tally.into_inner().expect("no client panics"),
            memory_mib,
        })
    }

    /// Returns the replies a second.
    pub(crate) fn rate(&self) -> f64 {
        self.tally.replies.len() as f64 / self.elapsed.as_secs_f64()
    }

    pub(crate) fn failures(&self) -> usize {
        self.tally.other_answers + self.tally.other_scores + self.tally.lost
    }
}

/// Returns whether the question was answered.
fn ask(http: &Client, url: &str, question: &Question, tally: &Mutex<Tally>) -> bool {
    let request = http.post(url).header(CONTENT_TYPE, "application/json");
    let started = Instant::now();
    let response = request.body(question.body.clone()).send();
    let response = response.and_then(|response| Ok((response.status(), response.bytes()?)));
    let elapsed = started.elapsed();
    let mut tally = tally.lock().expect("no client panics");
    match response {
        Ok((StatusCode::OK, body)) => {
            let reply: Value = serde_json::from_slice(&body).unwrap_or_default();
            if !question.has_answer(&reply) {
                tally.other_answers += 1;
            } else if !question.has_score(&reply) {
                tally.other_scores += 1;
            }
            tally.replies.push(elapsed);
            return true;
        }
        Ok((StatusCode::TOO_MANY_REQUESTS, _)) => tally.refusals.push(elapsed),
        _ => tally.lost += 1,
    }
    false
}

/// Returns the least time that this share of the times does not exceed.
pub(crate) fn percentile(times: &[Duration], share: f64) -> Option<Duration> {
    let mut times = times.to_vec();
    times.sort_unstable();
    let rank = (share * times.len() as f64).ceil() as usize;
    times.get(rank.checked_sub(1)?).copied()
}
