//! An opened data set: its splits, and their examples on demand.

use std::path::{self, Path, PathBuf};

use std::sync::{Arc, OnceLock};

use cvcqa_data::{Contents, Format, ReadOptions, Split, Task};

use crate::{Entry, Error, sample::Sample};

/// A data set from the catalogue, a file or a folder. [`Store::open`](crate::Store::open) makes one.
#[derive(Debug, Clone)]
pub struct Dataset {
    name: String,
    spec: String,
    entry: Option<&'static Entry>,
    origin: Origin,
    /// What the examples are turned into, where that is not left to the files.
    task: Option<Task>,
    options: ReadOptions,
    /// What a pipe held, since it cannot be read again.
    piped: Arc<OnceLock<Contents>>,
}

#[derive(Debug, Clone)]
enum Origin {
    Generated(Sample),
    Files(Vec<SplitFile>),
}

impl Dataset {
    /// What to call it in messages: its catalogue name, or its path as given.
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

    /// The number of questions in a complete copy of a split, for a set from the catalogue.
    /// A copy with fewer is partial. It is 0 for a split that was not published.
    pub fn published_size(&self, split: Split) -> Option<usize> {
        self.entry.map(|entry| entry.published_size(split))
    }

    /// The same set, read as examples of `task` by [`Contents::into_task`].
    ///
    /// Otherwise a set from the catalogue has its entry's task, and any other that of its files.
    #[must_use]
    pub fn with_task(mut self, task: Task) -> Self {
        self.task = Some(task);
        self
    }

    /// The same set, with its files read in this way.
    #[must_use]
    pub fn with_options(mut self, mut options: ReadOptions) -> Self {
        options.format = options.format.or(self.options.format);
        self.options = options;
        self
    }

    /// How its files are read.
    pub fn options(&self) -> &ReadOptions {
        &self.options
    }

    /// Its path, if it is a single file or a pipe.
    pub fn file(&self) -> Option<&Path> {
        Some(Path::new(&self.spec)).filter(|path| self.entry.is_none() && !path.is_dir())
    }

    /// Reads one split.
    pub fn read(&self, split: Split) -> Result<Contents, Error> {
        if !self.has(split) {
            return Err(Error::MissingSplit {
                name: self.name.clone(),
                split,
                present: self.splits(),
            });
        }
        self.read_only(Some(split))
    }

    /// Reads everything: each split in turn, then the files that belong to none.
    pub fn read_all(&self) -> Result<Contents, Error> {
        self.read_only(None)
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
            SplitFile::all_in(&path)?
        } else {
            vec![SplitFile { path, split: None }]
        };
        Ok(Self {
            name: spec.to_owned(),
            spec: absolute,
            entry: None,
            origin: Origin::Files(files),
            task: None,
            options: in_format(format),
            piped: Arc::default(),
        })
    }

    fn named(entry: &'static Entry, origin: Origin, format: Option<Format>) -> Self {
        Self {
            name: entry.name().to_owned(),
            spec: entry.name().to_owned(),
            entry: Some(entry),
            origin,
            task: Some(entry.task()),
            options: in_format(format),
            piped: Arc::default(),
        }
    }

    fn has(&self, split: Split) -> bool {
        match &self.origin {
            Origin::Generated(_) => true,
            Origin::Files(files) => files.iter().any(|file| file.split == Some(split)),
        }
    }

    fn read_only(&self, split: Option<Split>) -> Result<Contents, Error> {
        let contents = self.read_as_stored(split)?;
        let task = self.task.unwrap_or(contents.task);
        contents.into_task(task).map_err(|source| Error::Task {
            name: self.name().to_owned(),
            source,
        })
    }

    fn read_as_stored(&self, split: Option<Split>) -> Result<Contents, Error> {
        let files = match &self.origin {
            Origin::Generated(sample) => return Ok(sample.built_in(split)),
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
            .map_or_else(|| self.options.read(&paths), Ok)?;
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

fn in_format(format: Option<Format>) -> ReadOptions {
    let mut options = ReadOptions::default();
    options.format = format;
    options
}

/// A data file, and the split that its path names.
#[derive(Debug, Clone)]
pub(crate) struct SplitFile {
    pub(crate) path: PathBuf,
    pub(crate) split: Option<Split>,
}

impl SplitFile {
    /// The data files in and below `folder`, by split.
    pub(crate) fn all_in(folder: &Path) -> Result<Vec<Self>, Error> {
        let mut files: Vec<_> = cvcqa_data::data_files(folder)?
            .into_iter()
            .map(|path| Self {
                split: path.strip_prefix(folder).ok().and_then(split_named_in),
                path,
            })
            .collect();
        files.sort_by_key(|file| (file.split.is_none(), file.split));
        Ok(files)
    }
}

/// The innermost name wins, as in `train-and-test/test.jsonl`. Only whole words count:
/// `mc160.dev.tsv` is in `valid`, and `contest.jsonl` in no split.
fn split_named_in(relative_path: &Path) -> Option<Split> {
    relative_path.iter().rev().find_map(|name| {
        let name = name.to_string_lossy();
        let mut splits = name
            .split(|letter: char| !letter.is_alphabetic())
            .filter_map(|word| word.parse::<Split>().ok());
        let first = splits.next()?;
        splits.all(|other| other == first).then_some(first)
    })
}
