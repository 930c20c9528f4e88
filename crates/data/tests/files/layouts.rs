//! Other people's columns.

use std::path::PathBuf;

use cvcqa_data::{Label, ReadOptions, Task};

use crate::{lines, problems, read, read_with};

#[test]
fn the_usual_columns_of_each_task_are_known() {
    let choice = "passage:Ivo left.,question:Who?,options:[Una,Ivo],answer:1}";
    let span = "passage:Ivo saw Ivo.,question:Who?,answers:[{text:Ivo,start:8}]}";
    let nodes = "question:Who?,nodes:[[Rain fell.,0],[Ivo left.,1]]}";
    let cases = [
        (
            r#"{"article":"Ivo left.","question":"Who?","options":["Una","Ivo"],"answer":"B"}"#,
            choice,
        ),
        (
            r#"{"dialogue":["Ivo","left."],"question":"Who?","choice":["Una","Ivo"],"answer":"Ivo"}"#,
            choice,
        ),
        (
            r#"{"Context":"Ivo left.","Question":"Who?","Options":{"x":"Una","y":"Ivo"},"Label":"y"}"#,
            choice,
        ),
        (
            "story,question,choices,correct answer\nIvo left.,Who?,\"['Una', 'Ivo']\",Ivo",
            choice,
        ),
        (
            "context,question,options,answer\nIvo left.,Who?,Una|Ivo,2",
            choice,
        ),
        (
            r#"{"context":"Ivo saw Ivo.","question":"Who?","answers":{"text":["Ivo"],"answer_start":[8]}}"#,
            span,
        ),
        (
            "context,question,answer,answer_start\nIvo saw Ivo.,Who?,Ivo,8.0",
            span,
        ),
        (
            "context,question,answers\nIvo saw Ivo.,Who?,\"{'text': ['Ivo'], 'answer_start': [8]}\"",
            span,
        ),
        (
            "context,question,answer,is_impossible\nIvo.,Who?,,TRUE",
            "passage:Ivo.,question:Who?,answers:[]}",
        ),
        (
            "question,sentence,label\nWho?,Rain fell.,0\nWho?,Ivo left.,1.0",
            nodes,
        ),
        (
            "question,sentences,selected\nWho?,Rain fell.|Ivo left.,1",
            nodes,
        ),
        (
            "Sentence A;Sentence B;Label\nIvo left.;He went.;Entailment",
            "premise:Ivo left.,hypothesis:He went.,label:entailment}",
        ),
    ];
    let more = [
        (
            "id,question,text,label\n1,Who?,Rain fell.,0\n2,Who?,Ivo left.,1",
            nodes,
        ),
        (
            r#"{"context":"Ivo left.","question":"Who?","answers":["Una","Ivo"],"label":2}"#,
            choice,
        ),
        (
            "context;question;answer;answer_start\nIvo saw Ivo.;Who?;Ivo;8,0",
            span,
        ),
        (
            "context,question,answer,answer_start\nIvo.,Who?,,-1",
            "passage:Ivo.,question:Who?,answers:[]}",
        ),
    ];
    for (text, expected) in cases.into_iter().chain(more) {
        assert_eq!(lines(read("data", text)), [expected], "{text}");
    }
}

#[test]
fn unknown_columns_are_listed_and_can_be_mapped() {
    let text = "Text,Frage,eins,zwei,richtig\nIvo ging.,Wer?,Una,Ivo,B";
    let error = read_with("a.csv", text, &ReadOptions::default())
        .unwrap_err()
        .to_string();
    assert!(
        error.contains("Text, Frage, eins, zwei, richtig") && error.contains("--map"),
        "{error}"
    );

    let options = ReadOptions::default()
        .map("question=Frage,answer=richtig")
        .unwrap();
    let found = problems(&read_with("a.csv", text, &options).unwrap());
    assert!(found[0].contains("--map options="), "{found:?}");
    let options = options.map("options=eins,zwei").unwrap();
    assert_eq!(
        lines(read_with("a.csv", text, &options).unwrap()),
        ["passage:Ivo ging.,question:Wer?,options:[Una,Ivo],answer:1}"]
    );

    let found = problems(&read_with("a.csv", text, &options.map("id=Nummer").unwrap()).unwrap());
    assert!(found[0].contains("no column `Nummer`"), "{found:?}");
    let found = problems(&read(
        "a.csv",
        "body,question,A,B,answer\nIvo left.,Who?,Una,Ivo,B",
    ));
    assert_eq!(
        found,
        ["line 2: the questions have no passage; --map passage=COLUMN names one of body"]
    );
}

#[test]
fn numbered_labels_warn_until_they_are_named() {
    let text = "premise,hypothesis,label\nA,B,0";
    assert!(problems(&read("a.csv", text))[0].contains("--label-names"));
    let mut options = ReadOptions::default();
    options.labels = vec![Label::Contradiction, Label::Entailment];
    let named = read_with("a.csv", text, &options).unwrap();
    assert_eq!(named.problems, []);
    assert_eq!(
        lines(named),
        ["premise:A,hypothesis:B,label:contradiction}"]
    );
}

#[test]
fn what_could_pass_for_something_else_is_pointed_out() {
    let cases = [
        (
            "passage,question,A,B,answer\nOne.,Who?,a,b,A\n,Why?,a,b,B",
            "its passage is empty",
        ),
        (
            "question,sentence,label\nWho?,A,0\n,B,1",
            "its question is empty",
        ),
        ("context,question,answer\nIvo.,Who?,", "write []"),
        (
            r#"{"question":"Who?","nodes":["a","b","c"],"selected":[0,1,0]}"#,
            "must list the chosen nodes' indices",
        ),
        (
            r#"{"passage":{"0":"Ivo."},"question":{"0":"Who?"}}"#,
            "orient=",
        ),
    ];
    for (text, expected) in cases {
        assert!(
            problems(&read("data", text))[0].contains(expected),
            "{text}"
        );
    }
    let two = read(
        "a.csv",
        "id,question,sentence\na,Who?,A\na,Who?,B\nb,Who?,C\nb,Who?,D",
    );
    assert_eq!(two.examples.len(), 2);
}

#[test]
fn the_rows_of_one_question_must_be_whole_and_together() {
    let scattered = read(
        "a.csv",
        "question,sentence,label\nWho?,A,0\nWhy?,B,1\nWho?,C,1",
    );
    assert_eq!((scattered.examples.len(), scattered.problems.len()), (1, 2));
    let broken = read(
        "a.csv",
        "question,sentence,label\nWho?,A,0\nWho?,B\nWho?,C,1",
    );
    assert!(broken.examples.is_empty() && problems(&broken)[0].contains("line 3"));
}

#[test]
#[ignore = "needs the samples of Hugging Face's sets in CVCQA_DATA_DIR"]
fn hugging_face_rows_are_read_alike_from_json_lines_and_parquet() {
    let folder = PathBuf::from(std::env::var_os("CVCQA_DATA_DIR").unwrap()).join("hf-rows");
    let sets = [
        ("ai2_arc", Task::Choice),
        ("dream", Task::Choice),
        ("race", Task::Choice),
        ("squad", Task::Span),
        ("glue_mnli", Task::Pair),
        ("multi_nli", Task::Pair),
    ];
    for (name, task) in sets {
        let file = |extension| folder.join(name).with_extension(extension);
        let [json, parquet] =
            ["jsonl", "parquet"].map(|kind| cvcqa_data::read(&file(kind), None).unwrap());
        let rows = std::fs::read_to_string(file("jsonl")).unwrap();
        assert_eq!(
            (json.task, json.examples.len()),
            (task, rows.lines().count()),
            "{name}"
        );
        for (example, row) in json.examples.iter().zip(rows.lines()) {
            let row: serde_json::Value = serde_json::from_str(row).unwrap();
            assert!(example.is_labelled());
            if let Some(choice) = example.as_choice() {
                let (index, letter) = (
                    choice.answer.unwrap(),
                    &"ABCDE"[choice.answer.unwrap()..][..1],
                );
                let is_right = match name {
                    "ai2_arc" => row["choices"]["label"][index] == row["answerKey"],
                    "dream" => row["answer"] == choice.options[index],
                    _ => row["answer"] == letter,
                };
                assert!(is_right, "{name}: {}", choice.id);
            }
        }
        assert_eq!(lines(json), lines(parquet), "{name}");
    }
}
