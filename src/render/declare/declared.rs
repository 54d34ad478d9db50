//! The objects that a unit declares.

use std::sync::Arc;

use serde_json::{Value, json};

use super::options::{ApplyOptions, CommonMetadata};
use super::strings::forget_strings_with;
use super::{apply_time_mutation, names, sops, variables};
use crate::baseline::{Manifest, Notice, NoticeKind, PossibleObject, is_hook, is_left_alone};
use crate::field::Pattern;
use crate::json::{Arena, Json, UNKNOWN, is_unknown, unknown};
use crate::object::ObjectId;
use crate::render::context::Context;
use crate::render::failure::Failure;
use crate::render::resource::Resource;
use crate::yaml::Document;

#[derive(Default)]
pub struct Declared {
    pub manifests: Vec<Arc<Manifest>>,
    pub possible: Vec<PossibleObject>,
    pub notices: Vec<Notice>,
}

impl Declared {
    pub fn add(&mut self, resources: Vec<Resource>, options: &ApplyOptions, context: Context) -> Result<(), Failure> {
        for Resource { file, document } in resources {
            let (file, line) = (file.as_ref().unwrap_or(context.file), document.lines.first());
            match self.declare(document, file, options, context) {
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

    pub fn append(&mut self, other: Self) {
        self.manifests.extend(other.manifests);
        self.possible.extend(other.possible);
        self.notices.extend(other.notices);
    }

    pub fn allow(&mut self, objects: Vec<PossibleObject>, options: &ApplyOptions) {
        for mut object in objects {
            if let Some(namespace) = options.namespace_for(&object.id.namespace) {
                object.id.namespace = namespace.into();
            }
            self.possible.push(object);
        }
    }

    /// The same objects, as the last good version of something that has broken.
    pub fn as_outdated(&self) -> Self {
        let mut manifests = self.manifests.clone();
        for manifest in manifests.iter_mut().filter(|manifest| !manifest.outdated) {
            Arc::make_mut(manifest).outdated = true;
        }
        Self { manifests, possible: self.possible.clone(), notices: Vec::new() }
    }

    fn declare(
        &mut self,
        mut document: Document,
        file: &Arc<str>,
        options: &ApplyOptions,
        context: Context,
    ) -> Result<Manifest, Failure> {
        if !document.value["apiVersion"].is_string() || !document.value["kind"].is_string() {
            return Err(no_manifest());
        }
        change_as_applier(&mut document, options, context)?;
        let object = &mut document.value;
        let mut ignores = apply_time_mutation::forget_mutated(object);
        let id = ObjectId::of(object);
        let marks = Json::from(&json!({"metadata": object["metadata"]}));
        self.require_declarable(&id, object, options.is_chart && is_hook(&marks))?;
        for optional in options.optional.iter().filter(|optional| optional.are_in(&id)) {
            for pointer in &optional.pointers {
                ignores.push(Pattern::from_json_pointer(pointer).map_err(Failure::broken)?);
            }
        }

        let manifest = Manifest::new(document, Arc::clone(file)).map_err(Failure::broken)?;
        let mut manifest = manifest.ok_or_else(no_manifest)?;
        manifest.transient = is_hook(&marks);
        for owner in &options.owners {
            let id = manifest.id_within(context.spec.namespace());
            let ignored = owner.ignored_fields(&id, &manifest.json(&Arena::new()));
            ignores.extend(ignored.map_err(|error| Failure::not_covered(format!("{id}: {error}")))?);
            manifest.transient |= owner.lets_be_absent(&id);
        }
        // The empty pattern is the whole object.
        manifest.tracked = !is_left_alone(&marks) && !ignores.contains(&Pattern::default());
        manifest.ignores = ignores;
        manifest.rendered_by = Some(Arc::clone(context.file));
        manifest.followed = context.is_followed;
        manifest.confidential |= options.is_in_secret;
        Ok(manifest)
    }

    /// Says why the object is no declared state, and notes it if it may be created all the same.
    fn require_declarable(&mut self, id: &ObjectId, object: &Value, is_charts_hook: bool) -> Result<(), Failure> {
        let skipped = |reason| Failure::skipped(format!("{} is {reason}", id.to_string().trim_end_matches([' ', '/'])));
        if let Some(reason) = names::why_never_applied(id, object) {
            return Err(skipped(reason));
        }
        let hook = is_charts_hook.then_some("a chart's hook or test");
        if let Some(reason) = hook.or(names::generated_name(object).map(|_| "named by the server")) {
            self.possible.push(names::possible_object(object));
            return Err(skipped(reason));
        }
        if names::lacks_its_name(id, object) {
            return Err(Failure::broken(format!("a {} has no metadata.name", id.kind)));
        }
        let api_version = object["apiVersion"].as_str().unwrap_or_default();
        if [api_version, &id.kind, &id.namespace, &id.name].into_iter().any(is_unknown) {
            return Err(Failure::not_covered(
                "an object's kind, namespace or name is encrypted or an unknown variable",
            ));
        }
        Ok(())
    }
}

fn no_manifest() -> Failure {
    Failure::skipped("not a manifest: it lacks apiVersion, kind or metadata.name")
}

/// Does what the applier does between rendering and applying.
fn change_as_applier(document: &mut Document, options: &ApplyOptions, context: Context) -> Result<(), Failure> {
    let Document { value: object, lines } = document;
    sops::forget_encrypted(object);
    if let Some(variables) = &options.variables {
        variables::substitute(object, &variables.values, variables.is_incomplete)?;
    } else if let Some(values) = context.spec.variables.as_ref().filter(|_| !context.is_followed) {
        variables::substitute(object, values, false)?;
    }
    let may_override_lines = options.common_metadata != CommonMetadata::default() && lines.first().is_some();
    let before = may_override_lines.then(|| object.clone());
    options.set_metadata(object);
    if let Some(before) = before {
        *lines = lines.carried_over(&before, object);
    }
    if context.is_followed {
        // A renderer may have joined a spec's unknown value with other text.
        forget_strings_with(object, UNKNOWN);
    }
    // Helm overwrites this label as it installs. Argo CD leaves it as the chart has it.
    let manager = object.pointer_mut("/metadata/labels/app.kubernetes.io~1managed-by");
    if let Some(manager) = manager.filter(|manager| options.is_chart && *manager != "Helm") {
        *manager = unknown();
    }
    Ok(())
}
