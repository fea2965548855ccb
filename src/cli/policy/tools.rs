//! `guardsh policy tools`. An agent reads the result, so it gives no reasons, and does not name
//! what the role may not use.

use std::collections::BTreeSet;
use std::io::{self, Write};

use anyhow::Result;
use serde::Serialize;

use super::Viewpoint;
use crate::cli::SUCCESS;
use crate::cli::display::{Output, safe};
use crate::in_force::InForce;
use crate::model::Decision;
use crate::policy::Policy;
use crate::rules::schema::Constraint;

#[derive(clap::Args)]
pub struct Args {
    /// Print one JSON object
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    viewpoint: Viewpoint,
}

#[derive(Serialize)]
struct Toolbox<'a> {
    profile: &'a str,
    role: &'a str,
    /// No other program runs.
    default_deny: bool,
    programs: Vec<Program<'a>>,
    hosts: Vec<&'a str>,
}

#[derive(Serialize)]
struct Program<'a> {
    name: &'a str,
    description: Option<&'a str>,
    needs_approval: bool,
    /// One sentence for each argument that is constrained.
    arguments: Vec<String>,
}

pub fn run(args: &Args) -> Result<u8> {
    let (session, cwd) = args.viewpoint.session()?;
    let (rules, world) = (InForce::load(&session)?.rules, session.machine());
    let at = session.situation(&world, &cwd);
    let profile = rules.profile(at.profile.as_deref(), at.role.as_deref());
    let profile = profile.map_err(anyhow::Error::msg)?;
    let policy = Policy::new(&rules, profile, &at, &world);
    let toolbox = Toolbox::of(&policy);
    let mut out = Output;
    if args.json {
        writeln!(out, "{}", serde_json::to_string(&toolbox)?)?;
    } else {
        toolbox.write(&mut out)?;
    }
    Ok(SUCCESS)
}

impl<'a> Toolbox<'a> {
    fn of(policy: &'a Policy<'a>) -> Self {
        let (profile, rules) = (&policy.profile, policy.rules);
        let listed = profile.tables().flat_map(|it| it.programs.iter().chain(it.program.keys()));
        let written = rules.layers().iter().flat_map(|loaded| loaded.policy.rules.iter());
        let for_a_role = written.filter(|rule| rule.value.role.is_some());
        let for_a_role = for_a_role.filter_map(|rule| rule.value.clause());
        let for_a_role = for_a_role.flat_map(|(_, matcher)| matcher.tool.iter());
        let names: BTreeSet<_> = listed.chain(for_a_role).map(String::as_str).collect();
        let program = |name: &'a str| {
            let decision = Some(policy.availability(name)).filter(|it| *it != Decision::Deny)?;
            let entry = profile.program(name);
            let arguments = entry.iter().flat_map(|entry| &entry.arguments);
            Some(Program {
                name,
                description: entry.as_ref().and_then(|entry| entry.description),
                needs_approval: decision == Decision::Ask,
                arguments: arguments.filter_map(|(name, it)| sentence(name, it)).collect(),
            })
        };
        Self {
            profile: profile.names.first().copied().unwrap_or_default(),
            role: profile.roles.first().copied().unwrap_or_default(),
            default_deny: profile.default_deny().is_some(),
            programs: names.into_iter().filter_map(program).collect(),
            hosts: rules.list(|policy| &policy.hosts.listed).collect(),
        }
    }

    fn write(&self, out: &mut impl Write) -> io::Result<()> {
        let role = safe(self.role);
        writeln!(out, "Your commands are checked against a policy, in which your role is {role}.")?;
        let (plain, special): (Vec<_>, Vec<_>) =
            self.programs.iter().partition(|program| program.notes().is_empty());
        match (self.default_deny, self.programs.is_empty()) {
            (true, true) => writeln!(out, "You may run no programs, only the shell's builtins."),
            (true, false) => writeln!(out, "You may run these programs, and no others:"),
            (false, true) => writeln!(out, "You may run any ordinary program."),
            (false, false) => writeln!(out, "You may run any ordinary program, and also these:"),
        }?;
        if !plain.is_empty() {
            writeln!(
                out,
                "- {}",
                safe(&Vec::from_iter(plain.iter().map(|it| it.name)).join(", "))
            )?;
        }
        for program in special {
            writeln!(out, "- {}: {}", safe(program.name), safe(&program.notes()))?;
        }
        writeln!(out, "Work inside the workspace.")?;
        let hosts = safe(&self.hosts.join(", "));
        writeln!(out, "You may reach this machine, the repository's remotes, and: {hosts}")?;
        writeln!(
            out,
            "A refused command exits with status 126. Do not look for a way around it: tell the \
             user, or do the task without it."
        )
    }
}

impl Program<'_> {
    fn notes(&self) -> String {
        let description =
            self.description.map(|it| format!("{}.", it.trim().trim_end_matches('.')));
        let approval = self.needs_approval.then(|| "It waits for the user's approval.".to_owned());
        let notes = description.into_iter().chain(self.arguments.iter().cloned()).chain(approval);
        Vec::from_iter(notes).join(" ")
    }
}

fn sentence(name: &str, constraint: &Constraint) -> Option<String> {
    let given = constraint.required.then(|| "be given".to_owned());
    let musts = given.into_iter().chain(constraint.requirements().map(|it| it.to_string()));
    let musts = Some(Vec::from_iter(musts).join(", and ")).filter(|musts| !musts.is_empty())?;
    Some(match name {
        "*" => format!("Each operand must {musts}."),
        _ if name.parse::<usize>().is_ok() => format!("Operand {name} must {musts}."),
        _ => format!("`{name}` must {musts}."),
    })
}
