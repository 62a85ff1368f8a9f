//! A city of walkers, after the demonstration of SEMMO. Each move is an operation, and no two walkers may overlap.

#[rustfmt::skip]
mod generated;
mod stroller;

use plugsync_workspace_model::{Assets, Count, DVec3, Entity, EntityId, Footprint, Logic, Outcome, Positive};
use plugsync_workspace_model::{Problem, Rulebook, Rules, Schema, View, WorkspaceId, World};
use serde::{Deserialize, Serialize};

use generated::walker::Fields;

/// The length of a block, which is also the longest distance of one move.
const BLOCK: f64 = 80.0;
/// Two walkers overlap if they are closer than this.
const MIN_DISTANCE: f64 = 8.0;
const DOORS_PER_BLOCK: u64 = 4;
/// In a crowded city, an entering walker takes the best free door after comparing this many.
const MAX_DOORS_COMPARED: usize = 64;
const HEADINGS: [DVec3; 4] = [DVec3::X, DVec3::Y, DVec3::NEG_X, DVec3::NEG_Y];

/// A square grid of streets. A walker stops at each corner, and turns back from the city's edge and from other walkers.
#[derive(Debug, Serialize, Deserialize)]
#[serde(default)]
struct Manhattan {
    tick_hz: Positive,
    /// The number of blocks along each side.
    blocks: Count<1000>,
}

impl Default for Manhattan {
    fn default() -> Self {
        Self { tick_hz: Positive::clamped(20.0), blocks: Count::clamped(6) }
    }
}

#[typetag::serde]
impl Rules for Manhattan {
    fn prepare(&self, schema: &Schema, _: &mut Assets) -> Result<Rulebook, Problem> {
        let fields = Fields::bind(schema, "Manhattan")?;
        Rulebook::new(CityLogic { blocks: self.blocks.get().into(), fields }, self.tick_hz)
    }
}

#[derive(Serialize, Deserialize)]
enum CityOperation {
    Enter,
    Walk {
        walker: EntityId,
        distance: f32,
        /// Quarter turns to the left, if the walker stands at a corner.
        turn: u8,
        /// The other walkers to check for collisions. The rules see no others, under any module.
        near: Vec<EntityId>,
    },
    /// Enters at a door within a range of block columns, given as the first column and the number of columns.
    EnterDistrict([u32; 2]),
}

struct CityLogic {
    blocks: u64,
    fields: Fields,
}

impl CityLogic {
    /// The doors (spawn points) along the east-west streets, in the order in which a player tries them.
    fn doors(&self, player: WorkspaceId, [first, columns]: [u64; 2]) -> impl Iterator<Item = DVec3> {
        // A prime, so that players with consecutive numbers are spread over the city.
        const STRIDE: u64 = 1009;
        let first = first.min(self.blocks - 1);
        let in_a_street = columns.clamp(1, self.blocks - first) * DOORS_PER_BLOCK;
        let count = in_a_street * (self.blocks + 1);
        (0..count).map(move |tried| {
            let door = (u64::from(player.instance) * STRIDE + tried) % count;
            let east = first as f64 + (door % in_a_street) as f64 / DOORS_PER_BLOCK as f64;
            DVec3::new(east, (door / in_a_street) as f64, 0.0) * BLOCK
        })
    }

    /// Whether a walker appears to have just entered: it stands at a door and faces east.
    fn is_in_doorway(&self, walker: Entity<'_>) -> bool {
        let DVec3 { x, y, .. } = walker.position();
        x % (BLOCK / DOORS_PER_BLOCK as f64) == 0.0 && y % BLOCK == 0.0 && self.fields.heading.get(walker) == 0
    }

    /// Chooses the first door that is a block away from every moving walker, or else the door with the most room.
    /// Returns `None` if every door is blocked.
    ///
    /// Room matters because moves that are already in flight do not check for the new walker. A walker that has just
    /// entered blocks only its own door, so players who start together each get their first choice.
    fn free_door(&self, doors: impl Iterator<Item = DVec3>, world: &World<'_>) -> Option<DVec3> {
        let walkers = Vec::from_iter(world.entities().map(|walker| (walker.position(), self.is_in_doorway(walker))));
        let mut best: Option<(DVec3, f64)> = None;
        for (tried, door) in doors.enumerate() {
            let in_the_way = walkers.iter().filter(|(at, is_in_doorway)| !is_in_doorway || *at == door);
            let room = in_the_way.map(|(at, _)| at.distance(door)).fold(BLOCK, f64::min);
            if room >= MIN_DISTANCE && best.is_none_or(|(_, best_room)| room > best_room) {
                best = Some((door, room));
            }
            if best.is_some_and(|(_, best_room)| best_room == BLOCK || tried >= MAX_DOORS_COMPARED) {
                break;
            }
        }
        best.map(|(door, _)| door)
    }

    /// Where a move ends: after `distance`, or at the next corner if that is nearer. `None` if it would leave the city.
    fn destination(&self, from: DVec3, direction: DVec3, distance: f64) -> Option<DVec3> {
        let along = from.dot(direction);
        let to = from + direction * (((along / BLOCK).floor() + 1.0) * BLOCK).min(along + distance) - direction * along;
        (to.min_element() >= 0.0 && to.max_element() <= self.blocks as f64 * BLOCK).then_some(to)
    }
}

impl Logic for CityLogic {
    type Operation = CityOperation;
    const STEPS: bool = false;

    fn apply(&self, operation: &CityOperation, player: WorkspaceId, world: &mut World<'_>) -> Option<Outcome> {
        let CityOperation::Walk { walker, distance, turn, .. } = *operation else {
            if world.owned_by(player).next().is_some() {
                return None;
            }
            let district = if let CityOperation::EnterDistrict(columns) = operation {
                columns.map(u64::from)
            } else {
                [0, self.blocks]
            };
            let Some(door) = self.free_door(self.doors(player, district), world) else {
                return Some(Outcome::Lost);
            };
            let walker = world.spawn();
            world.teleport(walker, door);
            return Some(Outcome::Done);
        };
        // Multiples of 1/16 are exact in floating point, so a corner can be detected with `==`.
        let distance = (f64::from(distance) * 16.0).round() / 16.0;
        let walker = world.get(walker).filter(|it| it.id().is_of(player) && (0.0..=BLOCK).contains(&distance))?;
        let from = walker.position();
        let heading =
            ((self.fields.heading.get(walker) & 3) + if from % BLOCK == DVec3::ZERO { turn.into() } else { 0 }) & 3;
        let is_clear = |to: &DVec3| {
            let mut others = world.entities().filter(|other| other.id() != walker.id()).map(|other| other.position());
            others.all(|other| other.distance(*to) >= MIN_DISTANCE.min(other.distance(from)))
        };
        let to = self.destination(from, HEADINGS[heading as usize], distance).filter(is_clear);
        self.fields.heading.set(world, walker.id(), if to.is_some() { heading } else { (heading + 2) & 3 });
        let Some(to) = to else { return Some(Outcome::Lost) };
        world.move_to(walker.id(), to, DVec3::ZERO);
        Some(Outcome::Won(0))
    }

    fn touches(&self, operation: &CityOperation) -> Option<Footprint> {
        match operation {
            CityOperation::Enter | CityOperation::EnterDistrict(_) => None,
            CityOperation::Walk { walker, near, .. } => {
                Some(Footprint::writing([*walker]).reading(near.iter().copied()))
            }
        }
    }

    /// Counts the pairs of walkers that overlap.
    fn violations(&self, world: &View) -> usize {
        let mut positions = world.positions().to_vec();
        positions.sort_unstable_by(|a, b| a.x.total_cmp(&b.x));
        let overlaps = |(first, position): (usize, &DVec3)| {
            let beside = positions[first + 1..].iter().take_while(|other| other.x - position.x < MIN_DISTANCE);
            beside.filter(|other| other.distance(*position) < MIN_DISTANCE).count()
        };
        positions.iter().enumerate().map(overlaps).sum()
    }
}
