//! `sql`: reads one value from Postgres, in a read-only transaction with a time limit.

use std::time::Duration;

use muster_proto::verification::v1::{EvidenceType, Obligation, SqlCheck};
use sqlx::{AssertSqlSafe, ConnectOptions, postgres::PgConnectOptions};

use super::{CheckContext, CheckError, CheckResult, clipped, equals, evidence, timeout};
use crate::Runner;

pub async fn check(
    context: &CheckContext<'_>,
    check: &SqlCheck,
    obligation: &Obligation,
) -> Result<CheckResult, CheckError> {
    let seen = value(context.runner, check, obligation).await?;
    let mut record = format!("{}\n→ {seen}", check.query);
    let (mut problems, mut observed) = (Vec::new(), parse(&seen).ok());
    if check
        .equals
        .as_ref()
        .is_some_and(|wanted| !equals(&seen, wanted))
    {
        problems.push("It is not the value expected.".into());
    }
    if check.at_least.is_some() || check.at_most.is_some() {
        let number = parse(&seen)?;
        problems.extend(
            check
                .at_least
                .filter(|least| number < *least)
                .map(|least| format!("{number} is under {least}.")),
        );
        problems.extend(
            check
                .at_most
                .filter(|most| number > *most)
                .map(|most| format!("{number} is over {most}.")),
        );
    }
    if let Some(wanted) = check.increases_by {
        let before = context
            .baseline
            .values
            .get(&obligation.id)
            .ok_or_else(|| CheckError::permanent("no value was captured before the work"))?;
        let rise = parse(&seen)? - before;
        problems.extend(
            (rise < wanted - 1e-9)
                .then(|| format!("It rose by {rise} from {before}, which is under {wanted}.")),
        );
        (observed, record) = (Some(rise), format!("{record}\nAt the baseline: {before}"));
    }
    let found = CheckResult::unless(problems, format!("The query gives {seen}."));
    let found = found.with(evidence(
        "query",
        EvidenceType::Database,
        &check.connection,
        record,
    ));
    Ok(match observed {
        Some(number) => found.observing(number),
        None => found.observing(clipped(&seen)),
    })
}

pub async fn number(
    runner: &Runner,
    check: &SqlCheck,
    obligation: &Obligation,
) -> Result<f64, CheckError> {
    parse(&value(runner, check, obligation).await?)
}

fn parse(seen: &str) -> Result<f64, CheckError> {
    seen.parse()
        .ok()
        .filter(|number: &f64| number.is_finite())
        .ok_or_else(|| CheckError::permanent("the query does not give a number"))
}

async fn value(
    runner: &Runner,
    check: &SqlCheck,
    obligation: &Obligation,
) -> Result<String, CheckError> {
    let options = runner
        .config
        .sql
        .get(&check.connection)
        .and_then(|url| url.parse::<PgConnectOptions>().ok());
    let options = options.ok_or_else(|| {
        CheckError::permanent(format!(
            "this runner has no usable connection named {}",
            check.connection
        ))
    })?;
    let limit = timeout(obligation, 30);
    let ask = async {
        // Its cause would name the user and the host, which are the operator's to know.
        let mut connection = options.connect().await.map_err(|cause| {
            tracing::warn!(%cause, connection = check.connection, "cannot connect");
            CheckError::transient("the database could not be reached; the runner's log says why")
        })?;
        let begin = format!(
            "BEGIN READ ONLY; SET LOCAL statement_timeout = {}",
            limit.as_millis()
        );
        sqlx::raw_sql(AssertSqlSafe(begin))
            .execute(&mut connection)
            .await
            .map_err(CheckError::transient)?;
        // The query is the task owner's own. Prepared, and as a subquery, it is one statement that gives one value.
        let query = format!(
            "SELECT left(({}\n)::text, 10000)",
            check.query.trim().trim_end_matches(';')
        );
        sqlx::query_scalar::<_, Option<String>>(AssertSqlSafe(query))
            .fetch_one(&mut connection)
            .await
            .map_err(|error| match error {
                sqlx::Error::Database(refusal) => {
                    CheckError::permanent(format!("the query failed: {}", refusal.message()))
                }
                lost => CheckError::transient(lost),
            })
    };
    let answer = tokio::time::timeout(limit + Duration::from_secs(5), ask)
        .await
        .map_err(|_| CheckError::transient("the database did not answer"))??;
    answer.ok_or_else(|| {
        CheckError::permanent(
            "the query gives no row, or NULL; wrap it in coalesce if that means 0",
        )
    })
}
