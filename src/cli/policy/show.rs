//! `guardsh policy show`.

use std::io::{self, Write};

use anyhow::Result;
use serde::Serialize;
use serde_json::{Map, Value, json};

use super::Viewpoint;
use crate::cli::SUCCESS;
use crate::cli::display::{Output, safe};
use crate::host::{RulesFiles, shown};
use crate::in_force::{self, InForce, Stage, Trial};
use crate::model::secret;
use crate::rules::schema::{Located, Rule};
use crate::rules::{ActiveProfile, Layer, Loaded, Rules, settings_in};
use crate::sys::terminal::Paint;

#[derive(clap::Args)]
pub struct Args {
    /// A version from `policy history`, in place of what is in force
    version: Option<String>,
    /// Also the built-in lists and profiles, and the rules of other profiles
    #[arg(short, long)]
    all: bool,
    /// Print everything as one JSON object
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    viewpoint: Viewpoint,
}

#[derive(Serialize)]
struct Shown<'a> {
    version: String,
    /// The profile, then those that it extends.
    profiles: &'a [&'a str],
    /// The role, then those that it includes.
    roles: &'a [&'a str],
    rollout: Option<ShownRollout>,
    layers: Vec<ShownLayer<'a>>,
    ignored: &'a [String],
}

#[derive(Serialize)]
struct ShownRollout {
    candidate: String,
    enforce_percent: f64,
    enforced_here: bool,
    fault: Option<String>,
}

#[derive(Serialize)]
struct ShownLayer<'a> {
    layer: &'static str,
    file: &'a str,
    /// Lists, roles, profiles and settings, by their dotted keys.
    values: Map<String, Value>,
    tools: Vec<ShownTool<'a>>,
    rules: Vec<ShownRule<'a>>,
}

#[derive(Serialize)]
struct ShownRule<'a> {
    id: &'a str,
    line: u32,
    verdict: String,
    matches: Map<String, Value>,
    #[serde(rename = "final")]
    is_final: bool,
    profile: Option<&'a str>,
    role: Option<&'a str>,
    reason: &'a str,
}

pub fn run(args: &Args) -> Result<u8> {
    let (session, _) = args.viewpoint.session()?;
    let (files, rules, rollout) = match &args.version {
        Some(name) => {
            let files = super::history::find(&session.folders, name)?.files;
            let rules = in_force::load(&files)?;
            (files, rules, None)
        }
        None => {
            let policy = InForce::load(&session)?;
            let rollout = policy.trial.as_ref().map(|trial| ShownRollout::of(trial, &policy));
            (policy.deciding_files().clone(), policy.rules, rollout)
        }
    };
    let profile = rules.profile(session.profile.as_deref(), session.role.as_deref());
    let profile = profile.map_err(anyhow::Error::msg)?;
    let shown = Shown::of(&rules, &files, &profile, rollout);
    let mut out = Output;
    if args.json {
        writeln!(out, "{}", serde_json::to_string(&shown)?)?;
    } else {
        shown.write(&mut out, args.all)?;
    }
    Ok(SUCCESS)
}

impl<'a> Shown<'a> {
    fn of(
        rules: &'a Rules,
        files: &RulesFiles,
        profile: &'a ActiveProfile,
        rollout: Option<ShownRollout>,
    ) -> Self {
        Self {
            version: rules.version(),
            profiles: &profile.names,
            roles: &profile.roles,
            rollout,
            layers: rules.layers().iter().map(|loaded| ShownLayer::of(loaded, files)).collect(),
            ignored: &rules.ignored,
        }
    }

    fn write(&self, out: &mut impl Write, all: bool) -> io::Result<()> {
        let paint = Paint::for_stdout();
        writeln!(out, "version  {}", self.version)?;
        writeln!(out, "profile  {}", safe(&self.profiles.join(", which extends ")))?;
        writeln!(out, "role     {}", safe(&self.roles.join(", with ")))?;
        if let Some(ShownRollout { candidate, enforce_percent, enforced_here, fault }) =
            &self.rollout
        {
            let here = if *enforced_here { "enforced" } else { "in shadow" };
            writeln!(
                out,
                "rollout  {candidate}: {here} here, enforced for {enforce_percent}% of runs"
            )?;
            fault
                .iter()
                .try_for_each(|it| writeln!(out, "         {} {it}", paint.red("broken:")))?;
        }
        self.ignored.iter().try_for_each(|line| writeln!(out, "ignored  {line}"))?;
        for layer in &self.layers {
            writeln!(out, "\n{}", paint.bold(format!("{}: {}", layer.layer, layer.file)))?;
            if all || layer.layer != Layer::BuiltIn.name() {
                for (key, value) in &layer.values {
                    writeln!(out, "        {}", safe(&format!("{key} = {value}")))?;
                }
            }
            for tool in &layer.tools {
                let line = paint.dim(format!("{:>6}", tool.line));
                writeln!(out, "{line}  describes {}", safe(tool.name))?;
            }
            let holds =
                |rule: &&ShownRule| rule.profile.is_none_or(|it| self.profiles.contains(&it));
            for rule in layer.rules.iter().filter(|rule| all || holds(rule)) {
                writeln!(out, "{}  {}", paint.dim(format!("{:>6}", rule.line)), safe(&rule.row()))?;
            }
        }
        Ok(())
    }
}

impl ShownRollout {
    fn of(trial: &Trial, policy: &InForce) -> Self {
        Self {
            candidate: shown(&trial.candidate.path),
            enforce_percent: trial.candidate.share,
            enforced_here: matches!(trial.stage, Stage::Enforced { .. }),
            fault: policy.fault_in_shadow().map(|fault| format!("{fault:#}")),
        }
    }
}

impl<'a> ShownLayer<'a> {
    fn of(Loaded { layer, file, policy, tools }: &'a Loaded, files: &RulesFiles) -> Self {
        let value = |name: &'a Option<Located<String>>| name.as_ref().map(|name| &name.value);
        let roles = policy.roles.iter().map(|(name, it)| (name.clone(), json!(it.value)));
        let profiles = policy.profiles.iter().map(|(name, it)| (name.clone(), json!(it.value)));
        let written = json!({
            "defaults": { "profile": value(&policy.defaults.profile), "role": value(&policy.defaults.role) },
            "places": policy.places, "files": policy.files, "hosts": policy.hosts,
            "untrusted": policy.untrusted,
            "roles": Map::from_iter(roles), "profile": Map::from_iter(profiles),
        });
        let mut values = flattened(written);
        if let Some((_, bytes)) =
            in_force::file_of(*layer, files).filter(|_| *layer < Layer::Project)
        {
            values.extend(flattened(json!(settings_in(bytes))));
        }
        let tools = tools.iter().map(|(name, tool)| ShownTool { name, line: tool.line }).collect();
        let rules = policy.rules.iter().filter_map(ShownRule::of).collect();
        Self { layer: layer.name(), file, values, tools, rules }
    }
}

#[derive(Serialize)]
struct ShownTool<'a> {
    name: &'a str,
    line: u32,
}

impl<'a> ShownRule<'a> {
    fn of(Located { line, value: rule }: &'a Located<Rule>) -> Option<Self> {
        let (verdict, matcher) = rule.clause()?;
        Some(Self {
            id: &rule.id,
            line: *line,
            verdict: verdict.to_string(),
            matches: flattened(json!(matcher)),
            is_final: rule.is_final,
            profile: rule.profile.as_deref(),
            role: rule.role.as_deref(),
            reason: &rule.reason,
        })
    }

    fn row(&self) -> String {
        let key = |(key, value): (&String, &Value)| match value.as_array().map(Vec::as_slice) {
            Some([only]) => format!("{key} = {only}"),
            _ => format!("{key} = {value}"),
        };
        let notes = (self.is_final.then(|| "final".to_owned()).into_iter())
            .chain(self.profile.map(|name| format!("profile {name}")))
            .chain(self.role.map(|name| format!("role {name}")));
        let notes: String = notes.map(|note| format!("  ({note})")).collect();
        let matches = Vec::from_iter(self.matches.iter().map(key)).join(", ");
        format!("{:5}  {:22}  {matches}{notes}", self.verdict, self.id)
    }
}

/// The values that are given, by their dotted keys, without their secrets.
fn flattened(value: Value) -> Map<String, Value> {
    let mut flat = Map::new();
    let Value::Object(table) = value else { return flat };
    for (key, value) in table {
        match value {
            Value::Null => {}
            Value::Array(items) if items.is_empty() => {}
            Value::Object(_) => flat.extend(
                flattened(value)
                    .into_iter()
                    .map(|(inner, value)| (format!("{key}.{inner}"), value)),
            ),
            value => drop(flat.insert(key, redacted(value))),
        }
    }
    flat
}

fn redacted(value: Value) -> Value {
    match value {
        Value::String(text) => secret::redact_lossy(text.as_bytes()).into(),
        Value::Array(items) => items.into_iter().map(redacted).collect(),
        other => other,
    }
}
