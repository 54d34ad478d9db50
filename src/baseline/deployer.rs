//! The tool that deployed one object, and its owner as far as this cluster shows it.

use std::fmt;

use serde_json::Value;

use super::ignore::IgnoreRule;
use super::jq::JqError;
use super::owner::{Owner, Owners, Ownership};
use super::record::{NoRecord, Stored};
use super::tool::{Stamped, TOOLS, Tool, mark};
use crate::field::{FieldPath, Pattern};
use crate::json::Json;
use crate::object::ObjectId;
use crate::ownership::ManagedFieldsEntry;

#[derive(Clone, Copy)]
pub struct Deployer<'a> {
    pub tool: &'static Tool,
    id: &'a ObjectId,
    stamp: Option<Stamped<'a>>,
    /// This cluster does not serve the owner's kind, so its ignore rules and its sync status cannot be seen.
    pub is_on_hub: bool,
    ownership: Ownership<'a>,
    /// The tool's settings for the owner, such as Argo CD's `argocd-cm`, or why they cannot be read.
    settings: Result<Option<&'a Owner>, &'a str>,
}

/// How strong a tool's claim to an object is, the weakest first. An object that has moved from one tool to another has
/// both their records, and the stronger claim counts.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Claim {
    OwnerGone,
    WithoutGit,
    Stamped,
    Listed,
}

impl<'a> Deployer<'a> {
    /// The tool that has an entry in the object's `managedFields`, and has stamped or listed it.
    pub(super) fn of(stored: Stored<'a>, owners: &'a Owners) -> Result<Self, NoRecord> {
        let mut best = None;
        let mut reason = NoRecord::NoStamp;
        for tool in TOOLS.iter() {
            let entries = stored.managed.entries().filter(|entry| tool.has_written(entry));
            let Some(written) = entries.map(ManagedFieldsEntry::time).max() else { continue };
            match Self::by(tool, stored.id, stamp_that_counts(tool, stored), owners) {
                Ok(deployer) => {
                    let rank = (deployer.claim(), written);
                    best = best.filter(|(_, best)| *best >= rank).or(Some((deployer, rank)));
                }
                Err(other) => reason = reason.max(other),
            }
        }
        best.map(|(deployer, _)| deployer).ok_or_else(|| reason.max(Self::why_none(stored)))
    }

    fn why_none(stored: Stored<'_>) -> NoRecord {
        if stored.object.has_controller() {
            NoRecord::Controlled
        } else if TOOLS.iter().any(|tool| tool.stamp_on(stored.object).is_some()) {
            NoRecord::NotOwned
        } else {
            NoRecord::NoStamp
        }
    }

    /// The tool whose owner in this cluster lists the object.
    pub(super) fn listing(id: &'a ObjectId, owners: &'a Owners) -> Option<Self> {
        let mut listing = TOOLS.iter().filter(|tool| owners.is_listed_by(tool, id));
        listing.find_map(|tool| Self::by(tool, id, None, owners).ok())
    }

    /// The tool whose owner has deployed the object but does not list it. The object is about to be pruned or rolled
    /// back, or the inventory lags. Its record does not count, but the owner still helps to tell who writes.
    pub(super) fn not_listing(stored: Stored<'a>, owners: &'a Owners) -> Option<Self> {
        for tool in TOOLS.iter().filter(|tool| stored.managed.entries().any(|entry| tool.has_written(entry))) {
            let (id, stamp) = (stored.id, stamp_that_counts(tool, stored));
            if let Ownership::NotListed(Some(owner)) = owners.ownership(tool, id, stamp) {
                let (ownership, settings) = (Ownership::Here(owner), owners.settings(tool, owner));
                return Some(Self { tool, id, stamp, ownership, settings, is_on_hub: false });
            }
        }
        None
    }

    fn by(
        tool: &'static Tool,
        id: &'a ObjectId,
        stamp: Option<Stamped<'a>>,
        owners: &'a Owners,
    ) -> Result<Self, NoRecord> {
        let ownership = owners.ownership(tool, id, stamp);
        let settings = match ownership {
            Ownership::Here(owner) => owners.settings(tool, owner),
            Ownership::NotListed(_) => return Err(NoRecord::NotListed),
            _ if stamp.is_none() => return Err(NoRecord::NoStamp),
            _ => Ok(None),
        };
        Ok(Self { tool, id, stamp, ownership, settings, is_on_hub: !owners.serves_owners_of(tool) })
    }

    fn claim(&self) -> Claim {
        match self.ownership {
            Ownership::Here(owner) if owner.lists(self.id) => Claim::Listed,
            Ownership::Gone => Claim::OwnerGone,
            _ if self.tool.run_by_people => Claim::WithoutGit,
            _ => Claim::Stamped,
        }
    }

    /// `None` unless the owner is in this cluster.
    pub fn owner(&self) -> Option<&'a Owner> {
        if let Ownership::Here(owner) = self.ownership { Some(owner) } else { None }
    }

    /// Whether an inventory in this cluster lists the object.
    pub fn lists_object(&self) -> bool {
        self.owner().is_some_and(|owner| owner.lists(self.id))
    }

    /// Whether the tool is syncing the owner's objects, or removing them. `None` where no sign of that can be seen.
    pub fn is_at_work(&self) -> Option<bool> {
        self.owner()?.at_work
    }

    /// This cluster serves the owner's kind, but the owner does not exist.
    pub fn is_gone(&self) -> bool {
        matches!(self.ownership, Ownership::Gone)
    }

    /// Why the owner or its settings cannot be read, such as a missing right.
    pub fn unreadable(&self) -> Option<&'a str> {
        if let Ownership::Unreadable(cause) = self.ownership { Some(cause) } else { self.settings.err() }
    }

    /// The fields that the owner ignores in any of the object's `versions`, and the error if a rule failed.
    pub fn ignored_fields(&self, versions: [&Json<'_>; 2]) -> (Vec<Pattern>, Option<JqError>) {
        let (mut ignored, mut failure) = (Vec::new(), None);
        for rule in self.ignore_rules(versions[0]) {
            match rule.fields(versions) {
                Ok(fields) => ignored.extend(fields),
                Err(error) => failure = Some(error),
            }
        }
        (ignored, failure)
    }

    /// The field managers whose fields the owner ignores.
    pub fn ignored_managers(&self, object: &Json<'_>) -> Vec<&'a str> {
        self.ignore_rules(object).flat_map(|rule| &rule.managers).map(String::as_str).collect()
    }

    fn ignore_rules(&self, object: &Json<'_>) -> impl Iterator<Item = &'a IgnoreRule> {
        let rules = self.owner().into_iter().chain(self.settings.ok().flatten()).flat_map(|owner| &owner.ignore);
        rules.filter(move |rule| rule.selects(self.id, object))
    }

    /// The place and the value of the stamp, if the write takes it away.
    pub fn stamp_removed_by(&self, stored: &Json<'_>, written: &Json<'_>) -> Option<(FieldPath, Value)> {
        let key = self.stamp?.key;
        let paths = [["metadata", "annotations", key], ["metadata", "labels", key]];
        let path = paths.iter().find(|path| stored.at(*path).as_str().is_some())?;
        mark(written, key).is_none().then(|| (FieldPath::of_fields(path), stored.at(path).to_value()))
    }

    /// The owner's identity. If the owner is not in this cluster, it is only what the stamp tells.
    pub fn owner_id(&self) -> ObjectId {
        if let Some(owner) = self.owner() {
            return owner.id.clone();
        }
        let (group, kind) =
            self.tool.owners.first().map(|spec| (spec.api_group.clone(), spec.kind.clone())).unwrap_or_default();
        let (namespace, name) =
            self.stamp.map(|stamp| (stamp.namespace.unwrap_or_default(), stamp.name)).unwrap_or_default();
        ObjectId { group, kind, namespace: namespace.into(), name: name.into() }
    }

    /// The revision that the tool last deployed.
    pub fn revision(&self) -> Option<&'a str> {
        self.owner().and_then(|owner| owner.revision.as_deref()).or(self.stamp.and_then(|stamp| stamp.revision))
    }
}

/// Anyone may add a stamp. So if there are several, one that the tool owns in `managedFields` comes first.
fn stamp_that_counts<'a>(tool: &'static Tool, stored: Stored<'a>) -> Option<Stamped<'a>> {
    let mut stamps = tool.stamps_on(stored.object).peekable();
    let first = stamps.next()?;
    if stamps.peek().is_none() {
        return Some(first);
    }
    let is_own = |stamp: &Stamped<'_>| {
        stored.managed.entries().any(|entry| tool.has_written(entry) && entry.owns_mark(stamp.key))
    };
    std::iter::once(first).chain(stamps).find(is_own).or(Some(first))
}

/// `Argo CD Application argocd/shop (https://git.example/ops, apps/shop, 3f2a1c0)`
impl fmt::Display for Deployer<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.tool.name, self.owner_id().to_string().trim_start())?;
        let repository = self.owner().and_then(|owner| owner.repository.as_deref());
        let path = self.owner().and_then(|owner| owner.path.as_deref()).or(self.stamp.and_then(|stamp| stamp.path));
        let known: Vec<_> = [repository, path, self.revision().map(shortened)].into_iter().flatten().collect();
        if known.is_empty() { Ok(()) } else { write!(f, " ({})", known.join(", ")) }
    }
}

/// Cuts a whole commit hash at the end of a revision to seven digits, as in `main@sha1:3f2a1c0`.
fn shortened(revision: &str) -> &str {
    let hash_start = revision.trim_end_matches(|c: char| c.is_ascii_hexdigit()).len();
    if revision.len() - hash_start >= 40 { &revision[..hash_start + 7] } else { revision }
}
