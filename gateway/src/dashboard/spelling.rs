//! The API's spelling of each enum that the pages show or put in a link.

use muster_proto::{
    rules::v1::{Direction, Health, HealthConfidence, HealthTrend, SignalStatus, Verdict},
    verification::v1::{CheckVerdict, Decision, Standing},
};

pub trait Spelling: Copy {
    /// The value as the API spells it. An unspecified value is empty.
    fn spelling(self) -> &'static str;
}

impl Spelling for Health {
    fn spelling(self) -> &'static str {
        match self {
            Health::Unspecified => "",
            Health::NoSignal => "no_signal",
            Health::AtRisk => "at_risk",
            Health::Recovering => "recovering",
            Health::Stalled => "stalled",
            Health::OnTrack => "on_track",
            Health::NeedsAttention => "needs_attention",
        }
    }
}

impl Spelling for HealthTrend {
    fn spelling(self) -> &'static str {
        match self {
            HealthTrend::Unspecified => "",
            HealthTrend::Improving => "improving",
            HealthTrend::Flat => "flat",
            HealthTrend::Worsening => "worsening",
        }
    }
}

impl Spelling for HealthConfidence {
    fn spelling(self) -> &'static str {
        match self {
            HealthConfidence::Unspecified => "",
            HealthConfidence::Verified => "verified",
            HealthConfidence::PartlyVerified => "partly_verified",
            HealthConfidence::Unverified => "unverified",
        }
    }
}

impl Spelling for SignalStatus {
    fn spelling(self) -> &'static str {
        match self {
            SignalStatus::Unspecified => "",
            SignalStatus::Good => "good",
            SignalStatus::Warn => "warn",
            SignalStatus::Bad => "bad",
            SignalStatus::Unknown => "unknown",
        }
    }
}

impl Spelling for Verdict {
    fn spelling(self) -> &'static str {
        match self {
            Verdict::Unspecified => "",
            Verdict::Permanent => "permanent",
            Verdict::Promising => "promising",
            Verdict::Temporary => "temporary",
            Verdict::Trial => "trial",
            Verdict::Unproven => "unproven",
            Verdict::PendingRemoval => "pending_removal",
        }
    }
}

impl Spelling for Direction {
    fn spelling(self) -> &'static str {
        match self {
            Direction::Unspecified => "",
            Direction::Up => "up",
            Direction::Down => "down",
        }
    }
}

impl Spelling for Standing {
    fn spelling(self) -> &'static str {
        match self {
            Standing::Unspecified => "",
            Standing::Open => "open",
            Standing::Verified => "verified",
            Standing::Returned => "returned",
            Standing::NeedsDecision => "needs_decision",
            Standing::NotChecked => "not_checked",
            Standing::Accepted => "accepted",
            Standing::Rejected => "rejected",
            Standing::Cancelled => "cancelled",
        }
    }
}

impl Spelling for CheckVerdict {
    fn spelling(self) -> &'static str {
        match self {
            CheckVerdict::Unspecified => "",
            CheckVerdict::Mismatch => "MISMATCH",
            CheckVerdict::Fail => "FAIL",
            CheckVerdict::Unknown => "UNKNOWN",
            CheckVerdict::NotRun => "NOT_RUN",
            CheckVerdict::Pending => "PENDING",
            CheckVerdict::Pass => "PASS",
        }
    }
}

impl Spelling for Decision {
    fn spelling(self) -> &'static str {
        match self {
            Decision::Unspecified => "",
            Decision::Accept => "accept",
            Decision::Reject => "reject",
            Decision::Cancel => "cancel",
            Decision::DismissMismatch => "dismiss_mismatch",
        }
    }
}

#[cfg(test)]
mod tests {
    use muster_proto::contract::{self, EnumValue, Kind, Message};

    use super::*;

    /// The values of the enum whose names in the proto files are the prefix and a spelling.
    fn find_enum<'a>(message: &'a Message, prefix: &str) -> Option<&'a [EnumValue]> {
        let has_prefix = |value: &EnumValue| {
            value.proto_name == format!("{prefix}_{}", value.spelling.to_uppercase())
        };

        message.fields.iter().find_map(|field| match &field.kind {
            Kind::Enum(values) if values.iter().all(has_prefix) => Some(values.as_slice()),
            Kind::Message(inner) => find_enum(inner, prefix),
            _ => None,
        })
    }

    fn assert_spelled_as_in_the_api<E: Spelling + TryFrom<i32>>(prefix: &str) {
        let values = contract::methods()
            .iter()
            .find_map(|method| find_enum(&method.output, prefix))
            .unwrap();

        for value in values {
            let ours = E::try_from(value.number).ok().map(E::spelling);
            assert_eq!(ours, Some(value.spelling.as_str()));
        }
    }

    #[test]
    fn every_spelling_is_that_of_the_api() {
        assert_spelled_as_in_the_api::<Health>("HEALTH");
        assert_spelled_as_in_the_api::<HealthTrend>("HEALTH_TREND");
        assert_spelled_as_in_the_api::<HealthConfidence>("HEALTH_CONFIDENCE");
        assert_spelled_as_in_the_api::<SignalStatus>("SIGNAL_STATUS");
        assert_spelled_as_in_the_api::<Verdict>("VERDICT");
        assert_spelled_as_in_the_api::<Direction>("DIRECTION");
        assert_spelled_as_in_the_api::<Standing>("STANDING");
        assert_spelled_as_in_the_api::<CheckVerdict>("CHECK_VERDICT");
        assert_spelled_as_in_the_api::<Decision>("DECISION");
    }
}
