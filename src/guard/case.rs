//! A judged request, and the objections that the guard itself adds to it.

use std::path::{Path, PathBuf};
use std::time::Duration;

use crate::audit::Context;
use crate::model::{
    Decision, Effect, Finding, Place, Request, SegmentKind, Situation, Source, Verdict,
};
use crate::rules::{Layer, Rules, narrow_rule};

/// The hazard of running without the copy that should have been kept.
pub(super) const UNKEPT: &str = "unkept";

pub(super) const NO_PRIVILEGES: &str = "no-privileges";
pub(super) const WHY_NO_PRIVILEGES: &str = "sudo and its kin cannot work beneath `guardsh run`.";

/// A request and its verdict, not yet on record.
pub struct Case {
    pub request: Request,
    pub at: Situation,
    pub verdict: Verdict,
    /// The caller adds `via`, `layers` and, at the gate, `parent` and `chain`.
    pub context: Context,
    /// How long the caller waits, where that is known better than from the agent's name.
    pub patience: Option<Duration>,
}

impl Case {
    pub(super) fn new(request: Request, at: Situation, verdict: Verdict) -> Self {
        Self { request, at, verdict, context: Context::default(), patience: None }
    }

    /// The rules place a version manager in HOME, as `~/.pyenv`. The one on `PATH` may be another
    /// user's, as in a container whose HOME was changed.
    pub(super) fn add_installations(&mut self) {
        let Self { at, verdict, .. } = self;
        let places = &mut verdict.needs.writes;
        let in_home = |name| at.home.as_ref().is_some_and(|home| places.contains(&home.join(name)));
        let list = std::env::var_os("PATH").filter(|_| !places.is_empty()).unwrap_or_default();
        let root = |folder: PathBuf| {
            let is_root =
                |above: &&Path| above.file_name().is_some_and(|name| in_home(name.to_owned()));
            folder.ancestors().find(is_root).filter(|root| root.is_absolute()).map(Path::to_owned)
        };
        let roots: Vec<PathBuf> = std::env::split_paths(&list).filter_map(root).collect();
        places.extend(roots);
    }

    /// Nobody is asked about what could only fail.
    pub(super) fn refuse_privileges(&mut self) {
        let finding = own_finding(NO_PRIVILEGES, Decision::Deny, WHY_NO_PRIVILEGES.into());
        self.verdict.findings.push(Finding { is_final: false, ..finding });
    }

    /// The rules that would allow this for good, if every objection has a narrow one.
    pub(super) fn standing_rules(&self, in_force: &Rules) -> Option<String> {
        // A new rule goes into the operator's file, and can only overrule the layers before that.
        let is_later = |source: &Source| {
            in_force.layers().iter().any(|it| it.layer >= Layer::Operator && it.file == source.file)
        };
        let mut rules = Vec::new();
        for finding in self.verdict.objections() {
            let argv = self.verdict.segment_of(finding).and_then(|segment| segment.argv.get(1..));
            let rule = narrow_rule(&finding.effect, finding.tool.as_deref(), argv.unwrap_or(&[]));
            let rule = rule
                .filter(|_| !finding.is_final && !finding.source.as_ref().is_some_and(is_later))?;
            if !rules.contains(&rule) {
                rules.push(rule);
            }
        }
        Some(rules.join("\n"))
    }

    pub(super) fn go_unkept(&mut self, cause: &anyhow::Error) {
        self.verdict.keeps.clear();
        let reason = format!("This could not be undone: {cause:#}.");
        self.verdict.findings.insert(0, own_finding(UNKEPT, Decision::Ask, reason));
    }

    /// After a rate rule has tripped, only a command that is seen to do nothing but read runs unasked.
    pub(super) fn slow_down(&mut self, rule: &str) {
        let Verdict { findings, segments, .. } = &self.verdict;
        let reads = |segment| {
            let is_read = |finding: &Finding| matches!(finding.effect, Effect::Read { .. });
            findings.iter().any(|finding| finding.segment == segment && is_read(finding))
        };
        let is_builtin = |segment: Option<usize>| {
            let segment = segment.and_then(|id| segments.get(id));
            segment.is_some_and(|segment| matches!(segment.kind, SegmentKind::Internal { .. }))
        };
        let does_more = |finding: &Finding| match &finding.effect {
            Effect::Read { .. } => false,
            Effect::Run { program } => {
                !(is_builtin(finding.segment)
                    || READERS.contains(&&**program)
                    || reads(finding.segment))
            }
            Effect::Write { target, .. } => target.place != Place::Sink,
            _ => true,
        };
        if findings.iter().any(does_more) && !findings.iter().any(|finding| finding.rule == rule) {
            let reason = format!("The rate rule `{rule}` has tripped; `guardsh clear` lifts it.");
            self.verdict.findings.push(own_finding(rule, Decision::Ask, reason));
        }
    }
}

/// Programs that only look, though at no file's contents.
const READERS: &[&str] = &["ls", "find", "stat", "du", "df", "ps", "which", "date", "id", "uname"];

/// An objection that comes from the guard and not from the rules, so that no rule relaxes it.
pub(super) fn own_finding(name: &str, decision: Decision, reason: String) -> Finding {
    Finding {
        effect: Effect::Hazard { name: name.into() },
        tool: None,
        segment: None,
        decision,
        rule: name.into(),
        source: None,
        reason,
        safer: None,
        is_final: true,
        deferred: false,
    }
}
