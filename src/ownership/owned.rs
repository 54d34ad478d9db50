//! Follows a set of fields through the object that it describes.

use std::borrow::Cow;

use json_patch::jsonptr::Pointer;

use super::FieldSet;
use crate::field::Tree;
use crate::json::{Arena, Json};

/// A field that the server derives, and the one that was sent. After a server-side apply only the latter has an owner:
/// <https://github.com/kubernetes/kubernetes/issues/108008>.
const DERIVED: [(&str, &str); 3] =
    [("data", "stringData"), ("metrics", "targetCPUUtilizationPercentage"), ("serviceAccountName", "serviceAccount")];

/// Says whether one manager owns the map or list at a path as a whole. A `None` in the path is a list entry.
pub type IsAtomic<'s> = &'s dyn Fn(&[Option<&str>], &Json<'_>) -> bool;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Owned {
    /// The set names the field, or a part of it.
    ByName,
    /// It names an atomic list or map around the field, so its manager may have written only other parts of that.
    WithinAtomicValue,
}

impl FieldSet {
    /// How the set holds the field that the pointer names in the object.
    pub fn owns(&self, object: &Json<'_>, pointer: &Pointer, is_atomic: IsAtomic<'_>) -> Option<Owned> {
        Walk { path: Vec::new(), is_atomic, arena: &Arena::new() }.owns(self, object, pointer)
    }

    /// The object with only the fields in the set.
    pub fn extract<'a>(&self, object: &Json<'a>, is_atomic: IsAtomic<'_>) -> Json<'a> {
        let walk = Walk { path: Vec::with_capacity(16), is_atomic, arena: &Arena::new() };
        Extraction { walk, open: Vec::with_capacity(32) }.fields(self, object, &Json::Null)
    }

    /// The part of the set at and below the pointer.
    pub(super) fn below(&self, object: &Json<'_>, pointer: &Pointer) -> Option<Self> {
        let Some((token, rest)) = pointer.split_front() else { return Some(self.clone()) };
        let (step, child, value) = match object.field(&token.decoded()) {
            Some(field) => (format!("f:{}", token.decoded()).into(), self.field(&token.decoded())?, field),
            None => {
                let entry = object.entries().get(token.decoded().parse::<usize>().ok()?)?;
                self.entry(entry, &Arena::new()).map(|(step, _, child)| (step.into(), child, entry))?
            }
        };
        Some(Self::new(false, vec![(step, child.below(value, rest)?)]))
    }

    /// The set within a field, whichever name it was sent by.
    fn within(&self, name: &str) -> Option<Cow<'_, Self>> {
        let sent = DERIVED.iter().find(|(derived, _)| *derived == name).and_then(|(_, sent)| self.field(sent));
        match (self.field(name), sent) {
            (Some(own), Some(sent)) => Some(Cow::Owned(own.union(sent))),
            (own, sent) => own.or(sent).map(Cow::Borrowed),
        }
    }
}

struct Walk<'o, 's> {
    path: Vec<Option<&'o str>>,
    is_atomic: IsAtomic<'s>,
    /// For the keys of entries.
    arena: &'s Arena,
}

impl<'o> Walk<'o, '_> {
    /// `f:resources: {}` may mean an atomic map, or an empty one that others filled later. Only the schema tells which.
    fn holds_whole(&self, set: &FieldSet, value: &Json<'_>) -> bool {
        let is_entry = self.path.last() == Some(&None);
        !value.is_container() || (!set.has_children() && (is_entry || (self.is_atomic)(&self.path, value)))
    }

    fn owns(&mut self, set: &FieldSet, value: &'o Json<'o>, pointer: &Pointer) -> Option<Owned> {
        let Some((token, rest)) = pointer.split_front() else { return Some(Owned::ByName) };
        if !self.path.is_empty() && self.holds_whole(set, value) {
            return Some(Owned::WithinAtomicValue);
        }
        if let Some((name, field)) = value.named_field(&token.decoded()) {
            self.path.push(Some(name));
            return self.owns(set.within(name)?.as_ref(), field, rest);
        }
        let entry = value.entries().get(token.decoded().parse::<usize>().ok()?)?;
        self.path.push(None);
        self.owns(set.entry(entry, self.arena)?.2, entry, rest)
    }
}

/// A map or list that the set holds entirely is shared with the object, and not copied.
struct Extraction<'o, 's, 'a> {
    walk: Walk<'o, 's>,
    /// The fields of the maps that are still being extracted.
    open: Vec<(&'o Cow<'a, str>, Json<'a>)>,
}

impl<'o, 'a> Extraction<'o, '_, 'a> {
    fn value(&mut self, set: &FieldSet, step: Option<&'o str>, value: &'o Json<'a>, keys: &Json<'_>) -> Json<'a> {
        if !value.is_container() {
            return value.clone();
        }
        self.walk.path.push(step);
        let extracted = match value {
            _ if self.walk.holds_whole(set, value) => value.clone(),
            Json::List(_) => self.entries(set, value),
            _ => self.fields(set, value, keys),
        };
        self.walk.path.pop();
        extracted
    }

    fn entries(&mut self, set: &FieldSet, list: &'o Json<'a>) -> Json<'a> {
        let (entries, mut owned) = (list.entries(), Vec::with_capacity(list.entries().len()));
        for entry in entries {
            let named = set.entry(entry, self.walk.arena);
            owned.extend(named.map(|(_, keys, within)| self.value(within, None, entry, &keys)));
        }
        let is_whole = owned.len() == entries.len() && owned.iter().zip(entries).all(|(own, all)| own.is_plainly(all));
        if is_whole { list.clone() } else { Json::List(owned.into()) }
    }

    /// An entry's `keys` stay, as they say which entry it is.
    fn fields(&mut self, set: &FieldSet, map: &'o Json<'a>, keys: &Json<'_>) -> Json<'a> {
        let (first, mut is_whole) = (self.open.len(), true);
        for (name, field) in map.fields() {
            let owned = match set.within(name) {
                Some(within) => Some(self.value(&within, Some(name), field, &Json::Null)),
                None => keys.field(name).map(|_| field.clone()),
            };
            is_whole &= owned.as_ref().is_some_and(|owned| !owned.is_container() || owned.is_plainly(field));
            self.open.extend(owned.map(|owned| (name, owned)));
        }
        let owned = self.open.drain(first..);
        if is_whole { map.clone() } else { Json::Map(owned.map(|(name, field)| (name.clone(), field)).collect()) }
    }
}
