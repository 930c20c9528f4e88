//! `data list`, `data check` and `data fetch`.

use std::path::PathBuf;

use tiny_http::{Response, Server};

use crate::sandbox::{Output, Sandbox, generated};

/// Runs `data fetch dream` against a loopback server that gives `body` for each path.
pub(crate) fn fetch_dream(sandbox: &Sandbox, body: impl Fn(PathBuf) -> Vec<u8> + Sync) -> Output {
    let server = Server::http("127.0.0.1:0").unwrap();
    std::thread::scope(|scope| {
        scope.spawn(|| {
            for request in server.incoming_requests() {
                let response = Response::from_data(body(request.url()[1..].into()));
                request.respond(response).ok();
            }
        });
        let mut command = sandbox.command("data fetch dream");
        command
            .env(
                "CVCQA_DATA_MIRROR",
                format!("http://{}", server.server_addr()),
            )
            .env("NO_PROXY", "127.0.0.1");
        let output = Output::of(&mut command);
        server.unblock();
        output
    })
}

#[test]
fn a_bad_download_shows_the_licence_and_leaves_nothing() {
    let sandbox = Sandbox::new();
    let Output { code, stderr, .. } = fetch_dream(&sandbox, |_| vec![b' '; 3_355_481]);
    assert!(
        code == Some(2) && stderr.contains("Licence: ") && stderr.contains("SHA-256"),
        "{stderr}"
    );
    assert!(!sandbox.path("cache/dream/train.json").exists());

    let list = sandbox.run("data list").stdout;
    let state = |name: &str| {
        list.lines()
            .find(|line| line.starts_with(&format!("| {name} ")))
            .unwrap()
            .split('|')
            .nth(2)
            .unwrap()
            .trim()
    };
    assert_eq!(
        [state("dream"), state("sample")],
        ["not fetched", "generated"]
    );
}

#[test]
fn check_lists_every_error_and_exits_with_1() {
    let sandbox = Sandbox::new();
    sandbox.write("quiz.jsonl", generated(3));
    assert_eq!(
        sandbox.run("data check quiz.jsonl --json").json()["problems"],
        serde_json::json!([])
    );

    sandbox.write(
        "quiz.jsonl",
        format!("oops\n{}{{\"passage\": \"a\"}}\n", generated(3)),
    );
    let checked = Output::of(&mut sandbox.command("data check quiz.jsonl --format jsonl --json"));
    let report = checked.json();
    assert_eq!(
        (
            checked.code,
            report["task"].as_str(),
            report["examples"].as_u64()
        ),
        (Some(1), Some("choice"), Some(3))
    );
    assert_eq!(
        [
            &report["problems"][0]["record"],
            &report["problems"][1]["record"]
        ],
        ["line 1", "line 5"]
    );
}
