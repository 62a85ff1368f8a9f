use plugsync_workspace_model::{
    Actor, Assets, Behaviour, Count, DVec3, Point, Positive, Prepared, Problem, Random, Wiring,
};
use rand::RngExt;
use serde::{Deserialize, Serialize};

use crate::body::{Body, Motion};
use crate::pilot::Leeway;

/// Each waypoint costs time whether or not a frame sees it, so their rate is limited.
const MOST_CROSSINGS_HZ: f64 = 1000.0;

/// Each entity walks to a uniformly random point, then to another. A person can steer the first.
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
        Problem::unless_within("speed", speed, 0.0..=area.max_element() * MOST_CROSSINGS_HZ)?;
        let body = Body::find(wiring, self.store.as_deref(), "RandomWaypoints")?;
        let body = Body { leeway: Some(Leeway { area, speed }), ..body };
        let start = move |actor: Actor| {
            let walkers =
                (0..count).map(|number| Walker::new(actor.seed().numbered(number.into()).random(), area, speed));
            let paths = walkers.map(|mut walker| move |seconds| walker.motion(seconds)).collect();
            body.follow(actor, paths)
        };
        Ok(Prepared::new(start).keeping(body.store, count as usize).playable())
    }
}

struct Walker {
    random: Random,
    area: DVec3,
    speed: f64,
    /// The motion at the start of the present leg.
    leg: Motion,
    departure_s: f64,
    goal: DVec3,
    arrival_s: f64,
}

impl Walker {
    fn new(mut random: Random, area: DVec3, speed: f64) -> Self {
        let goal = point_in(area, &mut random);
        let leg = Motion { position: goal, velocity: DVec3::ZERO };
        Self { random, area, speed, leg, departure_s: 0.0, goal, arrival_s: 0.0 }
    }

    #[inline]
    fn motion(&mut self, seconds: f64) -> Motion {
        while seconds >= self.arrival_s {
            let from = std::mem::replace(&mut self.goal, point_in(self.area, &mut self.random));
            self.leg = Motion { position: from, velocity: (self.goal - from).normalize_or_zero() * self.speed };
            self.departure_s = self.arrival_s;
            self.arrival_s += from.distance(self.goal) / self.speed;
        }
        Motion { position: self.leg.position + self.leg.velocity * (seconds - self.departure_s), ..self.leg }
    }
}

fn point_in(area: DVec3, random: &mut Random) -> DVec3 {
    area * DVec3::from_array(std::array::from_fn(|_| random.random()))
}
