//! What rules say about a field beyond its schema.

use std::collections::BTreeMap;

use foldhash::HashMap;
use serde_json::Value;

use crate::field::{KeyPath, Pattern, PatternTree};

#[derive(Debug, Clone)]
pub enum Fact {
    Quantity,
    Duration,
    /// Nothing at or below the field is guessed to be a duration.
    Text,
    EmptyIsAbsent,
    Defaults(Defaults),
    /// It holds only where the entries' schema declares every field of `having`.
    List {
        shape: ListShape,
        having: Vec<String>,
    },
    Embeds(Embedding),
}

/// Facts about built-in types, by type name, with paths relative to the type.
pub type TypeFacts = HashMap<String, PatternTree<Fact>>;

#[derive(Debug, Clone)]
pub struct Defaults {
    pub values: BTreeMap<String, Value>,
    /// Each of these siblings must equal the value, or one of a list. Null is absence.
    pub when: BTreeMap<String, Value>,
    /// False for a built-in type's defaults that only the API server's own kinds get.
    pub in_custom_resources: bool,
}

/// A built-in type inside a custom resource, where the field's schema declares every field of `having`.
#[derive(Debug, Clone)]
pub struct Embedding {
    pub type_name: String,
    pub having: Vec<String>,
}

#[derive(Debug, Clone, PartialEq)]
pub struct ListShape {
    pub identity: Identity,
    pub ordered: bool,
    /// In an ordered list, whether a later entry overrides an earlier one, instead of yielding to it.
    pub last_wins: bool,
    pub repeats: Repeats,
    /// Whether it is a fault for two entries with the same keys to differ.
    pub conflicts: bool,
    /// Fields in which two entries may differ and still be duplicates.
    pub ignore_fields: Vec<Pattern>,
    /// The field in which `$(KEY)` stands for an earlier entry.
    pub expands: Option<String>,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Identity {
    Keys(Vec<KeyPath>),
    Value,
    Position,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Repeats {
    Redundant,
    OnPurpose,
    Unknown,
}

impl ListShape {
    pub const fn identified_by(identity: Identity) -> Self {
        let positional = matches!(identity, Identity::Position);
        Self {
            identity,
            ordered: positional,
            last_wins: false,
            repeats: if positional { Repeats::Unknown } else { Repeats::Redundant },
            conflicts: true,
            ignore_fields: Vec::new(),
            expands: None,
        }
    }

    pub fn keys(&self) -> &[KeyPath] {
        match &self.identity {
            Identity::Keys(keys) => keys,
            Identity::Value | Identity::Position => &[],
        }
    }
}
