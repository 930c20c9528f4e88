//! Recipes at the smoke scale, which needs no data and no model.

use std::fs;

use serde_json::{Value, json};

use crate::sandbox::Sandbox;

const WITH_SPANS: [&str; 4] = ["cvc-table3", "cvc-table4", "cvc-table5", "cvc-table9"];
const OWN: &str = r#"
title = "Ours & theirs"
settings = { data = "dream", attacks = "all" }
[[tables]]
name = "Choice"
runs = [{ name = "CT", method = "ct", published.ct.test = 61.5 }, { name = "CVC", method = "cvc" }]
"#;

fn assert_whole(sandbox: &Sandbox, recipe: &str) {
    let summary = sandbox
        .run(&format!("reproduce {recipe} --scale smoke --json"))
        .json();
    assert_eq!(summary["missing"], json!([]), "{recipe}");
    assert!(
        summary["tables"][0]["lines"][0]["sets"][0]["mean"].is_number(),
        "{recipe}"
    );
}

#[test]
fn every_recipe_without_attacks_on_spans_runs() {
    let sandbox = Sandbox::new();
    let list = sandbox.run("reproduce --list").stdout;
    let names = Vec::from_iter(
        list.lines()
            .skip(2)
            .map(|line| line.split_whitespace().nth(1).unwrap()),
    );
    assert!(names.len() >= 17);
    for name in names.into_iter().filter(|name| !WITH_SPANS.contains(name)) {
        assert_whole(&sandbox, name);
    }
}

#[test]
#[ignore = "needs WordNet"]
fn every_recipe_with_them_runs() {
    let sandbox = Sandbox::new();
    WITH_SPANS
        .iter()
        .for_each(|name| assert_whole(&sandbox, name));
}

#[test]
fn shards_add_up_to_the_whole_and_finished_runs_are_not_repeated() {
    let sandbox = Sandbox::new();
    sandbox.write("own.toml", OWN);
    let command = "reproduce own.toml --scale smoke --seeds 2";
    let listed = sandbox
        .run(&format!("{command} --dry-run --out parts"))
        .stdout;
    assert_eq!(listed.matches("Choice, ").count(), 4);
    sandbox.assert_refuses(&format!("{command} --gather --out parts"), "has no result");
    sandbox.run(&format!("{command} --shard 1/2 --out parts"));
    assert!(
        sandbox
            .run(&format!("{command} --gather --out parts"))
            .stdout
            .contains("Not run: Choice, CVC.")
    );
    sandbox.run(&format!("{command} --shard 2/2 --out parts"));
    fs::remove_dir_all(sandbox.path("parts/runs")).unwrap();

    let gathered = sandbox.run(&format!("{command} --out parts"));
    assert!(!gathered.stderr.contains("Training for"));
    assert_eq!(gathered.stdout, sandbox.run(command).stdout);
    assert!(gathered.stdout.contains("(61.5 bd)") && gathered.stdout.contains('±'));
    assert!(
        String::from_utf8(sandbox.read("parts/tables/own-smoke.tex"))
            .unwrap()
            .contains(r"$\pm$")
    );
}

#[test]
fn a_table_has_the_mean_the_deviation_and_the_gain_of_its_results() {
    let sandbox = Sandbox::new();
    sandbox.write("own.toml", OWN);
    let command = "reproduce own.toml --scale smoke --seeds 2 --out out --json";
    sandbox.run(command);
    // CT gets 2 and 4 of 8 right, and CVC 6 and 6.
    for entry in fs::read_dir(sandbox.path("out/results")).unwrap() {
        let path = entry.unwrap().path();
        let mut result: Value = serde_json::from_slice(&fs::read(&path).unwrap()).unwrap();
        let settings = &result["job"]["origin"]["trained"]["settings"];
        let right = if settings["method"] == "cvc" {
            6
        } else {
            2 * (settings["seed"].as_u64().unwrap() - 41)
        };
        result["scores"][0]["marks"] = (0..8).map(|example| f64::from(example < right)).collect();
        result["scores"][0]["metrics"]["accuracy"] = json!(12.5 * right as f64);
        fs::write(path, result.to_string()).unwrap();
    }
    let lines = &sandbox.run(command).json()["tables"][0]["lines"];
    let rounded = |figure: &Value| {
        ["mean", "deviation"].map(|key| (100.0 * figure[key].as_f64().unwrap()).round())
    };
    assert_eq!(rounded(&lines[0]["sets"][0]), [3750.0, 1768.0]);
    assert_eq!(rounded(&lines[1]["clean_gain"]), [3750.0, 1768.0]);
}

#[test]
fn the_gain_under_unseen_attacks_leaves_out_what_either_model_trained_on() {
    let sandbox = Sandbox::new();
    let recipe = r#"
        title = "Augmentation"
        settings = { data = "dream", method = "ct" }
        [[tables]]
        name = "Choice"
        runs = [{ name = "A", augment = "adv1" }, { name = "B", augment = "adv3" }]
    "#;
    sandbox.write("own.toml", recipe);
    let command = "reproduce own.toml --scale smoke --out out --json";
    sandbox.run(command);
    // A gets nothing right, and B all but Adv4.
    for entry in fs::read_dir(sandbox.path("out/results")).unwrap() {
        let path = entry.unwrap().path();
        let mut result: Value = serde_json::from_slice(&fs::read(&path).unwrap()).unwrap();
        let is_b = result["job"]["origin"]["trained"]["settings"]["augment"] == "adv3";
        for score in result["scores"].as_array_mut().unwrap() {
            let mark = f64::from(is_b && score["set"] != "adv4");
            score["marks"].as_array_mut().unwrap().fill(json!(mark));
        }
        fs::write(path, result.to_string()).unwrap();
    }
    let line = &sandbox.run(command).json()["tables"][0]["lines"][1];
    let gains =
        ["attacked_gain", "unseen_gain"].map(|key| line[key]["mean"].as_f64().unwrap().round());
    assert_eq!(gains, [75.0, 50.0]);
}
