//! The Merkle tree.
//!
//! With each leaf the log stores a row: the hashes of the subtrees that the leaf completes, lowest
//! first.

use std::{cell::RefCell, collections::BTreeMap};

pub use tlog_tiles::{EMPTY_HASH as EMPTY_ROOT, Hash};
use tlog_tiles::{HashReader, tlog};

use crate::{
    checkpoint::Checkpoint,
    error::{Error, Result},
};

const MALFORMED: Error = Error::Malformed("the stored tree");

type TlogResult<T> = std::result::Result<T, tlog::Error>;

/// The rows of some leaves, by index. Each method says which leaves it needs.
#[derive(Default)]
pub struct Rows(pub BTreeMap<u64, Vec<Hash>>);

impl Rows {
    /// The leaves whose rows it takes to append to a tree of `size`: the last leaf of each of its
    /// complete subtrees.
    pub fn frontier(size: u64) -> Vec<u64> {
        let mut leaves = Vec::new();

        // Each bit that is set in the size stands for one complete subtree of that height.
        for height in 0..u64::BITS {
            let subtrees = size >> height;
            if subtrees & 1 == 1 {
                leaves.push((subtrees << height) - 1);
            }
        }
        leaves
    }

    /// Appends to a tree of `size` whose frontier is here, and keeps only the new frontier.
    ///
    /// Returns the new leaf's row and the new root.
    pub fn append(&mut self, size: u64, payload: &[u8]) -> Result<(Vec<Hash>, Hash)> {
        let row = tlog::stored_hashes(size, payload, self).map_err(|_| MALFORMED)?;
        self.0.insert(size, row.clone());

        let frontier = Self::frontier(size + 1);
        self.0.retain(|leaf, _| frontier.contains(leaf));

        Ok((row, self.root(size + 1)?))
    }

    /// The root of a tree of `size` whose frontier is here.
    pub fn root(&self, size: u64) -> Result<Hash> {
        tlog::tree_hash(size, self).map_err(|_| MALFORMED)
    }

    fn hash_at(&self, location: Location) -> Option<Hash> {
        self.0.get(&location.leaf)?.get(location.level).copied()
    }
}

impl HashReader for Rows {
    fn read_hashes(&self, indexes: &[u64]) -> TlogResult<Vec<Hash>> {
        indexes
            .iter()
            .map(|index| self.hash_at(Location::of(*index)))
            .map(|hash| hash.ok_or(tlog::Error::MalformedHash))
            .collect()
    }
}

/// Where a hash is stored.
struct Location {
    /// The leaf in whose row the hash is.
    leaf: u64,
    /// The hash's place in that row, which is the height of its subtree.
    level: usize,
}

impl Location {
    /// Locates the hash that `tlog` numbers `stored_index`.
    fn of(stored_index: u64) -> Self {
        let (level, index_in_level) = tlog::split_stored_hash_index(stored_index);

        Location {
            leaf: ((index_in_level + 1) << level) - 1,
            level: level.into(),
        }
    }
}

/// A proof that can be made from the log's rows.
#[derive(Clone, Copy)]
pub enum Proof {
    /// The tree of `size` holds this leaf.
    Inclusion { leaf: u64, size: u64 },
    /// The tree of size `to` begins with that of size `from`.
    Consistency { from: u64, to: u64 },
}

impl Proof {
    /// The leaves whose rows the proof is made from.
    pub fn needs(self) -> Vec<u64> {
        let recorder = ReadRecorder::default();

        // Only the reads matter here. A proof that cannot be made fails again in `from_rows`.
        let _ = self.build(&recorder);
        recorder.leaves.into_inner()
    }

    /// Makes the proof from the rows that [`Proof::needs`] names.
    pub fn from_rows(self, rows: &Rows) -> Result<Vec<Hash>> {
        self.build(rows).map_err(|_| MALFORMED)
    }

    fn build(self, reader: &impl HashReader) -> TlogResult<Vec<Hash>> {
        match self {
            Proof::Inclusion { leaf, size } => tlog::prove_record(size, leaf, reader),
            // Every tree begins with the empty one.
            Proof::Consistency { from: 0, .. } => Ok(Vec::new()),
            Proof::Consistency { from, to } => tlog::prove_tree(to, from, reader),
        }
    }
}

/// Records which rows are read, so that a database can be asked for all of them at once.
#[derive(Default)]
struct ReadRecorder {
    leaves: RefCell<Vec<u64>>,
}

impl HashReader for ReadRecorder {
    fn read_hashes(&self, indexes: &[u64]) -> TlogResult<Vec<Hash>> {
        let leaves = indexes.iter().map(|index| Location::of(*index).leaf);
        self.leaves.borrow_mut().extend(leaves);

        Ok(vec![Hash::default(); indexes.len()])
    }
}

/// Whether `proof` shows that `payload` is this leaf of the tree.
pub fn includes(tree: &Checkpoint, leaf: u64, payload: &[u8], proof: &[Hash]) -> bool {
    let leaf_hash = tlog::record_hash(payload);
    tlog::check_record(&proof.to_vec(), tree.size, tree.root, leaf, leaf_hash).is_ok()
}

/// Whether `proof` shows that `earlier` is the start of `later`.
pub fn extends(later: &Checkpoint, earlier: &Checkpoint, proof: &[Hash]) -> bool {
    if earlier.size == 0 {
        return earlier.root == EMPTY_ROOT;
    }

    let proof = proof.to_vec();
    tlog::check_tree(&proof, later.size, later.root, earlier.size, earlier.root).is_ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_frontier_is_the_last_leaf_of_each_complete_subtree() {
        assert!(Rows::frontier(0).is_empty());
        assert_eq!(Rows::frontier(7), [6, 5, 3]);
        assert_eq!(Rows::frontier(8), [7]);
    }

    #[test]
    fn appending_keeps_only_the_frontier() {
        let mut rows = Rows::default();
        for size in 0..6 {
            rows.append(size, b"leaf").unwrap();
        }

        let kept: Vec<_> = rows.0.into_keys().collect();

        assert_eq!(kept, [3, 5]);
    }

    #[test]
    fn a_proof_fails_without_its_rows() {
        let proof = Proof::Inclusion { leaf: 0, size: 2 };

        assert_eq!(proof.needs(), [1]);
        assert!(proof.from_rows(&Rows::default()).is_err());
    }

    #[test]
    fn every_tree_extends_the_empty_one() {
        let tree = |size, root| Checkpoint {
            origin: String::new(),
            size,
            root,
        };
        let later = tree(3, Hash([1; 32]));

        assert!(extends(&later, &tree(0, EMPTY_ROOT), &[]));
        assert!(!extends(&later, &tree(0, Hash([2; 32])), &[]));
    }
}
