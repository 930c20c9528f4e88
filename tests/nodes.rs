//! Node selection, from pages and from data sets.

use serde_json::json;

use crate::sandbox::{Output, Sandbox, TRAIN};

const PAGE: &str =
    "<nav>Home</nav><h1>Tea</h1><p>Boil water. Steep leaves briefly.<ul><li>Serve hot";

#[test]
fn a_run_is_trained_attacked_asked_and_scored() {
    let sandbox = Sandbox::new();
    let train = format!("{TRAIN} --task select --max-length 32 --baseline bm25 --out run");
    let Output { stdout, stderr, .. } = sandbox.run(&train);
    for text in [
        "(generated)",
        "Baseline BM25",
        "CVC-MV",
        "Echo",
        "Lookalike",
        "BLEU-4",
    ] {
        assert!(stdout.contains(text), "{text} is not in {stdout}");
    }
    assert!(
        stderr.contains("CVC-MV's threshold, tuned on the validation set"),
        "{stderr}"
    );

    let data = "--data sample-select --limit 24";
    sandbox.write(
        "answers.jsonl",
        sandbox.run(&format!("predict {data}")).stdout,
    );
    let scored = sandbox.run(&format!("score {data} --predictions answers.jsonl --json"));
    let evaluated = sandbox.run("eval --mute --attacks none --json").json();
    assert_eq!(
        scored.json()["results"][0]["metrics"],
        evaluated["results"][0]["metrics"]
    );
    assert_eq!(evaluated["results"][5]["set"], "no-question");
    assert!(
        sandbox
            .run("eval --mute --baseline bm25")
            .stdout
            .contains("No question")
    );

    sandbox.write("page.html", PAGE);
    let line = sandbox.run("predict --html page.html --question Why? --threshold -1");
    assert_eq!(line.json()["selected"], json!([0, 1, 2, 3]));
}

#[test]
fn a_page_is_segmented_and_its_answer_says_where_it_stands() {
    let sandbox = Sandbox::new();
    sandbox.write("page.html", PAGE);
    let nodes = sandbox.run("segment page.html").json_lines();
    let kinds: Vec<_> = nodes.iter().map(|node| &node["kind"]).collect();
    assert_eq!(kinds, ["heading", "sentence", "sentence", "list-item"]);

    let ask = |question| format!("predict --model bm25 --html page.html --question {question}");
    let line = sandbox.run(&ask("Steep?")).json();
    assert_eq!(line["answer"], "Steep leaves briefly.");
    assert_eq!(line["nodes"][0]["path"], nodes[2]["path"]);
    let line = sandbox.run(&ask("Coffee?")).json();
    assert!(line["answer"].is_null() && line["reason"].is_string());
}

#[test]
fn a_span_set_is_taken_as_its_sentences() {
    let sandbox = Sandbox::new();
    let line = json!({
        "passage": "Rain fell. Ivo left.", "question": "Who left?", "answers": [{"text": "Ivo", "start": 11}],
    });
    sandbox.write("spans.jsonl", line.to_string());
    let precision = |model: &str| {
        let report = sandbox.run(&format!("eval --model {model} --data spans.jsonl --json"));
        report.json()["results"][0]["metrics"]["precision"]
            .as_f64()
            .unwrap()
            .round()
    };
    assert_eq!(
        ["bm25", "first-k", "first-k --keep 1"].map(precision),
        [100.0, 50.0, 0.0]
    );

    let train = format!("{TRAIN} --data sample-span --task select --shortcuts entities,verbs");
    sandbox.run(&format!(
        "{train} --aggregation pipeline --edges intra,global --graph-residual off"
    ));
    assert!(sandbox.run("eval --attacks none").stdout.contains("Recall"));
}

#[test]
fn what_cannot_work_is_refused() {
    let sandbox = Sandbox::new();
    for (flags, expected) in [
        (
            "--task select --aggregation pipeline --graph-residual off",
            "the same vector",
        ),
        (
            "--task select --edges inter --graph-residual off",
            "the same vector",
        ),
        ("--task select --hops 99999999999", "at most 64"),
        ("--task select --mute passage", "the nodes are the passage"),
        ("--task select --data sample", "task choice, not select"),
        ("--hops 2", "hops is for the task select"),
    ] {
        sandbox.assert_refuses(&format!("{TRAIN} {flags}"), expected);
    }
    sandbox.assert_refuses(
        "predict --model bm25 --question Why?",
        "give --html or --passage",
    );
    sandbox.assert_refuses(
        "predict --model bm25 --question Why? --html no.html",
        "no.html",
    );
    sandbox.write(
        "one.jsonl",
        r#"{"id":"a","question":"Why?","nodes":[["So.",1]]}"#,
    );
    for (answers, expected) in [
        (r#"{"a":[1]}"#, "out of range"),
        (r#"{"a":"So."}"#, "list of indices"),
    ] {
        sandbox.write("answers.json", answers);
        sandbox.assert_refuses(
            "score --data one.jsonl --predictions answers.json",
            expected,
        );
    }
}

#[test]
#[ignore = "needs a hub model"]
fn a_cross_encoder_answers_from_a_page_without_training() {
    let sandbox = Sandbox::new();
    let page =
        "<h1>The depot</h1><p>It was built of brick. Lunch is at one.<hr>The gates close at six.";
    sandbox.write("page.html", page);
    let mut command = sandbox
        .command("predict --model cross-encoder/ms-marco-MiniLM-L6-v2 --html page.html --keep 1");
    let output = Output::of(command.args(["--question", "When do the gates shut?"]));
    assert_eq!(
        output.succeeded().json()["answer"],
        "The gates close at six."
    );
}
