//! The part of the walk that decides which entry of a list is which.

use serde_json::Value;

use super::Walk;
use crate::compare::finding::{Findings, entry_step};
use crate::compare::order::is_reordered;
use crate::compare::scope::Scope;
use crate::compare::three_way::{Reading, Sides, touched_entries};
use crate::compare::{Detail, Finding, Leniency};
use crate::field::Tree;
use crate::policy::{Exemption, FindingType};
use crate::schema::{Form, ListShape};

/// Trials within trials would take exponential time in nested lists.
const MAX_TRIAL_DEPTH: u8 = 2;

impl Walk {
    pub(super) fn list(&mut self, shape: &ListShape, lists: Sides<'_, '_>, scope: &Scope<'_>) -> bool {
        let first = self.found.0.len();
        let differs = self.entries(shape, lists, Reading::Likeliest, scope);
        // Among older drift it may be unclear what an entry was. Any reading that makes the write harmless will do.
        let is_unclear = |walk: &Self| {
            walk.found.0.len() > first
                && walk.trial_depth < MAX_TRIAL_DEPTH
                && lists.declared.is_some_and(|list| !list.holds_unknown())
                && !Form::both_same(lists.declared, lists.stored)
        };
        let is_repair = |reading| self.trial(|walk| walk.entries(shape, lists, reading, scope)).is_empty();
        if is_unclear(self) && [Reading::Restoring, Reading::Trimming].into_iter().any(is_repair) {
            self.found.0.truncate(first);
        }
        let has_zeros = self.found.0[first..].iter().any(is_about_a_zero);
        let is_reordered = is_reordered(shape, lists, scope, has_zeros);
        self.found.0.extend(is_reordered.then(|| reordering(shape, lists, scope)));
        if is_unclear(self)
            && self.found.0[first..].iter().any(|finding| finding.leniency.is_none())
            && let Some(zeros) = self.round_trip(shape, lists, scope)
        {
            self.found.0.splice(first.., zeros);
        }
        differs || is_reordered
    }

    fn entries(&mut self, shape: &ListShape, lists: Sides<'_, '_>, reading: Reading, scope: &Scope<'_>) -> bool {
        let mut differs = false;
        for entry in touched_entries(shape, lists, reading) {
            differs |= self.entry(shape, entry, scope);
        }
        differs
    }

    fn entry(&mut self, shape: &ListShape, entry: Sides<'_, '_>, list_scope: &Scope<'_>) -> bool {
        let versions: Vec<_> = entry.written.into_iter().chain(entry.declared).collect();
        let mut scope = list_scope.entry(&versions);
        if entry.written.is_none() && shape.keys().is_empty() && !self.was_gits(entry, &scope) {
            return false;
        }
        let is_whole = entry.written.is_none() || (entry.declared.is_none() && entry.stored.is_none());
        scope.tolerates_zeros &= !is_whole;
        let first = self.found.0.len();
        let differs = if is_whole { self.leaf(entry, None, &scope) } else { self.value(entry, None, &scope) };
        self.found.nest(first, || entry_step(shape, entry.declared, entry.written));
        differs
    }

    /// Whether a stored entry was git's but for harmless additions. With no keys, nothing else says so.
    fn was_gits(&self, Sides { declared, stored, .. }: Sides<'_, '_>, scope: &Scope<'_>) -> bool {
        let found = self.trial(|walk| walk.value(Sides { declared, stored: declared, written: stored }, None, scope));
        found.iter().all(|finding| finding.leniency == Some(Leniency::AddedZero))
    }

    /// The zeros that the write adds, if all else in each entry is as it was stored, or is exempt.
    fn round_trip(&self, shape: &ListShape, lists: Sides<'_, '_>, scope: &Scope<'_>) -> Option<Vec<Finding>> {
        let [_, stored, written] = lists.entries();
        if stored.len() != written.len() {
            return None;
        }
        let mut zeros = Vec::new();
        for (old, new) in stored.iter().zip(written) {
            let entry = Sides { declared: Some(old), stored: Some(old), written: Some(new) };
            let found = self.trial(|walk| walk.entry(shape, entry, scope));
            if !found.iter().all(is_about_a_zero) {
                return None;
            }
            zeros.extend(found.into_iter().filter(|finding| finding.kind == FindingType::Added));
        }
        Some(zeros)
    }

    /// What a step would find.
    fn trial(&self, step: impl FnOnce(&mut Self) -> bool) -> Vec<Finding> {
        let mut walk = Self { found: Findings::default(), trial_depth: self.trial_depth.saturating_add(1), ..*self };
        step(&mut walk);
        walk.found.0
    }
}

fn is_about_a_zero(finding: &Finding) -> bool {
    matches!(finding.leniency, Some(Leniency::AddedZero | Leniency::DroppedZero))
}

fn reordering(shape: &ListShape, lists: Sides<'_, '_>, scope: &Scope<'_>) -> Finding {
    let order = |list: Option<&Form<'_>>| Some(list?.entries().iter().map(|entry| label(shape, entry)).collect());
    Finding {
        expected: order(lists.declared),
        written: order(lists.written),
        leniency: scope.has(Exemption::WarnOnly).then_some(Leniency::WarnOnly),
        ..Finding::new(FindingType::Reordered, Detail::None)
    }
}

/// An entry by its first key, for showing a list's order.
fn label(shape: &ListShape, entry: &Form<'_>) -> Value {
    shape.keys().first().and_then(|key| key.values(entry).first().copied()).unwrap_or(entry).to_value()
}
