//! The routes, and what surrounds each review.

use std::fmt::Display;
use std::sync::Arc;
use std::time::Instant;

use bytes::Bytes;
use http::header::{ALLOW, CONTENT_TYPE};
use http::{HeaderValue, Method, StatusCode};
use http_body_util::Full;
use hyper::body::Incoming;
use tokio::runtime::Handle;
use tokio::task::{spawn_blocking, yield_now};
use tokio::time::timeout_at;

use super::Server;
use super::admission::{self, ReviewError, Reviewed};
use super::deadline::Deadline;
use super::limits::{self, Allowance, BodyError};
use crate::decision::Phase;

type Request = http::Request<Incoming>;
type Response = http::Response<Full<Bytes>>;

const OPEN_METRICS: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";

#[derive(Clone, Copy)]
pub enum Port {
    Https,
    /// It serves the probes and the metrics, and takes no reviews.
    Plain,
}

pub async fn answer(server: &Server, port: Port, request: Request) -> Response {
    let phase = match (request.uri().path(), port) {
        ("/mutate", Port::Https) => Phase::Mutate,
        ("/validate", Port::Https) => Phase::Validate,
        ("/healthz", _) => return if_read(&request, || text(StatusCode::OK, "ok\n")),
        ("/readyz", _) => return if_read(&request, || readiness(server)),
        ("/metrics", _) => return if_read(&request, || metrics(server)),
        _ => return text(StatusCode::NOT_FOUND, ""),
    };
    if request.method() == Method::POST { review(server, phase, request).await } else { wrong_method("POST") }
}

async fn review(server: &Server, phase: Phase, request: Request) -> Response {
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
    let Reviewed { body, verdict, log_line } = match review_in_time(server, phase, body, allowance).await {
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
    drop(log_line);
    response(StatusCode::OK, "application/json", body)
}

/// A large review gets a thread of its own, where it holds up no other and can be left behind at its deadline.
/// For a small one, the change of threads would cost about as much as the review.
async fn review_in_time(
    server: &Server,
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
    text(status, format!("driftgate: {cause}\n"))
}

/// An HTTP error leaves the write to the failure policy.
fn give_up(server: &Server, phase: Phase, status: StatusCode, cause: &dyn Display) -> Response {
    server.metrics.count_unfinished(phase);
    tracing::warn!(%cause, "gave up on a review, so the failure policy decides");
    text(status, format!("driftgate: {cause}\n"))
}

fn readiness(server: &Server) -> Response {
    let obstacle = if server.shutdown.leaving.is_cancelled() {
        "shutting down\n"
    } else if !server.tls.is_loaded() {
        "waiting for the certificate\n"
    } else if !server.state.is_ready() {
        "loading the sources and what it watches\n"
    } else {
        return text(StatusCode::OK, "ok\n");
    };
    text(StatusCode::SERVICE_UNAVAILABLE, obstacle)
}

fn metrics(server: &Server) -> Response {
    match super::exposition::render(server) {
        Ok(metrics) => response(StatusCode::OK, OPEN_METRICS, metrics),
        Err(_) => text(StatusCode::INTERNAL_SERVER_ERROR, ""),
    }
}

fn if_read(request: &Request, respond: impl FnOnce() -> Response) -> Response {
    if matches!(*request.method(), Method::GET | Method::HEAD) { respond() } else { wrong_method("GET,HEAD") }
}

fn wrong_method(allowed: &'static str) -> Response {
    let mut response = text(StatusCode::METHOD_NOT_ALLOWED, "");
    response.headers_mut().insert(ALLOW, HeaderValue::from_static(allowed));
    response
}

fn text(status: StatusCode, body: impl Into<Bytes>) -> Response {
    response(status, "text/plain; charset=utf-8", body)
}

fn response(status: StatusCode, content_type: &'static str, body: impl Into<Bytes>) -> Response {
    let mut response = Response::new(Full::new(body.into()));
    *response.status_mut() = status;
    response.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static(content_type));
    response
}
