//! The file of `--record`. It holds only numbers, and appears only once it is whole.

use std::fmt::{self, Write as _};
use std::fs::File;
use std::io::{self, BufWriter, Read, Write};
use std::path::{Path, PathBuf};

use plugsync_recordings::{MAX_FILE_BYTES, MAX_TRACKS};
use plugsync_workspace_model::document::Diagnostic;
use plugsync_workspace_model::{Entity, FieldKind, Schema, Time, Value};
use tempfile::NamedTempFile;

use crate::cli::drafts::draft_beside;

const HEADER: &str = "time,id,connector,x,y,z,vx,vy,vz,angle,qx,qy,qz,qw\n";

#[derive(Clone, Copy)]
pub(super) struct Row {
    pub(super) time: Time,
    pub(super) id: u64,
    connector: usize,
    position: [f64; 3],
    velocity: Option<[f64; 3]>,
    angle: Option<[f64; 1]>,
    rotation: Option<[f64; 4]>,
}

impl Row {
    pub(super) fn new(time: Time, id: u64, connector: usize, entity: Entity<'_>, schema: &Schema) -> Self {
        let rotation = match schema.first(&FieldKind::Rotation).map(|field| entity.get(field)) {
            Some(Value::Rotation(rotation)) => Some(rotation.to_array()),
            _ => None,
        };
        let velocity = schema.velocity().map(|_| entity.velocity().to_array());
        let angle = schema.first(&FieldKind::Angle).map(|field| [entity.number(field)]);
        Self { time, id, connector, position: entity.position().to_array(), velocity, angle, rotation }
    }
}

impl fmt::Display for Row {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fn cells<const N: usize>(f: &mut fmt::Formatter<'_>, numbers: Option<[f64; N]>) -> fmt::Result {
            match numbers {
                // This is the shortest text that gives the same number back.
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

pub(super) struct Sheet {
    path: PathBuf,
    /// Or its first error. A game goes on after that, and reports it at its end.
    draft: io::Result<BufWriter<NamedTempFile>>,
    line: String,
    bytes: u64,
    rows: u64,
    /// When the file reached a limit of `Recording`.
    full_at: Option<Time>,
}

impl Sheet {
    pub(super) fn create(path: &Path) -> Result<Self, Diagnostic> {
        if path.exists() && !is_earlier_sheet(path) {
            let message = format!("{} exists, and was not written by `--record`", path.display());
            return Err(Diagnostic::new(message, "choose another name, or remove it"));
        }
        let mut draft = BufWriter::new(draft_beside(path, 0o666).map_err(|error| unwritable(path, error))?);
        let draft = draft.write_all(HEADER.as_bytes()).map(|()| draft);
        Ok(Self { path: path.into(), draft, line: String::new(), bytes: HEADER.len() as u64, rows: 0, full_at: None })
    }

    pub(super) fn add(&mut self, row: &Row) {
        let (Ok(draft), None) = (&mut self.draft, self.full_at) else { return };
        self.line.clear();
        // Writing to a string cannot fail.
        let _ = writeln!(self.line, "{row}");
        self.bytes += self.line.len() as u64;
        if self.bytes > MAX_FILE_BYTES || row.id > MAX_TRACKS as u64 {
            self.full_at = Some(row.time);
        } else if let Err(error) = draft.write_all(self.line.as_bytes()) {
            self.draft = Err(error);
        } else {
            self.rows += 1;
        }
    }

    /// Puts the file in its place, and says what it holds.
    pub(super) fn close(self) -> Result<String, Diagnostic> {
        let (path, failed) = (self.path.display(), |error| unwritable(&self.path, error));
        let draft =
            self.draft.and_then(|draft| draft.into_inner().map_err(|error| error.into_error())).map_err(failed)?;
        if self.rows == 0 {
            return Ok(format!("warning: {path} is not written, since no store here had an entity with a `Position`"));
        }
        // Another file may have come meanwhile, such as this server's own world or log.
        let saved =
            if is_earlier_sheet(&self.path) { draft.persist(&self.path) } else { draft.persist_noclobber(&self.path) };
        saved.map_err(|error| failed(error.error))?;
        let warning = |at: Time| format!("\nwarning: it ends at {:.0} s, since `Recording` reads no more", at.secs());
        Ok(format!("Recorded {} samples in {path}{}", self.rows, self.full_at.map(warning).unwrap_or_default()))
    }
}

/// Anything else may be the user's only copy of the very recording that is being replayed.
fn is_earlier_sheet(path: &Path) -> bool {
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
