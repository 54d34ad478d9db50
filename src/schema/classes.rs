//! Numbers things so that equal ones get the same number.

use std::hash::{BuildHasher, Hasher};

use foldhash::HashMap;
use foldhash::quality::{FoldHasher, RandomState};
use smallvec::SmallVec;

use super::Form;

/// A thing is a sequence of forms: one entry, or the values of its keys, with `None` between keys.
type Parts<'f, 'a> = SmallVec<[Option<&'f Form<'a>>; 4]>;

#[derive(Default)]
pub struct Classes<'f, 'a> {
    seed: RandomState,
    by_hash: HashMap<u64, SmallVec<[usize; 1]>>,
    members: Vec<Parts<'f, 'a>>,
}

impl<'f, 'a> Classes<'f, 'a> {
    pub fn count(&self) -> usize {
        self.members.len()
    }

    pub fn of(&mut self, form: &'f Form<'a>) -> usize {
        self.of_parts([Some(form)])
    }

    pub fn of_each(&mut self, forms: &'f [Form<'a>]) -> Vec<usize> {
        forms.iter().map(|form| self.of(form)).collect()
    }

    pub fn of_parts(&mut self, parts: impl IntoIterator<Item = Option<&'f Form<'a>>>) -> usize {
        let parts: Parts = parts.into_iter().collect();
        let mut hasher: FoldHasher = self.seed.build_hasher();
        parts.iter().for_each(|part| hasher.write_u64(part.map_or(0, |form| form.fingerprint(&self.seed))));
        let candidates = self.by_hash.entry(hasher.finish()).or_default();
        let is_member = |class: &usize| {
            let known = &self.members[*class];
            known.len() == parts.len() && known.iter().zip(&parts).all(|(one, other)| Form::both_same(*one, *other))
        };
        candidates.iter().copied().find(is_member).unwrap_or_else(|| {
            candidates.push(self.members.len());
            self.members.push(parts);
            self.members.len() - 1
        })
    }
}
