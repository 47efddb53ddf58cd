//! Real exports of eight clients, each with a file that says what truly happened.

use std::{env, fs, path::PathBuf};

use chrono::{DateTime, Utc};
use muster_otlp::{Arrival, Export, json, read_logs, read_traces};
use prost::Message;
use serde_json::Value;
use sha2::{Digest, Sha256};

use crate::totals::{Store, Totals};

struct Capture {
    client: &'static str,
    /// The prefix of a tool that is not an MCP server's.
    prefix: &'static str,
    /// The client's own figure for the cost of all its requests.
    nanos: Option<i64>,
    /// What the telemetry shows where it cannot show the truth.
    differs: &'static [(&'static str, i64)],
}

const CAPTURES: [Capture; 8] = [
    Capture {
        client: "claude-code",
        prefix: "builtin",
        nanos: Some(42_930_000),
        differs: &[],
    },
    Capture {
        client: "codex",
        prefix: "builtin",
        nanos: None,
        differs: &[
            ("builtin:exec_command ok", 4),
            ("builtin:exec_command failed", 0),
        ],
    },
    Capture {
        client: "copilot-cli",
        prefix: "builtin",
        nanos: None,
        differs: &[],
    },
    Capture {
        client: "gemini-cli",
        prefix: "builtin",
        nanos: None,
        differs: &[
            ("builtin:run_shell_command ok", 1),
            ("builtin:run_shell_command failed", 0),
            ("skill:release-notes", 0),
            ("hidden skills", 1),
        ],
    },
    Capture {
        client: "openai-agents-openinference",
        prefix: "tool",
        nanos: None,
        differs: &[("sessions", 0)],
    },
    Capture {
        client: "openai-agents-openllmetry",
        prefix: "tool",
        nanos: None,
        differs: &[("sessions", 0)],
    },
    Capture {
        client: "pydantic-ai",
        prefix: "tool",
        nanos: Some(21_897_500),
        differs: &[],
    },
    Capture {
        client: "vercel-ai",
        prefix: "tool",
        nanos: None,
        differs: &[("sessions", 0)],
    },
];

impl Capture {
    fn file(&self, name: &str) -> Vec<u8> {
        let Some(data) = env::var_os("TEST_DATA_DIR") else {
            panic!("TEST_DATA_DIR should be set");
        };
        let path = PathBuf::from(data)
            .join("otlp")
            .join(self.client)
            .join(name);
        fs::read(&path).unwrap_or_else(|error| panic!("{}: {error}", path.display()))
    }

    fn json(&self, name: &str) -> Value {
        serde_json::from_slice(&self.file(name)).unwrap()
    }

    fn exports(&self) -> Vec<Export> {
        let requests = self.json("requests.json");
        let requests = requests.as_array().unwrap().iter();
        let names = requests.map(|request| request["file"].as_str().unwrap());
        names.map(|name| read(name, &self.file(name))).collect()
    }

    fn expected(&self) -> Totals {
        let truth = self.json("truth.json");
        let mut totals = Totals::new();
        let mut add = |what: &str, amount: &Value| {
            *totals.entry(what.to_owned()).or_default() += amount.as_i64().unwrap();
        };
        let model = truth["models"][0].as_str().unwrap();
        add(&format!("model {model}"), &truth["model_requests"]);
        add("sessions", &truth["sessions"]);
        add("input", &truth["input_tokens"]);
        add("cache read", &truth["input_tokens_cached"]);
        add("output", &truth["output_tokens"]);
        if let Some(nanos) = self.nanos {
            add("priced", &truth["model_requests"]);
            add("nanos", &nanos.into());
        }
        for (skill, uses) in truth["skills"].as_object().unwrap() {
            add(&format!("skill:{skill}"), uses);
        }
        for (tool, calls) in truth["tools"].as_object().unwrap() {
            let name = self.name(tool, calls["mcp_server"].as_str());
            add(&format!("{name} ok"), &calls["successes"]);
            add(&format!("{name} failed"), &calls["failures"]);
        }
        for (what, amount) in self.differs {
            totals.insert((*what).to_owned(), *amount);
        }
        totals.retain(|_, amount| *amount != 0);
        totals
    }

    fn name(&self, tool: &str, server: Option<&str>) -> String {
        match server {
            Some(server) if self.client == "copilot-cli" => {
                format!("mcp:{}", hex::encode(Sha256::digest(server)))
            }
            Some(server) if self.prefix == "builtin" => format!("mcp:{server}"),
            _ => format!("{}:{tool}", self.prefix),
        }
    }
}

fn read(file_name: &str, body: &[u8]) -> Export {
    let arrival = Arrival {
        now: DateTime::<Utc>::MAX_UTC,
        accepted: DateTime::<Utc>::MIN_UTC..=DateTime::<Utc>::MAX_UTC,
    };
    match file_name.split_once('-').unwrap().1 {
        "logs.pb" => read_logs(&Message::decode(body).unwrap(), &arrival),
        "logs.json" => read_logs(&json::logs(body).unwrap(), &arrival),
        "traces.pb" => read_traces(&Message::decode(body).unwrap(), &arrival),
        "traces.json" => read_traces(&json::traces(body).unwrap(), &arrival),
        "metrics.pb" => Export::default(),
        "metrics.json" => json::check_metrics(body)
            .map(|()| Export::default())
            .unwrap(),
        other => panic!("{other} is no export"),
    }
}

#[test]
#[ignore = "needs the public test data in TEST_DATA_DIR"]
fn each_capture_gives_its_true_totals_in_either_order_and_when_sent_twice() {
    for capture in CAPTURES {
        let mut forward = Store::default();
        for export in capture.exports() {
            forward.add(export);
        }
        assert_eq!(forward.totals(), capture.expected(), "{}", capture.client);
        assert!(!forward.holds("CANARY"), "{}", capture.client);

        let mut backward = Store::default();
        for export in capture.exports().into_iter().rev().chain(capture.exports()) {
            backward.add(export);
        }
        assert_eq!(backward, forward, "{}", capture.client);
    }
}
