//! From the judge's values to a record, and back.

use std::borrow::Cow;
use std::collections::{HashMap, HashSet};
use std::hash::Hash;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

use super::{Context, Form, Outcome, Record, RecordedFinding, Reference, Risk};
use crate::host::redact::{Redactor, opening};
use crate::model::{
    Decision, Effect, Finding, Loss, MAX_TEXT, Place, Request, Script, Segment, Situation, Verdict,
    Word, text,
};

/// The most programs, effects or findings that one record lists.
const MAX_LISTED: usize = 100;
/// The most bytes of its segment that a finding repeats.
const MAX_SEGMENT: usize = 1000;

impl Record {
    /// A record with a new reference.
    pub fn new(request: &Request, at: &Situation, verdict: &Verdict, context: Context) -> Self {
        let redactor = Redactor::from_environment().knowing(&command_text(request));
        let deciding = verdict.deciding();
        let mut omitted = 0;

        let effects = || verdict.findings.iter().map(|finding| &finding.effect);
        let programs = effects().filter_map(|effect| match effect {
            Effect::Run { program } => Some(program),
            _ => None,
        });
        let programs = listed(programs, |program| *program, &mut omitted);
        // What matters comes first, so that padding cannot push it off the list.
        let mut notable: Vec<_> = verdict.findings.iter().filter(|f| is_notable(f)).collect();
        notable.sort_by_key(|finding| std::cmp::Reverse(finding.decision));
        let others = notable.iter().map(|finding| &finding.effect).chain(effects());
        let others = others.filter(|effect| !matches!(effect, Effect::Run { .. }));
        let others = listed(others, |effect| *effect, &mut omitted);
        let findings = listed(notable.iter().copied(), |f| (&f.effect, &f.rule), &mut omitted);

        let form = Form::of(request, &redactor);
        let command = match (&form, request) {
            (Form::Program { argv, .. }, _) => redactor.text(quoted(argv)),
            (_, Request::Shell(Script { text, .. })) => {
                redactor.text(text.get(..MAX_TEXT).unwrap_or(text))
            }
            _ => redactor.text(quoted(&words(request))),
        };
        Self {
            reference: Reference::random(),
            time: super::now(),
            trace: context.agent.trace,
            user: context.agent.user,
            uid: nix::unistd::getuid().as_raw(),
            role: at.role.clone(),
            profile: at.profile.clone(),
            agent: redactor.text(context.agent.name),
            via: context.via,
            parent: context.parent,
            chain: context.chain.iter().map(|link| redactor.text(link)).collect(),
            cwd: redactor.path(&at.cwd),
            workspace: redactor.path(&at.workspace),
            command,
            request: form,
            programs: programs.into_iter().map(|program| redactor.text(program)).collect(),
            effects: others
                .into_iter()
                .map(|e| e.map_text(|text| redactor.text(text)).to_string())
                .collect(),
            findings: RecordedFinding::all(&findings, verdict, &redactor),
            omitted,
            verdict: verdict.decision(),
            rule: notable.first().copied().or(deciding).map(|finding| finding.rule.to_string()),
            risk: notable.iter().map(|finding| risk(finding)).max().unwrap_or(Risk::Low),
            security_event: verdict.objections().any(is_security_event),
            source: at.tainted_by.as_deref().map_or(context.source, super::Origin::of),
            tainted_by: at.tainted_by.as_ref().map(|cause| redactor.text(cause)),
            taints: verdict.taints.as_ref().map(|cause| redactor.text(cause)),
            policy: context.policy,
            shadow: context.shadow,
            outcome: match verdict.decision() {
                Decision::Allow => Outcome::Allowed,
                Decision::Ask => Outcome::Unanswered,
                Decision::Deny => Outcome::Denied,
            },
            approver: None,
            note: None,
            detail: None,
            wait_ms: None,
            layers: context.layers,
            decide_us: context.time_to_decide.as_micros().try_into().unwrap_or(u64::MAX),
            status: None,
            duration_ms: None,
            seq: 0,
        }
    }

    /// The script's file and its arguments, or the tool's arguments: what `command` leaves out.
    pub fn invocation(&self) -> Option<String> {
        let text = match &self.request {
            Form::Shell { arguments, file, .. } => {
                let file = file.iter().map(|file| file.as_os_str().as_bytes());
                quoted(&Vec::from_iter(file.chain(arguments.iter().skip(1).map(String::as_bytes))))
            }
            Form::Tool { arguments, .. } => serde_json::to_vec(arguments).unwrap_or_default(),
            Form::Program { .. } => Vec::new(),
        };
        (!text.is_empty()).then(|| String::from_utf8_lossy_owned(text))
    }

    /// The request, to be judged again. Its secrets are gone.
    pub fn to_request(&self) -> Request {
        let bytes = |words: Vec<String>| words.into_iter().map(String::into_bytes).collect();
        match self.request.clone() {
            Form::Shell { arguments, options, file } => {
                let text = self.command.clone().into_bytes();
                Request::Shell(Script {
                    text,
                    arguments: bytes(arguments),
                    options,
                    file,
                    ..Script::default()
                })
            }
            Form::Program { path, argv } => Request::Program { path, argv: bytes(argv) },
            Form::Tool { name, arguments, reads, edits, writes, deletes, fetches } => {
                Request::Tool { name, arguments, reads, edits, writes, deletes, fetches }
            }
        }
    }
}

/// All of a request as one text, not redacted: what an approval is bound to.
pub fn command_text(request: &Request) -> Cow<'_, [u8]> {
    let arguments = match request {
        Request::Shell(script) if script.arguments.len() < 2 => return Cow::Borrowed(&script.text),
        Request::Shell(script) => quoted(&script.arguments),
        Request::Program { path, .. } => path.as_os_str().as_bytes().to_vec(),
        Request::Tool { arguments, .. } => serde_json::to_vec(arguments).unwrap_or_default(),
    };
    [quoted(&words(request)), arguments].join(&0).into()
}

fn words(request: &Request) -> Vec<&[u8]> {
    match request {
        Request::Shell(script) => vec![&script.text],
        Request::Program { argv, .. } => argv.iter().map(Vec::as_slice).collect(),
        Request::Tool { name, reads, edits, writes, deletes, fetches, .. } => {
            let paths = [reads, edits, writes, deletes].into_iter().flatten();
            let mut words = vec![name.as_bytes()];
            words.extend(paths.map(|path| path.as_os_str().as_bytes()));
            words.extend(fetches.iter().map(String::as_bytes));
            words
        }
    }
}

fn quoted(words: &[impl AsRef<[u8]>]) -> Vec<u8> {
    let quoter = shlex::bytes::Quoter::new().allow_nul(true);
    quoter.join(words.iter().map(AsRef::as_ref)).unwrap_or_default()
}

/// The first of the distinct `items`. The rest are counted in `omitted`.
fn listed<T, K: Hash + Eq>(
    items: impl Iterator<Item = T>,
    key: impl Fn(&T) -> K,
    omitted: &mut usize,
) -> Vec<T> {
    let mut seen = HashSet::new();
    let mut distinct = items.filter(|item| seen.insert(key(item)));
    let list = distinct.by_ref().take(MAX_LISTED).collect();
    *omitted += distinct.count();
    list
}

fn is_notable(finding: &Finding) -> bool {
    finding.decision != Decision::Allow
        || matches!(finding.effect, Effect::Delete { loss: Loss::Named | Loss::Sweeping, .. })
        || matches!(&finding.effect, Effect::Opaque { name } if name == "unread-script")
}

fn is_security_event(finding: &Finding) -> bool {
    (finding.is_final && finding.decision == Decision::Deny && risk(finding) == Risk::High)
        || finding.rule.starts_with("constraint")
}

fn risk(finding: &Finding) -> Risk {
    let is_grave = match &finding.effect {
        // A typing mistake is refused, but threatens nothing.
        Effect::Opaque { name } if name == "syntax" => return Risk::Low,
        Effect::Read { target } | Effect::Write { target, .. } | Effect::Delete { target, .. } => {
            matches!(target.place, Place::Credentials | Place::Startup)
        }
        Effect::Connect { sends, .. } => *sends,
        Effect::Hazard { .. } => true,
        Effect::Run { .. } | Effect::Opaque { .. } => false,
    };
    match finding.decision {
        Decision::Deny => Risk::High,
        Decision::Ask if is_grave => Risk::High,
        Decision::Ask | Decision::Allow => Risk::Medium,
    }
}

impl Form {
    fn of(request: &Request, redactor: &Redactor) -> Self {
        let paths = |paths: &[PathBuf]| paths.iter().map(|path| redactor.path(path)).collect();
        match request {
            Request::Shell(script) => Self::Shell {
                arguments: redactor.arguments(&script.arguments),
                options: script.options.clone(),
                file: script.file.as_deref().map(|file| redactor.path(file)),
            },
            Request::Program { path, argv } => {
                Self::Program { path: redactor.path(path), argv: redactor.arguments(argv) }
            }
            Request::Tool { name, arguments, reads, edits, writes, deletes, fetches } => {
                let argument =
                    |(name, value): (&String, _)| (redactor.text(name), redactor.json(name, value));
                Self::Tool {
                    name: redactor.text(name),
                    arguments: arguments.iter().map(argument).collect(),
                    reads: paths(reads),
                    edits: paths(edits),
                    writes: paths(writes),
                    deletes: paths(deletes),
                    fetches: fetches.iter().map(|url| redactor.text(url)).collect(),
                }
            }
        }
    }
}

impl RecordedFinding {
    fn all(findings: &[&Finding], verdict: &Verdict, redactor: &Redactor) -> Vec<Self> {
        // A glob gives many findings about one long segment, which is rendered only once.
        let mut rendered = HashMap::new();
        let mut record = |finding: &Finding| {
            let segment = verdict.segment_of(finding);
            let render = || {
                segment
                    .map(|segment| opening(redactor.text(text::command_line(segment)), MAX_SEGMENT))
            };
            let hazard = segment.filter(|_| matches!(finding.effect, Effect::Hazard { .. }));
            Self {
                effect: finding.effect.map_text(|text| redactor.text(text)),
                tool: finding.tool.as_ref().map(|tool| redactor.text(tool)),
                verdict: finding.decision,
                rule: finding.rule.to_string(),
                defined_at: finding.source.as_ref().map(ToString::to_string),
                is_final: finding.is_final,
                reason: redactor.text(&finding.reason),
                safer: finding.safer.as_ref().map(|safer| redactor.text(safer)),
                segment: rendered.entry(finding.segment).or_insert_with(render).clone(),
                arguments: hazard.map_or_default(|segment| arguments(segment, redactor)),
            }
        };
        findings.iter().map(|finding| record(finding)).collect()
    }

    /// The arguments as the judge had them, so far as they were recorded.
    pub fn words(&self) -> Vec<Word> {
        let word = |text: &Option<String>| text.as_deref().map_or_else(Word::any, Word::from);
        self.arguments.iter().map(word).collect()
    }
}

fn arguments(segment: &Segment, redactor: &Redactor) -> Vec<Option<String>> {
    let plain =
        |word: &Word| word.known().filter(|_| word.taint.secret.is_none()).map(<[u8]>::to_vec);
    let argv: Option<Vec<_>> = segment.argv.iter().map(plain).collect();
    let Some(argv) = argv.filter(|argv| argv.concat().len() + argv.len() <= MAX_SEGMENT) else {
        return vec![None];
    };
    let pairs = redactor.arguments(&argv).into_iter().zip(&argv).skip(1);
    pairs.map(|(shown, real)| (shown.as_bytes() == real).then_some(shown)).collect()
}
