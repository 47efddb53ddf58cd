//! Lets the services' role use the tables that another role has made.
//!
//! These statements are about Postgres's own catalog, so the query macros do not check them.

use sqlx::{AssertSqlSafe, Connection, PgConnection};

use super::schema::Schema;

/// Two grants on one table at once would fail, so those who grant take turns.
const TAKE_TURN: &str = "SELECT pg_advisory_xact_lock(hashtext('muster grants'))";

const ROLE_EXISTS: &str = "SELECT EXISTS (SELECT FROM pg_roles WHERE rolname = $1::name)";

/// Whether the role `$1` lacks anything that a service needs in the schema `$2`.
const LACKS_A_PRIVILEGE: &str = "
    SELECT NOT has_schema_privilege($1::name, $2::text, 'USAGE') OR EXISTS (
        SELECT FROM pg_class, unnest(ARRAY['SELECT', 'INSERT', 'UPDATE', 'DELETE']) AS privilege
        WHERE relnamespace = $2::text::regnamespace
            AND relkind IN ('r', 'p', 'v')
            AND (relname <> 'migrations' OR privilege = 'SELECT')
            AND NOT has_table_privilege($1::name, pg_class.oid, privilege)
    )";

/// Lets `role` read and write the rows of every schema, also in tables that are made later.
pub async fn allow(connection: &mut PgConnection, role: &str) -> sqlx::Result<()> {
    let mut tx = connection.begin().await?;
    sqlx::raw_sql(TAKE_TURN).execute(&mut *tx).await?;

    // A pooler may take a user's name that is not the role's.
    let role_exists: bool = sqlx::query_scalar(ROLE_EXISTS)
        .bind(role)
        .fetch_one(&mut *tx)
        .await?;
    if !role_exists {
        eprintln!(
            "Postgres has no role named {role}, so nothing was granted to it. If the services \
             have a role of their own, docs/deployment.md gives the statements."
        );
        return tx.commit().await;
    }

    for schema in Schema::ALL {
        let lacks_a_privilege: bool = sqlx::query_scalar(LACKS_A_PRIVILEGE)
            .bind(role)
            .bind(schema.name())
            .fetch_one(&mut *tx)
            .await?;

        if lacks_a_privilege {
            let statements = AssertSqlSafe(grant_statements(schema, role));
            sqlx::raw_sql(statements).execute(&mut *tx).await?;
        }
    }
    tx.commit().await
}

fn grant_statements(schema: Schema, role: &str) -> String {
    let schema = schema.name();
    let role = quote_identifier(role);

    format!(
        "GRANT USAGE ON SCHEMA {schema} TO {role};
         GRANT SELECT, INSERT, UPDATE, DELETE ON ALL TABLES IN SCHEMA {schema} TO {role};
         GRANT USAGE ON ALL SEQUENCES IN SCHEMA {schema} TO {role};
         REVOKE INSERT, UPDATE, DELETE ON {schema}.migrations FROM {role};
         ALTER DEFAULT PRIVILEGES IN SCHEMA {schema}
             GRANT SELECT, INSERT, UPDATE, DELETE ON TABLES TO {role};
         ALTER DEFAULT PRIVILEGES IN SCHEMA {schema} GRANT USAGE ON SEQUENCES TO {role};"
    )
}

fn quote_identifier(name: &str) -> String {
    format!("\"{}\"", name.replace('"', "\"\""))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_quote_in_a_name_does_not_end_it() {
        assert_eq!(quote_identifier(r#"My "app""#), r#""My ""app""""#);
    }
}
