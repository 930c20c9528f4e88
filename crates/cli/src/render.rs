//! Reports for people to read.
//!
//! An HTML report is one file without scripts, which needs no network.

mod audit;
pub(crate) mod card;
mod chart;
mod comparison;
pub(crate) mod example;
mod explain;
pub(crate) mod items;
pub(crate) mod repair;
pub(crate) mod table;
pub(crate) mod terminal;

use crate::error::Result;
pub use explain::explanation;
pub use items::items;

/// A report that can be rendered for a terminal.
pub trait ToText: sealed::Text {}
impl<T: sealed::Text> ToText for T {}

/// A report that can be rendered for a browser.
pub trait ToHtml: sealed::Html {}
impl<T: sealed::Html> ToHtml for T {}

/// Renders Markdown that also reads well in a terminal. It holds no control characters from the data.
pub fn text(report: &impl ToText) -> String {
    terminal::printable_lines(&report.text())
}

/// Renders a whole page, which needs no network and runs no script.
pub fn html(report: &impl ToHtml) -> Result<String> {
    report
        .html()
        .map_err(|cause| invalid!("cannot render the page: {cause}"))
}

pub(crate) fn data_title(name: &str, is_generated: bool) -> String {
    format!("{name}{}", if is_generated { " (generated)" } else { "" })
}

mod sealed {
    pub trait Text {
        fn text(&self) -> String;
    }

    pub trait Html {
        fn html(&self) -> askama::Result<String>;
    }
}
