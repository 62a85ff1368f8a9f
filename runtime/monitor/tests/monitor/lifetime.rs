//! Starting and stopping.

use plugsync_monitor::{Monitor, MonitorError};
use tokio::io::AsyncReadExt;
use tokio::time::timeout;

use crate::support::http::DEADLINE;
use crate::support::{loopback, start};

#[test]
fn starting_outside_a_runtime_is_an_error() {
    assert!(matches!(Monitor::start(loopback(), None, Vec::new()), Err(MonitorError::NoRuntime)));
}

#[tokio::test]
async fn an_address_that_is_taken_is_named_in_the_error() {
    let (_monitor, client) = start(&[]);
    let error = Monitor::start(client.address, None, Vec::new()).err().unwrap();
    assert!(error.to_string().contains(&format!("cannot listen on {}", client.address)));
}

#[tokio::test]
async fn dropping_the_monitor_ends_its_connections_and_frees_its_address() {
    let (mut monitor, client) = start(&[]);
    let mut stream = client.begin("GET", "/metrics", "").await;
    let _unanswered = monitor.next().await;
    drop(monitor);
    assert_eq!(timeout(DEADLINE, stream.read_to_end(&mut Vec::new())).await.unwrap().unwrap(), 0);
    assert!(Monitor::start(client.address, None, Vec::new()).is_ok());
}
