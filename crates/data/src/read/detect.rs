//! Telling a file's format from its name and first bytes.

use std::path::Path;

use super::columns::recognised;
use super::rows::table::find_header;
use super::{ReadOptions, mctest, pairs, wikiqa};
use crate::Format;

pub(super) fn format(path: &Path, head: &[u8], options: &ReadOptions) -> Option<Format> {
    if head.starts_with(b"PAR1") {
        return Some(Format::Parquet);
    }
    let has_header = || find_header(head, options).is_some();
    let head = String::from_utf8_lossy(head);
    let head = head.trim_start();
    let first_line = head.split(['\r', '\n']).next().unwrap_or_default();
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

    let is_header = |line: &str| recognised(&Vec::from_iter(line.split('\t')), options) >= 2;
    let is_array = head
        .strip_prefix('[')
        .is_some_and(|rest| rest.trim_start().starts_with('{'));
    // A lone brace opens an indented document, not a line of JSON.
    let is_indented = first_line.trim_end() == "{";

    if is_array {
        Some(Format::Json)
    } else if matches!(extension(path).as_str(), "jsonl" | "ndjson") && !is_indented {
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
        Some(if is_indented || wraps_array(head) {
            Format::Json
        } else {
            Format::JsonLines
        })
    } else if pairs::is_published_header(first_line) && options.columns.is_empty() {
        Some(Format::Nli)
    } else if wikiqa::is_in(path, head) {
        Some(Format::Wikiqa)
    } else if mctest::is_in(path, first_line) && !is_header(first_line) {
        Some(Format::Mctest)
    } else if has_header() || matches!(extension(path).as_str(), "csv" | "tsv") {
        Some(Format::Csv)
    } else {
        None
    }
}

/// Whether the text opens as `{"data": [{` does.
pub(super) fn wraps_array(head: &str) -> bool {
    let start: String = head
        .chars()
        .filter(|letter| !letter.is_whitespace())
        .take(20)
        .collect();
    let keys = ["data", "examples", "questions", "records", "rows", "items"];
    keys.iter()
        .any(|key| start.starts_with(&format!("{{\"{key}\":[{{")))
}

/// In lower case, and under any `.gz`.
pub(super) fn extension(path: &Path) -> String {
    let is_packed = path
        .extension()
        .is_some_and(|last| last.eq_ignore_ascii_case("gz"));
    let path = if is_packed {
        Path::new(path.file_stem().unwrap_or_default())
    } else {
        path
    };
    path.extension()
        .unwrap_or_default()
        .to_string_lossy()
        .to_ascii_lowercase()
}

pub(super) fn is_named_like_race(path: &Path) -> bool {
    let stem = path.file_stem().unwrap_or_default();
    extension(path) == "txt" && stem.as_encoded_bytes().iter().all(u8::is_ascii_digit)
}
