//! The flags that say how data is read.

use anyhow::Result;
use cvcqa_data::{Format, ReadOptions, Task};
use cvcqa_engine::Settings;
use serde::{Deserialize, Serialize};

#[derive(clap::Args, Clone, Default)]
pub(crate) struct Reading {
    /// The data's format: jsonl, json, csv, tsv, parquet, mctest, dream, race, squad, multirc, wikiqa or nli [default: detected]
    #[arg(long, help_heading = "Files")]
    pub(crate) format: Option<Format>,
    /// The data's task: choice, span, pair, or select, which also takes the sentences of a span set [default: detected]
    #[arg(long)]
    pub(crate) task: Option<Task>,
    #[command(flatten)]
    pub(crate) layout: Layout,
}

/// These are settings of a run too, under the same names.
#[derive(clap::Args, Clone, Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) struct Layout {
    /// Which column holds a field, as question=Frage or options=A,B,C; repeat the flag for each [default: by their names]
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
    /// Leave faulty records out and count them, where the default is to stop
    #[arg(
        long,
        num_args = 0,
        default_missing_value = "true",
        help_heading = "Files"
    )]
    skip_invalid: Option<bool>,
}

impl Reading {
    /// What is not given here is read as a run read it.
    pub(crate) fn or_that_of(self, run: &Settings) -> Result<Self> {
        let (own, given): (Layout, _) = (
            serde_json::from_value(serde_json::to_value(run)?)?,
            self.layout,
        );
        Ok(Self {
            format: self
                .format
                .or(run.format.as_deref().map(str::parse).transpose()?),
            task: self.task,
            layout: Layout {
                map: given.map.or(own.map),
                answers: given.answers.or(own.answers),
                label_names: given.label_names.or(own.label_names),
                encoding: given.encoding.or(own.encoding),
                skip_invalid: given.skip_invalid.or(own.skip_invalid),
            },
        })
    }

    pub(crate) fn record_in(&self, run: &mut Settings) {
        let layout = self.layout.clone();
        (run.format, run.skip_invalid) = (
            self.format.map(|format| format.to_string()),
            layout.skips_invalid(),
        );
        (run.map, run.answers) = (layout.map, layout.answers);
        (run.label_names, run.encoding) = (layout.label_names, layout.encoding);
    }

    pub(crate) fn options(&self) -> Result<ReadOptions> {
        let Layout {
            map,
            answers,
            label_names,
            encoding,
            ..
        } = &self.layout;
        let options = map
            .iter()
            .flatten()
            .try_fold(ReadOptions::default(), |options, text| options.map(text))?;
        let mut options = encoding
            .iter()
            .try_fold(options, |options, name| options.encoding(name))?;
        (options.format, options.answers) =
            (self.format, answers.as_deref().map(str::parse).transpose()?);
        let labels = label_names.iter().flat_map(|names| names.split(','));
        options.labels = labels.map(str::parse).collect::<Result<_, _>>()?;
        Ok(options)
    }

    /// These flags but for the task, to be given again.
    pub(crate) fn words(&self) -> Vec<String> {
        let Layout {
            map,
            answers,
            label_names,
            encoding,
            ..
        } = &self.layout;
        let format = self.format.map(|format| format.to_string());
        let single = [
            ("format", &format),
            ("answers", answers),
            ("label-names", label_names),
            ("encoding", encoding),
        ];
        let single = single
            .into_iter()
            .filter_map(|(name, value)| Some((name, value.as_ref()?)));
        let all = single.chain(map.iter().flatten().map(|text| ("map", text)));
        let all = all.map(|(name, value)| format!("--{name}={value}"));
        all.chain(self.layout.skips_invalid().then(|| "--skip-invalid".into()))
            .collect()
    }
}

impl Layout {
    pub(crate) const KEYS: [&str; 5] =
        ["map", "answers", "label-names", "encoding", "skip-invalid"];

    pub(crate) fn skips_invalid(&self) -> bool {
        self.skip_invalid == Some(true)
    }
}
