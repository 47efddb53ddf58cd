//! Assessments, warnings and the rulebook itself, in their protobuf form.

use muster_proto::{ingest::v1 as ingest, rules::v1 as pb, time::timestamp};

use crate::{
    CAPS, RULEBOOK, VERSION,
    assessment::{Assessment, Confidence, Health, Rule, Status, Trend, Verdict},
    manual,
    warnings::Warning,
};

/// Gives each variant of our enum the number of its protobuf twin, which has the same name unless one is given.
macro_rules! numbered {
    ($ours:ident => $theirs:ident { $($variant:ident $(=> $twin:ident)?),* }) => {
        impl From<$ours> for i32 {
            fn from(value: $ours) -> i32 {
                match value {
                    $($ours::$variant => numbered!(@twin $theirs $variant $($twin)?).into(),)*
                }
            }
        }
    };
    (@twin $theirs:ident $variant:ident) => { pb::$theirs::$variant };
    (@twin $theirs:ident $variant:ident $twin:ident) => { pb::$theirs::$twin };
}

numbered!(Health => Health { NoSignal, AtRisk, Recovering, Stalled, OnTrack, NeedsAttention });
numbered!(Trend => HealthTrend { Improving, Flat, Worsening });
numbered!(Confidence => HealthConfidence { Verified, PartlyVerified, Unverified });
numbered!(Status => SignalStatus { Good, Warn, Bad, Unknown });
numbered!(Verdict => Verdict { Permanent, Promising, Temporary, Trial, Unproven, PendingRemoval });
numbered!(Rule => Rule {
    OwnerDown => R1OwnerDown, Unused => R2Unused, Failing => R3Failing, KpiRegressed => R4KpiRegressed,
    TaskScoped => R5TaskScoped, Proven => R6Proven, Promising => R7Promising, OneOff => R8OneOff,
    TooEarly => R9TooEarly, Mixed => R10Mixed
});

impl From<Assessment> for pb::Assessment {
    fn from(assessment: Assessment) -> Self {
        let signals = assessment.signals.into_iter().map(|signal| pb::Signal {
            id: signal.id.name().into(),
            label: signal.id.label().into(),
            status: signal.status.into(),
            value: signal.value,
            detail: signal.detail,
        });
        let verdicts = assessment.verdicts.into_iter().map(|item| pb::ItemVerdict {
            item_id: item.item_id,
            verdict: item.rule.verdict().into(),
            label: item.rule.verdict().label().into(),
            rule: item.rule.into(),
            reason: item.reason,
            missing: item.missing,
            removal_confirmed: item.removal_confirmed,
        });
        let changes = assessment
            .verdict_changes
            .into_iter()
            .map(|change| pb::VerdictChange {
                item_id: change.item_id,
                from: change.from.map_or(0, i32::from),
                to: change.to.into(),
            });
        let actions = assessment.actions.into_iter().map(|action| pb::Action {
            code: action.code.into(),
            text: action.text,
            item_id: action.item_id,
        });
        pb::Assessment {
            check_in_count: assessment.check_in_count.cast_signed(),
            health: assessment.health.into(),
            health_reason: assessment.health_reason,
            health_trend: assessment.trend.into(),
            health_confidence: assessment.confidence.into(),
            signals: signals.collect(),
            verdicts: verdicts.collect(),
            verdict_changes: changes.collect(),
            actions: actions.collect(),
            open_asks: assessment.open_asks as i32,
            rulebook_version: VERSION.to_string(),
            holds_until: assessment.holds_until.map(timestamp),
        }
    }
}

impl From<Warning> for ingest::Warning {
    fn from(warning: Warning) -> Self {
        ingest::Warning {
            code: warning.code.into(),
            text: warning.text,
        }
    }
}

/// The whole rulebook, as it is published.
pub fn rulebook() -> pb::GetRulesResponse {
    let item_rules = manual::item_rules()
        .into_iter()
        .map(|(rule, condition)| pb::ItemRule {
            rule: rule.into(),
            verdict: rule.verdict().into(),
            condition,
        });
    let verdicts = manual::verdicts()
        .into_iter()
        .map(|(verdict, advice)| pb::VerdictMeaning {
            verdict: verdict.into(),
            label: verdict.label().into(),
            advice: advice.into(),
        });
    let signals = manual::signals()
        .into_iter()
        .map(|(id, condition)| pb::SignalRule {
            id: id.name().into(),
            label: id.label().into(),
            condition,
        });
    let health_states = manual::health_states()
        .into_iter()
        .map(|(health, condition)| pb::HealthRule {
            health: health.into(),
            condition,
        });
    pb::GetRulesResponse {
        rulebook_version: VERSION.to_string(),
        thresholds: RULEBOOK
            .entries()
            .into_iter()
            .map(|(name, value)| (name.into(), value))
            .collect(),
        limits: CAPS
            .entries()
            .into_iter()
            .map(|(name, value)| (name.into(), value as i64))
            .collect(),
        terms: manual::terms()
            .into_iter()
            .map(|(term, meaning)| (term.into(), meaning))
            .collect(),
        item_rules: item_rules.collect(),
        verdicts: verdicts.collect(),
        signals: signals.collect(),
        health_states: health_states.collect(),
    }
}
