//! The tree against the test vectors of transparency-dev/merkle (Apache-2.0), which are not part of this repository.

#![allow(clippy::unwrap_used, reason = "a test fails by panicking")]

use muster_receipt::{
    Checkpoint,
    tree::{self, EMPTY_ROOT, Hash, Proof, Rows},
};
use serde_json::Value;

fn bytes(hex: &Value) -> Vec<u8> {
    let hex = hex.as_str().unwrap();
    (0..hex.len())
        .step_by(2)
        .map(|at| u8::from_str_radix(&hex[at..at + 2], 16).unwrap())
        .collect()
}

fn hashes(list: &Value) -> Vec<Hash> {
    list.as_array()
        .unwrap()
        .iter()
        .map(|hex| Hash(bytes(hex).try_into().unwrap()))
        .collect()
}

#[test]
fn roots_and_proofs_are_those_of_the_public_vectors() {
    let path = concat!(
        env!("CARGO_MANIFEST_DIR"),
        "/../../../../shared/data/merkle/rfc6962.json"
    );
    let Ok(text) = std::fs::read_to_string(path) else {
        return eprintln!("skipped: {path} is absent");
    };
    let vectors: Value = serde_json::from_str(&text).unwrap();
    let leaves: Vec<_> = vectors["leaves"]
        .as_array()
        .unwrap()
        .iter()
        .map(bytes)
        .collect();

    // As the service does it: only the rows that are said to be needed are handed over.
    let (mut table, mut roots) = (Vec::<Vec<Hash>>::new(), vec![EMPTY_ROOT]);
    let fetch = |table: &[Vec<Hash>], leaves: Vec<u64>| {
        Rows(
            leaves
                .into_iter()
                .map(|leaf| (leaf, table[leaf as usize].clone()))
                .collect(),
        )
    };
    for (size, leaf) in (0..).zip(&leaves) {
        let (stored, root) = fetch(&table, Rows::frontier(size))
            .append(size, leaf)
            .unwrap();
        table.push(stored);
        roots.push(root);
    }
    assert_eq!(
        Vec::from_iter(table.iter().map(|row| row[0])),
        hashes(&vectors["leaf_hashes"])
    );
    assert_eq!(roots, hashes(&vectors["roots_by_size"]));

    let tree_of = |size: u64| Checkpoint {
        origin: String::new(),
        size,
        root: roots[size as usize],
    };
    let (inclusions, consistencies) = (
        vectors["inclusion"].as_array().unwrap(),
        vectors["consistency"].as_array().unwrap(),
    );
    assert_eq!((inclusions.len(), consistencies.len()), (5, 5));
    for case in inclusions {
        let (leaf, size) = (
            case["leaf_index"].as_u64().unwrap(),
            case["tree_size"].as_u64().unwrap(),
        );
        let wanted = Proof::Inclusion { leaf, size };
        let proof = wanted.from_rows(&fetch(&table, wanted.needs())).unwrap();
        assert_eq!(proof, hashes(&case["proof"]));
        assert!(
            tree::includes(&tree_of(size), leaf, &leaves[leaf as usize], &proof)
                && !tree::includes(&tree_of(size), leaf, b"x", &proof)
        );
    }
    for case in consistencies {
        let (from, to) = (
            case["old_size"].as_u64().unwrap(),
            case["new_size"].as_u64().unwrap(),
        );
        let wanted = Proof::Consistency { from, to };
        let proof = wanted.from_rows(&fetch(&table, wanted.needs())).unwrap();
        assert_eq!(proof, hashes(&case["proof"]));
        assert!(tree::extends(&tree_of(to), &tree_of(from), &proof));
    }
}
