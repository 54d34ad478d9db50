//! What the schema and the rules say of one field, worked out on the way down to it.

use std::sync::Arc;

use crate::field::Cursor;
use crate::json::Json;
use crate::schema::{Embedding, Fact, Format, Having, Identity, ListShape, Shape, TypeFacts, TypeRef, built_in_type};

/// The rest of `metadata` is the object's identity and the server's bookkeeping.
const COMPARED_METADATA: [&str; 4] = ["annotations", "finalizers", "labels", "ownerReferences"];
static UNKNOWN_LIST: ListShape = ListShape::identified_by(Identity::Position);

/// What holds for the whole object.
#[derive(Clone, Copy)]
pub(super) struct Settings<'a> {
    pub type_facts: &'a TypeFacts,
    pub has_schema: bool,
    pub leaves_defaults_open: bool,
}

#[derive(Clone)]
pub(super) struct Place<'a> {
    pub settings: Settings<'a>,
    pub schema: Option<TypeRef<'a>>,
    /// The built-in type that a custom resource embeds here, such as `core.v1.Container`.
    pub embedded: Option<TypeRef<'a>>,
    pub facts: Cursor<'a, Fact>,
    /// The server holds it in Go types, which lose most zero values.
    pub is_go: bool,
    pub is_text: bool,
    /// Set if a rule says that this field, or one above it, holds quantities or durations.
    pub measure: Option<Format>,
    pub is_newer_than_table: bool,
    pub nested_defaults: u8,
    pub field: FieldTraits,
}

/// What holds for one field, and not for those within it.
#[derive(Clone, Copy, Default)]
pub(super) struct FieldTraits {
    /// The server drops a zero here, or a rule says to.
    pub drops_zero: bool,
    /// The server keeps a zero here, but the embedded type treats it as absent, as with `hostNetwork: false`.
    pub zero_has_no_effect: bool,
    pub is_omitempty: bool,
    pub is_map_value: bool,
    pub is_image: bool,
    /// It is the object's own `metadata`, and not a template's.
    pub is_own_metadata: bool,
}

impl<'a> Place<'a> {
    pub fn root(settings: Settings<'a>, schema: Option<TypeRef<'a>>, facts: Cursor<'a, Fact>, is_go: bool) -> Self {
        let mut place = Self {
            settings,
            schema,
            embedded: None,
            facts,
            is_go,
            is_text: false,
            measure: None,
            is_newer_than_table: false,
            nested_defaults: 0,
            field: FieldTraits::default(),
        };
        place.apply_facts(&Json::Null);
        place
    }

    pub fn of_entry(&self, index: usize, entry: &Json<'_>) -> Self {
        let (schema, embedded) = (self.schema.and_then(TypeRef::element), self.embedded.and_then(TypeRef::element));
        let mut place = self.below(schema, embedded, self.facts.entry(index, &[entry]));
        place.apply_facts(entry);
        place
    }

    pub fn compares(&self, name: &str) -> bool {
        !self.field.is_own_metadata || COMPARED_METADATA.contains(&name)
    }

    /// `None` if the server prunes the field.
    pub fn of_field(&self, name: &str, value: &Json<'_>) -> Option<Self> {
        let field = self.schema.and_then(|schema| schema.field(name));
        let schema = field.map(|(schema, _)| schema).or_else(|| self.schema?.element());
        match self.schema {
            Some(outer) if outer.is_resource && name == "metadata" => return Some(self.of_metadata()),
            Some(outer) if outer.is_resource && matches!(name, "apiVersion" | "kind") => {}
            Some(outer) if outer.prunes && schema.is_none() => return None,
            _ => {}
        }
        let embedded_field = self.embedded.and_then(|outer| outer.field(name));
        let embedded = embedded_field.map(|(inner, _)| inner).or_else(|| self.embedded?.element());
        let mut place = self.below(schema, embedded, self.facts.field(name));
        place.is_text |= name == "metadata";
        place.is_newer_than_table |= field.is_some_and(|(_, field)| !field.is_vetted);
        let embedded_drops_zero = embedded_field.map(|(_, field)| !field.keeps_zero);
        place.field = FieldTraits {
            drops_zero: self.is_go && field.is_some_and(|(_, field)| !field.keeps_zero),
            zero_has_no_effect: embedded_drops_zero == Some(true),
            is_omitempty: !self.is_go && embedded_drops_zero.unwrap_or(field.is_some()),
            is_map_value: field.is_none(),
            is_image: name == "image" && self.embedded.or(self.schema).is_some_and(is_container_type),
            is_own_metadata: false,
        };
        place.apply_facts(value);
        Some(place)
    }

    /// Even a custom resource's metadata is held in Go types.
    pub fn of_metadata(&self) -> Self {
        let mut place = self.below(built_in_type("meta.v1.ObjectMeta"), None, self.facts.field("metadata"));
        (place.is_go, place.field.drops_zero) = (true, true);
        place.apply_facts(&Json::Null);
        place
    }

    fn below(&self, schema: Option<TypeRef<'a>>, embedded: Option<TypeRef<'a>>, facts: Cursor<'a, Fact>) -> Self {
        Self { schema, embedded, facts, field: FieldTraits::default(), ..*self }
    }

    /// Takes in what the rules say of this place and of its type.
    fn apply_facts(&mut self, value: &Json<'_>) {
        let mut measure = None;
        for fact in self.facts.values() {
            match fact {
                Fact::Quantity => measure = Some(Format::Quantity),
                Fact::Duration => measure = Some(Format::Duration),
                Fact::Text => (self.is_text, self.measure) = (true, None),
                Fact::EmptyIsAbsent => self.field.drops_zero = true,
                Fact::Embeds(embedding) if !self.is_go => {
                    self.embedded = embedded_type(embedding, self.schema, value).or(self.embedded);
                }
                _ => {}
            }
        }
        let has_own_measure = matches!(self.typed_format(), Format::Quantity | Format::Duration | Format::Instant);
        self.measure = measure.or(self.measure.filter(|_| !has_own_measure));
        let typed = self.embedded.or(self.schema);
        if let Some(facts) = typed.and_then(|typed| self.settings.type_facts.get(typed.this.name.as_ref()?)) {
            self.facts.enter_first(facts);
        }
    }

    pub fn list_shape(&self) -> Shape<'a> {
        let from_schema = [self.schema, self.embedded].into_iter().find_map(|list| list?.this.list.as_ref());
        let entries = self.schema.and_then(TypeRef::element);
        self.facts.values().fold(Shape::Stated(from_schema.unwrap_or(&UNKNOWN_LIST)), |so_far, fact| match fact {
            Fact::List(shape, having) if has_properties(entries, having) => Shape::Stated(shape),
            Fact::AmendsList(amendment, having) if has_properties(entries, having) => {
                Shape::Amended(Arc::new(amendment.applied_to(&so_far)))
            }
            _ => so_far,
        })
    }

    /// An entry of the list or map here, or the default that a CRD gives a null one.
    pub fn element_or_default(&self, element: &'a Json<'a>) -> &'a Json<'a> {
        let schema = self.schema.filter(|_| *element == Json::Null && !self.is_go);
        schema.and_then(|schema| schema.this.element_default.as_ref()).unwrap_or(element)
    }

    /// Whether the schema lets anything stand here, as in Helm values.
    pub fn is_free_form(&self) -> bool {
        self.settings.has_schema && !self.is_go && self.schema.or(self.embedded).is_none()
    }

    pub fn format(&self) -> Format {
        self.measure.unwrap_or_else(|| self.typed_format())
    }

    /// The format that the field's type gives it, whatever the rules say.
    pub fn typed_format(&self) -> Format {
        let embedded = self.embedded.map(|embedded| embedded.format).filter(|format| *format == Format::Quantity);
        embedded.or(self.schema.map(|schema| schema.format)).unwrap_or_default()
    }
}

fn is_container_type(schema: TypeRef<'_>) -> bool {
    matches!(schema.name.as_deref(), Some("core.v1.Container" | "core.v1.EphemeralContainer"))
}

/// The built-in type that a rule says is embedded here. Where no schema confirms that, at least half of the value's
/// fields must belong to the type.
fn embedded_type<'a>(embedding: &Embedding, schema: Option<TypeRef<'_>>, value: &Json<'_>) -> Option<TypeRef<'a>> {
    if !has_properties(schema, &embedding.having) {
        return None;
    }
    let embedded = built_in_type(&embedding.type_name)?;
    let is_guessed = embedding.having.or_schemaless && !schema.is_some_and(TypeRef::is_struct);
    let foreign = value.fields().iter().filter(|(name, _)| embedded.field(name).is_none());
    (!is_guessed || 2 * foreign.count() <= value.fields().len()).then_some(embedded)
}

fn has_properties(schema: Option<TypeRef<'_>>, having: &Having) -> bool {
    match schema.filter(|schema| schema.is_struct()) {
        Some(schema) => having.properties.iter().all(|name| schema.fields.contains_key(name)),
        None => having.or_schemaless || having.properties.is_empty(),
    }
}
