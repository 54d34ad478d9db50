//! The applier's record: what a stored object itself shows of what git declared when it was last deployed.

use std::borrow::Cow;

use super::tool::{Tool, mark};
use crate::json::{Arena, Json};
use crate::object::{ObjectId, split_api_version};
use crate::ownership::{FieldSet, IsAtomic, ManagedFields, ManagedFieldsEntry};

const LAST_APPLIED: &str = "kubectl.kubernetes.io/last-applied-configuration";

/// An object as the API server holds it.
#[derive(Clone, Copy)]
pub struct Stored<'a> {
    pub id: &'a ObjectId,
    pub object: &'a Json<'a>,
    pub managed: &'a ManagedFields<'a>,
}

#[derive(Clone, Copy)]
pub struct Record<'a> {
    tool: &'static Tool,
    stored: Stored<'a>,
}

/// What a source or a record says that an object should hold.
#[derive(Clone)]
pub struct Expected<'a> {
    pub content: Json<'a>,
    /// The version of the kind in which it is written.
    pub version: String,
    pub form: Form,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Form {
    /// A source's manifest.
    Declared,
    /// The manifest itself, from a client-side apply.
    LastApplied,
    /// The stored values of the fields that a server-side apply owns.
    AppliedFields,
    /// The stored values of the fields that a create or an update owns. They include the server's defaults.
    UpdatedFields,
}

impl Form {
    /// Whether it keeps git's values even for the fields that someone else has changed since.
    pub fn has_values(self) -> bool {
        matches!(self, Self::Declared | Self::LastApplied)
    }
}

/// Why an object has no record. If several reasons apply, the one that comes later in this enum is reported.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum NoRecord {
    NoStamp,
    /// It has a tool's stamp, but that tool owns none of its fields: it is a copy, or `managedFields` was reset.
    NotOwned,
    /// A controller made it, so any stamp on it is a copy.
    Controlled,
    NotListed,
    LeftAlone,
}

impl NoRecord {
    /// As JSON output and the metrics name it.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::NoStamp => "no-stamp",
            Self::NotOwned => "not-owned",
            Self::Controlled => "controlled",
            Self::NotListed => "not-listed",
            Self::LeftAlone => "left-alone",
        }
    }

    /// The words that follow a count, as in "3 objects that a controller made".
    pub fn explained(self) -> &'static str {
        match self {
            Self::NoStamp => "with no GitOps tool's stamp",
            Self::NotOwned => "with a stamp, but no field that the tool owns (a copy, or managedFields was reset)",
            Self::Controlled => "that a controller made",
            Self::NotListed => "that their owner does not list",
            Self::LeftAlone => "that the tool is told to leave alone",
        }
    }
}

impl<'a> Record<'a> {
    /// A mark such as Flux's `reconcile: disabled` exempts the object only if the tool applied it, and not a person.
    pub(super) fn new(tool: &'static Tool, stored: Stored<'a>, is_atomic: IsAtomic<'_>) -> Result<Self, NoRecord> {
        let record = Self { tool, stored };
        let is_left_alone =
            tool.leaves_alone(stored.object) && tool.leaves_alone(&record.read(is_atomic, &Arena::new()).content);
        if is_left_alone { Err(NoRecord::LeftAlone) } else { Ok(record) }
    }

    pub fn read(self, is_atomic: IsAtomic<'_>, arena: &'a Arena) -> Expected<'a> {
        if let Some(content) = self.last_applied().and_then(|text| Json::parse(text, arena)) {
            let version = split_api_version(content.at(&["apiVersion"]).as_str().unwrap_or_default()).1.to_owned();
            return Expected { content, version, form: Form::LastApplied };
        }
        let mut content = self.fields().extract(self.stored.object, is_atomic);
        // No manager owns `metadata.name`, but a Namespace's label `kubernetes.io/metadata.name` is computed from it.
        if self.stored.id.is_namespace() {
            content.set(&["metadata", "name"], Json::Text(self.stored.id.name.as_str().into()));
        }
        let form = if self.is_applied() { Form::AppliedFields } else { Form::UpdatedFields };
        Expected {
            content,
            version: self.latest_entry().map(|entry| entry.version().to_owned()).unwrap_or_default(),
            form,
        }
    }

    /// A person's `kubectl apply` overwrites the annotation, so it counts only while the applier owns it.
    fn last_applied(self) -> Option<&'a str> {
        let is_owned = || self.entries().any(|entry| entry.owns_mark(LAST_APPLIED));
        mark(self.stored.object, LAST_APPLIED).filter(|_| !self.entries().any(|entry| entry.is_apply()) && is_owned())
    }

    /// The entry that gets a repaired field back. An Apply entry is preferred, since only an apply can conflict.
    pub fn main_entry(self) -> Option<&'a ManagedFieldsEntry<'a>> {
        self.entries().max_by_key(|entry| (entry.is_apply(), entry.time()))
    }

    fn latest_entry(self) -> Option<&'a ManagedFieldsEntry<'a>> {
        self.entries().max_by_key(|entry| entry.time())
    }

    fn is_applied(self) -> bool {
        self.entries().all(ManagedFieldsEntry::is_apply)
    }

    /// The tool's entries. One that applies, and corrects drift by an update, has two, as Flux's helm-controller does.
    fn entries(self) -> impl Iterator<Item = &'a ManagedFieldsEntry<'a>> {
        self.stored.managed.entries().filter(move |entry| self.tool.has_written(entry))
    }

    pub(super) fn fields(self) -> Cow<'a, FieldSet> {
        let sets = self.entries().map(|entry| Cow::Borrowed(entry.fields()));
        sets.reduce(|all, set| Cow::Owned(all.union(&set))).unwrap_or_default()
    }

    /// Whether a write removes the applier's entry from `managedFields`, or edits it so that some fields have no owner.
    /// A field that only moves to the writer does not count: a forced apply can take one without changing it.
    pub fn is_erased_by(self, written: &Json<'_>, managed: &ManagedFields<'_>, is_atomic: IsAtomic<'_>) -> bool {
        let Stored { object, managed: before, .. } = self.stored;
        if !managed.entries().any(|entry| self.tool.has_written(entry)) {
            return self.is_applied() || !managed.has_merged_entries_of(before);
        }
        if written != object {
            return false;
        }
        let owned = managed.all_fields();
        owned.union(&self.fields()).extract(object, is_atomic) != owned.extract(object, is_atomic)
    }
}
