//! One node of a plan, running. It has no socket, clock, thread or file: time is an argument, and messages and timers
//! are results. A driver only moves bytes and tells the time.

mod clock;
mod envelope;
mod fault;
mod link_budget;
mod node;
mod operation_run;
mod outbox;
mod placement;
mod played_actor;
mod probe;
mod registry;
mod session;

pub use fault::Fault;
pub use node::{Node, Visit};
pub use operation_run::{OperationRun, TurnRunner};
pub use outbox::{Outbox, Packet};
pub use placement::{
    contacts, empty_copy, first_state, outline_of, require_every_store, require_first_server, require_sole_authority,
};
pub use played_actor::{PlayedActor, Snapshot};
pub use plugsync_cccm::{Breakdown, Delivery, PeerEvent, ReplicaEvent};
pub use plugsync_cluster::Standing;
pub use probe::{Caller, Observation, Probe, Shifts, Source, WireTraffic};
pub use registry::Registry;
pub use session::{
    Applicant, AuditHook, Connection, Ending, FormerCluster, FormerServer, Gate, Hosting, Input, Joining, Limits,
    Notice, Output,
};
pub use session::{
    ChannelBinding, MAX_TIMERS_AT_ONCE, Pass, PeerFigures, Plays, Secret, Secrets, Session, ping_pause, stored_key,
};
pub use session::{MessageError, Recipient};
