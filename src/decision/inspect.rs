//! Findings with no write behind them: in git itself, and in objects that are already stored.

use foldhash::{HashMap, HashSet};
use serde_json::Value;

use super::examine::{Author, Case, Checks};
use super::managed_fields::{ManagedFields, Manager};
use super::message::describe;
use super::{Declaration, GitPlace, Snapshot};
use crate::compare::{Detail, Finding, Leniency};
use crate::object::ObjectId;
use crate::policy::{Action, FindingType, Operation};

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
    let case = Case::new(snapshot, id, &declaration.manifest.version, &Author::Manager(None, Operation::Create));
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
    let case = Case::new(snapshot, id, version, &Author::Manager(None, Operation::Update));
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
    let (findings, declaration) = case.examine_object(object, checks);
    if declaration.is_none() {
        return Err(case.incomparable(first));
    }
    if findings.is_empty() {
        return Ok(Vec::new());
    }

    let owners = ManagedFields::of(object).owners(object);
    let mut remaining = HashMap::<_, HashSet<_>>::default();
    let mut excuses = |manager: Option<&Manager>, operation: Operation, finding: &Finding| {
        let name = manager.map(|manager| manager.name.clone());
        let left = remaining.entry((name, operation.as_str())).or_insert_with_key(|(name, _)| {
            let case = Case::new(snapshot, id, version, &Author::Manager(name.as_deref(), operation));
            let found = case.examine_object(object, checks).0.into_iter();
            found
                .filter(|left| case.rules.action(left.kind) != Action::Ignore)
                .map(|left| left.path.to_string())
                .collect()
        });
        !left.contains(&finding.path.to_string())
    };
    let reported = findings.into_iter().filter_map(|finding| {
        let manager = owners.latest(&finding.path);
        // What no manager wrote, the server or an admission plugin put there.
        let is_servers = !owners.names(&finding.path)
            && (finding.leniency == Some(Leniency::Unvetted) || excuses(None, Operation::Create, &finding));
        // Rules may excuse what one manager wrote, as they excuse a user in a write.
        let is_excused = is_servers || (manager.is_some() && excuses(manager, Operation::Update, &finding));
        (!is_excused).then(|| report(&case, finding, declaration, manager.cloned()))?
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
