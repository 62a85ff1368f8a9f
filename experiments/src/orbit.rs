use plugsync_workspace_model::{Assets, Behaviour, DVec3, NonNegative, Positive, Prepared, Problem, Wiring};
use serde::{Deserialize, Serialize};

use crate::motion::Motion;
use crate::motion_writer::MotionWriter;

/// Moves one entity anticlockwise on a circle round the origin, starting on the x axis.
#[derive(Debug, Serialize, Deserialize)]
struct Orbit {
    radius: Positive,
    speed: NonNegative,
    store: Option<String>,
}

#[typetag::serde]
impl Behaviour for Orbit {
    fn prepare(&self, wiring: &Wiring, _: &mut Assets) -> Result<Prepared, Problem> {
        let radius = self.radius.get();
        let speed = self.speed.get();
        let writer =
            MotionWriter { turn_rate: speed / radius, ..MotionWriter::find(wiring, self.store.as_deref(), "Orbit")? };
        let path = move |seconds: f64| {
            let (sine, cosine) = libm::sincos(speed * seconds % (std::f64::consts::TAU * radius) / radius);
            Motion {
                position: DVec3::new(cosine, sine, 0.0) * radius,
                velocity: DVec3::new(-sine, cosine, 0.0) * speed,
            }
        };
        Ok(Prepared::new(move |actor| writer.follow(actor, vec![path])).keeping(writer.store, 1))
    }
}
