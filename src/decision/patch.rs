//! The JSON patch that fixes findings.

use json_patch::jsonptr::PointerBuf;
use json_patch::{AddOperation, Patch, PatchOperation, RemoveOperation, ReplaceOperation};
use serde_json::Value;

use super::{Judged, ownership};
use crate::policy::FindingType;

/// Respellings come before duplicates among the findings, so no removal moves what is still to be patched.
pub(super) fn fixing(findings: &[Judged], stored: Option<&Value>, written: &Value) -> Option<Patch> {
    let fix = |Judged { finding, .. }: &Judged| {
        let path = finding.path.written_pointer()?;
        Some(match finding.kind {
            FindingType::Respelled => {
                PatchOperation::Replace(ReplaceOperation { path, value: finding.expected.clone()? })
            }
            _ => PatchOperation::Remove(RemoveOperation { path }),
        })
    };
    let mut operations: Vec<_> = findings.iter().filter_map(fix).collect();
    let touched: Vec<_> = operations.iter().map(|operation| operation.path().to_buf()).collect();

    // A patch that does not apply would fail the write, whatever the failure policy.
    let mut patched = written.clone();
    json_patch::patch_unsafe(&mut patched, &operations).ok()?;
    if let Some(value) = stored.and_then(|stored| ownership::restored(stored, written, &patched, &touched)) {
        let path = PointerBuf::from_tokens(["metadata", "managedFields"]);
        operations.push(PatchOperation::Add(AddOperation { path, value }));
    }
    Some(Patch(operations))
}
