//! The debiasing baselines, pairs and pre-training from the command line.

use serde_json::json;

use crate::sandbox::{Sandbox, TRAIN};

#[test]
fn a_pairing_that_makes_no_sense_is_refused_before_any_work() {
    let sandbox = Sandbox::new();
    for (flags, reason) in [
        ("--method qainfomax", "not for the task choice"),
        ("--task select --method reweight", "select has ct and cvc"),
        ("--bias question", "cvc has no bias model"),
        ("--method ct --bias-training joint", "ct has no bias model"),
        (
            "--method drift --bias tfidf",
            "the bias tfidf is for the task span",
        ),
        (
            "--method drift --bias hypothesis-only",
            "only a pair has that",
        ),
        ("--method drift --bias nothing", "would see all"),
        ("--method drift --bias typo", "there is no bias \"typo\""),
        ("--method drift --bias absent.jsonl", "absent.jsonl"),
        (
            "--task pair --method drift --bias hand --bias-training joint",
            "which hand is not",
        ),
        ("--task pair --shortcuts question", "a pair has a premise"),
        ("--task pair --augment all", "has no attack generators"),
        ("--augment echo", "echo is an attack on the task select"),
        ("--method reweight --adaptor js", "has no c-adaptor"),
        ("--method reweight --teacher t.jsonl", "has no teacher"),
        (
            "--method learned-mixin --entropy-penalty 1",
            "has no entropy-penalty",
        ),
        ("--architecture bidaf", "is for the task select"),
        (
            "--task select --architecture bidaf --method cvc",
            "takes only the method ct",
        ),
        (
            "--task select --architecture bidaf --hops 2",
            "hops is for the architecture hgnn",
        ),
        (
            "--task select --architecture qanet --width 10",
            "a multiple of 4",
        ),
        ("--task select --width 8", "the backbone fixes it"),
        ("--train-fraction 0", "above 0 and at most 1"),
    ] {
        sandbox.assert_refuses(&format!("{TRAIN} {flags} --out run"), reason);
        assert!(!sandbox.path("run").exists(), "{flags}");
    }
}

#[test]
fn tables_name_the_method_and_mark_the_attacks_that_it_saw() {
    let sandbox = Sandbox::new();
    let train = format!("{TRAIN} --method learned-mixin-h --augment adv1 --max-steps 2 --out run");
    let table = sandbox.run(&train).stdout;
    assert!(table.contains("Learned-Mixin+H"));
    let marked = table
        .lines()
        .filter(|line| line.starts_with('|') && line.contains('†'));
    assert_eq!(Vec::from_iter(marked.map(|line| &line[..6])), ["| Adv1"]);

    sandbox.assert_refuses(
        "train --refit run --out again",
        "only a finished run of the method cvc",
    );
    sandbox.run(&format!(
        "{TRAIN} --task select --augment all --max-steps 2 --out run --force"
    ));
    assert!(!sandbox.path("run/bias-model").exists() && !sandbox.path("run/bias.jsonl").exists());
    let refitted = sandbox.run("train --refit run --adaptor js --out again --json");
    assert!(!refitted.stderr.contains("Training for"));
    assert_eq!(refitted.json()["results"][5]["seen_in_training"], true);
}

#[test]
fn a_set_with_two_labels_names_its_rule_and_has_a_cell_for_each_heuristic_and_label() {
    let sandbox = Sandbox::new();
    sandbox.run(&format!("{TRAIN} --task pair --max-steps 1"));
    let mut text = "gold_label\tsentence1\tsentence2\theuristic\n".to_owned();
    for heuristic in ["lexical_overlap", "subsequence", "constituent"] {
        for label in ["entailment", "non-entailment"] {
            text += &format!(
                "{label}\tThe chef met the nurse.\tThe nurse met the chef.\t{heuristic}\n"
            );
        }
    }
    sandbox.write("hans.txt", text + "-\tA.\tB.\tconstituent\n");
    for (flag, rule) in [("argmax", "argmax-then-merge"), ("sum", "sum-then-argmax")] {
        let eval = format!("eval --data hans.txt --merge-labels {flag}");
        let report = sandbox.run(&format!("{eval} --json")).json();
        let row = &report["results"][0];
        assert_eq!(
            json!([
                row["scorer"],
                row["metrics"]["accuracy"],
                report["unlabelled"]
            ]),
            json!([rule, 50.0, 1])
        );
        assert_eq!(row["cells"].as_array().unwrap().len(), 6);
        assert!(sandbox.run(&eval).stdout.contains(rule));
    }

    sandbox.write(
        "answers.jsonl",
        sandbox.run("predict --data sample-pair").stdout,
    );
    let accuracy = |command: &str| {
        sandbox
            .run(&format!("{command} --data sample-pair --json"))
            .json()["results"][0]["metrics"]
            .clone()
    };
    assert_eq!(
        accuracy("score --predictions answers.jsonl"),
        accuracy("eval")
    );
    let line = sandbox
        .run("predict --premise chef --hypothesis nurse")
        .json();
    assert_eq!(
        line["probabilities"][line["answer"].as_str().unwrap()],
        line["score"]
    );
}

#[test]
fn a_pretrained_folder_is_a_backbone_and_is_never_replaced() {
    let sandbox = Sandbox::new();
    for page in 0..40 {
        sandbox.write(
            &format!("pages/{page}.html"),
            format!("<title>Who fed horse {page}?</title><p>The farmer did. It was day {page}."),
        );
    }
    sandbox.write("pages/empty.html", "");
    let pretrain = "pretrain --corpus pages --size tiny --steps 2 --batch-size 4 --out pages/pre";
    let output = sandbox.run(&format!("{pretrain} --json"));
    assert!(
        output
            .stderr
            .contains("empty.html, whole file: it has no text")
    );
    assert_eq!(
        json!([output.json()["pages"], output.json()["broken_pages"]]),
        json!([41, 1])
    );
    sandbox.run(&format!("{pretrain} --resume"));
    sandbox.assert_refuses(pretrain, "--resume continues it");
    sandbox.assert_refuses(
        "pretrain --corpus pages --out pages",
        "holds files that are not a run",
    );
    sandbox.assert_refuses(
        "pretrain --corpus pages --backbone bert --size base",
        "a backbone has its own",
    );
    let report = sandbox
        .run("train --task select --backbone pages/pre --limit 8 --max-steps 1 --json")
        .json();
    assert_eq!(report["results"][0]["n"], 8);
}
