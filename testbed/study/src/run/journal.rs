//! The finished trials of a run, on disk as soon as each ends.

use std::fs::{self, File, TryLockError};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use plugsync_workspace_model::document::Diagnostic;

use super::header::{ADDED_IN_FORMAT_2, Header, REDEFINED_IN_FORMAT_2, Retention, program_hash};
use super::ledger::{Frames, Key, Ledger};
use super::trial::{Finished, Outcome};
use crate::analysis::phrases::listed;
use crate::results::Cell;
use crate::{Folder, Study};

/// Its name while the run is under way.
pub(super) const UNFINISHED: &str = ".plugsync-journal";
/// Its name as the result of a shard.
pub(super) const OF_A_SHARD: &str = "shard.journal";

/// The finished trials of a study.
#[derive(Debug)]
pub struct Journal<'s> {
    pub(super) study: &'s Study,
    header: Header,
    pub(super) ledger: Ledger,
    /// `None` for one that no later run could take up.
    folder: Option<Folder>,
    /// Where an earlier run's trials end, if it had any.
    inherited: Option<u64>,
    notice: Option<String>,
    /// For each of the study's metrics, whether the stored trials have a value for it.
    stored_metrics: Vec<bool>,
}

impl Study {
    /// A short hash of all that a run's results depend on: the experiment, its data files, the flags and the program.
    pub fn run_id(&self, keeping: Retention) -> Result<String, Diagnostic> {
        Header::new(self, keeping, own_program()?).run_id().map_err(storage_error)
    }
}

impl<'s> Journal<'s> {
    /// Takes up this run's journal in the output folder, or starts one. That of any other run is put aside.
    ///
    /// With `must_resume`, another experiment's journal is an error instead.
    pub fn open(study: &'s Study, folder: &Folder, keeping: Retention, must_resume: bool) -> Result<Self, Diagnostic> {
        study.check_measurable()?;
        if keeping.shard.is_some() && folder.path().join("summary.csv").exists() {
            return Err(folder.unwritable(&io::Error::other("a shard would replace the results that it holds")));
        }
        let (path, header) = (folder.path().join(UNFINISHED), Header::new(study, keeping, own_program()?));
        let unwritable = |error: io::Error| folder.unwritable(&error);
        let mut file = fs::create_dir_all(folder.path()).and_then(|()| lock(&path)).map_err(unwritable)?;
        folder.remove_stale_stages();
        let own_place = aside(&path, &header).map_err(unwritable)?;
        let mut notice = None;
        if let Some(other) = other_run(&file, &header).map_err(unwritable)? {
            if must_resume && other.is_users_mistake && !own_place.is_file() {
                let help = "repeat the command of that run, or leave out `--resume` to put its trials aside";
                return Err(Diagnostic::new(format!("cannot resume from {}: {}", path.display(), other.why), help));
            }
            let place = path.with_file_name(format!("{UNFINISHED}-{}", other.id));
            fs::rename(&path, &place).map_err(unwritable)?;
            notice = Some(format!(
                "the interrupted run in this folder is not used, since {}; it is kept as {}, for its own command to \
                 take up again",
                other.why,
                place.display()
            ));
            file = lock(&path).map_err(unwritable)?;
        }
        if own_place.is_file() {
            file = lock(&own_place).and_then(|own| fs::rename(&own_place, &path).map(|()| own)).map_err(unwritable)?;
        }
        let is_own = |stored: &[u8]| Header::decode(stored).is_ok_and(|theirs| difference(&header, &theirs).is_none());
        let (ledger, inherited) = match Ledger::open(&file).map_err(unwritable)?.filter(|(_, stored)| is_own(stored)) {
            Some((mut ledger, _)) => {
                let end = ledger.end();
                (ledger.cut_at(end).map(|()| ledger), Some(end))
            }
            None => (header.encode().and_then(|header| Ledger::create(file, &header)), None),
        };
        Ok(Self { notice, inherited, ..Self::over(study, header, ledger.map_err(unwritable)?, Some(folder)) })
    }

    pub(crate) fn temporary(study: &'s Study) -> Result<Self, Diagnostic> {
        Self::temporary_in(study, &std::env::temp_dir(), Header::new(study, Retention::default(), String::new()))
    }

    pub(super) fn temporary_in(study: &'s Study, scratch: &Path, header: Header) -> Result<Self, Diagnostic> {
        study.check_measurable()?;
        let ledger = tempfile::tempfile_in(scratch).and_then(|file| Ledger::create(file, &header.encode()?));
        Ok(Self::over(study, header, ledger.map_err(storage_error)?, None))
    }

    fn over(study: &'s Study, header: Header, ledger: Ledger, folder: Option<&Folder>) -> Self {
        let is_stored = |name: &str| !(header.is_of_format_1() && ADDED_IN_FORMAT_2.contains(&name));
        let stored_metrics = study.definitions().iter().map(|metric| is_stored(&metric.name)).collect();
        let notice = header.is_of_format_1().then(|| {
            let names = listed(&REDEFINED_IN_FORMAT_2.map(|name| format!("`{name}`")));
            format!("an earlier plugsync ran these trials, so they lack the newer metrics, and {names} are as it defined them")
        });
        Self { study, header, ledger, folder: folder.cloned(), inherited: None, notice, stored_metrics }
    }

    pub(super) fn has_stress_trials(&self) -> bool {
        !self.header.is_of_format_1()
    }

    /// What the user should know about an earlier run's journal.
    pub fn notice(&self) -> Option<&str> {
        self.notice.as_deref()
    }

    /// How many trials it holds.
    pub fn trials(&self) -> usize {
        self.ledger.len()
    }

    /// What it keeps.
    pub fn keeping(&self) -> Retention {
        self.header.keeping
    }

    /// Writes it out as the result of a shard, for [`Shards`](super::Shards) to read. Returns the files' names.
    pub fn write_shard(&self, folder: &Folder) -> Result<Vec<String>, Diagnostic> {
        folder.replace(|stage| {
            Ledger::create(stage.create(OF_A_SHARD)?, &self.header.encode()?)?.absorb(&self.ledger)?;
            stage.create("experiment.ron")?.write_all(self.study.resolved_for(folder).as_bytes())
        })
    }

    /// Removes it, once its results are written.
    pub fn close(self) {
        if let Some(folder) = &self.folder {
            // One that stays behind is only resumed with nothing left to run.
            let _ = fs::remove_file(folder.path().join(UNFINISHED));
            folder.remove_if_unused();
        }
    }

    /// Leaves the folder as this run found it.
    pub fn abandon(mut self) {
        match self.inherited {
            Some(end) => _ = self.ledger.cut_at(end),
            None => self.close(),
        }
    }

    /// A folder for large temporary files.
    pub(super) fn scratch(&self) -> PathBuf {
        self.folder.as_ref().map_or_else(std::env::temp_dir, |folder| folder.path().into())
    }

    pub(super) fn has(&self, key: Key) -> bool {
        self.ledger.has(key)
    }

    pub(super) fn add(&mut self, key: Key, Finished { outcome, frames }: Finished) -> Result<(), Diagnostic> {
        let body = postcard::to_allocvec(&outcome).map_err(io::Error::other);
        let added = body.and_then(|body| self.ledger.append(key, &body, frames.as_ref()));
        // A full disk is no fault of the trials so far, so they stay for the next run.
        added.inspect_err(|_| self.inherited = Some(self.ledger.end())).map_err(storage_error)
    }

    /// A trial that is to go into a cell, if it has run.
    pub(super) fn outcome(&self, key: Key, cell: &Cell<'_>) -> Result<Option<Outcome>, Diagnostic> {
        let Some(body) = self.ledger.body(key).map_err(storage_error)? else { return Ok(None) };
        let metrics = self.stored_metrics.iter().filter(|is_stored| **is_stored).count();
        let fits = |outcome: &Outcome| outcome.fits(self.study, metrics, cell, key.replication, self.keeping());
        let outcome = Outcome::decode(&body, self.header.is_of_format_1()).ok().filter(fits);
        outcome.map(|outcome| Some(outcome.spread_over(&self.stored_metrics))).ok_or_else(|| {
            Diagnostic::new(
                "a stored trial does not fit this experiment",
                "run it all again, with one build of the program",
            )
        })
    }

    pub(super) fn frames(&self) -> Result<Option<Frames>, Diagnostic> {
        self.keeping().frames.then(|| self.ledger.frames()).transpose().map_err(storage_error)
    }
}

/// The trials of another run, where this one's journal is to be.
struct OtherRun {
    id: String,
    why: String,
    /// Whether the command differs. A program that has been built again is no mistake.
    is_users_mistake: bool,
}

fn other_run(file: &File, own: &Header) -> io::Result<Option<OtherRun>> {
    let stored = Ledger::open(file).and_then(|it| it.map(|(it, head)| Ok((it, Header::decode(&head)?))).transpose());
    Ok(match stored {
        Ok(Some((ledger, theirs))) if ledger.len() > 0 => match difference(own, &theirs) {
            Some(what) => Some(OtherRun {
                id: theirs.run_id()?,
                why: format!("its {} trials are from {what}", ledger.len()),
                is_users_mistake: own.has_program_of(&theirs),
            }),
            None => None,
        },
        Ok(_) => None,
        Err(error) => {
            let id = format!("unread-{}", file.metadata()?.len());
            Some(OtherRun { id, why: error.to_string(), is_users_mistake: true })
        }
    })
}

fn difference(own: &Header, theirs: &Header) -> Option<&'static str> {
    own.conflict(theirs).or((theirs.keeping.shard != own.keeping.shard).then_some("a run that differs in `--shard`"))
}

/// Where a run's journal lies while another run uses the folder.
fn aside(path: &Path, header: &Header) -> io::Result<PathBuf> {
    Ok(path.with_file_name(format!("{UNFINISHED}-{}", header.run_id()?)))
}

fn own_program() -> Result<String, Diagnostic> {
    program_hash().map_err(|error| {
        let message =
            format!("cannot read this program's own file, which tells its trials from another build's: {error}");
        Diagnostic::new(message, "make it readable, and do not replace it while it starts")
    })
}

/// The lock ends with the process, however that ends.
fn lock(path: &Path) -> io::Result<File> {
    if path.symlink_metadata().is_ok_and(|found| !found.is_file()) {
        return Err(io::Error::other(format!("it holds a `{UNFINISHED}` that no run has written")));
    }
    let file = File::options().read(true).write(true).create(true).truncate(false).open(path)?;
    match file.try_lock() {
        Err(TryLockError::WouldBlock) => Err(io::Error::other("another run is writing there")),
        // Some network file systems have no locks.
        Ok(()) | Err(TryLockError::Error(_)) => Ok(file),
    }
}

pub(super) fn storage_error(error: io::Error) -> Diagnostic {
    Diagnostic::new(
        format!("cannot store the trials: {error}"),
        "free some space, and repeat the command, which goes on from here",
    )
}
