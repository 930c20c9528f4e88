//! Examples that hold each passage once, however many questions are asked about it.
//!
//! Reading takes time in proportion to the file, except that each distinct answer without a true start
//! costs a search of its passage.

use std::mem;
use std::path::PathBuf;
use std::sync::Arc;

use crate::contents::check_valid;
use crate::subset::{self, Member};
use crate::{Column, Contents, Error, Example, Problem, Task, span_to_select};

/// [`Contents`] whose size is in proportion to the file, even if many questions share a long passage.
///
/// ```
/// # let folder = tempfile::tempdir()?;
/// # let path = folder.path().join("questions.jsonl");
/// let line = r#"{"context":"Ivo left.","qas":[{"question":"Who?"},{"question":"Why?"}]}"#;
/// std::fs::write(&path, line)?;
///
/// let examples = cvcqa_data::ReadOptions::default().read_shared(&[path])?.examples;
/// let words: Vec<_> = examples.passages().map(|text| text.split(' ').count()).collect();
/// examples.try_for_each(|example, passage| {
///     assert_eq!((example.passage(), words[passage]), ("Ivo left.", 2));
///     Ok::<(), cvcqa_data::Error>(())
/// })?;
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct SharedContents {
    /// The task of every example.
    pub task: Task,
    /// The valid examples, in the order of the files.
    pub examples: SharedExamples,
    /// Every error and warning, in the order of the files.
    pub problems: Vec<Problem>,
    /// The files that were read.
    pub files: Vec<PathBuf>,
    /// Which column became which field.
    pub columns: Vec<Column>,
}

impl SharedContents {
    /// Converts the examples to `task`, by the rules of [`Contents::into_task`].
    pub fn into_task(self, task: Task) -> Result<Self, Error> {
        match (self.task, task) {
            _ if self.task == task || self.examples.is_empty() => Ok(self),
            (Task::Span, Task::Select) => Ok(span_to_select::convert(self)),
            (found, wanted) => Err(Error::WrongTask { found, wanted }),
        }
    }

    /// Fails if any record was left out as invalid. Warnings pass, and stay in `problems`.
    pub fn into_valid(self) -> Result<Self, Error> {
        check_valid(&self.problems).map(|()| self)
    }
}

impl From<Contents> for SharedContents {
    fn from(contents: Contents) -> Self {
        Self {
            task: contents.task,
            examples: contents.examples.into(),
            problems: contents.problems,
            files: contents.files,
            columns: contents.columns,
        }
    }
}

impl From<SharedContents> for Contents {
    fn from(contents: SharedContents) -> Self {
        Self {
            task: contents.task,
            examples: contents.examples.into_vec(),
            problems: contents.problems,
            files: contents.files,
            columns: contents.columns,
        }
    }
}

/// A list of examples in which equal passages are stored once, and numbered from 0.
#[derive(Debug, Clone, Default)]
pub struct SharedExamples {
    /// Each example without its passage, and the number of that.
    examples: Vec<(Example, usize)>,
    passages: Vec<Arc<str>>,
}

impl SharedExamples {
    /// Returns the number of examples.
    pub fn len(&self) -> usize {
        self.examples.len()
    }

    /// Returns whether there are no examples.
    pub fn is_empty(&self) -> bool {
        self.examples.is_empty()
    }

    /// Returns the distinct passages in order of first use, which is also the order of their numbers.
    pub fn passages(&self) -> impl ExactSizeIterator<Item = &str> {
        self.passages.iter().map(|passage| &**passage)
    }

    /// Returns each example with the number of its passage. The example's own passage is empty, unless
    /// it is a document, so this is for work on its other fields.
    pub fn without_passages(&self) -> impl ExactSizeIterator<Item = (&Example, usize)> + Clone {
        self.examples
            .iter()
            .map(|(example, number)| (example, *number))
    }

    /// Numbers each example's [`group`](Example::group), in the order of first use.
    pub fn groups(&self) -> Vec<usize> {
        subset::numbered(self.members().iter().map(|member| member.group))
    }

    /// Returns the example at an index from 0, with its own copy of its passage.
    pub fn get(&self, index: usize) -> Option<Example> {
        let (example, number) = self.examples.get(index)?;
        Some(attach(example.clone(), &self.passages[*number]))
    }

    /// Calls `visit` with each whole example and the number of its passage, until `visit` fails.
    ///
    /// No passage is copied for each example. To keep the time linear too, do the work that depends
    /// on a passage alone once for each number.
    pub fn try_for_each<E>(
        &self,
        mut visit: impl FnMut(&Example, usize) -> Result<(), E>,
    ) -> Result<(), E> {
        let mut passages: Vec<String> = self.passages().map(String::from).collect();
        for (example, number) in &self.examples {
            let mut example = example.clone();
            let mut swap = |example: &mut Example| {
                if let Some(own) = example.passage_mut() {
                    mem::swap(own, &mut passages[*number]);
                }
            };
            swap(&mut example);
            visit(&example, *number)?;
            swap(&mut example);
        }
        Ok(())
    }

    /// Divides the examples exactly as [`hold_out`](crate::hold_out) does.
    pub fn hold_out(self, fraction: f64, seed: u64) -> (Self, Self) {
        let held_out = subset::held_out(&self.members(), fraction, seed);
        self.divide(&held_out)
    }

    /// Takes the same subset as [`sample`](crate::sample) does.
    #[must_use]
    pub fn sample(self, limit: usize, seed: u64) -> Self {
        let sampled = subset::sampled(&self.members(), limit, seed);
        self.divide(&sampled).1
    }

    /// Keeps the examples that `keep` accepts. It sees them as
    /// [`without_passages`](Self::without_passages) gives them.
    #[must_use]
    pub fn filter(self, mut keep: impl FnMut(&Example) -> bool) -> Self {
        let kept = self.into_detached().filter(|(example, _)| keep(example));
        Self::new(kept.collect())
    }

    /// Joins several lists into one, in order.
    pub fn concat(lists: impl IntoIterator<Item = Self>) -> Self {
        Self::new(lists.into_iter().flat_map(Self::into_detached).collect())
    }

    /// Returns the examples, each with its own copy of its passage.
    pub fn into_vec(self) -> Vec<Example> {
        let examples = self.examples.into_iter();
        examples
            .map(|(example, number)| attach(example, &self.passages[number]))
            .collect()
    }

    /// From examples that [`detach`] has parted from their passages.
    pub(crate) fn new(detached: Vec<(Example, Arc<str>)>) -> Self {
        let numbers = subset::numbered(detached.iter().map(|(_, passage)| &**passage));
        let mut shared = Self::default();
        for ((example, passage), number) in detached.into_iter().zip(numbers) {
            if number == shared.passages.len() {
                shared.passages.push(passage);
            }
            shared.examples.push((example, number));
        }
        shared
    }

    fn members(&self) -> Vec<Member<'_>> {
        let examples = self.examples.iter();
        examples
            .map(|(example, number)| Member::new(example, &self.passages[*number]))
            .collect()
    }

    fn divide(self, indices: &[usize]) -> (Self, Self) {
        let (rest, chosen) = subset::divide(self.into_detached().collect(), indices);
        (Self::new(rest), Self::new(chosen))
    }

    fn into_detached(self) -> impl Iterator<Item = (Example, Arc<str>)> {
        let Self { examples, passages } = self;
        examples
            .into_iter()
            .map(move |(example, number)| (example, passages[number].clone()))
    }
}

impl From<Vec<Example>> for SharedExamples {
    fn from(examples: Vec<Example>) -> Self {
        Self::new(examples.into_iter().map(detach).collect())
    }
}

/// Takes an example's passage out. A document stays, since its copies share their text.
pub(crate) fn detach(mut example: Example) -> (Example, Arc<str>) {
    let passage = match example.as_select() {
        Some(select) => select.document.shared_text(),
        None => example
            .passage_mut()
            .map(mem::take)
            .unwrap_or_default()
            .into(),
    };
    (example, passage)
}

pub(crate) fn attach(mut example: Example, passage: &str) -> Example {
    if let Some(own) = example.passage_mut() {
        *own = passage.to_owned();
    }
    example
}
