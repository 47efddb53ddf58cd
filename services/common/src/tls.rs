//! Certificates for gRPC between services.

use std::sync::Arc;

use secrecy::{ExposeSecret, SecretString};
use tokio_rustls::{
    TlsConnector,
    rustls::{
        ClientConfig, RootCertStore,
        crypto::aws_lc_rs,
        pki_types::{CertificateDer, PrivateKeyDer, pem::PemObject},
    },
};
use tonic::transport::{Certificate, Identity, ServerTlsConfig};

use crate::settings::Env;

/// PEM text. With none, servers speak plainly, and clients trust the system's authorities.
#[derive(Clone, Default)]
pub struct Tls {
    /// The chain and the key that this process shows, as a server and as a client.
    identity: Option<(String, SecretString)>,
    /// Who must have signed the other side's certificate. A server then turns away a caller that has none.
    authority: Option<String>,
}

impl Tls {
    pub fn read(env: &mut Env) -> Self {
        let authority = read_certificates(env, "MUSTER_TLS_CA");
        let identity = match (
            read_certificates(env, "MUSTER_TLS_CERT"),
            env.text("MUSTER_TLS_KEY"),
        ) {
            (None, None) => None,
            (chain, key) => env
                .require("MUSTER_TLS_CERT", chain)
                .zip(env.require("MUSTER_TLS_KEY", key.map(SecretString::from))),
        };
        let tls = Tls {
            identity,
            authority,
        };
        if tls.identity.is_some() {
            env.check(
                "MUSTER_TLS_KEY",
                tls.connector()
                    .map_err(|cause| format!("is not the certificate's key: {cause}")),
            );
        }
        tls
    }

    /// For a process that serves gRPC. An authority alone would leave it speaking plainly, which is never what was meant.
    pub fn server(&self, env: &mut Env) -> Option<ServerTlsConfig> {
        let identity = self.identity.as_ref();
        let (chain, key) = if self.authority.is_some() {
            env.require("MUSTER_TLS_CERT", identity)
        } else {
            identity
        }?;
        let config =
            ServerTlsConfig::new().identity(Identity::from_pem(chain, key.expose_secret()));
        let config = config.timeout(std::time::Duration::from_secs(10));
        Some(self.authority.iter().fold(config, |config, pem| {
            config.client_ca_root(Certificate::from_pem(pem))
        }))
    }

    pub(crate) fn connector(&self) -> Result<TlsConnector, crate::BoxError> {
        let mut roots = RootCertStore::empty();
        roots.add_parsable_certificates(match &self.authority {
            Some(pem) => certificates(pem),
            None => rustls_native_certs::load_native_certs().certs,
        });
        let builder = ClientConfig::builder_with_provider(aws_lc_rs::default_provider().into())
            .with_safe_default_protocol_versions()?
            .with_root_certificates(roots);
        let mut config = match &self.identity {
            Some((chain, key)) => {
                // The parser's own words can quote the key.
                let key = PrivateKeyDer::from_pem_slice(key.expose_secret().as_bytes())
                    .map_err(|_| "it is not PEM")?;
                builder.with_client_auth_cert(certificates(chain), key)?
            }
            None => builder.with_no_client_auth(),
        };
        config.alpn_protocols = vec![b"h2".into()];
        Ok(Arc::new(config).into())
    }
}

/// A setting that holds at least one certificate.
pub fn read_certificates(env: &mut Env, name: &str) -> Option<String> {
    let pem = Some(env.text(name)?).filter(|pem| !certificates(pem).is_empty());
    env.check(
        name,
        pem.ok_or_else(|| format!("must hold PEM certificates; to name a file, set {name}_FILE")),
    )
}

fn certificates(pem: &str) -> Vec<CertificateDer<'static>> {
    CertificateDer::pem_slice_iter(pem.as_bytes())
        .flatten()
        .collect()
}
