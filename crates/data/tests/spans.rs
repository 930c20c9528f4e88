//! Span examples from SQuAD's layout and from JSON lines: offsets, labels and errors.

use std::fs;

use cvcqa_data::{Contents, Example, GoldSpan, Severity, SpanExample, Task, read};
use proptest::prelude::*;
use serde_json::{Value, json};

/// Reads files in this order. They end in `.json`, so their formats have to be detected.
fn read_files(texts: &[&str]) -> Contents {
    let folder = tempfile::tempdir().unwrap();
    for (number, text) in (1..).zip(texts) {
        fs::write(folder.path().join(format!("{number}.json")), text).unwrap();
    }
    read(folder.path(), None).unwrap()
}

fn read_json(value: &Value) -> Contents {
    read_files(&[&value.to_string()])
}

fn squad(context: &str, qas: Value) -> Value {
    json!({"version": "1.1", "data": [{"title": "T", "paragraphs": [{"context": context, "qas": qas}]}]})
}

fn line(passage: &str, answers: Value) -> Value {
    json!({"id": "q7", "passage": passage, "question": "Which?", "answers": answers})
}

fn spans(contents: &Contents) -> Vec<&SpanExample> {
    contents
        .examples
        .iter()
        .flat_map(Example::as_span)
        .collect()
}

fn problems(contents: &Contents) -> Vec<String> {
    let all = contents.problems.iter();
    all.map(|problem| {
        format!(
            "{} at {}: {}",
            problem.severity, problem.record, problem.cause
        )
    })
    .collect()
}

/// The gold answers and the warnings, which both formats must agree on.
fn place(passage: &str, answers: Value) -> (Vec<GoldSpan>, Vec<String>) {
    let question = json!([{"id": "q7", "question": "Which?", "answers": answers}]);
    let [from_squad, from_line] = [squad(passage, question), line(passage, answers)].map(|file| {
        let contents = read_json(&file).into_valid().unwrap();
        let answers = spans(&contents)[0].answers.clone().unwrap();
        let warnings = contents.problems.into_iter().map(|problem| problem.cause);
        (answers, warnings.collect())
    });
    assert_eq!(from_squad, from_line);
    from_line
}

fn gold(text: &str, byte: usize) -> GoldSpan {
    GoldSpan::new(text, Some(byte))
}

#[test]
fn files_count_code_points_and_examples_count_bytes() {
    let passage = "Zoë’s café is in Oslo.";
    let answers = json!([{"text": "Oslo", "answer_start": 17}]);
    assert_eq!(
        place(passage, answers.clone()),
        (vec![gold("Oslo", 21)], vec![])
    );

    let contents = read_json(&line(passage, answers));
    assert_eq!(spans(&contents)[0].answer_ranges().next(), Some(21..25));
    let written = contents.examples[0].to_json_line();
    assert!(
        written.ends_with(r#""answers":[{"text":"Oslo","start":17}]}"#),
        "{written}"
    );
}

#[test]
fn a_miscounted_carriage_return_is_reported_with_the_id_and_the_true_start() {
    let answer = json!({"text": "noon", "answer_start": 23});
    let (answers, warnings) = place("Gate A\r\nGate B opens at noon.", json!([answer, answer]));
    assert_eq!(answers, [gold("noon", 24), gold("noon", 24)]);
    assert_eq!(
        warnings,
        ["the answer \"noon\" of q7 does not start at 23 but at 24; corrected"]
    );
}

#[test]
fn a_repeated_text_is_corrected_only_where_one_miscount_explains_the_start() {
    for (passage, start, byte) in [
        // In bytes, in UTF-16, without carriage returns, and with them.
        ("ox 上海 ox", 10, Some(10)),
        ("ox 𠮷 ox", 6, Some(8)),
        ("ox\r\n\r\nox", 4, Some(6)),
        ("ox\n\nox", 6, Some(4)),
        // Bytes say the first, and UTF-16 the second.
        ("上𠮷 ox,,ox", 8, None),
        ("ox and ox", 1, None),
        ("ox and ox", -1, None),
        ("ox and ox", i64::MAX, None),
        ("no cattle", 0, None),
    ] {
        let (answers, warnings) = place(passage, json!([{"text": "ox", "start": start}]));
        assert_eq!(answers, [GoldSpan::new("ox", byte)], "{passage:?}");
        let ending = if byte.is_some() {
            "corrected"
        } else {
            "not trained on"
        };
        assert!(
            matches!(&warnings[..], [only] if only.ends_with(ending)),
            "{warnings:?}"
        );
    }
}

#[test]
fn answers_may_be_texts_objects_or_parallel_lists() {
    for answers in [
        json!(["Ivo", " ", "left"]),
        json!([{"text": "Ivo"}, {"text": "left", "start": "4"}]),
        json!([{"text": "Ivo", "start": 0.0}, {"text": "left", "answer_start": 4}]),
        json!({"text": ["Ivo", "left"], "answer_start": [0, 4]}),
        json!({"text": ["Ivo", "left"]}),
    ] {
        assert_eq!(
            place("Ivo left.", answers),
            (vec![gold("Ivo", 0), gold("left", 4)], vec![])
        );
    }
    let (answers, warnings) = place(
        "ox ox",
        json!([{"text": "ox", "start": null, "answer_start": 3}, "ox"]),
    );
    assert_eq!(answers, [gold("ox", 3), gold("ox", 0)]);
    assert!(warnings[0].contains("has no start"), "{warnings:?}");
}

#[test]
fn chinese_files_have_numbers_for_texts_and_negative_starts() {
    let (answers, warnings) = place(
        "𠮷田港有147条船，水深9.0米。",
        json!([
            {"text": 147, "answer_start": 4},
            {"text": 147.0, "answer_start": 4},
            {"text": 9.0, "answer_start": 12},
            {"text": "田港", "answer_start": -1},
            {"text": "很多船", "answer_start": -1},
        ]),
    );
    let absent = GoldSpan::new("很多船", None);
    assert_eq!(
        answers,
        [
            gold("147", 13),
            gold("147", 13),
            gold("9.0", 31),
            gold("田港", 4),
            absent
        ]
    );
    assert_eq!(warnings.len(), 2);
    assert!(warnings[0].contains("but at 1;") && warnings[1].contains("is not in the passage"));
}

#[test]
fn squad_is_detected_however_it_was_saved() {
    let file = squad(
        "𠮷 left.",
        json!([{"question": "Did?", "answers": [{"text": "left", "answer_start": 2}]}]),
    );
    let expected = SpanExample::new("a1-p1-q1", "𠮷 left.", "Did?", Some(vec![gold("left", 5)]));
    for text in [
        file.to_string(),
        file.to_string().replace('𠮷', r"\ud842\udfb7"),
        format!("{file:#}").replace("\":", "\" :"),
        format!("\u{feff}{file:#}\n").replace('\n', "\r\n"),
    ] {
        let contents = read_files(&[&text]);
        assert_eq!(
            (contents.task, spans(&contents)),
            (Task::Span, vec![&expected])
        );
        assert_eq!(contents.problems, []);
    }
}

#[test]
fn json_lines_that_mention_squads_keys_are_not_squad() {
    let mut with_keys = line("data", json!(["data"]));
    with_keys["data"] = json!({"paragraphs": 2});
    for record in [
        with_keys,
        line("data, paragraphs", json!(["data", "paragraphs"])),
    ] {
        let contents = read_json(&record);
        assert_eq!((contents.examples.len(), contents.problems), (1, vec![]));
    }
}

#[test]
fn unanswerable_is_not_unlabelled() {
    let contents = read_json(&squad(
        "Ivo left.",
        json!([
            {"question": "?", "answers": [], "is_impossible": true, "plausible_answers": ["Ivo"]},
            {"question": "?", "is_impossible": true},
            {"question": "?", "answers": []},
            {"question": "?", "answers": [], "is_impossible": false},
            {"question": "?"},
            {"question": "?", "answers": ["Ivo"], "is_impossible": false},
            {"question": "?", "answers": ["Ivo"], "is_impossible": true, "id": 7},
        ]),
    ));
    let counts = spans(&contents)
        .into_iter()
        .map(|example| example.answers.as_ref().map(Vec::len));
    assert_eq!(
        Vec::from_iter(counts),
        [Some(0), Some(0), Some(0), None, None, Some(1), Some(1)]
    );
    assert_eq!(
        problems(&contents),
        [
            "warning at article 1, paragraph 1, question 7: 7 is marked impossible, but has answers; they are kept"
        ]
    );

    assert!(spans(&read_json(&line("p", json!([]))))[0].is_unanswerable());
    assert!(!read_json(&line("p", Value::Null)).examples[0].is_labelled());
}

#[test]
fn a_variant_names_its_original_even_when_merging_renames_both() {
    let ids = ["q-1", "q-1-high-conf-turk0"].map(|id| json!({"id": id, "question": "?"}));
    let file = squad("Ivo left.", json!(ids)).to_string();
    let contents = read_files(&[&file, &file]);
    let originals: Vec<_> = contents.examples.iter().map(Example::variant_of).collect();
    assert_eq!(originals, [None, Some("q-1"), None, Some("2.json:q-1")]);
    assert_eq!(contents.examples[2].id(), "2.json:q-1");
}

#[test]
fn an_error_names_its_record_and_spares_its_neighbours() {
    let sound = |id: &str| json!({"id": id, "question": "?", "answers": ["p"]});
    let with_answers = |answers: Value| json!({"question": "?", "answers": answers});
    let questions = [
        (json!("Who?"), "expected a JSON object, found \"Who?\""),
        (json!({"answers": []}), "`question` is missing"),
        (
            sound("first"),
            "duplicate id \"first\", first used at article 1, paragraph 1, question 1",
        ),
        (
            json!({"question": "?", "is_impossible": "yes"}),
            "true or false, not \"yes\"",
        ),
        (with_answers(json!("p")), "`answers` must be a list"),
        (with_answers(json!([{"start": 0}])), "`text` is missing"),
        (
            with_answers(json!([["p"]])),
            "must be text or a number, not a list",
        ),
        (
            with_answers(json!([{"text": "p", "start": 0.5}])),
            "whole number, not 0.5",
        ),
        (
            with_answers(json!({"text": ["p"], "start": [0, 1]})),
            "as many starts as texts",
        ),
        (with_answers(json!(vec!["p"; 257])), "over the limit of 256"),
    ];
    let paragraphs = [
        (json!({"qas": []}), "`context` is missing"),
        (json!({"context": "p", "qas": {}}), "`qas` must be a list"),
        (json!({"context": "HALF", "qas": []}), "not valid JSON"),
        (
            json!({"context": "p".repeat(1_000_001), "qas": []}),
            "limit of 1000000",
        ),
        (
            json!({"context": "p", "qas": [], "note": "LONG"}),
            "limit of 16 MiB",
        ),
    ];
    let (qas, question_causes): (Vec<_>, Vec<_>) = questions.into_iter().unzip();
    let (paragraphs, paragraph_causes): (Vec<_>, Vec<_>) = paragraphs.into_iter().unzip();
    let article = |id| json!({"paragraphs": [{"context": "p", "qas": [sound(id)]}]});
    let file = json!({"data": [
        article("first"),
        {"paragraphs": [{"context": "p", "qas": qas}]},
        {"paragraphs": paragraphs},
        {"title": "Empty"},
        article("last"),
    ]});
    let text = file.to_string().replace("HALF", r"\ud842");
    let contents = read_files(&[&text.replace("LONG", &" ".repeat(16 << 20))]);

    let numbered = |place: &str, causes: Vec<&'static str>| {
        let records = (1..).map(|number| format!("{place} {number}"));
        records.zip(causes).collect::<Vec<_>>()
    };
    let expected = [
        numbered("article 2, paragraph 1, question", question_causes),
        numbered("article 3, paragraph", paragraph_causes),
        vec![("article 4".to_owned(), "a list of `paragraphs`")],
    ]
    .concat();
    assert_eq!(contents.problems.len(), expected.len());
    for (problem, (record, cause)) in contents.problems.iter().zip(expected) {
        assert_eq!(
            (&problem.record, problem.severity),
            (&record, Severity::Error)
        );
        assert!(problem.cause.contains(cause), "{problem}");
    }
    assert_eq!(
        Vec::from_iter(contents.examples.iter().map(Example::id)),
        ["first", "last"]
    );
}

#[test]
fn a_file_that_breaks_off_is_one_error_with_its_line() {
    let contents = read_files(&["{\"data\": [\n{\"paragraphs\": [\n{"]);
    let problems = problems(&contents);
    assert!(
        matches!(&problems[..], [only] if only.starts_with("error at whole file") && only.contains("line 3")),
        "{problems:?}"
    );
}

#[test]
fn the_first_example_sets_the_task_of_a_file_and_of_a_folder() {
    let span = line("Ivo left.", json!(["Ivo"])).to_string();
    let choice = json!({"passage": "p", "question": "?", "options": ["a", "b"]}).to_string();
    let squad = squad("p", json!([{"question": "?"}])).to_string();
    for (files, task, fault) in [
        (
            vec![&*format!("{span}\n{choice}")],
            Task::Span,
            "error at line 2: it has `options`",
        ),
        (
            vec![&squad, &choice],
            Task::Span,
            "error at line 1: it has `options`",
        ),
        (
            vec![&choice, &squad],
            Task::Choice,
            "error at article 1, paragraph 1, question 1: it has no",
        ),
    ] {
        let contents = read_files(&files);
        assert_eq!((contents.task, contents.examples.len()), (task, 1));
        let problems = problems(&contents);
        assert!(
            matches!(&problems[..], [only] if only.starts_with(fault)),
            "{problems:?}"
        );
    }
}

/// Any characters, mixed with a few that repeat and that tools miscount.
const TEXT: &str = "(?s)(.|[ab é𠮷\r\n\u{feff}\u{2028}]){0,6}";

proptest! {
    #[test]
    fn written_lines_read_back_with_every_offset_true(
        pieces in prop::collection::vec((TEXT, any::<bool>()), 0..8),
        question in TEXT,
        variant_of in prop::option::of(TEXT),
    ) {
        let (mut passage, mut answers) = (String::new(), Vec::new());
        for (piece, is_answer) in pieces {
            if is_answer && !piece.trim().is_empty() {
                answers.push(gold(&piece, passage.len()));
            }
            passage.push_str(&piece);
        }
        let count = answers.len();
        let mut example = SpanExample::new("q", passage, question, Some(answers));
        example.variant_of = variant_of;

        let contents = read_files(&[&Example::from(example.clone()).to_json_line()]);
        prop_assert_eq!(&contents.problems, &[]);
        prop_assert_eq!(spans(&contents), [&example]);
        prop_assert_eq!(spans(&contents)[0].answer_ranges().count(), count);
    }

    #[test]
    fn whatever_start_is_given_a_placed_answer_is_in_its_place(
        [before, text, after] in [TEXT; 3],
        start in -2..30,
    ) {
        let text = format!("x{text}");
        let passage = format!("{before}{text}{after}{text}");
        let (answers, warnings) = place(&passage, json!([{"text": text, "start": start}]));
        match answers[0].start {
            Some(byte) => prop_assert!(passage[byte..].starts_with(&text)),
            None => prop_assert_eq!(warnings.len(), 1),
        }
    }
}
