//! Batching, limits, the key, clients that leave, and signals.

use std::io::{Cursor, Read, Write};
use std::net::TcpStream;
use std::time::Duration;

use reqwest::Method;
use reqwest::blocking::Body;
use serde_json::{Value, json};

use super::server::{Server, predict, sandbox_with_model, wait_until};
use crate::sandbox::Sandbox;

const RERANK: &str = r#"{"query": "kite", "texts": ["A boat.", "A kite.", "A gate."]}"#;

/// A request whose last byte has not been sent, so that the test decides how long it is in flight.
struct Unfinished {
    stream: TcpStream,
    last_byte: u8,
}

impl Unfinished {
    fn start(server: &Server, path: &str, body: &str) -> Self {
        let mut request = format!(
            "POST {path} HTTP/1.1\r\nhost: test\r\nconnection: close\r\ncontent-length: {}\r\n\r\n{body}",
            body.len()
        )
        .into_bytes();
        let last_byte = request.pop().unwrap();
        let mut stream = TcpStream::connect(&server.address).unwrap();
        let patience = Some(Duration::from_secs(120));
        stream.set_read_timeout(patience).unwrap();
        stream.write_all(&request).unwrap();
        Self { stream, last_byte }
    }

    fn finish(mut self) -> TcpStream {
        self.stream.write_all(&[self.last_byte]).unwrap();
        self.stream
    }
}

fn read_reply(mut stream: TcpStream) -> (u16, Value) {
    let mut text = String::new();
    stream.read_to_string(&mut text).unwrap();
    let (head, body) = text.split_once("\r\n\r\n").unwrap();
    (head[9..12].parse().unwrap(), body.parse().unwrap())
}

/// Starts a request that keeps the workers busy for many batches.
fn start_long_request(server: &Server) -> TcpStream {
    let record = |index: usize| {
        let passage = format!("Ivo sold {index} kites. ").repeat(300);
        json!({"passage": passage, "question": "Who?"})
    };
    let body = Value::from_iter((0..1000).map(record)).to_string();
    let stream = Unfinished::start(server, "/records", &body).finish();
    wait_until(|| server.metric("cvcqa_queued_examples") > 0);
    stream
}

#[test]
fn concurrent_requests_share_batches_and_keep_their_own_answers() {
    let sandbox = sandbox_with_model("sample-span");
    let examples = cvcqa_datasets::generate_span_sample(32, 3);
    let inputs = examples.iter();
    let inputs = inputs.map(|it| json!({"context": it.passage(), "question": it.question()}));
    let inputs = Vec::from_iter(inputs);
    for precision in ["f32", "int8"] {
        let flags = format!("--model model --threads 2 --precision {precision}");
        let expected = predict(&sandbox, &flags, &inputs);
        let server = Server::start(&sandbox, &flags);
        let bad = json!({"inputs": inputs[0], "parameters": {"max_seq_len": 1}});
        let bodies = inputs.iter().map(|it| json!({"inputs": it})).chain([bad]);
        let requests = bodies.map(|body| Unfinished::start(&server, "/", &body.to_string()));
        let requests = Vec::from_iter(requests);
        let _busy = start_long_request(&server);
        let streams = Vec::from_iter(requests.into_iter().map(Unfinished::finish));
        let replies = Vec::from_iter(streams.into_iter().map(read_reply));

        for ((status, reply), record) in replies.iter().zip(&expected) {
            assert_eq!((*status, &reply["answer"]), (200, &record["answer"]));
            assert_eq!(reply["score"], record["probability"]);
        }
        assert_eq!(replies[32].0, 422);
        // Read in this order, the two counts can differ this way only if a batch was shared.
        let requests = server.metric("cvcqa_batched_requests_total");
        assert!(requests > server.metric("cvcqa_batches_total"));
        let is_still_busy = server.metric("cvcqa_queued_examples") > 0;
        assert!(is_still_busy, "the short requests waited for the long one");
    }
}

#[test]
fn the_work_of_a_client_that_has_gone_is_dropped() {
    let sandbox = sandbox_with_model("sample-span");
    let server = Server::start(&sandbox, "--model model --threads 2");
    drop(start_long_request(&server));
    wait_until(|| server.metric("cvcqa_queued_examples") == 0);
    let dropped = server.metric("cvcqa_dropped_examples_total");
    assert!(dropped > 0);
    assert_eq!(
        dropped + server.metric("cvcqa_batched_examples_total"),
        1000
    );
    wait_until(|| server.metric("cvcqa_requests_in_flight") == 0);
}

#[test]
fn requests_over_a_limit_are_refused_at_once_and_the_server_recovers() {
    let sandbox = Sandbox::new();
    let flags = "--model bm25 --max-queue 1 --max-batch 3 --max-body-bytes 1000";
    let server = Server::start(&sandbox, flags);
    // This is more than a socket's buffers hold, so the client is still sending when it is refused.
    server.assert_refuses("/rerank", " ".repeat(30 << 20), 413, "limit of 1000 bytes");
    let chunked = Body::new(Cursor::new(" ".repeat(1001)));
    let (status, _) = Server::send(server.request(Method::POST, "/rerank").body(chunked));
    assert_eq!(status, 413);
    let mut unsent = Unfinished::start(&server, "/rerank", &" ".repeat(1001)).stream;
    let mut status_line = [0; 12];
    unsent.read_exact(&mut status_line).unwrap();
    assert_eq!(&status_line, b"HTTP/1.1 413");
    let four = json!({"query": "a", "texts": ["a", "b", "c", "d"]});
    server.assert_refuses("/rerank", four, 413, "limit of 3 texts");
    let four = "{\"passage\": \"a\", \"question\": \"b\"}\n".repeat(4);
    server.assert_refuses("/records", four, 413, "limit of 3 records");
    server.assert_refuses("/nothing", RERANK, 404, "no route POST /nothing");
    server.assert_refuses("/health", RERANK, 405, "no route POST /health");

    let first = Unfinished::start(&server, "/rerank", RERANK);
    wait_until(|| server.metric("cvcqa_requests_in_flight") == 1);
    let second = server.request(Method::POST, "/rerank").body(RERANK);
    let second = second.send().unwrap();
    assert_eq!(second.status(), 429);
    assert_eq!(second.headers()["retry-after"], "1");
    server.get("/health");
    assert_eq!(read_reply(first.finish()).0, 200);
    assert_eq!(
        server.post("/rerank", &RERANK.parse().unwrap())[0]["index"],
        1
    );

    let count =
        |status| format!(r#"cvcqa_requests_total{{route="POST /rerank",status="{status}"}}"#);
    assert_eq!(
        [200, 413, 429].map(|status| server.metric(&count(status))),
        [2, 4, 1]
    );
    let timed = r#"cvcqa_request_duration_seconds_bucket{route="POST /rerank",le="+Inf"}"#;
    assert_eq!(server.metric(timed), 2);
}

#[test]
fn a_key_guards_the_model_but_not_the_health_check_or_the_page() {
    let sandbox = Sandbox::new();
    let server = Server::start(&sandbox, "--model bm25 --api-key sesame");
    for (method, path) in [
        (Method::POST, "/rerank"),
        (Method::GET, "/info"),
        (Method::GET, "/metrics"),
    ] {
        let request = || server.request(method.clone(), path).body(RERANK);
        let requests = [
            request(),
            request().bearer_auth("sesam"),
            request().bearer_auth("sesame"),
        ];
        assert_eq!(
            requests.map(|request| Server::send(request).0),
            [401, 401, 200]
        );
    }
    server.get("/health");
    server.get("/");
    let request = server
        .request(Method::POST, "/rerank")
        .bearer_auth("sesame");
    let request = request.header("sec-fetch-site", "cross-site").body(RERANK);
    assert_eq!(Server::send(request).0, 403);

    let port = server.address.rsplit(':').next().unwrap();
    sandbox.assert_refuses(
        &format!("serve --model bm25 --port {port}"),
        "cannot listen",
    );
    sandbox.assert_refuses("serve --model bm25 --port 0 --api-key=", "API key");
    sandbox.assert_refuses("serve --model bm25 --port 0 --inference mv", "only by BM25");
    sandbox.assert_refuses("serve --model bm25 --port 0 --task span", "task is select");
}

#[test]
fn sigterm_finishes_what_was_accepted_and_a_second_one_does_not() {
    let sandbox = Sandbox::new();
    let stopping = || {
        let server = Server::start(&sandbox, "--model bm25");
        let accepted = Unfinished::start(&server, "/rerank", RERANK);
        let mut stalled = TcpStream::connect(&server.address).unwrap();
        stalled.write_all(b"POST /rerank HT").unwrap();
        wait_until(|| server.metric("cvcqa_requests_in_flight") == 1);
        server.terminate();
        wait_until(|| TcpStream::connect(&server.address).is_err());
        (server, accepted, stalled)
    };

    let (server, accepted, _stalled) = stopping();
    let (status, ranks) = read_reply(accepted.finish());
    assert_eq!((status, &ranks[0]["index"]), (200, &json!(1)));
    assert_eq!(server.exit_code(), Some(0));

    let (server, _accepted, _stalled) = stopping();
    server.terminate();
    assert_eq!(server.exit_code(), Some(2));
}
