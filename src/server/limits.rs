//! What a client may cost us, and reading a body within that.

use std::error::Error;
use std::time::{Duration, Instant};

use bytes::Bytes;
use http::StatusCode;
use http_body_util::{BodyExt, LengthLimitError, Limited};
use hyper::body::Body;
use tokio::sync::{Semaphore, SemaphorePermit};
use tokio::time::{timeout, timeout_at};

use super::deadline::Deadline;

/// A review holds two objects of up to 3 MiB, and JSON escaping grows them.
const BODY_BYTES: usize = 16 << 20;
/// Judging a larger body takes long enough to hold up the other reviews on its thread.
const LARGE_BODY_BYTES: u64 = 64 << 10;
/// Large bodies take a permit for each MiB, so that many connections cannot exhaust the memory.
static LARGE_BODIES: Semaphore = Semaphore::const_new(128);
/// Denials that wait for git may hold half of those, so the other half is there for allowed writes.
static WAITING_BODIES: Semaphore = Semaphore::const_new(64);
pub const HEAD_BYTES: usize = 64 << 10;
/// Under the common limit of 1,024 open files, with room for git and the API server.
pub const MAX_CONNECTIONS: usize = 900;
/// From connecting to the first request's head.
pub const REQUEST_TIMEOUT: Duration = Duration::from_secs(10);
/// Longer than the API server's 90 s, so that it is the one to close: it does not retry a review.
pub const IDLE_TIMEOUT: Duration = Duration::from_secs(120);

#[derive(Debug, thiserror::Error)]
pub enum BodyError {
    #[error("the body is larger than {} MiB", BODY_BYTES >> 20)]
    TooLarge,
    #[error("the body did not arrive in time")]
    TooSlow,
    #[error("too many large reviews are under way")]
    NoRoom,
    #[error("cannot read the body: {0}")]
    Broken(Box<dyn Error + Send + Sync>),
}

impl BodyError {
    pub fn status(&self) -> StatusCode {
        match self {
            Self::TooLarge => StatusCode::PAYLOAD_TOO_LARGE,
            Self::TooSlow => StatusCode::REQUEST_TIMEOUT,
            Self::NoRoom => StatusCode::INTERNAL_SERVER_ERROR,
            Self::Broken(_) => StatusCode::BAD_REQUEST,
        }
    }
}

/// The time and the memory that one review may use.
pub struct Allowance {
    pub deadline: Deadline,
    /// `None` for a small body.
    memory: Option<SemaphorePermit<'static>>,
    waiting: Option<SemaphorePermit<'static>>,
}

impl Allowance {
    pub fn is_large(&self) -> bool {
        self.memory.is_some()
    }

    /// Until when this review may wait for git. That is now, if too many large ones wait already.
    pub fn start_waiting(&mut self) -> Instant {
        let mebibytes = self.memory.as_ref().map_or(0, SemaphorePermit::num_permits);
        self.waiting = WAITING_BODIES.try_acquire_many(mebibytes as u32).ok();
        if self.waiting.is_some() { self.deadline.stop_waiting } else { Instant::now() }
    }
}

pub async fn read_body<B>(body: B, deadline: Deadline) -> Result<(Bytes, Allowance), BodyError>
where
    B: Body<Data = Bytes, Error: Error + Send + Sync> + Send + Unpin + 'static,
{
    let size = body.size_hint();
    let memory = match size.upper().unwrap_or(BODY_BYTES as u64) {
        ..=LARGE_BODY_BYTES => Ok(None),
        bytes if bytes > BODY_BYTES as u64 => Err(BodyError::TooLarge),
        bytes => take_memory(bytes, deadline).await.map(Some),
    };
    let memory = match memory {
        Ok(memory) => memory,
        Err(error) => {
            // Closing with unread data resets the connection before the client reads our answer.
            tokio::spawn(timeout(REQUEST_TIMEOUT, discard(body)));
            return Err(error);
        }
    };
    let read = timeout_at(deadline.answer.into(), Limited::new(body, BODY_BYTES).collect());
    match read.await.map_err(|_| BodyError::TooSlow)? {
        Ok(read) => Ok((read.to_bytes(), Allowance { deadline, memory, waiting: None })),
        Err(error) if error.is::<LengthLimitError>() => Err(BodyError::TooLarge),
        Err(error) => Err(BodyError::Broken(error)),
    }
}

async fn take_memory(bytes: u64, deadline: Deadline) -> Result<SemaphorePermit<'static>, BodyError> {
    let permits = LARGE_BODIES.acquire_many(bytes.div_ceil(1 << 20) as u32);
    timeout_at(deadline.answer.into(), permits).await.ok().and_then(Result::ok).ok_or(BodyError::NoRoom)
}

async fn discard(mut body: impl Body + Unpin) {
    while let Some(Ok(_)) = body.frame().await {}
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn denials_that_wait_for_git_leave_room_for_other_reviews() {
        let deadline = Deadline::new(Instant::now(), Some("timeout=30s"));
        let read = async |bytes: usize| read_body(" ".repeat(bytes), deadline).await.unwrap().1;
        let mut waiting = Vec::new();
        for _ in 0..200 {
            let mut denial = read(1 << 20).await;
            if denial.start_waiting() == deadline.stop_waiting {
                waiting.push(denial);
            }
        }
        assert_eq!(waiting.len(), 64);
        assert!(read(BODY_BYTES).await.is_large());
        assert_eq!(read(1000).await.start_waiting(), deadline.stop_waiting, "a small denial may always wait");
    }
}
