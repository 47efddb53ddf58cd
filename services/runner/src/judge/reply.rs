//! Reads the model's reply. Models keep to a format loosely, so only the stance is required.

use muster_proto::verification::v1::{Citation, Stance};
use serde::Deserialize;
use serde_json::Value;

use crate::{evidence::first_chars, lenient};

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
    content: String,
}

/// The text of the model's message, which is empty if `body` holds none.
pub fn message_text(body: &[u8]) -> String {
    let response: ChatResponse = serde_json::from_slice(body).unwrap_or_default();
    match response.choices.into_iter().next() {
        Some(choice) => choice.message.content,
        None => String::new(),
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
