//! What the hook remembers of each session in a working tree. No client's own loop guard is used.

use std::{
    fs::File,
    io::{Seek, Write},
};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use crate::checkout;

/// How many sessions are remembered.
const MAX_SESSIONS: usize = 100;

#[derive(Clone, Default, Deserialize, Serialize)]
#[serde(default)]
pub struct Session {
    id: String,
    /// The files as they were before the work that has not been checked yet.
    pub tree: Option<String>,
    /// How many times in a row the agent has been sent back.
    pub blocks: u32,
    /// The files as they were at the user's last prompt, unless the stop hook has run since.
    pub tree_at_prompt: Option<String>,
}

impl Session {
    /// What the user changed between turns is not the agent's work. A turn that was interrupted
    /// has not been checked, so the next one goes on from where that began.
    pub fn start_turn(&mut self, tree: String) {
        if self.tree_at_prompt.is_none() {
            self.tree = Some(tree.clone());
        }
        self.tree_at_prompt = Some(tree);
    }

    pub fn end_turn(&mut self, tree: String) {
        self.tree = Some(tree);
        self.blocks = 0;
        self.tree_at_prompt = None;
    }
}

/// The sessions, with the one last heard from at the end.
#[derive(Default, Deserialize, Serialize)]
pub struct Sessions(Vec<Session>);

impl Sessions {
    /// Changes what is remembered of a session, and returns it as it was before.
    ///
    /// A new session goes on from the last, so that a client cannot loop by changing its id.
    pub fn update(id: &str, change: impl FnOnce(&mut Session)) -> Result<Session> {
        let path = checkout::state_file("sessions.json")?;
        let mut file = File::options()
            .read(true)
            .write(true)
            .create(true)
            .truncate(false)
            .open(&path)
            .with_context(|| format!("cannot open {}", path.display()))?;
        file.lock()?;

        let Sessions(mut sessions) = serde_json::from_reader(&file).unwrap_or_default();
        let before = match sessions.iter().position(|session| session.id == id) {
            Some(position) => sessions.remove(position),
            None => Session {
                tree_at_prompt: None,
                ..sessions.last().cloned().unwrap_or_default()
            },
        };

        let mut after = before.clone();
        after.id = id.into();
        change(&mut after);

        sessions.push(after);
        sessions.drain(..sessions.len().saturating_sub(MAX_SESSIONS));

        file.set_len(0)?;
        file.rewind()?;
        file.write_all(&serde_json::to_vec(&Sessions(sessions))?)?;
        Ok(before)
    }
}
