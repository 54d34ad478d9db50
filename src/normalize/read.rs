//! Reads an object by its schema and by the facts that rules add.

use std::borrow::Cow;

use super::computed::{self, Computed};
use super::fields::Fields;
use super::place::{Place, Settings};
use super::{List, Meaning, Normalized, Origin};
use crate::field::{Cursor, Tree};
use crate::json::{Json, is_unknown};
use crate::schema::{Defaults, Fact, Format, TypeFacts, TypeRef, Version};

/// Stops the recursion if a rule's default is a map to which the same rule applies again.
const MAX_NESTED_DEFAULTS: u8 = 6;

type WrittenField<'a> = &'a (Cow<'a, str>, Json<'a>);

pub struct Normalizer<'a> {
    /// `None` reads the object as written.
    pub version: Option<&'a Version>,
    pub is_custom: bool,
    pub facts: Cursor<'a, Fact>,
    pub type_facts: &'a TypeFacts,
    /// A value that equals its default counts as not written.
    pub leaves_defaults_open: bool,
}

impl<'a> Normalizer<'a> {
    pub fn normalize(self, object: &'a Json<'a>) -> Normalized<'a> {
        let Self { version, is_custom, facts, type_facts, leaves_defaults_open } = self;
        let settings = Settings { type_facts, has_schema: version.is_some(), leaves_defaults_open };
        let root = Place::root(settings, version.and_then(Version::root), facts, !is_custom);
        let is_content = |(name, _): &WrittenField| !matches!(&**name, "apiVersion" | "kind" | "metadata" | "status");

        let mut fields = root.written_fields(object.fields().iter().filter(is_content));
        fields.push(("metadata", root.of_metadata().own_metadata(object.at(&["metadata"]))));
        let mut normalized = Normalized::from(root.with_defaults(fields, Some(object)));
        normalized.source = Some(object);
        normalized
    }
}

impl<'a> Place<'a> {
    fn own_metadata(mut self, metadata: &'a Json<'a>) -> Normalized<'a> {
        self.field.is_own_metadata = true;
        if let Json::Map(_) = metadata {
            return Normalized::unread(metadata, self);
        }
        let mut normalized = Normalized::from(self.with_defaults(Vec::new(), None));
        normalized.source = Some(metadata);
        normalized
    }

    fn read(self, source: &'a Json<'a>) -> Normalized<'a> {
        let (field, is_newer_than_table) = (self.field, self.is_newer_than_table);
        // To a Go client, a quantity in a string field is only a string, so `omitempty` drops `""` but not `"0"`.
        let is_quantity_in_text = self.format() == Format::Quantity && self.typed_format() == Format::Text;
        let mut value =
            if source.is_container() { Normalized::unread(source, self) } else { self.meaning_of(source).into() };
        value.source = Some(source);
        value.is_newer_than_table = is_newer_than_table;
        value.is_image = field.is_image;
        // An unknown value may turn out to be a zero, which the server drops.
        value.is_gated = is_newer_than_table || (field.drops_zero && value.is_unknown());
        value.is_omitempty = field.is_omitempty && (!is_quantity_in_text || source.as_str() == Some(""));
        value
    }

    pub(super) fn meaning_of(&self, source: &'a Json<'a>) -> Meaning<'a> {
        match source {
            Json::Map(fields) => self.with_defaults(self.written_fields(fields.iter()), Some(source)),
            Json::List(entries) => self.list(entries),
            Json::Text(text) if is_unknown(text) => Meaning::Unknown,
            Json::Text(text) => self.text(text),
            Json::Number(number) => self.number(number),
            Json::Bool(value) => Meaning::Bool(*value),
            // Go reads a null in a list or map as its type's zero value.
            Json::Null => match self.schema.filter(|_| self.is_go).map(|schema| schema.format) {
                Some(Format::Text | Format::Base64) => Meaning::Text("".into()),
                Some(Format::Quantity) => self.text("0"),
                Some(Format::Object) => self.with_defaults(Vec::new(), None),
                _ => Meaning::Null,
            },
        }
    }

    fn list(&self, written: &'a [Json<'a>]) -> Meaning<'a> {
        let entries = written.iter().map(|entry| self.element_or_default(entry)).enumerate();
        let entries = entries.map(|(index, entry)| self.of_entry(index, entry).read(entry).at_index(index));
        Meaning::List(List { entries: entries.collect(), shape: self.list_shape() })
    }

    fn written_fields(&self, written: impl Iterator<Item = WrittenField<'a>>) -> Vec<(&'a str, Normalized<'a>)> {
        let mut fields = Vec::with_capacity(written.size_hint().1.unwrap_or_default());
        fields.extend(written.filter_map(|(name, value)| Some((name.as_ref(), self.written_field(name, value)?))));
        fields
    }

    /// `None` if the field is as good as absent.
    fn written_field(&self, name: &str, written: &'a Json<'a>) -> Option<Normalized<'a>> {
        if !self.compares(name) {
            return None;
        }
        let meant = self.element_or_default(written);
        let place = self.of_field(name, meant)?;
        let field = place.field;
        // In free-form fields a null is a value: in Helm values it deletes the chart's default.
        let is_absent = *written == Json::Null && !place.is_free_form();
        // In a Go map, a null is stored as a zero by some verbs and dropped by others.
        let is_in_go_map = self.is_go && self.schema.is_some_and(|schema| schema.element().is_some());
        if is_absent && *meant == Json::Null && !is_in_go_map {
            return None;
        }
        // Most maps visibly hold a value that is no zero, so they need not be normalized yet to see if they are empty.
        let may_be_empty = (field.drops_zero || field.zero_has_no_effect) && !spells_a_value(meant, place.schema);
        let mut value = place.read(meant);
        if may_be_empty && field.drops_zero && value.is_zero() {
            return None;
        }
        if is_absent || (may_be_empty && field.drops_zero && value.holds_only_implied()) {
            value.origin = Origin::Implied;
        } else if may_be_empty && field.zero_has_no_effect && value.is_zero() {
            value.origin = Origin::NoEffect;
        }
        Some(value)
    }

    /// The fields of this map whose defaults depend on each other, such as `image` and `imagePullPolicy`. Any other
    /// field can be read alone. `None` if all may depend on each other.
    pub(super) fn coupled_fields(&self, source: &'a Json<'a>) -> Option<&'static [&'static str]> {
        let has_condition = self.rule_defaults().any(|defaults| !defaults.when.is_empty());
        self.computed(Some(source)).map_or(Some(&[][..]), |computed| computed.fields).filter(|_| !has_condition)
    }

    /// Reads one field of a map as reading the whole map would. It must not be one of [`Self::coupled_fields`].
    pub(super) fn read_field(&self, source: &'a Json<'a>, name: &str) -> Option<Normalized<'a>> {
        if self.has_default_for(name) {
            return self.read_together(source, &[name]).remove(name);
        }
        self.written_field(name, source.field(name)?)
    }

    pub(super) fn read_together(&self, source: &'a Json<'a>, names: &[&str]) -> Fields<'a> {
        let written = names.iter().filter_map(|name| source.named_field(name));
        self.completed(self.written_fields(written), Some(source), |name| names.contains(&name))
    }

    fn has_default_for(&self, name: &str) -> bool {
        self.schema.is_some_and(|schema| schema.defaults.iter().any(|(known, _)| known == name))
            || self.rule_defaults().any(|defaults| defaults.values.contains_key(name))
    }

    fn with_defaults(&self, fields: Vec<(&'a str, Normalized<'a>)>, source: Option<&'a Json<'a>>) -> Meaning<'a> {
        self.completed(fields, source, |_| true).into()
    }

    fn completed(
        &self,
        fields: Vec<(&'a str, Normalized<'a>)>,
        source: Option<&'a Json<'a>>,
        is_wanted: impl Fn(&str) -> bool,
    ) -> Fields<'a> {
        let mut fields = Fields::new(fields);
        for (name, value) in self.schema.iter().flat_map(|schema| &schema.this.defaults) {
            if is_wanted(name) {
                self.apply_default(&mut fields, name, value);
            }
        }
        for defaults in self.rule_defaults() {
            if conditions_hold(defaults, &fields) {
                self.apply_rule_defaults(&mut fields, defaults, &is_wanted);
            }
        }
        if let Some(computed) = self.computed(source)
            && computed.fields.is_none_or(|names| names.iter().all(|name| is_wanted(name)))
        {
            (computed.complete)(&mut fields, source);
        }
        if self.settings.leaves_defaults_open {
            fields.leave_defaults_open();
        }
        fields
    }

    fn rule_defaults(&self) -> impl Iterator<Item = &'a Defaults> {
        self.facts.values().filter_map(|fact| if let Fact::Defaults(defaults) = fact { Some(defaults) } else { None })
    }

    fn computed(&self, source: Option<&Json<'_>>) -> Option<Computed> {
        match self.schema.and_then(|schema| schema.this.name.as_ref()) {
            Some(type_name) => computed::of_type(type_name, source),
            None => computed::of_embedded_type(self.embedded?.name.as_ref()?),
        }
    }

    fn apply_rule_defaults(&self, fields: &mut Fields<'a>, defaults: &'a Defaults, is_wanted: impl Fn(&str) -> bool) {
        for (name, value) in defaults.values.iter().filter(|(name, _)| is_wanted(name)) {
            if self.is_go || defaults.in_custom_resources {
                self.apply_default(fields, name, value);
            } else {
                // The server does not fill this default into a custom resource, only into objects made from it.
                fields.mark_if_written_as(name, value, Origin::NoEffect);
            }
        }
    }

    fn apply_default(&self, fields: &mut Fields<'a>, name: &'a str, default: &'a Json<'a>) {
        if fields.get(name).is_some_and(|written| written.source == Some(default)) {
            fields.mark_if_written_as(name, default, Origin::SpellsOutDefault);
        } else if self.nested_defaults < MAX_NESTED_DEFAULTS
            && let Some(mut place) = self.of_field(name, default)
        {
            place.nested_defaults += 1;
            fields.default(name, place.read(default));
        }
    }
}

/// Whether the value surely holds something other than a zero, in a field that the server keeps.
fn spells_a_value(value: &Json<'_>, schema: Option<TypeRef<'_>>) -> bool {
    match value {
        Json::Null => false,
        Json::Bool(value) => *value,
        Json::Number(number) => number.as_f64() != Some(0.0),
        // A quantity or a duration can spell its zero in many ways.
        Json::Text(text) => text.starts_with(|c: char| c.is_ascii_alphanumeric() && c != '0'),
        Json::List(entries) => !entries.is_empty(),
        Json::Map(fields) => fields.iter().any(|(name, field)| {
            let below = schema.and_then(|map| map.field(name).map(|(field, _)| field).or_else(|| map.element()));
            below.is_some() && spells_a_value(field, below)
        }),
    }
}

fn conditions_hold(defaults: &Defaults, fields: &Fields<'_>) -> bool {
    defaults.when.iter().all(|(name, wanted)| {
        let options = if let Json::List(options) = wanted { options } else { std::slice::from_ref(wanted) };
        match fields.get(name) {
            Some(field) => options.iter().any(|option| *option != Json::Null && option.scalar() == field.scalar()),
            None => options.contains(&Json::Null),
        }
    })
}
