//! Builds evidence, and cuts text to the lengths that the server accepts.

use muster_proto::verification::v1::{Evidence, EvidenceType};
use muster_suites::text::{first_chars, last_lines};

const MAX_ORIGIN_CHARS: usize = 500;

/// A little under the server's limit on a `detail` or an `observed`, to leave room for "…".
const MAX_DETAIL_CHARS: usize = 1990;
/// The same, for a trial's `output`.
const MAX_OUTPUT_CHARS: usize = 3990;
const OUTPUT_END_LINES: usize = 25;

/// A piece of evidence that is text. `origin` says where it was read: a command, a URL or a name.
pub fn text(id: &str, kind: EvidenceType, origin: &str, content: String) -> Evidence {
    Evidence {
        content: Some(content),
        ..empty(id, kind, origin)
    }
}

/// A piece of evidence that is not text, such as a screenshot.
pub fn binary(id: &str, kind: EvidenceType, origin: &str, data: Vec<u8>) -> Evidence {
    Evidence {
        data: Some(data),
        ..empty(id, kind, origin)
    }
}

fn empty(id: &str, kind: EvidenceType, origin: &str) -> Evidence {
    Evidence {
        id: id.into(),
        r#type: kind.into(),
        origin: first_chars(origin, MAX_ORIGIN_CHARS).into(),
        ..Evidence::default()
    }
}

/// Makes `text` short enough for a `detail` or an `observed`, and marks the cut if there is one.
pub fn clip(text: &str) -> String {
    let kept = first_chars(text, MAX_DETAIL_CHARS);
    if kept.len() < text.len() {
        format!("{kept}…")
    } else {
        text.into()
    }
}

/// Makes `text` short enough for a trial's `output`, by whole lines from its start.
pub fn clip_output(text: &str) -> String {
    let kept = first_chars(text, MAX_OUTPUT_CHARS);
    match kept.rsplit_once('\n') {
        _ if kept.len() == text.len() => text.into(),
        Some((whole_lines, _)) => format!("{whole_lines}\n…"),
        None => format!("{kept}…"),
    }
}

/// The last lines of a command's output, as far as they fit in a trial's `output`.
pub fn output_end(text: &str) -> String {
    let lines = last_lines(text, OUTPUT_END_LINES);
    let excess = lines.chars().count().saturating_sub(MAX_OUTPUT_CHARS);
    lines.chars().skip(excess).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_at_the_limit_is_kept_whole() {
        let detail = "é".repeat(MAX_DETAIL_CHARS);

        assert_eq!(clip(&detail), detail);
    }

    #[test]
    fn text_over_the_limit_is_cut_between_characters_and_marked() {
        let kept = "é".repeat(MAX_DETAIL_CHARS);

        assert_eq!(clip(&format!("{kept}é")), format!("{kept}…"));
    }

    #[test]
    fn a_long_origin_is_cut() {
        let evidence = text("id", EvidenceType::Test, &"é".repeat(600), String::new());

        assert_eq!(evidence.origin, "é".repeat(MAX_ORIGIN_CHARS));
    }
}
