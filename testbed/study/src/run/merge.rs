//! Merges the shards of a study into one journal.

use std::collections::BTreeMap;
use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};

use plugsync_workspace_model::document::{Diagnostic, Diagnostics, Source, Tree};

use super::header::JournalHeader;
use super::journal::{RUNNING_JOURNAL, SHARD_JOURNAL};
use super::record_file::{RecordFile, storage_error};
use super::{Journal, Retention};
use crate::files::{InputFiles, read_tree};
use crate::formatting::listed;
use crate::load::load_tree;
use crate::{OutputFolder, Overrides, Shard, Study};

/// The folders of all the shards of one run.
#[derive(Debug)]
pub struct Shards {
    folders: Vec<PathBuf>,
    header: JournalHeader,
}

impl Shards {
    /// Checks that the folders hold every shard of one run exactly once.
    pub fn open(folders: &[PathBuf]) -> Result<Self, Diagnostic> {
        let [first, ..] = folders else {
            return Err(Diagnostic::new("there is nothing to merge", "name the shards' folders"));
        };
        let (_, header, Shard { count, .. }) = read(first)?;
        let mut found = BTreeMap::new();
        for folder in folders {
            let (_, theirs, shard) = read(folder)?;
            let other_split = (shard.count != count).then_some("a split into another number of shards");
            if let Some(what) = header.conflict(&theirs).or(other_split) {
                let message = format!("{} does not go with {}: it is from {what}", folder.display(), first.display());
                return Err(Diagnostic::new(
                    message,
                    "run every shard with the same files, flags and build of the program",
                ));
            }
            if let Some(duplicate) = found.insert(shard.number, folder) {
                let message =
                    format!("shard {shard} is doubled: it is in {} and in {}", duplicate.display(), folder.display());
                return Err(Diagnostic::new(message, "name each shard once"));
            }
        }
        let missing =
            Vec::from_iter((1..=count).filter(|it| !found.contains_key(it)).map(|it| format!("{it}/{count}")));
        let (noun, verb) = match missing.len() {
            0 => return Ok(Self { folders: folders.into(), header }),
            1 => ("shard", "is"),
            _ => ("shards", "are"),
        };
        let help = format!("name the folders of all {count}; `plugsync run FILE --shard {}` makes one", missing[0]);
        Err(Diagnostic::new(format!("{noun} {} {verb} missing", listed(&missing)), help))
    }

    /// Loads the shards' study. Data files are looked for relative to each shard's folder, and at the absolute paths
    /// that the first shard recorded.
    pub fn study(&self) -> Result<Study, Diagnostics> {
        let overrides = Overrides { is_live: self.header.is_live, ..Overrides::default() };
        let record = |folder: &PathBuf| folder.join("experiment.ron");
        let load = |file: &Path, tree: Result<Tree, Diagnostic>| {
            let tree = tree?;
            let study = load_tree(file, tree.clone(), &overrides, InputFiles::new())?;
            if study.fingerprint_as_stored_in(&tree) == self.header.fingerprint {
                return Ok(study);
            }
            let message = format!("{}, or a data file that it names, has changed since the shards ran", file.display());
            Err(Diagnostic::new(message, "put it back as it was, or run the shards again").into())
        };
        let first = record(&self.folders[0]);
        load(&first, read_tree(&first, None)).or_else(|errors: Diagnostics| {
            let as_it_ran = || load(&first, Tree::parse(&Source::inline(SHARD_JOURNAL, &self.header.experiment))).ok();
            let mut others = self.folders[1..].iter().map(record);
            as_it_ran().or_else(|| others.find_map(|file| load(&file, read_tree(&file, None)).ok())).ok_or(errors)
        })
    }

    /// What the shards kept of their trials besides the numbers.
    pub fn retention(&self) -> Retention {
        Retention { shard: None, ..self.header.retention }
    }

    /// Combines the trials of all shards into one journal.
    pub fn merge<'s>(&self, study: &'s Study, out: &OutputFolder) -> Result<Journal<'s>, Diagnostic> {
        if let Some(shard) = self.folders.iter().find(|folder| out.is_at(folder)) {
            let message = format!("the merged results would replace the shard in {}", shard.display());
            return Err(Diagnostic::new(message, "choose another folder with `--out DIR`"));
        }
        let mut header = self.header.clone();
        header.retention = self.retention();
        let mut journal = Journal::temporary_in(study, out.scratch(), header)?;
        for folder in &self.folders {
            journal.record_file.append_all(&read(folder)?.0).map_err(storage_error)?;
        }
        Ok(journal)
    }
}

fn read(folder: &Path) -> Result<(RecordFile, JournalHeader, Shard), Diagnostic> {
    let path = folder.join(SHARD_JOURNAL);
    if !path.is_file() {
        let (what, help) = match folder.join(RUNNING_JOURNAL).exists() {
            true => ("holds a run that has not finished", "wait for it, or repeat its command"),
            false => ("holds no shard", "name the folders that `plugsync run FILE --shard I/N --out DIR` wrote"),
        };
        return Err(Diagnostic::new(format!("{} {what}", folder.display()), help));
    }
    let opened = File::open(&path).and_then(|file| {
        let damaged = || io::Error::other("it is damaged or cut off");
        let (record_file, header) = RecordFile::open(&file)?.ok_or_else(damaged)?;
        let (header, is_complete) = (JournalHeader::decode(&header)?, record_file.is_complete()?);
        let shard = header.retention.shard.filter(|_| is_complete).ok_or_else(damaged)?;
        Ok((record_file, header, shard))
    });
    opened.map_err(|error| {
        Diagnostic::new(format!("cannot read {}: {error}", path.display()), "copy or run that shard again")
    })
}
