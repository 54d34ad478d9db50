//! From documents to manifests: what every renderer's output goes through.

use std::sync::Arc;

use serde_json::Value;

use super::exclusion::Exclusion;
use super::unit::Failure;
use super::{sops, variables};
use crate::field::Pattern;
use crate::object::{Document, Lines, Manifest, Notice, NoticeKind, ObjectId, PossibleObject, is_unknown, unknown};
use crate::policy::SourceSpec;
use crate::schema::Catalog;

/// Annotations or labels by which a tool is told to leave an object alone once it exists.
const HANDS_OFF: [(&str, &[&str]); 5] = [
    ("kustomize.toolkit.fluxcd.io/reconcile", &["disabled"]),
    ("kustomize.toolkit.fluxcd.io/ssa", &["Ignore", "IfNotPresent"]),
    ("helm.toolkit.fluxcd.io/driftDetection", &["disabled"]),
    ("client.lifecycle.config.k8s.io/mutation", &["ignore"]),
    ("configmanagement.gke.io/managed", &["disabled"]),
];
const SVELTOS_HANDS_OFF: &str = "projectsveltos.io/driftDetectionIgnore";

#[derive(Default)]
pub struct Declared {
    pub manifests: Vec<Arc<Manifest>>,
    pub possible: Vec<PossibleObject>,
    pub notices: Vec<Notice>,
}

/// What a bundle or a profile says about the objects in it.
#[derive(Default, Clone, Hash, PartialEq)]
pub struct Placement {
    pub default_namespace: Option<String>,
    pub forced_namespace: Option<String>,
    pub exclusions: Vec<Exclusion>,
    /// A chart's hooks are no part of its release. Elsewhere, some tools apply a hook like any object.
    pub is_chart: bool,
    pub is_in_secret: bool,
}

impl Declared {
    pub fn add(
        &mut self,
        documents: Vec<Document>,
        file: &Arc<str>,
        placement: &Placement,
        spec: &SourceSpec,
    ) -> Result<(), Failure> {
        for document in documents {
            let line = document.lines.first();
            match declare(document, file, placement, spec, &mut self.possible) {
                Ok(manifest) => self.manifests.push(Arc::new(manifest)),
                Err(failure) => {
                    let failure = Failure { line, ..failure.in_file(&**file) };
                    if failure.kind == NoticeKind::Broken {
                        return Err(failure);
                    }
                    self.notices.push(failure.into_notice(file));
                }
            }
        }
        Ok(())
    }

    pub fn allow(&mut self, objects: Vec<PossibleObject>, placement: &Placement) {
        for mut object in objects {
            if let Some(namespace) = placement.namespace_for(&object.id.namespace) {
                object.id.namespace = namespace.into();
            }
            self.possible.push(object);
        }
    }
}

fn declare(
    mut document: Document,
    file: &Arc<str>,
    placement: &Placement,
    spec: &SourceSpec,
    possible: &mut Vec<PossibleObject>,
) -> Result<Manifest, Failure> {
    let object = &mut document.value;
    let no_manifest = || Failure::skipped("not a manifest: it lacks apiVersion, kind or metadata.name");
    if !object["apiVersion"].is_string() || !object["kind"].is_string() {
        return Err(no_manifest());
    }
    sops::forget_encrypted(object);
    if let Some(variables) = &spec.variables {
        variables::substitute(object, variables)?;
    }
    placement.set_namespace(object);
    // Helm overwrites this label as it installs. Argo CD leaves it as the chart has it.
    let manager = object.pointer_mut("/metadata/labels/app.kubernetes.io~1managed-by");
    if let Some(manager) = manager.filter(|manager| placement.is_chart && *manager != "Helm") {
        *manager = unknown();
    }

    let (id, hook) = (ObjectId::of(object), hook(object));
    let skipped = |reason| Failure::skipped(format!("{} is {reason}", id.to_string().trim_end_matches([' ', '/'])));
    if let Some(reason) = why_never_applied(&id, object) {
        return Err(skipped(reason));
    }
    if let Some(reason) = hook.filter(|_| placement.is_chart).or(generated_name(object).map(|_| "named by the server"))
    {
        possible.push(possible_object(object));
        return Err(skipped(reason));
    }
    if lacks_its_name(&id, object) {
        return Err(Failure::broken(format!("a {} has no metadata.name", id.kind)));
    }
    let api_version = object["apiVersion"].as_str().unwrap_or_default();
    if [api_version, &id.kind, &id.namespace, &id.name].into_iter().any(is_unknown) {
        return Err(Failure::not_covered("an object's kind, namespace or name is encrypted or an unknown variable"));
    }
    let is_hands_off = is_hands_off(object);
    let namespace = if id.namespace.is_empty() { spec.namespace() } else { &id.namespace };
    let exclusions: Vec<_> =
        placement.exclusions.iter().filter(|exclusion| exclusion.selects(&id, namespace, object)).collect();
    let mut manifest = Manifest::new(document, Arc::clone(file)).map_err(Failure::broken)?.ok_or_else(no_manifest)?;
    manifest.tracked = !is_hands_off;
    manifest.transient = hook.is_some();
    manifest.confidential |= placement.is_in_secret;

    for pointer in exclusions.iter().flat_map(|exclusion| &exclusion.pointers) {
        if pointer.is_empty() {
            manifest.tracked = false;
        } else {
            let invalid = |error| Failure::broken(format!("cannot ignore {pointer:?}: {error}"));
            manifest.ignores.push(Pattern::from_json_pointer(pointer).map_err(invalid)?);
        }
    }
    Ok(manifest)
}

fn why_never_applied(id: &ObjectId, object: &Value) -> Option<&'static str> {
    let annotation = |key| object["metadata"]["annotations"][key].as_str();
    let is_local =
        id.group == "kustomize.config.k8s.io" || annotation("config.kubernetes.io/local-config") == Some("true");
    is_local.then_some("a tool's own configuration")
}

fn generated_name(object: &Value) -> Option<&str> {
    let text = |key| object["metadata"][key].as_str().filter(|text| !text.is_empty());
    text("generateName").filter(|_| text("name").is_none())
}

pub fn possible_object(object: &Value) -> PossibleObject {
    let id = ObjectId::of(object);
    match generated_name(object) {
        Some(prefix) => PossibleObject::starting_with(if is_unknown(prefix) { "" } else { prefix }, id),
        None => PossibleObject::named(id),
    }
}

/// Many tools' own files have an `apiVersion`, a `kind` and no name, but not both `metadata` and `spec`.
fn lacks_its_name(id: &ObjectId, object: &Value) -> bool {
    let name = &object["metadata"]["name"];
    let is_built_in = || Catalog::built_in().kind(&id.group, &id.kind).is_some();
    (name.is_null() || name == "")
        // A review is a question to the server, and needs no name.
        && !id.kind.ends_with("Review")
        && (["metadata", "spec"].iter().all(|key| object.get(key).is_some()) || is_built_in())
}

fn hook(object: &Value) -> Option<&'static str> {
    let annotation = |key| object["metadata"]["annotations"][key].as_str();
    if annotation("helm.sh/hook").is_some() {
        Some("a Helm hook or test")
    } else if annotation("argocd.argoproj.io/hook").is_some() {
        Some("an Argo CD hook")
    } else {
        None
    }
}

fn is_hands_off(object: &Value) -> bool {
    let is_marked = |(key, values): &(&str, &[&str])| values.iter().any(|value| is_marked(object, key, value));
    HANDS_OFF.iter().any(is_marked) || !object["metadata"]["annotations"][SVELTOS_HANDS_OFF].is_null()
}

/// Flux takes its switches from an annotation or a label, in any case.
pub fn is_marked(object: &Value, key: &str, value: &str) -> bool {
    let marks = ["annotations", "labels"].map(|marks| object["metadata"][marks][key].as_str());
    marks.into_iter().flatten().any(|mark| mark.eq_ignore_ascii_case(value))
}

/// For text whose lines are not those of any file.
pub fn without_lines(documents: Vec<Document>) -> Vec<Document> {
    documents.into_iter().map(|document| Document { lines: Lines::default(), ..document }).collect()
}

/// Calls `change` on every string at or below `value`.
pub fn for_each_string(value: &mut Value, change: &mut impl FnMut(&mut Value)) {
    match value {
        Value::String(_) => change(value),
        Value::Array(entries) => entries.iter_mut().for_each(|entry| for_each_string(entry, change)),
        Value::Object(fields) => fields.values_mut().for_each(|field| for_each_string(field, change)),
        _ => {}
    }
}

impl Placement {
    /// `None` if what is written stays.
    fn namespace_for(&self, written: &str) -> Option<&str> {
        self.forced_namespace.as_deref().or(self.default_namespace.as_deref().filter(|_| written.is_empty()))
    }

    fn set_namespace(&self, object: &mut Value) {
        let namespace = self.namespace_for(object["metadata"]["namespace"].as_str().unwrap_or_default());
        if let (Some(namespace), Some(Value::Object(metadata))) = (namespace, object.get_mut("metadata")) {
            metadata.insert("namespace".into(), namespace.into());
        }
    }
}
