use plugsync_workspace_model::{
    Actor, Assets, Behaviour, Count, DVec3, Point, Positive, Prepared, Problem, Random, Wiring,
};
use rand::RngExt;
use serde::{Deserialize, Serialize};

use crate::keyboard_control::SteeringLimits;
use crate::motion_writer::MotionWriter;
use crate::waypoint_walker::{MAX_CROSSINGS_HZ, WaypointWalker};

/// Each entity walks from one uniformly random point to the next. A human player can steer the first entity.
#[derive(Debug, Serialize, Deserialize)]
struct RandomWaypoints {
    count: Count,
    area: Point,
    speed: Positive,
    store: Option<String>,
}

#[typetag::serde]
impl Behaviour for RandomWaypoints {
    fn prepare(&self, wiring: &Wiring, _: &mut Assets) -> Result<Prepared, Problem> {
        let (count, Point(area), speed) = (self.count.get(), self.area, self.speed.get());
        if area.min_element() < 0.0 || area.max_element() < 1e-9 {
            let help = "give a width and a height above 0, as in `(500, 500)`";
            return Err(Problem::new("the area has no room to walk in", help).at("area"));
        }
        Problem::unless_within("speed", speed, 0.0..=area.max_element() * MAX_CROSSINGS_HZ)?;
        let writer = MotionWriter::find(wiring, self.store.as_deref(), "RandomWaypoints")?;
        let writer = MotionWriter { steering_limits: Some(SteeringLimits { area, speed }), ..writer };
        let start = move |actor: Actor| {
            let walkers = (0..count).map(|number| {
                let mut random = actor.seed().numbered(number.into()).random();
                WaypointWalker::new(point_in(area, &mut random), speed, move |_| point_in(area, &mut random))
            });
            let paths = walkers.map(|mut walker| move |seconds| walker.motion(seconds)).collect();
            writer.follow(actor, paths)
        };
        Ok(Prepared::new(start).keeping(writer.store, count as usize).playable().with_action(None))
    }
}

fn point_in(area: DVec3, random: &mut Random) -> DVec3 {
    area * DVec3::from_array(std::array::from_fn(|_| random.random()))
}
