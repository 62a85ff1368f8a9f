//! Order statistics that the readers and their callers share.

/// The value below which `share` of the values lie, by linear interpolation. `None` if there are no values.
pub fn quantile(values: impl Iterator<Item = f64>, share: f64) -> Option<f64> {
    let mut values = Vec::from_iter(values);
    let rank = values.len().checked_sub(1)? as f64 * share.clamp(0.0, 1.0);
    let (_, &mut below, above) = values.select_nth_unstable_by(rank as usize, f64::total_cmp);
    let next = above.iter().copied().reduce(f64::min).unwrap_or(below);
    Some(below + (next - below) * rank.fract())
}

/// The first item at which the running sum of weights reaches half of the total. For sorted items, it is the weighted
/// median.
pub fn at_half_weight<T>(items: &[T], weight: impl Fn(&T) -> f64) -> Option<&T> {
    let (whole, mut covered) = (items.iter().map(&weight).sum::<f64>(), 0.0);
    items.iter().find(|item| {
        covered += weight(item);
        2.0 * covered >= whole
    })
}
