//! The OpenAPI document, from which Schemathesis makes up requests and by which it judges replies.

use muster_test_support::{
    deployment::{ADMIN_KEY, Muster},
    files::temp_file,
    fixtures::example_check_in,
    tools::run_python_tool,
};

const CHECKS: [&str; 4] = [
    "not_a_server_error",
    "response_schema_conformance",
    "content_type_conformance",
    "status_code_conformance",
];

/// Patterns of the operations that are left out.
const EXCLUDED_OPERATIONS: [&str; 4] = [
    // A webhook would send real requests to whatever URL was made up.
    "CreateWebhook",
    // These end the key or its holder.
    "Rotate.*Key",
    "DeleteAgent",
    "RevokeKey",
];

const AGENT_CONFIG: &str = r#"[parameters]
"path.agent_id" = "me""#;

#[tokio::test]
async fn schemathesis_finds_no_server_error_and_no_reply_that_breaks_the_schema() {
    let muster = Muster::up_with(&[("MUSTER_LOG", "warn")]).await;
    let agent = muster.agent().await;
    agent.check_in(example_check_in()).await;

    run_schemathesis(&muster, ADMIN_KEY, "").await;
    run_schemathesis(&muster, &agent.key, AGENT_CONFIG).await;
}

/// Runs Schemathesis with this key and this TOML configuration, and asserts that it finds nothing.
async fn run_schemathesis(muster: &Muster, key: &str, config: &str) {
    let excluded = EXCLUDED_OPERATIONS.join("|");
    let args = [
        "--config-file",
        &temp_file(config),
        "run",
        &format!("{}/openapi.json", muster.url()),
        &format!("--header=authorization: Bearer {key}"),
        &format!("--checks={}", CHECKS.join(",")),
        &format!("--exclude-operation-id-regex={excluded}"),
        "--phases=fuzzing",
        "--max-examples=6",
        "--seed=1",
        "--suppress-health-check=all",
    ];

    run_python_tool("schemathesis", &args).await;
}
