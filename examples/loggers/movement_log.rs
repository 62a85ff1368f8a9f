//! Writes a movement log for `plugsync score` and `plugsync measure`.

use std::fmt::Display;
use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::time::{SystemTime, UNIX_EPOCH};

pub struct MovementLog(BufWriter<File>);

impl MovementLog {
    pub fn create(path: &str) -> io::Result<Self> {
        let mut file = BufWriter::new(File::create(path)?);
        writeln!(file, "time,id,x,y,z").map(|()| Self(file))
    }

    /// Call this in each tick on the server, and in each frame on a client, with every entity's id and position.
    pub fn frame(&mut self, entities: impl IntoIterator<Item = (impl Display, [f32; 3])>) -> io::Result<()> {
        let time = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_secs_f64();
        for (id, [x, y, z]) in entities {
            writeln!(self.0, "{time:.6},{id},{x},{y},{z}")?;
        }
        self.0.flush()
    }
}
