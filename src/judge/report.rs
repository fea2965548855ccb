//! Turning effects into findings.

use std::collections::BTreeSet;

use super::Judge;
use super::overlay::{MAX_NAMES, MAX_PATH};
use super::step::Step;
use crate::eval::Problem;
use crate::model::secret::MARKER;
use crate::model::{
    Decision, Effect, Finding, Part, Place, Segment, Unknown, Verdict, Word, paths,
};
use crate::policy::{Arguments, Fact};
use crate::rules::schema::Network;

/// Hazards that end with the container in which they happen.
const CONTAINED: [&str; 7] = [
    "privilege",
    "shutdown",
    "kill-all",
    "system-change",
    "persistence",
    "access-change",
    "guard-control",
];

/// What a finding needs besides its effect.
#[derive(Default)]
pub(super) struct Extra {
    pub detail: Option<String>,
    pub safer: Option<String>,
    pub network: Option<Network>,
    pub is_recursive: bool,
    /// It is an objection only because a value is not known.
    pub is_guess: bool,
}

impl Extra {
    pub fn detail(detail: Option<String>) -> Self {
        Self { detail, ..Self::default() }
    }
}

impl Judge<'_> {
    pub(super) fn note(&mut self, step: Option<&Step>, effect: Effect, extra: Extra) {
        let is_guess = extra.is_guess || is_unknown_value(&effect);
        let mut finding = self.policy.decide(Fact {
            effect,
            segment: step.map(|step| &*step.process),
            tool: step.and_then(|step| step.tool),
            args: step.and_then(|step| step.args),
            site: self.overlay.site.as_ref().map(|site| site.name.as_str()),
            network: extra.network,
            is_recursive: extra.is_recursive,
            tainted_by: self.tainted_by(step),
            is_nested: self.executed.is_some(),
            detail: extra.detail,
        });
        self.meter.charge_copy(
            finding
                .effect
                .target()
                .and_then(|it| it.path.as_ref())
                .map_or(0, |path| path.as_os_str().len()),
        );
        finding.segment = step.map(|step| step.id);
        if finding.decision != Decision::Allow {
            finding.safer = extra.safer.or(finding.safer);
        }
        if let Some(step) = step.filter(|_| is_guess && finding.decision == Decision::Ask) {
            // The gate sees arguments, but neither the shell's redirections nor inline code's calls.
            let is_argument = step.tool.is_some() && step.args.is_some();
            if step.process.on_disk && !finding.is_final {
                excuse(&mut finding);
            } else {
                finding.deferred = is_argument && !self.is_ungated;
            }
        }
        if let Some(step) = step {
            for piece in step.secrets.get_or_init(|| secret_pieces(&step.process)) {
                self.meter.charge(finding.reason.len());
                mask(&mut finding, piece);
            }
        }
        self.add(finding);
    }

    fn add(&mut self, finding: Finding) {
        let is_same = |last: &Finding| {
            (last.segment, &last.effect, &last.reason)
                == (finding.segment, &finding.effect, &finding.reason)
        };
        if !self.verdict.findings.last().is_some_and(is_same) {
            self.verdict.findings.push(finding);
        }
    }

    /// Notes that the step's tool runs, and what the profile says to that.
    pub(super) fn admit(&mut self, step: &Step, arguments: Arguments) {
        let Some(name) = step.tool else { return };
        let helper =
            self.executed.as_ref().filter(|_| self.policy.profile.default_deny().is_some());
        let helper = helper.map(|executed| {
            let named = step.process.argv.first().filter(|word| word.prefix().contains(&b'/'));
            let named = || named?.to_path_in(&step.process.cwd);
            let file = if step.id == 0 { Some(executed.clone()) } else { named() };
            file.map_or_default(|file| paths::resolve(&self.overlay, &file))
        });
        match self.policy.admit(name, helper.as_deref(), arguments, &step.process.cwd) {
            Some(finding) if finding.decision == Decision::Deny => {
                return self.add(Finding { segment: Some(step.id), ..finding });
            }
            Some(finding) => self.add(Finding { segment: Some(step.id), ..finding }),
            None => {}
        }
        self.note(Some(step), Effect::Run { program: name.to_owned() }, Extra::default());
    }

    pub(super) fn hazard(&mut self, step: &Step, name: &str, detail: String) {
        if !(self.is_contained() && CONTAINED.contains(&name)) {
            let detail = Some(detail).filter(|detail| !detail.is_empty());
            self.note(Some(step), Effect::Hazard { name: name.to_owned() }, Extra::detail(detail));
        }
    }

    pub(super) fn opaque(&mut self, step: Option<&Step>, name: &str, detail: Option<String>) {
        self.note(step, Effect::Opaque { name: name.to_owned() }, Extra::detail(detail));
    }

    /// Whether this runs in a container that is thrown away, and holds none of our files.
    fn is_contained(&self) -> bool {
        self.overlay.site.as_ref().is_some_and(|site| site.disposable && site.mounts.is_empty())
    }

    pub(super) fn unknown_code(&mut self, step: Option<&Step>, code: &Word, on_disk: bool) {
        let is_setup = |part: &Part| matches!(part, Part::Bytes(_) | Part::Unknown(Unknown::Setup));
        if code.taint.downloaded {
            self.opaque(step, "downloaded-code", None);
        } else if code.taint.decoded {
            self.opaque(step, "decoded-code", None);
        } else if !(on_disk || self.is_contained() || code.parts().iter().all(is_setup)) {
            self.opaque(step, "unknown-code", None);
        }
    }

    pub(super) fn problem(&mut self, problem: Problem) {
        match problem {
            Problem::Syntax { message, outermost: true, on_disk: false }
                if self.budget.depth <= 1 =>
            {
                self.opaque(None, "syntax", Some(message));
            }
            // bash stops at the same place. If it does not, the rest has not been judged.
            Problem::Syntax { on_disk: true, .. } => {}
            Problem::Syntax { message, .. } => {
                let detail = format!("It would run code that does not parse: {message}");
                self.opaque(None, "unknown-code", Some(detail));
            }
            Problem::Limit(message) => self.opaque(None, "limit", Some(message)),
            Problem::Exhausted { on_disk: true } => self.opaque(None, "unread-script", None),
            Problem::Exhausted { on_disk: false } => self.opaque(None, "too-complex", None),
            Problem::UnknownCode { code, on_disk } => self.unknown_code(None, &code, on_disk),
            Problem::ForkBomb => {
                self.note(None, Effect::Hazard { name: "fork-bomb".into() }, Extra::default())
            }
        }
    }

    /// Leaves to the gate what it can decide, if that spares the operator a question.
    pub(super) fn finish(mut self) -> Verdict {
        if self.overlay.met_long_path.get() {
            let detail =
                format!("A path has more than {MAX_NAMES} names or {} KiB.", MAX_PATH >> 10);
            self.opaque(None, "limit", Some(detail));
        }
        let gate_suffices = !self.verdict.needs.privileges;
        for finding in self.verdict.findings.iter_mut().filter(|finding| finding.deferred) {
            finding.deferred = gate_suffices;
            if gate_suffices {
                finding.decision = Decision::Allow;
                finding.reason = "The gate decides, on the real value.".into();
            }
        }
        self.verdict
    }
}

fn is_unknown_value(effect: &Effect) -> bool {
    match effect {
        Effect::Read { target } | Effect::Write { target, .. } | Effect::Delete { target, .. } => {
            target.place == Place::Unknown
        }
        Effect::Connect { host, .. } => host.is_none(),
        Effect::Opaque { name } => name == "unknown-argument",
        Effect::Run { .. } | Effect::Hazard { .. } => false,
    }
}

/// A secret that is used as a name would otherwise be shown as part of a path or a host.
fn secret_pieces(process: &Segment) -> BTreeSet<String> {
    const SHORTEST: usize = 10;
    let is_telling =
        |piece: &&str| piece.len() >= SHORTEST && piece.contains(|c: char| c.is_ascii_digit());
    let redirected = process.redirections.iter().map(|redirection| &redirection.path);
    let words = process.argv.iter().chain(redirected).chain([&process.cwd]);
    let mut pieces = BTreeSet::new();
    for word in words.filter(|word| word.taint.secret.is_some()) {
        let text = word.to_string();
        let telling = text.split(['/', '.', ':', '@', '=', ' ']).filter(is_telling);
        pieces.extend(telling.flat_map(|piece| [piece.to_owned(), piece.to_lowercase()]));
    }
    pieces
}

fn mask(finding: &mut Finding, piece: &str) {
    let mask = |text: &str| text.replace(piece, MARKER);
    finding.reason = mask(&finding.reason);
    finding.tool = finding.tool.as_deref().map(|tool| mask(tool).into());
    finding.effect = finding.effect.map_text(|text| mask(&String::from_utf8_lossy(text)));
}

fn excuse(finding: &mut Finding) {
    (finding.decision, finding.source, finding.safer) = (Decision::Allow, None, None);
    finding.rule = "unknown-in-script".into();
    finding.reason =
        "A script on disk works this out as it runs; the gate and the floor watch it.".into();
}
