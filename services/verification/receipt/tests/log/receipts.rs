//! Verifying one receipt, with its envelope and its checkpoint.

use muster_receipt::{Checkpoint, Envelope, Error, Key, Keys, tree::Hash};
use serde_json::json;

use crate::fixture::{Log, ORIGIN, envelope, key_of, keys, other_signer, signer};

#[test]
fn a_genuine_receipt_gives_its_statement() {
    let statement = Log::of(&["a", "b", "c"])
        .receipt(1)
        .verify(&keys())
        .unwrap();

    assert_eq!(statement["predicate"]["receipt_id"], "b");
}

#[test]
fn a_retired_key_still_verifies_its_part_of_the_log() {
    let log = Log::of(&["a", "b"]);
    let retired = Key {
        end_index: Some(1),
        ..key_of(&signer())
    };
    let keys = Keys {
        current: key_of(&other_signer()),
        retired_keys: vec![retired],
    };

    assert!(log.receipt(0).verify(&keys).is_ok());
    assert!(matches!(
        log.receipt(1).verify(&keys),
        Err(Error::OutOfRange(1))
    ));
}

#[test]
fn a_compromised_key_verifies_nothing() {
    let mut keys = keys();
    keys.current.compromised = true;

    let result = Log::of(&["a"]).receipt(0).verify(&keys);

    assert!(matches!(result, Err(Error::Compromised)));
}

#[test]
fn a_proof_holds_only_for_its_own_leaf() {
    let mut receipt = Log::of(&["a", "b"]).receipt(0);
    receipt.leaf_index = 1;

    assert!(matches!(receipt.verify(&keys()), Err(Error::NotIncluded)));
}

#[test]
fn a_signature_covers_the_payload() {
    let mut changed = envelope(b"FAIL");
    changed.payload = envelope(b"PASS").payload;

    assert!(matches!(
        changed.open(&keys().current),
        Err(Error::Signature(_))
    ));
}

#[test]
fn a_signature_covers_the_type_of_the_payload() {
    let mut changed = envelope(b"PASS");
    changed.payload_type = "text/plain".into();

    assert!(matches!(
        changed.open(&keys().current),
        Err(Error::Signature(_))
    ));
}

#[test]
fn an_envelope_opens_in_either_alphabet_with_or_without_padding() {
    // In standard base64 this is `+/+/+w==`.
    let payload = [0xfb, 0xff, 0xbf, 0xfb];
    let spellings: [fn(&str) -> String; 3] = [
        |text| text.replace('+', "-").replace('/', "_"),
        |text| text.replace('+', "-").replace('/', "_").replace('=', ""),
        |text| text.replace('=', ""),
    ];

    for respell in spellings {
        let mut respelt = envelope(&payload);
        respelt.payload = respell(&respelt.payload);
        respelt.signatures[0].sig = respell(&respelt.signatures[0].sig);

        assert_eq!(respelt.open(&keys().current).unwrap(), payload);
    }
}

#[test]
fn an_envelope_with_no_key_id_opens_with_the_key_that_signed_it_alone() {
    let signed = envelope(b"PASS");
    let sig = &signed.signatures[0].sig;
    let signatures = [
        json!({"sig": sig}),
        json!({"sig": sig, "keyid": ""}),
        json!({"sig": sig, "keyid": null}),
    ];

    for signature in signatures {
        let json = json!({
            "payloadType": signed.payload_type,
            "payload": signed.payload,
            "signatures": [signature],
        });
        let unnamed: Envelope = serde_json::from_value(json).unwrap();

        assert_eq!(unnamed.open(&keys().current).unwrap(), b"PASS");
        assert!(unnamed.open(&key_of(&other_signer())).is_err());
    }
}

#[test]
fn a_checkpoint_says_what_was_signed() {
    let root = Hash([7; 32]);
    let note = signer().sign_checkpoint(3, root).unwrap();

    let checkpoint = Checkpoint::open(&note, &keys().current).unwrap();

    assert_eq!(
        checkpoint,
        Checkpoint {
            origin: ORIGIN.into(),
            size: 3,
            root
        }
    );
}

#[test]
fn a_checkpoint_is_not_opened_with_another_key() {
    let result = Checkpoint::open(&Log::of(&["a"]).checkpoint(), &key_of(&other_signer()));

    assert!(matches!(result, Err(Error::Signature(_))));
}

#[test]
fn a_key_is_trusted_only_for_its_own_log() {
    let key = Key {
        origin: Some("another/log".into()),
        ..keys().current
    };

    let result = Checkpoint::open(&Log::of(&["a"]).checkpoint(), &key);

    assert!(matches!(result, Err(Error::Signature(_))));
}
