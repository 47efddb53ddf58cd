//! Recognises the release dates in a model's name.

use super::words::is_number;

/// How many words a date such as `20240620` or `2024-06-20` takes, if `words` begins with one.
pub fn full_date_length(words: &[String]) -> Option<usize> {
    match words {
        [date, ..] if is_yyyymmdd(date) => Some(1),
        [year, month, day, ..] if is_year(year) && is_month(month) && is_day(day) => Some(3),
        _ => None,
    }
}

/// How many words a date such as `04-17`, `08-2024`, `0528` or `2411`, or a revision such as `001`,
/// takes, if `words` begins with one.
///
/// Only in the names of known families are such numbers sure to be dates.
pub fn short_date_length(words: &[String]) -> Option<usize> {
    match words {
        [month, next, ..] if is_month(month) && (is_year(next) || is_day(next)) => Some(2),
        [word, ..] if is_mmdd(word) || is_yymm(word) || is_revision(word) => Some(1),
        _ => None,
    }
}

fn is_yyyymmdd(text: &str) -> bool {
    has_digits(text, 8) && is_year(&text[..4]) && is_mmdd(&text[4..])
}

fn is_mmdd(text: &str) -> bool {
    has_digits(text, 4) && is_month(&text[..2]) && is_day(&text[2..])
}

fn is_yymm(text: &str) -> bool {
    has_digits(text, 4) && ("23".."40").contains(&&text[..2]) && is_month(&text[2..])
}

fn is_revision(text: &str) -> bool {
    has_digits(text, 3) && text.starts_with("00")
}

fn is_year(text: &str) -> bool {
    has_digits(text, 4) && ("2020".."2040").contains(&text)
}

fn is_month(text: &str) -> bool {
    has_digits(text, 2) && ("01"..="12").contains(&text)
}

fn is_day(text: &str) -> bool {
    has_digits(text, 2) && ("01"..="31").contains(&text)
}

/// Whether the text is exactly `count` digits. Numbers of one length compare as their texts do.
fn has_digits(text: &str, count: usize) -> bool {
    text.len() == count && is_number(text)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::words::split;

    #[test]
    fn a_full_date_is_one_word_or_three() {
        assert_eq!(full_date_length(&split("20240620-v1")), Some(1));
        assert_eq!(full_date_length(&split("2024-06-20-v1")), Some(3));
    }

    #[test]
    fn a_number_that_is_no_day_of_our_time_is_no_full_date() {
        for text in ["20241320", "20240632", "20190620", "2024-6-20", "2024-06"] {
            assert_eq!(full_date_length(&split(text)), None, "{text}");
        }
    }

    #[test]
    fn a_short_date_is_one_word_or_two() {
        for text in ["0528", "2411", "001"] {
            assert_eq!(short_date_length(&split(text)), Some(1), "{text}");
        }
        for text in ["04-17", "08-2024"] {
            assert_eq!(short_date_length(&split(text)), Some(2), "{text}");
        }
    }

    #[test]
    fn versions_and_sizes_are_no_short_dates() {
        for text in ["3-5", "4-17", "405", "8192", "2213"] {
            assert_eq!(short_date_length(&split(text)), None, "{text}");
        }
    }
}
