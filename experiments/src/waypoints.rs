use std::sync::Arc;

use plugsync_workspace_model::{Assets, Behaviour, DVec3, NonNegative, Point, Prepared, Problem, Wiring};
use serde::{Deserialize, Serialize};

use crate::motion::Motion;
use crate::motion_writer::MotionWriter;

/// Walks one entity round a closed path, from its first point.
#[derive(Debug, Serialize, Deserialize)]
struct Waypoints {
    points: Vec<Point>,
    speed: NonNegative,
    store: Option<String>,
}

#[typetag::serde]
impl Behaviour for Waypoints {
    fn prepare(&self, wiring: &Wiring, _: &mut Assets) -> Result<Prepared, Problem> {
        let Some(&Point(home)) = self.points.first() else {
            return Err(Problem::new("the path has no point", "list some, as in `[(0, 0), (100, 0)]`").at("points"));
        };
        let writer = MotionWriter::find(wiring, self.store.as_deref(), "Waypoints")?;
        let circuit = Arc::new(Circuit::through(&self.points));
        let speed = self.speed.get();
        let start = move |actor| {
            let circuit = Arc::clone(&circuit);
            let at_home = Motion { position: home, velocity: DVec3::ZERO };
            writer.follow(actor, vec![move |seconds| circuit.motion(speed, seconds).unwrap_or(at_home)])
        };
        Ok(Prepared::new(start).keeping(writer.store, 1))
    }
}

struct Circuit {
    legs: Vec<Leg>,
    length: f64,
}

struct Leg {
    /// The distance along the circuit at which the leg starts.
    offset: f64,
    from: DVec3,
    direction: DVec3,
}

impl Circuit {
    fn through(points: &[Point]) -> Self {
        let mut circuit = Self { legs: Vec::new(), length: 0.0 };
        for (&Point(from), &Point(to)) in points.iter().zip(points.iter().cycle().skip(1)) {
            if let Some(direction) = (to - from).try_normalize() {
                circuit.legs.push(Leg { offset: circuit.length, from, direction });
                circuit.length += from.distance(to);
            }
        }
        circuit
    }

    /// The motion after `seconds`, or `None` if all the circuit's points are the same.
    fn motion(&self, speed: f64, seconds: f64) -> Option<Motion> {
        let along = speed * seconds % self.length;
        let leg = self.legs[..self.legs.partition_point(|leg| leg.offset <= along)].last()?;
        Some(Motion { position: leg.from + leg.direction * (along - leg.offset), velocity: leg.direction * speed })
    }
}
