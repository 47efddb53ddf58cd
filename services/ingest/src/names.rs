//! How webhooks and metric labels spell the rules' enums.

use muster_proto::rules::v1::{Health, Verdict};

pub fn health_name(health: Health) -> &'static str {
    match health {
        Health::Unspecified => "unspecified",
        Health::NoSignal => "no_signal",
        Health::AtRisk => "at_risk",
        Health::Recovering => "recovering",
        Health::Stalled => "stalled",
        Health::OnTrack => "on_track",
        Health::NeedsAttention => "needs_attention",
    }
}

pub fn verdict_name(verdict: Verdict) -> &'static str {
    match verdict {
        Verdict::Unspecified => "unspecified",
        Verdict::Permanent => "permanent",
        Verdict::Promising => "promising",
        Verdict::Temporary => "temporary",
        Verdict::Trial => "trial",
        Verdict::Unproven => "unproven",
        Verdict::PendingRemoval => "pending_removal",
    }
}
