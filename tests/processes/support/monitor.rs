//! An HTTP client for a running process's monitor.

use std::io::{self, Write};
use std::net::{SocketAddr, TcpStream};

use serde_json::Value;

use super::{DEADLINE, poll, wait_until};

pub struct Monitor {
    pub address: SocketAddr,
    token: String,
}

impl Monitor {
    pub(super) fn at(url: &str) -> Self {
        let (address, token) = url.split_once("http://").unwrap().1.split_once("/#token=").unwrap();
        Self { address: address.parse().unwrap(), token: token.into() }
    }

    /// Polls until the node answers. It cannot answer before it has joined, or while it is busy.
    #[track_caller]
    pub fn json(&self, path: &str) -> Value {
        poll(|| serde_json::from_str(self.get(path).split_once("\r\n\r\n")?.1).ok()).unwrap()
    }

    #[track_caller]
    pub fn state(&self) -> Value {
        self.json("/api/v1/state")
    }

    /// The entities that the node's first store shows, in order of id. A store that is locked shows none.
    pub fn rows(&self) -> Vec<Value> {
        self.state()["stores"][0]["rows"].as_array().cloned().unwrap_or_default()
    }

    #[track_caller]
    pub fn wait_for_entities(&self, count: usize) {
        wait_until(&format!("the store shows {count} entities"), || self.state()["stores"][0]["entities"] == count);
    }

    /// Waits until an owner's entity has been seen in three places. A single step could be an update that was already
    /// in flight.
    #[track_caller]
    pub fn wait_for_movement_of(&self, owner: &str) {
        let mut seen = Vec::new();
        wait_until(&format!("the entity of {owner} moves"), || {
            seen.extend(self.rows().into_iter().find(|row| row["owner"] == owner));
            seen.dedup();
            seen.len() >= 3
        });
    }

    /// The latest frame of a game that `play` runs.
    #[track_caller]
    pub fn frame(&self) -> Value {
        serde_json::from_str(self.get("/api/v1/frame").split_once("\r\n\r\n").unwrap().1).unwrap()
    }

    /// Returns the whole HTTP response, with its headers.
    pub fn post(&self, path: &str, body: &Value) -> String {
        self.send("POST", path, &body.to_string())
    }

    pub fn get(&self, path: &str) -> String {
        self.send("GET", path, "")
    }

    fn send(&self, method: &str, path: &str, body: &str) -> String {
        let mut stream = TcpStream::connect(self.address).unwrap();
        stream.set_read_timeout(Some(DEADLINE)).unwrap();
        let head = format!("Host: localhost\r\nContent-Type: application/json\r\nContent-Length: {}", body.len());
        let request =
            format!("{method} {path} HTTP/1.0\r\nAuthorization: Bearer {}\r\n{head}\r\n\r\n{body}", self.token);
        stream.write_all(request.as_bytes()).unwrap();
        io::read_to_string(stream).unwrap()
    }
}
