//! The first step: each difference that the write introduces.

use std::time::Instant;

use super::basis::{Basis, Introduced, Origin};
use super::case::{Case, Object};
use super::differences::{differences, drift_between, incomparable};
use super::{deletion, stamps};
use crate::baseline::{Declaration, SourceState};
use crate::compare::{Change, Detail, Narrowing};
use crate::field::{FieldPath, Step};
use crate::normalize::Normalized;
use crate::policy::{Action, FieldRule, FindingType, Operation};

#[derive(Default)]
pub(super) struct Changes<'a> {
    pub introduced: Vec<Introduced<'a>>,
    /// Why a part of the write could not be compared with git.
    pub unchecked: Option<String>,
}

pub(super) fn changes<'a>(case: &'a Case<'a>) -> Changes<'a> {
    let Some(written) = case.written else { return Changes { introduced: deletion::changes(case), unchecked: None } };
    let basis = Basis::main(case);
    let mut changes = differences(case, &basis, written, Narrowing::On);
    let mut beside = Vec::new();
    match basis.origin {
        Origin::Source(declaration) => {
            case.target.snapshot.guesses.count(case, &changes, Instant::now());
            changes = against_every_declaration(case, declaration, changes, written);
            beside = from_record_beside(case, &basis, written);
        }
        Origin::Record(record) => changes = stamps::with_damage_to(record, case, changes, written),
        _ if is_undeclared(case) => changes.push(Change::new(FindingType::Undeclared, Detail::None)),
        _ => {}
    }
    beside.retain(|other| changes.iter().all(|change| !change.path.holds(&other.change.path)));
    let unchecked = incomparable(case, &basis, written);
    Changes { introduced: basis.with(changes).into_iter().chain(beside).collect(), unchecked }
}

/// With several declarations, a change counts only if it differs from all of them.
fn against_every_declaration<'a>(
    case: &'a Case<'a>,
    first: &Declaration,
    mut changes: Vec<Change>,
    written: &'a Object<'a>,
) -> Vec<Change> {
    let others =
        case.baseline.values.declarations.iter().filter(|other| other.manifest.tracked && !std::ptr::eq(*other, first));
    for other in others {
        let basis = Basis::new(case, Origin::Source(other));
        let also: Vec<_> =
            differences(case, &basis, written, Narrowing::On).iter().map(|change| by_name(&change.path)).collect();
        changes.retain(|change| also.iter().any(|path| path.holds(&change.path) || by_name(&change.path).holds(path)));
    }
    changes
}

/// The path up to the first entry that has only an index, which may be another in each declaration.
fn by_name(path: &FieldPath) -> FieldPath {
    let is_named = |step: &&Step| !matches!(step, Step::Entry(entry) if entry.keys.is_empty());
    FieldPath(path.0.iter().take_while(is_named).cloned().collect())
}

/// The changes that only the record shows: to stamps, and to values that the source cannot know, as encrypted ones.
fn from_record_beside<'a>(case: &'a Case<'a>, source: &Basis<'_>, written: &'a Object<'a>) -> Vec<Introduced<'a>> {
    let is_compared = !case.is_mutation() && source.declaration().is_some_and(|source| source.manifest.tracked);
    let Some(record) = case.baseline.values.record.ok().filter(|_| is_compared) else { return Vec::new() };
    let has_same_marks = |stored: &Object<'_>| {
        ["annotations", "labels"]
            .iter()
            .all(|marks| stored.json.at(&["metadata", marks]) == written.json.at(&["metadata", marks]))
    };
    if case.stored.is_none_or(has_same_marks) && !source.content().holds_unknown() {
        let basis = Basis { origin: Origin::Record(record), ..Basis::default() };
        return basis.with(stamps::with_damage_to(record, case, Vec::new(), written));
    }
    let basis = Basis::new(case, Origin::Record(record));
    let declared = case.normalize(source.content(), case.target.version, false);
    let mut changes = drift_between(case, &basis, case.stored.map(|stored| &stored.json), &written.json);
    changes.retain(|change| says_nothing_of(&declared, change));
    basis.with(stamps::with_damage_to(record, case, changes, written))
}

fn says_nothing_of(declared: &Normalized<'_>, change: &Change) -> bool {
    let mut value = declared;
    for step in &change.path.0 {
        match step.child_of(value) {
            Some((_, child)) => value = child,
            None if value.is_unknown() => return true,
            None => return change.kind != FindingType::Added && change.rules.has(FieldRule::AllowAdded),
        }
    }
    value.is_unknown() && change.written.is_some()
}

/// Whether a created object is missing from git, and no part of git that could not be read may have it.
fn is_undeclared(case: &Case<'_>) -> bool {
    let (Some(write), snapshot, id) = (case.write, case.target.snapshot, case.target.id) else { return false };
    let may_have_it = |source: &SourceState| {
        snapshot.staleness(source).is_some() || source.may_have_missed(id, case.object()) || source.may_create(id)
    };
    write.request.operation == Operation::Create
        && write.request.subresource.is_empty()
        && case.rules.action(FindingType::Undeclared) != Action::Ignore
        && !case.object().has_controller()
        // If no source declares anything, the configured paths are probably wrong.
        && snapshot.declared().next().is_some()
        && !snapshot.sources().iter().any(may_have_it)
}
