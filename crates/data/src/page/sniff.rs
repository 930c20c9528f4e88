//! Whether a file is HTML, plain text or neither.
//!
//! A file is HTML if it starts with an HTML doctype or `<html`, or ends in `.html`, `.htm`, `.xhtml` or
//! `.shtml`. Otherwise `.txt`, `.text` and `.rst` are plain text, and any other file or pipe is HTML if
//! it starts with markup or closes a common tag.

use std::path::Path;

use super::charset;

const SIGNATURES: &[(&[u8], &str)] = &[
    (b"%PDF-", "a PDF file"),
    (b"\x89PNG", "a PNG image"),
    (b"\xff\xd8\xff", "a JPEG image"),
    (b"GIF87a", "a GIF image"),
    (b"GIF89a", "a GIF image"),
    (b"PK\x03\x04", "a ZIP archive or an office document"),
    (b"\x1f\x8b", "compressed with gzip"),
    (b"{\\rtf", "an RTF document"),
];
const COMMON_TAGS: &[&str] = &[
    "html", "head", "body", "meta", "title", "script", "style", "main", "article", "section",
    "nav", "div", "p", "h1", "h2", "h3", "h4", "h5", "h6", "ul", "ol", "dl", "li", "table", "tr",
    "td", "pre", "img", "br", "hr", "a", "b", "i", "em", "strong", "span", "font",
];

/// What `bytes` are, if they are not text.
pub(super) fn binary(bytes: &[u8]) -> Option<&'static str> {
    let signed = SIGNATURES.iter().find(|(sign, _)| bytes.starts_with(sign));
    signed.map(|&(_, name)| name).or_else(|| {
        // A tenth of random bytes are such, and text may have a stray one.
        let is_control = |character| matches!(character, '\0'..='\x07' | '\x0e'..='\x1a');
        let start = charset::start(bytes);
        let controls = start.matches(is_control).count();
        (controls > 1 && controls * 50 > start.chars().count()).then_some("binary data")
    })
}

/// Whether the file that begins with `start` is HTML.
pub(super) fn is_html(path: &Path, start: &str) -> bool {
    let start = start.trim_start().to_ascii_lowercase();
    if start.starts_with("<!doctype html") || start.starts_with("<html") {
        return true;
    }
    let extension = path.extension().unwrap_or_default().to_ascii_lowercase();
    match extension.to_str() {
        Some("html" | "htm" | "xhtml" | "shtml") => true,
        Some("txt" | "text" | "md" | "rst") => false,
        // Prose may mention a tag, but it seldom starts with one or closes one.
        _ => {
            start.strip_prefix('<').is_some_and(is_common_tag)
                || start.starts_with("<!--")
                || start.starts_with("<?xml")
                || start.split("</").skip(1).any(is_common_tag)
        }
    }
}

fn is_common_tag(rest: &str) -> bool {
    rest.split_once(|end: char| end.is_ascii_whitespace() || matches!(end, '>' | '/'))
        .is_some_and(|(name, _)| COMMON_TAGS.contains(&name))
}
