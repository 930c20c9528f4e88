//! Reports as single HTML files that need no network.

pub(crate) mod chart;

use std::fs;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use askama::Template;
use cvcqa_engine::Explanation;

use crate::audited::Report;
use crate::explained::{self, Panel};
use crate::files::write_whole;
use crate::note;

#[derive(Template)]
#[template(path = "audit.html")]
pub(crate) struct AuditPage<'a> {
    pub(crate) report: &'a Report<'a>,
}

#[derive(Template)]
#[template(path = "explanation.html")]
pub(crate) struct ExplanationPage<'a> {
    pub(crate) explanation: &'a Explanation,
    pub(crate) panels: &'a [Panel],
}

impl ExplanationPage<'_> {
    fn is_shaded(&self) -> bool {
        explained::is_shaded(self.explanation)
    }
}

/// Fails before the work if the page could not be written after it, or would replace other data.
pub(crate) fn check_place(path: &Path) -> Result<()> {
    let is_page = path.extension().is_some_and(|own| {
        ["html", "htm"]
            .iter()
            .any(|name| own.eq_ignore_ascii_case(name))
    });
    ensure!(
        is_page && !path.is_dir(),
        "--out {} must name an .html file",
        path.display()
    );
    let is_ours = |text: String| text.is_empty() || text.contains("<footer>Made by cvcqa");
    ensure!(
        !path.exists() || fs::read_to_string(path).is_ok_and(is_ours),
        "{} is not a page of cvcqa's, and would be lost; choose another --out",
        path.display()
    );
    let folder = path.parent().unwrap_or(path);
    fs::create_dir_all(folder).with_context(|| format!("cannot make {}", folder.display()))
}

pub(crate) fn write(page: impl Template, path: &Path) -> Result<()> {
    write_whole(path, &page.render()?)?;
    note(format_args!("Wrote {}.", path.display()));
    Ok(())
}
