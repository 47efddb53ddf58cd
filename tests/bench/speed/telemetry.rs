//! Exports of telemetry: their rate, the server's memory under them, and a crash amid them.

use std::{
    cell::{Cell, RefCell},
    time::Duration,
};

use muster_test_support::{
    client::{Client, Transport},
    deployment::Muster,
    otlp::{Crash, Exporter, Totals, Wire, Workload},
};
use tokio::time::interval;

use crate::{Template, figures::Figures, fleet, load};

/// As many as OpenTelemetry's SDKs put in a batch.
pub const RECORDS_IN_A_BATCH: usize = 512;

const AGENTS: usize = 1000;
const CONNECTIONS: usize = 16;

/// The long run is made of this many usual ones, on one server.
const LAPS: usize = 12;
const SAMPLE_INTERVAL: Duration = Duration::from_millis(100);

const CRASH: Crash = Crash {
    records_in_a_batch: RECORDS_IN_A_BATCH,
    after_batches: 200,
};

/// Each measure's name, how its exports travel, and how many agents send them.
pub const RATES: [(&str, Wire, usize); 4] = [
    ("records over gRPC", Wire::Grpc, AGENTS),
    ("records over HTTP, in protobuf", Wire::Protobuf, AGENTS),
    ("records over HTTP, in JSON", Wire::Json, AGENTS),
    ("records over gRPC, under one key", Wire::Grpc, 1),
];

pub async fn measure(figures: &mut Figures, template: &Template) {
    for (name, wire, agents) in RATES {
        let muster = template.serve().await;
        eprintln!("Measuring {name}.");

        let senders = Senders::new(&muster, wire, agents);
        figures.add(name, senders.records_a_second().await);
        senders.assert_all_counted().await;
    }

    measure_memory(figures, &template.serve().await).await;
    crash(template.serve().await).await;
}

/// Agents take turns, and each alternates between log records and spans.
struct Senders<'a> {
    muster: &'a Muster,
    wire: Wire,
    workload: Workload,
    agents: Vec<Client>,
    /// What has been acknowledged to each agent.
    sent: RefCell<Vec<Totals>>,
    turns_taken: Cell<usize>,
}

impl<'a> Senders<'a> {
    fn new(muster: &'a Muster, wire: Wire, agents: usize) -> Self {
        Senders {
            muster,
            wire,
            workload: Workload::new(wire, RECORDS_IN_A_BATCH),
            agents: first_agents(muster, agents),
            sent: RefCell::new(vec![Totals::default(); agents]),
            turns_taken: Cell::new(0),
        }
    }

    async fn records_a_second(&self) -> f64 {
        let connect = |_| self.muster.exporter(&self.agents[0], self.wire);
        let connections = (0..CONNECTIONS).map(connect).collect();
        let step = async |connection: &mut Exporter| {
            self.take_turn(connection).await;
            true
        };

        load::flat_out(connections, step).await * RECORDS_IN_A_BATCH as f64
    }

    async fn take_turn(&self, connection: &Exporter) {
        let turn = self.turns_taken.replace(self.turns_taken.get() + 1);
        let agent = turn % self.agents.len();
        let visit = turn / self.agents.len();
        let batch = self.workload.batch(agent + visit);

        let exporter = connection.clone().with_key(&self.agents[agent].key);
        exporter.send_batch(&batch).await.assert_accepted();

        let sent = &mut self.sent.borrow_mut()[agent];
        *sent = *sent + batch.totals;
    }

    async fn assert_all_counted(self) {
        for (agent, sent) in self.agents.iter().zip(self.sent.into_inner()) {
            assert_eq!(Totals::of(agent).await, sent);
        }
    }
}

fn first_agents(muster: &Muster, count: usize) -> Vec<Client> {
    let client = muster.client(Transport::Http);
    (0..count)
        .map(|number| client.with_key(&fleet::key(number)))
        .collect()
}

/// Compares the second lap with the last. In the first, buffers and pools are still being filled.
async fn measure_memory(figures: &mut Figures, muster: &Muster) {
    eprintln!("Measuring memory under exports.");
    let senders = Senders::new(muster, Wire::Protobuf, AGENTS);

    let mut medians = Vec::new();
    for lap in 1..=LAPS {
        let mut samples = Vec::new();
        let rate = tokio::select! {
            rate = senders.records_a_second() => rate,
            () = sample_memory(muster, &mut samples) => unreachable!(),
        };

        let median = load::percentile(&mut samples, 0.5);
        eprintln!("Lap {lap}: {rate:.0} records a second, in {median} MB.");
        medians.push(median);
    }

    figures.add("early memory", medians[1]);
    figures.add("late memory", medians[LAPS - 1]);
    senders.assert_all_counted().await;
}

/// Goes on until it is dropped. Only Linux tells a process's memory; elsewhere a sample is NaN.
async fn sample_memory(muster: &Muster, samples: &mut Vec<f64>) {
    let mut ticks = interval(SAMPLE_INTERVAL);
    loop {
        ticks.tick().await;
        let megabytes = muster.process("up").resident_megabytes();
        samples.push(megabytes.map_or(f64::NAN, |megabytes| megabytes as f64));
    }
}

async fn crash(muster: Muster) {
    eprintln!("Killing the server amid exports.");
    let agents = first_agents(&muster, CONNECTIONS);

    let stored = CRASH.assert_survived(muster, &agents).await;
    eprintln!(
        "The totals are exact. Of {CONNECTIONS} batches that got no answer, {stored} were stored."
    );
}
