//! The flags that say which examples to read, and how.

use std::num::NonZeroUsize;

use anyhow::Result;
use cvcqa::{ConfigOverrides, Data, ReadSettings, SplitName};
use cvcqa_data::{Format, Task};
use serde::{Deserialize, Serialize};

/// Which examples of a data set to take.
#[derive(clap::Args, Clone, Default)]
pub(crate) struct SplitArgs {
    /// train, valid, dev or test [default: test, else dev, or the whole of data that has no splits]
    #[arg(long)]
    pub(crate) split: Option<SplitName>,
    /// Take a seeded sample of this many examples
    #[arg(long, value_name = "N")]
    pub(crate) limit: Option<NonZeroUsize>,
    #[command(flatten)]
    pub(crate) reading: ReadArgs,
}

#[derive(clap::Args, Clone, Default)]
pub(crate) struct ReadArgs {
    /// The data's format: jsonl, json, csv, tsv, parquet, xlsx, mctest, dream, race, squad, multirc, wikiqa or nli [default: detected]
    #[arg(long, help_heading = "Files")]
    pub(crate) format: Option<Format>,
    /// The data's task: choice, span, pair, or select, which also takes the sentences of a span set [default: detected]
    #[arg(long)]
    pub(crate) task: Option<Task>,
    #[command(flatten)]
    pub(crate) layout: Layout,
}

/// The flags that describe a file's layout. They are settings of a run too, under the same names.
#[derive(clap::Args, Clone, Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) struct Layout {
    /// The column of a field, by name, number from 1 or path, as in question=Frage, options=3,4,5 or question=question.stem; questions=PATH names a list of questions in each record; repeat the flag for each [default: by their names]
    #[arg(long, value_name = "FIELD=COLUMN", help_heading = "Files")]
    map: Option<Vec<String>>,
    /// How the right option is named [default: as the whole file shows]
    #[arg(long, value_name = "FORM", value_parser = ["from-0", "from-1", "letter", "text"], help_heading = "Files")]
    answers: Option<String>,
    /// What the labels 0, 1 and 2 of pairs stand for [default: entailment,neutral,contradiction]
    #[arg(long, value_name = "NAMES", help_heading = "Files")]
    label_names: Option<String>,
    /// The files' character set, such as windows-1252 or gbk [default: detected]
    #[arg(long, value_name = "NAME", help_heading = "Files")]
    encoding: Option<String>,
    /// The first row of a table is an example too; --map then names columns by number
    #[arg(
        long,
        num_args = 0,
        default_missing_value = "true",
        help_heading = "Files"
    )]
    #[serde(skip_serializing_if = "Option::is_none")]
    no_header: Option<bool>,
    /// Leave invalid records out and count them, where the default is to stop
    #[arg(
        long,
        num_args = 0,
        default_missing_value = "true",
        help_heading = "Files"
    )]
    skip_invalid: Option<bool>,
}

impl SplitArgs {
    pub(crate) fn open(&self, name: &str) -> Result<Data> {
        Ok(self.apply(self.reading.open(name)?))
    }

    pub(crate) fn apply(&self, data: Data) -> Data {
        let data = self.split.into_iter().fold(data, Data::split);
        self.limit
            .map(usize::from)
            .into_iter()
            .fold(data, Data::limit)
    }
}

impl ReadArgs {
    pub(crate) fn open(&self, name: &str) -> Result<Data> {
        Ok(Data::open(name, &self.settings()?)?)
    }

    pub(crate) fn settings(&self) -> Result<ReadSettings> {
        let overrides = ConfigOverrides::default().with_all(&self.layout);
        let overrides = overrides
            .with("format", self.format)
            .with("task", self.task);
        Ok(overrides.apply(ReadSettings::default())?)
    }
}

impl Layout {
    pub(crate) const KEYS: [&str; 6] = [
        "map",
        "answers",
        "label-names",
        "encoding",
        "no-header",
        "skip-invalid",
    ];
}
