//! The example gRPC client in `examples/`.

use muster_test_support::{
    deployment::Muster,
    files::temp_dir,
    tools::{output_of, tool},
};

#[tokio::test]
async fn the_example_client_checks_in_for_a_platform() {
    let (muster, stubs) = (Muster::up().await, temp_dir());
    let generate = r#"python -m grpc_tools.protoc -Iproto --python_out="$0" --grpc_python_out="$0" $(find proto -name '*.proto')"#;
    output_of(tool("sh").args(["-ec", generate]).arg(&stubs));
    let (platform, mut client) = (muster.client_with_role("platform").await, tool("python"));
    client
        .args(["examples/platform_client.py", &muster.grpc["ingest"]])
        .env("PYTHONPATH", stubs);
    for _ in 0..2 {
        let printed = output_of(client.env("MUSTER_API_KEY", &platform.key));
        assert!(
            printed.contains("crm-sync VERDICT_PENDING_REMOVAL"),
            "{printed}"
        );
    }
    assert_eq!(platform.list_all("/agents", "agents").await.len(), 1);
    let refused = client.env("MUSTER_API_KEY", "wrong").output().unwrap();
    assert!(
        String::from_utf8_lossy(&refused.stderr).starts_with("UNAUTHENTICATED: the key is unknown")
    );
}
