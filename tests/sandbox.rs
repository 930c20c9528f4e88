use std::collections::BTreeSet;
use std::fs;
use std::path::PathBuf;
use std::process::Command;

use cvcqa_data::Example;
use cvcqa_engine::cvcqa_models::{Backbone, BertConfig};
use serde_json::Value;
use tempfile::TempDir;

/// A run of a few steps on the generated sample, with the sandbox's own untrained backbone.
pub(crate) const TRAIN: &str =
    "train --backbone bert --limit 24 --batch-size 8 --learning-rate 0.002";

pub(crate) struct Sandbox(TempDir);

pub(crate) struct Output {
    pub(crate) code: Option<i32>,
    pub(crate) stdout: String,
    pub(crate) stderr: String,
}

impl Output {
    pub(crate) fn of(command: &mut Command) -> Self {
        let output = command.output().unwrap();
        let [stdout, stderr] =
            [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        Self {
            code: output.status.code(),
            stdout,
            stderr,
        }
    }

    #[track_caller]
    pub(crate) fn succeeded(self) -> Self {
        assert_eq!(self.code, Some(0), "{}", self.stderr);
        self
    }

    pub(crate) fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap()
    }

    pub(crate) fn json_lines(&self) -> Vec<Value> {
        self.stdout
            .lines()
            .map(|line| serde_json::from_str(line).unwrap())
            .collect()
    }
}

impl Sandbox {
    pub(crate) fn new() -> Self {
        let sandbox = Self(tempfile::tempdir().unwrap());
        let text = generated(400).to_lowercase();
        let words: BTreeSet<_> = text
            .split(|letter: char| !letter.is_alphabetic())
            .filter(|word| !word.is_empty())
            .collect();
        // At BERT's usual scale, the layers would hardly change a score.
        let mut config = BertConfig::new(2, 32, 2);
        config.initializer_range *= 8.0;
        Backbone::write_random(&sandbox.path("bert"), config, &Vec::from_iter(words), 1).unwrap();
        sandbox
    }

    pub(crate) fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub(crate) fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), contents).unwrap();
    }

    pub(crate) fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.path(name)).unwrap()
    }

    /// `cvcqa` with these arguments, cut off from the user's data and runs.
    pub(crate) fn command(&self, arguments: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_cvcqa"));
        command
            .args(arguments.split_whitespace())
            .current_dir(self.0.path());
        command
            .env("CVCQA_CACHE_DIR", self.path("cache"))
            .env_remove("CVCQA_DATA_DIR")
            .env_remove("CVCQA_RUNS_DIR");
        command
    }

    #[track_caller]
    pub(crate) fn run(&self, arguments: &str) -> Output {
        Output::of(&mut self.command(arguments)).succeeded()
    }

    /// Expects exit code 2, no results, and an error that says this.
    #[track_caller]
    pub(crate) fn assert_refuses(&self, arguments: &str, expected: &str) {
        let Output {
            code,
            stdout,
            stderr,
        } = Output::of(&mut self.command(arguments));
        assert!(
            code == Some(2) && stdout.is_empty() && stderr.contains(expected),
            "{arguments}: {code:?}\n{stderr}"
        );
    }
}

/// Generated questions as JSON lines, four on each passage.
pub(crate) fn generated(questions: usize) -> String {
    lines(&cvcqa_datasets::generate_sample(questions, 0.85, 5))
}

pub(crate) fn lines(examples: &[Example]) -> String {
    examples
        .iter()
        .map(|example| example.to_json_line() + "\n")
        .collect()
}
