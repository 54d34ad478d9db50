//! One review: its bytes in, the answer's bytes and a log line out.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde::Serialize;

use super::limits::Allowance;
use super::log_file::PendingLine;
use super::logged_write::{commit, log};
use crate::decision::{API_VERSION, BadReview, Phase, Request, Verdict};
use crate::json::Arena;
use crate::state::State;

/// Keeps an audit event small whatever the write.
const MAX_AUDITED_FINDINGS: usize = 10;
/// Room for a denial with one finding.
const USUAL_ANSWER_BYTES: usize = 1024;

pub struct Reviewed {
    pub body: Vec<u8>,
    /// `None` for an update that changes nothing, and for an unlock's deletion.
    pub verdict: Option<Verdict>,
    pub log_line: Option<PendingLine>,
}

#[derive(Debug, thiserror::Error)]
pub enum ReviewError {
    #[error(transparent)]
    Malformed(#[from] BadReview),
    #[error("the write could not be judged within the webhook's timeout")]
    OutOfTime,
    #[error("the write could not be judged: {0}")]
    Interrupted(#[from] tokio::task::JoinError),
}

pub async fn review(
    state: &State,
    phase: Phase,
    body: &[u8],
    mut allowance: Allowance,
) -> Result<Reviewed, ReviewError> {
    let arena = Arena::with_capacity(body.len() * 3 / 2);
    let request = Request::from_review(body, &arena)?;
    if request.changes_nothing() || state.takes_note_of_unlock(&request) {
        let response = Response { uid: request.uid, allowed: true, ..Response::default() };
        return Ok(Reviewed { body: answer(response), verdict: None, log_line: None });
    }
    let verdict = state.judge_and_remember(&request, body, phase, || allowance.start_waiting()).await;
    if allowance.deadline.has_passed() {
        // This verdict takes no effect, so it must not be logged as if it had.
        tracing::warn!(user = verdict.user, object = %verdict.object, uid = request.uid, "finished a review too late");
        return Err(ReviewError::OutOfTime);
    }
    let log_line = log(&request, &verdict);
    Ok(Reviewed { body: answer(response(request.uid, &verdict)), verdict: Some(verdict), log_line })
}

fn answer(response: Response<'_>) -> Vec<u8> {
    let mut json = Vec::with_capacity(USUAL_ANSWER_BYTES);
    let answer = Answer { api_version: API_VERSION, kind: "AdmissionReview", response };
    serde_json::to_writer(&mut json, &answer).map(|()| json).unwrap_or_default()
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Answer<'a> {
    api_version: &'static str,
    kind: &'static str,
    response: Response<'a>,
}

#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
struct Response<'a> {
    uid: &'a str,
    allowed: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    status: Option<Status>,
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    warnings: &'a [String],
    #[serde(skip_serializing_if = "Option::is_none")]
    patch_type: Option<&'static str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    patch: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    audit_annotations: Option<AuditAnnotations<'a>>,
}

#[derive(Serialize)]
struct Status {
    code: u16,
    reason: &'static str,
    message: String,
}

#[derive(Serialize)]
#[serde(rename_all = "kebab-case")]
struct AuditAnnotations<'a> {
    findings: String,
    mode: &'static str,
    would_deny: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    commit: Option<&'a str>,
}

fn response<'a>(uid: &'a str, verdict: &'a Verdict) -> Response<'a> {
    let patch = verdict.patch.as_ref().and_then(|patch| serde_json::to_vec(patch).ok());
    Response {
        uid,
        allowed: verdict.allowed,
        status: (!verdict.allowed).then(|| Status { code: 403, reason: "Forbidden", message: verdict.denial() }),
        warnings: &verdict.warnings,
        patch_type: patch.as_ref().map(|_| "JSONPatch"),
        patch: patch.map(|patch| BASE64_STANDARD.encode(patch)),
        audit_annotations: (!verdict.findings.is_empty()).then(|| audit_annotations(verdict)),
    }
}

fn audit_annotations(verdict: &Verdict) -> AuditAnnotations<'_> {
    let named = verdict.findings.iter().take(MAX_AUDITED_FINDINGS);
    let mut findings: Vec<_> =
        named.map(|finding| format!("{} {}", finding.change.kind, finding.path).trim_end().to_owned()).collect();
    findings.extend(
        (verdict.findings.len() > findings.len())
            .then(|| format!("and {} more", verdict.findings.len() - findings.len())),
    );
    AuditAnnotations {
        findings: findings.join("; "),
        mode: verdict.mode.as_str(),
        would_deny: if verdict.would_deny() { "true" } else { "false" },
        commit: commit(verdict),
    }
}
