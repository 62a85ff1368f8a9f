use plugsync::cluster::{Balancer, Zone};
use serde::{Deserialize, Serialize};

/// Gives neighbouring zones to different servers, so that a crowd on the move is never all on one.
#[derive(Debug, Serialize, Deserialize)]
struct InTurn {}

#[typetag::serde]
impl Balancer for InTurn {
    fn balance(&self, servers: usize, zones: &mut [Zone]) {
        for (place, zone) in zones.iter_mut().enumerate() {
            zone.servers = vec![place % servers];
        }
    }
}
