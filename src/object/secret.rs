//! Which values may never be shown.

use serde_json::Value;

use super::ObjectId;
use crate::field::{FieldPath, Step};

pub const HIDDEN: &str = "(hidden)";

/// A misspelt `stringdata` holds secrets too, so only fields known to be harmless are shown.
/// Annotations are not, since kubectl and other tools copy the whole object into one.
const HARMLESS: [&[&str]; 8] = [
    &["apiVersion"],
    &["kind"],
    &["type"],
    &["immutable"],
    &["metadata", "name"],
    &["metadata", "namespace"],
    &["metadata", "labels"],
    &["metadata", "finalizers"],
];

pub fn is_secret(id: &ObjectId) -> bool {
    id.group.is_empty() && id.kind == "Secret"
}

/// Whether the value at `path` of a confidential object must be hidden.
pub fn is_secret_field(path: &FieldPath) -> bool {
    !HARMLESS.iter().any(|fields| path.starts_with(fields))
}

/// Hides a confidential object's values and keeps its keys.
pub fn mask_secret(object: &mut Value) {
    mask_below(object, &mut FieldPath::default());
}

fn mask_below(value: &mut Value, path: &mut FieldPath) {
    match value {
        _ if !is_secret_field(path) => {}
        Value::Object(fields) => {
            for (name, field) in fields {
                path.0.push(Step::Field(name.clone()));
                mask_below(field, path);
                path.0.pop();
            }
        }
        _ => *value = HIDDEN.into(),
    }
}
