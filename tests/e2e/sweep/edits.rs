//! Single changes to a declared object, as JSON Patch operations.

use std::hash::{DefaultHasher, Hash, Hasher};

use serde_json::{Value, json};

/// An object's identity, and what is never drift.
const LEFT_ALONE: [&str; 7] = [
    "/apiVersion",
    "/kind",
    "/metadata/finalizers",
    "/metadata/name",
    "/metadata/namespace",
    "/metadata/ownerReferences",
    "/status",
];

/// Changes and removes `count` values, and adds a label.
pub fn sample(object: &Value, count: usize, seed: u64) -> Vec<Value> {
    let mut values = pointers(object);
    values.retain(|(_, value)| changed(value).is_some());
    values.sort_by_cached_key(|(pointer, _)| {
        let mut hasher = DefaultHasher::new();
        (seed, object["metadata"]["name"].as_str(), pointer).hash(&mut hasher);
        hasher.finish()
    });
    let edits = values.into_iter().take(count).flat_map(|(path, value)| {
        [json!({"op": "replace", "path": path, "value": changed(value)}), json!({"op": "remove", "path": path})]
    });
    let label = match object["metadata"]["labels"].as_object() {
        Some(labels) if !labels.is_empty() => json!({"op": "add", "path": "/metadata/labels/swept", "value": "yes"}),
        _ => json!({"op": "add", "path": "/metadata/labels", "value": {"swept": "yes"}}),
    };
    edits.chain([label]).collect()
}

/// Everything in the object that a write could make drift, by JSON pointer.
pub fn pointers(object: &Value) -> Vec<(String, &Value)> {
    let (mut found, mut open) = (Vec::new(), vec![(String::new(), object)]);
    while let Some((pointer, value)) = open.pop() {
        if LEFT_ALONE.contains(&pointer.as_str()) {
            continue;
        }
        for (name, child) in value.as_object().into_iter().flatten() {
            open.push((format!("{pointer}/{}", name.replace('~', "~0").replace('/', "~1")), child));
        }
        let entries = value.as_array().map_or(&[][..], Vec::as_slice);
        for (index, entry) in entries.iter().enumerate() {
            // Without one of two equal entries, a set is the same set.
            if entries.iter().filter(|other| *other == entry).count() == 1 {
                open.push((format!("{pointer}/{index}"), entry));
            }
        }
        found.push((pointer, value));
    }
    found
}

fn changed(value: &Value) -> Option<Value> {
    match value {
        Value::Bool(value) => Some(json!(!value)),
        Value::String(text) => Some(json!(format!("{text}x"))),
        Value::Number(number) => Some(match number.as_i64() {
            Some(whole) => json!(whole ^ 1),
            None => json!(number.as_f64()? * 2.0 + 1.0),
        }),
        _ => None,
    }
}
