//! Answers that outlast their request: late ones, and those for the rest of a run.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result};
use jiff::Timestamp;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::binding::Binding;
use super::{Answer, Choice};
use crate::audit::{self, Reference, Reply};
use crate::host::{disk, shown};
use crate::sys::files;

pub const FOLDER: &str = "approvals";
const VERSION: u32 = 1;
/// How long after a request it can be answered, and how long that answer then waits for a retry.
const LATE: Duration = Duration::from_hours(24);
const LONGEST_RUN: Duration = Duration::from_hours(7 * 24);

/// A folder of small JSON files, each of which expires.
pub struct Grants(PathBuf);

#[derive(Serialize, Deserialize)]
struct Stored<T> {
    v: u32,
    expires: Timestamp,
    value: T,
}

/// An answer for the next try.
#[derive(Serialize, Deserialize)]
struct Pass {
    /// The request that was answered late.
    reference: Reference,
    binding: Binding,
    answer: Answer,
}

/// Keeps an answer to a request that no longer waits, for the agent's next try. Returns whether
/// there is such a request to answer.
pub fn answer_late(state: &Path, reference: &Reference, answer: Answer) -> Result<bool> {
    let grants = Grants(state.join(FOLDER));
    let Some(binding) = grants.read(&request(reference)) else { return Ok(false) };
    grants.write(&pass(&binding), LATE, Pass { reference: reference.clone(), binding, answer })?;
    Ok(true)
}

/// Whether the same request would now be let through without a question. Nothing is used up.
pub fn is_approved_for_next_try(state: &Path, reference: &Reference) -> bool {
    let grants = Grants(state.join(FOLDER));
    grants.read::<Binding>(&request(reference)).is_some_and(|binding| {
        let late = grants.read::<Pass>(&pass(&binding));
        late.is_some_and(|pass| pass.answer.choice != Choice::No)
            || grants.standing_approval(&binding).is_some()
    })
}

impl Grants {
    pub fn open(state: &Path) -> Result<Self> {
        let folder = state.join(FOLDER);
        files::create_private_folder(&folder).with_context(|| unwritable(&folder))?;
        let swept = folder.join("swept");
        if !swept.exists() || disk::is_older(&swept, LATE) {
            disk::remove_older(&folder, LONGEST_RUN);
            fs::write(swept, "\n").with_context(|| unwritable(&folder))?;
        }
        Ok(Self(folder))
    }

    pub fn earlier_answer(&self, binding: &Binding) -> Option<Reply> {
        self.take_pass(binding).or_else(|| self.standing_approval(binding))
    }

    fn take_pass(&self, binding: &Binding) -> Option<Reply> {
        let name = pass(binding);
        let pass = self.read::<Pass>(&name).filter(|pass| pass.binding.is_same_request(binding))?;
        // Of several tries at once, only one can remove the file.
        fs::remove_file(self.0.join(name)).ok()?;
        let reference = pass.reference;
        if pass.answer.choice != Choice::No {
            self.forbid_late_answer(&reference);
        }
        Some(pass.answer.into_reply(Some(format!("once, by a late answer to {reference}"))))
    }

    fn standing_approval(&self, binding: &Binding) -> Option<Reply> {
        let approvers = binding.effects.as_ref()?.iter().map(|effect| self.read(&run(effect)));
        let approver = approvers.collect::<Option<Vec<String>>>()?.pop()?;
        let answer = Answer { choice: Choice::Run, note: None, approver };
        Some(answer.into_reply(Some("earlier, for the rest of the run".to_owned())))
    }

    pub fn grant_for_run(&self, binding: &Binding, approver: &str) -> Result<()> {
        let mut effects = binding.effects.iter().flatten();
        effects.try_for_each(|effect| self.write(&run(effect), LONGEST_RUN, approver))
    }

    pub fn allow_late_answer(&self, reference: &Reference, binding: &Binding) -> Result<()> {
        self.write(&request(reference), LATE, binding)
    }

    pub fn forbid_late_answer(&self, reference: &Reference) {
        let _ = fs::remove_file(self.0.join(request(reference)));
    }

    fn read<T: DeserializeOwned>(&self, name: &str) -> Option<T> {
        let bytes = files::read_regular(&self.0.join(name), 1 << 20).ok()?;
        let stored: Stored<T> = serde_json::from_slice(&bytes).ok()?;
        (stored.v == VERSION && stored.expires > audit::now()).then_some(stored.value)
    }

    fn write(&self, name: &str, life: Duration, value: impl Serialize) -> Result<()> {
        let write = || -> Result<()> {
            let stored = Stored { v: VERSION, expires: audit::now().checked_add(life)?, value };
            let path = self.0.join(name);
            disk::draft(&path, &serde_json::to_vec(&stored)?)?.persist(path)?;
            Ok(())
        };
        write().with_context(|| unwritable(&self.0))
    }
}

fn request(reference: &Reference) -> String {
    format!("request-{reference}.json")
}

fn pass(binding: &Binding) -> String {
    format!("pass-{}.json", binding.request)
}

fn run(effect: &str) -> String {
    format!("run-{effect}.json")
}

fn unwritable(folder: &Path) -> String {
    format!("cannot write in {}", shown(folder))
}
