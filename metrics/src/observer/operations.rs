//! What the probe makes of operations, and of the rules' work.

use plugsync_runtime::Observation;
use plugsync_workspace_model::architecture::Masters;
use plugsync_workspace_model::{Master, NodeId, OperationId, Time};

use super::umpire::Judged;
use super::{Connector, Observer};
use crate::Sight;

impl Observer<'_> {
    #[inline(never)]
    pub(super) fn observe_rules(&mut self, now: Time, node: NodeId, connector: usize, observation: Observation<'_>) {
        let (counts, workspace) = (now >= self.warmup, node.workspace());
        let seat = if let Observation::Shown { caller, .. } = observation { self.seat(node, caller) } else { None };
        let Connector { truth, meters, servers, masters, server, replicas, umpire: Some(umpire), .. } =
            &mut self.connectors[connector]
        else {
            return;
        };
        let mut judged = None;
        match (observation, seat) {
            (Observation::Decided { turn, verdict, adopted, store }, _) => {
                let is_spread = *masters != Masters::Authority;
                match adopted {
                    Some(writes) if is_spread => truth.apply(writes, Master::first(node), now),
                    Some(writes) => truth.enact(turn, writes, now, drop),
                    None => drop(truth.replay(turn, store.view().tick(), now)),
                }
                judged = turn.decides().and_then(|id| umpire.decide(id, verdict));
                // A breach of safety is not excused by the warm-up.
                if verdict.is_ok() {
                    let world = if is_spread { truth.view() } else { store.view() };
                    meters.show(&Sight::Violations(umpire.new_violations(world)), server);
                }
            }
            (Observation::Evaluated { turn, is_guess }, _) => {
                let rollback = is_guess.then(|| umpire.rollback(workspace, turn)).flatten();
                let is_authority = workspace.index == *servers;
                let ledger = if is_authority { Some(server) } else { replicas.get_mut(&workspace) };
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
                    meters.show(&Sight::Feedback(now - started), &mut self.seats[seat].ledger);
                }
                judged = match number {
                    _ if !is_first => None,
                    Some(number) => umpire.show(OperationId { player: workspace, number }, seat, verdict),
                    None => Some(Judged { seat, shown: verdict, truth: verdict }),
                };
            }
            (Observation::Submitted(operation), _) => _ = umpire.submitted.insert(operation.id, now),
            (Observation::Settled { id, .. }, _) => {
                let submitted = umpire.submitted.remove(&id).filter(|_| counts);
                if let Some((submitted, ledger)) = submitted.zip(replicas.get_mut(&workspace)) {
                    meters.show(&Sight::Response(now - submitted), ledger);
                }
            }
            (Observation::Swapped { .. }, _) => umpire.restart(workspace),
            _ => {}
        }
        if let Some(Judged { seat, shown, truth }) = judged.filter(|_| counts) {
            meters.show(&Sight::Verdict { shown, truth }, &mut self.seats[seat].ledger);
        }
    }
}
