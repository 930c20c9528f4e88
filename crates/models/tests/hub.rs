//! Opening hub models, against a mock hub on the loopback address.
//!
//! The client reads environment variables, so each model is opened in a child process.

mod mock_hub;

use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, SystemTime};
use std::{env, fs};

use cvcqa_models::burn::prelude::*;
use cvcqa_models::{Backbone, BertConfig, TokenBatch};
use mock_hub::{COMMITS, Fault, MockHub, TOKEN};
use tempfile::TempDir;

const CONFIG: &str = "config.json";
const WEIGHTS: &str = "model.safetensors";
const INDEX: &str = "model.safetensors.index.json";
const OFFLINE: &[(&str, &str)] = &[("HF_HUB_OFFLINE", "1")];
const SHORT_TIMEOUTS: &[(&str, &str)] = &[
    ("HF_HUB_ETAG_TIMEOUT", "1"),
    ("HF_HUB_DOWNLOAD_TIMEOUT", "1"),
];

/// The other tests run this one as their child process, with a model of the mock hub.
#[test]
#[ignore = "needs a hub model"]
fn a_hub_model_opens() {
    let name = env::var("CVCQA_TEST_MODEL").unwrap_or("cross-encoder/ms-marco-MiniLM-L6-v2".into());
    let backbone = Backbone::open(&name, |download| {
        assert!(download.total > 0 && download.done <= download.total);
    });
    let backbone = backbone.unwrap_or_else(|error| panic!("{error}"));
    println!("\noutput: {}", output_of(&backbone));
}

/// A few of the model's hidden states, which tell one set of weights from another.
fn output_of(backbone: &Backbone) -> String {
    let tokenizer = backbone.tokenizer();
    let text = tokenizer.encode("rain fell").unwrap();
    let batch = TokenBatch::new(&[tokenizer.pair(&text, &text)]);
    let hidden = backbone
        .encoder(&Device::flex())
        .unwrap()
        .hidden_states(&batch);
    format!("{:?}", &hidden.into_data().as_bytes()[..16])
}

/// A mock hub whose model `lab/bert` has two commits that differ only in their weights.
struct Fixture {
    folder: TempDir,
    hub: MockHub,
    /// The output of the model at each commit.
    outputs: [String; 2],
}

impl Fixture {
    fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let served = folder.path().join("served");
        let outputs = [0, 1]
            .map(|commit| write_model(&served.join("bert").join(COMMITS[commit]), commit as u64));
        assert_ne!(outputs[0], outputs[1]);
        Self {
            hub: MockHub::start(served),
            folder,
            outputs,
        }
    }

    /// Adds a model that is like `lab/bert` at its first commit, and returns its folder.
    fn add_model(&self, model: &str) -> PathBuf {
        let folder = self.path(&format!("served/{model}/{}", COMMITS[0]));
        write_model(&folder, 0);
        folder
    }

    fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    fn cached(&self, name: &str) -> PathBuf {
        self.path("home/hub/models--lab--bert").join(name)
    }

    fn snapshot(&self, commit: usize, file: &str) -> PathBuf {
        self.cached(&format!("snapshots/{}/{file}", COMMITS[commit]))
    }

    fn spawn(&self, model: &str, variables: &[(&str, &str)]) -> Child {
        let mut command = Command::new(env::current_exe().unwrap());
        command.args(["--exact", "a_hub_model_opens", "--ignored", "--nocapture"]);
        for (name, _) in env::vars_os() {
            let prefixes = ["HF_", "HUGGING", "TRANSFORMERS_", "XDG_"];
            if prefixes
                .iter()
                .any(|prefix| name.to_string_lossy().starts_with(prefix))
            {
                command.env_remove(name);
            }
        }
        command
            .current_dir(&self.folder)
            .env("CVCQA_TEST_MODEL", format!("lab/{model}"))
            .env("HOME", self.path("user"))
            .env("HF_HOME", self.path("home"))
            .env("HF_ENDPOINT", &self.hub.url)
            .env("NO_PROXY", "127.0.0.1")
            .envs(variables.iter().copied())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        command.spawn().unwrap()
    }

    #[track_caller]
    fn assert_opens(&self, model: &str, variables: &[(&str, &str)], commit: usize) {
        let output = finish(self.spawn(model, variables));
        assert_eq!(output.as_ref(), Ok(&self.outputs[commit]));
    }

    #[track_caller]
    fn assert_fails(&self, model: &str, variables: &[(&str, &str)], expected: &str) {
        let message = finish(self.spawn(model, variables)).unwrap_err();
        assert!(message.contains(expected), "{message}");
    }
}

fn write_model(folder: &Path, seed: u64) -> String {
    let config = BertConfig::new(1, 16, 2);
    output_of(&Backbone::write_random(folder, config, &["rain", "fell"], seed).unwrap())
}

/// The output of the child's model, or else its error message.
fn finish(child: Child) -> Result<String, String> {
    let output = child.wait_with_output().unwrap();
    let stdout = String::from_utf8(output.stdout).unwrap();
    let line = stdout
        .lines()
        .find_map(|line| line.strip_prefix("output: "));
    line.map(String::from)
        .ok_or_else(|| String::from_utf8(output.stderr).unwrap())
}

fn status(line: &str) -> Fault {
    Fault::Status(line.into())
}

#[test]
fn new_weights_are_noticed_under_an_unchanged_config() {
    let fixture = Fixture::new();
    fixture.assert_opens("bert", &[], 0);
    fixture.assert_opens("bert", &[], 0);
    fixture.hub.state().main = 1;
    fixture.assert_opens("bert", OFFLINE, 0);
    fixture.assert_opens("bert", &[], 1);
    fixture.assert_opens("bert", OFFLINE, 1);

    assert_eq!(fixture.hub.downloads(CONFIG).len(), 1);
    assert_eq!(fixture.hub.downloads(WEIGHTS).len(), 2);
    assert_eq!(
        fs::read_to_string(fixture.cached("refs/main")).unwrap(),
        COMMITS[1]
    );
    assert!(
        fixture
            .cached(&format!(".no_exist/{}/tokenizer.json", COMMITS[1]))
            .exists()
    );
    #[cfg(unix)]
    assert!(
        fs::read_link(fixture.snapshot(1, WEIGHTS))
            .unwrap()
            .starts_with("../../blobs")
    );
}

#[test]
fn a_revision_is_a_branch_a_tag_a_pull_request_or_a_commit() {
    let fixture = Fixture::new();
    let pinned = format!("bert@{}", COMMITS[1]);
    for (model, commit) in [
        ("bert@v1", 0),
        ("bert@refs/pr/1", 1),
        (&pinned, 1),
        ("renamed", 0),
    ] {
        fixture.assert_opens(model, &[], commit);
        fixture.assert_opens(model, OFFLINE, commit);
    }
    assert_eq!(
        fs::read_to_string(fixture.cached("refs/refs/pr/1")).unwrap(),
        COMMITS[1]
    );

    fixture.hub.state().requests.clear();
    fixture.assert_opens(&pinned, &[], 1);
    assert_eq!(fixture.hub.state().requests.len(), 0);
}

#[test]
fn an_unavailable_model_says_why() {
    let fixture = Fixture::new();
    fixture.add_model("gated");
    let gpt = fixture.add_model("gpt");
    fs::write(gpt.join(CONFIG), r#"{"model_type": "gpt2"}"#).unwrap();

    fixture.assert_fails("bert", OFFLINE, "HF_HUB_OFFLINE is set");
    assert_eq!(fixture.hub.state().requests.len(), 0);
    fixture.assert_fails("bert@v9", &[], "no such model or revision");
    fixture.assert_fails("bret", &[], "no such model with");
    fixture.assert_fails("gated", &[], "it is gated");
    fixture.assert_fails("loop", &[], "too many redirects");
    fixture.assert_fails("bert", &[("HF_ENDPOINT", "hub")], "HF_ENDPOINT");
    fixture.assert_fails("gpt", &[], "gpt2");
    assert_eq!(fixture.hub.downloads(WEIGHTS).len(), 0);
}

#[test]
fn the_token_goes_to_the_hub_and_never_to_the_storage_host() {
    let fixture = Fixture::new();
    fixture.add_model("gated");
    fixture.assert_opens("gated", &[("HF_TOKEN", TOKEN)], 0);
    let requests = fixture.hub.state().requests.clone();
    assert_eq!(
        requests
            .iter()
            .filter(|request| request.is_to_storage)
            .count(),
        2
    );
    for request in requests {
        let has_token = request.headers.contains_key("authorization");
        assert_eq!(has_token, !request.is_to_storage, "{request:?}");
    }

    fs::write(fixture.path("home/token"), format!("{TOKEN}\n")).unwrap();
    let disabled = ("HF_HUB_DISABLE_IMPLICIT_TOKEN", "1");
    fixture.assert_fails("gated@v1", &[disabled], "it is gated");
    fixture.assert_opens("gated@v1", &[], 0);
}

#[test]
fn the_cache_is_where_pythons_variables_put_it() {
    let fixture = Fixture::new();
    for (variables, cache) in [
        (&[("HF_HOME", "~/x")][..], "user/x/hub"),
        (&[("HF_HUB_CACHE", "~/models")], "user/models"),
        (&[("HF_HOME", "")], "user/.cache/huggingface/hub"),
        (
            &[("HF_HOME", ""), ("XDG_CACHE_HOME", "caches")],
            "caches/huggingface/hub",
        ),
    ] {
        fixture.assert_opens("bert", variables, 0);
        assert!(
            fixture
                .path(cache)
                .join("models--lab--bert/refs/main")
                .exists()
        );
    }
    assert!(!fixture.path("~").exists());
}

#[test]
fn a_rate_limit_is_waited_out_unless_it_is_long() {
    let fixture = Fixture::new();
    let limited = |header: &str| [status(&format!("429 Too Many Requests\r\n{header}"))];
    let tomorrow = httpdate::fmt_http_date(SystemTime::now() + Duration::from_secs(86_400));
    for header in [
        "Retry-After: 3600",
        &format!("Retry-After: {tomorrow}"),
        "RateLimit: \"resolvers\";r=0;t=250",
    ] {
        fixture.hub.fail("HEAD", CONFIG, &limited(header));
        fixture.assert_fails("bert", &[], "429 Too Many Requests; try again in");
    }

    fixture.hub.fail("HEAD", CONFIG, &limited("Retry-After: 1"));
    fixture.hub.fail("GET", WEIGHTS, &limited("Retry-After: 2"));
    fixture.assert_opens("bert", &[], 0);
    let downloads = fixture.hub.downloads(WEIGHTS);
    assert!(downloads[1].time - downloads[0].time >= Duration::from_secs(2));
}

#[test]
fn a_broken_download_is_resumed() {
    let fixture = Fixture::new();
    fixture.hub.fail("HEAD", CONFIG, &[Fault::Silence]);
    fixture
        .hub
        .fail("GET", CONFIG, &[Fault::Truncate, Fault::IgnoreRange]);
    fixture
        .hub
        .fail("GET", WEIGHTS, &[Fault::Truncate, Fault::Stall]);
    fixture.assert_opens("bert", SHORT_TIMEOUTS, 0);

    let size = fs::metadata(fixture.snapshot(0, WEIGHTS)).unwrap().len();
    let downloads = fixture.hub.downloads(WEIGHTS);
    assert_eq!(
        downloads[1].headers["range"],
        format!("bytes={}-", size / 2)
    );
}

/// Makes every attempt to download the second commit's weights fail in this way.
#[track_caller]
fn assert_failed_update_changes_nothing(fault: Fault, expected: &str) {
    let fixture = Fixture::new();
    fixture.assert_opens("bert", &[], 0);
    let blobs = || fs::read_dir(fixture.cached("blobs")).unwrap().count();
    let blobs_before = blobs();

    fixture.hub.state().main = 1;
    fixture.hub.fail("GET", WEIGHTS, &vec![fault; 4]);
    fixture.assert_fails("bert", SHORT_TIMEOUTS, expected);
    assert_eq!(blobs(), blobs_before);
    assert!(fs::symlink_metadata(fixture.snapshot(1, WEIGHTS)).is_err());
    fixture.assert_opens("bert", OFFLINE, 0);
    fixture.assert_opens("bert", &[], 1);
}

#[test]
fn a_server_error_after_a_good_head_is_not_cached() {
    assert_failed_update_changes_nothing(status("500 Internal Server Error"), "answered 500");
}

#[test]
fn an_error_page_with_a_good_status_is_not_cached() {
    assert_failed_update_changes_nothing(status("200 OK"), "but received 18");
}

#[test]
fn a_truncated_body_is_not_cached() {
    assert_failed_update_changes_nothing(Fault::Truncate, "could not download model.safetensors");
}

#[test]
fn a_corrupt_body_is_not_cached() {
    assert_failed_update_changes_nothing(Fault::Corrupt, "SHA-256");
}

#[test]
fn a_stalled_body_times_out_and_is_not_cached() {
    assert_failed_update_changes_nothing(Fault::Stall, "timed out");
}

#[test]
fn an_error_page_that_another_client_cached_is_replaced() {
    let fixture = Fixture::new();
    fixture.assert_opens("bert", &[], 0);
    for file in [CONFIG, "vocab.txt", WEIGHTS] {
        fs::write(fixture.snapshot(0, file), "<html>Error</html>").unwrap();
    }
    fixture.assert_opens("bert", &[], 0);
}

#[test]
fn a_cached_model_opens_when_the_hub_fails_or_the_cache_is_read_only() {
    let fixture = Fixture::new();
    fixture.assert_opens("bert", &[], 0);
    // Python does not record every file that a model lacks.
    fs::remove_dir_all(fixture.cached(".no_exist")).unwrap();
    fixture.hub.state().main = 1;
    for fault in [
        Fault::Silence,
        status("304 Not Modified"),
        status("429 Too Many Requests\r\nRetry-After: 30"),
        status("503 Service Unavailable"),
    ] {
        fixture.hub.state().requests.clear();
        fixture.hub.fail("HEAD", CONFIG, &[fault]);
        fixture.assert_opens("bert", SHORT_TIMEOUTS, 0);
        assert_eq!(fixture.hub.state().requests.len(), 1);
    }

    // Permissions do not bind root, but nobody can create a folder inside a file.
    fs::remove_dir_all(fixture.path("home/hub/.locks")).unwrap();
    fs::write(fixture.path("home/hub/.locks"), "").unwrap();
    fixture.assert_opens("bert", &[], 0);
}

#[test]
fn four_processes_share_one_download_into_a_cold_cache() {
    let fixture = Fixture::new();
    fixture.hub.fail("GET", WEIGHTS, &[Fault::Delay]);
    for child in [(); 4].map(|()| fixture.spawn("bert", &[])) {
        assert_eq!(finish(child).as_ref(), Ok(&fixture.outputs[0]));
    }
    for file in [CONFIG, "vocab.txt", WEIGHTS] {
        assert_eq!(fixture.hub.downloads(file).len(), 1, "{file}");
    }
}

#[test]
fn four_processes_succeed_on_a_file_system_without_locks() {
    let fixture = Fixture::new();
    fs::create_dir_all(fixture.path("home/hub")).unwrap();
    fs::write(fixture.path("home/hub/.locks"), "").unwrap();
    fixture.hub.fail(
        "GET",
        WEIGHTS,
        &[Fault::Delay, Fault::Truncate, Fault::Corrupt],
    );
    for child in [(); 4].map(|()| fixture.spawn("bert", &[])) {
        assert_eq!(finish(child).as_ref(), Ok(&fixture.outputs[0]));
    }
    assert_eq!(fs::read_dir(fixture.cached("blobs")).unwrap().count(), 3);
}

#[test]
fn a_killed_download_blocks_nobody_and_is_cleared_away() {
    let fixture = Fixture::new();
    fixture.hub.fail("GET", WEIGHTS, &[Fault::Stall]);
    let mut child = fixture.spawn("bert", &[]);
    while fixture.hub.downloads(WEIGHTS).is_empty() && child.try_wait().unwrap().is_none() {
        std::thread::sleep(Duration::from_millis(10));
    }
    child.kill().unwrap();
    child.wait().unwrap();
    let blobs = fs::read_dir(fixture.cached("blobs")).unwrap();
    let mut paths = blobs.map(|entry| entry.unwrap().path());
    let abandoned = paths.find(|path| path.extension().is_some()).unwrap();
    let file = fs::File::options().write(true).open(&abandoned).unwrap();
    file.set_modified(SystemTime::UNIX_EPOCH).unwrap();
    drop(file);

    fixture.assert_opens("bert", &[], 0);
    assert!(!abandoned.exists());
}

#[test]
fn shards_and_tokenizer_settings_are_fetched() {
    let fixture = Fixture::new();
    let served = fixture.path(&format!("served/bert/{}", COMMITS[0]));
    let shard = "model-00001-of-00001.safetensors";
    fs::rename(served.join(WEIGHTS), served.join(shard)).unwrap();
    let weights = fs::read(served.join(shard)).unwrap();
    let tensors = safetensors::SafeTensors::deserialize(&weights).unwrap();
    let weight_map: serde_json::Map<_, _> = tensors
        .names()
        .into_iter()
        .map(|name| (name.to_string(), shard.into()))
        .collect();
    let index = serde_json::json!({ "weight_map": weight_map });
    fs::write(served.join(INDEX), index.to_string()).unwrap();
    let settings = [
        "tokenizer_config.json",
        "special_tokens_map.json",
        "added_tokens.json",
    ];
    for file in settings {
        fs::write(served.join(file), "{}").unwrap();
    }

    fixture.assert_opens("bert", &[], 0);
    for file in settings.into_iter().chain([INDEX, shard]) {
        assert_eq!(
            fs::read(fixture.snapshot(0, file)).unwrap(),
            fs::read(served.join(file)).unwrap()
        );
    }
    fs::remove_file(fixture.snapshot(0, shard)).unwrap();
    fixture.assert_fails("bert", OFFLINE, &format!("does not have its {shard}"));
}

#[test]
fn a_shard_must_exist_and_have_a_plain_name() {
    let fixture = Fixture::new();
    for (model, shard, expected) in [
        ("parent", "../other.safetensors", "not a plain file name"),
        ("nested", "parts/a.safetensors", "not a plain file name"),
        ("absent", "a.safetensors", "has no shard a.safetensors"),
    ] {
        let served = fixture.add_model(model);
        fs::remove_file(served.join(WEIGHTS)).unwrap();
        let index = serde_json::json!({ "weight_map": { "pooler.dense.bias": shard } });
        fs::write(served.join(INDEX), index.to_string()).unwrap();
        fixture.assert_fails(model, &[], expected);
    }
}

#[test]
fn a_model_with_only_pytorch_weights_says_how_to_convert_them() {
    let fixture = Fixture::new();
    let served = fixture.add_model("old");
    fs::rename(served.join(WEIGHTS), served.join("pytorch_model.bin")).unwrap();
    let expected = "only pytorch_model.bin. To convert it";
    fixture.assert_fails("old", &[], expected);
    assert_eq!(fixture.hub.downloads(".bin").len(), 0);

    let error = Backbone::open(served.to_str().unwrap(), |_| ()).unwrap_err();
    assert!(error.to_string().contains(expected), "{error}");
}
