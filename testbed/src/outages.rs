//! Processes that are paused or cut off, a disk that is away, and the events that wait for them.

use std::collections::BTreeMap;
use std::mem;

use plugsync_runtime::Delivery;

use crate::messages::Message;

/// Something that stops a process from taking part for a while, and that it survives.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Outage {
    /// It does not run. What it is sent waits for it.
    Paused,
    /// It runs, but reaches neither another process nor the disk. Its datagrams are lost.
    CutOff,
}

/// An event that has come due.
pub(crate) enum DueEvent {
    Tick { process: u32 },
    Arrival { message: Message, sender: u32, receiver: u32 },
    DiskDone { process: u32 },
}

#[derive(Default)]
pub(crate) struct Outages {
    of_processes: BTreeMap<u32, Outage>,
    pub(crate) is_disk_away: bool,
    held: Vec<DueEvent>,
}

impl Outages {
    pub(crate) fn set(&mut self, process: u32, outage: Option<Outage>) {
        match outage {
            Some(outage) => self.of_processes.insert(process, outage),
            None => self.of_processes.remove(&process),
        };
    }

    pub(crate) fn affects(&self, process: u32) -> bool {
        self.of_processes.contains_key(&process)
    }

    /// Returns an event that can happen now, and holds or drops any other.
    #[inline]
    pub(crate) fn pass(&mut self, event: DueEvent) -> Option<DueEvent> {
        if self.of_processes.is_empty() && !self.is_disk_away { Some(event) } else { self.pass_during_outage(event) }
    }

    #[cold]
    fn pass_during_outage(&mut self, event: DueEvent) -> Option<DueEvent> {
        let has = |process: &u32, outage| self.of_processes.get(process) == Some(&outage);
        let must_wait = match &event {
            DueEvent::Tick { process } => has(process, Outage::Paused),
            DueEvent::DiskDone { process } => self.is_disk_away || self.affects(*process),
            DueEvent::Arrival { message, sender, receiver } => {
                let is_cut = has(sender, Outage::CutOff) || has(receiver, Outage::CutOff);
                if is_cut && message.delivery == Delivery::Datagram {
                    return None;
                }
                is_cut || has(receiver, Outage::Paused)
            }
        };
        if must_wait {
            self.held.push(event);
            return None;
        }
        Some(event)
    }

    /// Takes the events that have waited, oldest first.
    pub(crate) fn take_held(&mut self) -> Vec<DueEvent> {
        mem::take(&mut self.held)
    }
}
