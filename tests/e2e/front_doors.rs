//! MCP, OpenAPI, the guides, the catalog and the dashboard, through other people's clients where there are any.

use std::{
    collections::BTreeSet,
    sync::atomic::{AtomicUsize, Ordering},
};

use axum::{
    Router,
    body::Bytes,
    http::{HeaderMap, Method},
};
use tokio::process::Command;

use crate::support::*;

/// Runs a program of the Python peers, or a script of `tests`, and expects it to succeed.
async fn peer(program: &str, args: &[&str]) {
    let mut command = Command::new(format!(
        "{ROOT}/.tools/python/bin/{}",
        if program.ends_with(".py") {
            "python"
        } else {
            program
        }
    ));
    command
        .args(
            program
                .ends_with(".py")
                .then(|| format!("{ROOT}/tests/{program}")),
        )
        .args(args);
    let output = command
        .current_dir(scratch().parent().unwrap())
        .kill_on_drop(true)
        .output()
        .await
        .unwrap();
    assert!(
        output.status.success(),
        "{}\n{}",
        String::from_utf8_lossy(&output.stdout),
        String::from_utf8_lossy(&output.stderr)
    );
}

async fn served(muster: &Muster, path: &str) -> String {
    fetch(&format!("http://{}{path}", muster.http))
        .await
        .unwrap()
}

#[tokio::test]
async fn the_official_mcp_client_joins_with_its_requests_spread_over_two_gateways() {
    static TURN: AtomicUsize = AtomicUsize::new(0);
    let muster = Muster::split().await;
    let second = Process::spawn(&["serve", "gateway", "--http", "127.0.0.1:0"], &muster.env);
    let gateways = [
        muster.http.clone(),
        second.address_after(r#""address":""#).await,
    ];
    let balance = async move |method: Method, headers: HeaderMap, body: Bytes| {
        let url = format!(
            "http://{}/mcp",
            gateways[TURN.fetch_add(1, Ordering::Relaxed) % 2]
        );
        let client = reqwest::Client::builder()
            .tls_certs_only([])
            .build()
            .unwrap();
        let reply = client
            .request(method, url)
            .headers(headers)
            .body(body)
            .send()
            .await
            .unwrap();
        (
            reply.status(),
            reply.headers().clone(),
            reply.bytes().await.unwrap(),
        )
    };
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}/mcp", listener.local_addr().unwrap());
    tokio::spawn(axum::serve(listener, Router::new().fallback(balance)).into_future());

    let task = async || {
        muster
            .admin()
            .ok(
                "POST /tasks",
                json!({"title": "t", "obligations": [external("ci")]}),
            )
            .await["task_id"]
            .take()
    };
    peer(
        "interop/python/mcp_agent.py",
        &[&url, text(&task().await), text(&task().await)],
    )
    .await;
    let logs = second.output() + &muster.process("gateway").output();
    assert!(
        second.output().contains("trace_id") && !logs.to_lowercase().contains("mood"),
        "{logs}"
    );
}

#[tokio::test]
async fn schemathesis_finds_no_server_error_and_no_reply_that_breaks_the_schema() {
    let muster = Muster::up_with(&[("MUSTER_LOG", "warn")]).await;
    let (url, agent) = (
        format!("http://{}/openapi.json", muster.http),
        muster.agent().await,
    );
    agent.check_in(example_check_in()).await;
    let as_agent = config_file("[parameters]\n\"path.agent_id\" = \"me\"");
    // A webhook would send real requests to whatever URL was made up. The others end the key or its holder.
    let excluded = "--exclude-operation-id-regex=CreateWebhook|Rotate.*Key|DeleteAgent|RevokeKey";
    for (key, config) in [(ADMIN_KEY, config_file("")), (&agent.key, as_agent)] {
        let checks = "--checks=not_a_server_error,response_schema_conformance,content_type_conformance,status_code_conformance";
        let bearer = format!("--header=authorization: Bearer {key}");
        peer(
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

#[tokio::test]
async fn every_request_in_the_guide_works_and_every_page_is_served() {
    let muster = Muster::up_with(&[("MUSTER_MOOD_MIN_GROUP", "7")]).await;
    let guide = served(&muster, "/skill.md").await;
    assert!(
        guide.contains("at least 7") && guide.contains("is open") && guide.contains("discarded")
    );
    let (mut key, mut replies) = (String::new(), 0);
    for block in guide
        .split("```sh\n")
        .skip(1)
        .map(|rest| rest.split("```").next().unwrap())
    {
        let printed = Command::new("sh")
            .args(["-ec", block])
            .env("MUSTER_AGENT_KEY", &key)
            .output()
            .await
            .unwrap()
            .stdout;
        for reply in serde_json::Deserializer::from_slice(&printed)
            .into_iter::<Value>()
            .map(Result::unwrap)
        {
            assert!(
                reply["error"].is_null() && reply["warnings"][0].is_null(),
                "{block}{reply}"
            );
            (key, replies) = (
                reply["api_key"].as_str().map_or(key, String::from),
                replies + 1,
            );
        }
    }
    assert_eq!(replies, guide.matches("curl ").count());

    let index = served(&muster, "/llms.txt").await;
    for page in std::fs::read_dir(format!("{ROOT}/docs"))
        .unwrap()
        .map(|entry| entry.unwrap().file_name().into_string().unwrap())
    {
        if let Some(name) = page.strip_suffix(".md") {
            assert!(
                index.contains(&page)
                    && served(&muster, &format!("/docs/{page}"))
                        .await
                        .starts_with("# "),
                "{page}"
            );
            assert!(
                served(&muster, &format!("/docs/{name}"))
                    .await
                    .contains("<h1 id=")
            );
        }
    }
}

#[tokio::test]
async fn recommendations_follow_gaps_signals_tags_and_the_fleet_and_skip_what_was_turned_down() {
    let muster = Muster::up().await;
    let item = |id: &str, tag: &str| json!({"item_id": id, "kind": "tool", "tags": [tag], "description": format!("All about {id}.")});
    let tagged = [
        ("gap", "Testing"),
        ("signal", "distribution"),
        ("tag", "sales"),
        ("liked", "x"),
        ("disliked", "x"),
        ("idle", "x"),
    ];
    let items = tagged
        .into_iter()
        .chain(["adopted", "declined", "irrelevant"].map(|id| (id, "testing")))
        .map(|(id, tag)| item(id, tag));
    let env = [
        ("MUSTER_URL", &*format!("http://{}", muster.http)),
        ("MUSTER_API_KEY", ADMIN_KEY),
    ];
    assert_eq!(
        run(
            &[
                "catalog",
                "load",
                &saved(&json!({"items": Vec::from_iter(items)}))
            ],
            &env
        )
        .await
        .0,
        0
    );

    let other = muster.agent().await;
    other
        .ok(
            "POST /agents/me/items",
            json!({"item_ids": ["liked", "disliked"]}),
        )
        .await;
    let opinion = |id, thumb| json!({"item_id": id, "used": true, "owner_feedback": thumb});
    other
        .check_in(json!({"items": [opinion("liked", "up"), opinion("disliked", "down")]}))
        .await;

    let agent = muster
        .agent_with(json!({"name": "n", "gaps": ["better testing"]}))
        .await;
    agent
        .ok(
            "PUT /agents/me/goals",
            json!({"kpis": [{"key": "k", "baseline": 0, "tags": ["Sales"]}]}),
        )
        .await;
    let adopted = agent
        .ok(
            "POST /agents/me/items",
            json!({"item_ids": ["adopted", "homemade"]}),
        )
        .await;
    assert_eq!(
        each(&adopted["items"], "tags"),
        [json!(["testing"]), json!([])]
    );
    for (id, action) in [("declined", "decline"), ("irrelevant", "not_relevant")] {
        agent
            .ok(
                "POST /agents/me/items",
                json!({"item_ids": [id], "action": action}),
            )
            .await;
    }
    agent
        .check_in(json!({"work": {"build_actions": 1, "distribution_actions": 0}}))
        .await;
    let found = agent.get("/agents/me/recommendations").await["recommendations"].take();
    assert_eq!(each(&found, "item_id"), ["gap", "signal", "tag", "liked"]);
    assert_eq!(
        found[1]["reason"],
        "Your distribution_build_ratio signal is bad."
    );
    assert_eq!(
        each(
            &agent.get("/catalog?query=TESTING+about+gap").await["items"],
            "item_id"
        ),
        ["gap"]
    );
}

#[tokio::test]
async fn an_owner_signs_in_reads_a_chart_confirms_a_removal_and_decides_a_check_in_chromium() {
    let settings = [
        ("MUSTER_SIGN_IN_LINK", "true"),
        ("MUSTER_MOOD_RECONSIDER_SECONDS", "1"),
    ];
    let (court, markup) = (
        Court::of(Muster::up_with(&settings).await).await,
        "<img src=x onerror=alert(1)>",
    );
    let env = [
        ("MUSTER_URL", &*format!("http://{}", court.muster.http)),
        ("MUSTER_API_KEY", ADMIN_KEY),
    ];
    for _ in 0..2 {
        assert_eq!(run(&["demo"], &env).await.0, 0);
    }
    let samples = json!(
        court
            .person
            .all(
                "/agents?query=Sample&worst_first=true&page_size=2",
                "agents"
            )
            .await
    );
    assert_eq!(
        each(&samples, "health"),
        [
            "at_risk",
            "no_signal",
            "stalled",
            "needs_attention",
            "recovering",
            "on_track"
        ]
    );
    let growth = format!("/agents/{}", text(&samples[5]["agent_id"]));
    let verdicts = each(
        &court.person.get(&format!("{growth}/report")).await["verdicts"],
        "verdict",
    );
    assert_eq!(verdicts.iter().map(text).collect::<BTreeSet<_>>().len(), 6);

    court
        .agent
        .ok("PATCH /agents/me", json!({"name": markup, "model": markup}))
        .await;
    let asks = json!({"asked": 1, "cleared": 0, "open_now": 1, "open_asks": [{"age_hours": 1, "summary": markup}]});
    court
        .agent
        .check_in(json!({"notes": markup, "kpis": {markup: 1}, "owner_blockers": asks}))
        .await;
    let evidence = json!({"evidence": [{"id": "e", "type": "ci", "origin": markup, "content": markup}], "detail": markup});
    court
        .platform
        .find(
            &court.claimed(external("ci"), json!({})).await,
            with(finding("ci", "holds"), evidence),
        )
        .await;
    crate::mood::published(&court.person).await;

    let link = format!(
        "http://{}",
        court.muster.process("up").address_after("  Sign in").await
    );
    peer("e2e/python/owner.py", &[&link, &court.person.key]).await;
    assert!(
        each(
            &court.person.get(&format!("{growth}/items")).await["items"],
            "removal_confirmed"
        )
        .contains(&json!(true))
    );
}
