//! The attributes that may be read. The rest of the crate has no way to ask for another.

use opentelemetry_proto::tonic::common::v1::{KeyValue, any_value::Value};

macro_rules! allowed {
    ($($key:ident = $spelling:literal,)*) => {
        #[derive(Clone, Copy, Debug)]
        pub enum Key {
            $($key,)*
        }

        const KEY_COUNT: usize = [$($spelling,)*].len();

        impl Key {
            pub fn parse(spelling: &str) -> Option<Key> {
                match spelling {
                    $($spelling => Some(Key::$key),)*
                    _ => None,
                }
            }
        }
    };
}

allowed! {
    // Who sent the record, and what it is.
    Agent = "muster.agent",
    ServiceName = "service.name",
    EventName = "event.name",
    EventKind = "event.kind",
    EventTimestamp = "event.timestamp",
    Operation = "gen_ai.operation.name",
    McpMethod = "mcp.method.name",
    OpenInferenceKind = "openinference.span.kind",
    TraceloopKind = "traceloop.span.kind",
    TraceloopRequestType = "llm.request.type",
    VercelOperation = "ai.operationId",

    // What tells one thing from another. These go into hashes.
    SessionId = "session.id",
    ConversationId = "gen_ai.conversation.id",
    CodexConversationId = "conversation.id",
    TraceloopSessionId = "traceloop.association.properties.session_id",
    VercelSessionId = "ai.telemetry.metadata.sessionId",
    PromptId = "prompt.id",
    SubagentId = "agent_id",
    RequestId = "request_id",
    ResponseId = "gen_ai.response.id",
    ToolCallId = "gen_ai.tool.call.id",
    ToolUseId = "tool_use_id",
    CallId = "call_id",
    EventSequence = "event.sequence",
    DurationMs = "duration_ms",
    ContentLength = "content_length",

    // The names of tools, servers and skills.
    ToolName = "tool_name",
    ToolNamespace = "tool_namespace",
    FunctionName = "function_name",
    GenAiToolName = "gen_ai.tool.name",
    OpenInferenceToolName = "tool.name",
    TraceloopEntityName = "traceloop.entity.name",
    VercelToolName = "ai.toolCall.name",
    ToolType = "tool_type",
    ClaudeServer = "anthropic.mcp.server.name",
    CodexServer = "mcp_server",
    GeminiServer = "mcp_server_name",
    CopilotServer = "github.copilot.tool.parameters.mcp_server_name",
    CopilotServerHash = "github.copilot.tool.parameters.mcp_server_name_hash",
    SkillName = "skill.name",
    ClaudeSpanSkillName = "skill_name",
    GenAiSkillName = "gen_ai.skill.name",
    CopilotSkillTrigger = "github.copilot.skill.invocation_trigger",

    // How a call ended.
    Success = "success",
    Decision = "decision",
    ErrorType = "error.type",
    ExitCode = "process.exit.code",

    // Models.
    Model = "model",
    RequestModel = "gen_ai.request.model",
    ResponseModel = "gen_ai.response.model",
    OpenInferenceModel = "llm.model_name",
    OpenInferenceEmbeddingModel = "embedding.model_name",
    VercelModel = "ai.model.id",

    // Tokens and cost, as the coding clients spell them.
    ClaudeInput = "input_tokens",
    ClaudeOutput = "output_tokens",
    ClaudeCacheRead = "cache_read_tokens",
    ClaudeCacheWrite = "cache_creation_tokens",
    ClaudeCost = "cost_usd",
    InputCount = "input_token_count",
    OutputCount = "output_token_count",
    CodexCacheRead = "cached_token_count",
    CodexCacheWrite = "cache_write_token_count",
    GeminiCacheRead = "cached_content_token_count",
    GeminiThoughts = "thoughts_token_count",
    GeminiToolInput = "tool_token_count",

    // Tokens and cost, as the conventions and frameworks spell them.
    Input = "gen_ai.usage.input_tokens",
    Prompt = "gen_ai.usage.prompt_tokens",
    Output = "gen_ai.usage.output_tokens",
    Completion = "gen_ai.usage.completion_tokens",
    CacheRead = "gen_ai.usage.cache_read.input_tokens",
    CacheWrite = "gen_ai.usage.cache_write.input_tokens",
    CacheCreation = "gen_ai.usage.cache_creation.input_tokens",
    Cost = "gen_ai.usage.cost",
    TraceloopCacheRead = "gen_ai.usage.cache_read_input_tokens",
    TraceloopCacheWrite = "gen_ai.usage.cache_creation_input_tokens",
    PydanticCacheRead = "gen_ai.usage.details.cache_read_tokens",
    PydanticCacheWrite = "gen_ai.usage.details.cache_write_tokens",
    PydanticCost = "operation.cost",
    VercelEmbeddingInput = "ai.usage.tokens",
    VercelCacheRead = "ai.usage.cachedInputTokens",
    VercelCacheWrite = "ai.usage.inputTokenDetails.cacheWriteTokens",
    OpenInferenceInput = "llm.token_count.prompt",
    OpenInferenceOutput = "llm.token_count.completion",
    OpenInferenceCacheRead = "llm.token_count.prompt_details.cache_read",
    OpenInferenceCacheWrite = "llm.token_count.prompt_details.cache_write",
    OpenInferenceCost = "llm.cost.total",

    // Private JSON, of which only a name or the flag `isError` is taken.
    ToolParameters = "tool_parameters",
    FunctionArgs = "function_args",
    ToolResult = "gen_ai.tool.call.result",
    VercelToolResult = "ai.toolCall.result",
}

/// The allowed attributes of one record, resource or span event.
///
/// Clients send numbers and booleans as strings too, so each getter takes either.
pub struct Attributes<'a>([Option<&'a Value>; KEY_COUNT]);

impl<'a> Attributes<'a> {
    pub fn new(all: &'a [KeyValue]) -> Self {
        let mut values = [None; KEY_COUNT];
        for attribute in all {
            if let Some(key) = Key::parse(&attribute.key) {
                values[key as usize] = attribute.value.as_ref().and_then(|any| any.value.as_ref());
            }
        }
        Attributes(values)
    }

    pub fn value(&self, key: Key) -> Option<&'a Value> {
        self.0[key as usize]
    }

    /// A string that is not empty.
    pub fn text(&self, key: Key) -> Option<&'a str> {
        match self.value(key)? {
            Value::StringValue(text) if !text.is_empty() => Some(text),
            _ => None,
        }
    }

    pub fn first_text(&self, keys: &[Key]) -> Option<&'a str> {
        keys.iter().find_map(|key| self.text(*key))
    }

    /// An id, which an application may have given as a number.
    pub fn id(&self, key: Key) -> Option<String> {
        match self.value(key)? {
            Value::IntValue(number) => Some(number.to_string()),
            _ => self.text(key).map(str::to_owned),
        }
    }

    pub fn number(&self, key: Key) -> Option<f64> {
        let number = match self.value(key)? {
            Value::IntValue(number) => *number as f64,
            Value::DoubleValue(number) => *number,
            Value::StringValue(text) => text.trim().parse().ok()?,
            _ => return None,
        };
        number.is_finite().then_some(number)
    }

    pub fn flag(&self, key: Key) -> Option<bool> {
        match self.value(key)? {
            Value::BoolValue(flag) => Some(*flag),
            Value::StringValue(text) if text.eq_ignore_ascii_case("true") => Some(true),
            Value::StringValue(text) if text.eq_ignore_ascii_case("false") => Some(false),
            _ => None,
        }
    }
}
