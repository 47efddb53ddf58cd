//! Kills a server amid exports, and sees that nothing is lost or counted twice.

use std::cell::Cell;

use futures_util::future::join_all;
use nix::sys::signal::Signal::SIGKILL;

use super::{Batch, Totals, Wire, Workload};
use crate::{client::Client, deployment::Muster, time::wait_until};

pub struct Crash {
    pub records_in_a_batch: usize,
    /// The server is killed once it has acknowledged this many batches.
    pub after_batches: usize,
}

/// What one agent knows once the server has gone.
struct Sent {
    wire: Wire,
    acknowledged: Totals,
    unanswered: Batch,
}

impl Crash {
    /// Has each agent export without a pause, kills `muster up`, starts it again, and asserts the
    /// totals before and after each agent has sent again what was not acknowledged.
    ///
    /// It returns how many of those batches had been stored all the same.
    pub async fn assert_survived(&self, muster: Muster, agents: &[Client]) -> usize {
        let workloads = Wire::ALL.map(|wire| (wire, Workload::new(wire, self.records_in_a_batch)));
        let acknowledged = Cell::new(0);

        let senders = agents.iter().zip(workloads.iter().cycle());
        let load = senders.map(|(agent, (wire, workload))| {
            send_until_gone(&muster, agent, *wire, workload, &acknowledged)
        });
        let kill = async {
            wait_until("the load is under way", async || {
                acknowledged.get() >= self.after_batches
            })
            .await;
            muster.process("up").signal(SIGKILL);
            muster.process("up").wait().await;
        };
        let (all_sent, ()) = tokio::join!(join_all(load), kill);

        let restarted = Muster::up_from(muster.env.clone()).await;
        let mut stored_unanswered = 0;
        for (agent, sent) in agents.iter().zip(all_sent) {
            let was_stored = check_and_resend(&restarted, &agent.on(&restarted), sent).await;
            stored_unanswered += usize::from(was_stored);
        }
        stored_unanswered
    }
}

async fn send_until_gone(
    muster: &Muster,
    agent: &Client,
    wire: Wire,
    workload: &Workload,
    acknowledged_by_all: &Cell<usize>,
) -> Sent {
    let exporter = muster.exporter(agent, wire);
    let mut acknowledged = Totals::default();
    let mut number = 0;

    loop {
        let batch = workload.batch(number);
        let answer = exporter.send_batch(&batch).await;
        if answer.code != tonic::Code::Ok {
            return Sent {
                wire,
                acknowledged,
                unanswered: batch,
            };
        }

        answer.assert_accepted();
        acknowledged = acknowledged + batch.totals;
        acknowledged_by_all.update(|count| count + 1);
        number += 1;
    }
}

/// Returns whether the unanswered batch had been stored before it was sent again.
async fn check_and_resend(muster: &Muster, agent: &Client, sent: Sent) -> bool {
    let all = sent.acknowledged + sent.unanswered.totals;

    let found = Totals::of(agent).await;
    assert!(
        found == sent.acknowledged || found == all,
        "{:?} was acknowledged, and {found:?} is stored",
        sent.acknowledged
    );

    let exporter = muster.exporter(agent, sent.wire);
    exporter
        .send_batch(&sent.unanswered)
        .await
        .assert_accepted();
    assert_eq!(Totals::of(agent).await, all);

    found == all
}
