use std::fmt::Debug;

/// The value of a cluster's `balancer` attribute: it assigns zones to servers.
#[typetag::serde]
pub trait Balancer: Debug + Send + Sync {
    /// Changes the zones' servers, which are numbered from 0, the oldest first.
    ///
    /// This is called when a server joins or leaves, and about once a second. A zone that is left with no server gets
    /// the server that has the fewest zones.
    fn balance(&self, servers: usize, zones: &mut [Zone]);
}

/// One zone, as a balancer sees it.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Zone {
    /// Writes to the zone's entities and messages to its players per second, smoothed over the last few seconds.
    pub load: f64,
    /// The zone's servers. Several share its entities and players evenly. The list is empty at the start, or if the
    /// zone's server has gone.
    pub servers: Vec<usize>,
}
