//! One link's token bucket. Each sender gets an equal part of the rate, and what it cannot hold goes to the others.

use plugsync_workspace_model::{NodeId, Time};

use super::{LinkCapacity, RelayDecision};

/// What a sender may send at once besides its interval's bytes, on a link that has not been full.
const BURST_BYTES: f64 = 32_768.0;
/// The same on a congested link.
const CONGESTED_BURST_BYTES: f64 = 1200.0;
/// Debt beyond this many seconds of the link's rate is forgiven. The link has dropped or delivered those bytes by then.
const MAX_DEBT_S: f64 = 1.0;
/// Messages that never ask for an allowance take at most this part of the rate from those that do.
const MAX_UNASKED_SHARE: f64 = 0.75;
/// The host does not know the interval of a sender whose messages it relays, and assumes this one.
const RELAY_INTERVAL: Time = Time::from_ms(500.0);
/// How often the host repeats a relay's rate.
const RELAY_RATE_PERIOD: Time = Time::from_ms(200.0);
/// A relayed sender loses its share when the link has not been short for this long.
const RELAY_SHARE_LIFETIME: Time = Time::from_secs(2.0);
/// Enough for a sender to keep sending, and so to keep being told its rate.
const MIN_RELAY_RATE: f64 = 2400.0;

/// Who uses a link.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Sender {
    /// One of this node's connectors, or else its calls, sending to one peer.
    Replica { to: NodeId, connector: Option<u16> },
    /// Another node, whose messages the host relays.
    Relayed { from: NodeId },
}

impl Sender {
    #[inline]
    pub(super) fn replica(to: NodeId, connector: Option<usize>) -> Self {
        Self::Replica { to, connector: connector.map(|index| index as u16) }
    }
}

#[derive(Debug)]
struct Share {
    sender: Sender,
    /// Negative for a debt.
    tokens: f64,
    /// When the sender last asked, and the gap before that.
    asked: Time,
    gap: Time,
    /// The shorter of the last two gaps, so that a sender cannot save up during a rest.
    interval: Time,
    /// Whether the sender was allowed nothing when it last asked. Whatever it sends then has not asked.
    was_refused: bool,
    /// When a relayed sender was last told its rate.
    told: Time,
}

#[derive(Debug, Default)]
pub(crate) struct TokenBucket {
    capacity: LinkCapacity,
    /// Sorted by sender.
    shares: Vec<Share>,
    refilled: Time,
    /// The bytes that were sent without an allowance, which the next refills pay for.
    unasked: f64,
}

impl TokenBucket {
    pub(super) fn set_capacity(&mut self, capacity: LinkCapacity) {
        if capacity.is_congested && !self.capacity.is_congested {
            // What was saved up at the old rate would only lengthen the queue.
            for share in &mut self.shares {
                share.tokens = share.tokens.min(0.0);
            }
        }
        self.capacity = capacity;
    }

    #[inline]
    pub(super) fn allowance(&mut self, sender: Sender, now: Time) -> usize {
        let index = self.find_or_add(sender, now);
        let share = &mut self.shares[index];
        if now > share.asked {
            let gap = now - std::mem::replace(&mut share.asked, now);
            share.interval = gap.min(std::mem::replace(&mut share.gap, gap));
        }
        self.refill(now);
        let (tokens, unread, window) =
            (self.shares[index].tokens as usize, self.capacity.unread, self.capacity.window());
        self.shares[index].was_refused = tokens == 0;
        // A short backlog is only what is in flight, and must not limit a long interval to one round trip's bytes.
        if unread > window / 2 { tokens.min(window.saturating_sub(unread)) } else { tokens }
    }

    #[inline]
    pub(super) fn charge(&mut self, sender: Sender, bytes: usize) {
        match self.find(sender) {
            Ok(index) if !self.shares[index].was_refused => self.shares[index].tokens -= bytes as f64,
            _ => self.unasked += bytes as f64,
        }
    }

    #[inline]
    pub(super) fn add_unread(&mut self, bytes: usize) {
        self.capacity.unread = self.capacity.unread.saturating_add(bytes);
    }

    /// A relayed sender gets a share, and is told its rate, only while the link is short of room.
    pub(super) fn relay(&mut self, from: NodeId, bytes: usize, backlog: usize, now: Time) -> RelayDecision {
        let (sender, window) = (Sender::Relayed { from }, self.capacity.window());
        let is_short = self.capacity.is_congested || backlog > window;
        if !is_short && self.find(sender).is_err() {
            self.unasked += bytes as f64;
            return RelayDecision { is_within_share: true, rate: None };
        }
        self.refill(now);
        let index = self.find_or_add(sender, now);
        let is_due = now - self.shares[index].told >= RELAY_RATE_PERIOD;
        let rate = is_due.then(|| {
            let is_rival = |other: &&Share| other.sender != sender && other.tokens < 0.9 * self.limit(other);
            let fair = self.capacity.rate / (1 + self.shares.iter().filter(is_rival).count()) as f64;
            // The rate of a link that is not congested is twice what it has delivered, so a quarter drains a backlog.
            let factor = if backlog > window { window as f64 / backlog as f64 / 4.0 } else { 1.0 };
            (fair * factor).max(MIN_RELAY_RATE)
        });
        let slack = self.limit(&self.shares[index]);
        let share = &mut self.shares[index];
        let is_within_share = !self.capacity.is_congested || share.tokens > -slack / 2.0;
        if is_within_share {
            share.tokens -= bytes as f64;
        }
        if is_due {
            share.told = now;
        }
        if is_short {
            share.asked = now;
        }
        self.shares.retain(|it| !matches!(it.sender, Sender::Relayed { .. }) || now - it.asked < RELAY_SHARE_LIFETIME);
        RelayDecision { is_within_share, rate }
    }

    pub(super) fn forget(&mut self, peer: NodeId) {
        self.shares.retain(|share| !matches!(share.sender, Sender::Replica { to, .. } if to == peer));
    }

    #[inline]
    fn find(&self, sender: Sender) -> Result<usize, usize> {
        self.shares.binary_search_by_key(&sender, |share| share.sender)
    }

    #[inline]
    fn find_or_add(&mut self, sender: Sender, now: Time) -> usize {
        self.find(sender).unwrap_or_else(|index| {
            if self.shares.is_empty() {
                (self.refilled, self.unasked) = (now, 0.0);
            }
            let interval = if matches!(sender, Sender::Relayed { .. }) { RELAY_INTERVAL } else { Time::ZERO };
            let share = Share {
                sender,
                tokens: self.burst(),
                asked: now,
                gap: Time::MAX,
                interval,
                was_refused: false,
                told: Time::MIN,
            };
            self.shares.insert(index, share);
            index
        })
    }

    #[inline]
    fn burst(&self) -> f64 {
        if self.capacity.is_congested { CONGESTED_BURST_BYTES } else { BURST_BYTES }
    }

    /// The most tokens that a share holds.
    #[inline]
    fn limit(&self, share: &Share) -> f64 {
        self.burst() + self.capacity.rate * share.interval.secs()
    }

    /// Hands out the tokens since the last refill, with max-min fairness.
    #[inline]
    fn refill(&mut self, now: Time) {
        if now <= self.refilled {
            return;
        }
        let (rate, burst) = (self.capacity.rate, self.burst());
        let max_debt = rate * MAX_DEBT_S + CONGESTED_BURST_BYTES;
        let mut tokens = rate * (now - std::mem::replace(&mut self.refilled, now)).secs();
        let paid = self.unasked.min(tokens * MAX_UNASKED_SHARE);
        self.unasked = (self.unasked - paid).min(max_debt);
        tokens -= paid;
        let limit = |share: &Share| burst + rate * share.interval.secs();
        let mut hungry = 0;
        for share in &mut self.shares {
            share.tokens = share.tokens.clamp(-max_debt, limit(share));
            hungry += usize::from(share.tokens < limit(share));
        }
        // Each round either hands out all tokens, or fills at least one share.
        while hungry > 0 && tokens > 0.0 {
            let part = std::mem::take(&mut tokens) / std::mem::take(&mut hungry) as f64;
            for share in self.shares.iter_mut().filter(|share| share.tokens < limit(share)) {
                let filled = share.tokens + part;
                share.tokens = filled.min(limit(share));
                tokens += filled - share.tokens;
                hungry += usize::from(filled < limit(share));
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_a_sender_sends_without_asking_cannot_starve_what_it_asks_for() {
        let (mut bucket, sender) = (TokenBucket::default(), Sender::replica(NodeId::REGISTRY, Some(0)));
        bucket.set_capacity(LinkCapacity { rate: 1000.0, is_congested: true, ..LinkCapacity::default() });
        let mut updates = 0;
        // Corrections alone take twice the link's rate.
        for tick in 0..200 {
            if bucket.allowance(sender, Time::from_ms(50.0 * f64::from(tick))) > 0 {
                bucket.charge(sender, 50);
                updates += usize::from(tick >= 100);
            }
            bucket.charge(sender, 100);
        }
        // A quarter of the rate is left, which in 5 s pays for eight updates, each with one correction.
        assert!((7..=9).contains(&updates), "{updates}");
    }
}
