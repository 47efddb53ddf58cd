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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_signature_is_an_hmac_of_the_id_the_timestamp_and_the_body() {
        let id = "0195f3a2-7c00-7000-8000-000000000001".parse().unwrap();

        let signature = sign(b"secret", id, 1_700_000_000, "{}").unwrap();

        // Python's `hmac` module gives the same.
        assert_eq!(signature, "v1,FyVUXx+oAPtIqDGAt+irRpMTIfee5AxcmJdEHrTI4Uk=");
    }

    #[test]
    fn a_secret_is_shown_in_base64_after_a_prefix() {
        assert_eq!(encode_secret(b"secret"), "whsec_c2VjcmV0");
    }
}
