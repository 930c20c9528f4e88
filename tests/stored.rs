//! What a release stored must open in every later one. Never change `fixtures/format-1`: its
//! README says how it was made.

use std::fs;
use std::path::Path;

use serde_json::Value;

use crate::sandbox::Sandbox;

pub(crate) fn with_fixtures() -> Sandbox {
    fn copy(from: &Path, to: &Path) {
        fs::create_dir_all(to).unwrap();
        for entry in fs::read_dir(from).unwrap().map(Result::unwrap) {
            if entry.path().is_dir() {
                copy(&entry.path(), &to.join(entry.file_name()))
            } else {
                fs::copy(entry.path(), to.join(entry.file_name())).unwrap();
            }
        }
    }
    let sandbox = Sandbox::new();
    copy(
        &Path::new(env!("CARGO_MANIFEST_DIR")).join("../../tests/fixtures/format-1"),
        &sandbox.path(""),
    );
    sandbox
}

#[track_caller]
fn assert_answers(sandbox: &Sandbox, run: &str, task: &str) {
    let stored = String::from_utf8(sandbox.read(&format!("{task}-answers.jsonl"))).unwrap();
    let answers = sandbox
        .run(&format!(
            "predict --model {run} --data {task}.jsonl --inference mv"
        ))
        .json_lines();
    assert_eq!(answers.len(), stored.lines().count());
    for (now, then) in answers.iter().zip(stored.lines()) {
        let then: Value = serde_json::from_str(then).unwrap();
        let gap = now["score"].as_f64().unwrap() - then["score"].as_f64().unwrap();
        assert!(
            now["answer"] == then["answer"] && gap.abs() < 1e-4,
            "{run}: {now} was {then}"
        );
    }
}

#[test]
fn runs_of_format_1_give_the_answers_that_they_gave() {
    let sandbox = with_fixtures();
    for task in ["choice", "span", "select", "pair"] {
        assert_answers(&sandbox, task, task);
    }
    sandbox.run("export choice --out model");
}

#[test]
fn the_training_rows_of_a_run_of_format_1_are_found_in_its_data() {
    let sandbox = with_fixtures();
    let manifest: Value = serde_json::from_slice(&sandbox.read("choice/run.json")).unwrap();
    let compare = "compare choice choice --data choice.jsonl --json";
    assert_eq!(
        sandbox.run(compare).json()["training_rows"],
        manifest["train"]["examples"]
    );
    sandbox.run("export choice --out model");
    let exported = sandbox
        .run("compare model model --data choice.jsonl --json")
        .json();
    assert_eq!(exported["training_rows_unknown"], true);
    fs::rename(sandbox.path("choice.jsonl"), sandbox.path("moved.jsonl")).unwrap();
    let moved = sandbox.run(&compare.replace("choice.jsonl", "moved.jsonl"));
    assert!(
        moved.stderr.contains("cannot tell which rows"),
        "{}",
        moved.stderr
    );
}

#[test]
fn an_unfinished_run_of_format_1_resumes_and_a_backbone_keeps_its_graph() {
    let sandbox = with_fixtures();
    let resumed = sandbox.run("train --resume --out unfinished --data choice.jsonl");
    assert!(
        resumed.stderr.contains("Resuming after step"),
        "{}",
        resumed.stderr
    );
    assert_answers(&sandbox, "unfinished", "choice");

    let trained = sandbox.run(
        "train --backbone backbone --data select.jsonl --max-steps 1 --attacks none --out new",
    );
    assert!(!trained.stderr.contains("untrained"), "{}", trained.stderr);
    let run: Value = serde_json::from_slice(&sandbox.read("new/run.json")).unwrap();
    assert_eq!(run["settings"]["hops"], 1);
}
