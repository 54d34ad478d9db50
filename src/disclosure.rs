//! Who may see which of an object's values.
//!
//! Passwords turn up in ConfigMaps, `env`, arguments and custom resources, so a kind cannot tell what is secret. Every
//! value that a comparison finds is a [`FieldValue`], which cannot be printed or serialized without naming who reads it.

use std::fmt;

use serde_json::Value;

use crate::field::{FieldPath, Step, one_line_json};
use crate::json::is_unknown;

const HIDDEN: &str = "(hidden)";
const MAX_VALUE_CHARS: usize = 100;
/// How much of two long values' common start is shown before they part.
const CONTEXT_CHARS: usize = 30;

/// A misspelt `stringdata` holds secrets too, so only fields known to be harmless count as outside a Secret's content.
/// Annotations do not, since kubectl and other tools copy the whole object into one.
const OUTSIDE_SECRET_CONTENT: [&[&str]; 8] = [
    &["apiVersion"],
    &["kind"],
    &["type"],
    &["immutable"],
    &["metadata", "name"],
    &["metadata", "namespace"],
    &["metadata", "labels"],
    &["metadata", "finalizers"],
];

/// Each sees all that the ones before it see.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Audience {
    /// The log, Events, audit annotations and reports: numbers, booleans, quantities, durations and images.
    Log,
    /// The answer to a review: also what the request itself holds.
    Requester,
    /// A command that runs with its user's own access, and a Drift: every value outside Secrets.
    User,
}

#[derive(Clone, PartialEq)]
pub struct FieldValue {
    value: Value,
    /// The first that may see it. `None` in a Secret.
    audience: Option<Audience>,
}

impl fmt::Debug for FieldValue {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text_for(Audience::Log))
    }
}

impl FieldValue {
    pub fn new(value: Value, audience: Audience) -> Self {
        Self { value, audience: Some(audience) }
    }

    /// The same value, known to stand at `path` in a Secret, or in an object that git keeps inside one.
    pub fn in_secret(self, path: &FieldPath) -> Self {
        Self { audience: self.audience.filter(|_| !is_secret_field(path)), ..self }
    }

    /// The same value, known to be one that the request holds.
    pub fn in_request(self) -> Self {
        Self { audience: self.audience.map(|first| first.min(Audience::Requester)), ..self }
    }

    pub fn shown_to(&self, audience: Audience) -> Option<&Value> {
        self.audience.filter(|first| audience >= *first).map(|_| &self.value)
    }

    /// The value, or else the text `(hidden)`.
    pub fn masked_for(&self, audience: Audience) -> Value {
        self.shown_to(audience).cloned().unwrap_or_else(|| HIDDEN.into())
    }

    /// For a patch, which only the API server reads.
    pub fn for_patch(&self) -> &Value {
        &self.value
    }

    fn text_for(&self, audience: Audience) -> String {
        match self.shown_to(audience) {
            None => HIDDEN.to_owned(),
            Some(Value::String(text)) if is_unknown(text) => "(unknown)".to_owned(),
            Some(value) => one_line_json(value),
        }
    }
}

/// Two values as short JSON. Long ones are shown from just before they differ.
pub fn side_by_side(values: [Option<&FieldValue>; 2], audience: Audience) -> [String; 2] {
    let texts = values.map(|value| value.map_or_else(|| "nothing".to_owned(), |value| value.text_for(audience)));
    if texts.iter().all(|text| text.len() <= MAX_VALUE_CHARS) {
        return texts;
    }
    let common = texts[0].chars().zip(texts[1].chars()).take_while(|(one, other)| one == other).count();
    let skipped = if common > MAX_VALUE_CHARS - CONTEXT_CHARS { common - CONTEXT_CHARS } else { 0 };
    texts.map(|text| {
        let rest: String = text.chars().skip(skipped).take(MAX_VALUE_CHARS + 1).collect();
        format!("{}{}", if skipped > 0 { "..." } else { "" }, cut(rest, MAX_VALUE_CHARS))
    })
}

pub fn cut(mut text: String, max_chars: usize) -> String {
    if text.len() > max_chars
        && let Some((end, _)) = text.char_indices().nth(max_chars)
    {
        text.replace_range(end.., "...");
    }
    text
}

/// Whether the value at `path` of a confidential object must be hidden.
pub fn is_secret_field(path: &FieldPath) -> bool {
    !OUTSIDE_SECRET_CONTENT.iter().any(|fields| path.starts_with(fields))
}

/// Hides a confidential object's values and keeps its keys.
pub fn mask_secret(object: &mut Value) {
    mask_below(object, &mut FieldPath::default());
}

fn mask_below(value: &mut Value, path: &mut FieldPath) {
    match value {
        _ if !is_secret_field(path) => {}
        Value::Object(fields) => {
            for (name, field) in fields {
                path.0.push(Step::Field(name.clone()));
                mask_below(field, path);
                path.0.pop();
            }
        }
        _ => *value = HIDDEN.into(),
    }
}
