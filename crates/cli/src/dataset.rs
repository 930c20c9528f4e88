//! A data set as the library's functions take it, with what a user should be told about it.

mod position_split;

use std::collections::HashSet;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use cvcqa_data::{Example, Problem, Severity, SharedContents, SharedExamples, Split, Task};
use cvcqa_datasets::{Dataset, SplitName, Store, Subset};
use cvcqa_engine::{Model, Settings, TrainingData};
use log::Level::{self, Info, Warn};
use sha2::{Digest, Sha256};

use crate::downloads::data_downloads;
use crate::error::Result;
use crate::{ConfigOverrides, Error, ReadSettings};

const WARNINGS_SHOWN: usize = 3;

/// A data set with its splits. Any split that it lacks is held out from its training data, by passage.
#[derive(Debug, Clone)]
pub struct Data {
    dataset: Dataset,
    pub(crate) settings: ReadSettings,
    pub(crate) limit: Option<usize>,
    /// Whether the caller set the limit. Otherwise the limit comes from a run.
    pub(crate) has_given_limit: bool,
    pub(crate) split: Option<SplitName>,
    has_position_split: bool,
    is_quiet: bool,
    notes: Arc<Mutex<Notes>>,
}

/// The notes gathered while reading. A file may be read several times, but each note is kept once.
#[derive(Debug, Default)]
struct Notes {
    logged: HashSet<String>,
    skipped: Vec<Problem>,
}

/// Opens a name from the catalogue, a file or a folder, and downloads it if need be.
pub fn dataset(name: &str) -> Result<Data> {
    Data::open(name, &ReadSettings::default())
}

impl Data {
    /// Opens a data set as [`dataset`] does, with settings that say how to read its files.
    pub fn open(name: &str, settings: &ReadSettings) -> Result<Self> {
        let options = settings.options()?;
        let dataset = Store::from_env().open(name, settings.format, &mut data_downloads())?;
        let dataset = dataset.with_options(options);
        for path in dataset.files_outside_splits() {
            log::warn!(
                "{} belongs to no split and is not used; give its path to use it",
                path.display()
            );
        }
        Ok(Self {
            dataset: settings.task.into_iter().fold(dataset, Dataset::with_task),
            settings: settings.clone(),
            limit: None,
            has_given_limit: false,
            split: None,
            has_position_split: false,
            is_quiet: false,
            notes: Arc::default(),
        })
    }

    /// Opens the test split of a run's own data, with its limit. What `settings` leaves unset is read
    /// as the run read it.
    pub fn of_run(model: &Model, settings: &ReadSettings) -> Result<Self> {
        let run = model.settings();
        ensure!(
            !["", "-"].contains(&&*run.data),
            "the model does not name its data: give --data"
        );
        Ok(Self::of_settings(run, settings)?.split(Split::Test))
    }

    pub(crate) fn of_settings(run: &Settings, settings: &ReadSettings) -> Result<Self> {
        let data = Self::open(&run.data, &settings.or_those_of(run)?)?;
        Ok(Self {
            limit: run.limit,
            has_position_split: run.position_split,
            ..data
        })
    }

    /// Takes a seeded sample of at most this many questions from each split.
    #[must_use]
    pub fn limit(self, limit: usize) -> Self {
        Self {
            limit: Some(limit),
            has_given_limit: true,
            ..self
        }
    }

    /// Chooses the split that is scored. By default it is test, else dev, or the whole of data that has no splits.
    #[must_use]
    pub fn split(self, split: impl Into<SplitName>) -> Self {
        Self {
            split: Some(split.into()),
            ..self
        }
    }

    /// Plants a position bias in span data, if `is_on`. Training and validation keep the questions whose
    /// answer is in the first sentence, and the scored split keeps the others.
    #[doc(hidden)]
    #[must_use]
    pub fn position_split(self, is_on: bool) -> Self {
        Self {
            has_position_split: is_on,
            ..self
        }
    }

    /// Reads the examples of the chosen split.
    pub fn read(&self) -> Result<Subset> {
        self.read_split(self.split)
    }

    /// Returns the files that the data is read from.
    pub fn source(&self) -> &Dataset {
        &self.dataset
    }

    /// Lists the invalid records that have been left out so far.
    pub fn skipped(&self) -> Vec<Problem> {
        self.notes().skipped.clone()
    }

    /// Returns the data's name for use in a title. The name says so if the data is generated.
    pub fn title(&self) -> String {
        crate::render::data_title(self.dataset.name(), self.dataset.is_generated())
    }

    /// Adapts the data to a task: a model that selects nodes takes a span set as its sentences.
    #[doc(hidden)]
    pub fn for_task(&self, task: Task) -> Self {
        let mut data = self.clone();
        if task == Task::Select && self.settings.task.is_none() {
            data.settings.task = Some(task);
            data.dataset = data.dataset.with_task(task);
        }
        data
    }

    /// Adds an example's origin to an error, since the engine knows an example only by its id.
    #[doc(hidden)]
    pub fn locate(&self, error: cvcqa_engine::Error) -> Error {
        let name = self.dataset.name();
        match error {
            cvcqa_engine::Error::Example { .. } => invalid!("{name}: {error}"),
            cvcqa_engine::Error::NoLabels(_) => {
                invalid!("{name}: {error}; if a column holds them, --map answer=COLUMN names it")
            }
            other => other.into(),
        }
    }

    /// Gives a checksum of every example in the files, and whether a split has fewer than were published.
    #[doc(hidden)]
    pub fn checksum_and_is_partial(&self) -> Result<(String, bool)> {
        let mut hash = Sha256::new();
        let mut is_partial = false;
        for split in self.stored_splits() {
            let examples = self.dataset.read_shared(split)?.examples.into_vec();
            is_partial |=
                split.is_some_and(|split| partial(&self.dataset, split, examples.len()).is_some());
            examples
                .iter()
                .for_each(|example| hash.update(example.to_json_line() + "\n"));
        }
        Ok((hex::encode(hash.finalize()), is_partial))
    }

    /// Lists the splits that have files, or a single `None` if the data has no splits.
    pub(crate) fn stored_splits(&self) -> Vec<Option<Split>> {
        match &self.dataset.splits()[..] {
            [] => vec![None],
            splits => splits.iter().copied().map(Some).collect(),
        }
    }

    /// Returns the same data with another limit, to be read without notes.
    pub(crate) fn quietly(&self, limit: Option<usize>) -> Self {
        Self {
            limit,
            is_quiet: true,
            ..self.clone()
        }
    }

    /// Reads the examples that play one role in a run.
    pub(crate) fn read_role(&self, role: Split) -> Result<Subset> {
        ensure!(
            self.dataset.can_train(),
            "{} has no train split",
            self.dataset.name()
        );
        self.read_split(Some(role.into()))
    }

    pub(crate) fn training_data(&self) -> Result<TrainingData> {
        let train = self.read_role(Split::Train)?;
        let valid = self.read_role(Split::Valid)?;
        for Subset { name, examples, .. } in [&train, &valid] {
            let unlabelled = examples.iter().filter(|example| !example.is_labelled());
            if let count @ 1.. = unlabelled.count() {
                self.note(
                    Warn,
                    format!(
                        "{count} of {} {name} examples have no answer and are left out",
                        examples.len()
                    ),
                );
            }
        }
        Ok(TrainingData::new(train.examples, valid.examples))
    }

    pub(crate) fn read_split(&self, name: Option<SplitName>) -> Result<Subset> {
        self.read_shared(name).map(Subset::from)
    }

    /// Reads a split and holds each of its passages once.
    pub(crate) fn read_shared(&self, name: Option<SplitName>) -> Result<Subset<SharedExamples>> {
        ensure!(self.limit != Some(0), "limit is 0, but must be at least 1");
        let plan = self.dataset.plan_split(name);
        if plan.name == "dev" && self.dataset.splits().contains(&Split::Test) {
            self.note(Info, "The test set has no labels, so dev is used.".into());
        }
        let examples = self.valid_examples(self.dataset.read_shared(plan.files)?)?;
        if let Some(remark) = plan
            .files
            .and_then(|split| partial(&self.dataset, split, examples.len()))
        {
            self.note(Warn, remark);
        }
        let mut subset = plan.take(examples);
        match subset.total {
            _ if !plan.is_held_out => {}
            0 => self.note(
                Warn,
                format!(
                    "the data has too few different passages to hold out a {} set",
                    plan.name
                ),
            ),
            count => self.note(
                Info,
                format!(
                    "{}: {count} examples held out from the training data, by passage.",
                    plan.name
                ),
            ),
        }
        if self.has_position_split {
            let is_for_training = [Split::Train, Split::Valid].map(|it| Some(it.into()));
            subset = position_split::apply(subset.into(), is_for_training.contains(&name))?.into();
        }
        Ok(self.sampled_shared(subset))
    }

    /// Takes the sample that the limit asks for.
    pub(crate) fn sampled(&self, subset: Subset) -> Subset {
        self.sampled_shared(subset.into()).into()
    }

    fn sampled_shared(&self, mut subset: Subset<SharedExamples>) -> Subset<SharedExamples> {
        if let Some(limit) = self.limit.filter(|&limit| limit < subset.examples.len()) {
            subset = subset.sample(limit);
            let Subset {
                name,
                examples,
                total,
                ..
            } = &subset;
            self.note(
                Info,
                format!(
                    "{}, {name}: a sample of {} of {total} examples.",
                    self.dataset.name(),
                    examples.len()
                ),
            );
        }
        subset
    }

    fn valid_examples(&self, mut contents: SharedContents) -> Result<SharedExamples> {
        let name = self.dataset.name();
        let skips = self.settings.skip_invalid == Some(true);
        let errors = contents
            .problems
            .extract_if(.., |problem| skips && problem.severity == Severity::Error);
        let errors: Vec<_> = errors.collect();
        let SharedContents { examples, problems, files, .. } = contents.into_valid().map_err(|error| {
            invalid!("{error}\n`data check {name}` lists every error, and --skip-invalid leaves those records out")
        })?;
        for (kind, all) in [("", &problems), ("skipped ", &errors)] {
            for problem in all.iter().take(WARNINGS_SHOWN) {
                self.note(Warn, format!("{kind}{problem}"));
            }
        }
        if let more @ 1.. = problems.len().saturating_sub(WARNINGS_SHOWN) {
            self.note(
                Warn,
                format!("and {more} more, which `data check {name}` lists"),
            );
        }
        if let count @ 1.. = errors.len() {
            self.note(
                Warn,
                format!(
                    "skipped {count} of {} records as invalid; `data check {name}` lists them",
                    count + examples.len()
                ),
            );
            let skipped = &mut self.notes().skipped;
            skipped.retain(|earlier| !files.contains(&earlier.file));
            skipped.extend(errors);
        }
        Ok(examples)
    }

    /// Warns if some examples are in a language that the attacks and the partition have no rules for.
    #[doc(hidden)]
    pub fn warn_of_language(&self, examples: &[Example]) {
        if let Some(warning) = cvcqa_data::text::language_warning(examples) {
            self.note(Warn, warning);
        }
    }

    fn note(&self, level: Level, text: String) {
        if !self.is_quiet && self.notes().logged.insert(text.clone()) {
            log::log!(level, "{text}");
        }
    }

    fn notes(&self) -> MutexGuard<'_, Notes> {
        self.notes.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// The settings that make a run read this data.
impl From<&Data> for ConfigOverrides {
    fn from(data: &Data) -> Self {
        let overrides = Self::default().with_all(&data.settings);
        overrides
            .with("data", data.dataset.spec())
            .with("limit", data.limit)
    }
}

/// Returns a note if a split has fewer examples than were published.
pub fn partial(dataset: &Dataset, split: Split, found: usize) -> Option<String> {
    let published = dataset
        .published_size(split)
        .filter(|&published| found < published)?;
    Some(format!(
        "{} {split} is partial: {found} of the published {published} examples",
        dataset.name()
    ))
}
