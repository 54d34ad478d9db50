//! A set of fields, as `fieldsV1` writes it.
//!
//! It is a tree of steps: `f:spec` for a field, `k:{"name":"app"}` for a keyed entry, and `v:"a"` for a member of a
//! set. A step is itself in the set if it has no children, or the child `.`. The format is that of
//! <https://github.com/kubernetes-sigs/structured-merge-diff/blob/master/fieldpath/serialize-pe.go>.

use std::cell::OnceCell;

use foldhash::HashMap;
use serde_json::{Map, Value};
use smol_str::SmolStr;

use crate::field::Tree;
use crate::json::{Arena, Json, MAX_SCANNED_FIELDS, Reader};

/// As deep as an object is parsed.
const MAX_DEPTH: u8 = 125;
/// Up to this many entries, trying each is quicker than building an index.
const MAX_SCANNED_ENTRIES: usize = 8;

#[derive(Clone, Default)]
pub struct FieldSet {
    /// Whether this value itself is in the set (`.`), whatever its children are.
    pub(super) is_member: bool,
    /// Sorted by step. No child is an empty set.
    children: Vec<(SmolStr, FieldSet)>,
    entries: OnceCell<Box<EntryIndex>>,
}

/// The positions among a long list's children, so that an entry is found without a search.
#[derive(Clone, Default)]
struct EntryIndex {
    /// A list's keys are the same throughout, but for those that an entry leaves out.
    key_names: Vec<Vec<String>>,
    by_keys: HashMap<Json<'static>, usize>,
    by_value: HashMap<Json<'static>, usize>,
}

impl PartialEq for FieldSet {
    fn eq(&self, other: &Self) -> bool {
        self.is_member == other.is_member && self.children == other.children
    }
}

impl FieldSet {
    pub(super) fn new(is_member: bool, mut children: Vec<(SmolStr, Self)>) -> Self {
        children.retain(|(_, child)| !child.is_empty());
        children.sort_unstable_by(|one, other| one.0.cmp(&other.0));
        Self { is_member, children, entries: OnceCell::new() }
    }

    /// Malformed text is the empty set, as it is for the API server.
    pub(super) fn parse(fields_v1: &str) -> Self {
        let (arena, mut open) = (Arena::new(), Vec::with_capacity(fields_v1.len() / 64));
        let read = Self::read(&mut Reader::new(fields_v1, &arena), &mut open, 0);
        Self { is_member: false, ..read.unwrap_or_default() }
    }

    /// `open` holds the children of the sets that are still being read, so that each set allocates once.
    fn read(reader: &mut Reader<'_>, open: &mut Vec<(SmolStr, Self)>, depth: u8) -> Option<Self> {
        let (mut has_dot, first) = (false, open.len());
        if depth == MAX_DEPTH {
            return reader.skip().map(|_| Self::member());
        }
        reader.each_field(|reader, step| {
            let child = if reader.eat_text("{}") { Self::member() } else { Self::read(reader, open, depth + 1)? };
            match step {
                "." => has_dot = true,
                _ => open.push((step.into(), child)),
            }
            Some(())
        })?;
        Some(Self::new(has_dot || open.len() == first, open.drain(first..).collect()))
    }

    fn member() -> Self {
        Self { is_member: true, ..Self::default() }
    }

    pub(super) fn to_fields_v1(&self) -> Value {
        let mut steps: Map<_, _> =
            self.children().map(|(step, child)| (step.to_owned(), child.to_fields_v1())).collect();
        if self.is_member && !steps.is_empty() {
            steps.insert(".".to_owned(), Map::new().into());
        }
        steps.into()
    }

    pub fn is_empty(&self) -> bool {
        !self.is_member && self.children.is_empty()
    }

    pub(super) fn has_children(&self) -> bool {
        !self.children.is_empty()
    }

    pub(super) fn children(&self) -> impl Iterator<Item = (&str, &Self)> {
        self.children.iter().map(|(step, child)| (step.as_str(), child))
    }

    pub(super) fn child(&self, step: &str) -> Option<&Self> {
        let position = self.children.binary_search_by(|(known, _)| known.as_str().cmp(step)).ok()?;
        self.children.get(position).map(|(_, child)| child)
    }

    pub fn field(&self, name: &str) -> Option<&Self> {
        let position = match self.children.len() {
            ..=MAX_SCANNED_FIELDS => self
                .children
                .iter()
                .position(|(step, _)| step.len() == name.len() + 2 && step.strip_prefix("f:") == Some(name))?,
            _ => self.children.binary_search_by(|(step, _)| step.strip_prefix("f:").cmp(&Some(name))).ok()?,
        };
        self.children.get(position).map(|(_, child)| child)
    }

    /// The step that names a list's entry, the entry's keys, and the set within the entry.
    pub(super) fn entry<'s: 'k, 'k>(
        &'s self,
        entry: &Json<'k>,
        arena: &'k Arena,
    ) -> Option<(&'s str, Json<'k>, &'s Self)> {
        let candidates = match self.children.len() {
            ..=MAX_SCANNED_ENTRIES => &self.children[..],
            _ => {
                let position = self.entries.get_or_init(|| Box::new(EntryIndex::of(self))).position_of(entry)?;
                self.children.get(position..=position)?
            }
        };
        candidates.iter().find_map(|(step, child)| {
            let named = Json::parse(step.get(2..)?, arena)?;
            let has_keys = || named.fields().iter().all(|(name, key)| entry.field(name) == Some(key));
            let is_named = (step.starts_with("k:") && has_keys()) || (step.starts_with("v:") && named == *entry);
            is_named.then_some((step.as_str(), named, child))
        })
    }

    pub fn union(&self, other: &Self) -> Self {
        self.combine(other, |own, others| own || others)
    }

    pub fn difference(&self, other: &Self) -> Self {
        self.combine(other, |own, others| own && !others)
    }

    pub fn intersection(&self, other: &Self) -> Self {
        self.combine(other, |own, others| own && others)
    }

    fn combine(&self, other: &Self, is_kept: fn(bool, bool) -> bool) -> Self {
        let (empty, mut children) = (Self::default(), Vec::new());
        for (step, own) in self.children() {
            children.push((step.into(), own.combine(other.child(step).unwrap_or(&empty), is_kept)));
        }
        for (step, others) in other.children().filter(|(step, _)| self.child(step).is_none()) {
            children.push((step.into(), empty.combine(others, is_kept)));
        }
        Self::new(is_kept(self.is_member, other.is_member), children)
    }
}

impl EntryIndex {
    fn of(list: &FieldSet) -> Self {
        let (mut index, arena) = (Self::default(), Arena::new());
        for (position, (step, _)) in list.children().enumerate() {
            let Some(named) = step.get(2..).and_then(|text| Json::parse(text, &arena)) else { continue };
            if step.starts_with("v:") {
                index.by_value.insert(named.to_static(), position);
            } else if step.starts_with("k:") {
                let names = || named.fields().iter().map(|(name, _)| name.as_ref());
                if !index.key_names.iter().any(|known| known.iter().eq(names())) {
                    index.key_names.push(names().map(str::to_owned).collect());
                }
                index.by_keys.insert(named.to_static(), position);
            }
        }
        index
    }

    fn position_of<'s>(&'s self, entry: &Json<'s>) -> Option<usize> {
        let (by_keys, by_value): (&HashMap<Json<'s>, _>, &HashMap<Json<'s>, _>) = (&self.by_keys, &self.by_value);
        let keyed = self.key_names.iter().find_map(|names| {
            let keys = names.iter().map(|name| entry.named_field(name).cloned());
            by_keys.get(&Json::Map(keys.collect::<Option<_>>()?))
        });
        keyed.or_else(|| by_value.get(entry)).copied()
    }
}

/// The values that each step of a set names within these values. A repeated key names several.
pub(super) fn named_values<'v>(set: &'v FieldSet, values: &[&'v Json<'v>]) -> HashMap<&'v str, Vec<&'v Json<'v>>> {
    let (mut named, arena) = (HashMap::<_, Vec<_>>::default(), Arena::new());
    for value in values {
        for (step, _) in set.children() {
            if let Some(field) = step.strip_prefix("f:").and_then(|name| value.field(name)) {
                named.entry(step).or_default().push(field);
            }
        }
        for entry in value.entries() {
            if let Some((step, ..)) = set.entry(entry, &arena) {
                named.entry(step).or_default().push(entry);
            }
        }
    }
    named
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_short_list_and_a_long_one_name_the_same_entries() {
        for others in [0, MAX_SCANNED_ENTRIES] {
            let keyed = [r#"k:{"port":53,"protocol":"UDP"}"#, r#"k:{"port":80}"#, r#"v:"a""#].map(str::to_owned);
            let steps = keyed.iter().cloned().chain((0..others).map(|port| format!(r#"k:{{"port":{port}}}"#)));
            let set = FieldSet::parse(&Value::from_iter(steps.map(|step| (step, json!({})))).to_string());
            for (entry, step) in [
                (json!({"port": 53, "protocol": "UDP", "name": "dns"}), Some(&*keyed[0])),
                (json!({"port": 53, "protocol": "TCP"}), None),
                (json!({"port": 53}), None),
                (json!({"port": 80, "name": "web"}), Some(&keyed[1])),
                (json!({"port": "80"}), None),
                (json!("a"), Some(&keyed[2])),
                (json!("b"), None),
            ] {
                assert_eq!(set.entry(&Json::from(&entry), &Arena::new()).map(|(step, ..)| step), step, "{entry}");
            }
        }
    }

    #[test]
    fn extracting_keeps_what_the_set_names_and_shares_what_it_names_entirely() {
        let set = json!({"f:all": {"f:a": {}}, "f:some": {"f:a": {}}, "f:list": {r#"k:{"name":"a"}"#: {"f:x": {}}}});
        let list = json!([{"name": "a", "x": 1, "y": 2}, {"name": "b"}]);
        let object = Json::from(&json!({"all": {"a": 1}, "some": {"a": 1, "b": 2}, "list": list, "other": 1}));
        let owned = FieldSet::parse(&set.to_string()).extract(&object, &|_, _| false);
        assert_eq!(owned.to_value(), json!({"all": {"a": 1}, "some": {"a": 1}, "list": [{"name": "a", "x": 1}]}));
        assert!(owned.at(&["all"]).is_plainly(object.at(&["all"])));
    }

    #[test]
    fn set_operations_tell_a_map_from_its_fields() {
        let one = FieldSet::parse(r#"{"f:data":{".":{},"f:a":{},"f:b":{}},"f:type":{}}"#);
        let other = FieldSet::parse(r#"{"f:data":{"f:b":{},"f:c":{}}}"#);
        let all = json!({"f:data": {".": {}, "f:a": {}, "f:b": {}, "f:c": {}}, "f:type": {}});
        assert_eq!(one.union(&other).to_fields_v1(), all);
        assert_eq!(one.intersection(&other).to_fields_v1(), json!({"f:data": {"f:b": {}}}));
        assert_eq!(other.difference(&one).to_fields_v1(), json!({"f:data": {"f:c": {}}}));
        let without_fields = one.difference(&FieldSet::parse(r#"{"f:data":{"f:a":{},"f:b":{}}}"#));
        assert_eq!(without_fields.to_fields_v1(), json!({"f:data": {}, "f:type": {}}));
        assert!(one.difference(&one).is_empty() && FieldSet::parse("{").is_empty() && FieldSet::parse("{}").is_empty());
    }
}
