//! Recipes at the smoke scale, which needs no data and no model.

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use crate::sandbox::{Output, Sandbox, generated};

const WITH_SPANS: [&str; 7] = [
    "cold-start",
    "cvc-table3",
    "cvc-table4",
    "cvc-table5",
    "cvc-table9",
    "tuning",
    "remedies",
];
const OWN: &str = r#"
title = "Ours & theirs"
settings = { data = "dream", attacks = "all" }
[[tables]]
name = "Choice"
runs = [{ name = "CT", method = "ct", published.ct.test = 61.5 }, { name = "CVC", method = "cvc" }]
"#;

fn built_in(sandbox: &Sandbox) -> Vec<String> {
    let list = sandbox.run("reproduce --list").stdout;
    let name = |line: &str| line.split_whitespace().nth(1).unwrap().to_owned();
    let names = Vec::from_iter(list.lines().skip(2).map(name));
    assert!(names.len() >= 17);
    names
}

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
    let names = built_in(&sandbox);
    for name in names
        .iter()
        .filter(|name| !WITH_SPANS.contains(&name.as_str()))
    {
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
            .contains("Not run: Choice: CVC.")
    );
    sandbox.run(&format!("{command} --shard 2/2 --out parts"));
    fs::remove_dir_all(sandbox.path("parts/runs")).unwrap();

    let gathered = sandbox.run(&format!("{command} --out parts"));
    assert!(!gathered.stderr.contains("Training for"));
    assert_eq!(gathered.stdout, sandbox.run(command).stdout);
    let mut lines = gathered.stdout.lines();
    assert!(lines.any(|line| line.starts_with("| Published: CT") && line.contains(" 61.5 ")));
    assert!(
        gathered
            .stdout
            .contains("from ours: another backbone, other data.")
    );
    assert!(gathered.stdout.contains('±'));
    assert!(
        String::from_utf8(sandbox.read("parts/tables/own-smoke.tex"))
            .unwrap()
            .contains(r"$\pm$")
    );
}

#[test]
fn results_are_named_for_people_and_found_under_the_first_releases_names_too() {
    let sandbox = Sandbox::new();
    sandbox.write("own.toml", OWN);
    let command = "reproduce own.toml --scale smoke --out out";
    let table = sandbox.run(command).stdout;
    for method in ["ct", "cvc"] {
        let (path, _) = result_of(&sandbox, method, 42);
        let name = path.file_name().unwrap().to_str().unwrap();
        let digests = name.strip_prefix(&format!("choice-{method}-seed-42"));
        let earlier = format!("sample-{method}{}", digests.expect(name));
        fs::rename(&path, path.with_file_name(earlier)).unwrap();
    }
    assert_eq!(sandbox.run(&format!("{command} --gather")).stdout, table);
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

/// The result of `OWN`'s run with this method and seed.
fn result_of(sandbox: &Sandbox, method: &str, seed: u64) -> (PathBuf, Value) {
    let results = fs::read_dir(sandbox.path("out/results")).unwrap();
    let mut results = results.map(|entry| {
        let path = entry.unwrap().path();
        let result: Value = serde_json::from_slice(&fs::read(&path).unwrap()).unwrap();
        (path, result)
    });
    let is_wanted = |(_, result): &(_, Value)| {
        let settings = &result["job"]["origin"]["trained"]["settings"];
        settings["method"] == method && settings["seed"] == seed
    };
    results.find(is_wanted).unwrap()
}

/// Makes the first examples of its clean set right, and the others wrong.
fn set_right(sandbox: &Sandbox, method: &str, seed: u64, right: u64) {
    let (path, mut result) = result_of(sandbox, method, seed);
    result["scores"][0]["marks"] = (0..8).map(|example| f64::from(example < right)).collect();
    fs::write(path, result.to_string()).unwrap();
}

#[test]
fn seeds_are_paired_by_number_and_a_missing_baseline_is_not_replaced() {
    let sandbox = Sandbox::new();
    sandbox.write("own.toml", OWN);
    let command = "reproduce own.toml --scale smoke --seeds 3 --out out --json";
    sandbox.run(command);
    for (seed, ct, cvc) in [(42, 8, 8), (43, 1, 2), (44, 3, 6)] {
        set_right(&sandbox, "ct", seed, ct);
        set_right(&sandbox, "cvc", seed, cvc);
    }
    let gather = || sandbox.run(&format!("{command} --gather")).json();
    fs::remove_file(result_of(&sandbox, "ct", 42).0).unwrap();
    let summary = gather();
    assert_eq!(summary["missing"], json!(["Choice: CT, seed 42"]));
    assert_eq!(summary["tables"][0]["lines"][1]["clean_gain"]["mean"], 25.0);

    for seed in [43, 44] {
        fs::remove_file(result_of(&sandbox, "ct", seed).0).unwrap();
    }
    let table = &gather()["tables"][0];
    assert!(table["baseline"].is_null() && table["lines"][1]["clean_gain"].is_null());
}

#[test]
fn a_run_with_its_own_seed_is_compared_with_every_seed_of_the_baseline() {
    let sandbox = Sandbox::new();
    sandbox.write("own.toml", OWN.replace(r#""cvc""#, r#""cvc", seed = 7"#));
    let command = "reproduce own.toml --scale smoke --seeds 2 --out out --json";
    sandbox.run(command);
    for (method, seed, right) in [("ct", 42, 2), ("ct", 43, 6), ("cvc", 7, 8)] {
        set_right(&sandbox, method, seed, right);
    }
    let line = &sandbox.run(command).json()["tables"][0]["lines"][1];
    assert_eq!(line["clean_gain"]["mean"], 50.0);
}

#[test]
fn results_from_different_copies_of_the_data_are_not_mixed() {
    let sandbox = Sandbox::new();
    sandbox.write("own.toml", OWN.replace("dream", "own.jsonl"));
    sandbox.write("own.jsonl", generated(80));
    sandbox.run("reproduce own.toml --scale smoke --run CT");
    sandbox.write("own.jsonl", generated(80).replace(" the ", " a "));
    sandbox.assert_refuses(
        "reproduce own.toml --scale smoke",
        "different copies of the data",
    );
}

#[test]
fn a_mistake_in_the_last_run_stops_the_command_before_the_first() {
    let sandbox = Sandbox::new();
    for (mistake, expected) in [
        (
            "epoch = 3",
            "Choice, CVC: settings: there is no setting called epoch",
        ),
        (r#"epochs = "3""#, "epochs: invalid type"),
        (r#"sample = "many""#, "sample: invalid type"),
        (r#"augment = "adv9""#, "adv9"),
        (r#"refit = { adaptr = "js" }"#, "adaptr"),
        ("pretrain = { stepz = 1 }", "stepz"),
        (r#"skip = "true""#, "must be true or false"),
        ("cpu = 3", "cpu must be a table"),
        (r#"split = "valid""#, "CT and CVC differ in split"),
        ("published.cvc.test = 1.0", "unknown variant `cvc`"),
        ("published.iv.tset = 1.0", "no set is called tset"),
        (r#"epochs = 1 }, { name = "ct""#, "two runs are called ct"),
    ] {
        let recipe = OWN.replace(r#""cvc""#, &format!(r#""cvc", {mistake}"#));
        sandbox.write("own.toml", recipe);
        sandbox.assert_refuses("reproduce own.toml --scale smoke --out out", expected);
        assert!(!sandbox.path("out").exists(), "{mistake}");
    }
    sandbox.assert_refuses("reproduce pretraining --slurm", "give --corpus");
}

#[test]
fn every_recipe_has_sound_settings_at_the_papers_scale() {
    let sandbox = Sandbox::new();
    for name in built_in(&sandbox) {
        let command = format!("reproduce {name} --scale paper --corpus pages --slurm");
        assert!(sandbox.run(&command).stdout.contains("submit.sh"), "{name}");
    }
}

#[test]
fn the_tables_in_the_documentation_are_those_of_the_kept_results() {
    let docs = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../docs");
    let (sandbox, page) = (
        Sandbox::new(),
        fs::read_to_string(docs.join("results.md")).unwrap(),
    );
    let commands = page
        .lines()
        .filter_map(|line| line.strip_prefix("    cvcqa reproduce "));
    let commands = Vec::from_iter(commands);
    assert!(commands.len() >= 4);
    fs::create_dir_all(sandbox.path("out/results")).unwrap();
    for entry in fs::read_dir(docs.join("results")).unwrap() {
        let entry = entry.unwrap();
        fs::copy(
            entry.path(),
            sandbox.path("out/results").join(entry.file_name()),
        )
        .unwrap();
    }
    for command in commands {
        // Names are quoted where they have spaces.
        let words = command
            .split('\'')
            .enumerate()
            .flat_map(|(index, part)| match index % 2 {
                0 => part.split_whitespace().collect(),
                _ => vec![part],
            });
        let mut gather = sandbox.command("reproduce --gather --out out");
        let written = Output::of(gather.args(words)).succeeded().stdout;
        // The page has one legend for all tables, in place of each one's remarks.
        let tables = Vec::from_iter(written.split("\n\n").filter(|it| it.starts_with('|')));
        assert!(
            !tables.is_empty() && !written.contains("Not run:"),
            "{written}"
        );
        for table in tables {
            assert!(page.contains(table), "docs/results.md lacks:\n{table}");
        }
    }
}
