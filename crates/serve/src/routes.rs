//! The table of routes, and those of them that do not run the model.

use std::sync::Arc;
use std::time::Instant;

use axum::extract::{MatchedPath, Request, State};
use axum::http::{HeaderMap, HeaderValue, StatusCode, header};
use axum::middleware::{Next, from_fn_with_state};
use axum::response::{IntoResponse, Response};
use axum::routing::{MethodRouter, get, post};
use axum::{Json, Router};
use cvcqa_data::Task;
use cvcqa_engine::Predictor;
use serde_json::{Value, json};

use crate::admission::discard;
use crate::api::{self, handle};
use crate::failure::Failure;
use crate::metrics;
use crate::server::Service;

/// The page may load nothing from elsewhere, and no inline script runs.
const CONTENT_SECURITY_POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; \
    connect-src 'self'; img-src data:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'";

pub(crate) fn router(service: Arc<Service>) -> Router {
    let page = asset(
        "text/html; charset=utf-8",
        include_str!("../assets/page.html"),
    );
    let style = asset(
        "text/css; charset=utf-8",
        include_str!("../assets/page.css"),
    );
    let script = asset(
        "text/javascript; charset=utf-8",
        include_str!("../assets/page.js"),
    );
    let openapi = asset("application/json", include_str!("../assets/openapi.json"));
    Router::new()
        .route("/", page.post(handle::<api::QuestionAnswering>))
        .route("/rerank", post(handle::<api::TeiRerank>))
        .route("/v2/rerank", post(handle::<api::CohereRerank>))
        .route("/predict", post(handle::<api::TeiPredict>))
        .route("/select", post(handle::<api::Select>))
        .route("/segment", post(handle::<api::Segment>))
        .route("/records", post(handle::<api::Records>))
        .route("/health", get(async || Json(json!({"status": "ok"}))))
        .route("/info", get(info))
        .route("/metrics", get(prometheus))
        .route("/openapi.json", openapi)
        .route("/page.css", style)
        .route("/page.js", script)
        .fallback(async |request: Request| no_route(StatusCode::NOT_FOUND, request))
        .method_not_allowed_fallback(async |request: Request| {
            no_route(StatusCode::METHOD_NOT_ALLOWED, request)
        })
        .layer(from_fn_with_state(service.clone(), record_and_add_headers))
        .with_state(service)
}

fn asset(content_type: &'static str, text: &'static str) -> MethodRouter<Arc<Service>> {
    get(move || async move { ([(header::CONTENT_TYPE, content_type)], text) })
}

fn no_route(status: StatusCode, request: Request) -> Failure {
    let cause = format!(
        "there is no route {} {}; GET /openapi.json lists the routes",
        request.method(),
        request.uri().path()
    );
    discard(request.into_body());
    Failure::new(status, cause)
}

async fn record_and_add_headers(
    State(service): State<Arc<Service>>,
    request: Request,
    next: Next,
) -> Response {
    let started = Instant::now();
    let path = request.extensions().get::<MatchedPath>();
    let route = path.map(|path| format!("{} {}", request.method(), path.as_str()));
    let mut response = next.run(request).await;
    let status = response.status();
    // A method that we do not have is the client's own text, and must not become a label.
    let route = route.filter(|_| status != StatusCode::METHOD_NOT_ALLOWED);
    let route = route.as_deref().unwrap_or("unknown");
    service
        .metrics
        .record_request(route, status.as_u16(), started.elapsed());
    for (name, value) in [
        (header::CONTENT_SECURITY_POLICY, CONTENT_SECURITY_POLICY),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
    ] {
        let value = HeaderValue::from_static(value);
        response.headers_mut().insert(name, value);
    }
    response
}

async fn info(
    State(service): State<Arc<Service>>,
    headers: HeaderMap,
) -> Result<Json<Value>, Failure> {
    service.admission.authorize(&headers)?;
    let Service {
        options, models, ..
    } = &*service;
    let model = models.main();
    let routes = models.tasks().flat_map(|task| match task {
        Task::Span => &["/"][..],
        Task::Select => &["/rerank", "/v2/rerank", "/select"],
        Task::Pair => &["/predict"],
        _ => &[],
    });
    Ok(Json(json!({
        "model_id": model.name(),
        "tasks": Vec::from_iter(models.tasks()),
        "routes": Vec::from_iter(routes.chain(&["/records", "/segment"])),
        "inference": models.inference(model),
        "device": if options.compute.is_gpu() { "gpu" } else { "cpu" },
        "model_dtype": options.compute.precision().to_string(),
        "max_input_length": model.settings().max_length,
        "max_body_bytes": options.max_body_bytes,
        "max_client_batch_size": options.max_batch,
        "max_concurrent_requests": options.max_queue,
        "version": env!("CARGO_PKG_VERSION"),
    })))
}

async fn prometheus(
    State(service): State<Arc<Service>>,
    headers: HeaderMap,
) -> Result<impl IntoResponse, Failure> {
    service.admission.authorize(&headers)?;
    let in_flight = service.admission.in_flight();
    let snapshot = service.metrics.snapshot(in_flight, service.queue.len());
    let content_type = [(header::CONTENT_TYPE, metrics::CONTENT_TYPE)];
    Ok((content_type, snapshot.to_string()))
}
