use plugsync_workspace_model::{Count, Random};
use rand::RngExt;
use rand::seq::IteratorRandom;
use serde::{Deserialize, Serialize};

use crate::{Intention, Operation, Role, Situation, Thing};

/// The probability of making an offer, in each frame in which the merchant sees a customer.
const OFFER_PROBABILITY: f64 = 0.02;

/// Picks up items until it holds `stock` of them, and offers them to the characters that it meets. It accepts any offer
/// worth at least half as much as the item asked for.
#[derive(Debug, Serialize, Deserialize)]
#[serde(default)]
struct Merchant {
    stock: Count,
}

impl Default for Merchant {
    fn default() -> Self {
        Self { stock: Count::clamped(2) }
    }
}

#[typetag::serde]
impl Role for Merchant {
    fn decide(&self, situation: &Situation<'_>, random: &mut Random) -> Intention {
        let me = situation.me;
        let catalogue = situation.catalogue();
        let answer_to = |offered: Thing<'_>| {
            let own =
                situation.get(offered.wanted()?).filter(|own| own.holder() == Some(me.id()) && offered.is_item())?;
            // Skip the merchant's own offers. One can remain after the merchant got the item that it asked for in
            // another trade.
            let other = situation.other_holder(offered)?;
            // The rules always refuse a trade for which either side lacks room, so do not keep accepting it.
            let fits =
                situation.has_room_to_trade(me, own, offered) && situation.has_room_to_trade(other, offered, own);
            let is_fair = catalogue.value(offered.kind()) >= catalogue.value(own.kind()) / 2;
            (fits && is_fair).then_some(Operation::Offer { give: own.id(), get: offered.id() })
        };
        if let Some((offered, answer)) =
            situation.nearest(|it| answer_to(it).is_some()).and_then(|it| Some((it, answer_to(it)?)))
        {
            return situation.at(offered, answer);
        }
        if situation.held_by(me).count() < self.stock.get() as usize {
            return situation.fetch(situation.nearest(|item| situation.could_take(item)));
        }
        let is_held_by_other =
            |item: Thing<'_>| item.game().is_empty() && item.holder().is_some_and(|holder| holder != me.id());
        let wanted = random.random_bool(OFFER_PROBABILITY).then(|| situation.nearest(is_held_by_other)).flatten();
        let offer = situation.held_by(me).choose(random).zip(wanted);
        offer.map_or(Intention::Roam, |(give, get)| Intention::Do(Operation::Offer { give: give.id(), get: get.id() }))
    }
}
