//! Reads the settings that are URLs: those of Postgres, of Redis, of a proxy and of the services.

use muster_common::{
    client::Target,
    settings::Env,
    storage::{postgres_url, redis::RedisOptions},
    tls,
};
use sqlx::postgres::PgConnectOptions;
use url::Url;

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
        postgres_url::parse(url)
    }
}

impl UrlSetting for RedisOptions {
    const EXAMPLE: &str = "redis://host:6379";

    fn from_url(url: &str) -> Option<Self> {
        RedisOptions::from_url(url).ok()
    }

    /// Also reads the certificate authority to trust, if one is set.
    fn optional(env: &mut Env, name: &str) -> Option<Self> {
        let options = read_url::<Self>(env, name);
        let Some(authority) = tls::read_certificates(env, "MUSTER_REDIS_CA") else {
            return options;
        };

        let options = options?
            .trusting(authority)
            .map_err(|_| "must begin with rediss://, because MUSTER_REDIS_CA is set".into());
        env.check(name, options)
    }
}

/// The address of an HTTP proxy.
pub struct ProxyUrl(pub Url);

impl UrlSetting for ProxyUrl {
    const EXAMPLE: &str = "http://user:password@proxy:3128";

    fn from_url(url: &str) -> Option<Self> {
        let url = Url::parse(url).ok()?;
        (url.scheme() == "http").then_some(ProxyUrl(url))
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
    fn a_proxy_is_reached_over_plain_http() {
        assert!(ProxyUrl::from_url("http://user:password@proxy:3128").is_some());
        assert!(ProxyUrl::from_url("socks5://proxy:1080").is_none());
        assert!(ProxyUrl::from_url("proxy:3128").is_none());
    }

    #[test]
    fn one_bad_replica_spoils_the_list() {
        let replicas = Vec::<Target>::from_url("http://a:50051,http://b:50051");
        assert_eq!(replicas.map(|replicas| replicas.len()), Some(2));
        assert!(Vec::<Target>::from_url("http://a:50051,not a url").is_none());
    }
}
