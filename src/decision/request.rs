//! An admission request.

use serde::Deserialize;
use serde_json::Value;

use crate::object::{Content, ObjectId, TooDeep};
use crate::policy::{Operation, User};

#[derive(Debug, Default, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Request<'a> {
    pub uid: String,
    pub kind: GroupVersionKind,
    #[serde(default)]
    pub resource: GroupVersionResource,
    pub sub_resource: Option<String>,
    pub name: Option<String>,
    pub namespace: Option<String>,
    pub operation: Operation,
    #[serde(default)]
    pub user_info: User,
    #[serde(borrow)]
    pub object: Option<Content<'a>>,
    #[serde(borrow)]
    pub old_object: Option<Content<'a>>,
    pub dry_run: Option<bool>,
    pub options: Option<WriteOptions>,
    /// The review that it came in.
    #[serde(skip)]
    pub review: &'a str,
}

#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct WriteOptions {
    pub field_manager: Option<String>,
}

#[derive(Debug, Default, Deserialize)]
pub struct GroupVersionKind {
    #[serde(default)]
    pub group: String,
    pub version: String,
    pub kind: String,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub struct GroupVersionResource {
    pub group: String,
    pub version: String,
    pub resource: String,
}

impl Request<'_> {
    /// The stored and the written object with their `managedFields`, which few verdicts need.
    pub(super) fn whole_objects(&self) -> Result<(Option<Value>, Value), TooDeep> {
        let mut review: Value = serde_json::from_str(self.review).map_err(|_| TooDeep)?;
        let mut take = |pointer| review.pointer_mut(pointer).map(Value::take).filter(Value::is_object);
        Ok((take("/request/oldObject"), take("/request/object").unwrap_or_default()))
    }

    pub(super) fn subresource(&self) -> &str {
        self.sub_resource.as_deref().unwrap_or_default()
    }

    /// The identity of the object that is written, as a `kind` of that `group`.
    pub(super) fn id(&self, group: &str, kind: &str) -> ObjectId {
        // A collection delete, and a create with a generated name, name the object only within it.
        let stated = |object: &Content<'_>| Some(object.json().ok()?.at(&["metadata", "name"]).as_str()?.to_owned());
        let name = self.name.clone().filter(|name| !name.is_empty());
        let mut id = ObjectId {
            group: group.to_owned(),
            kind: kind.to_owned(),
            namespace: self.namespace.clone().unwrap_or_default(),
            name: name.or_else(|| self.object.iter().chain(&self.old_object).find_map(stated)).unwrap_or_default(),
        };
        if id.is_namespace() {
            id.namespace.clear();
        }
        id
    }
}
