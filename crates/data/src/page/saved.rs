//! Nodes as `segment` prints them, read back.
//!
//! Such a file is known by the extension `.jsonl` or by its first key.

use std::io::BufRead;
use std::path::Path;
use std::sync::Arc;

use serde::Deserialize;

use super::collection::Joined;
use super::{NodeSource, Page, Place};
use crate::corpus::files::read_line;
use crate::{Error, Node, NodeKind};

#[derive(Deserialize)]
struct SavedNode {
    text: String,
    #[serde(default)]
    kind: NodeKind,
    path: Option<String>,
    line: Option<usize>,
    file: Option<String>,
    heading: Option<String>,
}

/// Whether the file that begins with `start` holds nodes, and is not a page itself.
pub(super) fn is_saved(path: &Path, start: &[u8]) -> bool {
    path.extension().is_some_and(|it| it == "jsonl") || start.starts_with(br#"{"index":"#)
}

pub(super) fn read(mut lines: impl BufRead, path: &Path) -> Result<Page, Error> {
    let mut joined = Joined::default();
    let mut file: Option<Arc<str>> = None;
    let mut number = 0;
    while let Some(line) = read_line(&mut lines).map_err(Error::io(path))? {
        number += 1;
        let invalid = |cause| Error::NotANode {
            path: path.to_owned(),
            line: number,
            cause,
        };
        let line = line.map_err(invalid)?;
        if line.trim().is_empty() {
            continue;
        }
        let node: SavedNode =
            serde_json::from_str(&line).map_err(|cause| invalid(cause.to_string()))?;
        if node.file.as_deref() != file.as_deref() {
            file = node.file.map(Arc::from);
        }
        let source = NodeSource {
            index: joined.len(),
            file: file.clone(),
            place: node.path.map(Place::Path).or(node.line.map(Place::Line)),
        };
        let heading = node.heading.as_deref();
        joined.add(Node::new(&node.text, node.kind), heading, source);
    }
    Ok(joined.finish())
}
