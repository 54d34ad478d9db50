//! A kind of object, with the schema of each version.

use std::sync::Arc;

use super::types::{TypeId, TypeRef, Types};
use crate::field::{FieldPath, Step};
use crate::json::Json;

#[derive(Debug, Clone)]
pub struct Kind {
    pub group: String,
    pub name: String,
    pub plural: String,
    pub namespaced: bool,
    /// A CRD defines it, rather than Go types.
    pub custom: bool,
    /// Code converts between its versions, so they may differ in shape.
    pub converts: bool,
    pub versions: Vec<Version>,
}

#[derive(Debug, Clone)]
pub struct Version {
    pub name: String,
    /// The fields down to the one that the `scale` subresource writes.
    pub replicas_path: Vec<String>,
    pub(super) types: Arc<Types>,
    pub(super) root: TypeId,
}

/// What discovery says of a kind in one version.
#[derive(Debug, Clone, serde::Deserialize)]
pub struct Resource {
    pub group: String,
    pub version: String,
    pub kind: String,
    pub plural: String,
    pub namespaced: bool,
}

impl Version {
    pub fn root(&self) -> Option<TypeRef<'_>> {
        self.types.get(self.root)
    }

    /// Whether a validation lets no update change the field, or one that holds it.
    pub fn is_immutable(&self, path: &FieldPath) -> bool {
        let mut schema = self.root();
        path.0.iter().any(|step| {
            let field = if let Step::Field(name) = step { schema.and_then(|parent| parent.field(name)) } else { None };
            schema = field.map(|(field, _)| field).or_else(|| schema?.element());
            schema.is_some_and(|schema| schema.is_immutable)
        })
    }

    /// Whether one manager owns the map or list at `path` as a whole. A `None` in the path is a list entry.
    pub fn is_atomic(&self, path: &[Option<&str>], value: &Json<'_>) -> bool {
        let found = path.iter().fold(self.root(), |parent, name| {
            let parent = parent?;
            name.and_then(|name| parent.field(name)).map(|(field, _)| field).or_else(|| parent.element())
        });
        match value {
            Json::List(_) => found.is_none_or(|list| list.list.is_none()),
            _ => found.is_some_and(|map| map.is_atomic_map),
        }
    }
}

impl Kind {
    /// A kind that Go types define, in the one version of `resource`.
    pub(super) fn of_go(resource: Resource, types: &Arc<Types>, type_name: &str) -> Option<Self> {
        let version = Version {
            name: resource.version,
            replicas_path: vec!["spec".to_owned(), "replicas".to_owned()],
            root: types.id_of(type_name)?,
            types: Arc::clone(types),
        };
        let Resource { group, kind: name, plural, namespaced, .. } = resource;
        Some(Self { group, name, plural, namespaced, custom: false, converts: true, versions: vec![version] })
    }

    pub fn version(&self, name: &str) -> Option<&Version> {
        self.versions.iter().find(|version| version.name == name)
    }

    /// Whether two versions are known to put the same things in different fields.
    pub fn differs_in_shape(&self, one: &str, other: &str) -> bool {
        if one == other || !self.converts {
            return false;
        }
        let (Some(one), Some(other)) = (self.version(one), self.version(other)) else { return false };
        !(self.custom && one.types.has_the_shape_of(&other.types))
    }
}
