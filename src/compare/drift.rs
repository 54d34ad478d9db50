//! The differences from git that a write introduces.

mod lists;

use std::cell::LazyCell;

use serde_json::Value;

use super::finding::Findings;
use super::scope::Scope;
use super::three_way::Sides;
use super::{Detail, Finding, Leniency};
use crate::field::{Cursor, Step, Tree};
use crate::policy::{Exemption, FindingType};
use crate::schema::{Form, Origin, Zeros};

/// With nothing `stored`, every difference is new.
pub fn drift<'a>(
    declared: &Form<'a>,
    stored: Option<&Form<'a>>,
    written: &Form<'a>,
    exemptions: Cursor<'_, Exemption>,
    is_custom: bool,
) -> Vec<Finding> {
    let mut walk = Walk { found: Findings::default(), is_create: stored.is_none(), trial_depth: 0 };
    let scope = Scope::root(exemptions, is_custom);
    walk.value(
        Sides { declared: Some(declared), stored: stored.or(Some(declared)), written: Some(written) },
        None,
        &scope,
    );
    walk.found.0
}

struct Walk {
    found: Findings,
    is_create: bool,
    trial_depth: u8,
}

/// Each step returns whether the write brings a difference there, exempt or not.
impl Walk {
    /// `spelled` is what git writes here, which may be a zero or null that the server drops.
    fn value(&mut self, sides: Sides<'_, '_>, spelled: Option<&Value>, scope: &Scope<'_>) -> bool {
        let Sides { declared, stored, written } = sides;
        // The default may not hold any more, as with `rollingUpdate` under another strategy.
        let loses_default =
            written.is_none() && declared.is_some_and(|form| form.origin == Origin::Implied && !form.is_in_default);
        if is_settled(sides) || loses_default {
            return false;
        }
        if scope.has(Exemption::Ignore) {
            return true;
        }
        let present = || declared.into_iter().chain(written);
        let differs_within = if present().all(Form::is_map) {
            self.map(sides, scope)
        } else if let Some(list) =
            written.or(declared).and_then(Form::list).filter(|_| present().all(|side| side.list().is_some()))
        {
            self.list(&list.shape, sides, scope)
        } else {
            return self.leaf(sides, spelled, scope);
        };
        // `{}` and `[]` that come or go have nothing within to report.
        let comes = declared.is_none() && !stored.is_some_and(is_container);
        let goes = written.is_none() && declared.is_some_and(has_nothing_written);
        differs_within || ((comes || goes) && self.leaf(sides, spelled, scope))
    }

    fn map(&mut self, sides: Sides<'_, '_>, scope: &Scope<'_>) -> bool {
        let fields = sides.declared.into_iter().chain(sides.written).flat_map(Form::fields);
        let mut names: Vec<_> = fields.map(|(name, _)| *name).collect();
        names.sort();
        names.dedup();
        let (mut differs, restores_a_scalar) = (false, LazyCell::new(|| restores_a_scalar(sides)));
        for name in names {
            let mut field = sides.field(name);
            if is_settled(field) {
                continue;
            }
            let mut scope = scope.field(name);
            // No Go type adds a label or another map's entry: a person does.
            let holds_labels = matches!(name, "labels" | "annotations") && !field.written.is_some_and(Form::is_zero);
            let is_new_entry = field.declared.or(field.stored).is_none()
                && field.written.is_some_and(|form| form.zeros == Zeros::Untouched);
            scope.tolerates_zeros &= !holds_labels && !is_new_entry;
            // The server allocates anew for what it takes for another entry, such as a renamed port.
            if scope.has(Exemption::Allocated) && field.declared.is_none() && *restores_a_scalar {
                field.stored = None;
            }
            let first = self.found.0.len();
            differs |= self.value(field, sides.declared.and_then(|parent| parent.source?.get(name)), &scope);
            self.found.nest(first, || Step::Field(name.to_owned()));
        }
        differs
    }

    fn leaf(&mut self, sides: Sides<'_, '_>, spelled: Option<&Value>, scope: &Scope<'_>) -> bool {
        let shrinks_default = |form: &Form<'_>| form.is_in_default && !form.is_zero() && sides.written.is_none();
        let declared = sides.declared.filter(|form| form.origin != Origin::Implied || shrinks_default(form));
        // A `false` or `0` is declared even if the server drops it. An empty text is a placeholder.
        let is_left_open =
            scope.has(Exemption::AllowAdded) && !spelled.is_some_and(|zero| zero.is_boolean() || zero.is_number());
        // Applying a null takes the stored value away, and the server may then allocate another.
        let was_absent =
            sides.stored.is_none_or(|stored| stored.origin == Origin::Implied) || spelled == Some(&Value::Null);
        let (kind, is_exempt) = match (declared, sides.written) {
            (None, None) => return false,
            (None, Some(written)) if written.holds_default() => return false,
            (None, Some(_)) => (FindingType::Added, is_left_open || (scope.has(Exemption::Allocated) && was_absent)),
            (Some(declared), None) if declared.is_in_default => (FindingType::Removed, is_left_open),
            (Some(declared), None) => {
                (FindingType::Removed, self.is_create && (declared.is_unvetted || scope.has(Exemption::Gated)))
            }
            (Some(_), Some(_)) => (FindingType::Changed, false),
        };
        if is_exempt || scope.has(Exemption::Ignore) {
            return true;
        }
        let leniency = match (declared, sides.written) {
            _ if scope.has(Exemption::WarnOnly) => Some(Leniency::WarnOnly),
            (None, Some(written)) if written.is_unvetted => Some(Leniency::Unvetted),
            (_, Some(written)) if declared.and(sides.stored).is_none() && scope.may_be_added_zero(written) => {
                Some(Leniency::AddedZero)
            }
            (Some(declared), None) if scope.may_be_dropped_zero(sides.stored.unwrap_or(declared)) => {
                Some(Leniency::DroppedZero)
            }
            _ => None,
        };
        let detail = if declared.is_some_and(|form| form.is_in_default) { Detail::OfDefault } else { Detail::None };
        let mut finding = Finding { leniency, ..Finding::new(kind, detail) }.with_values(declared, sides.written);
        if let Some(zero) = spelled.filter(|spelled| kind == FindingType::Added && is_scalar(spelled)) {
            (finding.kind, finding.expected) = (FindingType::Changed, Some(zero.clone()));
        }
        self.found.0.push(finding);
        true
    }
}

/// Whether the write leaves the field as it was, or makes it what git may mean.
fn is_settled(Sides { declared, stored, written }: Sides<'_, '_>) -> bool {
    Form::both_same(stored, written)
        || Form::both_same(declared, written)
        || (declared.is_some_and(Form::is_unknown) && written.is_some())
}

fn has_nothing_written(form: &Form<'_>) -> bool {
    form.entries().is_empty() && form.fields().iter().all(|(_, field)| field.origin == Origin::Implied)
}

/// Whether the write gives a field of the map the value that git has for it.
fn restores_a_scalar(maps: Sides<'_, '_>) -> bool {
    let names = maps.stored.into_iter().chain(maps.written).flat_map(Form::fields);
    names
        .filter(|(_, field)| !is_container(field))
        .map(|(name, _)| maps.field(name))
        .any(|field| Form::both_same(field.declared, field.written) && !Form::both_same(field.stored, field.written))
}

fn is_container(form: &Form<'_>) -> bool {
    form.is_map() || form.list().is_some()
}

fn is_scalar(value: &Value) -> bool {
    value.is_boolean() || value.is_number() || value.is_string()
}
