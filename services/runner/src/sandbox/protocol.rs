//! What a runner and its executor say to each other.
//!
//! Each connection carries lines of JSON: the executor's [`Hello`], the runner's [`RunRequest`],
//! and then either a [`RunResponse`] or the command's own input and output. Files go through a
//! directory that both can see.

use std::{collections::BTreeMap, path::PathBuf, time::Duration};

use serde::{Deserialize, Serialize, de::DeserializeOwned};
use tokio::{
    io::{self, AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader},
    net::TcpStream,
    time,
};

use super::launch::Finished;
use crate::config::Limits;

// The names of a command's two directories within the shared one.
pub const CHECKOUT_DIR: &str = "checkout";
pub const CACHE_DIR: &str = "cache";

const MAX_MESSAGE_BYTES: u64 = 8 << 20;

#[derive(Serialize, Deserialize)]
pub struct Hello {
    /// A random number that the request must repeat. So a request that a check left waiting on the
    /// port, before the check was ended, is not run.
    #[serde(rename = "turn")]
    pub nonce: u64,
    /// The directory that both sides see at this path.
    #[serde(rename = "shared")]
    pub shared_dir: PathBuf,
    /// Names the executor's container.
    pub boundary: String,
}

#[derive(Serialize, Deserialize)]
pub struct RunRequest {
    #[serde(rename = "turn")]
    pub nonce: u64,
    pub script: String,
    pub env: BTreeMap<String, String>,
    pub limits: Limits,
    #[serde(rename = "fills_cache")]
    pub writable_cache: bool,
    /// With no timeout, the connection becomes the command's input and output.
    pub timeout: Option<Duration>,
    /// An older runner sends none, and an older executor ignores them.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub disk: Option<DiskLimits>,
}

#[derive(Serialize, Deserialize)]
pub struct DiskLimits {
    pub disk_mb: u64,
    pub min_free_mb: u64,
}

impl RunRequest {
    pub fn all_limits(&self) -> Limits {
        let mut limits = self.limits;
        if let Some(disk) = &self.disk {
            limits.disk_mb = disk.disk_mb;
            limits.min_free_mb = disk.min_free_mb;
        }
        limits
    }
}

/// How the command ended, or why it could not be started.
pub type RunResponse = Result<Finished, String>;

pub struct Connection {
    pub stream: BufReader<TcpStream>,
}

impl Connection {
    pub fn new(stream: TcpStream) -> Self {
        Connection {
            stream: BufReader::new(stream),
        }
    }

    pub async fn send(&mut self, message: &impl Serialize) -> io::Result<()> {
        let mut line = serde_json::to_vec(message)?;
        line.push(b'\n');
        self.stream.write_all(&line).await
    }

    pub async fn receive<T: DeserializeOwned>(&mut self, timeout: Duration) -> io::Result<T> {
        let mut line = Vec::new();
        let mut bounded = (&mut self.stream).take(MAX_MESSAGE_BYTES);
        time::timeout(timeout, bounded.read_until(b'\n', &mut line)).await??;

        Ok(serde_json::from_slice(&line)?)
    }
}

#[cfg(test)]
mod tests {
    //! A runner and its executor can be of different releases, so the messages must not change.

    use super::*;

    fn assert_round_trips<T: Serialize + DeserializeOwned>(line: &str) {
        let message: T = serde_json::from_str(line).unwrap();
        assert_eq!(serde_json::to_string(&message).unwrap(), line);
    }

    #[test]
    fn a_hello_keeps_its_format() {
        assert_round_trips::<Hello>(r#"{"turn":7,"shared":"/shared","boundary":"process:ab"}"#);
    }

    #[test]
    fn a_request_keeps_its_format() {
        assert_round_trips::<RunRequest>(concat!(
            r#"{"turn":7,"#,
            r#""script":"make","#,
            r#""env":{"CI":"true"},"#,
            r#""limits":{"seconds":1,"memory_mb":2,"output_mb":3,"file_mb":4,"processes":5},"#,
            r#""fills_cache":true,"#,
            r#""timeout":{"secs":9,"nanos":0}}"#,
        ));
    }

    #[test]
    fn a_response_keeps_its_format() {
        assert_round_trips::<RunResponse>(r#"{"Ok":{"exit":{"Ok":0},"output":"done"}}"#);
        assert_round_trips::<RunResponse>(r#"{"Ok":{"exit":{"Err":"9 seconds"},"output":""}}"#);
        assert_round_trips::<RunResponse>(r#"{"Err":"no pipes"}"#);
    }
}
