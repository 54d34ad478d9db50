//! Keeping the Drifts. A review or a scan leaves news in a bounded queue, from which it is merged into the stored
//! Drift. A moment later the object is read, and the Drift is held to it.

mod keeper;
mod news;
mod observation;
mod queue;
mod review;
mod scan;
mod update;
mod upkeep;

pub use keeper::Drifts;
pub(super) use scan::ScanFeed;
pub use upkeep::keep_up_drifts;

use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use tokio::sync::mpsc;

use super::State;
use crate::cluster::Watches;

const REVISIT_INTERVAL: Duration = Duration::from_secs(1);

pub(super) async fn follow(state: Arc<State>, watches: Watches, messages: mpsc::Receiver<queue::Message>) {
    let on_change = |is_settled, memory| {
        if let Some(memory) = memory {
            tokio::task::block_in_place(|| state.update(|snapshot| snapshot.with_memory(memory)));
        }
        state.has_drifts.fetch_or(is_settled, Ordering::AcqRel);
    };
    tokio::spawn(update::work_off(Arc::clone(&state), watches.client().clone(), messages));
    let revisit = async {
        loop {
            tokio::time::sleep(REVISIT_INTERVAL).await;
            let snapshot = state.snapshot();
            state.drifts.revisit_recent_writes(|object| snapshot.remembered(object).is_some());
        }
    };
    tokio::join!(state.drifts.index.follow(&watches, on_change), revisit);
}
