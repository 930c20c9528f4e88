//! The split by the answer's place, and the bias model that knows only that place.

use serde_json::{Value, json};

use crate::sandbox::Sandbox;

/// Writes passages of two sentences, with three questions on the first and one on the second.
fn write_data(sandbox: &Sandbox) {
    std::fs::create_dir(sandbox.path("data")).unwrap();
    for (split, numbers) in [("train", 10..14), ("valid", 20..22), ("test", 30..35)] {
        let questions = numbers.flat_map(|number| {
            let passage = format!("Ivo sold {number} kites. Una left.");
            ["Ivo", "sold", "kites", "Una"].map(|answer| {
                let answers = [json!({"text": answer, "start": passage.find(answer)})];
                let question = format!("Which word of {number} is like {answer}?");
                json!({"passage": passage, "question": question, "answers": answers})
            })
        });
        let lines = questions.map(|record| format!("{record}\n"));
        sandbox.write(&format!("data/{split}.jsonl"), String::from_iter(lines));
    }
}

#[test]
fn training_sees_the_first_sentence_and_the_test_set_the_others() {
    let sandbox = Sandbox::new();
    write_data(&sandbox);
    sandbox.run(
        "train --backbone bert --data data --position-split --method bias-product --bias position \
         --epochs 1 --attacks none --out run",
    );

    let report = sandbox.run("eval --model run --attacks none --json").json();
    assert_eq!(report["results"][0]["n"], 5);
    let bias = String::from_utf8(sandbox.read("run/bias.jsonl")).unwrap();
    assert_eq!(bias.lines().count(), 12);
    // All 12 answers are in the first sentence, and each count has one added.
    let line: Value = serde_json::from_str(bias.lines().next().unwrap()).unwrap();
    let [first, second] = [0, 1].map(|stretch| line["start"][stretch][2].as_f64().unwrap());
    assert!((first / second - 13.0).abs() < 0.02, "{line}");
}

#[test]
fn other_tasks_are_refused() {
    Sandbox::new().assert_refuses(
        "train --backbone bert --position-split",
        "position-split is for the task span",
    );
}
