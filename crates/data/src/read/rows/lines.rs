//! One JSON object a line.

use std::sync::LazyLock;

use regex::Regex;

use super::{Row, Rows};
use crate::read::input::{Cause, Input};
use crate::read::values::{Record, into_record, parse_id, parse_json};

pub(super) fn rows(input: Input) -> Rows {
    Box::new(input.into_lines().map(|line| {
        let line = line?;
        let text = line.text.as_deref().map_err(Cause::clone);
        let mut row = Row::new("line", line.number, text.and_then(parse_object));
        if row.record.is_err() {
            row.id = line.text.ok().and_then(|text| leading_id(&text));
        }
        Ok(row)
    }))
}

fn parse_object(line: &str) -> Result<Record, Cause> {
    // Files joined with `cat` have a byte-order mark at each joint.
    match parse_json(line.trim_start_matches('\u{feff}')) {
        Ok(value) => into_record(value),
        Err(error) => {
            // The parser sees one line, so its own line number would mislead.
            let reason = error
                .to_string()
                .replace(" at line 1 column ", " at column ");
            Err(format!("not valid JSON: {reason}"))
        }
    }
}

/// The id of a record that breaks after it.
pub(super) fn leading_id(text: &str) -> Option<String> {
    static ID: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r#"^\s*\{\s*"id"\s*:\s*("(?:[^"\\]|\\.)*"|[0-9.]+)\s*,"#)
            .expect("the pattern is fixed")
    });
    parse_id(parse_json(&ID.captures(text)?[1]).ok()?).ok()
}
