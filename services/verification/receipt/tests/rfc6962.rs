//! The tree against the test vectors of transparency-dev/merkle (Apache-2.0), which are not part of
//! this repository.

#![allow(
    clippy::unwrap_used,
    clippy::expect_used,
    reason = "a test fails by panicking"
)]

use std::{env, fs, path::Path};

use muster_receipt::{
    Checkpoint,
    tree::{self, EMPTY_ROOT, Hash, Proof, Rows},
};
use serde::Deserialize;

/// The file of test vectors. Every leaf and hash in it is in hex.
#[derive(Deserialize)]
struct Vectors {
    leaves: Vec<String>,
    leaf_hashes: Vec<String>,
    roots_by_size: Vec<String>,
    inclusion: Vec<InclusionVector>,
    consistency: Vec<ConsistencyVector>,
}

#[derive(Deserialize)]
struct InclusionVector {
    leaf_index: u64,
    tree_size: u64,
    proof: Vec<String>,
}

#[derive(Deserialize)]
struct ConsistencyVector {
    old_size: u64,
    new_size: u64,
    proof: Vec<String>,
}

impl Vectors {
    fn load() -> Self {
        let directory = env::var_os("TEST_DATA_DIR").expect("TEST_DATA_DIR should be set");
        let path = Path::new(&directory).join("merkle/rfc6962.json");
        let json = fs::read(path).expect("TEST_DATA_DIR should hold merkle/rfc6962.json");

        serde_json::from_slice(&json).unwrap()
    }
}

/// A stored tree. Like the service, it hands over only the rows that are said to be needed.
struct StoredTree {
    rows: Vec<Vec<Hash>>,
    roots_by_size: Vec<Hash>,
}

impl StoredTree {
    fn of(leaves: &[String]) -> Self {
        let mut stored = StoredTree {
            rows: Vec::new(),
            roots_by_size: vec![EMPTY_ROOT],
        };

        for (size, leaf) in (0..).zip(leaves) {
            let mut frontier = stored.fetch(Rows::frontier(size));
            let (row, root) = frontier.append(size, &hex::decode(leaf).unwrap()).unwrap();
            stored.rows.push(row);
            stored.roots_by_size.push(root);
        }
        stored
    }

    fn fetch(&self, leaves: Vec<u64>) -> Rows {
        let rows = leaves
            .into_iter()
            .map(|leaf| (leaf, self.rows[leaf as usize].clone()));
        Rows(rows.collect())
    }

    fn prove(&self, proof: Proof) -> Vec<Hash> {
        proof.from_rows(&self.fetch(proof.needs())).unwrap()
    }

    fn checkpoint(&self, size: u64) -> Checkpoint {
        Checkpoint {
            origin: String::new(),
            size,
            root: self.roots_by_size[size as usize],
        }
    }
}

fn in_hex(hashes: &[Hash]) -> Vec<String> {
    hashes.iter().map(|hash| hex::encode(hash.0)).collect()
}

#[test]
#[ignore = "needs the public test data; see docs/testing.md"]
fn leaf_hashes_and_roots_are_those_of_the_public_vectors() {
    let vectors = Vectors::load();

    let stored = StoredTree::of(&vectors.leaves);
    let leaf_hashes: Vec<_> = stored.rows.iter().map(|row| row[0]).collect();

    assert_eq!(in_hex(&leaf_hashes), vectors.leaf_hashes);
    assert_eq!(in_hex(&stored.roots_by_size), vectors.roots_by_size);
}

#[test]
#[ignore = "needs the public test data; see docs/testing.md"]
fn inclusion_proofs_are_those_of_the_public_vectors() {
    let vectors = Vectors::load();
    let stored = StoredTree::of(&vectors.leaves);
    assert_eq!(vectors.inclusion.len(), 5);

    for vector in &vectors.inclusion {
        let leaf = vector.leaf_index;
        let size = vector.tree_size;
        let payload = hex::decode(&vectors.leaves[leaf as usize]).unwrap();
        let checkpoint = stored.checkpoint(size);

        let proof = stored.prove(Proof::Inclusion { leaf, size });

        assert_eq!(in_hex(&proof), vector.proof);
        assert!(tree::includes(&checkpoint, leaf, &payload, &proof));
        assert!(!tree::includes(&checkpoint, leaf, b"x", &proof));
    }
}

#[test]
#[ignore = "needs the public test data; see docs/testing.md"]
fn consistency_proofs_are_those_of_the_public_vectors() {
    let vectors = Vectors::load();
    let stored = StoredTree::of(&vectors.leaves);
    assert_eq!(vectors.consistency.len(), 5);

    for vector in &vectors.consistency {
        let from = vector.old_size;
        let to = vector.new_size;

        let proof = stored.prove(Proof::Consistency { from, to });

        assert_eq!(in_hex(&proof), vector.proof);
        assert!(tree::extends(
            &stored.checkpoint(to),
            &stored.checkpoint(from),
            &proof
        ));
    }
}
