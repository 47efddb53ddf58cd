//! A state, verdict or status in words. Its colour only repeats them.

use maud::{Markup, html};
use muster_proto::{
    rules::v1::{Health, SignalStatus, Verdict},
    verification::v1::{CheckVerdict, Standing},
};

use crate::dashboard::{format, spelling::Spelling};

pub fn badge(status: impl Status) -> Markup {
    html! {
        span.badge.(status.tone().class()) { (format::words(status.spelling())) }
    }
}

/// An enum that a badge can show.
pub trait Status: Spelling {
    fn tone(self) -> Tone;
}

pub enum Tone {
    Good,
    Warn,
    Bad,
    Neutral,
}

impl Tone {
    fn class(self) -> &'static str {
        match self {
            Tone::Good => "good",
            Tone::Warn => "warn",
            Tone::Bad => "bad",
            Tone::Neutral => "",
        }
    }
}

impl Status for Health {
    fn tone(self) -> Tone {
        match self {
            Health::OnTrack => Tone::Good,
            Health::NeedsAttention | Health::Recovering | Health::Stalled => Tone::Warn,
            Health::AtRisk | Health::NoSignal => Tone::Bad,
            Health::Unspecified => Tone::Neutral,
        }
    }
}

impl Status for SignalStatus {
    fn tone(self) -> Tone {
        match self {
            SignalStatus::Good => Tone::Good,
            SignalStatus::Warn => Tone::Warn,
            SignalStatus::Bad => Tone::Bad,
            SignalStatus::Unknown | SignalStatus::Unspecified => Tone::Neutral,
        }
    }
}

impl Status for Verdict {
    fn tone(self) -> Tone {
        match self {
            Verdict::Permanent | Verdict::Promising => Tone::Good,
            Verdict::Unproven => Tone::Warn,
            Verdict::PendingRemoval => Tone::Bad,
            Verdict::Temporary | Verdict::Trial | Verdict::Unspecified => Tone::Neutral,
        }
    }
}

impl Status for Standing {
    fn tone(self) -> Tone {
        match self {
            Standing::Verified | Standing::Accepted => Tone::Good,
            Standing::NeedsDecision => Tone::Warn,
            Standing::Returned | Standing::Rejected => Tone::Bad,
            Standing::Open | Standing::NotChecked | Standing::Cancelled | Standing::Unspecified => {
                Tone::Neutral
            }
        }
    }
}

impl Status for CheckVerdict {
    fn tone(self) -> Tone {
        match self {
            CheckVerdict::Pass => Tone::Good,
            CheckVerdict::Unknown => Tone::Warn,
            CheckVerdict::Mismatch | CheckVerdict::Fail => Tone::Bad,
            CheckVerdict::NotRun | CheckVerdict::Pending | CheckVerdict::Unspecified => {
                Tone::Neutral
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_badge_has_words_as_well_as_a_colour() {
        let html = badge(Health::AtRisk).into_string();
        assert_eq!(html, r#"<span class="badge bad">at risk</span>"#);
    }
}
