use std::collections::{BTreeSet, VecDeque};

use plugsync_workspace_model::{Time, limits};

use super::Ward;

/// Five times the longest time-out. A fellow whose news is any later has been struck off.
const MEMORY: Time = Time::from_secs(600.0);

/// The wards that are gone, so that late news cannot bring one back.
#[derive(Default)]
pub(super) struct Graves {
    wards: BTreeSet<Ward>,
    dug: VecDeque<(Time, Ward)>,
}

impl Graves {
    /// Returns whether that is news.
    pub(super) fn add(&mut self, ward: Ward, now: Time) -> bool {
        let is_news = self.wards.insert(ward);
        self.dug.extend(is_news.then_some((now, ward)));
        is_news
    }

    pub(super) fn has(&self, ward: Ward) -> bool {
        self.wards.contains(&ward)
    }

    pub(super) fn all(&self) -> impl Iterator<Item = Ward> {
        self.wards.iter().copied()
    }

    pub(super) fn forget_the_old(&mut self, now: Time) {
        while let Some((_, ward)) =
            self.dug.pop_front_if(|(at, _)| now - *at > MEMORY || self.wards.len() > limits::ENTITIES)
        {
            self.wards.remove(&ward);
        }
    }
}
