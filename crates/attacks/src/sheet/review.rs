//! A reviewed sheet, checked against the examples that it was drafted for.
//!
//! Only `id`, `question`, `sentence` and `verdict` are read, in any order, with commas, semicolons or
//! tabs between them. The text is UTF-8, or UTF-16 with a byte-order mark. A verdict is `accept` or
//! `reject`, or `yes`, `no`, `y` or `n`, in any case. A row without one is counted as unreviewed.

use std::collections::HashMap;
use std::path::Path;

use cvcqa_data::{Example, SpanExample};

use super::cell::unguarded;
use super::table::{self, COLUMNS};
use super::{SheetError, SheetFault};
use crate::SkipReason;
use crate::span::{gold_in, golds};

type Outcome = Result<String, SkipReason>;

/// For each example, its accepted sentence or why it has none.
pub(crate) fn read(path: &Path, examples: &[Example]) -> Result<Vec<Outcome>, SheetError> {
    let rows = cvcqa_data::read_csv(path, &COLUMNS).map_err(|source| SheetError::Read {
        path: path.to_owned(),
        source,
    })?;
    let failure = |errors| SheetError::Faults {
        path: path.to_owned(),
        faults: errors,
    };
    let mut rows = rows.into_iter();
    let header = rows.next().unwrap_or((1, Ok(Vec::new())));
    let places = table::places(header).map_err(failure)?;
    let ids = Ids::new(examples);
    let mut outcomes: Vec<_> = examples.iter().map(without_row).collect();
    let mut first_lines = HashMap::new();
    let mut errors = Vec::new();
    for (line, cells) in rows {
        let mut error = |cause| errors.push(SheetFault { line, cause });
        let Ok(cells) = cells.map_err(&mut error) else {
            continue;
        };
        let [id, question, sentence, verdict] =
            places.map(|place| cells.get(place).map_or("", String::as_str));
        let found = ids.find(id).map_err(&mut error).ok();
        if let Some((index, example)) = found {
            let (id, first) = (&example.id, *first_lines.entry(index).or_insert(line));
            if first != line {
                error(format!("the id {id:?} is repeated from line {first}"));
            }
            if !is_same_text(unguarded(question), &example.question) {
                let expected = &example.question;
                error(format!(
                    "the question no longer matches: {id:?} asks {expected:?}"
                ));
            }
        }
        let outcome = match verdict.trim().to_lowercase().as_str() {
            "accept" | "accepted" | "yes" | "y" => Ok(unguarded(sentence).trim()),
            "reject" | "rejected" | "no" | "n" => Err(SkipReason::Rejected),
            "" => Err(SkipReason::Unreviewed),
            _ => {
                error(format!(
                    "unknown verdict {verdict:?}; write accept or reject, or nothing"
                ));
                continue;
            }
        };
        if outcome == Ok("") {
            error("the sentence is accepted but empty".to_owned());
        }
        let Some((index, example)) = found else {
            continue;
        };
        outcomes[index] = golds(example).and_then(|golds| {
            if let Some(gold) = gold_in(outcome?, &golds) {
                error(format!("the sentence contains the gold answer {gold:?}"));
            }
            outcome.map(str::to_owned)
        });
    }
    if errors.is_empty() {
        Ok(outcomes)
    } else {
        Err(failure(errors))
    }
}

fn without_row(example: &Example) -> Outcome {
    golds(example.as_span().ok_or(SkipReason::OtherTask)?)?;
    Err(SkipReason::NotInSheet)
}

/// Spreadsheets trim cells and change line breaks.
fn is_same_text(one: &str, other: &str) -> bool {
    one.split_whitespace().eq(other.split_whitespace())
}

struct Ids<'a> {
    examples: HashMap<&'a str, (usize, &'a SpanExample)>,
    /// How many ids a spreadsheet would turn into each number.
    numbers: HashMap<String, usize>,
}

impl<'a> Ids<'a> {
    fn new(all: &'a [Example]) -> Self {
        let examples: HashMap<_, _> = (all.iter().enumerate())
            .filter_map(|(index, example)| Some((example.id(), (index, example.as_span()?))))
            .collect();
        let mut numbers = HashMap::new();
        for number in examples.keys().copied().filter_map(as_number) {
            *numbers.entry(number).or_default() += 1;
        }
        Self { examples, numbers }
    }

    fn find(&self, cell: &str) -> Result<(usize, &'a SpanExample), String> {
        const ADVICE: &str = "a spreadsheet may have rewritten it as a number, so restore it \
            with an apostrophe before it";
        let (id, trimmed) = (unguarded(cell), unguarded(cell.trim()));
        let found = (self.examples.get(id)).or_else(|| self.examples.get(trimmed));
        // A guarded cell is no number, and so is known to be as it was written.
        let number = as_number(cell);
        let alike = number.as_ref().and_then(|number| self.numbers.get(number));
        match found {
            Some(_) if alike > Some(&1) => Err(format!("the id {id:?} is ambiguous; {ADVICE}")),
            Some(&found) => Ok(found),
            None if number.is_some() => Err(format!("unknown id {id:?}; {ADVICE}")),
            None => Err(format!("unknown id {id:?}")),
        }
    }
}

/// To the 15 digits that spreadsheets keep.
fn as_number(id: &str) -> Option<String> {
    let number: f64 = id.trim().replace(',', ".").parse().ok()?;
    number.is_finite().then(|| format!("{number:.14e}"))
}
