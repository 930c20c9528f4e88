//! Bytes to records of text, never holding more of a record than its limit.
//!
//! A character set that is not UTF-8 or UTF-16 is guessed from the first 16 MiB of a file, or from the
//! first lines of a pipe. The guess favours Windows-1252 over other Latin ones. A line of more than 80
//! MiB ends the read.

use std::{
    fs::File,
    io::{self, BufRead, BufReader, Chain, Cursor, Read},
    path::{Path, PathBuf},
};

use encoding_rs::{Encoding, UTF_8};
use encoding_rs_io::DecodeReaderBytesBuilder;
use flate2::bufread::MultiGzDecoder;

use crate::{Error, charset};

pub(super) const MAX_RECORD_BYTES: usize = 16 << 20;
/// How far past the limit the end of a line is looked for. The line may have none.
const MAX_SKIPPED_BYTES: usize = 4 * MAX_RECORD_BYTES;
/// The limit for a gzipped file or a pipe that must be held whole. Its size cannot be seen ahead.
const MAX_UNPACKED_BYTES: usize = 256 << 20;
/// How much of a file its format is detected from.
const HEAD_BYTES: usize = 64 << 10;
pub(super) const ZIP_MARK: &[u8] = b"PK\x03\x04";
/// The start of an `.xls` file, or of an encrypted workbook.
pub(super) const OLD_OFFICE_MARK: &[u8] = b"\xd0\xcf\x11\xe0";
const UTF8_MARK: &[u8] = b"\xef\xbb\xbf";

pub(super) type Bytes = Box<dyn BufRead + Send>;

/// Why a record is left out, in words for the user.
pub(super) type Cause = String;

/// An open file, unpacked, as UTF-8 and past its byte-order mark.
pub(super) struct Input {
    path: PathBuf,
    // The head is chained on rather than sought back to, so that a pipe can be read.
    reader: Chain<Cursor<Vec<u8>>, Bytes>,
    is_blank: bool,
    /// Whether it is neither gzipped nor a pipe.
    is_plain_file: bool,
    /// Whether reading has stopped in a line that seems endless.
    has_given_up: bool,
    /// A carriage return in the files of old Macs.
    line_end: u8,
    /// Its character set, if that was a guess.
    pub(super) guessed: Option<&'static Encoding>,
}

/// A line that is not blank, without its ending.
pub(super) struct Line {
    /// From 1, counting blank lines.
    pub(super) number: usize,
    pub(super) text: Result<String, Cause>,
}

/// Opens a file, or `-` for standard input. Bytes that should be UTF-8 and are not pass through,
/// so that the error can name their record.
pub(super) fn open(path: &Path, named: Option<&'static Encoding>) -> io::Result<Input> {
    let is_standard_input = path == Path::new("-");
    let is_file = !is_standard_input && path.is_file();
    let mut reader = if is_standard_input {
        buffered(io::stdin())
    } else {
        buffered(File::open(path)?)
    };
    let is_gzipped = reader.fill_buf()?.starts_with(b"\x1f\x8b");
    if is_gzipped {
        reader = buffered(MultiGzDecoder::new(reader));
    }
    let mut guessed = None;
    let arrived = reader.fill_buf()?;
    if ![b"PAR1", ZIP_MARK, OLD_OFFICE_MARK]
        .iter()
        .any(|mark| arrived.starts_with(mark))
    {
        // A pipe is judged by what has arrived, since its writer may be waiting for an answer.
        let length = if is_file {
            MAX_RECORD_BYTES
        } else {
            arrived.len()
        };
        let mut start = Vec::new();
        (&mut reader).take(length as u64).read_to_end(&mut start)?;
        // With no country, the detector takes `£5` in an English table for the Polish `Ł5`.
        let encoding = charset::of(&start, named, Some(b"uk"));
        guessed = Some(encoding).filter(|it| named.is_none() && it.output_encoding() != UTF_8);
        reader = Box::new(Cursor::new(start).chain(reader));
        if encoding != UTF_8 {
            reader = buffered(
                DecodeReaderBytesBuilder::new()
                    .encoding(Some(encoding))
                    .build(reader),
            );
        }
    }
    let mut head = Vec::new();
    let mut start = (&mut reader).take(HEAD_BYTES as u64);
    while start.read_until(b'\n', &mut head)? > 0 && (is_file || !is_object(&head)) {}
    let is_whole = head.len() < HEAD_BYTES;
    if head.starts_with(UTF8_MARK) {
        head.drain(..UTF8_MARK.len());
    }
    let is_old_mac = head.trim_ascii_end().contains(&b'\r') && !head.contains(&b'\n');
    Ok(Input {
        path: path.to_owned(),
        is_blank: is_whole && head.trim_ascii().is_empty(),
        line_end: if is_old_mac { b'\r' } else { b'\n' },
        reader: Cursor::new(head).chain(reader),
        is_plain_file: is_file && !is_gzipped,
        has_given_up: false,
        guessed,
    })
}

fn buffered(reader: impl Read + Send + 'static) -> Bytes {
    Box::new(BufReader::with_capacity(HEAD_BYTES, reader))
}

fn is_object(text: &[u8]) -> bool {
    let text = text.strip_prefix(UTF8_MARK).unwrap_or(text).trim_ascii();
    text.starts_with(b"{") && text.ends_with(b"}")
}

impl Input {
    /// Text that is already in memory. `name` stands for its file in messages.
    pub(super) fn of_text(name: &Path, text: &str) -> Self {
        let text = text.trim_start_matches('\u{feff}');
        let (head, rest) = text.as_bytes().split_at(text.len().min(HEAD_BYTES));
        let rest: Bytes = Box::new(Cursor::new(rest.to_vec()));
        Self {
            path: name.to_owned(),
            reader: Cursor::new(head.to_vec()).chain(rest),
            is_blank: text.trim_ascii().is_empty(),
            is_plain_file: false,
            has_given_up: false,
            line_end: b'\n',
            guessed: None,
        }
    }

    pub(super) fn path(&self) -> &Path {
        &self.path
    }

    pub(super) fn head(&self) -> &[u8] {
        self.reader.get_ref().0.get_ref()
    }

    pub(super) fn is_zip(&self) -> bool {
        self.head().starts_with(ZIP_MARK)
    }

    #[cfg(feature = "parquet")]
    pub(super) fn is_plain_file(&self) -> bool {
        self.is_plain_file
    }

    pub(super) fn starts_with_long_line(&self) -> bool {
        self.head().len() + UTF8_MARK.len() >= HEAD_BYTES && !self.head().contains(&self.line_end)
    }

    pub(super) fn is_blank(&self) -> bool {
        self.is_blank
    }

    pub(super) fn into_reader(self) -> Bytes {
        Box::new(self.reader)
    }

    /// The whole file, which holds many records.
    pub(super) fn into_text(self) -> Result<Result<String, Cause>, Error> {
        Ok(decode(self.into_bytes()?))
    }

    /// The whole file, which is one record.
    pub(super) fn into_record(mut self) -> Result<Result<String, Cause>, Error> {
        let bytes = self.read_up_to(MAX_RECORD_BYTES + 1)?;
        Ok(check_record_size(bytes.len()).and_then(|()| decode(bytes)))
    }

    pub(super) fn into_lines(mut self) -> impl Iterator<Item = Result<Line, Error>> {
        let (mut number, mut has_failed) = (0, false);
        std::iter::from_fn(move || {
            while !has_failed && !self.has_given_up {
                number += 1;
                match self.next_line().transpose()? {
                    Ok(Ok(text)) if text.trim().is_empty() => {}
                    Ok(text) => return Some(Ok(Line { number, text })),
                    Err(source) => {
                        has_failed = true;
                        return Some(Err(Error::io(&self.path)(source)));
                    }
                }
            }
            None
        })
    }

    pub(super) fn into_bytes(mut self) -> Result<Vec<u8>, Error> {
        let limit = if self.is_plain_file {
            usize::MAX
        } else {
            MAX_UNPACKED_BYTES
        };
        let bytes = self.read_up_to(limit)?;
        if !self.read_up_to(1)?.is_empty() {
            return Err(Error::io(&self.path)(io::Error::other(format!(
                "it is over the limit of {} MiB for a gzipped file or a pipe that must be read whole; save it as a plain file",
                MAX_UNPACKED_BYTES >> 20
            ))));
        }
        Ok(bytes)
    }

    fn read_up_to(&mut self, limit: usize) -> Result<Vec<u8>, Error> {
        let mut bytes = Vec::new();
        (&mut self.reader)
            .take(limit as u64)
            .read_to_end(&mut bytes)
            .map_err(Error::io(&self.path))?;
        Ok(bytes)
    }

    fn next_line(&mut self) -> io::Result<Option<Result<String, Cause>>> {
        let mut bytes = Vec::new();
        let room = (MAX_RECORD_BYTES + "\r\n".len()) as u64;
        if (&mut self.reader)
            .take(room)
            .read_until(self.line_end, &mut bytes)?
            == 0
        {
            return Ok(None);
        }
        if bytes.pop_if(|byte| *byte == self.line_end).is_none() {
            let mut rest = (&mut self.reader).take(MAX_SKIPPED_BYTES as u64);
            self.has_given_up = rest.skip_until(self.line_end)? == MAX_SKIPPED_BYTES;
        }
        if self.has_given_up {
            let cause = check_record_size(bytes.len()).err().unwrap_or_default();
            return Ok(Some(Err(format!(
                "{cause}; nothing after this can be read"
            ))));
        }
        bytes.pop_if(|byte| *byte == b'\r');
        Ok(Some(
            check_record_size(bytes.len()).and_then(|()| decode(bytes)),
        ))
    }
}

pub(super) fn check_record_size(bytes: usize) -> Result<(), Cause> {
    if bytes > MAX_RECORD_BYTES {
        return Err(format!(
            "the record is over the limit of {} MiB",
            MAX_RECORD_BYTES >> 20
        ));
    }
    Ok(())
}

pub(super) fn decode(bytes: Vec<u8>) -> Result<String, Cause> {
    String::from_utf8(bytes).map_err(|error| {
        let position = error.utf8_error().valid_up_to() + 1;
        format!("byte {position} is not UTF-8; save the file as UTF-8, or name its character set with --encoding")
    })
}
