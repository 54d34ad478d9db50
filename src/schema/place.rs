//! What the schema and the rules say of one field, worked out on the way down to it.

use super::catalog::built_in_types;
use super::types::{Format, TypeRef};
use super::{Fact, Identity, ListShape, Meaning, Reader, Version};
use crate::field::{Cursor, Quantity, Tree};

static UNKNOWN_LIST: ListShape = ListShape::identified_by(Identity::Position);

#[derive(Clone, Default)]
pub(super) struct Place<'a> {
    pub schema: Option<TypeRef<'a>>,
    /// The built-in type that a custom resource has here.
    pub embedded: Option<TypeRef<'a>>,
    pub facts: Cursor<'a, Fact>,
    /// The server holds it in Go types, which lose most zero values.
    pub is_go: bool,
    pub is_text: bool,
    pub is_unvetted: bool,
    pub drops_zero: bool,
    /// The server keeps a zero here, but the embedded type gives it no meaning.
    pub zero_means_nothing: bool,
    pub is_map_value: bool,
    pub nested_defaults: u8,
}

impl<'a> Reader<'a> {
    pub(super) fn root_place(&self) -> Place<'a> {
        let schema = self.version.and_then(Version::root);
        self.settled(Place { schema, facts: self.facts.clone(), is_go: !self.custom, ..Place::default() })
    }

    pub(super) fn entry_place(&self, list: &Place<'a>, index: usize, entry: &impl Tree) -> Place<'a> {
        let (schema, embedded) = (list.schema.and_then(TypeRef::element), list.embedded.and_then(TypeRef::element));
        self.settled(list.below(schema, embedded, list.facts.entry(index, &[entry])))
    }

    /// `None` if the server prunes the field.
    pub(super) fn field_place(&self, parent: &Place<'a>, name: &str) -> Option<Place<'a>> {
        let field = parent.schema.and_then(|schema| schema.field(name));
        let schema = field.map(|(schema, _)| schema).or_else(|| parent.schema?.element());
        match parent.schema {
            Some(outer) if outer.is_resource && name == "metadata" => return Some(self.metadata_place(parent)),
            Some(outer) if outer.is_resource && matches!(name, "apiVersion" | "kind") => {}
            Some(outer) if outer.prunes && schema.is_none() => return None,
            _ => {}
        }
        let embedded_field = parent.embedded.and_then(|outer| outer.field(name));
        let embedded = embedded_field.map(|(inner, _)| inner).or_else(|| parent.embedded?.element());
        let mut place = parent.below(schema, embedded, parent.facts.field(name));
        place.is_text |= name == "metadata";
        place.is_map_value = field.is_none();
        place.zero_means_nothing = embedded_field.is_some_and(|(_, field)| !field.keeps_zero);
        if let Some((_, field)) = field {
            place.is_unvetted |= !field.is_vetted;
            place.drops_zero = parent.is_go && !field.keeps_zero;
        }
        Some(self.settled(place))
    }

    /// Even a custom resource's metadata is held in Go types.
    pub(super) fn metadata_place(&self, parent: &Place<'a>) -> Place<'a> {
        let schema = built_in_types().named("meta.v1.ObjectMeta");
        self.settled(Place {
            is_go: true,
            drops_zero: true,
            ..parent.below(schema, None, parent.facts.field("metadata"))
        })
    }

    /// Takes in what the facts at a place and its type say about it.
    fn settled(&self, mut place: Place<'a>) -> Place<'a> {
        for fact in place.facts.values() {
            match fact {
                Fact::Text => place.is_text = true,
                Fact::EmptyIsAbsent => place.drops_zero = true,
                Fact::Embeds(embedding) if !place.is_go && declares_all(place.schema, &embedding.having) => {
                    place.embedded = built_in_types().named(&embedding.type_name);
                }
                _ => {}
            }
        }
        let typed = place.embedded.or(place.schema);
        if let Some(facts) = typed.and_then(|typed| self.type_facts.get(typed.this.name.as_ref()?)) {
            place.facts.enter_first(facts);
        }
        place
    }
}

impl<'a> Place<'a> {
    fn below(&self, schema: Option<TypeRef<'a>>, embedded: Option<TypeRef<'a>>, facts: Cursor<'a, Fact>) -> Self {
        Self { schema, embedded, facts, drops_zero: false, zero_means_nothing: false, is_map_value: false, ..*self }
    }

    pub fn type_name(&self) -> Option<&'a str> {
        self.schema?.this.name.as_deref()
    }

    pub fn list_shape(&self) -> &'a ListShape {
        let ruled = self.facts.values().rev().find_map(|fact| match fact {
            Fact::List { shape, having } if declares_all(self.schema.and_then(TypeRef::element), having) => Some(shape),
            _ => None,
        });
        let from_schema = || [self.schema, self.embedded].into_iter().find_map(|list| list?.this.list.as_ref());
        ruled.or_else(from_schema).unwrap_or(&UNKNOWN_LIST)
    }

    pub fn format(&self) -> Format {
        let ruled = self.facts.values().rev().find_map(|fact| match fact {
            Fact::Quantity => Some(Format::Quantity),
            Fact::Duration => Some(Format::Duration),
            _ => None,
        });
        let embedded = || self.embedded.map(|embedded| embedded.format).filter(|format| *format == Format::Quantity);
        ruled.or_else(embedded).or(self.schema.map(|schema| schema.format)).unwrap_or_default()
    }

    pub fn quantity(&self, text: &str) -> Option<Meaning<'a>> {
        let quantity = Quantity::parse(text)?;
        // The server keeps thousandths in a resource list, and billionths elsewhere.
        let precision = if self.is_map_value { -3 } else { -9 };
        Some(Meaning::Quantity(if self.is_go { quantity.rounded_up(precision) } else { quantity }))
    }
}

fn declares_all(schema: Option<TypeRef<'_>>, names: &[String]) -> bool {
    names.is_empty() || schema.is_some_and(|schema| schema.declares_all(names))
}
