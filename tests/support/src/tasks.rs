//! The client's shorthands for findings, decisions and receipts.

use serde_json::{Value, json};

use crate::{client::Client, json::text, reply::Reply};

impl Client {
    /// Posts one finding, which must be accepted, and returns the verification.
    pub async fn post_finding(&self, verification: &Value, finding: Value) -> Value {
        let reply = self.try_post_findings(verification, json!([finding])).await;

        assert_eq!(reply.status, 200, "{}", reply.body);
        reply.body
    }

    /// Posts a list of findings, from another boundary than the claimant's.
    pub async fn try_post_findings(&self, verification: &Value, findings: Value) -> Reply {
        let id = text(&verification["verification_id"]);
        let route = format!("POST /verifications/{id}/findings");
        let body = json!({"boundary": "elsewhere", "findings": findings});

        self.call(&route, body).await
    }

    /// Decides the task whose `task_id` is in `subject`.
    pub async fn decide(&self, subject: &Value, decision: &str) -> Reply {
        let route = format!("POST /tasks/{}/decision", text(&subject["task_id"]));
        let body = json!({"decision": decision, "reason": "I looked"});

        self.call(&route, body).await
    }

    /// Reads the receipt whose `receipt_id` is in `subject`.
    pub async fn receipt(&self, subject: &Value) -> Value {
        let id = text(&subject["receipt_id"]);
        self.get(&format!("/receipts/{id}")).await
    }
}
