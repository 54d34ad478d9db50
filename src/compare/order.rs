//! Whether a write takes a list further from git's order.

use super::align::{counts, in_same_order, key_class};
use super::expansion::Expansions;
use super::three_way::Sides;
use crate::schema::{Classes, Form, ListShape};

/// An entry that git does not declare counts too, unless it `is_exempt`: where it stands says what it means.
pub fn is_reordered(shape: &ListShape, lists: Sides<'_, '_>, is_exempt: impl Fn(&Form<'_>) -> bool) -> bool {
    let mut classes = Classes::default();
    if shape.ordered {
        let mut identity = |entry| key_class(&mut classes, shape, entry).unwrap_or_else(|| classes.of(entry));
        let [in_git, in_store, in_write] = lists.entries();
        let declared: Vec<_> = in_git.iter().map(&mut identity).collect();
        let last_declared = declared.iter().max().copied();
        let [stored, written] = [in_store, in_write].map(|entries| {
            let classed = entries.iter().map(|entry| (identity(entry), entry));
            classed
                .filter(|(class, entry)| Some(*class) <= last_declared || !is_exempt(entry))
                .map(|(class, _)| class)
                .collect()
        });
        return adds_disorder(&[declared, stored, written]);
    }
    let [Some(declared), Some(stored), Some(written)] = lists.entries().map(|entries| Expansions::of(shape, entries))
    else {
        return false;
    };
    let (in_git, in_store) = (declared.resolutions(), stored.resolutions());
    let breaks_reference = written.resolutions().iter().any(|(reference, resolves)| {
        in_git.get(reference).is_some_and(|wanted| wanted != resolves) && in_store.get(reference) != Some(resolves)
    });
    // Among entries of one name, and those that use it, every position counts.
    let [in_declared, in_stored, in_written] = lists.entries();
    let sides = [(in_declared, &declared), (in_stored, &stored), (in_written, &written)];
    breaks_reference
        || adds_disorder(&sides.map(|(entries, expansions)| {
            let involved = entries.iter().enumerate().filter(|(position, _)| expansions.involves_repeat(*position));
            involved.map(|(_, entry)| classes.of(entry)).collect()
        }))
}

fn adds_disorder([declared, stored, written]: &[Vec<usize>; 3]) -> bool {
    let (before, now) = (disorder(declared, stored), disorder(declared, written));
    now > before || (now == before && disorder(stored, written) > 0)
}

/// How many of the entries that both have would need to move.
fn disorder(one: &[usize], other: &[usize]) -> usize {
    let class_count = one.iter().chain(other).max().map_or(0, |highest| highest + 1);
    let shared: usize =
        counts(one, class_count).into_iter().zip(counts(other, class_count)).map(|(a, b)| a.min(b)).sum();
    shared.saturating_sub(in_same_order(one, other).len())
}
