//! The example gRPC client in `examples/`, on stubs that Python's own tools generate.

use muster_test_support::{
    deployment::Muster,
    files::temp_dir,
    tools::{output_of, tool},
};

const GENERATE_STUBS: &str = r#"
    python -m grpc_tools.protoc -Iproto --python_out="$0" --grpc_python_out="$0" \
        $(find proto -name '*.proto')
"#;

#[tokio::test]
async fn the_example_client_checks_in_for_a_platform() {
    let muster = Muster::up().await;
    let platform = muster.client_with_role("platform").await;
    let stubs = temp_dir();
    output_of(tool("sh").args(["-ec", GENERATE_STUBS]).arg(&stubs));

    let example = |key: &str| {
        let mut python = tool("python");
        python
            .args(["examples/platform_client.py", &muster.grpc["ingest"]])
            .env("PYTHONPATH", &stubs)
            .env("MUSTER_API_KEY", key);
        python
    };

    // The second run finds the agent that the first registered.
    for _ in 0..2 {
        let printed = output_of(&mut example(&platform.key));
        assert!(
            printed.contains("crm-sync VERDICT_PENDING_REMOVAL"),
            "{printed}"
        );
    }
    assert_eq!(platform.list_all("/agents", "agents").await.len(), 1);

    let refused = example("wrong").output().unwrap();
    let stderr = String::from_utf8_lossy(&refused.stderr);
    assert!(stderr.starts_with("UNAUTHENTICATED: the key is unknown"));
}
