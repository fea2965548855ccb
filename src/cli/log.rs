//! `guardsh log`: listing, showing, verifying and summing up the audit trail.

pub(super) mod filter;
pub(super) mod listing;
mod show;
mod stats;

use std::io::{self, IsTerminal, Write};
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result};

use crate::audit::{self, Follower, News, Records, Reference};
use crate::cli::display::Output;
use crate::cli::{FAILURE, SUCCESS};
use crate::host::{Folders, shown};
use filter::Filter;
use listing::Listing;

/// How many records a terminal gets unless more are asked for.
const SCREENFUL: usize = 50;
pub(super) const POLL: Duration = Duration::from_millis(100);

#[derive(clap::Args)]
#[command(args_conflicts_with_subcommands = true)]
pub struct Args {
    #[command(subcommand)]
    action: Option<Action>,
    /// Print one JSON object for each record
    #[arg(long, global = true)]
    json: bool,
    /// Go on printing records as they are appended
    #[arg(short, long)]
    follow: bool,
    /// Only the last N records [default: 50 on a terminal, else all]
    #[arg(short = 'n', long, value_name = "N")]
    last: Option<usize>,
    /// Every record, on a terminal too
    #[arg(short, long, conflicts_with = "last")]
    all: bool,
    /// List events instead of commands: tripped rate rules, failed alerts, late answers
    #[arg(long, conflicts_with_all = ["user", "agent", "program", "rule", "verdict", "outcome", "risk"])]
    events: bool,
    #[command(flatten)]
    filter: Filter,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Show all that is known about one decision
    Show {
        #[arg(value_name = "REF")]
        reference: Reference,
    },
    /// Check that no record was changed, removed or reordered; exit with 1 if one was
    Verify {
        /// Also require a record with this hash, which you noted or forwarded earlier
        #[arg(long, value_name = "HASH")]
        expect: Option<String>,
    },
    /// Show the rules that fire most, the asks that are always approved, and the waits
    Stats {
        #[command(flatten)]
        filter: Box<Filter>,
    },
}

pub fn run(args: Args) -> Result<u8> {
    let folders = Folders::from_env();
    let state = folders.state()?;
    let done = match &args.action {
        None => list(state, &args).map(|()| SUCCESS),
        Some(Action::Verify { expect }) => verify(state, expect.as_deref(), args.json),
        Some(Action::Stats { filter }) => {
            stats::print(filter.records(state), filter, args.json).map(|()| SUCCESS)
        }
        Some(Action::Show { reference }) => {
            show::print(&find(state, reference)?, args.json).map(|()| SUCCESS)
        }
    };
    match done {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(SUCCESS),
        done => done.with_context(|| unreadable(state)),
    }
}

pub(super) fn find(state: &Path, reference: &Reference) -> Result<audit::Record> {
    let record = Records::find(state, reference).with_context(|| unreadable(state))?;
    record.with_context(|| format!("the log in {} has no record {reference}", shown(state)))
}

fn unreadable(state: &Path) -> String {
    format!("cannot show the log in {}", shown(state))
}

fn list(state: &Path, args: &Args) -> io::Result<()> {
    let is_wanted = |news: &News| match news {
        // In JSON, every line has one shape.
        News::Event(event) => (args.events || !args.json) && args.filter.admits_event(event),
        News::Decided(record) | News::Answered(record) => {
            !args.events && args.filter.admits(record)
        }
        News::Ended(record) => args.json && !args.events && args.filter.admits(record),
    };
    let is_screenful = io::stdout().is_terminal() && !args.all && !args.json && args.last.is_none();
    let mut follower = args.follow.then(|| Follower::from_now(state)).transpose()?;
    let mut listing = Listing::new(args.json);
    let mut records = args.filter.records(state);
    if let Some(follower) = &follower {
        records = records.before(follower);
    }

    let mut count = 0;
    let mut print = |news: News| {
        count += 1;
        if let (Some(follower), News::Decided(record)) = (&mut follower, &news) {
            follower.await_sequels(record);
        }
        listing.print(&news)
    };
    match args.last.or(is_screenful.then_some(SCREENFUL)) {
        Some(last) => records.newest(last, is_wanted)?.into_iter().try_for_each(print)?,
        None => {
            while let Some(news) = records.next_news()? {
                if is_wanted(&news) {
                    print(news)?;
                }
            }
        }
    }
    listing.flush()?;
    warn_of_unreadable(&records)?;

    let Some(mut follower) = follower else {
        return match count {
            0 if is_screenful => writeln!(io::stderr(), "No records."),
            SCREENFUL if is_screenful => {
                writeln!(io::stderr(), "These are the last {SCREENFUL}; --all lists every one.")
            }
            _ => Ok(()),
        };
    };
    loop {
        match follower.poll()? {
            Some(news) if is_wanted(&news) => listing.print(&news)?,
            Some(_) => {}
            None => listing.flush().map(|()| std::thread::sleep(POLL))?,
        }
    }
}

fn warn_of_unreadable(records: &Records) -> io::Result<()> {
    match records.unreadable() {
        0 => Ok(()),
        count => {
            writeln!(io::stderr(), "guardsh: unreadable lines: {count}; run `guardsh log verify`")
        }
    }
}

fn verify(state: &Path, anchor: Option<&str>, json: bool) -> io::Result<u8> {
    let verified = audit::verify(state, anchor)?;
    let text = match &verified {
        Ok(sound) if json => serde_json::json!({
            "intact": true, "records": sound.lines, "pruned": sound.pruned,
            "last_hash": sound.last_hash,
        })
        .to_string(),
        Err(fault) if json => serde_json::json!({ "intact": false, "fault": fault }).to_string(),
        Err(fault) => format!("The chain is broken: {fault}."),
        Ok(audit::Sound { last_hash: None, .. }) => "The log is empty.".to_owned(),
        Ok(audit::Sound { lines, pruned, last_hash: Some(hash) }) => {
            let (first, last) = (pruned + 1, pruned.saturating_add(*lines));
            let earlier = if *pruned > 0 { " (earlier ones were pruned)" } else { "" };
            format!("The chain is intact: records {first} to {last}{earlier}.\nLast hash: {hash}")
        }
    };
    writeln!(Output, "{text}")?;
    Ok(if verified.is_ok() { SUCCESS } else { FAILURE })
}
