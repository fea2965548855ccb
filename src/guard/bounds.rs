//! One command's confinement, and what is done for a program that needs more than it gives.

use super::Case;
use crate::audit::{Outcome, Record};
use crate::host::Session;
use crate::launch::{Floor, Layers, Want, Widening, owed};
use crate::model::{Request, Segment, Verdict, Word};
use crate::rules::Rules;
use crate::rules::schema::Handler;

pub const TOO_LATE: &str = "guardsh: approved, but what is already running cannot be given that \
    access, so it may fail. The same command in a new shell will have it.";
pub const NEW_SHELL: &str = "guardsh: that command may have lacked access which a running shell \
    cannot be given. A new shell will have it.";
const TRY_AGAIN: &str = "guardsh: a program in this command may have lacked access that it is \
    entitled to. The same command will have it when run again.";
const MOST_UNMET: usize = 1000;

/// These cannot change for a process that is running.
#[derive(Clone, Copy)]
pub struct Bounds<'a> {
    pub layers: Layers,
    pub floor: Option<&'a Floor>,
}

impl Bounds<'_> {
    /// After a refusal beneath `command`: a late approval must find its next try's floor wide enough.
    pub fn await_approval(
        &self,
        session: &Session,
        command: &[u8],
        verdict: &Verdict,
        record: &Record,
    ) {
        if matches!(record.outcome, Outcome::Unattended | Outcome::TimedOut) {
            let _ = owed::if_approved(session, command, &record.reference, self.unmet(verdict));
        }
    }

    pub fn unmet(&self, verdict: &Verdict) -> Vec<Want> {
        let is_unmet = |want: &Want| match want {
            Want::Privileges => {
                self.layers.forbid_privileges() && !nix::unistd::geteuid().is_root()
            }
            _ => self.floor.is_some_and(|floor| !floor.admits(want)),
        };
        Want::of(verdict, b"").into_iter().filter(is_unmet).collect()
    }
}

/// Why a program that is about to start may have more than the floor gives.
#[derive(Clone, Copy, PartialEq)]
pub enum Claim {
    /// The operator said yes.
    Approved,
    /// It is an installed tool, and so has that tool's places and credentials.
    Tool,
    /// A shell, inline code, or a file that the command could have written. It has only the paths
    /// that its verdict names: the tools that it starts have claims of their own.
    Other,
}

impl Claim {
    /// Of a program that nobody was asked about.
    pub fn of(Case { request, verdict, .. }: &Case, rules: &Rules, floor: Option<&Floor>) -> Self {
        let Request::Program { path, .. } = request else { return Self::Other };
        let runs_any_code = |(position, segment): (usize, &Segment)| {
            let name = segment.argv.first().and_then(Word::to_path).unwrap_or_default();
            let tool = name.file_name().and_then(|name| rules.tool(name.to_str()?));
            match tool.as_ref().and_then(|tool| tool.handler.as_ref()) {
                Some(Handler::Shell) => true,
                // `python -m pip` is the tool itself, and starts nothing that the judge sees.
                Some(Handler::Interpreter | Handler::Awk) => position + 1 < verdict.segments.len(),
                _ => false,
            }
        };
        let is_writable = |floor: &Floor| path.canonicalize().is_ok_and(|it| floor.is_open(&it));
        let is_other = verdict.segments.iter().enumerate().any(runs_any_code);
        if is_other || floor.is_some_and(is_writable) { Self::Other } else { Self::Tool }
    }
}

/// What the programs of one command want beyond its floor.
#[derive(Default)]
pub struct Shortfall {
    /// The wants of a long-lived shell's current command, which it would have had from `-c`.
    pub promised: Vec<Want>,
    /// For the program that has just been let through.
    pub widening: Option<Widening>,
    has_widened: bool,
    /// What programs went without.
    unmet: Vec<Want>,
}

impl Shortfall {
    /// Settles whether a program that has these `unmet` wants gets a floor of its own.
    pub fn weigh(
        &mut self,
        unmet: Vec<Want>,
        claim: impl FnOnce() -> Claim,
        floor: Option<&Floor>,
    ) {
        // A program on a wider floor may have made a file that this one does not know.
        let is_outdated = self.has_widened && floor.is_some_and(Floor::is_outdated);
        if unmet.is_empty() && !is_outdated {
            return;
        }
        let claim = claim();
        let is_due = |want: &Want| match want {
            _ if claim == Claim::Approved || self.promised.contains(want) => true,
            Want::Privileges | Want::Mounts => false,
            Want::Secrets(_) | Want::Workplace(_) => claim == Claim::Tool,
            _ => true,
        };
        let (wants, withheld): (Vec<Want>, _) = unmet.into_iter().partition(is_due);
        self.note_unmet(withheld);
        let is_approved = claim == Claim::Approved;
        let is_needed =
            |want: &Want| is_approved || want.is_vital() || self.promised.contains(want);
        if is_outdated || wants.iter().any(is_needed) {
            self.unmet.retain(|want| !wants.contains(want));
            self.has_widened = true;
            self.widening = Some(Widening { wants, is_approved });
        } else {
            self.note_unmet(wants);
        }
    }

    /// Leaves the wants to a later command, and returns what the agent should know now.
    pub fn go_without(
        &mut self,
        session: &Session,
        command: &[u8],
        Widening { wants, is_approved }: Widening,
        is_long_lived: bool,
    ) -> Option<&'static str> {
        if !(is_approved || is_long_lived) {
            self.note_unmet(wants);
            return None;
        }
        let is_vital = wants.iter().any(Want::is_vital);
        let is_owed = owed::to_next_try(session, command, wants).is_ok();
        (is_owed && is_vital).then_some(if is_approved { TOO_LATE } else { NEW_SHELL })
    }

    /// `command` has failed, perhaps for what its programs went without.
    pub fn after_failure(&mut self, session: &Session, command: &[u8]) -> Option<&'static str> {
        let unmet = std::mem::take(&mut self.unmet);
        let is_likely = unmet.iter().any(Want::is_vital);
        let is_owed = !unmet.is_empty() && owed::to_same_command(session, command, unmet).is_ok();
        (is_owed && is_likely).then_some(TRY_AGAIN)
    }

    fn note_unmet(&mut self, wants: Vec<Want>) {
        for want in wants {
            if self.unmet.len() < MOST_UNMET && !self.unmet.contains(&want) {
                self.unmet.push(want);
            }
        }
    }
}
