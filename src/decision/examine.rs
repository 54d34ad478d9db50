//! The one comparison behind the webhook, `check` and `scan`.

use serde_json::Value;

use super::{Declaration, Snapshot};
use crate::compare::{Finding, drift, remove_duplicates, respellings};
use crate::field::{FieldPath, PatternTree};
use crate::object::{HIDDEN, Json, Manifest, ObjectId, is_secret, is_secret_field};
use crate::policy::{Exemption, Operation, Rules, Subject, User};
use crate::schema::{Form, Kind, Reader};

/// An object under examination, with the schema and rules that hold for it.
pub(super) struct Case<'a> {
    pub snapshot: &'a Snapshot,
    pub id: &'a ObjectId,
    pub version: &'a str,
    pub kind: Option<&'a Kind>,
    pub rules: Rules<'a>,
    pub declarations: &'a [Declaration],
}

pub(super) enum Author<'a> {
    User(&'a User, Operation),
    /// A scan knows no user, and at most a field's manager.
    Manager(Option<&'a str>, Operation),
}

/// What to look for.
#[derive(Clone, Copy)]
pub(super) struct Checks {
    pub drift: bool,
    pub repeats: bool,
    pub respellings: bool,
}

impl Checks {
    pub const DRIFT: Self = Self { drift: true, repeats: false, respellings: false };
}

impl<'a> Case<'a> {
    pub fn new(snapshot: &'a Snapshot, id: &'a ObjectId, version: &'a str, author: &Author<'_>) -> Self {
        let kind = snapshot.catalog().kind(&id.group, &id.kind);
        let (user, operation, manager) = match *author {
            Author::User(user, operation) => (Some(user), operation, None),
            Author::Manager(manager, operation) => (None, operation, manager),
        };
        let subject = Subject { id, is_custom: kind.is_none_or(|kind| kind.custom), operation, user, manager };
        Self {
            snapshot,
            id,
            version,
            kind,
            rules: snapshot.policy.rules(&subject),
            declarations: snapshot.declarations(id),
        }
    }

    pub fn is_custom(&self) -> bool {
        self.kind.is_none_or(|kind| kind.custom)
    }

    fn is_confidential(&self) -> bool {
        is_secret(self.id) || self.declarations.iter().any(|declaration| declaration.manifest.confidential)
    }

    pub fn has_schema(&self) -> bool {
        self.kind.is_some_and(|kind| kind.version(self.version).is_some())
    }

    /// Whether the manifest can be compared field by field with an object in this case's version.
    pub fn is_comparable(&self, manifest: &Manifest) -> bool {
        !self.kind.is_some_and(|kind| kind.differs_in_shape(&manifest.version, self.version))
    }

    pub fn incomparable(&self, declaration: &Declaration) -> String {
        let place = self.snapshot.place(declaration, &FieldPath::default());
        let (id, used, declared) = (self.id, self.version, &declaration.manifest.version);
        format!("{id} cannot be compared: {used} differs in shape from {declared}, which is declared in {place}")
    }

    /// A version that is no longer served is read through the one in use. If that has no schema, none has.
    fn reader(&self, version: &str) -> Reader<'a> {
        Reader {
            version: self
                .kind
                .and_then(|kind| kind.version(self.version).map(|used| kind.version(version).unwrap_or(used))),
            custom: self.is_custom(),
            facts: self.rules.facts(),
            type_facts: &self.snapshot.policy.type_facts,
        }
    }

    /// What `written` introduces, with Secret values hidden. `declared` is the manifest and its content.
    pub fn examine(
        &self,
        declared: Option<(&Manifest, &Value)>,
        stored: Option<&Value>,
        written: &Value,
        checks: Checks,
    ) -> Vec<Finding> {
        let reader = self.reader(self.version);
        let declared_form = declared.map(|(manifest, content)| self.reader(&manifest.version).read(content));
        let (stored, mut written) = (stored.map(|stored| reader.read(stored)), reader.read(written));

        let mut findings = Vec::new();
        // Built-in kinds arrive in the server's own spelling.
        if checks.respellings && self.is_custom() {
            findings.extend(respellings(declared_form.as_ref(), stored.as_ref(), &written));
        }
        if checks.repeats {
            findings.extend(remove_duplicates(declared_form.as_ref(), stored.as_ref(), &mut written));
        }
        if let Some(((manifest, _), form)) = declared.zip(declared_form.as_ref())
            && checks.drift
            && manifest.tracked
        {
            findings.extend(self.drift(manifest, form, stored.as_ref(), &written));
        }
        for finding in findings.iter_mut().filter(|finding| self.is_confidential() && is_secret_field(&finding.path)) {
            finding.expected.iter_mut().chain(&mut finding.written).for_each(|value| *value = HIDDEN.into());
        }
        findings
    }

    fn drift<'f>(
        &self,
        manifest: &Manifest,
        declared: &Form<'f>,
        stored: Option<&Form<'f>>,
        written: &Form<'f>,
    ) -> Vec<Finding> {
        let own: PatternTree<_> = manifest.ignores.iter().map(|pattern| (pattern, Exemption::Ignore)).collect();
        let exemptions = self.rules.exemptions().map(|tree| tree as &PatternTree<_>).chain([&own]).collect();
        drift(declared, stored, written, exemptions, self.is_custom())
    }

    /// Examines an object that has no earlier version.
    pub fn examine_object(&self, object: &Value, checks: Checks) -> (Vec<Finding>, Option<&'a Declaration>) {
        self.with_best_fit(|manifest| {
            self.examine(manifest.zip(manifest.map(Manifest::value).as_ref()), None, object, checks)
        })
    }

    pub fn examine_update(
        &self,
        stored: &Json<'_>,
        written: &Json<'_>,
        checks: Checks,
    ) -> (Vec<Finding>, Option<&'a Declaration>) {
        self.with_best_fit(|manifest| {
            let content = manifest.and_then(Manifest::content);
            let declared = content.as_ref().and_then(|content| content.json().ok());
            let [declared, stored, written] = self.reader(self.version).narrow([declared, Some(stored), Some(written)]);
            self.examine(manifest.zip(declared.as_ref()), stored.as_ref(), &written.unwrap_or_default(), checks)
        })
    }

    /// Examines against the declaration that gives the fewest findings, which matters if git has several.
    fn with_best_fit(
        &self,
        examine: impl Fn(Option<&Manifest>) -> Vec<Finding>,
    ) -> (Vec<Finding>, Option<&'a Declaration>) {
        let comparable = self.declarations.iter().filter(|declaration| self.is_comparable(&declaration.manifest));
        let examined = comparable.map(|declaration| (examine(Some(&declaration.manifest)), Some(declaration)));
        examined.min_by_key(|(findings, _)| findings.len()).unwrap_or_else(|| (examine(None), None))
    }
}
