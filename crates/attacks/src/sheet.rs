//! The review sheet: drafts for a person to edit, accept or reject.

pub(crate) mod cell;
mod review;
mod table;

use std::fmt::Write as _;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use cvcqa_data::SpanExample;

pub(crate) use self::review::read;
use crate::Attack;
use crate::draft::Draft;

const HEADER: [&str; 7] = [
    "id",
    "question",
    "gold answer",
    "fake answer",
    "sentence",
    "verdict",
    "passage",
];

/// Excel spills a cell of over 32,767 UTF-16 units into the rows below. A character may take two.
const MAX_PASSAGE_CHARACTERS: usize = 16_000;

/// Why a review sheet cannot be used.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum SheetError {
    /// The attack adds no sentence of its own making.
    #[error("{attack} drafts no sentences to review; only addsent and addverb do")]
    NoSentences {
        /// The attack that was asked for.
        attack: Attack,
    },
    /// The file could not be read.
    #[error("cannot read the review sheet {}", path.display())]
    Read {
        /// The sheet.
        path: PathBuf,
        /// What the system said.
        source: io::Error,
    },
    /// The file has errors. Each is displayed on a line of its own.
    #[error("{}", listed(path, faults))]
    Faults {
        /// The sheet.
        path: PathBuf,
        /// All of them, in order.
        faults: Vec<SheetFault>,
    },
}

/// One thing wrong with a review sheet.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct SheetFault {
    /// The line of the file on which its row starts, from 1.
    pub line: usize,
    /// What is wrong.
    pub cause: String,
}

pub(crate) fn write<'a>(
    rows: impl Iterator<Item = (&'a SpanExample, &'a Draft)>,
    mut writer: impl Write,
) -> io::Result<()> {
    // Without this mark, Excel reads the file in the system's legacy encoding.
    writer.write_all("\u{feff}".as_bytes())?;
    let mut writer = csv::WriterBuilder::new()
        .terminator(csv::Terminator::CRLF)
        // Programs that also split at semicolons or tabs then leave each cell whole.
        .quote_style(csv::QuoteStyle::Always)
        .from_writer(writer);
    writer.write_record(HEADER).map_err(io_error)?;
    for (example, draft) in rows {
        let mut golds = crate::span::golds(example).unwrap_or_default();
        golds.sort_unstable();
        golds.dedup();
        let passage = match example.passage.char_indices().nth(MAX_PASSAGE_CHARACTERS) {
            Some((end, _)) => format!("{}…", &example.passage[..end]),
            None => example.passage.clone(),
        };
        let cells = [
            &example.id,
            &example.question,
            &golds.join(" | "),
            &draft.fake_answer,
            &draft.sentence,
            "",
            &passage,
        ];
        (writer.write_record(cells.map(cell::guarded))).map_err(io_error)?;
    }
    writer.flush()
}

/// Keeps the error's kind, by which a caller knows a closed pipe.
fn io_error(error: csv::Error) -> io::Error {
    match error.kind() {
        csv::ErrorKind::Io(cause) => io::Error::new(cause.kind(), error),
        _ => error.into(),
    }
}

fn listed(path: &Path, errors: &[SheetFault]) -> String {
    let plural = if errors.len() == 1 { "" } else { "s" };
    let mut list = format!("the review sheet has {} error{plural}:", errors.len());
    for SheetFault { line, cause } in errors {
        let _ = write!(list, "\n{}, line {line}: {cause}", path.display());
    }
    list
}
