use std::fmt::Debug;

/// The value of a cluster's `balancer` attribute: it says which servers have which zones.
#[typetag::serde]
pub trait Balancer: Debug + Send + Sync {
    /// Changes the zones' servers, which are numbered from 0, the oldest first.
    ///
    /// It is called when a server comes or goes, and about once a second. A zone that it leaves with no server gets the
    /// one that has the fewest zones.
    fn balance(&self, servers: usize, zones: &mut [Zone]);
}

/// One zone, as a balancer sees it.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Zone {
    /// Writes to its entities and messages to its players in a second, smoothed over the last few.
    pub load: f64,
    /// Several share its entities and players evenly. There is none at the start, or if its server has gone.
    pub servers: Vec<usize>,
}
