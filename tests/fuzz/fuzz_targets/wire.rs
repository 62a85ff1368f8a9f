//! Messages between nodes. None may crash or hang a node, and a message that is refused must change no store.

#![no_main]

use libfuzzer_sys::fuzz_target;
use plugsync_fuzz::nodes::NodeNetwork;
use plugsync_fuzz::{script, write_seeds};

fuzz_target!(init: write_seeds("wire", script::seeds::<NodeNetwork>(30)), |input| script::run::<NodeNetwork>(input));
