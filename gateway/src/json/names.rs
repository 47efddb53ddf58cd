//! Matches the names of fields and enum values loosely, and suggests the nearest when there is no match.

/// Equal but for case and the way that words are joined: `northStar` is `north_star`.
pub fn same(sent: &str, name: &str) -> bool {
    sent == name || folded(sent).eq(folded(name))
}

fn folded(name: &str) -> impl Iterator<Item = char> {
    name.chars().filter(|c| !matches!(c, '_' | '-') && !c.is_whitespace()).map(|c| c.to_ascii_lowercase())
}

pub fn nearest<'a>(sent: &str, names: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let sent: String = folded(sent).take(64).collect();
    let likeness = |name: &str| {
        let name: String = folded(name).collect();
        // `id` is nearer to `item_id` than its edit distance says.
        let part = sent.len() > 1 && (name.contains(&sent) || sent.contains(&name));
        strsim::normalized_damerau_levenshtein(&sent, &name) + if part { 0.25 } else { 0.0 }
    };
    names.into_iter().map(|name| (likeness(name), name)).max_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, name)| name)
}
