//! The host's current plan, and its encodings for clients.

use std::collections::BTreeMap;
use std::sync::Arc;

use plugsync_refinery::{Plan, RoleId};
use plugsync_workspace_model::Problem;
use plugsync_workspace_model::architecture::ComponentId;

use super::slots::Slot;
use crate::session::plan_transfer::{EncodedPlan, PlanText};

pub(super) struct CurrentPlan {
    plan: Arc<Plan>,
    /// How many plans there were before this one.
    number: usize,
    /// By a client's role and played actor.
    texts: BTreeMap<(RoleId, Option<ComponentId>), PlanText>,
}

impl CurrentPlan {
    pub(super) fn new(plan: Arc<Plan>) -> Self {
        Self { plan, number: 0, texts: BTreeMap::new() }
    }

    pub(super) fn get(&self) -> &Arc<Plan> {
        &self.plan
    }

    /// Changes to the modules, rules and behaviours of `next`.
    pub(super) fn evolve(&mut self, next: &Plan) -> Result<(), Problem> {
        self.plan = Arc::new(self.plan.followed_by(next.architecture().clone())?);
        self.number += 1;
        self.texts.clear();
        Ok(())
    }

    pub(super) fn encoded_for(&mut self, Slot { node, plays }: Slot) -> EncodedPlan<'_> {
        let text =
            self.texts.entry((RoleId::of(node), plays)).or_insert_with(|| PlanText::new(&self.plan, node, plays));
        text.encoded(self.number, &self.plan)
    }
}
