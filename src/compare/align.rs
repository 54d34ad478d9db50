//! Pairs the entries of two lists.

use std::collections::VecDeque;

use foldhash::HashMap;
use imara_diff::{Algorithm, Diff, Token};

use crate::field::Tree;
use crate::schema::{Classes, Form, Identity, ListShape};

/// Past this many candidate pairs, leftovers pair in order instead of by likeness.
const MAX_COMPARED_PAIRS: usize = 4096;
/// Past this many entries, the diff may settle for a near-minimal answer to stay quick.
const MAX_MINIMAL_DIFF: usize = 1000;

/// For each entry of `to`, the entry of `from` that it is, or that it was before an edit.
pub fn counterparts<'f, 'a>(shape: &ListShape, from: &'f [Form<'a>], to: &[Form<'a>]) -> Vec<Option<&'f Form<'a>>> {
    if from.is_empty() {
        return vec![None; to.len()];
    }
    let mut classes = Classes::default();
    let mut pairs = equal_pairs(&classes.of_each(from), &classes.of_each(to));
    let left_from = unpaired(from.len(), &pairs);
    let left_to: Vec<_> = (0..to.len()).filter(|position| pairs[*position].is_none()).collect();
    for (one, other) in loose_pairs(shape, (from, &left_from), (to, &left_to)) {
        pairs[other] = Some(one);
    }
    pairs.into_iter().map(|position| from.get(position?)).collect()
}

/// The positions below `count` that `pairs` does not name.
pub fn unpaired(count: usize, pairs: &[Option<usize>]) -> Vec<usize> {
    let mut paired = vec![false; count];
    pairs.iter().flatten().for_each(|position| paired[*position] = true);
    (0..count).filter(|position| !paired[*position]).collect()
}

/// For each of `to`, a position in `from` with the same class. Entries that kept their order pair first.
pub fn equal_pairs(from: &[usize], to: &[usize]) -> Vec<Option<usize>> {
    let mut pairs = vec![None; to.len()];
    for (one, other) in in_same_order(from, to) {
        pairs[other] = Some(one);
    }
    let mut waiting = queues(unpaired(from.len(), &pairs).into_iter().map(|position| (from[position], position)));
    for (pair, class) in pairs.iter_mut().zip(to).filter(|(pair, _)| pair.is_none()) {
        *pair = waiting.get_mut(class).and_then(VecDeque::pop_front);
    }
    pairs
}

/// The positions of a longest common subsequence.
pub fn in_same_order(from: &[usize], to: &[usize]) -> Vec<(usize, usize)> {
    let tokens = |classes: &[usize]| classes.iter().map(|class| Token(*class as u32)).collect::<Vec<_>>();
    let token_count = from.iter().chain(to).max().map_or(0, |highest| *highest as u32 + 1);
    let algorithm = if from.len() + to.len() > MAX_MINIMAL_DIFF { Algorithm::Myers } else { Algorithm::MyersMinimal };
    let mut diff = Diff::default();
    diff.compute_with(algorithm, &tokens(from), &tokens(to), token_count);
    let kept = (0..from.len()).filter(|position| !diff.is_removed(*position as u32));
    kept.zip((0..to.len()).filter(|position| !diff.is_added(*position as u32))).collect()
}

/// The class of an entry's keys. `None` if it has none, or they cannot be known.
pub fn key_class<'f, 'a>(classes: &mut Classes<'f, 'a>, shape: &ListShape, entry: &'f Form<'a>) -> Option<usize> {
    let parts = || shape.keys().iter().flat_map(|key| key.values(entry).into_iter().map(Some).chain([None]));
    let is_known = parts().flatten().next().is_some() && !parts().flatten().any(Form::holds_unknown);
    is_known.then(|| classes.of_parts(parts()))
}

/// A list, and the positions in it that are still to be paired.
type Leftovers<'f, 'a> = (&'f [Form<'a>], &'f [usize]);

/// Pairs entries that are not equal: by their keys, or else by likeness.
pub fn loose_pairs<'a>(shape: &ListShape, from: Leftovers<'_, 'a>, to: Leftovers<'_, 'a>) -> Vec<(usize, usize)> {
    if from.1.is_empty() || to.1.is_empty() {
        return Vec::new();
    }
    let mut classes = Classes::default();
    let keys: Vec<_> = from.1.iter().map(|one| (key_class(&mut classes, shape, &from.0[*one]), *one)).collect();
    let mut waiting = queues(keys.iter().filter_map(|(class, one)| Some(((*class)?, *one))));
    let keyless: Vec<_> = keys.iter().filter(|(class, _)| class.is_none()).map(|(_, one)| *one).collect();

    let (mut pairs, mut rest) = (Vec::new(), Vec::new());
    for &other in to.1 {
        match key_class(&mut classes, shape, &to.0[other]).and_then(|class| waiting.get_mut(&class)?.pop_front()) {
            Some(one) => pairs.push((one, other)),
            None => rest.push(other),
        }
    }
    pairs.extend(alike_pairs(shape, (from.0, &keyless), (to.0, &rest)));
    pairs
}

fn alike_pairs<'a>(shape: &ListShape, from: Leftovers<'_, 'a>, to: Leftovers<'_, 'a>) -> Vec<(usize, usize)> {
    let scored = |(one, other): (usize, usize)| {
        let score = likeness(&from.0[one], &to.0[other]);
        (score > 0 || shape.identity == Identity::Position).then_some((score, one, other))
    };
    let mut candidates: Vec<_> = if from.1.len().saturating_mul(to.1.len()) > MAX_COMPARED_PAIRS {
        from.1.iter().copied().zip(to.1.iter().copied()).filter_map(scored).collect()
    } else {
        from.1.iter().flat_map(|one| to.1.iter().map(move |other| (*one, *other))).filter_map(scored).collect()
    };
    candidates.sort_by_key(|(score, one, other)| (std::cmp::Reverse(*score), one.abs_diff(*other)));
    let (mut from_taken, mut to_taken) = (vec![false; from.0.len()], vec![false; to.0.len()]);
    candidates.retain(|(_, one, other)| {
        let is_free = !from_taken[*one] && !to_taken[*other];
        if is_free {
            (from_taken[*one], to_taken[*other]) = (true, true);
        }
        is_free
    });
    candidates.into_iter().map(|(_, one, other)| (one, other)).collect()
}

/// How many values the two have in common.
fn likeness(one: &Form<'_>, other: &Form<'_>) -> usize {
    if one.is_unknown() {
        return 1;
    }
    let fields = one.fields().iter().filter_map(|(name, field)| Some((field, other.field(name)?)));
    let below: usize = fields.chain(one.entries().iter().zip(other.entries())).map(|(a, b)| likeness(a, b)).sum();
    if below > 0 { below } else { 2 * usize::from(one.same(other)) }
}

fn queues(members: impl Iterator<Item = (usize, usize)>) -> HashMap<usize, VecDeque<usize>> {
    let mut queues = HashMap::<_, VecDeque<_>>::default();
    members.for_each(|(class, position)| queues.entry(class).or_default().push_back(position));
    queues
}

/// How often each class occurs.
pub fn counts(classes: &[usize], class_count: usize) -> Vec<usize> {
    let mut counts = vec![0; class_count];
    classes.iter().for_each(|class| counts[*class] += 1);
    counts
}

/// Takes one from a count, if any is left.
pub fn take_one(count: &mut usize) -> bool {
    count.checked_sub(1).map(|rest| *count = rest).is_some()
}
