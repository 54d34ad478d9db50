//! Which values may never be shown.

use serde_json::Value;

use super::ObjectId;
use crate::field::FieldPath;

pub const HIDDEN: &str = "(hidden)";

/// Annotations count, since kubectl and other tools copy the whole object into one.
const SECRET_FIELDS: [&[&str]; 3] = [&["data"], &["stringData"], &["metadata", "annotations"]];

pub fn is_secret(id: &ObjectId) -> bool {
    id.group.is_empty() && id.kind == "Secret"
}

/// Whether the value at `path` must be hidden. A misspelt `stringdata` holds secrets too,
/// so only fields known to be harmless are shown.
pub fn is_secret_field(id: &ObjectId, path: &FieldPath) -> bool {
    let harmless: [&[&str]; 4] = [&["type"], &["immutable"], &["metadata", "labels"], &["metadata", "finalizers"]];
    is_secret(id) && !harmless.iter().any(|fields| path.starts_with(fields))
}

/// Hides a Secret's values and keeps its keys. Other objects stay as they are.
pub fn mask_secret(object: &mut Value) {
    if !is_secret(&ObjectId::of(object)) {
        return;
    }
    for fields in SECRET_FIELDS {
        match fields.iter().try_fold(&mut *object, |value, field| value.get_mut(field)) {
            Some(Value::Object(values)) => values.values_mut().for_each(|value| *value = HIDDEN.into()),
            Some(other) => *other = HIDDEN.into(),
            None => {}
        }
    }
}
