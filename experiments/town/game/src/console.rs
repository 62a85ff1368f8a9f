//! A person's side of the town: keys, commands and chat.

mod commands;
mod news;
mod speech;
mod wording;

use std::mem;

use plugsync_workspace_model::{Actor, CallError, DVec3, Keys, Outcome, StoreHandle, Ticket, Verdict};

use crate::{Operation, Situation};
use commands::Attempt;
use news::News;
use speech::Speech;

#[derive(Default)]
pub(crate) struct Console {
    /// What was last steered, and the ticket for that.
    steering: Option<(DVec3, Ticket<Outcome>)>,
    was_acting: bool,
    attempts: Vec<(Ticket<Outcome>, Attempt)>,
    speech: Speech,
    /// `None` before the first frame.
    news: Option<News>,
}

impl Console {
    pub(crate) fn attend(&mut self, actor: &Actor, store: StoreHandle, situation: &Situation<'_>, keys: Keys) {
        let news = self.news.get_or_insert_with(|| {
            actor.tell(wording::help(situation));
            News::new(situation)
        });
        for (ticket, attempt) in self.attempts.extract_if(.., |(ticket, _)| ticket.outcome().is_some()) {
            if let Some(reason) = ticket.outcome().and_then(reason_for_failure) {
                actor.tell(format!("{}: {}.", attempt.failure, attempt.objection.unwrap_or(reason)));
            } else {
                news.leave_out(attempt.moved);
                if let Some(line) = attempt.success {
                    actor.tell(line);
                }
            }
        }
        let mut lines = news.chat(situation);
        // What an undecided operation has changed is only a prediction, and may be taken back.
        if self.attempts.is_empty() {
            lines.extend(news.events(situation));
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
        // One line in a frame keeps within the pace that the rules allow.
        if let Some(line) = actor.typed() {
            match line.trim().strip_prefix('/') {
                Some(command) => self.attempt(commands::obey(command, situation), actor, store),
                None => self.speech.add(&line),
            }
        }
        self.speech.say_next(actor, store);
    }

    fn attempt(&mut self, attempt: Result<Attempt, String>, actor: &Actor, store: StoreHandle) {
        match attempt {
            Ok(attempt) => self.attempts.push((actor.submit(store, &attempt.operation), attempt)),
            Err(answer) => actor.tell(answer),
        }
    }
}

/// What a verdict alone says of why an operation failed, if it did.
fn reason_for_failure(verdict: Verdict) -> Option<String> {
    match verdict {
        Ok(Outcome::Done | Outcome::Won(_)) => None,
        Ok(Outcome::Lost) => Some("somebody else was quicker, or has moved away".into()),
        Err(CallError::Refused) => Some("the rules did not allow it when it reached the server".into()),
        Err(error) => Some(error.to_string()),
    }
}
