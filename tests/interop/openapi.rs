//! Schemathesis against the OpenAPI document.

use muster_test_support::{
    deployment::{ADMIN_KEY, Muster},
    files::temp_file,
    fixtures::example_check_in,
    tools::run_python_tool,
};

#[tokio::test]
async fn schemathesis_finds_no_server_error_and_no_reply_that_breaks_the_schema() {
    let muster = Muster::up_with(&[("MUSTER_LOG", "warn")]).await;
    let (url, agent) = (
        format!("http://{}/openapi.json", muster.http),
        muster.agent().await,
    );
    agent.check_in(example_check_in()).await;
    let as_agent = temp_file("[parameters]\n\"path.agent_id\" = \"me\"");
    // A webhook would send real requests to whatever URL was made up. The others end the key or its holder.
    let excluded = "--exclude-operation-id-regex=CreateWebhook|Rotate.*Key|DeleteAgent|RevokeKey";
    for (key, config) in [(ADMIN_KEY, temp_file("")), (&agent.key, as_agent)] {
        let checks = "--checks=not_a_server_error,response_schema_conformance,content_type_conformance,status_code_conformance";
        let bearer = format!("--header=authorization: Bearer {key}");
        run_python_tool(
            "schemathesis",
            &[
                "--config-file",
                &config,
                "run",
                &url,
                &bearer,
                checks,
                excluded,
                "--phases=fuzzing",
                "--max-examples=6",
                "--seed=1",
                "--suppress-health-check=all",
            ],
        )
        .await;
    }
}
