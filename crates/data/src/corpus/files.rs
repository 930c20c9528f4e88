//! Finding a corpus's files, and opening them whether gzipped or not.

use std::collections::HashSet;
use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Read};
use std::path::{Path, PathBuf};

use flate2::bufread::MultiGzDecoder;

use crate::subset::{fnv1a, mix};
use crate::{Error, Page};

const MAX_LINE_BYTES: u64 = 16 << 20;
/// A folder with this, or with a tokenizer, holds a run or a model and no pages.
const RUN_LOCK: &str = ".cvcqa-lock";
const GZIP_MARK: [u8; 2] = [0x1f, 0x8b];

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    Page,
    Lines,
}

impl Kind {
    pub(super) fn of(path: &Path) -> Option<Self> {
        let name = path.file_name()?.to_string_lossy().to_lowercase();
        match name.trim_end_matches(".gz").rsplit_once('.')?.1 {
            "html" | "htm" | "xhtml" | "md" | "markdown" => Some(Self::Page),
            "jsonl" | "ndjson" | "json" => Some(Self::Lines),
            _ => None,
        }
    }
}

/// The folder, and the name within it and the size of each file.
pub(super) fn list(path: &Path) -> Result<(PathBuf, Vec<(PathBuf, u64)>), Error> {
    let own = fs::metadata(path).map_err(Error::io(path))?;
    if !own.is_dir() && !own.is_file() {
        let cause = io::Error::other("a corpus is read more than once, so it cannot be a pipe");
        return Err(Error::io(path)(cause));
    }
    if let (false, Some(folder), Some(name)) = (own.is_dir(), path.parent(), path.file_name()) {
        return Ok((folder.to_owned(), vec![(name.into(), own.len())]));
    }
    let (mut files, mut waiting, mut visited) = (Vec::new(), vec![PathBuf::new()], HashSet::new());
    while let Some(inner) = waiting.pop() {
        let folder = path.join(&inner);
        let entries = fs::read_dir(&folder)
            .and_then(|entries| entries.map(|entry| Ok(entry?.file_name())).collect());
        let mut names: Vec<_> = entries.map_err(Error::io(&folder))?;
        names.retain(|name| !name.as_encoded_bytes().starts_with(b"."));
        names.sort();
        for name in names.into_iter().map(|name| inner.join(name)) {
            let whole = path.join(&name);
            // A link may lead to a folder above it, or give a page a second name.
            let is_kept = if whole.is_dir() {
                !whole.join(RUN_LOCK).exists() && !whole.join("tokenizer.json").exists()
            } else {
                // The README at the top describes the corpus, and is not a part of it.
                Kind::of(&name).is_some() && !name.as_os_str().eq_ignore_ascii_case("readme.md")
            };
            if !is_kept || whole.canonicalize().is_ok_and(|real| !visited.insert(real)) {
                continue;
            }
            if whole.is_dir() {
                waiting.push(name)
            } else {
                files.push((name, fs::metadata(&whole).map_or(0, |own| own.len())))
            }
        }
    }
    files.sort_by_cached_key(|(name, _)| mix(fnv1a(&name.to_string_lossy().replace('\\', "/"))));
    Ok((path.to_owned(), files))
}

pub(super) fn open(path: &Path) -> io::Result<Box<dyn BufRead + Send>> {
    let mut file = BufReader::new(File::open(path)?);
    Ok(if file.fill_buf()?.starts_with(&GZIP_MARK) {
        Box::new(BufReader::new(MultiGzDecoder::new(file)))
    } else {
        Box::new(file)
    })
}

pub(super) fn read_page(path: &Path) -> Result<Page, String> {
    let bytes = open(path)
        .and_then(Page::read_bytes)
        .map_err(|cause| cause.to_string())?;
    let lower_case = path.to_string_lossy().to_lowercase();
    let is_markdown = Page::is_markdown(Path::new(lower_case.trim_end_matches(".gz")));
    let name = if is_markdown { "page.md" } else { "page.html" };
    let told = |cause: Error| cause.to_string().replacen(name, "it", 1);
    Page::from_bytes(&bytes, Path::new(name)).map_err(told)
}

/// `None` at the end.
pub(crate) fn read_line(lines: &mut impl BufRead) -> io::Result<Option<Result<String, String>>> {
    let mut bytes = Vec::new();
    let length = lines
        .take(MAX_LINE_BYTES + 1)
        .read_until(b'\n', &mut bytes)?;
    if length as u64 > MAX_LINE_BYTES && !bytes.ends_with(b"\n") {
        lines.skip_until(b'\n')?;
        return Ok(Some(Err("the record is over the limit of 16 MiB".into())));
    }
    let text = String::from_utf8(bytes).map_err(|_| "it is not UTF-8".to_owned());
    Ok((length > 0).then(|| text.map(|text| text.trim_start_matches('\u{feff}').into())))
}
