//! Which entries of one list are new repeats, and which are new conflicts.

use super::align::{key_class, take_one};
use super::expansion::Expansions;
use crate::policy::FindingType;
use crate::schema::{Classes, Form, ListShape, Repeats};

/// Each list is as entries are compared: without the fields that do not count.
/// `was_stored` is asked only if anything repeats.
pub fn new_repeats<'a>(
    shape: &ListShape,
    [declared, stored, written]: [&[Form<'a>]; 3],
    was_stored: impl FnOnce() -> Vec<bool>,
) -> Vec<Report> {
    let mut census = Census::default();
    if !census.shares_an_identity(shape, written) {
        return Vec::new();
    }
    let groups = census.groups(shape, written);
    let known = [census.groups(shape, declared), census.groups(shape, stored)];
    let was_stored = was_stored();
    let expansions = Expansions::of(shape, written).map(|expansions| (expansions.expanded(written), expansions));

    let mut reports = Vec::new();
    for (identity, members) in groups.iter().enumerate().filter(|(_, group)| group.len() > 1) {
        let known = known.each_ref().map(|groups| groups.get(identity).map_or(&[][..], Vec::as_slice));
        Group { members, known, was_stored: &was_stored, expansions: expansions.as_ref() }.report(shape, &mut reports);
    }
    if shape.ordered && changes_precedence(shape, &groups, &reports) {
        reports.retain(|report| report.kind != FindingType::Duplicate);
    }
    reports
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
    fn identity(&mut self, shape: &ListShape, entry: &'f Form<'a>) -> usize {
        key_class(&mut self.identities, shape, entry).unwrap_or_else(|| self.identities.of(entry))
    }

    fn shares_an_identity(&mut self, shape: &ListShape, entries: &'f [Form<'a>]) -> bool {
        entries.iter().enumerate().any(|(position, entry)| self.identity(shape, entry) != position)
    }

    /// The entries of each identity. An identity has the same number in every list.
    fn groups(&mut self, shape: &ListShape, entries: &'f [Form<'a>]) -> Vec<Vec<Member>> {
        let mut groups = Vec::new();
        for (position, entry) in entries.iter().enumerate() {
            let identity = self.identity(shape, entry);
            groups.resize_with(self.identities.count(), Vec::new);
            groups[identity].push(Member { position, content: self.contents.of(entry) });
        }
        groups
    }
}

/// The entry at `new` repeats, or conflicts with, the one at `other`.
pub struct Report {
    pub kind: FindingType,
    pub new: usize,
    pub other: usize,
}

/// The written entries of one identity, beside the declared and the stored ones.
struct Group<'g> {
    members: &'g [Member],
    known: [&'g [Member]; 2],
    was_stored: &'g [bool],
    /// With what each entry expands to.
    expansions: Option<&'g (Vec<usize>, Expansions)>,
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
        // For each member, the nearest earlier one that stays.
        let mut earlier: Vec<_> = (0..=self.members.len()).map(|rank| rank.checked_sub(1)).collect();
        for rank in by_age {
            let Member { position, content } = self.members[rank];
            let (twin, copies) = seen.entry(content).or_insert((position, 0));
            *copies += 1;
            let oldest = *oldest.get_or_insert(position);
            let allowed =
                [&in_git, &in_store].into_iter().filter_map(|counts| counts.get(&content)).fold(0, |a, b| a.max(*b));
            let before = earlier[rank].map(|rank| self.members[rank]);
            if *copies <= allowed || position == oldest || self.is_needed(before, rank) {
                continue;
            }
            if *copies == 1 {
                if has_new_content && shape.conflicts {
                    reports.push(Report { kind: FindingType::Conflict, new: position, other: oldest });
                }
            } else if take_one(&mut growth) {
                match self.overridden_by(before, rank) {
                    Some(other) => reports.push(Report { kind: FindingType::Conflict, new: position, other }),
                    None => {
                        reports.push(Report { kind: repeat, new: position, other: *twin });
                        earlier[rank + 1] = earlier[rank];
                    }
                }
            }
        }
    }

    /// Whether a `$(NAME)` gives the member a meaning of its own.
    fn is_needed(&self, before: Option<Member>, rank: usize) -> bool {
        let (Some((expanded, expansions)), position) = (self.expansions, self.members[rank].position) else {
            return false;
        };
        match before {
            Some(Member { position: earlier, .. }) => {
                expanded[earlier] != expanded[position] && expansions.redefinition_matters(earlier, position)
            }
            None => self
                .members
                .get(rank + 1)
                .is_some_and(|after| expansions.redefinition_matters(position, after.position)),
        }
    }

    /// Where the last entry of a name wins, a repeat that overrides another value is not redundant.
    fn overridden_by(&self, before: Option<Member>, rank: usize) -> Option<usize> {
        let Member { position, content } = self.members[rank];
        let (before, (_, expansions)) = before.filter(|before| before.content != content).zip(self.expansions)?;
        let is_restated = self.members.get(rank + 1).is_some_and(|after| {
            after.content == content
                && self.was_stored[after.position]
                && !expansions.redefinition_matters(position, after.position)
        });
        (!is_restated).then_some(before.position)
    }
}

fn content_counts(members: &[Member]) -> foldhash::HashMap<usize, usize> {
    let mut counts = foldhash::HashMap::default();
    members.iter().for_each(|member| *counts.entry(member.content).or_default() += 1);
    counts
}
