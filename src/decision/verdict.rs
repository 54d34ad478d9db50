//! The answer to one write.

use std::time::Duration;

use super::case::Case;
use super::displaced::refreshed;
use super::hold::HeldField;
use super::snapshot::age;
use super::{Finding, Request};
use crate::baseline::RememberedField;
use crate::disclosure::{Audience, cut};
use crate::field::escape_controls;
use crate::object::ObjectId;
use crate::policy::{Action, BREAK_GLASS_GROUP, FindingType, IGNORE_ANNOTATION, Mode, Unlock, Writer, unlock_command};

/// The API server cuts every warning short once they pass 4,096 characters together. `/mutate` and `/validate` share
/// that limit: <https://kubernetes.io/docs/reference/access-authn-authz/extensible-admission-controllers/>.
const MAX_TOTAL_CHARS: usize = 1_750;
const MAX_LINE_CHARS: usize = 1_000;

#[derive(Debug, Clone, Default)]
pub struct Verdict {
    pub object: ObjectId,
    pub api_version: String,
    pub object_uid: Option<String>,
    pub user: String,
    pub writer: Writer,
    /// The field manager, if it is known.
    pub manager: Option<String>,
    pub unlock: Option<Unlock>,
    /// The findings rest on the applier's record, and not on a source.
    pub by_record: bool,
    /// The write is a `Scale`, and is to be judged again with its parent.
    pub wants_parent: bool,
    /// The denial would be lifted if this owner were syncing, so the caller is to read it afresh and judge again.
    pub wants_owner: Option<ObjectId>,
    /// The paths whose stored values the patch keeps, because of [`Self::unlock`].
    pub held: Vec<String>,
    /// The remembered fields that the write changes, with their new hashes.
    pub refreshed: Vec<RememberedField>,
    pub mode: Mode,
    pub dry_run: bool,
    pub allowed: bool,
    pub findings: Vec<Finding>,
    /// Why the write could not be compared with git, if so.
    pub unchecked: Option<String>,
    /// How long ago the sources behind the findings were last reached.
    pub age_of_git: Option<Duration>,
    /// Git was asked again before the denial, and did not answer in time.
    pub is_git_unconfirmed: bool,
    pub patch: Option<json_patch::Patch>,
    pub warnings: Vec<String>,
}

impl Verdict {
    pub(super) fn allowing(object: ObjectId, version: &str, request: &Request<'_>) -> Self {
        let api_version = if object.group.is_empty() { version.to_owned() } else { [&object.group, version].join("/") };
        let user = request.user_info.username.clone();
        Self { object, api_version, user, dry_run: request.is_dry_run, allowed: true, ..Self::default() }
    }

    pub(super) fn new(
        case: &Case<'_>,
        request: &Request<'_>,
        findings: Vec<Finding>,
        unchecked: Option<String>,
    ) -> Self {
        let allowing = Self::allowing(case.target.id.clone(), case.target.version, request);
        let refreshed =
            if case.is_mutation() || case.writer() == Some(Writer::Applier) { Vec::new() } else { refreshed(case) };
        let verdict =
            Self { writer: case.writer().unwrap_or_default(), mode: case.mode(), unchecked, refreshed, ..allowing };
        let Some(write) = case.write.filter(|_| !findings.is_empty() || !verdict.refreshed.is_empty()) else {
            return verdict;
        };
        // If no finding cites a source, the verdict rests on all of them, as for an undeclared object.
        let cited = findings.iter().find_map(|finding| finding.place.as_ref()).map(|place| &place.source);
        let sources = case.target.snapshot.sources().iter().filter(|source| cited.is_none_or(|id| *id == source.id));
        Self {
            object_uid: case.object().at(&["metadata", "uid"]).as_str().map(str::to_owned),
            manager: write.manager.map(str::to_owned),
            unlock: write.unlock.cloned(),
            by_record: findings.iter().any(|finding| finding.is_by_record),
            age_of_git: sources.filter_map(|source| Some(source.reached?.elapsed().unwrap_or_default())).max(),
            wants_owner: owner_that_may_be_at_work(case, &findings),
            findings,
            ..verdict
        }
    }

    pub(super) fn holding(self, case: &Case<'_>, held: &[HeldField<'_>]) -> Self {
        let overwritten = || held.iter().filter(|field| field.is_overwritten);
        let Some(unlock) = overwritten().map(|field| field.unlock).max_by_key(|unlock| unlock.until) else {
            return self;
        };
        let object_uid = case.object().at(&["metadata", "uid"]).as_str().map(str::to_owned);
        let mut held: Vec<_> = overwritten().map(|field| field.path.to_string()).collect();
        held.dedup();
        Self { held, unlock: Some(unlock.clone()), object_uid, ..self }
    }

    /// Which fields the patch holds and why, in one line that shows none of their values.
    pub fn hold_message(&self) -> Option<String> {
        let Unlock { user, reason, until, .. } = self.unlock.as_ref().filter(|_| !self.held.is_empty())?;
        let (paths, until) = (cut(self.held.join(", "), MAX_LINE_CHARS / 2), jiff::Timestamp::try_from(*until).ok()?);
        Some(escape_controls(format!("held {paths} until {until:.0}, as {user} has unlocked it for {reason:?}")))
    }

    /// Derives `allowed` and the warnings from the findings.
    pub(super) fn concluded(self) -> Self {
        // Putting a spelling back changes nothing, and an operator would get that warning on every write.
        let warns = |finding: &&Finding| {
            finding.action == Action::Warn
                || (finding.action == Action::Fix && finding.change.kind != FindingType::Respelled)
        };
        let unchecked = self.unchecked.clone().filter(|_| self.writer != Writer::Applier).map(escape_controls);
        let lines = fitted(unchecked.or_else(|| self.hold_message()), self.findings.iter().filter(warns));
        let warnings = lines.into_iter().map(|line| format!("driftgate: {line}")).collect();
        Self { allowed: !self.denies(), warnings, ..self }
    }

    pub(super) fn denies(&self) -> bool {
        self.findings.iter().any(|finding| finding.action == Action::Deny)
    }

    pub fn would_deny(&self) -> bool {
        self.findings.iter().any(|finding| finding.enforced == Action::Deny)
    }

    /// What a denied writer is told: what was refused, where to change it, and how to get through now.
    /// Only the first of these is ever cut short.
    pub fn denial(&self) -> String {
        let denied = || self.findings.iter().filter(|finding| finding.action == Action::Deny);
        let needs_git =
            denied().any(|finding| finding.change.kind.is_drift() || finding.change.kind == FindingType::Undeclared);
        let staleness = self
            .age_of_git
            .filter(|_| self.is_git_unconfirmed)
            .map(|since| format!("; git could not be asked just now, and was last reached {} ago", age(since)));
        let remedy = match (needs_git, self.by_record) {
            (false, _) => "Change the entry or value that is there instead.",
            (true, false) => "Make the change in git instead.",
            (true, true) => "Make the change in git instead, and let the GitOps tool sync it.",
        };
        let annotation = denied().find(|finding| finding.can_be_left_open).map(|Finding { path, .. }| {
            let line = escape_controls(cut(path.clone(), MAX_LINE_CHARS));
            format!(" To leave the field to this controller, add the line {line} to the annotation {IGNORE_ANNOTATION} in git.")
        });
        format!(
            "driftgate: {}{}. {remedy}{} In an emergency, write as a member of the group {BREAK_GLASS_GROUP}, or first run: {}",
            fitted(None, denied()).join("; "),
            staleness.unwrap_or_default(),
            annotation.unwrap_or_default(),
            unlock_command(&self.object),
        )
    }
}

/// The owner to read again before a denial. The watch may not yet show a sync that has just begun.
fn owner_that_may_be_at_work(case: &Case<'_>, findings: &[Finding]) -> Option<ObjectId> {
    let (deployer, write) = (case.baseline.owner?, case.write?);
    let could_be_the_tool =
        case.is_by_program() || write.manager.is_some_and(|manager| deployer.tool.has_manager(manager));
    let is_denied = findings.iter().any(|finding| finding.action == Action::Deny);
    (is_denied && could_be_the_tool && deployer.is_at_work() == Some(false)).then(|| deployer.owner_id())
}

/// As many messages as fit, and then a count of the rest.
fn fitted<'f>(first: Option<String>, mut findings: impl Iterator<Item = &'f Finding>) -> Vec<String> {
    let mut lines = Vec::from_iter(first.map(|line| cut(line, MAX_LINE_CHARS)));
    let length = |line: &String| "driftgate: ".len() + line.chars().count();
    let mut total: usize = lines.iter().map(length).sum();
    while let Some(finding) = findings.next() {
        let line = cut(finding.message_for(Audience::Requester), MAX_LINE_CHARS);
        total += length(&line);
        if total > MAX_TOTAL_CHARS {
            lines.push(format!("and {} more", 1 + findings.count()));
            break;
        }
        lines.push(line);
    }
    lines
}
