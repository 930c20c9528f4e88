//! Each folder of the engine may use only the folders before it. Comments and tests may name any.

use std::fs;
use std::path::{Path, PathBuf};

const LAYERS: [&str; 7] = [
    "config", "task", "run", "predict", "eval", "train", "pretrain",
];

/// What lies below every layer. Any other name at the crate's root is a re-export, which would hide
/// its layer, so the engine's own code must name it through its folder.
const FOUNDATION: [&str; 8] = [
    "error",
    "event",
    "seed",
    "Error",
    "Event",
    "Observer",
    "Stage",
    "TruncationStats",
];

/// Lists the source files under `src/FOLDER`, relative to `src`, each with its text.
fn sources(folder: &Path) -> Vec<(PathBuf, String)> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let mut found = Vec::new();
    for entry in fs::read_dir(root.join(folder)).unwrap().map(Result::unwrap) {
        let path = folder.join(entry.file_name());
        if entry.path().is_dir() {
            found.extend(sources(&path));
        } else if path.extension() == Some("rs".as_ref()) && !path.ends_with("tests.rs") {
            found.push((path, fs::read_to_string(entry.path()).unwrap()));
        }
    }
    found
}

/// Splits code into names and single marks, leaving out comment lines and the module of tests.
fn tokens(source: &str) -> Vec<&str> {
    let code = source.split("#[cfg(test)]\nmod tests {").next().unwrap();
    let is_mark = |letter: char| !letter.is_alphanumeric() && letter != '_';
    code.lines()
        .filter(|line| !line.trim_start().starts_with("//"))
        .flat_map(|line| line.split_inclusive(is_mark))
        .flat_map(|piece| <[_; 2]>::from(piece.split_at(piece.trim_end_matches(is_mark).len())))
        .filter(|token| !token.trim().is_empty())
        .collect()
}

/// Returns what a path names first: `a` for `a::b`, and `a` and `d` for `{a::{b, c}, d}`.
fn first_names<'a>(path: &[&'a str]) -> Vec<&'a str> {
    if path[0] != "{" {
        return vec![path[0]];
    }
    let mut names = Vec::new();
    let mut depth = 0;
    for pair in path.windows(2) {
        depth += i32::from(pair[0] == "{") - i32::from(pair[0] == "}");
        if depth == 0 {
            break;
        }
        if depth == 1 && ["{", ","].contains(&pair[0]) && pair[1] != "}" {
            names.push(pair[1]);
        }
    }
    names
}

/// Returns the names that a file takes from the crate's root and may not use.
fn violations<'a>(path: &Path, source: &'a str) -> Vec<&'a str> {
    let layer = LAYERS.iter().position(|layer| path.starts_with(layer));
    let allowed = &LAYERS[..layer.map_or(0, |layer| layer + 1)];
    let depth = path.iter().count() - usize::from(path.ends_with("mod.rs"));
    let routes_to_root = [vec!["crate", ":", ":"], ["super", ":", ":"].repeat(depth)];

    let tokens = tokens(source);
    (0..tokens.len())
        .flat_map(|start| routes_to_root.iter().map(move |route| (start, route)))
        .filter_map(|(start, route)| tokens[start..].strip_prefix(route.as_slice()))
        .flat_map(first_names)
        .filter(|name| !allowed.contains(name) && !FOUNDATION.contains(name))
        .collect()
}

#[test]
fn each_layer_uses_only_those_before_it() {
    let mut found = Vec::new();
    for (path, source) in sources(Path::new("")) {
        if path == Path::new("lib.rs") {
            continue;
        }
        let mut known = LAYERS.iter().chain(&FOUNDATION);
        assert!(
            known.any(|name| path.with_extension("").starts_with(name)),
            "{} is in no layer",
            path.display()
        );
        for name in violations(&path, &source) {
            found.push(format!("{} uses crate::{name}", path.display()));
        }
    }
    assert!(
        found.is_empty(),
        "each of these is a later layer, or a re-export to be named through its folder: {found:#?}"
    );
}

#[test]
fn a_later_layer_is_found_however_it_is_named() {
    let source = r#"
use crate::config::View;
use crate::{
    Error, Model,
    eval::{Report, Row},
    task::Encoded,
};
use super::Manifest;
use super::super::pretrain::Size;
/// See [`crate::Training`].
#[serde(with = "crate::predict::names")]
pub(crate) fn open() -> crate::train::Repair {}
#[cfg(test)]
mod tests {
    use crate::Evaluation;
}"#;
    assert_eq!(
        violations(Path::new("run/writer.rs"), source),
        ["Model", "eval", "pretrain", "predict", "train"]
    );
}

#[test]
fn the_bias_models_do_not_know_the_training_job() {
    for (path, source) in sources(Path::new("train/bias")) {
        let names_job = tokens(&source)
            .iter()
            .any(|token| token.eq_ignore_ascii_case("job"));
        assert!(!names_job, "{} names the job", path.display());
    }
}
