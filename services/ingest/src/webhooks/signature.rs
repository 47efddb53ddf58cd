//! Secrets and signatures, as the Standard Webhooks specification has them. No I/O.

use base64::{Engine, prelude::BASE64_STANDARD};
use hmac::{Hmac, Mac, digest::InvalidLength};
use sha2::Sha256;

use crate::ids::DeliveryId;

pub fn generate_secret() -> [u8; 32] {
    rand::random()
}

/// A secret as the receiver is given it.
pub fn encode_secret(secret: &[u8]) -> String {
    format!("whsec_{}", BASE64_STANDARD.encode(secret))
}

/// Returns the value of the `webhook-signature` header. `timestamp` is in Unix seconds.
pub fn sign(
    secret: &[u8],
    id: DeliveryId,
    timestamp: i64,
    body: &str,
) -> Result<String, InvalidLength> {
    let mut mac = Hmac::<Sha256>::new_from_slice(secret)?;
    mac.update(format!("{id}.{timestamp}.{body}").as_bytes());

    let signature = BASE64_STANDARD.encode(mac.finalize().into_bytes());
    Ok(format!("v1,{signature}"))
}
