//! Numbers values so that equal ones get the same number.

use std::hash::{BuildHasher, Hasher};

use foldhash::HashMap;
use foldhash::quality::{FoldHasher, RandomState};
use smallvec::{SmallVec, smallvec};

use super::Normalized;

/// What is numbered: one list entry, or the values of its keys, with `None` between keys.
pub type Parts<'n, 'a> = SmallVec<[Option<&'n Normalized<'a>>; 4]>;

#[derive(Default)]
pub struct Classes<'n, 'a> {
    seed: RandomState,
    by_hash: HashMap<u64, SmallVec<[usize; 1]>>,
    members: Vec<Parts<'n, 'a>>,
}

impl<'n, 'a> Classes<'n, 'a> {
    pub fn count(&self) -> usize {
        self.members.len()
    }

    pub fn of(&mut self, value: &'n Normalized<'a>) -> usize {
        self.of_parts(smallvec![Some(value)])
    }

    pub fn of_each(&mut self, values: &'n [Normalized<'a>]) -> Vec<usize> {
        values.iter().map(|value| self.of(value)).collect()
    }

    pub fn of_parts(&mut self, parts: Parts<'n, 'a>) -> usize {
        let mut hasher: FoldHasher = self.seed.build_hasher();
        parts.iter().for_each(|part| hasher.write_u64(part.map_or(0, Normalized::fingerprint)));
        let candidates = self.by_hash.entry(hasher.finish()).or_default();
        let is_member = |class: &usize| {
            let known = &self.members[*class];
            known.len() == parts.len()
                && known.iter().zip(&parts).all(|(one, other)| Normalized::both_same(*one, *other))
        };
        candidates.iter().copied().find(is_member).unwrap_or_else(|| {
            candidates.push(self.members.len());
            self.members.push(parts);
            self.members.len() - 1
        })
    }
}
