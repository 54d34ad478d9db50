//! Electing one leader among the replicas.

use std::time::{Duration, Instant};

use k8s_openapi::api::coordination::v1::{Lease, LeaseSpec};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::MicroTime;
use kube::api::ObjectMeta;
use tokio::sync::watch;
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;

use super::registration::NAME;
use super::replica::Replica;

const LEASE_SECONDS: u8 = 15;
const RETRY_INTERVAL: Duration = Duration::from_secs(2);
const ATTEMPT_TIMEOUT: Duration = Duration::from_secs(4);
/// With one more failed attempt it is still under the lease, so a leader steps down before another steps up.
const RENEW_DEADLINE: Duration = Duration::from_secs(8);

/// Competes for the Lease until `stop`, and then hands it on.
pub async fn elect(replica: Replica, is_leader: watch::Sender<bool>, stop: CancellationToken) {
    let mut candidate = Candidate { replica, observed: None };
    stop.run_until_cancelled(candidate.campaign(&is_leader)).await;
    if is_leader.send_replace(false) && !matches!(timeout(ATTEMPT_TIMEOUT, candidate.release()).await, Ok(Ok(()))) {
        tracing::warn!("cannot release the Lease, so it will run out");
    }
}

struct Candidate {
    replica: Replica,
    /// The record last seen and since when. Timing it on our own clock makes clock skew harmless.
    observed: Option<(LeaseSpec, Instant)>,
}

impl Candidate {
    async fn campaign(&mut self, is_leader: &watch::Sender<bool>) {
        let mut renewed = None;
        let mut failing = false;
        loop {
            let started = Instant::now();
            let attempt = match timeout(ATTEMPT_TIMEOUT, self.acquire()).await {
                Ok(attempt) => attempt.map_err(|error| error.to_string()),
                Err(elapsed) => Err(elapsed.to_string()),
            };
            match &attempt {
                Ok(held) => renewed = held.then_some(started),
                Err(error) if !failing => tracing::warn!(error, "cannot reach the Lease"),
                Err(_) => {}
            }
            failing = attempt.is_err();

            let leader = renewed.is_some_and(|renewed| renewed.elapsed() < RENEW_DEADLINE);
            if leader != *is_leader.borrow() {
                tracing::info!(leader, identity = self.replica.identity, "leadership changed");
                is_leader.send_replace(leader);
            }
            tokio::time::sleep(RETRY_INTERVAL).await;
        }
    }

    /// Takes or renews the Lease, unless another replica holds it.
    async fn acquire(&mut self) -> kube::Result<bool> {
        let mut lease = self.read().await?;
        let spec = lease.spec.get_or_insert_default();
        let now = MicroTime(jiff::Timestamp::now());
        if !self.holds(spec) {
            if !self.is_vacant(spec) {
                return Ok(false);
            }
            spec.holder_identity = Some(self.replica.identity.clone());
            spec.acquire_time = Some(now.clone());
            spec.lease_transitions = Some(spec.lease_transitions.map_or(0, |count| count.saturating_add(1)));
        }
        spec.renew_time = Some(now);
        spec.lease_duration_seconds = Some(LEASE_SECONDS.into());
        self.replica.store(&lease).await
    }

    async fn release(&self) -> kube::Result<()> {
        let mut lease = self.read().await?;
        if let Some(spec) = lease.spec.as_mut().filter(|spec| self.holds(spec)) {
            spec.holder_identity = None;
            self.replica.store(&lease).await?;
        }
        Ok(())
    }

    async fn read(&self) -> kube::Result<Lease> {
        let metadata = ObjectMeta { name: Some(NAME.into()), ..ObjectMeta::default() };
        Ok(self.replica.api().get_opt(NAME).await?.unwrap_or(Lease { metadata, spec: None }))
    }

    fn holds(&self, spec: &LeaseSpec) -> bool {
        spec.holder_identity.as_ref() == Some(&self.replica.identity)
    }

    fn is_vacant(&mut self, spec: &LeaseSpec) -> bool {
        self.observed.take_if(|(seen, _)| seen != spec);
        let (_, since) = self.observed.get_or_insert_with(|| (spec.clone(), Instant::now()));
        spec.holder_identity.as_deref().unwrap_or_default().is_empty()
            || since.elapsed() > Duration::from_secs(LEASE_SECONDS.into())
    }
}
