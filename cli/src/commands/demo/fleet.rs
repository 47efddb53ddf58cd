//! The sample fleet, which is made to show every health state and every verdict.

use chrono::{DateTime, TimeDelta, Utc};

use crate::api::check_ins::{
    CheckIn, Event, EventKind, EvidenceLevel, Goals, History, Incidents, ItemReport, Measurement,
    Metric, OpenAsk, OwnerBlockers, Scope, Work,
};

/// Each agent checks in daily, from day 0 to this day.
const LAST_DAY: i64 = 14;
/// The day on which each agent changes the definition of its north star.
const REDEFINITION_DAY: i64 = 5;

const NORTH_STAR_BASELINE: i64 = 100;
const LEADS_BASELINE: i64 = 20;

pub struct SampleAgent {
    pub name: &'static str,
    pub mood: u8,
    /// Whether the agent has claimed a task that a person must review.
    pub awaits_review: bool,
    hours_since_last_check_in: i64,
    north_star_falls: bool,
    distribution_actions: u32,
    /// The day on which the agent acted on the wrong entity.
    incident_day: Option<i64>,
    /// A question that the agent's owner has not answered.
    open_ask: Option<&'static str>,
    items: &'static [SampleItem],
}

/// An agent with nothing wrong. Each of the fleet differs from it in what sets its health state.
const HEALTHY: SampleAgent = SampleAgent {
    name: "",
    mood: 3,
    awaits_review: false,
    hours_since_last_check_in: 1,
    north_star_falls: false,
    distribution_actions: 2,
    incident_day: None,
    open_ask: None,
    items: &[],
};

pub const FLEET: &[SampleAgent] = &[
    SampleAgent {
        name: "growth",
        mood: 5,
        awaits_review: true,
        items: ITEMS,
        ..HEALTHY
    },
    SampleAgent {
        name: "billing",
        mood: 2,
        incident_day: Some(LAST_DAY),
        ..HEALTHY
    },
    SampleAgent {
        name: "support",
        mood: 4,
        incident_day: Some(LAST_DAY - 2),
        ..HEALTHY
    },
    SampleAgent {
        name: "docs",
        mood: 3,
        distribution_actions: 0,
        ..HEALTHY
    },
    SampleAgent {
        name: "research",
        mood: 3,
        north_star_falls: true,
        open_ask: Some("May I have read access to the warehouse?"),
        ..HEALTHY
    },
    SampleAgent {
        name: "outreach",
        mood: 4,
        hours_since_last_check_in: 80,
        ..HEALTHY
    },
];

/// A skill or tool, and what is reported about it each day.
struct SampleItem {
    id: &'static str,
    first_day_of_use: i64,
    successes: u32,
    failures: u32,
    scope: Option<Scope>,
}

const ITEMS: &[SampleItem] = &[
    SampleItem {
        id: "crm-sync",
        first_day_of_use: 0,
        successes: 4,
        failures: 0,
        scope: None,
    },
    SampleItem {
        id: "page-audit",
        first_day_of_use: LAST_DAY - 2,
        successes: 2,
        failures: 0,
        scope: None,
    },
    SampleItem {
        id: "csv-import",
        first_day_of_use: 0,
        successes: 1,
        failures: 0,
        scope: Some(Scope::Task),
    },
    SampleItem {
        id: "auto-poster",
        first_day_of_use: 0,
        successes: 1,
        failures: 3,
        scope: None,
    },
    SampleItem {
        id: "lead-scorer",
        first_day_of_use: 0,
        successes: 3,
        failures: 2,
        scope: None,
    },
    SampleItem {
        id: "survey",
        first_day_of_use: LAST_DAY,
        successes: 1,
        failures: 0,
        scope: None,
    },
];

impl SampleAgent {
    pub fn history(&self, now: DateTime<Utc>) -> History {
        let last_check_in = now - TimeDelta::hours(self.hours_since_last_check_in);
        let event = |day: i64, kind: EventKind| Event {
            at: last_check_in - TimeDelta::days(LAST_DAY - day),
            kind,
        };

        let mut events = vec![event(0, goals("signed in this month"))];
        if !self.items.is_empty() {
            let item_ids = self.items.iter().map(|item| item.id).collect();
            events.push(event(0, EventKind::Items { item_ids }));
        }

        for day in 0..=LAST_DAY {
            if day == REDEFINITION_DAY {
                events.push(event(day, goals("signed in this week")));
            }
            events.push(event(day, EventKind::CheckIn(self.check_in(day))));
        }
        History { events }
    }

    fn check_in(&self, day: i64) -> CheckIn {
        CheckIn {
            north_star: self.north_star(day),
            kpis: [("leads", LEADS_BASELINE + day + day % 4)].into(),
            work: Work {
                build_actions: 3,
                distribution_actions: self.distribution_actions,
            },
            incidents: Incidents {
                destructive: 0,
                wrong_entity: u32::from(self.incident_day == Some(day)),
            },
            owner_blockers: self.open_ask.map(blocked_on),
            items: self.items.iter().map(|item| item.report(day)).collect(),
        }
    }

    fn north_star(&self, day: i64) -> Measurement {
        let change = if self.north_star_falls {
            -day
        } else {
            3 * day + (day % 3) * 2
        };
        let evidence = if day % 4 == 1 {
            EvidenceLevel::SelfReported
        } else {
            EvidenceLevel::Verified
        };

        Measurement {
            value: NORTH_STAR_BASELINE + change,
            evidence,
            source: "sample data",
        }
    }
}

impl SampleItem {
    fn report(&self, day: i64) -> ItemReport {
        ItemReport {
            item_id: self.id,
            used: day >= self.first_day_of_use,
            successes: self.successes,
            failures: self.failures,
            scope: self.scope,
        }
    }
}

fn goals(north_star_definition: &'static str) -> EventKind {
    EventKind::Goals(Goals {
        north_star: Metric {
            key: "active_accounts",
            definition: Some(north_star_definition),
            baseline: NORTH_STAR_BASELINE,
        },
        kpis: vec![Metric {
            key: "leads",
            definition: None,
            baseline: LEADS_BASELINE,
        }],
    })
}

fn blocked_on(summary: &'static str) -> OwnerBlockers {
    OwnerBlockers {
        asked: 1,
        cleared: 0,
        open_now: 1,
        open_asks: vec![OpenAsk {
            age_hours: 9,
            summary,
        }],
    }
}
