//! Paths with wildcards, as rules write them.

use std::str::FromStr;

use json_patch::jsonptr::Pointer;
use serde::Deserialize;

use super::syntax::{Scanner, SyntaxError};
use super::{Glob, KeyPath, Tree};

const MAX_SEGMENTS: usize = 128;

/// The default pattern is the object itself.
#[derive(Debug, Clone, Default, PartialEq, Eq, Deserialize)]
#[serde(try_from = "String")]
pub struct Pattern(pub(super) Vec<Segment>);

#[derive(Debug, Clone, PartialEq, Eq)]
pub(super) enum Segment {
    Field(Glob),
    /// `[*]`
    AnyChild,
    /// `[2]`. It also matches a field of that name, since a JSON pointer does not tell them apart.
    Index(usize),
    /// `[name=app]`, or `[=text]` for a scalar entry.
    Selector(Vec<(KeyPath, Glob)>),
    /// `**`
    AnyDepth,
}

impl Segment {
    pub fn matches_field(&self, name: &str) -> bool {
        match self {
            Self::Field(glob) => glob.matches(name),
            Self::Index(index) => name == index.to_string(),
            Self::AnyChild => true,
            Self::Selector(_) | Self::AnyDepth => false,
        }
    }

    /// A selector must hold for each of `versions`: an entry cannot be edited into an exempt one.
    pub fn matches_entry<T: Tree>(&self, index: usize, versions: &[&T]) -> bool {
        let selects = |entry: &T, (key, glob): &(KeyPath, Glob)| {
            key.values(entry).into_iter().filter_map(Tree::scalar).any(|value| glob.matches(&value))
        };
        match self {
            Self::Index(wanted) => *wanted == index,
            Self::AnyChild => true,
            Self::Selector(tests) => versions.iter().all(|entry| tests.iter().all(|test| selects(entry, test))),
            Self::Field(_) | Self::AnyDepth => false,
        }
    }
}

impl Pattern {
    /// The pattern for a JSON pointer. `-`, the end of a list, stands for any entry.
    pub fn from_json_pointer(pointer: &str) -> Result<Self, SyntaxError> {
        let pointer = Pointer::parse(pointer)
            .ok()
            .filter(|pointer| pointer.count() <= MAX_SEGMENTS)
            .ok_or_else(|| Scanner::new(pointer).error("a JSON pointer"))?;
        let segment = |token: &str| match token.parse::<usize>() {
            Ok(index) if index.to_string() == token => Segment::Index(index),
            _ if token == "-" => Segment::AnyChild,
            _ => Segment::Field(Glob::from_pieces([token.to_owned()])),
        };
        Ok(Self(pointer.tokens().map(|token| segment(&token.decoded())).collect()))
    }
}

impl FromStr for Pattern {
    type Err = SyntaxError;

    fn from_str(text: &str) -> Result<Self, SyntaxError> {
        let mut scanner = Scanner::new(text);
        let mut segments = vec![segment(&mut scanner)?];
        while !scanner.rest().is_empty() {
            if segments.len() == MAX_SEGMENTS {
                return Err(scanner.error("at most 128 steps"));
            }
            segments.push(segment(&mut scanner)?);
        }
        Ok(Self(segments))
    }
}

impl TryFrom<String> for Pattern {
    type Error = SyntaxError;

    fn try_from(text: String) -> Result<Self, SyntaxError> {
        text.parse()
    }
}

fn segment(scanner: &mut Scanner<'_>) -> Result<Segment, SyntaxError> {
    if scanner.eat("[") {
        let segment = bracketed(scanner)?;
        scanner.expect("]")?;
        return Ok(segment);
    }
    if !scanner.is_at_start() {
        scanner.expect(".")?;
    }
    Ok(match scanner.bare_name()? {
        "**" => Segment::AnyDepth,
        name => Segment::Field(name.into()),
    })
}

fn bracketed(scanner: &mut Scanner<'_>) -> Result<Segment, SyntaxError> {
    if scanner.rest().starts_with('"') {
        return scanner.quoted().map(Segment::Field);
    }
    if scanner.eat("*") {
        return Ok(Segment::AnyChild);
    }
    if let Some(index) = scanner.rest().split_once(']').and_then(|(inside, _)| inside.parse().ok()) {
        scanner.take_until(|c| c == ']');
        return Ok(Segment::Index(index));
    }
    let mut tests = Vec::new();
    loop {
        let key = KeyPath::scan(scanner)?;
        scanner.expect("=")?;
        let value = if scanner.rest().starts_with('"') {
            scanner.quoted()?
        } else {
            scanner.take_until(|c| c == ',' || c == ']').into()
        };
        tests.push((key, value));
        if !scanner.eat(",") {
            return Ok(Segment::Selector(tests));
        }
        scanner.eat(" ");
    }
}
