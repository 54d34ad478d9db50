//! What a change is a difference from: one declaration, the record, or an inventory.

use std::rc::Rc;
use std::time::Instant;

use super::case::Case;
use crate::baseline::{Declaration, Displaced, Expected, Form, Owner, Recalled, Record};
use crate::compare::Change;
use crate::field::{FieldPath, Pattern, PatternTree};
use crate::json::{Json, UNKNOWN};
use crate::normalize::converted;
use crate::policy::{FieldRule, paths_left_open};

pub(super) struct Introduced<'a> {
    pub change: Change,
    pub basis: Rc<Basis<'a>>,
}

#[derive(Default)]
pub(super) struct Basis<'a> {
    pub origin: Origin<'a>,
    /// For a deletion, the owner whose inventory lists the object that `origin` declares.
    pub listed_by: Option<&'a Owner>,
    pub expected: Option<Expected<'a>>,
    /// The drifted fields for which a Drift remembers git's value.
    pub recalled: Vec<Recalled<'a>>,
    /// The fields that the applier itself is told to leave alone.
    pub rules: PatternTree<FieldRule>,
    /// The fields that git's annotation `admission.driftgate/ignore` leaves open. It does not free guarded fields.
    pub left_open: PatternTree<FieldRule>,
    /// Why one of the owner's ignore rules could not be applied.
    pub failed_rule: Option<String>,
}

#[derive(Clone, Copy, Default)]
pub(super) enum Origin<'a> {
    /// Nothing declares the object.
    #[default]
    None,
    Source(&'a Declaration),
    Record(Record<'a>),
    /// The owner lists the object, or others that a deleted Namespace or CRD takes along.
    Inventory(&'a Owner),
}

impl<'a> Basis<'a> {
    /// The basis that gives git's values: a source's declaration, or else the record.
    pub fn main(case: &'a Case<'a>) -> Self {
        let values = &case.baseline.values;
        let declaration = values.declarations.iter().min_by_key(|declaration| !declaration.manifest.tracked);
        Self::new(case, declaration.map(Origin::Source).or(values.record.ok().map(Origin::Record)).unwrap_or_default())
    }

    pub fn new(case: &'a Case<'a>, origin: Origin<'a>) -> Self {
        let (target, values) = (case.target, &case.baseline.values);
        let mut basis = Self { origin, ..Self::default() };
        if let (Ok(record), Some(remembered)) = (values.record, values.remembered) {
            basis.recalled = remembered.of_git(record, &target.is_atomic());
        }
        let mut expected = match origin {
            Origin::Source(declaration) => declaration.read(&case.arena),
            Origin::Record(record) => basis.with_recalled_values(case, record.read(&target.is_atomic(), &case.arena)),
            Origin::None | Origin::Inventory(_) => return basis,
        };
        if let Some(content) = converted(target.id, &expected.content, &expected.version, target.version) {
            expected = Expected { content, version: target.version.to_owned(), ..expected };
        }
        if expected.form == Form::Declared && target.snapshot.guesses.are_spent(case, Instant::now()) {
            expected.content = target.snapshot.guesses.without_values(expected.content);
        }
        basis.add_rules(case, &expected.content);
        Self { expected: Some(expected), ..basis }
    }

    fn with_recalled_values(&self, case: &Case<'_>, mut record: Expected<'a>) -> Expected<'a> {
        if record.form.has_values() {
            return record;
        }
        for Recalled { path, field } in &self.recalled {
            let value = match &field.displaced {
                Displaced::Value(value) => Json::from(value),
                // An unknown value lets a scan report that a Secret's key is gone. A write gets none, since it would
                // match whatever is written.
                Displaced::Unknown if case.write.is_none() && path.find(case.object()).is_none() => {
                    Json::Text(UNKNOWN.into())
                }
                Displaced::Unknown | Displaced::Absent => continue,
            };
            record.content.put(&path.0, Some(value), field.position);
        }
        record
    }

    /// Collects the fields to leave alone. Annotations that exempt a field are read from `declared`, so that a writer
    /// cannot exempt a change by annotating the object.
    fn add_rules(&mut self, case: &Case<'_>, declared: &Json<'_>) {
        let manifests = case.baseline.values.declarations.iter().map(|declaration| &declaration.manifest);
        manifests.flat_map(|manifest| &manifest.ignores).for_each(|path| self.rules.insert(path, FieldRule::Ignore));
        paths_left_open(declared).flatten().for_each(|path| self.left_open.insert(&path, FieldRule::Ignore));
        let Some(deployer) = &case.baseline.owner else { return };
        let (ignored, failure) = deployer.ignored_fields([declared, case.object()]);
        ignored.iter().for_each(|path| self.rules.insert(path, FieldRule::Ignore));
        self.failed_rule = failure.map(|error| error.to_string());
        if deployer.tool.allows_additions_to(declared) {
            self.rules.insert(&Pattern::default(), FieldRule::ToolAllowsAdded);
        }
    }

    pub fn declaration(&self) -> Option<&'a Declaration> {
        if let Origin::Source(declaration) = self.origin { Some(declaration) } else { None }
    }

    pub fn is_record(&self) -> bool {
        matches!(self.origin, Origin::Record(_) | Origin::Inventory(_))
    }

    pub fn form(&self) -> Option<Form> {
        self.expected.as_ref().map(|expected| expected.form)
    }

    pub fn content(&self) -> &Json<'a> {
        self.expected.as_ref().map_or(&Json::Null, |expected| &expected.content)
    }

    /// What a Drift says of the field, or of the list that holds it.
    pub fn recalled_at(&self, path: &FieldPath) -> Option<&Recalled<'a>> {
        self.recalled.iter().find(|recalled| recalled.path.holds(path))
    }

    /// Whether a field that is absent here is surely absent from git. A record from `managedFields` also lacks the
    /// fields that someone has taken from the applier, as with `kubectl edit`.
    pub fn is_complete_at(&self, path: &FieldPath) -> bool {
        self.form().is_some_and(Form::has_values)
            || self.recalled_at(path).is_some_and(|recalled| recalled.field.displaced != Displaced::Unknown)
    }

    /// Where git has the field.
    pub fn place_in_words(&self, case: &Case<'_>, path: &FieldPath) -> Option<String> {
        match (self.origin, case.baseline.owner) {
            (Origin::None, _) | (Origin::Record(_), None) => None,
            (Origin::Source(declaration), _) => Some(case.target.snapshot.place(declaration, path).to_string()),
            (Origin::Record(_), Some(deployer)) if deployer.tool.run_by_people => Some(deployer.to_string()),
            (Origin::Record(_), Some(deployer)) => Some(format!("git, as deployed by {deployer}")),
            (Origin::Inventory(owner), _) => Some(format!("git, as listed by {owner}")),
        }
    }

    pub fn with(self, changes: Vec<Change>) -> Vec<Introduced<'a>> {
        let basis = Rc::new(self);
        changes.into_iter().map(|change| Introduced { change, basis: Rc::clone(&basis) }).collect()
    }
}
