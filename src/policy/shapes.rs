//! The keys of a rule that say what fields are.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::Value;

use crate::field::{KeyPath, Pattern, PatternTree};
use crate::schema::{Amendment, Catalog, Defaults, Embedding, Fact, Having, Identity, ListShape, Repeats};

#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
pub struct Shapes {
    pub quantities: Vec<Pattern>,
    pub durations: Vec<Pattern>,
    pub text: Vec<Pattern>,
    pub empty_is_absent: Vec<Pattern>,
    pub defaults: Vec<DefaultsKey>,
    pub lists: Vec<ListKey>,
    pub embeds: Vec<EmbedsKey>,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct DefaultsKey {
    #[serde(default)]
    path: Pattern,
    set: BTreeMap<String, Value>,
    #[serde(default)]
    when: BTreeMap<String, Value>,
    #[serde(default)]
    implied: bool,
}

#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct ListKey {
    path: Pattern,
    #[serde(default)]
    keys: Vec<KeyPath>,
    #[serde(default)]
    set: bool,
    #[serde(default)]
    repeats: bool,
    ordered: Option<bool>,
    #[serde(default)]
    last_wins: bool,
    conflicts: Option<bool>,
    #[serde(default)]
    ignore_fields: Vec<Pattern>,
    expands: Option<String>,
    #[serde(default)]
    having: Vec<String>,
}

#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct EmbedsKey {
    path: Pattern,
    #[serde(rename = "type")]
    type_name: TypeName,
    #[serde(default)]
    having: Vec<String>,
    #[serde(default)]
    or_schemaless: bool,
}

/// The name of a built-in type, such as `core.v1.PodSpec`.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(try_from = "String")]
pub struct TypeName(pub(super) String);

#[derive(Debug, thiserror::Error)]
#[error("`{0}` is no built-in type: names read like core.v1.PodSpec")]
pub struct UnknownType(String);

impl TryFrom<String> for TypeName {
    type Error = UnknownType;

    fn try_from(name: String) -> Result<Self, UnknownType> {
        if Catalog::is_built_in_type(&name) { Ok(Self(name)) } else { Err(UnknownType(name)) }
    }
}

impl Shapes {
    pub(super) fn add_to(&self, tree: &mut PatternTree<Fact>, is_for_type: bool) {
        for (patterns, fact) in [
            (&self.quantities, Fact::Quantity),
            (&self.durations, Fact::Duration),
            (&self.text, Fact::Text),
            (&self.empty_is_absent, Fact::EmptyIsAbsent),
        ] {
            patterns.iter().for_each(|pattern| tree.insert(pattern, fact.clone()));
        }
        for DefaultsKey { path, set, when, implied } in &self.defaults {
            let in_custom_resources = *implied || !is_for_type;
            tree.insert(
                path,
                Fact::Defaults(Defaults { values: set.clone(), when: when.clone(), in_custom_resources }),
            );
        }
        for list in &self.lists {
            tree.insert(&list.path, list.fact());
        }
        for EmbedsKey { path, type_name, having, or_schemaless } in &self.embeds {
            let having = Having { properties: having.clone(), or_schemaless: *or_schemaless };
            tree.insert(path, Fact::Embeds(Embedding { type_name: type_name.0.clone(), having }));
        }
    }
}

impl ListKey {
    fn fact(&self) -> Fact {
        let having = Having { properties: self.having.clone(), or_schemaless: false };
        let amendment = Amendment {
            ordered: self.ordered,
            last_wins: self.last_wins,
            conflicts: self.conflicts,
            ignore_fields: self.ignore_fields.clone(),
            expands: self.expands.clone(),
        };
        let mut shape = ListShape::identified_by(match self {
            Self { keys, .. } if !keys.is_empty() => Identity::Keys(keys.clone()),
            Self { set: true, .. } => Identity::Value,
            Self { repeats: true, .. } => Identity::Position,
            _ => return Fact::AmendsList(amendment, having),
        });
        if self.repeats {
            shape.repeats = Repeats::OnPurpose;
        }
        Fact::List(amendment.applied_to(&shape), having)
    }
}
