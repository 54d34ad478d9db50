//! An object as git declares it.

use std::sync::Arc;

use serde_json::Value;

use crate::field::{FieldPath, Pattern};
use crate::json::{Arena, Json};
use crate::object::{ObjectId, is_secret, split_api_version};
use crate::yaml::{Document, Lines};

#[derive(Debug, Clone)]
pub struct Manifest {
    /// The namespace is as written: it may be missing, or be on a cluster-scoped object.
    pub id: ObjectId,
    pub version: String,
    pub file: Arc<str>,
    pub lines: Lines,
    /// The kustomization or spec that renders `file` into this object.
    pub rendered_by: Option<Arc<str>>,
    /// Fields that the source says are never drift.
    pub ignores: Vec<Pattern>,
    /// False if the applier is told to leave the object alone: it is declared, but never compared.
    pub tracked: bool,
    /// A hook, or an object that its owner lets be absent. It is compared while it exists, but is never reported as
    /// deleted or missing.
    pub transient: bool,
    /// Its file has broken since, and this is its last good version.
    pub outdated: bool,
    /// It was found by following a spec in the source, such as an Argo CD Application. A declaration of the same object
    /// that a source gives directly wins over it.
    pub followed: bool,
    /// It is a Secret, or its manifest is kept inside one.
    pub confidential: bool,
    /// Text takes a tenth of the memory of a tree, and a review parses only its own object.
    json: Box<str>,
}

#[derive(Debug, thiserror::Error)]
pub enum ManifestError {
    #[error("the {kind}'s metadata.{field} is not text: put it in quotes")]
    NotText { kind: String, field: &'static str },
    #[error("an object has an apiVersion and a name, but no kind")]
    NoKind,
}

impl Manifest {
    /// `None` if the document is no named Kubernetes object.
    pub fn new(document: Document, file: Arc<str>) -> Result<Option<Self>, ManifestError> {
        let Document { value, lines } = document;
        let id = ObjectId::of(&value);
        if id.kind.is_empty() && !id.name.is_empty() && value["apiVersion"].is_string() {
            return Err(ManifestError::NoKind);
        }
        let Some(api_version) = value["apiVersion"].as_str().filter(|_| !id.kind.is_empty()) else {
            return Ok(None);
        };
        for field in ["name", "namespace"] {
            if !matches!(value["metadata"][field], Value::Null | Value::String(_)) {
                return Err(ManifestError::NotText { kind: id.kind, field });
            }
        }
        Ok((!id.name.is_empty()).then(|| Self {
            confidential: is_secret(&id),
            id,
            version: split_api_version(api_version).1.to_owned(),
            file,
            lines,
            rendered_by: None,
            ignores: Vec::new(),
            tracked: true,
            transient: false,
            outdated: false,
            followed: false,
            json: value.to_string().as_str().into(),
        }))
    }

    /// Its identity if a missing namespace means `default_namespace`.
    pub fn id_within(&self, default_namespace: &str) -> ObjectId {
        let namespace = if self.id.namespace.is_empty() { default_namespace } else { &self.id.namespace };
        ObjectId { namespace: namespace.into(), ..self.id.clone() }
    }

    /// The file and the line of a field, or of the nearest one above it. A value that a patch or an overlay has set
    /// stands on no line of `file`.
    pub fn place_of(&self, path: &FieldPath) -> (&Arc<str>, Option<u32>) {
        match self.lines.is_overridden(path) {
            true => (self.rendered_by.as_ref().unwrap_or(&self.file), None),
            false => (&self.file, self.lines.of(path)),
        }
    }

    pub fn must_exist(&self) -> bool {
        self.tracked && !self.transient
    }

    pub fn value(&self) -> Value {
        // The text came from a value within the reader's nesting limit, so it always parses.
        serde_json::from_str(&self.json).unwrap_or_default()
    }

    pub fn json<'a>(&'a self, arena: &'a Arena) -> Json<'a> {
        Json::parse(&self.json, arena).unwrap_or_default()
    }

    /// Whether both say the same, but for naming the namespace or leaving it to the source.
    pub fn says_the_same_as(&self, other: &Self) -> bool {
        let content = |manifest: &Self| {
            let mut value = manifest.value();
            value.get_mut("metadata").and_then(Value::as_object_mut).map(|metadata| metadata.remove("namespace"));
            value
        };
        self.json == other.json || content(self) == content(other)
    }
}
