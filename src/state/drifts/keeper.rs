//! What the reviews, the queue and the metrics share.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use jiff::{SignedDuration, Timestamp};
use prometheus_client::metrics::counter::Counter;
use tokio::sync::{Semaphore, mpsc, oneshot};

use super::queue::{KeptReview, Message, Queue, Task};
use crate::cluster::DriftIndex;
use crate::object::ObjectId;
use crate::sync::lock;

const MAX_MESSAGES: usize = 1024;
/// For the reviews that are kept in case their object may not be read.
const MAX_REVIEW_BYTES: usize = 16 << 20;
/// By then every replica has heard of a Drift that any of them was about to store.
const NEWS_SPREADS: SignedDuration = SignedDuration::from_secs(10);
const FLUSH_TIMEOUT: Duration = Duration::from_secs(3);

pub struct Drifts {
    pub index: DriftIndex,
    pub counts: DriftCounts,
    pub(super) messages: mpsc::Sender<Message>,
    /// Only the worker waits for this lock.
    pub(super) queue: Mutex<Queue>,
    review_bytes: Arc<Semaphore>,
    /// Recent writes to objects with no known drift. Self-heal can undo an edit before the watch has told of its Drift,
    /// and if the object may not be read, only the review of that write shows that the drift is over.
    recent_writes: Mutex<Vec<Task>>,
}

#[derive(Default)]
pub struct DriftCounts {
    /// News that found the queue full.
    pub dropped_by_queue: Counter,
    /// News that the API server refused, or did not take in time.
    pub dropped_by_server: Counter,
    /// News of another object, while every Drift within the limit was open.
    pub dropped_at_limit: Counter,
    /// Closed Drifts that were deleted before their time, to stay within the limit.
    pub evicted: Counter,
    /// Writes under an unlock that were answered as not held.
    pub failed_holds: Counter,
}

impl Drifts {
    pub(in crate::state) fn new() -> (Self, mpsc::Receiver<Message>) {
        let (messages, received) = mpsc::channel(MAX_MESSAGES);
        let review_bytes = Arc::new(Semaphore::new(MAX_REVIEW_BYTES));
        let (index, counts, queue, recent_writes) = Default::default();
        (Self { index, counts, messages, queue, review_bytes, recent_writes }, received)
    }

    /// `None` if there is no room. Half of the room is reserved for objects that are known to be drifted.
    pub(super) fn keep_review(&self, body: &[u8], time: Timestamp, is_drifted: bool) -> Option<KeptReview> {
        if !is_drifted && self.review_bytes.available_permits() < MAX_REVIEW_BYTES / 2 + body.len() {
            return None;
        }
        let room = Arc::clone(&self.review_bytes).try_acquire_many_owned(body.len().try_into().ok()?).ok()?;
        Some(KeptReview { time, body: body.into(), _room: room })
    }

    /// Keeps the task for a while, in case its object turns out to be drifted.
    pub(super) fn set_aside(&self, task: Task) {
        lock(&self.recent_writes).push(task);
    }

    /// Submits the recent writes whose objects have turned out to be drifted, and forgets the old ones.
    pub(super) fn revisit_recent_writes(&self, is_drifted: impl Fn(&ObjectId) -> bool) {
        let (mut recent, now) = (lock(&self.recent_writes), Timestamp::now());
        recent.extract_if(.., |task| is_drifted(&task.news.object)).for_each(|task| self.submit(task));
        recent.retain(|task| task.review.as_ref().is_some_and(|review| now.duration_since(review.time) < NEWS_SPREADS));
    }

    /// It never waits.
    pub(super) fn submit(&self, task: Task) {
        // Counting a loop's denial here costs less than waking the worker for it.
        let uncounted = match self.queue.try_lock() {
            Ok(mut queue) => queue.count_if_repeated(task),
            Err(_) => Some(task),
        };
        let Some(task) = uncounted else { return };
        let news = task.news_count();
        if self.messages.try_send(Message::Task(Box::new(task))).is_err() {
            self.counts.dropped_by_queue.inc_by(news);
        }
    }

    /// Stores what is queued, as far as a few seconds allow.
    pub async fn flush(&self) {
        let (done, is_done) = oneshot::channel();
        let flushed = async {
            // Without a cluster nobody listens, and nothing is queued.
            if self.messages.send(Message::Flush(done)).await.is_ok() {
                is_done.await.ok();
            }
        };
        if tokio::time::timeout(FLUSH_TIMEOUT, flushed).await.is_err() {
            tracing::warn!("some news for Drifts could not be stored before the end");
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::cluster::drift_tests::{denial, news_of};

    #[test]
    fn a_repeated_denial_goes_to_the_worker_only_while_the_queue_is_in_use() {
        let (drifts, messages) = Drifts::new();
        let denied = |user| Task::storing(news_of([], [denial(user, 0)]));
        assert!(lock(&drifts.queue).push(denied("alice")).is_ok());
        drifts.submit(denied("alice"));
        assert_eq!(messages.len(), 0);
        drifts.submit(denied("bob"));
        assert_eq!(messages.len(), 1);

        let mut queue = lock(&drifts.queue);
        drifts.submit(denied("alice"));
        assert_eq!((messages.len(), queue.pop_to_flush(&[]).unwrap().news_count()), (2, 2));
    }
}
