//! Text that a spreadsheet would take for a formula, a number or a date.

use std::sync::LazyLock;

use regex::Regex;

/// `text` with an apostrophe before it, if a spreadsheet would otherwise run or rewrite it.
pub fn guarded(text: &str) -> String {
    let guard = if needs_guard(text) { "'" } else { "" };
    format!("{guard}{text}")
}

/// Undoes [`guarded`]. A cell whose apostrophe a spreadsheet has dropped is left as it is.
pub(super) fn unguarded(cell: &str) -> &str {
    (cell.strip_prefix('\''))
        .filter(|text| needs_guard(text))
        .unwrap_or(cell)
}

/// Looks past apostrophes, so that a text's own is never taken for a guard.
fn needs_guard(text: &str) -> bool {
    static VALUE: LazyLock<Regex> = LazyLock::new(|| {
        let month = "(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}";
        let figures = "[0-9e ,./:%$()+-]";
        let value = format!("(?i-u)^(true|false|{figures}*({month})?{figures}*)$");
        Regex::new(&value).expect("a valid pattern")
    });
    let text = text.trim_start_matches('\'');
    text.trim_start_matches(' ')
        .starts_with(['=', '+', '-', '@', '\t', '\r'])
        || (!text.is_empty() && VALUE.is_match(text))
}
