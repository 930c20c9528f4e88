//! The character set of a data file, a review sheet or a page.

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE};

/// How much the detector reads after the first byte that is not ASCII, since it is slow.
const SAMPLE_BYTES: usize = 256 << 10;

/// The character set of the text that begins with `start`: the one that its first bytes show, or
/// the one that was `named`, or the guess of chardetng, which favours those used in `country`.
pub(crate) fn of(
    start: &[u8],
    named: Option<&'static Encoding>,
    country: Option<&[u8]>,
) -> &'static Encoding {
    let marked = match start {
        [1..128, 0, 1..128, 0, ..] => Some(UTF_16LE),
        [0, 1..128, 0, 1..128, ..] => Some(UTF_16BE),
        _ => Encoding::for_bom(start).map(|(encoding, _)| encoding),
    };
    marked.or(named).unwrap_or_else(|| {
        let end = Encoding::ascii_valid_up_to(start) + SAMPLE_BYTES;
        let sample = &start[..end.min(start.len())];
        // The detector would rule UTF-8 out for a single damaged byte.
        let text = String::from_utf8_lossy(sample);
        let damaged = text.matches(char::REPLACEMENT_CHARACTER).count();
        if text.chars().filter(|it| !it.is_ascii()).count() > 2 * damaged {
            return UTF_8;
        }
        let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
        detector.feed(sample, false);
        detector.guess(country, Utf8Detection::Allow)
    })
}
