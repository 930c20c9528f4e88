//! Audits through a file of probes, and the scoring of replies from a file.

use serde_json::{Value, json};

use crate::sandbox::{Sandbox, TRAIN, generated};

/// Removes what names the model or depends on its training, which a file of answers cannot know.
fn figures(mut audit: Value) -> Value {
    let fields = audit.as_object_mut().unwrap();
    for name in ["model", "inference", "training_rows", "next_step"] {
        fields.remove(name);
    }
    for finding in audit["findings"].as_array_mut().unwrap() {
        finding.as_object_mut().unwrap().remove("command");
    }
    audit
}

fn assert_audits_agree(sandbox: &Sandbox, model: &str, data: &str) {
    let direct = sandbox.run(&format!("audit --model {model} {data} --json"));
    sandbox.run(&format!("probes {data} --out probes.jsonl"));
    let answers = sandbox.run(&format!("predict --model {model} --data probes.jsonl"));
    assert!(!answers.stderr.contains("muted"), "{}", answers.stderr);
    sandbox.write("answers.jsonl", answers.stdout);
    let indirect = sandbox.run(&format!("audit {data} --predictions answers.jsonl --json"));
    assert!(!indirect.stderr.contains("not used"), "{}", indirect.stderr);

    let direct = figures(direct.json());
    assert!(direct["calibration"].is_object() && direct["muted"][0].is_object());
    assert_eq!(figures(indirect.json()), direct, "{data}");
}

/// The sequences are so short that muting text in place of tokens would move the cuts and windows.
#[test]
fn an_audit_through_probes_has_the_figures_of_a_direct_one() {
    let sandbox = Sandbox::new();
    for (task, data) in [
        ("choice", "sample"),
        ("span", "sample-span --attacks none"),
        ("select", "sample-select"),
        ("pair", "sample-pair"),
    ] {
        sandbox.run(&format!(
            "{TRAIN} --task {task} --method ct --max-length 40 --max-steps 1 --attacks none --out {task}"
        ));
        assert_audits_agree(&sandbox, task, &format!("--data {data} --limit 12"));
    }
}

#[test]
#[ignore = "needs SQuAD, WordNet and a model from the hub"]
fn so_has_that_of_a_hub_model() {
    let sandbox = Sandbox::new();
    let folder = std::env::var("CVCQA_DATA_DIR").unwrap();
    let model = "distilbert/distilbert-base-cased-distilled-squad";
    assert_audits_agree(
        &sandbox,
        model,
        &format!("--data {folder}/squad --limit 12"),
    );
}

#[test]
fn probes_hold_no_answers_and_never_replace_their_input() {
    let sandbox = Sandbox::new();
    for (data, keys) in [
        ("sample", "id passage question options keep_last"),
        ("sample-span --attacks none", "id passage question"),
        ("sample-pair", "id premise hypothesis"),
    ] {
        sandbox.run(&format!("probes --data {data} --limit 8 --out p.jsonl"));
        let text = String::from_utf8(sandbox.read("p.jsonl")).unwrap();
        let mut ids = std::collections::HashSet::new();
        for line in text.lines() {
            let probe: serde_json::Map<_, _> = serde_json::from_str(line).unwrap();
            let is_allowed = |key: &String| keys.split(' ').any(|allowed| allowed == key);
            assert!(probe.keys().all(is_allowed), "{line}");
            assert!(ids.insert(probe["id"].to_string()), "{line}");
        }
        assert!(ids.len() >= 4 * 8);
    }

    sandbox.write("mine.jsonl", generated(8));
    sandbox.assert_refuses("probes --data mine.jsonl --out ./mine.jsonl", "is an input");
    assert_eq!(sandbox.read("mine.jsonl"), generated(8).as_bytes());
}

#[test]
fn answers_to_other_probes_are_refused_and_failed_ones_are_unreadable() {
    let sandbox = Sandbox::new();
    sandbox.write("mine.jsonl", generated(8));
    sandbox.run("probes --data mine.jsonl --out p.jsonl");
    let probes = String::from_utf8(sandbox.read("p.jsonl")).unwrap();
    let answer = |(index, line): (usize, &str)| {
        let id = serde_json::from_str::<Value>(line).unwrap()["id"].take();
        match index {
            0 => json!({"id": id, "error": "too long"}),
            1 => json!({"id": id, "answer": "Who knows?"}),
            _ => json!({"id": id, "answer": "The answer is (A)."}),
        }
        .to_string()
    };
    let answers = Vec::from_iter(probes.lines().enumerate().map(answer));
    sandbox.write("a.jsonl", answers.join("\n"));

    let command = "audit --data mine.jsonl --predictions a.jsonl";
    let audit = sandbox.run(&format!("{command} --json")).json();
    assert_eq!(audit["unreadable"], 1);
    assert!(audit["unreadable_in_probes"].as_u64() >= Some(1));
    assert!(audit["calibration"].is_null());
    let fewer = sandbox.run(&format!("{command} --attacks none"));
    assert!(fewer.stderr.contains("were not used"), "{}", fewer.stderr);

    sandbox.assert_refuses(
        &format!("{command} --attack-seed 99"),
        "other data or flags",
    );
    sandbox.write("mine.jsonl", generated(8).replace("?\"", " then?\""));
    sandbox.assert_refuses(command, "other data or flags");
    sandbox.write("a.jsonl", r#"{"id": "q1", "answer": "A"}"#);
    sandbox.assert_refuses(command, "answers no probes");
}

#[test]
fn score_reads_replies_and_counts_the_unreadable_apart_from_the_wrong_and_the_missing() {
    let sandbox = Sandbox::new();
    let line = |id| {
        json!({"id": id, "passage": id, "question": "Who?", "options": ["Ivo", "Una"], "answer": 1})
            .to_string()
    };
    let ids = ["a", "b", "c", "d", "e", "f", "g", "h"];
    sandbox.write("quiz.jsonl", ids.map(line).join("\n"));
    let replies = json!({
        "a": "B.", "b": "(B)", "c": "**B**", "d": "The answer is B",
        "e": "A.", "f": "A or B", "g": "Sorry!",
    });
    sandbox.write("replies.json", replies.to_string());

    let command = "score --data quiz.jsonl --predictions replies.json";
    let row = &sandbox.run(&format!("{command} --json")).json()["results"][0];
    assert_eq!(row["metrics"]["accuracy"], 50.0);
    assert_eq!(row["unreadable"], 2);
    assert!(sandbox.run(command).stdout.contains("score 0: 2 in All"));
}
