//! The built-in HGNN through the binary.

use serde_json::Value;

use crate::sandbox::{Output, Sandbox};

const PAGE: &str = "\
# Looking after a bicycle

## Punctures

Take the wheel off and lever one side of the tyre over the rim. Pull out the inner tube and find the hole.
Glue a patch over it, wait five minutes, and pump the tyre up again.

## Brakes

Brake pads wear down with use. Replace them when the grooves have gone.

## History

The first bicycles had no pedals. Riders pushed them along with their feet.
";

fn ask(sandbox: &Sandbox, question: &str) -> Value {
    let mut command = sandbox.command("predict --model hgnn --html bicycle.md --question");
    Output::of(command.arg(question)).succeeded().json()
}

#[test]
#[ignore = "downloads the ms-marco MiniLM cross-encoder"]
fn it_answers_with_as_many_nodes_as_are_needed_or_with_none() {
    let sandbox = Sandbox::new();
    sandbox.write("bicycle.md", PAGE);

    let answer = ask(&sandbox, "How do I repair a flat bicycle tyre?");
    let nodes = answer["nodes"].as_array().unwrap();
    let is_step = |node: &Value| node["heading"] == "Punctures" && node["kind"] == "sentence";
    assert!(nodes.len() >= 2 && nodes.iter().all(is_step), "{answer}");
    assert!(ask(&sandbox, "Who painted the Mona Lisa?")["answer"].is_null());
}

#[test]
#[ignore = "downloads the ms-marco MiniLM cross-encoder"]
fn it_can_be_audited_but_not_trained_further() {
    let sandbox = Sandbox::new();
    let data = "--model hgnn --data sample-select --limit 12";
    let report = sandbox.run(&format!("eval {data} --mute --json")).json();
    let rows = report["results"].as_array().unwrap();
    assert!(rows.iter().all(|row| row["inference"] == "hgnn"));
    assert!(rows.iter().any(|row| !row["muted"].is_null()));
    assert!(
        !sandbox
            .run(&format!("audit {data}"))
            .stdout
            .contains("cvcqa repair")
    );
    sandbox.assert_refuses(
        "repair --model hgnn --data sample-select --out run",
        "cannot be trained further",
    );
}
