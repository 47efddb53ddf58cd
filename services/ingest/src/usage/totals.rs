//! One agent's totals on one day. No I/O.

use std::collections::BTreeMap;

use muster_otlp::{Count, Outcome, Request};

/// The names that a day holds. Any more are counted as [`OTHER`].
const MAX_TOOLS: usize = 1000;
const MAX_MODELS: usize = 50;

const OTHER: &str = "other";

/// A name keeps its entry even when its counts return to zero. So a count is always taken back from
/// the entry to which it was added.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct DayTotals {
    pub sessions: i64,
    /// The uses of skills whose names the client hid.
    pub hidden_skills: i64,
    /// The sessions in which the client hid the name of an MCP server.
    pub hidden_servers: i64,
    pub tools: BTreeMap<String, ToolTotals>,
    /// By canonical name.
    pub models: BTreeMap<String, ModelTotals>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct ToolTotals {
    pub calls: i64,
    pub successes: i64,
    pub failures: i64,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct ModelTotals {
    /// The requests whose cost the client gave.
    pub with_cost: RequestTotals,
    pub without_cost: RequestTotals,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct RequestTotals {
    pub requests: i64,
    /// The requests for which the client gave no tokens.
    pub requests_without_tokens: i64,
    /// All input tokens, with those read from a cache or written to one.
    pub input_tokens: i64,
    pub cached_input_tokens: i64,
    pub cache_write_tokens: i64,
    pub output_tokens: i64,
    /// In billionths of a US dollar.
    pub cost_nanos: i64,
}

/// Whether a count joins the totals, or leaves them because a later record has corrected it.
#[derive(Clone, Copy)]
pub enum Change {
    Add,
    TakeBack,
}

impl Change {
    fn apply(self, total: &mut i64, amount: i64) {
        *total = match self {
            Change::Add => total.saturating_add(amount),
            Change::TakeBack => (*total - amount).max(0),
        };
    }
}

impl DayTotals {
    /// Applies a count. A request's model must have its canonical name.
    pub fn count(&mut self, count: &Count, change: Change) {
        match count {
            Count::Session => change.apply(&mut self.sessions, 1),
            Count::HiddenSkill => change.apply(&mut self.hidden_skills, 1),
            Count::HiddenServer => change.apply(&mut self.hidden_servers, 1),
            Count::Call { name, outcome } => {
                entry_or_other(&mut self.tools, name, MAX_TOOLS).count(*outcome, change);
            }
            Count::Request(request) => {
                let model = entry_or_other(&mut self.models, &request.model, MAX_MODELS);
                model
                    .part_mut(request.cost_nanos.is_some())
                    .count(request, change);
            }
        }
    }

    /// Whether the rules could tell these totals from `other`. They do not read sessions.
    pub fn differs_for_rules(&self, other: &DayTotals) -> bool {
        self.hidden_skills != other.hidden_skills
            || self.hidden_servers != other.hidden_servers
            || self.tools != other.tools
            || self.models != other.models
    }
}

fn entry_or_other<'a, T: Default>(
    entries: &'a mut BTreeMap<String, T>,
    name: &str,
    max_entries: usize,
) -> &'a mut T {
    let has_room = entries.len() < max_entries || entries.contains_key(name);
    let name = if has_room { name } else { OTHER };
    entries.entry(name.to_owned()).or_default()
}

impl ToolTotals {
    fn count(&mut self, outcome: Outcome, change: Change) {
        change.apply(&mut self.calls, 1);
        match outcome {
            Outcome::Success => change.apply(&mut self.successes, 1),
            Outcome::Failure => change.apply(&mut self.failures, 1),
            Outcome::Unknown => {}
        }
    }

    pub fn add(&mut self, other: &ToolTotals) {
        self.calls += other.calls;
        self.successes += other.successes;
        self.failures += other.failures;
    }
}

impl ModelTotals {
    pub fn part(&self, has_cost: bool) -> RequestTotals {
        if has_cost {
            self.with_cost
        } else {
            self.without_cost
        }
    }

    pub fn part_mut(&mut self, has_cost: bool) -> &mut RequestTotals {
        if has_cost {
            &mut self.with_cost
        } else {
            &mut self.without_cost
        }
    }

    /// Both parts together.
    pub fn all(&self) -> RequestTotals {
        let mut all = self.with_cost;
        all.add(&self.without_cost);
        all
    }

    pub fn add(&mut self, other: &ModelTotals) {
        self.with_cost.add(&other.with_cost);
        self.without_cost.add(&other.without_cost);
    }
}

impl RequestTotals {
    fn count(&mut self, request: &Request, change: Change) {
        let cost_nanos = request.cost_nanos.unwrap_or(0);
        let has_tokens = request.input_tokens > 0 || request.output_tokens > 0;
        let one = RequestTotals {
            requests: 1,
            requests_without_tokens: (!has_tokens).into(),
            input_tokens: request.input_tokens.into(),
            cached_input_tokens: request.cached_input_tokens.into(),
            cache_write_tokens: request.cache_write_tokens.into(),
            output_tokens: request.output_tokens.into(),
            cost_nanos: cost_nanos.try_into().unwrap_or(i64::MAX),
        };
        self.apply(&one, change);
    }

    pub fn add(&mut self, other: &RequestTotals) {
        self.apply(other, Change::Add);
    }

    fn apply(&mut self, other: &RequestTotals, change: Change) {
        change.apply(&mut self.requests, other.requests);
        change.apply(
            &mut self.requests_without_tokens,
            other.requests_without_tokens,
        );
        change.apply(&mut self.input_tokens, other.input_tokens);
        change.apply(&mut self.cached_input_tokens, other.cached_input_tokens);
        change.apply(&mut self.cache_write_tokens, other.cache_write_tokens);
        change.apply(&mut self.output_tokens, other.output_tokens);
        change.apply(&mut self.cost_nanos, other.cost_nanos);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn call(name: &str, outcome: Outcome) -> Count {
        Count::Call {
            name: name.into(),
            outcome,
        }
    }

    fn request(model: &str, cost_nanos: Option<u64>) -> Count {
        Count::Request(Request {
            model: model.into(),
            cost_nanos,
            ..Request::default()
        })
    }

    fn day_with_all_its_tools() -> DayTotals {
        let mut day = DayTotals::default();
        for number in 0..MAX_TOOLS {
            let count = call(&format!("tool:{number}"), Outcome::Success);
            day.count(&count, Change::Add);
        }
        day
    }

    #[test]
    fn a_call_of_unknown_outcome_is_neither_a_success_nor_a_failure() {
        let mut day = DayTotals::default();

        day.count(&call("skill:notes", Outcome::Unknown), Change::Add);

        let expected = ToolTotals {
            calls: 1,
            successes: 0,
            failures: 0,
        };
        assert_eq!(day.tools["skill:notes"], expected);
    }

    #[test]
    fn a_full_day_counts_new_names_as_other_and_old_ones_as_before() {
        let mut day = day_with_all_its_tools();

        day.count(&call("tool:late", Outcome::Failure), Change::Add);
        day.count(&call("tool:7", Outcome::Failure), Change::Add);

        assert!(!day.tools.contains_key("tool:late"));
        assert_eq!(day.tools[OTHER].failures, 1);
        assert_eq!(day.tools["tool:7"].calls, 2);
    }

    #[test]
    fn a_count_is_taken_back_from_other_if_it_went_there() {
        let mut day = day_with_all_its_tools();
        let late = call("tool:late", Outcome::Failure);
        day.count(&late, Change::Add);
        day.count(&call("tool:7", Outcome::Success), Change::TakeBack);

        day.count(&late, Change::TakeBack);

        assert_eq!(day.tools[OTHER], ToolTotals::default());
    }

    #[test]
    fn the_fifty_first_model_is_other() {
        let mut day = DayTotals::default();

        for number in 0..=MAX_MODELS {
            day.count(&request(&format!("model-{number}"), None), Change::Add);
        }

        assert_eq!(day.models.len(), MAX_MODELS + 1);
        assert_eq!(day.models[OTHER].all().requests, 1);
    }

    #[test]
    fn absurd_costs_do_not_overflow() {
        let mut day = DayTotals::default();

        day.count(&request("gpt-4o", Some(u64::MAX)), Change::Add);
        day.count(&request("gpt-4o", Some(u64::MAX)), Change::Add);

        assert_eq!(day.models["gpt-4o"].with_cost.cost_nanos, i64::MAX);
    }
}
