//! The repeated list entries that a write introduces.

use std::borrow::Cow;

use super::align::{counterparts, equal_pairs, key_class};
use super::finding::{Findings, entry_step};
use super::repeats::{Report, new_repeats};
use super::{Detail, Finding};
use crate::field::{Cursor, FieldPath, PatternTree, Step, Tree};
use crate::policy::FindingType;
use crate::schema::{Classes, Form, List, ListShape, Meaning, Origin, Repeats};

/// Takes the `duplicate` entries out of `written`, so that they are not drift as well.
/// Removing them from the object in the order of the findings keeps every index right.
pub fn remove_duplicates<'a>(
    declared: Option<&Form<'a>>,
    stored: Option<&Form<'a>>,
    written: &mut Form<'a>,
) -> Vec<Finding> {
    let mut found = Findings::default();
    walk(declared, stored, written, &mut found);
    found.0
}

fn walk<'a>(declared: Option<&Form<'a>>, stored: Option<&Form<'a>>, written: &mut Form<'a>, found: &mut Findings) {
    if !has_a_pair(written)
        || [declared, stored].into_iter().flatten().any(|known| known.is_unknown() || known.same(written))
    {
        return;
    }
    match &mut written.meaning {
        Meaning::Map(fields) => {
            for (name, field) in fields {
                let first = found.0.len();
                walk(declared.and_then(|map| map.field(name)), stored.and_then(|map| map.field(name)), field, found);
                found.nest(first, || Step::Field((*name).to_owned()));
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

fn has_a_pair(form: &Form<'_>) -> bool {
    form.holds(&|part| part.entries().len() > 1)
}

fn walk_entries<'a>(declared: &[Form<'a>], stored: &[Form<'a>], list: &mut List<'a>, found: &mut Findings) {
    if !list.entries.iter().any(has_a_pair) {
        return;
    }
    let [declared, stored] = [declared, stored].map(|known| counterparts(&list.shape, known, &list.entries));
    for ((entry, declared), stored) in list.entries.iter_mut().zip(declared).zip(stored) {
        let first = found.0.len();
        walk(declared, stored, entry, found);
        found.nest(first, || entry_step(&list.shape, declared, Some(entry)));
    }
}

/// Reports the list's own new repeats, and says of each entry whether it is a duplicate.
fn repeats_in<'a>(list: &List<'a>, declared: &[Form<'a>], stored: &[Form<'a>], found: &mut Findings) -> Vec<bool> {
    let (shape, written) = (&*list.shape, list.entries.as_slice());
    if shape.repeats == Repeats::OnPurpose || written.len() < 2 {
        return Vec::new();
    }
    // Entries that git declares but that cannot be known may be these very repeats.
    if written.len() <= declared.len() && declared.iter().any(Form::holds_unknown) {
        return Vec::new();
    }
    let [in_git, in_store, compared] = [declared, stored, written].map(|entries| as_compared(shape, entries));
    let mut reports = new_repeats(shape, [&in_git, &in_store, &compared], || stored_entries(stored, written));
    reports.sort_by_key(|report| std::cmp::Reverse(report.new));

    let mut surplus = vec![false; written.len()];
    for Report { kind, new, other } in reports {
        let (entry, twin) = (&written[new], &written[other]);
        // Without the keys that would identify it, the entry may not be what the rule had in mind.
        let is_stranger =
            shape.conflicts && !shape.keys().is_empty() && key_class(&mut Classes::default(), shape, entry).is_none();
        let kind = if is_stranger { FindingType::Suspected } else { kind };
        let finding = match kind {
            FindingType::Conflict => conflict([&compared[other], &compared[new]]),
            FindingType::Suspected if !entry.is_map() => continue,
            _ => Finding::new(kind, Detail::Repeats { kept: twin.index, written: entry.index })
                .with_values(None, Some(entry)),
        };
        surplus[new] = kind == FindingType::Duplicate;
        found.0.push(Finding { path: FieldPath(vec![entry_step(shape, None, Some(entry))]), ..finding });
    }
    surplus
}

/// Which written entries were stored, to the letter and in their place.
fn stored_entries<'a>(stored: &[Form<'a>], written: &[Form<'a>]) -> Vec<bool> {
    let mut spellings = foldhash::HashMap::default();
    let [stored, written]: [Vec<_>; 2] = [stored, written].map(|entries| {
        let class = |entry: &Form<'a>| {
            let next = spellings.len();
            *spellings.entry(entry.source).or_insert(next)
        };
        entries.iter().map(class).collect()
    });
    equal_pairs(&stored, &written).iter().map(Option::is_some).collect()
}

/// The entries without their ignored fields, and without zeros and defaults that mean nothing.
fn as_compared<'f, 'a>(shape: &ListShape, entries: &'f [Form<'a>]) -> Cow<'f, [Form<'a>]> {
    let mut entries = Cow::Borrowed(entries);
    let is_idle = |form: &Form<'_>| form.origin == Origin::Idle;
    if !shape.ignore_fields.is_empty() || entries.iter().any(|entry| entry.holds(&is_idle)) {
        let ignored: PatternTree<()> = shape.ignore_fields.iter().map(|pattern| (pattern, ())).collect();
        let is_left_out = |field: &Form<'a>, at: &Cursor<'_, ()>| is_idle(field) || at.values().next().is_some();
        entries.to_mut().iter_mut().for_each(|entry| entry.prune(&Cursor::from_iter([&ignored]), &is_left_out));
    }
    entries
}

/// Follows two entries down to the first field in which they differ.
fn conflict(entries: [&Form<'_>; 2]) -> Finding {
    let (mut field, mut sides) = (FieldPath::default(), entries.map(Some));
    while let [Some(one), Some(other)] = sides {
        let names = one.fields().iter().chain(other.fields()).map(|(name, _)| *name);
        let differing_field =
            names.map(|name| (name, [one.field(name), other.field(name)])).find(|(_, [a, b])| !Form::both_same(*a, *b));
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
    Finding::new(FindingType::Conflict, detail).with_values(sides[0], sides[1])
}
