//! One JSON object a line.

use super::{Row, Rows};
use crate::read::input::{Cause, Input};
use crate::read::values::{Record, into_record};

pub(super) fn rows(input: Input) -> Rows {
    Box::new(input.into_lines().map(|line| {
        let line = line?;
        Ok(Row::new(
            "line",
            line.number,
            line.text.and_then(|text| parse_object(&text)),
        ))
    }))
}

fn parse_object(line: &str) -> Result<Record, Cause> {
    // Files joined with `cat` have a byte-order mark at each joint.
    match serde_json::from_str(line.trim_start_matches('\u{feff}')) {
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
