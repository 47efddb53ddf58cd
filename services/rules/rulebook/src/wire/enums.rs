//! The rulebook's enums, to and from their protobuf form.
//!
//! A protobuf message holds an enum as an `i32`, so those of an assessment convert to that too.

use muster_proto::rules::v1 as pb;

use crate::{
    assessment::{Confidence, Health, Rule, Status, Trend, Verdict},
    event::{Direction, Mode},
};

impl From<Health> for pb::Health {
    fn from(health: Health) -> Self {
        match health {
            Health::NoSignal => Self::NoSignal,
            Health::AtRisk => Self::AtRisk,
            Health::Recovering => Self::Recovering,
            Health::Stalled => Self::Stalled,
            Health::OnTrack => Self::OnTrack,
            Health::NeedsAttention => Self::NeedsAttention,
        }
    }
}

impl From<Health> for i32 {
    fn from(health: Health) -> Self {
        pb::Health::from(health).into()
    }
}

impl From<Trend> for pb::HealthTrend {
    fn from(trend: Trend) -> Self {
        match trend {
            Trend::Improving => Self::Improving,
            Trend::Flat => Self::Flat,
            Trend::Worsening => Self::Worsening,
        }
    }
}

impl From<Trend> for i32 {
    fn from(trend: Trend) -> Self {
        pb::HealthTrend::from(trend).into()
    }
}

impl From<Confidence> for pb::HealthConfidence {
    fn from(confidence: Confidence) -> Self {
        match confidence {
            Confidence::Verified => Self::Verified,
            Confidence::PartlyVerified => Self::PartlyVerified,
            Confidence::Unverified => Self::Unverified,
        }
    }
}

impl From<Confidence> for i32 {
    fn from(confidence: Confidence) -> Self {
        pb::HealthConfidence::from(confidence).into()
    }
}

impl From<Status> for pb::SignalStatus {
    fn from(status: Status) -> Self {
        match status {
            Status::Good => Self::Good,
            Status::Warn => Self::Warn,
            Status::Bad => Self::Bad,
            Status::Unknown => Self::Unknown,
        }
    }
}

impl From<Status> for i32 {
    fn from(status: Status) -> Self {
        pb::SignalStatus::from(status).into()
    }
}

impl From<Verdict> for pb::Verdict {
    fn from(verdict: Verdict) -> Self {
        match verdict {
            Verdict::Permanent => Self::Permanent,
            Verdict::Promising => Self::Promising,
            Verdict::Temporary => Self::Temporary,
            Verdict::Trial => Self::Trial,
            Verdict::Unproven => Self::Unproven,
            Verdict::PendingRemoval => Self::PendingRemoval,
        }
    }
}

impl From<Verdict> for i32 {
    fn from(verdict: Verdict) -> Self {
        pb::Verdict::from(verdict).into()
    }
}

impl From<Rule> for pb::Rule {
    fn from(rule: Rule) -> Self {
        match rule {
            Rule::OwnerDown => Self::R1OwnerDown,
            Rule::Unused => Self::R2Unused,
            Rule::Failing => Self::R3Failing,
            Rule::KpiRegressed => Self::R4KpiRegressed,
            Rule::TaskScoped => Self::R5TaskScoped,
            Rule::Proven => Self::R6Proven,
            Rule::Promising => Self::R7Promising,
            Rule::OneOff => Self::R8OneOff,
            Rule::TooEarly => Self::R9TooEarly,
            Rule::Mixed => Self::R10Mixed,
        }
    }
}

impl From<Rule> for i32 {
    fn from(rule: Rule) -> Self {
        pb::Rule::from(rule).into()
    }
}

impl From<Direction> for pb::Direction {
    fn from(direction: Direction) -> Self {
        match direction {
            Direction::Up => Self::Up,
            Direction::Down => Self::Down,
        }
    }
}

impl From<pb::Direction> for Direction {
    fn from(direction: pb::Direction) -> Self {
        match direction {
            pb::Direction::Unspecified | pb::Direction::Up => Self::Up,
            pb::Direction::Down => Self::Down,
        }
    }
}

impl From<pb::Mode> for Mode {
    fn from(mode: pb::Mode) -> Self {
        match mode {
            pb::Mode::Unspecified | pb::Mode::Auto => Self::Auto,
            pb::Mode::New => Self::New,
            pb::Mode::Merge => Self::Merge,
        }
    }
}
