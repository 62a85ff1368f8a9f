//! The replication pipeline, through which every module sends states.
//!
//! ```text
//! changes ─▶ relevance ─▶ priority, within the link's rate ─▶ encode once ─▶ packets
//! ```
//!
//! | Stage | Part | Its state |
//! |---|---|---|
//! | Changes | `StateTable` | The states that are being sent, and the round in which each field last changed |
//! | Relevance | `Relevance`, `PeerFeed` | For each peer: the entities that it is owed, and what it has acknowledged of each |
//! | Priority | `SendQueue` | The order in which one peer's pending entities go, if not all of them fit |
//! | Encoding | `BatchEncoder` | This round's encodings, which peers with equal selections share |
//! | Packets | `PacketBuilder` | How many entities fit a datagram |
//!
//! A [`Publisher`] runs these stages for all peers, and a [`StateReceiver`] is the other end. A field is left out once the
//! peer has acknowledged its value, so a lost packet spoils no later one.
//!
//! Two counters stand for time. A *round* is any call of the publisher that may send, and never goes on the wire. A
//! *frame* numbers the states that may become baselines, and has at most one state of each entity.
//!
//! | Sender | Sends | A frame is |
//! |---|---|---|
//! | A follower | Packets, at each interval | An interval |
//! | [`MirrorSender`] | All changes, in a message of its module's own | A commit or a read that finds a change |
//! | [`MasterExchange`] | Movement between masters, at each interval | An interval |
//! | | Their other changes, in a message of the cluster's | A message |

mod acks;
mod batch_encoder;
mod byte_budget;
mod feed;
mod master_exchange;
mod messages;
mod mirror;
mod packets;
mod publisher;
mod receiver;
mod relevance;
mod send_queue;
mod state_table;
mod subscription;

pub use master_exchange::MasterExchange;
pub(crate) use messages::{MessageKind, Removal, take_masters};
pub(crate) use mirror::EyesTimer;
pub use mirror::{MirrorReceiver, MirrorSender};
pub(crate) use publisher::{Change, FlushScope, Publisher, RemovedEntity};
pub(crate) use receiver::StateReceiver;
pub use subscription::REST_AFTER;
