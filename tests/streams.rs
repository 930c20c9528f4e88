//! Pipes, invalid records and the flags for users' files.

use std::io::{BufRead, BufReader, Write};
use std::process::Stdio;

use serde_json::{Value, json};

use crate::sandbox::{Output, Sandbox, TRAIN, generated};

#[test]
fn predict_answers_each_line_of_a_pipe_as_it_comes_and_goes_on_after_a_bad_one() {
    let sandbox = Sandbox::new();
    sandbox.run(&format!("{TRAIN} --attacks none"));
    let mut command = sandbox.command("predict --data -");
    let mut child = command
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    let (mut input, mut output) = (
        child.stdin.take().unwrap(),
        BufReader::new(child.stdout.take().unwrap()).lines(),
    );
    let mut ask = |line: &str| {
        writeln!(input, "{}", line.trim()).unwrap();
        serde_json::from_str::<Value>(&output.next().unwrap().unwrap()).unwrap()
    };
    assert_eq!(ask(&generated(1))["id"], "generated-1-q1");
    let broken = ask("{\"passage\": ");
    assert!(
        broken["id"] == "line-2"
            && broken["error"]
                .as_str()
                .unwrap()
                .contains("line 2: not valid JSON")
    );
    let long = ask(
        &json!({"id": "q7", "passage": "", "question": "who ".repeat(600), "options": ["c", "d"]})
            .to_string(),
    );
    assert!(
        long["id"] == "q7"
            && long["error"]
                .as_str()
                .unwrap()
                .contains("its question and longest option")
    );
    assert!(ask(&generated(1))["index"].is_u64());
    drop(input);
    let ended = child.wait_with_output().unwrap();
    assert!(
        ended.status.success()
            && String::from_utf8(ended.stderr)
                .unwrap()
                .contains("2 of 4 records")
    );
}

#[test]
fn errors_stop_a_run_unless_they_are_skipped_and_then_they_are_counted() {
    let sandbox = Sandbox::new();
    let row = |number: usize| format!("Day {number}.;Who?;Ivo;Una;Max;{}\n", 1 + number % 2);
    let rows: String = (0..40).map(row).collect();
    sandbox.write(
        "quiz.csv",
        format!("Text;Frage;A;B;C;Answer\n{rows}short;row\nDay.;Who?;Ivo;Una;Max;9\n"),
    );
    let train = format!("{TRAIN} --attacks none --data quiz.csv --map question=Frage");
    sandbox.assert_refuses(&train, "--answers from-0 or --answers from-1");
    sandbox.assert_refuses(&format!("{train} --answers from-1"), "quiz.csv, line 42: ");

    let check = Output::of(
        &mut sandbox.command("data check quiz.csv --map question=Frage --answers from-1 --json"),
    );
    let problems = check.json()["problems"].clone();
    assert_eq!(
        (check.code, &problems[0]["record"], &problems[1]["record"]),
        (Some(1), &json!("line 42"), &json!("line 43"))
    );

    let trained = sandbox.run(&format!("{train} --answers from-1 --skip-invalid --json"));
    assert_eq!(
        trained.stderr.matches("skipped 2 of 42 records").count(),
        1,
        "{}",
        trained.stderr
    );
    assert_eq!(trained.json()["skipped"], 2);
    // The run remembers how its data is read.
    assert_eq!(
        sandbox.run("eval --json").json()["results"],
        trained.json()["results"]
    );

    let flags = "--data quiz.csv --map question=Frage --answers from-1";
    let predicted = sandbox.run(&format!("predict {flags}"));
    assert_eq!(predicted.json_lines().len(), 42);
    sandbox.write("answers.jsonl", predicted.stdout);
    let scored = sandbox.run(&format!(
        "score {flags} --skip-invalid --predictions answers.jsonl --json"
    ));
    assert_eq!(scored.json()["results"][0]["n"], 40);
}

#[test]
fn training_reads_a_pipe_once_and_a_closed_pipe_ends_a_command_quietly() {
    let sandbox = Sandbox::new();
    sandbox.write("many.jsonl", generated(2000));
    let mut train = sandbox.command(&format!("{TRAIN} --attacks none --data -"));
    let trained = Output::of(train.stdin(std::fs::File::open(sandbox.path("many.jsonl")).unwrap()))
        .succeeded();
    assert!(
        !trained.stderr.contains(['\r', '\x1b']),
        "a pipe gets no progress bars"
    );

    for arguments in ["predict --data many.jsonl", "completions bash", "data list"] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        assert_eq!(
            Output::of(sandbox.command(arguments).stdout(writer))
                .succeeded()
                .stderr,
            ""
        );
    }
    assert!(
        sandbox
            .run("completions zsh")
            .stdout
            .contains("--skip-invalid")
    );
}
