//! The real Python clients, through the scripts in `python/clients`.

use std::path::Path;
use std::process::Command;

use serde_json::{Value, json};

use super::server::{CHINESE, MARKUP, Server, predict, sandbox_with_model};
use crate::sandbox::{Output, Sandbox};

const KEY: &str = "sesame";

/// Makes each call with a client, and returns what the client made of each reply.
fn call(sandbox: &Sandbox, client: &str, server: &Server, key: &str, calls: &Value) -> Vec<Value> {
    let python = std::env::var_os("CVCQA_CLIENTS_PYTHON").unwrap_or("python3".into());
    let mut command = Command::new(python);
    command
        .current_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("../../python"))
        .args(["-m", "clients.call", client, &server.url(), key])
        .arg(calls.to_string())
        .env("HF_HOME", sandbox.path("hub"))
        .env("HF_HUB_DISABLE_TELEMETRY", "1")
        .env("no_proxy", "127.0.0.1");
    Output::of(&mut command).succeeded().json_lines()
}

#[test]
#[ignore = "needs a CVCQA_CLIENTS_PYTHON with python/requirements-clients.txt"]
fn the_inference_client_of_huggingface_hub_gets_the_answers_of_predict() {
    let sandbox = sandbox_with_model("sample-span");
    let server = Server::start(&sandbox, &format!("--model model --api-key {KEY}"));
    let context = format!("{CHINESE} {MARKUP} Ivo sold the kite. Una left.");
    let plain = json!({"question": "Who left?", "context": context});
    let calls = json!([
        plain,
        {
            "question": "Who left?", "context": context, "top_k": 3, "doc_stride": 4,
            "max_seq_len": 32, "max_answer_len": 5, "max_question_len": 64,
            "handle_impossible_answer": false, "align_to_words": false,
        },
        {"question": "Who left?", "context": context, "top_k": 0},
    ]);
    let replies = call(&sandbox, "huggingface", &server, KEY, &calls);

    let element = |it: &Value| json!({"answer": it["answer"], "score": it["probability"], "start": it["start"], "end": it["end"]});
    let records = [plain];
    let best = &predict(&sandbox, "--model model", &records)[0];
    assert_eq!(replies[0], element(best));
    let flags = "--model model --top-k 3 --overlap 4 --max-length 32 --max-answer-tokens 5";
    let listed = &predict(&sandbox, flags, &records)[0]["candidates"];
    let listed = listed.as_array().unwrap().iter().map(element);
    assert_eq!(replies[1], Value::from_iter(listed));
    let error = replies[2]["error"].as_str().unwrap();
    assert!(error.contains("422") && error.contains("top_k"), "{error}");
}

#[test]
#[ignore = "needs a CVCQA_CLIENTS_PYTHON with python/requirements-clients.txt"]
fn the_client_of_cohere_gets_the_ranking_of_predict() {
    let sandbox = sandbox_with_model("sample");
    let server = Server::start(&sandbox, &format!("--model model --api-key {KEY}"));
    let documents = ["Una left.", CHINESE, "Ivo sold the kite.", MARKUP];
    let calls = json!([{"model": "any", "query": "Who left?", "documents": documents, "top_n": 3}]);
    let replies = call(&sandbox, "cohere", &server, KEY, &calls);

    let record = json!({"question": "Who left?", "nodes": documents});
    let nodes = &predict(&sandbox, "--model model --top-k 3", &[record])[0]["candidates"];
    let result = |it: &Value| json!({"index": it["index"], "relevance_score": it["score"]});
    let results = nodes.as_array().unwrap().iter().map(result);
    assert_eq!(replies[0], Value::from_iter(results));
    let refused = &call(&sandbox, "cohere", &server, "wrong", &calls)[0];
    assert_eq!(refused["error"], "UnauthorizedError: the API key is wrong");
}

#[test]
fn an_audit_through_the_server_has_the_figures_of_the_direct_one() {
    let sandbox = sandbox_with_model("sample-span");
    for (model, api, data) in [
        ("run", "hf-qa", "sample-span"),
        ("bm25", "rerank", "sample-select"),
    ] {
        let server = Server::start(&sandbox, &format!("--model {model}"));
        let audit = format!("audit --model {model} --data {data} --limit 60 --attacks none --json");
        let direct = sandbox.run(&audit).json();
        let endpoint = format!("--endpoint {} --api {api} --no-cache", server.url());
        // A local model never selects a node that scores 0.
        let threshold = if api == "rerank" { "--threshold 0" } else { "" };
        let served = sandbox
            .run(&format!("{audit} {endpoint} {threshold}"))
            .json();
        for key in ["clean", "over_correction", "perturbations", "slices"] {
            assert_eq!(served[key], direct[key], "{api}: {key}");
        }
        // A rule has no views to mute.
        if api == "hf-qa" {
            assert_eq!(served["muted"], direct["muted"]);
        }
    }
}
