//! `sql`: reads one value from Postgres, in a read-only transaction with a time limit.

use std::time::Duration;

use muster_common::storage::postgres_url;
use muster_proto::verification::v1::{EvidenceType, Obligation, SqlCheck};
use sqlx::{AssertSqlSafe, ConnectOptions, Connection, PgConnection};
use tokio::time;

use super::{
    context::{CheckContext, timeout_or},
    expected,
    result::CheckResult,
};
use crate::{
    config::Config,
    error::{CheckError, Result},
    evidence,
};

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(30);

/// How much longer than the statement's timeout the runner waits, connecting included.
const TIMEOUT_GRACE: Duration = Duration::from_secs(5);

const MAX_VALUE_CHARS: usize = 10_000;

/// A rise may fall short by this much, which is what subtracting floats can lose.
const RISE_TOLERANCE: f64 = 1e-9;

pub async fn run(
    context: &CheckContext<'_>,
    obligation: &Obligation,
    check: &SqlCheck,
) -> Result<CheckResult> {
    let seen = query_text(context.config, obligation, check).await?;
    let at_baseline = context.baseline.values.get(&obligation.id).copied();
    evaluate(check, &seen, at_baseline)
}

/// The query's value as a number, which a baseline keeps for `increases_by`.
pub async fn query_number(
    config: &Config,
    obligation: &Obligation,
    check: &SqlCheck,
) -> Result<f64> {
    parse_number(&query_text(config, obligation, check).await?)
}

fn evaluate(check: &SqlCheck, seen: &str, at_baseline: Option<f64>) -> Result<CheckResult> {
    let mut problems = value_problems(check, seen)?;
    let mut record = format!("{}\n→ {seen}", check.query);
    let mut observed = match parse_number(seen) {
        Ok(number) => number.into(),
        Err(_) => evidence::clip(seen).into(),
    };

    if let Some(wanted) = check.increases_by {
        let before = at_baseline
            .ok_or_else(|| CheckError::permanent("no value was captured before the work"))?;
        let rise = parse_number(seen)? - before;
        if rise < wanted - RISE_TOLERANCE {
            problems.push(format!(
                "It rose by {rise} from {before}, which is under {wanted}."
            ));
        }

        observed = rise.into();
        record += &format!("\nAt the baseline: {before}");
    }

    let query = evidence::text("query", EvidenceType::Database, &check.connection, record);
    let mut result = CheckResult::from_problems(&problems, format!("The query gives {seen}."));
    result.observed = Some(observed);
    Ok(result.with_evidence(query))
}

/// What is wrong with the value itself, by `equals`, `at_least` and `at_most`.
fn value_problems(check: &SqlCheck, seen: &str) -> Result<Vec<String>> {
    let mut problems = Vec::new();

    if let Some(wanted) = &check.equals
        && !expected::equals(seen, wanted)
    {
        problems.push("It is not the value expected.".into());
    }
    if let Some(least) = check.at_least {
        let number = parse_number(seen)?;
        if number < least {
            problems.push(format!("{number} is under {least}."));
        }
    }
    if let Some(most) = check.at_most {
        let number = parse_number(seen)?;
        if number > most {
            problems.push(format!("{number} is over {most}."));
        }
    }

    Ok(problems)
}

fn parse_number(seen: &str) -> Result<f64> {
    match seen.parse::<f64>() {
        Ok(number) if number.is_finite() => Ok(number),
        _ => Err(CheckError::permanent("the query does not give a number")),
    }
}

/// The query's value, as Postgres prints it.
async fn query_text(config: &Config, obligation: &Obligation, check: &SqlCheck) -> Result<String> {
    let timeout = timeout_or(obligation, DEFAULT_TIMEOUT);
    let connect_and_select = async {
        let mut connection = connect(config, &check.connection).await?;
        let value = select_value(&mut connection, &check.query, timeout).await;

        // A pooler would discard its own connection if this one closed within a transaction.
        let _ = sqlx::raw_sql("ROLLBACK").execute(&mut connection).await;
        let _ = connection.close().await;
        value
    };

    let value = time::timeout(timeout + TIMEOUT_GRACE, connect_and_select)
        .await
        .map_err(|_| CheckError::transient("the database did not answer"))??;
    value.ok_or_else(|| {
        CheckError::permanent(
            "the query gives no row, or NULL; wrap it in coalesce if that means 0",
        )
    })
}

/// Opens the connection that has this name in the runner's configuration.
async fn connect(config: &Config, name: &str) -> Result<PgConnection> {
    let url = config.sql.get(name);
    let Some(options) = url.and_then(|url| postgres_url::parse(url)) else {
        return Err(CheckError::permanent(format!(
            "this runner has no usable connection named {name}"
        )));
    };

    // PgBouncer would share a named statement with other clients.
    let options = options.statement_cache_capacity(0);

    // The cause would name the user and the host, which only the operator should know.
    options.connect().await.map_err(|cause| {
        tracing::warn!(%cause, connection = name, "cannot connect");
        CheckError::transient("the database could not be reached; the runner's log says why")
    })
}

/// Runs the task owner's query. The transaction is never committed.
async fn select_value(
    connection: &mut PgConnection,
    query: &str,
    timeout: Duration,
) -> Result<Option<String>> {
    // sqlx cannot check this at build time: it is three statements, and `SET` takes no parameter.
    let milliseconds = timeout.as_millis();
    let begin = format!(
        "BEGIN READ ONLY;
         SET LOCAL statement_timeout = {milliseconds};
         SET LOCAL extra_float_digits = 2"
    );
    sqlx::raw_sql(AssertSqlSafe(begin))
        .execute(&mut *connection)
        .await
        .map_err(CheckError::transient)?;

    // Nor can it check this: the query is the task owner's, and the schema is theirs too. Being
    // prepared, and a subquery, it is one statement that gives one value. The line break ends a
    // comment that the query may end with.
    let query = query.trim().trim_end_matches(';');
    let select = format!("SELECT left(({query}\n)::text, {MAX_VALUE_CHARS})");
    sqlx::query_scalar(AssertSqlSafe(select))
        .persistent(false)
        .fetch_one(connection)
        .await
        .map_err(|error| match error {
            sqlx::Error::Database(refusal) => {
                CheckError::permanent(format!("the query failed: {}", refusal.message()))
            }
            other => CheckError::transient(other),
        })
}

#[cfg(test)]
mod tests {
    use muster_proto::verification::v1::Outcome;

    use super::*;

    fn between_1_and_5() -> SqlCheck {
        SqlCheck {
            at_least: Some(1.0),
            at_most: Some(5.0),
            ..SqlCheck::default()
        }
    }

    fn increases_by(rise: f64) -> SqlCheck {
        SqlCheck {
            increases_by: Some(rise),
            ..SqlCheck::default()
        }
    }

    #[test]
    fn bounds_include_their_ends() {
        let detail = |seen| evaluate(&between_1_and_5(), seen, None).unwrap().detail;

        assert_eq!(detail("0"), "0 is under 1.");
        assert_eq!(detail("1"), "The query gives 1.");
        assert_eq!(detail("5"), "The query gives 5.");
        assert_eq!(detail("6"), "6 is over 5.");
    }

    #[test]
    fn a_bound_on_what_is_not_a_number_is_an_error() {
        for seen in ["many", "NaN", "Infinity"] {
            let error = evaluate(&between_1_and_5(), seen, None).unwrap_err();

            assert_eq!(error.message, "the query does not give a number");
        }
    }

    #[test]
    fn what_is_observed_of_an_increase_is_the_rise() {
        let result = evaluate(&increases_by(10.0), "107", Some(100.0)).unwrap();

        assert_eq!(result.detail, "It rose by 7 from 100, which is under 10.");
        assert_eq!(result.observed, Some(7.0.into()));
    }

    #[test]
    fn rounding_does_not_spoil_an_increase() {
        let result = evaluate(&increases_by(0.2), "0.3", Some(0.1)).unwrap();

        assert_eq!(result.outcome, Some(Outcome::Holds));
    }

    #[test]
    fn an_increase_needs_a_baseline() {
        let error = evaluate(&increases_by(1.0), "3", None).unwrap_err();

        assert_eq!(error.message, "no value was captured before the work");
    }
}
