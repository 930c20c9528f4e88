//! Deciding whether to take a request on, before its body is read.

use std::future::poll_fn;
use std::pin::Pin;
use std::sync::Arc;
use std::time::Duration;

use axum::body::{Body, Bytes, HttpBody};
use axum::http::{HeaderMap, StatusCode, header};
use sha2::{Digest, Sha256};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio::time::timeout;

use crate::ServeOptions;
use crate::failure::Failure;

/// A request holds a place in the queue while its body arrives, so that cannot take for ever.
const BODY_TIMEOUT: Duration = Duration::from_secs(30);

pub(crate) struct Admission {
    key_digest: Option<[u8; 32]>,
    max_body_bytes: usize,
    max_queue: usize,
    places: Arc<Semaphore>,
}

impl Admission {
    pub(crate) fn new(options: &ServeOptions) -> Self {
        let max_queue = (options.max_queue.get() as usize).min(Semaphore::MAX_PERMITS);
        Self {
            key_digest: options.api_key.as_deref().map(digest),
            max_body_bytes: options.max_body_bytes.get() as usize,
            max_queue,
            places: Arc::new(Semaphore::new(max_queue)),
        }
    }

    /// Counts the requests that have been accepted and not yet answered.
    pub(crate) fn in_flight(&self) -> usize {
        self.max_queue - self.places.available_permits()
    }

    pub(crate) fn authorize(&self, headers: &HeaderMap) -> Result<(), Failure> {
        let Some(expected) = self.key_digest else {
            return Ok(());
        };
        let key = headers
            .get(header::AUTHORIZATION)
            .and_then(|value| value.to_str().ok()?.split_once(' '))
            .filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer"));
        // The time that it takes to compare digests says nothing about the key.
        let cause = match key {
            Some((_, key)) if digest(key.trim()) == expected => return Ok(()),
            Some(_) => "the API key is wrong",
            None => "the server needs its API key, in the header `Authorization: Bearer KEY`",
        };
        Err(Failure::new(StatusCode::UNAUTHORIZED, cause))
    }

    /// Returns the request's body, and its place in the queue.
    pub(crate) async fn admit(
        &self,
        headers: &HeaderMap,
        mut body: Body,
    ) -> Result<(Vec<u8>, OwnedSemaphorePermit), Failure> {
        let outcome = self.try_to_admit(headers, &mut body).await;
        if outcome.is_err() {
            discard(body);
        }
        outcome
    }

    async fn try_to_admit(
        &self,
        headers: &HeaderMap,
        body: &mut Body,
    ) -> Result<(Vec<u8>, OwnedSemaphorePermit), Failure> {
        self.authorize(headers)?;
        // Any site that is open in the user's browser could otherwise post to a server on loopback.
        let site = headers.get("sec-fetch-site");
        if site.is_some_and(|site| site == "cross-site") {
            let cause = "the pages of other sites may not call this server";
            return Err(Failure::new(StatusCode::FORBIDDEN, cause));
        }
        self.check_size(body.size_hint().lower())?;
        let place = self.places.clone().try_acquire_owned().map_err(|_| {
            let limit = self.max_queue;
            let cause = format!("the queue is at its limit of {limit} requests; try again shortly");
            Failure::new(StatusCode::TOO_MANY_REQUESTS, cause)
        })?;
        let bytes = timeout(BODY_TIMEOUT, self.read(body)).await.map_err(|_| {
            let seconds = BODY_TIMEOUT.as_secs();
            let cause = format!("the body did not arrive within {seconds} seconds");
            Failure::new(StatusCode::REQUEST_TIMEOUT, cause)
        })?;
        Ok((bytes?, place))
    }

    async fn read(&self, body: &mut Body) -> Result<Vec<u8>, Failure> {
        let mut bytes = Vec::new();
        while let Some(chunk) = next_chunk(body).await {
            let chunk = chunk.map_err(|cause| {
                let cause = format!("cannot read the body: {cause}");
                Failure::new(StatusCode::BAD_REQUEST, cause)
            })?;
            self.check_size((bytes.len() + chunk.len()) as u64)?;
            bytes.extend_from_slice(&chunk);
        }
        Ok(bytes)
    }

    fn check_size(&self, bytes: u64) -> Result<(), Failure> {
        let limit = self.max_body_bytes;
        if bytes > limit as u64 {
            let cause = format!("the body is over the limit of {limit} bytes");
            return Err(Failure::too_large(cause));
        }
        Ok(())
    }
}

/// Reads a refused body in the background and keeps none of it. If the connection were closed
/// instead, a client that is still sending would see a broken pipe and not the refusal.
pub(crate) fn discard(mut body: Body) {
    let drain = async move { while let Some(Ok(_)) = next_chunk(&mut body).await {} };
    tokio::spawn(timeout(BODY_TIMEOUT, drain));
}

async fn next_chunk(body: &mut Body) -> Option<Result<Bytes, axum::Error>> {
    let frame = poll_fn(|context| Pin::new(&mut *body).poll_frame(context)).await?;
    Some(frame.map(|frame| frame.into_data().unwrap_or_default()))
}

fn digest(key: &str) -> [u8; 32] {
    Sha256::digest(key).into()
}
