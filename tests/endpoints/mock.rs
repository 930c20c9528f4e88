//! A server on the loopback address that answers as a test tells it to, and remembers its requests.

use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Mutex};
use std::time::Instant;

use axum::http::{HeaderMap, Uri};
use axum::response::{IntoResponse, Response};
use serde_json::{Value, json};

#[derive(Clone)]
pub(super) struct Request {
    /// How many came before it.
    pub(super) number: usize,
    pub(super) time: Instant,
    /// The requests that were under way when it came, itself included.
    pub(super) concurrent: usize,
    pub(super) uri: String,
    pub(super) authorization: Option<String>,
    pub(super) body: Value,
}

impl Request {
    pub(super) fn prompt(&self) -> &str {
        self.body["messages"][0]["content"].as_str().unwrap()
    }
}

pub(super) struct Mock {
    pub(super) url: String,
    requests: Arc<Mutex<Vec<Request>>>,
}

impl Mock {
    pub(super) fn new(answer: impl Fn(&Request) -> Response + Send + Sync + 'static) -> Self {
        let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
        listener.set_nonblocking(true).unwrap();
        let mock = Self {
            url: format!("http://{}", listener.local_addr().unwrap()),
            requests: Arc::default(),
        };
        let requests = mock.requests.clone();
        let under_way = AtomicUsize::new(0);
        let serve = Arc::new(move |uri: Uri, headers: HeaderMap, body: Value| {
            let mut requests = requests.lock().unwrap();
            let authorization = headers.get("authorization");
            let request = Request {
                number: requests.len(),
                time: Instant::now(),
                concurrent: under_way.fetch_add(1, SeqCst) + 1,
                uri: uri.to_string(),
                authorization: authorization.map(|value| value.to_str().unwrap().into()),
                body,
            };
            requests.push(request.clone());
            drop(requests);
            let response = answer(&request);
            under_way.fetch_sub(1, SeqCst);
            response
        });
        let handler = move |uri: Uri, headers: HeaderMap, axum::Json(body): axum::Json<Value>| async move {
            let served = tokio::task::spawn_blocking(move || serve(uri, headers, body));
            served.await.unwrap()
        };
        std::thread::spawn(move || {
            tokio::runtime::Runtime::new().unwrap().block_on(async {
                let listener = tokio::net::TcpListener::from_std(listener).unwrap();
                let router = axum::Router::new().fallback(handler);
                axum::serve(listener, router).await.unwrap();
            });
        });
        mock
    }

    pub(super) fn requests(&self) -> Vec<Request> {
        self.requests.lock().unwrap().clone()
    }
}

pub(super) fn ok(body: Value) -> Response {
    axum::Json(body).into_response()
}

pub(super) fn chat(content: impl Into<Value>) -> Response {
    ok(
        json!({"choices": [{"index": 0, "message": {"role": "assistant", "content": content.into()}}]}),
    )
}

pub(super) fn failure(status: u16, headers: &[(&str, &str)], body: &str) -> Response {
    let mut response = Response::builder().status(status);
    for &(name, value) in headers {
        response = response.header(name, value);
    }
    response.body(body.to_owned().into()).unwrap()
}
