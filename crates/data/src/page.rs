//! A web page or a text file, as nodes that know where they stand.
//!
//! Bytes are decoded (`charset`), told apart (`sniff`) and parsed (`parse`). `blocks` then walks
//! what `elements` shows and `navigation` spares, and `run` cuts each block's text into nodes.

#![cfg_attr(not(feature = "html"), allow(dead_code))]

#[cfg(feature = "html")]
mod blocks;
mod charset;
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
mod run;
mod sniff;
#[cfg(feature = "html")]
mod tables;

use std::{fs::File, io::Read, path::Path};

#[cfg(not(feature = "html"))]
use crate::stand_ins::Paths;
use crate::{Document, Error, Node, NodeKind};
#[cfg(feature = "html")]
use paths::Paths;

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
#[derive(Debug, Clone)]
pub struct Page {
    document: Document,
    title: Option<String>,
    /// Each node's element in `paths`, or without `paths` its line.
    origins: Vec<usize>,
    paths: Option<Paths>,
}

/// Where a node stands in its [`Page`].
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum Place {
    /// The XPath of its HTML element, such as `/html/body/div[2]/p[1]`.
    Path(String),
    /// The line of plain text on which it starts, from 1.
    Line(usize),
}

impl Page {
    /// Reads a file or a pipe of HTML or plain text, in any character set that browsers know.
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
        if let Some(found) = sniff::binary(bytes) {
            let path = path.to_owned();
            return Err(Error::NotAPage { path, found });
        }
        if bytes.len() > MAX_BYTES {
            return Err(TOO_LARGE.passed_by(Some(path)));
        }
        let start = charset::start(bytes);
        if !sniff::is_html(path, &start) {
            return Ok(Self::from_text(&charset::decode(bytes, None)));
        }
        let html = charset::decode(bytes, charset::declared(&start));
        Self::parse(&html).map_err(|limit| limit.passed_by(Some(path)))
    }

    /// Reads a page or a part of one, and mends its markup as a browser does. It fails only past
    /// a limit, such as 16 MiB or 512 nested elements.
    pub fn from_html(html: &str) -> Result<Self, Error> {
        if html.len() > MAX_BYTES {
            return Err(TOO_LARGE.passed_by(None));
        }
        Self::parse(html).map_err(|limit| limit.passed_by(None))
    }

    /// Reads plain text, and joins the lines that were wrapped.
    pub fn from_text(text: &str) -> Self {
        Self::new(plain::read(text), None, None)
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

    /// Returns where the node at an index from 0 stands.
    pub fn place(&self, index: usize) -> Option<Place> {
        let origin = *self.origins.get(index)?;
        Some(match &self.paths {
            Some(paths) => Place::Path(paths.path(origin)),
            None => Place::Line(origin),
        })
    }

    #[cfg(not(feature = "html"))]
    fn parse(_html: &str) -> Result<Self, Limit> {
        Err(Limit(
            "is HTML, which needs the Cargo feature `html` of cvcqa-data",
        ))
    }

    #[cfg(feature = "html")]
    fn parse(html: &str) -> Result<Self, Limit> {
        let tree = parse::parse(html)?;
        let (pieces, paths) = blocks::read(&tree);
        Ok(Self::new(pieces, blocks::title(&tree), Some(paths)))
    }

    fn new(pieces: Vec<Piece>, title: Option<String>, paths: Option<Paths>) -> Self {
        let nodes = pieces
            .iter()
            .map(|piece| Node::new(&piece.text, piece.kind));
        Self {
            document: Document::new(nodes),
            title,
            origins: pieces.iter().map(|piece| piece.origin).collect(),
            paths,
        }
    }
}

/// A node that has been read but not yet added to a [`Page`].
struct Piece {
    text: String,
    kind: NodeKind,
    origin: usize,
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
