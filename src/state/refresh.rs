//! Judging a write, with the look-ups outside memory: the parent of a `Scale`, what a deleted Namespace may hold, and
//! the owner and git before a denial.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::State;
use super::owners::objects_to_sample;
use crate::baseline::{Owners, SourceId};
use crate::cluster;
use crate::decision::{Parent, Phase, Request, Verdict, judge};
use crate::json::{Arena, Content, Json};
use crate::policy::Action;
use crate::source::Freshness;

/// However long the API server would wait, a person should not.
const MAX_WAIT: Duration = Duration::from_secs(2);

impl State {
    /// Only a write that needs a look-up waits. `start_waiting` says until when it may.
    pub async fn judge(&self, request: &Request<'_>, phase: Phase, start_waiting: impl FnOnce() -> Instant) -> Verdict {
        let arrived = Instant::now();
        let snapshot = self.snapshot.load();
        let mut verdict = judge(&snapshot, request, phase, Parent::NotFetched);
        let to_sample = match phase {
            Phase::Validate => objects_to_sample(&snapshot, request, &verdict.object),
            Phase::Mutate => Vec::new(),
        };
        if verdict.allowed && !verdict.wants_parent && to_sample.is_empty() {
            return verdict;
        }
        // A weak pointer keeps no old snapshot in memory during the wait.
        let first_snapshot = Arc::downgrade(&snapshot);
        drop(snapshot);
        let until = start_waiting().min(arrived + MAX_WAIT);

        // The requests to the API server are boxed, since every review would otherwise copy the room that they take.
        let fetched =
            if verdict.wants_parent { Box::pin(self.fetch_parent(request, &verdict, until)).await } else { None };
        let arena = Arena::new();
        let parsed = fetched.as_ref().map(|fetched| parse(fetched, &arena));
        let parent = match &parsed {
            None => Parent::NotFetched,
            Some(Ok(content)) => Parent::Fetched(content),
            Some(Err(cause)) => Parent::Unreadable(cause),
        };
        let samples =
            if to_sample.is_empty() { Vec::new() } else { Box::pin(self.read_samples(to_sample, until)).await };
        let judge_again = |fresh: Option<&Owners>| {
            let snapshot = self.snapshot.load();
            if fresh.is_none() && samples.is_empty() {
                return judge(&snapshot, request, phase, parent);
            }
            let mut owners = fresh.unwrap_or(snapshot.owners()).clone();
            for (id, object) in &samples {
                owners.notice_object(id, &Json::parse(object.get(), &Arena::new()).unwrap_or_default());
            }
            judge(&snapshot.with_owners(owners), request, phase, parent)
        };
        if parsed.is_some() || !samples.is_empty() {
            verdict = judge_again(None);
        }

        let owners = match &verdict.wants_owner {
            Some(owner) => Box::pin(self.owners_with_fresh(owner, until)).await,
            None => None,
        };
        if owners.is_some() {
            verdict = judge_again(owners.as_ref());
        }

        let sources = self.sources_behind(&verdict);
        let Some(feeds) = self.feeds.load_full().filter(|_| !sources.is_empty()) else { return verdict };
        let refreshes = sources.iter().map(|source| feeds.refresh(source, &verdict.user, arrived, until));
        let is_git_unconfirmed = futures::future::join_all(refreshes).await.contains(&Freshness::Stale);
        if Arc::as_ptr(&self.snapshot.load()) != first_snapshot.as_ptr() {
            verdict = judge_again(owners.as_ref());
        }
        Verdict { is_git_unconfirmed, ..verdict }
    }

    /// `None` without a cluster.
    async fn fetch_parent(
        &self,
        request: &Request<'_>,
        verdict: &Verdict,
        until: Instant,
    ) -> Option<Result<String, String>> {
        let (resource, id) = (&request.resource, &verdict.object);
        let fetch = cluster::fetch_parent(self.client()?, (resource.group, resource.version, resource.resource), id);
        Some(
            tokio::time::timeout_at(until.into(), fetch)
                .await
                .unwrap_or_else(|_| Err("the API server did not answer in time".to_owned())),
        )
    }

    /// The sources that a denial rests on. Any source may have come to declare an object that none did.
    fn sources_behind(&self, verdict: &Verdict) -> BTreeSet<SourceId> {
        let denied = verdict.findings.iter().filter(|judged| judged.action == Action::Deny);
        let named: Option<_> = denied.map(|judged| Some(judged.place.as_ref()?.source.clone())).collect();
        named.unwrap_or_else(|| self.snapshot.load().sources().iter().map(|source| source.id.clone()).collect())
    }
}

fn parse<'a>(fetched: &'a Result<String, String>, arena: &'a Arena) -> Result<Content<'a>, &'a str> {
    Content::parse(fetched.as_deref().map_err(String::as_str)?, arena).ok_or("the API server sent no object")
}
