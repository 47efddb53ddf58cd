//! The first step of every handler: who is calling, and is the request valid?

use std::net::IpAddr;

use muster_proto::{
    faults::Faults,
    validate::{self, Validate},
};
use prost::Message;
use tonic::{Request, Response, Status};

use crate::{
    Error, Result,
    auth::{Actor, Role},
    grpc::headers,
    idempotency::Idempotency,
};

/// What the gate learned about a caller that it let in.
#[derive(Clone, Copy, Debug)]
pub struct Caller {
    /// `None` for a caller with no key, and for a service.
    pub actor: Option<Actor>,
    pub address: IpAddr,
}

impl Caller {
    /// Narrows a method that its annotation leaves open, where a setting decides who may call.
    pub fn require(&self, roles: &[Role], why: &str) -> Result<()> {
        match self.actor {
            Some(actor) if roles.contains(&actor.role) => Ok(()),
            Some(_) => Err(Error::forbidden(why)),
            None => Err(Error::unauthenticated(why)),
        }
    }
}

/// A request that passed the gate and validation.
pub struct Call<T> {
    pub caller: Caller,
    pub idempotency_key: Option<String>,
    pub message: T,
}

impl<T> Call<T> {
    /// The key's holder, in a method that admits nobody without a key.
    pub fn actor(&self) -> Result<Actor> {
        self.caller
            .actor
            .ok_or_else(|| Error::unauthenticated("this needs a key"))
    }
}

impl<T: Message> Call<T> {
    /// For a request that came with an `Idempotency-Key`.
    pub fn idempotency(&self) -> Option<Idempotency> {
        self.idempotency_key
            .clone()
            .map(|key| Idempotency::new(key, &self.message))
    }
}

pub type Reply<T> = std::result::Result<Response<T>, Status>;

pub fn accept<T: Validate>(request: Request<T>) -> Result<Call<T>> {
    const MAX_IDEMPOTENCY_KEY: usize = 255;
    let (metadata, extensions, mut message) = request.into_parts();
    let caller = *extensions
        .get::<Caller>()
        .ok_or_else(|| Error::internal("a service was mounted without the gate"))?;

    let mut faults = match metadata.get_bin(headers::FAULTS) {
        Some(found) => found
            .to_bytes()
            .ok()
            .and_then(|bytes| Faults::decode(bytes).ok())
            .unwrap_or_default(),
        None => Faults::default(),
    };
    validate::request(&mut message, &mut faults);

    let sent = metadata.get(headers::IDEMPOTENCY_KEY);
    let key = sent
        .and_then(|key| key.to_str().ok())
        .filter(|key| (1..=MAX_IDEMPOTENCY_KEY).contains(&key.len()));
    if sent.is_some() && key.is_none() {
        faults.add(
            "Idempotency-Key",
            format_args!("must be 1 to {MAX_IDEMPOTENCY_KEY} printable ASCII characters"),
        );
    }
    if !faults.is_empty() {
        return Err(faults.into());
    }
    Ok(Call {
        caller,
        idempotency_key: key.map(String::from),
        message,
    })
}

/// A reply that the gateway sends with another HTTP status than the route's usual one.
pub fn with_http_status<T>(message: T, status: Option<u16>) -> Response<T> {
    let mut response = Response::new(message);
    if let Some(status) = status {
        response
            .metadata_mut()
            .insert(headers::HTTP_STATUS, status.into());
    }
    response
}
