//! `repair`, as a command and from the library.

use std::fs;

use cvcqa::engine::{Error, Event};
use serde_json::{Value, json};

use crate::sandbox::{Output, Sandbox, TRAIN, generated, lines};

/// Gates that any model passes, for the tests of what surrounds them.
const OPEN: &str = "--max-clean-drop 200 --min-gain -100";

fn with_run() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.run(&format!("{TRAIN} --attacks none --out old"));
    sandbox
}

fn text(sandbox: &Sandbox, file: &str) -> String {
    String::from_utf8(sandbox.read(file)).unwrap()
}

#[test]
fn a_selector_that_falls_for_an_echo_is_cured_by_the_step_that_its_audit_advises() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "pages.jsonl",
        lines(&cvcqa_datasets::generate_select_sample(1000, 0.0, 3)),
    );
    sandbox.run("train --backbone bert --data pages.jsonl --method ct --hops 1 --learning-rate 0.003 --attacks none --out old");
    let audit = sandbox.run("audit --model old").stdout;
    let step = audit
        .lines()
        .find_map(|line| line.strip_prefix("Next step: cvcqa "))
        .expect(&audit);
    assert!(
        step.starts_with("repair --model old --data ") && !audit.contains("cvcqa train"),
        "{audit}"
    );

    let report = sandbox.run(&format!("{step} {OPEN} --json")).json();
    let echo = &report["sets"][1];
    assert_eq!(
        (&echo["set"], &echo["seen_in_training"]),
        (&json!("echo"), &json!(true))
    );
    assert!(
        echo["difference"]["low"].as_f64().unwrap() > 0.0,
        "{}",
        echo["difference"]
    );
    assert_eq!(
        report["gain"], report["sets"][2]["difference"],
        "only lookalike counts"
    );
    assert_eq!(report["export"], Value::Null);
    // The run is what was reported, with its own threshold and its own held-out set.
    let evaluated = sandbox.run("eval --json").json();
    assert_eq!(
        evaluated["results"][0]["metrics"]["f1"]
            .as_f64()
            .map(f64::round),
        report["sets"][0]["b"]["value"].as_f64().map(f64::round)
    );
}

#[test]
fn a_repair_that_passes_is_exported_and_one_that_fails_is_not() {
    let sandbox = with_run();
    let repair = "repair --model old --data sample --steps 3 --limit 60 --precision f32 --out new";
    let report = sandbox.run(&format!("{repair} {OPEN} --json")).json();
    assert_eq!(
        report,
        serde_json::from_slice::<Value>(&sandbox.read("new/repair.json")).unwrap()
    );
    let related = Vec::from_iter(
        report["sets"]
            .as_array()
            .unwrap()
            .iter()
            .map(|set| set["related_to_training"] == true),
    );
    assert_eq!(related, [false, true, true, false, false]);
    assert_eq!(report["controls"][0]["set"], "over-correction");
    let compared = sandbox
        .run("compare old new/model --data sample --limit 60 --json")
        .json();
    assert_eq!(compared["sets"], report["sets"]);
    assert!(
        text(&sandbox, "new/model/README.md")
            .contains("| adv1 (related to its training examples) |")
    );
    assert!(text(&sandbox, "new/report.html").contains("The repair passed"));

    sandbox.assert_refuses(repair, "already holds a run");
    let failed = Output::of(&mut sandbox.command(&format!("{repair} --min-gain 100 --force")));
    assert_eq!(failed.code, Some(1), "{}", failed.stderr);
    assert!(
        failed
            .stdout
            .contains("FAILED: average accuracy under attack")
            && failed.stdout.contains("(required gain: 100)")
            && failed.stdout.contains("nothing is exported")
    );
    assert!(!sandbox.path("new/model").exists() && sandbox.path("new/report.html").exists());
}

#[test]
fn the_kept_weights_are_the_blend_and_a_limit_that_nothing_meets_fails() {
    use cvcqa::engine::cvcqa_models::{Parameters, burn::prelude::Device};

    let sandbox = with_run();
    let repair = "repair --model old --data sample --steps 3 --limit 40 --max-clean-drop -200 --out new --json";
    let failed = Output::of(&mut sandbox.command(repair));
    assert_eq!(failed.code, Some(1), "{}", failed.stderr);
    let tried = Vec::from_iter(
        failed.json()["blends"]
            .as_array()
            .unwrap()
            .iter()
            .map(|blend| blend["share"].as_f64().unwrap()),
    );
    assert_eq!(
        (tried, &failed.json()["share"]),
        (vec![1.0, 0.5, 0.3, 0.2, 0.1], &json!(0.1))
    );
    let [old, tuned, kept] = ["old", "new/fine-tuned", "new"].map(|run| {
        let (weights, _) = Parameters::read(
            &sandbox.path(run).join("model.safetensors"),
            &Device::flex(),
        )
        .unwrap();
        weights
            .get("robust.classifier.weight")
            .unwrap()
            .values
            .clone()
            .try_into_vec_as::<f32>()
            .unwrap()
    });
    assert_ne!(old, tuned);
    for ((old, tuned), kept) in old.iter().zip(tuned).zip(kept) {
        assert!((0.9 * old + 0.1 * tuned - kept).abs() < 1e-6);
    }
}

#[test]
fn a_stopped_repair_resumes_with_the_steps_that_its_time_allowed() {
    struct StopAtOnce;
    impl cvcqa::Observer for StopAtOnce {
        fn notify(&mut self, _: Event) {}
        fn wants_to_stop(&mut self) -> bool {
            true
        }
    }

    let sandbox = with_run();
    let (model, data) = (
        cvcqa::open(sandbox.path("old")).unwrap(),
        cvcqa::dataset("sample").unwrap(),
    );
    let mut stop = StopAtOnce;
    let repair = || cvcqa::repair(&model, &data).limit(40).max_clean_drop(200.0);
    let stopped = repair()
        .minutes(0.01)
        .observer(&mut stop)
        .out(sandbox.path("new"))
        .run();
    assert!(
        matches!(stopped, Err(cvcqa::Error::Engine(Error::Stopped(1)))),
        "{stopped:?}"
    );
    let begun: Value = serde_json::from_slice(&sandbox.read("new/fine-tuned/run.json")).unwrap();

    let resumed = repair()
        .minutes(60.0)
        .resume(true)
        .out(sandbox.path("new"))
        .run()
        .unwrap();
    assert_eq!(begun["settings"]["max-steps"], resumed.outcome.steps);
    let unbroken = repair()
        .steps(resumed.outcome.steps)
        .out(sandbox.path("unbroken"))
        .run()
        .unwrap();
    assert_eq!(resumed.outcome, unbroken.outcome);
    assert!(sandbox.read("new/model.safetensors") == sandbox.read("unbroken/model.safetensors"));
    assert!(cvcqa::render::text(&resumed).contains("Over-correction probe"));
}

#[test]
fn nothing_that_is_reported_is_trained_on_and_too_little_data_is_refused() {
    let sandbox = with_run();
    let hostile = generated(40).replace("What", "<script>What");
    sandbox.write("small.jsonl", &hostile);
    sandbox.assert_refuses(
        "repair --model old --data small.jsonl --out new",
        "--data dream --test small.jsonl",
    );
    assert!(!sandbox.path("new").exists());

    // The test file's ten passages are also in the training file, with one more sentence.
    sandbox.write(
        "set/train.jsonl",
        generated(80).replace("\"passage\":\"", "\"passage\":\"It rained. "),
    );
    sandbox.write(
        "set/dev.jsonl",
        lines(&cvcqa_datasets::generate_sample(40, 0.85, 6)),
    );
    sandbox.write(
        "set/test.jsonl",
        lines(&cvcqa_datasets::generate_sample(4, 0.85, 7)),
    );
    let report = sandbox
        .run(&format!(
            "repair --model old --data set --test small.jsonl {OPEN} --out new --json"
        ))
        .json();
    assert_eq!(
        [
            &report["train"],
            &report["withheld"],
            &report["sets"][0]["n"]
        ],
        [40, 40, 40]
    );
    let page = text(&sandbox, "new/report.html");
    assert!(page.contains("script") && !page.contains("<script"));

    sandbox.run(&format!("{TRAIN} --task pair --out pairs"));
    fs::create_dir(sandbox.path("notes")).unwrap();
    sandbox.write("notes/mine.txt", "Mine");
    for (flags, expected) in [
        (
            "--model old --data sample --out old --force",
            "needs a folder of its own",
        ),
        (
            "--model old --data sample --out notes --force",
            "files that are not a run",
        ),
        (
            "--model old --data sample --minutes 0 --out a",
            "must be above 0",
        ),
        (
            "--model old --data sample --precision int8 --out a",
            "inference only",
        ),
        (
            "--model old --data sample-select --out a",
            "the model's task is choice",
        ),
        (
            "--model new --data sample --test set/train.jsonl --valid set/train.jsonl --out a",
            "nothing can be chosen",
        ),
        (
            "--model bm25 --data sample-select --out a",
            "has no weights",
        ),
        (
            "--model pairs --data sample-pair --out a",
            "span, choice and select",
        ),
    ] {
        sandbox.assert_refuses(&format!("repair {flags}"), expected);
    }
}

#[test]
fn an_exported_ranker_is_repaired_as_a_cross_encoder_of_nodes() {
    let sandbox = with_run();
    sandbox.run("export old --out ranker");
    let report = sandbox.run(&format!("repair --model ranker --data sample-select --steps 2 --limit 40 {OPEN} --out new --json")).json();
    assert_eq!(report["metric"], "f1");
    assert_eq!(
        sandbox.run("eval --limit 8 --json").json()["results"][0]["inference"],
        "cross-encoder"
    );
}

#[test]
#[ignore = "needs WordNet"]
fn a_span_model_is_repaired_and_exported() {
    let sandbox = Sandbox::new();
    sandbox.run(&format!("{TRAIN} --task span --attacks none --out old"));
    let report = sandbox
        .run(&format!(
            "repair --model old --data sample-span --steps 3 --limit 40 {OPEN} --out new --json"
        ))
        .json();
    assert!(
        report["sets"].as_array().unwrap()[1..]
            .iter()
            .all(|set| set["related_to_training"] == true)
    );
    let answer = sandbox
        .run("predict --model new/model --passage Ivo. --question Who?")
        .json();
    assert!("Ivo.".contains(answer["answer"].as_str().unwrap()));
}

#[test]
fn a_new_threshold_alone_is_no_repair() {
    let sandbox = Sandbox::new();
    // It learns nothing, then or in the repair, and its threshold is tuned on two examples.
    sandbox.run("train --backbone bert --task select --limit 2 --learning-rate 1e-12 --attacks none --out old");
    let failed = Output::of(&mut sandbox.command(
        "repair --model old --data sample-select --steps 1 --precision f32 --out new --json",
    ));
    assert_eq!(failed.code, Some(1), "{}", failed.stderr);
    assert!(
        failed.json()["sets"][0]["difference"]["value"]
            .as_f64()
            .unwrap()
            .abs()
            < 0.5
    );
}

#[test]
fn a_refused_repair_leaves_the_last_one_and_the_users_files() {
    let sandbox = with_run();
    let repair = format!("repair --model old --steps 1 --limit 40 {OPEN} --out new");
    sandbox.run(&format!("{repair} --data sample"));
    let weights = sandbox.read("new/model/model.safetensors");

    let long = json!({"passage": "Long.", "question": "why ".repeat(900), "options": ["a", "b"], "answer": 0});
    sandbox.write("set/train.jsonl", format!("{}{long}", generated(8)));
    sandbox.write(
        "set/dev.jsonl",
        lines(&cvcqa_datasets::generate_sample(8, 0.85, 6)),
    );
    sandbox.write(
        "set/test.jsonl",
        lines(&cvcqa_datasets::generate_sample(8, 0.85, 7)),
    );
    sandbox.assert_refuses(&format!("{repair} --data set --force"), "tokens");
    sandbox.assert_refuses(
        "train --backbone new/model --out new --force",
        "would delete the backbone",
    );
    sandbox.run(&format!(
        "{TRAIN} --attacks none --seed 1 --out old --force"
    ));
    sandbox.assert_refuses(
        &format!("{repair} --data sample --resume"),
        "not those that the repair began with",
    );
    sandbox.write("new/model/model.onnx", "Mine");
    sandbox.assert_refuses(
        &format!("{repair} --data sample --force"),
        "model.onnx: a repair did not write this",
    );
    assert!(sandbox.read("new/model/model.safetensors") == weights);
}
