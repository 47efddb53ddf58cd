//! Matches a test's name, as a person writes it in `must_fix`, with its id in a report.

/// Whether `name` is the end of `id`. It may be written with dots or as pytest and cargo print it,
/// and with or without the test's parameters.
pub fn refers_to(name: &str, id: &str) -> bool {
    let name = dotted(name);
    let id = dotted(id);

    match id.split_once('[') {
        Some((without_parameters, _)) => id.ends_with(&name) || without_parameters.ends_with(&name),
        None => id.ends_with(&name),
    }
}

/// Puts a dot before each part, the first too, so that only whole parts can match.
fn dotted(name: &str) -> String {
    let parts = name
        .replace(".py::", ".")
        .replace("::", ".")
        .replace('/', ".");
    format!(".{parts}")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_can_be_written_in_any_of_the_usual_ways() {
        for name in [
            "test_refund",
            "test_refund[eur]",
            "test_shop.test_refund",
            "tests/test_shop.py::test_refund",
            "tests::test_shop::test_refund",
        ] {
            assert!(
                refers_to(name, "tests.test_shop.test_refund[eur]"),
                "{name}"
            );
        }
    }

    #[test]
    fn a_name_must_be_whole_parts_at_the_end_of_the_id() {
        for name in ["refund", "test_shop", "test_refund[usd]"] {
            assert!(!refers_to(name, "test_shop.test_refund[eur]"), "{name}");
        }
    }
}
