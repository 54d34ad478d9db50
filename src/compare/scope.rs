//! What is excused at one field.

use crate::field::Cursor;
use crate::policy::Exemption;
use crate::schema::{Form, Origin, Zeros};

pub struct Scope<'r> {
    cursor: Cursor<'r, Exemption>,
    /// One bit for each exemption that was met here or above.
    exempt: u8,
    /// Whether a zero that comes or goes here may be a Go client's doing.
    pub tolerates_zeros: bool,
}

impl<'r> Scope<'r> {
    pub fn root(exemptions: Cursor<'r, Exemption>, tolerates_zeros: bool) -> Self {
        Self { cursor: Cursor::default(), exempt: 0, tolerates_zeros }.at(exemptions)
    }

    pub fn field(&self, name: &str) -> Self {
        self.at(self.cursor.field(name))
    }

    /// A pattern that selects any of the entry's `versions` holds for it.
    pub fn entry(&self, versions: &[&Form<'_>]) -> Self {
        self.at(self.cursor.entry(versions.first().map_or(0, |version| version.index), versions))
    }

    fn at(&self, cursor: Cursor<'r, Exemption>) -> Self {
        let exempt = cursor.values().fold(self.exempt, |bits, exemption| bits | 1 << *exemption as u8);
        Self { cursor, exempt, tolerates_zeros: self.tolerates_zeros }
    }

    pub fn has(&self, exemption: Exemption) -> bool {
        self.exempt & 1 << exemption as u8 != 0
    }

    pub fn may_be_added_zero(&self, form: &Form<'_>) -> bool {
        self.tolerates_zeros && form.zeros != Zeros::Untouched && is_bare_zero(form)
    }

    pub fn may_be_dropped_zero(&self, form: &Form<'_>) -> bool {
        self.tolerates_zeros && form.zeros == Zeros::AddedOrDropped && is_bare_zero(form)
    }

    /// The value here without its ignored fields, and if asked without the zeros that may have been added.
    pub fn essence<'a>(&self, form: &Form<'a>, without_zeros: bool) -> Form<'a> {
        let mut form = form.clone();
        form.prune(&self.cursor, &|field, at| {
            at.values().any(|exemption| *exemption == Exemption::Ignore)
                || (without_zeros && self.may_be_added_zero(field))
        });
        form
    }
}

/// A zero in a field with no default. An empty struct counts, even once the server has defaulted its fields.
fn is_bare_zero(form: &Form<'_>) -> bool {
    matches!(form.origin, Origin::Written | Origin::Idle)
        && (form.is_zero() || (form.is_map() && form.fields().iter().all(|(_, field)| field.holds_default())))
}
