//! A file's examples one at a time.

use std::path::Path;

use super::collector::Collector;
use super::rows::{self, Parser};
use super::values::Record;
use super::{ReadOptions, open, read_input};
use crate::{Error, Example, Problem, Severity};

/// What comes next in a file.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum Streamed {
    /// A sound record.
    Example(Example),
    /// A faulty one.
    #[non_exhaustive]
    Fault {
        /// Its id, if that can be told.
        id: Option<String>,
        /// What is wrong.
        problem: Problem,
    },
    /// A blemish of the next example, or of the file.
    Warning(Problem),
}

type Stream = Box<dyn Iterator<Item = Result<Streamed, Error>> + Send>;

impl ReadOptions {
    /// Reads a file, or `-` for standard input, to have its questions answered. JSON lines, JSON
    /// arrays, tables and Parquet are read as they are needed, so memory does not grow with them.
    ///
    /// Nothing is remembered: ids may repeat, tasks may differ, only neighbouring rows make one
    /// document, and a gold answer that only the whole file could settle is left out.
    pub fn stream(
        &self,
        file: &Path,
    ) -> Result<impl Iterator<Item = Result<Streamed, Error>> + Send + use<>, Error> {
        let mut collector = Collector::new(file, None);
        let Some((input, format)) = open(file, self, &mut collector)? else {
            return Ok(Box::new(std::iter::empty()) as Stream);
        };
        if !rows::are_in(format) {
            read_input(input, format, self, "", &mut collector)?;
            return Ok(Box::new(in_order(collector, None).into_iter().map(Ok)));
        }
        let rows = rows::open(input, format, self)?;
        let file = file.to_owned();
        let mut parser = Parser::new(self, None::<std::iter::Empty<&Record>>);
        let each = rows.flat_map(move |row| match row {
            Ok(row) => {
                let (mut collector, place, id) =
                    (Collector::new(&file, None), row.place(), row.id(""));
                let (parsed, warnings) = parser.parse(row, id.clone());
                collector.add_with_warnings(place, parsed, warnings);
                in_order(collector, Some(id)).into_iter().map(Ok).collect()
            }
            Err(error) => vec![Err(error)],
        });
        Ok(Box::new(
            in_order(collector, None).into_iter().map(Ok).chain(each),
        ))
    }
}

fn in_order(collector: Collector, id: Option<String>) -> Vec<Streamed> {
    let problems = collector
        .examples_before
        .into_iter()
        .zip(collector.problems)
        .map(|(before, problem)| {
            let streamed = match problem.severity {
                Severity::Error => Streamed::Fault {
                    id: id.clone(),
                    problem,
                },
                Severity::Warning => Streamed::Warning(problem),
            };
            (before, streamed)
        });
    let mut all: Vec<_> = problems
        .chain((0..).zip(collector.examples.into_iter().map(Streamed::Example)))
        .collect();
    all.sort_by_key(|&(before, _)| before);
    all.into_iter().map(|(_, streamed)| streamed).collect()
}
