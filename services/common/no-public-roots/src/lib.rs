//! Replaces the `webpki-roots` crate, of which sqlx is the only user here.
//!
//! sqlx trusts that crate's public authorities beside the one that a URL names, and no option
//! turns them off. Anyone can get a certificate from one of them, so naming an authority would
//! keep nobody out. `muster_common::storage::postgres_url` gives them back where none is named.

use rustls_pki_types::TrustAnchor;

pub const TLS_SERVER_ROOTS: &[TrustAnchor<'static>] = &[];
