//! Results go to standard output, and notes and warnings to standard error.
//!
//! A pipe gets no progress bars, a closed one ends a command quietly, and `NO_COLOR` is honoured.

use std::fmt::Display;
use std::io::{self, Write};
use std::process::ExitCode;

use anyhow::Result;
use cvcqa::internal::printable_lines;
use cvcqa::render::{self, ToText};
use serde::Serialize;

/// Prints text without terminal control characters.
pub(crate) fn print(text: impl Display) -> io::Result<()> {
    writeln!(io::stdout(), "{}", printable_lines(&text.to_string()))
}

pub(crate) fn print_json(value: &impl Serialize) -> Result<()> {
    Ok(writeln!(io::stdout(), "{}", serde_json::to_string(value)?)?)
}

pub(crate) fn print_report(report: &(impl ToText + Serialize), as_json: bool) -> Result<ExitCode> {
    if as_json {
        print_json(report)?;
    } else {
        print(render::text(report))?;
    }
    Ok(ExitCode::SUCCESS)
}

/// Prints a report that has a verdict. A closed pipe must not turn a failed gate into a success.
pub(crate) fn print_verdict(
    report: &(impl ToText + Serialize),
    as_json: bool,
    passed: bool,
) -> Result<ExitCode> {
    let printed = print_report(report, as_json);
    if passed {
        printed
    } else {
        Ok(ExitCode::FAILURE)
    }
}

/// Shows our own log, and not that of our dependencies.
pub(crate) struct Logger;

impl log::Log for Logger {
    fn enabled(&self, metadata: &log::Metadata) -> bool {
        metadata.target().split("::").next() == Some("cvcqa")
    }

    fn log(&self, record: &log::Record) {
        if self.enabled(record.metadata()) {
            let kind = if record.level() == log::Level::Warn {
                "warning: "
            } else {
                ""
            };
            // Unlike `eprintln!`, this does not panic if nobody listens.
            writeln!(
                io::stderr(),
                "{kind}{}",
                printable_lines(&record.args().to_string())
            )
            .ok();
        }
    }

    fn flush(&self) {}
}
