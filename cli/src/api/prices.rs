//! The prices of models.

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::client::Client;

#[derive(Serialize)]
pub struct PriceList {
    pub prices: Vec<Price>,
}

/// In US dollars for a million tokens.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Price {
    pub model: String,
    pub input_per_million: f64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cached_input_per_million: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cache_write_per_million: Option<f64>,
    pub output_per_million: f64,
}

#[derive(Deserialize)]
pub struct LoadedPrices {
    /// How many models have a price.
    pub count: u32,
}

impl Client {
    /// Replaces all prices with those of a [`PriceList`] in JSON, which the server judges.
    pub async fn put_prices(&self, prices_json: &str) -> Result<LoadedPrices> {
        Ok(self.put("/prices", prices_json).await?.body)
    }
}
