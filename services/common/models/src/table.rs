//! What the general rules need to know about model names. Every word here is in folded form.
//!
//! A *family* is the first word of a model's name, such as `claude` or `gpt`.

/// Each family, and the provider that makes its models.
const FAMILIES: &[(&str, &str)] = &[
    ("jamba", "ai21"),
    ("qwen", "alibaba"),
    ("qwq", "alibaba"),
    ("qvq", "alibaba"),
    ("nova", "amazon"),
    ("titan", "amazon"),
    ("claude", "anthropic"),
    ("ernie", "baidu"),
    ("command", "cohere"),
    ("aya", "cohere"),
    ("deepseek", "deepseek"),
    ("gemini", "google"),
    ("gemma", "google"),
    ("codegemma", "google"),
    ("palm", "google"),
    ("granite", "ibm"),
    ("llama", "meta"),
    ("codellama", "meta"),
    ("phi", "microsoft"),
    ("minimax", "minimax"),
    ("mistral", "mistral"),
    ("mixtral", "mistral"),
    ("codestral", "mistral"),
    ("devstral", "mistral"),
    ("magistral", "mistral"),
    ("ministral", "mistral"),
    ("pixtral", "mistral"),
    ("voxtral", "mistral"),
    ("kimi", "moonshot"),
    ("hermes", "nous"),
    ("nemotron", "nvidia"),
    ("gpt", "openai"),
    ("chatgpt", "openai"),
    ("codex", "openai"),
    ("o1", "openai"),
    ("o3", "openai"),
    ("o4", "openai"),
    ("sonar", "perplexity"),
    ("grok", "xai"),
    ("glm", "zhipu"),
];

/// Words that name a router, a cloud or a region.
const ROUTES: &[&str] = &[
    "accounts",
    "ai",
    "anyscale",
    "apac",
    "api",
    "ap",
    "au",
    "aws",
    "azure",
    "bedrock",
    "ca",
    "central",
    "cerebras",
    "chat",
    "cloudflare",
    "converse",
    "dashscope",
    "databricks",
    "deepinfra",
    "east",
    "eu",
    "fireworks",
    "friendliai",
    "gateway",
    "github",
    "gla",
    "global",
    "gov",
    "gradient",
    "groq",
    "hf",
    "huggingface",
    "hyperbolic",
    "invoke",
    "jp",
    "lambda",
    "litellm",
    "lmstudio",
    "models",
    "northeast",
    "novita",
    "nscale",
    "oci",
    "ollama",
    "openrouter",
    "proxy",
    "publishers",
    "replicate",
    "sagemaker",
    "sambanova",
    "snowflake",
    "south",
    "southeast",
    "standard",
    "together",
    "uk",
    "us",
    "vercel",
    "vertex",
    "vertexai",
    "vllm",
    "watsonx",
    "west",
];

/// Words that can stand before a name, and only repeat its provider.
const VENDORS: &[&str] = &[
    "ai21",
    "alibaba",
    "amazon",
    "anthropic",
    "cohere",
    "google",
    "ibm",
    "meta",
    "microsoft",
    "mistral",
    "mistralai",
    "moonshot",
    "moonshotai",
    "nous",
    "nousresearch",
    "nvidia",
    "open",
    "openai",
    "perplexity",
    "x",
    "xai",
    "z",
    "zai",
];

/// Words that say how a model is served or released, and not which model it is.
const NOISE: &[&str] = &[
    "awq",
    "basic",
    "beta",
    "bf16",
    "cloud",
    "default",
    "exacto",
    "exp",
    "experimental",
    "extended",
    "floor",
    "fp16",
    "fp4",
    "fp8",
    "free",
    "gguf",
    "gptq",
    "int4",
    "int8",
    "latest",
    "maas",
    "nitro",
    "preview",
    "specdec",
    "tput",
    "versatile",
    "4096",
    "8192",
    "32768",
    "131072",
];

/// Each family that has noise words of its own, and those words.
const FAMILY_NOISE: &[(&str, &[&str])] = &[
    ("claude", &["1m", "200k", "context", "max", "thinking"]),
    ("deepseek", &["instruct"]),
    ("gemma", &["it", "instruct"]),
    ("granite", &["instruct"]),
    ("kimi", &["instruct"]),
    ("llama", &["chat", "hf", "instant", "instruct", "turbo"]),
    ("mistral", &["instruct"]),
    ("mixtral", &["instruct"]),
    ("phi", &["instruct"]),
    ("qwen", &["chat", "instruct"]),
];

/// Words that say how hard a model was told to think.
const EFFORTS: &[&str] = &["minimal", "low", "medium", "high", "xhigh"];

/// The families in whose names [`EFFORTS`] are noise. In others, such as `mistral`, one is a size.
const FAMILIES_WITH_EFFORTS: &[&str] = &["claude", "gemini", "gpt", "grok", "o1", "o3", "o4"];

/// The start of a name, and what it stands for. Aliases apply in this order, both before and after
/// the noise is dropped.
pub const ALIASES: &[(&str, &str)] = &[
    ("chatgpt", "gpt"),
    ("deepseek-chat-v3", "deepseek-v3"),
    ("deepseek-llama-3-3-70b", "deepseek-r1-distill-llama-70b"),
    ("gpt-35", "gpt-3-5"),
    ("gpt-4-0125-preview", "gpt-4-turbo"),
    ("gpt-4-1106-preview", "gpt-4-turbo"),
    ("gpt-4-o", "gpt-4o"),
    ("gpt-41", "gpt-4-1"),
    ("grok-3-fast", "grok-3"),
    ("grok-3-mini-fast", "grok-3-mini"),
    ("llama-4-maverick-17b", "llama-4-maverick"),
    ("llama-4-maverick-128e", "llama-4-maverick"),
    ("llama-4-scout-17b", "llama-4-scout"),
    ("llama-4-scout-16e", "llama-4-scout"),
    ("mistral-large-2", "mistral-large"),
];

/// Names whose last word looks like noise, but does tell models apart.
pub const NAMES_WITH_NOISE: &[&str] = &["gemini-exp", "gpt-2-medium", "o1-preview"];

/// The sizes in which Claude comes. A name that begins with one is Claude's.
const CLAUDE_TIERS: &[&str] = &["haiku", "sonnet", "opus"];

/// The provider of a family, if the family is known.
pub fn provider_of(family: &str) -> Option<&'static str> {
    FAMILIES
        .iter()
        .find(|(known, _)| *known == family)
        .map(|(_, provider)| *provider)
}

/// Whether the word names a route or a vendor, and so can stand before a family.
pub fn is_prefix(word: &str) -> bool {
    ROUTES.contains(&word) || VENDORS.contains(&word)
}

/// Whether the word is noise in every family.
pub fn is_noise(word: &str) -> bool {
    NOISE.contains(&word)
}

/// Whether the word is noise in the names of this family.
pub fn is_noise_in(family: &str, word: &str) -> bool {
    is_noise(word)
        || (EFFORTS.contains(&word) && FAMILIES_WITH_EFFORTS.contains(&family))
        || FAMILY_NOISE
            .iter()
            .any(|(known, words)| *known == family && words.contains(&word))
}

pub fn is_claude_tier(word: &str) -> bool {
    CLAUDE_TIERS.contains(&word)
}
