//! OpenLLMetry's decorators, and its versions from before it followed the GenAI convention.

use super::{Kind, genai};
use crate::{attributes::Key, record::Span};

pub fn kind<'a>(span: &Span<'a>) -> Option<Kind<'a>> {
    let attributes = &span.record.attributes;
    if let Some("chat" | "completion" | "embedding") = attributes.text(Key::TraceloopRequestType) {
        return Some(Kind::Request(&genai::USAGE));
    }
    match attributes.text(Key::TraceloopKind)? {
        "tool" => {
            let stated = attributes.first_text(&[Key::GenAiToolName, Key::TraceloopEntityName]);
            stated.or(span.name.strip_suffix(".tool")).map(Kind::Tool)
        }
        "agent" | "workflow" => Some(Kind::Agent),
        _ => None,
    }
}
