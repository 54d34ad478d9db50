//! The routes, and what surrounds each review.

use std::fmt::Display;
use std::sync::Arc;
use std::time::Instant;

use axum::Router;
use axum::body::Body;
use axum::extract;
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use bytes::Bytes;
use http::header::CONTENT_TYPE;
use http::{HeaderValue, StatusCode};
use tokio::runtime::Handle;
use tokio::task::{spawn_blocking, yield_now};
use tokio::time::timeout_at;

use super::Server;
use super::admission::{self, ReviewError, Reviewed};
use super::deadline::Deadline;
use super::limits::{self, Allowance, BodyError};
use crate::decision::Phase;

type Shared = extract::State<Arc<Server>>;

const OPEN_METRICS: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";

/// Every route, for the HTTPS port.
pub fn all(server: &Arc<Server>) -> Router {
    Router::new()
        .route("/mutate", post(async |server: Shared, request| review(&server, Phase::Mutate, request).await))
        .route("/validate", post(async |server: Shared, request| review(&server, Phase::Validate, request).await))
        .with_state(Arc::clone(server))
        .merge(monitoring(server))
}

/// The routes that may be served without TLS.
pub fn monitoring(server: &Arc<Server>) -> Router {
    Router::new()
        .route("/healthz", get("ok\n"))
        .route("/readyz", get(readiness))
        .route("/metrics", get(metrics))
        .with_state(Arc::clone(server))
}

async fn review(server: &Arc<Server>, phase: Phase, request: extract::Request) -> Response {
    let started = Instant::now();
    let deadline = Deadline::new(started, request.uri().query());
    let (body, allowance) = match limits::read_body(request.into_body(), deadline).await {
        Ok(read) => read,
        Err(error @ (BodyError::NoRoom | BodyError::TooSlow)) => return give_up(server, phase, error.status(), &error),
        Err(error) => return refuse(server, phase, error.status(), &error),
    };
    // Under load, the two yields make a thread read all the reviews that wait for it, then judge them, and then send
    // their answers. Each step so finds its code in the processor's caches, which adds about a tenth to the throughput.
    yield_now().await;
    let Reviewed { body, verdict } = match review_in_time(server, phase, body, allowance).await {
        Ok(reviewed) => reviewed,
        Err(ReviewError::Malformed(error)) => return refuse(server, phase, StatusCode::BAD_REQUEST, &error),
        // The API server passes on the text of a 500, but not of a 503.
        Err(error) => return give_up(server, phase, StatusCode::INTERNAL_SERVER_ERROR, &error),
    };
    if let (Some(events), Some(verdict)) = (&server.events, &verdict) {
        events.raise(verdict);
    }
    server.metrics.count_review(phase, verdict.as_ref(), started.elapsed());
    drop(verdict);
    yield_now().await;
    ([(CONTENT_TYPE, HeaderValue::from_static("application/json"))], Body::from(body)).into_response()
}

/// A large review gets a thread of its own, where it holds up no other and can be left behind at its deadline.
/// For a small one, the change of threads would cost about as much as the review.
async fn review_in_time(
    server: &Arc<Server>,
    phase: Phase,
    body: Bytes,
    allowance: Allowance,
) -> Result<Reviewed, ReviewError> {
    let deadline = allowance.deadline.answer.into();
    if !allowance.is_large() {
        let review = admission::review(&server.state, phase, &body, allowance);
        return timeout_at(deadline, review).await.map_err(|_| ReviewError::OutOfTime)?;
    }
    let state = Arc::clone(&server.state);
    let thread = spawn_blocking(move || Handle::current().block_on(admission::review(&state, phase, &body, allowance)));
    timeout_at(deadline, thread).await.map_err(|_| ReviewError::OutOfTime)??
}

fn refuse(server: &Server, phase: Phase, status: StatusCode, cause: &dyn Display) -> Response {
    server.metrics.count_refusal(phase);
    (status, format!("driftgate: {cause}\n")).into_response()
}

/// An HTTP error leaves the write to the failure policy.
fn give_up(server: &Server, phase: Phase, status: StatusCode, cause: &dyn Display) -> Response {
    server.metrics.count_unfinished(phase);
    tracing::warn!(%cause, "gave up on a review, so the failure policy decides");
    (status, format!("driftgate: {cause}\n")).into_response()
}

async fn readiness(server: Shared) -> (StatusCode, &'static str) {
    let obstacle = if server.shutdown.leaving.is_cancelled() {
        "shutting down\n"
    } else if !server.tls.is_loaded() {
        "waiting for the certificate\n"
    } else if !server.state.is_ready() {
        "loading the sources and what it watches\n"
    } else {
        return (StatusCode::OK, "ok\n");
    };
    (StatusCode::SERVICE_UNAVAILABLE, obstacle)
}

async fn metrics(server: Shared) -> Response {
    match super::exposition::render(&server) {
        Ok(text) => ([(CONTENT_TYPE, OPEN_METRICS)], text).into_response(),
        Err(_) => StatusCode::INTERNAL_SERVER_ERROR.into_response(),
    }
}
