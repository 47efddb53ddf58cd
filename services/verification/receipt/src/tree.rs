//! The Merkle tree. With each leaf the log stores the hashes of the subtrees that it completes, lowest first.

use std::{cell::RefCell, collections::BTreeMap};

pub use tlog_tiles::{EMPTY_HASH as EMPTY_ROOT, Hash};
use tlog_tiles::{HashReader, tlog};

use crate::{Checkpoint, Error, Result};

/// The stored hashes of some leaves, by index. Each method says which leaves it needs.
#[derive(Default)]
pub struct Rows(pub BTreeMap<u64, Vec<Hash>>);

#[derive(Clone, Copy)]
pub enum Proof {
    Inclusion { leaf: u64, size: u64 },
    Consistency { from: u64, to: u64 },
}

impl Proof {
    /// The leaves whose rows it is made from.
    pub fn needs(self) -> Vec<u64> {
        let asked = Asked::default();
        let _ = self.make(&asked);
        asked.0.into_inner()
    }

    pub fn from_rows(self, rows: &Rows) -> Result<Vec<Hash>> {
        self.make(rows)
            .map_err(|_| Error::Malformed("the stored tree"))
    }

    fn make(self, reader: &impl HashReader) -> std::result::Result<Vec<Hash>, tlog::Error> {
        match self {
            Proof::Inclusion { leaf, size } => tlog::prove_record(size, leaf, reader),
            // Every tree begins with the empty one.
            Proof::Consistency { from: 0, .. } => Ok(Vec::new()),
            Proof::Consistency { from, to } => tlog::prove_tree(to, from, reader),
        }
    }
}

impl Rows {
    /// The leaves whose rows it takes to append to a tree of `size`: the last of each of its complete subtrees.
    pub fn frontier(size: u64) -> Vec<u64> {
        (0..u64::BITS)
            .filter(|bit| size >> bit & 1 == 1)
            .map(|bit| (size >> bit << bit) - 1)
            .collect()
    }

    /// Appends to a tree of `size` whose frontier is here, and keeps only the new frontier. Returns the new leaf's
    /// stored hashes, and the new root.
    pub fn append(&mut self, size: u64, payload: &[u8]) -> Result<(Vec<Hash>, Hash)> {
        let stored = tlog::stored_hashes(size, payload, self)
            .map_err(|_| Error::Malformed("the stored tree"))?;
        self.0.insert(size, stored.clone());
        let frontier = Self::frontier(size + 1);
        self.0.retain(|leaf, _| frontier.contains(leaf));
        Ok((stored, self.root(size + 1)?))
    }

    /// The root of a tree of `size` whose frontier is here.
    pub fn root(&self, size: u64) -> Result<Hash> {
        tlog::tree_hash(size, self).map_err(|_| Error::Malformed("the stored tree"))
    }
}

/// The leaf with which a hash is stored, and its place in that leaf's row.
fn locate(stored_index: u64) -> (u64, usize) {
    let (level, n) = tlog::split_stored_hash_index(stored_index);
    (((n + 1) << level) - 1, level.into())
}

impl HashReader for Rows {
    fn read_hashes(&self, indexes: &[u64]) -> std::result::Result<Vec<Hash>, tlog::Error> {
        let read = |(leaf, level): (u64, usize)| self.0.get(&leaf)?.get(level).copied();
        indexes
            .iter()
            .map(|index| read(locate(*index)).ok_or(tlog::Error::MalformedHash))
            .collect()
    }
}

/// Notes what is read, so that a database can be asked for all of it at once.
#[derive(Default)]
struct Asked(RefCell<Vec<u64>>);

impl HashReader for Asked {
    fn read_hashes(&self, indexes: &[u64]) -> std::result::Result<Vec<Hash>, tlog::Error> {
        self.0
            .borrow_mut()
            .extend(indexes.iter().map(|index| locate(*index).0));
        Ok(vec![Hash::default(); indexes.len()])
    }
}

pub fn includes(tree: &Checkpoint, leaf: u64, payload: &[u8], proof: &[Hash]) -> bool {
    tlog::check_record(
        &proof.to_vec(),
        tree.size,
        tree.root,
        leaf,
        tlog::record_hash(payload),
    )
    .is_ok()
}

/// Whether `earlier` is the start of `later`.
pub fn extends(later: &Checkpoint, earlier: &Checkpoint, proof: &[Hash]) -> bool {
    match earlier.size {
        0 => earlier.root == EMPTY_ROOT,
        size => {
            tlog::check_tree(&proof.to_vec(), later.size, later.root, size, earlier.root).is_ok()
        }
    }
}
