use std::fmt::Debug;

use plugsync_workspace_model::architecture::{SendingAttribute, Terms};
use plugsync_workspace_model::{PlugIn, Problem, Time};

use crate::follower::NewestState;
use crate::motion::TickSmoother;
use crate::operations::{OperationAuthority, OperationSender};
use crate::{Following, Replica, Seat, Tracks, Tunable};

/// Why the stock modules cannot take some attributes.
pub(crate) const READS_ARE_CURRENT: &str = "every read must show every write so far";
pub(crate) const PLAYERS_RUN_THE_RULES: &str = "players work out what operations do, and need the true values for that";

/// The obstacle for a module that sends only operations, after one exact snapshot. That leaves `deltas` nothing to do.
pub(crate) fn obstacle_to_replaying(attribute: SendingAttribute) -> Option<&'static str> {
    (attribute != SendingAttribute::Deltas).then_some("every copy runs every operation on the whole, exact world")
}

/// A scheme and its parameters: the value of a sync connector's `cccm` attribute.
#[typetag::serde]
pub trait Cccm: Debug + Send + Sync {
    /// Checks that the scheme can keep this store consistent. The error says what the store lacks.
    fn check(&self, _terms: &Terms) -> Result<(), Problem> {
        Ok(())
    }

    /// Whether each workspace gets a copy. If not, the authority has the only copy, and other workspaces call it
    /// remotely.
    fn replicates(&self) -> bool {
        true
    }

    /// The scheme's [`Follower`](crate::Follower), if it only follows. Such a scheme need implement nothing else, and
    /// other modules can wrap it.
    fn follower(&self, _terms: &Terms) -> Option<Tracks> {
        None
    }

    /// Whether the scheme supports a store whose type has rules. By default, only a follower does.
    fn takes_operations(&self, terms: &Terms) -> bool {
        self.follower(terms).is_some()
    }

    /// Whether the scheme sends every state through a [`Following`], which honours the connector's `deltas`,
    /// `quantize`, `visibility`, `budget` and `interest`. By default, only a follower does.
    fn sends_by_following(&self, terms: &Terms) -> bool {
        self.follower(terms).is_some()
    }

    /// Why the scheme cannot work with one of the connector's attributes, if it cannot. By default it takes them all if
    /// it [sends by following](Self::sends_by_following), and otherwise none.
    fn obstacle_to(&self, _attribute: SendingAttribute, terms: &Terms) -> Option<&'static str> {
        (!self.sends_by_following(terms)).then_some("it sends states in a way of its own")
    }

    /// Starts the scheme in front of one copy. By default the replica uses the scheme's follower or, if there is none,
    /// shows each state as it arrives.
    ///
    /// A scheme that does not replicate is still started away from the authority, but only to carry operations there.
    fn start(&self, terms: &Terms, seat: &Seat) -> Box<dyn Replica> {
        start_following(self, terms, seat)
    }

    /// Whether the scheme runs the rules on each copy and shows the result one tick at a time, so that `Smoothed` can
    /// wrap it.
    fn shows_whole_ticks(&self) -> bool {
        false
    }

    /// What the scheme promises. `plugsync conform` checks the promise.
    fn guarantee(&self) -> Guarantee {
        Guarantee::Converges
    }

    /// How long a shown entity may go on moving after its last update has arrived. `None` promises nothing.
    fn stops_within(&self, _terms: &Terms) -> Option<Time> {
        None
    }

    /// The parameters that are worth varying from their current values, by name. `plugsync tune` skips values that
    /// `check` rejects.
    fn tunables(&self) -> Vec<(&'static str, Tunable)> {
        Vec::new()
    }
}

/// Starts a module in front of one copy, and blends between its ticks if the rules ask for that.
pub fn start_replica(module: &dyn Cccm, terms: &Terms, seat: &Seat) -> Box<dyn Replica> {
    let replica = module.start(terms, seat);
    let blends = module.shows_whole_ticks() && terms.schema.rules().is_some_and(|rules| rules.blends());
    if blends { TickSmoother::wrap(replica, None, terms, seat) } else { replica }
}

/// The replica of a module that only follows. Under rules, it carries operations too.
pub(crate) fn start_following(module: &(impl Cccm + ?Sized), terms: &Terms, seat: &Seat) -> Box<dyn Replica> {
    let following = following_for(module, terms, seat);
    match terms.schema.rules() {
        None => Box::new(following),
        Some(rules) if seat.is_authority() => Box::new(OperationAuthority::new(rules, following)),
        Some(rules) => Box::new(OperationSender::new(rules, following)),
    }
}

/// The replica for a module's follower. If the module has none, the replica shows each state as it arrives.
pub(crate) fn following_for(module: &(impl Cccm + ?Sized), terms: &Terms, seat: &Seat) -> Following {
    Following::new(terms, seat, module.follower(terms).unwrap_or_else(|| Tracks::new(NewestState)))
}

/// Checks that a module which another module wraps is valid, and is a follower.
pub(crate) fn require_follower(module: &PlugIn<dyn Cccm>, terms: &Terms) -> Result<(), Problem> {
    module.check(terms)?;
    let message = format!("{} is no follower, so no other module can wrap it", module.typetag_name());
    module
        .follower(terms)
        .map(drop)
        .ok_or(Problem::new(message, "use it by itself, or name one such as `Interpolation`"))
}

/// Checks that the rules have no steps, so that the world changes only by operations.
pub(crate) fn require_no_steps(terms: &Terms, module: &str) -> Result<(), Problem> {
    if terms.schema.require_rules(module)?.steps() {
        let message =
            format!("the rules of `{}` step, and {module} has no node to run their steps", terms.schema.name());
        return Err(Problem::new(message, format!("make every change an operation, or replace {module}")));
    }
    Ok(())
}

/// What a scheme promises about the copies. For a store with rules, the reference is a serial run of the turns in the
/// authority's order.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Guarantee {
    /// Every read that completes equals the master's store.
    AlwaysEqual,
    /// Once writes stop, the copies become equal, and an entity that was left with no velocity is shown where it is.
    Converges,
    /// Calls and operations are answered, but the copies may end up in a state that no serial run leads to.
    Nothing,
}
