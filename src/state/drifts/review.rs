//! The Drifts' part in a review. Only under an unlock does a review wait for one.

use std::time::{Duration, Instant, SystemTime};

use jiff::Timestamp;
use kube::Client;
use tokio::time::timeout_at;

use super::news;
use super::queue::Task;
use crate::cluster::{self, Availability, Drift, MAX_FIELDS};
use crate::decision::{Parent, Phase, Request, Verdict, judge};
use crate::policy::{UNLOCK_GROUP, Writer};
use crate::state::State;

/// An admitted write is usually stored by then.
const OBSERVE_AFTER: Duration = Duration::from_secs(1);
/// However long the API server would wait, a person should not.
const MAX_WAIT: Duration = Duration::from_secs(2);

impl State {
    /// Takes note of an unlock's deletion, which is sent only to tell who asked for it. `false` for any other request.
    pub fn takes_note_of_unlock(&self, request: &Request<'_>) -> bool {
        if request.kind.group != UNLOCK_GROUP {
            return false;
        }
        if self.watches.is_some()
            && !request.is_dry_run
            && let Some(news) = news::of_unlock_deletion(request, Timestamp::now())
        {
            self.drifts.submit(Task::storing(news));
        }
        true
    }

    /// Judges the write, and has its object's Drift remember it. `body` is the whole review.
    pub async fn judge_and_remember(
        &self,
        request: &Request<'_>,
        body: &[u8],
        phase: Phase,
        mut start_waiting: impl FnMut() -> Instant,
    ) -> Verdict {
        let verdict = self.judge(request, phase, &mut start_waiting).await;
        let Some(client) = self.client() else { return verdict };
        let mut deadline = || start_waiting().min(Instant::now() + MAX_WAIT);
        if phase == Phase::Mutate {
            if !self.may_meet_a_hold(&verdict) {
                return verdict;
            }
            let verdict = Box::pin(self.judge_by_stored_drift(client, request, verdict, deadline())).await;
            if let Some(held) = verdict.hold_message().filter(|_| !verdict.dry_run) {
                tracing::info!(applier = verdict.user, object = %verdict.object, held, "kept fields from a write");
            }
            return verdict;
        }
        let Some(task) = self.task_for(request, body, &verdict) else { return verdict };
        if verdict.unlock.is_some() && task.news.fields.iter().any(|field| field.remembered.held_by.is_some()) {
            return Box::pin(self.note_hold(client, task, verdict, deadline())).await;
        }
        if self.drifts.index.availability(&verdict.object) != Availability::NoCrd {
            self.drifts.submit(task);
        }
        verdict
    }

    fn may_meet_a_hold(&self, verdict: &Verdict) -> bool {
        verdict.writer == Writer::Applier
            && self.snapshot.load().unlocks().covering(&verdict.object, SystemTime::now()).is_some()
            && self.drifts.index.availability(&verdict.object) != Availability::NoCrd
    }

    /// Self-heal can come before the watch has told this replica of the field that another one noted.
    async fn judge_by_stored_drift(
        &self,
        client: &Client,
        request: &Request<'_>,
        by_memory: Verdict,
        deadline: Instant,
    ) -> Verdict {
        match timeout_at(deadline.into(), cluster::fetch_stored_drift(client, &by_memory.object)).await {
            Ok(Ok(Some(drift))) if !drift.fields.is_empty() => {
                judge(&cluster::with_drifts(&self.snapshot(), &[drift]), request, Phase::Mutate, Parent::NotFetched)
            }
            _ => by_memory,
        }
    }

    /// Any admitted write may be the one that ends its object's drift.
    fn task_for(&self, request: &Request<'_>, body: &[u8], verdict: &Verdict) -> Option<Task> {
        if verdict.dry_run {
            return None;
        }
        let now = Timestamp::now();
        let news = news::of_write(request, verdict, now).map(Task::storing);
        if !verdict.allowed {
            return news;
        }
        let is_drifted = news.is_some() || self.snapshot.load().remembered(&verdict.object).is_some();
        let review = (!request.is_scale()).then(|| self.drifts.keep_review(body, now, is_drifted)).flatten();
        if !is_drifted && review.is_none() {
            return None;
        }
        let task = Task {
            observe_at: Some(tokio::time::Instant::now() + OBSERVE_AFTER),
            review,
            ..news.unwrap_or_else(|| Task::new(verdict.object.clone()))
        };
        if !is_drifted {
            self.drifts.set_aside(task);
            return None;
        }
        Some(task)
    }

    /// Stores the held fields before the write is answered, or else says in the answer that they are not held.
    async fn note_hold(&self, client: &Client, task: Task, mut verdict: Verdict, deadline: Instant) -> Verdict {
        let (task, failure) = match timeout_at(deadline.into(), self.update_drift(client, &task, true)).await {
            Ok(Ok((stored, _))) => {
                let is_whole = holds_all(&stored, &task.news);
                let failure = (!is_whole).then(|| "it is too large for a Drift".to_owned());
                (task.without_news(), failure)
            }
            Ok(Err(error)) => (task, Some(error.to_string())),
            Err(_) => (task, Some("the API server did not take note of it in time".to_owned())),
        };
        self.drifts.submit(task);
        if let Some(cause) = failure {
            self.drifts.counts.failed_holds.inc();
            tracing::warn!(object = %verdict.object, cause, "a change under an unlock is not held");
            let warning = format!("driftgate: this change is not held, so the GitOps tool may undo it: {cause}");
            verdict.warnings.insert(0, crate::field::escape_controls(warning));
        }
        verdict
    }
}

fn holds_all(stored: &Drift, news: &Drift) -> bool {
    let is_complete = news.writes.iter().all(|write| write.finding_count <= MAX_FIELDS);
    let mut fields = news.fields.iter().map(|field| &field.remembered);
    is_complete && fields.all(|new| stored.fields.iter().any(|known| known.remembered.path == new.path))
}
