//! Auditing a whole log.

use muster_receipt::{Audit, Earlier, Error, Key, Keys, Result};

use crate::fixture::{Log, key_of, keys, other_signer, signer};

fn audit(log: &Log, keys: Keys, earlier: Option<&str>) -> Result<Earlier> {
    let mut audit = Audit::new(keys, earlier)?;
    for entry in &log.entries {
        audit.add(entry)?;
    }
    audit.finish()
}

#[track_caller]
fn assert_second_row_is_wrong(log: &Log, problem: &str) {
    let error = audit(log, keys(), None).unwrap_err();

    assert_eq!(
        error.to_string(),
        format!("row 1 of the log is wrong: {problem}")
    );
}

#[test]
fn a_log_that_has_only_grown_is_consistent() {
    let earlier = Log::of(&["a", "b"]).checkpoint();

    let result = audit(&Log::of(&["a", "b", "c"]), keys(), Some(&earlier));

    assert_eq!(result.unwrap(), Earlier::Consistent);
}

#[test]
fn a_rewritten_or_shortened_log_is_inconsistent() {
    let earlier = Log::of(&["a", "b"]).checkpoint();

    for log in [Log::of(&["a", "x"]), Log::of(&["a"])] {
        let result = audit(&log, keys(), Some(&earlier));
        assert!(matches!(result, Err(Error::Inconsistent(_))), "{result:?}");
    }
}

#[test]
fn a_log_that_continues_under_a_new_origin_is_restored() {
    let earlier = Log::of(&["a", "b", "c"]).checkpoint();
    let retired = Key {
        end_index: Some(1),
        ..key_of(&signer())
    };
    let current = Key {
        origin: Some("muster.test/restored".into()),
        first_index: 1,
        ..key_of(&other_signer())
    };
    let keys = Keys {
        current,
        retired_keys: vec![retired],
    };

    let result = audit(&Log::of(&["a"]), keys, Some(&earlier));

    assert_eq!(result.unwrap(), Earlier::Restored { at: 1, lost: 2 });
}

#[test]
fn a_missing_row_is_found() {
    let mut log = Log::of(&["a", "b", "c"]);
    log.entries.remove(1);

    assert_second_row_is_wrong(&log, "it is missing");
}

#[test]
fn wrong_stored_hashes_are_found() {
    let mut log = Log::of(&["a", "b"]);
    log.entries[1].tree_hashes.reverse();

    assert_second_row_is_wrong(&log, "its stored hashes are not those of the receipts");
}

#[test]
fn the_checkpoint_of_another_tree_is_found() {
    let mut log = Log::of(&["a", "b"]);
    log.entries[1].checkpoint = Log::of(&["a", "x"]).checkpoint();

    assert_second_row_is_wrong(&log, "its checkpoint is not that of the receipts");
}

#[test]
fn a_receipt_under_another_id_is_found() {
    let mut log = Log::of(&["a", "b"]);
    log.entries[1].receipt_id = "x".into();

    assert_second_row_is_wrong(&log, "it is filed under another id than it holds");
}

#[test]
fn a_receipt_that_skips_its_predecessor_is_found() {
    let mut log = Log::of(&["a"]);
    log.append("b", None);

    assert_second_row_is_wrong(&log, "it does not name its task's receipt before it");
}
