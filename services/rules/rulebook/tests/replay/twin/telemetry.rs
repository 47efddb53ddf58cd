//! What the twin reads from observations.

use std::collections::{BTreeMap, BTreeSet};

use chrono::NaiveDate;
use muster_rulebook::event::{Observation, What};
use sha2::{Digest, Sha256};

use super::history::{Adoption, History, Sent};

/// An item's observed use on one day.
#[derive(Clone, Copy, Default)]
pub struct Seen {
    pub calls: i64,
    pub successes: i64,
    pub failures: i64,
}

/// The observations of each day, oldest first.
fn observations<'a>(history: &History<'a>) -> BTreeMap<NaiveDate, Vec<Sent<&'a Observation>>> {
    let mut days = BTreeMap::<_, Vec<_>>::new();
    for (index, event) in history.events.iter().enumerate() {
        if let What::Observed(value) = &event.what {
            let day = value.day.start().date_naive();
            days.entry(day).or_default().push(Sent { index, value });
        }
    }
    days
}

/// The totals of a name after these observations of one day.
fn totals(observations: &[Sent<&Observation>], name: &str) -> Seen {
    let mut uses = observations.iter().rev().flat_map(|sent| &sent.value.uses);
    let Some((_, calls)) = uses.find(|(used, _)| used == name) else {
        return Seen::default();
    };

    Seen {
        calls: calls.total.max(calls.successes + calls.failures) as i64,
        successes: calls.successes as i64,
        failures: calls.failures as i64,
    }
}

/// Every name in telemetry that matches the item at the event `index`.
fn names_at(id: &str, adoption: &Adoption, index: usize) -> BTreeSet<String> {
    let observes = adoption.observes.iter().rfind(|list| list.index < index);
    let mut own_names = observes.map_or(Vec::new(), |list| list.value.clone());
    own_names.push(id.into());

    let mut names = BTreeSet::new();
    for name in own_names {
        match name.split_once(':') {
            Some(("builtin", _)) => {}
            Some(("mcp" | "skill" | "tool", _)) => {
                names.insert(name);
            }
            _ => names.extend(["mcp", "skill", "tool"].map(|kind| format!("{kind}:{name}"))),
        }
    }

    for name in names.clone() {
        if let Some(server) = name.strip_prefix("mcp:") {
            let respell = |c| match c {
                'a'..='z' | 'A'..='Z' | '0'..='9' | '-' => c,
                _ => '_',
            };
            names.insert("mcp:".chars().chain(server.chars().map(respell)).collect());
        }
    }

    for name in names.clone() {
        let (kind, rest) = name.split_once(':').unwrap();
        names.insert(format!("{kind}:{:x}", Sha256::digest(rest)));
    }
    names
}

/// The days on which the item was observed, with what observations added since its adoption.
pub fn observed_days(
    history: &History,
    id: &str,
    adoption: &Adoption,
) -> BTreeMap<NaiveDate, Seen> {
    let mut days = BTreeMap::new();

    for (day, observations) in observations(history) {
        let mut seen = Seen::default();
        for (earlier, sent) in observations.iter().enumerate() {
            if sent.index < adoption.index || sent.value.uses.is_empty() {
                continue;
            }
            for name in names_at(id, adoption, sent.index) {
                let before = totals(&observations[..earlier], &name);
                let after = totals(&observations[..=earlier], &name);
                seen.calls += after.calls - before.calls;
                seen.successes += after.successes - before.successes;
                seen.failures += after.failures - before.failures;
            }
        }

        if seen.calls > 0 {
            seen.failures = seen.failures.clamp(0, seen.calls);
            seen.successes = seen.successes.clamp(0, seen.calls - seen.failures);
            days.insert(day, seen);
        }
    }
    days
}

/// The days that are active for the item.
pub fn active_days(history: &History, id: &str, adoption: &Adoption) -> Vec<NaiveDate> {
    let mut days = Vec::new();

    for (day, observations) in observations(history) {
        let mut requests = 0;
        let mut rose_since_adoption = false;
        for sent in &observations {
            if sent.index > adoption.index && sent.value.model_requests > requests {
                rose_since_adoption = true;
            }
            requests = sent.value.model_requests;
        }

        let names = names_at(id, adoption, closing_index(history, day));
        let could_be_server = names.iter().any(|name| name.starts_with("mcp:"));
        let last = observations[observations.len() - 1].value;
        let is_hidden = last.hidden_skill || (last.hidden_server && could_be_server);

        if requests > 0 && rose_since_adoption && !is_hidden && !names.is_empty() {
            days.push(day);
        }
    }
    days
}

/// The index of the first event that comes over 7 days after `day`, or else the history's length.
fn closing_index(history: &History, day: NaiveDate) -> usize {
    let events = history.events;
    events.partition_point(|event| (event.at.date_naive() - day).num_days() <= 7)
}
