//! The line on which each field of a document stands.

use std::hash::{BuildHasher, Hash};

use foldhash::quality::FixedState;
use serde_json::Value;
use smallvec::SmallVec;

use crate::field::{FieldPath, Step, Tree};

/// Lines are filed under a hash of their path, which is small and survives edits to the document.
/// A collision can only misplace a line number.
#[derive(Debug, Clone, Default)]
pub struct Lines {
    first: Option<u32>,
    /// Sorted. It leaves out fields that share their parent's line.
    fields: Box<[(PathHash, u32)]>,
    /// Sorted. The fields to which a tool has given another value than their line has.
    overridden: Box<[PathHash]>,
    repeated_keys: Box<[RepeatedKey]>,
}

/// A key that one mapping has more than once. kubectl takes the last value.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct RepeatedKey {
    pub key: String,
    /// Where it is given again.
    pub line: u32,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct PathHash(u32);

impl PathHash {
    pub fn child(self, step: impl Hash) -> Self {
        Self(FixedState::default().hash_one((self.0, step)) as u32)
    }
}

impl Lines {
    pub(super) fn new(first: u32, mut fields: Vec<(PathHash, u32)>) -> Self {
        fields.sort_unstable();
        Self { first: Some(first), fields: fields.into(), ..Self::default() }
    }

    pub(super) fn set_repeated_keys(&mut self, keys: Vec<RepeatedKey>) {
        self.repeated_keys = keys.into();
    }

    pub fn repeated_keys(&self) -> &[RepeatedKey] {
        &self.repeated_keys
    }

    pub fn first(&self) -> Option<u32> {
        self.first
    }

    /// The line of the field, or of the nearest thing above it that the document has. `None` if it is overridden.
    pub fn of(&self, path: &FieldPath) -> Option<u32> {
        let nearest = hashes_along(path).iter().rev().find_map(|hash| self.own_line(*hash));
        nearest.or(self.first).filter(|_| !self.is_overridden(path))
    }

    pub fn is_overridden(&self, path: &FieldPath) -> bool {
        if self.overridden.is_empty() {
            return false;
        }
        let hashes = hashes_along(path);
        hashes.len() == path.0.len() && hashes.last().is_some_and(|hash| self.overridden.binary_search(hash).is_ok())
    }

    fn own_line(&self, path: PathHash) -> Option<u32> {
        self.fields.binary_search_by_key(&path, |(hash, _)| *hash).ok().map(|found| self.fields[found].1)
    }

    /// The lines for `changed`, which a tool has made of the `original` that these lines are for.
    pub fn carried_over(&self, original: &Value, changed: &Value) -> Self {
        let (mut fields, mut overridden) = (Vec::new(), Vec::new());
        let at_top = |value| Place { value, path: PathHash::default() };
        let mut pending = vec![(Some(at_top(original)), at_top(changed))];
        while let Some((from, to)) = pending.pop() {
            let is_kept = |from: Place| from.value == to.value && self.overridden.binary_search(&from.path).is_err();
            overridden.extend((!from.is_some_and(is_kept)).then_some(to.path));
            fields.extend(from.and_then(|from| self.own_line(from.path)).map(|line| (to.path, line)));
            for (key, value) in to.value.as_object().into_iter().flatten() {
                let before = from.and_then(|from| Some(from.child(key.as_str(), from.value.get(key)?)));
                pending.push((before, to.child(key.as_str(), value)));
            }
            let entries = to.value.entries();
            for (index, entry) in entries.iter().enumerate() {
                let before = from.and_then(|from| {
                    let position = original_position(from.value.entries(), entries.len(), index, entry)?;
                    Some(from.child(position, &from.value[position]))
                });
                pending.push((before, to.child(index, entry)));
            }
        }
        fields.sort_unstable();
        overridden.sort_unstable();
        Self { fields: fields.into(), overridden: overridden.into(), ..self.clone() }
    }
}

/// One for each step, up to an entry that the document lacks.
fn hashes_along(path: &FieldPath) -> SmallVec<[PathHash; 16]> {
    let (mut hashes, mut hash) = (SmallVec::new(), PathHash::default());
    for step in &path.0 {
        hash = match step {
            Step::Field(name) => hash.child(name.as_str()),
            Step::Entry(entry) => match entry.declared {
                Some(index) => hash.child(index),
                None => break,
            },
        };
        hashes.push(hash);
    }
    hashes
}

#[derive(Clone, Copy)]
struct Place<'a> {
    value: &'a Value,
    path: PathHash,
}

impl Place<'_> {
    fn child(self, step: impl Hash, value: &Value) -> Place<'_> {
        Place { value, path: self.path.child(step) }
    }
}

/// A patch may add entries in front of others, so an entry is looked for by its name or its value.
fn original_position(originals: &[Value], length: usize, index: usize, entry: &Value) -> Option<usize> {
    let is_same = |original: &Value| original == entry || !entry["name"].is_null() && original["name"] == entry["name"];
    if originals.get(index).is_some_and(is_same) {
        return Some(index);
    }
    originals.iter().position(is_same).or((originals.len() == length).then_some(index))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::yaml::read_documents;

    #[test]
    fn a_value_that_a_tool_has_set_stands_on_no_line() {
        let original = read_documents(b"a: 1\nb: {kept: 1, set: 1}\nc:\n  kept: 1\n").unwrap().remove(0);
        let changed = json!({"a": 2, "b": {"kept": 1, "set": 2}, "c": {"kept": 1, "added": {"below": 1}}});
        let once = original.lines.carried_over(&original.value, &changed);
        for lines in [&once, &once.carried_over(&changed, &changed)] {
            let line =
                |path: &str| lines.of(&FieldPath(path.split('.').map(|name| Step::Field(name.into())).collect()));
            assert_eq!(["a", "b", "b.set", "c.added", "c.added.below"].map(line), [None; 5]);
            assert_eq!(["b.kept", "c.kept", "c.absent"].map(line), [Some(2), Some(4), Some(3)]);
        }
    }
}
