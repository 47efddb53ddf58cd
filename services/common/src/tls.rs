//! Certificates for gRPC between services.

use std::{sync::Arc, time::Duration};

use secrecy::{ExposeSecret, SecretString};
use tokio_rustls::{
    TlsConnector,
    rustls::{
        ClientConfig, RootCertStore,
        crypto::aws_lc_rs,
        pki_types::{CertificateDer, PrivateKeyDer, pem::PemObject},
    },
};
use tonic::transport::{self, Certificate, ServerTlsConfig};

use crate::{box_error::BoxError, settings::Env};

const HANDSHAKE_TIMEOUT: Duration = Duration::from_secs(10);

/// The TLS settings. With none, servers speak plainly, and clients trust the system's authorities.
#[derive(Clone, Default)]
pub struct Tls {
    identity: Option<Identity>,
    /// Who must have signed the other side's certificate, as PEM. With one, a server turns away a
    /// caller that shows no certificate.
    authority: Option<String>,
}

/// What this process shows, as a server and as a client. Both parts are PEM.
#[derive(Clone)]
struct Identity {
    chain: String,
    key: SecretString,
}

impl Identity {
    fn read(env: &mut Env) -> Option<Self> {
        let chain = read_certificates(env, "MUSTER_TLS_CERT");
        let key = env.text("MUSTER_TLS_KEY");
        if chain.is_none() && key.is_none() {
            return None;
        }

        let chain = env.require("MUSTER_TLS_CERT", chain);
        let key = env.require("MUSTER_TLS_KEY", key);
        Some(Identity {
            chain: chain?,
            key: key?.into(),
        })
    }
}

impl Tls {
    pub fn read(env: &mut Env) -> Self {
        let tls = Tls {
            authority: read_certificates(env, "MUSTER_TLS_CA"),
            identity: Identity::read(env),
        };
        if tls.identity.is_some()
            && let Err(cause) = tls.connector()
        {
            env.refuse(
                "MUSTER_TLS_KEY",
                format!("is not the certificate's key: {cause}"),
            );
        }
        tls
    }

    /// The configuration of a process that serves gRPC, or `None` if it speaks plainly.
    pub fn server(&self, env: &mut Env) -> Option<ServerTlsConfig> {
        // An authority alone would leave the server speaking plainly, which is never meant.
        if self.authority.is_some() {
            env.require("MUSTER_TLS_CERT", self.identity.as_ref());
        }
        let Identity { chain, key } = self.identity.as_ref()?;

        let mut config = ServerTlsConfig::new()
            .identity(transport::Identity::from_pem(chain, key.expose_secret()))
            .timeout(HANDSHAKE_TIMEOUT);
        if let Some(authority) = &self.authority {
            config = config.client_ca_root(Certificate::from_pem(authority));
        }
        Some(config)
    }

    pub(crate) fn connector(&self) -> Result<TlsConnector, BoxError> {
        let trusted = match &self.authority {
            Some(authority) => parse_certificates(authority),
            None => rustls_native_certs::load_native_certs().certs,
        };
        let mut roots = RootCertStore::empty();
        roots.add_parsable_certificates(trusted);

        let builder = ClientConfig::builder_with_provider(aws_lc_rs::default_provider().into())
            .with_safe_default_protocol_versions()?
            .with_root_certificates(roots);
        let mut config = match &self.identity {
            Some(Identity { chain, key }) => {
                // The parser's error can quote the key, so it is dropped.
                let key = PrivateKeyDer::from_pem_slice(key.expose_secret().as_bytes())
                    .map_err(|_| "it is not PEM")?;
                builder.with_client_auth_cert(parse_certificates(chain), key)?
            }
            None => builder.with_no_client_auth(),
        };
        config.alpn_protocols = vec![b"h2".into()];
        Ok(Arc::new(config).into())
    }
}

/// Reads a setting that must hold at least one PEM certificate.
pub fn read_certificates(env: &mut Env, name: &str) -> Option<String> {
    let pem = env.text(name)?;
    if parse_certificates(&pem).is_empty() {
        env.refuse(
            name,
            format!("must hold PEM certificates; to name a file, set {name}_FILE"),
        );
        return None;
    }
    Some(pem)
}

fn parse_certificates(pem: &str) -> Vec<CertificateDer<'static>> {
    CertificateDer::pem_slice_iter(pem.as_bytes())
        .flatten()
        .collect()
}
