//! The JSON patch that fixes findings, keeps held fields, and hands fields back to their owners.

use json_patch::jsonptr::{Pointer, PointerBuf};
use json_patch::{AddOperation, Patch, PatchOperation, RemoveOperation, ReplaceOperation};
use serde_json::Value;

use super::case::Case;
use super::hold::HeldField;
use super::{Finding, repair};
use crate::field::Tree;
use crate::json::Json;
use crate::normalize::differ_only_in_zeros;
use crate::ownership::{Patched, handed_back};
use crate::policy::FindingType;

pub(super) fn patch<'a>(case: &Case<'a>, findings: &[Finding], held: &[HeldField<'a>]) -> Option<Patch> {
    if findings.is_empty() && held.is_empty() {
        return repair::with_repairs_handed_back(case).map(|entries| Patch(vec![setting_managed_fields(entries)]));
    }
    let (mut written, mut patched) = (case.written?.json.clone(), case.written?.json.clone());
    let mut operations = fixes(findings, &mut patched)?;
    let fixed = patched.clone();
    for field in held {
        patched.put(&field.path.0, field.value.clone(), field.position);
        // This field only lost its owner. Hiding it in `written` makes it look restored, so that it is handed back.
        if !field.is_overwritten {
            written.put(&field.path.0, None, None);
        }
    }
    operations.extend(operations_between(&fixed, &patched));

    // An atomic list goes back to its former owner even if a Go client has added or dropped zeros in it.
    let is_as_stored: fn(&Json<'_>, &Json<'_>) -> bool =
        if case.may_be_go_client() { differ_only_in_zeros } else { |one, other| one == other };
    if let Some(stored) = case.stored {
        let update = Patched { stored: &stored.json, written: &written, patched: &patched, is_as_stored };
        operations.extend(handed_back(&update, &stored.managed, &case.written?.managed).map(setting_managed_fields));
    }
    (!operations.is_empty()).then_some(Patch(operations))
}

/// A patch that does not apply fails the write, even under `failurePolicy: Ignore`. So each operation is tried on
/// `object` first. Respellings come before duplicates among the findings, so no removal shifts an index still in use.
fn fixes(findings: &[Finding], object: &mut Json<'_>) -> Option<Vec<PatchOperation>> {
    let mut operations = Vec::new();
    for removals in findings.chunk_by(is_same_list) {
        let change = &removals.first()?.change;
        let path = change.path.written_pointer()?;
        if change.kind == FindingType::Respelled {
            let value = change.expected.as_ref()?.for_patch().clone();
            *value_at(object, &path)? = Json::from(&value);
            operations.push(PatchOperation::Replace(ReplaceOperation { path, value }));
            continue;
        }
        // The list is copied once, however many of its entries go.
        let list = value_at(object, path.parent()?)?;
        let mut entries = list.entries().to_vec();
        for removal in removals {
            let path = removal.change.path.written_pointer()?;
            entries.remove(path.back()?.decoded().parse().ok().filter(|index| *index < entries.len())?);
            operations.push(PatchOperation::Remove(RemoveOperation { path }));
        }
        *list = Json::List(entries.into());
    }
    Some(operations)
}

fn is_same_list(one: &Finding, other: &Finding) -> bool {
    let list = |finding: &Finding| Some(finding.change.path.written_pointer()?.parent()?.to_buf());
    [one, other].iter().all(|finding| finding.change.kind == FindingType::Duplicate) && list(one) == list(other)
}

fn value_at<'v, 'a>(object: &'v mut Json<'a>, pointer: &Pointer) -> Option<&'v mut Json<'a>> {
    pointer.tokens().try_fold(object, |parent, token| parent.child_mut(&token.decoded()))
}

pub(super) fn setting_managed_fields(value: Value) -> PatchOperation {
    PatchOperation::Add(AddOperation { path: PointerBuf::from_tokens(["metadata", "managedFields"]), value })
}

/// A list whose length differs is set as a whole.
pub(super) fn operations_between(from: &Json<'_>, to: &Json<'_>) -> Vec<PatchOperation> {
    let mut operations = Vec::new();
    collect_operations(Some(from), Some(to), PointerBuf::new(), &mut operations);
    operations
}

fn collect_operations(
    from: Option<&Json<'_>>,
    to: Option<&Json<'_>>,
    path: PointerBuf,
    operations: &mut Vec<PatchOperation>,
) {
    match (from, to) {
        _ if from == to => {}
        (Some(from @ Json::Map(_)), Some(to @ Json::Map(_))) => {
            let added = to.fields().iter().filter(|(name, _)| from.field(name).is_none());
            for (name, _) in from.fields().iter().chain(added) {
                collect_operations(from.field(name), to.field(name), path.with_trailing_token(&**name), operations);
            }
        }
        (Some(Json::List(from)), Some(Json::List(to))) if from.len() == to.len() => {
            for (index, (from, to)) in from.iter().zip(to.iter()).enumerate() {
                collect_operations(Some(from), Some(to), path.with_trailing_token(index), operations);
            }
        }
        (_, None) => operations.push(PatchOperation::Remove(RemoveOperation { path })),
        (None, Some(to)) => operations.push(PatchOperation::Add(AddOperation { path, value: to.to_value() })),
        (Some(_), Some(to)) => {
            operations.push(PatchOperation::Replace(ReplaceOperation { path, value: to.to_value() }))
        }
    }
}
