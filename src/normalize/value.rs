//! One value of a normalized object.

use std::borrow::Cow;
use std::cell::OnceCell;

use serde_json::Value;
use smallvec::SmallVec;
use smol_str::SmolStr;

use super::place::Place;
use crate::field::{Cursor, GoDuration, Quantity, Tree};
use crate::json::Json;
use crate::schema::Shape;

#[derive(Clone)]
pub struct Normalized<'a> {
    meaning: OnceCell<Meaning<'a>>,
    /// Set for a map or list that has not been edited, so that its meaning follows from `source` alone.
    unread: Option<Box<Unread<'a>>>,
    pub(super) fingerprint: OnceCell<u64>,
    /// The value as it was spelled. `None` if it was computed.
    pub source: Option<&'a Json<'a>>,
    pub origin: Origin,
    /// It is a built-in field newer than our table, so its default is not known.
    pub is_newer_than_table: bool,
    /// The server may drop it on create, as it does a field whose feature gate is off.
    pub is_gated: bool,
    /// It comes only from its parent's default. If a CRD defaults a map to `{a: 1}`, writing `{b: 2}` loses `a`.
    pub is_in_default: bool,
    /// A Go client cannot tell a zero in this field from an absent field.
    pub(super) is_omitempty: bool,
    pub(super) is_image: bool,
    /// A list entry's index as it was written.
    pub index: usize,
}

#[derive(Clone)]
struct Unread<'a> {
    place: Place<'a>,
    /// The fields that were normalized one by one, since most writes change only one or two of a map's. Once these
    /// slots are full, the whole map is normalized.
    fields: [OnceCell<Box<ReadField<'a>>>; 4],
}

#[derive(Clone)]
struct ReadField<'a> {
    name: SmolStr,
    value: Option<Normalized<'a>>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Origin {
    /// Written in a field that has no default.
    Written,
    /// A zero or a default that is stored, but changes nothing for whoever reads the object.
    NoEffect,
    OverridesDefault,
    SpellsOutDefault,
    /// Not written: this is the default.
    Implied,
}

#[derive(Clone)]
pub enum Meaning<'a> {
    /// A declared value that cannot be known, such as an encrypted one.
    Unknown,
    Null,
    Bool(bool),
    Integer(i128),
    Float(f64),
    Text(Cow<'a, str>),
    Quantity(Quantity),
    Duration(GoDuration),
    /// Text that reads as a duration, in a field not known to be one.
    /// It equals only itself and Go's canonical form of it: `1h` equals `1h0m0s`, but not `60m`.
    DurationLike(GoDuration, &'a str),
    Instant(jiff::Timestamp),
    /// Sorted by name.
    Map(Vec<(&'a str, Normalized<'a>)>),
    List(List<'a>),
}

#[derive(Clone)]
pub struct List<'a> {
    pub shape: Shape<'a>,
    pub entries: Vec<Normalized<'a>>,
}

impl<'a> From<Meaning<'a>> for Normalized<'a> {
    fn from(meaning: Meaning<'a>) -> Self {
        Self::new(meaning.into(), None)
    }
}

impl<'a> Normalized<'a> {
    fn new(meaning: OnceCell<Meaning<'a>>, unread: Option<Box<Unread<'a>>>) -> Self {
        Self {
            meaning,
            unread,
            fingerprint: OnceCell::new(),
            source: None,
            origin: Origin::Written,
            is_newer_than_table: false,
            is_gated: false,
            is_in_default: false,
            is_omitempty: false,
            is_image: false,
            index: 0,
        }
    }

    /// A map or list that is read when it is first looked into.
    pub(super) fn unread(source: &'a Json<'a>, place: Place<'a>) -> Self {
        Self {
            source: Some(source),
            ..Self::new(OnceCell::new(), Some(Box::new(Unread { place, fields: Default::default() })))
        }
    }

    pub(super) fn at_index(self, index: usize) -> Self {
        Self { index, ..self }
    }

    pub fn meaning(&self) -> &Meaning<'a> {
        self.meaning.get_or_init(|| match (&self.unread, self.source) {
            (Some(unread), Some(source)) => unread.place.meaning_of(source),
            _ => Meaning::Null,
        })
    }

    pub fn meaning_mut(&mut self) -> &mut Meaning<'a> {
        self.meaning();
        (self.unread, self.fingerprint) = (None, OnceCell::new());
        self.meaning.get_mut().unwrap_or_else(|| unreachable!("the meaning was read just above"))
    }

    /// The JSON of a map or list, unless the value has been edited since. Equal JSON then has an equal meaning.
    pub fn unedited_source(&self) -> Option<&'a Json<'a>> {
        self.unread.as_ref().and(self.source)
    }

    pub fn is_map(&self) -> bool {
        match self.unedited_source() {
            Some(source) => matches!(source, Json::Map(_)),
            None => matches!(self.meaning(), Meaning::Map(_)),
        }
    }

    pub fn is_list(&self) -> bool {
        match self.unedited_source() {
            Some(source) => matches!(source, Json::List(_)),
            None => matches!(self.meaning(), Meaning::List(_)),
        }
    }

    pub fn is_container(&self) -> bool {
        self.is_map() || self.is_list()
    }

    pub fn is_unknown(&self) -> bool {
        matches!(self.meaning.get(), Some(Meaning::Unknown))
    }

    pub fn is_null(&self) -> bool {
        matches!(self.meaning.get(), Some(Meaning::Null))
    }

    pub fn fields(&self) -> &[(&'a str, Self)] {
        match self.is_map().then(|| self.meaning()) {
            Some(Meaning::Map(fields)) => fields,
            _ => &[],
        }
    }

    /// The names of the fields in which this map may differ from the JSON `other`, found without normalizing either.
    /// `None` if that cannot be told.
    pub fn fields_unlike(&self, other: &'a Json<'a>) -> Option<SmallVec<[&'a str; 4]>> {
        let (unread, source @ Json::Map(_), Json::Map(_)) = (self.unread.as_ref()?, self.source?, other) else {
            return None;
        };
        let coupled = unread.place.coupled_fields(source)?;
        let mut names: SmallVec<[_; 4]> =
            source.fields_unlike(other).filter(|name| unread.place.compares(name)).collect();
        if names.iter().any(|name| coupled.contains(name)) {
            names.extend_from_slice(coupled);
            names.sort_unstable();
            names.dedup();
        }
        Some(names)
    }

    /// `None` if the map has to be read whole.
    fn field_read_alone(&self, name: &str) -> Option<&ReadField<'a>> {
        let (unread, source) = (self.unread.as_ref().filter(|_| self.meaning.get().is_none())?, self.source?);
        let read_before = || unread.fields.iter().map_while(OnceCell::get).find(|read| read.name == name);
        if let Some(read) = read_before() {
            return Some(read);
        }
        let mut free = unread.fields.iter().filter(|cell| cell.get().is_none());
        let (cell, coupled) = (free.next()?, unread.place.coupled_fields(source)?);
        let read = |name: &str, value| Box::new(ReadField { name: SmolStr::new(name), value });
        if !coupled.contains(&name) {
            return Some(cell.get_or_init(|| read(name, unread.place.read_field(source, name))));
        }
        // The fields that come with it are usually asked for next.
        let mut together = unread.place.read_together(source, coupled);
        for (other, cell) in coupled.iter().filter(|other| **other != name).zip(free) {
            cell.get_or_init(|| read(other, together.remove(other)));
        }
        Some(cell.get_or_init(|| read(name, together.remove(name))))
    }

    pub fn list(&self) -> Option<&List<'a>> {
        match self.is_list().then(|| self.meaning()) {
            Some(Meaning::List(list)) => Some(list),
            _ => None,
        }
    }

    /// Whether its type says that it is no password. Text that only looks like a number or a duration may be one.
    pub fn is_harmless(&self) -> bool {
        if let Some(source) = self.source.filter(|source| source.is_container()) {
            return source.fields().is_empty() && source.entries().is_empty();
        }
        match self.meaning() {
            Meaning::Text(text) => self.is_image || text.is_empty(),
            Meaning::DurationLike(..) | Meaning::Instant(_) | Meaning::Map(_) | Meaning::List(_) => false,
            _ => true,
        }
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
        if let Some(Json::List(entries)) = self.unedited_source() {
            return entries.is_empty();
        }
        match self.meaning() {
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

    /// Removes the fields, at any depth, for which `test` is true. It also gets the cursor `at`, moved to the field.
    pub fn prune<T>(&mut self, at: &Cursor<'_, T>, test: &impl Fn(&Self, &Cursor<'_, T>) -> bool) {
        match self.meaning_mut() {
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

    /// The value to show: as it was spelled, or else as it was computed.
    pub fn to_value(&self) -> Value {
        if let Some(source) = self.source {
            return source.to_value();
        }
        match self.meaning() {
            Meaning::Bool(value) => (*value).into(),
            Meaning::Integer(value) => serde_json::Number::from_i128(*value).into(),
            Meaning::Text(value) => value.as_ref().into(),
            Meaning::Map(fields) => fields.iter().map(|(name, field)| (*name, field.to_value())).collect(),
            Meaning::List(list) => list.entries.iter().map(Self::to_value).collect(),
            _ => Value::Null,
        }
    }
}

impl Tree for Normalized<'_> {
    fn field(&self, name: &str) -> Option<&Self> {
        if let Some(read) = self.is_map().then(|| self.field_read_alone(name))? {
            return read.value.as_ref();
        }
        let fields = self.fields();
        fields.binary_search_by(|(known, _)| (*known).cmp(name)).ok().map(|position| &fields[position].1)
    }

    fn entries(&self) -> &[Self] {
        self.list().map_or(&[], |list| &list.entries)
    }

    fn scalar(&self) -> Option<Cow<'_, str>> {
        match self.meaning.get()? {
            Meaning::Text(text) => Some(Cow::Borrowed(text)),
            Meaning::Integer(value) => Some(value.to_string().into()),
            _ => self.source?.scalar(),
        }
    }
}
