//! The cells of CSV and TSV files, as spreadsheets and scripts write them.
//!
//! In a TSV file, a row whose quotation marks are not those of CSV is taken to have no quoting.

use std::collections::VecDeque;
use std::io::{self, Read};
use std::path::Path;

use csv::ByteRecord;
use encoding_rs::UTF_8;
use regex::bytes::Regex;

use super::input::{self, Bytes, Cause, Input, MAX_RECORD_BYTES, check_record_size};

pub(super) const DELIMITERS: [u8; 4] = *b",;\t|";
/// How many rows may stand above the header.
pub(super) const TITLE_ROWS: usize = 30;

/// The line on which a row starts, and its cells or what is wrong with it.
type Cells<T> = (usize, Result<T, Cause>);

/// Reads the non-blank rows of a Unicode CSV file, starting at the row that has most of `columns`.
///
/// This serves the review sheets of `cvcqa-attacks`, and is not part of the public API.
#[doc(hidden)]
pub fn read_csv(path: &Path, columns: &[&str]) -> io::Result<Vec<Cells<Vec<String>>>> {
    let input = input::open(path, Some(UTF_8))?;
    if input.is_zip() {
        return Ok(vec![(
            1,
            Err("this is a workbook; save it as \"CSV UTF-8\"".into()),
        )]);
    }
    let is_known = |name: &&String| columns.iter().any(|it| it.eq_ignore_ascii_case(name));
    let Some(header) = Header::best(input.head(), |names| names.iter().filter(is_known).count())
    else {
        return Ok(Vec::new());
    };
    let mut rows = vec![(header.line, Ok(header.names.clone()))];
    for row in Reader::new(input, header.delimiter, header.end, header.names.len())? {
        let (line, cells) = row?;
        let cells = cells.and_then(|cells| {
            let cells = csv::StringRecord::from_byte_record(cells)
                .or(Err("the text is not UTF-8; save it as \"CSV UTF-8\""))?;
            Ok(cells.iter().map(String::from).collect())
        });
        rows.push((line, cells));
    }
    Ok(rows)
}

/// A row that may name the columns.
pub(super) struct Header {
    pub(super) names: Vec<String>,
    line: usize,
    pub(super) delimiter: u8,
    /// The byte after it.
    pub(super) end: usize,
}

impl Header {
    /// The first of the rows with the highest score, under any delimiter.
    pub(super) fn best(head: &[u8], score: impl Fn(&[String]) -> usize) -> Option<Self> {
        let candidates = DELIMITERS
            .into_iter()
            .flat_map(|delimiter| Self::candidates(head, delimiter));
        candidates.min_by_key(|header| std::cmp::Reverse(score(&header.names)))
    }

    pub(super) fn candidates(head: &[u8], delimiter: u8) -> impl Iterator<Item = Self> {
        let mut parser = parser(delimiter, head);
        let mut cells = ByteRecord::new();
        (0..TITLE_ROWS).map_while(move |_| {
            parser.read_byte_record(&mut cells).ok()?.then_some(())?;
            let end = parser.position().byte() as usize;
            Some(Self {
                names: cells
                    .iter()
                    .map(|cell| {
                        String::from_utf8_lossy(cell)
                            .trim()
                            .trim_matches('"')
                            .to_owned()
                    })
                    .collect(),
                line: 1 + line_ends(head[..end].trim_ascii_end()),
                delimiter,
                end,
            })
        })
    }
}

/// The rows below a header that are not blank.
pub(super) struct Reader {
    parser: csv::Reader<Recorded>,
    /// The library takes any quoting, and lets a stray mark swallow the rows after it.
    well_formed: Regex,
    is_tsv: bool,
    width: usize,
    /// The line of the next byte.
    line: usize,
    after_return: bool,
    has_ended: bool,
    ready: VecDeque<Cells<ByteRecord>>,
}

impl Reader {
    /// Reads from the byte `start`, in a table of `width` columns.
    pub(super) fn new(input: Input, delimiter: u8, start: usize, width: usize) -> io::Result<Self> {
        let mark = regex::escape(&char::from(delimiter).to_string());
        let cell = format!(r#"(?:"(?:[^"]|"")*"|(?:[^"{mark}\r\n][^{mark}\r\n]*)?)"#);
        let mut bytes = input.into_reader();
        let mut above = vec![0; start];
        bytes.read_exact(&mut above)?;
        let unparsed = Vec::new();
        Ok(Self {
            parser: parser(delimiter, Recorded { bytes, unparsed }),
            well_formed: Regex::new(&format!("(?-u)^{cell}(?:{mark}{cell})*$"))
                .expect("the pattern is fixed"),
            is_tsv: delimiter == b'\t',
            width,
            line: 1 + line_ends(&above),
            after_return: above.ends_with(b"\r"),
            has_ended: false,
            ready: VecDeque::new(),
        })
    }

    fn read_more(&mut self) -> io::Result<()> {
        let start = self.parser.position().byte();
        let mut cells = ByteRecord::new();
        self.has_ended = !self.parser.read_byte_record(&mut cells)?;
        let length = (self.parser.position().byte() - start) as usize;
        let raw: Vec<_> = self.parser.get_mut().unparsed.drain(..length).collect();
        let raw = raw
            .strip_prefix(b"\n")
            .filter(|_| self.after_return)
            .unwrap_or(&raw);
        let is_text = |byte: &u8| !b"\r\n".contains(byte);
        let first = raw.iter().position(is_text).unwrap_or(raw.len());
        let text = &raw[first..raw.iter().rposition(is_text).map_or(first, |last| last + 1)];
        let line = self.line + line_ends(&raw[..first]);
        self.line += line_ends(raw);
        self.after_return = raw.ends_with(b"\r");

        let lines = || {
            text.split(|&byte| byte == b'\n')
                .map(|line| line.strip_suffix(b"\r").unwrap_or(line))
        };
        let are_rows = lines().count() > 1 && lines().all(|it| tabbed(it).count() == self.width);
        let is_well_formed = self.well_formed.is_match(text);
        if let Err(cause) = check_record_size(text.len()) {
            self.has_ended = true;
            let cause = format!("{cause}; nothing after this can be read");
            self.ready.push_back((line, Err(cause)));
        } else if self.is_tsv && (are_rows || !is_well_formed) {
            // Many scripts write tabs between texts, and quote nothing.
            for (line, text) in (line..).zip(lines()) {
                self.add(line, tabbed(text).collect());
            }
        } else if is_well_formed {
            self.add(line, cells);
        } else {
            let cause = format!(
                "a quotation mark is not closed, or not doubled inside its cell; the row ends at line {}",
                line + line_ends(text)
            );
            self.ready.push_back((line, Err(cause)));
        }
        Ok(())
    }

    fn add(&mut self, line: usize, cells: ByteRecord) {
        if !String::from_utf8_lossy(cells.as_slice()).trim().is_empty() {
            self.ready.push_back((line, Ok(cells)));
        }
    }
}

impl Iterator for Reader {
    type Item = io::Result<Cells<ByteRecord>>;

    fn next(&mut self) -> Option<Self::Item> {
        while self.ready.is_empty() && !self.has_ended {
            if let Err(error) = self.read_more() {
                self.has_ended = true;
                return Some(Err(error));
            }
        }
        self.ready.pop_front().map(Ok)
    }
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

fn parser<R: Read>(delimiter: u8, bytes: R) -> csv::Reader<R> {
    let mut builder = csv::ReaderBuilder::new();
    builder.delimiter(delimiter).has_headers(false);
    builder.flexible(true).from_reader(bytes)
}

fn tabbed(line: &[u8]) -> impl Iterator<Item = &[u8]> {
    line.split(|&byte| byte == b'\t')
}

fn line_ends(text: &[u8]) -> usize {
    let ends = text.iter().filter(|byte| b"\r\n".contains(byte)).count();
    ends - text.windows(2).filter(|pair| pair == b"\r\n").count()
}
