//! Turns observations of operations and of the rules' evaluations into sights.

use plugsync_runtime::Observation;
use plugsync_workspace_model::architecture::Masters;
use plugsync_workspace_model::{NodeId, OperationId, Time};

use super::reactions::{next_velocities, velocities};
use super::rules_tracker::VerdictPair;
use super::{ConnectorObserver, Observer};
use crate::Sight;

impl Observer<'_> {
    #[inline(never)]
    pub(super) fn observe_rules(&mut self, now: Time, node: NodeId, connector: usize, observation: Observation<'_>) {
        let (is_past_warmup, workspace) = (now >= self.warmup, node.workspace());
        if let Observation::Settled { id, .. } = observation {
            let connector = &mut self.connectors[connector];
            if let Some(wait) =
                connector.settle(id, now).filter(|_| is_past_warmup && workspace.index != connector.servers)
            {
                connector.record_at(workspace, &Sight::Response(wait));
            }
            return;
        }
        let reader =
            if let Observation::Shown { caller, .. } = observation { self.reader_of(node, caller) } else { None };
        let ConnectorObserver {
            truth,
            metric_set,
            servers,
            masters,
            server,
            replicas,
            reactions,
            rules_tracker: Some(rules_tracker),
            ..
        } = &mut self.connectors[connector]
        else {
            return;
        };
        let mut verdicts = None;
        match (observation, reader) {
            (Observation::Decided { turn, verdict, adopted, store, stamp }, _) => {
                let (has_several_masters, tick) = (*masters != Masters::Authority, store.view().tick());
                let without =
                    reactions.as_ref().filter(|_| turn.decides().is_some()).map(|_| next_velocities(truth.store()));
                match adopted {
                    Some(writes) if has_several_masters => truth.adopt(turn, writes, (node, tick), now, stamp),
                    _ => truth.play(turn, adopted, tick, now, stamp),
                }
                if let (Some(reactions), Some(id), Some(without)) = (reactions, turn.decides(), without) {
                    reactions.on_decided(id, [velocities(truth.store()), without, next_velocities(truth.store())]);
                }
                verdicts = turn.decides().and_then(|id| rules_tracker.decide(id, verdict));
                // A broken invariant counts even during the warm-up.
                if verdict.is_ok() {
                    let world = if has_several_masters { truth.store().view() } else { store.view() };
                    metric_set.record(&Sight::Violations(rules_tracker.new_violations(world)), server);
                }
            }
            (Observation::Evaluated { turn, is_guess }, _) => {
                let rollback = is_guess.then(|| rules_tracker.rollback(workspace, turn)).flatten();
                let is_authority = workspace.index == *servers;
                let replica = replicas.get_mut(&workspace).map(|replica| &mut replica.tallies);
                let tallies = if is_authority { Some(server) } else { replica };
                let Some(tallies) = tallies else { return };
                if is_past_warmup && rules_tracker.is_evaluation(turn) {
                    metric_set.record(&Sight::Evaluation { is_authority }, tallies);
                }
                if let Some(ticks) = rollback.filter(|_| is_past_warmup && !is_authority) {
                    metric_set.record(&Sight::Rollback { ticks }, tallies);
                }
            }
            (Observation::Shown { number, verdict, started, is_first, .. }, Some(reader)) => {
                if is_past_warmup && verdict.is_ok() {
                    metric_set.record(&Sight::Feedback(now - started), &mut self.readers[reader].tallies);
                }
                verdicts = match number {
                    _ if !is_first => None,
                    Some(number) => rules_tracker.show(OperationId { player: workspace, number }, reader, verdict),
                    None => Some(VerdictPair { reader, shown: verdict, truth: verdict }),
                };
            }
            (Observation::Submitted(operation), _) => {
                rules_tracker.submitted.insert(operation.id, now);
                if let Some(reactions) = reactions {
                    reactions.on_submitted(operation.id, now);
                }
            }
            (Observation::InputWaited(waited), _) if let Some(reactions) = reactions => reactions.next_wait = waited,
            (Observation::Swapped { .. }, _) => rules_tracker.restart(workspace),
            _ => {}
        }
        if let Some(VerdictPair { reader, shown, truth }) = verdicts.filter(|_| is_past_warmup) {
            metric_set.record(&Sight::Verdict { shown, truth }, &mut self.readers[reader].tallies);
        }
    }
}
