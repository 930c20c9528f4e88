//! Telling a file's format from its name and first bytes.

use std::path::Path;

use super::{mctest, pairs, wikiqa};
use crate::Format;

pub(super) fn format(path: &Path, head: &[u8]) -> Option<Format> {
    let head = String::from_utf8_lossy(head);
    let head = head.trim_start();
    let first_line = head.lines().next().unwrap_or_default();
    let has_key = |key: &str| {
        let quoted = format!("\"{key}\"");
        let mut after_each = head.split(&quoted).skip(1);
        after_each.any(|rest| rest.trim_start().starts_with(':'))
    };
    let is_object = head.starts_with('{');
    let is_ours = has_key("passage") || has_key("nodes");
    let is_array_of_arrays = head
        .strip_prefix('[')
        .is_some_and(|rest| rest.trim_start().starts_with(['[', ']']));

    if matches!(extension(path).as_str(), "jsonl" | "ndjson") {
        Some(Format::JsonLines)
    } else if is_array_of_arrays {
        Some(Format::Dream)
    } else if is_object && has_key("data") && has_key("paragraphs") && !is_ours {
        Some(Format::Squad)
    } else if is_object && has_key("data") && has_key("paragraph") && !is_ours {
        Some(Format::Multirc)
    } else if is_object && has_key("article") && has_key("questions") {
        Some(Format::Race)
    } else if is_named_like_race(path) && !is_ours {
        // Even a damaged file is then reported as a record among the others.
        Some(Format::Race)
    } else if is_object {
        // A lone brace opens an indented document, not a line of JSON.
        (first_line.trim_end() != "{").then_some(Format::JsonLines)
    } else if pairs::is_header(first_line) {
        Some(Format::Nli)
    } else if wikiqa::is_in(path, head) {
        Some(Format::Wikiqa)
    } else if extension(path) == "tsv" || first_line.split('\t').count() == mctest::FIELDS {
        Some(Format::Mctest)
    } else {
        None
    }
}

pub(super) fn extension(path: &Path) -> String {
    path.extension()
        .unwrap_or_default()
        .to_string_lossy()
        .to_ascii_lowercase()
}

pub(super) fn is_named_like_race(path: &Path) -> bool {
    let stem = path.file_stem().unwrap_or_default();
    extension(path) == "txt" && stem.as_encoded_bytes().iter().all(u8::is_ascii_digit)
}
