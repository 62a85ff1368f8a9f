//! An experiment's `events`, as changes to each scheme's running game.

use std::collections::BTreeSet;
use std::sync::Arc;

use plugsync_refinery::Plan;
use plugsync_testbed::Change;
use plugsync_workspace_model::document::{Decoded, Diagnostic, Diagnostics, Tree};
use plugsync_workspace_model::{Assets, Problem, Time, WorkspaceId};

use super::draft::SchemeDraft;
use super::paths;
use crate::experiment::{At, Experiment};

/// The events, in order of time and then as listed.
pub(super) struct Agenda(Vec<Event>);

struct Event {
    place: usize,
    at: At,
    tree: Tree,
    /// Its `set`, with every default spelt out.
    resolved: Option<Tree>,
}

impl Agenda {
    pub(super) fn read(experiment: &Decoded<Experiment>) -> Self {
        let listed = experiment.value.iter().flat_map(|experiment| &experiment.events);
        let events = listed.zip(paths::children(&experiment.tree, "events")).enumerate();
        let events =
            events.map(|(place, (at, tree))| Event { place, at: at.clone(), tree: tree.clone(), resolved: None });
        let mut events = Vec::from_iter(events);
        events.sort_by(|a, b| a.at.s.get().total_cmp(&b.at.s.get()));
        Self(events)
    }

    /// What the events do to a scheme that starts with `first`.
    pub(super) fn schedule(
        &mut self,
        mut draft: SchemeDraft,
        first: &Arc<Plan>,
        assets: &mut Assets,
    ) -> Result<Vec<(Time, Change)>, Diagnostics> {
        let (mut plan, mut changes, mut errors) = (Arc::clone(first), Vec::new(), Diagnostics::default());
        let counts = first.architecture().workspaces.iter().map(|workspace| workspace.count).collect();
        let mut roll = Roll { plan: first, counts, gone: BTreeSet::new() };
        for Event { at, tree, resolved, .. } in &mut self.0 {
            let time = Time::from_secs(at.s.get());
            let blame = |problem: Problem| tree.locate(problem.clone()).unwrap_or_else(|| problem.into());
            if at.set.is_empty() && at.join.is_none() && at.leave.is_none() {
                errors.push(blame(Problem::new("this event does nothing", "give it a `set`, a `join` or a `leave`")));
            }
            if !at.set.is_empty() {
                paths::children(tree, "set").iter().try_for_each(|change| draft.change(change))?;
                let (valid, values) = draft.validate(assets)?;
                plan = Arc::new(plan.followed_by(valid).map_err(|problem| blame(problem.at("set")))?);
                changes.push((time, Change::Evolve(Arc::clone(&plan))));
                *resolved = Some(values);
            }
            let join = at.join.as_ref().map(|name| roll.join(name).map_err(|problem| blame(problem.at("join"))));
            let leave = at.leave.as_ref().map(|name| roll.leave(name).map_err(|problem| blame(problem.at("leave"))));
            let comings_and_goings =
                join.into_iter().chain(leave).filter_map(|it: Result<_, Diagnostic>| errors.keep(it));
            changes.extend(comings_and_goings.map(|change| (time, change)));
        }
        errors.finish(Some(changes))
    }

    /// Puts each `set` into an encoded experiment, where only its keys are so far.
    pub(super) fn resolve(self, experiment: &mut Tree) {
        let Some(mut events) = experiment.get(&["events"]).cloned() else { return };
        for Event { place, resolved, .. } in self.0 {
            events.children_mut()[place].insert("set", resolved.unwrap_or_else(|| Tree::map([])));
        }
        experiment.insert("events", events);
    }
}

/// Who is in the game.
struct Roll<'p> {
    plan: &'p Plan,
    /// For each workspace, how many instances it has had.
    counts: Vec<u32>,
    gone: BTreeSet<WorkspaceId>,
}

impl Roll<'_> {
    fn join(&mut self, name: &str) -> Result<Change, Problem> {
        let index = self.find(name)?;
        let count = &mut self.counts[usize::from(index)];
        *count += 1;
        Ok(Change::Join(WorkspaceId { index, instance: *count - 1 }))
    }

    /// `client[2]` is that instance, and `client` the one that has been there longest.
    fn leave(&mut self, text: &str) -> Result<Change, Problem> {
        let numbered = text.strip_suffix(']').and_then(|text| text.rsplit_once('['));
        let numbered = numbered.and_then(|(name, number)| Some((name, number.trim().parse::<u32>().ok()?)));
        let index = self.find(numbered.map_or(text, |(name, _)| name))?;
        let count = self.counts[usize::from(index)];
        let instances = numbered.map_or(0..count, |(_, number)| number..count.min(number.saturating_add(1)));
        let leaver = instances.map(|instance| WorkspaceId { index, instance }).find(|id| !self.gone.contains(id));
        let help = "instances are numbered from 0, in the order in which they join, and each leaves once";
        let leaver = leaver.ok_or_else(|| Problem::new(format!("no `{text}` is in the game at that time"), help))?;
        self.gone.insert(leaver);
        Ok(Change::Leave(leaver))
    }

    fn find(&self, name: &str) -> Result<u16, Problem> {
        let index = self.plan.workspace_named(name)?;
        if self.plan.has_authority(index) {
            let message = format!("`{name}` holds an authority, so it exists once, from start to end");
            return Err(Problem::new(message, "name a workspace of players"));
        }
        Ok(index)
    }
}
