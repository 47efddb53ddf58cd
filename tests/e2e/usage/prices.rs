//! Costs, from the client's own figures or from prices that an admin loads.

use muster_test_support::{
    deployment::{ADMIN_KEY, Muster},
    files::temp_file,
    json::pluck,
    otlp::Record,
    process::{Exit, run_muster},
};
use serde_json::json;

use super::records::{model_request, send_logs, send_spans, usage};

const PRICES: &str = r#"
[[prices]]
model = "OpenAI/GPT-4o"
input_per_million = 2.5
output_per_million = 10

[[prices]]
model = "claude-sonnet-4-6"
input_per_million = 1000
output_per_million = 1000
"#;

async fn load(muster: &Muster, content: &str) -> Exit {
    let url = muster.url();
    let env = [("MUSTER_URL", url.as_str()), ("MUSTER_API_KEY", ADMIN_KEY)];
    run_muster(&["prices", "load", &temp_file(content)], &env).await
}

#[tokio::test]
async fn a_cost_is_unknown_until_a_price_is_loaded_and_the_clients_figure_stands() {
    let muster = Muster::up().await;
    let agent = muster.agent().await;
    let with_cost = model_request().with(json!({"cost_usd": 0.25}));
    send_logs(&muster, &agent, vec![with_cost]).await;
    let without_cost = Record::chat_span("gpt-4o-2024-08-06", 200_000, 10_000);
    send_spans(&muster, &agent, vec![without_cost]).await;

    let before = usage(&agent).await["total"].take();
    assert_eq!(before["models"][0]["cost_usd"], 0.25);
    assert_eq!(before["models"][1].get("cost_usd"), None);
    assert_eq!(before.get("cost_usd"), None);

    let loaded = load(&muster, PRICES).await;
    assert_eq!(loaded.printed.trim(), "Models with a price: 2.");

    let after = usage(&agent).await["total"].take();
    assert_eq!(pluck(&after["models"], "cost_usd"), [0.25, 0.6]);
    assert_eq!(after["cost_usd"], 0.85);
}

#[tokio::test]
async fn litellms_file_replaces_the_prices_and_a_faulty_file_leaves_them() {
    let muster = Muster::up().await;
    load(&muster, PRICES).await;
    let litellm = json!({
        "gpt-4o": {
            "litellm_provider": "openai",
            "input_cost_per_token": 2e-6,
            "output_cost_per_token": 8e-6,
        },
    });
    assert_eq!(load(&muster, &litellm.to_string()).await.code, 0);

    let faults = [
        ("", "has no `prices`"),
        ("{\"gpt-4o\": 2.5}", "has no `prices`"),
        ("[[prices]]\nmodel = 'gpt-4o'", "input_per_million"),
    ];
    for (content, words) in faults {
        let refused = load(&muster, content).await;
        assert_eq!(refused.code, 1);
        assert!(refused.printed.contains(words), "{}", refused.printed);
    }

    let expected = json!([{"model": "gpt-4o", "input_per_million": 2, "output_per_million": 8}]);
    assert_eq!(muster.admin().get("/prices").await["prices"], expected);
}
