use std::collections::VecDeque;
use std::sync::Arc;

use crate::{Instances, NodeId, View, WorkspaceId};

/// What the rules need of a store besides its entities.
#[derive(Debug, Clone)]
pub(super) struct RulesState {
    pub(super) authority: NodeId,
    /// Whether other nodes are masters too. The rules may then write any entity, and the caller must have each write
    /// committed by the right master.
    pub(super) is_shared: bool,
    /// The player whose client prediction this store is.
    pub(super) predicted_for: Option<WorkspaceId>,
    pub(super) instances: Option<Arc<Instances>>,
    /// How many ticks lag compensation may rewind.
    pub(super) rewind_ticks: usize,
    /// The world after each of the most recent steps, oldest first.
    pub(super) past: VecDeque<Arc<View>>,
}

impl Default for RulesState {
    fn default() -> Self {
        Self {
            authority: NodeId::from((0, 0, 0)),
            is_shared: false,
            predicted_for: None,
            instances: None,
            rewind_ticks: 0,
            past: VecDeque::new(),
        }
    }
}
