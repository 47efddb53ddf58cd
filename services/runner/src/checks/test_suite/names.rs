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
