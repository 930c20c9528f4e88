//! Many pages as one sequence of nodes.

use std::collections::{BTreeMap, HashSet};
use std::fs::File;
use std::io::{self, BufReader, Cursor, Read};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use super::retrieval::{Passages, opening};
use super::{Details, MOSTLY_HIDDEN, NodeSource, Page, saved};
use crate::read::folder::files_in;
use crate::{Document, Error, Node, NodeKind};

const STANDARD_INPUT: &str = "-";
const EXTENSIONS: [&str; 9] = [
    "html", "htm", "xhtml", "shtml", "md", "markdown", "txt", "text", "rst",
];
/// Sphinx keeps a second copy of every page in a folder of this name.
const SPHINX_SOURCES: &str = "_sources";
/// Every node repeats its section's heading, so a longer one is cut there.
const MAX_HEADING_BYTES: usize = 1000;

/// The nodes of any number of pages, numbered from 0 in the order of the pages. Open them once, and
/// take an [excerpt](Self::excerpt) for each question.
///
/// ```
/// # let folder = tempfile::tempdir()?;
/// # let folder = folder.path();
/// use cvcqa_data::{PageOptions, Pages};
///
/// std::fs::write(folder.join("rice.md"), "# Rice\n\nBoil it.")?;
/// std::fs::write(folder.join("tea.html"), "<h1>Tea</h1><p>Steep it.")?;
/// let pages = Pages::open([folder], PageOptions::default())?;
/// let excerpt = pages.excerpt("How is tea made?", 1);
/// assert_eq!(excerpt.document().text(), "Tea\nSteep it.");
/// assert!(excerpt.file(1).unwrap().ends_with("tea.html"));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Debug, Clone)]
pub struct Pages {
    all: Page,
    count: usize,
    warnings: Vec<String>,
    passages: OnceLock<Passages>,
}

/// The options for reading [`Pages`].
#[derive(Debug, Clone, Copy, Default)]
#[non_exhaustive]
pub struct PageOptions {
    /// Whether to keep only each page's [main content](Page::into_main_content).
    pub main_content: bool,
    /// Whether standard input and the files that are named are Markdown, whatever their names.
    pub markdown: bool,
}

impl Pages {
    /// Reads files, folders, `-` for standard input, and files of nodes as `segment` prints them.
    ///
    /// A file that is named must be readable. One that is found in a folder and cannot be read is
    /// left out with a [warning](Self::warnings). No file is read twice.
    pub fn open(
        paths: impl IntoIterator<Item = impl AsRef<Path>>,
        options: PageOptions,
    ) -> Result<Self, Error> {
        let mut reader = PageReader::new(options);
        let mut joined = Joined::default();
        for path in paths {
            reader.read(path.as_ref(), &mut |file, page| {
                joined.add_page(file, &page)
            })?;
        }
        Ok(Self::new(joined, reader.warnings))
    }

    fn new(joined: Joined, warnings: Vec<String>) -> Self {
        let all = joined.finish();
        let files = (0..all.document.len()).map(|index| all.file(index));
        Self {
            count: HashSet::<_>::from_iter(files).len(),
            all,
            warnings,
            passages: OnceLock::new(),
        }
    }

    /// Returns all the nodes as one page, which knows each node's file, place and heading.
    pub fn all(&self) -> &Page {
        &self.all
    }

    /// Returns the number of pages that have nodes.
    pub fn page_count(&self) -> usize {
        self.count
    }

    /// Returns a message for each page that was left out, is empty or is mostly hidden.
    pub fn warnings(&self) -> &[String] {
        &self.warnings
    }

    /// Returns the `count` passages that best match `question` by BM25, in reading order. A passage
    /// is a section, or about 800 bytes of a longer one.
    pub fn excerpt(&self, question: &str, count: usize) -> Page {
        self.join(self.passages().best(question, count))
    }

    /// Does what [`Self::excerpt`] does in two stages: of the `candidates` that BM25 ranks best, it
    /// keeps the `count` that `rerank` scores highest. `rerank` gets the opening of each, after its heading.
    ///
    /// ```
    /// use cvcqa_data::{Page, Pages};
    ///
    /// let page = Page::from_markdown("# Tea\n\nSteep it.\n\n# Rice\n\nBoil it.\n\n# Eggs\n\nBoil eggs.")?;
    /// let excerpt = Pages::from(page).reranked_excerpt("Boil eggs?", 2, 1, |texts| {
    ///     assert_eq!(texts, ["Rice Boil it.", "Eggs Boil eggs."]);
    ///     Ok::<_, cvcqa_data::Error>(vec![1.0, 0.0])
    /// })?;
    /// assert_eq!(excerpt.document().text(), "Rice\nBoil it.");
    /// # Ok::<(), cvcqa_data::Error>(())
    /// ```
    pub fn reranked_excerpt<E>(
        &self,
        question: &str,
        candidates: usize,
        count: usize,
        rerank: impl FnOnce(&[String]) -> Result<Vec<f32>, E>,
    ) -> Result<Page, E> {
        let passages = self.passages().best(question, candidates);
        let openings = passages.iter().map(|nodes| opening(&self.all, nodes));
        let scores = rerank(&Vec::from_iter(openings))?;
        let mut ranked = Vec::from_iter(passages.into_iter().zip(scores));
        ranked.sort_by(|a, b| b.1.total_cmp(&a.1));
        ranked.truncate(count);
        ranked.sort_by_key(|(nodes, _)| nodes.start);
        Ok(self.join(ranked.into_iter().map(|(nodes, _)| nodes)))
    }

    fn passages(&self) -> &Passages {
        self.passages.get_or_init(|| Passages::new(&self.all))
    }

    fn join(&self, passages: impl IntoIterator<Item = Range<usize>>) -> Page {
        let mut joined = Joined::default();
        for index in passages.into_iter().flatten() {
            if let Some((node, source)) = self.all.document.get(index).zip(self.all.source(index)) {
                joined.add(node, self.all.heading(index), source.clone());
            }
        }
        joined.finish()
    }
}

/// One page that has no file.
impl From<Page> for Pages {
    fn from(page: Page) -> Self {
        let mut joined = Joined::default();
        joined.add_page(None, &page);
        Self::new(joined, Vec::new())
    }
}

/// Finds the pages at some paths, and reads each once.
pub(crate) struct PageReader {
    options: PageOptions,
    seen: HashSet<PathBuf>,
    pub(crate) warnings: Vec<String>,
}

impl PageReader {
    pub(crate) fn new(options: PageOptions) -> Self {
        Self {
            options,
            seen: HashSet::new(),
            warnings: Vec::new(),
        }
    }

    /// Hands each page to `take`, with the name of its file. Saved nodes know their own files.
    pub(crate) fn read(
        &mut self,
        path: &Path,
        take: &mut dyn FnMut(Option<&str>, Page),
    ) -> Result<(), Error> {
        if path == STANDARD_INPUT || !path.is_dir() {
            return self.read_file(path, self.options.markdown, take);
        }
        let mut has_page = false;
        for file in files_in(path, |file| Ok(is_page_file(file)))? {
            let inner = file.strip_prefix(path).unwrap_or(&file);
            if inner.iter().any(|name| name == SPHINX_SOURCES) {
                continue;
            }
            match self.read_file(&file, false, take) {
                Ok(()) => has_page = true,
                Err(Error::Io { path, source }) => {
                    let warning = format!("skipped {}: {source}", path.display());
                    self.warnings.push(warning);
                }
                Err(error) => self.warnings.push(format!("skipped: {error}")),
            }
        }
        if !has_page {
            let path = path.to_owned();
            return Err(Error::NoReadablePages { path });
        }
        Ok(())
    }

    fn read_file(
        &mut self,
        path: &Path,
        is_markdown: bool,
        take: &mut dyn FnMut(Option<&str>, Page),
    ) -> Result<(), Error> {
        if !self.seen.insert(path.canonicalize().unwrap_or(path.into())) {
            return Ok(());
        }
        let mut source: Box<dyn Read> = if path == STANDARD_INPUT {
            Box::new(io::stdin())
        } else {
            Box::new(File::open(path).map_err(Error::io(path))?)
        };
        let bytes = Page::read_bytes(&mut source).map_err(Error::io(path))?;
        let name = path.to_string_lossy();
        let mut page = if saved::is_saved(path, &bytes) {
            if self.options.main_content {
                self.warnings.push(format!(
                    "{name} is already segmented, so all its nodes are kept; choose the main content when segmenting"
                ));
            }
            saved::read(BufReader::new(Cursor::new(bytes).chain(source)), path)?
        } else {
            Page::from_bytes_as(&bytes, path, is_markdown || Page::is_markdown(path))?
        };
        if page.is_mostly_hidden() {
            self.warnings.push(format!("{name}: {MOSTLY_HIDDEN}"));
        } else if page.document.is_empty() {
            let warning = format!("{name} has no text outside scripts and navigation");
            self.warnings.push(warning);
        }
        if self.options.main_content {
            page = page.into_main_content();
        }
        take(Some(&name), page);
        Ok(())
    }
}

fn is_page_file(path: &Path) -> bool {
    let extension = path.extension().unwrap_or_default().to_ascii_lowercase();
    // Reading a named pipe could wait for ever.
    EXTENSIONS.iter().any(|known| extension == *known) && path.is_file()
}

/// A page that is being put together from the nodes of others.
#[derive(Default)]
pub(super) struct Joined {
    nodes: Vec<(String, NodeKind)>,
    details: Vec<Details>,
    headings: BTreeMap<usize, String>,
    sources: Vec<NodeSource>,
}

impl Joined {
    pub(super) fn len(&self) -> usize {
        self.nodes.len()
    }

    fn add_page(&mut self, file: Option<&str>, page: &Page) {
        let file = file.map(Arc::<str>::from);
        for (index, node) in page.document.nodes().enumerate() {
            let own_file = page.source(index).and_then(|source| source.file.clone());
            let source = NodeSource {
                index: self.len(),
                file: own_file.or_else(|| file.clone()),
                place: page.place(index),
            };
            self.add(node, page.heading(index), source);
        }
    }

    pub(super) fn add(&mut self, node: Node, heading: Option<&str>, source: NodeSource) {
        let origin = self.len();
        let heading = heading.map(|text| &text[..text.floor_char_boundary(MAX_HEADING_BYTES)]);
        let heading = heading.map(|text| match self.headings.last_key_value() {
            Some((&key, last)) if last == text => key,
            _ => {
                self.headings.insert(origin, text.into());
                origin
            }
        });
        self.nodes.push((node.text.into(), node.kind));
        self.sources.push(source);
        self.details.push(Details {
            origin,
            heading,
            ..Details::default()
        });
    }

    pub(super) fn finish(self) -> Page {
        let nodes = self.nodes.iter().map(|(text, kind)| Node::new(text, *kind));
        Page {
            document: Document::new(nodes),
            details: self.details,
            headings: self.headings,
            sources: self.sources,
            ..Page::new(Vec::new())
        }
    }
}
