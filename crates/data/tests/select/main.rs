//! Node selection: its formats, spans read as it, and its predictions.

mod from_spans;

use std::fs;

use cvcqa_data::NodeKind::{Break, Heading, Image, ListItem, Sentence};
use cvcqa_data::{
    Answer, Contents, Document, Example, Node, SelectExample, Task, read, read_answers,
};
use serde_json::{Value, json};

fn read_folder(files: &[(&str, &str)]) -> Contents {
    let folder = tempfile::tempdir().unwrap();
    for (name, text) in files {
        fs::write(folder.path().join(name), text).unwrap();
    }
    read(folder.path(), None).unwrap()
}

fn read_lines(name: &str, records: &[Value]) -> Contents {
    let lines: Vec<_> = records.iter().map(Value::to_string).collect();
    read_folder(&[(name, &lines.join("\n"))])
}

fn select(id: &str, question: &str, nodes: &[&str], selected: Option<&[usize]>) -> Example {
    let document = Document::new(nodes.iter().copied());
    SelectExample::new(id, document, question, selected.map(<[_]>::to_vec)).into()
}

fn selections(contents: &Contents) -> Vec<Option<Vec<usize>>> {
    let selected = |example: &Example| example.as_select().unwrap().selected.clone();
    contents.examples.iter().map(selected).collect()
}

#[track_caller]
fn assert_problems(contents: &Contents, expected: &[&str]) {
    assert_eq!(contents.problems.len(), expected.len(), "{contents:?}");
    for (problem, part) in contents.problems.iter().zip(expected) {
        assert!(problem.to_string().contains(part), "{problem}");
    }
}

#[test]
fn every_way_of_writing_nodes_is_read() {
    let cases = [
        (json!([["a", 0], ["b", 1]]), Some(vec![1])),
        (
            json!([["a", true], ["b", 1.0, "sentence"]]),
            Some(vec![0, 1]),
        ),
        (json!([["a", false], ["b", "0"]]), Some(vec![])),
        (
            json!([{"text": "a"}, {"text": "b", "label": 1}]),
            Some(vec![1]),
        ),
        (json!(["a", {"text": "b", "kind": "sentence"}]), None),
        (json!([["a", -1], ["b", null]]), None),
    ];
    for (nodes, selected) in cases {
        let contents = read_lines("a.jsonl", &[json!({"question": "q", "nodes": nodes})]);
        assert_eq!((contents.task, &contents.problems), (Task::Select, &vec![]));
        let expected = select("line-1", "q", &["a", "b"], selected.as_deref());
        assert_eq!(contents.examples, [expected]);
    }
    let listed = json!({"question": "q", "nodes": ["a", "b", "c"], "selected": [2, 0, 2]});
    assert_eq!(
        selections(&read_lines("1.txt", &[listed])),
        [Some(vec![0, 2])]
    );
}

#[test]
fn what_is_written_is_read_back() {
    let page = Document::new([
        Node::new("Rice", Heading),
        Node::new("<br>", Sentence),
        Node::new("", Break),
        Node::new(" 淘米\n两次 ", ListItem),
    ]);
    let examples: Vec<Example> = vec![
        SelectExample::new("a", page.clone(), "How?", Some(vec![3])).into(),
        SelectExample::new("b", page.clone(), "How?", Some(vec![])).into(),
        SelectExample::new("c", page, "How?", None).into(),
        select("d", "How?", &[], Some(&[])),
        select("e", "How?", &[], None),
    ];
    let lines: Vec<_> = examples.iter().map(Example::to_json_line).collect();
    assert_eq!(
        lines[0],
        r#"{"id":"a","question":"How?","nodes":[["Rice",0,"heading"],["<br>",0],["",0,"break"],[" 淘米\n两次 ",1,"list-item"]]}"#
    );
    assert_eq!(
        read_folder(&[("a.jsonl", &lines.join("\n"))]).examples,
        examples
    );
}

#[test]
fn an_invalid_node_is_named_and_so_is_another_task() {
    let with = |nodes: Value| json!({"question": "q", "nodes": nodes});
    let (records, causes): (Vec<_>, Vec<_>) = [
        (with(json!("a")), "line 2: `nodes` must be a list"),
        (with(json!(["a", 7])), "node 1: expected text, a list"),
        (
            with(json!([["a", 2]])),
            "node 0: its label must be 0 or 1, not 2",
        ),
        (
            with(json!([["a", 0, "photo"]])),
            "image or break, not \"photo\"",
        ),
        (with(json!([["a", 0, "code", 1]])), "found 4 items"),
        (with(json!([{"label": 1}])), "node 0: its `text` is missing"),
        (
            with(json!([["a", 0], "b"])),
            "node 1 has no label, but node 0",
        ),
        (
            with(json!(["a".repeat(1_000_001)])),
            "over the limit of 1000000",
        ),
        (json!({"nodes": ["a"]}), "`question` is missing"),
        (
            json!({"question": "q", "nodes": ["a"], "selected": [1]}),
            "holds 1, which is not an index of the 1",
        ),
        (
            json!({"question": "q", "nodes": [["a", 0]], "selected": [0]}),
            "disagree",
        ),
        (
            json!({"question": "q", "passage": "p"}),
            "task span, but the examples before it are of the task select",
        ),
        (
            json!({"question": "q", "passage": "p", "options": [1, 2]}),
            "task choice, but",
        ),
    ]
    .into_iter()
    .unzip();
    let contents = read_lines("a.jsonl", &[vec![with(json!(["a"]))], records].concat());
    assert_eq!(contents.examples.len(), 1);
    assert_problems(&contents, &causes);
}

#[test]
fn comqa_keeps_its_text_and_its_lone_tags_get_kinds() {
    let nodes = json!([
        ["ＵＳＢ 线 <b>A</b>", 1],
        ["<IMG>", 1],
        ["<br/>", 0],
        ["<img src='a.png' alt='接口'>", 0],
        ["<br>插好<br>", 0],
    ]);
    let line = |key: &str| json!({"url": "page", "question": "怎么连？", key: nodes});
    let contents = read_lines("train.json", &[line("nodes"), line("docs")]);
    let document = Document::new([
        Node::new("ＵＳＢ 线 <b>A</b>", Sentence),
        Node::new("", Image),
        Node::new("", Break),
        Node::new("接口", Image),
        Node::new("<br>插好<br>", Sentence),
    ]);
    let expected =
        |id| SelectExample::new(id, document.clone(), "怎么连？", Some(vec![0, 1])).into();
    assert_eq!(
        contents.examples,
        ["line-1", "line-2"].map(expected) as [Example; 2]
    );
}

#[test]
fn multirc_numbers_its_sentences_from_1_and_uses_them_from_0() {
    let text =
        "<b>Sent 1: </b>Ivo left. Fast.<br><b>Sent 2: </b>It rained. <br><b>Sent 3: </b>He ran.";
    let questions = json!([
        {"question": "Who ran?", "sentences_used": [2, 0]},
        {"question": "Why?", "sentences_used": [3]},
        {"question": "When?"},
    ]);
    let file = json!({"data": [
        {"paragraph": {"text": text, "questions": questions}, "id": "News/a.txt"},
        {"paragraph": {"text": text.replace("Sent 2", "Sent 4"), "questions": questions}},
    ]});
    let contents = read_lines("dev.json", &[file]);
    let nodes = ["Ivo left. Fast.", "It rained.", "He ran."];
    let expected = [
        select("News/a.txt-q1", "Who ran?", &nodes, Some(&[0, 2])),
        select("News/a.txt-q3", "When?", &nodes, None),
    ];
    assert_eq!(contents.examples, expected);
    let causes = [
        "paragraph 1, question 2: `sentences_used` holds 3",
        "paragraph 2: sentence 2 must open with",
    ];
    assert_problems(&contents, &causes);
}

const HEADER: &str =
    "QuestionID\tQuestion\tDocumentID\tDocumentTitle\tSentenceID\tSentence\tLabel\r\n";
const TOKENISED: &str = "who ran ?\tIt rained .\t0\nwho ran ?\tIvo ran .\t1\nwhy ?\tNo idea .\t0\n";

#[test]
fn an_invalid_line_of_wikiqa_takes_only_its_question() {
    let rows = [
        "Q1\tWho ran?\tD1\tIvo\tD1-0\t\"It rained.\t0",
        "Q2\tWhy?\tD2\tWhy\tD2-0\tBecause.\tyes",
        "Q2\tWhy?\tD2\tWhy\tD2-1\tSo.\t0",
        "Q1\tWho ran?\tD1\tIvo\tD1-1\tIvo ran.\t1",
        "Q3\tHow?\tD3",
        "Q4\tWhen?\tD4\tNow\tD4-0\tNow.\t0",
        "Q4\tWhere?\tD4\tNow\tD4-1\tHere.\t0",
    ];
    let contents = read_folder(&[("mine.tsv", &(HEADER.to_owned() + &rows.join("\r\n")))]);
    let expected = select("Q1", "Who ran?", &["\"It rained.", "Ivo ran."], Some(&[1]));
    assert_eq!(contents.examples, [expected]);
    let causes = [
        "line 3: the label must be 0 or 1, not `yes`",
        "line 6: a line of this WikiQA file has 7 tab-separated fields, and this has 3",
        "line 8: the id \"Q4\" has another question at line 7",
    ];
    assert_problems(&contents, &causes);
}

#[test]
fn tokenised_wikiqa_is_told_by_its_lines() {
    let expected = [
        select(
            "line-1",
            "who ran ?",
            &["It rained .", "Ivo ran ."],
            Some(&[1]),
        ),
        select("line-3", "why ?", &["No idea ."], Some(&[])),
    ];
    for name in ["mine.txt", "mine.tsv"] {
        let pairs = ("pairs.txt", "a\tb\t1\nc\td\t0\n");
        assert_eq!(read_folder(&[(name, TOKENISED), pairs]).examples, expected);
    }
}

#[test]
fn the_published_wikiqa_folder_gives_each_question_once() {
    let dev = format!("{HEADER}Q1\tWho ran?\tD1\tIvo\tD1-0\tIvo ran.\t1\n");
    let contents = read_folder(&[
        ("README.txt", "A corpus.\n"),
        ("WikiQA-dev.tsv", &dev),
        ("WikiQA-dev.txt", "Who ran ?\tIvo ran .\t1\n"),
        ("WikiQA-train.txt", TOKENISED),
        ("WikiQA.tsv", &dev),
        ("WikiQASent.pos.ans.tsv", &dev),
    ]);
    let ids: Vec<_> = contents.examples.iter().map(Example::id).collect();
    assert_eq!(
        ids,
        ["Q1", "WikiQA-train.txt:line-1", "WikiQA-train.txt:line-3"]
    );
    assert_problems(&contents, &[]);
    assert_eq!(read_folder(&[("WikiQA.tsv", &dev)]).examples.len(), 1);
}

#[test]
fn predictions_name_nodes() {
    let answer_to_a = |text: &str| {
        let file = tempfile::NamedTempFile::new().unwrap();
        fs::write(&file, text).unwrap();
        let answers = read_answers(file.path()).map_err(|problem| problem.cause);
        answers.map(|answers| answers["a"].clone())
    };
    for (text, expected) in [
        (
            r#"{"id":"a","answer":"x","selected":[3,1,3]}"#,
            Ok(Answer::Nodes(vec![1, 3])),
        ),
        (
            r#"{"id":"a","answer":null,"selected":[]}"#,
            Ok(Answer::Nodes(vec![])),
        ),
        (r#"{"a":[2,0],"b":[]}"#, Ok(Answer::Nodes(vec![0, 2]))),
        (
            r#"{"id":"a","answer":"x","selected":null}"#,
            Ok(Answer::Text("x".into())),
        ),
        (
            r#"{"id":"a","selected":1}"#,
            Err("\"selected\" must be a list, not 1"),
        ),
        (
            r#"{"a":[-1]}"#,
            Err("-1 is not the index of a node, from 0"),
        ),
    ] {
        assert_eq!(answer_to_a(text), expected.map_err(str::to_owned));
    }
}
