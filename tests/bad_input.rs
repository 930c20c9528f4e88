//! Bad input gets an error that names the place and the cause, and nothing is lost.

use crate::sandbox::{Sandbox, TRAIN, generated};

#[test]
fn a_run_is_replaced_only_with_force_and_only_by_one_that_can_start() {
    let sandbox = Sandbox::new();
    let train = format!("{TRAIN} --attacks none --out run");
    sandbox.run(&train);
    let weights = sandbox.read("run/model.safetensors");

    sandbox.assert_refuses(
        &format!("{train} --seed 1"),
        "run already holds a run: --resume continues it, and --force replaces it",
    );
    sandbox.assert_refuses(
        &format!("{train} --force --data nowhere.jsonl"),
        "nowhere.jsonl",
    );
    sandbox.assert_refuses(&format!("{train} --force --epochs 0"), "epochs is 0");
    sandbox.assert_refuses(&format!("{train} --force --baseline ./run"), "are both run");
    sandbox.assert_refuses("train --resume --seed 1", "seed was 42 and is now 1");
    assert!(sandbox.read("run/model.safetensors") == weights);

    sandbox.run(&format!("{train} --seed 1 --force"));
    assert!(sandbox.read("run/model.safetensors") != weights);
}

#[test]
fn an_invalid_record_is_named_by_every_command() {
    let sandbox = Sandbox::new();
    sandbox.run(&format!("{TRAIN} --attacks none"));
    sandbox.write(
        "bad.jsonl",
        generated(2) + r#"{"passage":"a","question":"b","options":["c","d"],"answer":2}"#,
    );
    sandbox.write("answers.json", "{}");
    let commands = [
        "train --backbone bert",
        "eval",
        "attack --attack adv1 --out x",
        "score --predictions answers.json",
    ];
    for command in commands {
        sandbox.assert_refuses(
            &format!("{command} --data bad.jsonl"),
            "bad.jsonl, line 3: ",
        );
    }

    sandbox.write(
        "long.jsonl",
        format!(
            r#"{{"id":"q7","passage":"","question":"{}","options":["c","d"]}}"#,
            "who ".repeat(600)
        ),
    );
    sandbox.assert_refuses("eval --data long.jsonl", "has no example with an answer");
    sandbox.write(
        "answers.json",
        "{\"id\": \"a\", \"index\": 0}\n{\"id\": \"b\", \"index\": -3}\n",
    );
    sandbox.assert_refuses(
        "score --data sample --predictions answers.json",
        "answers.json, line 2: -3 is neither",
    );
}

#[test]
fn settings_that_make_no_sense_are_refused_before_any_work() {
    let sandbox = Sandbox::new();
    sandbox.write("typo.toml", "epoch = 3");
    sandbox.write("type.toml", "epochs = 'three'");
    let cases = [
        ("--batch-size 0", "batch-size is 0, but must be at least 1"),
        ("--learning-rate nan", "not a finite number"),
        ("--max-length 513", "the backbone's 512 positions"),
        ("--shared-layers 2", "each branch has one of its own"),
        ("--dropout 1", "dropout is 1"),
        ("--limit 0", "limit is 0"),
        (
            "--mute question --method cvc",
            "a shortcut branch would see all that the robust one does",
        ),
        ("--shortcuts options", "cannot mute \"options\""),
        ("--attacks adv9", "adv9"),
        ("--baseline nowhere", "nowhere: no such run folder"),
        (
            "--config typo.toml",
            "typo.toml: there is no setting called epoch",
        ),
        ("--config type.toml", "type.toml: epochs: invalid type"),
        ("--device tpu", "give cpu, wgpu[:N] or cuda[:N]"),
        ("--precision int8", "int8 is for inference only"),
        (
            "--counterfactuals 2",
            "counterfactuals is 2, but must be from 0 to 1",
        ),
        (
            "--self-distillation 1",
            "self-distillation is for the task span",
        ),
        #[cfg(not(feature = "cuda"))]
        ("--device cuda:1", "lacks the Cargo feature `cuda`"),
    ];
    for (flags, expected) in cases {
        sandbox.assert_refuses(&format!("train --backbone bert {flags}"), expected);
    }
    sandbox.assert_refuses(
        "train --backbone ./nowhere",
        "./nowhere: it is neither a folder nor a hub name",
    );
    sandbox.assert_refuses("eval", "nothing has been trained from this folder");
    assert!(!sandbox.path("runs").exists());
}

#[test]
fn another_tools_folder_is_never_replaced() {
    let sandbox = Sandbox::new();
    sandbox.write("theirs/run.json", r#"{"rate": 1}"#);
    sandbox.assert_refuses(
        &format!("{TRAIN} --force --out theirs"),
        "holds files that are not a run",
    );
    assert_eq!(sandbox.read("theirs/run.json"), br#"{"rate": 1}"#);
}

#[test]
fn training_examples_cannot_pass_for_unseen_ones() {
    let sandbox = Sandbox::new();
    sandbox.write("quiz.jsonl", generated(40));
    sandbox.run(&format!("{TRAIN} --data quiz.jsonl --attacks none"));
    sandbox.run("eval --limit 2");
    assert!(
        sandbox
            .run("eval --data quiz.jsonl")
            .stderr
            .contains("warning: the run was trained on this data")
    );
    sandbox.write("quiz.jsonl", generated(40).replace("The ", "A "));
    sandbox.assert_refuses("eval", "has changed since training");
}

#[test]
fn a_test_example_that_is_too_long_is_found_before_training() {
    let sandbox = Sandbox::new();
    sandbox.write("quiz/train.jsonl", generated(8));
    sandbox.write(
        "quiz/test.jsonl",
        generated(1).replace(
            r#""question":""#,
            &format!(r#""question":"{}"#, "who ".repeat(600)),
        ),
    );
    sandbox.assert_refuses(
        &format!("{TRAIN} --data quiz"),
        "quiz: example generated-1-q1: ",
    );
    assert!(!sandbox.path("runs").exists());
}

#[test]
fn a_number_that_is_an_index_and_another_options_text_is_not_guessed_at() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "sums.jsonl",
        r#"{"id":"a","passage":"","question":"1 + 1","options":[1,2,3],"answer":1}"#,
    );
    sandbox.write("answers.json", r#"{"a": 2}"#);
    sandbox.assert_refuses(
        "score --data sums.jsonl --predictions answers.json",
        "could be an index or an option's text",
    );
}

#[test]
fn attack_does_not_overwrite_a_file_unasked() {
    let sandbox = Sandbox::new();
    sandbox.write("mine.jsonl", generated(8));
    sandbox.assert_refuses(
        "attack --data mine.jsonl --attack adv1 --out mine.jsonl",
        "mine.jsonl already exists",
    );
    assert_eq!(sandbox.read("mine.jsonl"), generated(8).as_bytes());
}
