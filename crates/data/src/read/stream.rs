//! A file's examples one at a time.

use std::path::Path;

use super::collector::{Collector, Report};
use super::input::Input;
use super::rows::{self, Parser};
use super::{ReadOptions, detect, open, read_input};
use crate::shared::attach;
use crate::{Error, Example, Format, Problem, Severity};

/// The next item in a file that is read as a stream.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum Streamed {
    /// A valid record.
    Example(Example),
    /// An invalid record.
    #[non_exhaustive]
    Fault {
        /// The record's id, if it could be read.
        id: Option<String>,
        /// The error that makes the record invalid.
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
        self.stream_rows(input, format, collector)
    }

    /// Reads JSON lines, a JSON array or one JSON object from memory, as [`stream`](Self::stream)
    /// reads them from a file. It opens no file: `name` stands for one in messages.
    ///
    /// ```
    /// use cvcqa_data::{ReadOptions, Streamed};
    ///
    /// let text = r#"[{"context": "Ivo left.", "question": "Who left?"}]"#;
    /// let first = ReadOptions::default().stream_json("request", text)?.next().unwrap()?;
    /// assert!(matches!(first, Streamed::Example(example) if example.passage() == "Ivo left."));
    /// # Ok::<(), cvcqa_data::Error>(())
    /// ```
    pub fn stream_json(
        &self,
        name: &str,
        text: &str,
    ) -> Result<impl Iterator<Item = Result<Streamed, Error>> + Send + use<>, Error> {
        let name = Path::new(name);
        let input = Input::of_text(name, text);
        let is_json = input.head().trim_ascii_start().starts_with(b"[")
            || detect::format(name, input.head(), self) == Some(Format::Json);
        let format = if is_json {
            Format::Json
        } else {
            Format::JsonLines
        };
        self.stream_rows(input, format, Collector::new(name, None))
    }

    fn stream_rows(
        &self,
        input: Input,
        format: Format,
        mut collector: Collector,
    ) -> Result<Stream, Error> {
        let rows = rows::open(input, format, self, &mut collector)?;
        let file = collector.file.to_owned();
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
