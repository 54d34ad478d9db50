//! Whether a write takes a list further from git's order.

use super::align::{counts, in_same_order, key_class};
use super::expansion::Expansions;
use super::scope::Scope;
use super::three_way::Sides;
use crate::policy::Exemption;
use crate::schema::{Classes, Form, ListShape};

/// `has_zeros` says that the write adds or drops some within the entries.
pub fn is_reordered(shape: &ListShape, lists: Sides<'_, '_>, scope: &Scope<'_>, has_zeros: bool) -> bool {
    let is_known_by_content = shape.ordered && shape.keys().is_empty() && lists.entries()[2].iter().any(Form::is_map);
    if !is_known_by_content {
        return moves_entries(shape, lists, scope);
    }
    // A harmless edit must not make it another entry, and so hide that it moved. Yet a zero may also tell two apart.
    [false, true].into_iter().filter(|without_zeros| !without_zeros || has_zeros).any(|without_zeros| {
        let [declared, stored, written] =
            [lists.declared, lists.stored, lists.written].map(|list| Some(scope.essence(list?, without_zeros)));
        moves_entries(
            shape,
            Sides { declared: declared.as_ref(), stored: stored.as_ref(), written: written.as_ref() },
            scope,
        )
    })
}

/// An entry that git does not declare counts too, unless it is exempt: where it stands says what it means.
fn moves_entries(shape: &ListShape, lists: Sides<'_, '_>, scope: &Scope<'_>) -> bool {
    let is_exempt = |entry: &Form<'_>| {
        let scope = scope.entry(&[entry]);
        [Exemption::Ignore, Exemption::AllowAdded, Exemption::Allocated]
            .into_iter()
            .any(|exemption| scope.has(exemption))
    };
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
