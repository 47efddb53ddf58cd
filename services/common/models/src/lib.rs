//! Canonical model names, so that one model's many spellings fall into one group.
//!
//! A name is *folded* by cutting it into lower-case words, dropping those that do not say which
//! model it is, and joining the rest with hyphens.

mod dates;
mod decorations;
mod families;
mod table;
mod words;

use self::words::Words;

/// The model of an agent that named none, and the provider of a model that we do not know.
pub const UNKNOWN: &str = "unknown";

/// The model and the provider of a batch that was pooled across models.
pub const OTHER: &str = "other";

/// Dropping one part of a name can uncover another. Two or three folds reach the end.
const MAX_FOLDS: usize = 16;

/// The canonical name of a model. That of a canonical name is the name itself.
pub fn canonical(given: &str) -> String {
    let mut name = given.to_lowercase();

    for _ in 0..MAX_FOLDS {
        let folded = fold(&name).join("-");
        if folded == name {
            break;
        }
        name = folded;
    }

    if name.is_empty() {
        UNKNOWN.into()
    } else {
        name
    }
}

/// Who made the model with this canonical name.
pub fn provider(canonical: &str) -> &'static str {
    if canonical == OTHER {
        return OTHER;
    }

    let family = canonical.split('-').next().unwrap_or_default();
    table::provider_of(family).unwrap_or(UNKNOWN)
}

/// Folds a lower-case name once. Slashes divide it into a path and the model's own name.
fn fold(name: &str) -> Words {
    let segments: Vec<Words> = decorations::strip(name)
        .split('/')
        .map(words::split)
        .filter(|segment| !segment.is_empty())
        .collect();
    let Some((model, path)) = segments.split_last() else {
        return Words::new();
    };

    if let Some(folded) = families::fold(model) {
        return folded;
    }

    // In `deepseek/r1`, the family is in the path.
    if let Some(owner) = path.last()
        && let Some(folded) = families::fold(&[owner.as_slice(), model].concat())
    {
        return folded;
    }

    fold_unknown(path, model)
}

/// Folds a name of no known family, from which only routes, full dates and `latest` can be dropped.
///
/// Its owner stays, because `acme/chat` and `globex/chat` are different models.
fn fold_unknown(path: &[Words], model: &[String]) -> Words {
    let owners = path.iter().skip_while(|segment| is_route(segment));
    let mut name: Words = owners.flatten().chain(model).cloned().collect();

    words::drop_runs(&mut name, 1, |rest| {
        if rest[0] == "latest" {
            Some(1)
        } else {
            dates::full_date_length(rest)
        }
    });

    name
}

/// Whether a segment of a path only says how the model is reached, as `us-east-1` does.
fn is_route(segment: &[String]) -> bool {
    segment
        .iter()
        .all(|word| table::is_prefix(word) || words::is_number(word))
}
