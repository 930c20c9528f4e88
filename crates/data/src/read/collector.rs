//! The checks that every format's examples go through.

use std::{
    collections::{HashMap, HashSet},
    path::{Path, PathBuf},
    sync::Arc,
};

use super::input::Cause;
use super::passage::{Passage, check_length};
use crate::shared::detach;
use crate::{ChoiceExample, Column, Example, Problem, Severity, Task};

/// The limit for a question, a hypothesis or an option.
const MAX_QUESTION_CHARACTERS: usize = 100_000;
const MAX_OPTIONS: usize = 64;

/// The record of a problem that concerns no one place.
pub(super) const WHOLE_FILE: &str = "whole file";

/// What is known about a record, whether or not it gives an example.
#[derive(Default)]
pub(super) struct Entry {
    pub(super) place: String,
    pub(super) id: Option<String>,
    /// The passage of an example that was parsed without its own copy.
    pub(super) passage: Option<Passage>,
    pub(super) warnings: Vec<Cause>,
}

impl Entry {
    pub(super) fn new(place: String, id: &str, passage: &Passage) -> Self {
        Self {
            id: Some(id.to_owned()),
            passage: Some(passage.clone()),
            ..place.into()
        }
    }
}

impl From<String> for Entry {
    fn from(place: String) -> Self {
        Self {
            place,
            ..Self::default()
        }
    }
}

/// A problem, with what a stream needs to report it in its turn.
pub(super) struct Report {
    pub(super) problem: Problem,
    pub(super) id: Option<String>,
    pub(super) examples_before: usize,
}

/// Gathers the examples and problems of one file.
pub(super) struct Collector<'a> {
    pub(super) file: &'a Path,
    record_of_id: HashMap<String, String>,
    /// The task of the set's first example, which all the others must have.
    pub(super) task: Option<Task>,
    /// Each example, and the passage that was detached from it.
    pub(super) examples: Vec<(Example, Arc<str>)>,
    pub(super) reports: Vec<Report>,
    /// The file and any that go with it.
    pub(super) files: Vec<PathBuf>,
    pub(super) columns: Vec<Column>,
}

impl<'a> Collector<'a> {
    pub(super) fn new(file: &'a Path, task: Option<Task>) -> Self {
        Self {
            file,
            task,
            record_of_id: HashMap::new(),
            examples: Vec::new(),
            reports: Vec::new(),
            files: vec![file.to_owned()],
            columns: Vec::new(),
        }
    }

    /// Keeps a parsed example if it is valid, and reports it otherwise.
    pub(super) fn add(
        &mut self,
        entry: impl Into<Entry>,
        parsed: Result<impl Into<Example>, Cause>,
    ) {
        let Entry {
            place,
            mut id,
            passage,
            mut warnings,
        } = entry.into();
        let checked = parsed.and_then(|example| {
            let (example, own) = detach(example.into());
            id = Some(example.id().to_owned());
            let passage = passage
                .unwrap_or_else(|| Passage::new(own))
                .within_limit()?;
            self.check(&example)?;
            Ok((example, passage.text().clone()))
        });
        let (example, passage) = match checked {
            Ok(detached) => detached,
            Err(cause) => return self.report(self.file, place, id, cause, Severity::Error),
        };
        warnings.extend(
            example
                .as_choice()
                .and_then(|choice| find_blemish(&choice.options)),
        );
        for cause in warnings {
            self.report(self.file, place.clone(), None, cause, Severity::Warning);
        }
        self.task = Some(example.task());
        self.record_of_id.insert(example.id().to_owned(), place);
        self.examples.push((example, passage));
    }

    fn check(&self, example: &Example) -> Result<(), Cause> {
        let question = if example.task() == Task::Pair {
            "the hypothesis"
        } else {
            "the question"
        };
        check_length(
            question,
            example.question().chars().count(),
            MAX_QUESTION_CHARACTERS,
        )?;
        if !cfg!(feature = "chinese") && crate::text::is_chinese(example.question()) {
            return Err("Chinese needs the Cargo feature `chinese` of cvcqa-data".into());
        }
        match (self.task, example) {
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
            (_, Example::Span(_) | Example::Select(_) | Example::Pair(_)) => {}
        }
        match self.record_of_id.get(example.id()) {
            Some(earlier) => Err(format!(
                "duplicate id {:?}, first used at {earlier}",
                example.id()
            )),
            None => Ok(()),
        }
    }

    pub(super) fn reject(&mut self, record: impl Into<String>, cause: Cause) {
        self.reject_in(self.file, record, cause);
    }

    pub(super) fn reject_in(&mut self, file: &Path, record: impl Into<String>, cause: Cause) {
        self.report(file, record.into(), None, cause, Severity::Error);
    }

    /// Puts `file_name` before every id if any is taken. Splits often each count from 0.
    pub(super) fn avoid_ids(&mut self, taken: &HashSet<String>, file_name: &str) {
        let mut prefix = String::new();
        while self
            .examples
            .iter()
            .any(|(example, _)| taken.contains(&format!("{prefix}{}", example.id())))
        {
            prefix = format!("{file_name}:{prefix}");
        }
        if prefix.is_empty() {
            return;
        }
        for (example, _) in &mut self.examples {
            example.prefix_ids(&prefix);
        }
        self.warn_of_file(format!(
            "an earlier file has some of its ids, so they now start with {prefix:?}"
        ));
    }

    /// Whether there are examples, and none has an answer.
    pub(super) fn is_unlabelled(&self) -> bool {
        !self.examples.is_empty()
            && !self
                .examples
                .iter()
                .any(|(example, _)| example.is_labelled())
    }

    pub(super) fn warn_of_file(&mut self, cause: Cause) {
        self.report(
            self.file,
            WHOLE_FILE.to_owned(),
            None,
            cause,
            Severity::Warning,
        );
    }

    fn report(
        &mut self,
        file: &Path,
        record: String,
        id: Option<String>,
        cause: Cause,
        severity: Severity,
    ) {
        self.reports.push(Report {
            problem: Problem {
                file: file.to_owned(),
                record,
                cause,
                severity,
            },
            id,
            examples_before: self.examples.len(),
        });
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
    for option in &example.options {
        check_length("an option", option.chars().count(), MAX_QUESTION_CHARACTERS)?;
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
