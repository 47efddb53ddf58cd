//! Model names: one group for each model, whatever the spelling.

use std::collections::BTreeMap;

use muster_mood_index::models::{canonical, provider};
use proptest::{prelude::*, sample::select, test_runner::RngSeed};

#[rustfmt::skip]
const GROUPS: &[(&str, &str, &[&str])] = &[
    ("claude-opus-4-7", "anthropic", &["Claude-Opus-4.7", "claude_opus_4_7", "Opus 4.7", "claude-opus-4-7[1m]", "anthropic:claude-4.7-opus"]),
    ("claude-sonnet-3-5", "anthropic", &["claude-3-5-sonnet", "Claude 3.5 Sonnet (latest)", "claude3.5-sonnet", "au.anthropic.claude-3-5-sonnet-20241022-v2:0:200k"]),
    ("claude-sonnet-4", "anthropic", &["claude-sonnet-4-0", "sonnet4"]),
    ("claude-sonnet-4-5", "anthropic", &["arn:aws:bedrock:us-east-1:1:inference-profile/global.anthropic.claude-sonnet-4-5-20250929-v1:0"]),
    ("claude-2-1", "anthropic", &["anthropic.claude-v2:1", "claude-2.1"]),
    ("claude-instant-1", "anthropic", &["claude-instant-1"]),
    ("gpt-4o", "openai", &["gpt4o", "GPT-4o", "OpenAI GPT 4o", "ft:gpt-4o-2024-08-06:acme:support:9x", " gpt-4o "]),
    ("gpt-4", "openai", &["gpt-4-0613"]),
    ("gpt-4-32k", "openai", &["gpt-4-32k-0613"]),
    ("gpt-4-turbo", "openai", &["gpt-4-turbo-2024-04-09", "gpt-4-1106-preview", "gpt-4-turbo-preview"]),
    ("gpt-3-5-turbo", "openai", &["azure/gpt-35-turbo"]),
    ("gpt-5-1-codex-mini", "openai", &["gpt-5.1-codex-mini"]),
    ("o1", "openai", &["o1-2024-12-17"]),
    ("o1-preview", "openai", &["O1 Preview"]),
    ("gemini-2-5-flash", "google", &["models/gemini-2.5-flash", "google-gla:gemini-2.5-flash-preview-09-2025", "gemini2.5-flash"]),
    ("gemma-3-27b", "google", &["gemma3:27b", "google/gemma-3-27b-it:free"]),
    ("llama-3-1-8b", "meta", &["llama3.1:8b-instruct-q4_K_M", "accounts/fireworks/models/llama-v3p1-8b-instruct", "llama-3.1-8b-instant"]),
    ("llama-3-70b", "meta", &["groq/llama3-70b-8192"]),
    ("qwen-2-5-coder-32b", "alibaba", &["Qwen/Qwen2.5-Coder-32B-Instruct", "qwen2p5-coder-32b-instruct"]),
    ("mixtral-8x7b", "mistral", &["mistral.mixtral-8x7b-instruct-v0:1"]),
    ("deepseek-r1", "deepseek", &["deepseek/r1", "DeepSeek R1"]),
    ("command-r-plus", "cohere", &["Command R+", "cohere.command-r-plus-v1:0", "command-r-plus-08-2024"]),
    ("grok-4-fast", "xai", &["x-ai/grok-4-fast:free"]),
    ("nova-pro", "amazon", &["us.amazon.nova-pro-v1:0"]),
    ("acme-chat-2", "unknown", &["Acme/Chat_2", "openrouter/acme/chat.2:beta", "acme-chat-2-latest", "acme/chat-2-2026-01-31"]),
    ("globex-chat-2", "unknown", &["globex/chat-2"]),
    ("my-model-1024", "unknown", &["My Model 1024"]),
    ("通义-7b", "unknown", &["通义 7B"]),
    ("unknown", "unknown", &["", " /. "]),
];

#[test]
fn spellings_fall_into_their_groups() {
    for (name, maker, spellings) in GROUPS {
        assert_eq!(provider(name), *maker);
        for spelling in spellings.iter().chain([name]) {
            assert_eq!(canonical(spelling), *name, "{spelling}");
        }
    }
}

/// The expected groups are model-labelled. The spellings are tokencost's (MIT), and are not part of this repository.
#[test]
fn the_spellings_of_a_public_price_list_fall_into_their_groups() {
    let path = concat!(
        env!("CARGO_MANIFEST_DIR"),
        "/../../../shared/data/model-names.txt"
    );
    let Ok(spellings) = std::fs::read_to_string(path) else {
        return eprintln!("skipped: {path} is absent");
    };
    let mut found = BTreeMap::<_, Vec<_>>::new();
    for (index, spelling) in spellings.lines().enumerate() {
        found
            .entry(canonical(spelling))
            .or_default()
            .push((index + 1).to_string());
    }
    assert!(found.keys().all(|name| provider(name) != "unknown"));
    let found: String = found
        .iter()
        .map(|(name, lines)| format!("{name} {}\n", lines.join(" ")))
        .collect();
    assert_eq!(found, include_str!("groups-by-line.txt"));
}

fn name_like() -> impl Strategy<Value = String> {
    let words = "claude sonnet gpt4o llama3 mistral deepseek chat us openai ft v1 v2 0 3 5 17b 4 scout 2024 05 13 0528 20240620 \
                 latest beta preview o1 q4 v3p1 acme [1m] É İ ß";
    let separators = select(&["-", "-", "-", ".", "/", ":", "@", " ", "_", ""][..]);
    let part = (
        select(words.split_whitespace().collect::<Vec<_>>()),
        separators,
    )
        .prop_map(|(word, end)| format!("{word}{end}"));
    prop_oneof![4 => proptest::collection::vec(part, 0..9).prop_map(|parts| parts.concat()), 1 => ".{0,30}"]
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 5000, rng_seed: RngSeed::Fixed(5), failure_persistence: None, ..Default::default() })]

    #[test]
    fn folding_twice_changes_nothing(given in name_like()) {
        let once = canonical(&given);
        prop_assert_eq!(canonical(&once), once);
    }
}
