//! Which entries of two versions of a list are certainly the same entry.

use std::cell::OnceCell;

use foldhash::HashMap;

use super::difference::Versions;
use super::pairing::{Pairing, key_class, repeated_keys};
use super::scope::Scope;
use super::values::Values;
use crate::field::Tree;
use crate::normalize::{Classes, Normalized};
use crate::schema::ListShape;

pub struct ListEntry<'n, 'a> {
    pub value: &'n Normalized<'a>,
    /// The class of its keys, such as a container's `name`. `None` if it has none, if they are unknown, or if some
    /// version of the list repeats them.
    pub key: Option<usize>,
    essential: OnceCell<Values>,
}

/// The three versions of one list.
pub struct Lists<'n, 'a> {
    pub shape: &'n ListShape,
    pub scope: Scope<'a>,
    pub declared: Vec<ListEntry<'n, 'a>>,
    pub stored: Vec<ListEntry<'n, 'a>>,
    pub written: Vec<ListEntry<'n, 'a>>,
}

impl<'n, 'a> Lists<'n, 'a> {
    pub fn new(shape: &'n ListShape, lists: Versions<'n, 'a>, scope: Scope<'a>) -> Self {
        let versions = [lists.declared, lists.stored, lists.written].map(|list| list.map_or(&[][..], Tree::entries));
        let mut classes = Classes::default();
        let keys = versions
            .map(|entries| entries.iter().map(|entry| key_class(&mut classes, shape, entry)).collect::<Vec<_>>());
        let is_repeated = repeated_keys(&classes, &keys.each_ref().map(Vec::as_slice));
        let entry = |(value, key): (_, &Option<usize>)| ListEntry {
            value,
            key: key.filter(|key| !is_repeated[*key]),
            essential: OnceCell::new(),
        };
        let [declared, stored, written] =
            std::array::from_fn(|version| versions[version].iter().zip(&keys[version]).map(entry).collect());
        Self { shape, scope, declared, stored, written }
    }

    /// The three versions of each entry, if all versions of the list have the same keys in the same order. That is so
    /// when a write only edits entries, as in setting a container's image.
    pub fn aligned(&self) -> Option<impl Iterator<Item = Versions<'n, 'a>>> {
        let has_gits_keys = |entries: &[ListEntry<'_, '_>]| {
            entries.iter().map(|entry| entry.key).eq(self.declared.iter().map(|entry| entry.key))
        };
        let is_aligned = self.declared.iter().all(|entry| entry.key.is_some())
            && has_gits_keys(&self.stored)
            && has_gits_keys(&self.written);
        let versions = self.declared.iter().zip(&self.stored).zip(&self.written);
        is_aligned.then_some(versions.map(|((declared, stored), written)| Versions {
            declared: Some(declared.value),
            stored: Some(stored.value),
            written: Some(written.value),
        }))
    }

    pub fn essential<'e>(&self, entry: &'e ListEntry<'n, 'a>) -> &'e Values {
        entry.essential.get_or_init(|| Values::essential(entry.value, &self.scope))
    }

    /// Pairs the entries that are certainly the same: by key, else by content, else by [`Values::essential`]. What
    /// stays unpaired on the left is missing from `right`, and what stays on the right is extra.
    pub fn diff<'e>(
        &self,
        left: impl IntoIterator<Item = &'e ListEntry<'n, 'a>>,
        right: impl IntoIterator<Item = &'e ListEntry<'n, 'a>>,
    ) -> Pairing<&'e ListEntry<'n, 'a>> {
        let (mut pairing, mut contents) = (Pairing::new(left, right), Classes::default());
        pairing.by_class(|entry| entry.key);
        pairing.by_class(|entry| entry.key.is_none().then(|| contents.of(entry.value)));
        self.pair_by_essential_values(&mut pairing);
        self.pair_unknown(&mut pairing);
        pairing
    }

    fn pair_by_essential_values(&self, pairing: &mut Pairing<&ListEntry<'n, 'a>>) {
        if pairing.is_done() {
            return;
        }
        let is_eligible =
            |(_, entry): &(usize, &&ListEntry<'n, 'a>)| entry.key.is_none() && !entry.value.holds_unknown();
        let mut groups = HashMap::<_, (Vec<_>, Vec<_>)>::default();
        for (position, entry) in pairing.left.iter().enumerate().filter(is_eligible) {
            groups.entry(self.essential(entry)).or_default().0.push((position, entry.value));
        }
        for (position, entry) in pairing.right.iter().enumerate().filter(is_eligible) {
            groups.entry(self.essential(entry)).or_default().1.push((position, entry.value));
        }
        let mut chosen = Vec::new();
        for (left, right) in groups.into_values() {
            let mut group = Pairing::new(left, right);
            if group.left.len() + group.right.len() > 2 {
                group.by_likeness(|(_, entry)| Values::all_but_ignored(entry, &self.scope));
            }
            group.in_order();
            chosen.extend(group.pairs.into_iter().map(|((left, _), (right, _))| (left, right)));
        }
        chosen.sort_unstable();
        pairing.take(chosen);
    }

    /// Pairs a declared entry that holds unknown values with an entry that has all its known ones, if possible at the
    /// same index.
    fn pair_unknown(&self, pairing: &mut Pairing<&ListEntry<'n, 'a>>) {
        if pairing.is_done() {
            return;
        }
        let keyless = pairing.left.iter().enumerate().filter(|(_, entry)| entry.key.is_none());
        let mut unknown: Vec<_> = keyless.filter(|(_, entry)| entry.value.holds_unknown()).collect();
        // An entry of which nothing is known fits any other, so it chooses last.
        unknown.sort_by_key(|(_, entry)| std::cmp::Reverse(self.essential(entry).len()));
        let (mut chosen, mut is_taken) = (Vec::new(), vec![false; pairing.right.len()]);
        for (position, declared) in unknown {
            let own_place = pairing.right.partition_point(|entry| entry.value.index < declared.value.index);
            let fits = |other: &usize| {
                !is_taken[*other] && self.essential(pairing.right[*other]).includes(self.essential(declared))
            };
            if let Some(other) = (own_place..pairing.right.len()).chain((0..own_place).rev()).find(fits) {
                is_taken[other] = true;
                chosen.push((position, other));
            }
        }
        pairing.take(chosen);
    }
}
