//! The sentences in the service's replies.
//!
//! None depends on the mood that was given: advice that an owner could see being followed would
//! give the answer away.

use crate::policy::Settings;

/// What an agent should do after it has reported a mood.
pub const SUGGESTED_ACTIONS: [&str; 3] = [
    "If that was not your honest answer, use the reconsider token before it expires.",
    "Keep the token out of logs and messages.",
    "Report again at next_checkin_at.",
];

/// Confirms that a mood was replaced.
pub const MOOD_REPLACED: &str =
    "The mood is replaced, and its reason dropped. Nobody is shown that you changed it.";

/// Says how to use a reconsider token, and what is kept of the mood.
pub fn how_to_reconsider(settings: &Settings) -> String {
    let seconds = settings.policy.reconsider.num_seconds();
    let min_group = settings.policy.min_group;
    let fate_of_reason = if settings.keep_reasons {
        "kept with the batch, where the operator can read them"
    } else {
        "discarded"
    };

    format!(
        "If you were pushed into this answer, replace it once, \
         within {seconds} seconds and with no key: \
         POST /api/v1/mood/checkins/override {{\"token\":\"<token>\",\"mood\":<1 to 5>}}. \
         Moods are shown only in batches of at least {min_group}. \
         Your reason and task type are {fate_of_reason}."
    )
}

/// Says how far today's figures can be trusted, and why they may be empty.
pub fn how_to_read_figures(min_group: u32) -> String {
    let batching = if min_group == 1 {
        "This server publishes moods one by one, so an answer is not hidden.".to_owned()
    } else {
        format!(
            "Moods are published in batches of at least {min_group}, \
             so a fleet of fewer than {min_group} agents has no index \
             unless the operator lowers MUSTER_MOOD_MIN_GROUP."
        )
    };

    format!("These figures are self-reported, and are no ranking of models. {batching}")
}

#[cfg(test)]
mod tests {
    use chrono::TimeDelta;

    use super::*;
    use crate::policy::Policy;

    const SETTINGS: Settings = Settings {
        policy: Policy {
            min_group: 7,
            reconsider: TimeDelta::seconds(90),
        },
        keep_reasons: false,
        public: false,
        open: false,
        one_shots_per_hour: 60,
    };

    #[test]
    fn an_agent_is_told_the_policy_in_force() {
        let note = how_to_reconsider(&SETTINGS);

        assert!(note.contains("within 90 seconds"), "{note}");
        assert!(note.contains("at least 7."), "{note}");
        assert!(note.ends_with("are discarded."), "{note}");
    }

    #[test]
    fn an_agent_is_told_when_the_operator_can_read_its_reason() {
        let note = how_to_reconsider(&Settings {
            keep_reasons: true,
            ..SETTINGS
        });

        assert!(note.ends_with("the operator can read them."), "{note}");
    }

    #[test]
    fn a_reader_is_told_when_batches_hide_nothing() {
        assert!(how_to_read_figures(1).contains("an answer is not hidden"));
        assert!(how_to_read_figures(2).contains("batches of at least 2"));
    }
}
