//! The routes, and what surrounds each review.

use std::sync::Arc;
use std::time::Instant;

use axum::Router;
use axum::body::Body;
use axum::extract;
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use http::header::CONTENT_TYPE;
use http::{HeaderValue, StatusCode};

use super::{Server, admission, limits};
use crate::decision::Phase;

type Shared = extract::State<Arc<Server>>;

const OPEN_METRICS: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";

/// Every route, for the HTTPS port.
pub fn all(server: &Arc<Server>) -> Router {
    Router::new()
        .route("/mutate", post(async |server: Shared, body: Body| review(&server, Phase::Mutate, body).await))
        .route("/validate", post(async |server: Shared, body: Body| review(&server, Phase::Validate, body).await))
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

async fn review(server: &Server, phase: Phase, body: Body) -> Response {
    let started = Instant::now();
    let body = match limits::read_body(body).await {
        Ok(body) => body,
        Err(error) => return refuse(server, phase, error.status(), &error),
    };
    let reviewed = match admission::review(&server.state, phase, &body.bytes).await {
        Ok(reviewed) => reviewed,
        Err(error) => return refuse(server, phase, StatusCode::BAD_REQUEST, &error),
    };
    if let Some(events) = &server.events {
        events.raise(&reviewed.verdict);
    }
    server.metrics.count_review(phase, &reviewed.verdict, started.elapsed());
    ([(CONTENT_TYPE, HeaderValue::from_static("application/json"))], Body::from(reviewed.body)).into_response()
}

fn refuse(server: &Server, phase: Phase, status: StatusCode, cause: &dyn std::fmt::Display) -> Response {
    server.metrics.count_refusal(phase);
    (status, format!("driftgate: {cause}\n")).into_response()
}

async fn readiness(server: Shared) -> (StatusCode, &'static str) {
    let obstacle = if server.shutdown.leaving.is_cancelled() {
        "shutting down\n"
    } else if !server.tls.is_loaded() {
        "waiting for the certificate\n"
    } else if !server.state.is_ready() {
        "loading the sources and schemas\n"
    } else {
        return (StatusCode::OK, "ok\n");
    };
    (StatusCode::SERVICE_UNAVAILABLE, obstacle)
}

async fn metrics(server: Shared) -> Response {
    match super::metrics::render(&server) {
        Ok(text) => ([(CONTENT_TYPE, OPEN_METRICS)], text).into_response(),
        Err(_) => StatusCode::INTERNAL_SERVER_ERROR.into_response(),
    }
}
