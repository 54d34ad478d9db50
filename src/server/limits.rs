//! What a client may cost us, and reading a body within that.

use std::error::Error;
use std::time::Duration;

use axum::body::{Body, HttpBody};
use bytes::Bytes;
use http::StatusCode;
use http_body_util::{BodyExt, LengthLimitError};
use tokio::sync::{Semaphore, SemaphorePermit};
use tokio::time::timeout;

/// A review holds two objects of up to 3 MiB, and JSON escaping grows them.
const BODY_BYTES: usize = 16 << 20;
/// Larger bodies take turns, so that many connections cannot exhaust the memory.
const LARGE_BODY_BYTES: u64 = 256 << 10;
static LARGE_BODIES: Semaphore = Semaphore::const_new(8);
pub const HEAD_BYTES: usize = 64 << 10;
/// Under the common limit of 1,024 open files, with room for git and the API server.
pub const MAX_CONNECTIONS: usize = 900;
/// From connecting to the first request's head, and from any head to the end of its body.
pub const REQUEST_TIMEOUT: Duration = Duration::from_secs(10);
/// Longer than the API server's 90 s, so that it is the one to close: it does not retry a review.
pub const IDLE_TIMEOUT: Duration = Duration::from_secs(120);

#[derive(Debug, thiserror::Error)]
pub enum BodyError {
    #[error("the body is larger than {} MiB", BODY_BYTES >> 20)]
    TooLarge,
    #[error("the body did not arrive within {REQUEST_TIMEOUT:?}")]
    TooSlow,
    #[error("cannot read the body: {0}")]
    Broken(axum::Error),
}

impl BodyError {
    pub fn status(&self) -> StatusCode {
        match self {
            Self::TooLarge => StatusCode::PAYLOAD_TOO_LARGE,
            Self::TooSlow => StatusCode::REQUEST_TIMEOUT,
            Self::Broken(_) => StatusCode::BAD_REQUEST,
        }
    }
}

pub struct ReadBody {
    pub bytes: Bytes,
    _turn: Option<SemaphorePermit<'static>>,
}

pub async fn read_body(body: Body) -> Result<ReadBody, BodyError> {
    let size = body.size_hint();
    if size.lower() > BODY_BYTES as u64 {
        // Closing with unread data resets the connection before the client reads our answer.
        tokio::spawn(timeout(REQUEST_TIMEOUT, discard(body)));
        return Err(BodyError::TooLarge);
    }
    let read = async {
        let is_small = size.upper().is_some_and(|bytes| bytes <= LARGE_BODY_BYTES);
        let turn = if is_small { None } else { LARGE_BODIES.acquire().await.ok() };
        match axum::body::to_bytes(body, BODY_BYTES).await {
            Ok(bytes) => Ok(ReadBody { bytes, _turn: turn }),
            Err(error) if error.source().is_some_and(<dyn Error>::is::<LengthLimitError>) => Err(BodyError::TooLarge),
            Err(error) => Err(BodyError::Broken(error)),
        }
    };
    timeout(REQUEST_TIMEOUT, read).await.unwrap_or(Err(BodyError::TooSlow))
}

async fn discard(mut body: Body) {
    while let Some(Ok(_)) = body.frame().await {}
}
