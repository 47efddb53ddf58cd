//! OpenInference.

use super::Kind;
use crate::{attributes::Key, record::Span, usage::UsageKeys};

/// A span that a processor has translated may keep some of its usage under the GenAI names.
const USAGE: UsageKeys = UsageKeys {
    model: &[
        Key::OpenInferenceModel,
        Key::OpenInferenceEmbeddingModel,
        Key::ResponseModel,
        Key::RequestModel,
    ],
    input: &[Key::OpenInferenceInput, Key::Input],
    cache_read: &[Key::OpenInferenceCacheRead, Key::CacheRead],
    cache_write: &[Key::OpenInferenceCacheWrite, Key::CacheWrite],
    output: &[Key::OpenInferenceOutput, Key::Output],
    dollars: &[Key::OpenInferenceCost, Key::PydanticCost],
};

pub fn kind<'a>(span: &Span<'a>) -> Option<Kind<'a>> {
    let attributes = &span.record.attributes;
    match attributes.text(Key::OpenInferenceKind)? {
        "TOOL" => {
            let keys = [Key::OpenInferenceToolName, Key::GenAiToolName];
            attributes.first_text(&keys).map(Kind::Tool)
        }
        "LLM" => Some(Kind::Request(&USAGE)),
        "EMBEDDING" => attributes
            .value(Key::OpenInferenceInput)
            .map(|_| Kind::Request(&USAGE)),
        "AGENT" => Some(Kind::Agent),
        _ => None,
    }
}
