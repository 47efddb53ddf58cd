//! The recorded exports of real clients, from the public test data.

use std::{env, fs, path::PathBuf};

use muster_test_support::{
    client::Client,
    deployment::Muster,
    json::text,
    otlp::{Signal, Wire},
};
use serde_json::Value;

/// All that one client sent in one run.
pub struct Recording {
    pub client: String,
    pub requests: Vec<RecordedRequest>,
    /// What really happened in the run.
    pub truth: Value,
}

pub struct RecordedRequest {
    signal: Signal,
    pub wire: Wire,
    body: Vec<u8>,
}

pub fn recordings() -> Vec<Recording> {
    let data = env::var_os("TEST_DATA_DIR").expect("TEST_DATA_DIR should be set");
    let dirs = fs::read_dir(PathBuf::from(data).join("otlp")).unwrap();

    let found: Vec<Recording> = dirs.map(|dir| read(dir.unwrap().path())).collect();
    assert_eq!(found.len(), 8);
    found
}

fn read(dir: PathBuf) -> Recording {
    let read_file = |name: &str| fs::read(dir.join(name)).unwrap();
    let read_json = |name: &str| serde_json::from_slice::<Value>(&read_file(name)).unwrap();

    let listed = read_json("requests.json");
    let requests = listed.as_array().unwrap().iter().map(|request| {
        let signal = match text(&request["path"]) {
            "/v1/logs" => Signal::Logs,
            "/v1/traces" => Signal::Traces,
            _ => Signal::Metrics,
        };
        let is_json = text(&request["content_type"]).contains("json");
        RecordedRequest {
            signal,
            wire: if is_json { Wire::Json } else { Wire::Protobuf },
            body: read_file(text(&request["file"])),
        }
    });

    let truth = read_json("truth.json");
    Recording {
        client: text(&truth["client"]).into(),
        requests: requests.collect(),
        truth,
    }
}

impl RecordedRequest {
    /// Sends the body as it was recorded, which must be taken whole.
    pub async fn send(&self, muster: &Muster, agent: &Client) {
        self.send_over(self.wire, muster, agent).await;
    }

    pub async fn send_over(&self, wire: Wire, muster: &Muster, agent: &Client) {
        let exporter = muster.exporter(agent, wire);
        let answer = exporter.send_encoded(self.signal, self.body.clone()).await;
        answer.assert_accepted();
    }
}
