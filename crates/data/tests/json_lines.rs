//! Our JSON lines: what is accepted, what is reported, and the limits.

use std::fs;

use cvcqa_data::{ChoiceExample, Contents, Error, Example, Severity, read};
use serde_json::{Value, json};

fn try_read(bytes: impl AsRef<[u8]>) -> Result<Contents, Error> {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("quiz.jsonl");
    fs::write(&path, bytes).unwrap();
    read(&path, None)
}

/// A sound line with some keys changed.
fn line(changes: Value) -> String {
    let mut record = json!({"passage": "Ivo left.", "question": "Who left?", "options": ["Ivo", "Una"], "answer": 0});
    record
        .as_object_mut()
        .unwrap()
        .extend(changes.as_object().unwrap().clone());
    format!("{record}\n")
}

fn choice(id: &str, passage: &str, answer: Option<usize>) -> ChoiceExample {
    ChoiceExample::new(id, passage, "Who left?", ["Ivo", "Una"], answer)
}

#[test]
fn a_file_as_people_save_it_is_read() {
    let lines = [
        line(json!({"id": 7, "answer": 1.0})),
        " \n".to_owned(),
        line(json!({"passage": "", "answer": null, "extra": true})),
        line(json!({"id": 8.0, "answer": -1})),
    ];
    let contents = try_read(format!("\u{feff}{}", lines.concat().replace('\n', "\r\n"))).unwrap();
    assert_eq!(contents.problems, []);
    let expected = [
        choice("7", "Ivo left.", Some(1)),
        choice("line-3", "", None),
        choice("8", "Ivo left.", None),
    ];
    assert_eq!(contents.examples, expected.map(Example::from));
}

#[test]
fn written_lines_read_back_with_the_tail_in_code_points() {
    let mut attacked = choice("a", "Ivo left.\nZoë 上海", Some(0));
    attacked.kept_tail = "Zoë 上海".len();
    let examples = [attacked, choice("b", "Hi.", None)].map(Example::from);
    let lines = examples.each_ref().map(Example::to_json_line);
    assert!(
        lines[0].ends_with(r#""answer":0,"keep_last":6}"#),
        "{}",
        lines[0]
    );
    assert_eq!(
        lines[1],
        r#"{"id":"b","passage":"Hi.","question":"Who left?","options":["Ivo","Una"]}"#
    );
    assert_eq!(try_read(lines.join("\n")).unwrap().examples, examples);
}

#[test]
fn every_error_is_listed_with_its_line_and_the_rest_is_kept() {
    let faults = [
        ("{\"passage\": \n".to_owned(), "not valid JSON"),
        ("[1]\n".to_owned(), "expected a JSON object, found a list"),
        ("[".repeat(100_000) + "\n", "not valid JSON"),
        (
            line(json!({"id": "first"})),
            "duplicate id \"first\", first used at line 1",
        ),
        (line(json!({"answer": 2})), "the answer 2 is out of range"),
        (line(json!({"answer": 0.5})), "not 0.5"),
        (line(json!({"answer": -2})), "not -2"),
        (line(json!({"answer": "C"})), "the answer \"C\" is not"),
        (line(json!({"options": ["Ivo"]})), "at least 2 options"),
        (line(json!({"options": "Ivo"})), "`options` must be a list"),
        (
            line(json!({"options": ["Ivo", null]})),
            "an option must be text",
        ),
        (line(json!({"question": null})), "`question` is missing"),
        (line(json!({"passage": ["Ivo"]})), "`passage` must be text"),
        (line(json!({"keep_last": 10})), "passage's 9 characters"),
        (
            line(json!({"options": null, "answers": []})),
            "it has no `options`, but",
        ),
        (
            "{\"premise\":\"a\",\"hypothesis\":\"b\"}\n".to_owned(),
            "it is of the task pair",
        ),
        (
            "{\"question\":\"a\",\"nodes\":[]}\n".to_owned(),
            "task select, but the examples before it are of the task choice",
        ),
    ];
    let invalid_lines: String = faults.iter().map(|(line, _)| line.as_str()).collect();
    let contents =
        try_read(line(json!({"id": "first"})) + &invalid_lines + &line(json!({"id": "last"})))
            .unwrap();

    assert_eq!(
        contents
            .examples
            .iter()
            .map(Example::id)
            .collect::<Vec<_>>(),
        ["first", "last"]
    );
    assert_eq!(contents.problems.len(), faults.len());
    for (number, (problem, (_, cause))) in (2..).zip(contents.problems.iter().zip(&faults)) {
        assert_eq!(problem.record, format!("line {number}"));
        assert!(problem.cause.contains(cause), "{problem}");
    }
    let message = contents.into_valid().unwrap_err().to_string();
    assert!(
        message.contains("quiz.jsonl, line 2: not valid JSON"),
        "{message}"
    );
    assert!(message.ends_with("(and 16 more errors)"), "{message}");
}

#[test]
fn duplicate_options_only_warn() {
    let contents = try_read(line(json!({"options": ["Ivo", "Una", "Una"]})))
        .unwrap()
        .into_valid()
        .unwrap();
    assert_eq!(contents.examples.len(), 1);
    assert_eq!(contents.problems[0].severity, Severity::Warning);
    let report = serde_json::to_value(&contents.problems[0]).unwrap();
    assert_eq!(report["severity"], "warning");
    assert_eq!(report["cause"], "duplicate option \"Una\"");
}

#[test]
fn a_stray_byte_in_utf8_is_an_error_of_its_record() {
    let sound = line(json!({"passage": "Zoë’s café"}));
    let contents = try_read([b"{\"passage\":\"caf\xe9\"}\n", sound.as_bytes()].concat()).unwrap();
    assert!(
        contents.problems[0]
            .cause
            .starts_with("byte 16 is not UTF-8")
    );
    assert_eq!(contents.examples[0].passage(), "Zoë’s café");
}

#[test]
fn a_blank_file_is_an_error() {
    assert!(matches!(try_read("\n\n"), Err(Error::NoExamples { .. })));
}

#[test]
fn each_limit_admits_its_size_and_refuses_one_more() {
    let with_options = |count: usize| line(json!({"options": (0..count).collect::<Vec<_>>()}));
    let with_passage = |length| line(json!({"passage": "é".repeat(length)}));
    let with_size = |bytes: usize| {
        let record = line(json!({}));
        " ".repeat(bytes - record.trim_end().len()) + &record
    };
    for (at_limit, over_limit, name) in [
        (with_options(64), with_options(65), "limit of 64"),
        (
            with_passage(1_000_000),
            with_passage(1_000_001),
            "limit of 1000000",
        ),
        (
            with_size(16 << 20),
            with_size((16 << 20) + 1),
            "limit of 16 MiB",
        ),
        (line(json!({})), with_size(17 << 20), "limit of 16 MiB"),
    ] {
        let contents = try_read(over_limit + &at_limit).unwrap();
        assert_eq!(
            contents
                .examples
                .iter()
                .map(Example::id)
                .collect::<Vec<_>>(),
            ["line-2"]
        );
        assert_eq!(contents.problems.len(), 1);
        assert!(
            contents.problems[0].cause.contains(name),
            "{}",
            contents.problems[0]
        );
    }
}
