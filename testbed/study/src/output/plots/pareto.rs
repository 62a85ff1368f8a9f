//! The Pareto front of points with two costs.

/// The indices of the points that no other point dominates, sorted by rising first cost. A point dominates another if
/// it is lower in one cost and no higher in the other, so equal points are on the front together. No cost may be NaN.
pub(super) fn front(costs: &[[f64; 2]]) -> Vec<usize> {
    let mut order = Vec::from_iter(0..costs.len());
    order.sort_by(|a, b| costs[*a].partial_cmp(&costs[*b]).unwrap_or(std::cmp::Ordering::Equal));
    let mut front: Vec<usize> = Vec::new();
    for index in order {
        if front.last().is_none_or(|last| costs[index][1] < costs[*last][1] || costs[index] == costs[*last]) {
            front.push(index);
        }
    }
    front
}
