//! A file's examples one at a time.

use std::path::Path;

use super::collector::{Collector, Report};
use super::rows::{self, Parser};
use super::{ReadOptions, open, read_input};
use crate::shared::attach;
use crate::{Error, Example, Problem, Severity};

/// What comes next in a file.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum Streamed {
    /// A valid record.
    Example(Example),
    /// An invalid record.
    #[non_exhaustive]
    Fault {
        /// Its id, if that can be told.
        id: Option<String>,
        /// What is wrong.
        problem: Problem,
    },
    /// A warning about the next example, or about the file.
    Warning(Problem),
}

type Stream = Box<dyn Iterator<Item = Result<Streamed, Error>> + Send>;

impl ReadOptions {
    /// Reads a file, or `-` for standard input, to have its questions answered. JSON lines, JSON
    /// arrays, CSV and Parquet are read as they are needed, so memory does not grow with them.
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
            return Ok(in_order(collector));
        }
        let rows = rows::open(input, format, self, &mut collector)?;
        let file = file.to_owned();
        let mut parser = Parser::for_stream(self);
        let each = rows.flat_map(move |row| match row {
            Ok(row) => {
                let mut collector = Collector::new(&file, None);
                parser.add(row, "", &mut collector);
                in_order(collector)
            }
            Err(error) => Box::new(std::iter::once(Err(error))),
        });
        Ok(Box::new(in_order(collector).chain(each)))
    }
}

/// An example gets its copy of the passage only when its turn comes.
fn in_order(collector: Collector) -> Stream {
    let mut reports = collector.reports.into_iter().peekable();
    let mut examples = collector.examples.into_iter();
    let mut count = 0;
    Box::new(std::iter::from_fn(move || {
        if let Some(Report { problem, id, .. }) = reports.next_if(|it| it.examples_before <= count)
        {
            return Some(Ok(match problem.severity {
                Severity::Error => Streamed::Fault { id, problem },
                Severity::Warning => Streamed::Warning(problem),
            }));
        }
        let (example, passage) = examples.next()?;
        count += 1;
        Some(Ok(Streamed::Example(attach(example, &passage))))
    }))
}
