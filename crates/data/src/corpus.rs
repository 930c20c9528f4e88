//! Pages to pre-train on, read one at a time from any place in a corpus.

mod cleaning;
pub(crate) mod files;

use std::io::BufRead;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{Document, Error, Node, NodeKind, Page, Problem, Severity};
use cleaning::{clean, is_question};
use files::Kind;

/// HTML and Markdown pages, and files of JSON lines with `title` and `text`, plain or gzipped. Only
/// their names are held in memory.
///
/// ```
/// # let folder = tempfile::tempdir()?;
/// # let path = folder.path().join("pages.jsonl");
/// use cvcqa_data::{Corpus, CorpusPlace};
///
/// std::fs::write(&path, r#"{"title":"Is rice safe?","text":"Yes ★ Ask https://example.org now."}"#)?;
/// let corpus = Corpus::open(&path)?;
/// let articles = corpus.records(CorpusPlace::default()).next().unwrap().unwrap();
/// assert_eq!(articles[0].document.text(), "Yes Ask now.");
/// assert!(articles[0].is_question);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Debug, Clone)]
pub struct Corpus {
    folder: PathBuf,
    /// Each one's name within `folder`, and its size.
    files: Vec<(PathBuf, u64)>,
}

/// A position in a corpus, from which reading can continue.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct CorpusPlace {
    file: usize,
    line: u64,
}

/// A title and the cleaned nodes under it: a page, or a section whose heading is a question.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Article {
    /// The article's title, which may be empty.
    pub title: String,
    /// Whether the title is a question.
    pub is_question: bool,
    /// The article's nodes, at least one of which has text.
    pub document: Document,
}

/// An iterator that yields the articles of each page or line, or the reason why it cannot be read.
pub struct Records {
    corpus: Corpus,
    place: CorpusPlace,
    /// The rest of the file at `place`, if it is of JSON lines and has been opened.
    lines: Option<Box<dyn BufRead + Send>>,
}

impl Corpus {
    /// Opens a file, or all corpus files in and below a folder. Their names determine their order,
    /// which mixes the folders.
    pub fn open(path: &Path) -> Result<Self, Error> {
        let (folder, files) = files::list(path)?;
        if files.is_empty() {
            Err(Error::NoPages {
                path: path.to_owned(),
            })
        } else {
            Ok(Self { folder, files })
        }
    }

    /// Returns each file's name within the corpus and its size, by which a change can be noticed.
    pub fn files(&self) -> impl ExactSizeIterator<Item = (&Path, u64)> {
        self.files.iter().map(|(name, size)| (&**name, *size))
    }

    /// Reads the records from `place` to the end of the corpus.
    pub fn records(&self, place: CorpusPlace) -> Records {
        Records {
            corpus: self.clone(),
            place,
            lines: None,
        }
    }
}

impl Records {
    /// Returns the place of the next record.
    pub fn place(&self) -> CorpusPlace {
        self.place
    }

    fn next_file(&mut self) {
        (self.place.file, self.place.line, self.lines) = (self.place.file + 1, 0, None);
    }

    /// The next line that is not blank. A file that breaks off ends with an error.
    fn next_line(&mut self, path: &Path) -> std::io::Result<Option<Result<Vec<Article>, String>>> {
        let lines = match &mut self.lines {
            Some(lines) => lines,
            None => {
                let mut lines = files::open(path)?;
                (0..self.place.line).try_for_each(|_| lines.skip_until(b'\n').map(drop))?;
                self.lines.insert(lines)
            }
        };
        while let Some(line) = files::read_line(lines)? {
            self.place.line += 1;
            if !line.as_ref().is_ok_and(|line| line.trim().is_empty()) {
                return Ok(Some(line.and_then(|line| parse_line(&line))));
            }
        }
        Ok(None)
    }
}

impl Iterator for Records {
    type Item = Result<Vec<Article>, Problem>;

    fn next(&mut self) -> Option<Self::Item> {
        let (file, record, outcome) = loop {
            let file = self
                .corpus
                .folder
                .join(&self.corpus.files.get(self.place.file)?.0);
            if Kind::of(&file) == Some(Kind::Page) {
                self.next_file();
                let articles = files::read_page(&file)
                    .and_then(|page| articles(page.title().unwrap_or(""), page.document()));
                break (file, "whole file".into(), articles);
            }
            match self.next_line(&file) {
                Ok(Some(articles)) => break (file, format!("line {}", self.place.line), articles),
                Ok(None) => self.next_file(),
                Err(cause) => {
                    let record = format!("from line {}", self.place.line + 1);
                    self.next_file();
                    break (file, record, Err(cause.to_string()));
                }
            }
        };
        Some(outcome.map_err(|cause| Problem {
            file,
            record,
            cause,
            severity: Severity::Error,
        }))
    }
}

fn parse_line(line: &str) -> Result<Vec<Article>, String> {
    let record: Value =
        serde_json::from_str(line).map_err(|cause| format!("not valid JSON: {cause}"))?;
    let text = record["text"].as_str().ok_or("it has no `text`")?;
    articles(
        record["title"].as_str().unwrap_or(""),
        Page::from_text(text).document(),
    )
}

/// A heading that is a question is the title of all that follows it, up to the next heading.
fn articles(title: &str, document: &Document) -> Result<Vec<Article>, String> {
    let (mut parts, mut current) = (vec![(clean(title), Vec::new())], 0);
    for Node { text, kind } in document.nodes() {
        let text = clean(text);
        if kind == NodeKind::Heading {
            current = 0;
            if is_question(&text) {
                current = parts.len();
                parts.push((cleaning::unnumbered(&text).into(), Vec::new()));
                continue;
            }
        }
        if !text.is_empty() || matches!(kind, NodeKind::Image | NodeKind::Break) {
            parts[current].1.push((text, kind));
        }
    }
    parts.retain(|(_, nodes)| nodes.iter().any(|(text, _)| !text.is_empty()));
    let article = |(title, nodes): (String, Vec<(String, NodeKind)>)| Article {
        is_question: is_question(&title),
        document: Document::new(nodes.iter().map(|(text, kind)| Node::new(text, *kind))),
        title,
    };
    if parts.is_empty() {
        Err("it has no text".into())
    } else {
        Ok(parts.into_iter().map(article).collect())
    }
}
