//! What a sweep makes of an experiment. Without one, the grid has a single point.

use plugsync_links::Network;

use crate::experiment::Protocol;
use crate::study::Scheme;

/// Each path changes schemes, networks or the protocol, so the grid is kept as these three factors.
#[derive(Debug)]
pub(crate) struct Grid {
    /// In the order of the file.
    pub(crate) axes: Vec<Axis>,
    pub(crate) schemes: Vec<Variant<Scheme>>,
    pub(crate) networks: Vec<Variant<Network>>,
    pub(crate) protocols: Vec<Variant<Protocol>>,
}

/// A swept path.
#[derive(Debug)]
pub(crate) struct Axis {
    pub(crate) path: String,
    /// At least one.
    pub(crate) values: Vec<Label>,
}

/// How the output shows a swept value.
#[derive(Debug)]
pub(crate) struct Label {
    /// For the CSV files.
    pub(crate) full: String,
    /// For tables and plots.
    pub(crate) brief: String,
    pub(crate) number: Option<f64>,
}

/// For each axis, which of its values, or `None` where its path does not apply.
pub(crate) type Point = Vec<Option<usize>>;

/// A scheme, a network or the protocol, with one value for each swept path that it has.
#[derive(Debug, Clone)]
pub(crate) struct Variant<T> {
    /// The place of the scheme or network in the experiment's list.
    pub(crate) of: usize,
    pub(crate) point: Point,
    pub(crate) value: T,
}

/// One scheme on one network, at one point.
pub(crate) struct Case<'g> {
    pub(crate) scheme: &'g Variant<Scheme>,
    pub(crate) network: &'g Variant<Network>,
    pub(crate) protocol: Protocol,
    pub(crate) point: Point,
}

impl<T> Variant<T> {
    pub(crate) fn with<U>(&self, value: U) -> Variant<U> {
        Variant { of: self.of, point: self.point.clone(), value }
    }
}

impl Grid {
    /// By scheme, then by network, then by point.
    pub(crate) fn cases(&self) -> Vec<Case<'_>> {
        let mut cases = Vec::new();
        for scheme in &self.schemes {
            for network in &self.networks {
                for protocol in &self.protocols {
                    let value = |axis: usize| scheme.point[axis].or(network.point[axis]).or(protocol.point[axis]);
                    let point = (0..self.axes.len()).map(value).collect();
                    cases.push(Case { scheme, network, protocol: protocol.value, point });
                }
            }
        }
        cases.sort_by(|a, b| (a.scheme.of, a.network.of, &a.point).cmp(&(b.scheme.of, b.network.of, &b.point)));
        cases
    }

    /// Each axis's value at a point.
    pub(crate) fn labels(&self, point: &Point) -> impl Iterator<Item = Option<&Label>> {
        self.axes.iter().zip(point).map(|(axis, value)| axis.values.get((*value)?))
    }

    /// A point as the end of a phrase, such as `, at client.count=4`. It is empty if no path applies.
    pub(crate) fn describe(&self, point: &Point) -> String {
        let values = self.axes.iter().zip(self.labels(point));
        let values = values.filter_map(|(axis, label)| Some(format!("{}={}", axis.path, label?.brief)));
        values.reduce(|all, next| format!("{all}, {next}")).map_or(String::new(), |all| format!(", at {all}"))
    }

    /// The point at which every path has its first value.
    pub(crate) fn origin(&self) -> Point {
        vec![Some(0); self.axes.len()]
    }
}

/// Whether a point has the `held` value of each path that applies to it. A path that is not held may have any.
pub(crate) fn agrees(point: &Point, held: &Point) -> bool {
    point.iter().zip(held).all(|(value, held)| value.is_none() || held.is_none() || value == held)
}
