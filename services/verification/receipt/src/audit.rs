//! Rebuilds a whole log from its payloads, and checks all that is stored with them against that.

use std::collections::HashMap;

use serde::Deserialize;

use crate::{
    checkpoint::Checkpoint,
    encoding::decode_hashes,
    envelope::Envelope,
    error::{Error, Result},
    keys::{Key, Keys},
    statement::Statement,
    tree::{EMPTY_ROOT, Hash, Rows},
};

/// A row of `GET /log/entries`.
#[derive(Clone, Debug, Deserialize)]
pub struct Entry {
    pub leaf_index: u64,
    pub receipt_id: String,
    pub task_id: String,
    pub envelope: Envelope,
    /// The hashes of the subtrees that this leaf completes, in base64.
    pub tree_hashes: Vec<String>,
    /// The signed note of the tree that ends with this leaf.
    pub checkpoint: String,
}

/// How the log relates to the checkpoint that was saved earlier.
#[derive(Debug, PartialEq)]
pub enum Earlier {
    NotGiven,
    /// The log begins with the tree of that checkpoint.
    Consistent,
    /// The log openly continues under a new origin from leaf `at`, and so lacks the last `lost`
    /// receipts of that checkpoint.
    Restored {
        at: u64,
        lost: u64,
    },
}

/// An audit in progress, which is given the log's entries in order.
pub struct Audit {
    keys: Keys,
    /// The checkpoint that was saved earlier.
    earlier: Option<Checkpoint>,
    frontier: Rows,
    size: u64,
    root: Hash,
    /// The rebuilt root at the size of `earlier`, once the audit has come that far.
    root_at_earlier: Option<Hash>,
    /// The id of each task's last receipt, which its next one must name.
    last_receipts: HashMap<String, String>,
}

impl Audit {
    /// Starts an audit. `earlier` is the note of a checkpoint that the log should begin with.
    pub fn new(keys: Keys, earlier: Option<&str>) -> Result<Self> {
        let earlier = match earlier {
            Some(note) => Some(keys.try_each(|key| Checkpoint::open(note, key))?),
            None => None,
        };

        let mut audit = Audit {
            keys,
            earlier,
            frontier: Rows::default(),
            size: 0,
            root: EMPTY_ROOT,
            root_at_earlier: None,
            last_receipts: HashMap::new(),
        };
        audit.remember_root_if_at_earlier();
        Ok(audit)
    }

    /// The size and root of what has been read.
    pub fn tree(&self) -> (u64, Hash) {
        (self.size, self.root)
    }

    /// Checks the next entry, and adds it to the rebuilt tree.
    pub fn add(&mut self, entry: &Entry) -> Result<()> {
        if entry.leaf_index != self.size {
            return Err(self.row_error("it is missing"));
        }

        let key = self.key_for_next_row()?;
        let payload = entry
            .envelope
            .open(key)
            .map_err(|error| self.row_error(error))?;

        let (hashes, root) = self.frontier.append(self.size, &payload)?;
        self.check_stored_hashes(entry, &hashes)?;
        self.check_checkpoint(entry, root)?;

        let statement = Statement::parse(&payload).map_err(|error| self.row_error(error))?;
        self.check_ids(entry, &statement)?;
        self.link_to_previous_receipt(entry, &statement)?;

        self.size += 1;
        self.root = root;
        self.remember_root_if_at_earlier();
        Ok(())
    }

    /// Compares the rebuilt log with the earlier checkpoint. Call it after the last entry.
    pub fn finish(&self) -> Result<Earlier> {
        if self.keys.current.first_index > self.size {
            return Err(self.row_error("it is missing"));
        }
        let Some(earlier) = &self.earlier else {
            return Ok(Earlier::NotGiven);
        };

        if self.root_at_earlier == Some(earlier.root) {
            return Ok(Earlier::Consistent);
        }
        if let Some(at) = self.end_of_origin(&earlier.origin)
            && at < earlier.size
        {
            let lost = earlier.size - at;
            return Ok(Earlier::Restored { at, lost });
        }

        Err(Error::Inconsistent(match self.root_at_earlier {
            Some(_) => "the receipts that it covered have been changed",
            None => "the log is now shorter",
        }))
    }

    fn key_for_next_row(&self) -> Result<&Key> {
        self.keys
            .all()
            .find(|key| key.signs(self.size))
            .ok_or_else(|| self.row_error("no key signs this part of the log"))
    }

    fn check_stored_hashes(&self, entry: &Entry, rebuilt: &[Hash]) -> Result<()> {
        let stored = decode_hashes(&entry.tree_hashes, "a stored hash")
            .map_err(|error| self.row_error(error))?;

        if stored != rebuilt {
            return Err(self.row_error("its stored hashes are not those of the receipts"));
        }
        Ok(())
    }

    fn check_checkpoint(&self, entry: &Entry, rebuilt_root: Hash) -> Result<()> {
        let checkpoint = Checkpoint::open(&entry.checkpoint, self.key_for_next_row()?)
            .map_err(|error| self.row_error(error))?;

        if checkpoint.size != self.size + 1 || checkpoint.root != rebuilt_root {
            return Err(self.row_error("its checkpoint is not that of the receipts"));
        }
        Ok(())
    }

    fn check_ids(&self, entry: &Entry, statement: &Statement) -> Result<()> {
        let ids_agree = statement.receipt_id() == Some(entry.receipt_id.as_str())
            && statement.task_id() == Some(entry.task_id.as_str());

        if !ids_agree {
            return Err(self.row_error("it is filed under another id than it holds"));
        }
        Ok(())
    }

    /// Makes the entry its task's last receipt, and checks that it names the one before.
    fn link_to_previous_receipt(&mut self, entry: &Entry, statement: &Statement) -> Result<()> {
        let previous = self
            .last_receipts
            .insert(entry.task_id.clone(), entry.receipt_id.clone());

        if statement.previous_receipt_id() != previous.as_deref() {
            return Err(self.row_error("it does not name its task's receipt before it"));
        }
        Ok(())
    }

    fn remember_root_if_at_earlier(&mut self) {
        if let Some(earlier) = &self.earlier
            && earlier.size == self.size
        {
            self.root_at_earlier = Some(self.root);
        }
    }

    /// The size at which the log stopped going by this name, if it has.
    fn end_of_origin(&self, origin: &str) -> Option<u64> {
        let keys = self.keys.all().filter(|key| key.is_for_origin(origin));
        keys.last()?.end_index
    }

    /// An error about the row that is due next.
    fn row_error(&self, problem: impl ToString) -> Error {
        Error::Row(self.size, problem.to_string())
    }
}
