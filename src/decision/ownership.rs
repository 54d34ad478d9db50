//! Hands the fields that a patch restores back to their former owners.
//!
//! The API server works out `managedFields` before it calls mutating webhooks. Restoring only a value
//! would leave it with the writer, and the next apply that changes it would conflict.

use std::collections::BTreeSet;

use foldhash::HashSet;
use json_patch::jsonptr::{Pointer, PointerBuf};
use serde_json::Value;

use super::managed_fields::{Holding, Locator, ManagedFields, Member};

/// The `managedFields` for `patched`, if they must differ from those of `written`.
/// `touched` are the patch's pointers into `written`.
pub(super) fn restored(stored: &Value, written: &Value, patched: &Value, touched: &[PointerBuf]) -> Option<Value> {
    let (before, after) = (ManagedFields::of(stored), ManagedFields::of(written));
    // With none, the writer has cleared them on purpose, or the server does not track them.
    if after.0.is_empty() || before.0.is_empty() {
        return None;
    }
    let is_touched = Touched::new(touched);
    let (mut in_stored, mut in_written, mut in_patched) =
        (Locator::new(stored), Locator::new(written), Locator::new(patched));
    let mut is_restored = |member: &Member<'_>| {
        let [old, new] = [&mut in_stored, &mut in_patched].map(|object| object.locate(member));
        // Owning a map or an entry whose parts have owners of their own is owning its presence.
        let is_container = before.has_below(member) || after.has_below(member);
        let is_as_stored = old.len() == new.len()
            && (is_container || old.iter().zip(&new).all(|(old, new)| differ_only_in_zeros(old.1, new.1)));
        // A member of a set is its value, which the write may have spelled otherwise.
        let places = Some(in_written.locate(member)).filter(|places| !places.is_empty()).unwrap_or(new);
        is_as_stored && places.iter().any(|(pointer, _)| is_touched.at(pointer))
    };

    // A manager that lost its last field has no entry left.
    let gone = before.0.iter().filter(|old| !after.0.iter().any(|new| new.is_same_manager(old)));
    let mut holdings = after.0.clone();
    holdings.extend(gone.map(|old| Holding { entry: old.entry, members: BTreeSet::new() }));
    for holding in &mut holdings {
        let former =
            before.0.iter().find(|old| old.is_same_manager(holding)).map(|old| old.members.clone()).unwrap_or_default();
        let moved: Vec<_> =
            holding.members.symmetric_difference(&former).filter(|member| is_restored(member)).cloned().collect();
        for member in moved {
            if !holding.members.remove(&member) {
                holding.members.insert(member);
            }
        }
    }
    // Repeating a key gave the writer the entry as one value. What it really changed in there stays its own.
    let formerly_owned = before.0.iter().flat_map(|old| &old.members);
    let orphans: Vec<_> =
        formerly_owned.filter(|member| !holdings.iter().any(|new| new.members.contains(*member))).collect();
    for member in orphans.into_iter().filter(|member| !in_patched.locate(member).is_empty()) {
        let took_entry = |holding: &Holding<'_>| {
            (1..member.len())
                .any(|end| holding.members.contains(&member[..end]) && !after.has_below(&member[..end].to_vec()))
        };
        if let Some(position) = after.0.iter().position(took_entry) {
            holdings[position].members.insert(member.clone());
        }
    }
    holdings.retain(|holding| !holding.members.is_empty());

    let is_former =
        |new: &Holding<'_>| before.0.iter().any(|old| old.is_same_manager(new) && old.members == new.members);
    if holdings.len() == before.0.len() && holdings.iter().all(is_former) && has_same_content(stored, patched) {
        // The very same entries, times included, make the write no change at all.
        return Some(stored["metadata"]["managedFields"].clone());
    }
    (holdings != after.0).then(|| holdings.iter().map(Holding::to_entry).collect())
}

/// A list that is owned as a whole goes back to its owner although a Go client has added or dropped zeros in it.
fn differ_only_in_zeros(one: &Value, other: &Value) -> bool {
    match (one, other) {
        (Value::Object(these), Value::Object(those)) => these
            .keys()
            .chain(those.keys().filter(|name| !these.contains_key(*name)))
            .all(|name| match (these.get(name), those.get(name)) {
                (Some(one), Some(other)) => differ_only_in_zeros(one, other),
                (one, other) => one.or(other).is_none_or(is_zero),
            }),
        (Value::Array(these), Value::Array(those)) => {
            these.len() == those.len() && these.iter().zip(those).all(|(one, other)| differ_only_in_zeros(one, other))
        }
        _ => one == other,
    }
}

fn is_zero(value: &Value) -> bool {
    match value {
        Value::Object(fields) => fields.values().all(is_zero),
        Value::Array(entries) => entries.is_empty(),
        scalar => scalar.is_null() || *scalar == false || *scalar == 0 || *scalar == "",
    }
}

fn has_same_content(one: &Value, other: &Value) -> bool {
    let content = |object: &Value| {
        let mut object = object.clone();
        object.get_mut("metadata").and_then(Value::as_object_mut).map(|metadata| metadata.remove("managedFields"));
        object
    };
    content(one) == content(other)
}

struct Touched<'p> {
    exactly: HashSet<&'p Pointer>,
    above: HashSet<&'p Pointer>,
}

impl<'p> Touched<'p> {
    fn new(pointers: &'p [PointerBuf]) -> Self {
        let exactly: HashSet<&Pointer> = pointers.iter().map(PointerBuf::as_ptr).collect();
        Self { above: exactly.iter().flat_map(|pointer| ancestors(pointer)).collect(), exactly }
    }

    /// Whether the patch touches the value, a part of it, or one that holds it.
    fn at(&self, pointer: &Pointer) -> bool {
        self.above.contains(pointer) || ancestors(pointer).any(|above| self.exactly.contains(above))
    }
}

/// The pointer and those above it.
fn ancestors(pointer: &Pointer) -> impl Iterator<Item = &Pointer> {
    std::iter::successors(Some(pointer), |pointer| pointer.parent())
}
