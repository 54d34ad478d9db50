//! The summaries of all the Drifts, kept current by the watch.

use std::sync::Arc;
use std::time::Instant;

use tokio::sync::watch;
use tokio::task::block_in_place;

use super::api::PAGE_SIZE;
use super::resource::{drift_kind, drift_name};
use super::summary::{DriftSummary, summarize};
use crate::baseline::{Memory, Remembered};
use crate::cluster::watch::{KindState, Known, ObjectKey, Subject, Watches, next_batch};
use crate::object::ObjectId;

/// Taking up a change costs more with more Drifts. This bounds it to a tenth of one core, however fast they change.
const PAUSE_PER_WORK: u32 = 9;

/// Whether Drifts can be kept.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Availability {
    Listed,
    NotYetListed,
    NoCrd,
    /// With the right that is missing.
    Forbidden(String),
}

pub struct DriftIndex {
    namespaced: watch::Sender<Known<DriftSummary>>,
    cluster_scoped: watch::Sender<Known<DriftSummary>>,
}

impl Default for DriftIndex {
    fn default() -> Self {
        Self { namespaced: Known::channel(), cluster_scoped: Known::channel() }
    }
}

impl DriftIndex {
    /// Keeps it current. `on_change` hears whether the server has answered for both kinds, and gets what the Drifts
    /// remember if that has changed. Most changes only count a denial.
    pub async fn follow(&self, watches: &Watches, on_change: impl Fn(bool, Option<Memory>)) {
        let mut published = Vec::new();
        let mut changes = self.kinds().map(watch::Sender::subscribe);
        let publish = async {
            loop {
                next_batch(&mut changes).await;
                let is_settled = changes.each_mut().map(|known| known.borrow_and_update().is_settled());
                let started = Instant::now();
                on_change(is_settled == [true; 2], self.memory_unless_as(&mut published));
                tokio::time::sleep(started.elapsed() * PAUSE_PER_WORK).await;
            }
        };
        let subject = |kind| Subject { page_size: PAGE_SIZE, ..Subject::own(kind) };
        tokio::join!(
            watches.follow(subject("Drift"), summarize, &self.namespaced),
            watches.follow(subject("ClusterDrift"), summarize, &self.cluster_scoped),
            publish,
        );
    }

    pub fn availability(&self, object: &ObjectId) -> Availability {
        match &self.kind_of(object).borrow().state {
            KindState::Listed => Availability::Listed,
            KindState::NotServed => Availability::NoCrd,
            KindState::Forbidden(right) => Availability::Forbidden(right.clone()),
            KindState::Starting | KindState::Loading | KindState::Failing(_) => Availability::NotYetListed,
        }
    }

    /// Whether Drifts are kept, and one that it lacks can be taken not to exist.
    pub fn is_complete(&self) -> bool {
        let states = self.kinds().map(|known| known.borrow().state.clone());
        states.contains(&KindState::Listed)
            && states.iter().all(|state| matches!(state, KindState::Listed | KindState::NotServed))
    }

    pub fn count(&self) -> usize {
        self.kinds().iter().map(|known| known.borrow().objects.len()).sum()
    }

    /// The watches wait meanwhile.
    pub fn for_each(&self, mut visit: impl FnMut(&DriftSummary)) {
        for known in self.kinds() {
            known.borrow().objects.values().for_each(&mut visit);
        }
    }

    /// What they remember of their objects' fields, unless that is what was `published` last.
    fn memory_unless_as(&self, published: &mut Vec<(Arc<ObjectId>, Arc<Remembered>)>) -> Option<Memory> {
        let (mut before, mut is_same) = (published.iter(), true);
        self.for_each(|drift| {
            let Some(remembered) = &drift.remembered else { return };
            is_same &= before.next().is_some_and(|(object, known)| {
                Arc::ptr_eq(known, remembered) || (*object == drift.object && known == remembered)
            });
        });
        if is_same && before.next().is_none() {
            return None;
        }
        block_in_place(|| {
            published.clear();
            self.for_each(|drift| {
                published.extend(drift.remembered.clone().map(|fields| (drift.object.clone(), fields)))
            });
            Some(published.iter().cloned().collect())
        })
    }

    /// Up to `count` of those that are not open, the one that was last changed longest ago first.
    pub fn oldest_closed(&self, count: usize) -> Vec<DriftSummary> {
        let mut oldest: Vec<DriftSummary> = Vec::new();
        self.for_each(|drift| {
            let position = oldest.partition_point(|older| older.updated <= drift.updated);
            if !drift.state.is_open() && position < count {
                oldest.insert(position, drift.clone());
                oldest.truncate(count);
            }
        });
        oldest
    }

    fn kinds(&self) -> [&watch::Sender<Known<DriftSummary>>; 2] {
        [&self.namespaced, &self.cluster_scoped]
    }

    fn kind_of(&self, object: &ObjectId) -> &watch::Sender<Known<DriftSummary>> {
        if drift_kind(object) == "Drift" { &self.namespaced } else { &self.cluster_scoped }
    }
}

/// The namespace and name of the object's Drift, and of its report.
pub(in crate::cluster) fn key_of(object: &ObjectId) -> ObjectKey {
    ObjectKey { namespace: object.namespace.clone(), name: drift_name(object) }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::cluster::Drift;

    #[test]
    fn the_memory_is_published_again_only_if_it_has_changed() {
        let (index, mut published) = (DriftIndex::default(), Vec::new());
        let mut publish_after = |name: &str, drift: Option<&Drift>| {
            let object = ObjectId { namespace: "shop".into(), name: name.into(), ..ObjectId::default() };
            let key = key_of(&object);
            let summary = drift.map(|drift| {
                let drift =
                    Drift { metadata: Drift::new(object.clone(), drift.since).metadata, object, ..drift.clone() };
                summarize(&key, &serde_json::to_string(&drift).unwrap()).unwrap()
            });
            index.namespaced.send_modify(|known| {
                known.objects.remove(&key);
                known.objects.extend(summary.map(|summary| (key, summary)));
            });
            index.memory_unless_as(&mut published).map(|memory| memory.len())
        };
        let mut drift = Drift::parse(include_str!("sample-v1.json")).unwrap();
        assert_eq!(publish_after("a", Some(&drift)), Some(1));
        drift.writes[0].count += 1;
        assert_eq!(publish_after("a", Some(&drift)), None);
        drift.fields[0].remembered.held_by = None;
        assert_eq!(publish_after("a", Some(&drift)), Some(1));
        assert_eq!(publish_after("b", Some(&drift)), Some(2));
        assert_eq!(publish_after("b", None), Some(1));
        assert_eq!(publish_after("a", None), Some(0));
    }
}
