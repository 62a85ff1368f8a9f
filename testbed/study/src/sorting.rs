//! Stable sorts that share one compiled copy of the algorithm.
//!
//! The standard library compiles its whole sort again for each element type and closure. This crate has dozens of sorts,
//! none of them in a hot loop, so they sort indices through a `dyn` comparison instead, which builds much faster.

use std::cmp::Ordering;

/// Like [`slice::sort_by`].
pub(crate) fn sort_by<T>(items: &mut [T], compare: impl Fn(&T, &T) -> Ordering) {
    let order = sorted_indices(items.len(), &|a, b| compare(&items[a], &items[b]));
    permute(order, &mut |a, b| items.swap(a, b));
}

/// Like [`slice::sort_by_cached_key`].
pub(crate) fn sort_by_key<T, K: Ord>(items: &mut [T], key: impl Fn(&T) -> K) {
    let keys = Vec::from_iter(items.iter().map(key));
    let order = sorted_indices(keys.len(), &|a, b| keys[a].cmp(&keys[b]));
    permute(order, &mut |a, b| items.swap(a, b));
}

/// Groups the items that have equal keys. The groups are sorted by key, and each keeps its items in their order.
pub(crate) fn group_by_key<T: Clone, K: Ord>(mut items: Vec<T>, key: impl Fn(&T) -> K) -> Vec<Vec<T>> {
    sort_by_key(&mut items, &key);
    items.chunk_by(|a, b| key(a) == key(b)).map(<[T]>::to_vec).collect()
}

fn sorted_indices(count: usize, compare: &dyn Fn(usize, usize) -> Ordering) -> Vec<usize> {
    let mut order = Vec::from_iter(0..count);
    order.sort_by(|a, b| compare(*a, *b));
    order
}

/// Moves the item at `order[index]` to each `index`, one cycle of the permutation at a time.
fn permute(mut order: Vec<usize>, swap: &mut dyn FnMut(usize, usize)) {
    for start in 0..order.len() {
        let mut index = start;
        loop {
            // An index that maps to itself marks an item that is in place.
            let source = std::mem::replace(&mut order[index], index);
            if source == start {
                break;
            }
            swap(index, source);
            index = source;
        }
    }
}
