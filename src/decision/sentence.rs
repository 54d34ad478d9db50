//! What is done about a finding, given who writes and how sure the comparison is.

use std::fmt;
use std::time::Duration;

use super::examine::Case;
use super::message::{age, describe};
use super::{Declaration, GitPlace, Judged, Phase, Verdict};
use crate::compare::{Detail, Finding, Leniency};
use crate::field::FieldPath;
use crate::object::{NoticeKind, SourceState};
use crate::policy::{Action, FindingType, Mode, Writer, is_service_account};

/// What came of looking at git again before a denial.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Currency {
    Current,
    /// No answer came in time.
    Unconfirmed,
    /// A newer commit is known, and not rendered yet.
    Superseded,
}

/// Why a finding is not certain enough to deny or patch.
enum Doubt {
    NoSchema,
    DeclaredTwice(GitPlace),
    OtherVersion,
    Unreached(Option<Duration>),
    Superseded,
    Unvetted,
}

impl fmt::Display for Doubt {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::NoSchema => f.write_str("the kind's schema is not loaded"),
            Self::DeclaredTwice(place) => write!(f, "git declares it otherwise in {place}"),
            Self::OtherVersion => f.write_str("git declares it in another version"),
            Self::Unreached(Some(since)) => write!(f, "git was last reached {} ago", age(*since)),
            Self::Unreached(None) => f.write_str("a source has not loaded yet"),
            Self::Superseded => f.write_str("a newer commit is still rendering"),
            Self::Unvetted => f.write_str("the field is newer than this driftgate, and may hold a default"),
        }
    }
}

pub(super) struct Circumstances<'a> {
    case: &'a Case<'a>,
    declaration: Option<&'a Declaration>,
    writer: Writer,
    mode: Mode,
    is_service_account: bool,
    is_owned: bool,
    currency: Currency,
}

impl<'a> Circumstances<'a> {
    pub fn of(
        case: &'a Case<'a>,
        declaration: Option<&'a Declaration>,
        verdict: &Verdict,
        is_owned: bool,
        currency: Currency,
    ) -> Self {
        let is_service_account = is_service_account(&verdict.user);
        Self { case, declaration, writer: verdict.writer, mode: verdict.mode, is_service_account, is_owned, currency }
    }

    /// The finding for a created object, if git is known to be the whole truth and lacks it.
    pub fn undeclared(&self) -> Option<Finding> {
        let is_whole = |state: &SourceState| {
            let is_read = |content: &crate::object::SourceContent| {
                !content.manifests.is_empty() && content.notices.iter().all(|notice| notice.kind == NoticeKind::Skipped)
            };
            state.content.as_deref().is_some_and(is_read) && self.unreached(state).is_none()
        };
        let applies = self.case.declarations.is_empty()
            && !self.is_owned
            && self.case.rules.action(FindingType::Undeclared) != Action::Ignore
            && !self.case.snapshot.sources().is_empty()
            && self.case.snapshot.sources().iter().all(|state| is_whole(state) && !state.may_create(self.case.id));
        applies.then(|| Finding::new(FindingType::Undeclared, Detail::None))
    }

    /// `None` if the finding is ignored.
    pub fn sentence(&self, finding: Finding, phase: Phase) -> Option<Judged> {
        let wanted = self.wanted_action(&finding);
        if wanted == Action::Ignore {
            return None;
        }
        let doubt = self.doubt(&finding, wanted).filter(|_| wanted > Action::Warn);
        let enforced = if doubt.is_some() { Action::Warn } else { wanted };
        let is_too_late = enforced == Action::Fix && phase == Phase::Validate;
        let action = if self.mode == Mode::Audit || is_too_late { enforced.min(Action::Warn) } else { enforced };

        let place = self.declaration.map(|declaration| self.case.snapshot.place(declaration, &finding.path));
        let path = finding.path.to_string();
        let mut message = describe(&finding, &path, self.case.id, place.as_ref(), action == Action::Fix);
        if let Some(doubt) = doubt {
            message = format!("{message}; only a warning, as {doubt}");
        }
        Some(Judged { finding, path, action, enforced, place, message })
    }

    /// How old the knowledge of git is, if it was asked again in vain.
    pub fn unconfirmed_for(&self) -> Option<Duration> {
        self.sources().filter(|_| self.currency == Currency::Unconfirmed).filter_map(since_reached).max()
    }

    /// What enforce mode does about the finding if nothing is in doubt.
    fn wanted_action(&self, finding: &Finding) -> Action {
        let (kind, rules) = (finding.kind, &self.case.rules);
        let is_repeat = matches!(kind, FindingType::Duplicate | FindingType::Conflict);
        // Operators must not wedge, unless a rule asks for just that.
        let spares_operator = match finding.leniency {
            Some(Leniency::AddedZero) => true,
            // Even one that carries people's edits: Argo CD's server drops zeros with each sync that it starts.
            Some(Leniency::DroppedZero) => self.is_service_account,
            _ => is_repeat && self.is_owned,
        };
        let action = match rules.action(kind) {
            action if finding.leniency == Some(Leniency::WarnOnly) => action.min(Action::Warn),
            action if spares_operator && !rules.names_action(kind) => action.min(Action::Warn),
            action => action,
        };
        match self.writer {
            Writer::Applier if kind == FindingType::Duplicate && self.declaration.is_some() => {
                if action == Action::Deny { Action::Warn } else { action }
            }
            Writer::Applier if is_repeat && self.declaration.is_none() => action.min(Action::Warn),
            Writer::Applier => action.min(Action::Log),
            Writer::BreakGlass => action.min(Action::Warn),
            Writer::ControlPlane | Writer::Other => action,
        }
    }

    fn doubt(&self, finding: &Finding, wanted: Action) -> Option<Doubt> {
        let case = self.case;
        let is_other = |other: &&Declaration| self.declaration.is_none_or(|used| !std::ptr::eq(used, *other));
        if let Some(other) = case.declarations.iter().find(is_other).filter(|_| case.declarations.len() > 1) {
            return Some(Doubt::DeclaredTwice(case.snapshot.place(other, &FieldPath::default())));
        }
        if finding.kind != FindingType::Deleted && !case.declarations.is_empty() {
            let is_convertible = |declaration: &Declaration| {
                case.kind.is_none_or(|kind| !kind.converts || kind.version(&declaration.manifest.version).is_some())
            };
            if !self.declaration.is_some_and(is_convertible) {
                return Some(Doubt::OtherVersion);
            }
            if finding.kind.is_drift() && !case.has_schema() {
                return Some(Doubt::NoSchema);
            }
        }
        if finding.leniency == Some(Leniency::Unvetted) {
            return Some(Doubt::Unvetted);
        }
        if self.currency == Currency::Superseded {
            return Some(Doubt::Superseded);
        }
        // A fix in an undeclared object is right whatever git says.
        self.sources()
            .find_map(|state| self.unreached(state))
            .filter(|_| self.declaration.is_some() || wanted == Action::Deny)
    }

    /// The sources that the verdict rests on. That an object is undeclared rests on all.
    fn sources(&self) -> impl Iterator<Item = &SourceState> {
        let all = self.case.snapshot.sources().iter().enumerate();
        all.filter(|(position, _)| self.declaration.is_none_or(|used| used.source == *position)).map(|(_, state)| state)
    }

    fn unreached(&self, state: &SourceState) -> Option<Doubt> {
        let since = since_reached(state);
        since.is_none_or(|since| since > self.case.snapshot.config().max_age).then_some(Doubt::Unreached(since))
    }
}

fn since_reached(state: &SourceState) -> Option<Duration> {
    Some(state.reached?.elapsed().unwrap_or_default())
}
