//! Sends a player's chat text, split into lines that are short enough for the rules.

use std::collections::VecDeque;

use plugsync_workspace_model::{Actor, Outcome, StoreHandle, Ticket};

use super::wording::reason_for_failure;
use crate::Operation;
use crate::limits::MAX_CHAT_CHARS;

const MAX_WAITING_LINES: usize = 64;

#[derive(Default)]
pub(super) struct ChatQueue {
    waiting: VecDeque<String>,
    /// Only one line is in flight at a time, because a character stores only its last few lines for others to read.
    in_flight: Option<(Ticket<Outcome>, String)>,
}

impl ChatQueue {
    /// Queues a text, split into lines at word boundaries where possible.
    pub(super) fn add(&mut self, text: &str) {
        let text = text.replace(char::is_control, " ");
        let mut rest = text.trim();
        while !rest.is_empty() {
            let end = match rest.char_indices().nth(MAX_CHAT_CHARS) {
                Some((limit, ' ')) => limit,
                Some((limit, _)) => rest[..limit].rfind(' ').unwrap_or(limit),
                None => rest.len(),
            };
            self.waiting.push_back(rest[..end].trim_end().into());
            rest = rest[end..].trim_start();
        }
    }

    pub(super) fn send_next(&mut self, actor: &Actor, store: StoreHandle) {
        for text in self.waiting.drain(self.waiting.len().min(MAX_WAITING_LINES)..) {
            actor.tell(format!("This was not said, as too many lines are waiting: {text}"));
        }
        if let Some((ticket, text)) = self.in_flight.take_if(|(ticket, _)| ticket.outcome().is_some())
            && let Some(reason) = ticket.outcome().and_then(reason_for_failure)
        {
            actor.tell(format!("This was not said, as {reason}: {text}"));
        }
        if self.in_flight.is_none()
            && let Some(text) = self.waiting.pop_front()
        {
            self.in_flight = Some((actor.submit(store, &Operation::Say { text: text.clone() }), text));
        }
    }
}
