//! CSV and TSV files, as spreadsheets and scripts write them.

use std::collections::VecDeque;
use std::io::{self, Read};
use std::path::PathBuf;

use regex::bytes::Regex;

use super::{Row, Rows};
use crate::Error;
use crate::read::ReadOptions;
use crate::read::bytes::Bytes;
use crate::read::columns::{is_needed, recognised};
use crate::read::input::{Cause, Input, MAX_RECORD_BYTES, check_record_size, decode};
use crate::read::values::Record;

const DELIMITERS: [u8; 4] = *b",;\t|";
/// How many rows may stand above the header.
const TITLE_ROWS: usize = 30;

/// Where the names of the columns are.
pub(in crate::read) struct Header {
    delimiter: u8,
    /// The byte after it.
    end: usize,
    names: Vec<String>,
}

impl Header {
    /// The first row that has the most known names, under any delimiter; it needs two.
    pub(in crate::read) fn find(head: &[u8], options: &ReadOptions) -> Option<Self> {
        let known = |header: &Self| recognised(&header.names, options);
        // Of those that tie, `min_by_key` keeps the first.
        let best = Self::candidates(head).min_by_key(|header| std::cmp::Reverse(known(header)));
        best.filter(|header| known(header) >= 2)
    }

    fn candidates(head: &[u8]) -> impl Iterator<Item = Self> {
        DELIMITERS.into_iter().flat_map(move |delimiter| {
            let mut reader = reader(delimiter).from_reader(head);
            (0..TITLE_ROWS).map_while(move |_| {
                let mut cells = csv::ByteRecord::new();
                reader
                    .read_byte_record(&mut cells)
                    .ok()
                    .filter(|&is_there| is_there)?;
                let name = |cell| {
                    String::from_utf8_lossy(cell)
                        .trim()
                        .trim_matches('"')
                        .to_owned()
                };
                let end = reader.position().byte() as usize;
                Some(Self {
                    delimiter,
                    end,
                    names: cells.iter().map(name).collect(),
                })
            })
        })
    }
}

pub(super) fn rows(input: Input, options: &ReadOptions) -> Result<Rows, Error> {
    let (path, head) = (input.path().to_owned(), input.head());
    let Some(header) = Header::find(head, options) else {
        let widest =
            Header::candidates(head).min_by_key(|header| std::cmp::Reverse(header.names.len()));
        let names = widest.into_iter().flat_map(|header| header.names).take(20);
        let names: Vec<_> = names.map(|name| format!("{name:.30}")).collect();
        return Err(Error::UnknownColumns {
            path,
            columns: names.join(", "),
        });
    };
    let delimiter = regex::escape(&char::from(header.delimiter).to_string());
    let cell = format!(r#"(?:"(?:[^"]|"")*"|(?:[^"{delimiter}\r\n][^{delimiter}\r\n]*)?)"#);
    let above = &head[..header.end];
    let (line, after_return) = (1 + line_ends(above), above.ends_with(b"\r"));
    let mut bytes = input.into_reader();
    bytes
        .read_exact(&mut vec![0; header.end])
        .map_err(Error::io(&path))?;
    Ok(Box::new(Table {
        path,
        reader: reader(header.delimiter).from_reader(Recorded {
            bytes,
            unparsed: Vec::new(),
        }),
        well_formed: Regex::new(&format!("(?-u)^{cell}(?:{delimiter}{cell})*$"))
            .expect("the pattern is fixed"),
        needed: header
            .names
            .iter()
            .rposition(|name| is_needed(name, options))
            .map_or(0, |last| last + 1),
        header,
        line,
        after_return,
        has_ended: false,
        ready: VecDeque::new(),
    }))
}

fn reader(delimiter: u8) -> csv::ReaderBuilder {
    let mut builder = csv::ReaderBuilder::new();
    builder
        .delimiter(delimiter)
        .has_headers(false)
        .flexible(true);
    builder
}

struct Table {
    path: PathBuf,
    header: Header,
    /// The cells that a row must have. It may lack those after them.
    needed: usize,
    reader: csv::Reader<Recorded>,
    /// The library takes any quoting, and lets a stray mark swallow the rows after it.
    well_formed: Regex,
    /// That of the next byte, and whether a carriage return came before it.
    line: usize,
    after_return: bool,
    has_ended: bool,
    ready: VecDeque<Row>,
}

/// Keeps what the parser has read, and ends the input once that is past the limit.
struct Recorded {
    bytes: Bytes,
    unparsed: Vec<u8>,
}

impl Read for Recorded {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.unparsed.len() > MAX_RECORD_BYTES + "\r\n".len() {
            return Ok(0);
        }
        let count = self.bytes.read(buffer)?;
        self.unparsed.extend(&buffer[..count]);
        Ok(count)
    }
}

impl Iterator for Table {
    type Item = Result<Row, Error>;

    fn next(&mut self) -> Option<Self::Item> {
        while self.ready.is_empty() && !self.has_ended {
            if let Err(cause) = self.read_more() {
                self.has_ended = true;
                return Some(Err(Error::io(&self.path)(io::Error::other(cause))));
            }
        }
        self.ready.pop_front().map(Ok)
    }
}

impl Table {
    fn read_more(&mut self) -> csv::Result<()> {
        let (start, mut cells) = (self.reader.position().byte(), csv::ByteRecord::new());
        self.has_ended = !self.reader.read_byte_record(&mut cells)?;
        let length = (self.reader.position().byte() - start) as usize;
        let raw: Vec<_> = self.reader.get_mut().unparsed.drain(..length).collect();
        let raw = raw
            .strip_prefix(b"\n")
            .filter(|_| self.after_return)
            .unwrap_or(&raw);
        let is_text = |byte: &u8| !b"\r\n".contains(byte);
        let first = raw.iter().position(is_text).unwrap_or(raw.len());
        let text = &raw[first..raw.iter().rposition(is_text).map_or(first, |last| last + 1)];
        let line = self.line + line_ends(&raw[..first]);
        (self.line, self.after_return) = (self.line + line_ends(raw), raw.ends_with(b"\r"));

        let (is_tsv, width) = (self.header.delimiter == b'\t', self.header.names.len());
        let lines = || {
            text.split(|&byte| byte == b'\n')
                .map(|line| line.strip_suffix(b"\r").unwrap_or(line))
        };
        let are_rows = lines().count() > 1 && lines().all(|line| tabbed(line).count() == width);
        let is_well_formed = self.well_formed.is_match(text);
        if let Err(cause) = check_record_size(text.len()) {
            self.has_ended = true;
            self.ready.push_back(Row::new(
                "line",
                line,
                Err(format!("{cause}; nothing after this can be read")),
            ));
        } else if is_tsv && (are_rows || !is_well_formed) {
            // Many scripts write tabs between texts, and quote nothing.
            (line..)
                .zip(lines())
                .for_each(|(line, text)| self.add(line, tabbed(text)));
        } else if is_well_formed {
            self.add(line, cells.iter());
        } else {
            let cause = format!(
                "a quotation mark is not closed, or not doubled inside its cell; the row ends at line {}",
                line + line_ends(text)
            );
            self.ready.push_back(Row::new("line", line, Err(cause)));
        }
        Ok(())
    }

    fn add<'a>(&mut self, line: usize, cells: impl Iterator<Item = &'a [u8]>) {
        let cells: Result<Vec<_>, _> = cells.map(|cell| decode(cell.to_vec())).collect();
        let record = cells.and_then(|cells| self.record(cells)).transpose();
        self.ready
            .extend(record.map(|record| Row::new("line", line, record)));
    }

    /// `None` for a blank row, and for the header that files have at each joint if they were joined.
    fn record(&self, cells: Vec<String>) -> Result<Option<Record>, Cause> {
        let names = &self.header.names;
        let is_name =
            |(cell, name): (&String, &String)| cell.trim_start_matches('\u{feff}').trim() == name;
        let Some(last) = cells.iter().rposition(|cell| !cell.trim().is_empty()) else {
            return Ok(None);
        };
        if cells.len() == names.len() && cells.iter().zip(names).all(is_name) {
            return Ok(None);
        }
        if last >= names.len() || cells.len() < self.needed {
            return Err(format!(
                "the header has {} cells, and this row has {}",
                names.len(),
                cells.len()
            ));
        }
        let mut record = Record::new();
        for (name, cell) in names
            .iter()
            .zip(cells.into_iter().chain(std::iter::repeat(String::new())))
        {
            if record.insert(name.clone(), cell.into()).is_some()
                && recognised(&[name], &ReadOptions::default()) > 0
            {
                return Err(format!("two columns are called `{name}`"));
            }
        }
        Ok(Some(record))
    }
}

fn tabbed(line: &[u8]) -> impl Iterator<Item = &[u8]> {
    line.split(|&byte| byte == b'\t')
}

fn line_ends(text: &[u8]) -> usize {
    let ends = text.iter().filter(|byte| b"\r\n".contains(byte)).count();
    ends - text.windows(2).filter(|pair| pair == b"\r\n").count()
}
