//! Frames to a host, a gateway and a client, before and after admission. None may crash or hang a session, or end the
//! host.

#![no_main]

use libfuzzer_sys::fuzz_target;
use plugsync_fuzz::sessions::SessionNetwork;
use plugsync_fuzz::{script, write_seeds};

fuzz_target!(init: write_seeds("session", script::seeds::<SessionNetwork>(60)), |input| {
    script::run::<SessionNetwork>(input)
});
