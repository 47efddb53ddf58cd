//! An agent's items as replies show them, and the tags that items get on adoption. No I/O.

use std::collections::BTreeMap;

use muster_proto::{
    ingest::v1::{Item, ItemStatus},
    rules::v1::{ItemAction, ItemsUpdate},
    time::timestamp,
};
use muster_rulebook::{Ledger, ledger::Adoption};

use crate::catalog::store::TagsByItem;

/// The items that the agent uses now.
pub fn adopted_items(ledger: &Ledger) -> Vec<Item> {
    ledger
        .adopted()
        .iter()
        .map(|(item_id, adoption)| adopted_item(item_id, adoption))
        .collect()
}

fn adopted_item(item_id: &str, adoption: &Adoption) -> Item {
    Item {
        item_id: item_id.into(),
        status: ItemStatus::Adopted.into(),
        tags: adoption.tags.clone(),
        reason: None,
        since: Some(timestamp(adoption.since)),
        removal_confirmed: adoption.removal_confirmed,
    }
}

/// Completes stored items with what only the ledger knows of their adoption.
pub fn add_adoption_details(items: &mut [Item], ledger: &Ledger) {
    for item in items {
        if let Some(adoption) = ledger.adopted().get(&item.item_id) {
            *item = Item {
                reason: item.reason.take(),
                ..adopted_item(&item.item_id, adoption)
            };
        }
    }
}

pub fn adopts_without_tags(update: &ItemsUpdate) -> bool {
    let adopts = matches!(update.action(), ItemAction::Adopt | ItemAction::Unspecified);
    adopts && update.tags.is_empty()
}

/// Gives the catalog's tags to the items that `update` adopts anew.
///
/// A history must stand without the catalog, so the tags go into it. An update has one set of tags
/// for all its items, so the result has an update for each set.
pub fn split_by_catalog_tags(
    update: &ItemsUpdate,
    catalog: &TagsByItem,
    ledger: &Ledger,
) -> Vec<ItemsUpdate> {
    let mut items_by_tags: BTreeMap<Vec<String>, Vec<String>> = BTreeMap::new();
    for item_id in &update.item_ids {
        let tags = match catalog.get(item_id) {
            Some(tags) if !ledger.adopted().contains_key(item_id) => tags.clone(),
            _ => Vec::new(),
        };
        items_by_tags.entry(tags).or_default().push(item_id.clone());
    }

    items_by_tags
        .into_iter()
        .map(|(tags, item_ids)| ItemsUpdate {
            item_ids,
            tags,
            ..update.clone()
        })
        .collect()
}
