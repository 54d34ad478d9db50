//! Pairs the entries of two lists in steps. Each step works on the entries that earlier steps left unpaired.

use std::cmp::Reverse;
use std::collections::VecDeque;
use std::hash::Hash;

use foldhash::HashMap;

use super::scope::Scope;
use super::values::Values;
use crate::normalize::{Classes, Normalized, Parts};
use crate::schema::{Identity, ListShape};

/// A value that more than this many entries hold says little about which is which. Skipping it keeps pairing linear.
const MAX_HOLDERS: usize = 16;

pub struct Pairing<T> {
    pub pairs: Vec<(T, T)>,
    /// The entries that are still unpaired, in their order.
    pub left: Vec<T>,
    pub right: Vec<T>,
}

impl<T: Copy> Pairing<T> {
    pub fn new(left: impl IntoIterator<Item = T>, right: impl IntoIterator<Item = T>) -> Self {
        Self { pairs: Vec::new(), left: left.into_iter().collect(), right: right.into_iter().collect() }
    }

    pub fn is_done(&self) -> bool {
        self.left.is_empty() || self.right.is_empty()
    }

    /// Pairs entries of one class, in their order. An entry with no class stays unpaired.
    pub fn by_class<C: Hash + Eq>(&mut self, mut class: impl FnMut(T) -> Option<C>) {
        if self.is_done() {
            return;
        }
        let mut waiting = HashMap::<_, VecDeque<_>>::default();
        for (position, entry) in self.left.iter().enumerate() {
            class(*entry).into_iter().for_each(|class| waiting.entry(class).or_default().push_back(position));
        }
        let partner = |(position, entry): (usize, &T)| Some((waiting.get_mut(&class(*entry)?)?.pop_front()?, position));
        let chosen = self.right.iter().enumerate().filter_map(partner).collect();
        self.take(chosen);
    }

    /// Pairs the entries that have most values in common. Ties go to the fewest differences, then to the nearest
    /// position. It is a guess.
    pub fn by_likeness(&mut self, mut values: impl FnMut(T) -> Values) {
        if self.is_done() {
            return;
        }
        let left: Vec<_> = self.left.iter().map(|entry| values(*entry)).collect();
        let mut holders = HashMap::<_, Vec<_>>::default();
        for (position, values) in left.iter().enumerate() {
            values.distinct().for_each(|value| holders.entry(value).or_default().push(position));
        }
        let mut candidates = Vec::new();
        for (right, entry) in self.right.iter().enumerate() {
            let (own, mut shared) = (values(*entry), HashMap::<_, usize>::default());
            let telling = own.distinct().filter_map(|value| holders.get(&value)).filter(|all| all.len() <= MAX_HOLDERS);
            telling.flatten().for_each(|position| *shared.entry(*position).or_default() += 1);
            candidates.extend(shared.into_iter().map(|(position, shared)| {
                let unshared = left[position].len() + own.len() - 2 * shared;
                ((Reverse(shared), unshared, position.abs_diff(right)), position, right)
            }));
        }
        candidates.sort_unstable();
        self.take(candidates.into_iter().map(|(_, left, right)| (left, right)).collect());
    }

    pub fn unpair(&mut self, mut is_wrong: impl FnMut(T, T) -> bool) {
        for (left, right) in self.pairs.extract_if(.., |(left, right)| is_wrong(*left, *right)) {
            self.left.push(left);
            self.right.push(right);
        }
    }

    pub fn in_order(&mut self) {
        self.by_class(|_| Some(()));
    }

    /// Pairs the entries at these positions, passing over any that an earlier pair has taken.
    pub fn take(&mut self, positions: Vec<(usize, usize)>) {
        let (mut left_taken, mut right_taken) = (vec![false; self.left.len()], vec![false; self.right.len()]);
        for (left, right) in positions {
            if !left_taken[left] && !right_taken[right] {
                (left_taken[left], right_taken[right]) = (true, true);
                self.pairs.push((self.left[left], self.right[right]));
            }
        }
        for (entries, taken) in [(&mut self.left, left_taken), (&mut self.right, right_taken)] {
            let mut taken = taken.into_iter();
            entries.retain(|_| taken.next() == Some(false));
        }
    }
}

/// The class of an entry's keys. `None` if it has none, or they cannot be known.
pub fn key_class<'n, 'a>(classes: &mut Classes<'n, 'a>, shape: &ListShape, entry: &'n Normalized<'a>) -> Option<usize> {
    let (mut parts, mut has_keys) = (Parts::new(), false);
    for key in shape.keys() {
        for value in key.values(entry).iter() {
            if value.holds_unknown() {
                return None;
            }
            has_keys = true;
            parts.push(Some(*value));
        }
        parts.push(None);
    }
    has_keys.then(|| classes.of_parts(parts))
}

/// For each entry of `to`, the entry of `from` that it is, or most likely was before an edit.
pub fn counterparts<'n, 'a>(
    shape: &ListShape,
    from: &'n [Normalized<'a>],
    to: &[Normalized<'a>],
) -> Vec<Option<&'n Normalized<'a>>> {
    let entry = |position: usize| from.get(position).unwrap_or_else(|| &to[position - from.len()]);
    let mut pairing = Pairing::new(0..from.len(), from.len()..from.len() + to.len());
    let (mut keys, mut contents) = (Classes::default(), Classes::default());
    let key_of: Vec<_> = from.iter().chain(to).map(|entry| key_class(&mut keys, shape, entry)).collect();
    let (keys_from, keys_to) = key_of.split_at(from.len());
    let is_repeated = repeated_keys(&keys, &[keys_from, keys_to]);

    pairing.by_class(|position| key_of[position].filter(|key| !is_repeated[*key]));
    pairing.by_class(|position| Some(contents.of(entry(position))));
    pairing.by_class(|position| key_of[position]);
    pairing.left.retain(|position| key_of[*position].is_none());
    pairing.by_likeness(|position| Values::all_but_ignored(entry(position), &Scope::default()));
    if shape.identity == Identity::Position {
        pairing.in_order();
    }
    let mut found = vec![None; to.len()];
    pairing.pairs.into_iter().for_each(|(left, right)| found[right - from.len()] = from.get(left));
    found
}

/// For each of the key classes, whether it occurs twice within one of the lists. Such a key does not tell which entry
/// is which.
pub fn repeated_keys(classes: &Classes<'_, '_>, lists: &[&[Option<usize>]]) -> Vec<bool> {
    let (mut is_repeated, mut last_seen_in) = (vec![false; classes.count()], vec![None; classes.count()]);
    for (list, keys) in lists.iter().enumerate() {
        for key in keys.iter().flatten() {
            is_repeated[*key] |= last_seen_in[*key].replace(list) == Some(list);
        }
    }
    is_repeated
}
