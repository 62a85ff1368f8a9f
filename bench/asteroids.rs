//! Bytes for an update of a position and a rotation, on a field of tumbling asteroids.
//!
//! The count, sizes, speeds and rate are those of KinematicSoup's public benchmark of Unity netcode. The physics is
//! simpler, so a figure on this scene is near that benchmark's, and not a result on it.

use std::fmt::Write;
use std::fs;
use std::path::Path;

use plugsync::model::{DQuat, DVec3, Seed};
use plugsync::rand::{Rng, RngExt};

use crate::support::{Outcome, means, program, timed};
use crate::table::Table;

const COUNT: usize = 250;
/// Beyond this distance from the centre, an asteroid is pulled back.
const BOUNDS: f64 = 31.5;
const RATE_HZ: f64 = 30.0;
const TICKS: u32 = 900;

pub fn run(table: &mut Table) -> Outcome<()> {
    let folder = tempfile::tempdir()?;
    fs::write(folder.path().join("asteroids.csv"), movement()?)?;
    fs::copy("bench/asteroids.ron", folder.path().join("asteroids.ron"))?;
    let [whole, rounded, predicted] = [
        measure(folder.path(), "whole", &["field.deltas=false", "field.quantize={}"], None)?,
        measure(folder.path(), "rounded", &["field.deltas=false"], None)?,
        measure(folder.path(), "predicted", &[], None)?,
    ];
    table.note(
        "Bytes for an update with no attributes, and with `quantize`",
        format!("{:.1}, and {:.1}", whole.0, rounded.0),
    );
    table.at_most("With `quantize` and `deltas`", predicted.0, 2.0);
    // The two send different packets, so they lose different ones. Only a steady link can show that no value differs.
    table.note("Its error, to that with `quantize` alone", format!("{:.2}", predicted.1 / rounded.1));
    let on_steady_link =
        |name, settings| measure(folder.path(), name, settings, Some("Network(delay: Constant(ms: 40))"));
    let (rounded, predicted) = (on_steady_link("steady", &["field.deltas=false"])?, on_steady_link("both", &[])?);
    table.at_most("The same without loss or jitter", predicted.1 / rounded.1, 1.0);
    Ok(())
}

/// The payload bytes for an update, in both directions, and the `fidelity`.
fn measure(folder: &Path, name: &str, settings: &[&str], network: Option<&str>) -> Outcome<(f64, f64)> {
    let mut command = program();
    command.current_dir(folder).args(["run", "asteroids.ron", "--no-plots", "--out", name]);
    command.args(network.into_iter().flat_map(|network| ["--network", network]));
    timed(command.args(settings.iter().flat_map(|setting| ["--set", setting])))?;
    let mean = |metric| means(&folder.join(name), metric).map(|means| means[0]);
    Ok((mean("bytes_per_s")? / mean("updates_per_s")?, mean("fidelity")?))
}

#[derive(Clone, Copy)]
struct Asteroid {
    radius: f64,
    /// The speed that the asteroid returns to after a collision.
    cruise: f64,
    position: DVec3,
    velocity: DVec3,
    rotation: DQuat,
    spin: DVec3,
}

fn movement() -> Outcome<String> {
    let random = &mut Seed::new(1).random();
    let mut field = Vec::from_iter((0..COUNT).map(|_| Asteroid::new(random)));
    let mut csv = String::from("time,id,x,y,z,qx,qy,qz,qw\n");
    for tick in 0..=TICKS {
        for id in 0..COUNT {
            let ([x, y, z], [qx, qy, qz, qw]) = (field[id].position.to_array(), field[id].rotation.to_array());
            let time = f64::from(tick) / RATE_HZ;
            writeln!(csv, "{time:.6},{id},{x:.5},{y:.5},{z:.5},{qx:.5},{qy:.5},{qz:.5},{qw:.5}")?;
            for other in 0..id {
                let [one, other] = field.get_disjoint_mut([id, other])?;
                one.collide(other, random);
            }
        }
        for asteroid in &mut field {
            asteroid.step();
        }
    }
    Ok(csv)
}

impl Asteroid {
    fn new(random: &mut impl Rng) -> Self {
        let cruise = random.random_range(1.0..4.0);
        Self {
            radius: random.random_range(0.25..1.0),
            cruise,
            position: in_unit_ball(random) * BOUNDS,
            velocity: in_unit_ball(random).normalize() * cruise,
            rotation: turn(in_unit_ball(random) * std::f64::consts::TAU),
            spin: random_spin(random),
        }
    }

    fn step(&mut self) {
        if self.position.length() > BOUNDS {
            self.velocity -= self.position.normalize() * 4.0 / RATE_HZ;
        }
        let speed = self.velocity.length();
        self.velocity *= 1.0 + (self.cruise - speed).clamp(-1.0 / RATE_HZ, 1.0 / RATE_HZ) / speed;
        self.position += self.velocity / RATE_HZ;
        self.rotation = (turn(self.spin / RATE_HZ) * self.rotation).normalize();
    }

    /// An elastic collision of two spheres of one density, if they touch and are closing.
    fn collide(&mut self, other: &mut Self, random: &mut impl Rng) {
        let offset = other.position - self.position;
        let closing = (self.velocity - other.velocity).dot(offset.normalize());
        if offset.length() < self.radius + other.radius && closing > 0.0 {
            let [our_mass, their_mass] = [self.radius, other.radius].map(|radius| radius * radius * radius);
            let impulse = offset.normalize() * 2.0 * closing / (our_mass + their_mass);
            self.velocity -= impulse * their_mass;
            other.velocity += impulse * our_mass;
            self.spin = random_spin(random);
            other.spin = random_spin(random);
        }
    }
}

fn in_unit_ball(random: &mut impl Rng) -> DVec3 {
    loop {
        let point = DVec3::from_array([(); 3].map(|()| random.random_range(-1.0..1.0)));
        if (0.001..=1.0).contains(&point.length()) {
            return point;
        }
    }
}

fn random_spin(random: &mut impl Rng) -> DVec3 {
    in_unit_ball(random).normalize() * random.random_range(5.0..45.0f64).to_radians()
}

/// The rotation about a vector, by its length in radians.
fn turn(vector: DVec3) -> DQuat {
    let (sin, cos) = libm::sincos(vector.length() / 2.0);
    DQuat::from_vec4((vector.normalize() * sin).extend(cos))
}
