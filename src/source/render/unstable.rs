//! Finding the values that differ from one rendering to another, and so are not known.

use std::collections::{BTreeSet, HashMap};
use std::fs;
use std::io;
use std::path::Path;
use std::sync::LazyLock;

use regex::{Captures, Regex};
use serde_json::Value;
use walkdir::WalkDir;

use super::exclusion::Exclusion;
use super::helm::Output;
use crate::object::{ObjectId, unknown};

/// A year, a month, a day, an hour, a minute and a second, so that every part of a date changes.
const LATER: &str = "9529h1m1s";

static ACTION: LazyLock<Result<Regex, regex::Error>> = LazyLock::new(|| Regex::new(r"(?s)\{\{.*?\}\}"));
static TOKEN: LazyLock<Result<Regex, regex::Error>> =
    LazyLock::new(|| Regex::new(r#"(?s)"(?:\\.|[^"\\])*"|`[^`]*`|[A-Za-z0-9_$.]+"#));

/// Edits a chart's copy so that it renders as at a later time and revision, for which helm has no flag.
pub fn move_on_in_time(chart: &Path) -> io::Result<()> {
    for entry in WalkDir::new(chart) {
        let entry = entry?;
        let is_template =
            entry.path().strip_prefix(chart).is_ok_and(|path| path.iter().any(|part| part == "templates"));
        if is_template && let Ok(template) = fs::read_to_string(entry.path()) {
            fs::write(entry.path(), later(&template))?;
        }
    }
    Ok(())
}

fn later(template: &str) -> String {
    let (Ok(action), Ok(token)) = (&*ACTION, &*TOKEN) else { return template.into() };
    let shift = |token: &Captures| match token.get_match().as_str() {
        "now" => format!("(dateModify \"{LATER}\" now)"),
        revision if revision.ends_with(".Release.Revision") && revision.starts_with(['.', '$']) => {
            format!("(int (add1 {revision}))")
        }
        other => other.into(),
    };
    action
        .replace_all(template, |action: &Captures| token.replace_all(action.get_match().as_str(), shift).into_owned())
        .into()
}

/// Why two renderings may differ.
#[derive(Clone, Copy, PartialEq)]
pub enum Variation {
    /// Either may be the real one.
    Either,
    /// The second has a stand-in for a setting that is not known, and so has the first.
    Unknown,
    /// The second has a stand-in for a setting that the first assumes. An object whose name or
    /// namespace follows from the setting stays, since a write to it bears the assumption out.
    Assumed,
}

/// What renderings differ in, beyond values.
#[derive(Default)]
pub struct Differences {
    /// The kinds of the objects that only one of them has.
    pub dropped: BTreeSet<String>,
    /// The fields that only one of them has.
    pub optional: Vec<Exclusion>,
}

/// Leaves in `first` what `second` agrees with.
pub fn forget_differences(first: &mut Output, second: &Output, variation: Variation, found: &mut Differences) {
    let others = second.iter().flat_map(|(_, documents)| documents);
    let mut others_by_id: HashMap<_, Vec<_>> = HashMap::new();
    for other in others.rev() {
        others_by_id.entry(ObjectId::of(&other.value)).or_default().push(&other.value);
    }
    let is_hook = |object: &Value| object["metadata"]["annotations"]["helm.sh/hook"].is_string();
    let Differences { dropped, optional } = found;
    for (_, documents) in first {
        documents.retain_mut(|document| {
            let id = ObjectId::of(&document.value);
            match others_by_id.get_mut(&id).and_then(Vec::pop) {
                Some(other) => {
                    // Objects match in any version, and a cluster that has a newer one than helm assumes will use it.
                    if let Some(version) = document.value.get_mut("apiVersion") {
                        version.clone_from(&other["apiVersion"]);
                    }
                    let pointers = keep_common(&mut document.value, other, variation);
                    optional.extend((!pointers.is_empty()).then(|| exclusion(id, pointers)));
                }
                None if variation == Variation::Assumed || is_hook(&document.value) => {}
                None => {
                    dropped.insert(id.kind);
                    return false;
                }
            }
            true
        });
    }
    let only_in_second = others_by_id.into_iter().filter(|(_, objects)| !objects.iter().all(|object| is_hook(object)));
    if variation != Variation::Assumed {
        dropped.extend(only_in_second.map(|(id, _)| id.kind));
    }
}

/// Makes unknown what `other` disagrees with. Returns the JSON pointers of the fields that may be absent.
pub fn keep_common(object: &mut Value, other: &Value, variation: Variation) -> Vec<String> {
    let mut pointers = Vec::new();
    forget_what_differs(object, other, variation, "", &mut pointers);
    // The server moves a Secret's `stringData` into its `data`.
    for pointer in pointers.iter_mut().filter(|pointer| other["kind"] == "Secret" && pointer.starts_with("/stringData"))
    {
        *pointer = pointer.replacen("/stringData", "/data", 1);
    }
    pointers
}

fn forget_what_differs(
    value: &mut Value,
    other: &Value,
    variation: Variation,
    pointer: &str,
    optional: &mut Vec<String>,
) {
    let below = |key: &str| format!("{pointer}/{}", key.replace('~', "~0").replace('/', "~1"));
    match (value, other) {
        (value, other) if value == other => {}
        (Value::Object(fields), Value::Object(others)) => {
            // A key that is made from the setting may be a third one in the real release.
            if variation != Variation::Either && others.keys().any(|key| !fields.contains_key(key)) {
                optional.push(pointer.into());
            }
            for key in others.keys() {
                fields.entry(key).or_insert(Value::Null);
            }
            for (key, field) in fields {
                forget_what_differs(field, &other[key], variation, &below(key), optional);
            }
        }
        (Value::Array(entries), Value::Array(others)) if entries.len() == others.len() => {
            for (index, (entry, other)) in entries.iter_mut().zip(others).enumerate() {
                forget_what_differs(entry, other, variation, &below(&index.to_string()), optional);
            }
        }
        (value, other) => {
            if may_be_dropped(value) || may_be_dropped(other) {
                optional.push(pointer.into());
            }
            *value = unknown();
        }
    }
}

/// The server leaves most empty values out of an object.
fn may_be_dropped(value: &Value) -> bool {
    value.is_null() || *value == false || *value == 0 || *value == "" || value.as_array().is_some_and(Vec::is_empty)
}

fn exclusion(id: ObjectId, pointers: Vec<String>) -> Exclusion {
    Exclusion { group: Some(id.group), kind: id.kind, name: id.name, pointers, ..Exclusion::default() }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn only_the_clock_and_the_revision_are_moved() {
        assert_eq!(
            later(r#"now {{ now | date "now" }} {{ quote $.Release.Revision }} {{ .Values.now }} {{ $now }}"#),
            r#"now {{ (dateModify "9529h1m1s" now) | date "now" }} {{ quote (int (add1 $.Release.Revision)) }} {{ .Values.now }} {{ $now }}"#
        );
    }

    #[test]
    fn what_differs_is_unknown_and_the_rest_stays() {
        let mut first = json!({"same": 1, "list": [1, {"a": 1, "b": 2}], "grows": [1], "goes": 1});
        let second = json!({"same": 1, "list": [1, {"a": 1, "b": 3}], "grows": [1, 2], "comes": 1});
        let mut optional = keep_common(&mut first, &second, Variation::Either);
        optional.sort();
        assert_eq!(optional, ["/comes", "/goes"]);
        let unknown = unknown();
        let expected = json!({"same": 1, "list": [1, {"a": 1, "b": unknown}], "grows": unknown, "goes": unknown, "comes": unknown});
        assert_eq!(first, expected);
    }

    #[test]
    fn an_empty_value_may_be_absent_and_a_key_made_from_a_stand_in_may_be_any() {
        let mut first = json!({"data": {"app.conf": "x"}, "on": false, "size": 1});
        let second = json!({"data": {"other.conf": "x"}, "on": true, "size": 2});
        let mut optional = keep_common(&mut first, &second, Variation::Assumed);
        optional.sort();
        assert_eq!(optional, ["/data", "/data/app.conf", "/data/other.conf", "/on"]);
    }
}
