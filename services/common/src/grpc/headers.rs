//! The gRPC metadata that the gateway and the services exchange.

pub const IDEMPOTENCY_KEY: &str = "idempotency-key";

/// The service credential, sent by the gateway to vouch for [`CLIENT_ADDRESS`].
pub const GATEWAY: &str = "muster-gateway";
pub const CLIENT_ADDRESS: &str = "muster-client-address";

/// The faults that the gateway found in the JSON. The service adds its own and refuses, so that a
/// caller learns of all of them at once, and only after its key was checked.
pub const FAULTS: &str = "muster-faults-bin";

/// On a reply: the HTTP status to use in place of the route's usual one.
pub const HTTP_STATUS: &str = "muster-http-status";
