//! Reports for people to read.

use crate::Error;

/// A report that has a form for a terminal and one for a browser.
pub trait Render: sealed::Forms {}

/// Markdown that also reads well in a terminal. It holds no control characters from the data.
pub fn text(report: &impl Render) -> String {
    crate::terminal::printable_lines(&report.text())
}

/// A whole page, which needs no network and runs no script.
pub fn html(report: &impl Render) -> Result<String, Error> {
    report.html()
}

pub(crate) mod sealed {
    pub trait Forms {
        fn text(&self) -> String;
        fn html(&self) -> Result<String, crate::Error>;
    }
}
