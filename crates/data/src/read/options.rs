//! What a user can say about files that do not speak for themselves.

use std::str::FromStr;

use encoding_rs::Encoding;

use super::columns::{FIELD_NAMES, Field};
use crate::{Error, Format, Label};

/// How files are read. By default everything is detected.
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
    /// What the labels 0, 1 and so on of pairs stand for.
    pub labels: Vec<Label>,
    pub(super) columns: Vec<(Field, Vec<String>)>,
    pub(super) encoding: Option<&'static Encoding>,
}

/// A way to name the right option.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum AnswerForm {
    /// By its place, where the first is 0.
    From0,
    /// By its place, where the first is 1.
    From1,
    /// By its letter, where the first is A.
    Letter,
    /// By its text.
    Text,
}

impl ReadOptions {
    /// Says which column holds a field, as `FIELD=COLUMN`. Several are joined by commas, options
    /// may have several columns, and a field with none is absent.
    pub fn map(mut self, text: &str) -> Result<Self, Error> {
        let unknown = |name| Error::unknown_name("field", name, FIELD_NAMES);
        for (place, part) in text.split(',').enumerate() {
            match (
                part.split_once('='),
                self.columns.last_mut().filter(|_| place > 0),
            ) {
                (Some((name, column)), _) => {
                    let field = Field::named(name).ok_or_else(|| unknown(name))?;
                    self.columns.retain(|(earlier, _)| *earlier != field);
                    let column = (!column.is_empty()).then(|| column.to_owned());
                    self.columns.push((field, Vec::from_iter(column)));
                }
                (None, Some((Field::Options, columns))) => columns.push(part.into()),
                (None, Some((_, columns))) => columns
                    .iter_mut()
                    .for_each(|name| *name += &format!(",{part}")),
                (None, None) => return Err(Error::unknown_name("mapping", part, "FIELD=COLUMN")),
            }
        }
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
