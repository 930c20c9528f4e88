//! Answering a stream of records in order, a few at a time.
//!
//! A single file or standard input is streamed, and a line of JSON in a pipe is answered as it arrives.
//! Ids are then not checked for repeats, nor a table's rows for standing together. Folders, catalogue
//! sets, `--limit`, `--split` and the official sets' own formats are read whole, and for all but the
//! last, errors come at the end.

mod probes;

use std::io::{self, BufWriter, Write};
use std::sync::mpsc;

use anyhow::{Result, ensure};
use cvcqa::internal::parse_probe_id;
use cvcqa_data::{Contents, Example, Problem, Severity, Streamed, Task};
use cvcqa_engine::{
    AnswerRecord, Error, Event, Inference, Model, Observer, Prediction, TruncationStats,
};
use indicatif::ProgressBar;
use serde_json::json;

use crate::progress;
use probes::{ProbeTracker, Question};

/// The maximum number of records that wait to be answered, and that are answered together.
const CHUNK: usize = 256;
/// A chunk ends once its passages have this many bytes.
const CHUNK_BYTES: usize = 1 << 20;
const WARNINGS_SHOWN: usize = 3;

pub(crate) enum Record {
    Example(Example),
    Invalid(Option<String>, String),
    Warning(Problem),
}

/// A stream of records in chunks. Another thread reads them, so that a pipe that has fallen silent does
/// not hold back the answers to what it has sent.
pub(crate) struct Chunks {
    records: mpsc::Receiver<Result<Record>>,
    pub(crate) is_pipe: bool,
}

impl Chunks {
    /// Streams a file's records. Examples of another task are converted to `task`.
    pub(crate) fn of_file(
        data: &cvcqa::Data,
        file: &std::path::Path,
        task: Option<Task>,
    ) -> Result<Self> {
        let record = move |streamed| match streamed {
            Streamed::Example(example) => {
                let own = example.task();
                let mut contents =
                    Contents::new(own, vec![example]).into_task(task.unwrap_or(own))?;
                Ok(Some(Record::Example(contents.examples.remove(0))))
            }
            Streamed::Fault { id, problem, .. } => {
                Ok(Some(Record::Invalid(id, problem.to_string())))
            }
            Streamed::Warning(problem) => Ok(Some(Record::Warning(problem))),
            _ => Ok(None),
        };
        let records = data.source().options().stream(file)?;
        Ok(Self::new(
            !file.is_file(),
            records.filter_map(move |streamed| {
                streamed.map_err(Into::into).and_then(record).transpose()
            }),
        ))
    }

    /// Streams examples from memory. Errors come last, since their places among the examples are not known.
    pub(crate) fn of_examples(examples: Vec<Example>, errors: Vec<Problem>) -> Self {
        let errors = errors
            .into_iter()
            .filter(|problem| problem.severity == Severity::Error);
        let errors = errors.map(|problem| Record::Invalid(None, problem.to_string()));
        Self::new(
            false,
            examples
                .into_iter()
                .map(Record::Example)
                .chain(errors)
                .map(Ok),
        )
    }

    fn new(
        is_pipe: bool,
        mut records: impl Iterator<Item = Result<Record>> + Send + 'static,
    ) -> Self {
        let (sender, receiver) = mpsc::sync_channel(CHUNK);
        std::thread::spawn(move || records.try_for_each(|record| sender.send(record).ok()));
        Self {
            records: receiver,
            is_pipe,
        }
    }
}

impl Iterator for Chunks {
    type Item = Vec<Result<Record>>;

    fn next(&mut self) -> Option<Self::Item> {
        let (mut chunk, mut bytes) = (vec![self.records.recv().ok()?], 0);
        let next = || {
            if self.is_pipe {
                self.records.try_recv().ok()
            } else {
                self.records.recv().ok()
            }
        };
        while chunk.len() < CHUNK
            && bytes < CHUNK_BYTES
            && let Some(record) = next()
        {
            if let Ok(Record::Example(example)) = &record {
                bytes += example.passage().len();
            }
            chunk.push(record);
        }
        Some(chunk)
    }
}

pub(crate) struct Answerer {
    output: BufWriter<io::Stdout>,
    top_k: Option<usize>,
    bar: ProgressBar,
    fit: TruncationStats,
    answered: usize,
    would_abstain: usize,
    errors: usize,
    warnings: usize,
    probes: ProbeTracker,
}

impl Answerer {
    pub(crate) fn new(top_k: Option<usize>) -> Self {
        Self {
            output: BufWriter::new(io::stdout()),
            top_k,
            bar: progress::counter("Answered"),
            fit: TruncationStats::default(),
            answered: 0,
            would_abstain: 0,
            errors: 0,
            warnings: 0,
            probes: ProbeTracker::default(),
        }
    }

    /// Writes a line for each example and each invalid record. A failure to read ends it, after the lines before.
    pub(crate) fn answer(
        &mut self,
        (model, inference): (&Model, Inference),
        chunk: Vec<Result<Record>>,
    ) -> Result<()> {
        let questions =
            Vec::from_iter(examples(&chunk).map(|example| self.probes.question(example)));
        let mut predictions = self.predict((model, inference), &questions)?.into_iter();
        for record in chunk {
            let line = match record? {
                Record::Example(example) => {
                    match predictions.next().unwrap_or(Err(String::new())) {
                        Ok(prediction) => Ok(self.line(model, &example, &prediction)?),
                        Err(cause) => Err((Some(example.id().to_owned()), cause)),
                    }
                }
                Record::Invalid(id, cause) => Err((id, cause)),
                Record::Warning(problem) => {
                    self.warnings += 1;
                    if self.warnings <= WARNINGS_SHOWN {
                        self.bar.suspend(|| log::warn!("{problem}"));
                    }
                    continue;
                }
            };
            *if line.is_ok() {
                &mut self.answered
            } else {
                &mut self.errors
            } += 1;
            let line =
                line.unwrap_or_else(|(id, error)| json!({"id": id, "error": error}).to_string());
            writeln!(self.output, "{line}")?;
        }
        self.bar.set_position(self.answered as u64);
        Ok(self.output.flush()?)
    }

    /// Returns each question's prediction, or the reason why the model cannot take the question.
    fn predict(
        &mut self,
        by: (&Model, Inference),
        questions: &[Question],
    ) -> Result<Vec<Result<Prediction, String>>> {
        match (probes::predict(by, questions, self), questions.len()) {
            (Ok(predictions), _) => Ok(predictions.into_iter().map(Ok).collect()),
            (Err(error @ Error::Example { .. }), 1) => Ok(vec![Err(error.to_string())]),
            (Err(Error::Example { .. }), count) => {
                let (first, second) = questions.split_at(count / 2);
                Ok([self.predict(by, first)?, self.predict(by, second)?].concat())
            }
            (Err(error), _) => Err(error.into()),
        }
    }

    /// Formats a line. A probe's line also has every node's probability, so an audit can measure calibration.
    fn line(&self, model: &Model, example: &Example, prediction: &Prediction) -> Result<String> {
        #[derive(serde::Serialize)]
        struct Line {
            #[serde(flatten)]
            record: AnswerRecord,
            #[serde(skip_serializing_if = "Option::is_none")]
            probabilities: Option<Vec<f32>>,
        }
        let is_wanted = model.gives_probabilities() && parse_probe_id(example.id()).is_some();
        let nodes = prediction.as_select().filter(|_| is_wanted);
        let clamped = |score: &f32| score.clamp(0.0, 1.0);
        Ok(serde_json::to_string(&Line {
            record: AnswerRecord::new(example, prediction, self.top_k, None),
            probabilities: nodes.map(|nodes| nodes.scores.iter().map(clamped).collect()),
        })?)
    }

    pub(crate) fn finish(self, data: &str) -> Result<()> {
        let Self {
            answered,
            errors,
            warnings,
            ..
        } = self;
        self.bar.finish_and_clear();
        progress::report_truncation("input", self.fit);
        if self.would_abstain > 0 {
            progress::report_would_abstain(self.would_abstain, answered);
        }
        if let count @ 1.. = self.probes.orphans {
            log::warn!(
                "{count} muted probes do not follow their whole example, so their answers may differ from those of a direct audit; keep the file whole and in order"
            );
        }
        if warnings > WARNINGS_SHOWN {
            log::warn!(
                "and {} more, which `data check` lists",
                warnings - WARNINGS_SHOWN
            );
        }
        ensure!(
            answered > 0 || (errors == 0 && data == "-"),
            "{data} has no record that could be answered"
        );
        if errors > 0 {
            log::warn!(
                "{errors} of {} records have an \"error\" in place of an answer",
                answered + errors
            );
        }
        Ok(())
    }
}

/// Sums the truncation statistics of the chunks, to report them once.
impl Observer for Answerer {
    fn notify(&mut self, event: Event) {
        match event {
            Event::Encoded { fit, .. } => self.fit += fit,
            Event::WouldAbstain { count, .. } => self.would_abstain += count,
            _ => {}
        }
    }
}

pub(crate) fn examples(chunk: &[Result<Record>]) -> impl Iterator<Item = &Example> {
    chunk.iter().filter_map(|record| match record {
        Ok(Record::Example(example)) => Some(example),
        _ => None,
    })
}
