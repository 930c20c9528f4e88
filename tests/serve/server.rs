//! A running `cvcqa serve`, and the tiny models that the tests give it.

use std::io::{BufRead, BufReader};
use std::process::{Child, ChildStderr, Command, Stdio};
use std::time::{Duration, Instant};

use reqwest::Method;
use reqwest::blocking::{Client, RequestBuilder};
use serde_json::Value;

use crate::sandbox::{Output, Sandbox, TRAIN};

pub(super) const MARKUP: &str = "<script>document.title='run'</script><img src=x>&amp;";
/// The last character takes two units in UTF-16, so three ways to count give three offsets.
pub(super) const CHINESE: &str = "水开了以后加入三克盐𠮷。";

/// Trains for one step on generated data, and exports the run to `model`, as a model from the hub
/// would be. `sample` gives a cross-encoder, `sample-span` a reader, and `sample-pair` an NLI model.
pub(super) fn sandbox_with_model(data: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.run(&format!(
        "{TRAIN} --data {data} --method ct --max-steps 1 --attacks none --out run"
    ));
    sandbox.run("export run --out model");
    sandbox
}

/// Returns what `predict` writes for these records.
pub(super) fn predict(sandbox: &Sandbox, flags: &str, records: &[Value]) -> Vec<Value> {
    let lines = records.iter().map(|record| format!("{record}\n"));
    sandbox.write("records.jsonl", String::from_iter(lines));
    let command = format!("predict {flags} --data records.jsonl");
    sandbox.run(&command).json_lines()
}

#[track_caller]
pub(super) fn wait_until(mut condition: impl FnMut() -> bool) {
    let deadline = Instant::now() + Duration::from_secs(120);
    while !condition() {
        assert!(Instant::now() < deadline, "the condition never held");
        std::thread::sleep(Duration::from_millis(5));
    }
}

pub(super) struct Server {
    child: Child,
    _stderr: BufReader<ChildStderr>,
    client: Client,
    pub(super) address: String,
}

impl Server {
    pub(super) fn start(sandbox: &Sandbox, flags: &str) -> Self {
        let mut command = sandbox.command(&format!("serve --port 0 {flags}"));
        command.env_remove("CVCQA_API_KEY").stderr(Stdio::piped());
        let mut child = command.spawn().unwrap();
        let mut stderr = BufReader::new(child.stderr.take().unwrap());
        let mut said = String::new();
        while !said.contains("Listening") && stderr.read_line(&mut said).unwrap() > 0 {}
        let client = Client::builder()
            .no_proxy()
            .timeout(Duration::from_secs(120));
        let server = Self {
            child,
            _stderr: stderr,
            client: client.build().unwrap(),
            address: said.rsplit("http://").next().unwrap().trim().into(),
        };
        assert!(server.address.starts_with("127.0.0.1:"), "{said}");
        server
    }

    pub(super) fn url(&self) -> String {
        format!("http://{}", self.address)
    }

    pub(super) fn request(&self, method: Method, path: &str) -> RequestBuilder {
        self.client.request(method, self.url() + path)
    }

    /// Returns the status and the body.
    pub(super) fn send(request: RequestBuilder) -> (u16, String) {
        let response = request.send().unwrap();
        (response.status().as_u16(), response.text().unwrap())
    }

    #[track_caller]
    pub(super) fn get(&self, path: &str) -> String {
        let (status, text) = Self::send(self.request(Method::GET, path));
        assert_eq!(status, 200, "{text}");
        text
    }

    #[track_caller]
    pub(super) fn post(&self, path: &str, body: &Value) -> Value {
        let (status, text) = Self::send(self.request(Method::POST, path).body(body.to_string()));
        assert_eq!(status, 200, "{text}");
        serde_json::from_str(&text).unwrap()
    }

    /// Expects this status, and a JSON error that says this.
    #[track_caller]
    pub(super) fn assert_refuses(&self, path: &str, body: impl ToString, status: u16, cause: &str) {
        let reply = Self::send(self.request(Method::POST, path).body(body.to_string()));
        let error: Value = serde_json::from_str(&reply.1).unwrap();
        let says_it = error["error"].as_str().is_some_and(|it| it.contains(cause));
        assert!(reply.0 == status && says_it, "{path}: {reply:?}");
    }

    pub(super) fn metric(&self, name: &str) -> usize {
        let text = self.get("/metrics");
        let value = text.lines().find_map(|line| line.strip_prefix(name));
        value.unwrap().trim().parse().unwrap()
    }

    pub(super) fn terminate(&self) {
        let kill = format!("kill -TERM {}", self.child.id());
        Output::of(Command::new("sh").args(["-c", &kill])).succeeded();
    }

    pub(super) fn exit_code(mut self) -> Option<i32> {
        wait_until(|| self.child.try_wait().unwrap().is_some());
        self.child.wait().unwrap().code()
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.child.kill().ok();
        self.child.wait().ok();
    }
}
