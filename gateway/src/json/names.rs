//! Matches the names of fields and enum values loosely, and suggests the nearest when there is no match.

/// Equal but for case and the way that words are joined: `northStar` is `north_star`.
pub fn same(sent: &str, name: &str) -> bool {
    sent == name || folded(sent).eq(folded(name))
}

fn folded(name: &str) -> impl Iterator<Item = char> {
    name.chars()
        .filter(|c| !matches!(c, '_' | '-') && !c.is_whitespace())
        .map(|c| c.to_ascii_lowercase())
}

/// A name that `sent` could be a slip for. A mere guess would be obeyed, and store the wrong fact.
pub fn nearest<'a>(sent: &str, names: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let sent: String = folded(sent).take(64).collect();
    let likeness = |name: &str| {
        let name: String = folded(name).collect();
        if ["un", "not", "non"]
            .iter()
            .any(|negation| sent.strip_prefix(negation) == Some(&name))
        {
            return 0.0;
        }
        // `id` is nearer to `item_id` than its edit distance says.
        let part = sent.len().min(name.len()) > 1 && (name.contains(&sent) || sent.contains(&name));
        strsim::normalized_damerau_levenshtein(&sent, &name) + if part { 0.5 } else { 0.0 }
    };
    let close = names
        .into_iter()
        .map(|name| (likeness(name), name))
        .filter(|(likeness, _)| *likeness >= 0.6);
    close
        .max_by(|a, b| a.0.total_cmp(&b.0))
        .map(|(_, name)| name)
}
