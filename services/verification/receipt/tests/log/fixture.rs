//! A small log, built as the verification service builds its own.

use base64::{Engine, prelude::BASE64_STANDARD};
use muster_receipt::{
    Entry, Envelope, Key, Keys, PAYLOAD_TYPE, PREDICATE_TYPE, Receipt, STATEMENT_TYPE, Signature,
    Signer,
    tree::{Hash, Proof, Rows},
};
use serde_json::json;

pub const ORIGIN: &str = "muster.test/log";

pub fn signer() -> Signer {
    Signer::new([1; 32], ORIGIN)
}

/// Another key that signs under the same name.
pub fn other_signer() -> Signer {
    Signer::new([2; 32], ORIGIN)
}

pub fn key_of(signer: &Signer) -> Key {
    Key {
        public_key: BASE64_STANDARD.encode(signer.public_key()),
        origin: Some(ORIGIN.into()),
        ..Key::default()
    }
}

pub fn keys() -> Keys {
    Keys {
        current: key_of(&signer()),
        retired_keys: Vec::new(),
    }
}

pub fn envelope(payload: &[u8]) -> Envelope {
    let signer = signer();
    let signature = Signature {
        keyid: Key::id_of(&signer.public_key()),
        sig: BASE64_STANDARD.encode(signer.sign_payload(payload)),
    };

    Envelope {
        payload_type: PAYLOAD_TYPE.into(),
        payload: BASE64_STANDARD.encode(payload),
        signatures: vec![signature],
    }
}

/// A log whose receipts are all of one task.
#[derive(Default)]
pub struct Log {
    pub entries: Vec<Entry>,
    frontier: Rows,
    all_rows: Rows,
}

impl Log {
    /// A log in which each receipt names the one before.
    pub fn of(receipt_ids: &[&str]) -> Self {
        let mut log = Log::default();
        let mut previous = None;
        for &id in receipt_ids {
            log.append(id, previous);
            previous = Some(id);
        }
        log
    }

    pub fn append(&mut self, receipt_id: &str, previous_receipt_id: Option<&str>) {
        let statement = json!({
            "_type": STATEMENT_TYPE,
            "predicateType": PREDICATE_TYPE,
            "predicate": {
                "receipt_id": receipt_id,
                "previous_receipt_id": previous_receipt_id,
                "task": {"id": "task"},
            },
        });
        let payload = statement.to_string().into_bytes();

        let leaf_index = self.size();
        let (row, root) = self.frontier.append(leaf_index, &payload).unwrap();

        self.entries.push(Entry {
            leaf_index,
            receipt_id: receipt_id.into(),
            task_id: "task".into(),
            envelope: envelope(&payload),
            tree_hashes: in_base64(&row),
            checkpoint: signer().sign_checkpoint(leaf_index + 1, root).unwrap(),
        });
        self.all_rows.0.insert(leaf_index, row);
    }

    /// The note of the whole log's checkpoint.
    pub fn checkpoint(&self) -> String {
        self.entries.last().unwrap().checkpoint.clone()
    }

    pub fn receipt(&self, leaf: u64) -> Receipt {
        let size = self.size();
        let proof = Proof::Inclusion { leaf, size }.from_rows(&self.all_rows);

        Receipt {
            envelope: self.entries[leaf as usize].envelope.clone(),
            leaf_index: leaf,
            tree_size: size,
            inclusion_proof: in_base64(&proof.unwrap()),
            checkpoint: self.checkpoint(),
        }
    }

    fn size(&self) -> u64 {
        self.entries.len() as u64
    }
}

fn in_base64(hashes: &[Hash]) -> Vec<String> {
    hashes.iter().map(Hash::to_string).collect()
}
