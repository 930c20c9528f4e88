//! Commands that could lose files, collide with each other, or let a name pass for markup.

use std::fs;

use serde_json::json;

use crate::sandbox::{Output, Sandbox, TRAIN, generated};

#[test]
fn attack_never_writes_over_its_input_under_any_name() {
    let sandbox = Sandbox::new();
    sandbox.write("set/mine.jsonl", generated(8));
    fs::hard_link(sandbox.path("set/mine.jsonl"), sandbox.path("link.jsonl")).unwrap();
    for flags in [
        "--data set/mine.jsonl --out set/mine.jsonl",
        "--data set --out set/../set/mine.jsonl",
        "--data set/mine.jsonl --out link.jsonl",
        "--data set --sheet set/mine.jsonl",
    ] {
        sandbox.assert_refuses(
            &format!("attack --attack adv3 --force {flags}"),
            "is an input of this command",
        );
    }
    assert_eq!(sandbox.read("set/mine.jsonl"), generated(8).as_bytes());
}

#[test]
fn checkpoints_without_their_manifest_are_not_replaced() {
    struct StopAtOnce;
    impl cvcqa::Observer for StopAtOnce {
        fn notify(&mut self, _: cvcqa::engine::Event) {}
        fn wants_to_stop(&mut self) -> bool {
            true
        }
    }

    let sandbox = Sandbox::new();
    let data = cvcqa::dataset("sample").unwrap().limit(48);
    let training = cvcqa::train(&data).set("backbone", sandbox.path("bert"));
    training
        .out(sandbox.path("run"))
        .observer(&mut StopAtOnce)
        .run()
        .unwrap_err();
    fs::remove_file(sandbox.path("run/run.json")).unwrap();
    let state = sandbox.read("run/resume.safetensors");

    sandbox.assert_refuses(
        &format!("{TRAIN} --resume --out run"),
        "checkpoints but no run.json",
    );
    assert!(sandbox.read("run/resume.safetensors") == state);
}

#[test]
fn commands_that_start_together_each_get_a_whole_folder() {
    let sandbox = Sandbox::new();
    let together = |command: &str| {
        std::thread::scope(|scope| {
            let threads =
                [(); 3].map(|()| scope.spawn(|| Output::of(&mut sandbox.command(command)).code));
            let mut codes = threads.map(|thread| thread.join().unwrap().unwrap());
            codes.sort_unstable();
            codes
        })
    };
    assert_eq!(
        together(&format!("{TRAIN} --method ct --max-steps 1 --attacks none")),
        [0; 3]
    );
    for run in ["sample-ct", "sample-ct-2", "sample-ct-3"] {
        assert!(
            sandbox.path(&format!("runs/{run}/summary.json")).exists(),
            "{run}"
        );
    }

    assert_eq!(
        together("export runs/sample-ct --out exports/model"),
        [0, 2, 2]
    );
    assert_eq!(fs::read_dir(sandbox.path("exports")).unwrap().count(), 1);
    assert!(sandbox.path("exports/model/README.md").exists());
    sandbox.run("eval --model exports/model --data sample --limit 8 --attacks none");
}

#[test]
fn a_reader_that_abstains_still_does_after_export_and_more_training() {
    let sandbox = Sandbox::new();
    let line = |number: usize| {
        let answers = if number.is_multiple_of(2) {
            vec!["Ivo"]
        } else {
            Vec::new()
        };
        json!({"passage": format!("Ivo left at {number}."), "question": "Who left?", "answers": answers}).to_string() + "\n"
    };
    sandbox.write("open.jsonl", String::from_iter((0..30).map(line)));
    let quick = "--method ct --max-steps 1 --attacks none --limit 16";
    sandbox.run(&format!(
        "train --backbone bert --data open.jsonl {quick} --out first"
    ));
    sandbox.run("export first --out reader");
    sandbox.run(&format!(
        "train --backbone reader --data sample-span {quick} --out further"
    ));
    sandbox.run(&format!(
        "train --backbone bert --data sample-span {quick} --out other"
    ));

    let abstains = |name| cvcqa::open(sandbox.path(name)).unwrap().abstains();
    assert_eq!(
        ["first", "reader", "further", "other"].map(abstains),
        [true, true, true, false]
    );
}

#[test]
#[cfg(unix)]
fn a_files_name_stays_text_in_the_terminal_and_the_card() {
    let sandbox = Sandbox::new();
    let name = "\u{1b}[31m<b>*x*.jsonl";
    sandbox.write(name, generated(120));
    let train = sandbox.run(&format!(
        "{TRAIN} --data {name} --max-steps 1 --attacks none --out run"
    ));
    let check = sandbox.run(&format!("data check {name}"));
    sandbox.run("export run --out model");
    let card = String::from_utf8(sandbox.read("model/README.md")).unwrap();
    for text in [&train.stdout, &train.stderr, &check.stdout, &card] {
        assert!(text.contains("31m") && !text.contains('\u{1b}'), "{text}");
    }
    assert!(card.contains(r"\[31m\<b\>\*x\*.jsonl"), "{card}");
}

#[test]
fn a_table_without_a_header_keeps_its_first_row_and_check_shows_how_it_was_read() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "bare.csv",
        "Who left?,Ivo left.,Ivo,x\nWho came?,Una came.,Una,y\n",
    );
    sandbox.assert_refuses("data check bare.csv", "--no-header");
    let flags = "bare.csv --no-header --map question=1 --map passage=2 --map answer=3";
    let report = sandbox.run(&format!("data check {flags} --json")).json();
    assert_eq!(report["examples"], 2);
    assert_eq!(report["first_example"]["question"], "Who left?");
    let text = sandbox.run(&format!("data check {flags}")).stdout;
    assert!(
        text.contains("\"2\" → passage") && text.contains("\"4\" → (ignored)"),
        "{text}"
    );

    sandbox.assert_refuses("eval --model bm25 --threads 65535", "1..=1024");
}
