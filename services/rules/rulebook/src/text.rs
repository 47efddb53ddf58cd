//! How numbers and ids are written in reasons, actions and warnings.

use std::fmt::{self, Display, Write};

/// A number with at most two decimals, or more where it would otherwise pass for a round one that it is not.
pub(crate) struct Number(pub f64);

impl Display for Number {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let value = self.0;
        if value.abs() >= 1e15 {
            return write!(f, "{value:.2e}");
        }
        let whole = (value - value.round()).abs() <= 1e-7;
        let rounded = [1e2, 1e4, 1e7]
            .into_iter()
            .map(|scale| (value * scale).round() / scale);
        let shown = rounded
            .into_iter()
            .find(|shown| whole || shown.fract() != 0.0)
            .unwrap_or(value);
        if shown.fract() == 0.0 {
            write!(f, "{}", shown as i64)
        } else {
            write!(f, "{shown}")
        }
    }
}

/// A span of time, given in hours.
pub(crate) struct Hours(pub f64);

impl Display for Hours {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (whole, rest) = (self.0.round(), self.0 - self.0.round());
        if self.0 < 1.0 {
            write!(f, "{} min", (self.0 * 60.0) as u64)
        } else if rest != 0.0 && rest.abs() < 0.005 {
            write!(
                f,
                "just {} {whole} h",
                if rest > 0.0 { "over" } else { "under" }
            )
        } else {
            write!(f, "{} h", Number(self.0))
        }
    }
}

/// A fraction as a percentage.
pub(crate) struct Percent(pub f64);

impl Display for Percent {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}%", Number(self.0 * 100.0))
    }
}

/// A fraction as a percentage with its sign.
pub(crate) struct Change(pub f64);

impl Display for Change {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "{}{}",
            if self.0 > 1e-9 { "+" } else { "" },
            Percent(self.0)
        )
    }
}

/// A count with its noun, which takes a plain "s" in the plural.
pub(crate) struct Count(pub u64, pub &'static str);

impl Display for Count {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "{} {}{}",
            self.0,
            self.1,
            if self.0 == 1 { "" } else { "s" }
        )
    }
}

/// An id as a JSON string in which nothing can end the quotation or hide from a reader.
pub(crate) struct Quoted<'a>(pub &'a str);

impl Display for Quoted<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_char('"')?;
        for c in self.0.chars() {
            match c {
                '"' | '\\' => write!(f, "\\{c}")?,
                // Rust escapes the single quote, which would end a shell's quotation, and whatever is not printable.
                _ if c == '`' || c.escape_debug().len() > 1 => {
                    c.encode_utf16(&mut [0; 2])
                        .iter()
                        .try_for_each(|unit| write!(f, "\\u{unit:04x}"))?;
                }
                _ => f.write_char(c)?,
            }
        }
        f.write_char('"')
    }
}

/// Ids, quoted and separated by commas.
pub(crate) fn quoted_list<'a>(ids: impl IntoIterator<Item = &'a String>) -> String {
    ids.into_iter()
        .map(|id| Quoted(id).to_string())
        .collect::<Vec<_>>()
        .join(", ")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_number_just_short_of_a_threshold_is_not_shown_as_the_threshold() {
        assert_eq!(Percent(0.699_99).to_string(), "69.999%");
        assert_eq!(Percent(2.0 / 3.0).to_string(), "66.67%");
        assert_eq!(Change(0.9 - 1.0).to_string(), "-10%");
        assert_eq!(Hours(47.9999).to_string(), "just under 48 h");
        assert_eq!(Hours(48.000_001_6).to_string(), "just over 48 h");
        assert_eq!(Change(-1e-12).to_string(), "0%");
    }

    #[test]
    fn an_id_cannot_leave_its_quotes() {
        assert_eq!(
            Quoted("é\"'`\\\u{202e}").to_string(),
            r#""é\"\u0027\u0060\\\u202e""#
        );
    }
}
