//! `audit`, of models and of data.

use serde_json::{Value, json};

use crate::sandbox::{Sandbox, TRAIN, lines};

/// Each finding's kind and subject.
fn found(audit: &Value) -> Vec<String> {
    let findings = audit["findings"].as_array().unwrap().iter();
    findings
        .map(|it| format!("{} {}", it["kind"], it["subject"]).replace('"', ""))
        .collect()
}

#[test]
fn the_planted_shortcut_is_found_in_the_data_and_only_where_it_was_planted() {
    let sandbox = Sandbox::new();
    let planted = sandbox.run("audit --data sample --json").json();
    assert_eq!(found(&planted), ["heuristic overlap"]);
    // It settles 85% of the questions, and leaves a guess among four on the rest.
    let score = planted["heuristics"][2]["score"]["value"].as_f64().unwrap();
    assert!((score - (85.0 + 15.0 / 4.0)).abs() < 2.0, "{score}");

    assert!(found(&sandbox.run("audit --data sample-plain --json").json()).is_empty());
    let text = sandbox.run("audit --data sample-plain").stdout;
    assert!(
        text.contains("cannot show that there are no others"),
        "{text}"
    );
}

#[test]
fn following_the_next_step_of_a_data_audit_does_not_lead_back_to_it() {
    let sandbox = Sandbox::new();
    let first = sandbox.run("audit --data sample --json").json();
    let step = first["next_step"].as_str().unwrap().replace("cvcqa ", "");
    let second = sandbox.run(&format!("{step} --json")).json();
    assert!(sandbox.path("items.csv").is_file());
    assert_eq!(found(&second), found(&first));
    assert!(second["next_step"].is_null());
}

#[test]
#[ignore = "needs a model from the hub"]
fn the_planted_shortcut_is_found_in_a_model_and_only_where_it_was_planted() {
    let sandbox = Sandbox::new();
    for (data, is_planted) in [("sample", true), ("sample-plain", false)] {
        sandbox.run(&format!(
            "train --backbone google/bert_uncased_L-2_H-128_A-2 --data {data} --method ct --epochs 6 --learning-rate 0.001 --attacks none"
        ));
        let found = found(&sandbox.run("audit --json").json());
        assert_eq!(
            found.contains(&"muted question".into()),
            is_planted,
            "{data}: {found:?}"
        );
    }
}

#[test]
fn a_model_that_follows_a_cue_word_is_found_out() {
    let sandbox = Sandbox::new();
    for (rate, is_planted) in [(1.0, true), (0.0, false)] {
        sandbox.write(
            "cue.jsonl",
            lines(&cvcqa_datasets::generate_select_sample(1000, rate, 3)),
        );
        sandbox.run("train --backbone bert --data cue.jsonl --method ct --hops 1 --learning-rate 0.003 --attacks none");
        let audit = sandbox.run("audit --attacks none --json").json();
        let mut findings = audit["findings"].as_array().unwrap().iter();
        let muted = findings.find(|finding| finding["subject"] == "question");
        // Even without the cue there is a little to be had blindly: the aside is never an answer.
        let points = muted.map_or(0.0, |finding| finding["points"]["value"].as_f64().unwrap());
        assert!(
            if is_planted {
                points > 40.0
            } else {
                points < 15.0
            },
            "{rate}: {points}"
        );
    }
}

#[test]
fn every_task_is_audited_as_eval_scores_it_and_each_command_trains() {
    let sandbox = Sandbox::new();
    for (task, attacks) in [
        ("choice", "all"),
        ("span", "none"),
        ("select", "all"),
        ("pair", "none"),
    ] {
        sandbox.run(&format!(
            "{TRAIN} --task {task} --attacks {attacks} --out {task}"
        ));
        let audit = sandbox
            .run(&format!("audit --attacks {attacks} --json"))
            .json();
        let metric = audit["metric"].as_str().unwrap();
        let rows = sandbox.run("eval --mute --json").json()["results"].clone();
        let row = |set: &str| {
            rows.as_array()
                .unwrap()
                .iter()
                .find(|row| row["set"] == set)
        };
        assert_eq!(
            audit["clean"]["value"], rows[0]["metrics"][metric],
            "{task}"
        );
        for attack in audit["attacks"].as_array().unwrap() {
            let row = row(attack["set"].as_str().unwrap()).unwrap();
            assert_eq!(attack["score"]["value"], row["metrics"][metric]);
            assert_eq!(attack["clean"]["value"], row["clean"]["metrics"][metric]);
        }
        let muted = &audit["muted"][0];
        let row = row(&format!("no-{}", muted["muted"].as_str().unwrap())).unwrap();
        assert_eq!(muted["score"]["value"], row["metrics"][metric]);
        let sizes = audit["slices"][0]["slices"].as_array().unwrap().iter();
        assert_eq!(
            sizes.map(|slice| slice["n"].as_u64().unwrap()).sum::<u64>(),
            24
        );
        assert!(audit["calibration"]["error"]["value"].is_f64());

        let data = format!("audit --data sample-{task} --json").replace("-choice", "");
        for audit in [audit, sandbox.run(&data).json()] {
            for finding in audit["findings"].as_array().unwrap() {
                let Some(command) = finding["command"].as_str() else {
                    continue;
                };
                let command = command
                    .replace("cvcqa ", "")
                    .replace(" --backbone bert", "")
                    .replace(" --limit 24", "");
                assert!(!command.contains("--method cvc"), "{command}");
                sandbox.run(&format!(
                    "{command} --backbone bert --limit 12 --max-steps 1 --attacks none"
                ));
            }
        }
    }
}

#[test]
fn bm25_is_found_to_fall_for_an_echo_and_a_large_set_is_sampled() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "many.jsonl",
        lines(&cvcqa_datasets::generate_select_sample(2100, 0.0, 3)),
    );
    let audit = sandbox
        .run("audit --model bm25 --data many.jsonl --json")
        .json();
    assert_eq!(
        (&audit["n"], &audit["sampled_from"]),
        (&json!(2000), &json!(2100))
    );
    let findings = audit["findings"].as_array().unwrap();
    let echo = findings
        .iter()
        .find(|finding| finding["subject"] == "echo")
        .unwrap();
    let case = &echo["cases"][0];
    assert_eq!(
        [0, 1].map(|at| case["answers"][at]["right"] == true),
        [true, false]
    );
    assert_eq!(case["added"].as_array().unwrap().len(), 1);
    let is_of_a_change = |finding: &&Value| {
        !["muted", "slice", "calibration"].contains(&finding["kind"].as_str().unwrap())
    };
    assert!(findings.is_sorted_by_key(|finding| (
        !is_of_a_change(&finding),
        -finding["points"]["value"].as_f64().unwrap()
    )));
    let text = sandbox
        .run("audit --model bm25 --data many.jsonl --attacks none")
        .stdout;
    assert!(text.contains("a sample of 2000 of the 2100"), "{text}");
}

#[test]
fn a_few_passages_raise_no_finding_however_clear_the_effect() {
    let sandbox = Sandbox::new();
    let page = |id: usize| {
        let nodes = [
            format!("It is day {id}."),
            "A kite flew.".into(),
            "The kite fell.".into(),
        ];
        json!({"question": "Which red kite?", "nodes": nodes, "selected": [1, 2]}).to_string()
            + "\n"
    };
    for passages in [9, 30] {
        sandbox.write("pages.jsonl", String::from_iter((0..passages).map(page)));
        let audit = "audit --model bm25 --data pages.jsonl";
        let (json, text) = (
            sandbox.run(&format!("{audit} --json")).json(),
            sandbox.run(audit).stdout,
        );
        assert_eq!(json["attacks"][0]["drop"]["value"], 50.0);
        assert_eq!(found(&json).is_empty(), passages < 10);
        assert_eq!(text.contains("too few to tell"), passages < 10, "{text}");
    }
}

#[test]
fn duplicates_leaks_and_the_longest_option_are_counted() {
    let sandbox = Sandbox::new();
    let line = |id: &str, passage: &str, options: [&str; 2], answer: usize| {
        json!({"id": id, "passage": passage, "question": "Who?", "options": options, "answer": answer}).to_string() + "\n"
    };
    let train = [
        line("a", "One.", ["Ivo", "Oona"], 1),
        line("b", " one. ", ["Oona", "Ivo"], 1),
        line("c", "Two.", ["Max", "Una"], 0),
    ];
    sandbox.write("set/train.jsonl", train.concat());
    sandbox.write(
        "set/test.jsonl",
        line("d", "TWO.", ["Al", "Beth"], 1) + &line("e", "Three.", ["Al", "Beth"], 1),
    );

    let audit = sandbox.run("audit --data set --json").json();
    assert_eq!(
        audit["duplicates"],
        json!({"pairs": [["b", "a"]], "conflicting": 1})
    );
    assert_eq!(
        audit["leaks"],
        json!([{"from": "train", "into": "test", "n": 2, "ids": ["d"]}])
    );
    // Right, wrong, a tie, right, right.
    assert_eq!(audit["heuristics"][0]["score"]["value"], 70.0);
    assert_eq!(found(&audit), ["leak train-test", "duplicates questions"]);

    sandbox.write("notes.html", "<p>Mine");
    sandbox.assert_refuses("audit --data set --out notes.html", "would be lost");
    sandbox.assert_refuses(
        "audit --data set --out set/test.jsonl",
        "must name an .html file",
    );
}

#[test]
fn chance_is_the_best_that_a_guess_could_do() {
    let sandbox = Sandbox::new();
    // Random nodes get a half on the one question in four that has an answer; silence gets the rest.
    let page = |id: usize| {
        json!({"question": "Who?", "nodes": [[format!("Day {id}."), u8::from(id == 0)], ["Rain.", 0]]}).to_string() + "\n"
    };
    sandbox.write("pages.jsonl", String::from_iter((0..4).map(page)));
    assert_eq!(
        sandbox
            .run("audit --model bm25 --data pages.jsonl --json")
            .json()["chance"],
        75.0
    );

    let pair = |id: usize| {
        let label = if id < 3 { "neutral" } else { "entailment" };
        json!({"premise": format!("Day {id}."), "hypothesis": "Rain.", "label": label}).to_string()
            + "\n"
    };
    sandbox.write("pairs.jsonl", String::from_iter((0..5).map(pair)));
    sandbox.run(&format!("{TRAIN} --task pair --out run"));
    assert_eq!(
        sandbox
            .run("audit --model run --data pairs.jsonl --json")
            .json()["chance"],
        60.0
    );
}
