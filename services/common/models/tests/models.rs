//! Model names: one group for each model, whatever the spelling.

use std::{collections::BTreeMap, env, fs, path::Path};

use muster_models::{canonical, provider};
use proptest::{collection::vec, prelude::*, sample::select, test_runner::RngSeed};

/// A canonical name, and some of the spellings that fold into it.
struct Group {
    name: &'static str,
    provider: &'static str,
    spellings: &'static [&'static str],
}

const GROUPS: &[Group] = &[
    Group {
        name: "claude-opus-4-6",
        provider: "anthropic",
        spellings: &[
            "Claude Opus 4.6 (1M context)",
            "Opus 4.6 (with 1M context)",
            "Claude Opus 4.6 1M context",
            "claude-opus-4-6@default",
            "claude-4.6-opus-high-thinking",
            "claude-4.6-opus-max",
        ],
    },
    Group {
        name: "gpt-5-1-codex-max",
        provider: "openai",
        spellings: &["gpt-5.1-codex-max-xhigh", "GPT-5.1 Codex Max (high)"],
    },
    Group {
        name: "gpt-oss-120b",
        provider: "openai",
        spellings: &["gpt-oss:120b-cloud"],
    },
    Group {
        name: "gpt-2-medium",
        provider: "openai",
        spellings: &["gpt2-medium"],
    },
    Group {
        name: "o3-mini",
        provider: "openai",
        spellings: &["o3-mini-high"],
    },
    Group {
        name: "glm-4-6",
        provider: "zhipu",
        spellings: &["glm-4.6:cloud"],
    },
    Group {
        name: "mistral-medium",
        provider: "mistral",
        spellings: &["mistral-medium-latest"],
    },
    Group {
        name: "claude-opus-4-7",
        provider: "anthropic",
        spellings: &[
            "Claude-Opus-4.7",
            "claude_opus_4_7",
            "Opus 4.7",
            "claude-opus-4-7[1m]",
            "anthropic:claude-4.7-opus",
        ],
    },
    Group {
        name: "claude-sonnet-3-5",
        provider: "anthropic",
        spellings: &[
            "claude-3-5-sonnet",
            "Claude 3.5 Sonnet (latest)",
            "claude3.5-sonnet",
            "au.anthropic.claude-3-5-sonnet-20241022-v2:0:200k",
        ],
    },
    Group {
        name: "claude-sonnet-4",
        provider: "anthropic",
        spellings: &["claude-sonnet-4-0", "sonnet4"],
    },
    Group {
        name: "claude-sonnet-4-5",
        provider: "anthropic",
        spellings: &[concat!(
            "arn:aws:bedrock:us-east-1:1:inference-profile/",
            "global.anthropic.claude-sonnet-4-5-20250929-v1:0"
        )],
    },
    Group {
        name: "claude-2-1",
        provider: "anthropic",
        spellings: &["anthropic.claude-v2:1", "claude-2.1"],
    },
    Group {
        name: "claude-instant-1",
        provider: "anthropic",
        spellings: &["claude-instant-1"],
    },
    Group {
        name: "gpt-4o",
        provider: "openai",
        spellings: &[
            "gpt4o",
            "GPT-4o",
            "OpenAI GPT 4o",
            "ft:gpt-4o-2024-08-06:acme:support:9x",
            " gpt-4o ",
        ],
    },
    Group {
        name: "gpt-4",
        provider: "openai",
        spellings: &["gpt-4-0613"],
    },
    Group {
        name: "gpt-4-32k",
        provider: "openai",
        spellings: &["gpt-4-32k-0613"],
    },
    Group {
        name: "gpt-4-turbo",
        provider: "openai",
        spellings: &[
            "gpt-4-turbo-2024-04-09",
            "gpt-4-1106-preview",
            "gpt-4-turbo-preview",
        ],
    },
    Group {
        name: "gpt-3-5-turbo",
        provider: "openai",
        spellings: &["azure/gpt-35-turbo"],
    },
    Group {
        name: "gpt-5-1-codex-mini",
        provider: "openai",
        spellings: &["gpt-5.1-codex-mini"],
    },
    Group {
        name: "o1",
        provider: "openai",
        spellings: &["o1-2024-12-17"],
    },
    Group {
        name: "o1-preview",
        provider: "openai",
        spellings: &["O1 Preview"],
    },
    Group {
        name: "gemini-2-5-flash",
        provider: "google",
        spellings: &[
            "models/gemini-2.5-flash",
            "google-gla:gemini-2.5-flash-preview-09-2025",
            "gemini2.5-flash",
        ],
    },
    Group {
        name: "gemma-3-27b",
        provider: "google",
        spellings: &["gemma3:27b", "google/gemma-3-27b-it:free"],
    },
    Group {
        name: "llama-3-1-8b",
        provider: "meta",
        spellings: &[
            "llama3.1:8b-instruct-q4_K_M",
            "accounts/fireworks/models/llama-v3p1-8b-instruct",
            "llama-3.1-8b-instant",
        ],
    },
    Group {
        name: "llama-3-70b",
        provider: "meta",
        spellings: &["groq/llama3-70b-8192"],
    },
    Group {
        name: "qwen-2-5-coder-32b",
        provider: "alibaba",
        spellings: &[
            "Qwen/Qwen2.5-Coder-32B-Instruct",
            "qwen2p5-coder-32b-instruct",
        ],
    },
    Group {
        name: "mixtral-8x7b",
        provider: "mistral",
        spellings: &["mistral.mixtral-8x7b-instruct-v0:1"],
    },
    Group {
        name: "deepseek-r1",
        provider: "deepseek",
        spellings: &["deepseek/r1", "DeepSeek R1"],
    },
    Group {
        name: "command-r-plus",
        provider: "cohere",
        spellings: &[
            "Command R+",
            "cohere.command-r-plus-v1:0",
            "command-r-plus-08-2024",
        ],
    },
    Group {
        name: "grok-4-fast",
        provider: "xai",
        spellings: &["x-ai/grok-4-fast:free"],
    },
    Group {
        name: "nova-pro",
        provider: "amazon",
        spellings: &["us.amazon.nova-pro-v1:0"],
    },
    Group {
        name: "acme-chat-2",
        provider: "unknown",
        spellings: &[
            "Acme/Chat_2",
            "openrouter/acme/chat.2:beta",
            "acme-chat-2-latest",
            "acme/chat-2:cloud",
            "Acme Chat 2 (200K context)",
            "acme/chat-2-2026-01-31",
        ],
    },
    Group {
        name: "globex-chat-2",
        provider: "unknown",
        spellings: &["globex/chat-2"],
    },
    Group {
        name: "my-model-1024",
        provider: "unknown",
        spellings: &["My Model 1024"],
    },
    Group {
        name: "通义-7b",
        provider: "unknown",
        spellings: &["通义 7B"],
    },
    Group {
        name: "unknown",
        provider: "unknown",
        spellings: &["", " /. "],
    },
];

#[test]
fn spellings_fall_into_their_groups() {
    for group in GROUPS {
        assert_eq!(provider(group.name), group.provider);
        assert_eq!(canonical(group.name), group.name);

        for spelling in group.spellings {
            assert_eq!(canonical(spelling), group.name, "{spelling}");
        }
    }
}

/// The spellings are tokencost's (MIT), and are not part of this repository. The expected groups
/// are model-labelled: each is a canonical name, and the line numbers of its spellings.
#[test]
#[ignore = "needs the public test data; see docs/testing.md"]
fn the_spellings_of_a_public_price_list_fall_into_their_groups() {
    let data = env::var("TEST_DATA_DIR").expect("TEST_DATA_DIR should name the public test data");
    let spellings = fs::read_to_string(Path::new(&data).join("model-names.txt"))
        .expect("TEST_DATA_DIR should hold model-names.txt");

    let mut groups = BTreeMap::<String, Vec<String>>::new();
    for (line_number, spelling) in (1..).zip(spellings.lines()) {
        let line_numbers = groups.entry(canonical(spelling)).or_default();
        line_numbers.push(line_number.to_string());
    }

    for name in groups.keys() {
        assert_ne!(provider(name), "unknown", "{name}");
    }
    let listing: String = groups
        .iter()
        .map(|(name, line_numbers)| format!("{name} {}\n", line_numbers.join(" ")))
        .collect();
    assert_eq!(listing, include_str!("groups-by-line.txt"));
}

/// Words that the rules treat specially, and letters whose case is hard to fold.
const WORDS: &[&str] = &[
    "claude", "sonnet", "gpt4o", "llama3", "mistral", "deepseek", "chat", "us", "openai", "ft",
    "v1", "v2", "0", "3", "5", "17b", "4", "scout", "2024", "05", "13", "0528", "20240620",
    "latest", "beta", "preview", "o1", "q4", "v3p1", "acme", "[1m]", "É", "İ", "ß",
];

/// The hyphen is repeated to make it the most likely.
const SEPARATORS: &[&str] = &["-", "-", "-", ".", "/", ":", "@", " ", "_", ""];

/// Mostly text that looks like a model's name, and sometimes any text.
fn name_like() -> impl Strategy<Value = String> {
    let part = (select(WORDS), select(SEPARATORS))
        .prop_map(|(word, separator)| format!("{word}{separator}"));
    let name = vec(part, 0..9).prop_map(|parts| parts.concat());

    prop_oneof![
        4 => name,
        1 => ".{0,30}",
    ]
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 5000,
        rng_seed: RngSeed::Fixed(5),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn folding_twice_changes_nothing(given in name_like()) {
        let once = canonical(&given);

        prop_assert_eq!(canonical(&once), once);
    }
}
