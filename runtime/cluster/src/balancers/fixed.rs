use serde::{Deserialize, Serialize};

use crate::{Balancer, Zone};

/// Gives each server an equal run of zones, whatever their load. More servers than zones share them.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Fixed {}

#[typetag::serde]
impl Balancer for Fixed {
    fn balance(&self, servers: usize, zones: &mut [Zone]) {
        let count = zones.len();
        for (index, zone) in zones.iter_mut().enumerate() {
            let first = index * servers / count;
            zone.servers = (first..((index + 1) * servers / count).max(first + 1)).collect();
        }
    }
}
