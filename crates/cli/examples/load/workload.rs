//! The requests, and the answers that `predict` gives to them.

use std::fs;
use std::process::{Command, Stdio};
use std::time::Instant;

use anyhow::{Result, ensure};
use cvcqa::data::Example;
use serde_json::{Value, json};

pub(crate) struct Workload(pub(crate) Vec<Question>);

pub(crate) struct Question {
    pub(crate) body: String,
    /// The record that `predict` wrote.
    record: Value,
}

impl Workload {
    /// Runs `predict`, and also returns its questions a second. The time that it takes to answer one
    /// question is taken off, so that loading the model does not count against it.
    pub(crate) fn answered_by(
        predict: impl Fn() -> Command,
        examples: &[Example],
    ) -> Result<(Self, f64)> {
        let inputs = |it: &Example| json!({"question": it.question(), "context": it.passage()});
        let folder = tempfile::tempdir()?;
        let file = folder.path().join("questions.jsonl");
        let timed = |examples: &[Example]| {
            let lines = examples.iter().map(|it| format!("{}\n", inputs(it)));
            fs::write(&file, String::from_iter(lines))?;
            let mut command = predict();
            command.arg("--data").arg(&file).stderr(Stdio::inherit());
            let started = Instant::now();
            let output = command.output()?;
            ensure!(output.status.success(), "predict failed");
            Ok((started.elapsed(), String::from_utf8(output.stdout)?))
        };
        // The first run may have to download the model.
        timed(&examples[..1])?;
        let (start_up, _) = timed(&examples[..1])?;
        let (whole, lines) = timed(examples)?;
        ensure!(
            whole > start_up,
            "there are too few questions to time predict"
        );
        let question = |(example, line): (_, &str)| {
            Ok(Question {
                body: json!({"inputs": inputs(example)}).to_string(),
                record: line.parse()?,
            })
        };
        let questions = examples.iter().zip(lines.lines()).map(question);
        let rate = (examples.len() - 1) as f64 / (whole - start_up).as_secs_f64();
        Ok((Self(questions.collect::<Result<_>>()?), rate))
    }
}

impl Question {
    /// Where a record has nulls for no answer, a reply has an empty text at 0.
    pub(crate) fn has_answer(&self, reply: &Value) -> bool {
        let record = &self.record;
        reply["answer"] == record["answer"].as_str().unwrap_or("")
            && reply["start"] == record["start"].as_u64().unwrap_or(0)
            && reply["end"] == record["end"].as_u64().unwrap_or(0)
    }

    /// The score must be the same to the last digit.
    pub(crate) fn has_score(&self, reply: &Value) -> bool {
        reply["score"] == self.record["probability"]
    }
}
