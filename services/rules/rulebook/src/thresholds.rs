//! Every number that the rules compare with. The code reads these values and the API serves them.

macro_rules! table {
    ($(#[$doc:meta])* $value:ident: $name:ident<$number:ty> { $($field:ident: $setting:expr,)* }) => {
        $(#[$doc])*
        pub struct $name {
            $(pub $field: $number,)*
        }

        pub const $value: $name = $name { $($field: $setting,)* };

        impl $name {
            pub fn entries(&self) -> Vec<(&'static str, $number)> {
                vec![$((stringify!($field), self.$field),)*]
            }
        }
    };
}

table! {
    /// Rates, shares and changes are fractions: 0.5 is 50%.
    RULEBOOK: Thresholds<f64> {
        saves_minutes: 30.0,
        linked_used: 2.0,
        unused_idle: 3.0,
        failing_attempts: 3.0,
        failing_rate: 0.5,
        regressed_change: -0.1,
        worked_rate: 0.5,
        proven_used: 5.0,
        proven_days: 3.0,
        proven_rate: 0.7,
        proven_rate_with_thumbs_up: 0.5,
        promising_used: 2.0,
        promising_rate: 0.7,
        promising_change: 0.1,
        one_off_idle: 2.0,
        trial_used: 2.0,
        week_hours: 168.0,
        silent_hours: 48.0,
        fresh_hours: 24.0,
        stale_hours: 48.0,
        stable_hours: 168.0,
        verified_share: 0.5,
        unverified_check_ins: 2.0,
        ship_rate_good: 0.9,
        ship_rate_warn: 0.5,
        distribution_ratio: 0.5,
        ask_age_bad_hours: 24.0,
        wait_warn_hours: 24.0,
        wait_bad_hours: 72.0,
        open_asks_bad: 5.0,
        risky_events: 1.0,
        risky_interruptions: 14.0,
        progress_readings: 3.0,
    }
}

table! {
    /// What one agent may do, so that the cost of an assessment is bounded. Days are UTC days.
    CAPS: Caps<usize> {
        adopted_items: 50,
        check_ins_a_day: 24,
        events_a_day: 500,
        kpi_keys: 500,
    }
}
