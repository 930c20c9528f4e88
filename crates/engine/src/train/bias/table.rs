//! A model's probabilities for the training examples, as a file that names them by id and their
//! tokens by offset, so that another run, with another tokenizer, can read it.
//!
//! Weights are scaled to sum to 1, and a pair's `non-entailment` is halved between neutral and
//! contradiction. The lines that a run writes have a `checksum` of their example, so that they cannot
//! be applied to another example of the same id.

use std::collections::{BTreeMap, HashMap};
use std::fs::File;
use std::io::{self, BufRead, BufReader, BufWriter, Write};
use std::path::Path;

use cvcqa_data::{Example, Label};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::task::{Encoded, EncodedSpan, NULL_SLOT, YES};
use crate::train::data::EncodedData;
use crate::{Error, seed};

/// Probabilities by example, then by row, then by slot.
pub(crate) type Table = Vec<Vec<Vec<f32>>>;

/// The keys of a span's two rows.
const ROWS: [&str; 2] = ["start", "end"];
/// Tokens that are less likely than this are left out of a file.
const NEGLIGIBLE: f32 = 1e-9;

/// A range of code points, end exclusive, and the weight of each token that starts within it.
type NodePiece = (usize, usize, f32);

pub(crate) fn from_logits(mut logits: Table) -> Table {
    for row in logits.iter_mut().flatten() {
        let largest = row.iter().copied().fold(f32::MIN, f32::max);
        row.iter_mut()
            .for_each(|logit| *logit = (*logit - largest).exp());
        normalise(row);
    }
    logits
}

pub(crate) fn write(path: &Path, table: &Table, data: &EncodedData) -> io::Result<()> {
    let mut file = BufWriter::new(File::create(path)?);
    for ((example, encoded), rows) in data.train_examples.iter().zip(&data.train).zip(table) {
        let mut line = json!({"id": example.id(), "checksum": checksum(example)});
        match encoded {
            Encoded::Span(span) => {
                let tokens = token_starts(example, span);
                line["no_answer"] = rows.iter().map(|row| short(row[NULL_SLOT])).collect();
                for (key, row) in ROWS.into_iter().zip(rows) {
                    line[key] = pieces(&tokens, &row[NULL_SLOT + 1..]);
                }
            }
            Encoded::Pair(_) => {
                let named = Label::THREE.iter().zip(&rows[0]);
                line["probabilities"] = named
                    .map(|(label, &each)| (label.to_string(), short(each)))
                    .collect();
            }
            Encoded::Choice(_) => {
                line["probabilities"] = rows[0].iter().copied().map(short).collect()
            }
            _ => line["probabilities"] = rows.iter().map(|row| short(row[YES])).collect(),
        }
        writeln!(file, "{line}")?;
    }
    file.flush()
}

/// Reads the training examples' probabilities from a file. Lines for other examples are skipped.
pub(crate) fn read(path: &Path, data: &EncodedData) -> Result<Table, Error> {
    let ids = data.train_examples.iter().map(Example::id);
    let index_of: HashMap<_, _> = ids.zip(0..).collect();
    if index_of.len() < data.train.len() {
        return Err(Error::run(
            path,
            "it names examples by id, and two training examples share one",
        ));
    }
    let mut table = vec![Vec::new(); data.train.len()];
    let file = File::open(path).map_err(|cause| Error::run(path, cause))?;
    for (number, line) in (1..).zip(BufReader::new(file).lines()) {
        let error = |cause: String| Error::run(path, format!("line {number}: {cause}"));
        let line = line.map_err(|cause| error(cause.to_string()))?;
        let line = line.trim_start_matches('\u{feff}').trim();
        if line.is_empty() {
            continue;
        }
        let record: Value =
            serde_json::from_str(line).map_err(|cause| error(format!("not JSON: {cause}")))?;
        let id = match &record["id"] {
            Value::Null => return Err(error("it has no `id`".into())),
            id => id.as_str().map_or_else(|| id.to_string(), str::to_owned),
        };
        let Some(&index) = index_of.get(&*id) else {
            continue;
        };
        if record
            .get("checksum")
            .is_some_and(|made_for| *made_for != checksum(&data.train_examples[index]))
        {
            return Err(error(format!(
                "it was made for another example with the id {id:?}"
            )));
        }
        let rows = rows(&record, &data.train_examples[index], &data.train[index]).map_err(error)?;
        if !std::mem::replace(&mut table[index], rows).is_empty() {
            return Err(error(format!("the id {id:?} has a second line")));
        }
    }
    let mut missing = data
        .train_examples
        .iter()
        .zip(&table)
        .filter(|(_, rows)| rows.is_empty());
    if let Some((first, _)) = missing.next() {
        let (count, id) = (missing.count() + 1, first.id());
        return Err(Error::run(
            path,
            format!("{count} training examples have no line; the first is {id:?}"),
        ));
    }
    Ok(table)
}

/// Hashes an example, since ids such as `line-1` recur in other data, or in attacks with other seeds.
fn checksum(example: &Example) -> String {
    format!(
        "{:08x}",
        seed::derive(0, &example.to_json_line(), &[]) as u32
    )
}

fn rows(record: &Value, example: &Example, encoded: &Encoded) -> Result<Vec<Vec<f32>>, String> {
    let listed = |count: usize| match field::<Vec<f32>>(record, "probabilities")? {
        list if list.len() == count => Ok(list),
        list => Err(format!(
            "it has {} probabilities, and the example needs {count}",
            list.len()
        )),
    };
    let mut rows = match encoded {
        Encoded::Span(span) => {
            let tokens = token_starts(example, span);
            let no_answer = field::<Option<[f32; 2]>>(record, "no_answer")?.unwrap_or_default();
            let row = |(key, no_answer)| {
                let weights = weights(field(record, key)?, &tokens)
                    .ok_or(format!("the pieces of `{key}` overlap"))?;
                Ok([vec![no_answer], weights].concat())
            };
            ROWS.into_iter()
                .zip(no_answer)
                .map(row)
                .collect::<Result<_, String>>()?
        }
        // A bare list would not say which label is which.
        Encoded::Pair(_) => {
            let named: BTreeMap<Label, f32> = field(record, "probabilities")?;
            let of = |label| named.get(&label).copied().unwrap_or(0.0);
            let shared = |label: Label| {
                if label == Label::Entailment {
                    0.0
                } else {
                    of(Label::NonEntailment) / 2.0
                }
            };
            vec![Label::THREE.map(|label| of(label) + shared(label)).into()]
        }
        Encoded::Choice(_) => vec![listed(encoded.sequences())?],
        _ => listed(encoded.targets().len())?
            .into_iter()
            .map(|yes| vec![1.0 - yes, yes])
            .collect(),
    };
    for row in &mut rows {
        if !row.iter().sum::<f32>().is_normal() || row.iter().any(|&each| each < 0.0) {
            return Err("probabilities must be at least 0, and not all 0".into());
        }
        normalise(row);
    }
    Ok(rows)
}

fn field<'a, T: Deserialize<'a>>(record: &'a Value, key: &str) -> Result<T, String> {
    T::deserialize(&record[key]).map_err(|cause| format!("`{key}`: {cause}"))
}

fn normalise(row: &mut [f32]) {
    let sum: f32 = row.iter().sum();
    row.iter_mut().for_each(|each| *each /= sum);
}

/// Rounds a probability to four significant digits.
fn short(probability: f32) -> Value {
    json!(format!("{probability:.3e}").parse::<f64>().ok())
}

/// Returns the code point at which each slot's token starts.
fn token_starts(example: &Example, span: &EncodedSpan) -> Vec<usize> {
    let characters: Vec<_> = example
        .passage()
        .char_indices()
        .map(|(byte, _)| byte)
        .collect();
    span.slot_bytes()
        .map(|token| characters.partition_point(|&byte| byte < token.start))
        .collect()
}

/// Encodes a row as ranges of equal weight. A token that has several slots gets its highest weight.
fn pieces(tokens: &[usize], row: &[f32]) -> Value {
    let mut best = BTreeMap::new();
    for (&start, &weight) in tokens.iter().zip(row) {
        let entry = best.entry(start).or_insert(weight);
        *entry = entry.max(weight);
    }
    let best = Vec::from_iter(best);
    let runs = best
        .chunk_by(|a, b| a.1 == b.1)
        .filter(|run| run[0].1 >= NEGLIGIBLE);
    runs.map(|run| json!([run[0].0, run[run.len() - 1].0 + 1, short(run[0].1)]))
        .collect()
}

/// Returns each token's weight from the pieces, or `None` if two pieces overlap.
fn weights(mut pieces: Vec<NodePiece>, tokens: &[usize]) -> Option<Vec<f32>> {
    pieces.sort_by_key(|&(start, end, _)| (start, end));
    let weight = |&token: &usize| {
        let begun = &pieces[..pieces.partition_point(|&(start, ..)| start <= token)];
        begun
            .last()
            .filter(|(_, end, _)| token < *end)
            .map_or(0.0, |&(.., weight)| weight)
    };
    let are_apart = pieces.windows(2).all(|pair| pair[0].1 <= pair[1].0);
    are_apart.then(|| tokens.iter().map(weight).collect())
}
