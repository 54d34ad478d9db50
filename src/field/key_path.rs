//! The way from a list entry to a value that identifies it: `source.name`, `items[*].path`.

use std::borrow::Cow;
use std::fmt;

use serde::Deserialize;
use serde_json::Value;
use smallvec::{SmallVec, smallvec};

use super::syntax::{Scanner, SyntaxError, write_field};

/// Data that a key path can be followed through.
pub trait Tree: Sized {
    fn field(&self, name: &str) -> Option<&Self>;
    fn entries(&self) -> &[Self];
    /// A scalar as it is written in a selector.
    fn scalar(&self) -> Option<Cow<'_, str>>;
}

impl Tree for Value {
    fn field(&self, name: &str) -> Option<&Self> {
        self.get(name)
    }

    fn entries(&self) -> &[Self] {
        self.as_array().map_or(&[], Vec::as_slice)
    }

    fn scalar(&self) -> Option<Cow<'_, str>> {
        match self {
            Self::String(text) => Some(text.into()),
            Self::Bool(_) | Self::Number(_) => Some(self.to_string().into()),
            _ => None,
        }
    }
}

/// The empty key path leads to the entry itself.
#[derive(Debug, Clone, Default, PartialEq, Eq, Deserialize)]
#[serde(try_from = "String")]
pub struct KeyPath(Vec<KeyStep>);

#[derive(Debug, Clone, PartialEq, Eq)]
enum KeyStep {
    Field(String),
    EachEntry,
}

impl KeyPath {
    pub fn field(name: &str) -> Self {
        Self(vec![KeyStep::Field(name.to_owned())])
    }

    /// Every value that the path leads to.
    pub fn values<'t, T: Tree>(&self, entry: &'t T) -> SmallVec<[&'t T; 2]> {
        // Nearly every key is one field.
        if let [KeyStep::Field(name)] = self.0.as_slice() {
            return entry.field(name).map_or_else(SmallVec::new, |value| SmallVec::from_buf_and_len([value; 2], 1));
        }
        self.0.iter().fold(smallvec![entry], |found, step| match step {
            KeyStep::Field(name) => found.into_iter().filter_map(|value| value.field(name)).collect(),
            KeyStep::EachEntry => found.into_iter().flat_map(Tree::entries).collect(),
        })
    }

    pub fn reaches_into_lists(&self) -> bool {
        self.0.contains(&KeyStep::EachEntry)
    }

    /// Reads up to an `=` or the end.
    pub(super) fn scan(scanner: &mut Scanner<'_>) -> Result<Self, SyntaxError> {
        let mut steps = Vec::new();
        while !scanner.rest().is_empty() && !scanner.rest().starts_with('=') {
            if scanner.eat("[*]") {
                steps.push(KeyStep::EachEntry);
                continue;
            }
            let name = if scanner.eat("[") {
                let name = scanner.quoted()?;
                scanner.expect("]")?;
                name
            } else {
                if !steps.is_empty() {
                    scanner.expect(".")?;
                }
                scanner.bare_name()?.into()
            };
            let name = name.literal().ok_or_else(|| scanner.error("a key with no wildcard in its names"))?;
            steps.push(KeyStep::Field(name.to_owned()));
        }
        Ok(Self(steps))
    }
}

impl TryFrom<String> for KeyPath {
    type Error = SyntaxError;

    fn try_from(text: String) -> Result<Self, SyntaxError> {
        let mut scanner = Scanner::new(&text);
        let path = Self::scan(&mut scanner)?;
        if path.0.is_empty() || !scanner.rest().is_empty() {
            return Err(scanner.error("a field name"));
        }
        Ok(path)
    }
}

impl fmt::Display for KeyPath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.iter().enumerate().try_for_each(|(position, step)| match step {
            KeyStep::Field(name) => write_field(f, name, position == 0),
            KeyStep::EachEntry => f.write_str("[*]"),
        })
    }
}
