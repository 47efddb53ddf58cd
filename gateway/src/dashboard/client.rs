//! Calls the services for a person, with the generated types.

use std::{net::IpAddr, sync::Arc};

use http::{HeaderMap, header::AUTHORIZATION};
use muster_common::{Error, Result};
use muster_proto::faults::Faults;
use secrecy::{ExposeSecret, SecretString};

use crate::{
    backends::Caller,
    rpc::{self, Rpc},
    state::Gateway,
};

/// Calls with the person's own key and address, so a page can do nothing that the API would refuse
/// them.
pub struct Client {
    gateway: Arc<Gateway>,
    key: SecretString,
    address: IpAddr,
}

impl Client {
    pub fn new(gateway: Arc<Gateway>, key: SecretString, address: IpAddr) -> Self {
        Client {
            gateway,
            key,
            address,
        }
    }

    pub async fn call<R: Rpc>(&self, request: R) -> Result<R::Reply> {
        self.call_with_faults(request, Faults::default()).await
    }

    /// Calls with a request that was built from a person's input. If that had faults, the service
    /// adds its own and refuses, as it does for the API.
    pub async fn call_with_faults<R: Rpc>(&self, request: R, faults: Faults) -> Result<R::Reply> {
        let bearer = format!("Bearer {}", self.key.expose_secret())
            .parse()
            .map_err(|_| Error::unauthenticated("that is not a key"))?;
        let caller = Caller {
            headers: &HeaderMap::from_iter([(AUTHORIZATION, bearer)]),
            address: self.address,
        };

        rpc::call(&self.gateway, request, faults, caller).await
    }
}
