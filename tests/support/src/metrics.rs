//! The metrics of a deployment in which something of every kind has been counted.

use serde_json::{Value, json};

use crate::{
    app::TestApp,
    deployment::Muster,
    fixtures::{example_check_in, external, finding},
    time::wait_until,
};

const CHECK_IN: &str = "POST /agents/me/checkins";

pub struct ScrapedMetrics {
    pub app: TestApp,
    /// The reply to the one check-in that was assessed.
    pub assessment: Value,
    /// What the gateway, ingest and verification each serve.
    pub pages: Vec<String>,
}

/// Starts a split deployment, and reads its metrics after an assessed check-in, an invalid one,
/// a passing finding, a job that waits, and a check-in while the rules service is down.
pub async fn scrape_after_traffic() -> ScrapedMetrics {
    let mut app = TestApp::new(Muster::split().await).await;
    let agent = &app.agent;

    let adoption = json!({"item_ids": ["crm-sync"]});
    agent.ok("POST /agents/me/items", adoption).await;
    let assessment = agent.check_in(example_check_in()).await;
    agent.call(CHECK_IN, json!({})).await.invalid_fields();

    let verification = app.claim_new_task(external("ci"), json!({})).await;
    let holds = finding("ci", "holds");
    app.runner.post_finding(&verification, holds).await;

    let task = json!({"title": "waits for a runner", "repo": "https://example.com/a.git"});
    app.person.ok("POST /tasks", task).await;

    app.muster.kill("rules");
    let unassessed = agent.call(CHECK_IN, example_check_in()).await;
    assert_eq!(unassessed.status, 202);

    wait_until("the queues are measured", async || {
        let page = app.muster.metrics("verification").await;
        page.contains(r#"muster_queue_length{queue="jobs"} 1"#)
    })
    .await;

    let mut pages = Vec::new();
    for name in ["gateway", "ingest", "verification"] {
        pages.push(app.muster.metrics(name).await);
    }

    ScrapedMetrics {
        app,
        assessment,
        pages,
    }
}
