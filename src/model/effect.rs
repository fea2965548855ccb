//! What a command does to the machine: the facts that rules match.

use std::fmt;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::{Loss, Place, paths};

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "kebab-case")]
pub enum Effect {
    Run {
        program: String,
    },
    Read {
        target: Target,
    },
    Write {
        target: Target,
        loss: Loss,
    },
    Delete {
        target: Target,
        loss: Loss,
    },
    /// `host` is `None` where it cannot be known. `sends` means that local data goes with it.
    Connect {
        host: Option<String>,
        sends: bool,
    },
    /// A harm that is not about a path, such as `shutdown` or `database-loss`.
    Hazard {
        name: String,
    },
    /// Something that could not be understood, such as `syntax` or `unknown-code`.
    Opaque {
        name: String,
    },
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Target {
    /// Absolute, with `..` and links resolved. `None` where it cannot be known.
    #[serde(with = "super::text::lossy_path")]
    pub path: Option<PathBuf>,
    pub place: Place,
}

impl Effect {
    /// The path that is read, written or deleted.
    pub fn target(&self) -> Option<&Target> {
        match self {
            Self::Read { target } | Self::Write { target, .. } | Self::Delete { target, .. } => {
                Some(target)
            }
            _ => None,
        }
    }

    /// The effect with `change` applied to the text in it that came from the command.
    pub fn map_text(&self, change: impl Fn(&[u8]) -> String) -> Self {
        let mut changed = self.clone();
        match &mut changed {
            Self::Read { target } | Self::Write { target, .. } | Self::Delete { target, .. } => {
                target.path = target.path.take().map(|path| change(paths::as_bytes(&path)).into());
            }
            Self::Run { program: text } | Self::Connect { host: Some(text), .. } => {
                *text = change(text.as_bytes());
            }
            Self::Connect { .. } | Self::Hazard { .. } | Self::Opaque { .. } => {}
        }
        changed
    }
}

impl fmt::Display for Effect {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Run { program } => write!(out, "run {program}"),
            Self::Read { target } => write!(out, "read {target}"),
            Self::Write { target, .. } => write!(out, "write {target}"),
            Self::Delete { target, .. } => write!(out, "delete {target}"),
            Self::Connect { host, .. } => {
                write!(out, "connect to {}", host.as_deref().unwrap_or("an unknown host"))
            }
            Self::Hazard { name } => write!(out, "hazard {name}"),
            Self::Opaque { name } => write!(out, "opaque {name}"),
        }
    }
}

impl fmt::Display for Target {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.path {
            Some(path) => out.write_str(&path.to_string_lossy()),
            None => out.write_str("an unknown path"),
        }
    }
}
