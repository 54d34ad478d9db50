//! An object as a tree that borrows from its JSON text. It costs a fraction of a `serde_json::Value`,
//! which is then built only for the part that a write changes.

use std::borrow::Cow;
use std::cell::Cell;
use std::fmt;

use serde::de::{DeserializeSeed, IgnoredAny, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::{Number, Value};

use crate::field::Tree;

/// Below serde_json's limit, which would fail the whole review.
const MAX_DEPTH: u8 = 120;
/// Room that spares most maps from growing.
const USUAL_FIELDS: usize = 8;

/// Maps keep their order, which counts for equality.
#[derive(Debug, Default, PartialEq)]
pub enum Json<'a> {
    #[default]
    Null,
    Bool(bool),
    Number(Number),
    Text(Cow<'a, str>),
    List(Vec<Json<'a>>),
    Map(Vec<(Cow<'a, str>, Json<'a>)>),
}

#[derive(Debug, Clone, Copy, thiserror::Error)]
#[error("the object nests deeper than {MAX_DEPTH} levels")]
pub struct TooDeep;

/// An object without `status` and `managedFields`, which are most of its bytes and never compared.
#[derive(Debug)]
pub struct Content<'a>(Result<Json<'a>, TooDeep>);

impl<'a> Content<'a> {
    pub fn json(&self) -> Result<&Json<'a>, TooDeep> {
        self.0.as_ref().map_err(|too_deep| *too_deep)
    }
}

impl Json<'_> {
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

impl Tree for Json<'_> {
    fn field(&self, name: &str) -> Option<&Self> {
        let Self::Map(fields) = self else { return None };
        fields.iter().rfind(|(known, _)| known == name).map(|(_, field)| field)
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

impl<'de: 'a, 'a> Deserialize<'de> for Content<'a> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let is_too_deep = Cell::new(false);
        let json = Level { depth: 0, is_metadata: false, is_too_deep: &is_too_deep }.deserialize(deserializer)?;
        Ok(Self(if is_too_deep.get() { Err(TooDeep) } else { Ok(json) }))
    }
}

#[derive(Clone, Copy)]
struct Level<'r> {
    depth: u8,
    is_metadata: bool,
    is_too_deep: &'r Cell<bool>,
}

#[derive(Deserialize)]
struct Name<'a>(#[serde(borrow)] Cow<'a, str>);

impl<'de> DeserializeSeed<'de> for Level<'_> {
    type Value = Json<'de>;

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<Json<'de>, D::Error> {
        if self.depth <= MAX_DEPTH {
            return deserializer.deserialize_any(self);
        }
        self.is_too_deep.set(true);
        IgnoredAny::deserialize(deserializer).map(|_| Json::Null)
    }
}

impl<'de> Visitor<'de> for Level<'_> {
    type Value = Json<'de>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("JSON")
    }

    fn visit_unit<E>(self) -> Result<Json<'de>, E> {
        Ok(Json::Null)
    }

    fn visit_bool<E>(self, value: bool) -> Result<Json<'de>, E> {
        Ok(Json::Bool(value))
    }

    fn visit_i64<E>(self, value: i64) -> Result<Json<'de>, E> {
        Ok(Json::Number(value.into()))
    }

    fn visit_u64<E>(self, value: u64) -> Result<Json<'de>, E> {
        Ok(Json::Number(value.into()))
    }

    fn visit_f64<E>(self, value: f64) -> Result<Json<'de>, E> {
        Ok(Number::from_f64(value).map_or(Json::Null, Json::Number))
    }

    fn visit_borrowed_str<E>(self, value: &'de str) -> Result<Json<'de>, E> {
        Ok(Json::Text(value.into()))
    }

    fn visit_str<E>(self, value: &str) -> Result<Json<'de>, E> {
        Ok(Json::Text(value.to_owned().into()))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut list: A) -> Result<Json<'de>, A::Error> {
        let mut entries = Vec::new();
        while let Some(entry) = list.next_element_seed(Self { depth: self.depth + 1, is_metadata: false, ..self })? {
            entries.push(entry);
        }
        Ok(Json::List(entries))
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Json<'de>, A::Error> {
        let (mut fields, is_root) = (Vec::with_capacity(USUAL_FIELDS), self.depth == 0);
        while let Some(Name(name)) = map.next_key()? {
            if (is_root && name == "status") || (self.is_metadata && name == "managedFields") {
                map.next_value::<IgnoredAny>()?;
            } else {
                let below = Self { depth: self.depth + 1, is_metadata: is_root && name == "metadata", ..self };
                fields.push((name, map.next_value_seed(below)?));
            }
        }
        Ok(Json::Map(fields))
    }
}
