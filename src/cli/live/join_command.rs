//! A `plugsync join` command, to print or to start.

use std::env;
use std::io::{self, Write};
use std::net::SocketAddr;
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};

use plugsync_live::Invite;
use plugsync_refinery::{Plan, RoleId};
use plugsync_runtime::Secret;
use plugsync_workspace_model::NodeId;

use crate::cli::console::shell_word;

pub(in crate::cli) struct JoinCommand {
    pub(in crate::cli) invite: Invite,
    pub(in crate::cli) workspace: Option<String>,
    pub(in crate::cli) node: Option<String>,
    pub(in crate::cli) party: Option<Secret>,
    pub(in crate::cli) network: Option<String>,
    pub(in crate::cli) wire_seed: Option<u64>,
    /// The address at which a gateway listens.
    pub(in crate::cli) listen: Option<SocketAddr>,
    pub(in crate::cli) files: Vec<PathBuf>,
    /// Passed to a child in its environment, and never printed.
    pub(in crate::cli) credentials: Option<String>,
}

impl JoinCommand {
    /// A command that joins as whichever node the invite allows.
    pub(in crate::cli) fn new(invite: &Invite, plan: &Plan, files: Vec<PathBuf>) -> Self {
        Self {
            invite: invite.clone(),
            workspace: None,
            node: None,
            party: None,
            network: None,
            wire_seed: plan.architecture().wire_seed(),
            listen: None,
            files,
            credentials: None,
        }
    }

    /// The command that runs exactly this node.
    pub(in crate::cli) fn for_node(self, plan: &Plan, node: NodeId) -> Self {
        let workspace = &plan.architecture().workspaces[usize::from(node.workspace().index)].name;
        let hint = plan.role(RoleId::of(node)).and_then(|role| role.hint.as_ref()).unwrap_or(workspace);
        Self { workspace: Some(workspace.clone()), node: Some(hint.clone()), ..self }
    }

    /// The command as one line for the user's shell. It names the program as the user did, since the program may not be
    /// on the `PATH`.
    pub(in crate::cli) fn for_shell(&self) -> String {
        let program = env::args_os().next().and_then(|word| word.into_string().ok()).unwrap_or("plugsync".into());
        let flags = self.flags().map(|(flag, value)| format!(" --{flag}={}", shell_word(&value)));
        format!("{} join {}{}", shell_word(&program), self.invite, String::from_iter(flags))
    }

    /// Starts the command as a child process, which shares this process's standard error.
    pub(super) fn spawn(&self) -> io::Result<Child> {
        let mut command = Command::new(env::current_exe()?);
        command.args(["join", "-"]).args(self.flags().map(|(flag, value)| format!("--{flag}={value}")));
        command.envs(self.credentials.iter().map(|text| ("PLUGSYNC_CREDENTIALS", text)));
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::null()).spawn()?;
        // The invite goes through standard input, because other users can read a process's arguments.
        if let Some(mut input) = child.stdin.take() {
            writeln!(input, "{}", self.invite)?;
        }
        Ok(child)
    }

    /// The flags and their values. Join each pair with `=`, so that a value which starts with a dash is not taken for a
    /// flag.
    fn flags(&self) -> impl Iterator<Item = (&'static str, String)> {
        let single = [
            ("workspace", self.workspace.clone()),
            ("node", self.node.clone()),
            ("party", self.party.map(hex::encode)),
            ("network", self.network.clone()),
            ("wire-seed", self.wire_seed.map(|seed| seed.to_string())),
            ("listen", self.listen.map(|address| address.to_string())),
        ];
        let files = self.files.iter().map(|file| ("file", file.display().to_string()));
        single.into_iter().filter_map(|(flag, value)| Some((flag, value?))).chain(files)
    }
}
