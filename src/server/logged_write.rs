//! The log line of one judged write: what `serve` writes, and what `history` and `suggest` read.
//!
//! Users keep these lines, so a field may be added, but none may be renamed or become required.

use std::borrow::Cow;

use jiff::Timestamp;
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::Value;

use super::log_file::PendingLine;
use crate::decision::{Author, Finding, Request, Verdict};
use crate::object::ObjectId;
use crate::policy::{Action, FindingType};

/// The field of a log event that holds a [`LoggedWrite`]'s JSON, less its outer braces.
pub const JSON_MEMBERS_FIELD: &str = "write";
/// Keeps a line small whatever the write.
const MAX_FINDINGS: usize = 100;
/// Room for a line with a few findings.
const USUAL_LINE_BYTES: usize = 1024;

/// It borrows from the verdict when it is written, and owns its text when it is read.
#[derive(Debug, Default, PartialEq, Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct LoggedWrite<'a> {
    /// The logger sets it, as on every other line.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub timestamp: Option<Timestamp>,
    pub user: Cow<'a, str>,
    /// `control-plane`, `applier`, `controller`, `break-glass`, or `other` for a person.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub writer: Option<Cow<'a, str>>,
    /// The field manager.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub manager: Option<Cow<'a, str>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub operation: Option<Cow<'a, str>>,
    #[serde(flatten)]
    pub object: Cow<'a, ObjectId>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub commit: Option<Cow<'a, str>>,
    /// `source` or `record`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub baseline: Option<Cow<'a, str>>,
    /// `NAMESPACE/NAME`
    #[serde(skip_serializing_if = "Option::is_none")]
    pub unlock: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub unlock_reason: Option<Cow<'a, str>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub mode: Option<Cow<'a, str>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub allowed: Option<bool>,
    #[serde(default)]
    pub would_deny: bool,
    #[serde(default)]
    pub dry_run: bool,
    /// The review's.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub uid: Option<Cow<'a, str>>,
    /// Why the write could not be compared, if so.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub unchecked: Option<Cow<'a, str>>,
    /// It counts the findings that the line had no room for too.
    #[serde(default, deserialize_with = "count", skip_serializing_if = "Option::is_none")]
    pub finding_count: Option<usize>,
    pub findings: Vec<LoggedFinding<'a>>,
}

#[derive(Debug, PartialEq, Deserialize, Serialize)]
pub struct LoggedFinding<'a> {
    pub r#type: FindingType,
    pub path: Cow<'a, str>,
    #[serde(default)]
    pub action: Cow<'a, str>,
    /// What enforce mode does, or would do.
    pub enforced: Cow<'a, str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub message: Option<Cow<'a, str>>,
    /// It is a controller's, and no annotation in git could leave the field open.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub guarded: bool,
}

/// A log store may give a number back as `3.0` or `"3"`, which must not cost the whole line.
fn count<'de, D: Deserializer<'de>>(field: D) -> Result<Option<usize>, D::Error> {
    let value = Value::deserialize(field)?;
    Ok(value.as_f64().or_else(|| value.as_str()?.parse().ok()).map(|count| count as usize))
}

/// Logs the write, if anything was found in it or it could not be compared.
pub(super) fn log(request: &Request<'_>, verdict: &Verdict) -> Option<PendingLine> {
    let has_news = !verdict.findings.is_empty() || verdict.unchecked.is_some();
    if !has_news || !tracing::enabled!(tracing::Level::INFO) {
        return None;
    }
    let mut json = Vec::with_capacity(USUAL_LINE_BYTES);
    if serde_json::to_writer(&mut json, &LoggedWrite::new(request, verdict)).is_ok()
        && let [b'{', members @ .., b'}'] = json.as_slice()
        && let Ok(members) = str::from_utf8(members)
    {
        tracing::info!({ JSON_MEMBERS_FIELD } = %members, "judged a write");
    }
    Some(PendingLine)
}

impl<'a> LoggedWrite<'a> {
    fn new(request: &'a Request<'_>, verdict: &'a Verdict) -> Self {
        Self {
            timestamp: None,
            user: Cow::from(&verdict.user),
            writer: Some(verdict.writer.as_str().into()),
            manager: verdict.manager.as_ref().map(Cow::from),
            operation: Some(request.operation.as_str().into()),
            object: Cow::Borrowed(&verdict.object),
            commit: commit(verdict).map(Cow::from),
            baseline: baseline(verdict).map(Cow::from),
            unlock: verdict.unlock.as_ref().map(ToString::to_string),
            unlock_reason: verdict.unlock.as_ref().map(|unlock| Cow::from(&unlock.reason)),
            mode: Some(verdict.mode.as_str().into()),
            allowed: Some(verdict.allowed),
            would_deny: verdict.would_deny(),
            dry_run: verdict.dry_run,
            uid: Some(Cow::Borrowed(request.uid)),
            unchecked: verdict.unchecked.as_ref().map(Cow::from),
            finding_count: Some(verdict.findings.len()),
            findings: verdict.findings.iter().take(MAX_FINDINGS).map(LoggedFinding::new).collect(),
        }
    }
}

impl<'a> LoggedFinding<'a> {
    fn new(finding: &'a Finding) -> Self {
        Self {
            r#type: finding.change.kind,
            path: Cow::from(&finding.path),
            action: finding.action.as_str().into(),
            enforced: finding.enforced.as_str().into(),
            message: Some(Cow::from(&finding.message)),
            guarded: finding.author == Author::Controller
                && finding.enforced == Action::Deny
                && finding.change.kind.is_drift()
                && !finding.path.is_empty()
                && !finding.can_be_left_open,
        }
    }
}

pub(super) fn commit(verdict: &Verdict) -> Option<&str> {
    verdict.findings.iter().find_map(|finding| finding.place.as_ref()?.commit.as_deref())
}

fn baseline(verdict: &Verdict) -> Option<&'static str> {
    let has_source = verdict.findings.iter().any(|finding| finding.place.is_some());
    if verdict.by_record { Some("record") } else { has_source.then_some("source") }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Every field that version 0.1.0 writes.
    const STORED_LINE: &str = r#"{"timestamp":"2026-03-01T02:10:00.123456Z","user":"alice","writer":"other",
        "manager":"kubectl-edit","operation":"UPDATE","apiGroup":"apps","kind":"Deployment","namespace":"shop",
        "name":"web","commit":"3f2a1c0","baseline":"source","unlock":"shop/web-x7","unlockReason":"INC-42",
        "mode":"enforce","allowed":true,"wouldDeny":false,"dryRun":false,"uid":"1","unchecked":"too deep",
        "findingCount":1,"findings":[{"type":"changed","path":"spec.replicas","action":"warn","enforced":"warn",
        "message":"changed spec.replicas = 5, but 3 in web.yaml:7"}]}"#;

    #[test]
    fn a_stored_line_is_read_whole() {
        let read: LoggedWrite = serde_json::from_str(STORED_LINE).unwrap();
        assert_eq!(serde_json::to_value(read).unwrap(), serde_json::from_str::<Value>(STORED_LINE).unwrap());
    }
}
