//! `muster demo`: fills a server with a sample fleet, through the API.

mod fleet;

use std::process::ExitCode;

use anyhow::Result;
use chrono::Utc;

use self::fleet::{FLEET, SampleAgent};
use crate::{
    api::{
        client::Client,
        credentials::ServerArgs,
        keys::NewAgent,
        tasks::{Claim, NewReviewTask, Question, ReviewObligation},
    },
    terminal::say,
};

pub async fn run(server: ServerArgs) -> Result<ExitCode> {
    let admin = server.owner_client()?;
    for sample in FLEET {
        add_agent(&admin, sample).await?;
    }

    say!(
        "The sample fleet is on the dashboard. Each agent's name begins with \"Sample:\", \
         and its mood shows once its window has closed."
    );
    Ok(ExitCode::SUCCESS)
}

async fn add_agent(admin: &Client, sample: &SampleAgent) -> Result<()> {
    let profile = NewAgent {
        name: format!("Sample: {} agent", sample.name),
        model: Some("sample-model".into()),
        external_id: Some(format!("muster-demo-{}", sample.name)),
    };
    let registered = admin.register_agent(&profile).await?;

    // An agent from an earlier run gets no new key, and is left as it is.
    let Some(key) = registered.api_key else {
        return Ok(());
    };
    let agent = admin.with_key(key);

    let history = sample.history(Utc::now());
    admin.import_history(&registered.agent_id, &history).await?;
    agent.report_mood(sample.mood).await?;

    if sample.awaits_review {
        add_task_to_review(admin, &agent).await?;
    }
    Ok(())
}

/// Has the agent claim a task that only a person can check.
async fn add_task_to_review(admin: &Client, agent: &Client) -> Result<()> {
    let new_task = NewReviewTask {
        title: "Sample: rewrite the pricing page",
        obligations: vec![ReviewObligation {
            id: "wording",
            review: Question {
                question: "Does the new pricing page state each plan's price?",
            },
        }],
    };
    let task = admin.create_review_task(&new_task).await?;

    let claim = Claim {
        summary: Some("All three plans now show a monthly price.".into()),
        ..Claim::default()
    };
    agent.take_task(&task.task_id).await?;
    agent.claim_done(&task.task_id, &claim, None).await?;
    Ok(())
}
