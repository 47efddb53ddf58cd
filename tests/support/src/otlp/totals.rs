//! The sums by which what was sent is compared with what Muster counted.

use std::ops::Add;

use chrono::{Days, Utc};
use serde_json::Value;

use crate::{client::Client, json::pluck};

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Totals {
    pub calls: u64,
    pub failures: u64,
    pub requests: u64,
    pub input_tokens: u64,
    pub output_tokens: u64,
}

impl Totals {
    /// What Muster has counted for the client's own agent, yesterday and today.
    pub async fn of(agent: &Client) -> Self {
        Totals::of_agent(agent, "me").await
    }

    /// The same for any agent that `reader` may read.
    pub async fn of_agent(reader: &Client, agent_id: &str) -> Self {
        let today = Utc::now().date_naive();
        let yesterday = today - Days::new(1);
        let path = format!("/agents/{agent_id}/usage?from={yesterday}&to={today}");
        let total = &reader.get(&path).await["total"];

        Totals {
            calls: sum(&total["tools"], "calls"),
            failures: sum(&total["tools"], "failures"),
            requests: sum(&total["models"], "requests"),
            input_tokens: total["input_tokens"].as_u64().unwrap(),
            output_tokens: total["output_tokens"].as_u64().unwrap(),
        }
    }

    pub fn times(self, factor: u64) -> Self {
        (0..factor).fold(Totals::default(), |sum, _| sum + self)
    }
}

impl Add for Totals {
    type Output = Totals;

    fn add(self, other: Totals) -> Totals {
        Totals {
            calls: self.calls + other.calls,
            failures: self.failures + other.failures,
            requests: self.requests + other.requests,
            input_tokens: self.input_tokens + other.input_tokens,
            output_tokens: self.output_tokens + other.output_tokens,
        }
    }
}

fn sum(list: &Value, field: &str) -> u64 {
    let counts = pluck(list, field);
    counts.iter().map(|count| count.as_u64().unwrap()).sum()
}
