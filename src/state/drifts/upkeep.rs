//! What the leader does as time passes: unlocks open and end, holds run out, old Drifts go, and reports follow.

use std::sync::Arc;
use std::time::Duration;

use foldhash::{HashMap, HashSet};
use jiff::{SignedDuration, Timestamp};
use kube::Client;
use tokio::sync::watch;
use tokio::time::sleep;

use super::news;
use super::queue::{Message, Task};
use crate::cluster::{
    self, Drift, DriftSummary, MAX_DRIFTS, RETENTION, Reports, StoredUnlock, has_settled, held_until,
};
use crate::object::ObjectId;
use crate::state::State;

const INTERVAL: Duration = Duration::from_secs(1);
/// An unlock that is older has run out. If nobody deletes it, it must not bring back a Drift that has gone.
const MAX_AGE_OF_UNLOCK: SignedDuration = SignedDuration::from_hours(48);
const MAX_DELETIONS_AT_ONCE: usize = 50;

pub async fn keep_up_drifts(state: Arc<State>, is_leader: watch::Receiver<bool>) {
    let Some(watches) = &state.watches else { return };
    let is_in_charge = || *is_leader.borrow() && state.is_ready() && state.drifts.index.is_complete();
    let drifts = async {
        let mut told = HashSet::default();
        loop {
            sleep(INTERVAL).await;
            if is_in_charge() {
                for news in tokio::task::block_in_place(|| news_of_unlocks(&state, &mut told)) {
                    state.drifts.messages.send(Message::Task(Box::new(Task::storing(news)))).await.ok();
                }
                delete_old_drifts(&state, watches.client()).await;
            }
        }
    };
    let reports = async {
        loop {
            // Another leader may have changed the reports meanwhile, so each term starts with a list.
            let mut reports = Reports::new(watches.clone());
            while is_in_charge() {
                reports.update(&state.drifts.index).await;
                sleep(INTERVAL).await;
            }
            sleep(INTERVAL).await;
        }
    };
    tokio::join!(drifts, reports);
}

/// What the Drifts have yet to hear of the unlocks. `told` has those whose opening has been queued.
fn news_of_unlocks(state: &State, told: &mut HashSet<StoredUnlock>) -> Vec<Drift> {
    let Some(stored) = state.stored_unlocks.load_full() else { return Vec::new() };
    let (snapshot, now) = (state.snapshot(), Timestamp::now());
    let mut news = Vec::new();

    let mut present = HashMap::default();
    for one in stored.iter().filter(|one| now.duration_since(one.opened) < MAX_AGE_OF_UNLOCK) {
        present.insert((&one.unlock.namespace, &one.unlock.name, one.opened), one);
        if !told.contains(one) {
            told.insert(one.clone());
            news.extend(news::of_unlock(one, now));
        }
    }
    told.retain(|one| present.contains_key(&(&one.unlock.namespace, &one.unlock.name, one.opened)));

    state.drifts.index.for_each(|drift| {
        for known in drift.unlocks.iter().filter(|known| now < known.until) {
            match (present.get(&(&drift.object.namespace, &known.name, known.opened)), known.deleted) {
                (None, None) => {
                    let unlocks = vec![cluster::DriftUnlock { deleted: Some(now), ..known.clone() }];
                    news.push(Drift { unlocks, ..Drift::news_of(ObjectId::clone(&drift.object), now) });
                }
                (Some(one), Some(deleted)) if has_settled(deleted, now) => news.extend(news::of_unlock(one, now)),
                _ => {}
            }
        }
        let fields = drift.remembered.iter().flat_map(|remembered| &remembered.fields);
        if drift.state.is_open() && held_until(&drift.object, fields, snapshot.unlocks(), now) != drift.held_until {
            news.push(Drift::news_of(ObjectId::clone(&drift.object), now));
        }
    });
    news
}

/// Those past their time, and as many as replicas that made Drifts at once have gone past the limit.
async fn delete_old_drifts(state: &State, client: &Client) {
    let (index, now) = (&state.drifts.index, Timestamp::now());
    let excess = index.count().saturating_sub(MAX_DRIFTS);
    let has_expired = |drift: &DriftSummary| now.duration_since(drift.updated) > RETENTION;
    for (position, oldest) in index.oldest_closed(MAX_DELETIONS_AT_ONCE).iter().enumerate() {
        if position >= excess && !has_expired(oldest) {
            return;
        }
        match cluster::delete_drift(client, oldest).await {
            Ok(true) if !has_expired(oldest) => drop(state.drifts.counts.evicted.inc()),
            Ok(_) => {}
            Err(error) => {
                tracing::warn!(object = %oldest.object, %error, "cannot delete an old Drift");
                return sleep(Duration::from_secs(30)).await;
            }
        }
    }
}
