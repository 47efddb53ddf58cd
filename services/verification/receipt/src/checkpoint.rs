//! C2SP checkpoints: the log's name, size and root in a signed note.

use signed_note::{Note, StandardVerifier, VerifierList};

use crate::{Error, Key, Result, Signer, tree::Hash};

const MALFORMED: Error = Error::Malformed("the checkpoint");

#[derive(Clone, Debug, PartialEq)]
pub struct Checkpoint {
    pub origin: String,
    pub size: u64,
    pub root: Hash,
}

impl Signer {
    pub fn sign_checkpoint(&self, size: u64, root: Hash) -> Result<String> {
        const ED25519: u8 = 1;
        let text = format!("{}\n{size}\n{root}\n", self.origin);
        let key_id =
            signed_note::key_id(&self.origin, &[&[ED25519], &self.public_key()[..]].concat());
        let signature =
            signed_note::Signature::new(self.origin.clone(), key_id, self.sign(text.as_bytes()));
        let note = signature
            .and_then(|signature| Note::new(text.as_bytes(), &[signature]))
            .map_err(|_| MALFORMED)?;
        String::from_utf8(note.to_bytes()).map_err(|_| MALFORMED)
    }
}

impl Checkpoint {
    /// What the note says, if `key` signed it.
    pub fn open(note: &str, key: &Key) -> Result<Self> {
        let note = Note::from_bytes(note.as_bytes()).map_err(|_| MALFORMED)?;
        let text = str::from_utf8(note.text()).map_err(|_| MALFORMED)?;
        let [origin, size, root, ..] = text.lines().collect::<Vec<_>>()[..] else {
            return Err(MALFORMED);
        };

        let name = key.origin.as_deref().unwrap_or(origin);
        let verifier = StandardVerifier::new(&Key::note_form(name, key.verifying()?.as_bytes())?)
            .map_err(|_| MALFORMED)?;
        if name != origin
            || note
                .verify(&VerifierList::new(vec![Box::new(verifier)]))
                .is_err()
        {
            return Err(Error::Signature("the checkpoint"));
        }
        let (size, root) = size
            .parse()
            .ok()
            .zip(Hash::parse_hash(root).ok())
            .ok_or(MALFORMED)?;
        Ok(Checkpoint {
            origin: origin.into(),
            size,
            root,
        })
    }
}
