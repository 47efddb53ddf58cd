//! Reads a Postgres URL as psql does, where sqlx alone would verify less.

use std::{env, path::PathBuf};

use base64::{Engine, prelude::BASE64_STANDARD};
use sqlx::{
    ConnectOptions,
    postgres::{PgConnectOptions, PgSslMode},
};
use tokio_rustls::rustls::{RootCertStore, pki_types::CertificateDer};
use url::Url;
use webpki_root_certs::TLS_SERVER_ROOT_CERTS;

const SCHEMES: [&str; 2] = ["postgres", "postgresql"];

/// The parameters that sqlx takes to name the authority of the server's certificate.
const AUTHORITY_PARAMETERS: [&str; 3] = ["sslrootcert", "ssl-root-cert", "ssl-ca"];
const AUTHORITY_VARIABLE: &str = "PGSSLROOTCERT";
/// Where psql looks, under the home directory, when no authority is named.
const DEFAULT_AUTHORITY_FILE: &str = ".postgresql/root.crt";
/// The name that stands for the system's authorities, and not for a file.
const SYSTEM_AUTHORITIES: &str = "system";

/// Who may have signed the server's certificate.
enum Authority {
    /// The URL or the environment names it, and so sqlx has it already.
    Named,
    DefaultFile(PathBuf),
    System,
    /// None is given, so the modes that verify trust the public authorities.
    Public,
}

/// The options with which to open `url`, unless it is no Postgres URL.
pub fn parse(url: &str) -> Option<PgConnectOptions> {
    let url = Url::parse(url).ok()?;
    if !SCHEMES.contains(&url.scheme()) {
        return None;
    }

    // PgBouncer refuses this parameter, and numbers travel in binary anyway.
    let mut options = PgConnectOptions::from_url(&url)
        .ok()?
        .extra_float_digits(None);
    if options.get_application_name().is_none() {
        options = options.application_name("muster");
    }

    Some(verify_against(options, find_authority(&url)))
}

fn find_authority(url: &Url) -> Authority {
    let in_url = url
        .query_pairs()
        .filter(|(name, _)| AUTHORITY_PARAMETERS.contains(&name.as_ref()))
        .map(|(_, value)| value.into_owned())
        .last();
    let named = in_url.or_else(|| env::var(AUTHORITY_VARIABLE).ok());

    match named.as_deref() {
        Some(SYSTEM_AUTHORITIES) => Authority::System,
        Some("") | None => env::home_dir()
            .map(|home| home.join(DEFAULT_AUTHORITY_FILE))
            .filter(|file| file.exists())
            .map_or(Authority::Public, Authority::DefaultFile),
        Some(_) => Authority::Named,
    }
}

fn verify_against(options: PgConnectOptions, authority: Authority) -> PgConnectOptions {
    let mode = match (&authority, options.get_ssl_mode()) {
        (_, PgSslMode::Disable) => PgSslMode::Disable,
        // Anyone can get a certificate from a public authority, so only its name proves anything.
        (Authority::System, _) => PgSslMode::VerifyFull,
        (Authority::Named | Authority::DefaultFile(_), PgSslMode::Require) => PgSslMode::VerifyCa,
        (_, mode) => mode,
    };
    let options = options.ssl_mode(mode);
    if !matches!(mode, PgSslMode::VerifyCa | PgSslMode::VerifyFull) {
        return options;
    }

    match authority {
        Authority::Named => options,
        Authority::DefaultFile(file) => options.ssl_root_cert(file),
        Authority::System => {
            let certificates = rustls_native_certs::load_native_certs().certs;
            options.ssl_root_cert_from_pem(usable_as_pem(&certificates))
        }
        Authority::Public => options.ssl_root_cert_from_pem(usable_as_pem(TLS_SERVER_ROOT_CERTS)),
    }
}

/// An authority that rustls cannot use is left out, because it would fail every connection.
fn usable_as_pem(certificates: &[CertificateDer<'_>]) -> Vec<u8> {
    let mut usable = RootCertStore::empty();
    let mut pem = String::new();

    for certificate in certificates {
        let encoded = BASE64_STANDARD.encode(certificate);
        if usable.add(certificate.clone()).is_ok() {
            pem += &format!("-----BEGIN CERTIFICATE-----\n{encoded}\n-----END CERTIFICATE-----\n");
        }
    }
    pem.into_bytes()
}

#[cfg(test)]
mod tests {
    use std::mem::discriminant;

    use super::*;

    #[test]
    fn naming_an_authority_turns_verification_on() {
        struct Case {
            query: &'static str,
            mode: PgSslMode,
        }
        let cases = [
            Case {
                query: "sslmode=require&sslrootcert=ca.pem",
                mode: PgSslMode::VerifyCa,
            },
            Case {
                query: "ssl-ca=ca.pem&ssl-mode=require",
                mode: PgSslMode::VerifyCa,
            },
            Case {
                query: "sslmode=verify-full&sslrootcert=ca.pem",
                mode: PgSslMode::VerifyFull,
            },
            Case {
                query: "sslmode=require&sslrootcert=system",
                mode: PgSslMode::VerifyFull,
            },
            Case {
                query: "sslmode=disable&sslrootcert=ca.pem",
                mode: PgSslMode::Disable,
            },
        ];

        for case in cases {
            let options = parse(&format!("postgres://host/db?{}", case.query)).unwrap();
            let mode = options.get_ssl_mode();

            assert_eq!(
                discriminant(&mode),
                discriminant(&case.mode),
                "{} gave {mode:?}",
                case.query
            );
        }
    }
}
