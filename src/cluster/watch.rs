//! The one loop that keeps a kind's objects in memory, while the kind comes and goes.
//!
//! kube's own watcher parses a whole page at once, so one object that nests too deep would fail all of its kind.
//! It also hides when it last heard from the server.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use futures::{AsyncBufReadExt, StreamExt};
use kube::Client;
use kube::api::WatchParams;
use kube::core::Status;
use serde::Deserialize;
use serde_json::value::RawValue;
use tokio::sync::watch;
use tokio::task::block_in_place;
use tokio::time::{sleep, timeout};

use super::client::{Pages, ReadError, name_selector};
use super::discovery::{Discovery, collection_path, own_resource};
use crate::policy::UNLOCK_GROUP;
use crate::schema::Resource;
use crate::sync::lock;

/// The server is asked to end each watch after this, so a connection that says nothing for longer is dead.
const WATCH_SECONDS: u32 = 20;
const MAX_SILENCE: Duration = Duration::from_secs(WATCH_SECONDS as u64 + 5);
const START_TIMEOUT: Duration = Duration::from_secs(10);
/// How soon a kind that has come is noticed. An unlock has to take effect within 2 s, even the first one.
const TICK: Duration = Duration::from_millis(250);
const RETRY: Duration = Duration::from_secs(2);
const RETRY_FORBIDDEN: Duration = Duration::from_secs(5);
/// Changes within this time make one snapshot.
const BATCH: Duration = Duration::from_millis(20);

/// What to watch.
pub(super) struct Subject {
    pub group: &'static str,
    pub kind: &'static str,
    /// Where it is served. Without one, discovery is asked.
    pub resource: Option<Resource>,
    pub only_name: Option<&'static str>,
    pub page_size: u32,
}

impl Subject {
    /// One of driftgate's own kinds.
    pub fn own(kind: &'static str) -> Self {
        Self { group: UNLOCK_GROUP, kind, resource: Some(own_resource(kind)), only_name: None, page_size: 250 }
    }
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct ObjectKey {
    pub namespace: String,
    pub name: String,
}

#[derive(Debug, Clone, PartialEq)]
pub(super) enum KindState {
    Starting,
    NotServed,
    /// The kind has come, and is being listed.
    Loading,
    Listed,
    /// With the right that is missing.
    Forbidden(String),
    /// It has never been listed, for this cause.
    Failing(String),
}

/// What is known of one kind.
pub(super) struct Known<T> {
    pub state: KindState,
    pub objects: BTreeMap<ObjectKey, T>,
}

impl<T> Known<T> {
    pub fn channel() -> watch::Sender<Self> {
        watch::Sender::new(Self { state: KindState::Starting, objects: BTreeMap::new() })
    }

    /// The server has given an answer that asking again would not change.
    pub fn is_settled(&self) -> bool {
        matches!(self.state, KindState::NotServed | KindState::Listed | KindState::Forbidden(_))
    }
}

/// Waits until one of the kinds has changed, and a moment longer for the changes that come with it.
pub(super) async fn next_batch<T>(kinds: &mut [watch::Receiver<Known<T>>]) {
    let changes = kinds.iter_mut().map(|kind| Box::pin(kind.changed()));
    let (changed, position, _) = futures::future::select_all(changes).await;
    if changed.is_err() {
        return std::future::pending().await;
    }
    kinds[position].mark_changed();
    sleep(BATCH).await;
}

/// Says from memory whether the cluster serves a group's kind.
pub type IsServed = Arc<dyn Fn(&str, &str) -> bool + Send + Sync>;

/// All the watches of one process.
#[derive(Clone)]
pub struct Watches {
    pub(super) client: Client,
    is_served: IsServed,
    /// By group and kind. A kind that is not served has no entry.
    running: Arc<Mutex<BTreeMap<(&'static str, &'static str), Running>>>,
}

struct Running {
    resource: Option<Resource>,
    /// When memory was last known to agree with the server, or else when the watch began.
    confirmed: Instant,
}

#[derive(Deserialize)]
struct Event<'a> {
    r#type: EventType,
    #[serde(borrow)]
    object: &'a RawValue,
}

#[derive(Deserialize, PartialEq)]
#[serde(rename_all = "UPPERCASE")]
enum EventType {
    Added,
    Modified,
    Deleted,
    Bookmark,
    Error,
}

#[derive(Deserialize)]
struct Head {
    metadata: Metadata,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Metadata {
    #[serde(default)]
    namespace: String,
    #[serde(default)]
    name: String,
    #[serde(default)]
    resource_version: String,
}

impl Watches {
    pub fn new(client: Client, is_served: IsServed) -> Self {
        Self { client, is_served, running: Arc::default() }
    }

    pub fn client(&self) -> &Client {
        &self.client
    }

    /// For each kind that is watched, how long ago it was last known to be current.
    pub fn ages(&self) -> Vec<(&'static str, Duration)> {
        lock(&self.running).iter().map(|((_, kind), running)| (*kind, running.confirmed.elapsed())).collect()
    }

    pub(super) fn is_served(&self, group: &str, kind: &str) -> bool {
        (self.is_served)(group, kind)
    }

    /// Where a watched kind is served.
    pub(super) fn resource(&self, group: &'static str, kind: &'static str) -> Option<Resource> {
        lock(&self.running).get(&(group, kind))?.resource.clone()
    }

    /// Keeps `known` current, and never returns. `read` turns an object's JSON into what is kept of it, if anything.
    pub(super) async fn follow<T: PartialEq>(
        &self,
        subject: Subject,
        read: impl Fn(&ObjectKey, &str) -> Option<T>,
        known: &watch::Sender<Known<T>>,
    ) {
        Watch { watches: self, subject, read, known }.run().await;
    }
}

struct Watch<'w, T, R> {
    watches: &'w Watches,
    subject: Subject,
    read: R,
    known: &'w watch::Sender<Known<T>>,
}

impl<T: PartialEq, R: Fn(&ObjectKey, &str) -> Option<T>> Watch<'_, T, R> {
    async fn run(self) {
        let mut logged_cause = None;
        loop {
            self.with_running(|_| {});
            let error = match self.list().await {
                Ok((resource, version)) => {
                    logged_cause = None;
                    self.watch_from(&resource, version).await
                }
                Err(error) => error,
            };
            if self.is_absent(&error) {
                self.wait_until_served().await;
                continue;
            }
            let cause = unreadable(&self.subject, self.with_running(|running| running.resource.clone()), &error);
            let (is_news, pause) = match error {
                ReadError::Expired => (false, TICK),
                // A new CRD is not found until the API server has established it.
                ReadError::NotFound => (false, 2 * TICK),
                // So it answers while its cache for a new kind fills.
                ReadError::Busy => (false, 4 * TICK),
                ReadError::Forbidden(_) => (true, RETRY_FORBIDDEN),
                _ => (true, RETRY),
            };
            if is_news && logged_cause.replace(cause.clone()).as_ref() != Some(&cause) {
                tracing::warn!(kind = self.subject.kind, cause, "cannot watch a kind");
            }
            // Through an outage the known objects stay.
            if matches!(error, ReadError::Forbidden(_)) {
                self.replace(KindState::Forbidden(cause), BTreeMap::new());
            } else if self.known.borrow().state != KindState::Listed {
                self.replace(KindState::Failing(cause), BTreeMap::new());
            }
            sleep(pause).await;
        }
    }

    /// RBAC answers before the server looks for the kind, so only discovery proves that a forbidden kind exists.
    fn is_absent(&self, error: &ReadError) -> bool {
        let may_be_absent = match error {
            ReadError::NotFound => true,
            ReadError::Forbidden(_) => self.subject.resource.is_some(),
            _ => false,
        };
        may_be_absent && !self.watches.is_served(self.subject.group, self.subject.kind)
    }

    async fn wait_until_served(&self) {
        let Subject { group, kind, .. } = self.subject;
        lock(&self.watches.running).remove(&(group, kind));
        self.replace(KindState::NotServed, BTreeMap::new());
        while !self.watches.is_served(group, kind) {
            sleep(TICK).await;
        }
        self.replace(KindState::Loading, BTreeMap::new());
    }

    /// Gives where the kind is served, and the list's resource version.
    async fn list(&self) -> Result<(Resource, String), ReadError> {
        let (client, subject) = (&self.watches.client, &self.subject);
        let resource = match &subject.resource {
            Some(resource) => resource.clone(),
            None => Discovery::start(client).await?.resolve(subject.group, subject.kind, "").await?,
        };
        self.with_running(|running| running.resource = Some(resource.clone()));

        let mut pages =
            Pages::new(client, collection_path(&resource, "")).named(subject.only_name).sized(subject.page_size);
        let mut objects = BTreeMap::new();
        while let Some(items) = pages.next().await? {
            // Reviews run on the same threads, and must not wait for a page.
            block_in_place(|| objects.extend(items.iter().filter_map(|item| self.read_listed(item))));
        }
        self.replace(KindState::Listed, objects);
        self.confirm();
        Ok((resource, pages.resource_version))
    }

    fn read_listed(&self, item: &RawValue) -> Option<(ObjectKey, T)> {
        let key = ObjectKey::of(item)?;
        let object = (self.read)(&key, item.get())?;
        Some((key, object))
    }

    /// Watches until the kind has to be listed again.
    async fn watch_from(&self, resource: &Resource, mut version: String) -> ReadError {
        loop {
            // A server that ends each watch at once must not be asked in a tight loop.
            let (watched, ()) = tokio::join!(self.watch_once(resource, &mut version), sleep(TICK));
            match watched {
                Ok(()) => self.confirm(),
                Err(ReadError::TimedOut) => {
                    tracing::warn!(kind = self.subject.kind, "a watch went silent, so it starts on another connection");
                }
                Err(error) => return error,
            }
        }
    }

    async fn watch_once(&self, resource: &Resource, version: &mut String) -> Result<(), ReadError> {
        let field_selector = self.subject.only_name.map(name_selector);
        let parameters = WatchParams { field_selector, ..WatchParams::default().timeout(WATCH_SECONDS) };
        let request = kube::core::Request::new(collection_path(resource, "")).watch(&parameters, version)?;
        let body = timeout(START_TIMEOUT, self.watches.client.request_stream(request)).await??;
        let mut lines = std::pin::pin!(body.lines());
        while let Some(line) = timeout(MAX_SILENCE, lines.next()).await? {
            let line = line.map_err(|error| ReadError::Failed(format!("the watch broke off: {error}")))?;
            // Reading one of driftgate's own objects holds up reviews less than moving them to another thread does.
            let apply = || self.apply(&line);
            *version = if self.subject.group == UNLOCK_GROUP { apply() } else { block_in_place(apply) }?;
            self.confirm();
        }
        Ok(())
    }

    /// Takes in one event, and gives its resource version.
    fn apply(&self, line: &str) -> Result<String, ReadError> {
        let malformed = |_| ReadError::Failed("the API server sent a malformed event".to_owned());
        let Event { r#type, object } = serde_json::from_str(line).map_err(malformed)?;
        if r#type == EventType::Error {
            return Err(kube::Error::Api(Status::deserialize(object).map_err(malformed)?.boxed()).into());
        }
        let Metadata { namespace, name, resource_version } = Head::deserialize(object).map_err(malformed)?.metadata;
        let key = ObjectKey { namespace, name };
        let next = match r#type {
            EventType::Added | EventType::Modified => (self.read)(&key, object.get()),
            EventType::Deleted => None,
            EventType::Bookmark | EventType::Error => return Ok(resource_version),
        };
        // Most events are status updates that change nothing of what is kept.
        self.known.send_if_modified(|known| {
            let has_changed = known.objects.get(&key) != next.as_ref();
            match next {
                Some(next) if has_changed => drop(known.objects.insert(key, next)),
                Some(_) => {}
                None => drop(known.objects.remove(&key)),
            }
            has_changed
        });
        Ok(resource_version)
    }

    fn replace(&self, state: KindState, objects: BTreeMap<ObjectKey, T>) {
        self.known.send_if_modified(|known| {
            let has_changed = known.state != state || known.objects != objects;
            if has_changed {
                *known = Known { state, objects };
            }
            has_changed
        });
    }

    fn confirm(&self) {
        self.with_running(|running| running.confirmed = Instant::now());
    }

    fn with_running<V>(&self, change: impl FnOnce(&mut Running) -> V) -> V {
        let mut running = lock(&self.watches.running);
        let begun = || Running { resource: None, confirmed: Instant::now() };
        change(running.entry((self.subject.group, self.subject.kind)).or_insert_with(begun))
    }
}

impl ObjectKey {
    pub fn of(object: &RawValue) -> Option<Self> {
        let Metadata { namespace, name, .. } = Head::deserialize(object).ok()?.metadata;
        Some(Self { namespace, name })
    }
}

/// Says why a kind cannot be read, with the RBAC rule if one is missing.
pub(super) fn unreadable(subject: &Subject, resource: Option<Resource>, error: &ReadError) -> String {
    match (error, resource) {
        (ReadError::Forbidden(_), Some(Resource { group, plural, .. })) => {
            let names = subject.only_name.map(|name| format!(", resourceNames: [{name}]")).unwrap_or_default();
            format!(
                "driftgate lacks the right {{apiGroups: [{group:?}], resources: [{plural}]{names}, verbs: [list, watch]}}"
            )
        }
        _ => format!("the objects of the kind {} cannot be read: {error}", subject.kind),
    }
}
