//! The file of `--record`. It holds only numbers, and gets its name only once it is complete.

use std::fmt::{self, Write as _};
use std::fs::File;
use std::io::{self, BufWriter, Read, Write};
use std::path::{Path, PathBuf};

use plugsync_recordings::{MAX_FILE_BYTES, MAX_TRACKS};
use plugsync_workspace_model::document::Diagnostic;
use plugsync_workspace_model::{Entity, FieldKind, Pose, Schema, Time};
use tempfile::NamedTempFile;

use crate::cli::temp_files::temp_file_beside;

const HEADER: &str = "time,id,connector,x,y,z,vx,vy,vz,angle,qx,qy,qz,qw\n";

#[derive(Clone, Copy)]
pub(super) struct SampleRow {
    pub(super) time: Time,
    pub(super) id: u64,
    connector: usize,
    position: [f64; 3],
    velocity: Option<[f64; 3]>,
    angle: Option<[f64; 1]>,
    rotation: Option<[f64; 4]>,
}

impl SampleRow {
    pub(super) fn new(time: Time, id: u64, connector: usize, entity: Entity<'_>, pose: &Pose, schema: &Schema) -> Self {
        let rotation = schema.first(&FieldKind::Rotation).map(|_| pose.rotation.to_array());
        let velocity = schema.velocity().map(|_| pose.velocity.to_array());
        let angle = schema
            .first(&FieldKind::Angle)
            .map(|field| [if rotation.is_some() { entity.number(field) } else { pose.angle }]);
        Self { time, id, connector, position: pose.position.to_array(), velocity, angle, rotation }
    }
}

impl fmt::Display for SampleRow {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fn cells<const N: usize>(f: &mut fmt::Formatter<'_>, numbers: Option<[f64; N]>) -> fmt::Result {
            match numbers {
                // The `Debug` format is the shortest text that parses back to the same number.
                Some(numbers) => numbers.iter().try_for_each(|number| write!(f, ",{number:?}")),
                None => f.write_str(&",,,,"[..N]),
            }
        }
        write!(f, "{:.9},{},{}", self.time.secs(), self.id, self.connector + 1)?;
        cells(f, Some(self.position))?;
        cells(f, self.velocity)?;
        cells(f, self.angle)?;
        cells(f, self.rotation)
    }
}

pub(super) struct MovementFile {
    path: PathBuf,
    /// The temporary file, or its first error. A game goes on after such an error, and reports it when it ends.
    temp_file: io::Result<BufWriter<NamedTempFile>>,
    line: String,
    bytes: u64,
    rows: u64,
    /// The time at which the file reached a limit of `Recording`, after which no rows are added.
    full_at: Option<Time>,
}

impl MovementFile {
    pub(super) fn create(path: &Path) -> Result<Self, Diagnostic> {
        if path.exists() && !is_earlier_recording(path) {
            let message = format!("{} exists, and was not written by `--record`", path.display());
            return Err(Diagnostic::new(message, "choose another name, or remove it"));
        }
        let mut temp_file = BufWriter::new(temp_file_beside(path, 0o666).map_err(|error| unwritable(path, error))?);
        let temp_file = temp_file.write_all(HEADER.as_bytes()).map(|()| temp_file);
        Ok(Self {
            path: path.into(),
            temp_file,
            line: String::new(),
            bytes: HEADER.len() as u64,
            rows: 0,
            full_at: None,
        })
    }

    pub(super) fn add(&mut self, row: &SampleRow) {
        let (Ok(temp_file), None) = (&mut self.temp_file, self.full_at) else { return };
        self.line.clear();
        // Writing to a string cannot fail.
        let _ = writeln!(self.line, "{row}");
        self.bytes += self.line.len() as u64;
        if self.bytes > MAX_FILE_BYTES || row.id > MAX_TRACKS as u64 {
            self.full_at = Some(row.time);
        } else if let Err(error) = temp_file.write_all(self.line.as_bytes()) {
            self.temp_file = Err(error);
        } else {
            self.rows += 1;
        }
    }

    /// Renames the file to its final name, and returns a message about what it holds.
    pub(super) fn close(self) -> Result<String, Diagnostic> {
        let (path, failed) = (self.path.display(), |error| unwritable(&self.path, error));
        let temp_file = self
            .temp_file
            .and_then(|temp_file| temp_file.into_inner().map_err(|error| error.into_error()))
            .map_err(failed)?;
        if self.rows == 0 {
            return Ok(format!("warning: {path} is not written, since no store here had an entity with a `Position`"));
        }
        // Another file may have been created at this path meanwhile, such as this server's own world or log.
        let saved = if is_earlier_recording(&self.path) {
            temp_file.persist(&self.path)
        } else {
            temp_file.persist_noclobber(&self.path)
        };
        saved.map_err(|error| failed(error.error))?;
        let warning = |at: Time| format!("\nwarning: it ends at {:.0} s, since `Recording` reads no more", at.secs());
        Ok(format!("Recorded {} samples in {path}{}", self.rows, self.full_at.map(warning).unwrap_or_default()))
    }
}

/// Whether `--record` wrote this file. Only such a file may be replaced: any other may be the user's only copy of the
/// recording that is being replayed.
fn is_earlier_recording(path: &Path) -> bool {
    let mut start = [0; HEADER.len()];
    path.is_file()
        && File::open(path).and_then(|mut file| file.read_exact(&mut start)).is_ok()
        && start == HEADER.as_bytes()
}

fn unwritable(path: &Path, why: impl fmt::Display) -> Diagnostic {
    Diagnostic::new(
        format!("cannot write {}: {why}", path.display()),
        "give `--record` a file in a folder that exists and has room",
    )
}
