//! A slice that several trees can hold.

use std::hash::{Hash, Hasher};
use std::ops::Deref;
use std::sync::Arc;

/// Two that share their memory are equal without a look at it, which is how a comparison passes over what a write
/// leaves alone.
#[derive(Debug, Clone)]
pub enum Shared<'a, T> {
    /// As it was parsed. An arena drops nothing, so only the parser may put values there: its values own nothing.
    Parsed(&'a [T]),
    /// Built or edited afterwards.
    Built(Arc<Vec<T>>),
}

impl<T> Shared<'_, T> {
    pub fn is_shared_with(&self, other: &Self) -> bool {
        std::ptr::eq::<[T]>(&**self, &**other)
    }
}

impl<T> Deref for Shared<'_, T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        match self {
            Self::Parsed(items) => items,
            Self::Built(items) => items,
        }
    }
}

impl<T> From<Vec<T>> for Shared<'_, T> {
    fn from(items: Vec<T>) -> Self {
        Self::Built(Arc::new(items))
    }
}

impl<T> FromIterator<T> for Shared<'_, T> {
    fn from_iter<I: IntoIterator<Item = T>>(items: I) -> Self {
        Vec::from_iter(items).into()
    }
}

impl<T: PartialEq> PartialEq for Shared<'_, T> {
    fn eq(&self, other: &Self) -> bool {
        self.is_shared_with(other) || **self == **other
    }
}

impl<T: Eq> Eq for Shared<'_, T> {}

impl<T: Hash> Hash for Shared<'_, T> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        (**self).hash(state);
    }
}

impl<T: Clone> Shared<'_, T> {
    /// Copies the slice first if another tree may hold it too.
    pub fn to_mut(&mut self) -> &mut Vec<T> {
        match self {
            Self::Built(items) => Arc::make_mut(items),
            Self::Parsed(items) => {
                *self = items.to_vec().into();
                self.to_mut()
            }
        }
    }
}
