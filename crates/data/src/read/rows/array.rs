//! A JSON array of objects, or objects one after another however they are indented. It is read a
//! record at a time.

use std::io::{self, BufRead, Read};
use std::path::PathBuf;

use serde::Deserialize;
use serde_json::Value;

use super::{Row, Rows};
use crate::Error;
use crate::read::input::{Bytes, Cause, Input, MAX_RECORD_BYTES, check_record_size};
use crate::read::values::into_record;

struct Elements {
    path: PathBuf,
    text: Counted,
    number: usize,
    /// Whether the array stands in an object, as in `{"data": [`, whose other keys do not matter.
    is_wrapped: bool,
    is_open: bool,
    has_ended: bool,
}

struct Counted {
    bytes: Bytes,
    line: usize,
}

pub(super) fn rows(input: Input) -> Rows {
    Box::new(Elements {
        path: input.path().to_owned(),
        is_wrapped: crate::read::detect::wraps_array(&String::from_utf8_lossy(input.head())),
        text: Counted {
            bytes: input.into_reader(),
            line: 1,
        },
        number: 0,
        is_open: false,
        has_ended: false,
    })
}

impl Iterator for Elements {
    type Item = Result<Row, Error>;

    fn next(&mut self) -> Option<Self::Item> {
        let row = self.next_row().inspect_err(|_| self.has_ended = true);
        row.map_err(Error::io(&self.path)).transpose()
    }
}

impl Elements {
    fn next_row(&mut self) -> io::Result<Option<Row>> {
        while !self.has_ended {
            match self.text.bytes.fill_buf()?.first().copied() {
                None if self.is_open => {
                    return Ok(Some(
                        self.last_row(self.text.line, "the array is not closed".into()),
                    ));
                }
                None => break,
                Some(b'[') if !self.is_open => self.is_open = true,
                Some(b']') if self.is_open => {
                    (self.is_open, self.has_ended) = (false, self.is_wrapped)
                }
                Some(byte)
                    if byte == b','
                        || byte.is_ascii_whitespace()
                        || (self.is_wrapped && !self.is_open) => {}
                Some(_) => return self.element().map(Some),
            }
            self.text.read_exact(&mut [0])?;
        }
        Ok(None)
    }

    fn element(&mut self) -> io::Result<Row> {
        let line = self.text.line;
        let mut limited = (&mut self.text).take(MAX_RECORD_BYTES as u64);
        let value = Value::deserialize(&mut serde_json::Deserializer::from_reader(&mut limited));
        let is_over = limited.limit() == 0;
        match value {
            Ok(value) => Ok(self.row(line, into_record(value))),
            Err(error) if error.is_io() => Err(error.into()),
            Err(error) => {
                let over = check_record_size(MAX_RECORD_BYTES + usize::from(is_over)).err();
                let reason = error.to_string();
                let reason = reason.split(" at line").next().unwrap_or_default();
                let cause = format!(
                    "not valid JSON: {reason} at line {}",
                    line + error.line().max(1) - 1
                );
                Ok(self.last_row(line, over.unwrap_or(cause)))
            }
        }
    }

    fn row(&mut self, line: usize, record: Result<crate::read::values::Record, Cause>) -> Row {
        self.number += 1;
        Row {
            line: Some(line),
            ..Row::new("record", self.number, record)
        }
    }

    fn last_row(&mut self, line: usize, cause: Cause) -> Row {
        self.has_ended = true;
        self.row(
            line,
            Err(format!("{cause}; nothing after this can be read")),
        )
    }
}

impl Read for Counted {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.bytes.read(buffer)?;
        self.line += buffer[..count]
            .iter()
            .filter(|&&byte| byte == b'\n')
            .count();
        Ok(count)
    }
}
