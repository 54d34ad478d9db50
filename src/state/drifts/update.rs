//! Working off the queue: read the Drift, merge, and store it unless another replica came first.

use std::sync::Arc;
use std::time::Duration;

use futures::StreamExt;
use futures::stream::FuturesUnordered;
use jiff::{SignedDuration, Timestamp};
use kube::Client;
use tokio::sync::mpsc;
use tokio::time::{Instant, MissedTickBehavior};

use super::queue::{Message, Task, is_routine, pause_after};
use crate::cluster::{self, Availability, Drift, DriftState, MAX_DRIFTS, ReadError};
use crate::object::ObjectId;
use crate::state::State;
use crate::sync::lock;

/// One update starts in each, which bounds the load on the API server.
const PACE: Duration = Duration::from_millis(20);
const MAX_CONCURRENT_UPDATES: usize = 4;
/// Routine news is stored only this long after the Drift's last change, by whichever replica.
const ROUTINE_INTERVAL: SignedDuration = SignedDuration::from_secs(10);
const OBSERVE_AGAIN: Duration = Duration::from_secs(3);
/// About five minutes of trying.
const MAX_FAILURES: u32 = 16;
const MAX_CONFLICTS: usize = 5;
/// Other updates may be deleting the very oldest.
const EVICTION_CANDIDATES: usize = 2 * MAX_CONCURRENT_UPDATES;

#[derive(Debug, thiserror::Error)]
pub enum UpdateError {
    #[error("the cluster has no CRD for Drifts")]
    NoCrd,
    #[error("the Drifts are not listed yet")]
    NotYetListed,
    #[error("the cluster has {MAX_DRIFTS} open Drifts, which is the limit")]
    Full,
    #[error(transparent)]
    Server(#[from] ReadError),
}

/// What an update left to be done.
#[derive(Default)]
pub struct Rest {
    store_in: Option<Duration>,
    is_inconclusive: bool,
}

pub(super) async fn work_off(state: Arc<State>, client: Client, mut messages: mpsc::Receiver<Message>) {
    let mut worker = Worker { state: &state, busy: Vec::new(), last_error: None };
    let queue = || lock(&state.drifts.queue);
    let (mut updates, mut flush) = (FuturesUnordered::new(), None);
    let mut pace = tokio::time::interval(PACE);
    pace.set_missed_tick_behavior(MissedTickBehavior::Delay);
    loop {
        let can_start = !queue().is_empty() && updates.len() < MAX_CONCURRENT_UPDATES;
        tokio::select! {
            Some(message) = messages.recv() => match message {
                Message::Task(task) => worker.push(*task),
                Message::Scanned(objects) => queue().set_scanned(objects),
                Message::Flush(done) => {
                    queue().set_scanned(Vec::new());
                    flush = Some(done);
                }
            },
            Some((task, result)) = updates.next() => worker.finish(task, result, flush.is_some()),
            _ = pace.tick(), if can_start => {
                let (is_flushing, busy) = (flush.is_some(), &mut worker.busy);
                let task = if is_flushing { queue().pop_to_flush(busy) } else { queue().pop(Instant::now(), busy) };
                if let Some(task) = task {
                    busy.push(task.news.object.clone());
                    updates.push(attempt(&state, &client, task, is_flushing));
                }
            }
            else => return,
        }
        if let Some(done) = flush.take_if(|_| queue().is_empty() && updates.is_empty()) {
            done.send(()).ok();
        }
    }
}

async fn attempt(state: &State, client: &Client, task: Task, is_flushing: bool) -> (Task, Result<Rest, UpdateError>) {
    let result = state.update_drift(client, &task, is_flushing).await.map(|(_, rest)| rest);
    (task, result)
}

struct Worker<'w> {
    state: &'w State,
    /// The objects whose updates are under way.
    busy: Vec<ObjectId>,
    last_error: Option<Instant>,
}

impl Worker<'_> {
    fn push(&mut self, task: Task) {
        if let Err(refused) = lock(&self.state.drifts.queue).push(task) {
            self.state.drifts.counts.dropped_by_queue.inc_by(refused.news_count());
        }
    }

    fn finish(&mut self, task: Task, result: Result<Rest, UpdateError>, is_flushing: bool) {
        self.busy.retain(|object| *object != task.news.object);
        let now = Instant::now();
        let Rest { store_in, is_inconclusive } = match result {
            Ok(rest) => rest,
            Err(error) => return self.retry_or_drop(task, &error),
        };
        let observe_at = match is_inconclusive {
            _ if is_flushing => None,
            true => task.observe_at.map(|due| if due > now { due } else { now + OBSERVE_AGAIN }),
            false => None,
        };
        let left =
            Task { store_at: store_in.map(|pause| now + pause), observe_at, failures: 0, not_before: None, ..task };
        self.push(if store_in.is_some() { left } else { left.without_news() });
    }

    fn retry_or_drop(&mut self, task: Task, error: &UpdateError) {
        let counts = &self.state.drifts.counts;
        // So the server answers for a namespace that is gone or going, too.
        let is_refused = matches!(error, UpdateError::Server(ReadError::Forbidden(_) | ReadError::NotFound));
        let (object, news) = (task.news.object.clone(), task.news_count());
        match error {
            UpdateError::NoCrd => return,
            UpdateError::Full => drop(counts.dropped_at_limit.inc_by(news.max(1))),
            _ if is_refused && news == 0 => return,
            _ if is_refused || task.failures >= MAX_FAILURES => drop(counts.dropped_by_server.inc_by(news)),
            // The next scan asks again.
            _ if task.is_from_scan && news == 0 => {}
            _ => {
                let not_before = Some(Instant::now() + pause_after(task.failures));
                self.push(Task { failures: task.failures + 1, not_before, ..task });
            }
        }
        let is_passing = matches!(error, UpdateError::NotYetListed | UpdateError::Server(ReadError::Conflict(_)));
        if !is_passing && self.last_error.is_none_or(|last| last.elapsed() > Duration::from_mins(1)) {
            self.last_error = Some(Instant::now());
            tracing::warn!(%object, %error, "cannot store a Drift");
        }
    }
}

impl State {
    /// Does what is due of the task, and gives the Drift as it then is. With `at_once`, routine news does not wait.
    pub(super) async fn update_drift(
        &self,
        client: &Client,
        task: &Task,
        at_once: bool,
    ) -> Result<(Drift, Rest), UpdateError> {
        match self.drifts.index.availability(&task.news.object) {
            Availability::Listed => {}
            Availability::NotYetListed => return Err(UpdateError::NotYetListed),
            Availability::NoCrd => return Err(UpdateError::NoCrd),
            Availability::Forbidden(right) => return Err(ReadError::Forbidden(right).into()),
        }
        for _ in 1..MAX_CONFLICTS {
            match self.read_merge_and_store(client, task, at_once).await {
                Err(UpdateError::Server(ReadError::Conflict(_))) => {}
                result => return result,
            }
        }
        self.read_merge_and_store(client, task, at_once).await
    }

    async fn read_merge_and_store(
        &self,
        client: &Client,
        task: &Task,
        at_once: bool,
    ) -> Result<(Drift, Rest), UpdateError> {
        // The Drift is read before its object, so every write that it tells of was admitted before that is read.
        let stored = cluster::fetch_stored_drift(client, &task.news.object).await?;
        let mut drift = stored.clone().unwrap_or_else(|| Drift::new(task.news.object.clone(), Timestamp::now()));
        drift.absorb(task.news.clone());

        let mut rest = Rest { store_in: None, is_inconclusive: task.observe_at.is_some() };
        if task.observe_at.is_some_and(|due| due <= Instant::now()) {
            let observation = self.observe(client, &drift, task).await?;
            rest.is_inconclusive = observation.is_some_and(|observation| !drift.observe(observation));
        }
        let now = Timestamp::now();
        drift.conclude(self.snapshot().unlocks(), now);
        drift.fit();

        match &stored {
            Some(stored) if *stored == drift => return Ok((drift, rest)),
            None if drift.state == DriftState::UnlockOnly && drift.unlocks.is_empty() => return Ok((drift, rest)),
            Some(stored) if !at_once && stored.has_same_fields_as(&drift) && is_routine(&task.news, stored) => {
                let pause = (ROUTINE_INTERVAL - now.duration_since(stored.updated)).min(ROUTINE_INTERVAL);
                if pause.is_positive() && !task.news.writes.is_empty() {
                    return Ok((drift, Rest { store_in: Some(pause.unsigned_abs()), ..rest }));
                }
            }
            Some(_) => {}
            None => self.make_room(client).await?,
        }
        drift.updated = now;
        cluster::store_drift(client, &drift).await?;
        Ok((drift, rest))
    }

    /// At the limit, the oldest closed Drift goes.
    async fn make_room(&self, client: &Client) -> Result<(), UpdateError> {
        if self.drifts.index.count() < MAX_DRIFTS {
            return Ok(());
        }
        for oldest in self.drifts.index.oldest_closed(EVICTION_CANDIDATES) {
            if cluster::delete_drift(client, &oldest).await? {
                self.drifts.counts.evicted.inc();
                return Ok(());
            }
        }
        Err(UpdateError::Full)
    }
}
