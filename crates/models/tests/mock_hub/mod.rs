//! A loopback server that follows the hub's protocol, and that can be told to fail.

use std::collections::HashMap;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::{Duration, Instant};
use std::{fs, thread};

use sha2::{Digest, Sha256};

pub(crate) const COMMITS: [&str; 2] = [
    "1111111111111111111111111111111111111111",
    "2222222222222222222222222222222222222222",
];
pub(crate) const TOKEN: &str = "secret";

#[derive(Debug, Clone)]
pub(crate) enum Fault {
    /// An error page with this status line, which may be followed by headers.
    Status(String),
    /// No response at all.
    Silence,
    /// Half of the body, and then silence.
    Stall,
    /// Half of the body, and then the end of the connection.
    Truncate,
    /// A body of the right size with a wrong byte.
    Corrupt,
    /// The whole file, whatever range was requested.
    IgnoreRange,
    /// A correct response that takes a while.
    Delay,
}

#[derive(Debug, Clone)]
pub(crate) struct Request {
    pub(crate) method: String,
    pub(crate) path: String,
    pub(crate) headers: HashMap<String, String>,
    pub(crate) is_to_storage: bool,
    pub(crate) time: Instant,
}

#[derive(Default)]
pub(crate) struct State {
    /// The index of the commit that `main` points to.
    pub(crate) main: usize,
    pub(crate) requests: Vec<Request>,
    /// Each fault is used once, for the next request with its method and file.
    faults: Vec<(&'static str, &'static str, Fault)>,
}

/// Serves the folder `root/MODEL/COMMIT` as the model `lab/MODEL`. As on the real hub, small files
/// redirect within the host, and weights redirect to a storage host.
#[derive(Clone)]
pub(crate) struct MockHub {
    pub(crate) url: String,
    storage_url: String,
    root: PathBuf,
    state: Arc<Mutex<State>>,
}

struct Response {
    status: String,
    headers: Vec<(&'static str, String)>,
    body: Vec<u8>,
}

impl MockHub {
    pub(crate) fn start(root: PathBuf) -> Self {
        let listeners = [(); 2].map(|()| TcpListener::bind("127.0.0.1:0").unwrap());
        let url = |index: usize| format!("http://{}", listeners[index].local_addr().unwrap());
        let hub = Self {
            url: url(0),
            storage_url: url(1),
            root,
            state: Arc::default(),
        };
        for (listener, is_storage) in listeners.into_iter().zip([false, true]) {
            let hub = hub.clone();
            thread::spawn(move || {
                for stream in listener.incoming().flatten() {
                    let hub = hub.clone();
                    // The client may hang up at any point.
                    thread::spawn(move || hub.serve(stream, is_storage).ok());
                }
            });
        }
        hub
    }

    pub(crate) fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }

    pub(crate) fn fail(&self, method: &'static str, file: &'static str, faults: &[Fault]) {
        let faults = faults.iter().map(|fault| (method, file, fault.clone()));
        self.state().faults.extend(faults);
    }

    /// The requests for a file that were answered with more than a redirect.
    pub(crate) fn downloads(&self, file: &str) -> Vec<Request> {
        let mut requests = self.state().requests.clone();
        requests.retain(|request| {
            request.method == "GET"
                && request.path.starts_with("/content/")
                && request.path.ends_with(file)
        });
        requests
    }

    fn serve(&self, mut stream: TcpStream, is_storage: bool) -> io::Result<()> {
        let request = read_request(&stream, is_storage)?;
        self.state().requests.push(request.clone());
        let fault = self.take_fault(&request);
        let mut response = match &fault {
            Some(Fault::Status(status)) => Response::new(status, b"<html>Error</html>"),
            Some(Fault::Silence) => return stream.read(&mut [0]).map(drop),
            _ => self.respond(&request, !matches!(fault, Some(Fault::IgnoreRange))),
        };
        let length = response.body.len();
        match fault {
            Some(Fault::Stall | Fault::Truncate) => response.body.truncate(length / 2),
            Some(Fault::Corrupt) => response.body[length - 1] ^= 1,
            Some(Fault::Delay) => thread::sleep(Duration::from_secs(1)),
            _ => {}
        }
        let mut head = format!("HTTP/1.1 {}\r\nConnection: close\r\n", response.status);
        for (name, value) in response.headers {
            head += &format!("{name}: {value}\r\n");
        }
        stream.write_all(format!("{head}Content-Length: {length}\r\n\r\n").as_bytes())?;
        if request.method == "GET" {
            stream.write_all(&response.body)?;
        }
        if matches!(fault, Some(Fault::Stall)) {
            // This returns when the client hangs up.
            stream.read(&mut [0]).map(drop)?;
        }
        Ok(())
    }

    /// A `HEAD` fails at the hub's first response, and a `GET` fails where the contents are served.
    fn take_fault(&self, request: &Request) -> Option<Fault> {
        let prefix = if request.method == "HEAD" {
            "/lab/"
        } else {
            "/content/"
        };
        let faults = &mut self.state().faults;
        let index = faults.iter().position(|(method, file, _)| {
            request.method == *method
                && request.path.starts_with(prefix)
                && request.path.ends_with(file)
        })?;
        Some(faults.remove(index).2)
    }

    fn respond(&self, request: &Request, honours_range: bool) -> Response {
        match request.path.split('/').collect::<Vec<_>>()[1..] {
            ["lab", "renamed", "resolve", revision, file] => Response::redirect(
                "307 Temporary Redirect",
                format!("/lab/bert/resolve/{revision}/{file}"),
            ),
            ["lab", "loop", ..] => Response::redirect("302 Found", request.path.clone()),
            ["lab", model, "resolve", revision, file] => {
                self.resolve(request, model, revision, file)
            }
            // The storage host redirects once more, within itself.
            ["signed", model, commit, file] => {
                Response::redirect("302 Found", format!("/content/{model}/{commit}/{file}"))
            }
            ["content", model, commit, file] => {
                let body = fs::read(self.root.join(model).join(commit).join(file)).unwrap();
                let etag = etag(file, &body);
                let range = request.headers.get("range").filter(|_| honours_range);
                let response = if request.headers.get("if-none-match") == Some(&etag) {
                    Response::new("304 Not Modified", b"")
                } else if let Some(range) = range {
                    let start = range.trim_start_matches("bytes=").trim_end_matches('-');
                    Response::new("206 Partial Content", &body[start.parse().unwrap()..])
                } else {
                    Response::new("200 OK", &body)
                };
                if request.is_to_storage {
                    return response.with("ETag", "\"storage-etag\"");
                }
                response.with("ETag", etag).with("X-Repo-Commit", commit)
            }
            _ => Response::new("404 Not Found", b""),
        }
    }

    fn resolve(&self, request: &Request, model: &str, revision: &str, file: &str) -> Response {
        let error = |status, code| Response::new(status, b"").with("X-Error-Code", code);
        let has_token = request.headers.get("authorization") == Some(&format!("Bearer {TOKEN}"));
        if !self.root.join(model).exists() {
            return error("401 Unauthorized", "RepoNotFound");
        }
        if model == "gated" && !has_token {
            return error("401 Unauthorized", "GatedRepo");
        }
        let commit = match revision {
            "main" => COMMITS[self.state().main],
            "v1" => COMMITS[0],
            "refs%2Fpr%2F1" => COMMITS[1],
            commit if COMMITS.contains(&commit) => commit,
            _ => return error("404 Not Found", "RevisionNotFound"),
        };
        let Ok(body) = fs::read(self.root.join(model).join(commit).join(file)) else {
            return error("404 Not Found", "EntryNotFound").with("X-Repo-Commit", commit);
        };
        let place = format!("{model}/{commit}/{file}");
        let response = if is_large(file) {
            Response::redirect("302 Found", format!("{}/signed/{place}", self.storage_url))
                .with("X-Linked-Size", body.len().to_string())
        } else {
            Response::redirect("307 Temporary Redirect", format!("/content/{place}"))
        };
        response
            .with("X-Repo-Commit", commit)
            .with("X-Linked-ETag", etag(file, &body))
    }
}

impl Response {
    fn new(status: &str, body: &[u8]) -> Self {
        Self {
            status: status.into(),
            headers: Vec::new(),
            body: body.into(),
        }
    }

    fn redirect(status: &str, location: String) -> Self {
        Self::new(status, b"Redirecting").with("Location", location)
    }

    fn with(mut self, name: &'static str, value: impl Into<String>) -> Self {
        self.headers.push((name, value.into()));
        self
    }
}

fn read_request(stream: &TcpStream, is_to_storage: bool) -> io::Result<Request> {
    let mut lines = BufReader::new(stream).lines().map_while(Result::ok);
    let first = lines.next().ok_or(io::ErrorKind::UnexpectedEof)?;
    let words: Vec<_> = first.split(' ').collect();
    let headers = lines.map_while(|line| {
        let (name, value) = line.split_once(": ")?;
        Some((name.to_lowercase(), value.to_owned()))
    });
    Ok(Request {
        method: words[0].into(),
        path: words[1].into(),
        headers: headers.collect(),
        is_to_storage,
        time: Instant::now(),
    })
}

fn is_large(file: &str) -> bool {
    file.ends_with(".safetensors") || file.ends_with(".bin")
}

/// A large file's ETag is its SHA-256, and a small file's has the length of a Git hash.
fn etag(file: &str, body: &[u8]) -> String {
    let digest = hex::encode(Sha256::digest(body));
    format!("\"{}\"", &digest[..if is_large(file) { 64 } else { 40 }])
}
