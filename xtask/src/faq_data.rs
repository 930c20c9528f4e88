//! `faq-data`: questions with automatic labels, from a fixed list of Debian's documentation packages.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};

use crate::cargo;

/// Each source's packages in Debian 12, and the licence that their copyright files give the pages.
/// All allow derived works to be redistributed with a notice. A translation shares its original's
/// source, and so its split.
const SOURCES: &[(&[&str], &str)] = &[
    (&["apache2-doc"], "Apache-2.0"),
    (&["borgbackup-doc"], "BSD-3-Clause"),
    (&["cython-doc"], "Apache-2.0"),
    (
        &["debian-faq", "debian-faq-zh-cn"],
        "The Debian FAQ's own; a derived work must carry the same permission notice",
    ),
    (&["docutils-doc"], "Public domain, with parts BSD-2-Clause"),
    (&["llvm-14-doc"], "Apache-2.0 WITH LLVM-exception"),
    (&["mypy-doc"], "MIT"),
    (&["numba-doc"], "BSD-2-Clause"),
    (&["pypy3-doc"], "MIT"),
    (&["python-aiohttp-doc"], "Apache-2.0"),
    (&["python-celery-doc"], "CC-BY-SA-4.0"),
    (&["python-coverage-doc"], "Apache-2.0"),
    (&["python-cryptography-doc"], "Apache-2.0"),
    (&["python-dask-doc"], "BSD-3-Clause"),
    (&["python-django-doc"], "BSD-3-Clause"),
    (&["python-lxml-doc"], "BSD-3-Clause"),
    (&["python-pymongo-doc"], "Apache-2.0"),
    (&["python-scrapy-doc"], "BSD-3-Clause"),
    (&["python-sqlalchemy-doc"], "MIT"),
    (&["python3.11-doc"], "PSF-2.0"),
    (&["sqlite3-doc"], "Public domain"),
];
/// Apache's manual comes in many languages, of which these folders hold neither English nor Chinese.
const OTHER_LANGUAGES: [&str; 9] = ["da", "de", "es", "fr", "ja", "ko", "pt-br", "ru", "tr"];

#[derive(clap::Args)]
pub(crate) struct Args {
    /// A folder outside the repository. It gets packages/, pages/, licences/ and the data set, faq/
    out: PathBuf,
    /// The cvcqa program to use [default: one is built]
    #[arg(long, value_name = "FILE")]
    cvcqa: Option<PathBuf>,
}

pub(crate) fn run(args: &Args) -> Result<()> {
    let out = std::path::absolute(&args.out)?;
    let existing = out.ancestors().find_map(|path| path.canonicalize().ok());
    let root = cargo::root().canonicalize()?;
    ensure!(
        !existing.is_some_and(|path| path.starts_with(root)),
        "{} is inside the repository, which must hold none of this data",
        out.display()
    );
    let data = out.join("faq");
    ensure!(!data.exists(), "{} already exists", data.display());
    let licences = out.join("licences");
    fs::create_dir_all(&licences).with_context(|| format!("cannot make {}", licences.display()))?;

    let mut notice = String::from("| Package | Version | Licence |\n|---|---|---|\n");
    let mut folders = Vec::new();
    for (packages, licence) in SOURCES {
        let pages = out.join("pages").join(packages[0]);
        fs::create_dir_all(&pages)?;
        for package in *packages {
            let archive = download(package, &out.join("packages").join(package))?;
            unpack_pages(&archive, &pages.join(package))?;
            let copyright = pages.join(format!("{package}/usr/share/doc/{package}/copyright"));
            fs::copy(&copyright, licences.join(package))
                .with_context(|| format!("cannot copy {}", copyright.display()))?;
            let mut field = Command::new("dpkg-deb");
            let version = cargo::output(field.arg("--field").arg(&archive).arg("Version"))?;
            notice += &format!("| {package} | {} | {licence} |\n", version.trim());
        }
        folders.push(pages);
    }
    fs::write(licences.join("README.md"), notice)?;

    let program = match &args.cvcqa {
        Some(program) => program.clone(),
        None => cargo::build("--bin cvcqa")?,
    };
    let mut command = Command::new(program);
    command.args(["data", "from-pages", "--out"]).arg(data);
    cargo::run(command.args(folders))
}

/// Returns the package's archive in `folder`, which is downloaded unless it is there.
fn download(package: &str, folder: &Path) -> Result<PathBuf> {
    fs::create_dir_all(folder)?;
    let find = || {
        let mut paths = fs::read_dir(folder).ok()?.flatten().map(|it| it.path());
        paths.find(|path| path.extension().is_some_and(|it| it == "deb"))
    };
    if find().is_none() {
        // An interrupted download must not be taken for a whole one the next time.
        let staging = tempfile::tempdir_in(folder)?;
        let mut command = Command::new("apt-get");
        command.args(["download", "-qq", package]);
        cargo::run(command.current_dir(staging.path()))
            .context("this chore needs Debian 12, after `apt-get update`")?;
        for entry in fs::read_dir(staging.path())? {
            let entry = entry?;
            fs::rename(entry.path(), folder.join(entry.file_name()))?;
        }
    }
    find().with_context(|| format!("apt-get downloaded no archive of {package}"))
}

/// Unpacks an archive, and keeps only its copyright file and its English and Chinese HTML pages.
fn unpack_pages(archive: &Path, folder: &Path) -> Result<()> {
    cargo::run(
        Command::new("dpkg-deb")
            .arg("--extract")
            .arg(archive)
            .arg(folder),
    )?;
    let mut waiting = vec![folder.to_owned()];
    while let Some(folder) = waiting.pop() {
        for entry in fs::read_dir(folder)? {
            let entry = entry?;
            let name = entry.file_name().to_string_lossy().into_owned();
            // A link may lead to a file of this machine, whose licence is not known.
            let kind = entry.file_type()?;
            if kind.is_dir() && OTHER_LANGUAGES.contains(&name.as_str()) {
                fs::remove_dir_all(entry.path())?;
            } else if kind.is_dir() {
                waiting.push(entry.path());
            } else if kind.is_symlink() || !(name.ends_with(".html") || name == "copyright") {
                fs::remove_file(entry.path())?;
            }
        }
    }
    Ok(())
}
