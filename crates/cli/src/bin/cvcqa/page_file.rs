//! Writing the page that `--out` names.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use cvcqa::internal::write_file;
use cvcqa::render::{self, ToHtml};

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

pub(crate) fn write(report: &impl ToHtml, path: &Path) -> Result<()> {
    write_file(path, &render::html(report)?)?;
    log::info!("Wrote {}.", path.display());
    Ok(())
}
