//! The build script of every service that has a database. Each links to this file.
//!
//! sqlx checks statements against their descriptions in the service's `.sqlx` directory, so a build
//! needs no database, and ignores any `DATABASE_URL` that is set for another project.

use std::env;

/// `make sql` sets this to the URL of a migrated database, to write the descriptions anew.
const DESCRIBE_WITH: &str = "MUSTER_DESCRIBE_SQL_WITH";

fn main() -> Result<(), env::VarError> {
    // The migrations are compiled in, so a new one must trigger a build.
    println!("cargo::rerun-if-changed=migrations");
    println!("cargo::rerun-if-env-changed={DESCRIBE_WITH}");

    let service = env::var("CARGO_MANIFEST_DIR")?;
    println!("cargo::rustc-env=SQLX_OFFLINE_DIR={service}/.sqlx");

    if let Ok(url) = env::var(DESCRIBE_WITH) {
        println!("cargo::rustc-env=SQLX_OFFLINE=false");
        println!("cargo::rustc-env=DATABASE_URL={url}");
    } else {
        println!("cargo::rustc-env=SQLX_OFFLINE=true");
    }
    Ok(())
}
