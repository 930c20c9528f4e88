//! The character set that a page declares.
//!
//! A byte-order mark wins. Next comes a `meta` element or an XML declaration, unless it names Unicode
//! or the page is valid UTF-8 that is not all ASCII. Next comes UTF-8, if only a few bytes are invalid,
//! and last the guess of chardetng, Firefox's detector.

use std::borrow::Cow;
use std::sync::LazyLock;

use encoding_rs::{Encoding, UTF_8, WINDOWS_1252, X_USER_DEFINED};
use regex::Regex;

/// How far into a page its declaration is looked for.
const START_BYTES: usize = 64 << 10;

/// The start of a file, with at least its ASCII right.
pub(super) fn start(bytes: &[u8]) -> Cow<'_, str> {
    let start = &bytes[..bytes.len().min(START_BYTES)];
    let encoding = crate::charset::of(start, Some(WINDOWS_1252), None);
    encoding.decode(start).0
}

/// The first character set other than Unicode that a `meta` element or an XML declaration names.
pub(super) fn declared(start: &str) -> Option<&'static Encoding> {
    static DECLARATION: LazyLock<Regex> = LazyLock::new(|| {
        let pattern = r#"(?is)<!--.*?-->|<(?:meta\s[^>]*?charset|\?xml\s[^>]*?encoding)\s*=["'\s]*([a-z0-9_:.-]+)"#;
        Regex::new(pattern).expect("the pattern is fixed")
    });
    DECLARATION
        .captures_iter(start)
        .filter_map(|found| Encoding::for_label_no_replacement(found.get(1)?.as_str().as_bytes()))
        .find(|&encoding| encoding.output_encoding() != UTF_8 && encoding != X_USER_DEFINED)
}

pub(super) fn decode<'a>(bytes: &'a [u8], declared: Option<&'static Encoding>) -> Cow<'a, str> {
    // A page that was saved again as UTF-8 keeps its old declaration.
    let declared = declared.filter(|_| bytes.is_ascii() || str::from_utf8(bytes).is_err());
    crate::charset::of(bytes, declared, None).decode(bytes).0
}
