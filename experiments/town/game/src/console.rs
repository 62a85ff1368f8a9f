//! The interface for a human player in the town: keys, commands and chat.

mod chat;
mod commands;
mod events;
mod wording;

use std::mem;

use plugsync_workspace_model::{Actor, DVec3, Keys, Outcome, StoreHandle, Ticket};

use crate::{Operation, Situation};
use chat::ChatQueue;
use commands::CommandAttempt;
use events::EventReporter;
use wording::reason_for_failure;

#[derive(Default)]
pub(crate) struct Console {
    /// The direction of the last `Steer` operation, and its ticket.
    steering: Option<(DVec3, Ticket<Outcome>)>,
    was_acting: bool,
    attempts: Vec<(Ticket<Outcome>, CommandAttempt)>,
    chat: ChatQueue,
    /// `None` before the first frame.
    reporter: Option<EventReporter>,
}

impl Console {
    pub(crate) fn run_frame(&mut self, actor: &Actor, store: StoreHandle, situation: &Situation<'_>, keys: Keys) {
        let reporter = self.reporter.get_or_insert_with(|| {
            actor.tell(wording::help(situation));
            EventReporter::new(situation)
        });
        for (ticket, attempt) in self.attempts.extract_if(.., |(ticket, _)| ticket.outcome().is_some()) {
            if let Some(reason) = ticket.outcome().and_then(reason_for_failure) {
                actor.tell(format!("{}: {}.", attempt.failure, attempt.objection.unwrap_or(reason)));
            } else {
                reporter.suppress(attempt.moved);
                if let Some(line) = attempt.success {
                    actor.tell(line);
                }
            }
        }
        let mut lines = reporter.chat(situation);
        // Hold back events while an operation is in flight, because its predicted effects may be rolled back.
        if self.attempts.is_empty() {
            lines.extend(reporter.events(situation));
        }
        for line in lines {
            actor.tell(line);
        }

        let is_refused = |ticket: &Ticket<Outcome>| ticket.outcome().is_some_and(|verdict| verdict.is_err());
        if self.steering.as_ref().is_none_or(|(way, ticket)| *way != keys.direction || is_refused(ticket)) {
            self.steering = Some((keys.direction, actor.submit(store, &Operation::Steer { way: keys.direction })));
        }
        if !mem::replace(&mut self.was_acting, keys.action) && keys.action {
            self.attempt(commands::pick_up(situation), actor, store);
        }
        // Take one line a frame, to stay within the rate limit on operations.
        if let Some(line) = actor.typed() {
            match line.trim().strip_prefix('/') {
                Some(command) => self.attempt(commands::parse_command(command, situation), actor, store),
                None => self.chat.add(&line),
            }
        }
        self.chat.send_next(actor, store);
    }

    fn attempt(&mut self, attempt: Result<CommandAttempt, String>, actor: &Actor, store: StoreHandle) {
        match attempt {
            Ok(attempt) => self.attempts.push((actor.submit(store, &attempt.operation), attempt)),
            Err(answer) => actor.tell(answer),
        }
    }
}
