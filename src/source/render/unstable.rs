//! Finding the values of a chart that differ from one release to the next.

use std::collections::{BTreeSet, HashMap};
use std::fs;
use std::io;
use std::path::Path;
use std::sync::LazyLock;

use regex::{Captures, Regex};
use serde_json::Value;
use walkdir::WalkDir;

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

/// Leaves in `first` what `second` agrees with. Returns the kinds of the objects that had to go.
pub fn forget_differences(first: &mut Output, second: &Output) -> BTreeSet<String> {
    let others = second.iter().flat_map(|(_, documents)| documents);
    let mut others_by_id: HashMap<_, Vec<_>> = HashMap::new();
    for other in others.rev() {
        others_by_id.entry(ObjectId::of(&other.value)).or_default().push(&other.value);
    }
    let is_hook = |object: &Value| object["metadata"]["annotations"]["helm.sh/hook"].is_string();
    let mut dropped = BTreeSet::new();
    for (_, documents) in first {
        documents.retain_mut(|document| {
            let id = ObjectId::of(&document.value);
            match others_by_id.get_mut(&id).and_then(Vec::pop) {
                Some(other) => forget_what_differs(&mut document.value, other),
                None if is_hook(&document.value) => {}
                None => {
                    dropped.insert(id.kind);
                    return false;
                }
            }
            true
        });
    }
    let only_in_second = others_by_id.into_iter().filter(|(_, objects)| !objects.iter().all(|object| is_hook(object)));
    dropped.extend(only_in_second.map(|(id, _)| id.kind));
    dropped
}

fn forget_what_differs(value: &mut Value, other: &Value) {
    match (value, other) {
        (Value::Object(fields), Value::Object(others)) => {
            for (key, field) in fields.iter_mut() {
                forget_what_differs(field, &other[key]);
            }
            for key in others.keys() {
                fields.entry(key).or_insert_with(unknown);
            }
        }
        (Value::Array(entries), Value::Array(others)) if entries.len() == others.len() => {
            entries.iter_mut().zip(others).for_each(|(entry, other)| forget_what_differs(entry, other));
        }
        (value, other) if value != other => *value = unknown(),
        _ => {}
    }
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
        forget_what_differs(
            &mut first,
            &json!({"same": 1, "list": [1, {"a": 1, "b": 3}], "grows": [1, 2], "comes": 1}),
        );
        let unknown = unknown();
        let expected = json!({"same": 1, "list": [1, {"a": 1, "b": unknown}], "grows": unknown, "goes": unknown, "comes": unknown});
        assert_eq!(first, expected);
    }
}
