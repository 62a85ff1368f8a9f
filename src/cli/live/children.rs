//! The other processes of a workspace whose hints span nodes.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::env;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::Arc;
use std::time::{Duration, Instant};

use plugsync_live::Invite;
use plugsync_refinery::{Plan, RoleId};
use plugsync_runtime::Secret;
use plugsync_workspace_model::NodeId;
use plugsync_workspace_model::document::{Diagnostic, Tree};

const GLANCE: Duration = Duration::from_millis(20);
/// How long children get to stop by themselves, once they have been told that the game is over.
const GRACE: Duration = Duration::from_secs(4);

/// A node that another process runs.
pub(in crate::cli) struct Sibling {
    pub(in crate::cli) node: NodeId,
    /// `None` for a server's node, whose invite says enough.
    pub(in crate::cli) party: Option<Secret>,
    pub(in crate::cli) files: Vec<PathBuf>,
}

impl Sibling {
    /// The command for a shell.
    pub(in crate::cli) fn command(&self, invite: &Invite, workspace: Option<&String>, node: Option<&String>) -> String {
        let program = env::args_os().next().and_then(|path| Some(Path::new(&path).file_stem()?.to_str()?.to_owned()));
        let words = self.arguments(workspace, node).into_iter().map(|word| quote(&word));
        let start = [quote(program.as_deref().unwrap_or("plugsync")), "join".into(), invite.to_string()];
        Vec::from_iter(start.into_iter().chain(words)).join(" ")
    }

    /// The command for exactly this node.
    pub(super) fn command_in(&self, plan: &Plan, invite: &Invite) -> String {
        let (workspace, node) = self.names(plan);
        self.command(invite, Some(workspace), Some(node)) + if self.party.is_none() { " --alone" } else { "" }
    }

    fn names<'p>(&self, plan: &'p Plan) -> (&'p String, &'p String) {
        let workspace = &plan.architecture().workspaces[usize::from(self.node.workspace().index)].name;
        (workspace, plan.role(RoleId::of(self.node)).and_then(|role| role.hint.as_ref()).unwrap_or(workspace))
    }

    fn arguments(&self, workspace: Option<&String>, node: Option<&String>) -> Vec<String> {
        let named =
            [("workspace", workspace.cloned()), ("node", node.cloned()), ("party", self.party.map(hex::encode))];
        let files = self.files.iter().map(|file| ("file", Some(file.display().to_string())));
        // With `=`, a name that starts with a dash is not taken for a flag.
        named.into_iter().chain(files).filter_map(|(flag, value)| Some(format!("--{flag}={}", value?))).collect()
    }
}

fn quote(word: &str) -> String {
    let (flag, value) = word.split_at(word.find('=').filter(|_| word.starts_with("--")).map_or(0, |end| end + 1));
    format!("{flag}{}", shlex::try_quote(value).unwrap_or_default())
}

/// The files that the behaviours of some nodes name, under any of the plans.
pub(in crate::cli) fn files_of(plans: &[Arc<Plan>], is_meant: impl Fn(NodeId) -> bool) -> Vec<PathBuf> {
    let files = RefCell::new(BTreeSet::new());
    for (plan, architecture) in plans.iter().map(|plan| (plan, plan.architecture())) {
        let components = architecture.components().filter(|(id, _)| is_meant(plan.home(*id).node(0)));
        for behaviour in components.filter_map(|(id, _)| Tree::encode(&architecture.actor(id)?.behaviour).ok()) {
            behaviour.pretty(&|file| {
                files.borrow_mut().insert(file.to_owned());
                String::new()
            });
        }
    }
    files.into_inner().into_iter().collect()
}

#[derive(Default)]
pub(super) struct Children(Vec<(String, Child)>);

impl Children {
    pub(super) fn start(
        &mut self,
        sibling: &Sibling,
        plan: &Plan,
        invite: &Invite,
        network: Option<&str>,
        credentials: Option<&str>,
    ) -> Result<(), Diagnostic> {
        let ((workspace, node), name) = (sibling.names(plan), plan.node_name(sibling.node));
        let spawn = || -> io::Result<Child> {
            let mut command = Command::new(env::current_exe()?);
            command.args(["join", "-", "--alone"]).args(sibling.arguments(Some(workspace), Some(node)));
            command.args(network.map(|network| format!("--network={network}")));
            command.envs(credentials.map(|text| ("PLUGSYNC_CREDENTIALS", text)));
            let mut child = command.stdin(Stdio::piped()).stdout(Stdio::null()).spawn()?;
            // Other users can read a process's arguments, but not its input.
            child.stdin.take().map_or(Ok(()), |mut input| writeln!(input, "{invite}")).map(|()| child)
        };
        let refuse = |error| {
            Diagnostic::new(
                format!("cannot start a process for {name}: {error}"),
                "use `--alone`, and start it yourself",
            )
        };
        self.0.push((name.clone(), spawn().map_err(refuse)?));
        Ok(())
    }

    /// Waits for a child to fail, and names it.
    pub(super) async fn failure(&mut self) -> String {
        loop {
            let has_failed =
                |child: &mut Child| child.try_wait().is_ok_and(|status| status.is_some_and(|it| !it.success()));
            if let Some(name) = self.0.iter_mut().find_map(|(name, child)| has_failed(child).then(|| name.clone())) {
                return name;
            }
            tokio::time::sleep(GLANCE).await;
        }
    }

    pub(super) async fn finish(self) {
        let deadline = Instant::now() + GRACE;
        for (_, mut child) in self.0 {
            while matches!(child.try_wait(), Ok(None)) && Instant::now() < deadline {
                tokio::time::sleep(GLANCE).await;
            }
            // A child that has ended already makes this fail, which is as good.
            let _ = child.kill().and_then(|()| child.wait());
        }
    }
}
