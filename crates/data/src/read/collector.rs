//! The checks that every format's examples go through.

use std::{
    collections::{HashMap, HashSet},
    path::{Path, PathBuf},
};

use super::input::Cause;
use crate::{ChoiceExample, Example, Problem, Severity, Task};

const MAX_PASSAGE_CHARACTERS: usize = 1_000_000;
const MAX_OPTIONS: usize = 64;

/// The record of a problem that concerns no one place.
pub(super) const WHOLE_FILE: &str = "whole file";

/// Gathers the examples and problems of one file.
pub(super) struct Collector<'a> {
    file: &'a Path,
    record_of_id: HashMap<String, String>,
    /// The task of the set's first example, which all the others must have.
    pub(super) task: Option<Task>,
    pub(super) examples: Vec<Example>,
    pub(super) problems: Vec<Problem>,
    /// For each of them, how many examples had been kept.
    pub(super) examples_before: Vec<usize>,
    /// The file and any that go with it.
    pub(super) files: Vec<PathBuf>,
}

impl<'a> Collector<'a> {
    pub(super) fn new(file: &'a Path, task: Option<Task>) -> Self {
        Self {
            file,
            task,
            record_of_id: HashMap::new(),
            examples: Vec::new(),
            problems: Vec::new(),
            examples_before: Vec::new(),
            files: vec![file.to_owned()],
        }
    }

    /// Keeps a parsed example if it is sound, and reports it otherwise.
    pub(super) fn add(&mut self, record: String, parsed: Result<impl Into<Example>, Cause>) {
        self.add_with_warnings(record, parsed, Vec::new());
    }

    pub(super) fn add_with_warnings(
        &mut self,
        record: String,
        parsed: Result<impl Into<Example>, Cause>,
        mut warnings: Vec<Cause>,
    ) {
        let example = match parsed.and_then(|example| self.check(example.into())) {
            Ok(example) => example,
            Err(cause) => return self.reject(record, cause),
        };
        warnings.extend(
            example
                .as_choice()
                .and_then(|choice| find_blemish(&choice.options)),
        );
        for cause in warnings {
            self.report(self.file, record.clone(), cause, Severity::Warning);
        }
        self.task = Some(example.task());
        self.record_of_id.insert(example.id().to_owned(), record);
        self.examples.push(example);
    }

    fn check(&self, example: Example) -> Result<Example, Cause> {
        check_passage(example.passage())?;
        if !cfg!(feature = "chinese") && crate::text::is_chinese(example.question()) {
            return Err("Chinese needs the Cargo feature `chinese` of cvcqa-data".into());
        }
        match (self.task, &example) {
            (Some(Task::Choice), Example::Span(_)) => {
                return Err("it has no `options`, but the examples before it do".into());
            }
            (Some(Task::Span), Example::Choice(_)) => {
                return Err("it has `options`, but the examples before it do not".into());
            }
            (Some(task), _) if task != example.task() => {
                return Err(format!(
                    "it is of the task {}, but the examples before it are of the task {task}",
                    example.task()
                ));
            }
            (_, Example::Choice(choice)) => check_choice(choice)?,
            (_, Example::Pair(pair)) => check_passage(&pair.hypothesis)?,
            (_, Example::Span(_) | Example::Select(_)) => {}
        }
        match self.record_of_id.get(example.id()) {
            Some(earlier) => Err(format!(
                "duplicate id {:?}, first used at {earlier}",
                example.id()
            )),
            None => Ok(example),
        }
    }

    pub(super) fn reject(&mut self, record: impl Into<String>, cause: Cause) {
        self.reject_in(self.file, record, cause);
    }

    pub(super) fn reject_in(&mut self, file: &Path, record: impl Into<String>, cause: Cause) {
        self.report(file, record.into(), cause, Severity::Error);
    }

    /// Puts `file_name` before every id if any is taken. Splits often each count from 0.
    pub(super) fn avoid_ids(&mut self, taken: &HashSet<String>, file_name: &str) {
        let mut prefix = String::new();
        while self
            .examples
            .iter()
            .any(|example| taken.contains(&format!("{prefix}{}", example.id())))
        {
            prefix = format!("{file_name}:{prefix}");
        }
        if prefix.is_empty() {
            return;
        }
        for example in &mut self.examples {
            example.prefix_ids(&prefix);
        }
        self.warn_of_file(format!(
            "an earlier file has some of its ids, so they now start with {prefix:?}"
        ));
    }

    pub(super) fn warn_of_file(&mut self, cause: Cause) {
        self.report(self.file, WHOLE_FILE.to_owned(), cause, Severity::Warning);
    }

    fn report(&mut self, file: &Path, record: String, cause: Cause, severity: Severity) {
        self.examples_before.push(self.examples.len());
        self.problems.push(Problem {
            file: file.to_owned(),
            record,
            cause,
            severity,
        });
    }
}

/// Formats with several questions on a passage ask first, so as not to copy a long one for each.
pub(super) fn check_passage(passage: &str) -> Result<(), Cause> {
    match passage.chars().count() {
        0..=MAX_PASSAGE_CHARACTERS => Ok(()),
        length => Err(format!(
            "the passage has {length} characters, over the limit of {MAX_PASSAGE_CHARACTERS}"
        )),
    }
}

/// The index that a letter such as `B` stands for.
pub(super) fn letter_index(letter: &str, options: usize) -> Result<usize, Cause> {
    match *letter.trim().as_bytes() {
        [byte @ b'A'..=b'Z'] if usize::from(byte - b'A') < options => Ok(usize::from(byte - b'A')),
        _ => Err(format!(
            "the answer {letter:?} is not the letter of one of the {options} options"
        )),
    }
}

fn check_choice(example: &ChoiceExample) -> Result<(), Cause> {
    let options = example.options.len();
    if options < 2 {
        return Err(format!(
            "a question needs at least 2 options, and this has {options}"
        ));
    }
    if options > MAX_OPTIONS {
        return Err(format!(
            "{options} options, over the limit of {MAX_OPTIONS}"
        ));
    }
    match example.answer {
        Some(answer) if answer >= options => Err(format!(
            "the answer {answer} is out of range: the {options} options are counted from 0, unless --answers says otherwise"
        )),
        _ => Ok(()),
    }
}

fn find_blemish(options: &[String]) -> Option<Cause> {
    options.iter().enumerate().find_map(|(index, option)| {
        if option.trim().is_empty() {
            Some("an option is empty".to_owned())
        } else {
            options[..index]
                .contains(option)
                .then(|| format!("duplicate option {option:?}"))
        }
    })
}
