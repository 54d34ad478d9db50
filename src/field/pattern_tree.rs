//! Many patterns matched at once, a step at a time.

use foldhash::{HashMap, HashSet};
use serde_json::Value;
use smallvec::SmallVec;

use super::pattern::Segment;
use super::{FieldPath, Pattern, Step, Tree};

/// Values filed under patterns.
#[derive(Debug)]
pub struct PatternTree<T> {
    values: Vec<T>,
    fields: HashMap<String, Self>,
    wildcards: Vec<(Segment, Self)>,
    any_depth: Option<Box<Self>>,
    /// This node is a `**`, which stays in play after any step.
    repeats: bool,
}

impl<T> Default for PatternTree<T> {
    fn default() -> Self {
        Self { values: Vec::new(), fields: HashMap::default(), wildcards: Vec::new(), any_depth: None, repeats: false }
    }
}

impl<T> PatternTree<T> {
    pub fn insert(&mut self, pattern: &Pattern, value: T) {
        pattern.0.iter().fold(self, Self::child).values.push(value);
    }

    fn child(&mut self, segment: &Segment) -> &mut Self {
        if let Segment::Field(glob) = segment
            && let Some(name) = glob.literal()
        {
            return self.fields.entry(name.to_owned()).or_default();
        }
        if *segment == Segment::AnyDepth {
            return self.any_depth.get_or_insert_with(|| Box::new(Self { repeats: true, ..Self::default() }));
        }
        let position = self.wildcards.iter().position(|(known, _)| known == segment).unwrap_or_else(|| {
            self.wildcards.push((segment.clone(), Self::default()));
            self.wildcards.len() - 1
        });
        &mut self.wildcards[position].1
    }

    pub fn is_empty(&self) -> bool {
        self.values.is_empty() && self.fields.is_empty() && self.wildcards.is_empty() && self.any_depth.is_none()
    }

    /// Whether a pattern matches the field, or one that holds it. Selectors are matched against the two objects.
    pub fn covers(&self, path: &FieldPath, mut declared: &Value, mut live: &Value) -> bool {
        let mut cursor = Cursor::from_iter([self]);
        for step in &path.0 {
            match step {
                Step::Field(name) => (cursor, declared, live) = (cursor.field(name), &declared[name], &live[name]),
                Step::Entry(entry) => {
                    declared = entry.declared.map_or(&Value::Null, |index| &declared[index]);
                    live = entry.written.map_or(&Value::Null, |index| &live[index]);
                    let version = if entry.written.is_some() { live } else { declared };
                    cursor = cursor.entry(entry.written.or(entry.declared).unwrap_or_default(), &[version]);
                }
            }
            if cursor.values().next().is_some() {
                return true;
            }
        }
        false
    }
}

impl<'p, T> FromIterator<(&'p Pattern, T)> for PatternTree<T> {
    fn from_iter<I: IntoIterator<Item = (&'p Pattern, T)>>(entries: I) -> Self {
        let mut tree = Self::default();
        entries.into_iter().for_each(|(pattern, value)| tree.insert(pattern, value));
        tree
    }
}

/// The patterns that still can match, at one place in an object.
#[derive(Debug)]
pub struct Cursor<'t, T>(SmallVec<[&'t PatternTree<T>; 4]>);

impl<T> Default for Cursor<'_, T> {
    fn default() -> Self {
        Self(SmallVec::new())
    }
}

impl<T> Clone for Cursor<'_, T> {
    fn clone(&self) -> Self {
        Self(SmallVec::from_slice(&self.0))
    }
}

impl<'t, T> FromIterator<&'t PatternTree<T>> for Cursor<'t, T> {
    fn from_iter<I: IntoIterator<Item = &'t PatternTree<T>>>(trees: I) -> Self {
        let mut entered = Entered::new();
        trees.into_iter().filter(|tree| !tree.is_empty()).for_each(|tree| entered.enter(tree));
        entered.cursor
    }
}

/// A cursor in the making, which takes each node once.
struct Entered<'t, T> {
    cursor: Cursor<'t, T>,
    /// The addresses of the nodes past the first few, so that thousands of rules cost no search through them all.
    later: Option<HashSet<*const PatternTree<T>>>,
}

impl<'t, T> Entered<'t, T> {
    /// Searching this many nodes is quicker than hashing one.
    const SEARCHED: usize = 16;

    fn new() -> Self {
        Self { cursor: Cursor::default(), later: None }
    }

    /// Starts matching `tree` from here, with its values after all others.
    fn enter(&mut self, tree: &'t PatternTree<T>) {
        let nodes = &mut self.cursor.0;
        let is_known = nodes.iter().take(Self::SEARCHED).any(|known| std::ptr::eq(*known, tree))
            || (nodes.len() >= Self::SEARCHED && !self.later.get_or_insert_default().insert(tree));
        if !is_known {
            nodes.push(tree);
            tree.any_depth.iter().for_each(|below| self.enter(below));
        }
    }
}

impl<'t, T> Cursor<'t, T> {
    /// Starts matching `tree` from here, with its values before all others.
    pub fn enter_first(&mut self, tree: &'t PatternTree<T>) {
        self.0.insert_from_slice(0, &Self::from_iter([tree]).0);
    }

    /// The values of the patterns that end here, in the order of their trees.
    pub fn values(&self) -> impl DoubleEndedIterator<Item = &'t T> {
        self.0.iter().flat_map(|tree| &tree.values)
    }

    pub fn field(&self, name: &str) -> Self {
        self.step(Some(name), |segment| segment.matches_field(name))
    }

    pub fn entry<E: Tree>(&self, index: usize, versions: &[&E]) -> Self {
        self.step(None, |segment| segment.matches_entry(index, versions))
    }

    fn step(&self, field: Option<&str>, matches: impl Fn(&Segment) -> bool) -> Self {
        let mut next = Entered::new();
        for tree in &self.0 {
            if tree.repeats {
                next.enter(tree);
            }
            for (_, child) in tree.wildcards.iter().filter(|(segment, _)| matches(segment)) {
                next.enter(child);
            }
            if let Some(child) = field.and_then(|name| tree.fields.get(name)) {
                next.enter(child);
            }
        }
        next.cursor
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use serde_json::{Value, json};

    use super::*;
    use crate::field::{EntryStep, FieldPath, KeyPath, Step};

    /// Whether the pattern ends exactly at the JSON pointer.
    fn matches(pattern: &str, object: &Value, pointer: &str) -> bool {
        let tree = PatternTree::from_iter([(&pattern.parse().unwrap(), ())]);
        let (mut cursor, mut value) = (Cursor::from_iter([&tree]), object);
        for token in json_patch::jsonptr::Pointer::parse(pointer).unwrap().tokens() {
            let name = token.decoded();
            if let Value::Array(entries) = value {
                let index: usize = name.parse().unwrap();
                value = &entries[index];
                cursor = cursor.entry(index, &[value]);
            } else {
                value = &value[&*name];
                cursor = cursor.field(&name);
            }
        }
        cursor.values().next().is_some()
    }

    #[test]
    fn patterns_match_what_they_name() {
        let object = json!({"a": {"cost/x": 1, "*": 2, "ports": [
            {"port": 53, "protocol": "UDP", "to": [{"name": "one"}]}, {"port": 53, "protocol": "TCP"}, "k=v",
        ]}});
        for (pattern, pointer, expected) in [
            (r#"a["cost/*"]"#, "/a/cost~1x", true),
            (r#"a["\*"]"#, "/a/cost~1x", false),
            (r#"a["\*"]"#, "/a/*", true),
            ("a.ports[port=53,protocol=UDP]", "/a/ports/0", true),
            ("a.ports[port=53,protocol=UDP]", "/a/ports/1", false),
            ("a.ports[1].port", "/a/ports/1/port", true),
            ("a.ports[*].port", "/a/ports/1/port", true),
            ("a.ports[to[*].name=o*]", "/a/ports/0", true),
            ("a.ports[to[*].name=o*]", "/a/ports/1", false),
            ("a.ports[=k=*]", "/a/ports/2", true),
            ("**.name", "/a/ports/0/to/0/name", true),
            ("**.a", "/a", true),
            ("a.*.port", "/a/ports/0/port", false),
        ] {
            assert_eq!(matches(pattern, &object, pointer), expected, "{pattern} at {pointer}");
        }
    }

    #[test]
    fn each_of_many_rules_matches_once_and_in_order() {
        let pattern = "**.a.**.b".parse().unwrap();
        let trees: Vec<_> = (0..2000).map(|rule| PatternTree::from_iter([(&pattern, rule)])).collect();
        let cursor = ["a", "a", "a", "b"].iter().fold(Cursor::from_iter(&trees), |cursor, name| cursor.field(name));
        assert!(cursor.values().copied().eq(0..2000));
    }

    #[test]
    fn a_bad_pattern_says_where() {
        for text in ["", "a..b", "a[", "a[name]", "a[\"b]", "a.", ".a", "a b", "a[n*=1]"] {
            assert!(text.parse::<Pattern>().is_err(), "{text}");
        }
        let error = "spec..a".parse::<Pattern>().unwrap_err().to_string();
        assert_eq!(error, "bad path \"spec..a\": expected a field name at character 6");
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn a_printed_path_is_a_pattern_for_itself(field in "(?s).{0,6}", key in "(?s).{0,6}", value in "(?s).{0,6}") {
            let keys = vec![(KeyPath::field(&key), value.clone())];
            let entry = EntryStep { keys, declared: None, written: Some(1) };
            let path = FieldPath(vec![Step::Field(field.clone()), Step::Entry(entry)]);
            let object = json!({&field: [{&key: format!("{value}x")}, {&key: value}]});
            let pointer = path.written_pointer().unwrap().to_string();
            prop_assert!(matches(&path.to_string(), &object, &pointer));
            let sibling = format!("{}0", &pointer[..pointer.len() - 1]);
            prop_assert!(!matches(&path.to_string(), &object, &sibling));
        }
    }
}
