//! A runaway module ends the trial with a reason. It neither hangs the trial nor exhausts memory.

use plugsync::cccm::*;
use plugsync::model::Time;
use serde::{Deserialize, Serialize};

use crate::support::Game;

#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
enum RunawayKind {
    Floods,
    HoardsTimers,
    StopsTime,
}

#[derive(Debug, Serialize, Deserialize)]
struct Runaway {
    vice: RunawayKind,
}

#[typetag::serde]
impl Cccm for Runaway {
    fn start(&self, _: &Terms, _: &Seat) -> Box<dyn Replica> {
        Box::new(self.vice)
    }
}

impl Replica for RunawayKind {
    fn call(&mut self, _: CallId, _: Call<'_>, cx: &mut Context<'_>) -> Answer {
        match self {
            Self::Floods => {
                cx.send(cx.seat().authority, Delivery::Reliable, Message::default().begin(&"x".repeat(1 << 24)))
            }
            Self::HoardsTimers => {
                for _ in 0..100_000 {
                    cx.set_timer(Time::from_secs(99.0), Timer(0));
                }
            }
            Self::StopsTime => self.timer(Timer(0), cx),
        }
        Answer::Now(Ok(()))
    }

    fn receive(&mut self, _: Incoming<'_>, _: &mut Context<'_>) -> Result<(), Malformed> {
        Ok(())
    }

    fn timer(&mut self, timer: Timer, cx: &mut Context<'_>) {
        cx.set_timer(cx.now(), timer);
    }
}

#[test]
fn each_runaway_is_named() {
    for (vice, reason) in [
        ("Floods", "more than 1024 MiB of messages are on their way"),
        ("HoardsTimers", "a module sets timers without end"),
        ("StopsTime", "modules answer each other without end"),
    ] {
        let game =
            Game { cccm: &format!("Runaway(vice: {vice})"), server: "Viewer", server_hz: 0.001, ..Game::default() };
        let ending = game.start("Constant(ms: 9000)", 1, None).run_until(Time::from_secs(5.0)).unwrap_err().to_string();
        assert!(ending.ends_with(reason), "{ending}");
    }
}
