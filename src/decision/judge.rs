//! From a request to its verdict.

use serde_json::{Value, json};

use super::examine::{Author, Case, Checks};
use super::managed_fields::ManagedFields;
use super::sentence::{Circumstances, Currency};
use super::{Declaration, Request, Snapshot, Verdict, patch};
use crate::compare::{Detail, Finding, Leniency};
use crate::field::Tree;
use crate::object::{Content, Json, ObjectId, TooDeep};
use crate::policy::{Action, FindingType, Mode, Operation, Writer};

/// A finding belongs to one phase: to `Mutate` if it is fixed there, and else to `Validate`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Phase {
    Mutate,
    Validate,
}

/// What a write introduces, before any action is chosen.
#[derive(Default)]
struct Outcome<'a> {
    findings: Vec<Finding>,
    declaration: Option<&'a Declaration>,
    /// Why the write could not be compared with git.
    unchecked: Option<String>,
}

pub fn judge(snapshot: &Snapshot, request: &Request<'_>, phase: Phase, currency: Currency) -> Verdict {
    let (id, version) = target(snapshot, request);
    let writer = snapshot.policy.writer(&request.user_info);
    let mut verdict = Verdict::allowing(id.clone(), version, request, writer);
    let namespace = if id.is_namespace() { &id.name } else { &id.namespace };
    if writer == Writer::ControlPlane || snapshot.own_namespace.as_ref() == Some(namespace) {
        return verdict;
    }
    let case = Case::new(snapshot, &id, version, &Author::User(&request.user_info, request.operation));
    verdict.mode = if writer == Writer::BreakGlass { Mode::Audit } else { case.rules.mode() };
    if phase == Phase::Mutate && (verdict.mode == Mode::Audit || !request.subresource().is_empty()) {
        return verdict;
    }
    if let Err(too_deep) = decide(&case, request, phase, currency, &mut verdict) {
        verdict.findings.clear();
        verdict.unchecked = (phase == Phase::Validate).then(|| format!("{id} was not checked: {too_deep}"));
    }
    verdict.concluded()
}

/// The object that a request is about, and its version. A `Scale` stands for its parent.
fn target<'r>(snapshot: &Snapshot, request: &'r Request<'_>) -> (ObjectId, &'r str) {
    let resource = &request.resource;
    match snapshot.catalog().kind_by_plural(&resource.group, &resource.resource) {
        Some(parent) if request.subresource() == "scale" => {
            (request.id(&parent.group, &parent.name), &resource.version)
        }
        _ => (request.id(&request.kind.group, &request.kind.kind), &request.kind.version),
    }
}

fn decide(
    case: &Case<'_>,
    request: &Request<'_>,
    phase: Phase,
    currency: Currency,
    verdict: &mut Verdict,
) -> Result<(), TooDeep> {
    let Some(object) = request.object.as_ref().or(request.old_object.as_ref()) else { return Ok(()) };
    let object = object.json()?;
    let metadata = object.at(&["metadata"]);
    if request.operation != Operation::Create && metadata.at(&["deletionTimestamp"]).as_str().is_some() {
        return Ok(());
    }
    let is_owned =
        metadata.at(&["ownerReferences"]).entries().iter().any(|owner| *owner.at(&["controller"]) == Json::Bool(true));
    let mut outcome = match (request.operation, phase) {
        (Operation::Connect, _) | (Operation::Delete, Phase::Mutate) => return Ok(()),
        (Operation::Delete, Phase::Validate) => deletion(case, object),
        _ if request.subresource() == "scale" => scaling(case, request, object)?,
        _ => write(case, request, object, phase)?,
    };
    let circumstances = Circumstances::of(case, outcome.declaration, verdict, is_owned, currency);
    if phase == Phase::Validate && request.operation == Operation::Create && request.subresource().is_empty() {
        outcome.findings.extend(circumstances.undeclared());
    }
    let judged = outcome.findings.into_iter().filter_map(|finding| circumstances.sentence(finding, phase));
    verdict.findings = judged.filter(|judged| phase == Phase::Validate || judged.action == Action::Fix).collect();
    verdict.unchecked = outcome.unchecked;
    verdict.unconfirmed_for = circumstances.unconfirmed_for();
    verdict.object_uid = metadata.at(&["uid"]).as_str().map(str::to_owned);
    if phase == Phase::Mutate && !verdict.findings.is_empty() {
        let (stored, written) = request.whole_objects()?;
        verdict.patch = patch::fixing(&verdict.findings, stored.as_ref(), &written);
    }
    Ok(())
}

fn write<'a>(case: &Case<'a>, request: &Request<'_>, written: &Json<'_>, phase: Phase) -> Result<Outcome<'a>, TooDeep> {
    let stored = request.old_object.as_ref().filter(|_| request.operation == Operation::Update);
    let stored = stored.map(Content::json).transpose()?;
    let checks = Checks { drift: phase == Phase::Validate, repeats: true, respellings: true };
    let (mut findings, declaration) = match stored {
        Some(stored) => case.examine_update(stored, written, checks),
        None => case.examine_object(&written.to_value(), checks),
    };

    // Where git is silent, a field's own manager may spell it as it likes.
    if findings.iter().any(|finding| finding.detail == Detail::StoredSpelling)
        && let (Some(before), after) = request.whole_objects()?
    {
        let manager = request.options.as_ref().and_then(|options| options.field_manager.as_deref());
        let kept = ManagedFields::of(&after).kept_from(&ManagedFields::of(&before), &after, manager);
        findings.retain(|finding| finding.detail != Detail::StoredSpelling || !kept.covers(&finding.path));
    }

    let incomparable =
        case.declarations.first().filter(|first| declaration.is_none() && first.manifest.tracked && checks.drift);
    let changes_anything = |first: &&Declaration| {
        let mut as_stored = (*first.manifest).clone();
        as_stored.version = case.version.to_owned();
        stored.is_none_or(|stored| {
            !case.examine(Some((&as_stored, &stored.to_value())), None, &written.to_value(), Checks::DRIFT).is_empty()
        })
    };
    let unchecked = incomparable.filter(changes_anything).map(|first| case.incomparable(first));
    Ok(Outcome { findings, declaration, unchecked })
}

/// Compares the one field that the `scale` subresource writes.
fn scaling<'a>(case: &Case<'a>, request: &Request<'_>, scale: &Json<'_>) -> Result<Outcome<'a>, TooDeep> {
    let old_scale = request.old_object.as_ref().map(Content::json).transpose()?;
    let examined = case.declarations.iter().filter_map(|declaration| {
        let manifest = &declaration.manifest;
        let kind = case.kind?;
        let path = &kind
            .version(&manifest.version)
            .filter(|version| !version.replicas_path.is_empty())
            .or(kind.version(case.version))?
            .replicas_path;
        let with_replicas = |replicas: Value| path.iter().rev().fold(replicas, |inner, field| json!({ field: inner }));
        // A scale of zero leaves the field out.
        let scaled =
            |scale: &Json<'_>| with_replicas(scale.at(&["spec", "replicas"]).to_value().as_i64().unwrap_or(0).into());
        let declared = with_replicas(path.iter().fold(&manifest.value(), |value, field| &value[field]).clone());
        let mut findings =
            case.examine(Some((manifest, &declared)), old_scale.map(scaled).as_ref(), &scaled(scale), Checks::DRIFT);
        // Scaling to zero is meant, unlike the zeros that Go clients add.
        findings
            .iter_mut()
            .for_each(|finding| finding.leniency = finding.leniency.filter(|why| *why != Leniency::AddedZero));
        Some(Outcome { findings, declaration: Some(declaration), unchecked: None })
    });
    Ok(examined.min_by_key(|outcome| outcome.findings.len()).unwrap_or_default())
}

/// The API server sends no review, or only the control plane's, for what a CRD or Namespace takes along.
fn deletion<'a>(case: &Case<'a>, object: &Json<'_>) -> Outcome<'a> {
    let required =
        |declarations: &'a [Declaration]| declarations.iter().find(|declaration| declaration.manifest.must_exist());
    let (group, kind) = (object.at(&["spec", "group"]).as_str(), object.at(&["spec", "names", "kind"]).as_str());
    let holds = |id: &ObjectId| {
        if case.id.is_crd() { group == Some(&id.group) && kind == Some(&id.kind) } else { id.namespace == case.id.name }
    };
    let mut held = Vec::new();
    if case.id.is_crd() || case.id.is_namespace() {
        let within = case.snapshot.declared().filter(|(id, _)| holds(id));
        held.extend(within.filter_map(|(id, declarations)| Some((id, required(declarations)?))));
        // A manifest that names no namespace, of a kind whose scope is not known, may not be in one.
        let is_placed = |id: &ObjectId| case.snapshot.catalog().kind(&id.group, &id.kind).is_some();
        held.retain(|(id, declaration)| {
            case.id.is_crd() || is_placed(id) || !declaration.manifest.id.namespace.is_empty()
        });
        held.sort_unstable_by_key(|(id, _)| *id);
    }
    let own = required(case.declarations);
    let Some(declaration) = own.or(held.first().map(|(_, declaration)| *declaration)) else {
        return Outcome::default();
    };
    let detail =
        Detail::Holds { objects: held.into_iter().map(|(id, _)| id.clone()).collect(), is_declared: own.is_some() };
    Outcome {
        findings: vec![Finding::new(FindingType::Deleted, detail)],
        declaration: Some(declaration),
        unchecked: None,
    }
}
