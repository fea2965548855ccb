//! `guardsh doctor`.

use std::fmt::Write as _;
use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::Result;

use crate::agents::doctor::{Diagnosis, diagnose};
use crate::host::{self, Session, shown};
use crate::in_force::InForce;
use crate::launch::{Absence, Flavour, Floor, Layers};
use crate::model::settings::LayerUse;
use crate::model::{Situation, paths, text};

const WITHOUT_GATE: &str = "Programs that scripts, Makefiles and other programs start are not \
    judged, and files that they delete are not kept.";
const WITHOUT_FLOOR: &str = "A program can write, and read keys, wherever you can, unless its \
    command line gives it away.";

#[derive(clap::Args)]
#[command(
    after_help = "The exit status is 0 if all is well, 1 if something is missing and 2 for an error."
)]
pub struct Args {
    /// Say instead what the floor lets a command in this workspace do to these, and how to grant more
    #[arg(value_name = "PATH", value_hint = clap::ValueHint::AnyPath)]
    paths: Vec<PathBuf>,
}

/// Lines for the operator, and whether any of them needs their attention.
#[derive(Default)]
struct Report {
    text: String,
    has_fault: bool,
}

impl Report {
    fn good(&mut self, subject: &str, state: &str) {
        self.line("ok", subject, state);
    }

    /// For what the operator has chosen, or cannot change.
    fn note(&mut self, subject: &str, state: &str) {
        self.line("note", subject, state);
    }

    fn fault(&mut self, subject: &str, state: &str) {
        self.has_fault = true;
        self.line("MISSING", subject, state);
    }

    fn line(&mut self, mark: &str, subject: &str, state: &str) {
        let state = state.replace('\n', &format!("\n{:23}", ""));
        let _ = writeln!(self.text, "{mark:8}{subject:14} {state}");
    }
}

pub fn run(args: Args) -> Result<u8> {
    let cwd = host::current_directory()?;
    let session = Session::dry_run(&cwd)?;
    let rules = InForce::load(&session)?.rules;
    let world = session.machine();
    let at = session.situation(&world, &cwd);
    let layers = Layers::available(&rules.settings.layers);
    let floor = Floor::new(&rules.floor_grants(), &at, &world);

    let mut report = Report::default();
    for path in &args.paths {
        let path = paths::resolve(&world, &cwd.join(path));
        let floor = layers.floor.is_ok().then_some(&floor);
        report.text += &explain(&path, floor, &session.folders.operator_rules()?);
    }
    if args.paths.is_empty() {
        report.good("judge", &format!("rules version {}", rules.version()));
        let choices = &rules.settings.layers;
        check_layer(&mut report, "gate", layers.gate, choices.gate, WITHOUT_GATE);
        check_layer(&mut report, "floor", layers.floor, choices.floor, WITHOUT_FLOOR);
        if layers.floor.is_ok() {
            check_floor(&mut report, &layers, &floor, &at);
        }
        match Flavour::Bash.find() {
            Ok(bash) => report.good("real shell", &shown(&bash)),
            Err(error) => report.fault("real shell", &format!("{error:#}")),
        }
        for Diagnosis { agent, is_guarded, is_set_up, detail } in diagnose(&session.folders) {
            // One that is not set up is still guarded under `guardsh run`.
            let unguarded = if is_set_up { Report::fault } else { Report::note };
            let line = if is_guarded { Report::good } else { unguarded };
            line(&mut report, &agent, &text::visible(detail.as_bytes()));
        }
        let writable = |folder: PathBuf| Ok(tempfile::tempfile_in(&folder).map(|_| folder)?);
        match session.folders.create_state("").and_then(writable) {
            Ok(folder) => report.good("log", &shown(&folder)),
            Err(_) => {
                report.fault("log", &format!("{}: nothing runs", session.folders.unwritable()))
            }
        }
    }
    std::io::stdout().write_all(report.text.as_bytes())?;
    Ok(u8::from(report.has_fault))
}

fn check_layer(
    report: &mut Report,
    name: &str,
    layer: Result<(), Absence>,
    choice: LayerUse,
    consequence: &str,
) {
    match (layer, choice) {
        (Ok(()), LayerUse::Required) => report.good(name, "in force, and required"),
        (Ok(()), _) => report.good(name, "in force"),
        (Err(why), LayerUse::Off) => report.note(name, &format!("{why}\n{consequence}")),
        (Err(why), LayerUse::Auto) => report.fault(name, &format!("{why}\n{consequence}")),
        (Err(why), LayerUse::Required) => {
            report.fault(name, &format!("{why}\nThe rules require it, so nothing runs."));
        }
    }
}

/// Landlock cannot except a path from a folder that it grants.
fn check_floor(report: &mut Report, layers: &Layers, floor: &Floor, at: &Situation) {
    if !layers.names().contains(&"floor".into()) {
        report.note("floor", "before Linux 6.2 it cannot stop a file from being truncated");
    }
    let home = at.home.iter().filter(|home| floor.is_open(home)).take(1);
    let own = at.guard_state.iter().chain(&at.guard_files).filter(|path| floor.is_open(path));
    for path in home.clone().chain(own.filter(|path| !home.clone().any(|h| path.starts_with(h)))) {
        let state =
            "is in the workspace or a temporary folder, so only the judge and the gate guard it";
        report.note("floor", &format!("{} {state}", shown(path)));
    }
}

fn explain(path: &Path, floor: Option<&Floor>, rules: &Path) -> String {
    let (name, rules) = (shown(path), shown(rules));
    let Some(floor) = floor else {
        return format!("{name}: the floor is not in force, so it is not the cause.\n");
    };
    if floor.is_open(path) {
        return format!("{name}: the floor lets every command read and write it.\n");
    }
    if floor.is_guards_own(path) {
        return format!("{name}: it is guardsh's own, and the floor lets no command change it.\n");
    }
    let folder = if path.is_dir() { path } else { path.parent().unwrap_or(path) };
    let quoted = |path: &Path| toml_edit::Value::from(shown(path)).to_string();
    if floor.hides(path) {
        return format!(
            "{name}: the floor hides it from commands that do not run the tool it belongs to.\n\
             To let a program that the rules do not describe read it, add this to {rules}:\n\n\
             [tool.PROGRAM]\ncredentials = {}\n\n",
            quoted(path)
        );
    }
    let granted = if floor.is_above_home(folder) { path } else { folder };
    let (grant, pattern) =
        (quoted(granted), quoted(crate::rules::literal_pattern(&shown(granted)).as_ref()));
    format!(
        "{name}: the floor lets commands read it, but not write it unless their verdict names it.\n\
         To let every command write there, add this to {rules}:\n\n\
         [places]\nunconfined = [{pattern}]\n\n\
         Or, for one program that the rules do not describe yet:\n\n\
         [tool.PROGRAM]\nwrites = {grant}\n\n"
    )
}
