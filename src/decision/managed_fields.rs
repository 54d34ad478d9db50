//! Who owns which field, as `metadata.managedFields` says.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use foldhash::HashMap;
use json_patch::jsonptr::PointerBuf;
use serde::Serialize;
use serde_json::{Map, Value};

use crate::field::FieldPath;

/// A field as `fieldsV1` names it: `f:spec`, `f:ports`, `k:{"port":80}`.
pub(super) type Member<'a> = Vec<&'a str>;

pub(super) struct ManagedFields<'a>(pub Vec<Holding<'a>>);

/// One entry of `managedFields`.
#[derive(Clone, PartialEq)]
pub(super) struct Holding<'a> {
    pub entry: &'a Value,
    pub members: BTreeSet<Member<'a>>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Manager {
    pub name: String,
    pub time: Option<String>,
}

/// `written by console at 2026-01-02T03:04:05Z`
impl fmt::Display for Manager {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "written by {}", self.name)?;
        self.time.iter().try_for_each(|time| write!(f, " at {time}"))
    }
}

impl<'a> ManagedFields<'a> {
    pub fn of(object: &'a Value) -> Self {
        let entries = object["metadata"]["managedFields"].as_array().into_iter().flatten();
        let holding = |entry: &'a Value| {
            let mut members = BTreeSet::new();
            collect_members(&entry["fieldsV1"], &mut Vec::new(), &mut members);
            Holding { entry, members }
        };
        Self(entries.filter(|entry| entry.is_object()).map(holding).collect())
    }

    /// The fields of `object` whose manager had them `before` too.
    /// A manifest has no managers yet, so there `writer` stands for them.
    pub fn kept_from(&self, before: &Self, object: &Value, writer: Option<&str>) -> Owners {
        if self.0.is_empty() {
            return before.owners_where(object, |holding, _| holding.entry["manager"].as_str() == writer);
        }
        let had = |holding: &Holding<'_>, member: &Member<'_>| {
            before.0.iter().any(|old| old.entry["manager"] == holding.entry["manager"] && old.members.contains(member))
        };
        self.owners_where(object, had)
    }

    pub fn owners(&self, object: &Value) -> Owners {
        self.owners_where(object, |_, _| true)
    }

    fn owners_where(&self, object: &Value, counts: impl Fn(&Holding<'_>, &Member<'_>) -> bool) -> Owners {
        let (mut locator, mut owners) = (Locator::new(object), Owners::default());
        for holding in &self.0 {
            let text = |key: &str| holding.entry[key].as_str().map(str::to_owned);
            let manager = Manager { name: text("manager").unwrap_or_default(), time: text("time") };
            for member in holding.members.iter().filter(|member| counts(holding, member)) {
                let is_whole = !self.has_below(member);
                for (pointer, _) in locator.locate(member) {
                    owners.0.entry(pointer.to_string()).or_default().push((manager.clone(), is_whole));
                }
            }
        }
        owners
    }

    /// Whether anyone owns a part of the field, which then is not owned as one value.
    pub fn has_below(&self, member: &Member<'a>) -> bool {
        use std::ops::Bound::{Excluded, Unbounded};
        let after =
            |holding: &Holding<'a>| holding.members.range::<Member, _>((Excluded(member), Unbounded)).next().cloned();
        self.0.iter().filter_map(after).any(|next| next.starts_with(member))
    }
}

fn collect_members<'a>(fields: &'a Value, path: &mut Member<'a>, members: &mut BTreeSet<Member<'a>>) {
    let Some(fields) = fields.as_object() else { return };
    if !path.is_empty() && (fields.is_empty() || fields.contains_key(".")) {
        members.insert(path.clone());
    }
    for (name, below) in fields.iter().filter(|(name, _)| *name != ".") {
        path.push(name);
        collect_members(below, path, members);
        path.pop();
    }
}

impl Holding<'_> {
    /// An `Update` manager has one entry for each version that it wrote in.
    pub fn is_same_manager(&self, other: &Self) -> bool {
        let same = |key: &str| self.entry[key] == other.entry[key];
        same("manager")
            && same("operation")
            && same("subresource")
            && (self.entry["operation"] == "Apply" || same("apiVersion"))
    }

    pub fn to_entry(&self) -> Value {
        let mut entry = self.entry.as_object().cloned().unwrap_or_default();
        let members: Vec<_> = self.members.iter().map(Vec::as_slice).collect();
        entry.insert("fieldsV1".to_owned(), fields_v1(&members));
        entry.into()
    }
}

/// `members` are sorted.
fn fields_v1(members: &[&[&str]]) -> Value {
    let mut fields = Map::new();
    for group in members.chunk_by(|one, other| one.first() == other.first()) {
        let below: Vec<_> = group.iter().filter_map(|member| member.get(1..)).collect();
        match group.first().and_then(|member| member.first()) {
            Some(name) => fields.insert((*name).to_owned(), fields_v1(&below)),
            None if members.len() > 1 => fields.insert(".".to_owned(), Map::new().into()),
            None => None,
        };
    }
    fields.into()
}

/// Managers by JSON pointer, each with whether it owns the value there as a whole.
#[derive(Default)]
pub(super) struct Owners(BTreeMap<String, Vec<(Manager, bool)>>);

impl Owners {
    pub fn covers(&self, path: &FieldPath) -> bool {
        self.latest(path).is_some()
    }

    /// Whether a manager owns this very field, rather than a value that holds it.
    pub fn names(&self, path: &FieldPath) -> bool {
        path.written_pointer().is_some_and(|pointer| self.0.contains_key(pointer.as_str()))
    }

    /// The last to write the field, a part of it, or a value that holds it.
    pub fn latest(&self, path: &FieldPath) -> Option<&Manager> {
        let pointer = path.written_pointer()?.to_string();
        let within = self.0.range(format!("{pointer}/")..format!("{pointer}0")).flat_map(|(_, owners)| owners);
        let above = pointer.match_indices('/').filter_map(|(end, _)| self.0.get(&pointer[..end])).flatten();
        let owners =
            self.0.get(&pointer).into_iter().flatten().chain(within).chain(above.filter(|(_, is_whole)| *is_whole));
        owners.map(|(manager, _)| manager).max_by_key(|manager| &manager.time)
    }
}

/// The positions of a list's entries, by the values of their keys.
type Positions = HashMap<Vec<Value>, Vec<usize>>;

/// Finds members in an object, indexing each list once.
pub(super) struct Locator<'v> {
    object: &'v Value,
    /// By the list's address and its key names.
    lists: HashMap<(usize, Vec<String>), Positions>,
}

impl<'v> Locator<'v> {
    pub fn new(object: &'v Value) -> Self {
        Self { object, lists: HashMap::default() }
    }

    /// A member is in several places if its list repeats a key.
    pub fn locate(&mut self, member: &[&str]) -> Vec<(PointerBuf, &'v Value)> {
        member.iter().fold(vec![(PointerBuf::new(), self.object)], |found, step| {
            let children = found.into_iter().flat_map(|(pointer, value)| {
                let children = self.children(value, step).unwrap_or_default().into_iter();
                children.map(move |(token, child)| (pointer.with_trailing_token(token), child))
            });
            children.collect()
        })
    }

    fn children(&mut self, value: &'v Value, step: &str) -> Option<Vec<(String, &'v Value)>> {
        let (names, wanted): (Vec<String>, Vec<Value>) = match step.split_once(':')? {
            ("f", name) => return Some(vec![(name.to_owned(), value.get(name)?)]),
            ("i", index) => return Some(vec![(index.to_owned(), value.get(index.parse::<usize>().ok()?)?)]),
            ("k", keys) => serde_json::from_str::<Map<_, _>>(keys).ok()?.into_iter().unzip(),
            ("v", entry) => (Vec::new(), vec![serde_json::from_str(entry).ok()?]),
            _ => return None,
        };
        let entries = value.as_array()?;
        let index = self.lists.entry((entries.as_ptr().addr(), names)).or_insert_with_key(|(_, names)| {
            let mut index = HashMap::<_, Vec<_>>::default();
            for (position, entry) in entries.iter().enumerate() {
                let identity = if names.is_empty() {
                    vec![entry.clone()]
                } else {
                    names.iter().map(|name| entry[name].clone()).collect()
                };
                index.entry(identity).or_default().push(position);
            }
            index
        });
        Some(
            index
                .get(&wanted)?
                .iter()
                .filter_map(|position| Some((position.to_string(), entries.get(*position)?)))
                .collect(),
        )
    }
}
