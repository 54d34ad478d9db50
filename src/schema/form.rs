//! A value by its meaning: defaults filled in, vanishing zeros gone, measures parsed.

use std::borrow::Cow;
use std::hash::BuildHasher;

use serde_json::Value;

use super::{Classes, Shape};
use crate::field::{Cursor, GoDuration, Quantity, Tree};

#[derive(Debug, Clone)]
pub struct Form<'a> {
    pub meaning: Meaning<'a>,
    /// The value as it was spelled. `None` if it was computed.
    pub source: Option<&'a Value>,
    pub origin: Origin,
    /// Whether the server may add or drop this field in ways that are not known here.
    pub is_unvetted: bool,
    /// Whether it is implied only as a part of the default of what holds it, so that a write can leave it out.
    pub is_in_default: bool,
    pub zeros: Zeros,
    /// A list entry's index as it was written.
    pub index: usize,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Origin {
    /// Written in a field that has no default.
    Written,
    /// A zero or default that is stored, but means the same as none to whoever reads the object.
    Idle,
    OverridesDefault,
    SpellsOutDefault,
    /// Not written: this is the default.
    Implied,
}

/// What a Go client that reads a custom resource and writes it back may do to a zero in a field.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Zeros {
    #[default]
    AddedOrDropped,
    /// A struct, or a pointer.
    Added,
    /// An entry of a map, or a quantity that is text to the client.
    Untouched,
}

#[derive(Debug, Clone)]
pub enum Meaning<'a> {
    /// A declared value that cannot be known.
    Unknown,
    Null,
    Bool(bool),
    Integer(i128),
    Float(f64),
    Text(Cow<'a, str>),
    Quantity(Quantity),
    Duration(GoDuration),
    /// Text that reads as a duration, in a field not known to be one.
    /// It equals only itself and Go's canonical form of it.
    DurationLike(GoDuration, &'a str),
    Instant(jiff::Timestamp),
    /// Sorted by name.
    Map(Vec<(&'a str, Form<'a>)>),
    List(List<'a>),
}

#[derive(Debug, Clone)]
pub struct List<'a> {
    pub shape: Shape<'a>,
    pub entries: Vec<Form<'a>>,
}

impl<'a> From<Meaning<'a>> for Form<'a> {
    fn from(meaning: Meaning<'a>) -> Self {
        Self {
            meaning,
            source: None,
            origin: Origin::Written,
            is_unvetted: false,
            is_in_default: false,
            zeros: Zeros::default(),
            index: 0,
        }
    }
}

impl<'a> Form<'a> {
    pub fn fields(&self) -> &[(&'a str, Self)] {
        match &self.meaning {
            Meaning::Map(fields) => fields,
            _ => &[],
        }
    }

    pub fn list(&self) -> Option<&List<'a>> {
        match &self.meaning {
            Meaning::List(list) => Some(list),
            _ => None,
        }
    }

    pub fn is_map(&self) -> bool {
        matches!(self.meaning, Meaning::Map(_))
    }

    pub fn is_unknown(&self) -> bool {
        matches!(self.meaning, Meaning::Unknown)
    }

    pub fn holds_unknown(&self) -> bool {
        self.holds(&Self::is_unknown)
    }

    /// Whether the test is true of it, or of anything in it.
    pub fn holds(&self, test: &impl Fn(&Self) -> bool) -> bool {
        test(self) || self.fields().iter().map(|(_, field)| field).chain(self.entries()).any(|part| part.holds(test))
    }

    /// Whether it is a map with fields, none of which was written.
    pub fn holds_only_implied(&self) -> bool {
        !self.fields().is_empty() && self.fields().iter().all(|(_, field)| field.origin == Origin::Implied)
    }

    pub fn holds_default(&self) -> bool {
        matches!(self.origin, Origin::SpellsOutDefault | Origin::Implied)
    }

    pub fn is_zero(&self) -> bool {
        match &self.meaning {
            Meaning::Null | Meaning::Bool(false) | Meaning::Integer(0) => true,
            Meaning::Text(text) => text.is_empty(),
            Meaning::Quantity(quantity) => quantity.is_zero(),
            Meaning::Duration(duration) => duration.is_zero(),
            Meaning::DurationLike(_, text) => *text == "0s",
            Meaning::Map(fields) => fields.is_empty(),
            Meaning::List(list) => list.entries.is_empty(),
            _ => false,
        }
    }

    /// Takes out the fields, at any depth, of which the test is true. It gets the patterns that end there.
    pub fn prune<T>(&mut self, at: &Cursor<'_, T>, test: &impl Fn(&Self, &Cursor<'_, T>) -> bool) {
        match &mut self.meaning {
            Meaning::Map(fields) => fields.retain_mut(|(name, field)| {
                let below = at.field(name);
                field.prune(&below, test);
                !test(field, &below)
            }),
            Meaning::List(list) => {
                list.entries.iter_mut().for_each(|entry| entry.prune(&at.entry(entry.index, &[&*entry]), test));
            }
            _ => {}
        }
    }

    /// Whether both mean the same.
    pub fn same(&self, other: &Self) -> bool {
        use Meaning::{Bool, Duration, DurationLike, Float, Instant, Integer, List, Map, Null, Quantity, Text};
        match (&self.meaning, &other.meaning) {
            (Null, Null) => true,
            (Bool(one), Bool(other)) => one == other,
            (Integer(one), Integer(other)) => one == other,
            (Float(one), Float(other)) => one == other,
            (Text(one), Text(other)) => one == other,
            (Quantity(one), Quantity(other)) => one == other,
            (Duration(one), Duration(other)) => one == other,
            (Instant(one), Instant(other)) => one == other,
            (DurationLike(value, one), DurationLike(other_value, other)) => {
                one == other || (value == other_value && [*one, *other].contains(&value.to_string().as_str()))
            }
            (Map(one), Map(other)) => {
                one.len() == other.len() && one.iter().zip(other).all(|(a, b)| a.0 == b.0 && a.1.same(&b.1))
            }
            (List(one), List(other)) => one.same(other),
            // A rule may have typed only one of them.
            _ => !self.is_unknown() && self.source.is_some() && self.source == other.source,
        }
    }

    /// Whether both are absent, or mean the same.
    pub fn both_same(one: Option<&Self>, other: Option<&Self>) -> bool {
        match (one, other) {
            (Some(one), Some(other)) => one.same(other),
            (one, other) => one.is_none() && other.is_none(),
        }
    }

    /// Equal for forms that mean the same.
    pub(super) fn fingerprint(&self, seed: &impl BuildHasher) -> u64 {
        match &self.meaning {
            // Unknown values equal nothing, not even each other, so they must not share a bucket.
            Meaning::Unknown => seed.hash_one(std::ptr::from_ref(self)),
            Meaning::Null => 0,
            Meaning::Bool(value) => seed.hash_one(value),
            Meaning::Integer(value) => seed.hash_one(value),
            Meaning::Float(value) => seed.hash_one(value.to_bits()),
            Meaning::Text(value) => seed.hash_one(value),
            Meaning::Quantity(value) => seed.hash_one(value),
            Meaning::Duration(value) | Meaning::DurationLike(value, _) => seed.hash_one(value),
            Meaning::Instant(value) => seed.hash_one(value),
            Meaning::Map(fields) => {
                fields.iter().fold(1, |sum, (name, field)| seed.hash_one((sum, name, field.fingerprint(seed))))
            }
            Meaning::List(list) => {
                let entries = list.entries.iter().map(|entry| entry.fingerprint(seed));
                if list.order_can_matter() {
                    entries.fold(2, |sum, entry| seed.hash_one((sum, entry)))
                } else {
                    seed.hash_one(entries.fold(3, u64::wrapping_add))
                }
            }
        }
    }

    /// The value to show: as it was spelled, or else as it was computed.
    pub fn to_value(&self) -> Value {
        match (self.source, &self.meaning) {
            (Some(source), _) => source.clone(),
            (None, Meaning::Bool(value)) => (*value).into(),
            (None, Meaning::Integer(value)) => serde_json::Number::from_i128(*value).into(),
            (None, Meaning::Text(value)) => value.as_ref().into(),
            (None, Meaning::Map(fields)) => fields.iter().map(|(name, field)| (*name, field.to_value())).collect(),
            (None, Meaning::List(list)) => list.entries.iter().map(Self::to_value).collect(),
            (None, _) => Value::Null,
        }
    }
}

impl List<'_> {
    fn order_can_matter(&self) -> bool {
        self.shape.ordered || self.shape.expands.is_some()
    }

    fn same(&self, other: &Self) -> bool {
        if self.entries.len() != other.entries.len() {
            return false;
        }
        let agreed = self.entries.iter().zip(&other.entries).take_while(|(one, other)| one.same(other)).count();
        if agreed == self.entries.len() || agreed + 1 == self.entries.len() || self.order_can_matter() {
            return agreed == self.entries.len();
        }
        let mut classes = Classes::default();
        let [mut one, mut other] = [self, other].map(|list| classes.of_each(&list.entries[agreed..]));
        one.sort_unstable();
        other.sort_unstable();
        one == other
    }
}

impl Tree for Form<'_> {
    fn field(&self, name: &str) -> Option<&Self> {
        let fields = self.fields();
        fields.binary_search_by(|(known, _)| (*known).cmp(name)).ok().map(|position| &fields[position].1)
    }

    fn entries(&self) -> &[Self] {
        self.list().map_or(&[], |list| &list.entries)
    }

    fn scalar(&self) -> Option<Cow<'_, str>> {
        match &self.meaning {
            Meaning::Text(text) => Some(Cow::Borrowed(text)),
            Meaning::Integer(value) => Some(value.to_string().into()),
            _ => self.source?.scalar(),
        }
    }
}
