//! Whether a write takes a list further from git's order.

use super::align::{counts, in_same_order, key_class};
use super::expansion::Expansions;
use super::three_way::Sides;
use crate::schema::{Classes, ListShape};

pub fn is_reordered(shape: &ListShape, lists: Sides<'_, '_>) -> bool {
    let mut classes = Classes::default();
    if shape.ordered {
        let mut identity = |entry| key_class(&mut classes, shape, entry).unwrap_or_else(|| classes.of(entry));
        return adds_disorder(&lists.entries().map(|entries| entries.iter().map(&mut identity).collect()));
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
    let now = disorder(declared, written);
    if now == 0 {
        return false;
    }
    let before = disorder(declared, stored);
    now > before || (now == before && disorder(stored, written) > 0)
}

/// How many of the entries that both have would need to move.
fn disorder(one: &[usize], other: &[usize]) -> usize {
    let class_count = one.iter().chain(other).max().map_or(0, |highest| highest + 1);
    let shared: usize =
        counts(one, class_count).into_iter().zip(counts(other, class_count)).map(|(a, b)| a.min(b)).sum();
    shared.saturating_sub(in_same_order(one, other).len())
}
