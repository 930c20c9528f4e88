//! The real data sets and a real backbone.

use std::path::PathBuf;

use serde_json::json;

use crate::data::fetch_dream;
use crate::sandbox::{Output, Sandbox};

const DISTILBERT: &str = "distilbert/distilbert-base-cased-distilled-squad";
const TINY: &str = "google/bert_uncased_L-2_H-128_A-2";

fn data_folder() -> PathBuf {
    std::env::var_os("CVCQA_DATA_DIR")
        .expect("CVCQA_DATA_DIR is set")
        .into()
}

fn run(sandbox: &Sandbox, arguments: &str) -> Output {
    Output::of(
        sandbox
            .command(arguments)
            .env("CVCQA_DATA_DIR", data_folder()),
    )
    .succeeded()
}

#[test]
#[ignore = "needs the real data sets in CVCQA_DATA_DIR"]
fn check_finds_the_published_counts() {
    let sandbox = Sandbox::new();
    for (data, count) in [
        ("mctest", 2640),
        ("dream", 10_197),
        ("race --split dev", 4887),
        ("race --split test", 4934),
    ] {
        assert_eq!(
            run(&sandbox, &format!("data check {data} --json")).json()["examples"],
            count,
            "{data}"
        );
    }
}

#[test]
#[ignore = "needs the real data sets in CVCQA_DATA_DIR"]
fn a_fetched_set_is_then_found_by_name() {
    let sandbox = Sandbox::new();
    fetch_dream(&sandbox, |path| {
        std::fs::read(data_folder().join(path)).unwrap()
    })
    .succeeded();
    assert_eq!(
        sandbox.run("data check dream --json").json()["examples"],
        10_197
    );
}

#[test]
#[ignore = "needs a hub model, and the real data sets in CVCQA_DATA_DIR"]
fn each_real_set_trains_through_to_its_table() {
    let sandbox = Sandbox::new();
    for data in ["mctest", "dream", "race-middle"] {
        let report = run(
            &sandbox,
            &format!("train --data {data} --backbone {TINY} --limit 48 --epochs 1 --json"),
        )
        .json();
        assert_eq!(
            report["results"].as_array().unwrap().len(),
            10,
            "{data}: five sets by two inferences"
        );
    }
}

#[test]
#[ignore = "needs a hub model"]
fn a_hub_model_answers_by_code_point_and_scores_compare_across_passages() {
    let sandbox = Sandbox::new();
    let asked = [
        ("Zoë’s café is in Oslo.", "Where is the café?"),
        ("Lunch is at one.", "When does the depot shut?"),
        ("The depot shuts at six.", "When does the depot shut?"),
    ];
    let line =
        |(passage, question)| json!({"passage": passage, "question": question}).to_string() + "\n";
    sandbox.write("asked.jsonl", asked.map(line).concat());

    let lines = sandbox
        .run(&format!("predict --model {DISTILBERT} --data asked.jsonl"))
        .json_lines();

    assert_eq!(
        json!([lines[0]["answer"], lines[0]["start"], lines[0]["end"]]),
        json!(["Oslo", 17, 21])
    );
    assert_eq!(lines[2]["answer"], "six");
    assert!(lines[2]["score"].as_f64() > lines[1]["score"].as_f64());

    sandbox.write("swapped.jsonl", [asked[2], asked[1]].map(line).concat());
    let swapped = sandbox
        .run(&format!(
            "predict --model {DISTILBERT} --data swapped.jsonl"
        ))
        .json_lines();
    assert_eq!(
        [&swapped[1]["score"], &swapped[0]["score"]],
        [&lines[1]["score"], &lines[2]["score"]]
    );
}

#[test]
#[ignore = "needs a hub model, WordNet, and the real data sets in CVCQA_DATA_DIR"]
fn squad_trains_through_to_its_published_and_generated_attacks() {
    let sandbox = Sandbox::new();
    let flags = format!("--backbone {TINY} --limit 24 --epochs 1 --tagger nlprule --json");
    let report = run(&sandbox, &format!("train --data squad {flags}")).json();
    let rows = report["results"].as_array().unwrap().iter().step_by(2);
    assert_eq!(
        rows.map(|row| &row["set"]).collect::<Vec<_>>(),
        ["dev", "addsent", "addonesent", "addverb-generated"]
    );
    // The run has its own copy of the tagger's data.
    assert!(
        sandbox
            .run("predict --question Who? --passage Ivo --inference mv")
            .json()["answer"]
            .is_string()
    );
}

#[test]
#[ignore = "needs WordNet"]
fn only_the_accepted_rows_of_a_review_sheet_become_examples() {
    let sandbox = Sandbox::new();
    let attack = "attack --data sample-span --limit 8 --attack addverb --position start";
    sandbox.run(&format!("{attack} --sheet sheet.csv --out drafts.jsonl"));
    let sheet = String::from_utf8(sandbox.read("sheet.csv")).unwrap();
    sandbox.write("sheet.csv", sheet.replacen(",\"\",", ",accept,", 1));
    sandbox.run(&format!(
        "{attack} --reviewed sheet.csv --out reviewed.jsonl"
    ));

    let [drafts, reviewed] = ["drafts.jsonl", "reviewed.jsonl"]
        .map(|name| String::from_utf8(sandbox.read(name)).unwrap());
    assert!(drafts.lines().count() > 1);
    let id = &serde_json::from_str::<serde_json::Value>(&reviewed).unwrap()["id"];
    sandbox.write(
        "answers.jsonl",
        json!({"id": id, "answer": null}).to_string(),
    );
    assert_eq!(
        sandbox
            .run("score --data reviewed.jsonl --predictions answers.jsonl --json")
            .json()["generated"],
        true
    );
    assert_eq!(
        reviewed.lines().collect::<Vec<_>>(),
        [drafts.lines().next().unwrap()]
    );
}

#[test]
#[ignore = "needs the real data sets in CVCQA_DATA_DIR"]
fn squad_as_sentences_gets_the_attacks_on_nodes_and_not_those_on_spans() {
    let eval = "eval --model bm25 --data squad --limit 24 --json";
    let report = run(&Sandbox::new(), eval).json();
    let rows = report["results"].as_array().unwrap().iter();
    assert_eq!(
        rows.map(|row| &row["set"]).collect::<Vec<_>>(),
        ["dev", "echo", "lookalike"]
    );
}

#[test]
#[ignore = "needs a hub model, and the real data sets in CVCQA_DATA_DIR"]
fn an_nli_model_with_labels_in_another_order_gives_transformers_predictions() {
    let (sandbox, reference) = (Sandbox::new(), include_str!("nli.json"));
    let reference: serde_json::Value = serde_json::from_str(reference).unwrap();
    let dev = std::fs::read_to_string(data_folder().join("mnli/dev_matched.jsonl")).unwrap();
    sandbox.write(
        "pairs.jsonl",
        String::from_iter(dev.split_inclusive('\n').take(500)),
    );
    let model = format!(
        "--model {} --data pairs.jsonl",
        reference["model"].as_str().unwrap()
    );

    let lines = sandbox.run(&format!("predict {model}")).json_lines();

    assert_eq!(
        json!(Vec::from_iter(lines.iter().map(|line| &line["answer"]))),
        reference["labels"]
    );
    for (line, score) in lines.iter().zip(reference["scores"].as_array().unwrap()) {
        assert!(
            (line["score"].as_f64().unwrap() - score.as_f64().unwrap()).abs() < 1e-3,
            "{line}"
        );
    }
    let misnamed = sandbox.run(&format!(
        "eval {model} --limit 60 --labels entailment,neutral,contradiction"
    ));
    assert!(misnamed.stderr.contains("below chance"));
}

#[test]
#[ignore = "needs WordNet, and the real data sets in CVCQA_DATA_DIR"]
fn every_layout_of_mnli_and_hans_is_read_and_spans_can_be_augmented() {
    let sandbox = Sandbox::new();
    for (file, count) in [
        ("mnli/glue-format/train.13.tsv", 48),
        ("mnli/official-head/multinli_1.0_dev_matched.txt", 4),
        ("mnli/official-head/multinli_1.0_dev_matched.jsonl", 5),
        ("hans/regenerated/heuristics_regenerated.txt", 6000),
    ] {
        let path = data_folder().join(file);
        let checked = Output::of(sandbox.command("data check --json").arg(path))
            .succeeded()
            .json();
        assert_eq!(
            json!([checked["task"], checked["examples"]]),
            json!(["pair", count]),
            "{file}"
        );
    }
    let train = "train --backbone bert --limit 24 --max-steps 1 --method ct --json";
    let report = run(&sandbox, &format!("{train} --data mnli")).json();
    assert_eq!(
        json!([report["results"][1]["set"], report["results"][1]["scorer"]]),
        json!(["hans", "argmax-then-merge"])
    );
    let report = run(&sandbox, &format!("{train} --data squad --augment addsent")).json();
    let seen = report["results"]
        .as_array()
        .unwrap()
        .iter()
        .map(|row| row["seen_in_training"] == true);
    assert_eq!(Vec::from_iter(seen), [false, true, true, false]);
}
