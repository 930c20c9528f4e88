//! Scripts written for the released binary must keep working, so its flags and the keys of its JSON
//! stay. Never change `fixtures/released`: restore what is missing. New flags and keys are welcome.

use std::collections::BTreeSet;

use serde_json::Value;

use crate::sandbox::{Output, Sandbox};
use crate::stored::with_fixtures;

/// Splits a fixture into its `$ command` lines, each with the text below it.
fn commands(fixture: &str) -> impl Iterator<Item = (&str, &str)> {
    let blocks = fixture.split("\n$ ").skip(1);
    blocks.map(|block| block.split_once('\n').unwrap())
}

#[test]
fn every_released_flag_and_value_is_accepted() {
    let sandbox = Sandbox::new();
    let run = |arguments: String| Output::of(&mut sandbox.command(&arguments));
    // The arguments before `--help` are parsed, and nothing is run.
    let accepts = |arguments: String| run(format!("{arguments} --help")).code == Some(0);
    assert!(accepts("eval --task=span".into()));
    assert!(!accepts("eval --task=essay".into()) && !accepts("eval --essay".into()));

    let mut missing = Vec::new();
    for (command, flags) in commands(include_str!("fixtures/released/flags.txt")) {
        assert!(accepts(command.into()), "there is no command `{command}`");
        for word in flags.split_whitespace() {
            let is_kept = match word.split_once('=') {
                None => accepts(format!("{command} {word}")),
                Some((flag, "")) => run(format!("{command} {flag}"))
                    .stderr
                    .contains("a value is required"),
                Some((flag, values)) => values
                    .split(',')
                    .all(|value| accepts(format!("{command} {flag}={value}"))),
            };
            if !is_kept {
                missing.push(format!("{command} {word}"));
            }
        }
    }
    assert!(missing.is_empty(), "no longer accepted: {missing:#?}");
}

/// Collects each path in a value, such as `.results[].set`, with every type that describes it.
fn collect_paths(value: &Value, path: &str, found: &mut BTreeSet<String>) {
    let types: &[&str] = match value {
        Value::Null => &[],
        Value::Bool(_) => &["boolean"],
        Value::Number(number) if number.is_f64() => &["number"],
        Value::Number(_) => &["number", "integer"],
        Value::String(_) => &["string"],
        Value::Array(items) => {
            for item in items {
                collect_paths(item, &format!("{path}[]"), found);
            }
            &["array"]
        }
        Value::Object(fields) => {
            for (key, field) in fields {
                collect_paths(field, &format!("{path}.{key}"), found);
            }
            &["object"]
        }
    };
    for name in types.iter().chain(&["any"]) {
        found.insert(format!("{path}: {name}"));
    }
}

/// Runs a fixture's commands in order, and looks for its keys in what each one prints.
fn assert_keys(sandbox: &Sandbox, fixture: &str) {
    let mut missing = Vec::new();
    for (command, lines) in commands(fixture) {
        let output = Output::of(&mut sandbox.command(command));
        // `data check` exits with 1 when it finds an invalid record.
        let code = i32::from(command.contains("invalid.jsonl"));
        assert_eq!(output.code, Some(code), "{command}: {}", output.stderr);
        let mut found = BTreeSet::new();
        for value in serde_json::Deserializer::from_str(&output.stdout).into_iter() {
            collect_paths(&value.unwrap(), "", &mut found);
        }
        for line in lines.lines() {
            let (place, keys) = line.split_once(": ").unwrap();
            let (parent, type_name) = place.split_once(' ').unwrap();
            for key in keys.split(' ') {
                let expected = format!("{parent}{key}: {type_name}");
                if !found.contains(&expected) {
                    missing.push(format!("{command} => {expected}"));
                }
            }
        }
    }
    assert!(missing.is_empty(), "no longer printed: {missing:#?}");
}

/// The released runs and their data, with the other files that the commands read.
fn with_inputs() -> Sandbox {
    let sandbox = with_fixtures();
    sandbox.write(
        "page.html",
        r#"<h1>Kites</h1><p>Ivo sold the kite. Una left.</p><table><tr><td>Red</td></tr></table><img alt="A kite" src="kite.png">"#,
    );
    for number in 0..40 {
        sandbox.write(
            &format!("pages/{number}.html"),
            format!(
                "<title>Kite {number}</title><p>Ivo sold kite {number}. Una left. The kite was red.</p>"
            ),
        );
    }
    sandbox.write(
        "invalid.jsonl",
        r#"{"passage": "Ivo left.", "question": "Who left?", "options": ["Ivo", "Una"], "answer": 0}
{"passage": "Ivo left.", "question": "Who left?", "options": ["Ivo", "Una"], "answer": 7}"#,
    );
    sandbox.write("heuristics.jsonl", r#"{"premise": "Ivo saw Una.", "hypothesis": "Una saw Ivo.", "label": "non-entailment", "heuristic": "lexical_overlap"}
{"premise": "Ivo and Una left.", "hypothesis": "Una left.", "label": "entailment", "heuristic": "subsequence"}"#);
    sandbox.write("variants.jsonl", r#"{"id": "q1", "passage": "Ivo left.", "question": "Who left?", "answers": ["Ivo"]}
{"id": "q2", "variant_of": "q1", "passage": "Ivo left. Una ran.", "question": "Who left?", "answers": ["Ivo"]}"#);
    sandbox.write("repeated.jsonl", sandbox.read("choice.jsonl").repeat(2));
    sandbox.write(
        "recipe.toml",
        r#"title = "Ours"
settings = { data = "dream", attacks = "adv3" }
[[tables]]
name = "Choice"
runs = [{ name = "CT", method = "ct", published.ct.test = 61.5 }, { name = "CVC", method = "cvc" }]"#,
    );
    sandbox
}

#[test]
fn json_for_multiple_choice_has_the_released_keys() {
    assert_keys(
        &with_inputs(),
        include_str!("fixtures/released/choice-keys.txt"),
    );
}

#[test]
fn json_for_spans_has_the_released_keys() {
    assert_keys(
        &with_inputs(),
        include_str!("fixtures/released/span-keys.txt"),
    );
}

#[test]
fn json_for_node_selection_has_the_released_keys() {
    assert_keys(
        &with_inputs(),
        include_str!("fixtures/released/select-keys.txt"),
    );
}

#[test]
fn json_for_pairs_has_the_released_keys() {
    assert_keys(
        &with_inputs(),
        include_str!("fixtures/released/pair-keys.txt"),
    );
}

#[test]
fn json_of_the_other_commands_has_the_released_keys() {
    assert_keys(
        &with_inputs(),
        include_str!("fixtures/released/other-keys.txt"),
    );
}

/// A report counts the examples that an attack skipped in an object whose keys are these phrases.
#[test]
fn the_reasons_for_skipping_an_example_keep_their_keys() {
    use cvcqa_attacks::SkipReason::*;
    #[rustfmt::skip]
    let keys = [
        (OtherTask, "of another task"),
        (NoGoldAnswer, "with no gold answer"),
        (DuplicateOptions, "with duplicate options"),
        (TooFewOptions, "with too few wrong options"),
        (NegativeQuestion, "with a NOT or EXCEPT question"),
        (OpenQuestion, "with a question that any true statement answers"),
        (GoldNamesOptions, "with an answer that refers to other options"),
        (NoTruthToBorrow, "with too few safe answers to borrow"),
        (NoSafeSentence, "with no safe sentence in the passage"),
        (NoEntity, "with no replaceable entity in a wrong option"),
        (NoWordNet, "for want of WordNet"),
        (Unanswerable, "with an unanswerable question"),
        (NotEnglish, "with a question that is not in English"),
        (NoStatement, "with a question that no rule turns into a statement"),
        (NoVerb, "with no verb to replace"),
        (NoOtherVerb, "with no other verb that fits"),
        (NothingToAlter, "with nothing to alter in the question"),
        (NoFakeAnswer, "with no safe fake answer"),
        (GoldInSentence, "with a gold answer in the question"),
        (NotInSheet, "with no row in the sheet"),
        (Unreviewed, "unreviewed"),
        (Rejected, "rejected in review"),
        (EmptyQuestion, "with a question that has no words"),
        (GoldRepeatsQuestion, "with a gold node that repeats the question"),
        (NoLookalike, "with no like node in another document"),
        (NoSafeLookalike, "with only like nodes that might answer the question"),
    ];
    for (reason, key) in keys {
        assert_eq!(reason.to_string(), key);
    }
}
