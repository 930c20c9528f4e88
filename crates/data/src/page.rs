//! A web page, a Markdown file or a text file, as nodes that know their place in the source.
//!
//! Bytes are decoded (`charset`), told apart (`sniff`) and parsed (`parse`). `blocks` then walks
//! what `elements` shows and `navigation` spares, and `run` cuts each block's text into nodes.

#![cfg_attr(not(feature = "html"), allow(dead_code))]

#[cfg(feature = "html")]
mod blocks;
mod charset;
mod collection;
#[cfg(feature = "html")]
mod elements;
#[cfg(feature = "html")]
mod navigation;
#[cfg(feature = "html")]
mod parse;
#[cfg(feature = "html")]
mod paths;
mod plain;
mod prose;
mod retrieval;
mod run;
mod saved;
mod sniff;
#[cfg(feature = "html")]
mod tables;

use std::{collections::BTreeMap, fs::File, io::Read, path::Path, sync::Arc};

#[cfg(not(feature = "html"))]
use crate::stand_ins::Paths;
use crate::{Document, Error, Node, NodeKind};
pub(crate) use collection::PageReader;
pub use collection::{PageOptions, Pages};
#[cfg(feature = "html")]
use paths::Paths;

/// What a user is told about a page that [is mostly hidden](Page::is_mostly_hidden).
pub(crate) const MOSTLY_HIDDEN: &str = "most of the page's text is hidden, and was not read; \
    if a script shows it, save the page from a browser";
const MAX_BYTES: usize = 16 << 20;
const TOO_LARGE: Limit = Limit("is over the limit of 16 MiB for a page");

/// The nodes of a page, in reading order and once each, without its scripts and navigation.
///
/// ```
/// use cvcqa_data::{Page, Place};
///
/// let page = Page::from_html("<nav>Home</nav><h1>Rice</h1><p>Rinse it. Then <b>boil</b> it.")?;
/// assert_eq!(page.document().text(), "Rice\nRinse it.\nThen boil it.");
/// assert_eq!(page.place(2), Some(Place::Path("/html/body/p[1]".into())));
/// # Ok::<(), cvcqa_data::Error>(())
/// ```
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Page {
    document: Document,
    title: Option<String>,
    details: Vec<Details>,
    /// The texts of the headings, by the index that their nodes had when the page was read.
    headings: BTreeMap<usize, String>,
    paths: Option<Paths>,
    /// Where each node came from, if the page was put together from [`Pages`].
    sources: Vec<NodeSource>,
    is_mostly_hidden: bool,
}

/// The place of a node in the source of its [`Page`].
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum Place {
    /// The XPath of its HTML element, such as `/html/body/div[2]/p[1]`.
    Path(String),
    /// The line of Markdown or plain text on which it starts, from 1.
    Line(usize),
}

impl Page {
    /// Reads a file or a pipe of HTML or plain text, in any character set that browsers know. A file
    /// whose name ends in `.md` or `.markdown` is read as Markdown.
    pub fn open(path: &Path) -> Result<Self, Error> {
        let bytes = File::open(path).and_then(Self::read_bytes);
        Self::from_bytes(&bytes.map_err(Error::io(path))?, path)
    }

    /// Reads at most one byte more than the limit, which is enough to refuse a larger page.
    pub(crate) fn read_bytes(source: impl Read) -> std::io::Result<Vec<u8>> {
        let mut bytes = Vec::new();
        source.take(MAX_BYTES as u64 + 1).read_to_end(&mut bytes)?;
        Ok(bytes)
    }

    pub(crate) fn from_bytes(bytes: &[u8], path: &Path) -> Result<Self, Error> {
        Self::from_bytes_as(bytes, path, Self::is_markdown(path))
    }

    fn from_bytes_as(bytes: &[u8], path: &Path, is_markdown: bool) -> Result<Self, Error> {
        if let Some(found) = sniff::binary(bytes) {
            let path = path.to_owned();
            return Err(Error::NotAPage { path, found });
        }
        if bytes.len() > MAX_BYTES {
            return Err(TOO_LARGE.passed_by(Some(path)));
        }
        if is_markdown {
            let page = Self::parse(&charset::decode(bytes, None), Syntax::Markdown);
            return page.map_err(|limit| limit.passed_by(Some(path)));
        }
        let start = charset::start(bytes);
        if !sniff::is_html(path, &start) {
            return Ok(Self::from_text(&charset::decode(bytes, None)));
        }
        let html = charset::decode(bytes, charset::declared(&start));
        Self::parse(&html, Syntax::Html).map_err(|limit| limit.passed_by(Some(path)))
    }

    /// Reads a page or a part of one, and corrects its markup as a browser does. It fails only past
    /// a limit, such as 16 MiB or 512 nested elements.
    pub fn from_html(html: &str) -> Result<Self, Error> {
        if html.len() > MAX_BYTES {
            return Err(TOO_LARGE.passed_by(None));
        }
        Self::parse(html, Syntax::Html).map_err(|limit| limit.passed_by(None))
    }

    /// Reads CommonMark with GitHub's extensions. The nodes are those of the HTML that it renders
    /// to, and their places are lines of the Markdown. It has the limits of HTML.
    ///
    /// ```
    /// use cvcqa_data::{Page, Place};
    ///
    /// let page = Page::from_markdown("# Rice\n\nRinse it.\nThen **boil** it.")?;
    /// assert_eq!(page.document().text(), "Rice\nRinse it.\nThen boil it.");
    /// assert_eq!((page.place(2), page.heading(2)), (Some(Place::Line(4)), Some("Rice")));
    /// # Ok::<(), cvcqa_data::Error>(())
    /// ```
    pub fn from_markdown(markdown: &str) -> Result<Self, Error> {
        if markdown.len() > MAX_BYTES {
            return Err(TOO_LARGE.passed_by(None));
        }
        Self::parse(markdown, Syntax::Markdown).map_err(|limit| limit.passed_by(None))
    }

    /// Reads plain text, and joins the lines that were wrapped.
    pub fn from_text(text: &str) -> Self {
        Self::new(plain::read(text))
    }

    /// Returns the page's nodes.
    pub fn document(&self) -> &Document {
        &self.document
    }

    /// Converts the page into its nodes, without their places.
    pub fn into_document(self) -> Document {
        self.document
    }

    /// Returns the text of the `title` element, which is not a node.
    pub fn title(&self) -> Option<&str> {
        self.title.as_deref()
    }

    /// Returns the place of the node at `index`, which counts from 0.
    pub fn place(&self, index: usize) -> Option<Place> {
        if let Some(source) = self.source(index) {
            return source.place.clone();
        }
        let origin = self.details.get(index)?.origin;
        Some(match &self.paths {
            Some(paths) => Place::Path(paths.path(origin)),
            None => Place::Line(origin),
        })
    }

    /// Returns the file of the node at `index`, if the page was put together from [`Pages`].
    pub fn file(&self, index: usize) -> Option<&str> {
        self.source(index)?.file.as_deref()
    }

    /// Returns the index that a node of an [excerpt](Pages::excerpt) has among all the nodes of its
    /// [`Pages`]. On any other page that is `index` itself.
    pub fn source_index(&self, index: usize) -> usize {
        self.source(index).map_or(index, |source| source.index)
    }

    /// Returns the heading of the section that the node at `index` is in, which for a heading is
    /// itself. There is none before the first heading, or in plain text.
    pub fn heading(&self, index: usize) -> Option<&str> {
        Some(self.headings.get(&self.details.get(index)?.heading?)?)
    }

    /// Returns whether more of the page's text is hidden or struck out than was read. A script would
    /// probably reveal it, so the user should save the page from a browser.
    pub fn is_mostly_hidden(&self) -> bool {
        self.is_mostly_hidden
    }

    /// Keeps only the main content, without comments, related links, advertisements and the like.
    /// The nodes are numbered again from 0, and keep their places and headings.
    #[must_use]
    pub fn into_main_content(mut self) -> Self {
        let nodes = self.document.nodes().zip(&self.details);
        self.document = Document::new(nodes.filter(|(_, it)| !it.is_clutter).map(|(node, _)| node));
        self.details.retain(|details| !details.is_clutter);
        self
    }

    fn source(&self, index: usize) -> Option<&NodeSource> {
        self.sources.get(self.details.get(index)?.origin)
    }

    /// Returns the level of the heading at `index`, from 1 for `h1`.
    pub(crate) fn heading_level(&self, index: usize) -> Option<u8> {
        self.details.get(index)?.level
    }

    pub(crate) fn is_markdown(path: &Path) -> bool {
        let extension = path.extension().unwrap_or_default().to_ascii_lowercase();
        extension == "md" || extension == "markdown"
    }

    #[cfg(not(feature = "html"))]
    fn parse(_: &str, _: Syntax) -> Result<Self, Limit> {
        Err(Limit(
            "is HTML or Markdown, which needs the Cargo feature `html` of cvcqa-data",
        ))
    }

    #[cfg(feature = "html")]
    fn parse(source: &str, syntax: Syntax) -> Result<Self, Limit> {
        let tree = match syntax {
            Syntax::Html => parse::parse(source)?,
            Syntax::Markdown => parse::parse(&parse::markdown::to_html(source))?,
        };
        blocks::read(&tree, syntax)
    }

    fn new(pieces: Vec<Piece>) -> Self {
        let nodes = pieces
            .iter()
            .map(|piece| Node::new(&piece.text, piece.kind));
        Self {
            document: Document::new(nodes),
            title: None,
            details: pieces.iter().map(|piece| piece.details).collect(),
            headings: (pieces.into_iter().enumerate())
                .filter(|(_, piece)| piece.kind == NodeKind::Heading)
                .map(|(index, piece)| (index, piece.text))
                .collect(),
            paths: None,
            sources: Vec::new(),
            is_mostly_hidden: false,
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Syntax {
    Html,
    Markdown,
}

/// What a page knows about a node, besides its text and its kind.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
struct Details {
    /// The index of the node's source, or else of its element in the page's paths, or else its line.
    origin: usize,
    /// The key of its section's heading.
    heading: Option<usize>,
    /// Its level, if it is in one of the elements `h1` to `h6`.
    level: Option<u8>,
    /// Whether it is outside the main content.
    is_clutter: bool,
}

/// Where a node of [`Pages`] came from.
#[derive(Debug, Clone, PartialEq, Eq)]
struct NodeSource {
    index: usize,
    file: Option<Arc<str>>,
    place: Option<Place>,
}

/// A node that has been read but not yet added to a [`Page`].
struct Piece {
    text: String,
    kind: NodeKind,
    details: Details,
}

impl Piece {
    fn new(text: String, kind: NodeKind, origin: usize) -> Self {
        let details = Details {
            origin,
            ..Details::default()
        };
        Self {
            text,
            kind,
            details,
        }
    }
}

/// The end of the error message for a page that exceeds a limit.
struct Limit(&'static str);

impl Limit {
    fn passed_by(self, path: Option<&Path>) -> Error {
        Error::PageOverLimit {
            path: path.map(Path::to_owned),
            limit: self.0,
        }
    }
}
