//! A file or standard input as UTF-8, however it was packed and encoded.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::Path;

use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE, WINDOWS_1252};
use encoding_rs_io::DecodeReaderBytesBuilder;
use flate2::bufread::MultiGzDecoder;

use crate::page::charset::{SAMPLE_BYTES, guess};

const BUFFER_BYTES: usize = 64 << 10;

pub(super) type Bytes = Box<dyn BufRead + Send>;

/// Whether a path stands for standard input.
pub(super) fn is_standard_input(path: &Path) -> bool {
    path == Path::new("-")
}

pub(super) fn unpacked(path: &Path) -> io::Result<Bytes> {
    let mut bytes = match is_standard_input(path) {
        true => buffered(io::stdin()),
        false => buffered(File::open(path)?),
    };
    Ok(match bytes.fill_buf()?.starts_with(b"\x1f\x8b") {
        true => buffered(MultiGzDecoder::new(bytes)),
        false => bytes,
    })
}

/// The text, and its character set if that was a guess. Bytes that should be UTF-8 and are not
/// pass through, so that the fault can be put down to its record.
pub(super) fn decoded(
    path: &Path,
    mut bytes: Bytes,
    named: Option<&'static Encoding>,
) -> io::Result<(Bytes, Option<&'static Encoding>)> {
    let start = bytes.fill_buf()?;
    let known = match start {
        [1..128, 0, 1..128, 0, ..] => Some(UTF_16LE),
        [0, 1..128, 0, 1..128, ..] => Some(UTF_16BE),
        _ => Encoding::for_bom(start)
            .map(|(encoding, _)| encoding)
            .or(named),
    };
    // A pipe cannot be read twice, so it is judged by what has arrived.
    let encoding = known.unwrap_or_else(|| match !is_standard_input(path) && path.is_file() {
        true => likeliest(&lines_beyond_ascii(path)),
        false => likeliest(
            &start[..start
                .iter()
                .rposition(u8::is_ascii)
                .map_or(0, |last| last + 1)],
        ),
    });
    if encoding == UTF_8 {
        return Ok((bytes, None));
    }
    let decoder = DecodeReaderBytesBuilder::new()
        .encoding(Some(encoding))
        .build(bytes);
    Ok((buffered(decoder), known.is_none().then_some(encoding)))
}

/// A few `£` or `é` among English are too little to go on, and the detector often errs eastwards.
fn likeliest(sample: &[u8]) -> &'static Encoding {
    let beyond_ascii = sample.iter().filter(|byte| !byte.is_ascii()).count();
    let in_runs = sample
        .windows(2)
        .filter(|pair| !pair[0].is_ascii() && !pair[1].is_ascii())
        .count();
    match guess(sample) {
        other if other != UTF_8 && 4 * in_runs < beyond_ascii => WINDOWS_1252,
        encoding => encoding,
    }
}

/// A failure to read is left for the real reading to report.
fn lines_beyond_ascii(path: &Path) -> Vec<u8> {
    let (mut sample, mut bytes) = (Vec::new(), unpacked(path).unwrap_or(Box::new(io::empty())));
    while sample.len() < SAMPLE_BYTES {
        let start = sample.len();
        let Ok(1..) = (&mut bytes)
            .take(SAMPLE_BYTES as u64)
            .read_until(b'\n', &mut sample)
        else {
            break;
        };
        if sample[start..].is_ascii() {
            sample.truncate(start);
        }
    }
    sample
}

fn buffered(reader: impl Read + Send + 'static) -> Bytes {
    Box::new(BufReader::with_capacity(BUFFER_BYTES, reader))
}
