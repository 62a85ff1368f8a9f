//! The protocol of the modules that send only operations. Every copy runs the rules.
//!
//! - A player stamps each operation with a tick, and at every tick *seals* those before: no more will come for them.
//! - The authority passes each operation on as it arrives, with its final tick. That is the stamped one, unless late.
//! - It *confirms* a tick once everyone has sealed it, and sends a checksum of the world that this leads to.
//! - A copy's store holds only confirmed ticks. What it shows may run ahead, on the guess that nobody else has acted.

mod forecast;
mod keeper;
mod player;
mod stage;

use plugsync_workspace_model::architecture::Terms;
use plugsync_workspace_model::{NodeId, Positive, Problem, Store, Tick, Time, Turn};
use serde::{Deserialize, Serialize};

use crate::operations::{MOST_TICKS_AT_ONCE, Schedule, Slot};
use crate::{Context, Replica, Seat, SoleCopy, Timer};
use keeper::Keeper;
use player::Player;

/// Both fire at every tick, in this order. Kept apart, a correction can be told from an ordinary step.
const CORRECT: Timer = Timer(0);
const ADVANCE: Timer = Timer(1);

/// A copy that has fallen behind runs up to this many ticks in the time of one.
const FASTEST: Tick = 8;

/// What tells these modules apart.
#[derive(Clone, Copy)]
pub(crate) struct Ticked {
    /// How many ticks after it is submitted an operation runs.
    pub(crate) input_delay: Tick,
    /// How many ticks past what it knows a copy may show.
    pub(crate) max_ticks: Tick,
    /// How long the authority waits for a player's seal.
    pub(crate) timeout: Time,
    /// Whether players also tell each other directly.
    pub(crate) is_direct: bool,
}

impl Ticked {
    pub(crate) fn check(terms: &Terms, module: &str, input_delay: Tick, timeout_ms: Positive) -> Result<(), Problem> {
        terms.schema.require_rules(module)?;
        let longest = Self::ticks_in(terms, Time::from_secs(2.0));
        Problem::unless_within("input_delay", input_delay, 0..=longest)?;
        Problem::unless_within("timeout_ms", timeout_ms.get(), 1.0..=60_000.0)
    }

    /// A length of time, to the nearest tick.
    pub(crate) fn ticks_in(terms: &Terms, time: Time) -> Tick {
        terms.schema.rules().map_or(0, |rules| (time.secs() / rules.period().secs()).round() as Tick)
    }

    pub(crate) fn start(self, terms: &Terms, seat: &Seat) -> Box<dyn Replica> {
        let ticked = Self { max_ticks: self.max_ticks.min(MOST_TICKS_AT_ONCE), ..self };
        match terms.schema.rules() {
            None => Box::new(SoleCopy::default()),
            Some(rules) if seat.is_authority() => Box::new(Keeper::new(ticked, rules)),
            Some(rules) => Box::new(Player::new(ticked, rules)),
        }
    }
}

/// An item of the channel from the authority.
#[derive(Serialize, Deserialize)]
enum Item {
    /// Followed by that many past worlds, and then the present one.
    Snapshot(usize),
    Turn(Slot, Turn),
    /// Another player, to be told directly, has come or gone.
    Fellow(NodeId, bool),
}

/// What comes before those items.
#[derive(Clone, Copy, Serialize, Deserialize)]
struct Confirmed {
    tick: Tick,
    /// Of the world just after the step to that tick.
    checksum: u64,
}

impl Confirmed {
    fn of(store: &Store) -> Self {
        Self { tick: store.view().tick(), checksum: store.checksum() }
    }
}

/// Plays the turns of the store's tick, and steps to the next.
fn play_tick(schedule: &mut Schedule, cx: &mut Context<'_>) {
    let tick = cx.store().view().tick();
    while let Some(first) = schedule.first_entry().filter(|first| first.key().0 <= tick) {
        cx.play(&first.remove());
    }
    cx.play(&Turn::Step(tick + 1));
}
