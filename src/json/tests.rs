use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::{Index, select};
use serde_json::{Value, json};

use super::*;
use crate::field::Tree;

/// Names that the parser treats apart, and texts that end in the middle of a word or look like structure.
fn text() -> impl Strategy<Value = String> {
    let known =
        ["a", "b", "status", "metadata", "managedFields", "fieldsV1", "object", "", "\\", "\"}]", "é\u{1F600}\n"];
    prop_oneof![3 => select(known.to_vec()).prop_map(String::from), 1 => "[a-c\"\\\\{}]{0,70}", 1 => "[aé\"]{0,70}"]
}

/// Maps are lists of pairs here, so that they keep their order and may repeat a name.
#[derive(Debug, Clone)]
enum Written {
    Word(&'static str),
    Text(String),
    List(Vec<Written>),
    Map(Vec<(String, Written)>),
}

fn object() -> impl Strategy<Value = Written> {
    let words = vec!["null", "true", "false", "0", "-0", "1", "1.0", "1e0", "-12.5E-3", "18446744073709551615"];
    let leaf = prop_oneof![select(words).prop_map(Written::Word), text().prop_map(Written::Text)];
    let value = leaf.prop_recursive(5, 60, 5, |inner| {
        prop_oneof![vec(inner.clone(), 0..4).prop_map(Written::List), vec((text(), inner), 0..5).prop_map(Written::Map)]
    });
    let entry = value.clone().prop_map(|fields| Written::Map(vec![("fieldsV1".into(), fields)]));
    (vec((text(), value), 0..6), vec(entry, 0..3)).prop_map(|(mut fields, entries)| {
        fields.insert(0, ("metadata".into(), Written::Map(vec![("managedFields".into(), Written::List(entries))])));
        Written::Map(fields)
    })
}

impl Written {
    /// Respells one value in every way: reordered, escaped and spaced. Or else it replaces the value.
    fn spell(&self, countdown: &mut isize, replacement: Option<&Self>) -> String {
        *countdown -= 1;
        let is_chosen = *countdown == 0;
        if let Some(replacement) = replacement.filter(|_| is_chosen) {
            return replacement.spell(&mut 0, None);
        }
        let quoted = |text: &str| match is_chosen {
            true => format!("\"{}\"", String::from_iter(text.encode_utf16().map(|unit| format!("\\u{unit:04x}")))),
            false => json!(text).to_string(),
        };
        let (brackets, mut parts): (_, Vec<_>) = match self {
            Self::Word(word) => return (*word).to_owned(),
            Self::Text(text) => return quoted(text),
            Self::List(entries) => (["[", "]"], entries.iter().map(|one| one.spell(countdown, replacement)).collect()),
            Self::Map(fields) => {
                let field =
                    |(name, one): &(String, Self)| format!("{}:{}", quoted(name), one.spell(countdown, replacement));
                (["{", "}"], fields.iter().map(field).collect())
            }
        };
        if is_chosen {
            parts.reverse();
        }
        let space = if is_chosen { " \r\n\t" } else { "" };
        [space, brackets[0], space, &parts.join(&format!("{space},{space}")), space, brackets[1]].concat()
    }
}

/// Holds the content to what serde_json reads in the same text.
fn assert_read_plainly(content: &Content<'_>, text: &str) {
    let mut plain: Value = serde_json::from_str(text).unwrap();
    plain.as_object_mut().unwrap().remove("status");
    let metadata = plain.get_mut("metadata").and_then(Value::as_object_mut);
    let managed_fields = metadata.and_then(|metadata| metadata.remove("managedFields")).unwrap_or_default();
    assert_eq!(content.json, Json::from(&plain), "{text}");

    assert_eq!(content.managed_fields.entries().len(), managed_fields.entries().len());
    for (entry, plain) in content.managed_fields.entries().iter().zip(managed_fields.entries()) {
        if let Some(fields) = plain.get("fieldsV1").filter(|fields| fields.is_object() || fields.is_array()) {
            assert_eq!(&serde_json::from_str::<Value>(entry.at(&["fieldsV1"]).as_str().unwrap()).unwrap(), fields);
        }
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 600, ..crate::seeded() })]

    #[test]
    fn both_objects_of_a_review_are_read_as_serde_json_reads_each(
        object in object(),
        replacement in proptest::option::of(object()),
        mut countdown in 0..25_isize,
    ) {
        let (new, old) = (object.spell(&mut 0, None), object.spell(&mut countdown, replacement.as_ref()));
        for (first, second) in [(&new, &old), (&old, &new)] {
            let text = format!(r#"{{"a":[{{"object":1}}], "request":{{"uid":"7","object":{first},"oldObject": {second},"z":"}}"}}}}"#);
            let arena = Arena::new();
            let review = SplitReview::parse(&text, &arena).unwrap();
            assert_read_plainly(&review.object.unwrap(), first);
            assert_read_plainly(&review.old_object.unwrap(), second);
            let rest = json!({"a": [{"object": 1}], "request": {"uid": "7", "z": "}"}});
            prop_assert_eq!(review.envelope.to_value(), rest);
        }
    }

    /// The padding moves every quote, escape and bracket across the ends of the blocks that are scanned at once.
    #[test]
    fn skipping_a_value_ends_where_it_does(object in object(), padding in 0..64_usize) {
        let value = format!("[{}{}]", " ".repeat(padding), object.spell(&mut 0, None));
        let text = format!(r#"{value},"]"]"#);
        let arena = Arena::new();
        prop_assert_eq!(Reader::new(&text, &arena).skip(), Some(&*value));
        prop_assert_eq!(Reader::new(&value[..value.len() - 1], &arena).skip(), None);
    }

    #[test]
    fn text_that_is_cut_short_is_refused(object in object(), end: Index) {
        let text = object.spell(&mut 0, None);
        let cut = &text[..text.floor_char_boundary(end.index(text.len()))];
        prop_assert!(Json::parse(cut, &Arena::new()).is_none() && Content::parse(cut, &Arena::new()).is_none());
    }
}

#[test]
fn what_an_update_leaves_alone_is_parsed_once() {
    let object = |image| format!(r#"{{"spec":{{"a":{{"image":"{image}","env":[1]}},"b":[2]}}}}"#);
    let text = format!(r#"{{"request":{{"object":{},"oldObject":{}}}}}"#, object("new"), object("old"));
    let arena = Arena::new();
    let review = SplitReview::parse(&text, &arena).unwrap();
    let (new, old) = (review.object.unwrap().json, review.old_object.unwrap().json);
    for path in [&["spec", "a", "env"][..], &["spec", "b"]] {
        assert!(std::ptr::eq(new.at(path).entries(), old.at(path).entries()), "{path:?}");
    }
    assert_ne!(new, old);
}

#[test]
fn skipping_an_empty_map_ends_at_once() {
    for (text, value) in [("{},{}}", "{}"), ("[]]", "[]"), ("[{},[]],[]", "[{},[]]")] {
        assert_eq!(Reader::new(text, &Arena::new()).skip(), Some(value));
    }
}

#[test]
fn an_edit_leaves_alone_the_tree_that_shares_the_value() {
    let arena = Arena::new();
    let parsed = Json::parse(r#"{"a":{"b":[1,2]}}"#, &arena).unwrap();
    let mut once = parsed.clone();
    once.set(&["a", "c"], Json::Bool(true));
    let mut twice = once.clone();
    twice.field_or_null("a").field_or_null("b").remove("0");
    assert_eq!(
        [parsed, once, twice].map(|tree| tree.to_value()),
        [json!({"a": {"b": [1, 2]}}), json!({"a": {"b": [1, 2], "c": true}}), json!({"a": {"b": [2], "c": true}})]
    );
}

#[test]
fn what_nests_too_deep_stays_text() {
    let nested = |innermost| format!("{}{innermost}{}", r#"{"a":"#.repeat(100_000), "}".repeat(100_000));
    let (one, other) = (nested(1), nested(2));
    let arena = Arena::new();
    let [one, other] = [&one, &other].map(|text| Content::parse(text, &arena).unwrap());
    assert!(one.is_too_deep && one.json != other.json);
}

#[test]
fn malformed_text_is_refused() {
    for text in ["", "{a:1}", r#"{"a" 1}"#, r#"{"a":1,}"#, "[1 2]", "[1}", "[01]", "[tru]", r#"["\x"]"#, r#"["\"#] {
        assert_eq!(Json::parse(text, &Arena::new()), None, "{text}");
    }
}
