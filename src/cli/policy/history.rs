//! `guardsh policy history` and `rollback`.

use std::io::Write;

use anyhow::{Context, Result, bail};
use jiff::Timestamp;
use serde_json::json;

use super::Viewpoint;
use crate::cli::SUCCESS;
use crate::cli::display::{Output, local_zone, safe};
use crate::cli::report;
use crate::history::{self, Version};
use crate::host::{Folders, RulesFiles, shown};
use crate::in_force::{self, file_of, with_file};
use crate::rules::Layer;

#[derive(clap::Args)]
pub struct ListArgs {
    /// Print one JSON object for each version
    #[arg(long)]
    json: bool,
}

#[derive(clap::Args)]
pub struct RollbackArgs {
    /// A version, or the start of one [default: the last in which the file was different]
    version: Option<String>,
    /// Put back the system's file, in place of the operator's
    #[arg(long)]
    system: bool,
}

pub fn list(args: &ListArgs) -> Result<u8> {
    let (session, _) = Viewpoint::default().session()?;
    let on_disk = session.rules_files().ok().map(|files| in_force::version(&files));
    let (versions, zone) = (readable(&session.folders)?, local_zone());
    let mut out = Output;
    if !args.json && versions.is_empty() {
        writeln!(out, "No command has been guarded yet, so no version is kept.")?;
    } else if !args.json {
        writeln!(out, "  {:12}  {:19}  {:19}  files", "version", "kept since", "last in force")?;
    }
    let local = |time: Timestamp| zone.to_datetime(time).strftime("%F %T").to_string();
    for Version { name, release, kept, last_in_force, folder, files } in &versions {
        let is_current = on_disk.as_ref() == Some(name);
        let paths = Layer::FILES.into_iter().filter_map(|layer| file_of(layer, files));
        let paths = Vec::from_iter(paths.map(|(path, _)| shown(path)));
        if args.json {
            let row = json!({
                "version": name, "current": is_current, "release": release, "kept": kept,
                "last_in_force": last_in_force, "files": paths, "copies": shown(folder),
            });
            writeln!(out, "{row}")?;
        } else {
            let (mark, used) = (if is_current { '*' } else { ' ' }, last_in_force.map(local));
            let (kept, used) = (local(*kept), used.unwrap_or("never".into()));
            let paths = if paths.is_empty() { "built-in only".into() } else { paths.join(", ") };
            writeln!(out, "{mark} {}  {kept}  {used:19}  {paths}", safe(name))?;
        }
    }
    Ok(SUCCESS)
}

/// Parses none of today's files, since a fault in one is the usual reason to go back.
pub fn rollback(args: &RollbackArgs) -> Result<u8> {
    let (session, _) = Viewpoint::default().session()?;
    let (folders, files) = (&session.folders, session.rules_files()?);
    let layer = if args.system { Layer::System } else { Layer::Operator };
    let differs =
        |version: &Version, layer| contents(layer, &version.files) != contents(layer, &files);
    let version = match &args.version {
        Some(name) => find(folders, name)?,
        None => {
            let mut versions = readable(folders)?.into_iter();
            let earlier = versions.find(|it| it.last_in_force.is_some() && differs(it, layer));
            earlier
                .with_context(|| format!("no earlier {} file has been in force", layer.name()))?
        }
    };
    let (name, mut out) = (safe(&version.name), Output);
    if differs(&version, layer) {
        let path = match files.system.as_ref().or(version.files.system.as_ref()) {
            // The version's own file may have been a candidate, in the same folder.
            Some((beside, _)) if args.system => beside.with_file_name("rules.toml"),
            _ => folders.operator_rules()?,
        };
        let wanted = contents(layer, &version.files);
        // The project's file is left out: a fault in it is no reason to keep one in this.
        let others = RulesFiles { project: None, ..files.clone() };
        let empty = Vec::new();
        let after = with_file(layer, (path.clone(), wanted.unwrap_or(&empty).clone()), others);
        if let Err(fault) = in_force::load(&after) {
            report(&format!("no command will run until this is mended: {fault}"));
        }
        let replaced = in_force::version(&files);
        history::set_aside(folders, &replaced, &files)?;
        history::restore(&path, wanted.map(Vec::as_slice))
            .with_context(|| format!("cannot write {}", shown(&path)))?;
        let done = if wanted.is_some() { "Restored" } else { "Removed" };
        writeln!(out, "{done} {}, as in version {name}.", shown(&path))?;
        let flag = if args.system { " --system" } else { "" };
        writeln!(out, "To reverse it: guardsh policy rollback{flag} {replaced}")?;
    } else {
        writeln!(out, "The {} file is already as in version {name}.", layer.name())?;
    }
    for other in
        Layer::FILES.into_iter().filter(|&other| other != layer && differs(&version, other))
    {
        let folder = shown(&version.folder);
        writeln!(
            out,
            "The {} file differs too, and is left as it is; see {folder}.",
            other.name()
        )?;
    }
    Ok(SUCCESS)
}

/// The one version whose name starts with `start`.
pub fn find(folders: &Folders, start: &str) -> Result<Version> {
    let mut versions = readable(folders)?.into_iter().filter(|it| it.name.starts_with(start));
    match (versions.next(), versions.next()) {
        (Some(only), None) if !start.is_empty() => Ok(only),
        (None, _) => bail!("no version {} is kept; see `guardsh policy history`", safe(start)),
        _ => bail!("`{}` does not tell the versions apart", safe(start)),
    }
}

fn readable(folders: &Folders) -> Result<Vec<Version>> {
    let versions = history::versions(folders)?.into_iter();
    Ok(versions.filter_map(|it| it.map_err(|error| report(&format!("{error:#}"))).ok()).collect())
}

fn contents(layer: Layer, files: &RulesFiles) -> Option<&Vec<u8>> {
    file_of(layer, files).map(|(_, bytes)| bytes)
}
