//! How long each kind of RPC may take.

use std::time::Duration;

use muster_proto::contract::Method;

const LONG_POLL: Duration = Duration::from_secs(330);
const LARGE_REQUEST: Duration = Duration::from_secs(120);
const ORDINARY: Duration = Duration::from_secs(30);

/// The longest that a call of `method` may take.
pub fn deadline(method: &Method) -> Duration {
    if method.rules.waits {
        LONG_POLL
    } else if method.rules.large || method.rules.carries_bundle {
        LARGE_REQUEST
    } else {
        ORDINARY
    }
}
