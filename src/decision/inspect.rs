//! Findings with no write behind them: in git itself, and in objects that are already stored.

use serde_json::Value;

use super::examine::{Author, Case, Checks};
use super::managed_fields::{ManagedFields, Manager};
use super::message::describe;
use super::{Declaration, GitPlace, Snapshot};
use crate::compare::{Detail, Finding, Leniency};
use crate::object::ObjectId;
use crate::policy::{Action, FindingType};

#[derive(Debug, Clone)]
pub struct Inspected {
    pub object: ObjectId,
    pub finding: Finding,
    pub place: Option<GitPlace>,
    pub manager: Option<Manager>,
    pub message: String,
}

/// The repeats within one declaration.
pub fn inspect_declared(snapshot: &Snapshot, id: &ObjectId, declaration: &Declaration) -> Vec<Inspected> {
    let case = Case::new(snapshot, id, &declaration.manifest.version, &Author::Manager(None));
    let checks = Checks { drift: false, repeats: true, respellings: false };
    let mut findings = case.examine(None, None, &declaration.manifest.value(), checks);
    findings.iter_mut().for_each(|finding| finding.path = finding.path.as_written());
    findings.into_iter().filter_map(|finding| report(&case, finding, Some(declaration), None)).collect()
}

/// What a scan finds of a declared object. `live` is its version and content, or the reason for its absence.
/// The error says why the two cannot be compared.
pub fn inspect_live(
    snapshot: &Snapshot,
    id: &ObjectId,
    live: Result<(&str, &Value), Detail>,
) -> Result<Vec<Inspected>, String> {
    let version = live.as_ref().map_or("", |(version, _)| version);
    let case = Case::new(snapshot, id, version, &Author::Manager(None));
    let Some(first) = case.declarations.iter().find(|declaration| declaration.manifest.tracked) else {
        return Ok(Vec::new());
    };
    let object = match live {
        Ok((_, object)) => object,
        Err(_) if first.manifest.transient => return Ok(Vec::new()),
        Err(reason) => {
            return Ok(Vec::from_iter(report(&case, Finding::new(FindingType::Missing, reason), Some(first), None)));
        }
    };
    let checks = Checks { drift: true, repeats: true, respellings: false };
    let (findings, declaration) = case.examine_against_git(None, object, checks);
    if declaration.is_none() {
        return Err(case.incomparable(first));
    }
    if findings.is_empty() {
        return Ok(Vec::new());
    }

    // Rules may excuse what one manager wrote, as they excuse a user in a write.
    let owners = ManagedFields::of(object).owners(object);
    let mut by_manager = foldhash::HashMap::default();
    let mut is_excused = |finding: &Finding, manager: &Manager| {
        let (case, remaining) = by_manager.entry(manager.name.clone()).or_insert_with(|| {
            let case = Case::new(snapshot, id, version, &Author::Manager(Some(&manager.name)));
            let remaining = case.examine_against_git(None, object, checks).0;
            (case, remaining.iter().map(|finding| finding.path.to_string()).collect::<foldhash::HashSet<_>>())
        });
        case.rules.action(finding.kind) == Action::Ignore || !remaining.contains(&finding.path.to_string())
    };
    let reported = findings.into_iter().filter_map(|finding| {
        let manager = owners.latest(&finding.path).cloned();
        // What no manager wrote, the server put there.
        let is_default = finding.leniency == Some(Leniency::Unvetted) && manager.is_none();
        if is_default || manager.as_ref().is_some_and(|manager| is_excused(&finding, manager)) {
            return None;
        }
        report(&case, finding, declaration, manager)
    });
    Ok(reported.collect())
}

fn report(
    case: &Case<'_>,
    finding: Finding,
    declaration: Option<&Declaration>,
    manager: Option<Manager>,
) -> Option<Inspected> {
    if case.rules.action(finding.kind) == Action::Ignore {
        return None;
    }
    let place = declaration.map(|declaration| case.snapshot.place(declaration, &finding.path));
    let message = describe(&finding, &finding.path.to_string(), case.id, place.as_ref(), false);
    Some(Inspected { object: case.id.clone(), finding, place, manager, message })
}
