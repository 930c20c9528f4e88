//! Span questions read as node selection.

use cvcqa_data::{ChoiceExample, GoldSpan, Severity, SpanExample};

use super::*;

const PASSAGE: &str = "Zoë left. Ivo ran home. Una ran home. It rained.";

#[test]
fn spans_become_the_sentences_that_most_marks_touch() {
    let cases = [
        (json!(["Ivo"]), json!(null), Some(vec![1])),
        (json!(["left. Ivo"]), json!(null), Some(vec![0, 1])),
        (json!(["Zoë", "Una", "Una ran"]), json!(null), Some(vec![2])),
        (json!(["Una", "Zoë"]), json!(null), Some(vec![2])),
        (json!(["Zoë"]), json!([". It rained."]), Some(vec![3])),
        (json!(["Una ran"]), json!(["ran home"]), Some(vec![2])),
        (
            json!(["Zoë"]),
            json!(["left. Ivo", "home. Una", "Una ran home. It"]),
            Some(vec![1, 2]),
        ),
        (json!([]), json!(["Ivo"]), Some(vec![])),
        (json!(null), json!(null), None),
        (json!(["Zoë"]), json!(["It snowed."]), Some(vec![0])),
        (json!(["flew home"]), json!(null), None),
    ];
    let record = |(answers, evidences, _): &(Value, Value, _)| json!({"passage": PASSAGE, "question": "q", "answers": answers, "evidences": evidences});
    let spans = read_lines("a.jsonl", &cases.each_ref().map(record));
    let contents = spans.into_task(Task::Select).unwrap();
    assert_eq!(contents.task, Task::Select);
    assert_eq!(selections(&contents), cases.map(|(.., selected)| selected));
    let nodes = ["Zoë left.", "Ivo ran home.", "Una ran home.", "It rained."];
    assert_eq!(
        contents.examples[0],
        select("line-1", "q", &nodes, Some(&[1]))
    );
    let causes = [
        "a.jsonl, question line-10: some of its evidence is not in the passage",
        "a.jsonl, question line-11: its answer cannot be placed",
    ];
    assert_problems(&contents, &causes);
    assert_eq!(contents.problems[1].severity, Severity::Warning);
}

#[test]
fn evidence_is_read_from_expmrc_and_survives_our_own_format() {
    let question = json!({"id": "a-high-conf-turk0", "question": "何时？", "answers": ["三点"], "evidences": ["水开了。三点"]});
    let paragraph = json!({"context": "下雨了。水开了。三点喝茶。", "qas": [question]});
    let contents = read_lines(
        "dev.json",
        &[json!({"data": [{"paragraphs": [paragraph]}]})],
    );
    let written = contents.examples[0].to_json_line();
    assert_eq!(
        read_folder(&[("a.jsonl", &written)]).examples,
        contents.examples
    );
    let contents = contents.into_task(Task::Select).unwrap();
    assert_eq!(selections(&contents), [Some(vec![1, 2])]);
    assert_eq!(contents.examples[0].variant_of(), None);
}

#[test]
fn only_spans_change_their_task() {
    let choice = ChoiceExample::new("a", "p", "q", ["x", "y"], None);
    let choices = Contents::new(Task::Choice, vec![choice.into()]);
    assert_eq!(choices.clone().into_task(Task::Choice).unwrap(), choices);
    let message = choices.into_task(Task::Span).unwrap_err().to_string();
    assert_eq!(message, "it holds examples of the task choice, not span");

    let span = SpanExample::new("a", "Go.", "q", Some(vec![GoldSpan::new("Go", Some(0))]));
    let nodes = Contents::new(Task::Span, vec![span.into()]).into_task(Task::Select);
    assert!(nodes.unwrap().into_task(Task::Span).is_err());
    let empty = Contents::new(Task::Choice, Vec::new());
    assert_eq!(empty.clone().into_task(Task::Select).unwrap(), empty);
}
