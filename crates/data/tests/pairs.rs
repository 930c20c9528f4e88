//! Sentence pairs in each of their layouts.

use cvcqa_data::Label::{Contradiction, Entailment, Neutral, NonEntailment};
use cvcqa_data::{Contents, Label, Task, read};

fn contents(name: &str, text: &str) -> Contents {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join(name), text).unwrap();
    let contents = read(&folder.path().join(name), None).unwrap();
    assert_eq!(contents.task, Task::Pair);
    contents
}

fn labels(contents: &Contents) -> Vec<Option<Label>> {
    let pairs = contents.examples.iter();
    pairs
        .map(|example| example.as_pair().unwrap().label)
        .collect()
}

#[test]
fn labels_are_matched_by_name_and_rows_without_one_are_kept_unlabelled() {
    let lines = [
        r#"{"premise":"A.","hypothesis":"B.","label":"Contradiction"}"#,
        r#"{"sentence1":"A.","sentence2":"B.","gold_label":"-","pairID":"1e"}"#,
        r#"{"sentence1":"A.","sentence2":"B.","gold_label":"not_entailment","pairID":"1e"}"#,
        r#"{"premise":"A.","hypothesis":"B."}"#,
        r#"{"premise":"A.","hypothesis":"B.","label":"maybe"}"#,
        r#"{"premise":"A.","label":"neutral"}"#,
    ];
    let found = contents("a.jsonl", &lines.join("\n"));
    assert_eq!(
        labels(&found),
        [Some(Contradiction), None, Some(NonEntailment), None]
    );
    assert!(found.problems[0].cause.ends_with("not \"maybe\""));
    assert_eq!(
        (&*found.problems[1].record, &*found.problems[1].cause),
        ("line 6", "`hypothesis` is missing")
    );

    let written = Vec::from_iter(found.examples.iter().map(|example| example.to_json_line()));
    assert_eq!(
        contents("b.jsonl", &written.join("\n")).examples,
        found.examples
    );
}

#[test]
fn numbers_are_read_as_their_layout_counts_them_and_a_guess_is_told_once() {
    let line = |label| format!(r#"{{"premise":"A.","hypothesis":"B.","label":{label}}}"#);
    let found = contents("a.jsonl", &["0", "-1", "2.0"].map(line).join("\n"));
    assert_eq!(
        labels(&found),
        [Some(Entailment), None, Some(Contradiction)]
    );
    assert_eq!(found.problems.len(), 1);
    assert!(found.problems[0].cause.contains("0 entailment, 1 neutral"));

    let hans = [
        r#"{"premise":"A.","hypothesis":"B.","label":1,"heuristic":"subsequence"}"#,
        r#"{"document":"A.","query":"B.","idx":"t","label":1}"#,
    ];
    assert_eq!(
        labels(&contents("a.jsonl", &hans.join("\n"))),
        [Some(NonEntailment), Some(Entailment)]
    );
}

#[test]
fn a_tabbed_row_may_have_more_or_fewer_annotators_and_any_quotation_marks() {
    let glue = "\u{feff}index\tsentence1\tsentence2\tlabel1\tgold_label\r\n\
        0\t\"He left.\tShe stayed.\tneutral\tneutral\r\n\
        1\tA.\tB.\tneutral\tneutral\tentailment\tcontradiction\r\n\
        2\tA.\tstray\tB.\tneutral\tneutral\r\n";
    let found = contents("train.tsv", glue);
    assert_eq!(labels(&found), [Some(Neutral), Some(Contradiction)]);
    assert_eq!(found.examples[0].passage(), "\"He left.");
    assert_eq!(found.problems[0].record, "line 4");

    let official = "gold_label\tsentence1\tsentence2\theuristic\tlabel1\tlabel2\n\
        non-entailment\tA.\tB.\tconstituent\n-\tA.\tB.\tconstituent\t\t\n";
    let found = contents("set.txt", official);
    assert_eq!(labels(&found), [Some(NonEntailment), None]);
    assert_eq!(
        found.examples[0].as_pair().unwrap().heuristic.as_deref(),
        Some("constituent")
    );
}
