//! `export`. `python -m reference.exports` holds the result to transformers.

use crate::sandbox::{Sandbox, TRAIN};

#[test]
fn an_export_answers_as_its_run_does_and_its_card_has_the_figures() {
    let sandbox = Sandbox::new();
    for (data, metric) in [
        ("sample", "accuracy"),
        ("sample-span", "f1"),
        ("sample-pair", "accuracy"),
    ] {
        let report = sandbox
            .run(&format!(
                "{TRAIN} --data {data} --attacks none --out run --force --json"
            ))
            .json();
        sandbox.run(&format!("export run --out models/{data}"));
        let predict = |model: &str| {
            sandbox
                .run(&format!("predict --model {model} --data {data} --limit 8"))
                .stdout
        };
        assert_eq!(predict(&format!("models/{data}")), predict("run"));

        let card = String::from_utf8(sandbox.read(&format!("models/{data}/README.md"))).unwrap();
        let score = report["results"][0]["metrics"][metric].as_f64().unwrap();
        assert!(
            card.contains(&format!("| test | 24 | {score:.1} [")) && card.contains("generated"),
            "{card}"
        );
    }
    sandbox.assert_refuses("export run --out models/sample", "not empty");
    sandbox.assert_refuses(
        "export run --out other --inference mv",
        "CVC-MV has no form",
    );
    sandbox.run(&format!("{TRAIN} --task select --attacks none --out nodes"));
    sandbox.assert_refuses("export nodes --out other", "graph layers");
    assert!(!sandbox.path("other").exists());
}

#[test]
fn an_export_keeps_the_order_in_which_its_run_reads() {
    let sandbox = Sandbox::new();
    let predict = |model: &str| {
        let command = format!("predict --model {model} --data sample --limit 8");
        sandbox.run(&command).stdout
    };
    for order in ["on", "off"] {
        sandbox.run(&format!(
            "{TRAIN} --question-first {order} --attacks none --out {order}"
        ));
    }
    sandbox.run("export on --out model");
    assert_eq!(predict("model"), predict("on"));
    assert_ne!(predict("model"), predict("off"));
    let card = String::from_utf8(sandbox.read("model/README.md")).unwrap();
    assert!(card.contains("before the passage"), "{card}");
    sandbox.assert_refuses(
        &format!("{TRAIN} --task span --question-first on"),
        "is for the task choice",
    );
}
