//! Vercel's AI SDK, in its versions from before it followed the GenAI convention.

use super::{Kind, genai};
use crate::{attributes::Key, record::Span};

pub fn kind<'a>(span: &Span<'a>) -> Option<Kind<'a>> {
    let attributes = &span.record.attributes;
    let operation = attributes.text(Key::VercelOperation)?;
    if operation == "ai.toolCall" {
        return attributes.text(Key::VercelToolName).map(Kind::Tool);
    }
    let (_, step) = operation.rsplit_once('.')?;
    let is_request = matches!(step, "doGenerate" | "doStream" | "doEmbed");
    is_request.then_some(Kind::Request(&genai::USAGE))
}
