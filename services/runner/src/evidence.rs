//! Builds evidence, and cuts text to the lengths that the server accepts.

use muster_proto::verification::v1::{Evidence, EvidenceType};

pub fn evidence(id: &str, kind: EvidenceType, origin: &str, content: String) -> Evidence {
    Evidence {
        id: id.into(),
        r#type: kind.into(),
        origin: origin.chars().take(500).collect(),
        content: Some(content),
        ..Evidence::default()
    }
}

/// Short enough for a `detail` or an `observed`.
pub fn clipped(text: &str) -> String {
    match text.char_indices().nth(1990) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text.into(),
    }
}
