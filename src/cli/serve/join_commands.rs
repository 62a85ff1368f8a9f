//! The commands with which others join a game.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::path::PathBuf;

use plugsync_live::Invite;
use plugsync_refinery::RoleId;
use plugsync_workspace_model::document::Tree;

use super::Server;
use crate::cli::live::JoinCommand;

impl Server {
    pub(super) fn workspaces(&self) -> impl Iterator<Item = u16> {
        0..self.plan.architecture().workspaces.len() as u16
    }

    pub(super) fn commands_for_players(&self, invite: &Invite) -> Vec<String> {
        let players = Vec::from_iter(self.workspaces().filter(|index| !self.plan.is_server(*index)));
        players.iter().map(|index| self.command_for_workspace(*index, invite, players.len() > 1)).collect()
    }

    pub(super) fn command_for_workspace(&self, index: u16, invite: &Invite, is_named: bool) -> String {
        let files = self.files_of(|role| role.node(0).workspace().index == index);
        let workspace = is_named.then(|| self.plan.architecture().workspaces[usize::from(index)].name.clone());
        JoinCommand { workspace, ..JoinCommand::new(invite, &self.plan, files) }.for_shell()
    }

    /// The files that are named in the excerpts of the architecture for the selected roles. Those of the plans that events
    /// will change to must be lent from the start too.
    pub(super) fn files_of(&self, is_selected: impl Fn(RoleId) -> bool) -> Vec<PathBuf> {
        let files = RefCell::new(BTreeSet::new());
        for plan in [&self.plan].into_iter().chain(self.schedule.iter().filter_map(|(_, change)| change.plan())) {
            if let Ok(excerpt) = Tree::encode(&plan.architecture().excerpt(|id| is_selected(plan.home(id)))) {
                // Pretty-printing calls back for the spelling of each file's path, which finds all the files.
                excerpt.pretty(&|file| {
                    files.borrow_mut().insert(file.to_owned());
                    String::new()
                });
            }
        }
        files.into_inner().into_iter().collect()
    }
}
