//! The calls that the gateway makes for MCP, the guide and the dashboard. Each passes the same gate
//! as a request to `/api/v1`, and leaves a trace of its own.

use std::pin::pin;

use http::HeaderMap;
use muster_common::{Error, Result, telemetry::RequestTrace};
use muster_proto::{
    contract::{self, Method},
    faults::Faults,
    ingest::v1 as ingest,
    mood_index::v1 as mood_index,
    verification::v1 as verification,
};
use prost::Message;
use serde_json::Value;
use tonic::Code;

use crate::{
    backends::{Caller, EncodedRequest},
    json,
    state::Gateway,
};

/// A generated request type, which knows its RPC and the type of its reply.
pub trait Rpc: Message {
    const NAME: &'static str;
    type Reply: Message + Default;

    fn method() -> Result<&'static Method> {
        contract::methods()
            .iter()
            .find(|method| method.name == Self::NAME)
            .ok_or_else(|| Error::internal("no such method"))
    }
}

macro_rules! rpcs {
    ($($name:ident($request:ty) -> $reply:ty;)*) => {
        $(
            impl Rpc for $request {
                const NAME: &'static str = stringify!($name);
                type Reply = $reply;
            }
        )*

        #[test]
        fn each_rpc_is_declared_with_the_types_that_the_contract_gives_it() {
            $(
                let method = <$request>::method().unwrap();
                assert!(stringify!($request).ends_with(&method.input.name));
                assert!(stringify!($reply).ends_with(&method.output.name));
            )*
        }
    };
}

rpcs! {
    ConfirmRemoval(ingest::ConfirmRemovalRequest) -> ingest::ConfirmRemovalResponse;
    GetAgent(ingest::GetAgentRequest) -> ingest::GetAgentResponse;
    GetInbox(ingest::GetInboxRequest) -> ingest::GetInboxResponse;
    GetReport(ingest::GetReportRequest) -> ingest::GetReportResponse;
    GetUsage(ingest::GetUsageRequest) -> ingest::GetUsageResponse;
    ListAgents(ingest::ListAgentsRequest) -> ingest::ListAgentsResponse;

    GetMoodPolicy(mood_index::GetMoodPolicyRequest) -> mood_index::GetMoodPolicyResponse;
    GetMoodToday(mood_index::GetMoodTodayRequest) -> mood_index::GetMoodTodayResponse;
    GetMoodTrends(mood_index::GetMoodTrendsRequest) -> mood_index::GetMoodTrendsResponse;

    DecideTask(verification::DecideTaskRequest) -> verification::DecideTaskResponse;
    GetReceipt(verification::GetReceiptRequest) -> verification::GetReceiptResponse;
    GetTask(verification::GetTaskRequest) -> verification::GetTaskResponse;
    ListTasks(verification::ListTasksRequest) -> verification::ListTasksResponse;
    PostFindings(verification::PostFindingsRequest) -> verification::PostFindingsResponse;
}

/// Calls an RPC with its generated types. `faults` are those found while `request` was built.
pub async fn call<R: Rpc>(
    gateway: &Gateway,
    request: R,
    faults: Faults,
    caller: Caller<'_>,
) -> Result<R::Reply> {
    let method = R::method()?;
    let call = async {
        let _place = gateway.admit(method, caller)?;
        let message = request.encode_to_vec();
        let request = EncodedRequest::new(message, faults);
        let reply = gateway.backends.call(method, request, caller).await?;
        R::Reply::decode(reply.message).map_err(malformed_reply)
    };

    trace("call", method, &method.name, caller.headers)
        .observe(pin!(call), status_code)
        .await
}

/// Calls any RPC, with its request and its reply in the JSON dialect.
pub async fn call_json(
    gateway: &Gateway,
    method: &'static Method,
    request: &Value,
    caller: Caller<'_>,
) -> Result<Value> {
    let call = async {
        let _place = gateway.admit(method, caller)?;
        let (message, faults) = json::to_wire(&method.input, &[], &request.to_string());
        let request = EncodedRequest::new(message, faults);
        let reply = gateway.backends.call(method, request, caller).await?;
        reply_to_value(method, &reply.message)
    };

    trace("call", method, &method.name, caller.headers)
        .observe(pin!(call), status_code)
        .await
}

/// Transcodes a method's encoded reply to JSON text.
pub fn reply_to_json(method: &Method, reply: &[u8]) -> Result<Vec<u8>> {
    json::from_wire(&method.output, reply).map_err(malformed_reply)
}

/// Transcodes a method's encoded reply to a JSON value, whose objects keep their keys sorted.
pub fn reply_to_value(method: &Method, reply: &[u8]) -> Result<Value> {
    serde_json::from_slice(&reply_to_json(method, reply)?).map_err(Error::internal)
}

fn malformed_reply<E>(_cause: E) -> Error {
    Error::internal("a reply is not protobuf")
}

/// Starts the trace of one call. `door` says how the call came in, for the metrics and the log.
/// A private method is not named in either.
pub fn trace(
    door: &'static str,
    method: &'static Method,
    span_name: &str,
    headers: &HeaderMap,
) -> RequestTrace {
    let names = if method.rules.private {
        None
    } else {
        Some((method.name.as_str(), span_name))
    };
    RequestTrace::new(door, names, headers)
}

/// How a call ended, for its trace.
pub fn status_code<T>(outcome: &Result<T>) -> Code {
    match outcome {
        Ok(_) => Code::Ok,
        Err(error) => error.code,
    }
}
