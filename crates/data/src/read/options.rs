//! What a user can say about files that do not speak for themselves.

use std::str::FromStr;

use encoding_rs::Encoding;

use super::columns::Mapping;
use crate::{Error, Format, Label};

/// The options for reading data files. By default everything is detected.
///
/// ```
/// let options = cvcqa_data::ReadOptions::default().map("question=Frage")?.map("options=A,B,C")?;
/// # Ok::<(), cvcqa_data::Error>(())
/// ```
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct ReadOptions {
    /// The files' format.
    pub format: Option<Format>,
    /// How the answers to multiple choice are written.
    pub answers: Option<AnswerForm>,
    /// The labels that the numbers 0, 1 and so on stand for in a file of pairs.
    pub labels: Vec<Label>,
    /// Whether the first row of a table is an example. Its columns are then known by their numbers.
    pub no_header: bool,
    pub(super) mapping: Mapping,
    pub(super) encoding: Option<&'static Encoding>,
}

/// A way to name the right option.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum AnswerForm {
    /// The option's position, counted from 0.
    From0,
    /// The option's position, counted from 1.
    From1,
    /// The option's letter, where the first is A.
    Letter,
    /// The option's text.
    Text,
}

impl ReadOptions {
    /// Says which column holds a field, as `FIELD=COLUMN`. Several are joined by commas, options
    /// may have several columns, and a field with none is absent.
    ///
    /// A column is a name, a number from 1, or a path such as `question.stem`. The field
    /// `questions` names the list in a record that holds several questions.
    pub fn map(mut self, text: &str) -> Result<Self, Error> {
        self.mapping.add(text)?;
        Ok(self)
    }

    /// Names the character set of files that have no byte-order mark, as browsers do.
    pub fn encoding(mut self, name: &str) -> Result<Self, Error> {
        let known = "utf-8, utf-16le, windows-1252, gbk, or another name that browsers know";
        let encoding = Encoding::for_label_no_replacement(name.as_bytes());
        self.encoding = Some(encoding.ok_or_else(|| Error::unknown_name("encoding", name, known))?);
        Ok(self)
    }

    pub(super) fn of(format: Option<Format>) -> Self {
        Self {
            format,
            ..Self::default()
        }
    }
}

impl FromStr for AnswerForm {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self, Error> {
        match name {
            "from-0" => Ok(Self::From0),
            "from-1" => Ok(Self::From1),
            "letter" => Ok(Self::Letter),
            "text" => Ok(Self::Text),
            _ => Err(Error::unknown_name(
                "form of answer",
                name,
                "from-0, from-1, letter, text",
            )),
        }
    }
}
