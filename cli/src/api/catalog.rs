//! The catalog of skills and tools.

use anyhow::Result;
use serde::Deserialize;

use super::client::Client;

#[derive(Deserialize)]
pub struct LoadedCatalog {
    /// How many items the catalog holds.
    pub count: u32,
}

impl Client {
    /// Replaces the catalog with the JSON of a user's file, which the server judges.
    pub async fn put_catalog(&self, catalog_json: &str) -> Result<LoadedCatalog> {
        Ok(self.put("/catalog", catalog_json).await?.body)
    }
}
