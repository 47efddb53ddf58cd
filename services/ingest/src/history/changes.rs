//! Finds how an assessment differs from the one that was stored before it. No I/O.
//!
//! An assessment has `verdict_changes` of its own, but resending a check-in repeats those. The
//! changes here are relative to what is stored, so each is found once.

use std::collections::{HashMap, HashSet};

use muster_common::Result;
use muster_proto::{
    ingest::v1::{Cadence, Notice},
    rules::v1::{Assessment, Event, Health, Verdict, VerdictChange},
};
use prost::Message;

use crate::{
    ids::AgentId,
    names::{health_name, verdict_name},
    webhooks::payload::{HealthChanged, VerdictChanged},
};

#[derive(Clone, Debug)]
pub struct Changes {
    pub health: Option<ChangedHealth>,
    pub verdicts: Vec<ChangedVerdict>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct ChangedHealth {
    from: Health,
    to: Health,
    reason: String,
}

#[derive(Clone, Debug, PartialEq)]
pub struct ChangedVerdict {
    pub item_id: String,
    /// `None` for an item's first verdict.
    from: Option<Verdict>,
    /// A `Verdict`, as its number, so that one from a newer rulebook is stored as it came.
    pub to: i32,
    reason: String,
}

impl ChangedHealth {
    /// Whether the agent fell silent, or came back with nothing alarming.
    fn is_only_silence(&self) -> bool {
        self.to == Health::NoSignal || (self.from == Health::NoSignal && self.to != Health::AtRisk)
    }
}

impl Changes {
    pub fn is_empty(&self) -> bool {
        self.health.is_none() && self.verdicts.is_empty()
    }

    /// The changes that someone would want to hear of, after these events.
    ///
    /// Items that telemetry alone judges are adopted by the dozen, so their first verdicts are not.
    pub fn worth_announcing(&self, cadence: Cadence, events: &[Event]) -> Changes {
        let observed_only: HashSet<_> = events
            .iter()
            .filter_map(|event| event.items.as_ref())
            .filter(|update| update.observed_only())
            .flat_map(|update| &update.item_ids)
            .collect();

        let mut changes = self.clone();
        changes
            .verdicts
            .retain(|verdict| verdict.from.is_some() || !observed_only.contains(&verdict.item_id));
        if cadence == Cadence::OnDemand {
            changes.health.take_if(|health| health.is_only_silence());
        }
        changes
    }

    /// Writes the changes as events for webhooks, the health first.
    pub fn to_notices(&self, agent: AgentId, agent_name: &str) -> Result<Vec<Notice>> {
        let agent_id = agent.to_string();
        let mut notices = Vec::new();

        if let Some(health) = &self.health {
            let event = HealthChanged {
                agent_id: &agent_id,
                name: agent_name,
                from: health_name(health.from),
                to: health_name(health.to),
                reason: &health.reason,
            };
            notices.push(event.to_notice()?);
        }

        for verdict in &self.verdicts {
            let event = VerdictChanged {
                agent_id: &agent_id,
                name: agent_name,
                item_id: &verdict.item_id,
                from: verdict.from.map(verdict_name),
                to: verdict_name(Verdict::try_from(verdict.to).unwrap_or_default()),
                reason: &verdict.reason,
            };
            notices.push(event.to_notice()?);
        }

        Ok(notices)
    }
}

/// Compares an assessment's health with the stored number of a `Health`.
pub fn changed_health(stored: i32, assessment: &Assessment) -> Option<ChangedHealth> {
    if stored == assessment.health {
        return None;
    }

    Some(ChangedHealth {
        from: Health::try_from(stored).unwrap_or_default(),
        to: assessment.health(),
        reason: assessment.health_reason.clone(),
    })
}

/// Compares an assessment's verdicts with those that [`encode_verdicts`] stored.
pub fn changed_verdicts(stored: &[u8], assessment: &Assessment) -> Vec<ChangedVerdict> {
    let stored = Assessment::decode(stored)
        .unwrap_or_default()
        .verdict_changes;
    let earlier: HashMap<&str, Verdict> = stored
        .iter()
        .map(|earlier| (earlier.item_id.as_str(), earlier.to()))
        .collect();

    let mut changed = Vec::new();
    for item in &assessment.verdicts {
        let from = earlier.get(item.item_id.as_str()).copied();
        if from != Some(item.verdict()) {
            changed.push(ChangedVerdict {
                item_id: item.item_id.clone(),
                from,
                to: item.verdict,
                reason: item.reason.clone(),
            });
        }
    }
    changed
}

/// Encodes an assessment's verdicts, for the next assessment's to be compared with.
///
/// The stored form is an `Assessment` that has only `verdict_changes`, each with no `from`.
pub fn encode_verdicts(assessment: &Assessment) -> Vec<u8> {
    let verdicts = assessment.verdicts.iter().map(|item| VerdictChange {
        item_id: item.item_id.clone(),
        from: Verdict::Unspecified.into(),
        to: item.verdict,
    });

    let stored = Assessment {
        verdict_changes: verdicts.collect(),
        ..Assessment::default()
    };
    stored.encode_to_vec()
}

#[cfg(test)]
mod tests {
    use muster_proto::rules::v1::ItemVerdict;

    use super::*;

    fn stalled_with(verdicts: &[(&str, Verdict)]) -> Assessment {
        let verdicts = verdicts.iter().map(|&(item_id, verdict)| ItemVerdict {
            item_id: item_id.into(),
            verdict: verdict.into(),
            reason: "Item reason.".into(),
            ..ItemVerdict::default()
        });
        Assessment {
            health: Health::Stalled.into(),
            health_reason: "Health reason.".into(),
            verdicts: verdicts.collect(),
            ..Assessment::default()
        }
    }

    #[test]
    fn an_assessment_does_not_differ_from_itself() {
        let assessment = stalled_with(&[("crm", Verdict::Trial)]);

        let changes = Changes {
            health: changed_health(assessment.health, &assessment),
            verdicts: changed_verdicts(&encode_verdicts(&assessment), &assessment),
        };

        assert!(changes.is_empty(), "{changes:?}");
    }

    #[test]
    fn a_change_of_health_has_both_healths_and_the_new_reason() {
        let changed = changed_health(Health::OnTrack.into(), &stalled_with(&[]));

        let expected = ChangedHealth {
            from: Health::OnTrack,
            to: Health::Stalled,
            reason: "Health reason.".into(),
        };
        assert_eq!(changed, Some(expected));
    }

    #[test]
    fn only_the_items_whose_verdict_differs_have_changed() {
        let before = stalled_with(&[("crm", Verdict::Trial), ("linter", Verdict::Trial)]);
        let after = stalled_with(&[("crm", Verdict::Trial), ("linter", Verdict::Promising)]);

        let changed = changed_verdicts(&encode_verdicts(&before), &after);

        let expected = ChangedVerdict {
            item_id: "linter".into(),
            from: Some(Verdict::Trial),
            to: Verdict::Promising.into(),
            reason: "Item reason.".into(),
        };
        assert_eq!(changed, [expected]);
    }

    #[test]
    fn a_first_verdict_is_a_change_from_nothing() {
        let changed = changed_verdicts(&[], &stalled_with(&[("crm", Verdict::Trial)]));

        assert_eq!(changed.len(), 1);
        assert_eq!(changed[0].from, None);
    }

    #[test]
    fn dropping_an_item_is_no_change_of_verdict() {
        let before = stalled_with(&[("crm", Verdict::Trial)]);

        assert_eq!(
            changed_verdicts(&encode_verdicts(&before), &stalled_with(&[])),
            []
        );
    }

    #[test]
    fn notices_tell_of_the_health_and_then_of_each_verdict() {
        let assessment = stalled_with(&[("crm", Verdict::PendingRemoval)]);
        let changes = Changes {
            health: changed_health(Health::OnTrack.into(), &assessment),
            verdicts: changed_verdicts(&[], &assessment),
        };

        let notices = changes.to_notices(AgentId::generate(), "bot").unwrap();

        let lines: Vec<_> = notices.iter().map(|notice| &notice.line).collect();
        let expected = [
            r#"Agent "bot" went from on_track to stalled. Health reason."#,
            r#"Agent "bot" has "crm" as pending_removal. Item reason."#,
        ];
        assert_eq!(lines, expected);
    }
}
