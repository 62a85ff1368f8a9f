//! No bytes can crash a session or the decoders behind it, or make it allocate out of proportion to their length.

use std::sync::Arc;

use plugsync::runtime::*;
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::{Index, select};

use crate::support::{EVERY_KIND, Game, LIBRARY, Lan, LanMessage, SECRETS, seeded};

/// One byte can decode to a value or a write of some 100 bytes, in a list that doubles as it grows.
const BYTES_PER_BYTE: u64 = 512;
/// What answering any message may allocate besides: a plan, a snapshot of this small game, or a list that grows.
const BYTES_BESIDES: u64 = 256 << 10;

#[derive(Debug, Clone)]
enum Damage {
    Byte(Index, u8),
    /// Replaces one byte with the varint for 2³².
    Huge(Index),
    Cut(Index),
    /// Keeps a valid prefix, to get past the outer decoders, and follows it with arbitrary bytes.
    Tail(usize, Vec<u8>),
}

impl Damage {
    fn any() -> impl Strategy<Value = Self> {
        let byte = || prop_oneof![0..8u8, any::<u8>()];
        prop_oneof![
            3 => (any::<Index>(), byte()).prop_map(|(place, byte)| Self::Byte(place, byte)),
            2 => any::<Index>().prop_map(Self::Huge),
            1 => any::<Index>().prop_map(Self::Cut),
            2 => (0..20usize, vec(byte(), 0..80)).prop_map(|(kept, tail)| Self::Tail(kept, tail)),
        ]
    }

    fn apply(&self, bytes: &mut Vec<u8>) {
        // The structure is near the start, except in an architecture.
        let reach =
            if bytes.windows(12).any(|word| word == b"Architecture") { bytes.len() } else { bytes.len().min(60) };
        match self {
            Self::Byte(place, byte) => bytes[place.index(reach)] = *byte,
            Self::Huge(place) => {
                bytes.splice(place.index(reach)..=place.index(reach), [0x80, 0x80, 0x80, 0x80, 0x10]);
            }
            Self::Cut(place) => bytes.truncate(place.index(bytes.len())),
            Self::Tail(kept, tail) => {
                bytes.truncate(*kept);
                bytes.extend(tail);
            }
        }
    }
}

/// A game in which every kind of message is sent: a player of one or two nodes joins, plays through a swap, and leaves.
struct SessionScript<'a> {
    plans: &'a [Arc<Plan>; 2],
    nodes: usize,
}

impl SessionScript<'_> {
    /// Plays the script in steps of a millisecond. After each step, `tamper` may act on the messages in flight.
    fn play(&self, mut tamper: impl FnMut(&mut Lan)) -> Lan {
        let mut lan = Lan::hosting(Arc::clone(&self.plans[0]), Hosting::default(), "Constant(ms: 3)");
        for ms in 0..320 {
            match ms {
                0 | 20 => {
                    for _ in 0..self.nodes {
                        lan.join_with(SECRETS.players, ms as u8, |_| {});
                    }
                }
                220 => lan.evolve(&self.plans[1]),
                300 => lan.input(1, Input::Leave),
                _ => {}
            }
            lan.run_until(f64::from(ms + 1) / 1e3);
            tamper(&mut lan);
        }
        lan
    }
}

/// Classifies a message by its first bytes, so that rare kinds are damaged as often as common kinds.
fn kind(message: &LanMessage) -> (bool, Vec<u8>) {
    const NODE_MESSAGE: u8 = 8;
    let start = message.frames().iter().take(if message.frames()[0] == NODE_MESSAGE { 6 } else { 1 });
    (message.is_for_host, start.map(|it| *it.min(&16)).collect())
}

proptest! {
    #![proptest_config(seeded(30))]

    #[test]
    fn a_damaged_message_at_any_point_is_survived(
        modules in (select(&LIBRARY[..]), select(&LIBRARY[..])),
        nodes in 1..=2usize,
        damages in vec((any::<Index>(), any::<Index>(), Damage::any()), 25),
    ) {
        let (churn, client_store_node) = ("Churn(stop_s: 9)", ["None", "\"cache\""][nodes - 1]);
        let game = Game { fields: EVERY_KIND, server: churn, client: churn, ownership: "Spawner", client_store_node, ..Game::default() };
        let plans = [(modules.0, 20.0), (modules.1, 25.0)].map(|(cccm, interval_ms)| Game { cccm, interval_ms, ..game }.plan());
        let script = SessionScript { plans: &plans, nodes };
        let mut sent = Vec::from_iter(script.play(|_| {}).sent.into_iter().enumerate());
        sent.sort_by_key(|(_, message)| kind(message));
        let kinds = Vec::from_iter(sent.chunk_by(|a, b| kind(&a.1) == kind(&b.1)));
        prop_assert!(kinds.len() >= 15);

        for (chosen_kind, chosen, damage) in damages {
            let (number, mut message) = chosen.get(kinds[chosen_kind.index(kinds.len())]).clone();
            damage.apply(&mut message.bytes);
            // The damaged copy overtakes the real message, so it meets the state that the real message was meant for.
            let (mut pending, mut peak) = (Some(&message), 0);
            let lan = script.play(|lan| {
                if let Some(message) = pending.take_if(|_| lan.sent.len() > number) {
                    peak = allocation_counter::measure(|| lan.deliver(message)).bytes_max;
                }
            });
            prop_assert!(peak <= BYTES_BESIDES + BYTES_PER_BYTE * message.bytes.len() as u64, "{} for {:?}", peak, message);
            prop_assert!(lan.machines[0].session.ending().is_none(), "{:?} ended the server", message);
        }
    }
}
