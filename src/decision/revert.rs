//! The patches that take a stored object back to git.

use json_patch::Patch;

use super::basis::Basis;
use super::case::{Case, Object, Target};
use super::displaced::OwnedPart;
use super::patch::{operations_between, setting_managed_fields};
use super::repair::handed_to_applier;
use super::{Author, Category, Finding, HeldTo, Snapshot, inspect_live};
use crate::baseline::{Displaced, Tool};
use crate::field::{FieldPath, Step};
use crate::json::{Arena, Content, Json};
use crate::normalize::Normalized;
use crate::object::ObjectId;
use crate::policy::FindingType;

pub struct Reversion {
    pub held_to: HeldTo,
    /// It holds unmasked values, a Secret's too, so it is for the API server alone.
    pub patch: Patch,
    pub restored: Vec<Finding>,
    /// Git's value is not known for these, so they stay.
    pub unknown: Vec<Finding>,
    /// The tool that deployed the object, and its owner.
    pub deployer: Option<(&'static Tool, ObjectId)>,
    /// What the patch sets, for [`hand_back_reverted`].
    fields: Vec<FieldPath>,
}

/// `is_named` picks the findings that the user has asked for with `--only`, and is `None` to take all. A record cannot
/// prove that git lacks an added field, so such a field is removed only if it is named. The error says why the object
/// cannot be compared.
pub fn reversion(
    snapshot: &Snapshot,
    (id, version): (&ObjectId, &str),
    json: &str,
    is_named: Option<&dyn Fn(&Finding) -> bool>,
) -> Result<Reversion, String> {
    let inspection = inspect_live(snapshot, id, version, json)?;
    inspection.unverified.map_or(Ok(()), Err)?;
    let arena = Arena::new();
    let content = Content::parse(json, &arena).filter(|content| !content.is_too_deep).ok_or("it nests too deep")?;
    let (target, live) = (Target::new(snapshot, id, version), Object::new(&content));
    let case = Case::of_scan(target, target.baseline(Some(&live)), Some(&live), Some(""));
    let basis = Basis::main(&case);

    let (mut reverted, mut restored, mut unknown, mut fields) = (live.json.clone(), Vec::new(), Vec::new(), Vec::new());
    for finding in inspection.findings.into_iter().filter(|finding| is_named.is_none_or(|is_named| is_named(finding))) {
        // What the applier wrote is from git too, only at another commit, so it stays.
        if finding.category != Category::Fault || !finding.change.kind.is_drift() || finding.author == Author::Applier {
            continue;
        }
        let part = OwnedPart::of(&case, &finding.change, basis.content(), &live.json);
        let value = match (part.in_git(&case, &basis, &finding.change), as_stored(&finding, &part)) {
            (Displaced::Value(value), _) | (Displaced::Unknown, Some(value)) => Some(Json::from(&value)),
            (Displaced::Absent, _) => None,
            (Displaced::Unknown, None)
                if is_named.is_some()
                    && finding.change.kind == FindingType::Added
                    && part.path == finding.change.path =>
            {
                None
            }
            (Displaced::Unknown, None) => {
                unknown.push(finding);
                continue;
            }
        };
        reverted.put(&part.path.0, value, part.position());
        fields.push(part.path);
        restored.push(finding);
    }
    for path in &fields {
        remove_emptied_maps(&case, &basis, &mut reverted, path);
    }
    let patch = Patch(operations_between(&live.json, &reverted));
    let deployer = case.baseline.owner.map(|deployer| (deployer.tool, deployer.owner_id()));
    Ok(Reversion { held_to: inspection.held_to, patch, restored, unknown, deployer, fields })
}

/// Git's value as the server stores it, for a field that git writes elsewhere, as in a Secret's `stringData`.
fn as_stored(finding: &Finding, part: &OwnedPart<'_>) -> Option<serde_json::Value> {
    let expected = finding.change.expected.as_ref().filter(|_| part.path == finding.change.path)?.for_patch();
    (!Json::from(expected).holds_unknown()).then(|| expected.clone())
}

/// Removes the maps around a reverted field that git lacks and that now hold only defaults. Otherwise reverting an
/// added `livenessProbe` would leave one with nothing but `periodSeconds` and the like.
fn remove_emptied_maps(case: &Case<'_>, basis: &Basis<'_>, object: &mut Json<'_>, removed: &FieldPath) {
    fn is_set(value: &Normalized<'_>) -> bool {
        !value.holds_default() && (!value.is_map() || value.fields().iter().any(|(_, field)| is_set(field)))
    }
    for length in (2..removed.0.len()).rev() {
        let parent = FieldPath(removed.0[..length].to_vec());
        let is_open = matches!(parent.0.last(), Some(Step::Field(_))) && parent.find(basis.content()).is_none();
        if !is_open
            || parent.find(&case.normalize(object, case.target.version, false)).is_some_and(|(_, value)| is_set(value))
        {
            return;
        }
        object.put(&parent.0, None, None);
    }
}

/// The API server gives every field that a patch changes to that patch's manager. So handing the restored fields to the
/// applier takes a second patch, for the object as the first has left it. `None` if `/mutate` has done that already.
pub fn hand_back_reverted(
    snapshot: &Snapshot,
    (id, version): (&ObjectId, &str),
    json: &str,
    reversion: &Reversion,
) -> Option<Patch> {
    let arena = Arena::new();
    let content = Content::parse(json, &arena)?;
    let (target, live) = (Target::new(snapshot, id, version), Object::new(&content));
    let case = Case::of_scan(target, target.baseline(Some(&live)), Some(&live), Some(""));
    let entries = handed_to_applier(&case, &Basis::main(&case), &live, reversion.fields.clone())?;
    Some(Patch(vec![setting_managed_fields(entries)]))
}
