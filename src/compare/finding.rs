//! One thing that a comparison found.

use serde_json::Value;

use crate::field::{Entry, FieldPath, Step, Tree};
use crate::object::ObjectId;
use crate::policy::FindingType;
use crate::schema::{Form, ListShape};

#[derive(Debug, Clone, PartialEq)]
pub struct Finding {
    pub kind: FindingType,
    /// Empty when the finding is about the whole object.
    pub path: FieldPath,
    /// What git has, or what the detail says.
    pub expected: Option<Value>,
    pub written: Option<Value>,
    pub detail: Detail,
    pub leniency: Option<Leniency>,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Detail {
    None,
    /// The entry at index `written` repeats the one at `kept`.
    Repeats {
        kept: usize,
        written: usize,
    },
    /// Two entries with one identity, and the first field in which they differ.
    /// `expected` and `written` are their values there.
    Differs {
        entries: [usize; 2],
        field: FieldPath,
    },
    /// `expected` is the stored spelling, since git has none.
    StoredSpelling,
    /// `expected` is a part of a default, which git does not spell out.
    OfDefault,
    /// The declared objects that a deletion takes along, and whether git declares the deleted one too.
    Holds {
        objects: Vec<ObjectId>,
        is_declared: bool,
    },
    KindNotServed,
}

/// Why a finding may be no ground for denial.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Leniency {
    WarnOnly,
    /// A zero value added to a custom resource, as Go clients do on every update.
    AddedZero,
    /// A declared zero left out of a custom resource, as Go clients do too.
    DroppedZero,
    /// A built-in field newer than the table, which may hold a default.
    Unvetted,
}

impl Finding {
    pub fn new(kind: FindingType, detail: Detail) -> Self {
        Self { kind, path: FieldPath::default(), expected: None, written: None, detail, leniency: None }
    }

    pub(super) fn with_values(self, expected: Option<&Form<'_>>, written: Option<&Form<'_>>) -> Self {
        Self { expected: expected.map(Form::to_value), written: written.map(Form::to_value), ..self }
    }
}

/// Findings gathered on the way back up from a walk, so that no path is built until one is needed.
#[derive(Default)]
pub(super) struct Findings(pub Vec<Finding>);

impl Findings {
    /// Puts `step` in front of the paths of the findings from `first` on.
    pub fn nest(&mut self, first: usize, step: impl FnOnce() -> Step) {
        if let Some(found) = self.0.get_mut(first..).filter(|found| !found.is_empty()) {
            let step = step();
            found.iter_mut().for_each(|finding| finding.path.0.insert(0, step.clone()));
        }
    }
}

/// Names an entry by its keys if they are plain values, and else by its index.
pub(super) fn entry_step(shape: &ListShape, declared: Option<&Form<'_>>, written: Option<&Form<'_>>) -> Step {
    let named = |entry: &Form<'_>| {
        let present = shape.keys().iter().filter_map(|key| Some((key, *key.values(entry).first()?)));
        let plain = |value: &Form<'_>| value.scalar().filter(|_| !value.is_unknown()).map(String::from);
        present.map(|(key, value)| Some((key.clone(), plain(value).filter(|_| !key.reaches_into_lists())?))).collect()
    };
    Step::Entry(Entry {
        keys: written.or(declared).and_then(named).unwrap_or_default(),
        declared: declared.map(|entry| entry.index),
        written: written.map(|entry| entry.index),
    })
}
