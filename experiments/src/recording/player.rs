//! The actor's loop: spawns, moves and despawns an entity for each stint, and starts over at the end of the reel.

use std::sync::Arc;

use plugsync_workspace_model::{Actor, CallError, DVec3, EntityId, Writes};

use super::reel::{Pose, Reel, Stint};
use crate::body::Body;
use crate::cast::Cast;

struct Playing<'r> {
    entity: EntityId,
    stint: &'r Stint,
    /// The time, the position and the sample of the actor's previous frame.
    previous: Option<(f64, DVec3, usize)>,
}

pub(super) async fn play(mut actor: Actor, body: Body, reel: Arc<Reel>) -> Result<(), CallError> {
    let (start, mut writes) = (actor.now(), Writes::new());
    let (mut playing, mut lap, mut started) = (Vec::<Playing<'_>>::new(), 0.0, 0);
    let mut cast = None;
    loop {
        actor.frame().await;
        actor.read_all().await?;
        let cast = cast.get_or_insert_with(|| Cast::of(&actor, body.store));
        let elapsed_s = (actor.now() - start).secs();
        let (this_lap, seconds) = (elapsed_s.div_euclid(reel.duration_s), elapsed_s % reel.duration_s);
        let starts_over = this_lap != lap;
        if starts_over {
            (lap, started) = (this_lap, 0);
        }
        let ended = playing.extract_if(.., |playing| starts_over || playing.stint.end_s < seconds);
        ended.for_each(|ended| writes.despawn(ended.entity));

        let begun = &reel.stints[started..reel.stints.partition_point(|stint| stint.start_s <= seconds)];
        started += begun.len();
        let begun = begun.iter().filter(|stint| seconds <= stint.end_s);
        for stint in begun {
            let entity = cast.enlist(reel.pose(stint, seconds).position, &mut writes);
            actor.label(entity, reel.name(stint));
            playing.push(Playing { entity, stint, previous: None });
        }
        cast.dismiss_rest(&mut writes);

        playing.iter_mut().for_each(|playing| playing.write(&body, &reel, seconds, &mut writes));
        actor.write(body.store, &mut writes).await?;
    }
}

impl Playing<'_> {
    fn write(&mut self, body: &Body, reel: &Reel, seconds: f64, writes: &mut Writes) {
        let Pose { sample, position, velocity, angle, rotation } = reel.pose(self.stint, seconds);
        let mut previous = self.previous.replace((seconds, position, sample)).filter(|(then, ..)| *then < seconds);
        if previous.take_if(|(.., earlier)| reel.teleports(self.stint, *earlier..sample)).is_some() {
            writes.teleport(self.entity, position);
        }
        // A game knows where an entity was, not where it will be.
        let since_last_frame = previous.map(|(then, there, _)| (position - there) / (seconds - then));
        writes.move_to(self.entity, position, velocity.or(since_last_frame).unwrap_or_default());
        if let Some((field, angle)) = body.angle.zip(angle) {
            writes.set(self.entity, field, angle);
        }
        if let Some((field, rotation)) = body.rotation.zip(rotation) {
            writes.set(self.entity, field, rotation);
        }
    }
}
