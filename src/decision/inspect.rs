//! Findings with no write behind them: in git itself, and in objects that are already stored.

use foldhash::HashMap;

use super::basis::{Basis, Origin};
use super::case::{Case, Object, Target};
use super::changes::changes;
use super::judge::{findings, graded};
use super::{Category, Finding, Snapshot};
use crate::baseline::{Baseline, Declaration, NoRecord, Owner, Values};
use crate::compare::{Change, Detail};
use crate::json::{Arena, Content};
use crate::object::ObjectId;
use crate::ownership::ManagedFields;
use crate::policy::FindingType;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum HeldTo {
    Source,
    Record,
    Nothing(NoRecord),
}

pub struct Inspection {
    pub held_to: HeldTo,
    pub findings: Vec<Finding>,
    /// Why the findings may be wrong: the owner, which may ignore their fields, cannot be read.
    pub unverified: Option<String>,
}

/// The repeats within one declaration.
pub fn inspect_declared(snapshot: &Snapshot, id: &ObjectId, declaration: &Declaration) -> Vec<Finding> {
    let arena = Arena::new();
    let manifest = Object { json: declaration.manifest.json(&arena), managed: ManagedFields::default() };
    let case =
        Case::of_scan(Target::new(snapshot, id, &declaration.manifest.version), Baseline::NONE, Some(&manifest), None);
    let repeats = changes(&case)
        .introduced
        .into_iter()
        .map(|repeat| Change { path: repeat.change.path.as_written(), ..repeat.change });
    graded(&case, Basis { origin: Origin::Source(declaration), ..Basis::default() }.with(repeats.collect()))
}

/// The finding for an object that a source declares or an `owner` lists, and that is not in the cluster.
pub fn inspect_absent(snapshot: &Snapshot, id: &ObjectId, owner: Option<&Owner>, reason: Detail) -> Option<Finding> {
    let case = Case::of_scan(Target::new(snapshot, id, ""), Baseline::NONE, None, None);
    let declaration = snapshot.declarations(id).iter().find(|declaration| declaration.manifest.must_exist());
    let origin = declaration.map(Origin::Source).or(owner.map(Origin::Inventory))?;
    graded(&case, Basis { origin, ..Basis::default() }.with(vec![Change::new(FindingType::Missing, reason)])).pop()
}

/// What a scan finds of a stored object, given as JSON. The error says why it cannot be compared.
pub fn inspect_live(snapshot: &Snapshot, id: &ObjectId, version: &str, json: &str) -> Result<Inspection, String> {
    let arena = Arena::new();
    let content = Content::parse(json, &arena).ok_or("it is not an object")?;
    let (target, live) = (Target::new(snapshot, id, version), Object::new(&content));
    let baseline = target.baseline(Some(&live));
    let held_to = held_to(&baseline.values);
    if matches!(held_to, HeldTo::Nothing(_)) {
        return Ok(Inspection { held_to, findings: Vec::new(), unverified: None });
    }
    let scan_as = |manager: Option<&str>| findings(&Case::of_scan(target, baseline, Some(&live), manager));
    // No rule names the manager `""`, so this pass finds everything, before any manager is excused.
    let (found, unchecked) = scan_as(Some(""));
    unchecked.map_or(Ok(()), Err)?;

    // Rules may excuse what one manager wrote, as they excuse a user in a write.
    let mut by_manager = HashMap::<Option<String>, HashMap<(String, FindingType), Category>>::default();
    let mut as_written_by = |manager: Option<&str>, finding: &Finding| {
        let left = by_manager.entry(manager.map(str::to_owned)).or_insert_with(|| {
            scan_as(manager).0.into_iter().map(|left| ((left.path, left.change.kind), left.category)).collect()
        });
        left.get(&(finding.path.clone(), finding.change.kind)).copied()
    };
    let mut findings = Vec::new();
    for finding in found {
        // A field that no manager owns by name may date from the create, so the rules for a create may excuse it.
        if !finding.is_named && as_written_by(None, &finding).is_none() {
            continue;
        }
        let category = as_written_by(finding.manager.as_ref().map(|manager| manager.name.as_str()), &finding);
        findings.extend(category.map(|category| Finding { category, ..finding }));
    }
    let drift: Vec<_> =
        findings.iter().filter(|found| found.category == Category::Fault && found.change.kind.is_drift()).collect();
    let unverified = drift.first().zip(baseline.owner.and_then(|deployer| deployer.unreadable()));
    let unverified = unverified
        .map(|(first, cause)| format!("its owner may ignore what differs, such as {}, but {cause}", first.path));
    if drift.is_empty() {
        findings.extend(out_of_sync(target, baseline));
    }
    Ok(Inspection { held_to, findings, unverified })
}

/// The finding for an object that its tool calls out of sync. A record from `managedFields` misses a field that was
/// removed or reset to its default, but the tool sees both.
fn out_of_sync(target: Target<'_>, baseline: Baseline<'_>) -> Option<Finding> {
    let owner = baseline.owner?.owner().filter(|owner| owner.calls_out_of_sync(target.id))?;
    let basis = Basis { origin: Origin::Inventory(owner), ..Basis::default() };
    graded(
        &Case::of_scan(target, baseline, None, Some("")),
        basis.with(vec![Change::new(FindingType::Changed, Detail::OutOfSync)]),
    )
    .pop()
}

fn held_to(values: &Values<'_>) -> HeldTo {
    match (values.declarations, values.record) {
        ([], Ok(_)) => HeldTo::Record,
        ([], Err(reason)) => HeldTo::Nothing(reason),
        (all, _) if all.iter().any(|declaration| declaration.manifest.tracked) => HeldTo::Source,
        _ => HeldTo::Nothing(NoRecord::LeftAlone),
    }
}
