//! The sessions behind one handle: a player's, a server's, or both.

use std::sync::Arc;

use plugsync_runtime::{
    Delivery, Ending, Joining, MessageError, Notice, Pass, Plays, Recipient, Secret, Secrets, Session,
};
use plugsync_workspace_model::{Assets, Problem, Time, Writes};

use crate::options::random_secret;
use crate::participant::Frame;
use crate::transport::{MemoryNetwork, Transport};
use crate::{Backend, Error, Job, Options, driver};

/// Whether a hosting process also plays.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum HostRole {
    Player,
    Dedicated,
}

pub(crate) struct Client {
    /// The session whose world the handle shows. It is declared first, so that it says goodbye before the server does.
    pub(crate) main: Box<dyn Backend>,
    /// The server, if `main` is the hosting player.
    own_server: Option<Box<dyn Backend>>,
    pub(crate) secret: Secret,
    pub(crate) invite: Option<String>,
    has_ended: bool,
}

impl Client {
    pub(crate) fn of(main: Box<dyn Backend>, secret: Secret) -> Self {
        Self { main, own_server: None, secret, invite: None, has_ended: false }
    }

    pub(crate) fn offline() -> Self {
        struct NoSession;

        impl Backend for NoSession {
            fn run(&mut self, _: Job) {}
        }

        Self { has_ended: true, ..Self::of(Box::new(NoSession), Secret::default()) }
    }

    pub(crate) fn host(
        transport: impl Transport,
        (architecture, max_players): (&str, usize),
        role: HostRole,
        options: &Options,
    ) -> Result<Self, Error> {
        let plan = Arc::new(options.read_plan(architecture)?);
        let secrets = Secrets { players: options.secret.map_or_else(random_secret, Ok)?, servers: random_secret()? };
        let credentials = format!("{:032x}", u128::from_le_bytes(random_secret()?));
        let (hosting, known_plan) = (options.hosting(max_players, credentials.clone()), Arc::clone(&plan));
        let local = MemoryNetwork::default();
        let transport = Box::new((transport, local.listen()));
        let server = driver::start(move || Session::host(plan, secrets, hosting, Time::ZERO), transport)?;
        if role == HostRole::Dedicated {
            return Ok(Self::of(server, secrets.players));
        }
        let mut joining = joining(options)?;
        (joining.credentials, joining.wire_seed) = (credentials, known_plan.architecture().wire_seed());
        // The hosting player cannot drop, and a guest may have been given a clone of the same options.
        joining.player_key = None;
        joining.known_plans.push(known_plan);
        Ok(Self { own_server: Some(server), ..Self::join_as(local.connect(), secrets.players, joining)? })
    }

    pub(crate) fn join(transport: impl Transport, secret: Secret, options: &Options) -> Result<Self, Error> {
        Self::join_as(transport, secret, joining(options)?)
    }

    fn join_as(transport: impl Transport, secret: Secret, joining: Joining) -> Result<Self, Error> {
        let pass = Pass { secret, party: random_secret()? };
        let main = driver::start(move || Ok(Session::join(pass, joining, Time::ZERO)), Box::new(transport))?;
        Ok(Self::of(main, secret))
    }

    /// The frame has no notice after the first `Ended`, and later frames are empty.
    pub(crate) fn frame(&mut self, inputs: Vec<Vec<u8>>, writes: Vec<Writes>) -> Frame {
        if self.has_ended {
            return Frame::default();
        }
        let panicked = || Notice::Ended(Ending::Failed("the game's own code has panicked".into()));
        let frame = self.main.call(move |participant, driver| participant.frame(inputs, writes, driver));
        let mut frame = frame.unwrap_or_else(|| Frame { notices: vec![panicked()], ..Frame::default() });
        if let Some(server) = &mut self.own_server {
            let notices = server.call(|_, driver| driver.take_notices()).unwrap_or_else(|| vec![panicked()]);
            let is_news = |it: &Notice| matches!(it, Notice::Message { to: Recipient::Server, .. } | Notice::Ended(_));
            frame.notices.splice(..0, notices.into_iter().filter(is_news));
        }
        if let Some(last) = frame.notices.iter().position(|notice| matches!(notice, Notice::Ended(_))) {
            frame.notices.truncate(last + 1);
            self.has_ended = true;
        }
        frame
    }

    /// Ends the game here, as the last frame's notice would have.
    pub(crate) fn end(&mut self) {
        self.has_ended = true;
        self.main.call(|_, driver| {
            driver.call(|session, now, probe| session.handle_observed(now, plugsync_runtime::Input::Leave, probe))
        });
    }

    pub(crate) fn send(&mut self, to: Recipient, delivery: Delivery, bytes: Vec<u8>) -> Result<(), MessageError> {
        let send = move |session: &mut Session, now| session.send_message(now, to, delivery, &bytes);
        let sent = self.main.call(move |_, driver| driver.call(|session, now, _| send(session, now)));
        sent.flatten().unwrap_or(Err(MessageError::NotRunning))
    }

    /// Changes the module of the first sync connector.
    pub(crate) fn set_module(&mut self, module: &str) -> Result<(), Error> {
        let module = module.to_owned();
        let ended = || Error::from(Problem::new("the game has ended", "host a new one"));
        let server = self.own_server.as_mut().unwrap_or(&mut self.main);
        let evolved = server.call(move |_, driver| {
            driver.call(|session, now, probe| {
                let plan = Arc::clone(session.seat().ok_or_else(ended)?.1);
                let connector = &plan.architecture().syncs.first().ok_or_else(ended)?.terms.name;
                Ok(session.evolve_observed(now, &plan.with_module(connector, &module, None)?, probe)?)
            })
        });
        evolved.flatten().unwrap_or_else(|| Err(ended()))
    }
}

fn joining(options: &Options) -> Result<Joining, Error> {
    let mut joining = Joining::default();
    (joining.plays, joining.player_key) = (Plays::FirstActor, Some(options.key()?));
    joining.credentials.clone_from(&options.credentials);
    joining.assets = options.with_definition(Assets::none());
    Ok(joining)
}
