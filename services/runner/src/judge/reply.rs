//! Reads the model's reply. Models keep to a format loosely, so only the stance is required.

use muster_proto::verification::v1::{Citation, Stance};
use muster_suites::text::first_chars;
use serde::Deserialize;
use serde_json::Value;

use crate::lenient;

/// How many opening braces in a message are tried as the start of the answer.
const MAX_OBJECTS_TRIED: usize = 200;

// These are the server's limits on a `Judgment`.
const MAX_CITATIONS: usize = 20;
const MAX_EVIDENCE_ID_CHARS: usize = 120;
const MAX_QUOTE_CHARS: usize = 1000;

/// The body of the answer to `POST /chat/completions`.
#[derive(Default, Deserialize)]
struct ChatResponse {
    choices: Vec<Choice>,
}

#[derive(Deserialize)]
struct Choice {
    #[serde(default, deserialize_with = "lenient::or_default")]
    message: Message,
}

#[derive(Default, Deserialize)]
struct Message {
    content: Content,
}

/// A message is text, or a list of parts. Some parts, such as a model's reasoning, are not text.
#[derive(Deserialize)]
#[serde(untagged)]
enum Content {
    Text(String),
    Parts(Vec<Value>),
}

impl Default for Content {
    fn default() -> Self {
        Content::Text(String::new())
    }
}

/// The places in which endpoints put their account of an error.
const ERROR_POINTERS: &[&str] = &[
    "/error/message",
    "/0/error/message",
    "/error",
    "/message",
    "/detail",
];

/// The text of the model's message, which is empty if `body` holds none.
pub fn message_text(body: &[u8]) -> String {
    let response: ChatResponse = serde_json::from_slice(body).unwrap_or_default();
    let first = response.choices.into_iter().next();
    match first
        .map(|choice| choice.message.content)
        .unwrap_or_default()
    {
        Content::Text(text) => text,
        Content::Parts(parts) => parts.iter().filter_map(text_of_part).collect(),
    }
}

fn text_of_part(part: &Value) -> Option<&str> {
    match part["type"].as_str() {
        Some("text" | "output_text") | None => part["text"].as_str().or(part.as_str()),
        Some(_) => None,
    }
}

/// What an endpoint says has gone wrong. A body of an unknown shape is given whole.
pub fn error_text(body: &[u8]) -> String {
    let json: Value = serde_json::from_slice(body).unwrap_or_default();
    let known = ERROR_POINTERS
        .iter()
        .find_map(|pointer| json.pointer(pointer)?.as_str());

    match known {
        Some(text) => text.into(),
        None => String::from_utf8_lossy(body).trim().into(),
    }
}

/// The model's answer to one question.
#[derive(Debug)]
pub struct Answer {
    pub stance: Stance,
    pub reason: String,
    pub citations: Vec<Citation>,
}

/// The object that the model is asked to write.
#[derive(Deserialize)]
struct RawAnswer {
    stance: String,
    #[serde(default, deserialize_with = "lenient::or_default")]
    reason: String,
    /// Each is read by itself, so that a malformed one does not cost the others.
    #[serde(default, deserialize_with = "lenient::or_default")]
    citations: Vec<Value>,
}

#[derive(Deserialize)]
struct RawCitation {
    evidence_id: String,
    quote: String,
}

impl Answer {
    /// The last JSON object in `message` that has a stance. Models put words and code fences around
    /// their JSON.
    pub fn find_in(message: &str) -> Option<Self> {
        message
            .match_indices('{')
            .take(MAX_OBJECTS_TRIED)
            .filter_map(|(start, _)| Answer::parse_prefix(&message[start..]))
            .last()
    }

    /// Reads the object at the start of `text`, and ignores what follows it.
    fn parse_prefix(text: &str) -> Option<Self> {
        // By way of a `Value`, a key that is written twice takes its last value.
        let object = Value::deserialize(&mut serde_json::Deserializer::from_str(text)).ok()?;
        let raw = RawAnswer::deserialize(object).ok()?;

        let citations = raw.citations.into_iter().take(MAX_CITATIONS);
        Some(Answer {
            stance: parse_stance(&raw.stance)?,
            reason: raw.reason,
            citations: citations.filter_map(parse_citation).collect(),
        })
    }
}

fn parse_stance(word: &str) -> Option<Stance> {
    match word.trim().to_uppercase().as_str() {
        "SUPPORTS" => Some(Stance::Supports),
        "CONFLICTS" => Some(Stance::Conflicts),
        "UNKNOWN" => Some(Stance::Unknown),
        _ => None,
    }
}

fn parse_citation(value: Value) -> Option<Citation> {
    // Serde would also read an array of two strings as a citation.
    if !value.is_object() {
        return None;
    }

    let raw = RawCitation::deserialize(value).ok()?;
    Some(Citation {
        evidence_id: first_chars(&raw.evidence_id, MAX_EVIDENCE_ID_CHARS).into(),
        quote: first_chars(&raw.quote, MAX_QUOTE_CHARS).into(),
    })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn stance_in(message: &str) -> Option<Stance> {
        Answer::find_in(message).map(|answer| answer.stance)
    }

    fn citations_kept_of(citations: Vec<Value>) -> Vec<Citation> {
        let answer = json!({
            "stance": "conflicts",
            "citations": citations,
        });
        Answer::find_in(&answer.to_string()).unwrap().citations
    }

    fn citation(quote: &str) -> Value {
        json!({
            "evidence_id": "diff",
            "quote": quote,
        })
    }

    #[test]
    fn the_message_is_that_of_the_first_choice() {
        let body = br#"{"choices": [{"message": {"content": "yes"}}, {"message": null}]}"#;

        assert_eq!(message_text(body), "yes");
    }

    #[test]
    fn a_message_in_parts_is_its_text_without_the_reasoning() {
        let body = br#"{"choices": [{"message": {"content": [
            {"type": "reasoning", "text": "hm"},
            {"type": "text", "text": "ye"},
            "s"
        ]}}]}"#;

        assert_eq!(message_text(body), "yes");
    }

    #[test]
    fn the_cause_of_an_error_is_found_in_each_usual_shape() {
        for body in [
            r#"{"error": {"message": "too long", "code": 400}}"#,
            r#"[{"error": {"message": "too long"}}]"#,
            r#"{"error": "too long"}"#,
            r#"{"detail": "too long"}"#,
            "too long\n",
        ] {
            assert_eq!(error_text(body.as_bytes()), "too long", "{body}");
        }
    }

    #[test]
    fn a_body_with_no_message_reads_as_an_empty_one() {
        for body in [
            "<html>",
            r#"{"choices": []}"#,
            r#"{"choices": [{"message": {"content": null}}]}"#,
        ] {
            assert_eq!(message_text(body.as_bytes()), "", "{body}");
        }
    }

    #[test]
    fn words_and_fences_around_the_answer_are_ignored() {
        let message = "Well {then}:\n```json\n{\"stance\": \" Supports \"}\n```\nThat is all.";

        assert_eq!(stance_in(message), Some(Stance::Supports));
    }

    #[test]
    fn the_last_object_with_a_stance_is_the_answer() {
        let message = r#"{"stance": "supports"} or {"stance": "conflicts"} {"stance": "maybe"}"#;

        assert_eq!(stance_in(message), Some(Stance::Conflicts));
    }

    #[test]
    fn a_message_with_no_known_stance_has_no_answer() {
        for message in [
            "supports",
            r#"{"stance": "unspecified"}"#,
            r#"{"stance": true}"#,
            r#"{"stance": "supports""#,
        ] {
            assert_eq!(stance_in(message), None, "{message}");
        }
    }

    #[test]
    fn a_reason_or_citations_of_the_wrong_type_do_not_cost_the_stance() {
        let message = r#"{"stance": "unknown", "reason": 7, "citations": "none"}"#;

        let answer = Answer::find_in(message).unwrap();

        assert_eq!(answer.stance, Stance::Unknown);
        assert_eq!(answer.reason, "");
        assert_eq!(answer.citations, []);
    }

    #[test]
    fn a_malformed_citation_does_not_cost_the_others() {
        let kept = citations_kept_of(vec![
            json!({"quote": "no id"}),
            json!(["diff", "an array"]),
            citation("+1"),
        ]);

        assert_eq!(kept.len(), 1);
        assert_eq!(kept[0].quote, "+1");
    }

    #[test]
    fn citations_are_cut_to_the_servers_limits() {
        let kept = citations_kept_of(vec![citation(&"é".repeat(1500)); 30]);

        assert_eq!(kept.len(), MAX_CITATIONS);
        assert_eq!(kept[0].quote, "é".repeat(MAX_QUOTE_CHARS));
    }
}
