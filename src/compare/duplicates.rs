//! The repeated list entries that a write introduces.

use std::borrow::Cow;
use std::cell::LazyCell;

use foldhash::HashSet;

use super::change::{entry_step, nest, value_in_request};
use super::pairing::{counterparts, key_class};
use super::repeats::{Lists, Repeat, new_repeats};
use super::sequence::equal_pairs;
use super::{Change, Detail};
use crate::field::{Cursor, FieldPath, PatternTree, Step, Tree};
use crate::json::Json;
use crate::normalize::{Classes, List, Meaning, Normalized, Origin};
use crate::policy::FindingType;
use crate::schema::{ListShape, Repeats};

/// Takes the `duplicate` entries out of `written`, so that they are not drift as well.
/// Removing them from the object in the order of the changes keeps every index right.
pub fn remove_duplicates<'a>(
    declared: Option<&Normalized<'a>>,
    stored: Option<&Normalized<'a>>,
    written: &mut Normalized<'a>,
) -> Vec<Change> {
    let mut found = Vec::new();
    if may_add_a_repeat(stored.and_then(|stored| stored.source), written) {
        walk(declared, stored, written, &mut found);
    }
    found
}

/// Whether the entries of each list that the write changes have different names, as containers and `env` do. None of
/// them can then be a duplicate, whatever the schema says, unless a rule ignores names.
pub fn changes_only_named_entries(stored: Option<&Json<'_>>, written: &Json<'_>) -> bool {
    match written {
        Json::Map(fields) if !stored.is_some_and(|stored| stored.is_plainly(written)) => {
            let mut containers = fields.iter().filter(|(_, field)| field.is_container());
            containers.all(|(name, field)| changes_only_named_entries(stored.and_then(|map| map.field(name)), field))
        }
        Json::List(entries) if stored != Some(written) => {
            let (stored, mut names) = (stored.map_or(&[][..], Tree::entries), HashSet::default());
            let has_own_name =
                |entry| Json::at(entry, &["name"]).as_str().is_some_and(|name| !name.is_empty() && names.insert(name));
            (entries.len() < 2 || entries.iter().all(has_own_name))
                && entries.iter().enumerate().all(|(index, entry)| changes_only_named_entries(stored.get(index), entry))
        }
        _ => true,
    }
}

/// A quick test that normalizes nothing of the stored object. Most writes change only lists with distinct keys.
fn may_add_a_repeat<'a>(stored: Option<&'a Json<'a>>, written: &Normalized<'a>) -> bool {
    if !has_a_pair(written) {
        return false;
    }
    let in_field = |name, field| may_add_a_repeat(stored.and_then(|map| map.field(name)), field);
    if let Some(names) = stored.and_then(|stored| written.fields_unlike(stored)) {
        return names.iter().any(|name| written.field(name).is_some_and(|field| in_field(name, field)));
    }
    let Some(List { shape, entries }) = written.list() else {
        return written.fields().iter().any(|(name, field)| in_field(name, field));
    };
    if written.source == stored {
        return false;
    }
    let stored = stored.map_or(&[][..], Tree::entries);
    (shape.repeats != Repeats::OnPurpose && !has_distinct_keys(shape, entries))
        || entries.iter().any(|entry| may_add_a_repeat(stored.get(entry.index), entry))
}

fn walk<'a>(
    declared: Option<&Normalized<'a>>,
    stored: Option<&Normalized<'a>>,
    written: &mut Normalized<'a>,
    found: &mut Vec<Change>,
) {
    if !has_a_pair(written)
        || [declared, stored].into_iter().flatten().any(|known| known.is_unknown() || known.same(written))
    {
        return;
    }
    match written.meaning_mut() {
        Meaning::Map(fields) => {
            for (name, field) in fields {
                let first = found.len();
                walk(declared.and_then(|map| map.field(name)), stored.and_then(|map| map.field(name)), field, found);
                nest(found, first, || Step::Field((*name).to_owned()));
            }
        }
        Meaning::List(list) => {
            let [declared, stored] = [declared, stored].map(|known| known.map_or(&[][..], Tree::entries));
            // Inner repeats go first, since two entries may be equal only without them.
            walk_entries(declared, stored, list, found);
            let mut surplus = repeats_in(list, declared, stored, found).into_iter();
            list.entries.retain(|_| surplus.next() != Some(true));
        }
        _ => {}
    }
}

fn has_a_pair(value: &Normalized<'_>) -> bool {
    value.source.is_some_and(spells_a_pair)
}

fn spells_a_pair(json: &Json<'_>) -> bool {
    let mut parts = json.fields().iter().map(|(_, field)| field).chain(json.entries());
    json.entries().len() > 1 || parts.any(spells_a_pair)
}

fn walk_entries<'a>(
    declared: &[Normalized<'a>],
    stored: &[Normalized<'a>],
    list: &mut List<'a>,
    found: &mut Vec<Change>,
) {
    if !list.entries.iter().any(has_a_pair) {
        return;
    }
    let [declared, stored] = [declared, stored].map(|known| counterparts(&list.shape, known, &list.entries));
    for ((entry, declared), stored) in list.entries.iter_mut().zip(declared).zip(stored) {
        let first = found.len();
        walk(declared, stored, entry, found);
        nest(found, first, || entry_step(&list.shape, declared, Some(entry)));
    }
}

/// Reports the list's own new repeats, and says of each entry whether it is a duplicate.
fn repeats_in<'a>(
    list: &List<'a>,
    declared: &[Normalized<'a>],
    stored: &[Normalized<'a>],
    found: &mut Vec<Change>,
) -> Vec<bool> {
    let (shape, written) = (&*list.shape, list.entries.as_slice());
    if shape.repeats == Repeats::OnPurpose || written.len() < 2 {
        return Vec::new();
    }
    // Git's unknown entries may be these very repeats.
    if written.len() <= declared.len() && declared.iter().any(Normalized::holds_unknown) {
        return Vec::new();
    }
    if has_distinct_keys(shape, written) {
        return Vec::new();
    }
    let [in_git, in_store, compared] = [declared, stored, written].map(|entries| as_compared(shape, entries));
    let lists = Lists { declared: &in_git, stored: &in_store, written: &compared };
    let mut repeats = new_repeats(shape, lists, || stored_entries(stored, written));
    repeats.sort_by_key(|repeat| std::cmp::Reverse(repeat.new));
    let accumulating = LazyCell::new(|| accumulating_scalars(stored, written));

    let mut surplus = vec![false; written.len()];
    for Repeat { kind, new, other } in repeats {
        let (entry, twin) = (&written[new], &written[other]);
        // An entry that lacks the rule's keys may not be what the rule is about, so it is only suspected.
        let lacks_keys =
            shape.conflicts && !shape.keys().is_empty() && key_class(&mut Classes::default(), shape, entry).is_none();
        let kind = if lacks_keys { FindingType::Suspected } else { kind };
        let change = match kind {
            FindingType::Conflict => conflict([&compared[other], &compared[new]]),
            FindingType::Suspected if !entry.is_map() && !accumulating.contains(&entry.fingerprint()) => continue,
            _ => Change {
                written: Some(value_in_request(entry)),
                ..Change::new(kind, Detail::Repeats { kept: twin.index, written: entry.index })
            },
        };
        surplus[new] = kind == FindingType::Duplicate;
        found.push(Change { path: FieldPath(vec![entry_step(shape, None, Some(entry))]), ..change });
    }
    surplus
}

/// Reads only the keys, so most lists are never normalized whole.
fn has_distinct_keys(shape: &ListShape, entries: &[Normalized<'_>]) -> bool {
    let mut classes = Classes::default();
    entries.iter().enumerate().all(|(position, entry)| key_class(&mut classes, shape, entry) == Some(position))
}

/// The fingerprints of the scalars that a program may be appending on every write: the stored list repeats them
/// already, and the write adds nothing new. Options such as `-v` repeat on purpose.
fn accumulating_scalars(stored: &[Normalized<'_>], written: &[Normalized<'_>]) -> HashSet<u64> {
    let is_short_option =
        |entry: &Normalized<'_>| entry.scalar().is_some_and(|text| text.len() == 2 && text.starts_with('-'));
    let mut seen = HashSet::default();
    let repeated = stored.iter().filter(|entry| !seen.insert(entry.fingerprint()) && !is_short_option(entry));
    let repeated = repeated.map(Normalized::fingerprint).collect();
    let adds_nothing_new = written.iter().all(|entry| seen.contains(&entry.fingerprint()));
    if adds_nothing_new { repeated } else { HashSet::default() }
}

/// Which written entries were stored, to the letter and in their place.
fn stored_entries<'a>(stored: &[Normalized<'a>], written: &[Normalized<'a>]) -> Vec<bool> {
    let mut spellings = foldhash::HashMap::default();
    let [stored, written]: [Vec<_>; 2] = [stored, written].map(|entries| {
        let class = |entry: &Normalized<'a>| {
            let next = spellings.len();
            *spellings.entry(entry.source).or_insert(next)
        };
        entries.iter().map(class).collect()
    });
    equal_pairs(&stored, &written).iter().map(Option::is_some).collect()
}

/// The entries without their ignored fields, and without zeros and defaults that mean nothing.
fn as_compared<'f, 'a>(shape: &ListShape, entries: &'f [Normalized<'a>]) -> Cow<'f, [Normalized<'a>]> {
    let mut entries = Cow::Borrowed(entries);
    let has_no_effect = |value: &Normalized<'_>| value.origin == Origin::NoEffect;
    if !shape.ignore_fields.is_empty() || entries.iter().any(|entry| entry.holds(&has_no_effect)) {
        let ignored: PatternTree<()> = shape.ignore_fields.iter().map(|pattern| (pattern, ())).collect();
        let is_left_out =
            |field: &Normalized<'a>, at: &Cursor<'_, ()>| has_no_effect(field) || at.values().next().is_some();
        entries.to_mut().iter_mut().for_each(|entry| entry.prune(&Cursor::from_iter([&ignored]), &is_left_out));
    }
    entries
}

/// Follows two entries down to the first field in which they differ.
fn conflict(entries: [&Normalized<'_>; 2]) -> Change {
    let (mut field, mut sides) = (FieldPath::default(), entries.map(Some));
    while let [Some(one), Some(other)] = sides {
        let names = one.fields().iter().chain(other.fields()).map(|(name, _)| *name);
        let differing_field = names
            .map(|name| (name, [one.field(name), other.field(name)]))
            .find(|(_, [a, b])| !Normalized::both_same(*a, *b));
        let differing_entry = || one.entries().iter().zip(other.entries()).find(|(a, b)| !a.same(b));
        if let Some((name, below)) = differing_field {
            field.0.push(Step::Field(name.to_owned()));
            sides = below;
        } else if let Some((list, (a, b))) = one.list().zip(differing_entry()) {
            field.0.push(entry_step(&list.shape, None, Some(b)));
            sides = [Some(a), Some(b)];
        } else {
            break;
        }
    }
    let detail = Detail::Differs { entries: entries.map(|entry| entry.index), field };
    let [expected, written] = sides.map(|side| side.map(value_in_request));
    Change { expected, written, ..Change::new(FindingType::Conflict, detail) }
}
