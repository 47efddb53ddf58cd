//! Templates, a moving base, bundles, and giving a task back.

mod bundles;
mod limits;
mod mcp;
mod moving_base;
mod newcomer;
mod team;

use muster_test_support::{
    app::TestApp,
    desk::{Desk, Ran},
    files::json_file,
    json::with_fields,
    repo::Repo,
    terminal::SUCCESS,
};
use serde_json::{Value, json};

/// A server with a runner, a repository that a team shares, and the template `shop` for it.
struct Team {
    app: TestApp,
    /// Its `main` is checked out, and only the test commits to that.
    origin: Repo,
    agent: Desk,
}

impl Team {
    async fn new(origin: Repo, policy: Value, runner_config: &str) -> Self {
        let app = TestApp::with_runner(runner_config).await;
        let baseline = json!({"repo": origin.dir, "ref": "main", "follow_ref": true});
        let file = json_file(&with_fields(policy, baseline));

        let put = format!("template put shop --no-wait --file {file}");
        let owner = Desk::of_owner(&app.muster);
        owner.muster(&origin.dir, &put).await.expect(SUCCESS);

        Team {
            agent: Desk::of_agent(&app.muster, &app.agent.key),
            app,
            origin,
        }
    }

    /// A clone on a new branch.
    fn branch(&self, name: &str) -> Repo {
        let clone = Repo::clone_of(self.origin.dir.to_str().unwrap());
        clone.git(&["switch", "--quiet", "--create", name]);
        clone
    }

    async fn push_and_check(&self, clone: &Repo) -> Ran {
        clone.git(&["push", "--quiet", "--force", "origin", "HEAD"]);
        self.agent.muster(&clone.dir, "check --json").await
    }
}

/// A policy whose one check is that the file `price` says 10.
fn price_policy() -> Value {
    let check = json!({"id": "price", "command": {"run": "grep -qx 10 price"}});
    json!({"title": "Fix the price", "obligations": [check]})
}
