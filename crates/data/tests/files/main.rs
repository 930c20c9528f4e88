//! Users' own files: each container, as people save it, under the names that they use.

mod answers;
mod columns;
mod layouts;
mod limits;
mod nested;
mod predictions;
mod properties;
mod saved;
mod shared;
mod typed;

use std::io::Write;

use cvcqa_data::{Contents, Error, Example, ReadOptions};
use flate2::{Compression, write::GzEncoder};

fn read_with(
    name: &str,
    bytes: impl AsRef<[u8]>,
    options: &ReadOptions,
) -> Result<Contents, Error> {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join(name);
    std::fs::write(&path, bytes).unwrap();
    options.read(&[path])
}

fn read(name: &str, bytes: impl AsRef<[u8]>) -> Contents {
    read_with(name, bytes, &ReadOptions::default()).unwrap()
}

fn mapped(mapping: &str) -> ReadOptions {
    ReadOptions::default().map(mapping).unwrap()
}

fn gzipped(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

fn ids(contents: &Contents) -> Vec<&str> {
    contents.examples.iter().map(Example::id).collect()
}

/// The examples as our own lines, without their ids. There must be no error.
#[track_caller]
fn lines(contents: Contents) -> Vec<String> {
    let line = |example: &Example| {
        example
            .to_json_line()
            .split_once(r#"","#)
            .unwrap()
            .1
            .replace('"', "")
    };
    contents
        .into_valid()
        .unwrap()
        .examples
        .iter()
        .map(line)
        .collect()
}

/// Each problem as `record: cause`.
fn problems(contents: &Contents) -> Vec<String> {
    contents
        .problems
        .iter()
        .map(|problem| format!("{}: {}", problem.record, problem.cause))
        .collect()
}
