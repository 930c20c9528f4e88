//! Bytes to text.

use std::borrow::Cow;

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE, WINDOWS_1252, X_USER_DEFINED};
use scraper::node::Element;

use super::parse::parse;

/// How far in a declaration is looked for.
const START_BYTES: usize = 64 << 10;
/// How much the detector reads, from the first byte that is not ASCII. It is slow.
pub(crate) const SAMPLE_BYTES: usize = 256 << 10;

/// The start of a file, with at least its ASCII right.
pub(super) fn start(bytes: &[u8]) -> Cow<'_, str> {
    let start = &bytes[..bytes.len().min(START_BYTES)];
    marked(bytes).unwrap_or(WINDOWS_1252).decode(start).0
}

/// The character set that a `meta` element or else an XML declaration names.
pub(super) fn declared(start: &str) -> Option<&'static Encoding> {
    let in_meta = parse(start).ok().and_then(|tree| {
        let mut elements = tree.values().filter_map(|node| node.as_element());
        elements.find_map(named_by_meta)
    });
    let encoding = in_meta.or_else(|| {
        let (declaration, _) = start.trim_start().strip_prefix("<?xml")?.split_once('>')?;
        named_after("encoding", declaration)
    })?;
    // A declaration that could be read as ASCII is not in UTF-16, whatever it says.
    (encoding != X_USER_DEFINED).then(|| encoding.output_encoding())
}

pub(super) fn decode<'a>(bytes: &'a [u8], declared: Option<&'static Encoding>) -> Cow<'a, str> {
    if let Some(encoding) = marked(bytes) {
        return encoding.decode(bytes).0;
    }
    // A page that is saved in another character set keeps its old declaration.
    if let Some(encoding) = declared.filter(|&encoding| encoding != UTF_8) {
        let (text, has_errors) = encoding.decode_without_bom_handling(bytes);
        if !has_errors || str::from_utf8(bytes).is_err() {
            return text;
        }
    }
    guess(bytes).decode_without_bom_handling(bytes).0
}

/// The character set of a text that does not name its own.
pub(crate) fn guess(bytes: &[u8]) -> &'static Encoding {
    if is_mostly_utf8(bytes) {
        return UTF_8;
    }
    let rest = &bytes[Encoding::ascii_valid_up_to(bytes).saturating_sub(16)..];
    let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
    // It is never told of the end, so that a character cut short there rules nothing out.
    detector.feed(&rest[..rest.len().min(SAMPLE_BYTES)], false);
    detector.guess(None, Utf8Detection::Deny)
}

/// The character set that a byte-order mark shows, or a first `<` in two bytes.
fn marked(bytes: &[u8]) -> Option<&'static Encoding> {
    match bytes {
        [b'<', 0, ..] => Some(UTF_16LE),
        [0, b'<', ..] => Some(UTF_16BE),
        _ => Encoding::for_bom(bytes).map(|(encoding, _)| encoding),
    }
}

fn named_by_meta(element: &Element) -> Option<&'static Encoding> {
    if element.name() != "meta" {
        return None;
    }
    if let Some(label) = element.attr("charset") {
        return Encoding::for_label_no_replacement(label.as_bytes());
    }
    let header = element.attr("http-equiv")?;
    named_after("charset", element.attr("content")?)
        .filter(|_| header.eq_ignore_ascii_case("content-type"))
}

fn named_after(key: &str, text: &str) -> Option<&'static Encoding> {
    let text = text.to_ascii_lowercase();
    let value = text.split_once(key)?.1.trim_start().strip_prefix('=')?;
    let mut labels = value.split([' ', '"', '\'', ';', '?']);
    Encoding::for_label_no_replacement(labels.find(|label| !label.is_empty())?.as_bytes())
}

/// A few stray bytes do not make a page another character set's.
fn is_mostly_utf8(bytes: &[u8]) -> bool {
    let (mut good, mut bad) = (0, 0);
    for chunk in bytes.utf8_chunks() {
        good += chunk.valid().matches(|it: char| !it.is_ascii()).count();
        bad += usize::from(!chunk.invalid().is_empty());
    }
    good >= bad
}
