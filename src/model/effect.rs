//! What a command does to the machine: the facts that rules match.

use std::borrow::Cow;
use std::fmt;
use std::path::PathBuf;

use bstr::ByteSlice;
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

    /// What is done, and to what.
    pub fn phrase(&self) -> (&'static str, Cow<'_, str>) {
        match self {
            Self::Run { program } => ("run", program.into()),
            Self::Read { target } => ("read", target.shown()),
            Self::Write { target, .. } => ("write", target.shown()),
            Self::Delete { target, .. } => ("delete", target.shown()),
            Self::Connect { host, .. } => {
                ("connect to", host.as_deref().unwrap_or("an unknown host").into())
            }
            Self::Hazard { name } => ("hazard", name.into()),
            Self::Opaque { name } => ("opaque", name.into()),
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
        let (verb, object) = self.phrase();
        write!(out, "{verb} {object}")
    }
}

impl Target {
    fn shown(&self) -> Cow<'_, str> {
        self.path
            .as_ref()
            .map_or("an unknown path".into(), |path| paths::as_bytes(path).to_str_lossy())
    }
}

impl fmt::Display for Target {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&self.shown())
    }
}
