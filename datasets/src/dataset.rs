//! An opened data set, whose splits are read on demand.

use std::path::{self, Path, PathBuf};
use std::sync::{Arc, OnceLock};

use cvcqa_data::{Contents, Example, Format, ReadOptions, SharedContents, Split, Task};

use crate::folder::{self, SplitFile};
use crate::{Entry, Error, sample::Sample};

/// A data set from the catalogue, a file or a folder. [`Store::open`](crate::Store::open) makes one.
#[derive(Debug, Clone)]
pub struct Dataset {
    name: String,
    spec: String,
    entry: Option<&'static Entry>,
    origin: Origin,
    /// The task to convert the examples to. With `None`, they keep the task of their files.
    task: Option<Task>,
    options: ReadOptions,
    /// The contents of a pipe, which can be read only once.
    piped: Arc<OnceLock<SharedContents>>,
    /// Whether the test split is unlabelled. Finding that out takes a read of the split.
    is_test_unlabelled: Arc<OnceLock<bool>>,
}

#[derive(Debug, Clone)]
enum Origin {
    Generated(Sample),
    Files(Vec<SplitFile>),
}

impl Dataset {
    /// The name to use in messages: its catalogue name, or its path as given.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The catalogue name or absolute path that reopens it from any working directory.
    pub fn spec(&self) -> &str {
        &self.spec
    }

    /// Its entry in the catalogue; a file or a folder has none.
    pub fn entry(&self) -> Option<&'static Entry> {
        self.entry
    }

    /// Whether it is a built-in sample, which a report must call generated.
    pub fn is_generated(&self) -> bool {
        matches!(self.origin, Origin::Generated(_))
    }

    /// The splits that it has; none for a single file, or a folder that names no split.
    pub fn splits(&self) -> Vec<Split> {
        Split::ALL
            .into_iter()
            .filter(|&split| self.has(split))
            .collect()
    }

    /// The splits that a model can be trained or scored on.
    ///
    /// These are [`splits`](Self::splits), except for a test split whose labels are withheld, as
    /// those of GLUE and SuperGLUE are. Scores are then reported on the dev set. A test split that
    /// is the only split is always kept.
    pub fn labelled_splits(&self) -> Vec<Split> {
        let mut splits = self.splits();
        if let [_, .., Split::Test] = splits[..]
            && self.is_test_unlabelled()
        {
            splits.pop();
        }
        splits
    }

    /// Lists all its data files. A generated set has none.
    pub fn files(&self) -> Vec<&Path> {
        match &self.origin {
            Origin::Files(files) => files.iter().map(|file| file.path.as_path()).collect(),
            Origin::Generated(_) => Vec::new(),
        }
    }

    /// The data files that belong to no split, in a folder that has splits.
    ///
    /// Only [`read_all`](Self::read_all) reads them. MNLI's mismatched dev set is one such file: it
    /// is kept apart from the matched dev set, and can be opened by its own path.
    pub fn files_outside_splits(&self) -> Vec<&Path> {
        match &self.origin {
            Origin::Files(files) if !self.splits().is_empty() => {
                let outside = files.iter().filter(|file| file.split.is_none());
                outside.map(|file| file.path.as_path()).collect()
            }
            _ => Vec::new(),
        }
    }

    /// The number of questions in a complete copy of a split, for a set from the catalogue.
    /// A copy with fewer is partial. It is 0 for a split that was not published.
    pub fn published_size(&self, split: Split) -> Option<usize> {
        self.entry.map(|entry| entry.published_size(split))
    }

    /// Converts the examples to `task` when they are read, with [`Contents::into_task`].
    ///
    /// Otherwise a set from the catalogue has its entry's task, and any other that of its files.
    #[must_use]
    pub fn with_task(mut self, task: Task) -> Self {
        self.task = Some(task);
        self
    }

    /// Sets the options for reading its files.
    #[must_use]
    pub fn with_options(mut self, mut options: ReadOptions) -> Self {
        options.format = options.format.or(self.options.format);
        self.options = options;
        self.is_test_unlabelled = Arc::default();
        self
    }

    /// The options for reading its files.
    pub fn options(&self) -> &ReadOptions {
        &self.options
    }

    /// Its path, if it is a single file or a pipe.
    pub fn file(&self) -> Option<&Path> {
        Some(Path::new(&self.spec)).filter(|path| self.entry.is_none() && !path.is_dir())
    }

    /// Reads one split.
    pub fn read(&self, split: Split) -> Result<Contents, Error> {
        self.read_shared(Some(split)).map(Contents::from)
    }

    /// Reads everything: each split in turn, then the files that belong to none.
    pub fn read_all(&self) -> Result<Contents, Error> {
        self.read_shared(None).map(Contents::from)
    }

    /// Reads one split, or with `None` everything, and holds each passage once.
    pub fn read_shared(&self, split: Option<Split>) -> Result<SharedContents, Error> {
        if let Some(split) = split.filter(|&split| !self.has(split)) {
            return Err(Error::MissingSplit {
                name: self.name.clone(),
                split,
                present: self.splits(),
            });
        }
        let contents = self.read_as_stored(split)?;
        let task = self.task.unwrap_or(contents.task);
        contents.into_task(task).map_err(|source| Error::Task {
            name: self.name().to_owned(),
            source,
        })
    }

    pub(crate) fn generated(entry: &'static Entry, sample: Sample) -> Self {
        Self::named(entry, Origin::Generated(sample), None)
    }

    pub(crate) fn published(
        entry: &'static Entry,
        files: Vec<SplitFile>,
        format: Option<Format>,
    ) -> Self {
        Self::named(entry, Origin::Files(files), format)
    }

    pub(crate) fn at_path(spec: &str, format: Option<Format>) -> Result<Self, Error> {
        // A path that cannot be inspected is opened all the same, so that reading it says why.
        let path = path::absolute(spec)
            .ok()
            .filter(|path| path.try_exists().unwrap_or(true));
        let path = (spec == "-")
            .then(|| spec.into())
            .or(path)
            .ok_or_else(|| Error::NotFound {
                spec: spec.to_owned(),
            })?;
        let absolute = path.to_string_lossy().into_owned();
        let files = if path.is_dir() {
            let files = folder::files_by_split(&path)?;
            let names = folder::configurations(&path, &files);
            if !names.is_empty() {
                return Err(Error::Configurations {
                    folder: spec.into(),
                    names,
                });
            }
            files
        } else {
            vec![SplitFile { path, split: None }]
        };
        Ok(Self {
            name: spec.to_owned(),
            spec: absolute,
            entry: None,
            origin: Origin::Files(files),
            task: None,
            options: options_with_format(format),
            piped: Arc::default(),
            is_test_unlabelled: Arc::default(),
        })
    }

    fn named(entry: &'static Entry, origin: Origin, format: Option<Format>) -> Self {
        Self {
            name: entry.name().to_owned(),
            spec: entry.name().to_owned(),
            entry: Some(entry),
            origin,
            task: Some(entry.task()),
            options: options_with_format(format),
            piped: Arc::default(),
            is_test_unlabelled: Arc::default(),
        }
    }

    fn has(&self, split: Split) -> bool {
        match &self.origin {
            Origin::Generated(_) => true,
            Origin::Files(files) => files.iter().any(|file| file.split == Some(split)),
        }
    }

    fn is_test_unlabelled(&self) -> bool {
        // Hugging Face's span data sets withhold answers as empty lists, which read as unanswerable.
        let lacks_label = |example: &Example| {
            !example.is_labelled() || example.as_span().is_some_and(|span| span.is_unanswerable())
        };
        // An unreadable split is kept, so that its error is reported when it is read.
        *self.is_test_unlabelled.get_or_init(|| {
            self.read_as_stored(Some(Split::Test)).is_ok_and(|test| {
                let mut examples = test.examples.without_passages();
                !test.examples.is_empty() && examples.all(|(example, _)| lacks_label(example))
            })
        })
    }

    fn read_as_stored(&self, split: Option<Split>) -> Result<SharedContents, Error> {
        let files = match &self.origin {
            Origin::Generated(sample) => return Ok(sample.built_in(split).into()),
            Origin::Files(files) => files,
        };
        let paths: Vec<_> = files
            .iter()
            .filter(|file| split.is_none() || file.split == split)
            .map(|file| file.path.clone())
            .collect();
        let contents = self
            .piped
            .get()
            .cloned()
            .map_or_else(|| self.options.read_shared(&paths), Ok)?;
        if self.file().is_some_and(|file| !file.is_file()) {
            self.piped.get_or_init(|| contents.clone());
        }
        if contents.examples.is_empty() && contents.problems.is_empty() {
            let path = paths
                .into_iter()
                .next()
                .unwrap_or_else(|| PathBuf::from(&self.name));
            return Err(cvcqa_data::Error::NoExamples { path }.into());
        }
        Ok(contents)
    }
}

fn options_with_format(format: Option<Format>) -> ReadOptions {
    let mut options = ReadOptions::default();
    options.format = format;
    options
}
