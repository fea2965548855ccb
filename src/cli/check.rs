//! `guardsh check`.

use std::ffi::OsString;
use std::io::{self, BufWriter, IsTerminal, Read, Write};
use std::mem::ManuallyDrop;
use std::os::unix::ffi::OsStringExt;
use std::path::PathBuf;

use anyhow::Context;
use owo_colors::{OwoColorize, Style};
use serde::Serialize;

use crate::host::{self, Session};
use crate::in_force::InForce;
use crate::model::{
    Decision, Effect, Finding, Keep, MAX_TEXT, Request, Script, Segment, Verdict, secret, text,
};

#[derive(clap::Args, Default)]
#[command(after_help = "The exit status is 0 for allow, 1 for deny, 3 for ask and 2 for an error.")]
pub struct Args {
    /// Print one JSON object
    #[arg(long)]
    json: bool,
    /// Judge the command as if it ran in this folder
    #[arg(long, value_name = "DIR", value_hint = clap::ValueHint::DirPath)]
    cwd: Option<PathBuf>,
    /// Use this profile
    #[arg(long)]
    profile: Option<String>,
    /// Give the agent this role
    #[arg(long)]
    role: Option<String>,
    /// The command, as one argument, or - to read it from standard input
    #[arg(value_name = "CMD")]
    command: OsString,
    /// The rest of a command that was not quoted, which is an error that says how to quote it.
    #[arg(hide = true, allow_hyphen_values = true)]
    unquoted: Vec<OsString>,
}

pub fn run(args: Args) -> anyhow::Result<u8> {
    if !args.unquoted.is_empty() {
        let words = [&args.command].into_iter().chain(&args.unquoted);
        let line = Vec::from_iter(words.map(|word| text::visible(word.as_encoded_bytes())));
        let line = secret::redact_lossy(line.join(" ").as_bytes()).replace('\'', r"'\''");
        anyhow::bail!("put the whole command in quotes: guardsh check '{line}'");
    }
    let cwd = match &args.cwd {
        Some(folder) => (folder.join(".").canonicalize())
            .with_context(|| format!("cannot use --cwd {}", host::shown(folder)))?,
        None => host::current_directory()?,
    };
    let mut session = Session::dry_run(&cwd)?;
    session.profile = args.profile.or(session.profile.take());
    session.role = args.role.or(session.role.take());
    // The process is about to end, which frees these faster than dropping them would.
    let policy = ManuallyDrop::new(InForce::load(&session)?);
    let rules = &policy.rules;
    rules
        .profile(session.profile.as_deref(), session.role.as_deref())
        .map_err(anyhow::Error::msg)?;
    for ignored in &rules.ignored {
        super::report(ignored);
    }
    if let Some(fault) = policy.fault_in_shadow() {
        super::report(&format!("the candidate in shadow is broken: {fault:#}"));
    }

    let mut text = args.command.into_vec();
    if text == b"-" {
        text.clear();
        // One byte past the limit is enough to be refused for it.
        io::stdin()
            .take(MAX_TEXT as u64 + 1)
            .read_to_end(&mut text)
            .context("cannot read standard input")?;
    }
    let world = session.machine();
    let request = Request::Shell(Script { text, ..Script::default() });
    let (verdict, _) = policy.judge(&request, &session.situation(&world, &cwd), &world);
    let verdict = ManuallyDrop::new(verdict);

    report(&verdict, args.json).context("cannot write the report")?;
    Ok(match verdict.decision() {
        Decision::Allow => 0,
        Decision::Deny => 1,
        Decision::Ask => 3,
    })
}

fn report(verdict: &Verdict, as_json: bool) -> io::Result<()> {
    let mut out = BufWriter::with_capacity(64 << 10, io::stdout().lock());
    if as_json {
        serde_json::to_writer(&mut out, &Report::of(verdict))?;
        writeln!(out)?;
    } else {
        ForPeople { out: &mut out, is_coloured: wants_colour() }.verdict(verdict)?;
    }
    out.flush()
}

#[derive(Serialize)]
struct Report<'a> {
    verdict: Decision,
    segments: Vec<SegmentReport>,
    findings: Vec<FindingReport<'a>>,
    keeps: Vec<String>,
}

#[derive(Serialize)]
struct SegmentReport {
    argv: Vec<String>,
    cwd: String,
}

#[derive(Serialize)]
struct FindingReport<'a> {
    rule: &'a str,
    verdict: Decision,
    reason: String,
    segment: Option<usize>,
    effect: Effect,
    #[serde(skip_serializing_if = "Option::is_none")]
    safer: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    source: Option<String>,
}

impl<'a> Report<'a> {
    fn of(verdict: &'a Verdict) -> Self {
        let segments = verdict.segments.iter().map(|segment| SegmentReport {
            argv: text::redacted_words(&segment.argv)
                .map(|it| String::from_utf8_lossy(&it).into())
                .collect(),
            cwd: text::redacted(&segment.cwd),
        });
        let findings = verdict.findings.iter().map(|finding| FindingReport {
            rule: &finding.rule,
            verdict: finding.decision,
            reason: if finding.source.is_none() && finding.reason.is_empty() {
                NO_RULE.into()
            } else {
                secret::redact_lossy(finding.reason.as_bytes())
            },
            segment: finding.segment,
            effect: finding.effect.map_text(secret::redact_lossy),
            safer: finding.safer.as_deref(),
            source: finding.source.as_ref().map(ToString::to_string),
        });
        let keeps = verdict.keeps.iter().map(kept).collect();
        Self {
            verdict: verdict.decision(),
            segments: segments.collect(),
            findings: findings.collect(),
            keeps,
        }
    }
}

const NO_RULE: &str = "No rule objects.";

fn kept(keep: &Keep) -> String {
    let path = match keep {
        Keep::Path(path) => path.clone(),
        Keep::Reference { repository, name } => repository.join(".git").join(name),
        Keep::Stashes { repository } => repository.join(".git/refs/stash"),
        Keep::Head { repository } => repository.join(".git/HEAD"),
    };
    path.to_string_lossy().into_owned()
}

fn wants_colour() -> bool {
    io::stdout().is_terminal()
        && std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty())
        && std::env::var_os("TERM").is_none_or(|name| name != "dumb")
}

struct ForPeople<W> {
    out: W,
    is_coloured: bool,
}

impl<W: Write> ForPeople<W> {
    fn verdict(&mut self, verdict: &Verdict) -> io::Result<()> {
        self.decision(verdict.decision(), 0)?;
        let mut findings: Vec<&Finding> = verdict.findings.iter().collect();
        findings.sort_by_key(|finding| finding.segment);
        let mut findings = findings.into_iter().peekable();
        if findings.peek().is_some_and(|finding| finding.segment.is_none()) {
            self.plain("\n  (the command as a whole)")?;
        }
        while let Some(finding) = findings.next_if(|finding| finding.segment.is_none()) {
            self.finding(finding)?;
        }
        let mut cwd = verdict.segments.first().map(|segment| &segment.cwd);
        for (id, segment) in verdict.segments.iter().enumerate() {
            if !segment.argv.is_empty() || !segment.redirections.is_empty() {
                self.segment(segment, cwd.replace(&segment.cwd) != Some(&segment.cwd))?;
            }
            while let Some(finding) = findings.next_if(|finding| finding.segment == Some(id)) {
                self.finding(finding)?;
            }
        }
        for keep in &verdict.keeps {
            self.plain("\n  keeps a copy of ")?;
            self.untrusted(&kept(keep))?;
        }
        self.plain("\n")
    }

    fn segment(&mut self, segment: &Segment, has_moved: bool) -> io::Result<()> {
        self.plain("\n  ")?;
        self.painted(&text::command_line(segment), Style::new().bold())?;
        if has_moved {
            let folder = text::visible(text::redacted(&segment.cwd).as_bytes());
            self.painted(&format!("  (in {folder})"), Style::new().dimmed())?;
        }
        Ok(())
    }

    fn finding(&mut self, finding: &Finding) -> io::Result<()> {
        const NEXT_LINE: &str = "\n           ";
        self.plain("\n    ")?;
        self.decision(finding.decision, "allow".len())?;
        self.plain("  ")?;
        let (verb, object) = finding.effect.phrase();
        self.plain(verb)?;
        self.plain(" ")?;
        self.untrusted(&object)?;
        self.plain("  ")?;
        let source = finding.source.as_ref().map(|source| format!(", {source}"));
        let rule = ["[", &finding.rule, source.as_deref().unwrap_or_default(), "]"].concat();
        self.painted(&text::as_visible(rule.as_bytes()), Style::new().dimmed())?;
        if !finding.reason.is_empty() {
            self.plain(NEXT_LINE)?;
            self.untrusted(&finding.reason)?;
        }
        if let Some(safer) = &finding.safer {
            self.plain(NEXT_LINE)?;
            self.untrusted(&format!("Safer: {safer}"))?;
        }
        Ok(())
    }

    fn decision(&mut self, decision: Decision, width: usize) -> io::Result<()> {
        let (name, style) = match decision {
            Decision::Allow => ("allow", Style::new().green()),
            Decision::Ask => ("ask", Style::new().yellow().bold()),
            Decision::Deny => ("deny", Style::new().red().bold()),
        };
        self.painted(name, style)?;
        (name.len()..width).try_for_each(|_| self.plain(" "))
    }

    /// Text that may hold a secret, or bytes that a terminal would act on.
    fn untrusted(&mut self, text: &str) -> io::Result<()> {
        self.plain(&text::as_visible(&secret::redact(text.as_bytes())))
    }

    fn painted(&mut self, text: &str, style: Style) -> io::Result<()> {
        if self.is_coloured { write!(self.out, "{}", text.style(style)) } else { self.plain(text) }
    }

    fn plain(&mut self, text: &str) -> io::Result<()> {
        self.out.write_all(text.as_bytes())
    }
}
