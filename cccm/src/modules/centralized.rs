use plugsync_workspace_model::Time;
use plugsync_workspace_model::architecture::Terms;
use serde::{Deserialize, Serialize};

use crate::wire::Malformed;
use crate::{Answer, Call, CallId, Cccm, Context, Incoming, PeerEvent, Replica, Seat};

/// The hint for no replication: one copy, at the authority, and each remote call takes a round trip.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Centralized {}

#[typetag::serde]
impl Cccm for Centralized {
    fn replicates(&self) -> bool {
        false
    }

    fn start(&self, _: &Terms, _: &Seat) -> Box<dyn Replica> {
        Box::new(SoleCopy)
    }

    fn stops_within(&self, _: &Terms) -> Option<Time> {
        Some(Time::ZERO)
    }
}

/// The keeper of a store that has no other copy: centralized, or on no sync connector at all.
#[derive(Debug, Clone, Copy)]
pub struct SoleCopy;

impl Replica for SoleCopy {
    fn call(&mut self, _: CallId, call: Call<'_>, cx: &mut Context<'_>) -> Answer {
        Answer::Now(match call {
            Call::Read => Ok(()),
            Call::Write { writer, writes } => cx.commit(writer, writes),
        })
    }

    fn receive(&mut self, _: Incoming<'_>, _: &mut Context<'_>) -> Result<(), Malformed> {
        Err(Malformed("an update for a store that has only one copy"))
    }

    fn peer(&mut self, event: PeerEvent, cx: &mut Context<'_>) {
        if let PeerEvent::Left(peer) = event {
            let despawns = cx.inherit_from(peer.workspace());
            let removed = cx.commit(peer.workspace(), &despawns);
            debug_assert!(removed.is_ok());
        }
    }
}
