//! A JSON array of objects, or objects one after another however they are indented. It is read a
//! record at a time.

use std::io::{self, BufRead};
use std::path::PathBuf;

use super::lines::leading_id;
use super::{Row, Rows};
use crate::Error;
use crate::read::detect::wraps_array;
use crate::read::input::{Bytes, Cause, Input, MAX_RECORD_BYTES, check_record_size, decode};
use crate::read::values::{Record, into_record, parse_json};

struct Elements {
    path: PathBuf,
    bytes: Bytes,
    /// The line of the next byte.
    line: usize,
    number: usize,
    /// Whether the array stands in an object, as in `{"data": [`, whose other keys do not matter.
    is_wrapped: bool,
    is_open: bool,
    has_ended: bool,
}

pub(super) fn rows(input: Input) -> Rows {
    Box::new(Elements {
        path: input.path().to_owned(),
        is_wrapped: wraps_array(&String::from_utf8_lossy(input.head())),
        bytes: input.into_reader(),
        line: 1,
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
        let mut skipped = 0;
        while !self.has_ended {
            if let Err(cause) = check_record_size(skipped) {
                return Ok(Some(self.last_row(self.line, cause)));
            }
            match self.bytes.fill_buf()?.first().copied() {
                None if self.is_open => {
                    return Ok(Some(
                        self.last_row(self.line, "the array is not closed".into()),
                    ));
                }
                None => break,
                Some(b'[') if !self.is_open => self.is_open = true,
                Some(b']') if self.is_open && self.is_wrapped => {
                    self.is_open = false;
                    // Another such object may follow, if files were joined.
                    self.has_ended = self.read_until_closed(2)?.len() > MAX_RECORD_BYTES;
                    continue;
                }
                Some(b']') if self.is_open => self.is_open = false,
                Some(byte)
                    if byte == b','
                        || byte.is_ascii_whitespace()
                        || (self.is_wrapped && !self.is_open) =>
                {
                    self.line += usize::from(byte == b'\n');
                }
                Some(_) => return self.element().map(Some),
            }
            self.bytes.consume(1);
            skipped += 1;
        }
        Ok(None)
    }

    fn element(&mut self) -> io::Result<Row> {
        let line = self.line;
        let bytes = self.read_until_closed(0)?;
        if let Err(cause) = check_record_size(bytes.len()) {
            let id = leading_id(&String::from_utf8_lossy(&bytes));
            return Ok(Row {
                id,
                ..self.last_row(line, cause)
            });
        }
        let text = match decode(bytes) {
            Ok(text) => text,
            Err(cause) => return Ok(self.row(line, Err(cause))),
        };
        Ok(match parse_json(&text) {
            Ok(value) => self.row(line, into_record(value)),
            Err(error) => {
                let reason = error.to_string();
                let reason = reason.split(" at line").next().unwrap_or_default();
                let cause = format!(
                    "not valid JSON: {reason} at line {}",
                    line + error.line().max(1) - 1
                );
                Row {
                    id: leading_id(&text),
                    ..self.last_row(line, cause)
                }
            }
        })
    }

    /// Reads to the end of a value that is `depth` brackets deep already, or just past the limit.
    fn read_until_closed(&mut self, mut depth: usize) -> io::Result<Vec<u8>> {
        let mut value = Vec::new();
        let mut in_string = false;
        let mut is_escaped = false;
        while value.len() <= MAX_RECORD_BYTES {
            let buffer = self.bytes.fill_buf()?;
            let end = buffer.iter().enumerate().find_map(|(at, &byte)| {
                match byte {
                    _ if is_escaped => is_escaped = false,
                    b'\\' if in_string => is_escaped = true,
                    b'"' => in_string = !in_string,
                    _ if in_string => {}
                    b'{' | b'[' => depth += 1,
                    b'}' | b']' if depth == 1 => return Some(at + 1),
                    b'}' | b']' if depth > 1 => depth -= 1,
                    b',' | b']' | b'\n' if depth == 0 && value.len() + at > 0 => return Some(at),
                    _ => {}
                }
                None
            });
            let is_done = end.is_some() || buffer.is_empty();
            let length = end.unwrap_or(buffer.len());
            value.extend(&buffer[..length]);
            self.bytes.consume(length);
            if is_done {
                break;
            }
        }
        self.line += value.iter().filter(|&&byte| byte == b'\n').count();
        Ok(value)
    }

    fn row(&mut self, line: usize, record: Result<Record, Cause>) -> Row {
        self.number += 1;
        let mut row = Row::new("record", self.number, record);
        row.place = format!("line {line}, {}", row.place);
        row
    }

    fn last_row(&mut self, line: usize, cause: Cause) -> Row {
        self.has_ended = true;
        self.row(
            line,
            Err(format!("{cause}; nothing after this can be read")),
        )
    }
}
