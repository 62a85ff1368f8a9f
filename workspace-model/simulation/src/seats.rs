//! The `(seat)` rows, which hold each player's number and input.

use plugsync_workspace_model::{DVec3, Tick, WorkspaceId, World};

use crate::place::{Place, Predictors};
use crate::rows::{Columns, SEAT, WorldRows};
use crate::{Decoder, Inputs, WorldTypes, latch_bytes, to_bytes};

/// A seat follows its player's entity once in this many ticks, since it is the player's eye under interest management.
const TICKS_BETWEEN_MOVES: Tick = 8;

/// The tick after which the last input arrived, that input, and all inputs of that tick latched, if there were several.
type SeatState<'a> = (Tick, &'a [u8], Option<&'a [u8]>);

/// Records a player's input, and gives a new player the lowest free number. `None` if there is none.
pub(crate) fn set_input<S: WorldTypes>(
    input: &[u8],
    (player, max_players): (WorkspaceId, usize),
    columns: &Columns,
    world: &mut World<'_>,
) -> Option<()> {
    let old = world.owned_by(player).next().map(|entity| columns.row(entity));
    let earlier = old.and_then(|row| postcard::from_bytes::<SeatState<'_>>(row.bytes).ok());
    let earlier = earlier.filter(|(tick, ..)| *tick == world.tick());
    let latched = earlier.map(|(_, last, latched)| latch_bytes::<S::Input>(latched.unwrap_or(last), input));
    let state = postcard::to_stdvec::<SeatState<'_>>(&(world.tick(), input, latched.as_deref())).ok()?;
    let (id, place) = match old {
        Some(old) => (old.entity.id(), old.place),
        None => {
            let seats = WorldRows::of(columns, world.entities()).seats;
            let index = (0..max_players as u32).find(|index| seats.iter().all(|seat| seat.place.index != *index))?;
            (world.spawn(), Place { index, ..Place::default() })
        }
    };
    columns.write_state((id, old.as_ref()), (SEAT, place), &state, world);
    Some(())
}

/// Makes a player who has dropped do nothing until they return.
pub(crate) fn release_controls<S: WorldTypes>(player: WorkspaceId, columns: &Columns, world: &mut World<'_>) {
    if world.owned_by(player).next().is_some() {
        set_input::<S>(&to_bytes(&S::Input::default()), (player, 0), columns, world);
    }
}

impl WorldRows<'_> {
    /// The number and the workspace of each player who has a seat.
    pub(crate) fn seated(&self) -> impl Iterator<Item = (usize, WorkspaceId)> {
        self.seats.iter().map(|seat| (seat.place.index as usize, seat.entity.id().owner()))
    }

    pub(crate) fn inputs<S: WorldTypes>(&self, tick: Tick, max_players: usize) -> Inputs<S::Input> {
        let mut inputs = Inputs::new(tick, []);
        inputs.inputs.resize_with(max_players, S::Input::default);
        for seat in &self.seats {
            let Some(input) = inputs.inputs.get_mut(seat.place.index as usize) else { continue };
            inputs.players.push(seat.place.index as usize);
            if let Ok((arrived, last, latched)) = postcard::from_bytes::<SeatState<'_>>(seat.bytes) {
                let bytes = latched.filter(|_| arrived.saturating_add(1) == tick).unwrap_or(last);
                *input = Decoder::from_bytes(bytes).unwrap_or_default();
            }
        }
        inputs
    }

    /// Moves each seat to the first entity that its player is the `owner` of.
    pub(crate) fn move_seats(&self, world: &mut World<'_>) {
        if !world.tick().is_multiple_of(TICKS_BETWEEN_MOVES) {
            return;
        }
        let mut positions = vec![None; self.seats.len()];
        for row in &self.entities {
            if let Predictors::Owner(owner) = row.place.predictors
                && let Ok(seat) = self.seats.binary_search_by_key(&u32::from(owner), |seat| seat.place.index)
            {
                positions[seat].get_or_insert(row.entity.position());
            }
        }
        for (seat, position) in self.seats.iter().zip(positions) {
            if let Some(position) = position.filter(|position| *position != seat.entity.position()) {
                world.move_to(seat.entity.id(), position, DVec3::ZERO);
            }
        }
    }
}
