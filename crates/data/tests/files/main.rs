//! Users' own files: each container, as people save it, under the names that they use.

mod answers;
mod layouts;
mod properties;
mod saved;

use cvcqa_data::{Contents, Error, ReadOptions};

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

/// The examples as our own lines, without their ids. There must be no fault.
#[track_caller]
fn lines(contents: Contents) -> Vec<String> {
    let line = |example: &cvcqa_data::Example| {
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
