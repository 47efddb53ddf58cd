//! Cleans a request's text and checks it against the limits written beside its fields.
//!
//! The build script writes a `Validate` implementation for each message, which calls the
//! implementations and functions here for its fields.

use std::collections::BTreeMap;

use crate::{
    cross_checks::CrossCheck,
    faults::{Faults, Path},
    scalar,
    time::Timestamp,
};

include!(concat!(env!("OUT_DIR"), "/validators.rs"));

const REQUIRED: &str = "is required";

/// The limit on a scalar's text when its field sets none, as for the values of a map.
const DEFAULT_SCALAR_CHARS: u32 = 2000;

/// The first second of the year 9999, counted from the epoch.
const START_OF_9999: i64 = 253_370_764_800;
const NANOS_PER_SECOND: i32 = 1_000_000_000;
const NANOS_PER_MICROSECOND: i32 = 1000;

/// The limits of one field. `options.proto` explains each.
#[derive(Clone, Copy, Debug, Default)]
pub struct Limits {
    pub required: bool,
    pub id: bool,
    pub min: Option<f64>,
    pub max: Option<f64>,
    pub max_chars: Option<u32>,
    pub max_items: Option<u32>,
}

impl Limits {
    /// The problem with a number that is outside these limits, or too large to hold.
    pub fn range_problem(&self) -> String {
        match (self.min, self.max) {
            (Some(min), Some(max)) => format!("must be from {min} to {max}"),
            (Some(min), None) => format!("must be a finite number, at least {min}"),
            (None, Some(max)) => format!("must be a finite number, at most {max}"),
            (None, None) => "must be a finite number".into(),
        }
    }
}

pub trait Validate {
    /// Cleans the value in place, and adds what is wrong with it to `faults`.
    fn validate(&mut self, limits: &Limits, at: &Path<'_>, faults: &mut Faults);
}

/// Cleans a whole request, and adds what is wrong with it to `faults`.
pub fn request(message: &mut impl Validate, faults: &mut Faults) {
    message.validate(&Limits::default(), &Path::Root, faults);
}

impl Validate for String {
    fn validate(&mut self, limits: &Limits, at: &Path<'_>, faults: &mut Faults) {
        if limits.id {
            clean_id(self, at, faults);
        } else if self.contains('\0') {
            // Postgres cannot store a NUL.
            *self = self.replace('\0', "\u{fffd}");
        }

        if (limits.required || limits.id) && self.trim().is_empty() {
            let problem = if limits.required {
                "is required, and must not be blank"
            } else {
                "must not be blank"
            };
            faults.add(at, problem);
        }

        if let Some(max) = limits.max_chars {
            check_chars(self, max, at, faults);
        }
    }
}

#[inline]
fn clean_id(id: &mut String, at: &Path<'_>, faults: &mut Faults) {
    let trimmed = id.trim();
    if trimmed.len() != id.len() {
        *id = trimmed.to_owned();
    }

    if id.chars().any(char::is_control) {
        faults.add(at, "must not hold control characters");
    }
}

#[inline]
fn check_chars(text: &str, max: u32, at: &Path<'_>, faults: &mut Faults) {
    // A character takes at least one byte, so most texts need not be counted.
    if text.len() <= max as usize {
        return;
    }

    let chars = text.chars().count();
    if chars > max as usize {
        faults.add(
            at,
            format_args!("must be at most {max} characters long, not {chars}"),
        );
    }
}

impl Validate for f64 {
    fn validate(&mut self, limits: &Limits, at: &Path<'_>, faults: &mut Faults) {
        // The range is always finite, so it holds neither an infinity nor NaN.
        let min = limits.min.unwrap_or(f64::MIN);
        let max = limits.max.unwrap_or(f64::MAX);

        if !(min..=max).contains(self) {
            faults.add(at, limits.range_problem());
        }
    }
}

impl Validate for i32 {
    fn validate(&mut self, limits: &Limits, at: &Path<'_>, faults: &mut Faults) {
        f64::from(*self).validate(limits, at, faults);
    }
}

impl Validate for i64 {
    fn validate(&mut self, limits: &Limits, at: &Path<'_>, faults: &mut Faults) {
        (*self as f64).validate(limits, at, faults);
    }
}

impl Validate for bool {
    fn validate(&mut self, _: &Limits, _: &Path<'_>, _: &mut Faults) {}
}

impl Validate for Vec<u8> {
    fn validate(&mut self, _: &Limits, _: &Path<'_>, _: &mut Faults) {}
}

impl Validate for Timestamp {
    fn validate(&mut self, _: &Limits, at: &Path<'_>, faults: &mut Faults) {
        let is_in_range = (0..START_OF_9999).contains(&self.seconds)
            && (0..NANOS_PER_SECOND).contains(&self.nanos);
        if !is_in_range {
            faults.add(at, "must be a time from 1970 to 9998");
        }

        // Postgres keeps microseconds, and a time must read the same wherever it was stored.
        self.nanos -= self.nanos % NANOS_PER_MICROSECOND;
    }
}

impl Validate for scalar::Value {
    fn validate(&mut self, limits: &Limits, at: &Path<'_>, faults: &mut Faults) {
        match &mut self.kind {
            Some(scalar::Kind::BoolValue(_)) => {}
            Some(scalar::Kind::NumberValue(number)) => number.validate(limits, at, faults),
            Some(scalar::Kind::StringValue(text)) => {
                let limits = Limits {
                    max_chars: limits.max_chars.or(Some(DEFAULT_SCALAR_CHARS)),
                    ..*limits
                };
                text.validate(&limits, at, faults);
            }
            _ => faults.add(at, "must be true, false, a number or text"),
        }
    }
}

fn optional(
    value: &mut Option<impl Validate>,
    limits: &Limits,
    at: &Path<'_>,
    faults: &mut Faults,
) {
    match value {
        Some(value) => value.validate(limits, at, faults),
        None if limits.required => faults.add(at, REQUIRED),
        None => {}
    }
}

/// Checks the number of a value of the enum `E`. Zero means that the field is absent.
fn enumeration<E: TryFrom<i32>>(
    value: &mut i32,
    limits: &Limits,
    at: &Path<'_>,
    faults: &mut Faults,
) {
    if *value == 0 && limits.required {
        faults.add(at, REQUIRED);
    } else if E::try_from(*value).is_err() {
        faults.add(at, format_args!("has no value numbered {value}"));
    }
}

/// Checks a list. The limits on a single value apply to each entry.
fn list(values: &mut [impl Validate], limits: &Limits, at: &Path<'_>, faults: &mut Faults) {
    for (index, value) in values.iter_mut().enumerate() {
        value.validate(limits, &at.index(index), faults);
    }

    check_length(values.len(), limits, at, faults);
}

/// Checks a map. The limits on a single value apply to each key.
fn map(
    entries: &mut BTreeMap<String, impl Validate>,
    limits: &Limits,
    at: &Path<'_>,
    faults: &mut Faults,
) {
    // Cleaning can change a key, and so make two the same. Faults name a key as it was sent.
    for (mut key, mut value) in std::mem::take(entries) {
        let sent = key.clone();
        let at = at.field(&sent);

        key.validate(limits, &at, faults);
        value.validate(&Limits::default(), &at, faults);

        if entries.insert(key, value).is_some() {
            faults.add(at, "is given twice");
        }
    }

    check_length(entries.len(), limits, at, faults);
}

fn check_length(len: usize, limits: &Limits, at: &Path<'_>, faults: &mut Faults) {
    if limits.required && len == 0 {
        faults.add(at, "is required, with at least one entry");
    }

    if let Some(max) = limits.max_items
        && len > max as usize
    {
        faults.add(
            at,
            format_args!("must have at most {max} entries, not {len}"),
        );
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn problems(value: &mut impl Validate, limits: Limits) -> String {
        let mut faults = Faults::default();
        value.validate(&limits, &Path::Root.field("x"), &mut faults);
        faults.to_string()
    }

    fn id() -> Limits {
        Limits {
            id: true,
            ..Limits::default()
        }
    }

    #[test]
    fn an_id_is_trimmed() {
        let mut text = String::from(" crm\n");
        assert_eq!(problems(&mut text, id()), "");
        assert_eq!(text, "crm");
    }

    #[test]
    fn a_length_counts_characters_and_not_bytes() {
        let limits = Limits {
            max_chars: Some(2),
            ..Limits::default()
        };

        assert_eq!(problems(&mut "éé".to_owned(), limits), "");
        assert_eq!(
            problems(&mut "ééé".to_owned(), limits),
            "x must be at most 2 characters long, not 3"
        );
    }

    #[test]
    fn a_number_without_limits_must_still_be_finite() {
        for mut number in [f64::NAN, f64::INFINITY] {
            let problem = problems(&mut number, Limits::default());
            assert_eq!(problem, "x must be a finite number");
        }
    }

    #[test]
    fn keys_that_are_the_same_once_trimmed_are_refused() {
        let mut entries = BTreeMap::from([(" a".to_owned(), 1), ("a".to_owned(), 2)]);
        let mut faults = Faults::default();

        map(&mut entries, &id(), &Path::Root, &mut faults);
        assert_eq!(faults.to_string(), "a is given twice");
    }
}
