//! What the probe makes of operations, and of the rules' work.

use plugsync_runtime::Observation;
use plugsync_workspace_model::architecture::Masters;
use plugsync_workspace_model::{NodeId, OperationId, Time};

use super::umpire::Judged;
use super::{Connector, Observer};
use crate::Sight;

impl Observer<'_> {
    #[inline(never)]
    pub(super) fn observe_rules(&mut self, now: Time, node: NodeId, connector: usize, observation: Observation<'_>) {
        let (counts, workspace) = (now >= self.warmup, node.workspace());
        if let Observation::Settled { id, .. } = observation {
            let connector = &mut self.connectors[connector];
            if let Some(wait) = connector.settle(id, now).filter(|_| counts && workspace.index != connector.servers) {
                connector.show_at(workspace, &Sight::Response(wait));
            }
            return;
        }
        let seat =
            if let Observation::Shown { caller, .. } = observation { self.reader_of(node, caller) } else { None };
        let Connector { truth, meters, servers, masters, server, replicas, umpire: Some(umpire), .. } =
            &mut self.connectors[connector]
        else {
            return;
        };
        let mut judged = None;
        match (observation, seat) {
            (Observation::Decided { turn, verdict, adopted, store, stamp }, _) => {
                let (is_spread, tick) = (*masters != Masters::Authority, store.view().tick());
                match adopted {
                    Some(writes) if is_spread => truth.adopt(turn, writes, (node, tick), now, stamp),
                    _ => truth.play(turn, adopted, tick, now, stamp),
                }
                judged = turn.decides().and_then(|id| umpire.decide(id, verdict));
                // A breach of safety is not excused by the warm-up.
                if verdict.is_ok() {
                    let world = if is_spread { truth.store().view() } else { store.view() };
                    meters.show(&Sight::Violations(umpire.new_violations(world)), server);
                }
            }
            (Observation::Evaluated { turn, is_guess }, _) => {
                let rollback = is_guess.then(|| umpire.rollback(workspace, turn)).flatten();
                let is_authority = workspace.index == *servers;
                let replica = replicas.get_mut(&workspace).map(|replica| &mut replica.ledger);
                let ledger = if is_authority { Some(server) } else { replica };
                let Some(ledger) = ledger else { return };
                if counts && umpire.is_evaluation(turn) {
                    meters.show(&Sight::Evaluation { is_authority }, ledger);
                }
                if let Some(ticks) = rollback.filter(|_| counts && !is_authority) {
                    meters.show(&Sight::Rollback { ticks }, ledger);
                }
            }
            (Observation::Shown { number, verdict, started, is_first, .. }, Some(seat)) => {
                if counts && verdict.is_ok() {
                    meters.show(&Sight::Feedback(now - started), &mut self.readers[seat].ledger);
                }
                judged = match number {
                    _ if !is_first => None,
                    Some(number) => umpire.show(OperationId { player: workspace, number }, seat, verdict),
                    None => Some(Judged { seat, shown: verdict, truth: verdict }),
                };
            }
            (Observation::Submitted(operation), _) => _ = umpire.submitted.insert(operation.id, now),
            (Observation::Swapped { .. }, _) => umpire.restart(workspace),
            _ => {}
        }
        if let Some(Judged { seat, shown, truth }) = judged.filter(|_| counts) {
            meters.show(&Sight::Verdict { shown, truth }, &mut self.readers[seat].ledger);
        }
    }
}
