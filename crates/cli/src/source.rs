//! From a data set's name and flags to examples, with whatever the user should know about them.

use std::cell::RefCell;
use std::collections::HashSet;

use anyhow::{Result, anyhow, bail};
use cvcqa_data::{Contents, Example, Problem, Severity, Split, Task, hold_out, sample};
use cvcqa_datasets::{Dataset, Store};
use cvcqa_engine::{Model, Settings, TrainingData};
use sha2::{Digest, Sha256};

use crate::flags::{Selection, SplitName};
use crate::reading::Reading;
use crate::{note, progress};

/// The share of the training data that stands in for a missing split.
const HELD_OUT: f64 = 0.1;
/// Samples and held-out parts ignore `--seed`, so that all runs meet the same examples.
const SEED: u64 = 0;
const WARNINGS_SHOWN: usize = 3;

/// Some examples, and what a report calls them.
pub(crate) struct Part {
    pub(crate) name: &'static str,
    pub(crate) examples: Vec<Example>,
    /// How many there were before any sample was taken.
    pub(crate) whole: usize,
}

impl Part {
    /// `None` if it is empty.
    pub(crate) fn task(&self) -> Option<Task> {
        self.examples.first().map(Example::task)
    }
}

#[derive(Clone)]
pub(crate) struct Source {
    pub(crate) dataset: Dataset,
    pub(crate) limit: Option<usize>,
    pub(crate) reading: Reading,
    /// Whether a faulty record is left out, or else stops the command.
    pub(crate) skips_invalid: bool,
    /// The faults that were left out, each once however often its file was read.
    pub(crate) skipped: RefCell<Vec<Problem>>,
    /// What has been remarked, so that it is not said again; `None` to say nothing.
    said: Option<RefCell<HashSet<String>>>,
}

impl Source {
    /// Finds the data, downloading it if need be.
    pub(crate) fn open(spec: &str, reading: Reading, limit: Option<usize>) -> Result<Self> {
        if limit == Some(0) {
            bail!("limit is 0, but must be at least 1");
        }
        let options = reading.options()?;
        let dataset =
            Store::from_env().open(spec, reading.format, &mut progress::data_downloads())?;
        Ok(Self {
            dataset: reading
                .task
                .into_iter()
                .fold(dataset.with_options(options), Dataset::with_task),
            limit,
            skips_invalid: reading.layout.skips_invalid(),
            reading,
            skipped: RefCell::default(),
            said: Some(RefCell::default()),
        })
    }

    /// The same data, read without remarks.
    pub(crate) fn quiet(&self) -> Self {
        Self {
            said: None,
            ..self.clone()
        }
    }

    pub(crate) fn with_limit(&self, limit: Option<usize>) -> Self {
        Self {
            limit,
            ..self.clone()
        }
    }

    /// A model that selects nodes takes a span set as its sentences.
    pub(crate) fn read_for(&self, model: &Model) -> Self {
        let mut source = self.clone();
        if model.task() == Task::Select && self.reading.task.is_none() {
            source.dataset = source.dataset.with_task(Task::Select);
        }
        source
    }

    /// Makes this the data of a run, which can then be read again in the same way.
    pub(crate) fn record_in(&self, settings: &mut Settings) {
        (settings.data, settings.limit) = (self.dataset.spec().into(), self.limit);
        self.reading.record_in(settings);
    }

    /// Opens data and takes what the flags select.
    pub(crate) fn select(spec: &str, selection: Selection) -> Result<(Self, Part)> {
        let source = Self::open(spec, selection.reading, selection.limit.map(usize::from))?;
        let part = source.named(selection.split)?;
        Ok((source, part))
    }

    /// The examples that `--split` names.
    pub(crate) fn named(&self, given: Option<SplitName>) -> Result<Part> {
        let splits = self.dataset.splits();
        let file = |split| {
            let is_dev = split == Split::Valid && !splits.contains(&Split::Test);
            Ok(self.finish(if is_dev { "dev" } else { name(split) }, self.read(split)?))
        };
        match (given, &splits[..]) {
            (Some(given), _) if given.means_file && splits.contains(&given.split) => {
                file(given.split)
            }
            (Some(given), [] | [Split::Train, ..]) => self.part(given.split),
            (None, []) => Ok(self.finish("all", self.usable(self.dataset.read_all()?)?)),
            (None, [Split::Train, _, ..]) => self.part(Split::Test),
            (Some(SplitName { split, .. }), _) | (None, &[.., split]) => file(split),
        }
    }

    /// Each split as its files have it, or else everything.
    pub(crate) fn stored_parts(&self) -> Result<Vec<Part>> {
        let stored = |split| {
            self.named(Some(SplitName {
                split,
                means_file: true,
            }))
        };
        match self.dataset.splits() {
            splits if splits.is_empty() => Ok(vec![self.named(None)?]),
            splits => splits.into_iter().map(stored).collect(),
        }
    }

    /// The flags that train on this data, or on the user's own if it has nothing to train on.
    pub(crate) fn flags_for_training(&self, task: Task) -> Vec<String> {
        let splits = self.dataset.splits();
        let can_train = splits.is_empty() || splits.contains(&Split::Train);
        let mut flags = vec![
            "--data",
            if can_train {
                self.dataset.name()
            } else {
                "TRAINING_DATA"
            },
        ];
        if task == Task::Select {
            flags.extend(["--task", "select"]);
        }
        flags
            .into_iter()
            .map(String::from)
            .chain(self.reading.words())
            .collect()
    }

    /// The kind of its questions.
    pub(crate) fn task(&self) -> Result<Task> {
        Ok(match self.dataset.entry() {
            Some(entry) => entry.task(),
            None => self.dataset.read_all()?.task,
        })
    }

    /// The engine knows an example only by its id, so this adds where it came from.
    pub(crate) fn locate(&self, error: cvcqa_engine::Error) -> anyhow::Error {
        match error {
            cvcqa_engine::Error::Example { .. } => {
                anyhow::Error::new(error).context(self.dataset.name().to_owned())
            }
            cvcqa_engine::Error::NoLabels(_) => {
                anyhow!(
                    "{}: {error}; if a column holds them, --map answer=COLUMN names it",
                    self.dataset.name()
                )
            }
            other => other.into(),
        }
    }

    /// Whether some split has fewer examples than were published.
    pub(crate) fn is_partial(&self) -> bool {
        let is_short = |split| {
            let found = self
                .dataset
                .read(split)
                .map_or(0, |contents| contents.examples.len());
            partial(&self.dataset, split, found).is_some()
        };
        self.dataset.entry().is_some() && self.dataset.splits().into_iter().any(is_short)
    }

    /// Of every example that the files hold, whatever the limit.
    pub(crate) fn checksum(&self) -> Result<String> {
        let mut hash = Sha256::new();
        let mut add = |contents: Contents| {
            let lines = contents.examples.iter().map(Example::to_json_line);
            lines.for_each(|line| hash.update(line + "\n"));
        };
        let splits = self.dataset.splits();
        if splits.is_empty() {
            add(self.dataset.read_all()?);
        }
        for split in splits {
            add(self.dataset.read(split)?);
        }
        let bytes = hash.finalize();
        Ok(bytes.iter().map(|byte| format!("{byte:02x}")).collect())
    }

    /// The data's name for a title. Generated data always says so.
    pub(crate) fn title(&self) -> String {
        let remark = if self.dataset.is_generated() {
            " (generated)"
        } else {
            ""
        };
        format!("{}{remark}", self.dataset.name())
    }

    /// The examples that play one role in a run.
    ///
    /// Nothing may be chosen on the set that is reported. So where there is no test set, the dev set
    /// is reported; and a role that is still unfilled gets a seeded part of the training passages.
    pub(crate) fn part(&self, role: Split) -> Result<Part> {
        let splits = self.dataset.splits();
        if role != Split::Train && !self.holds_out(role) {
            return Ok(match splits.contains(&role) {
                true => self.finish(name(role), self.read(role)?),
                false => self.finish("dev", self.read(Split::Valid)?),
            });
        }

        let mut train = match splits.is_empty() {
            true => self.usable(self.dataset.read_all()?)?,
            false => self.read(Split::Train)?,
        };
        for missing in [Split::Test, Split::Valid]
            .into_iter()
            .filter(|&role| self.holds_out(role))
        {
            let (rest, held_out) = hold_out(train, HELD_OUT, SEED);
            if missing == role {
                self.remark(match held_out.len() {
                    0 => format!(
                        "warning: the data has too few different passages to hold out a {role} set"
                    ),
                    count => format!(
                        "{role}: {count} examples held out from the training data, by passage."
                    ),
                });
                return Ok(self.finish(name(role), held_out));
            }
            train = rest;
        }
        Ok(self.finish("train", train))
    }

    /// Whether this role's examples are drawn from the training data, and so change whenever it does.
    pub(crate) fn holds_out(&self, role: Split) -> bool {
        let has = |split| self.dataset.splits().contains(&split);
        match role {
            Split::Train => false,
            Split::Valid => !has(Split::Test) || !has(Split::Valid),
            Split::Test => !has(Split::Test) && !has(Split::Valid),
        }
    }

    /// What a run with this limit would be trained on, read without remarks.
    pub(crate) fn training_data_again(&self, limit: Option<usize>) -> Result<TrainingData> {
        let source = self.quiet().with_limit(limit);
        Ok(TrainingData::new(
            source.part(Split::Train)?.examples,
            source.part(Split::Valid)?.examples,
        ))
    }

    fn remark(&self, text: impl std::fmt::Display) {
        if self
            .said
            .as_ref()
            .is_some_and(|said| said.borrow_mut().insert(text.to_string()))
        {
            note(text);
        }
    }

    fn read(&self, split: Split) -> Result<Vec<Example>> {
        let examples = self.usable(self.dataset.read(split)?)?;
        if let Some(remark) = partial(&self.dataset, split, examples.len()) {
            self.remark(format_args!("warning: {remark}"));
        }
        Ok(examples)
    }

    fn usable(&self, mut contents: Contents) -> Result<Vec<Example>> {
        let spec = self.dataset.name();
        let is_fault =
            |problem: &mut Problem| self.skips_invalid && problem.severity == Severity::Error;
        let faults: Vec<_> = contents.problems.extract_if(.., is_fault).collect();
        let Contents {
            examples,
            problems,
            files,
            ..
        } = contents.into_valid().map_err(|error| {
            anyhow!(
                "{error}\n`data check {spec}` lists every fault, and --skip-invalid leaves them out"
            )
        })?;
        for (kind, all) in [("", &problems), ("skipped ", &faults)] {
            all.iter()
                .take(WARNINGS_SHOWN)
                .for_each(|problem| self.remark(format_args!("warning: {kind}{problem}")));
        }
        if let more @ 1.. = problems.len().saturating_sub(WARNINGS_SHOWN) {
            self.remark(format_args!(
                "warning: and {more} more, which `data check {spec}` lists"
            ));
        }
        if !faults.is_empty() {
            let (count, all) = (faults.len(), faults.len() + examples.len());
            self.remark(format_args!("warning: skipped {count} of {all} records as faulty; `data check {spec}` lists them"));
            let mut skipped = self.skipped.borrow_mut();
            skipped.retain(|earlier| !files.contains(&earlier.file));
            skipped.extend(faults);
        }
        Ok(examples)
    }

    fn finish(&self, name: &'static str, examples: Vec<Example>) -> Part {
        self.sampled(Part {
            name,
            whole: examples.len(),
            examples,
        })
    }

    /// The sample that the limit asks for.
    pub(crate) fn sampled(&self, mut part: Part) -> Part {
        if let Some(limit) = self.limit.filter(|&limit| limit < part.examples.len()) {
            part.examples = sample_with_variants(part.examples, limit);
            let (kept, data) = (part.examples.len(), self.dataset.name());
            self.remark(format_args!(
                "{data}, {}: a sample of {kept} of {} examples.",
                part.name, part.whole
            ));
        }
        part
    }
}

/// In an adversarial file the limit counts questions, each with all its variants, since the worst of
/// them is what is scored.
fn sample_with_variants(mut examples: Vec<Example>, limit: usize) -> Vec<Example> {
    let question = |example: &Example| example.variant_of().unwrap_or(example.id()).to_owned();
    let mut seen = HashSet::new();
    let firsts = examples
        .iter()
        .filter(|example| seen.insert(question(example)));
    let kept: HashSet<_> = sample(firsts.cloned().collect(), limit, SEED)
        .iter()
        .map(question)
        .collect();
    examples.retain(|example| kept.contains(&question(example)));
    examples
}

/// Says so if a split has fewer examples than were published.
pub(crate) fn partial(dataset: &Dataset, split: Split, found: usize) -> Option<String> {
    let published = dataset
        .published_size(split)
        .filter(|&published| found < published)?;
    Some(format!(
        "{} {split} is partial: {found} of the published {published} examples",
        dataset.name()
    ))
}

fn name(split: Split) -> &'static str {
    match split {
        Split::Train => "train",
        Split::Valid => "valid",
        Split::Test => "test",
    }
}
