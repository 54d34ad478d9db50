//! From a request to its verdict.

use std::time::SystemTime;

use super::attribute::attribute;
use super::basis::Introduced;
use super::case::{Case, Object, Target};
use super::changes::{Changes, changes};
use super::displaced::ToRemember;
use super::grade::grade;
use super::hold::held_fields;
use super::patch::patch;
use super::scale::{self, Parent};
use super::{Finding, Phase, Request, Snapshot, Verdict, repair};
use crate::baseline::Declaration;
use crate::compare::changes_only_named_entries;
use crate::object::ObjectId;
use crate::ownership::ManagedFields;
use crate::policy::{Action, Mode, Operation, Records, UNLOCK_GROUP, Writer};

pub fn judge<'a>(snapshot: &'a Snapshot, request: &'a Request<'a>, phase: Phase, parent: Parent<'a>) -> Verdict {
    let (id, version) = request.target(snapshot.catalog());
    if is_never_judged(snapshot, request, &id, phase) {
        return Verdict::allowing(id, version, request);
    }
    let target = Target::new(snapshot, &id, version);
    let [stored, written] = objects(target, request, parent);
    let objects = [stored.as_ref(), written.as_ref()];
    let may_need_fix = phase == Phase::Mutate && may_need_fix(target, objects);
    if phase == Phase::Mutate && !may_need_fix && !may_move_fields(target, stored.as_ref()) {
        return Verdict::allowing(id, version, request);
    }
    let case = Case::of_write(target, request, phase, objects);
    if is_being_deleted(&case, request) {
        return Verdict::allowing(id.clone(), version, request);
    }
    if phase == Phase::Mutate {
        return mutate(&case, request, may_need_fix);
    }
    let (findings, unchecked) = findings(&case);
    let mut verdict = Verdict::new(&case, request, findings, unchecked);
    if request.is_scale() {
        ask_for_parent(&case, parent, &mut verdict);
    }
    verdict.concluded()
}

/// `/mutate` only removes duplicates from a built-in kind, so a write that can add none needs no comparison.
fn may_need_fix(target: Target<'_>, objects: [Option<&Object<'_>>; 2]) -> bool {
    let [stored, written] = objects.map(|object| object.map(|object| &object.json));
    target.is_custom()
        || target.snapshot.policy.ignores_entry_names
        || written.is_some_and(|written| !changes_only_named_entries(stored, written))
}

/// Whether `/mutate` may have to hold a field, or to hand a repaired one back.
fn may_move_fields(target: Target<'_>, stored: Option<&Object<'_>>) -> bool {
    target.snapshot.unlocks().covering(target.id, SystemTime::now()).is_some()
        || stored.is_some_and(|stored| repair::can_be_told(target, stored))
}

/// Audit mode fixes nothing. A hold is what a person asked for, and takes effect in either mode.
fn mutate(case: &Case<'_>, request: &Request<'_>, may_need_fix: bool) -> Verdict {
    let findings = if may_need_fix && case.mode() == Mode::Enforce { findings(case).0 } else { Vec::new() };
    let is_too_deep = request.object.iter().chain(&request.old_object).any(|object| object.is_too_deep);
    let held = if is_too_deep { Vec::new() } else { held_fields(case) };
    let patch = patch(case, &findings, &held);
    Verdict { patch, ..Verdict::new(case, request, findings, None).holding(case, &held) }.concluded()
}

/// The steps that the webhook and every command share. The second value says why a part was not compared.
pub(super) fn findings(case: &Case<'_>) -> (Vec<Finding>, Option<String>) {
    let Changes { introduced, unchecked } = changes(case);
    (graded(case, introduced), unchecked)
}

pub(super) fn graded(case: &Case<'_>, introduced: Vec<Introduced<'_>>) -> Vec<Finding> {
    let (mut findings, mut to_remember) = (Vec::new(), ToRemember::default());
    for change in introduced {
        let attribution = attribute(case, &change);
        let Some(grade) = grade(case, &change, &attribution) else { continue };
        let remembered = to_remember.field_of(case, &change, attribution.author, &grade);
        findings.push(Finding::new(case, change, &attribution, grade, remembered));
    }
    findings
}

/// Driftgate's own namespace and API group are among these, so that it can always be repaired.
fn is_never_judged(snapshot: &Snapshot, request: &Request<'_>, id: &ObjectId, phase: Phase) -> bool {
    let can_be_patched = request.subresource.is_empty() && request.operation != Operation::Delete;
    request.changes_nothing()
        || request.operation == Operation::Connect
        || (phase == Phase::Mutate && !can_be_patched)
        || snapshot.policy.writers.is_control_plane(&request.user_info)
        || snapshot.own_namespace.as_deref() == Some(id.enclosing_namespace())
        || id.group == UNLOCK_GROUP
}

/// The stored object and the written one.
fn objects<'a>(target: Target<'_>, request: &'a Request<'a>, parent: Parent<'a>) -> [Option<Object<'a>>; 2] {
    if request.is_scale() {
        return scale::parent_versions(target, request, parent).map_or([None, None], |both| both.map(Some));
    }
    let stored = request.old_object.as_ref().filter(|_| request.operation != Operation::Create).map(Object::new);
    let mut written = request.object.as_ref().filter(|_| request.operation != Operation::Delete).map(Object::new);
    // A manifest given to `check` has not passed an API server, so its `managedFields` mean nothing.
    if let Some(written) = written.as_mut().filter(|_| request.is_manifest) {
        written.managed = ManagedFields::default();
    }
    [stored, written]
}

fn is_being_deleted(case: &Case<'_>, request: &Request<'_>) -> bool {
    request.operation != Operation::Create && case.object().at(&["metadata", "deletionTimestamp"]).as_str().is_some()
}

/// A `Scale` shows neither its parent's record and owner, nor that the parent is being deleted.
fn ask_for_parent(case: &Case<'_>, parent: Parent<'_>, verdict: &mut Verdict) {
    let uses_records = case.target.snapshot.config().records() != Records::Off && verdict.writer != Writer::Applier;
    let declaration = case.baseline.values.declarations.first();
    let replicas =
        case.target.schema().map(|schema| schema.replicas_path.iter().map(String::as_str).collect::<Vec<_>>());
    let is_unknown = |declaration: &Declaration| {
        replicas.is_some_and(|path| declaration.manifest.json(&case.arena).at(&path).holds_unknown())
    };
    let needs_record = uses_records && declaration.is_none_or(is_unknown);
    match parent {
        Parent::NotFetched => {
            let is_news = verdict.findings.iter().any(|finding| finding.action > Action::Log);
            verdict.wants_parent = needs_record || is_news || case.baseline.values.remembered.is_some();
        }
        Parent::Unreadable(cause) if needs_record => {
            verdict.unchecked = Some(format!("{} was not checked: {cause}", case.target.id))
        }
        Parent::Fetched(_) | Parent::Unreadable(_) => {}
    }
}
