//! Canonical model names, so that one model's many spellings fall into one group.

mod table;

use self::table::TABLE;

/// The model of an agent that named none, and the maker of a model that we do not know.
pub const UNKNOWN: &str = "unknown";
/// The model and the maker of a batch that was pooled across models.
pub const OTHER: &str = "other";

const CLAUDE_TIERS: [&str; 3] = ["haiku", "sonnet", "opus"];

type Words = Vec<String>;

/// Folding a canonical name again changes nothing.
pub fn canonical(given: &str) -> String {
    let mut name = given.to_lowercase();
    // Dropping one part can uncover another. Two or three rounds reach the end.
    for _ in 0..16 {
        let next = fold(&name).join("-");
        if std::mem::replace(&mut name, next) == name {
            break;
        }
    }
    if name.is_empty() {
        UNKNOWN.into()
    } else {
        name
    }
}

/// Who made the model with this canonical name.
pub fn provider(canonical: &str) -> &'static str {
    let family = canonical.split('-').next().unwrap_or_default();
    if canonical == OTHER {
        OTHER
    } else {
        TABLE.makers.get(family).copied().unwrap_or(UNKNOWN)
    }
}

fn fold(name: &str) -> Words {
    let segments: Vec<Words> = undecorated(name)
        .split('/')
        .map(words)
        .filter(|words| !words.is_empty())
        .collect();
    let Some((last, path)) = segments.split_last() else {
        return Words::new();
    };
    // In `deepseek/r1`, the family is in the path.
    let with_owner = || known(&[path.last()?.as_slice(), last].concat());
    match known(last).or_else(with_owner) {
        Some(words) => tidy(words),
        None => {
            // Its owner stays: `acme/chat` and `globex/chat` are different models.
            let is_route = |segment: &&Words| {
                segment
                    .iter()
                    .all(|word| is_prefix(word) || is_number(word))
            };
            let mut words: Words = path
                .iter()
                .skip_while(is_route)
                .chain([last])
                .flatten()
                .cloned()
                .collect();
            drop_from(&mut words, |rest| {
                full_date(rest).or((rest[0] == "latest").then_some(1))
            });
            words
        }
    }
}

/// Drops what only punctuation marks as an addition: `ft:…:org`, `[1m]`, `:beta` and `-v1:0`.
fn undecorated(name: &str) -> &str {
    let tuned = name
        .match_indices("ft:")
        .find(|(at, _)| *at == 0 || name[..*at].ends_with('/'));
    if let Some((at, mark)) = tuned {
        return name[at + mark.len()..]
            .split(':')
            .next()
            .unwrap_or_default();
    }
    let name = name.trim();
    let name = name
        .strip_suffix(']')
        .and_then(|rest| rest.rsplit_once('['))
        .map_or(name, |(name, _)| name);
    let name = name.trim_end_matches(":beta").trim_end_matches(":free");
    let revision = name.match_indices(':').find_map(|(at, _)| {
        let (base, revision) = name[..at].rsplit_once('-')?;
        let numbered = is_number(revision.trim_start_matches('v'))
            && is_number(name[at + 1..].split(':').next()?);
        // In `claude-v2:1`, that is the version.
        (numbered && !base.ends_with("claude") && !name[at..].contains('/')).then_some(base)
    });
    revision.unwrap_or(name)
}

fn words(segment: &str) -> Words {
    let segment = segment.replace('+', " plus ");
    segment
        .split(|c: char| !c.is_alphanumeric())
        .filter(|word| !word.is_empty())
        .map(String::from)
        .collect()
}

/// The words from the family's name on, if only routers and vendors stand before it.
fn known(words: &[String]) -> Option<Words> {
    let prefixes = words.iter().take_while(|word| is_prefix(word)).count();
    // The last fit, because a vendor can be a family too: `mistral.mixtral-8x7b`.
    (0..=prefixes).rev().find_map(|start| {
        let mut name: Words = words[start..]
            .iter()
            .flat_map(|word| split_version(word))
            .collect();
        if CLAUDE_TIERS.contains(&name.first()?.as_str()) {
            name.insert(0, "claude".into());
        }
        TABLE.makers.contains_key(name[0].as_str()).then_some(name)
    })
}

/// `llama3` is `llama-3`, and `v3p1` is `v3-1`. Short stems such as those of `o1`, `k2` and `fp8` stay whole.
fn split_version(word: &str) -> Words {
    let (stem, rest) = word.split_at(
        word.find(|c: char| c.is_ascii_digit())
            .unwrap_or(word.len()),
    );
    let mut parts: Words = match rest.split_once('p') {
        Some((major, minor)) if is_number(major) && is_number(minor) => {
            vec![major.into(), minor.into()]
        }
        _ => vec![rest.into()],
    };
    if stem.len() >= 3 && !rest.is_empty() && !is_noise("", word) {
        parts.insert(0, stem.into());
    } else {
        parts[0].insert_str(0, stem);
    }
    parts
}

fn tidy(mut words: Words) -> Words {
    if words.get(1) == words.first() {
        words.remove(0);
    }
    words = aliased(words);
    let family = words[0].clone();
    let kept = TABLE
        .kept
        .iter()
        .any(|name| words.iter().take(2).eq(name.split('-')));
    // The first word of `rest` is never dropped.
    let mut rest = words.split_off(usize::from(kept));
    drop_from(&mut rest, |rest| {
        // A quantisation such as `q4_k_m` ends the name.
        let quantised = rest[0]
            .strip_prefix('q')
            .is_some_and(is_number)
            .then_some(rest.len());
        full_date(rest)
            .or_else(|| short_date(rest))
            .or(quantised)
            .or(is_noise(&family, &rest[0]).then_some(1))
    });
    words.extend(rest);
    if matches!(family.as_str(), "claude" | "llama")
        && let Some(version) = words.get_mut(1).filter(|word| is_revision(word))
    {
        version.remove(0);
    }
    aliased(if family == "claude" {
        claude_order(words)
    } else {
        words
    })
}

/// Anthropic has written both `claude-3-5-sonnet` and `claude-sonnet-4`. We write the tier first.
fn claude_order(mut words: Words) -> Words {
    if let Some(at) = words
        .iter()
        .position(|word| CLAUDE_TIERS.contains(&word.as_str()))
    {
        words[1..=at].rotate_right(1);
        words.retain(|word| !is_revision(word) && word != "0");
    }
    words
}

fn aliased(mut words: Words) -> Words {
    for (from, to) in &TABLE.aliases {
        let length = from.split('-').count();
        if words.iter().take(length).eq(from.split('-')) {
            words.splice(..length, to.split('-').map(String::from));
        }
    }
    words
}

/// Removes each run of words whose length `matches` gives, but never the first word.
fn drop_from(words: &mut Words, matches: impl Fn(&[String]) -> Option<usize>) {
    let mut at = 1;
    while at < words.len() {
        match matches(&words[at..]) {
            Some(length) => drop(words.drain(at..at + length)),
            None => at += 1,
        }
    }
}

/// `20240620` or `2024-06-20`, as a number of words.
fn full_date(words: &[String]) -> Option<usize> {
    match words {
        [date, ..]
            if date.len() == 8 && is_number(date) && is_year(&date[..4]) && is_day(&date[4..]) =>
        {
            Some(1)
        }
        [year, month, day, ..]
            if is_year(year) && month.len() == 2 && is_day(&format!("{month}{day}")) =>
        {
            Some(3)
        }
        _ => None,
    }
}

/// `04-17`, `08-2024`, `0528`, `2411`, or a revision such as `001`. Only known families are sure to mean that.
fn short_date(words: &[String]) -> Option<usize> {
    let is_month = |text: &str| text.len() == 2 && is_day(&format!("{text}01"));
    match words {
        [month, rest, ..]
            if is_month(month) && (is_year(rest) || is_day(&format!("{month}{rest}"))) =>
        {
            Some(2)
        }
        [date, ..]
            if is_day(date) || (date.len() == 3 && is_number(date) && date.starts_with("00")) =>
        {
            Some(1)
        }
        [date, ..]
            if date.len() == 4
                && is_number(date)
                && ("23".."40").contains(&&date[..2])
                && is_month(&date[2..]) =>
        {
            Some(1)
        }
        _ => None,
    }
}

fn is_day(mmdd: &str) -> bool {
    mmdd.len() == 4
        && is_number(mmdd)
        && ("01"..="12").contains(&&mmdd[..2])
        && ("01"..="31").contains(&&mmdd[2..])
}

fn is_year(text: &str) -> bool {
    text.len() == 4 && is_number(text) && ("2020".."2040").contains(&text)
}

fn is_number(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit())
}

fn is_revision(word: &str) -> bool {
    word.strip_prefix('v').is_some_and(is_number)
}

fn is_prefix(word: &str) -> bool {
    TABLE.routes.contains(word) || TABLE.vendors.contains(word)
}

fn is_noise(family: &str, word: &str) -> bool {
    TABLE.noise.contains(&("", word)) || TABLE.noise.contains(&(family, word))
}
