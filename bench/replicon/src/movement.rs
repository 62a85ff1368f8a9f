//! The game: balls that bounce in a square.

pub const ENTITIES: usize = 1000;
pub const TICK_HZ: u32 = 20;
const SIDE: f64 = 500.0;
const SPEED: f64 = 100.0;

pub struct Ball {
    pub position: [f64; 2],
    pub velocity: [f64; 2],
}

impl Ball {
    pub fn all() -> impl Iterator<Item = Self> {
        (0..ENTITIES).map(|number| {
            // Multiples of irrational numbers are spread evenly.
            let [x, y, turn] = [2f64, 3.0, 5.0].map(|root| (number as f64 * root.sqrt()).fract());
            let (sine, cosine) = (turn * std::f64::consts::TAU).sin_cos();
            Self { position: [x * SIDE, y * SIDE], velocity: [cosine * SPEED, sine * SPEED] }
        })
    }

    pub fn step(&mut self) {
        for (position, velocity) in self.position.iter_mut().zip(&mut self.velocity) {
            *position += *velocity / f64::from(TICK_HZ);
            if !(0.0..=SIDE).contains(position) {
                *velocity = -*velocity;
            }
        }
    }
}
