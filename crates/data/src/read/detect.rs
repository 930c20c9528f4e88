//! Telling a file's format from its name and first bytes.

use std::path::Path;

use serde_json::Value;

use super::columns::{Field, recognised};
use super::input::ZIP_MARK;
use super::rows::table::find_header;
use super::{ReadOptions, mctest, pairs, wikiqa};
use crate::Format;

pub(super) fn format(path: &Path, head: &[u8], options: &ReadOptions) -> Option<Format> {
    if head.starts_with(b"PAR1") {
        return Some(Format::Parquet);
    }
    if head.starts_with(ZIP_MARK) {
        return Some(Format::Xlsx);
    }
    let has_header = || find_header(head, &options.mapping).is_some();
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

    let is_header =
        |line: &str| recognised(&Vec::from_iter(line.split('\t')), &options.mapping) >= 2;
    let is_array = head
        .strip_prefix('[')
        .is_some_and(|rest| rest.trim_start().starts_with('{'));
    // A lone brace opens an indented document, not a line of JSON.
    let is_indented = first_line.trim_end() == "{";

    let is_one_record = || first_value(head).is_none_or(|(_, is_alone)| is_alone);

    if is_array {
        Some(Format::Json)
    } else if matches!(extension(path).as_str(), "jsonl" | "ndjson") && !is_indented {
        Some(Format::JsonLines)
    } else if is_array_of_arrays {
        Some(Format::Dream)
    } else if is_object && has_key("data") && has_key("paragraphs") && !is_ours && is_one_record() {
        Some(Format::Squad)
    } else if is_object
        && has_key("data")
        && has_key("paragraph")
        && has_key("questions")
        && has_key("text")
        && !is_ours
    {
        Some(Format::Multirc)
    } else if is_object && has_key("article") && has_key("questions") && is_one_race_record(head) {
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
    } else if options.no_header || options.mapping.has_numbers() {
        Some(Format::Csv)
    } else if pairs::is_published_header(first_line) && options.mapping.is_empty() {
        Some(Format::Nli)
    } else if wikiqa::is_in(path, head) {
        Some(Format::Wikiqa)
    } else if mctest::is_in(path, first_line) && !is_header(first_line) {
        Some(Format::Mctest)
    } else if has_header() || matches!(extension(path).as_str(), "csv" | "tsv") {
        Some(Format::Csv)
    } else {
        // Its reader can say where it stops being JSON.
        (extension(path) == "json").then_some(Format::Json)
    }
}

/// The JSON value that the text opens with, if it is whole, and whether nothing follows it.
fn first_value(head: &str) -> Option<(Value, bool)> {
    let mut values = serde_json::Deserializer::from_str(head).into_iter::<Value>();
    let first = values.next()?.ok()?;
    Some((first, head[values.byte_offset()..].trim().is_empty()))
}

/// RACE's own files hold one record each. Several, or one in a wrapper, are read as any records are.
fn is_one_race_record(head: &str) -> bool {
    match first_value(head) {
        Some((first, is_alone)) => {
            is_alone && first.get("article").is_some() && !first["questions"][0].is_object()
        }
        // It is long or damaged. A list of objects can only be a wrapper.
        None => !head
            .split('[')
            .skip(1)
            .any(|rest| rest.trim_start().starts_with('{')),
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
    let opens_list = keys
        .iter()
        .any(|key| start.starts_with(&format!("{{\"{key}\":[{{")));
    // A list of questions may be followed by their passage.
    let has_passage = |(first, _): (Value, bool)| {
        let mut keys = first
            .as_object()
            .into_iter()
            .flat_map(|record| record.keys());
        keys.any(|key| Field::named(key) == Some(Field::Passage))
    };
    opens_list && !first_value(head).is_some_and(has_passage)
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
