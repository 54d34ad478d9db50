//! What several renderings agree on, when it is not known which of them is deployed.

use std::collections::HashMap;
use std::sync::Arc;

use serde_json::Value;

use super::declare::Declared;
use super::unit::Failure;
use super::unstable::{Variation, keep_common};
use crate::field::Pattern;
use crate::object::{Document, Manifest, ObjectId};

/// The objects that both declare. A value that they differ in is unknown.
pub fn of(mut first: Declared, second: Declared, default_namespace: &str) -> Result<Declared, Failure> {
    let key = |manifest: &Manifest| match &manifest.id {
        id if id.namespace.is_empty() => ObjectId { namespace: default_namespace.into(), ..id.clone() },
        id => id.clone(),
    };
    let mut others: HashMap<_, Vec<_>> = HashMap::new();
    for other in second.manifests.iter().rev() {
        others.entry(key(other)).or_default().push(other);
    }
    for manifest in std::mem::take(&mut first.manifests) {
        if let Some(other) = others.get_mut(&key(&manifest)).and_then(Vec::pop) {
            first.manifests.extend(common(&manifest, other)?.map(Arc::new));
        }
    }
    first.possible.extend(second.possible);
    for notice in second.notices {
        if !first.notices.contains(&notice) {
            first.notices.push(notice);
        }
    }
    Ok(first)
}

fn common(first: &Manifest, second: &Manifest) -> Result<Option<Manifest>, Failure> {
    // Fields of two versions cannot be laid side by side.
    if first.version != second.version {
        return Ok(None);
    }
    let (mut value, mut other) = (first.value(), second.value());
    // One may name the namespace that the other leaves to the source.
    if let Some(metadata) = other.get_mut("metadata").and_then(Value::as_object_mut) {
        metadata.remove("namespace");
        metadata.extend(value["metadata"].get("namespace").map(|namespace| ("namespace".into(), namespace.clone())));
    }
    let optional = keep_common(&mut value, &other, Variation::Either);
    let document = Document { value, lines: first.lines.clone() };
    let Some(mut common) = Manifest::new(document, Arc::clone(&first.file)).map_err(Failure::broken)? else {
        return Ok(None);
    };
    common.tracked = first.tracked && second.tracked;
    common.transient = first.transient || second.transient;
    let optional = optional.iter().map(|pointer| Pattern::from_json_pointer(pointer).map_err(Failure::broken));
    for pattern in first.ignores.iter().chain(&second.ignores).cloned().map(Ok).chain(optional) {
        let pattern = pattern?;
        if !common.ignores.contains(&pattern) {
            common.ignores.push(pattern);
        }
    }
    Ok(Some(common))
}
