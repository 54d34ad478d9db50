//! An admission request.

use crate::json::Content;
use crate::object::ObjectId;
use crate::policy::{Operation, User};
use crate::schema::Catalog;

/// A finding belongs to one phase: to `Mutate` if it is fixed there, and else to `Validate`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Phase {
    Mutate,
    Validate,
}

#[derive(Debug, Default)]
pub struct Request<'a> {
    pub uid: &'a str,
    pub kind: GroupVersionKind<'a>,
    pub resource: GroupVersionResource<'a>,
    /// These three are empty if the request has none.
    pub subresource: &'a str,
    pub name: &'a str,
    pub namespace: &'a str,
    pub operation: Operation,
    pub user_info: User,
    pub object: Option<Content<'a>>,
    pub old_object: Option<Content<'a>>,
    pub is_dry_run: bool,
    pub field_manager: Option<&'a str>,
    /// An API server always sends `options`. A review without them is hand-written, so its `managedFields` prove nothing.
    pub is_from_api_server: bool,
    /// `check` made it up from a manifest, and no API server has seen the object.
    pub is_manifest: bool,
}

#[derive(Debug, Default)]
pub struct GroupVersionKind<'a> {
    pub group: &'a str,
    pub version: &'a str,
    pub kind: &'a str,
}

#[derive(Debug, Default)]
pub struct GroupVersionResource<'a> {
    pub group: &'a str,
    pub version: &'a str,
    pub resource: &'a str,
}

impl Request<'_> {
    pub fn is_scale(&self) -> bool {
        self.subresource == "scale"
    }

    /// Appliers send such an update for every object on every sync.
    pub fn changes_nothing(&self) -> bool {
        self.operation == Operation::Update && self.object == self.old_object
    }

    /// The object that it is about, and its version. A `Scale` stands for its parent.
    pub(super) fn target(&self, catalog: &Catalog) -> (ObjectId, &str) {
        let resource = &self.resource;
        match self.is_scale().then(|| catalog.kind_by_plural(resource.group, resource.resource)).flatten() {
            Some(parent) => (self.id(&parent.group, &parent.name), resource.version),
            None => (self.id(self.kind.group, self.kind.kind), self.kind.version),
        }
    }

    fn id(&self, group: &str, kind: &str) -> ObjectId {
        // A collection delete, and a create with a generated name, name the object only within it.
        let stated = |object: &Content<'_>| Some(object.json.at(&["metadata", "name"]).as_str()?.to_owned());
        let name = (!self.name.is_empty()).then(|| self.name.to_owned());
        let mut id = ObjectId {
            group: group.to_owned(),
            kind: kind.to_owned(),
            namespace: self.namespace.to_owned(),
            name: name.or_else(|| self.object.iter().chain(&self.old_object).find_map(stated)).unwrap_or_default(),
        };
        if id.is_namespace() {
            id.namespace.clear();
        }
        id
    }
}
