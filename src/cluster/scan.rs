//! Compares every declared object with the cluster, read-only.

use std::collections::{BTreeMap, BTreeSet};

use kube::Client;
use serde::Deserialize;
use serde_json::value::RawValue;

use super::client::{Pages, ReadError};
use super::discovery::{Discovery, collection_path};
use crate::compare::Detail;
use crate::decision::{Inspected, Snapshot, inspect_live};
use crate::object::ObjectId;
use crate::policy::FindingType;
use crate::schema::Resource;

/// With more namespaces than this, one list of all is cheaper than one of each.
const MAX_SEPARATE_LISTS: usize = 3;

#[derive(Debug, Default)]
pub struct ScanReport {
    /// Sorted by object.
    pub findings: Vec<Inspected>,
    pub not_checked: Vec<NotChecked>,
    pub checked: usize,
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct NotChecked {
    /// A kind, or one object.
    pub what: String,
    pub reason: String,
}

impl ScanReport {
    /// How many objects differ from git.
    pub fn drifted(&self) -> usize {
        let drift = self.findings.iter().filter(|found| found.finding.kind.is_drift());
        drift.map(|found| &found.object).collect::<BTreeSet<_>>().len()
    }

    pub fn missing(&self) -> usize {
        self.findings.iter().filter(|found| found.finding.kind == FindingType::Missing).count()
    }
}

/// `progress` hears how many declared objects are done.
pub async fn scan(client: &Client, snapshot: &Snapshot, progress: impl Fn(usize)) -> Result<ScanReport, ReadError> {
    let mut discovery = Discovery::start(client).await?;
    let mut scan = Scan { client, snapshot, progress, done: 0, report: ScanReport::default() };
    let mut by_kind = BTreeMap::<_, BTreeSet<_>>::new();
    for (id, declarations) in snapshot.declared() {
        match declarations.iter().find(|declaration| declaration.manifest.tracked) {
            Some(first) => by_kind.entry((&id.group, &id.kind, &first.manifest.version)).or_default().extend([id]),
            None => scan.advance(1),
        }
    }
    for ((group, kind, version), ids) in by_kind {
        match discovery.resolve(group, kind, version).await {
            Ok(resource) => scan.kind(&resource, ids).await,
            Err(error) => scan.finish(ids, Err(error), None),
        }
    }
    scan.report.findings.sort_by(|one, other| one.object.cmp(&other.object));
    Ok(scan.report)
}

struct Scan<'s, P> {
    client: &'s Client,
    snapshot: &'s Snapshot,
    progress: P,
    done: usize,
    report: ScanReport,
}

type Ids<'s> = BTreeSet<&'s ObjectId>;

#[derive(Deserialize)]
struct Listed {
    metadata: Names,
}

#[derive(Deserialize)]
struct Names {
    name: String,
    #[serde(default)]
    namespace: String,
}

impl<'s, P: Fn(usize)> Scan<'s, P> {
    async fn kind(&mut self, resource: &Resource, mut ids: Ids<'s>) {
        let kind = self.snapshot.catalog().kind(&resource.group, &resource.kind);
        if kind.and_then(|kind| kind.version(&resource.version)).is_none() {
            return self.finish(ids, Err(ReadError::Failed("its schema cannot be had".to_owned())), Some(resource));
        }
        if ids.iter().map(|id| &id.namespace).collect::<BTreeSet<_>>().len() > MAX_SEPARATE_LISTS {
            match self.list(resource, "", &mut ids).await {
                // The user may still have the right in each namespace.
                Err(ReadError::Forbidden(_)) => {}
                listed => return self.finish(ids, listed, Some(resource)),
            }
        }
        let mut by_namespace = BTreeMap::<_, Ids>::new();
        for id in ids {
            by_namespace.entry(&id.namespace).or_default().insert(id);
        }
        for (namespace, mut ids) in by_namespace {
            let listed = self.list(resource, namespace, &mut ids).await;
            self.finish(ids, listed, Some(resource));
        }
    }

    /// Inspects those of `ids` that exist, and takes them out.
    async fn list(&mut self, resource: &Resource, namespace: &str, ids: &mut Ids<'s>) -> Result<(), ReadError> {
        let mut pages = Pages::new(self.client, collection_path(resource, namespace));
        while let Some(items) = pages.next().await? {
            // Reviews run on the same threads, and must not wait for a page.
            tokio::task::block_in_place(|| items.iter().for_each(|item| self.inspect(resource, item, ids)));
            if ids.is_empty() {
                break;
            }
        }
        Ok(())
    }

    fn inspect(&mut self, resource: &Resource, item: &RawValue, ids: &mut Ids<'s>) {
        let Ok(Listed { metadata: Names { name, namespace } }) = Listed::deserialize(item) else { return };
        let id = ObjectId { group: resource.group.clone(), kind: resource.kind.clone(), namespace, name };
        if !ids.remove(&id) {
            return;
        }
        let object = serde_json::from_str(item.get()).map_err(|_| "it nests deeper than 127 levels".to_owned());
        self.record(&id, object.and_then(|object| inspect_live(self.snapshot, &id, Ok((&resource.version, &object)))));
    }

    /// Accounts for the objects that a list did not hold, or that could not be listed.
    fn finish(&mut self, ids: Ids<'s>, listed: Result<(), ReadError>, resource: Option<&Resource>) {
        let absence = match listed {
            Ok(()) => Detail::None,
            Err(ReadError::NotFound) => Detail::KindNotServed,
            Err(error) => {
                self.advance(ids.len());
                return self
                    .report
                    .not_checked
                    .extend(ids.first().map(|id| not_listed(id, ids.len(), &error, resource)));
            }
        };
        for id in ids {
            self.record(id, inspect_live(self.snapshot, id, Err(absence.clone())));
        }
    }

    fn advance(&mut self, count: usize) {
        self.done += count;
        (self.progress)(self.done);
    }

    fn record(&mut self, id: &ObjectId, inspected: Result<Vec<Inspected>, String>) {
        self.advance(1);
        match inspected {
            Ok(findings) => {
                self.report.checked += 1;
                self.report.findings.extend(findings);
            }
            Err(reason) => self.report.not_checked.push(NotChecked { what: id.to_string(), reason }),
        }
    }
}

fn not_listed(id: &ObjectId, count: usize, error: &ReadError, resource: Option<&Resource>) -> NotChecked {
    let rule = match resource.filter(|_| matches!(error, ReadError::Forbidden(_))) {
        Some(Resource { group, plural, .. }) => {
            format!("; it needs the rule {{apiGroups: [{group:?}], resources: [{plural:?}], verbs: [list]}}")
        }
        None => String::new(),
    };
    NotChecked { what: format!("{} ({count} declared)", id.kind), reason: format!("{error}{rule}") }
}
