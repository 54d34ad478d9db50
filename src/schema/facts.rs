//! What rules say about a field beyond its schema.

use std::collections::BTreeMap;

use foldhash::HashMap;
use serde_json::Value;

use super::{Amendment, ListShape};
use crate::field::PatternTree;

#[derive(Debug, Clone)]
pub enum Fact {
    Quantity,
    Duration,
    /// Nothing at or below the field is guessed to be a duration.
    Text,
    EmptyIsAbsent,
    Defaults(Defaults),
    /// For both, it is the entries that must have the properties.
    List(ListShape, Having),
    AmendsList(Amendment, Having),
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

/// A built-in type inside a custom resource.
#[derive(Debug, Clone)]
pub struct Embedding {
    pub type_name: String,
    pub having: Having,
}

/// Where a fact holds: where the schema declares all these properties.
#[derive(Debug, Clone)]
pub struct Having {
    pub properties: Vec<String>,
    /// It also holds where the schema declares none at all.
    pub or_schemaless: bool,
}
