//! Faults that users of other tools have met, where the result shows only at the command line.

use serde_json::{Value, json};

use crate::sandbox::{Sandbox, TRAIN, generated, lines};

#[test]
fn a_models_labels_are_matched_by_name_and_nameless_ones_must_be_named() {
    let sandbox = Sandbox::new();
    sandbox.run(&format!("{TRAIN} --task pair --method ct --out run"));
    sandbox.run("export run --out model");
    let predict = "predict --model model --premise a --hypothesis b";
    let before = sandbox.run(predict).json()["probabilities"].clone();
    let rename = |names: [&str; 3]| {
        let mut config: Value = serde_json::from_slice(&sandbox.read("model/config.json")).unwrap();
        config["id2label"] = json!({"0": names[0], "1": names[1], "2": names[2]});
        sandbox.write("model/config.json", config.to_string());
    };

    rename(["contradiction", "entailment", "neutral"]);
    let after = sandbox.run(predict).json()["probabilities"].clone();
    assert!(
        (after["contradiction"].as_f64().unwrap() - before["entailment"].as_f64().unwrap()).abs()
            < 1e-6
    );
    rename(["LABEL_0", "LABEL_1", "LABEL_2"]);
    sandbox.assert_refuses(predict, "--labels");
    let named = sandbox.run(&format!(
        "{predict} --labels entailment,neutral,contradiction"
    ));
    assert_eq!(named.json()["probabilities"], before);
}

#[test]
fn rows_without_a_label_change_no_weight_and_a_changed_file_is_read_afresh() {
    let sandbox = Sandbox::new();
    let weights = |train: String| {
        sandbox.write("set/train.jsonl", train);
        let trained = sandbox.run(&format!(
            "{TRAIN} --data set --attacks none --out run --force"
        ));
        (sandbox.read("run/model.safetensors"), trained.stderr)
    };
    sandbox.write("set/dev.jsonl", generated(4));
    sandbox.write("set/test.jsonl", generated(4));
    let unlabelled = json!({"passage": "a", "question": "b", "options": ["c", "d"], "answer": -1});
    let (plain, _) = weights(generated(8));
    let (with_unlabelled, remarks) = weights(format!("{}{unlabelled}", generated(8)));
    assert!(plain == with_unlabelled && remarks.contains("1 of 9 train examples have no answer"));
    assert!(plain != weights(generated(8).replace("The ", "A ")).0);
}

#[test]
fn an_answer_that_no_window_holds_is_warned_of_and_a_blank_passage_gets_a_reason() {
    let sandbox = Sandbox::new();
    let long = "the sky was grey ".repeat(10) + "today";
    let whole = json!({"passage": long, "question": "What?", "answers": [long]});
    sandbox.write(
        "set/train.jsonl",
        format!(
            "{}{whole}",
            lines(&cvcqa_datasets::generate_span_sample(4, 1))
        ),
    );
    for split in ["dev", "test"] {
        sandbox.write(
            &format!("set/{split}.jsonl"),
            lines(&cvcqa_datasets::generate_span_sample(2, 2)),
        );
    }
    let remarks = sandbox
        .run(&format!(
            "{TRAIN} --data set --attacks none --max-length 32"
        ))
        .stderr;
    assert!(
        remarks.contains("1 of 5 examples are left out, as no window"),
        "{remarks}"
    );

    let ask = |passage| json!({"passage": passage, "question": "Where?"}).to_string() + "\n";
    sandbox.write(
        "asked.jsonl",
        ["", "   ", "Zoë’s café is in Oslo."].map(ask).concat(),
    );
    let answers = sandbox.run("predict --data asked.jsonl").json_lines();
    assert!(
        answers[..2]
            .iter()
            .all(|line| line["answer"].is_null() && line["reason"] == "the passage is empty")
    );
    assert!(answers[2]["answer"].is_string() && answers[2]["unit"] == "code point");
}
