//! The event loop: it runs the processes on one virtual clock, and carries out their outputs.

use std::collections::{BTreeMap, VecDeque};
use std::rc::Rc;

use plugsync_links::Direction;
use plugsync_persistence::DiskJob;
use plugsync_runtime::{
    Connection, Delivery, Ending, Input, MAX_TIMERS_AT_ONCE, Notice, Output, Probe, Session, WireTraffic,
};
use plugsync_workspace_model::{NodeId, Time};

use crate::disk::VirtualDisk;
use crate::error::TrialError;
use crate::event_queue::{Event, EventQueue};
use crate::messages::Message;
use crate::outages::{DueEvent, Outage, Outages};
use crate::process::Process;
use crate::router::Router;
use crate::topology::Topology;
use crate::true_time::TrueTime;

/// More events than this at one instant are taken for an endless loop.
const MAX_EVENTS_AT_ONCE: usize = 50_000_000;

pub(crate) struct EventLoop<'p> {
    pub(crate) topology: Topology,
    pub(crate) probe: Option<&'p mut dyn Probe>,
    pub(crate) disk: VirtualDisk,
    /// Each node's notices that have not been taken, if they are kept.
    pub(crate) notices: Option<BTreeMap<NodeId, Vec<Notice>>>,
    now: Time,
    processes: Vec<Process>,
    process_of: BTreeMap<NodeId, u32>,
    router: Router,
    outages: Outages,
    events: EventQueue,
    /// Processes that have handled an input, and whose outputs have not been carried out yet.
    unflushed: VecDeque<u32>,
}

impl<'p> EventLoop<'p> {
    pub(crate) fn new(topology: Topology, probe: Option<&'p mut dyn Probe>, now: Time) -> Self {
        Self {
            topology,
            probe,
            disk: VirtualDisk::default(),
            notices: None,
            now,
            processes: Vec::new(),
            process_of: BTreeMap::new(),
            router: Router::default(),
            outages: Outages::default(),
            events: EventQueue::default(),
            unflushed: VecDeque::new(),
        }
    }

    /// Forgets every process and message, and sets the clock. Only the disk stays as it is.
    pub(crate) fn reset(&mut self, now: Time) {
        self.now = now;
        self.processes.clear();
        self.process_of.clear();
        self.router = Router::default();
        self.outages = Outages::default();
        self.events = EventQueue::default();
    }

    pub(crate) fn now(&self) -> Time {
        self.now
    }

    /// A node's process, if it has ever been started.
    pub(crate) fn process(&self, id: NodeId) -> Option<&Process> {
        Some(&self.processes[*self.process_of.get(&id)? as usize])
    }

    pub(crate) fn processes(&self) -> impl Iterator<Item = &Process> {
        self.processes.iter()
    }

    pub(crate) fn sessions_mut(&mut self) -> impl Iterator<Item = &mut Session> {
        self.processes.iter_mut().filter_map(|process| process.session.as_deref_mut())
    }

    /// Starts a process. Unless it is the host, it connects to the host or to its gateway, and is to start at `start`.
    pub(crate) fn spawn(&mut self, id: NodeId, session: Session, start: Time) -> Result<(), TrialError> {
        let index = self.processes.len() as u32;
        self.process_of.insert(id, index);
        let clock = self.topology.clock(id);
        self.processes.push(Process { id, session: Some(Box::new(session)), has_left: false, clock, tick: None });
        self.router.add_process(id, &self.topology);
        if let Some(server) = self.server_of(id) {
            let connection = self.router.connect(self.now, [index, server], start, &self.topology);
            for end in [server, index] {
                self.handle(end, Input::Opened(Connection(connection.into())));
            }
            self.unflushed.push_back(server);
        }
        self.flush(index)
    }

    /// The process that a client connects to. A player whose gateway has stopped takes another.
    fn server_of(&self, client: NodeId) -> Option<u32> {
        let usual = self.process_of.get(&self.topology.server_of(client)).filter(|_| client != self.topology.host());
        let Some(gateway) = self.topology.gateway(client) else { return usual.copied() };
        let others = self.process_of.iter().filter(|(id, _)| id.workspace().index == gateway.workspace().index);
        let mut gateways = usual.into_iter().chain(others.map(|(_, index)| index)).copied();
        gateways.find(|index| self.processes[*index as usize].session.is_some())
    }

    /// Calls the host's session, if it is running, and carries out what results.
    pub(crate) fn with_host<T>(
        &mut self,
        call: impl FnOnce(&mut Session, Time, Option<&mut (dyn Probe + '_)>) -> T,
    ) -> Result<Option<T>, TrialError> {
        self.with_session(self.topology.host(), call)
    }

    /// Calls a node's session with its local time, if it is running, and carries out what results.
    pub(crate) fn with_session<T>(
        &mut self,
        node: NodeId,
        call: impl FnOnce(&mut Session, Time, Option<&mut (dyn Probe + '_)>) -> T,
    ) -> Result<Option<T>, TrialError> {
        let Some(index) = self.process_of.get(&node).copied() else { return Ok(None) };
        let (now, Process { session, clock, .. }) = (self.now, &mut self.processes[index as usize]);
        let result = session.as_deref_mut().map(|session| match (*clock, self.probe.as_deref_mut()) {
            (Some(clock), Some(probe)) => call(session, clock.reading(now), Some(&mut TrueTime { now, probe })),
            (clock, probe) => call(session, clock.map_or(now, |clock| clock.reading(now)), probe),
        });
        self.flush(index).map(|()| result)
    }

    /// Kills a process. What it has sent still arrives, and nobody is told.
    pub(crate) fn kill(&mut self, id: NodeId) {
        let Some(index) = self.process_of.get(&id).copied() else { return };
        self.processes[index as usize].has_left = true;
        self.stop(index);
        self.disk.lose_pending_jobs(index);
        self.router.stop_sending(self.now, index, &mut self.events);
    }

    /// Has a running process leave the game. For a dead one, the transports of its peers report that it is gone.
    pub(crate) fn shut_down(&mut self, id: NodeId) -> Result<(), TrialError> {
        let Some(index) = self.process_of.get(&id).copied() else { return Ok(()) };
        self.processes[index as usize].has_left = true;
        if self.processes[index as usize].session.is_some() {
            self.handle(index, Input::Leave);
            return self.flush(index);
        }
        for (connection, peer) in self.router.peers_of(index) {
            self.handle(peer, Input::Closed(Connection(connection.into()), "its connection has broken"));
            self.flush(peer)?;
        }
        Ok(())
    }

    /// Starts or ends a process's outage.
    pub(crate) fn set_outage(&mut self, id: NodeId, outage: Option<Outage>) -> Result<(), TrialError> {
        if let Some(index) = self.process_of.get(&id) {
            self.outages.set(*index, outage);
        }
        self.retry_held_events()
    }

    pub(crate) fn set_disk_away(&mut self, is_away: bool) -> Result<(), TrialError> {
        self.outages.is_disk_away = is_away;
        self.retry_held_events()
    }

    fn retry_held_events(&mut self) -> Result<(), TrialError> {
        self.outages.take_held().into_iter().try_for_each(|event| self.run_event(event))
    }

    /// Gives every connection the links of the present topology.
    pub(crate) fn refresh_links(&mut self) {
        self.router.refresh_links(self.now, &self.topology, &mut self.events);
    }

    /// Tells the probe what each client's link has carried since the last call.
    pub(crate) fn report_traffic(&mut self) {
        if let Some(probe) = self.probe.as_deref_mut() {
            self.router.report_traffic(self.now, probe, &mut self.events);
        }
    }

    pub(crate) fn take_traffic(&mut self) -> Vec<([NodeId; 2], WireTraffic)> {
        self.router.take_traffic(self.now, &mut self.events)
    }

    /// Lets everything happen that is due before `end`.
    pub(crate) fn run_until(&mut self, end: Time) -> Result<(), TrialError> {
        let mut at_once = 0;
        while let Some((now, event)) = self.events.pop_before(end) {
            at_once = if now == self.now { at_once + 1 } else { 0 };
            if at_once > MAX_EVENTS_AT_ONCE {
                return Err(TrialError::Frozen(now));
            }
            self.now = now;
            match event {
                Event::Tick { process } => {
                    if self.processes[process as usize].tick.take_if(|tick| *tick == now).is_some() {
                        self.run_event(DueEvent::Tick { process })?;
                        // A session that still has a timer due has just fired as many as it does at once.
                        if self.processes[process as usize].tick == Some(now) {
                            at_once += MAX_TIMERS_AT_ONCE;
                        }
                    }
                }
                Event::Message { slot } => {
                    if let Some(message) = self.router.advance(now, slot, &mut self.events) {
                        let (sender, receiver) = (self.router.sender(&message), self.router.receiver(&message));
                        self.run_event(DueEvent::Arrival { message, sender, receiver })?;
                    }
                }
                Event::Timeout { connection } => {
                    self.router.transport.handle_timeout(now, connection, &mut self.events)
                }
                Event::DiskDone { process } => self.run_event(DueEvent::DiskDone { process })?,
            }
        }
        self.now = self.now.max(end);
        Ok(())
    }

    /// Runs an event, unless an outage holds it back.
    #[inline(always)]
    fn run_event(&mut self, event: DueEvent) -> Result<(), TrialError> {
        let process = match self.outages.pass(event) {
            None => return Ok(()),
            Some(DueEvent::Tick { process }) => {
                self.handle(process, Input::Tick);
                process
            }
            Some(DueEvent::Arrival { message, .. }) => self.deliver(message),
            Some(DueEvent::DiskDone { process }) => {
                self.finish_disk_job(process);
                process
            }
        };
        self.flush(process)
    }

    #[inline(always)]
    fn handle(&mut self, process: u32, input: Input<'_>) {
        self.processes[process as usize].handle(self.now, input, self.probe.as_deref_mut());
    }

    /// Hands a message to its receiver, and returns the receiver.
    #[inline]
    fn deliver(&mut self, message: Message) -> u32 {
        let receiver = self.router.receiver(&message);
        self.handle(receiver, self.router.input(&message));
        if let Some(bytes) = message.bytes {
            self.router.transport.messages.recycle(bytes);
        }
        receiver
    }

    /// Carries out a process's outputs, and those of every process that they reach at once. Schedules their next ticks.
    #[inline(always)]
    fn flush(&mut self, mut index: u32) -> Result<(), TrialError> {
        loop {
            if self.processes[index as usize].session.as_ref().is_some_and(|session| session.has_outputs()) {
                self.carry_out_outputs(index)?;
            }
            let process = &mut self.processes[index as usize];
            if let Some(next) = process.next_tick(self.now).filter(|next| process.tick.is_none_or(|tick| *next < tick))
            {
                process.tick = Some(next);
                self.events.schedule(next, Event::Tick { process: index });
            }
            match self.unflushed.pop_front() {
                Some(next) => index = next,
                None => return Ok(()),
            }
        }
    }

    fn start_disk_job(&mut self, process: u32, job: DiskJob) {
        let latency = self.topology.deployment(self.processes[process as usize].id).disk;
        self.disk.start(process, job);
        self.events.schedule(self.now + latency, Event::DiskDone { process });
    }

    fn finish_disk_job(&mut self, process: u32) {
        match self.disk.finish(process) {
            Some(DiskJob::Write(_)) => self.handle(process, Input::Saved(Ok(()))),
            Some(DiskJob::ReadBack(read)) => match self.disk.saved.read_back(&read) {
                Some(entities) => self.handle(process, Input::ReadBack(read.store, &entities)),
                None => self.handle(process, Input::Saved(Err("a store that was never saved has been read"))),
            },
            None => {}
        }
    }

    fn carry_out_outputs(&mut self, index: u32) -> Result<(), TrialError> {
        let Some(mut session) = self.processes[index as usize].session.take() else { return Ok(()) };
        let mut last_sent: Option<Rc<Vec<u8>>> = None;
        let mut is_admitted = false;
        let mut refusal = None;
        let mut dials = Vec::new();
        session.take_outputs(|output| match output {
            Output::Send(Connection(connection), delivery, bytes) => {
                last_sent.take_if(|last| last[..] != *bytes);
                let bytes = Rc::clone(last_sent.get_or_insert_with(|| self.router.transport.messages.copy(bytes)));
                self.send(index, connection as u32, delivery, Some(bytes));
            }
            Output::Close(Connection(connection)) => self.send(index, connection as u32, Delivery::Reliable, None),
            Output::Direct(to, bytes) => self.send_direct(index, to, bytes),
            Output::Dial(server, _) => dials.push(server),
            Output::Save(records) => self.start_disk_job(index, DiskJob::Write(records)),
            Output::ReadBack(read) => self.start_disk_job(index, DiskJob::ReadBack(read)),
            Output::Notice(Notice::Seated(_)) => is_admitted = true,
            // A crash or an outage while a client joins is part of the trial, and no refusal.
            Output::Notice(Notice::Parted { node: None, why, is_for_message: true, .. }) => refusal = Some(why),
            Output::Notice(notice) if let Some(notices) = &mut self.notices => {
                notices.entry(self.processes[index as usize].id).or_default().push(notice);
            }
            _ => {}
        });
        if is_admitted && session.listen("") {
            self.unflushed.push_back(index);
        }
        let at = self.now;
        if let Some(why) = refusal {
            return Err(TrialError::Unfit(at, format!("a client cannot join: {why}")));
        }
        match (session.protocol_error(), session.ending()) {
            (_, Some(Ending::Fault(fault))) => return Err(TrialError::Node { at, fault: fault.clone() }),
            (Some(malformed), _) => return Err(TrialError::Node { at, fault: malformed.into() }),
            (None, Some(ending)) => {
                let is_up = |host: &u32| !self.processes[*host as usize].has_left && !self.outages.affects(*host);
                let is_final = self.process_of.get(&self.topology.host()).is_some_and(is_up);
                let process = &mut self.processes[index as usize];
                process.has_left |= is_final;
                if let Some(probe) = self.probe.as_mut().filter(|_| !ending.is_orderly()) {
                    probe.disconnected(at, process.id.workspace(), is_final);
                }
                self.stop(index);
            }
            (None, None) => self.processes[index as usize].session = Some(session),
        }
        for server in dials {
            self.dial(index, server);
        }
        if self.router.transport.is_flooded() { Err(TrialError::Flooded(at)) } else { Ok(()) }
    }

    /// Opens a direct link. If the server is dead, the dial gets no answer.
    fn dial(&mut self, dialer: u32, server: NodeId) {
        let Some(&listener) = self.process_of.get(&server) else { return };
        let connection = self.router.link(self.now, [dialer, listener], &self.topology);
        self.handle(dialer, Input::Dialed(server, Connection(connection.into())));
        for end in [listener, dialer] {
            self.handle(end, Input::Opened(Connection(connection.into())));
            self.unflushed.push_back(end);
        }
    }

    #[inline]
    fn send(&mut self, sender: u32, connection: u32, delivery: Delivery, bytes: Option<Rc<Vec<u8>>>) {
        if let Some(frame) = self.router.send(self.now, (sender, connection), delivery, bytes, &mut self.events) {
            self.deliver_handshake(frame);
        }
    }

    #[cold]
    fn deliver_handshake(&mut self, frame: Message) {
        let (connection, direction) = (frame.connection, frame.direction);
        let receiver = self.deliver(frame);
        self.unflushed.push_back(receiver);
        let is_last = self.router.is_link(connection) || self.processes[receiver as usize].node().is_some();
        if direction == Direction::Down && is_last {
            self.router.end_handshake(connection);
        }
    }

    fn send_direct(&mut self, sender: u32, to: NodeId, bytes: &[u8]) {
        let running = self.process_of.get(&to).filter(|it| self.processes[**it as usize].session.is_some());
        let Some(&receiver) = running else { return };
        let connection = self.router.direct(self.now, sender, receiver, &self.topology);
        let bytes = self.router.transport.messages.copy(bytes);
        self.send(sender, connection, Delivery::Datagram, Some(bytes));
    }

    fn stop(&mut self, index: u32) {
        self.processes[index as usize].session = None;
        self.router.close_all(self.now, index, self.probe.as_deref_mut(), &mut self.events);
    }
}
