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
        observes: adoption.observes.clone(),
        observed_only: adoption.observed_only,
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

#[cfg(test)]
mod tests {
    use muster_proto::rules::v1::Event;

    use super::*;

    fn strings(texts: &[&str]) -> Vec<String> {
        texts.iter().map(|text| text.to_string()).collect()
    }

    fn adopt(item_ids: &[&str], tags: &[&str]) -> ItemsUpdate {
        ItemsUpdate {
            item_ids: strings(item_ids),
            tags: strings(tags),
            reason: Some("worth a try".into()),
            ..ItemsUpdate::default()
        }
    }

    fn ledger_after(update: ItemsUpdate) -> Ledger {
        let event = Event {
            items: Some(update),
            ..Event::default()
        };
        let mut ledger = Ledger::default();
        ledger.record(&(&event).into());
        ledger
    }

    fn catalog() -> TagsByItem {
        TagsByItem::from([
            ("crm".into(), strings(&["sales"])),
            ("dialer".into(), strings(&["sales"])),
            ("linter".into(), strings(&["testing"])),
        ])
    }

    #[test]
    fn items_with_the_same_catalog_tags_share_an_update() {
        let update = adopt(&["crm", "linter", "homemade", "dialer"], &[]);

        let updates = split_by_catalog_tags(&update, &catalog(), &Ledger::default());

        let expected = [
            adopt(&["homemade"], &[]),
            adopt(&["crm", "dialer"], &["sales"]),
            adopt(&["linter"], &["testing"]),
        ];
        assert_eq!(updates, expected);
    }

    #[test]
    fn an_item_that_is_adopted_already_gets_no_catalog_tags() {
        let ledger = ledger_after(adopt(&["crm"], &["own"]));
        let again = adopt(&["crm"], &[]);

        assert_eq!(split_by_catalog_tags(&again, &catalog(), &ledger), [again]);
    }

    #[test]
    fn a_stored_item_gains_its_tags_and_keeps_its_reason() {
        let ledger = ledger_after(adopt(&["crm"], &["own"]));
        let mut items = [Item {
            item_id: "crm".into(),
            reason: Some("asked for".into()),
            ..Item::default()
        }];

        add_adoption_details(&mut items, &ledger);

        assert_eq!(items[0].tags, ["own"]);
        assert_eq!(items[0].reason(), "asked for");
    }
}
