//! Reads an object into its [`Form`], by its schema and the facts that rules add.

use std::borrow::Cow;

use serde_json::{Map, Number, Value};

use super::computed;
use super::fields::Fields;
use super::narrow::is_left_out;
use super::place::Place;
use super::types::Format;
use super::{Defaults, Fact, Form, List, Meaning, Origin, TypeFacts, Version, Zeros};
use crate::field::{Cursor, GoDuration, Tree};
use crate::object::is_unknown;

/// The rest of `metadata` is the object's identity and the server's bookkeeping.
const COMPARED_METADATA: [&str; 4] = ["annotations", "finalizers", "labels", "ownerReferences"];
/// Stops a rule whose defaults give rise to themselves.
const MAX_NESTED_DEFAULTS: u8 = 6;

pub struct Reader<'a> {
    /// `None` reads the object as written.
    pub version: Option<&'a Version>,
    pub custom: bool,
    pub facts: Cursor<'a, Fact>,
    pub type_facts: &'a TypeFacts,
}

impl<'a> Reader<'a> {
    pub fn read(&self, object: &'a Value) -> Form<'a> {
        let root = self.root_place();
        let metadata = object.get("metadata").and_then(Value::as_object).into_iter().flatten();
        let metadata = metadata.filter(|(name, _)| COMPARED_METADATA.contains(&name.as_str()));
        let content = object.as_object().into_iter().flatten();
        let content =
            content.filter(|(name, _)| !matches!(name.as_str(), "apiVersion" | "kind" | "metadata" | "status"));

        let mut fields = self.written_fields(content, &root);
        let place = self.metadata_place(&root);
        let metadata = self.completed(self.written_fields(metadata, &place), &place, None);
        fields.push(("metadata", Form { source: object.get("metadata"), ..metadata.into() }));
        Form { source: Some(object), ..self.completed(fields, &root, Some(object)).into() }
    }

    fn value(&self, value: &'a Value, place: &Place<'a>) -> Form<'a> {
        let meaning = match value {
            Value::Object(fields) => self.completed(self.written_fields(fields.iter(), place), place, Some(value)),
            Value::Array(entries) => self.list(entries, place),
            Value::String(text) if is_unknown(text) => Meaning::Unknown,
            Value::String(text) => self.text(text, place),
            Value::Number(number) => self.number(number, place),
            Value::Bool(value) => Meaning::Bool(*value),
            // Go reads a null in a list or map as its type's zero value.
            Value::Null => match place.schema.filter(|_| place.is_go).map(|schema| schema.format) {
                Some(Format::Text | Format::Base64) => Meaning::Text("".into()),
                Some(Format::Quantity) => self.text("0", place),
                Some(Format::Object) => self.completed(Vec::new(), place, None),
                _ => Meaning::Null,
            },
        };
        // An unknown value may turn out to be a zero, which the server drops.
        let is_unvetted = place.is_unvetted || (place.drops_zero && matches!(meaning, Meaning::Unknown));
        let is_text_to_go =
            matches!(meaning, Meaning::Quantity(_)) && value.is_string() && place.is_string_or_untyped();
        let zeros = if is_text_to_go { Zeros::Untouched } else { place.zeros };
        Form { source: Some(value), is_unvetted, zeros, ..meaning.into() }
    }

    fn written_fields(
        &self,
        written: impl Iterator<Item = <&'a Map<String, Value> as IntoIterator>::Item>,
        place: &Place<'a>,
    ) -> Vec<(&'a str, Form<'a>)> {
        let mut fields = Vec::with_capacity(written.size_hint().1.unwrap_or_default());
        // In a Go map, a null is stored as a zero by some verbs and dropped by others.
        let keeps_nulls = place.is_go && place.schema.is_some_and(|schema| schema.element().is_some());
        for (name, value) in written {
            let meant = place.element_or_default(value);
            let Some(place) = self.field_place(place, name).filter(|_| keeps_nulls || !meant.is_null()) else {
                continue;
            };
            let mut form = self.value(meant, &place);
            if place.drops_zero && form.is_zero() {
                continue;
            }
            if value.is_null() || (place.drops_zero && form.holds_only_implied()) {
                form.origin = Origin::Implied;
            } else if place.zero_means_nothing && form.is_zero() {
                form.origin = Origin::Idle;
            }
            fields.push((name.as_str(), form));
        }
        fields
    }

    /// The map of `fields` with its defaults.
    fn completed(&self, fields: Vec<(&'a str, Form<'a>)>, place: &Place<'a>, source: Option<&'a Value>) -> Meaning<'a> {
        let mut fields = Fields::new(fields);
        for (name, value) in place.schema.iter().flat_map(|schema| &schema.this.defaults) {
            self.apply_default(&mut fields, name, value, place);
        }
        for fact in place.facts.values() {
            match fact {
                Fact::Defaults(defaults) if !conditions_hold(defaults, &fields) => {}
                Fact::Defaults(defaults) if place.is_go || defaults.in_custom_resources => {
                    defaults
                        .values
                        .iter()
                        .for_each(|(name, value)| self.apply_default(&mut fields, name, value, place));
                }
                // It takes effect only in the object that is made from this one.
                Fact::Defaults(defaults) => {
                    defaults
                        .values
                        .iter()
                        .for_each(|(name, value)| fields.mark_if_written_as(name, value, Origin::Idle));
                }
                _ => {}
            }
        }
        if let Some(type_name) = place.type_name() {
            computed::complete(type_name, &mut fields, source);
        }
        fields.into()
    }

    fn apply_default(&self, fields: &mut Fields<'a>, name: &'a str, default: &'a Value, parent: &Place<'a>) {
        if fields.get(name).is_some_and(|written| written.source == Some(default)) {
            fields.mark_if_written_as(name, default, Origin::SpellsOutDefault);
        } else if parent.nested_defaults < MAX_NESTED_DEFAULTS
            && let Some(mut place) = self.field_place(parent, name)
        {
            place.nested_defaults += 1;
            fields.default(name, self.value(default, &place));
        }
    }

    fn list(&self, written: &'a [Value], place: &Place<'a>) -> Meaning<'a> {
        let shape = place.list_shape();
        let entries = written.iter().map(|entry| place.element_or_default(entry)).enumerate();
        let entries = entries.filter(|(_, entry)| !is_left_out(&shape, entry));
        let read = |(index, entry)| Form { index, ..self.value(entry, &self.entry_place(place, index, entry)) };
        Meaning::List(List { entries: entries.map(read).collect(), shape })
    }

    fn text(&self, text: &'a str, place: &Place<'a>) -> Meaning<'a> {
        let measure = match place.format() {
            Format::Quantity => place.quantity(text.trim()),
            Format::Duration => GoDuration::parse(text).map(Meaning::Duration),
            Format::Instant => text.parse().ok().map(Meaning::Instant),
            Format::Base64 if place.is_go && text.contains(['\r', '\n']) => {
                Some(Meaning::Text(text.replace(['\r', '\n'], "").into()))
            }
            _ if !place.is_go && !place.is_text => {
                GoDuration::parse(text).map(|value| Meaning::DurationLike(value, text))
            }
            _ => None,
        };
        measure.unwrap_or(Meaning::Text(Cow::Borrowed(text)))
    }

    fn number(&self, number: &Number, place: &Place<'a>) -> Meaning<'a> {
        let float = number.as_f64().unwrap_or_default();
        let quantity = (place.format() == Format::Quantity).then(|| place.quantity(&number.to_string())).flatten();
        let whole = || (float.fract() == 0.0 && float.abs() < 1e38).then_some(float as i128);
        quantity.unwrap_or_else(|| number.as_i128().or_else(whole).map_or(Meaning::Float(float), Meaning::Integer))
    }
}

fn conditions_hold(defaults: &Defaults, fields: &Fields<'_>) -> bool {
    defaults.when.iter().all(|(name, wanted)| {
        let options = wanted.as_array().map_or(std::slice::from_ref(wanted), Vec::as_slice);
        match fields.get(name) {
            Some(field) => options.iter().any(|option| !option.is_null() && option.scalar() == field.scalar()),
            None => options.contains(&Value::Null),
        }
    })
}
