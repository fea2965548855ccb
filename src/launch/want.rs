//! What a verdict needs from the floor.

use std::path::{Path, PathBuf};

use bstr::ByteSlice;
use serde::{Deserialize, Serialize};

use crate::model::{
    Decision, Effect, Finding, Place, Segment, SegmentKind, Target, Verdict, Word, paths,
};

/// These write into a file, where others put a new one in its place.
const WRITE_IN_PLACE: &[&str] = &["tee", "touch", "truncate", "dd", "chmod", "chown", "chgrp"];
const FILTERS: &[&str] = &["cat", "cut", "grep", "head", "sort", "tail", "tr", "uniq", "wc"];

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Want {
    /// To read whatever is private at or beneath the path.
    Secrets(#[serde(with = "bytes")] PathBuf),
    /// To read the path, if it is a plain file.
    Read(#[serde(with = "bytes")] PathBuf),
    /// To write into the file. If it is missing, the command will not notice an empty one.
    File(#[serde(with = "bytes")] PathBuf),
    /// To make the folder, and work in it.
    Folder(#[serde(with = "bytes")] PathBuf),
    /// To create, change or replace the path.
    Write(#[serde(with = "bytes")] PathBuf),
    Delete(#[serde(with = "bytes")] PathBuf),
    /// Where a tool does its ordinary work. Unlike `Write`, it never opens all of HOME.
    Workplace(#[serde(with = "bytes")] PathBuf),
    /// To change a path that is not known.
    Anywhere,
    Privileges,
    Mounts,
}

impl Want {
    /// The wants of a command that is allowed or approved. `text` is its shell text, if it has any.
    pub fn of(verdict: &Verdict, text: &[u8]) -> Vec<Self> {
        let needs = &verdict.needs;
        let mut wants: Vec<Self> = (needs.credentials.iter().cloned().map(Self::Secrets))
            .chain(needs.writes.iter().cloned().map(Self::Workplace))
            .chain((needs.privileges && earns_privileges(verdict)).then_some(Self::Privileges))
            .chain(needs.mounts.then_some(Self::Mounts))
            .collect();
        let findings = verdict.findings.iter().filter(|finding| !finding.deferred);
        wants.extend(findings.filter_map(|finding| Self::for_finding(finding, verdict, text)));
        wants.dedup();
        wants
    }

    /// The wants for files that the shell opens itself.
    pub fn of_redirections(verdict: &Verdict) -> Vec<Self> {
        let is_shells = |finding: &&Finding| {
            let path = finding.effect.target().and_then(|target| target.path.as_deref());
            path.zip(verdict.segment_of(finding)).is_none_or(|(path, it)| is_redirected(it, path))
        };
        let findings =
            verdict.findings.iter().filter(|finding| !finding.deferred).filter(is_shells);
        findings.filter_map(|finding| Self::for_finding(finding, verdict, b"")).collect()
    }

    /// The wants of commands that have yet to be decided, if none of them needs anyone's approval.
    pub fn unasked(verdict: &Verdict) -> Vec<Self> {
        if verdict.decision() != Decision::Allow {
            return Vec::new();
        }
        let is_path =
            |want: &Self| !matches!(want, Self::Privileges | Self::Mounts | Self::File(_));
        Self::of(verdict, b"").into_iter().filter(is_path).collect()
    }

    /// Whether going without is a likely cause of failure. Most tools want more than they use: git
    /// wants keys in case it signs, and npm the folders of all its kin.
    pub fn is_vital(&self) -> bool {
        match self {
            Self::Secrets(path) => {
                ![".gnupg", ".netrc", ".ssh"].iter().any(|it| path.ends_with(it))
            }
            Self::Workplace(path) => {
                let installs = ["/etc", "/usr/lib/python3", "/usr/lib/node_modules"];
                installs.iter().any(|tree| path == *tree) || path.ends_with("known_hosts")
            }
            _ => true,
        }
    }

    fn for_finding(finding: &Finding, verdict: &Verdict, text: &[u8]) -> Option<Self> {
        let is_approved = finding.decision == Decision::Ask;
        let beyond_floor = |target: &Target| {
            let is_free = matches!(target.place, Place::Temporary | Place::Sink | Place::Guard);
            target.path.clone().filter(|_| !is_free)
        };
        match &finding.effect {
            Effect::Read { target } if is_approved => target.path.clone().map(Self::Secrets),
            Effect::Read { target } => beyond_floor(target).map(Self::Read),
            Effect::Write { target, .. } | Effect::Delete { target, .. }
                if target.path.is_none() =>
            {
                is_approved.then_some(Self::Anywhere)
            }
            Effect::Write { target, .. } => {
                beyond_floor(target).map(|path| Self::to_write(path, finding, verdict, text))
            }
            Effect::Delete { target, .. } => beyond_floor(target).map(Self::Delete),
            _ => None,
        }
    }

    /// Landlock grants only what exists, so a new name opens its whole folder unless it can be
    /// created beforehand.
    fn to_write(path: PathBuf, finding: &Finding, verdict: &Verdict, text: &[u8]) -> Self {
        let Some(segment) = verdict.segment_of(finding) else { return Self::Write(path) };
        let name = path.file_name().unwrap_or_default().as_encoded_bytes();
        let has = |word: &str| segment.argv.iter().any(|w| w.known() == Some(word.as_bytes()));
        let tool = finding.tool.as_deref().unwrap_or_default();
        let in_place = WRITE_IN_PLACE.contains(&tool) || is_redirected(segment, &path);
        let makes_folder = tool == "mkdir"
            || tool == "git" && (has("clone") || has("init") || has("worktree") && has("add"));
        let mentions = |earlier: &Segment| {
            earlier.argv.iter().any(|word| word.known().is_some_and(|w| w.contains_str(name)))
        };
        let may_look_first = || {
            segment.on_disk
                || ["[[", "noclobber", "set -C"].iter().any(|test| text.contains_str(test))
                || verdict.segments.iter().take(finding.segment.unwrap_or(0)).any(mentions)
        };
        match () {
            () if in_place && (path.is_file() || !may_look_first()) => Self::File(path),
            () if makes_folder => Self::Folder(path),
            () => Self::Write(path),
        }
    }
}

fn is_redirected(segment: &Segment, path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().as_encoded_bytes();
    let mut redirected = segment.redirections.iter().filter_map(|to| to.path.known());
    redirected.any(|to| to.rsplit_str("/").next() == Some(name))
}

/// Privileges cost both layers. `crontab -l` needs them and is never asked about, so it gets them
/// only where nothing else in the command could make use of that.
fn earns_privileges(verdict: &Verdict) -> bool {
    let is_granted = |finding: &Finding| {
        finding.decision == Decision::Ask
            || matches!(&finding.effect, Effect::Hazard { name } if name == "privilege")
    };
    let is_other_program = |segment: &&Segment| {
        let name = segment.argv.first().and_then(Word::known);
        matches!(segment.kind, SegmentKind::Program)
            && !FILTERS.iter().any(|filter| name == Some(filter.as_bytes()))
    };
    verdict.findings.iter().any(is_granted)
        || verdict.segments.iter().filter(is_other_program).count() <= 1
}

/// A path of any bytes.
mod bytes {
    use serde::{Deserializer, Serializer};

    use super::*;

    pub fn serialize<S: Serializer>(path: &Path, out: S) -> Result<S::Ok, S::Error> {
        paths::as_bytes(path).serialize(out)
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(input: D) -> Result<PathBuf, D::Error> {
        Vec::deserialize(input).map(|bytes| paths::from_bytes(&bytes).to_owned())
    }
}
