use std::collections::{BTreeMap, VecDeque};
use std::io::{self, BufRead, Read};
use std::path::{Path, PathBuf};

use clap::Args;
use plugsync_live::{Invite, JoinOptions, Station, random_bytes};
use plugsync_runtime::Secret;
use plugsync_study::read_file;
use plugsync_workspace_model::Assets;
use plugsync_workspace_model::document::Diagnostic;

use super::Failure;
use super::live::{Common, Sibling, parse_secret, unusable};

/// Far more than any invite.
const INVITE_BYTES: u64 = 4096;

/// Join a game that `serve` hosts, and get its architecture from there
#[derive(Args)]
#[command(after_help = "Example: plugsync join plugsync1:127.0.0.1:7777/…/… --network low")]
#[command(allow_negative_numbers = true)]
pub(super) struct Join {
    /// What `serve` printed, or `-` to read that from standard input, where other users cannot see it
    invite: String,
    /// The workspace to run [default: the first that is for players]
    #[arg(long, value_name = "NAME")]
    workspace: Option<String>,
    /// The `node` hint of the node to run in this process [default: the workspace's own]
    #[arg(long, value_name = "NAME")]
    node: Option<String>,
    /// Run only one node of the workspace instance that another `join --alone` started, which printed this value
    #[arg(long, value_name = "DIGITS", value_parser = parse_secret)]
    party: Option<Secret>,
    /// A file that behaviours may read, under its bare name. They can open no other. Repeatable
    #[arg(long, value_name = "FILE")]
    file: Vec<PathBuf>,
    /// Text for the server's own check of who may join
    #[arg(long, value_name = "TEXT", env = "PLUGSYNC_CREDENTIALS", hide_env_values = true)]
    credentials: Option<String>,
    #[command(flatten)]
    common: Common,
}

impl Join {
    pub(super) fn execute(self) -> Result<(), Failure> {
        let invite = read_invite(self.invite)?;
        let party = self.party.map_or_else(random_bytes, Ok).map_err(unusable)?;
        let mut options = JoinOptions::default();
        (options.party, options.emulation) = (Some(party), self.common.emulation()?);
        (options.session.workspace, options.session.node) = (self.workspace, self.node);
        options.session.credentials = self.credentials.clone().unwrap_or_default();
        options.session.assets = lend(&self.file)?;

        self.common.attend(async |attendance| {
            let station = Station::join(&invite, options).map_err(unusable)?;
            let watching = attendance.see_through(station, VecDeque::new(), |attendance, station| {
                let Some((own, plan)) = station.session().seat().filter(|_| self.party.is_none()) else {
                    return Ok(());
                };
                let others = plan.nodes_of(own.workspace()).filter(|node| *node != own);
                let siblings = others.map(|node| Sibling { node, party: Some(party), files: self.file.clone() });
                attendance.start_siblings(plan, siblings, [&invite; 2], self.credentials.as_deref())
            });
            watching.await
        })
    }
}

fn read_invite(mut text: String) -> Result<Invite, Diagnostic> {
    if text == "-" {
        text.clear();
        let read = io::stdin().lock().take(INVITE_BYTES).read_line(&mut text);
        read.map_err(|error| {
            Diagnostic::new(format!("cannot read the invite: {error}"), "give it as one line of text")
        })?;
    }
    text.parse().map_err(|error| Diagnostic::new(format!("{error}"), "`plugsync serve FILE` prints the whole command"))
}

/// The server names the files, so only those that the user has named too can be opened.
fn lend(files: &[PathBuf]) -> Result<Assets, Diagnostic> {
    let mut lent = BTreeMap::new();
    for file in files {
        let refuse = |why: String| Diagnostic::new(format!("cannot lend {}: {why}", file.display()), "check `--file`");
        file.metadata().map_err(|error| refuse(error.to_string()))?;
        let name = PathBuf::from(file.file_name().unwrap_or_default());
        if lent.insert(name, file.clone()).is_some_and(|other| other != *file) {
            return Err(refuse("another has the same name".into()));
        }
    }
    let not_lent = || io::Error::other("a server cannot make this program open files; lend your copy with `--file`");
    Ok(Assets::new(move |name: &Path| read_file(lent.get(name).ok_or_else(not_lent)?)))
}
