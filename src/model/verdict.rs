//! The judge's answer. The prompt, `check` and the log all render this one value.

use std::fmt;
use std::path::PathBuf;
use std::rc::Rc;

use ecow::EcoString;

use super::{Decision, Effect, SecretVariable, Segment, SegmentId};

#[derive(Clone, Debug, Default)]
pub struct Verdict {
    pub segments: Vec<Segment>,
    pub findings: Vec<Finding>,
    /// What must be copied before the command runs, whether it is allowed or approved.
    pub keeps: Vec<Keep>,
    /// The scripts on disk that were read to reach this verdict. An approval is bound to them.
    pub scripts: Vec<PathBuf>,
    pub needs: Needs,
    /// The untrusted content that running this would bring in, such as a host's name.
    pub taints: Option<String>,
    /// The variables that would hold a secret afterwards, in a long-lived shell.
    pub secret_variables: Vec<SecretVariable>,
}

#[derive(Clone, Debug)]
pub struct Finding {
    pub effect: Effect,
    /// The program that has the effect, by its name in the rules.
    pub tool: Option<EcoString>,
    /// `None` where the finding is about the text as a whole.
    pub segment: Option<SegmentId>,
    pub decision: Decision,
    pub rule: EcoString,
    pub source: Option<Source>,
    /// One plain sentence for the operator. The agent never sees it.
    pub reason: String,
    pub safer: Option<String>,
    /// The rule is `final`: no later layer and no standing approval relaxes it.
    pub is_final: bool,
    /// Allowed only because the gate will judge the real value.
    pub deferred: bool,
}

/// Where a rule is written.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Source {
    pub file: Rc<str>,
    pub line: u32,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Keep {
    /// A file, a link or a whole folder.
    Path(PathBuf),
    /// A reference, by its full name, and the commits that it reaches.
    Reference {
        repository: PathBuf,
        name: String,
    },
    Stashes {
        repository: PathBuf,
    },
    /// Where `HEAD` points, and the index.
    Head {
        repository: PathBuf,
    },
}

/// What the floor must grant, beyond the paths in the findings, for the command to work.
#[derive(Clone, Debug, Default)]
pub struct Needs {
    /// Credentials that belong to a tool which the command runs.
    pub credentials: Vec<PathBuf>,
    /// Places where a tool which the command runs does its ordinary work.
    pub writes: Vec<PathBuf>,
    /// It runs a program such as `sudo`, which `no_new_privs` would break.
    pub privileges: bool,
    /// It runs a program such as `bwrap`, which cannot work beneath Landlock.
    pub mounts: bool,
}

impl Verdict {
    /// The first of the strictest findings.
    pub fn deciding(&self) -> Option<&Finding> {
        self.findings.iter().rev().max_by_key(|finding| finding.decision)
    }

    pub fn decision(&self) -> Decision {
        self.deciding().map_or(Decision::Allow, |finding| finding.decision)
    }

    /// The findings that stand in the command's way.
    pub fn objections(&self) -> impl Iterator<Item = &Finding> {
        self.findings.iter().filter(|finding| finding.decision != Decision::Allow)
    }

    pub fn segment_of(&self, finding: &Finding) -> Option<&Segment> {
        self.segments.get(finding.segment?)
    }
}

impl fmt::Display for Source {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}:{}", self.file, self.line)
    }
}
