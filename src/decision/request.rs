//! An admission request. Its objects are parsed only if, and only as far as, a verdict needs them.

use std::fmt;
use std::sync::OnceLock;

use serde::de::{DeserializeSeed, IgnoredAny, MapAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::value::RawValue;
use serde_json::{Map, Value};

use crate::object::ObjectId;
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
    pub object: Option<Body<'a>>,
    #[serde(borrow)]
    pub old_object: Option<Body<'a>>,
    pub dry_run: Option<bool>,
    pub options: Option<WriteOptions>,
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
    pub fn object_bytes(&self) -> usize {
        self.object.iter().chain(&self.old_object).map(|body| body.json.get().len()).sum()
    }

    pub(super) fn subresource(&self) -> &str {
        self.sub_resource.as_deref().unwrap_or_default()
    }

    /// The identity of the object that is written, as a `kind` of that `group`.
    pub(super) fn id(&self, group: &str, kind: &str) -> ObjectId {
        // A collection delete, and a create with a generated name, name the object only within it.
        let stated = |body: &Body<'_>| Some(body.content().ok()?["metadata"]["name"].as_str()?.to_owned());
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

#[derive(Debug, Clone, thiserror::Error)]
#[error("the object is not a JSON object, or nests deeper than 127 levels")]
pub struct Unreadable;

/// An object in JSON.
#[derive(Debug, Deserialize)]
#[serde(from = "&RawValue")]
pub struct Body<'a> {
    #[serde(borrow)]
    json: &'a RawValue,
    content: OnceLock<Result<Value, Unreadable>>,
}

impl<'a> From<&'a RawValue> for Body<'a> {
    fn from(json: &'a RawValue) -> Self {
        Self { json, content: OnceLock::new() }
    }
}

impl Body<'_> {
    pub fn is_object(&self) -> bool {
        self.json.get().starts_with('{')
    }

    /// The object without `status` and `managedFields`, which are most of its bytes.
    pub fn content(&self) -> Result<&Value, Unreadable> {
        let parse = || Without::Status.deserialize(self.json).map_err(|_| Unreadable);
        self.content.get_or_init(parse).as_ref().map_err(Clone::clone)
    }

    pub fn whole(&self) -> Result<Value, Unreadable> {
        Value::deserialize(self.json).map_err(|_| Unreadable)
    }
}

#[derive(Clone, Copy)]
enum Without {
    Status,
    ManagedFields,
}

impl<'de> DeserializeSeed<'de> for Without {
    type Value = Value;

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<Value, D::Error> {
        deserializer.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for Without {
    type Value = Value;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_unit<E>(self) -> Result<Value, E> {
        Ok(Value::Null)
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Value, A::Error> {
        let mut fields = Map::new();
        while let Some(name) = map.next_key::<String>()? {
            let value = match (self, name.as_str()) {
                (Self::Status, "status") | (Self::ManagedFields, "managedFields") => {
                    map.next_value::<IgnoredAny>()?;
                    continue;
                }
                (Self::Status, "metadata") => map.next_value_seed(Self::ManagedFields)?,
                _ => map.next_value()?,
            };
            fields.insert(name, value);
        }
        Ok(fields.into())
    }
}
