//! Stores facts and keeps totals the way the server does.

use std::collections::BTreeMap;

use chrono::NaiveDate;
use muster_otlp::{Count, Export, Fact, FactId, Outcome};

/// Amounts by what they count, such as `requests` or `mcp:crm failed`. None is 0.
pub type Totals = BTreeMap<String, i64>;

#[derive(Debug, Default, PartialEq)]
pub struct Store {
    pub facts: BTreeMap<FactId, Vec<u8>>,
    pub days: BTreeMap<(NaiveDate, String), i64>,
}

impl Store {
    pub fn add(&mut self, export: Export) {
        let readings = export.by_agent.into_values();
        for (id, mut fact) in readings.flat_map(|reading| reading.facts) {
            if let Some(bytes) = self.facts.get(&id) {
                let old = Fact::from_bytes(bytes).unwrap();
                self.count(&old, -1);
                fact.merge(old);
            }
            self.count(&fact, 1);
            self.facts.insert(id, fact.to_bytes());
        }
        self.days.retain(|_, amount| *amount != 0);
    }

    pub fn totals(&self) -> Totals {
        let mut totals = Totals::new();
        for ((_, what), amount) in &self.days {
            *totals.entry(what.clone()).or_default() += amount;
        }
        totals
    }

    pub fn holds(&self, text: &str) -> bool {
        let mut facts = self.facts.values();
        facts.any(|bytes| String::from_utf8_lossy(bytes).contains(text))
    }

    fn count(&mut self, fact: &Fact, sign: i64) {
        for (day, count) in fact.counts() {
            for (what, amount) in amounts(count) {
                *self.days.entry((day, what)).or_default() += sign * amount;
            }
        }
    }
}

fn amounts(count: Count) -> Vec<(String, i64)> {
    let what = match count {
        Count::Session => "sessions".to_owned(),
        Count::HiddenSkill => "hidden skills".to_owned(),
        Count::HiddenServer => "hidden servers".to_owned(),
        Count::Call { name, outcome } => match outcome {
            Outcome::Unknown => name,
            Outcome::Success => format!("{name} ok"),
            Outcome::Failure => format!("{name} failed"),
        },
        Count::Request(request) => {
            let mut amounts = vec![
                (format!("model {}", request.model), 1),
                ("input".into(), request.input_tokens.into()),
                ("cache read".into(), request.cached_input_tokens.into()),
                ("cache write".into(), request.cache_write_tokens.into()),
                ("output".into(), request.output_tokens.into()),
            ];
            if let Some(nanos) = request.cost_nanos {
                amounts.push(("priced".into(), 1));
                amounts.push(("nanos".into(), nanos.try_into().unwrap()));
            }
            return amounts;
        }
    };
    vec![(what, 1)]
}
