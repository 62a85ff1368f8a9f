//! The journal, which saves each trial to disk as soon as it finishes, so that an interrupted run can resume.

use std::fs::{self, File, TryLockError};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use plugsync_workspace_model::document::Diagnostic;

use super::header::{JournalHeader, Retention, program_hash};
use super::record_file::{RecordFile, TrialKey, storage_error};
use super::trial::{FinishedTrial, TrialOutcome};
use crate::formatting::listed;
use crate::frames::StoredFrames;
use crate::metric_versions::{ADDED_IN_FORMAT_2, REDEFINED_IN_FORMAT_2};
use crate::results::ResultCell;
use crate::{OutputFolder, Study};

/// The journal's file name while the run is in progress.
pub(super) const RUNNING_JOURNAL: &str = ".plugsync-journal";
/// The journal's file name when it is the output of a shard.
pub(super) const SHARD_JOURNAL: &str = "shard.journal";

/// The finished trials of a study.
#[derive(Debug)]
pub struct Journal<'s> {
    pub(super) study: &'s Study,
    header: JournalHeader,
    pub(super) record_file: RecordFile,
    /// `None` for a temporary journal, which no later run can resume.
    folder: Option<OutputFolder>,
    /// The file offset at which the resumed run's trials end, if a run was resumed.
    resumed_end: Option<u64>,
    notice: Option<String>,
    /// For each of the study's metrics, whether the stored trials have a value for it.
    stored_metrics: Vec<bool>,
}

impl Study {
    /// A short hash of all that a run's results depend on: the experiment, its data files, the flags and the program.
    pub fn run_id(&self, retention: Retention) -> Result<String, Diagnostic> {
        JournalHeader::new(self, retention, own_program()?).run_id().map_err(storage_error)
    }
}

impl<'s> Journal<'s> {
    /// Resumes this run's journal in the output folder, or starts a new one. A different run's journal is renamed and
    /// kept.
    ///
    /// With `must_resume`, finding another experiment's journal is an error instead.
    pub fn open(
        study: &'s Study,
        folder: &OutputFolder,
        retention: Retention,
        must_resume: bool,
    ) -> Result<Self, Diagnostic> {
        study.check_measurable()?;
        if retention.shard.is_some() && folder.path().join("summary.csv").exists() {
            return Err(folder.unwritable(&io::Error::other("a shard would replace the results that it holds")));
        }
        let (path, header) =
            (folder.path().join(RUNNING_JOURNAL), JournalHeader::new(study, retention, own_program()?));
        let unwritable = |error: io::Error| folder.unwritable(&error);
        let mut file = fs::create_dir_all(folder.path()).and_then(|()| lock(&path)).map_err(unwritable)?;
        folder.remove_stale_stages();
        let own_path = set_aside_path(&path, &header).map_err(unwritable)?;
        let mut notice = None;
        if let Some(other) = other_run(&file, &header).map_err(unwritable)? {
            if must_resume && other.is_users_mistake && !own_path.is_file() {
                let help = "repeat the command of that run, or leave out `--resume` to put its trials aside";
                return Err(Diagnostic::new(format!("cannot resume from {}: {}", path.display(), other.why), help));
            }
            let kept_path = path.with_file_name(format!("{RUNNING_JOURNAL}-{}", other.id));
            fs::rename(&path, &kept_path).map_err(unwritable)?;
            notice = Some(format!(
                "the interrupted run in this folder is not used, since {}; it is kept as {}, for its own command to \
                 take up again",
                other.why,
                kept_path.display()
            ));
            file = lock(&path).map_err(unwritable)?;
        }
        if own_path.is_file() {
            file = lock(&own_path).and_then(|own| fs::rename(&own_path, &path).map(|()| own)).map_err(unwritable)?;
        }
        let is_own =
            |stored: &[u8]| JournalHeader::decode(stored).is_ok_and(|theirs| difference(&header, &theirs).is_none());
        let (record_file, resumed_end) =
            match RecordFile::open(&file).map_err(unwritable)?.filter(|(_, stored)| is_own(stored)) {
                Some((mut record_file, _)) => {
                    let end = record_file.end();
                    (record_file.truncate(end).map(|()| record_file), Some(end))
                }
                None => (header.encode().and_then(|header| RecordFile::create(file, &header)), None),
            };
        Ok(Self { notice, resumed_end, ..Self::over(study, header, record_file.map_err(unwritable)?, Some(folder)) })
    }

    /// A journal that no later run can resume. It keeps the `traces` that plots need, if asked to.
    pub fn temporary(study: &'s Study, traces: bool) -> Result<Self, Diagnostic> {
        let retention = Retention { traces, ..Retention::default() };
        Self::temporary_in(study, &std::env::temp_dir(), JournalHeader::new(study, retention, String::new()))
    }

    pub(super) fn temporary_in(study: &'s Study, scratch: &Path, header: JournalHeader) -> Result<Self, Diagnostic> {
        study.check_measurable()?;
        let record_file = tempfile::tempfile_in(scratch).and_then(|file| RecordFile::create(file, &header.encode()?));
        Ok(Self::over(study, header, record_file.map_err(storage_error)?, None))
    }

    fn over(study: &'s Study, header: JournalHeader, record_file: RecordFile, folder: Option<&OutputFolder>) -> Self {
        let is_stored = |name: &str| !(header.is_of_format_1() && ADDED_IN_FORMAT_2.contains(&name));
        let stored_metrics = study.definitions().iter().map(|metric| is_stored(&metric.name)).collect();
        let notice = header.is_of_format_1().then(|| {
            let names = listed(&REDEFINED_IN_FORMAT_2.map(|name| format!("`{name}`")));
            format!("an earlier plugsync ran these trials, so they lack the newer metrics, and {names} are as it defined them")
        });
        Self { study, header, record_file, folder: folder.cloned(), resumed_end: None, notice, stored_metrics }
    }

    pub(super) fn has_stress_trials(&self) -> bool {
        !self.header.is_of_format_1()
    }

    /// A warning about an earlier run's journal, to show to the user.
    pub fn notice(&self) -> Option<&str> {
        self.notice.as_deref()
    }

    /// How many trials the journal holds.
    pub fn trials(&self) -> usize {
        self.record_file.len()
    }

    /// Which trials the run takes, and what it keeps of them.
    pub fn retention(&self) -> Retention {
        self.header.retention
    }

    /// Writes the journal as the output of a shard, for [`Shards`](super::Shards) to read. Returns the files' names.
    pub fn write_shard(&self, folder: &OutputFolder) -> Result<Vec<String>, Diagnostic> {
        folder.replace(|stage| {
            RecordFile::create(stage.create(SHARD_JOURNAL)?, &self.header.encode()?)?.append_all(&self.record_file)?;
            stage.create("experiment.ron")?.write_all(self.study.resolved_for(folder).as_bytes())
        })
    }

    /// Deletes the journal. Call this once the results are written.
    pub fn close(self) {
        if let Some(folder) = &self.folder {
            // Failing to delete is harmless: the next run resumes the journal and finds nothing left to run.
            let _ = fs::remove_file(folder.path().join(RUNNING_JOURNAL));
            folder.remove_if_unused();
        }
    }

    /// Discards this run's trials, leaving the folder as the run found it.
    pub fn abandon(mut self) {
        match self.resumed_end {
            Some(end) => {
                // If truncating fails, the extra trials are still valid, and the next run reuses them.
                let _ = self.record_file.truncate(end);
            }
            None => self.close(),
        }
    }

    /// A folder for large temporary files.
    pub(super) fn scratch(&self) -> PathBuf {
        self.folder.as_ref().map_or_else(std::env::temp_dir, |folder| folder.path().into())
    }

    pub(super) fn has(&self, key: TrialKey) -> bool {
        self.record_file.has(key)
    }

    pub(super) fn add(
        &mut self,
        key: TrialKey,
        FinishedTrial { outcome, frames }: FinishedTrial,
    ) -> Result<(), Diagnostic> {
        let body = postcard::to_allocvec(&outcome).map_err(io::Error::other);
        let added = body.and_then(|body| self.record_file.append(key, &body, frames.as_ref()));
        // A full disk does not invalidate the trials so far, so `abandon` must keep them for the next run.
        added.inspect_err(|_| self.resumed_end = Some(self.record_file.end())).map_err(storage_error)
    }

    /// Reads a trial and checks that it fits `cell`. `None` if the trial has not run.
    pub(super) fn outcome(&self, key: TrialKey, cell: &ResultCell<'_>) -> Result<Option<TrialOutcome>, Diagnostic> {
        let Some(body) = self.record_file.body(key).map_err(storage_error)? else { return Ok(None) };
        let metrics = self.stored_metrics.iter().filter(|is_stored| **is_stored).count();
        let fits = |outcome: &TrialOutcome| outcome.fits(self.study, metrics, cell, key.replication, self.retention());
        let outcome = TrialOutcome::decode(&body, self.header.is_of_format_1()).ok().filter(fits);
        outcome.map(|outcome| Some(outcome.with_missing_metrics(&self.stored_metrics))).ok_or_else(|| {
            Diagnostic::new(
                "a stored trial does not fit this experiment",
                "run it all again, with one build of the program",
            )
        })
    }

    pub(super) fn frames(&self) -> Result<Option<StoredFrames>, Diagnostic> {
        self.retention().frames.then(|| self.record_file.frames()).transpose().map_err(storage_error)
    }
}

/// A different run, whose journal was found where this run's journal belongs.
struct OtherRun {
    id: String,
    why: String,
    /// True if the command differs, and false if the program has been rebuilt, which is not the user's mistake.
    is_users_mistake: bool,
}

fn other_run(file: &File, own: &JournalHeader) -> io::Result<Option<OtherRun>> {
    let stored =
        RecordFile::open(file).and_then(|it| it.map(|(it, head)| Ok((it, JournalHeader::decode(&head)?))).transpose());
    Ok(match stored {
        Ok(Some((record_file, theirs))) if record_file.len() > 0 => match difference(own, &theirs) {
            Some(what) => Some(OtherRun {
                id: theirs.run_id()?,
                why: format!("its {} trials are from {what}", record_file.len()),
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

fn difference(own: &JournalHeader, theirs: &JournalHeader) -> Option<&'static str> {
    own.conflict(theirs)
        .or((theirs.retention.shard != own.retention.shard).then_some("a run that differs in `--shard`"))
}

/// The path at which a run's journal is kept while another run uses the folder.
fn set_aside_path(path: &Path, header: &JournalHeader) -> io::Result<PathBuf> {
    Ok(path.with_file_name(format!("{RUNNING_JOURNAL}-{}", header.run_id()?)))
}

fn own_program() -> Result<String, Diagnostic> {
    program_hash().map_err(|error| {
        let message =
            format!("cannot read this program's own file, which tells its trials from another build's: {error}");
        Diagnostic::new(message, "make it readable, and do not replace it while it starts")
    })
}

/// Opens and locks a journal file. The system releases the lock when the process ends, even by a crash.
fn lock(path: &Path) -> io::Result<File> {
    if path.symlink_metadata().is_ok_and(|found| !found.is_file()) {
        return Err(io::Error::other(format!("it holds a `{RUNNING_JOURNAL}` that no run has written")));
    }
    let file = File::options().read(true).write(true).create(true).truncate(false).open(path)?;
    match file.try_lock() {
        Err(TryLockError::WouldBlock) => Err(io::Error::other("another run is writing there")),
        // Some network file systems have no locks.
        Ok(()) | Err(TryLockError::Error(_)) => Ok(file),
    }
}
