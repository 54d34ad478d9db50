//! All that one verdict is about: an object, what it is held to, who writes, and the rules for both.

use std::time::SystemTime;

use json_patch::jsonptr::Pointer;

use super::{Phase, Request, Snapshot, writer};
use crate::baseline::{Baseline, Known, Stored, is_pages_manager};
use crate::json::{Arena, Content, Json};
use crate::normalize::{Normalized, Normalizer};
use crate::object::{ObjectId, is_secret};
use crate::ownership::{ManagedFields, ManagedFieldsEntry, Owned};
use crate::policy::{Mode, Operation, Records, Rules, Subject, Unlock, Writer};
use crate::schema::{Kind, Version};

/// Room for the parsed manifest of a usual Deployment.
const USUAL_TREE_BYTES: usize = 6 << 10;

pub(super) struct Case<'a> {
    pub target: Target<'a>,
    pub baseline: Baseline<'a>,
    /// `None` in a create. A scan has none either, so that every difference is new.
    pub stored: Option<&'a Object<'a>>,
    /// `None` in a delete. For a scan it is the object in the cluster.
    pub written: Option<&'a Object<'a>>,
    /// `None` in a scan.
    pub write: Option<Write<'a>>,
    pub rules: Rules<'a>,
    /// For git's values, once they are parsed.
    pub arena: Arena,
}

/// An object's identity and schema, in one snapshot.
#[derive(Clone, Copy)]
pub(super) struct Target<'a> {
    pub snapshot: &'a Snapshot,
    pub id: &'a ObjectId,
    /// The version of the kind in which the object is given.
    pub version: &'a str,
    pub kind: Option<&'a Kind>,
}

pub(super) struct Object<'a> {
    pub json: Json<'a>,
    pub managed: ManagedFields<'a>,
}

#[derive(Clone, Copy)]
pub(super) struct Write<'a> {
    pub request: &'a Request<'a>,
    pub phase: Phase,
    pub writer: Writer,
    /// `None` if neither the request nor `managedFields` shows it.
    pub manager: Option<&'a str>,
    pub unlock: Option<&'a Unlock>,
}

impl<'a> Object<'a> {
    pub fn new(content: &'a Content<'a>) -> Self {
        Self { json: content.json.clone(), managed: ManagedFields::new(&content.managed_fields) }
    }
}

impl<'a> Case<'a> {
    pub fn of_write(
        target: Target<'a>,
        request: &'a Request<'a>,
        phase: Phase,
        [stored, written]: [Option<&'a Object<'a>>; 2],
    ) -> Self {
        let baseline = target.baseline(stored);
        let manager = request.field_manager.or_else(|| writer::manager_in_managed_fields(stored, written?));
        let writer = writer::identify(target.snapshot, &baseline, request, manager);
        let unlock = target.snapshot.unlocks().covering(target.id, SystemTime::now());
        let (user, is_dry_run) = (Some(&request.user_info), request.is_dry_run);
        let subject = Subject { user, manager, is_dry_run, ..target.subject(&baseline, request.operation) };
        let write = Some(Write { request, phase, writer, manager, unlock });
        Self {
            target,
            baseline,
            stored,
            written,
            write,
            rules: target.snapshot.policy.rules(&subject),
            arena: Arena::with_capacity(USUAL_TREE_BYTES),
        }
    }

    /// A scan has no user, so rules are matched for one field `manager` at a time. `None` selects a create's rules.
    pub fn of_scan(
        target: Target<'a>,
        baseline: Baseline<'a>,
        live: Option<&'a Object<'a>>,
        manager: Option<&str>,
    ) -> Self {
        let operation = if manager.is_some() { Operation::Update } else { Operation::Create };
        let rules = target.snapshot.policy.rules(&Subject { manager, ..target.subject(&baseline, operation) });
        Self {
            target,
            baseline,
            stored: None,
            written: live,
            write: None,
            rules,
            arena: Arena::with_capacity(USUAL_TREE_BYTES),
        }
    }

    pub fn writer(&self) -> Option<Writer> {
        self.write.map(|write| write.writer)
    }

    pub fn is_mutation(&self) -> bool {
        self.write.is_some_and(|write| write.phase == Phase::Mutate)
    }

    pub fn mode(&self) -> Mode {
        if self.writer() == Some(Writer::BreakGlass) { Mode::Audit } else { self.rules.mode() }
    }

    /// The object as it is written, or else as it is deleted.
    pub fn object(&self) -> &'a Json<'a> {
        self.written.or(self.stored).map_or(&Json::Null, |object| &object.json)
    }

    /// The `managedFields` entries that own a field of the stored or the written object. The latest comes first.
    pub fn owners(&self, object: &'a Object<'a>, pointer: &Pointer) -> Vec<&'a ManagedFieldsEntry<'a>> {
        object.managed.owners(&object.json, pointer, &self.target.is_atomic())
    }

    pub fn owns(&self, entry: &ManagedFieldsEntry<'_>, object: &Object<'_>, pointer: &Pointer) -> Option<Owned> {
        entry.fields().owns(&object.json, pointer, &self.target.is_atomic())
    }

    /// The object is a Secret, or its manifest is kept inside one.
    pub fn is_confidential(&self) -> bool {
        let declarations = self.target.snapshot.declarations(self.target.id);
        is_secret(self.target.id) || declarations.iter().any(|declaration| declaration.manifest.confidential)
    }

    /// Whether the write's zeros may come from a Go client's round trip. Never for a `Scale`: `--replicas=0` is meant.
    pub fn may_be_go_client(&self) -> bool {
        let (writers, write) =
            (&self.target.snapshot.policy.writers, self.write.filter(|write| !write.request.is_scale()));
        write.is_some_and(|write| writers.may_be_go_client(Some(&write.request.user_info), write.manager))
    }

    /// Whether a service account or a platform's user writes, even with `kubectl`. A tool's web UI does not count.
    pub fn is_by_program(&self) -> bool {
        let writers = &self.target.snapshot.policy.writers;
        self.write.is_some_and(|write| {
            writers.is_controller(&write.request.user_info.username) && !write.manager.is_some_and(is_pages_manager)
        })
    }

    /// An object in a version that is no longer served is read by the schema of the target's version. If the target's
    /// version has no schema, none is used for any version, so that all are read alike.
    pub fn normalize<'n>(&'n self, object: &'n Json<'n>, version: &str, leaves_defaults_open: bool) -> Normalized<'n> {
        let Target { snapshot, kind, .. } = self.target;
        let normalizer = Normalizer {
            version: self.target.schema().map(|used| kind.and_then(|kind| kind.version(version)).unwrap_or(used)),
            is_custom: self.target.is_custom(),
            facts: self.rules.facts(),
            type_facts: &snapshot.policy.type_facts,
            leaves_defaults_open,
        };
        normalizer.normalize(object)
    }
}

impl<'a> Target<'a> {
    pub fn new(snapshot: &'a Snapshot, id: &'a ObjectId, version: &'a str) -> Self {
        Self { snapshot, id, version, kind: snapshot.catalog().kind(&id.group, &id.kind) }
    }

    pub fn baseline(self, stored: Option<&'a Object<'a>>) -> Baseline<'a> {
        let Self { snapshot, id, .. } = self;
        let declarations = snapshot.declarations(id);
        let known = Known {
            id,
            declarations,
            is_stale: !declarations.is_empty() && declarations.iter().all(|declaration| snapshot.is_stale(declaration)),
            uses_records: snapshot.config().records() != Records::Off,
            owners: snapshot.owners(),
            remembered: snapshot.remembered(id),
        };
        let stored = stored.map(|stored| Stored { id, object: &stored.json, managed: &stored.managed });
        Baseline::new(&known, stored, &self.is_atomic())
    }

    fn subject(self, baseline: &Baseline<'_>, operation: Operation) -> Subject<'a> {
        let (id, is_custom, tool) =
            (self.id, self.is_custom(), baseline.owner.map(|deployer| deployer.tool.id.as_str()));
        Subject { id, is_custom, operation, is_dry_run: false, tool, user: None, manager: None }
    }

    pub fn is_custom(self) -> bool {
        self.kind.is_none_or(|kind| kind.custom)
    }

    pub fn schema(self) -> Option<&'a Version> {
        self.kind?.version(self.version)
    }

    /// Tells whether a map or list has one owner as a whole. With no schema, every one is taken to be atomic.
    pub fn is_atomic(self) -> impl Fn(&[Option<&str>], &Json<'_>) -> bool + use<'a> {
        let schema = self.schema();
        // A `managedFields` entry follows its own API version, and an HPA's `scaleTargetRef` is atomic in only one.
        let versions = self.kind.filter(|kind| kind.converts).map_or(&[][..], |kind| &kind.versions);
        move |path, value| match value {
            Json::Map(_) if versions.len() > 1 => versions.iter().any(|version| version.is_atomic(path, value)),
            _ => schema.is_none_or(|schema| schema.is_atomic(path, value)),
        }
    }

    /// Whether an object in `version` can be compared field by field with one in the target's version.
    pub fn is_comparable(self, version: &str) -> bool {
        !self.kind.is_some_and(|kind| kind.differs_in_shape(version, self.version))
    }

    /// Whether these entries show every field's owner. One from a version with other field paths would hide some.
    pub fn can_tell_owners(self, managed: &ManagedFields<'_>) -> bool {
        managed.is_tracked() && managed.entries().all(|entry| self.is_comparable(entry.version()))
    }
}
