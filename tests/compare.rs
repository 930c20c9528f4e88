//! `compare`

use serde_json::json;

use crate::sandbox::{Output, Sandbox, TRAIN, generated};

#[test]
fn fixed_and_regressed_examples_are_named_and_gates_decide_the_exit_code() {
    let sandbox = Sandbox::new();
    // The first two nodes are one rule's answer, and those about the kite the other's.
    let line = |id: &str, selected: [usize; 2]| {
        let nodes = [
            format!("It is day {id}."),
            "Rain fell.".into(),
            "A kite flew.".into(),
            "The kite fell.".into(),
        ];
        json!({"id": id, "question": "Which kite?", "nodes": nodes, "selected": selected})
            .to_string()
            + "\n"
    };
    sandbox.write(
        "set.jsonl",
        [
            line("a", [2, 3]),
            line("b", [2, 3]),
            line("c", [2, 3]),
            line("d", [0, 1]),
        ]
        .concat(),
    );

    let compared = sandbox
        .run("compare first-k bm25 --data set.jsonl --json")
        .json();
    let clean = &compared["sets"][0];
    assert_eq!(
        ["a", "b", "difference"].map(|key| clean[key]["value"].as_f64().unwrap()),
        [25.0, 75.0, 50.0]
    );
    assert_eq!(
        (&clean["mended"], &clean["broken"]),
        (&json!(["a", "b", "c"]), &json!(["d"]))
    );

    let code = |flags: &str| {
        Output::of(&mut sandbox.command(&format!("compare bm25 first-k --data set.jsonl {flags}")))
            .code
    };
    let codes = [
        "--max-clean-drop 50",
        "--max-clean-drop 49.9",
        "--min-gain -100",
        "--min-gain 100",
        "--max-clean-drop 50 --lower-bound",
    ]
    .map(code);
    assert_eq!(codes, [0, 1, 0, 1, 1].map(Some));
    sandbox.assert_refuses(
        "compare bm25 first-k --data set.jsonl --attacks none --min-gain 0",
        "needs an attacked set",
    );
}

#[test]
fn the_gain_is_that_of_eval_and_another_task_is_refused() {
    let sandbox = Sandbox::new();
    sandbox.run(&format!("{TRAIN} --method ct --out ct"));
    let report = sandbox
        .run(&format!("{TRAIN} --out cvc --baseline ct --json"))
        .json();
    for (at, inference) in ["iv", "mv"].iter().enumerate() {
        let compared = sandbox
            .run(&format!("compare ct cvc --inference {inference} --json"))
            .json();
        assert_eq!(
            compared["gain"]["value"],
            report["gains"][at]["metrics"]["accuracy"]
        );
    }
    sandbox.run(&format!("{TRAIN} --augment adv3 --attacks none --out seen"));
    let sets = sandbox
        .run("compare ct seen --attacks adv3,adv4 --json")
        .json();
    assert_eq!(
        sets["gain"], sets["sets"][2]["difference"],
        "an attack that it was trained on does not count"
    );
    sandbox.assert_refuses("compare bm25 cvc", "not select, which is that of bm25");
    let plot = String::from_utf8(sandbox.read("cvc/training.svg")).unwrap();
    assert!(plot.contains("loss") && plot.contains("valid accuracy"));
}

#[test]
fn training_rows_are_found_by_content_and_kept_out_of_gates() {
    let sandbox = Sandbox::new();
    let train = "train --backbone bert --method ct --attacks none --max-steps 1";
    sandbox.write("mine.jsonl", generated(80));
    sandbox.run(&format!("{train} --data sample --limit 4 --out before"));
    sandbox.run(&format!("{train} --data mine.jsonl --out after"));
    sandbox.run("export after --out exported");
    // Under other ids, in other case, and in a file that the run does not name.
    let disguised = generated(80)
        .replace("\"id\":\"", "\"id\":\"new-")
        .to_lowercase();
    sandbox.write("copy.jsonl", disguised);

    for model in ["after", "exported"] {
        let compare = format!("compare before {model} --data copy.jsonl --min-gain -100");
        let compared = sandbox.run(&format!("{compare} --json")).json();
        // Two passages of four questions are held out for each of valid and test.
        assert_eq!(
            (&compared["training_rows"], &compared["sets"][0]["n"]),
            (&json!(64), &json!(16))
        );
        assert!(
            sandbox
                .run(&compare)
                .stdout
                .contains("64 of the 80 examples are training rows")
        );
    }
    let only_trained = "compare before after --data mine.jsonl --split train";
    assert!(sandbox.run(only_trained).stdout.contains("prove nothing"));
    sandbox.assert_refuses(
        &format!("{only_trained} --min-gain -100"),
        "all 64 examples are training rows",
    );
    let evaluated = sandbox
        .run("eval --model after --data copy.jsonl --json")
        .json();
    assert_eq!(evaluated["training_rows"], 64);
}
