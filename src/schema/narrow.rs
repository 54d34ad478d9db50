//! Cuts the three objects of an update down to what the write changed, and what it takes to read that.
//!
//! What the write leaves as it was can give no finding, and is most of the object. Wherever a part
//! may bear on the rest, or it is unclear which entry is which, the whole value is kept.

use foldhash::{HashMap, HashMapExt};
use serde_json::{Map, Value};

use super::place::Place;
use super::{Fact, ListShape, Reader, computed};
use crate::field::Tree;
use crate::object::Json;

/// Fields are looked up by going through them, which is quick only in a small map.
const MAX_FIELDS: usize = 64;

/// A value as declared, as stored and as written.
type Sides<'j, 'a> = [Option<&'j Json<'a>>; 3];

/// Holds the place of an entry that was left out, so that the others keep their index.
const LEFT_OUT: Value = Value::Array(Vec::new());

pub(super) fn is_left_out(shape: &ListShape, entry: &Value) -> bool {
    !shape.keys().is_empty() && *entry == LEFT_OUT
}

impl<'a> Reader<'a> {
    /// Objects that give the same findings as the whole ones.
    pub fn narrow(&self, sides: Sides<'_, '_>) -> [Option<Value>; 3] {
        self.narrow_map(sides, &self.root_place(), true).unwrap_or_else(|| whole(sides))
    }

    fn narrow_value(&self, sides: Sides<'_, '_>, place: &Place<'a>) -> [Option<Value>; 3] {
        self.narrow_map(sides, place, false).or_else(|| self.narrow_list(sides, place)).unwrap_or_else(|| whole(sides))
    }

    /// Scalars stay, since they are the keys of entries and what defaults depend on.
    fn narrow_map(&self, sides: Sides<'_, '_>, place: &Place<'a>, is_root: bool) -> Option<[Option<Value>; 3]> {
        let maps = parts(sides, |side| match side {
            Json::Map(fields) if fields.len() <= MAX_FIELDS => Some(fields),
            _ => None,
        })?;
        if place.type_name().is_some_and(computed::reads_nested_values) {
            return None;
        }
        let is_condition = |name| {
            place
                .facts
                .values()
                .any(|fact| matches!(fact, Fact::Defaults(defaults) if defaults.when.contains_key(name)))
        };
        let mut narrowed = sides.map(|side| side.map(|_| Map::new()));
        let names = maps
            .iter()
            .enumerate()
            .flat_map(|(side, fields)| fields.iter().map(move |(name, _)| (side, name.as_ref())));
        for (side, name) in names {
            if sides[..side].iter().flatten().any(|earlier| earlier.field(name).is_some()) {
                continue;
            }
            let field @ [_, stored, written] = sides.map(|side| side?.field(name));
            let is_metadata = is_root && name == "metadata";
            let values = if !field.iter().flatten().any(|value| value.is_container()) || is_condition(name) {
                whole(field)
            } else if stored == written && !is_metadata {
                continue;
            } else {
                let below = if is_metadata { Some(self.metadata_place(place)) } else { self.field_place(place, name) };
                below.map_or_else(|| whole(field), |below| self.narrow_value(field, &below))
            };
            for (map, value) in narrowed.iter_mut().zip(values) {
                map.iter_mut().zip(value).for_each(|(map, value)| drop(map.insert(name.to_owned(), value)));
            }
        }
        Some(narrowed.map(|map| map.map(Value::Object)))
    }

    /// Only a list whose entries have each kept their place and a key of their own.
    fn narrow_list(&self, sides: Sides<'_, '_>, place: &Place<'a>) -> Option<[Option<Value>; 3]> {
        let [declared, stored, written] =
            parts(sides, |side| if let Json::List(entries) = side { Some(entries) } else { None })?;
        let shape = place.list_shape();
        let first_key = shape.keys().first().filter(|_| shape.expands.is_none() && stored.len() == written.len())?;
        let same_keys =
            |one: &Json<'_>, other: &Json<'_>| shape.keys().iter().all(|key| key.values(one) == key.values(other));
        let name = |entry| match first_key.values(entry).as_slice() {
            [only] => Json::scalar(*only),
            _ => None,
        };
        let mut positions = HashMap::with_capacity(written.len());
        for (position, (old, new)) in stored.iter().zip(written).enumerate() {
            if !same_keys(old, new) || positions.insert(name(new)?, position).is_some() {
                return None;
            }
        }
        let mut in_git = vec![None; written.len()];
        for (index, entry) in declared.iter().enumerate() {
            let position = *positions.get(&name(entry)?)?;
            if in_git[position].replace(index).is_some() {
                return None;
            }
        }

        let mut narrowed = sides.map(|side| side.map(|list| vec![LEFT_OUT; list.entries().len()]));
        for (position, (old, new)) in stored.iter().zip(written).enumerate().filter(|(_, (old, new))| old != new) {
            let entry = [in_git[position].map(|index| &declared[index]), Some(old), Some(new)];
            let is_plain = shape
                .keys()
                .iter()
                .all(|key| key.is_one_field() && !key.values(new).iter().any(|value| value.is_container()));
            let values = if is_plain && entry[0].is_none_or(|declared| same_keys(declared, new)) {
                self.narrow_value(entry, &self.entry_place(place, position, new))
            } else {
                whole(entry)
            };
            for ((list, value), index) in
                narrowed.iter_mut().zip(values).zip([in_git[position], Some(position), Some(position)])
            {
                if let (Some(list), Some(value), Some(index)) = (list, value, index) {
                    list[index] = value;
                }
            }
        }
        Some(narrowed.map(|list| list.map(Value::Array)))
    }
}

/// What each side is made of, if the stored and the written one are there and all are of one kind.
fn parts<'j, 'a, T>(sides: Sides<'j, 'a>, of: impl Fn(&'j Json<'a>) -> Option<&'j Vec<T>>) -> Option<[&'j [T]; 3]> {
    let [declared, stored, written] = sides;
    Some([declared.map_or(Some(&[][..]), |side| of(side).map(Vec::as_slice))?, of(stored?)?, of(written?)?])
}

fn whole(sides: Sides<'_, '_>) -> [Option<Value>; 3] {
    sides.map(|side| side.map(Json::to_value))
}
