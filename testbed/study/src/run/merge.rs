//! Puts the shards of a study together again.

use std::collections::BTreeMap;
use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};

use plugsync_workspace_model::document::{Diagnostic, Diagnostics, Source, Tree};

use super::header::Header;
use super::journal::{OF_A_SHARD, UNFINISHED, storage_error};
use super::ledger::Ledger;
use super::{Journal, Retention, Shard};
use crate::analysis::phrases::listed;
use crate::files::{Inputs, read_tree};
use crate::load::load_tree;
use crate::{Folder, Overrides, Study};

/// The folders of all the shards of one run.
#[derive(Debug)]
pub struct Shards {
    folders: Vec<PathBuf>,
    header: Header,
}

impl Shards {
    /// Checks that the folders hold each shard of one run once.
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
            if let Some(twin) = found.insert(shard.number, folder) {
                let message =
                    format!("shard {shard} is doubled: it is in {} and in {}", twin.display(), folder.display());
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

    /// Their study. Its data files are sought from each shard's folder, and then where the first shard had them.
    pub fn study(&self) -> Result<Study, Diagnostics> {
        let overrides = Overrides { is_live: self.header.is_live, ..Overrides::default() };
        let record = |folder: &PathBuf| folder.join("experiment.ron");
        let load = |file: &Path, tree: Result<Tree, Diagnostic>| {
            let tree = tree?;
            let study = load_tree(file, tree.clone(), &overrides, Inputs::new())?;
            if study.fingerprint_as_stored_in(&tree) == self.header.fingerprint {
                return Ok(study);
            }
            let message = format!("{}, or a data file that it names, has changed since the shards ran", file.display());
            Err(Diagnostic::new(message, "put it back as it was, or run the shards again").into())
        };
        let first = record(&self.folders[0]);
        load(&first, read_tree(&first, None)).or_else(|errors: Diagnostics| {
            let as_it_ran = || load(&first, Tree::parse(&Source::inline(OF_A_SHARD, &self.header.experiment))).ok();
            let mut others = self.folders[1..].iter().map(record);
            as_it_ran().or_else(|| others.find_map(|file| load(&file, read_tree(&file, None)).ok())).ok_or(errors)
        })
    }

    /// What they kept of their trials.
    pub fn keeping(&self) -> Retention {
        Retention { shard: None, ..self.header.keeping }
    }

    /// All their trials, as one run's.
    pub fn merge<'s>(&self, study: &'s Study, out: &Folder) -> Result<Journal<'s>, Diagnostic> {
        if let Some(shard) = self.folders.iter().find(|folder| out.is_at(folder)) {
            let message = format!("the merged results would replace the shard in {}", shard.display());
            return Err(Diagnostic::new(message, "choose another folder with `--out DIR`"));
        }
        let mut header = self.header.clone();
        header.keeping = self.keeping();
        let mut journal = Journal::temporary_in(study, out.scratch(), header)?;
        for folder in &self.folders {
            journal.ledger.absorb(&read(folder)?.0).map_err(storage_error)?;
        }
        Ok(journal)
    }
}

fn read(folder: &Path) -> Result<(Ledger, Header, Shard), Diagnostic> {
    let path = folder.join(OF_A_SHARD);
    if !path.is_file() {
        let (what, help) = match folder.join(UNFINISHED).exists() {
            true => ("holds a run that has not finished", "wait for it, or repeat its command"),
            false => ("holds no shard", "name the folders that `plugsync run FILE --shard I/N --out DIR` wrote"),
        };
        return Err(Diagnostic::new(format!("{} {what}", folder.display()), help));
    }
    let opened = File::open(&path).and_then(|file| {
        let damaged = || io::Error::other("it is damaged or cut off");
        let (ledger, header) = Ledger::open(&file)?.ok_or_else(damaged)?;
        let (header, is_whole) = (Header::decode(&header)?, ledger.is_whole()?);
        let shard = header.keeping.shard.filter(|_| is_whole).ok_or_else(damaged)?;
        Ok((ledger, header, shard))
    });
    opened.map_err(|error| {
        Diagnostic::new(format!("cannot read {}: {error}", path.display()), "copy or run that shard again")
    })
}
