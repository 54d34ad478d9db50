//! What the schema and the rules say of one field, worked out on the way down to it.

use std::sync::Arc;

use serde_json::Value;

use super::catalog::built_in_types;
use super::types::{Format, TypeRef};
use super::{Fact, Having, Identity, ListShape, Meaning, Reader, Shape, Version, Zeros};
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
    /// What a rule says that this field, or one above it, holds.
    pub measure: Option<Format>,
    pub is_unvetted: bool,
    pub drops_zero: bool,
    /// The server keeps a zero here, but the embedded type gives it no meaning.
    pub zero_means_nothing: bool,
    pub is_map_value: bool,
    pub zeros: Zeros,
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
        if field.is_none() && embedded_field.is_none() && schema.or(embedded).is_some() {
            place.zeros = Zeros::Untouched;
        } else if embedded_field.is_some_and(|(_, field)| field.keeps_zero)
            || schema.or(embedded).is_some_and(TypeRef::is_struct)
        {
            place.zeros = Zeros::Added;
        }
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
        let mut measure = None;
        for fact in place.facts.values() {
            match fact {
                Fact::Quantity => measure = Some(Format::Quantity),
                Fact::Duration => measure = Some(Format::Duration),
                Fact::Text => (place.is_text, place.measure) = (true, None),
                Fact::EmptyIsAbsent => place.drops_zero = true,
                Fact::Embeds(embedding) if !place.is_go && embedding.having.holds_of(place.schema) => {
                    place.embedded = built_in_types().named(&embedding.type_name);
                }
                _ => {}
            }
        }
        let has_own_measure = matches!(place.typed_format(), Format::Quantity | Format::Duration | Format::Instant);
        place.measure = measure.or(place.measure.filter(|_| !has_own_measure));
        let typed = place.embedded.or(place.schema);
        if let Some(facts) = typed.and_then(|typed| self.type_facts.get(typed.this.name.as_ref()?)) {
            place.facts.enter_first(facts);
        }
        place
    }
}

impl<'a> Place<'a> {
    fn below(&self, schema: Option<TypeRef<'a>>, embedded: Option<TypeRef<'a>>, facts: Cursor<'a, Fact>) -> Self {
        Self {
            schema,
            embedded,
            facts,
            drops_zero: false,
            zero_means_nothing: false,
            is_map_value: false,
            zeros: Zeros::default(),
            ..*self
        }
    }

    pub fn type_name(&self) -> Option<&'a str> {
        self.schema?.this.name.as_deref()
    }

    pub fn list_shape(&self) -> Shape<'a> {
        let from_schema = [self.schema, self.embedded].into_iter().find_map(|list| list?.this.list.as_ref());
        let entries = self.schema.and_then(TypeRef::element);
        self.facts.values().fold(Shape::Stated(from_schema.unwrap_or(&UNKNOWN_LIST)), |so_far, fact| match fact {
            Fact::List(shape, having) if having.holds_of(entries) => Shape::Stated(shape),
            Fact::AmendsList(amendment, having) if having.holds_of(entries) => {
                Shape::Amended(Arc::new(amendment.applied_to(&so_far)))
            }
            _ => so_far,
        })
    }

    /// An entry of the list or map here, or the default that a CRD gives a null one.
    pub fn element_or_default(&self, element: &'a Value) -> &'a Value {
        self.schema
            .filter(|_| element.is_null() && !self.is_go)
            .and_then(|schema| schema.this.element_default.as_ref())
            .unwrap_or(element)
    }

    pub fn format(&self) -> Format {
        self.measure.unwrap_or_else(|| self.typed_format())
    }

    pub fn is_string_or_untyped(&self) -> bool {
        self.schema.or(self.embedded).is_none() || self.typed_format() == Format::Text
    }

    /// The format that the field's type gives it, whatever the rules say.
    fn typed_format(&self) -> Format {
        let embedded = self.embedded.map(|embedded| embedded.format).filter(|format| *format == Format::Quantity);
        embedded.or(self.schema.map(|schema| schema.format)).unwrap_or_default()
    }

    pub fn quantity(&self, text: &str) -> Option<Meaning<'a>> {
        let quantity = Quantity::parse(text)?;
        // The server keeps thousandths in a resource list, and billionths elsewhere.
        let precision = if self.is_map_value { -3 } else { -9 };
        Some(Meaning::Quantity(if self.is_go { quantity.rounded_up(precision) } else { quantity }))
    }
}

impl Having {
    fn holds_of(&self, schema: Option<TypeRef<'_>>) -> bool {
        match schema.filter(|schema| schema.is_struct()) {
            Some(schema) => self.properties.iter().all(|name| schema.fields.contains_key(name)),
            None => self.or_schemaless || self.properties.is_empty(),
        }
    }
}
