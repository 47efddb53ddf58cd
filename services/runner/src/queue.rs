//! Takes jobs, keeps their leases alive, and reports.

use std::time::Duration;

use anyhow::{Result, bail};
use muster_common::{
    Error,
    client::{Channel, Peer},
};
use muster_proto::verification::v1::{
    Job, LeaseJobRequest, RenewLeaseRequest, ReportJobRequest, job_service_client::JobServiceClient,
};
use secrecy::SecretString;
use tokio::time::sleep;
use tonic::{Code, Status};

pub struct Queue(Peer);

pub struct Lease<'a> {
    queue: &'a Queue,
    pub job: Job,
}

fn read(status: &Status) -> Error {
    Error::from_status("the server", status)
}

impl Queue {
    pub fn new(server: &Channel, key: &SecretString) -> Result<Self> {
        Ok(Queue(Peer::new("verification", server.clone(), key)?))
    }

    fn client(&self) -> JobServiceClient<Channel> {
        JobServiceClient::new(self.0.channel())
    }

    /// Does one job after another. It ends only when the server refuses the key.
    pub async fn serve<'a, F: Future<Output = Result<()>>>(
        &'a self,
        work: impl Fn(Lease<'a>) -> F,
    ) -> Result<()> {
        loop {
            let request = self.0.request(
                LeaseJobRequest { wait_seconds: 20 },
                Duration::from_secs(40),
            );
            let job = match self
                .client()
                .lease_job(request)
                .await
                .map_err(|status| read(&status))
            {
                Ok(reply) => reply.into_inner().job,
                Err(error)
                    if matches!(error.code, Code::Unauthenticated | Code::PermissionDenied) =>
                {
                    bail!("{}", error.message)
                }
                Err(_) => {
                    sleep(Duration::from_secs(2)).await;
                    None
                }
            };
            let Some(job) = job else {
                sleep(Duration::from_millis(500)).await;
                continue;
            };
            let (task, lease, seconds) =
                (job.task_id.clone(), job.lease.clone(), job.lease_seconds);
            // Dropping the work ends its processes and removes its files.
            tokio::select! {
                outcome = work(Lease { queue: self, job }) => match outcome {
                    Ok(()) => tracing::info!(task, "job done"),
                    Err(cause) => tracing::warn!(task, cause = format!("{cause:#}"), "job abandoned"),
                },
                () = self.keep(lease, seconds) => tracing::info!(task, "job withdrawn"),
            }
        }
    }

    /// Returns when the lease is lost.
    async fn keep(&self, lease: String, seconds: i32) {
        let pause = Duration::from_secs_f64(f64::from(seconds.max(1)) / 3.0);
        loop {
            sleep(pause).await;
            let renewed = self
                .client()
                .renew_lease(self.0.request(
                    RenewLeaseRequest {
                        lease: lease.clone(),
                    },
                    2 * pause,
                ))
                .await;
            if renewed.is_err_and(|status| status.code() == Code::FailedPrecondition) {
                return;
            }
        }
    }
}

impl Lease<'_> {
    /// Outlasts a restart of the server. Sending a report twice does no harm.
    pub async fn report(&self, report: ReportJobRequest) -> Result<(), Error> {
        let report = ReportJobRequest {
            lease: self.job.lease.clone(),
            ..report
        };
        let mut tries = 0..60;
        loop {
            let sent = self
                .queue
                .client()
                .report_job(
                    self.queue
                        .0
                        .request(report.clone(), Duration::from_secs(120)),
                )
                .await;
            match sent.map_err(|status| read(&status)) {
                Err(error) if error.retry_after.is_some() && tries.next().is_some() => {
                    sleep(Duration::from_secs(2)).await
                }
                // The last result ends the job, so there is nothing left to be done with.
                Err(error) if error.reason == "lease_lost" && report.done => return Ok(()),
                outcome => return outcome.map(drop),
            }
        }
    }
}
