//! Reads LiteLLM's `model_prices_and_context_window.json`.
//!
//! It has an entry for each model at each host, and Muster keeps one price for a model. That is the
//! maker's own. Without one, it is the price on which all hosts agree.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::{Map, Value};

use crate::api::prices::Price;

const TOKENS_PER_PRICE: f64 = 1e6;

/// The kinds of model whose requests are counted in tokens of text.
const TEXT_MODES: [&str; 4] = ["chat", "completion", "embedding", "responses"];

/// Each maker whose own API has another name in the file, and how that name begins.
const OWN_APIS: [(&str, &str); 5] = [
    ("alibaba", "dashscope"),
    ("amazon", "bedrock"),
    ("google", "gemini"),
    ("google", "vertex_ai"),
    ("zhipu", "zai"),
];

pub struct FoundPrices {
    pub prices: Vec<Price>,
    /// How many models have no price, because their hosts disagree.
    pub disputed: usize,
}

/// Its costs are in US dollars for one token.
#[derive(Deserialize)]
struct Entry {
    #[serde(default)]
    litellm_provider: String,
    mode: Option<String>,
    input_cost_per_token: f64,
    #[serde(default)]
    output_cost_per_token: f64,
    cache_read_input_token_cost: Option<f64>,
    cache_creation_input_token_cost: Option<f64>,
}

/// One entry's price for a model.
struct Offer<'a> {
    key: &'a str,
    is_makers: bool,
    price: Price,
}

/// Passes over the entries that price no text, such as aliases and models that draw.
pub fn read(entries: &Map<String, Value>) -> FoundPrices {
    let mut offers_by_model = BTreeMap::<String, Vec<Offer<'_>>>::new();
    for (key, value) in entries {
        if let Some(offer) = offer(key, value) {
            let model = offer.price.model.clone();
            offers_by_model.entry(model).or_default().push(offer);
        }
    }

    let chosen = offers_by_model.values().filter_map(|offers| choose(offers));
    let prices: Vec<Price> = chosen.cloned().collect();
    FoundPrices {
        disputed: offers_by_model.len() - prices.len(),
        prices,
    }
}

fn offer<'a>(key: &'a str, value: &Value) -> Option<Offer<'a>> {
    let entry = Entry::deserialize(value).ok()?;
    let model = muster_models::canonical(key);

    let is_text = entry
        .mode
        .as_deref()
        .is_none_or(|mode| TEXT_MODES.contains(&mode));
    // The file has 0 for a price that it does not know, and for a model that users run themselves.
    let has_price = entry.input_cost_per_token > 0.0 || entry.output_cost_per_token > 0.0;
    let is_named = model != muster_models::UNKNOWN && model != muster_models::OTHER;
    if !(is_text && has_price && is_named) {
        return None;
    }

    let if_known = |cost: Option<f64>| cost.filter(|cost| *cost > 0.0).map(per_million);
    Some(Offer {
        key,
        is_makers: is_makers_api(&entry.litellm_provider, muster_models::provider(&model)),
        price: Price {
            model,
            input_per_million: per_million(entry.input_cost_per_token),
            cached_input_per_million: if_known(entry.cache_read_input_token_cost),
            cache_write_per_million: if_known(entry.cache_creation_input_token_cost),
            output_per_million: per_million(entry.output_cost_per_token),
        },
    })
}

fn is_makers_api(api: &str, maker: &str) -> bool {
    api.starts_with(maker)
        || OWN_APIS
            .iter()
            .any(|(owner, own_api)| *owner == maker && api.starts_with(own_api))
}

/// Rounds away the noise of multiplying, so that 2.5e-6 becomes 2.5.
fn per_million(per_token: f64) -> f64 {
    const PRECISION: f64 = 1e9;
    (per_token * TOKENS_PER_PRICE * PRECISION).round() / PRECISION
}

/// The shortest key is the model's plain name. Longer ones name a date or a region.
fn choose<'a>(offers: &'a [Offer<'_>]) -> Option<&'a Price> {
    let best = offers
        .iter()
        .min_by_key(|offer| (!offer.is_makers, offer.key.len(), offer.key))?;

    let all_agree = offers.iter().all(|offer| {
        offer.price.input_per_million == best.price.input_per_million
            && offer.price.output_per_million == best.price.output_per_million
    });
    (best.is_makers || all_agree).then_some(&best.price)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn entry(provider: &str, input: f64) -> Value {
        json!({
            "litellm_provider": provider,
            "mode": "chat",
            "input_cost_per_token": input,
            "output_cost_per_token": 4.0 * input,
        })
    }

    fn read_json(entries: Value) -> FoundPrices {
        read(entries.as_object().unwrap())
    }

    #[test]
    fn the_makers_plain_entry_comes_before_hosts_and_dated_ones() {
        let found = read_json(json!({
            "azure/eu/gpt-4o": entry("azure", 3e-6),
            "gpt-4o-2024-05-13": entry("openai", 5e-6),
            "gpt-4o": entry("openai", 2.5e-6),
        }));

        let expected = Price {
            model: "gpt-4o".into(),
            input_per_million: 2.5,
            cached_input_per_million: None,
            cache_write_per_million: None,
            output_per_million: 10.0,
        };
        assert_eq!(found.prices, [expected]);
    }

    #[test]
    fn a_model_that_only_hosts_sell_has_a_price_only_if_they_agree() {
        let at_two_hosts = |other_price| {
            read_json(json!({
                "groq/llama-3.3-70b": entry("groq", 1e-6),
                "cerebras/llama-3.3-70b": entry("cerebras", other_price),
            }))
        };

        assert_eq!(at_two_hosts(1e-6).prices.len(), 1);
        assert_eq!(at_two_hosts(2e-6).prices, []);
        assert_eq!(at_two_hosts(2e-6).disputed, 1);
    }

    #[test]
    fn an_entry_that_gives_no_price_for_text_is_passed_over() {
        let found = read_json(json!({
            "ollama/llama3": entry("ollama", 0.0),
            "claude-latest": {"alias_of": "claude-sonnet-4-6"},
            "dall-e-3": {"mode": "image_generation", "input_cost_per_token": 1e-6},
            "notes": "prices change",
        }));

        assert_eq!(found.prices, []);
    }

    #[test]
    fn a_cache_price_of_nothing_is_unknown() {
        let mut gpt = entry("openai", 2.5e-6);
        gpt["cache_read_input_token_cost"] = json!(1.25e-6);
        gpt["cache_creation_input_token_cost"] = json!(0.0);

        let found = read_json(json!({"gpt-4o": gpt}));

        assert_eq!(found.prices[0].cached_input_per_million, Some(1.25));
        assert_eq!(found.prices[0].cache_write_per_million, None);
    }
}
