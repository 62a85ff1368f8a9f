//! A file's start shows whether it holds movement or latencies.

use plugsync_recordings::{FileKind, guess_subject};

#[test]
fn delays_without_a_usual_position_are_latencies() {
    for file in ["12\n13\n", "Request timed out.\n", "time,rtt\n0,12\n", "t,delay(ms),utmX,utmY\n0,12,5,5\n"] {
        assert_eq!(guess_subject(file.as_bytes(), None), FileKind::Latency, "{file}");
    }
}

#[test]
fn positions_are_movement_even_beside_a_delay() {
    for file in [
        "frame,x,y,ping\n0,1,2,30\n",
        "t,lag,x1,y1,x2,y2\n0,9,1,2,3,4\n",
        "1 0 5 5\n1 1 6 5\n",
        "Ping pong:\nt,x,y\n0,1,2\n",
    ] {
        assert_eq!(guess_subject(file.as_bytes(), None), FileKind::Movement, "{file}");
    }
}
