//! Grants that came too late for a running command's floor, and that a later command gets.

use std::io::Write;
use std::path::PathBuf;

use anyhow::Result;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::Want;
use crate::audit::Reference;
use crate::host::Session;

const VERSION: u32 = 2;
const FOLDER: &str = "floor";
const MOST_COMMANDS: usize = 64;

/// What one agent's run is owed.
#[derive(Default, Serialize, Deserialize)]
pub struct Owed {
    version: u32,
    /// For the next command whose text has this hash. All long-lived shells have the same one.
    once: Vec<(String, Vec<Want>)>,
    /// For every such command.
    again: Vec<(String, Vec<Want>)>,
    /// The same, but only once the operator has approved a request that was refused beneath it.
    awaiting: Vec<(String, Reference, Vec<Want>)>,
}

impl Owed {
    /// Nothing is owed where the file is missing or cannot be understood.
    pub fn load(session: &Session) -> Self {
        let text = path(session).ok().and_then(|path| std::fs::read(path).ok());
        let owed = text.and_then(|text| serde_json::from_slice::<Self>(&text).ok());
        owed.filter(|owed| owed.version == VERSION).unwrap_or_default()
    }

    pub fn to(&self, command: &[u8], is_approved: impl Fn(&Reference) -> bool) -> Vec<Want> {
        let approved = (self.awaiting.iter())
            .filter(|(hash, request, _)| *hash == fingerprint(command) && is_approved(request))
            .flat_map(|(.., wants)| wants);
        let known =
            self.once.iter().chain(&self.again).filter(|(hash, _)| *hash == fingerprint(command));
        known.flat_map(|(_, wants)| wants).chain(approved).cloned().collect()
    }

    /// `command` is about to run.
    pub fn pay(mut self, session: &Session, command: &[u8]) -> Result<()> {
        if self.once.extract_if(.., |(hash, _)| *hash == fingerprint(command)).count() == 0 {
            return Ok(());
        }
        self.save(session)
    }

    fn save(mut self, session: &Session) -> Result<()> {
        self.version = VERSION;
        let mut draft = tempfile::NamedTempFile::new_in(session.folders.create_state(FOLDER)?)?;
        draft.write_all(&serde_json::to_vec(&self)?)?;
        draft.persist(path(session)?)?;
        Ok(())
    }
}

pub fn to_next_try(session: &Session, command: &[u8], wants: Vec<Want>) -> Result<()> {
    let mut owed = Owed::load(session);
    owed.once.insert(0, (fingerprint(command), wants));
    owed.once.truncate(MOST_COMMANDS);
    owed.save(session)
}

pub fn to_same_command(session: &Session, command: &[u8], wants: Vec<Want>) -> Result<()> {
    let mut owed = Owed::load(session);
    owed.again.insert(0, (fingerprint(command), wants));
    owed.again.truncate(MOST_COMMANDS);
    owed.save(session)
}

pub fn if_approved(
    session: &Session,
    command: &[u8],
    request: &Reference,
    wants: Vec<Want>,
) -> Result<()> {
    if wants.is_empty() {
        return Ok(());
    }
    let mut owed = Owed::load(session);
    owed.awaiting.insert(0, (fingerprint(command), request.clone(), wants));
    owed.awaiting.truncate(MOST_COMMANDS);
    owed.save(session)
}

fn path(session: &Session) -> Result<PathBuf> {
    Ok(session.folders.state()?.join(FOLDER).join(session.id()))
}

fn fingerprint(command: &[u8]) -> String {
    hex::encode(Sha256::digest(command))
}
