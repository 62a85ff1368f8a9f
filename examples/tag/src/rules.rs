//! Players take turns at being "it", and score by catching another player. None of this code knows which module is in
//! use.

use plugsync::live::{Game, GameError, Snapshot};
use plugsync::model::{DVec3, EntityId, WorkspaceId, Writes};

/// The bots' `area` in `tag.ron`.
pub const FIELD: DVec3 = DVec3::new(720.0, 420.0, 0.0);
pub const RADIUS: f64 = 16.0;
const SPEED: f64 = 220.0;
const CHASING_SPEED: f64 = 270.0;
const TURN_S: f64 = 15.0;

/// Who is "it", and for how many more seconds. The clock is shared, so all players agree without a message.
pub fn turn(game: &Game) -> Option<(WorkspaceId, f64)> {
    let (seconds, players) = (game.now().secs(), game.players().count());
    let chaser = game.players().nth(((seconds / TURN_S) as usize).checked_rem(players)?)?;
    Some((chaser, (TURN_S - seconds % TURN_S).ceil()))
}

/// This player's runner, as the keys have moved it. The store may show those moves later.
pub struct Runner {
    pub id: EntityId,
    pub position: DVec3,
    score: i64,
}

impl Runner {
    pub fn spawn(game: &mut Game, player: WorkspaceId) -> Result<Self, GameError> {
        let position = FIELD * DVec3::new(0.2 + 0.6 * f64::from(player.instance % 2), 0.5, 0.0);
        let mut writes = Writes::new();
        let id = game.spawn(&mut writes)?;
        writes.teleport(id, position);
        game.write("runners", &mut writes)?;
        Ok(Self { id, position, score: 0 })
    }

    pub fn run(&mut self, game: &mut Game, runners: &Snapshot, heading: DVec3, seconds: f64) -> Result<(), GameError> {
        let is_chaser = turn(game).is_some_and(|(chaser, _)| chaser == self.id.owner());
        let (from, speed) = (self.position, if is_chaser { CHASING_SPEED } else { SPEED });
        self.position = (from + heading * speed * seconds).clamp(DVec3::ZERO, FIELD);
        let mut writes = Writes::new();
        writes.move_to(self.id, self.position, (self.position - from) / seconds.max(f64::EPSILON));

        // The chaser's screen decides, and a catch sends the chaser to the farthest corner.
        let mut others = runners.entities().filter(|other| other.id() != self.id);
        let has_caught = is_chaser && others.any(|other| other.position().distance(self.position) < 2.0 * RADIUS);
        if let Some(score) = runners.schema().field("score").filter(|_| has_caught) {
            self.score += 1;
            self.position = DVec3::select(self.position.cmplt(FIELD / 2.0), FIELD, DVec3::ZERO);
            writes.set(self.id, score, self.score);
            writes.teleport(self.id, self.position);
        }
        game.write("runners", &mut writes)?;
        Ok(())
    }
}
