//! `--precision` on a CPU.

use serde_json::{Value, json};

use crate::sandbox::{Sandbox, TRAIN, generated};

#[test]
fn lower_precisions_answer_nearly_alike_whatever_the_batch() {
    let sandbox = Sandbox::new();
    sandbox.run(&format!("{TRAIN} --method ct --attacks none --out run"));
    sandbox.write("all.jsonl", generated(40));
    sandbox.write("last.jsonl", generated(40).lines().last().unwrap());
    let predict = |data: &str, precision: &str| {
        sandbox.run(&format!(
            "predict --model run --data {data}.jsonl --precision {precision}"
        ))
    };
    let exact = predict("all", "f32").json_lines();
    for precision in ["bf16", "int8"] {
        let output = predict("all", precision);
        let (lines, score) = (output.json_lines(), |line: &Value| {
            line["score"].as_f64().unwrap()
        });
        let gaps = lines
            .iter()
            .zip(&exact)
            .map(|(ours, exact)| (score(ours) - score(exact)).abs());
        let widest = gaps.fold(0.0, f64::max);
        assert!(widest < 0.05, "{precision}: {widest}");
        assert_eq!(
            widest == 0.0,
            output.stderr.contains("has no bf16 instructions"),
            "{precision}"
        );
        assert_eq!(predict("last", precision).json(), lines[39]);
    }
}

#[test]
fn a_model_is_compared_with_itself_at_another_precision() {
    let sandbox = Sandbox::new();
    sandbox.run(&format!("{TRAIN} --method ct --attacks none --out run"));
    let compared = sandbox
        .run("compare run --precision-b int8 --max-clean-drop 10 --json")
        .json();
    assert_eq!(compared["precisions"], json!(["f32", "int8"]));
    assert_eq!(
        (&compared["b"], &compared["passed"]),
        (&json!("run"), &json!(true))
    );
    sandbox.assert_refuses("compare run", "<B>");
}
