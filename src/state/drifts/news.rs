//! What a review, a finding or an unlock has to tell a Drift.

use jiff::Timestamp;

use crate::baseline::{Displaced, RememberedField};
use crate::cluster::{Drift, DriftFinding, DriftUnlock, DriftWrite, DriftedField, MAX_FIELDS, StoredUnlock};
use crate::compare::Detail;
use crate::decision::{Finding, Request, Verdict};
use crate::disclosure::cut;
use crate::object::{ObjectId, split_api_version};
use crate::policy::{Action, FindingType, Operation, Writer};

const MAX_FINDINGS_OF_WRITE: usize = 20;
/// Anyone who reaches the port can send a review, with text of any length.
const MAX_TEXT_CHARS: usize = 300;
const MAX_NAME_BYTES: usize = 1024;

/// Whether the finding is of a field, or a whole object, that differs from git. A tool also calls an object out of sync
/// when it has merely yet to deploy a commit.
pub fn is_remembered(finding: &Finding) -> bool {
    let change = &finding.change;
    (change.kind.is_drift() || change.kind == FindingType::Missing) && change.detail != Detail::OutOfSync
}

/// `None` for a write that makes no Drift. What is only logged, such as a controller's fill, makes none.
pub fn of_write(request: &Request<'_>, verdict: &Verdict, now: Timestamp) -> Option<Drift> {
    let is_news = |finding: &&Finding| match finding.action {
        Action::Deny => is_remembered(finding) || finding.change.kind == FindingType::Undeclared,
        Action::Warn => is_remembered(finding),
        _ => false,
    };
    let is_uneventful = verdict.findings.is_empty() && verdict.refreshed.is_empty();
    if is_uneventful || verdict.writer == Writer::Applier || !has_plausible_name(&verdict.object) {
        return None;
    }
    let findings: Vec<_> = verdict.findings.iter().filter(is_news).collect();
    let mut news = Drift::news_of(verdict.object.clone(), now);
    let mut is_in_history = !findings.is_empty();
    if verdict.allowed {
        news.object_version = short(split_api_version(&verdict.api_version).1);
        news.object_uid = short(verdict.object_uid.as_deref().unwrap_or_default());
        news.fields = changed_fields(request, verdict, now);
        is_in_history &= !news.fields.is_empty();
    }
    news.writes.extend(is_in_history.then(|| write(request, verdict, &findings, now)));
    (is_in_history || !news.fields.is_empty()).then_some(news)
}

/// Those that the write makes differ from git, and those that differ already and get another value.
fn changed_fields(request: &Request<'_>, verdict: &Verdict, now: Timestamp) -> Vec<DriftedField> {
    let stored = request.old_object.as_ref().map(|stored| &stored.json);
    let based_on = stored.and_then(|stored| stored.at(&["metadata", "resourceVersion"]).as_str()).unwrap_or_default();
    let drifted =
        verdict.findings.iter().filter_map(Finding::remembered).map(|field| (field, verdict.manager.as_deref()));
    let refreshed = verdict.refreshed.iter().map(|field| (field.clone(), None));

    let mut fields: Vec<DriftedField> = Vec::new();
    for (mut remembered, manager) in drifted.chain(refreshed) {
        // Several findings may lie within one list that is remembered as a whole.
        let is_new = fields.iter().all(|known| known.remembered.path != remembered.path);
        if is_new && remembered.path.len() <= MAX_NAME_BYTES && fields.len() < MAX_FIELDS {
            remembered.user = remembered.user.as_deref().map(short);
            let (manager, based_on) = (manager.map(short), Some(short(based_on)));
            fields.push(DriftedField { remembered, manager, time: now, first_time: None, based_on, former_hash: None });
        }
    }
    fields
}

fn write(request: &Request<'_>, verdict: &Verdict, findings: &[&Finding], now: Timestamp) -> DriftWrite {
    let kept = |finding: &&Finding| DriftFinding {
        r#type: finding.change.kind,
        path: short(&finding.path),
        action: finding.action.as_str().to_owned(),
        enforced: finding.enforced.as_str().to_owned(),
        message: verdict.allowed.then(|| short(&finding.message)),
    };
    DriftWrite {
        time: now,
        first_time: None,
        count: 1,
        user: short(&verdict.user),
        writer: verdict.writer.as_str().to_owned(),
        manager: verdict.manager.as_deref().map(short),
        operation: request.operation.as_str().to_owned(),
        mode: verdict.mode.as_str().to_owned(),
        allowed: verdict.allowed,
        would_deny: verdict.would_deny(),
        unlock: verdict.unlock.as_ref().map(ToString::to_string),
        unlock_reason: verdict.unlock.as_ref().map(|unlock| short(&unlock.reason)),
        finding_count: findings.len(),
        findings: findings.iter().take(MAX_FINDINGS_OF_WRITE).map(kept).collect(),
    }
}

/// The field as a scan knows it: by its field manager, and that manager's time.
pub fn observed_field(finding: &Finding, now: Timestamp) -> Option<DriftedField> {
    let remembered = RememberedField { user: None, ..remembered_field(finding) };
    let manager = finding.manager.as_ref();
    (remembered.path.len() <= MAX_NAME_BYTES).then(|| DriftedField {
        remembered,
        manager: manager.map(|manager| short(&manager.name)),
        time: manager.and_then(|manager| manager.time.as_ref()?.parse().ok()).unwrap_or(now),
        first_time: None,
        based_on: None,
        former_hash: None,
    })
}

/// Of a fill, or an object that is absent, only the path is known.
pub fn remembered_field(finding: &Finding) -> RememberedField {
    finding.remembered().unwrap_or_else(|| RememberedField {
        path: finding.path.clone(),
        r#type: finding.change.kind,
        displaced: Displaced::Unknown,
        position: None,
        written_hash: None,
        revision: None,
        user: None,
        held_by: None,
    })
}

/// That the unlock is there.
pub fn of_unlock(stored: &StoredUnlock, now: Timestamp) -> Option<Drift> {
    let StoredUnlock { unlock, opened } = stored;
    let mut news = Drift::news_of(stored.subject(), now);
    news.unlocks.push(DriftUnlock {
        name: short(&unlock.name),
        user: short(&unlock.user),
        reason: short(&unlock.reason),
        opened: *opened,
        until: unlock.until.try_into().ok()?,
        deleted: None,
        deleted_by: None,
    });
    has_plausible_name(&news.object).then_some(news)
}

/// Who deletes an unlock. Deleting one that has run out ends nothing.
pub fn of_unlock_deletion(request: &Request<'_>, now: Timestamp) -> Option<Drift> {
    let stored = request.old_object.as_ref().filter(|_| request.operation == Operation::Delete)?;
    let mut news = of_unlock(&StoredUnlock::read(stored.json.to_value())?, now)?;
    let unlock = news.unlocks.first_mut().filter(|unlock| now < unlock.until)?;
    (unlock.deleted, unlock.deleted_by) = (Some(now), Some(short(&request.user_info.username)));
    Some(news)
}

fn has_plausible_name(id: &ObjectId) -> bool {
    !id.name.is_empty()
        && [&id.group, &id.kind, &id.namespace, &id.name].iter().all(|part| part.len() <= MAX_NAME_BYTES)
}

fn short(text: &str) -> String {
    cut(text[..text.floor_char_boundary(4 * MAX_TEXT_CHARS + 4)].to_owned(), MAX_TEXT_CHARS)
}
