//! A minimal HTTP client, which can send requests that a real client would refuse to send.

use std::net::SocketAddr;
use std::time::Duration;

use plugsync_monitor::Monitor;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio::time::timeout;

pub const DEADLINE: Duration = Duration::from_secs(20);

#[derive(Debug, Clone)]
pub struct Client {
    pub address: SocketAddr,
    headers: Vec<(&'static str, String)>,
}

#[derive(Debug)]
pub struct Response {
    pub status: u16,
    head: String,
    pub body: String,
}

impl Client {
    /// A client that sends valid headers and the token from the monitor's URL.
    pub fn of(monitor: &Monitor) -> Self {
        Self::at(&monitor.url())
    }

    pub fn at(url: &str) -> Self {
        let (address, token) = url.strip_prefix("http://").unwrap().split_once("/#token=").unwrap();
        let headers = vec![
            ("Host", address.into()),
            ("Authorization", format!("Bearer {token}")),
            ("Content-Type", "application/json".into()),
        ];
        Self { address: address.parse().unwrap(), headers }
    }

    pub fn without(&self, name: &str) -> Self {
        let mut client = self.clone();
        client.headers.retain(|(other, _)| *other != name);
        client
    }

    pub fn with(&self, name: &'static str, value: &str) -> Self {
        let mut client = self.without(name);
        client.headers.push((name, value.into()));
        client
    }

    pub async fn get(&self, path: &str) -> Response {
        self.send("GET", path, "").await
    }

    pub async fn swap(&self, module: &str) -> Response {
        let body = serde_json::json!({"connector": "things", "module": module});
        self.send("POST", "/api/v1/swap", &body.to_string()).await
    }

    pub async fn send(&self, method: &str, path: &str, body: &str) -> Response {
        Response::read(self.begin(method, path, body).await).await
    }

    /// Sends a request without waiting for its answer.
    pub async fn begin(&self, method: &str, path: &str, body: &str) -> TcpStream {
        let headers: String = self.headers.iter().map(|(name, value)| format!("{name}: {value}\r\n")).collect();
        let framing = format!("Connection: close\r\nContent-Length: {}\r\n", body.len());
        let mut stream = TcpStream::connect(self.address).await.unwrap();
        stream.write_all(format!("{method} {path} HTTP/1.1\r\n{headers}{framing}\r\n{body}").as_bytes()).await.unwrap();
        stream
    }
}

impl Response {
    pub async fn read(mut stream: TcpStream) -> Self {
        let mut bytes = Vec::new();
        // An error is ignored, since a server that leaves part of a request unread resets the connection after its
        // response.
        drop(timeout(DEADLINE, stream.read_to_end(&mut bytes)).await.unwrap());
        let text = String::from_utf8(bytes).unwrap();
        let (head, body) = text.split_once("\r\n\r\n").unwrap();
        Self { status: head.split(' ').nth(1).unwrap().parse().unwrap(), head: head.into(), body: body.into() }
    }

    pub fn header(&self, name: &str) -> &str {
        self.head.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(": ")).unwrap_or_default()
    }

    pub fn json(&self) -> serde_json::Value {
        serde_json::from_str(&self.body).unwrap()
    }
}
