//! The hub's client, against a hub of our own on the loopback address.

use std::sync::{Arc, Mutex};

use tiny_http::{Header, Response, Server};

use crate::sandbox::{Output, Sandbox, TRAIN};

const COMMITS: [&str; 2] = [
    "1111111111111111111111111111111111111111",
    "2222222222222222222222222222222222222222",
];

/// Serves the sandbox's folders as `lab/FOLDER`. `main` is the commit that the value counts, from 0.
fn serve(sandbox: &Sandbox, main: Arc<Mutex<usize>>) -> String {
    let (server, root) = (Server::http("127.0.0.1:0").unwrap(), sandbox.path(""));
    let address = format!("http://{}", server.server_addr());
    std::thread::spawn(move || {
        for request in server.incoming_requests() {
            let url = request.url().to_owned();
            let ["", "lab", model, "resolve", revision, file] =
                url.split('/').collect::<Vec<_>>()[..]
            else {
                continue;
            };
            let has_token = request
                .headers()
                .iter()
                .any(|header| header.value == "Bearer secret");
            let commit = match revision {
                "main" => Some(COMMITS[*main.lock().unwrap()]),
                "v1" => Some(COMMITS[0]),
                _ => COMMITS.into_iter().find(|&commit| commit == revision),
            };
            let (folder, mut headers) = (root.join(model.replace("gated", "bert")), Vec::new());
            headers.extend(commit.map(|commit| ("X-Repo-Commit", commit.to_owned())));
            let (status, code, body) = match std::fs::read(folder.join(file)) {
                _ if model == "gated" && !has_token => (401, "GatedRepo", Vec::new()),
                _ if !folder.exists() => (401, "RepoNotFound", Vec::new()),
                _ if commit.is_none() => (404, "RevisionNotFound", Vec::new()),
                Ok(body) => (200, "", body),
                Err(_) => (404, "EntryNotFound", Vec::new()),
            };
            headers.extend([
                ("X-Error-Code", code.into()),
                (
                    "ETag",
                    format!("\"{}{}\"", commit.unwrap_or_default(), file.len()),
                ),
            ]);
            let response = Response::from_data(body)
                .with_status_code(status)
                .with_chunked_threshold(usize::MAX);
            let headers = headers
                .into_iter()
                .map(|(name, value)| Header::from_bytes(name, value).unwrap());
            request
                .respond(headers.fold(response, Response::with_header))
                .ok();
        }
    });
    address
}

#[test]
fn revisions_tokens_and_the_offline_switch_work_over_pythons_cache() {
    let (sandbox, main) = (Sandbox::new(), Arc::new(Mutex::new(0)));
    sandbox.write("gpt/config.json", r#"{"model_type": "gpt2"}"#);
    let address = serve(&sandbox, main.clone());
    let train = |backbone: &str, variables: &[(&str, &str)]| {
        let train = TRAIN.replace("bert", &format!("lab/{backbone}"));
        let mut command = sandbox.command(&format!("{train} --max-steps 1 --attacks none"));
        for (name, _) in
            std::env::vars_os().filter(|(name, _)| name.to_string_lossy().contains("HF_"))
        {
            command.env_remove(name);
        }
        command
            .env("HF_HOME", sandbox.path("home"))
            .env("HF_ENDPOINT", &address)
            .env("NO_PROXY", "127.0.0.1");
        Output::of(command.envs(variables.iter().copied()))
    };
    let refuses = |backbone, variables: &[_], expected| {
        let Output { code, stderr, .. } = train(backbone, variables);
        assert!(
            code == Some(2) && stderr.contains(expected),
            "{backbone}: {stderr}"
        );
    };
    let (offline, cached) = ([("HF_HUB_OFFLINE", "1")], "home/hub/models--lab--bert");

    refuses("bert", &offline, "HF_HUB_OFFLINE is set");
    train("bert", &[]).succeeded();
    assert_eq!(
        sandbox.read(&format!("{cached}/snapshots/{}/vocab.txt", COMMITS[0])),
        sandbox.read("bert/vocab.txt")
    );
    *main.lock().unwrap() = 1;
    train("bert", &offline).succeeded();
    assert_eq!(
        sandbox.read(&format!("{cached}/refs/main")),
        COMMITS[0].as_bytes()
    );
    train("bert", &[]).succeeded();
    assert!(
        sandbox
            .path(&format!(
                "{cached}/snapshots/{}/model.safetensors",
                COMMITS[1]
            ))
            .exists()
    );
    train("bert@v1", &[]).succeeded();
    assert_eq!(
        sandbox.read(&format!("{cached}/refs/v1")),
        COMMITS[0].as_bytes()
    );
    train(&format!("bert@{}", COMMITS[0]), &offline).succeeded();

    refuses("bert@v9", &[], "no such model or revision");
    refuses("bret", &[], "no such model with");
    refuses("gpt", &[], "model_type is \"gpt2\"");
    refuses("gated", &[], "it is gated");
    train("gated", &[("HF_TOKEN", "secret")]).succeeded();
}
