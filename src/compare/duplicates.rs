//! The repeated list entries that a write introduces.

use std::borrow::Cow;

use super::align::{counterparts, equal_pairs, key_class};
use super::expansion::Expansions;
use super::finding::{Findings, entry_step};
use super::{Detail, Finding};
use crate::field::{Cursor, FieldPath, PatternTree, Step, Tree};
use crate::policy::FindingType;
use crate::schema::{Classes, Form, List, ListShape, Meaning, Repeats};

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
    form.entries().len() > 1
        || form.entries().iter().chain(form.fields().iter().map(|(_, field)| field)).any(has_a_pair)
}

fn walk_entries<'a>(declared: &[Form<'a>], stored: &[Form<'a>], list: &mut List<'a>, found: &mut Findings) {
    if !list.entries.iter().any(has_a_pair) {
        return;
    }
    let [declared, stored] = [declared, stored].map(|known| counterparts(list.shape, known, &list.entries));
    for ((entry, declared), stored) in list.entries.iter_mut().zip(declared).zip(stored) {
        let first = found.0.len();
        walk(declared, stored, entry, found);
        found.nest(first, || entry_step(list.shape, declared, Some(entry)));
    }
}

/// Reports the list's own new repeats, and says of each entry whether it is a duplicate.
fn repeats_in<'a>(list: &List<'a>, declared: &[Form<'a>], stored: &[Form<'a>], found: &mut Findings) -> Vec<bool> {
    let (shape, written) = (list.shape, list.entries.as_slice());
    if shape.repeats == Repeats::OnPurpose || written.len() < 2 {
        return Vec::new();
    }
    let [compared, declared_compared, stored_compared] =
        [written, declared, stored].map(|entries| without_ignored(shape, entries));
    let mut census = Census::default();
    let groups = census.groups(shape, &compared);
    if groups.iter().all(|group| group.len() < 2) {
        return Vec::new();
    }
    let known = [census.groups(shape, &declared_compared), census.groups(shape, &stored_compared)];
    let was_stored = stored_entries(stored, written);
    let expansions = Expansions::of(shape, written);

    let mut reports = Vec::new();
    for (identity, group) in groups.iter().enumerate().filter(|(_, group)| group.len() > 1) {
        let known = known.each_ref().map(|groups| groups.get(identity).map_or(&[][..], Vec::as_slice));
        Group { members: group, known, was_stored: &was_stored, expansions: expansions.as_ref() }
            .report(shape, &mut reports);
    }
    // Entries that git declares but that cannot be known may be these very repeats.
    if declared.iter().any(Form::holds_unknown) && written.len() <= declared.len() {
        reports.clear();
    }
    if shape.ordered && changes_precedence(shape, &groups, &reports) {
        reports.retain(|report| report.kind != FindingType::Duplicate);
    }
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

/// Whether the entries would take effect in another order without the reported duplicates.
fn changes_precedence(shape: &ListShape, groups: &[Vec<Member>], reports: &[Report]) -> bool {
    let duplicates = reports.iter().filter(|report| report.kind == FindingType::Duplicate);
    let removed: foldhash::HashSet<_> = duplicates.map(|report| report.new).collect();
    let mut members = groups.concat();
    members.sort_by_key(|member| member.position);
    if shape.last_wins {
        members.reverse();
    }
    let precedence = |members: &[Member]| -> Vec<usize> {
        let mut seen = foldhash::HashSet::default();
        members.iter().map(|member| member.content).filter(|content| seen.insert(*content)).collect()
    };
    let as_written = precedence(&members);
    members.retain(|member| !removed.contains(&member.position));
    as_written != precedence(&members)
}

/// An entry among those of its identity.
#[derive(Clone, Copy)]
struct Member {
    position: usize,
    content: usize,
}

#[derive(Default)]
struct Census<'f, 'a> {
    identities: Classes<'f, 'a>,
    contents: Classes<'f, 'a>,
}

impl<'f, 'a> Census<'f, 'a> {
    /// The entries of each identity. An identity has the same number in every list.
    fn groups(&mut self, shape: &ListShape, entries: &'f [Form<'a>]) -> Vec<Vec<Member>> {
        let mut groups = Vec::new();
        for (position, entry) in entries.iter().enumerate() {
            let identity = key_class(&mut self.identities, shape, entry).unwrap_or_else(|| self.identities.of(entry));
            groups.resize_with(self.identities.count(), Vec::new);
            groups[identity].push(Member { position, content: self.contents.of(entry) });
        }
        groups
    }
}

struct Report {
    kind: FindingType,
    new: usize,
    other: usize,
}

/// The written entries of one identity, beside the declared and the stored ones.
struct Group<'g> {
    members: &'g [Member],
    known: [&'g [Member]; 2],
    was_stored: &'g [bool],
    expansions: Option<&'g Expansions>,
}

impl Group<'_> {
    fn report(&self, shape: &ListShape, reports: &mut Vec<Report>) {
        let mut growth = self.members.len().saturating_sub(self.known.map(<[_]>::len).into_iter().fold(1, usize::max));
        let [in_git, in_store, in_write] = [self.known[0], self.known[1], self.members].map(content_counts);
        let has_new_content = in_write.len() > in_git.len().max(in_store.len()).max(1);
        let repeat = if shape.repeats == Repeats::Redundant { FindingType::Duplicate } else { FindingType::Suspected };

        // Stored entries are seen first, so that they are the ones that stay.
        let mut by_age: Vec<_> = (0..self.members.len()).collect();
        by_age.sort_by_key(|rank| !self.was_stored[self.members[*rank].position]);
        let mut seen = foldhash::HashMap::<usize, (usize, usize)>::default();
        let mut oldest = None;
        for rank in by_age {
            let Member { position, content } = self.members[rank];
            let (twin, copies) = seen.entry(content).or_insert((position, 0));
            *copies += 1;
            let oldest = *oldest.get_or_insert(position);
            let allowed =
                [&in_git, &in_store].into_iter().filter_map(|counts| counts.get(&content)).fold(0, |a, b| a.max(*b));
            if *copies <= allowed || position == oldest || self.is_needed(rank) {
                continue;
            }
            if *copies == 1 {
                if has_new_content && shape.conflicts {
                    reports.push(Report { kind: FindingType::Conflict, new: position, other: oldest });
                }
            } else if super::align::take_one(&mut growth) {
                reports.push(match self.overridden_by(rank) {
                    Some(other) => Report { kind: FindingType::Conflict, new: position, other },
                    None => Report { kind: repeat, new: position, other: *twin },
                });
            }
        }
    }

    /// The members before and after one.
    fn neighbours(&self, rank: usize) -> [Option<&Member>; 2] {
        [rank.checked_sub(1).and_then(|rank| self.members.get(rank)), self.members.get(rank + 1)]
    }

    /// Whether a `$(NAME)` gives the member a meaning of its own.
    fn is_needed(&self, rank: usize) -> bool {
        let (Some(expansions), position) = (self.expansions, self.members[rank].position) else { return false };
        match self.neighbours(rank) {
            [Some(before), _] => expansions.redefinition_matters(before.position, position),
            [None, after] => after.is_some_and(|after| expansions.redefinition_matters(position, after.position)),
        }
    }

    /// Where the last entry of a name wins, a repeat that overrides another value is not redundant.
    fn overridden_by(&self, rank: usize) -> Option<usize> {
        let [before, after] = self.neighbours(rank);
        let differs = |member: &&Member| member.content != self.members[rank].content;
        let before = before.filter(|_| self.expansions.is_some()).filter(differs)?;
        let is_restated =
            after.is_some_and(|after| !differs(&after) && self.was_stored[after.position] && !self.is_needed(rank + 1));
        (!is_restated).then_some(before.position)
    }
}

fn content_counts(members: &[Member]) -> foldhash::HashMap<usize, usize> {
    let mut counts = foldhash::HashMap::default();
    members.iter().for_each(|member| *counts.entry(member.content).or_default() += 1);
    counts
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

fn without_ignored<'f, 'a>(shape: &ListShape, entries: &'f [Form<'a>]) -> Cow<'f, [Form<'a>]> {
    fn strip(form: &mut Form<'_>, ignored: &Cursor<'_, ()>) {
        match &mut form.meaning {
            Meaning::Map(fields) => fields.retain_mut(|(name, field)| {
                let below = ignored.field(name);
                strip(field, &below);
                below.values().next().is_none()
            }),
            Meaning::List(list) => {
                list.entries.iter_mut().for_each(|entry| strip(entry, &ignored.entry(entry.index, &[&*entry])))
            }
            _ => {}
        }
    }
    let mut entries = Cow::Borrowed(entries);
    if !shape.ignore_fields.is_empty() {
        let ignored: PatternTree<()> = shape.ignore_fields.iter().map(|pattern| (pattern, ())).collect();
        entries.to_mut().iter_mut().for_each(|entry| strip(entry, &Cursor::from_iter([&ignored])));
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
            field.0.push(entry_step(list.shape, None, Some(b)));
            sides = [Some(a), Some(b)];
        } else {
            break;
        }
    }
    let detail = Detail::Differs { entries: entries.map(|entry| entry.index), field };
    Finding::new(FindingType::Conflict, detail).with_values(sides[0], sides[1])
}
