//! Lines up a list as git declares it, as it is stored and as it is written.

use super::align::{counts, equal_pairs, loose_pairs, take_one, unpaired};
use crate::field::Tree;
use crate::schema::{Classes, Form, Identity, ListShape, Repeats};

/// One field or entry, in each object that has it.
#[derive(Clone, Copy, Default)]
pub struct Sides<'f, 'a> {
    pub declared: Option<&'f Form<'a>>,
    pub stored: Option<&'f Form<'a>>,
    pub written: Option<&'f Form<'a>>,
}

impl<'f, 'a> Sides<'f, 'a> {
    pub fn field(self, name: &str) -> Self {
        let field = |side: Option<&'f Form<'a>>| side?.field(name);
        Self { declared: field(self.declared), stored: field(self.stored), written: field(self.written) }
    }

    /// The declared, stored and written entries.
    pub fn entries(self) -> [&'f [Form<'a>]; 3] {
        [self.declared, self.stored, self.written].map(|side| side.map_or(&[][..], Tree::entries))
    }
}

/// Which entries get the first pick of what git declares and the stored list lacked.
#[derive(Clone, Copy, PartialEq)]
pub enum Reading {
    Likeliest,
    /// The edited ones, which may also have had their keys restored.
    Restoring,
    /// The untouched ones, so that an edited one is undeclared.
    Trimming,
}

/// The entries in which the write may bring a new difference from git.
///
/// Whether an entry is new or lost is decided by counting equal ones, so it never depends on how
/// the rest is paired. Pairing only lets the comparison go on inside an edited entry.
pub fn touched_entries<'f, 'a>(shape: &ListShape, lists: Sides<'f, 'a>, reading: Reading) -> Vec<Sides<'f, 'a>> {
    let [declared, stored, written] = lists.entries();
    let mut classes = Classes::default();
    let [of_declared, of_stored, of_written] = lists.entries().map(|entries| classes.of_each(entries));
    let [in_git, in_store, in_write] = [&of_declared, &of_stored, &of_written].map(|of| counts(of, classes.count()));
    let per_class = |count: &dyn Fn(usize) -> usize| (0..classes.count()).map(count).collect::<Vec<_>>();
    let mut older_drift = per_class(&|class| in_store[class].saturating_sub(in_git[class]));
    let mut lost = per_class(&|class| in_git[class].min(in_store[class]).saturating_sub(in_write[class]));
    let mut replaced = per_class(&|class| in_store[class].saturating_sub(in_git[class].max(in_write[class])));

    let as_declared = equal_pairs(&of_declared, &of_written);
    let (older, new): (Vec<_>, Vec<_>) = (0..written.len())
        .filter(|position| as_declared[*position].is_none())
        .partition(|position| take_one(&mut older_drift[of_written[*position]]));
    let (mut lost, mut absent): (Vec<_>, Vec<_>) = unpaired(declared.len(), &as_declared)
        .into_iter()
        .partition(|position| take_one(&mut lost[of_declared[*position]]));
    let mut replaced: Vec<_> =
        (0..stored.len()).filter(|position| take_one(&mut replaced[of_stored[*position]])).collect();

    let mut sides: Vec<_> = written.iter().map(|entry| Sides { written: Some(entry), ..Sides::default() }).collect();
    let mut edited = new.clone();
    for (one, other) in take_pairs(shape, (declared, &mut lost), (written, &mut edited)) {
        (sides[other].declared, sides[other].stored) = (declared.get(one), declared.get(one));
    }
    let mut turns = match reading {
        Reading::Likeliest => [[edited.as_slice(), &older].concat(), Vec::new()],
        Reading::Restoring => [edited.clone(), older],
        Reading::Trimming => [older, edited.clone()],
    };
    let paired = turns.iter_mut().flat_map(|drifted| {
        drifted.sort_unstable();
        take_pairs(shape, (declared, &mut absent), (written, drifted))
    });
    for (one, other) in paired {
        // A keyed entry may come back bit by bit. Any other is a different entry until it is whole.
        (sides[other].declared, sides[other].stored) =
            (declared.get(one), declared.get(one).filter(|_| shape.keys().is_empty()));
    }
    for (one, other) in take_pairs(shape, (stored, &mut replaced), (written, &mut edited)) {
        sides[other].stored = stored.get(one);
    }

    if reading == Reading::Restoring {
        edited.retain(|position| sides[*position].declared.is_some());
        let by_likeness = ListShape::identified_by(Identity::Value);
        for (one, other) in take_pairs(&by_likeness, (stored, &mut replaced), (written, &mut edited)) {
            sides[other].stored = stored.get(one);
        }
    }

    // An entry that is git's again may be an edit of a stored one, which then was not lost.
    let mut regained = per_class(&|class| in_git[class].min(in_write[class]).saturating_sub(in_store[class]));
    let mut restored = (0..written.len()).filter(|position| take_one(&mut regained[of_written[*position]])).collect();
    take_pairs(shape, (stored, &mut replaced), (written, &mut restored));
    // An entry that had drifted may have been there all the same.
    let dropped = loose_pairs(shape, (declared, &absent), (stored, &replaced));
    if shape.repeats == Repeats::Redundant && shape.expands.is_none() {
        lost.retain(|position| in_write[of_declared[*position]] == 0);
    }
    let lost = lost.into_iter().map(|one| (one, declared.get(one)));
    let removed = lost.chain(dropped.into_iter().map(|(one, other)| (one, stored.get(other))));
    let removed = removed.map(|(one, stored)| Sides { declared: declared.get(one), stored, written: None });
    new.into_iter().map(|position| sides[position]).chain(removed).collect()
}

/// Pairs leftovers, and takes those that it paired out of both lists of positions.
fn take_pairs<'a>(
    shape: &ListShape,
    from: (&[Form<'a>], &mut Vec<usize>),
    to: (&[Form<'a>], &mut Vec<usize>),
) -> Vec<(usize, usize)> {
    let pairs = loose_pairs(shape, (from.0, from.1), (to.0, to.1));
    if !pairs.is_empty() {
        let (ones, others): (foldhash::HashSet<_>, foldhash::HashSet<_>) = pairs.iter().copied().unzip();
        from.1.retain(|position| !ones.contains(position));
        to.1.retain(|position| !others.contains(position));
    }
    pairs
}
