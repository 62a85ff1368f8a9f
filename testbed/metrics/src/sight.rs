//! The events that metrics count, and their topics.

use plugsync_workspace_model::{DVec3, Entity, EntityId, Run, Tick, Time, Verdict, View};

use crate::figures::FigureSums;
use crate::totals::Totals;

/// An event that a metric can count.
#[derive(Debug, Clone, Copy)]
#[non_exhaustive]
pub enum Sight<'a> {
    /// A read completed.
    Frame(&'a Frame<'a>),
    /// A read completed, with the figures of the reader's own entities. Only a metric of [`Topic::OwnFrame`] gets this.
    OwnFrame(&'a Frame<'a>),
    /// Frames were due and no read completed, so the last read stayed on the screen.
    Freeze(&'a Freeze),
    /// A message or a timer moved a shown entity by this distance, which is above the warp threshold.
    Warp(f64),
    /// A message or a timer moved one of the reader's own entities by this distance, which is above the warp threshold.
    OwnWarp(f64),
    /// A frame shows that an entity has warped since the last frame. Several corrections count as one warp.
    WarpShown {
        /// Whether the entity is one of the reader's own.
        is_own: bool,
    },
    /// The reader lacks a change of this age, which is the greatest so far.
    Stale(Time),
    /// A write or an operation has been answered, or never will be. This is reported during the warm-up too.
    Answer {
        /// Whether the answer came within 10 s.
        is_in_time: bool,
    },
    /// A player's part in the trial is over. This is reported once for each player, when the trial ends.
    Departure {
        /// Whether the player lost the connection at any time, the warm-up included.
        was_disconnected: bool,
    },
    /// How well what a reader was shown matches the delayed truth. This is reported when the reader leaves or the trial
    /// ends, and only to a metric of [`Topic::Lag`].
    Lag {
        /// The delay that gives the best match, or `None` if nothing moved.
        lag: Option<Time>,
        /// The mean distance that remains at that delay.
        error: f64,
        /// How many entity-frames the match represents.
        entity_frames: usize,
    },
    /// A replica's link has carried UDP packets. The figures are this connector's share.
    Wire {
        /// Their length, with all headers.
        bytes: f64,
        /// Their number.
        packets: f64,
    },
    /// Packets were offered to the queue of a replica's link.
    Queued {
        /// How many packets were offered, by all connectors.
        packets: u64,
        /// How many of them found the queue full.
        overflowed: u64,
    },
    /// A player's operation has changed an entity's velocity abruptly, as a kick does. Only a metric of
    /// [`Topic::Reaction`] gets this.
    Reaction {
        /// The entity, as it truly is.
        entity: Entity<'a>,
        /// The time from the player's input until that player's screen showed the change.
        delay: Time,
    },
    /// A sender has served its peers for one interval.
    Flushed {
        /// How many updates were due.
        due: usize,
        /// How many of them had to wait, because a link had no room.
        deferred: usize,
    },
    /// A write took this long to show in the writer's own store, or an operation in a frame of its sender.
    Feedback(Time),
    /// An operation took this long to get its final verdict back to its workspace.
    Response(Time),
    /// Interest management examined this many tiles, entities and cells of the map.
    Search(u64),
    /// A message went to or from a replica.
    Traffic {
        /// Its encoded length.
        bytes: usize,
        /// How many entities' states it carried.
        states: usize,
    },
    /// A message of this length went to or from a server. A message between two servers is reported twice, and
    /// twice more if the host relays it.
    ServerTraffic(usize),
    /// This many entities and players changed masters.
    HandOvers(usize),
    /// A transaction wrote or removed this many entities on the server's disk.
    Saving(usize),
    /// After a restart, an entity is this far from where it was at the crash.
    Setback(f64),
    /// After a restart, this many entities have been lost, have come back, or differ in more than their movement.
    Losses(usize),
    /// A read waited this long.
    Stall(Time),
    /// An operation has been both shown and decided.
    Verdict {
        /// What its sender was first shown.
        shown: Verdict,
        /// What the authority decided.
        truth: Verdict,
    },
    /// The rules were run for an operation, a step or a departure.
    Evaluation {
        /// Whether the rules ran at the authority.
        is_authority: bool,
    },
    /// A replica went back to predict again.
    Rollback {
        /// How many ticks it went back.
        ticks: Tick,
    },
    /// A turn added this many violations of the invariants to the authority's copy. This is reported during the warm-up
    /// too.
    Violations(usize),
    /// The totals of the most frequent sights, which stock metrics take in place of those sights.
    #[doc(hidden)]
    Totals(&'a Totals),
}

/// The kinds of [`Sight`].
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
#[expect(missing_docs, reason = "each is named after its sight")]
pub enum Topic {
    /// Frames and freezes.
    Frame,
    OwnFrame,
    /// Warps of others' entities, and of the reader's own.
    Warp,
    Stale,
    /// Answers, and departures.
    Answer,
    Lag,
    /// Packets on the wire and in its queue, and the updates that wait for it.
    Wire,
    /// Feedback and responses.
    Feedback,
    /// Searches, hand-overs, the servers' traffic, and their disks.
    Servers,
    Traffic,
    Stall,
    Verdict,
    /// Evaluations, rollbacks and violations.
    Rules,
    /// Reactions.
    Reaction,
    #[doc(hidden)]
    Totals,
}

impl Topic {
    pub(crate) const ALL: [Self; 15] = [
        Self::Frame,
        Self::OwnFrame,
        Self::Warp,
        Self::Stale,
        Self::Answer,
        Self::Lag,
        Self::Wire,
        Self::Feedback,
        Self::Servers,
        Self::Traffic,
        Self::Stall,
        Self::Verdict,
        Self::Rules,
        Self::Reaction,
        Self::Totals,
    ];

    /// Whether a metric gets the topic's sights only if it names the topic.
    pub(crate) fn is_on_request(self) -> bool {
        matches!(self, Self::OwnFrame | Self::Lag | Self::Reaction | Self::Totals)
    }
}

impl Sight<'_> {
    #[inline(always)]
    pub(crate) fn topic(&self) -> Topic {
        match self {
            Self::Frame(_) | Self::Freeze(_) => Topic::Frame,
            Self::OwnFrame(_) => Topic::OwnFrame,
            Self::Warp(_) | Self::OwnWarp(_) | Self::WarpShown { .. } => Topic::Warp,
            Self::Stale(_) => Topic::Stale,
            Self::Answer { .. } | Self::Departure { .. } => Topic::Answer,
            Self::Lag { .. } => Topic::Lag,
            Self::Wire { .. } | Self::Queued { .. } | Self::Flushed { .. } => Topic::Wire,
            Self::Feedback(_) | Self::Response(_) => Topic::Feedback,
            Self::Search(_) | Self::ServerTraffic(_) | Self::HandOvers(_) => Topic::Servers,
            Self::Saving(_) | Self::Setback(_) | Self::Losses(_) => Topic::Servers,
            Self::Traffic { .. } => Topic::Traffic,
            Self::Stall(_) => Topic::Stall,
            Self::Verdict { .. } => Topic::Verdict,
            Self::Evaluation { .. } | Self::Rollback { .. } | Self::Violations(_) => Topic::Rules,
            Self::Reaction { .. } => Topic::Reaction,
            Self::Totals(_) => Topic::Totals,
        }
    }
}

/// Frames in which nothing on the screen moved, because no read completed. All figures but `frames` are for one frame.
#[derive(Debug, Clone, Copy)]
#[non_exhaustive]
pub struct Freeze {
    /// How many frames.
    pub frames: u64,
    /// How many entities stood still.
    pub entities: usize,
    /// The sum of the squared lengths of their true steps.
    pub slips_squared: f64,
    /// How many of those steps were above the warp threshold.
    pub jumps: usize,
}

/// A completed read, compared with the truth. It counts the entities that other workspaces own or, in
/// [`Sight::OwnFrame`], the reader's own.
///
/// Each list has an item for each entity that is shown and also exists. For a type without a position, the figures are
/// zeros.
#[derive(Debug, Clone, Copy)]
#[non_exhaustive]
pub struct Frame<'a> {
    /// When the read completed.
    pub now: Time,
    /// How long after the reader's last frame that was.
    pub elapsed: Time,
    /// The entities.
    pub ids: &'a [EntityId],
    /// Where each entity is shown.
    pub shown: &'a [DVec3],
    /// Where each entity truly is.
    pub truth: &'a [DVec3],
    /// The distance between each entity's shown and true positions.
    pub errors: &'a [f64],
    /// How far each entity was shown to move since the reader's last frame.
    pub steps: &'a [f64],
    /// Each entity's squared slip: the squared length of the difference between its shown step and the step of its
    /// true, continuous motion. It is 0 for a teleport.
    pub slips_squared: &'a [f64],
    /// How many of the entities were also in the last frame. The others have a step and a slip of zero.
    pub continuing: usize,
    /// How many entities are shown but do not exist, or exist but are not shown. With interest management, only the
    /// entities that the player can really see have to be shown.
    pub missing: usize,
    /// How many entities have to be shown, plus those that are shown but do not exist.
    pub due: usize,
    /// The experiment's `warp_threshold`, widened by a millionth for rounding.
    pub warp_threshold: f64,
    pub(crate) sums: FigureSums,
    pub(crate) views: (&'a View, &'a View),
    /// Maps rows of the shown view to rows of the true view.
    pub(crate) runs: &'a [Run],
    /// The rows of the shown view, and of the true view, whose entities the other view lacks.
    pub(crate) unmatched_rows: (&'a [usize], &'a [usize]),
}

impl<'a> Frame<'a> {
    /// All the fields of each entity: as shown, and as they truly are.
    pub fn entities(&self) -> impl Iterator<Item = (Entity<'a>, Entity<'a>)> {
        let (shown, truth) = self.views;
        let rows = self.runs.iter().flat_map(|run| run.sources().zip(run.rows()));
        rows.map(move |(shown_row, true_row)| (shown.entity(shown_row), truth.entity(true_row)))
    }

    /// The entities that are shown, though they do not exist.
    pub fn only_shown(&self) -> impl Iterator<Item = Entity<'a>> {
        self.unmatched_rows.0.iter().map(|row| self.views.0.entity(*row))
    }

    /// The entities that should be shown, and are not.
    pub fn only_true(&self) -> impl Iterator<Item = Entity<'a>> {
        self.unmatched_rows.1.iter().map(|row| self.views.1.entity(*row))
    }
}
