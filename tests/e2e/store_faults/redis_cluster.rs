//! Rate limits and moods, on a Redis in cluster mode.

use futures_util::future::join_all;
use muster_test_support::{
    client::Transport,
    deployment::Muster,
    files::temp_dir,
    http::{port_of, spare_address, wait_for_listener},
    mood::{OVERRIDE_MOOD, REPORT_MOOD, override_body},
    process::Process,
    stores::redis_program,
    time::wait_until,
    tools::tool,
};
use redis::FromRedisValue;
use serde_json::{Value, json};

const SLOTS: usize = 16_384;
const AGENTS: usize = 24;
const RATE_LIMIT: usize = 10;

/// One shard of a cluster.
struct Node {
    address: String,
    /// Where the other nodes talk to it.
    bus_address: String,
    _process: Process,
}

impl Node {
    async fn start() -> Self {
        let address = spare_address();
        let bus_address = spare_address();
        let process = Process::spawn(
            tool(redis_program().await)
                .current_dir(temp_dir())
                .args(["--bind", "127.0.0.1"])
                .args(["--port", port_of(&address)])
                .args(["--save", ""])
                .args(["--cluster-enabled", "yes"])
                .args(["--cluster-port", port_of(&bus_address)]),
        );

        wait_for_listener(&address).await;
        Node {
            address,
            bus_address,
            _process: process,
        }
    }

    fn url(&self) -> String {
        format!("redis://{}", self.address)
    }

    /// Runs a command as it is typed into `redis-cli`.
    fn run<T: FromRedisValue>(&self, line: &str) -> T {
        let client = redis::Client::open(self.url()).unwrap();
        let words: Vec<_> = line.split(' ').collect();

        redis::cmd(words[0])
            .arg(&words[1..])
            .query(&mut client.get_connection().unwrap())
            .unwrap()
    }
}

async fn start_cluster(shards: usize) -> Vec<Node> {
    let nodes = join_all((0..shards).map(|_| Node::start())).await;

    for (index, node) in nodes.iter().enumerate() {
        let first_slot = index * SLOTS / shards;
        let last_slot = (index + 1) * SLOTS / shards - 1;
        node.run::<()>(&format!("CLUSTER ADDSLOTSRANGE {first_slot} {last_slot}"));

        for other in &nodes[..index] {
            let port = port_of(&other.address);
            let bus_port = port_of(&other.bus_address);
            node.run::<()>(&format!("CLUSTER MEET 127.0.0.1 {port} {bus_port}"));
        }
    }

    wait_until("the cluster has formed", async || {
        let mut states = nodes.iter().map(|node| node.run::<String>("CLUSTER INFO"));
        states.all(|state| state.contains("cluster_state:ok"))
    })
    .await;
    nodes
}

async fn assert_works_on_a_cluster(shards: usize) {
    let nodes = start_cluster(shards).await;
    let muster = Muster::up_with(&[
        ("MUSTER_REDIS_URL", &nodes[0].url()),
        ("MUSTER_RATE_LIMIT_PER_MINUTE", &RATE_LIMIT.to_string()),
    ])
    .await;
    let agents = join_all((0..AGENTS).map(|_| muster.agent())).await;

    // Callers that come together are counted in one batch.
    join_all(agents.iter().map(async |agent| {
        let recorded = agent.ok(REPORT_MOOD, json!({"mood": 5})).await;
        agent.ok(OVERRIDE_MOOD, override_body(&recorded, 2)).await;
    }))
    .await;

    let stranger = muster.client(Transport::Http);
    let offer = json!({"mood": 4, "model": "o3"});
    let question = stranger.ok("POST /mood/checkin-once", offer).await;
    let answer = json!({"challenge_id": question["challenge_id"], "answer": -1});
    let refusal = stranger.call("POST /mood/verify", answer).await;
    refusal.assert_refused(400, "wrong_answer");

    // Two processes that counted for themselves would let twice as many through.
    let replica = Muster::up_from(muster.env.clone()).await;
    let agent = muster.agent().await;
    let clients = [agent.on(&muster), agent.on(&replica)];
    let requests = clients.iter().cycle().take(3 * RATE_LIMIT);
    let replies = join_all(requests.map(|client| client.call("GET /agents/me", Value::Null))).await;
    let admitted = replies.iter().filter(|reply| reply.status == 200).count();
    assert_eq!(admitted, RATE_LIMIT);

    let output = muster.process("up").output();
    assert!(!output.contains("Redis is unavailable"), "{output}");
    for node in &nodes {
        assert!(node.run::<u32>("DBSIZE") > 0, "a shard was not used");
    }
}

#[tokio::test]
async fn limits_and_moods_work_on_a_cluster_of_one_shard() {
    assert_works_on_a_cluster(1).await;
}

#[tokio::test]
async fn limits_and_moods_work_on_a_cluster_of_three_shards() {
    assert_works_on_a_cluster(3).await;
}
