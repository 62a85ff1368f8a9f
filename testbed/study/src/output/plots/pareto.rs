//! The points that no other beats.

/// The places of the points that no other beats in one cost while at least matching it in the other, by rising first
/// cost. Points with the same costs are on the front together. No cost may be NaN.
pub(super) fn front(costs: &[[f64; 2]]) -> Vec<usize> {
    let mut order = Vec::from_iter(0..costs.len());
    order.sort_by(|a, b| costs[*a].partial_cmp(&costs[*b]).unwrap_or(std::cmp::Ordering::Equal));
    let mut front: Vec<usize> = Vec::new();
    for place in order {
        if front.last().is_none_or(|last| costs[place][1] < costs[*last][1] || costs[place] == costs[*last]) {
            front.push(place);
        }
    }
    front
}
