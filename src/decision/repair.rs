//! A field that returns to git goes back to the applier. Left with the person who undid a fix, it would make the tool's
//! next unforced apply conflict.

use std::time::Instant;

use serde_json::Value;

use super::basis::Basis;
use super::case::{Case, Object, Target};
use super::differences::drift_between;
use super::displaced::OwnedPart;
use crate::baseline::is_by_any_tool;
use crate::field::FieldPath;
use crate::ownership::handed_to;
use crate::policy::{Mode, Writer};

/// A quick test, before the baseline is known. Without it, [`with_repairs_handed_back`] surely finds nothing.
pub(super) fn can_be_told(Target { snapshot, id, .. }: Target<'_>, stored: &Object<'_>) -> bool {
    let is_applied = stored.managed.entries().any(|entry| entry.is_apply() && is_by_any_tool(entry));
    (is_applied && !snapshot.declarations(id).is_empty()) || snapshot.remembered(id).is_some()
}

/// The `managedFields` for a write that repairs fields.
pub(super) fn with_repairs_handed_back(case: &Case<'_>) -> Option<Value> {
    let (values, stored, written) = (&case.baseline.values, case.stored?, case.written?);
    // Last-applied keeps git's values whoever owns the fields. Otherwise only a source or a Drift can tell a repair.
    let is_applied = values.record.ok()?.main_entry()?.is_apply() && !values.declarations.is_empty();
    if case.writer() != Some(Writer::Person)
        || case.mode() != Mode::Enforce
        || !(is_applied || values.remembered.is_some())
    {
        return None;
    }
    let basis = Basis::main(case);
    // What undoing the write would introduce is what the write repairs.
    let undone = drift_between(case, &basis, Some(&written.json), &stored.json);
    let parts = undone.iter().map(|change| OwnedPart::of(case, change, basis.content(), &stored.json).path);
    handed_to_applier(case, &basis, written, parts.collect())
}

/// Hands to the applier those `fields` that now match git entirely.
pub(super) fn handed_to_applier(
    case: &Case<'_>,
    basis: &Basis<'_>,
    object: &Object<'_>,
    fields: Vec<FieldPath>,
) -> Option<Value> {
    if fields.is_empty() || !case.target.can_tell_owners(&object.managed) {
        return None;
    }
    let remaining = drift_between(case, basis, None, &object.json);
    // Handing a field back reveals that it matches git, so a Secret's wrong values count as guesses.
    if basis.declaration().is_some() {
        case.target.snapshot.guesses.count(case, &remaining, Instant::now());
    }
    let is_as_in_git = |path: &&FieldPath| {
        path.find(basis.content()).is_some()
            && !remaining.iter().any(|change| path.holds(&change.path) || change.path.holds(path))
    };
    let pointers: Vec<_> =
        fields.iter().filter(is_as_in_git).filter_map(|path| Some(path.find(&object.json)?.0)).collect();
    handed_to(case.baseline.values.record.ok()?.main_entry()?, &object.managed, &object.json, &pointers)
}
