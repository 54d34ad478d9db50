//! The objects that all sources declare, by identity.

use std::fmt;
use std::sync::Arc;

use foldhash::HashMap;
use serde::Serialize;
use smallvec::SmallVec;

use super::{Expected, Form, Manifest, SourceId, SourceState};
use crate::json::Arena;
use crate::object::ObjectId;
use crate::schema::Catalog;

#[derive(Debug, Clone)]
pub struct Declaration {
    pub manifest: Arc<Manifest>,
    pub source: SourceId,
}

impl Declaration {
    pub fn read<'a>(&'a self, arena: &'a Arena) -> Expected<'a> {
        Expected { content: self.manifest.json(arena), version: self.manifest.version.clone(), form: Form::Declared }
    }
}

/// Where git says something.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct GitPlace {
    pub file: Arc<str>,
    pub line: Option<u32>,
    pub commit: Option<String>,
    #[serde(skip)]
    pub source: SourceId,
    /// The file is broken at that commit, and the line is that of its last good version.
    #[serde(skip)]
    pub outdated: bool,
}

/// `projects/team.yaml:9 (3f2a1c0)`
impl fmt::Display for GitPlace {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.file)?;
        self.line.iter().try_for_each(|line| write!(f, ":{line}"))?;
        match (&self.commit, self.outdated) {
            (Some(commit), false) => write!(f, " ({commit:.7})"),
            (Some(commit), true) => write!(f, " (its last good version, as it is broken in {commit:.7})"),
            (None, true) => f.write_str(" (its last good version, as it is broken now)"),
            (None, false) => Ok(()),
        }
    }
}

#[derive(Debug, Default)]
pub struct Declared {
    /// More than one declaration means that they differ.
    objects: HashMap<ObjectId, SmallVec<[Declaration; 1]>>,
    /// A kind with no schema may be cluster-scoped, yet its objects are filed under a namespace. This maps an identity
    /// without the namespace to the one in `objects`.
    unscoped: HashMap<ObjectId, ObjectId>,
}

impl Declared {
    pub fn new(sources: &[SourceState], catalog: &Catalog) -> Self {
        let mut declared = Self::default();
        declared
            .objects
            .reserve(sources.iter().flat_map(|state| &state.content).map(|content| content.manifests.len()).sum());
        for state in sources {
            for manifest in state.content.iter().flat_map(|content| &content.manifests) {
                let id = scoped(manifest.id.clone(), &state.namespace, catalog);
                if catalog.kind(&id.group, &id.kind).is_none() {
                    declared.unscoped.insert(ObjectId { namespace: String::new(), ..id.clone() }, id.clone());
                }
                let known = declared.objects.entry(id).or_default();
                // A source's own manifest wins over one found by following a spec. See `Manifest::followed`.
                if !manifest.followed {
                    known.retain(|other| !other.manifest.followed);
                }
                let is_overruled = |other: &Declaration| manifest.followed && !other.manifest.followed;
                if !known.iter().any(|other| is_overruled(other) || other.manifest.says_the_same_as(manifest)) {
                    known.push(Declaration { manifest: Arc::clone(manifest), source: state.id.clone() });
                }
            }
        }
        declared
    }

    pub fn get(&self, id: &ObjectId) -> &[Declaration] {
        self.objects.get(id).or_else(|| self.objects.get(self.unscoped.get(id)?)).map_or(&[], SmallVec::as_slice)
    }

    pub fn iter(&self) -> impl Iterator<Item = (&ObjectId, &[Declaration])> {
        self.objects.iter().map(|(id, declarations)| (id, declarations.as_slice()))
    }
}

/// The identity that a manifest has once applied, as kubectl decides it.
pub fn scoped(mut id: ObjectId, default_namespace: &str, catalog: &Catalog) -> ObjectId {
    if catalog.kind(&id.group, &id.kind).is_some_and(|kind| !kind.namespaced) {
        id.namespace.clear();
    } else if id.namespace.is_empty() {
        id.namespace = default_namespace.to_owned();
    }
    id
}
