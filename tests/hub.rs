//! The command with a hub model, against a mock hub on the loopback address. The hub's client has
//! its own tests, in `crates/models/tests/hub.rs`.

use tiny_http::{Header, Response, Server};

use crate::sandbox::{Output, Sandbox, TRAIN};

const COMMIT: &str = "1111111111111111111111111111111111111111";

/// Serves the sandbox's folders as `lab/FOLDER`, and returns the server's URL.
fn serve(sandbox: &Sandbox) -> String {
    let server = Server::http("127.0.0.1:0").unwrap();
    let url = format!("http://{}", server.server_addr());
    let root = sandbox.path("");
    std::thread::spawn(move || {
        for request in server.incoming_requests() {
            let path = request.url().to_owned();
            let ["", "lab", model, "resolve", _, file] = path.split('/').collect::<Vec<_>>()[..]
            else {
                continue;
            };
            let (status, body) = match std::fs::read(root.join(model).join(file)) {
                Ok(body) => (200, body),
                Err(_) => (404, Vec::new()),
            };
            let response = Response::from_data(body)
                .with_status_code(status)
                .with_chunked_threshold(usize::MAX)
                .with_header(Header::from_bytes("X-Repo-Commit", COMMIT).unwrap())
                .with_header(Header::from_bytes("ETag", format!("\"{file}\"")).unwrap());
            request.respond(response).ok();
        }
    });
    url
}

#[test]
fn a_hub_backbone_is_downloaded_and_then_trains_offline() {
    let sandbox = Sandbox::new();
    let url = serve(&sandbox);
    let train = |backbone: &str, offline: &str| {
        let train = TRAIN.replace("bert", &format!("lab/{backbone}"));
        let mut command = sandbox.command(&format!("{train} --max-steps 1 --attacks none"));
        for (name, _) in
            std::env::vars_os().filter(|(name, _)| name.to_string_lossy().contains("HF_"))
        {
            command.env_remove(name);
        }
        command
            .env("HF_HOME", sandbox.path("home"))
            .env("HF_ENDPOINT", &url)
            .env("HF_HUB_OFFLINE", offline)
            .env("NO_PROXY", "127.0.0.1");
        Output::of(&mut command)
    };
    for (backbone, offline, expected) in [
        ("bert", "1", "HF_HUB_OFFLINE is set"),
        ("bret", "0", "no such model with"),
    ] {
        let Output { code, stderr, .. } = train(backbone, offline);
        assert!(code == Some(2) && stderr.contains(expected), "{stderr}");
    }

    train("bert", "0").succeeded();
    assert_eq!(
        sandbox.read(&format!(
            "home/hub/models--lab--bert/snapshots/{COMMIT}/vocab.txt"
        )),
        sandbox.read("bert/vocab.txt")
    );
    train("bert", "1").succeeded();
}
