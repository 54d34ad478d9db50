//! Hands the fields that a patch restores back to their former owners.
//!
//! The API server works out `managedFields` before it calls mutating webhooks. Restoring only a value
//! would leave it with the writer, and the next apply that changes it would conflict.

use json_patch::jsonptr::PointerBuf;
use serde_json::Value;

use super::field_set::named_values;
use super::{FieldSet, ManagedFields, ManagedFieldsEntry};
use crate::json::Json;

/// An update's stored and written object, and the written one after driftgate's patch.
pub struct Patched<'a> {
    pub stored: &'a Json<'a>,
    pub written: &'a Json<'a>,
    pub patched: &'a Json<'a>,
    /// Whether a patched value is close enough to the stored one to go back to its former owner.
    pub is_as_stored: fn(&Json<'_>, &Json<'_>) -> bool,
}

/// The `managedFields` for the patched object, if they must differ from the written one's.
pub fn handed_back(write: &Patched<'_>, before: &ManagedFields<'_>, after: &ManagedFields<'_>) -> Option<Value> {
    // With no entries, the writer has cleared them on purpose, or the server does not track this object.
    if !before.is_tracked() || !after.is_tracked() {
        return None;
    }
    let (owned_before, owned_after) = (before.all_fields(), after.all_fields());
    let restored =
        write.restored(&owned_before.union(&owned_after), [&[write.stored], &[write.written], &[write.patched]]);
    let unowned = owned_before.difference(&owned_after).difference(&restored);

    // A manager that lost its last field has no entry left.
    let emptied = before.entries().filter(|former| after.counterpart(former).is_none());
    let mut entries = Vec::new();
    for entry in after.entries().chain(emptied) {
        let (former, own) = (fields_of(before, entry), fields_of(after, entry));
        let changed = within_single_values(&unowned, &own, &owned_after, &[write.patched], false);
        let fields = own.difference(&restored).union(&former.intersection(&restored)).union(&changed);
        entries.extend((!fields.is_empty()).then_some((entry, fields)));
    }

    if write.stored == write.patched && are_those_of(before, &entries) {
        // With the old entries, timestamps included, the object is as stored, and the write becomes a no-op.
        return Some(before.entries().map(|entry| entry.with_fields(entry.fields())).collect());
    }
    (!are_those_of(after, &entries)).then(|| entries.iter().map(|(entry, fields)| entry.with_fields(fields)).collect())
}

/// The `managedFields` in which the `recipient` alone owns the fields at these pointers, if they must differ.
pub fn handed_to(
    recipient: &ManagedFieldsEntry<'_>,
    managed: &ManagedFields<'_>,
    object: &Json<'_>,
    pointers: &[PointerBuf],
) -> Option<Value> {
    let all = managed.all_fields();
    let moved = pointers.iter().filter_map(|pointer| all.below(object, pointer)).reduce(|all, one| all.union(&one))?;
    let mut entries = Vec::new();
    for entry in managed.entries() {
        let fields = if entry.is_same_manager(recipient) {
            entry.fields().union(&moved)
        } else {
            entry.fields().difference(&moved)
        };
        entries.extend((!fields.is_empty()).then_some((entry, fields)));
    }
    let has_recipient = managed.counterpart(recipient).is_some();
    (has_recipient && !are_those_of(managed, &entries))
        .then(|| entries.iter().map(|(entry, fields)| entry.with_fields(fields)).collect())
}

fn fields_of(managed: &ManagedFields<'_>, manager: &ManagedFieldsEntry<'_>) -> FieldSet {
    managed.counterpart(manager).map(|entry| entry.fields().clone()).unwrap_or_default()
}

fn are_those_of(managed: &ManagedFields<'_>, entries: &[(&ManagedFieldsEntry<'_>, FieldSet)]) -> bool {
    entries.len() == managed.entries().len()
        && entries.iter().all(|(entry, fields)| fields_of(managed, entry) == *fields)
}

impl Patched<'_> {
    /// The members of the set that the patch changes, and leaves as they were stored.
    fn restored<'v>(&self, set: &'v FieldSet, [stored, written, patched]: [&[&'v Json<'v>]; 3]) -> FieldSet {
        if written == patched {
            return FieldSet::default();
        }
        let named = [stored, written, patched].map(|values| named_values(set, values));
        let mut children = Vec::new();
        for (step, child) in set.children() {
            let values = named.each_ref().map(|named| named.get(step).map_or(&[][..], Vec::as_slice));
            children.push((step.into(), self.restored(child, values)));
        }
        // Where a map's fields have owners of their own, owning the map (`.`) covers only its presence, not its value.
        let has_stored_value = || stored.iter().zip(patched).all(|(old, new)| (self.is_as_stored)(old, new));
        let is_restored = stored.len() == patched.len() && (set.has_children() || has_stored_value());
        FieldSet::new(set.is_member && is_restored, children)
    }
}

/// The `unowned` fields that lie within an entry which the writer owns as a single value.
///
/// The API server gives a writer the whole entry when the write repeats its key. Say a write changes the value of
/// `env[name=A]`, and also repeats that entry. Once the repeats are patched out, the changed value needs an owner.
fn within_single_values<'v>(
    unowned: &'v FieldSet,
    own: &FieldSet,
    all: &FieldSet,
    values: &[&'v Json<'v>],
    is_within: bool,
) -> FieldSet {
    let (named, empty, mut children) = (named_values(unowned, values), FieldSet::default(), Vec::new());
    let is_single_value = is_within || (own.is_member && !all.has_children());
    for (step, child) in unowned.children() {
        let Some(values) = named.get(step) else { continue };
        let [own, all] = [own, all].map(|set| set.child(step).unwrap_or(&empty));
        children.push((step.into(), within_single_values(child, own, all, values, is_single_value)));
    }
    FieldSet::new(unowned.is_member && is_within, children)
}
