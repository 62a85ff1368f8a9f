//! An experiment's `events`, as changes to each scheme's running game.

use std::collections::BTreeSet;
use std::sync::Arc;

use plugsync_refinery::Plan;
use plugsync_runtime::require_first_server;
use plugsync_testbed::{Change, Topology};
use plugsync_workspace_model::document::{Decoded, Diagnostic, Diagnostics, Tree};
use plugsync_workspace_model::{Assets, NonNegative, Problem, Time, WorkspaceId, limits};

use super::draft::SchemeDraft;
use super::paths;
use crate::experiment::{At, Experiment};
use crate::sorting::{sort_by, sort_by_key};

const DEFAULT_NOTICED_AFTER_S: f64 = 1.0;

type MembershipChange<'p> = fn(&mut InstanceTracker<'p>, &str) -> Result<Change, Problem>;

/// The experiment's events, sorted by time and then in the order of the file.
pub(super) struct EventSchedule(Vec<LoadedEvent>);

struct LoadedEvent {
    /// The event's index in the file's list.
    index: usize,
    at: At,
    tree: Tree,
    /// The event's `set`, with every default spelt out.
    resolved: Option<Tree>,
}

impl EventSchedule {
    pub(super) fn read(experiment: &Decoded<Experiment>) -> Self {
        let listed = experiment.value.iter().flat_map(|experiment| &experiment.events);
        let events = listed.zip(paths::children(&experiment.tree, "events")).enumerate();
        let events =
            events.map(|(index, (at, tree))| LoadedEvent { index, at: at.clone(), tree: tree.clone(), resolved: None });
        let mut events = Vec::from_iter(events);
        sort_by(&mut events, |a, b| a.at.s.get().total_cmp(&b.at.s.get()));
        Self(events)
    }

    /// The changes that the events make to a scheme whose initial plan is `first`.
    pub(super) fn schedule(
        &mut self,
        mut draft: SchemeDraft,
        first: &Arc<Plan>,
        assets: &mut Assets,
    ) -> Result<Vec<(Time, Change)>, Diagnostics> {
        let (mut plan, mut changes, mut errors) = (Arc::clone(first), Vec::new(), Diagnostics::default());
        let counts = first.architecture().workspaces.iter().map(|workspace| workspace.count).collect();
        let present = first.architecture().workspaces.iter().map(|workspace| (0..workspace.count).collect()).collect();
        let mut instances = InstanceTracker { plan: first, counts, present, down_until: Time::MIN };
        for LoadedEvent { at, tree, resolved, .. } in &mut self.0 {
            let time = Time::from_secs(at.s.get());
            let blame = |problem: Problem| tree.locate(problem.clone()).unwrap_or_else(|| problem.into());
            if at.set.is_empty() && [&at.join, &at.drain, &at.leave, &at.crash].iter().all(|name| name.is_none()) {
                let help = "give it a `set`, a `join`, a `drain`, a `leave` or a `crash`";
                errors.push(blame(Problem::new("this event does nothing", help)));
            } else if at.noticed_after_s.is_some() && at.crash.is_none() {
                let problem = Problem::new("there is no crash to notice", "add a `crash`, or remove this");
                errors.push(blame(problem.at("noticed_after_s")));
            } else if at.restart_after_s.is_some() && (at.crash.is_none() || at.noticed_after_s.is_some()) {
                let help = "give it with the server's `crash`, and without `noticed_after_s`";
                errors.push(blame(Problem::new("there is no server to restart", help).at("restart_after_s")));
            } else if time < instances.down_until {
                let help = format!("move it to {} s or later", instances.down_until.secs());
                errors.push(blame(Problem::new("the server is down at that time", help).at("s")));
            }
            if !at.set.is_empty() {
                for change in paths::children(tree, "set") {
                    draft.change(change)?;
                }
                let (valid, values) = draft.validate(assets)?;
                plan = Arc::new(plan.followed_by(valid).map_err(|problem| blame(problem.at("set")))?);
                changes.push((time, Change::Evolve(Arc::clone(&plan))));
                *resolved = Some(values);
            }
            let steps: [(_, _, MembershipChange<'_>); 4] = [
                ("join", &at.join, InstanceTracker::join),
                ("drain", &at.drain, InstanceTracker::drain),
                ("leave", &at.leave, |instances, name| instances.stop(name).map(Change::Leave)),
                ("crash", &at.crash.clone().filter(|_| at.restart_after_s.is_none()), |instances, name| {
                    instances.stop(name).map(Change::Crash)
                }),
            ];
            for (field, name, step) in steps {
                let change =
                    name.as_ref().map(|name| step(&mut instances, name).map_err(|problem| blame(problem.at(field))));
                let Some(change) = change.and_then(|it: Result<_, Diagnostic>| errors.keep(it)) else { continue };
                changes.push((time, change.clone()));
                if let Change::Crash(workspace) = change {
                    let delay = at.noticed_after_s.map_or(DEFAULT_NOTICED_AFTER_S, NonNegative::get);
                    changes.push((Time::from_secs(at.s.get() + delay), Change::Leave(workspace)));
                }
            }
            if let Some((name, pause)) = at.crash.as_ref().zip(at.restart_after_s) {
                let Some(server) = errors.keep(instances.server(name).map_err(|it| blame(it.at("crash")))) else {
                    continue;
                };
                instances.down_until = time + Time::from_secs(pause.get());
                changes.extend([(time, Change::Crash(server)), (instances.down_until, Change::Restart(server))]);
            }
        }
        sort_by_key(&mut changes, |(time, _)| *time);
        errors.finish(Some(changes))
    }

    /// Inserts each event's resolved `set` into an encoded experiment, which so far has only the keys.
    pub(super) fn resolve(self, experiment: &mut Tree) {
        let Some(mut events) = experiment.get(&["events"]).cloned() else { return };
        for LoadedEvent { index, resolved, .. } in self.0 {
            events.children_mut()[index].insert("set", resolved.unwrap_or_else(|| Tree::map([])));
        }
        experiment.insert("events", events);
    }
}

/// Tracks which workspace instances are in the game as the events are applied.
struct InstanceTracker<'p> {
    plan: &'p Plan,
    /// For each workspace, how many instances it has had.
    counts: Vec<u32>,
    /// For each workspace, the instances that have not left.
    present: Vec<BTreeSet<u32>>,
    /// When the server is back from its last crash.
    down_until: Time,
}

impl InstanceTracker<'_> {
    fn join(&mut self, name: &str) -> Result<Change, Problem> {
        let index = self.find(name)?;
        if self.plan.has_authority(index) && !self.plan.is_cluster(index) {
            let message = format!("`{name}` holds an authority, and is no cluster, so it exists once");
            return Err(Problem::new(message, "name a workspace of players"));
        } else if self.plan.is_cluster(index) && self.running(index) >= limits::MASTERS {
            return Err(Problem::new(format!("a cluster has at most {} servers", limits::MASTERS), "drain one first"));
        }
        let count = &mut self.counts[usize::from(index)];
        self.present[usize::from(index)].insert(*count);
        *count += 1;
        Ok(Change::Join(WorkspaceId { index, instance: *count - 1 }))
    }

    fn drain(&mut self, text: &str) -> Result<Change, Problem> {
        let server = self.take(text, None)?;
        let refusal =
            Problem::new(format!("`{text}` is no server of a cluster"), "use `leave`, or `placement: Cluster`");
        if self.plan.is_cluster(server.index) { Ok(Change::Drain(server)) } else { Err(refusal) }
    }

    /// Removes an instance that leaves or crashes for good. That cannot be the host, since the game would end with it.
    fn stop(&mut self, text: &str) -> Result<WorkspaceId, Problem> {
        let host = Topology::host_of(self.plan).workspace();
        let instance = self.take(text, Some(host))?;
        if instance == host {
            let message = format!("`{}` is the host, and the game ends with its host", self.plan.workspace_name(host));
            return Err(Problem::new(message, "name another instance, or `drain` a cluster's host"));
        }
        Ok(instance)
    }

    /// The named workspace, if it is the host, which alone can be restarted from disk.
    fn server(&self, text: &str) -> Result<WorkspaceId, Problem> {
        let (name, instance) = Plan::split_instance(text);
        let index = self.plan.workspace_named(name)?;
        let host = self.plan.architecture().syncs.first().map(|sync| self.plan.home(sync.authority).node(0));
        let host = host
            .filter(|host| host.workspace().index == index && instance.is_none_or(|it| it == 0))
            .ok_or_else(|| {
                Problem::new(
                    format!("`{text}` is not the server, so it cannot restart"),
                    "name the authority's workspace",
                )
            })?;
        require_first_server(self.plan, host, "a restart").map(|()| host.workspace())
    }

    fn running(&self, index: u16) -> usize {
        self.present[usize::from(index)].len()
    }

    /// Removes an instance from the game. `client[2]` names that instance, and `client` the one that has been there
    /// longest, other than `spared` if there is a choice.
    fn take(&mut self, text: &str, spared: Option<WorkspaceId>) -> Result<WorkspaceId, Problem> {
        let (name, number) = Plan::split_instance(text);
        let index = self.find(name)?;
        let present = &self.present[usize::from(index)];
        let oldest =
            present.iter().find(|&&instance| Some(WorkspaceId { index, instance }) != spared).or(present.first());
        let leaver = number.map_or(oldest, |number| present.get(&number));
        let leaver = leaver.map(|&instance| WorkspaceId { index, instance });
        let help = "instances are numbered from 0, in the order in which they join, and each leaves once";
        let leaver = leaver.ok_or_else(|| Problem::new(format!("no `{text}` is in the game at that time"), help))?;
        if self.plan.is_cluster(index) && self.running(index) == 1 {
            return Err(Problem::new(
                format!("`{text}` is the last server of its cluster"),
                "have another `join` first",
            ));
        }
        self.present[usize::from(index)].remove(&leaver.instance);
        Ok(leaver)
    }

    fn find(&self, name: &str) -> Result<u16, Problem> {
        let index = self.plan.workspace_named(name)?;
        if self.plan.is_irreplaceable(index) {
            let message = format!("`{name}` holds an authority, so it exists once, from start to end");
            return Err(Problem::new(message, "name a workspace of players, or give its `crash` a `restart_after_s`"));
        } else if self.plan.gateways() == Some(index) {
            return Err(Problem::new("the gateways run from start to end", "vary their `count` between runs"));
        }
        Ok(index)
    }
}
