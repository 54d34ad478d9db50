//! The objects that say what a GitOps tool deploys, such as an Argo CD Application or a Flux Kustomization.

use std::collections::BTreeMap;
use std::fmt;
use std::hash::{BuildHasher, Hash, Hasher};
use std::sync::Arc;

use foldhash::HashMap;
use serde::Deserialize;
use serde_json::Value;

use super::ignore::IgnoreRule;
use super::index::{Index, Key, Subject};
use super::inventory::{Inventory, ObjectState};
use super::jq::JqError;
use super::target::Target;
use super::tool::{OwnerSpec, Stamped, TOOLS, Tool};
use crate::field::Pattern;
use crate::json::Json;
use crate::object::ObjectId;
use crate::schema::Catalog;

/// What the jq program in a tool's file extracts from an owner. All else is dropped, so that thousands fit in memory.
#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
pub struct Owner {
    #[serde(skip)]
    pub id: ObjectId,
    /// The name and namespace by which stamps know it, where those are not its own.
    stamped_name: Option<String>,
    stamped_namespace: Option<String>,
    /// It reaches its cluster by a name, a URL or a kubeconfig, which may or may not lead to this one.
    may_be_elsewhere: bool,
    pub suspended: bool,
    /// Whether the tool is syncing its objects, or removing them. `None` if the tool shows no sign of that.
    pub at_work: Option<bool>,
    /// The user as whom the tool applies its objects.
    pub account: Option<String>,
    pub repository: Option<String>,
    pub path: Option<String>,
    pub revision: Option<String>,
    /// `None` if it keeps none, or has none yet.
    inventory: Option<Inventory>,
    may_be_absent: Vec<Target>,
    pub(super) ignore: Vec<IgnoreRule>,
    /// The namespace of the tool's settings for this owner, such as Argo CD's `argocd-cm`.
    pub(super) settings_namespace: Option<String>,
    /// A hash of what was extracted. It tells a change that matters from any other update to the owner.
    #[serde(skip)]
    pub digest: u64,
    /// Computed once, since the index is built again whenever any owner changes.
    #[serde(skip)]
    keys: Box<[Key]>,
}

impl Owner {
    pub fn lists(&self, id: &ObjectId) -> bool {
        matches!(self.state_of(id), Some(ObjectState::Deployed | ObjectState::OutOfSync))
    }

    /// Whether the tool itself says that the object differs from git.
    pub fn calls_out_of_sync(&self, id: &ObjectId) -> bool {
        self.state_of(id) == Some(ObjectState::OutOfSync)
    }

    /// Whether the object may be deleted, although it may not be changed.
    pub fn lets_be_absent(&self, id: &ObjectId) -> bool {
        self.may_be_absent.iter().any(|target| target.selects(id, &Json::Null))
    }

    /// The fields that its rules name in the object.
    pub fn ignored_fields(&self, id: &ObjectId, object: &Json<'_>) -> Result<Vec<Pattern>, JqError> {
        let mut ignored = Vec::new();
        for rule in self.ignore.iter().filter(|rule| rule.selects(id, object)) {
            ignored.extend(rule.fields([object])?);
        }
        Ok(ignored)
    }

    fn state_of(&self, id: &ObjectId) -> Option<ObjectState> {
        self.inventory.as_ref()?.state_of(id)
    }

    /// The objects that must exist in its cluster.
    fn expected<'a>(&'a self, catalog: &'a Catalog) -> impl Iterator<Item = ObjectId> {
        let listed = self.inventory.iter().flat_map(Inventory::objects);
        listed.map(|id| super::scoped(id, "", catalog)).filter(|id| !self.lets_be_absent(id))
    }

    fn name_in_stamps(&self) -> (&str, &str) {
        let namespace = self.stamped_namespace.as_ref().unwrap_or(&self.id.namespace);
        (namespace, self.stamped_name.as_ref().unwrap_or(&self.id.name))
    }

    fn is_named(&self, namespace: Option<&str>, name: &str) -> bool {
        let (own_namespace, own_name) = self.name_in_stamps();
        name == own_name && namespace.is_none_or(|namespace| namespace == own_namespace)
    }

    fn index_keys(&self) -> Box<[Key]> {
        let (namespace, name) = self.name_in_stamps();
        let mut keys = vec![Key::new(Subject::Stamp(name), namespace)];
        for id in self.inventory.iter().flat_map(Inventory::objects) {
            keys.push(Key::new(Subject::AnyObject, &id.namespace));
            keys.push(Key::new(Subject::Kind { group: &id.group, kind: &id.kind }, ""));
            // An owner that may deploy to another cluster is never found by an object's name, only by its stamp.
            if !self.may_be_elsewhere {
                keys.push(Key::new(subject_of(&id), &id.namespace));
            }
        }
        keys.sort_unstable();
        keys.dedup();
        keys.as_slice().into()
    }
}

fn subject_of(id: &ObjectId) -> Subject<'_> {
    Subject::Object { group: &id.group, kind: &id.kind, name: &id.name }
}

impl Hash for Owner {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        self.digest.hash(hasher);
    }
}

/// `Application argocd/shop`
impl fmt::Display for Owner {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.id.fmt(f)
    }
}

/// One kind to watch.
#[derive(Clone, Copy)]
pub struct OwnerKind(&'static OwnerSpec);

pub fn owner_kinds() -> impl Iterator<Item = OwnerKind> {
    TOOLS.iter().flat_map(|tool| &tool.owners).map(OwnerKind)
}

impl OwnerKind {
    pub fn of(id: &ObjectId) -> Option<Self> {
        owner_kinds().find(|kind| kind.group() == id.group && kind.kind() == id.kind)
    }

    pub fn group(self) -> &'static str {
        &self.0.api_group
    }

    pub fn kind(self) -> &'static str {
        &self.0.kind
    }

    /// The name to watch, if only objects of one name matter, such as `argocd-cm`.
    pub fn only_name(self) -> Option<&'static str> {
        self.0.settings_name.as_deref()
    }

    /// `Ok(None)` if the object surely deploys to another cluster.
    pub fn read(self, object: &Value) -> Result<Option<Owner>, Box<dyn std::error::Error + Send + Sync>> {
        let Some(summary) = self.0.read.run(object)?.pop() else { return Ok(None) };
        let is_being_removed = !object["metadata"]["deletionTimestamp"].is_null();
        let hasher = foldhash::quality::FixedState::default();
        let digest = hasher.hash_one((&summary, is_being_removed));
        let id = ObjectId { group: self.group().to_owned(), kind: self.kind().to_owned(), ..ObjectId::of(object) };
        let mut owner = Owner { id, digest, ..serde_json::from_value(summary)? };
        if is_being_removed {
            owner.at_work = Some(true);
        }
        owner.keys = owner.index_keys();
        Ok(Some(owner))
    }
}

/// What is known of the owners of one kind that the cluster serves.
#[derive(Debug, Clone)]
pub enum OwnersOfKind {
    Listed(IndexedOwners),
    /// With the cause, such as a missing right.
    Unreadable(String),
}

#[derive(Debug, Clone)]
pub struct IndexedOwners {
    owners: Arc<[Arc<Owner>]>,
    index: Arc<Index>,
    /// Owners that were read again since the index was built. `None` is one that is gone.
    read_again: BTreeMap<ObjectId, Option<Arc<Owner>>>,
}

impl IndexedOwners {
    /// The owners at these positions, and all that were read again.
    fn at(&self, positions: impl Iterator<Item = usize>) -> Vec<&Owner> {
        let indexed = positions.map(|position| &self.owners[position]);
        let current = indexed.filter(|owner| !self.read_again.contains_key(&owner.id));
        current.chain(self.read_again.values().flatten()).map(Arc::as_ref).collect()
    }
}

impl FromIterator<Arc<Owner>> for OwnersOfKind {
    fn from_iter<I: IntoIterator<Item = Arc<Owner>>>(owners: I) -> Self {
        let owners: Arc<[_]> = owners.into_iter().collect();
        let index = Arc::new(Index::new(owners.iter().map(|owner| &*owner.keys)));
        Self::Listed(IndexedOwners { owners, index, read_again: BTreeMap::new() })
    }
}

impl OwnersOfKind {
    fn listed(&self) -> Option<&IndexedOwners> {
        if let Self::Listed(listed) = self { Some(listed) } else { None }
    }

    fn unreadable(&self) -> Option<&str> {
        if let Self::Unreadable(cause) = self { Some(cause) } else { None }
    }

    /// Every owner with this key, and possibly others, which the caller must filter out.
    fn candidates(&self, subject: Subject<'_>, namespace: Option<&str>) -> Vec<&Owner> {
        self.listed().map(|listed| listed.at(listed.index.find(subject, namespace))).unwrap_or_default()
    }

    fn named(&self, namespace: Option<&str>, name: &str) -> Vec<&Owner> {
        let mut named = self.candidates(Subject::Stamp(name), namespace);
        named.retain(|owner| owner.is_named(namespace, name));
        named
    }

    /// An owner that surely deploys to this cluster and lists the object.
    fn listing(&self, id: &ObjectId) -> Option<&Owner> {
        let namespace = Some(id.namespace.as_str()).filter(|namespace| !namespace.is_empty());
        let candidates = self.candidates(subject_of(id), namespace);
        candidates.into_iter().find(|owner| !owner.may_be_elsewhere && owner.lists(id))
    }
}

/// What takes other objects along when it is deleted.
#[derive(Debug, Clone, Copy)]
pub enum Container<'a> {
    Namespace(&'a str),
    Crd { group: &'a str, kind: &'a str },
}

impl<'a> Container<'a> {
    pub fn of(id: &'a ObjectId, object: &'a Json<'a>) -> Option<Self> {
        if id.is_crd() {
            let (group, kind) = (object.at(&["spec", "group"]), object.at(&["spec", "names", "kind"]));
            return Some(Self::Crd { group: group.as_str()?, kind: kind.as_str()? });
        }
        id.is_namespace().then_some(Self::Namespace(&id.name))
    }

    pub fn holds(self, id: &ObjectId) -> bool {
        match self {
            Self::Namespace(name) => id.namespace == name,
            Self::Crd { group, kind } => id.group == group && id.kind == kind,
        }
    }
}

/// The owners in this cluster.
#[derive(Debug, Clone, Default)]
pub struct Owners {
    /// A kind that the cluster does not serve has no entry.
    by_kind: HashMap<(&'static str, &'static str), Arc<OwnersOfKind>>,
    /// Owners that might have deployed elsewhere, but whose objects were found here.
    found_here: Vec<ObjectId>,
}

/// What this cluster knows of the owner of one object.
#[derive(Clone, Copy)]
pub(super) enum Ownership<'a> {
    Here(&'a Owner),
    /// The stamp names this owner, which does not list the object. `None` if the stamp was copied from another object.
    NotListed(Option<&'a Owner>),
    /// The owner's kind is not served, so the owner is in another cluster.
    OnHub,
    Gone,
    Unreadable(&'a str),
}

impl Owners {
    pub fn set(&mut self, kind: OwnerKind, owners: Option<OwnersOfKind>) {
        match owners {
            Some(owners) => self.by_kind.insert((kind.group(), kind.kind()), Arc::new(owners)),
            None => self.by_kind.remove(&(kind.group(), kind.kind())),
        };
    }

    /// A copy in which one owner is replaced by `fresh`, or is gone if that is `None`. The index is not rebuilt.
    pub fn with_owner(&self, id: &ObjectId, fresh: Option<Arc<Owner>>) -> Self {
        let mut owners = self.clone();
        let of_kind = OwnerKind::of(id).and_then(|kind| owners.by_kind.get_mut(&(kind.group(), kind.kind())));
        if let Some(OwnersOfKind::Listed(listed)) = of_kind.map(Arc::make_mut) {
            listed.read_again.insert(id.clone(), fresh);
        }
        owners
    }

    /// Every owner that can be read.
    pub fn all(&self) -> impl Iterator<Item = &Owner> {
        let listed = self.of_every_tool().filter_map(OwnersOfKind::listed);
        listed.flat_map(|listed| listed.at(0..listed.owners.len()))
    }

    /// For each kind of owner that cannot be read, why not.
    pub fn unreadable(&self) -> impl Iterator<Item = &str> {
        self.by_kind.values().filter_map(|owners| owners.unreadable())
    }

    /// Every object that must exist in this cluster, with the owner that lists it.
    pub fn expected<'a>(&'a self, catalog: &'a Catalog) -> impl Iterator<Item = (ObjectId, &'a Owner)> {
        let here = self.all().filter(|owner| self.is_here(owner));
        here.flat_map(move |owner| owner.expected(catalog).map(move |id| (id, owner)))
    }

    /// The expected objects that deleting a Namespace or a CRD would take along.
    pub fn expected_in(&self, container: Container<'_>, catalog: &Catalog) -> Vec<(ObjectId, &Owner)> {
        self.listed_in(container, catalog, |owner| self.is_here(owner))
    }

    /// Like [`Self::expected_in`], for the owners that may deploy to another cluster. See [`Self::notice_object`].
    pub fn perhaps_in(&self, container: Container<'_>, catalog: &Catalog) -> Vec<(ObjectId, &Owner)> {
        self.listed_in(container, catalog, |owner| !self.is_here(owner))
    }

    /// The owner in this cluster that deploys a stored object, by any tool.
    pub fn owner_of(&self, id: &ObjectId, object: &Json<'_>) -> Option<&Owner> {
        let here = TOOLS.iter().filter_map(|tool| match self.ownership(tool, id, tool.stamp_on(object)) {
            Ownership::Here(owner) => Some(owner),
            _ => None,
        });
        here.min_by_key(|owner| !owner.lists(id))
    }

    /// An owner deploys to this cluster if it lists an object that is stored here and carries its stamp.
    pub fn notice_object(&mut self, id: &ObjectId, object: &Json<'_>) {
        let found = self.owner_of(id, object).filter(|owner| !self.is_here(owner)).map(|owner| owner.id.clone());
        self.found_here.extend(found);
    }

    fn is_here(&self, owner: &Owner) -> bool {
        !owner.may_be_elsewhere || self.found_here.contains(&owner.id)
    }

    fn listed_in(
        &self,
        container: Container<'_>,
        catalog: &Catalog,
        counts: impl Fn(&Owner) -> bool,
    ) -> Vec<(ObjectId, &Owner)> {
        let (subject, namespace) = match container {
            Container::Namespace(name) => (Subject::AnyObject, name),
            Container::Crd { group, kind } => (Subject::Kind { group, kind }, ""),
        };
        let mut held = Vec::new();
        for owner in self.of_every_tool().flat_map(|owners| owners.candidates(subject, Some(namespace))) {
            if counts(owner) {
                held.extend(owner.expected(catalog).filter(|id| container.holds(id)).map(|id| (id, owner)));
            }
        }
        held
    }

    pub(super) fn ownership(&self, tool: &'static Tool, id: &ObjectId, stamp: Option<Stamped<'_>>) -> Ownership<'_> {
        let is_copy = stamp.is_some_and(|stamp| stamp.names_another_object(id));
        let stamped = stamp.filter(|_| !is_copy).map(|stamp| self.named_by(tool, id, stamp)).unwrap_or_default();
        let listing = stamped.iter().copied().find(|owner| owner.lists(id));
        let without_inventory = || stamped.iter().copied().find(|owner| owner.inventory.is_none());
        // The object may have moved to another owner, or be of a kind that the tool does not stamp.
        let any_listing = || self.of(tool).find_map(|(_, owners)| owners.listing(id));
        if let Some(owner) = listing.or_else(without_inventory).or_else(any_listing) {
            Ownership::Here(owner)
        } else if is_copy || !stamped.is_empty() {
            Ownership::NotListed(stamped.first().copied())
        } else if let Some(cause) = self.of(tool).find_map(|(_, owners)| owners.unreadable()) {
            Ownership::Unreadable(cause)
        } else if self.serves_owners_of(tool) {
            Ownership::Gone
        } else {
            Ownership::OnHub
        }
    }

    fn named_by(&self, tool: &'static Tool, id: &ObjectId, stamp: Stamped<'_>) -> Vec<&Owner> {
        let required = self.of(tool).filter(|(spec, _)| !spec.optional);
        let mut named: Vec<_> = required.flat_map(|(_, owners)| owners.named(stamp.namespace, stamp.name)).collect();
        // An owner that may deploy to another cluster counts only if its inventory has the object. Otherwise it may
        // just share its name with the real owner.
        named.retain(|owner| !owner.may_be_elsewhere || owner.state_of(id).is_some());
        named
    }

    pub(super) fn is_listed_by(&self, tool: &'static Tool, id: &ObjectId) -> bool {
        self.of(tool).any(|(_, owners)| owners.listing(id).is_some())
    }

    pub(super) fn serves_owners_of(&self, tool: &'static Tool) -> bool {
        self.of(tool).any(|(spec, _)| !spec.optional)
    }

    /// The tool's settings for the owner, or why they cannot be read.
    pub(super) fn settings(&self, tool: &'static Tool, owner: &Owner) -> Result<Option<&Owner>, &str> {
        let Some((name, settings)) = self.kinds(tool).find_map(|(spec, all)| Some((spec.settings_name.as_ref()?, all)))
        else {
            return Ok(None);
        };
        settings.unreadable().map_or(Ok(()), Err)?;
        Ok(owner.settings_namespace.as_deref().and_then(|namespace| settings.named(Some(namespace), name).pop()))
    }

    fn kinds(&self, tool: &'static Tool) -> impl Iterator<Item = (&'static OwnerSpec, &OwnersOfKind)> {
        tool.owners.iter().filter_map(|spec| Some((spec, self.by_kind.get(&(&*spec.api_group, &*spec.kind))?.as_ref())))
    }

    fn of(&self, tool: &'static Tool) -> impl Iterator<Item = (&'static OwnerSpec, &OwnersOfKind)> {
        self.kinds(tool).filter(|(spec, _)| spec.settings_name.is_none())
    }

    fn of_every_tool(&self) -> impl Iterator<Item = &OwnersOfKind> {
        TOOLS.iter().flat_map(|tool| self.of(tool)).map(|(_, owners)| owners)
    }
}

#[cfg(test)]
mod tests;
