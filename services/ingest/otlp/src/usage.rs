//! The model, tokens and cost of one request.

use serde::{Deserialize, Serialize};

use crate::{
    Request,
    attributes::{Attributes, Key},
    name,
};

/// A larger count of one kind of token in one request is not believed.
const MAX_TOKENS: f64 = 100_000_000.0;

/// A larger cost of one request is not believed.
const MAX_DOLLARS: f64 = 10_000.0;

/// The attributes in which a sender states its usage. In each list, the first that is there holds.
pub struct UsageKeys {
    pub model: &'static [Key],
    pub input: &'static [Key],
    pub cache_read: &'static [Key],
    pub cache_write: &'static [Key],
    pub output: &'static [Key],
    pub dollars: &'static [Key],
}

/// The fields are those of [`Request`].
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Usage {
    pub model: String,
    pub input: u32,
    pub cache_read: u32,
    pub cache_write: u32,
    pub output: u32,
    pub cost_nanos: Option<u64>,
}

impl Usage {
    pub fn read(attributes: &Attributes, keys: &UsageKeys) -> Usage {
        let cost = |key: &Key| cost_nanos(attributes.number(*key)?);
        Usage {
            model: name::model(attributes.first_text(keys.model)),
            input: tokens(attributes, keys.input),
            cache_read: tokens(attributes, keys.cache_read),
            cache_write: tokens(attributes, keys.cache_write),
            output: tokens(attributes, keys.output),
            cost_nanos: keys.dollars.iter().find_map(cost),
        }
    }

    pub fn has_tokens(&self) -> bool {
        self.input > 0 || self.output > 0 || self.cached() > 0
    }

    /// The input tokens that were read from a cache or written to one.
    pub fn cached(&self) -> u32 {
        self.cache_read.saturating_add(self.cache_write)
    }

    pub fn merge(&mut self, other: Usage) {
        if other.model > self.model {
            self.model = other.model;
        }
        self.input = self.input.max(other.input);
        self.cache_read = self.cache_read.max(other.cache_read);
        self.cache_write = self.cache_write.max(other.cache_write);
        self.output = self.output.max(other.output);
        self.cost_nanos = self.cost_nanos.max(other.cost_nanos);
    }
}

impl From<&Usage> for Request {
    fn from(usage: &Usage) -> Request {
        // A sender whose input is less than its cached part has left that part out.
        let input_tokens = if usage.input < usage.cached() {
            usage.input.saturating_add(usage.cached())
        } else {
            usage.input
        };
        Request {
            model: usage.model.clone(),
            input_tokens,
            cached_input_tokens: usage.cache_read,
            cache_write_tokens: usage.cache_write,
            output_tokens: usage.output,
            cost_nanos: usage.cost_nanos,
        }
    }
}

/// The first believable count among the attributes, or 0.
pub fn tokens(attributes: &Attributes, keys: &[Key]) -> u32 {
    let mut counts = keys.iter().filter_map(|key| attributes.number(*key));
    let count = counts.find(|count| (0.0..=MAX_TOKENS).contains(count));
    count.unwrap_or(0.0) as u32
}

/// Clients say 0 when they do not know a model's price.
fn cost_nanos(dollars: f64) -> Option<u64> {
    let nanos = (dollars * 1e9).round() as u64;
    (nanos > 0 && dollars <= MAX_DOLLARS).then_some(nanos)
}
