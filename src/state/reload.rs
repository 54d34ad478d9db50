//! Taking up a configuration, at the start and whenever its file changes.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use super::{State, lock};
use crate::object::SourceState;
use crate::policy::{ConfigLoader, Policy};
use crate::source::{Feeds, OnChange};

/// A mounted ConfigMap changes by a swap of links, which polling follows and file events do not.
const POLL_INTERVAL: Duration = Duration::from_secs(1);

pub(super) async fn follow(state: Arc<State>, loader: ConfigLoader, first: Vec<u8>) {
    let (mut taken, mut seen) = (Ok(first.clone()), Ok(first));
    while loader.file.is_some() {
        tokio::time::sleep(POLL_INTERVAL).await;
        let text = loader.read().map_err(|error| error.to_string());
        // A file that is being written may be cut short and still parse, so it must first hold still.
        if std::mem::replace(&mut seen, text.clone()) != text || taken == text {
            continue;
        }
        taken = text.clone();
        match text.and_then(|text| loader.parse(&text).map_err(|error| error.to_string())) {
            Ok(config) => {
                tokio::task::block_in_place(|| state.configure(Arc::new(Policy::new(config))));
                state.config_error.store(None);
                tracing::info!("reloaded the configuration");
            }
            Err(error) => {
                tracing::error!(error, "the configuration is bad, and the last good one stays");
                state.config_error.store(Some(Arc::new(error)));
            }
        }
    }
}

impl State {
    /// Swaps in the rules and their sources together. Sources that stay keep what they have loaded.
    pub(super) fn configure(self: &Arc<Self>, policy: Arc<Policy>) {
        let specs = policy.config.sources.clone();
        let unloaded =
            crate::source::names(&specs).into_iter().map(|name| SourceState { name, ..SourceState::default() });
        let reported = Arc::new(Mutex::new(Vec::from_iter(unloaded)));

        let (state, own_policy, sources) = (Arc::downgrade(self), Arc::clone(&policy), Arc::clone(&reported));
        let on_change: OnChange = Arc::new(move |position, source| {
            lock(&sources).get_mut(position).into_iter().for_each(|known| known.clone_from(&source));
            let Some(state) = state.upgrade() else { return };
            // Positions mean something only under the configuration that started this feed.
            state.update(|snapshot| match Arc::ptr_eq(snapshot.policy(), &own_policy) {
                true => snapshot.with_sources(lock(&sources).clone()),
                false => snapshot.clone(),
            });
        });
        let feeds = match self.feeds.load_full() {
            Some(running) => running.reconfigure(specs, on_change),
            None => Feeds::start(specs, on_change),
        };
        self.update(|snapshot| snapshot.with_policy(policy).with_sources(lock(&reported).clone()));
        self.feeds.store(Some(Arc::new(feeds)));
    }
}
