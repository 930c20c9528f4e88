//! PredictOptions a stream of records in order, a few at a time.

use std::io::{self, BufWriter, Write};
use std::sync::mpsc;

use anyhow::{Result, ensure};
use cvcqa_data::{Contents, Example, Problem, Severity, Streamed, Task};
use cvcqa_engine::{AnswerRecord, Error, Event, Inference, Model, Observer, TruncationStats};
use indicatif::ProgressBar;
use serde_json::json;

use crate::progress;

/// The most records that wait to be answered, and the most that are answered together.
const CHUNK: usize = 256;
/// A chunk ends once its passages have this many bytes.
const CHUNK_BYTES: usize = 1 << 20;
const WARNINGS_SHOWN: usize = 3;

pub(crate) enum Record {
    Example(Example),
    Invalid(Option<String>, String),
    Warning(Problem),
}

/// Records as they arrive. Another thread reads them, so that a pipe that has fallen silent does not
/// hold back the answers to what it has sent.
pub(crate) struct Chunks {
    records: mpsc::Receiver<Result<Record>>,
    pub(crate) is_pipe: bool,
}

impl Chunks {
    /// `task` is what the examples must be turned into, if they are of another.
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

    /// The errors come last, since their places among the examples are not known.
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
        }
    }

    /// Writes a line for each example and each invalid record. A failure to read ends it, after the lines before.
    pub(crate) fn answer(
        &mut self,
        (model, inference): (&Model, Inference),
        chunk: Vec<Result<Record>>,
    ) -> Result<()> {
        let examples: Vec<_> = examples(&chunk).cloned().collect();
        let mut lines = self.lines((model, inference), &examples)?.into_iter();
        for record in chunk {
            let line = match record? {
                Record::Example(example) => lines
                    .next()
                    .unwrap_or(Err(String::new()))
                    .map_err(|cause| (Some(example.id().to_owned()), cause)),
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

    /// Each example's line, or why the model cannot take it.
    fn lines(
        &mut self,
        by: (&Model, Inference),
        examples: &[Example],
    ) -> Result<Vec<Result<String, String>>> {
        match (by.0.predict(examples, by.1, self), examples.len()) {
            (Ok(predictions), _) => {
                let line = |(example, prediction)| {
                    Ok(Ok(serde_json::to_string(&AnswerRecord::new(
                        example, prediction, self.top_k, None,
                    ))?))
                };
                examples.iter().zip(&predictions).map(line).collect()
            }
            (Err(error @ Error::Example { .. }), 1) => Ok(vec![Err(error.to_string())]),
            (Err(Error::Example { .. }), count) => {
                let (first, second) = examples.split_at(count / 2);
                Ok([self.lines(by, first)?, self.lines(by, second)?].concat())
            }
            (Err(error), _) => Err(error.into()),
        }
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

/// Adds up how the chunks fitted, to say it once.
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
