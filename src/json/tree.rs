//! A tree that borrows from its JSON text and shares its parts with other trees, at a fraction of the cost of a
//! `serde_json::Value`.

use std::borrow::Cow;
use std::cmp::Ordering;
use std::ops::Deref;

use serde_json::{Number, Value};

use super::parser::{Parser, Role};
use super::shared::Shared;
use super::{Arena, Reader};
use crate::field::{Step, Tree};

/// Up to this many fields, testing each name for equality is quicker than a binary search.
pub const MAX_SCANNED_FIELDS: usize = 16;

pub type Field<'a> = (Cow<'a, str>, Json<'a>);

#[derive(Debug, Clone, Default, PartialEq, Eq, Hash)]
pub enum Json<'a> {
    #[default]
    Null,
    Bool(bool),
    Number(Number),
    Text(Cow<'a, str>),
    List(Shared<'a, Json<'a>>),
    /// Sorted by name, and each name occurs once.
    Map(Shared<'a, Field<'a>>),
}

impl<'a> Json<'a> {
    /// Parses the value that the text starts with. `None` if that is not JSON.
    pub fn parse(text: &'a str, arena: &'a Arena) -> Option<Self> {
        Parser::for_text(text, arena).single(&mut Reader::new(text, arena), Role::Other)
    }

    pub fn map(mut fields: Vec<Field<'a>>) -> Self {
        let distinct = sort_by_name(&mut fields).len();
        fields.truncate(distinct);
        Self::Map(fields.into())
    }

    pub fn fields(&self) -> &[Field<'a>] {
        match self {
            Self::Map(fields) => fields,
            _ => &[],
        }
    }

    pub fn named_field(&self, name: &str) -> Option<&Field<'a>> {
        let fields = self.fields();
        if fields.len() <= MAX_SCANNED_FIELDS {
            return fields.iter().find(|(known, _)| known == name);
        }
        fields.get(self.position_of(name).ok()?)
    }

    /// A quicker `==` that looks into no map or list, so it knows only those to be equal that the two trees share.
    pub fn is_plainly(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Map(these), Self::Map(those)) => these.is_shared_with(those),
            (Self::List(these), Self::List(those)) => these.is_shared_with(those),
            _ => self == other,
        }
    }

    /// The names of the fields that only one of two maps has, or whose values may differ. They come sorted.
    pub fn fields_unlike<'s>(&'s self, other: &'s Self) -> impl Iterator<Item = &'s str> {
        let (mut these, mut those) = (self.fields().iter().peekable(), other.fields().iter().peekable());
        std::iter::from_fn(move || {
            loop {
                let (name, _) = match (these.peek(), those.peek()) {
                    (Some(one), Some(other)) if one.0 == other.0 => match these.next().zip(those.next())? {
                        (one, other) if one.1.is_plainly(&other.1) => continue,
                        (one, _) => one,
                    },
                    (Some(one), Some(other)) if one.0 > other.0 => those.next()?,
                    _ => these.next().or_else(|| those.next())?,
                };
                return Some(&**name);
            }
        })
    }

    fn position_of(&self, name: &str) -> Result<usize, usize> {
        self.fields().binary_search_by(|(known, _)| order(known, name))
    }

    /// Puts a value at a path of fields, making the maps on the way.
    pub fn set(&mut self, path: &[&str], value: Self) {
        *path.iter().fold(self, |map, name| map.field_or_null(name)) = value;
    }

    /// The field, which is added if it is absent. A value that is no map becomes one.
    pub fn field_or_null(&mut self, name: &str) -> &mut Self {
        let position = self.position_of(name).unwrap_or_else(|position| {
            let mut fields = self.fields().to_vec();
            fields.insert(position, (name.to_owned().into(), Self::Null));
            *self = Self::Map(fields.into());
            position
        });
        match self {
            Self::Map(fields) => &mut fields.to_mut()[position].1,
            other => other,
        }
    }

    /// A field by its name, or a list entry by its index.
    pub fn child_mut(&mut self, token: &str) -> Option<&mut Self> {
        match (self.position_of(token), self) {
            (position, Self::Map(fields)) => fields.to_mut().get_mut(position.ok()?).map(|(_, field)| field),
            (_, Self::List(entries)) => entries.to_mut().get_mut(token.parse::<usize>().ok()?),
            _ => None,
        }
    }

    /// Takes out a field by its name, or a list entry by its index.
    pub fn remove(&mut self, token: &str) -> Option<Self> {
        match (self.position_of(token), self) {
            (Ok(position), Self::Map(fields)) => Some(fields.to_mut().remove(position).1),
            (_, Self::List(entries)) => {
                let index = token.parse().ok().filter(|index| *index < entries.len())?;
                Some(entries.to_mut().remove(index))
            }
            _ => None,
        }
    }

    /// Sets or removes the value at a path. A new entry goes to `position` in its list, or else to the end. It changes
    /// nothing if an entry on the way is missing.
    pub fn put(&mut self, path: &[Step], value: Option<Self>, position: Option<usize>) {
        let Some((step, rest)) = path.split_first() else { return *self = value.unwrap_or_default() };
        let token = step.child_of(self).map(|(token, _)| token);
        let needs_entry = rest.iter().rev().skip(1).any(|step| matches!(step, Step::Entry(_)));
        match (step, token, value) {
            (_, Some(token), None) if rest.is_empty() => drop(self.remove(&token)),
            (_, Some(token), value) => {
                self.child_mut(&token).into_iter().for_each(|child| child.put(rest, value.clone(), position))
            }
            (Step::Field(name), None, Some(value)) if !needs_entry => {
                self.field_or_null(name).put(rest, Some(value), position)
            }
            (Step::Entry(_), None, Some(value)) if rest.is_empty() => {
                let mut entries = self.entries().to_vec();
                entries.insert(position.unwrap_or(usize::MAX).min(entries.len()), value);
                *self = Self::List(entries.into());
            }
            _ => {}
        }
    }

    /// Whether each of its values stands in the same place in `other`, whose maps may have more fields.
    pub fn is_part_of(&self, other: &Json<'_>) -> bool {
        match (self, other) {
            (Json::Map(fields), Json::Map(_)) => {
                fields.iter().all(|(name, field)| other.field(name).is_some_and(|whole| field.is_part_of(whole)))
            }
            (Json::List(these), Json::List(those)) => {
                these.len() == those.len() && these.iter().zip(those.iter()).all(|(part, whole)| part.is_part_of(whole))
            }
            _ => self == other,
        }
    }

    pub fn to_static(&self) -> Json<'static> {
        let text = |text: &Cow<'_, str>| Cow::Owned(String::from(&**text));
        match self {
            Self::Null => Json::Null,
            Self::Bool(value) => Json::Bool(*value),
            Self::Number(value) => Json::Number(value.clone()),
            Self::Text(value) => Json::Text(text(value)),
            Self::List(entries) => Json::List(entries.iter().map(Self::to_static).collect()),
            Self::Map(fields) => {
                Json::Map(fields.iter().map(|(name, field)| (text(name), field.to_static())).collect())
            }
        }
    }

    /// Null if there is no such field.
    pub fn at(&self, fields: &[&str]) -> &Self {
        static NULL: Json = Json::Null;
        fields.iter().try_fold(self, |value, name| value.field(name)).unwrap_or(&NULL)
    }

    pub fn as_str(&self) -> Option<&str> {
        match self {
            Self::Text(text) => Some(text),
            _ => None,
        }
    }

    /// Whether an object's `ownerReferences` name a controller.
    pub fn has_controller(&self) -> bool {
        let owners = self.at(&["metadata", "ownerReferences"]).entries();
        owners.iter().any(|owner| *owner.at(&["controller"]) == Self::Bool(true))
    }

    pub fn is_container(&self) -> bool {
        matches!(self, Self::List(_) | Self::Map(_))
    }

    pub fn to_value(&self) -> Value {
        match self {
            Self::Null => Value::Null,
            Self::Bool(value) => (*value).into(),
            Self::Number(value) => value.clone().into(),
            Self::Text(value) => value.as_ref().into(),
            Self::List(entries) => entries.iter().map(Self::to_value).collect(),
            Self::Map(fields) => fields.iter().map(|(name, field)| (name.as_ref(), field.to_value())).collect(),
        }
    }
}

/// Sorts the fields, and returns those that count, which stand first. Of two with one name, that is the later one.
pub(super) fn sort_by_name<N: Deref<Target = str>, V>(fields: &mut [(N, V)]) -> &[(N, V)] {
    let mut repeats_a_name = false;
    fields.sort_by(|one, other| {
        let order = order(&one.0, &other.0);
        repeats_a_name |= order.is_eq();
        order
    });
    if !repeats_a_name {
        return fields;
    }
    let mut last = 0;
    for position in 1..fields.len() {
        last += usize::from(*fields[last].0 != *fields[position].0);
        fields.swap(last, position);
    }
    &fields[..=last]
}

/// The order of `str`. Most names differ early, where calling `memcmp` would cost more than the comparison.
#[inline]
fn order(one: &str, other: &str) -> Ordering {
    one.bytes().cmp(other.bytes())
}

impl From<&Value> for Json<'_> {
    fn from(value: &Value) -> Self {
        match value {
            Value::Null => Self::Null,
            Value::Bool(value) => Self::Bool(*value),
            Value::Number(value) => Self::Number(value.clone()),
            Value::String(text) => Self::Text(text.clone().into()),
            Value::Array(entries) => Self::List(entries.iter().map(Self::from).collect()),
            Value::Object(fields) => {
                Self::map(fields.iter().map(|(name, field)| (name.clone().into(), field.into())).collect())
            }
        }
    }
}

impl Tree for Json<'_> {
    fn field(&self, name: &str) -> Option<&Self> {
        self.named_field(name).map(|(_, field)| field)
    }

    fn entries(&self) -> &[Self] {
        match self {
            Self::List(entries) => entries,
            _ => &[],
        }
    }

    fn scalar(&self) -> Option<Cow<'_, str>> {
        match self {
            Self::Text(text) => Some(Cow::Borrowed(text)),
            Self::Bool(_) | Self::Number(_) => Some(self.to_value().to_string().into()),
            _ => None,
        }
    }
}
