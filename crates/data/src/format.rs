//! The file formats that can be read.

use std::{fmt, str::FromStr};

use serde::{Deserialize, Serialize};

use crate::Error;

pub(crate) const FORMAT_NAMES: &str =
    "jsonl, json, csv, tsv, xlsx, parquet, mctest, dream, race, squad, multirc, wikiqa, nli";

/// How a file lays out its examples.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Format {
    /// One JSON object on each line: cvcqa's own format, and ComQA's.
    #[serde(rename = "jsonl")]
    JsonLines,
    /// One JSON array of the objects that JSON lines would hold.
    Json,
    /// A header and then a record in each row, with commas, semicolons, tabs or bars.
    #[serde(alias = "tsv")]
    Csv,
    /// A Parquet table with a record in each row.
    Parquet,
    /// A `.tsv` file of stories, with the answers in an `.ans` file beside it.
    Mctest,
    /// One JSON array of dialogues.
    Dream,
    /// One JSON object in each file, holding a passage and its questions.
    Race,
    /// One JSON object of articles, paragraphs and questions, as in SQuAD 1.1 and 2.0.
    Squad,
    /// One JSON object of paragraphs, whose questions list the sentences that they use.
    Multirc,
    /// A question, a sentence and a label on each line, with tabs between them.
    Wikiqa,
    /// A header and then a pair of sentences on each line, with tabs, as in MNLI, GLUE and HANS.
    Nli,
    /// An Excel workbook, with a header and then a record in each row of one sheet.
    Xlsx,
}

impl fmt::Display for Format {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(match self {
            Self::JsonLines => "jsonl",
            Self::Json => "json",
            Self::Csv => "csv",
            Self::Parquet => "parquet",
            Self::Mctest => "mctest",
            Self::Dream => "dream",
            Self::Race => "race",
            Self::Squad => "squad",
            Self::Multirc => "multirc",
            Self::Wikiqa => "wikiqa",
            Self::Nli => "nli",
            Self::Xlsx => "xlsx",
        })
    }
}

impl FromStr for Format {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self, Error> {
        match name.to_ascii_lowercase().as_str() {
            "jsonl" | "comqa" => Ok(Self::JsonLines),
            "json" => Ok(Self::Json),
            "csv" | "tsv" => Ok(Self::Csv),
            "parquet" => Ok(Self::Parquet),
            "mctest" => Ok(Self::Mctest),
            "dream" => Ok(Self::Dream),
            "race" => Ok(Self::Race),
            "squad" => Ok(Self::Squad),
            "multirc" => Ok(Self::Multirc),
            "wikiqa" => Ok(Self::Wikiqa),
            "xlsx" => Ok(Self::Xlsx),
            "nli" => Ok(Self::Nli),
            _ => Err(Error::unknown_name("format", name, FORMAT_NAMES)),
        }
    }
}
