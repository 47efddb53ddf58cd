//! Rebuilds a whole log from its payloads, and holds everything that is stored with them to the result.

use std::collections::HashMap;

use serde::Deserialize;

use crate::{
    Checkpoint, Envelope, Error, Keys, Result, hashes, receipt,
    tree::{EMPTY_ROOT, Hash, Rows},
};

/// A row of `GET /log/entries`.
#[derive(Clone, Debug, Deserialize)]
pub struct Entry {
    pub leaf_index: u64,
    pub receipt_id: String,
    pub task_id: String,
    pub envelope: Envelope,
    pub tree_hashes: Vec<String>,
    pub checkpoint: String,
}

/// How the log relates to the checkpoint that was saved earlier.
#[derive(Debug, PartialEq)]
pub enum Earlier {
    NotGiven,
    Consistent,
    /// The log openly continues under a new origin from `at`, and so lacks the later receipts of that checkpoint.
    Restored {
        at: u64,
        lost: u64,
    },
}

pub struct Audit {
    keys: Keys,
    earlier: Option<Checkpoint>,
    rows: Rows,
    size: u64,
    root: Hash,
    root_at_earlier: Option<Hash>,
    /// Each task's last receipt, which its next must name.
    last_receipts: HashMap<String, String>,
}

impl Audit {
    pub fn new(keys: Keys, earlier: Option<&str>) -> Result<Self> {
        let open = |note| {
            keys.all()
                .map(|key| Checkpoint::open(note, key))
                .reduce(Result::or)
        };
        let earlier = earlier.and_then(open).transpose()?;
        let root_at_earlier = earlier
            .as_ref()
            .filter(|earlier| earlier.size == 0)
            .map(|_| EMPTY_ROOT);
        Ok(Audit {
            keys,
            earlier,
            rows: Rows::default(),
            size: 0,
            root: EMPTY_ROOT,
            root_at_earlier,
            last_receipts: HashMap::new(),
        })
    }

    /// The size and root of what has been read.
    pub fn tree(&self) -> (u64, Hash) {
        (self.size, self.root)
    }

    /// Takes the next row.
    pub fn add(&mut self, entry: &Entry) -> Result<()> {
        let index = self.size;
        let wrong = |problem: &str| Error::Row(index, problem.into());
        let within = |error: Error| Error::Row(index, error.to_string());
        if entry.leaf_index != index {
            return Err(wrong("it is missing"));
        }
        let key = self
            .keys
            .all()
            .find(|key| key.signs(index))
            .ok_or_else(|| wrong("no key signs this part of the log"))?;
        let payload = entry.envelope.open(key).map_err(within)?;
        let (stored, root) = self.rows.append(index, &payload)?;
        if hashes(&entry.tree_hashes, "a stored hash").map_err(within)? != stored {
            return Err(wrong("its stored hashes are not those of the receipts"));
        }
        let checkpoint = Checkpoint::open(&entry.checkpoint, key).map_err(within)?;
        if (checkpoint.size, checkpoint.root) != (index + 1, root) {
            return Err(wrong("its checkpoint is not that of the receipts"));
        }
        let said = &receipt::statement(&payload).map_err(within)?["predicate"];
        if said["receipt_id"] != entry.receipt_id || said["task"]["id"] != entry.task_id {
            return Err(wrong("it is filed under another id than it holds"));
        }
        let previous = self
            .last_receipts
            .insert(entry.task_id.clone(), entry.receipt_id.clone());
        if said["previous_receipt_id"].as_str() != previous.as_deref() {
            return Err(wrong("it does not name its task's receipt before it"));
        }
        (self.size, self.root) = (index + 1, root);
        if self
            .earlier
            .as_ref()
            .is_some_and(|earlier| earlier.size == self.size)
        {
            self.root_at_earlier = Some(root);
        }
        Ok(())
    }

    /// Call it after the last row.
    pub fn finish(&self) -> Result<Earlier> {
        if self.keys.current.first_index > self.size {
            return Err(Error::Row(self.size, "it is missing".into()));
        }
        let Some(earlier) = &self.earlier else {
            return Ok(Earlier::NotGiven);
        };
        let is_its_origin = |origin: &Option<String>| {
            origin
                .as_ref()
                .is_none_or(|origin| *origin == earlier.origin)
        };
        let origin_ended = self
            .keys
            .all()
            .filter(|key| is_its_origin(&key.origin))
            .last()
            .and_then(|key| key.end_index);
        match (self.root_at_earlier, origin_ended) {
            (Some(root), _) if root == earlier.root => Ok(Earlier::Consistent),
            (_, Some(at)) if at < earlier.size => Ok(Earlier::Restored {
                at,
                lost: earlier.size - at,
            }),
            (Some(_), _) => Err(Error::Inconsistent(
                "the receipts that it covered have been changed",
            )),
            (None, _) => Err(Error::Inconsistent("the log is now shorter")),
        }
    }
}
