//! Reads the settings that are URLs: those of Postgres, of Redis and of the services.

use std::str::FromStr;

use muster_common::{client::Target, settings::Env, tls};
use sqlx::postgres::PgConnectOptions;

/// A setting that is a URL. Its text is never quoted back, because it can hold a password.
pub trait UrlSetting: Sized {
    /// What the user is shown when the setting cannot be read.
    const EXAMPLE: &str;

    fn from_url(url: &str) -> Option<Self>;

    fn optional(env: &mut Env, name: &str) -> Option<Self> {
        read_url(env, name)
    }

    fn required(env: &mut Env, name: &str) -> Option<Self> {
        let setting = Self::optional(env, name);
        env.require(name, setting)
    }
}

fn read_url<T: UrlSetting>(env: &mut Env, name: &str) -> Option<T> {
    let url = env.text(name)?;
    let setting = T::from_url(&url).ok_or_else(|| format!("must be a URL such as {}", T::EXAMPLE));
    env.check(name, setting)
}

impl UrlSetting for PgConnectOptions {
    const EXAMPLE: &str = "postgres://user:password@host/database";

    fn from_url(url: &str) -> Option<Self> {
        let options = PgConnectOptions::from_str(url).ok()?;
        if !url.starts_with("postgres") {
            return None;
        }

        // PgBouncer refuses this parameter, and numbers travel in binary anyway.
        let mut options = options.extra_float_digits(None);
        if options.get_application_name().is_none() {
            options = options.application_name("muster");
        }
        Some(options)
    }
}

impl UrlSetting for redis::Client {
    const EXAMPLE: &str = "redis://host:6379";

    fn from_url(url: &str) -> Option<Self> {
        redis::Client::open(url).ok()
    }

    /// Also reads the certificate authority to trust, if one is set.
    fn optional(env: &mut Env, name: &str) -> Option<Self> {
        let client = read_url::<Self>(env, name);
        let Some(authority) = tls::read_certificates(env, "MUSTER_REDIS_CA") else {
            return client;
        };

        let certificates = redis::TlsCertificates {
            client_tls: None,
            root_cert: Some(authority.into()),
        };
        let connection = client?.get_connection_info().clone();
        let client = redis::Client::build_with_tls(connection, certificates)
            .map_err(|_| "must begin with rediss://, because MUSTER_REDIS_CA is set".into());
        env.check(name, client)
    }
}

/// The replicas of a service, separated by commas.
impl UrlSetting for Vec<Target> {
    const EXAMPLE: &str = "http://host:50051";

    fn from_url(urls: &str) -> Option<Self> {
        urls.split(',').map(|url| url.parse().ok()).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_database_url_must_be_for_postgres() {
        assert!(PgConnectOptions::from_url("postgresql://host/db").is_some());
        assert!(PgConnectOptions::from_url("mysql://host/db").is_none());
    }

    #[test]
    fn a_database_url_keeps_its_own_application_name() {
        let options = PgConnectOptions::from_url("postgres://host/db?application_name=blue");
        assert_eq!(options.unwrap().get_application_name(), Some("blue"));
    }

    #[test]
    fn one_bad_replica_spoils_the_list() {
        let replicas = Vec::<Target>::from_url("http://a:50051,http://b:50051");
        assert_eq!(replicas.map(|replicas| replicas.len()), Some(2));
        assert!(Vec::<Target>::from_url("http://a:50051,not a url").is_none());
    }
}
