//! The errors that clients get.

use axum::Json;
use axum::http::{HeaderValue, StatusCode, header};
use axum::response::{IntoResponse, Response};
use serde_json::json;

/// A request that could not be answered, and why.
#[derive(Debug)]
pub(crate) struct Failure {
    pub(crate) status: StatusCode,
    pub(crate) cause: String,
}

impl Failure {
    pub(crate) fn new(status: StatusCode, cause: impl ToString) -> Self {
        Self {
            status,
            cause: cause.to_string(),
        }
    }

    pub(crate) fn invalid(cause: impl ToString) -> Self {
        Self::new(StatusCode::UNPROCESSABLE_ENTITY, cause)
    }

    pub(crate) fn too_large(cause: impl ToString) -> Self {
        Self::new(StatusCode::PAYLOAD_TOO_LARGE, cause)
    }

    /// The cause of a panic goes to standard error, and not to the client.
    pub(crate) fn panicked() -> Self {
        let cause = "the server failed on this request; its standard error has the cause";
        Self::new(StatusCode::INTERNAL_SERVER_ERROR, cause)
    }
}

impl From<cvcqa_engine::Error> for Failure {
    fn from(error: cvcqa_engine::Error) -> Self {
        match error {
            cvcqa_engine::Error::Example { cause, .. } | cvcqa_engine::Error::Setting(cause) => {
                Self::invalid(cause)
            }
            other => Self::new(StatusCode::INTERNAL_SERVER_ERROR, other),
        }
    }
}

impl IntoResponse for Failure {
    fn into_response(self) -> Response {
        let kind = match self.status {
            StatusCode::TOO_MANY_REQUESTS => "overloaded",
            StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN => "unauthorized",
            status if status.is_server_error() => "backend",
            _ => "validation",
        };
        // Hugging Face's clients read `error`, and Cohere's read `message`.
        let body = json!({"error": self.cause, "error_type": kind, "message": self.cause});
        let mut response = (self.status, Json(body)).into_response();
        let (name, value) = match self.status {
            StatusCode::TOO_MANY_REQUESTS => (header::RETRY_AFTER, "1"),
            StatusCode::UNAUTHORIZED => (header::WWW_AUTHENTICATE, "Bearer"),
            _ => return response,
        };
        let value = HeaderValue::from_static(value);
        response.headers_mut().insert(name, value);
        response
    }
}
