//! Paths into records, records that hold several questions, and the layouts that are made of them.

use cvcqa_data::Format;

use crate::{ids, lines, mapped, problems, read, read_with};

/// The record in each way that people wrap it, with the file's name.
fn wrapped(record: &str) -> [(&'static str, String); 8] {
    [
        ("a.jsonl", record.to_owned()),
        ("a.json", record.to_owned()),
        ("a.json", format!("[{record}]")),
        ("a.json", format!(r#"{{"data":[{record}]}}"#)),
        ("a.json", format!(r#"{{"version":1,"data":[{record}]}}"#)),
        ("a.json", format!("{{\n\"set\":{{\"mine\":[{record}]}}}}")),
        (
            "a.jsonl",
            format!(r#"{{"title":"T","paragraphs":[{record}]}}"#),
        ),
        (
            "a.json",
            format!(r#"[{{"title":"T","paragraphs":[{record}]}}]"#),
        ),
    ]
}

#[test]
fn lists_of_questions_are_read_however_they_are_wrapped() {
    let spans = [
        "passage:Al saw Bo.,question:Who saw?,answers:[{text:Al,start:0}]}",
        "passage:Al saw Bo.,question:Whom?,answers:[{text:Bo,start:7}]}",
    ];
    let choices = [
        "passage:Al saw Bo.,question:Who saw?,options:[Al,Bo],answer:0}",
        "passage:Al saw Bo.,question:Whom?,options:[Cy,Bo],answer:1}",
    ];
    let records = [
        (
            r#"{"context":"Al saw Bo.","qas":[{"question":"Who saw?","answers":["Al"]},{"question":"Whom?","answers":["Bo"]}]}"#,
            spans,
        ),
        (
            r#"{"context":"Al saw Bo.","qas":{"question":["Who saw?","Whom?"],"answers":[["Al"],["Bo"]]}}"#,
            spans,
        ),
        (
            r#"{"questions":[{"question":"Who saw?","answer":"Al"},{"question":"Whom?","answer":"Bo"}],"story":"Al saw Bo."}"#,
            spans,
        ),
        (
            r#"{"article":"Al saw Bo.","questions":["Who saw?","Whom?"],"options":[["Al","Bo"],["Cy","Bo"]],"answers":["A","B"]}"#,
            choices,
        ),
    ];
    for (record, expected) in records {
        for (name, text) in wrapped(record) {
            assert_eq!(lines(read(name, &text)), expected, "{name}: {text}");
        }
        for joined in [
            format!("{record}\n{record}"),
            format!("{{\"data\":[{record}]}}\n").repeat(2),
        ] {
            assert_eq!(
                lines(read("a.json", &joined)),
                expected.repeat(2),
                "{joined}"
            );
        }
    }
    let words = read(
        "a.jsonl",
        r#"{"context":"Al saw Bo.","question":["Who","saw","?"]}"#,
    );
    assert_eq!(
        problems(&words),
        ["line 1: `question` must be text, not a list"]
    );
    let in_cell = "context,qas\nAl saw Bo.,\"[{'question': 'Who saw?', 'answers': ['Al']}]\"";
    assert_eq!(lines(read("a.csv", in_cell)), spans[..1]);
}

#[test]
fn a_question_is_named_after_its_record_and_fails_alone() {
    let text = r#"{"id":"high3.txt","article":"p","questions":["a","b"],"options":[["x","y"],["x"]],"answers":["B","A"]}
        {"article":"p","questions":["a"],"options":[["x","y"]],"answers":["A"]}
        {"article":"p","questions":["a","b"],"options":[["x","y"],["x","y"]],"answers":["A"]}"#;
    let contents = read("a.jsonl", text);
    assert_eq!(ids(&contents), ["high3-q1", "line-2-q1"]);
    assert_eq!(
        problems(&contents),
        [
            "line 1, item 2 of `questions`: a question needs at least 2 options, and this has 1",
            "line 3: `questions` has 2 entries, but `answers` has 1"
        ]
    );
}

#[test]
fn paths_lead_through_objects_lists_and_cells() {
    let expected = ["passage:Al saw Bo.,question:Whom?,options:[Al,Bo],answer:1}"];
    let flat = r#"{"doc":{"body":"Al saw Bo."},"turns":["Hi","Whom?"],"picks":[{"name":"Al"},{"name":"Bo"}],"gold":{"letter":"B"}}"#;
    let listed =
        r#"{"doc":{"body":"Al saw Bo."},"items":[{"ask":"Whom?","of":["Al","Bo"],"is":"B"}]}"#;
    let cases = [
        (
            flat,
            "passage=doc.body,question=turns.2,options=picks.name,answer=gold.letter",
        ),
        (
            listed,
            "passage=doc.body,questions=items,question=ask,options=of,answer=is",
        ),
        (
            listed,
            "passage=doc.body,question=items.ask,options=items.of,answer=items.is",
        ),
        (
            "body,q\nAl saw Bo.,\"{'ask': 'Whom?', 'of': ['Al', 'Bo'], 'is': 'B'}\"",
            "passage=1,question=q.ask,options=q.of,answer=q.is",
        ),
    ];
    for (text, mapping) in cases {
        assert_eq!(
            lines(read_with("data", text, &mapped(mapping)).unwrap()),
            expected,
            "{mapping}"
        );
    }
    let mut options = mapped("question=turns.3");
    options.format = Some(Format::JsonLines);
    let found = problems(&read_with("data", flat, &options).unwrap());
    assert!(found[0].contains("no column `turns.3`"), "{found:?}");
}

#[test]
fn published_layouts_need_no_flags() {
    let nodes = "question:Who sat?,nodes:[[Bo ran.,0],[Al came.,0],[He sat.,1]]}";
    let cases = [
        (
            r#"{"question":{"stem":"Legs of an ant?","choices":[{"label":"1","text":"2"},{"label":"2","text":"6"}]},"answerKey":"2"}"#,
            "passage:,question:Legs of an ant?,options:[2,6],answer:1}",
        ),
        (
            r#"{"header":{"dataset":"Made up"}}
            {"context":"Bo met Bo.","qas":[{"question":"Whom?","answers":["met Bo","Bo"],"detected_answers":[{"text":"Bo","char_spans":[[7,8]]}]}]}"#,
            "passage:Bo met Bo.,question:Whom?,answers:[{text:Bo,start:7},{text:met Bo,start:3}]}",
        ),
        (
            r#"{"question":"Who sat?","answer":"Al","supporting_facts":[["Al",1]],"context":[["Bo",["Bo ran."]],["Al",["Al came."," He sat."]]]}"#,
            nodes,
        ),
        (
            r#"{"question":"Who sat?","supporting_facts":{"title":["Al"],"sent_id":[1]},"context":{"title":["Bo","Al"],"sentences":[["Bo ran."],["Al came."," He sat."]]}}"#,
            nodes,
        ),
        (
            r#"[{"id":4,"annotations":[{"result":[{"value":{"start":11,"end":13,"text":"Bo"}}]}],"data":{"text":"🌲 Bo, not Bo","question":"Who?"}}]"#,
            "passage:🌲 Bo, not Bo,question:Who?,answers:[{text:Bo,start:10}]}",
        ),
        (
            r#"[{"annotations":[{"was_cancelled":true,"result":[]}],"data":{"text":"Bo","question":"Who?"}}]"#,
            "passage:Bo,question:Who?}",
        ),
    ];
    for (text, expected) in cases {
        assert_eq!(lines(read("data", text)), [expected], "{text}");
    }
}
