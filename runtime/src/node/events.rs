//! The work that a node's parts queue for later, so that no replica or actor is ever re-entered.

mod timers;

use std::collections::VecDeque;

use plugsync_cccm::{CallId, VerdictHistory};
use plugsync_workspace_model::{CallError, Time};

use super::verdict::ReplicaVerdict;
use crate::Fault;
use timers::TimerQueue;
pub(super) use timers::Wakeup;

/// The result of a read or a write.
pub(super) type CallOutcome = Result<(), CallError>;

/// A replica's answer to a call, which the caller has not been given yet.
pub(super) struct CallAnswer {
    /// The index of the replica's copy on this node.
    pub(super) copy: usize,
    pub(super) call: CallId,
    pub(super) outcome: CallOutcome,
}

#[derive(Default)]
pub(super) struct EventQueues {
    timers: TimerQueue,
    answers: VecDeque<CallAnswer>,
    verdicts: VecDeque<ReplicaVerdict>,
    /// The copy whose own entities have just come back. One event concerns one copy.
    adoption: Option<usize>,
    /// The first fault since the driver's current call began.
    fault: Option<Fault>,
}

impl EventQueues {
    /// Whether nothing but timers is queued.
    #[inline]
    pub(super) fn is_idle(&self) -> bool {
        self.answers.is_empty() && self.verdicts.is_empty() && self.adoption.is_none() && self.fault.is_none()
    }

    #[inline]
    pub(super) fn set_timer(&mut self, at: Time, wakeup: Wakeup) {
        if !self.timers.set(at, wakeup) {
            self.report_fault(Fault::TooManyTimers);
        }
    }

    pub(super) fn cancel_timers(&mut self, is_cancelled: impl Fn(Wakeup) -> bool) {
        self.timers.cancel(is_cancelled);
    }

    #[inline]
    pub(super) fn next_timer(&self) -> Option<Time> {
        self.timers.next()
    }

    #[inline]
    pub(super) fn pop_due_timer(&mut self, now: Time) -> Option<Wakeup> {
        self.timers.pop_due(now)
    }

    #[inline]
    pub(super) fn push_answer(&mut self, answer: CallAnswer) {
        self.answers.push_back(answer);
    }

    #[inline]
    pub(super) fn pop_answer(&mut self) -> Option<CallAnswer> {
        self.answers.pop_front()
    }

    #[inline]
    pub(super) fn push_verdict(&mut self, verdict: ReplicaVerdict) {
        self.verdicts.push_back(verdict);
    }

    /// Queues a history's verdicts as final, oldest first. The last of them is on the operation `decided - 1`.
    pub(super) fn push_verdict_history(&mut self, copy: usize, (decided, verdicts): VerdictHistory) {
        let newest_first = Vec::from_iter((0..decided).rev().zip(verdicts.into_iter().rev()));
        for (number, verdict) in newest_first.into_iter().rev() {
            self.push_verdict(ReplicaVerdict { copy, number, verdict, is_final: true });
        }
    }

    #[inline]
    pub(super) fn pop_verdict(&mut self) -> Option<ReplicaVerdict> {
        self.verdicts.pop_front()
    }

    pub(super) fn push_adoption(&mut self, copy: usize) {
        self.adoption = Some(copy);
    }

    pub(super) fn take_adoption(&mut self) -> Option<usize> {
        self.adoption.take()
    }

    /// Keeps a fault for the driver, unless an earlier one is already waiting.
    #[cold]
    pub(super) fn report_fault(&mut self, fault: Fault) {
        self.fault.get_or_insert(fault);
    }

    #[inline]
    pub(super) fn take_fault(&mut self) -> Option<Fault> {
        self.fault.take()
    }
}
