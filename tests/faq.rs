//! Examples from FAQ pages, and the baselines' options for small sets.

use std::collections::HashSet;

use serde_json::{Value, json};

use crate::sandbox::{Sandbox, TRAIN};

/// A page with two questions that make examples, and three headings that do not.
fn faq(tool: &str) -> String {
    let history = format!("The first {tool} was made of oak. ").repeat(8);
    format!(
        "# Manual\n\n- How do I clean the {tool}?\n\n{history}\n\n\
         ## 1.1. How do I clean the {tool}?\n\nWipe the {tool} with a damp cloth.\n\n\
         ### Afterwards\n\nLeave it to dry overnight.\n\n\
         ## Where is the {tool} sold?\n\nEvery shop in the old harbour has a {tool} or two.\n\n\
         ## Can a {tool} be hired?\n\nSee the page about hiring a {tool}, which has all the prices.\n\n\
         ## What's next?\n\nThe following chapter is about mending a broken {tool}.\n"
    )
}

fn texts(record: &Value, is_wanted: impl Fn(&Value) -> bool) -> Vec<&str> {
    let nodes = record["nodes"].as_array().unwrap().iter();
    let wanted = nodes.filter(|node| is_wanted(node));
    wanted.map(|node| node[0].as_str().unwrap()).collect()
}

#[test]
fn a_heading_is_the_question_and_its_section_is_the_answer() {
    let sandbox = Sandbox::new();
    for tool in ["loom", "lathe", "kiln"] {
        sandbox.write(&format!("{tool}/faq.md"), faq(tool));
    }
    let command = "data from-pages loom lathe kiln --out set";
    let printed = sandbox.run(command).stdout;
    assert!(printed.contains("24 examples of 6 questions"), "{printed}");
    sandbox.run("data check set");
    sandbox.assert_refuses(command, "already exists");

    let mut tools = HashSet::new();
    for split in ["train", "valid", "test"] {
        let lines = String::from_utf8(sandbox.read(&format!("set/{split}.jsonl"))).unwrap();
        let records = lines
            .lines()
            .map(|line| serde_json::from_str(line).unwrap());
        let records: Vec<Value> = records.collect();
        let tool = records[0]["source"].as_str().unwrap();
        assert!(tools.insert(tool.to_owned()) && records.iter().all(|it| it["source"] == tool));

        let question = format!("How do I clean the {tool}?");
        let wipe = format!("Wipe the {tool} with a damp cloth.");
        for record in &records[..3] {
            assert_eq!(record["question"], question);
            let answer = texts(record, |node| node[1] == 1);
            assert_eq!(answer, [wipe.as_str(), "Leave it to dry overnight."]);
        }
        let copies = |record| texts(record, |node| node[0] == question).len();
        assert_eq!(
            Vec::from_iter(records[..4].iter().map(copies)),
            [1, 0, 0, 0]
        );
        assert!(texts(&records[1], |node| node[2] == "heading").contains(&tool));
        assert!(texts(&records[2], |node| node[2] == "heading").is_empty());
        assert!(texts(&records[3], |node| node[1] == 1 || node[0] == wipe).is_empty());
    }
}

#[test]
fn pages_without_questions_are_refused() {
    let sandbox = Sandbox::new();
    sandbox.write("notes.md", "# Notes\n\nNothing is asked here.");
    sandbox.assert_refuses("data from-pages notes.md --out set", "no heading that asks");
    assert!(!sandbox.path("set").exists());
}

/// The words are unknown to the training set, so only the match with the question can give the answer.
#[test]
fn with_word_match_a_baseline_finds_words_that_it_was_not_trained_on() {
    let sandbox = Sandbox::new();
    let vocabulary = String::from_utf8(sandbox.read("bert/vocab.txt")).unwrap();
    let words = vocabulary.lines();
    let words = Vec::from_iter(words.filter(|word| word.chars().all(char::is_alphabetic)));
    for (split, words) in ["train", "valid", "test"].iter().zip(words.chunks(24)) {
        let record = |start: usize| {
            let nodes = [0, 1, 2, 3].map(|offset| words[(start + offset) % words.len()]);
            let answer = start / 3 % 4;
            json!({"question": nodes[answer], "nodes": nodes, "selected": [answer]}).to_string()
        };
        let lines = Vec::from_iter((0..24).map(record));
        sandbox.write(&format!("set/{split}.jsonl"), lines.join("\n"));
    }
    let train = "train --backbone bert --data set --batch-size 8 --learning-rate 0.02 --epochs 15";
    for architecture in ["bilstm", "bilstm-tagger --soft-tags"] {
        let flags = format!("--width 16 --attacks none --word-match --architecture {architecture}");
        sandbox.run(&format!("{train} {flags}"));
        let report = sandbox.run("eval --json").json();
        let f1 = report["results"][0]["metrics"]["f1"].as_f64().unwrap();
        assert!(f1 > 75.0, "{architecture} scores {f1}, and every node 40");
    }
    sandbox.assert_refuses(
        &format!("{TRAIN} --task select --word-match"),
        "is for bilstm",
    );
}
