//! What each interface costs as a whole process, against a yardstick that runs in turn with it.
//!
//!     cargo bench -- [--commands FILE.jsonl] [--hook COMMAND]... [--program PATH] [FILTER]
//!
//! Each line of `FILE.jsonl` has a `command`. Those are only ever judged, never run.

#[path = "interfaces/cases.rs"]
mod cases;
#[path = "interfaces/home.rs"]
mod home;

use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use clap::Parser;

use cases::Case;
use home::Home;

#[derive(Parser)]
struct Options {
    /// Measure only the cases whose names hold this
    filter: Option<String>,
    /// Commands for `check` to judge, in place of the built-in few
    #[arg(long)]
    commands: Option<PathBuf>,
    /// The guardsh to measure
    #[arg(long, default_value = env!("CARGO_BIN_EXE_guardsh"))]
    program: PathBuf,
    /// Another guard's Claude Code hook, to be given the same commands
    #[arg(long, value_name = "COMMAND")]
    hook: Vec<String>,
    /// Shell text that sets those guards up, run in each throwaway project
    #[arg(long, value_name = "COMMAND", requires = "hook")]
    prepare: Option<String>,
    /// A real project with a Makefile, to be copied over the built-in one
    #[arg(long, value_name = "FOLDER")]
    project: Option<PathBuf>,
    /// Where the throwaway HOMEs go. Not a temporary folder, which the floor opens
    #[arg(long, value_name = "FOLDER", default_value = env!("CARGO_TARGET_TMPDIR"))]
    homes: PathBuf,
    /// How often the quickest cases run; slower ones run less often
    #[arg(long, default_value_t = 1000)]
    runs: usize,
    /// Cargo passes this
    #[arg(long, hide = true)]
    bench: bool,
    /// Run this, and print the peak memory of its largest process
    #[arg(long, hide = true, num_args = 1.., allow_hyphen_values = true)]
    weigh: Vec<String>,
}

#[derive(Default)]
struct Times(Vec<Duration>);

impl Times {
    fn take(&mut self, home: &Home, case: &Case, argv: &[String], turn: usize) {
        (case.before)(home);
        let mut command = case.command(home, argv, turn);
        let began = Instant::now();
        let status = command.status().unwrap();
        self.0.push(began.elapsed());
        assert!(
            status.code().is_some_and(|code| case.statuses.contains(&code)),
            "{argv:?}: {status}"
        );
    }

    fn percentile(&mut self, percent: usize) -> f64 {
        self.0.sort();
        self.0[(self.0.len() - 1) * percent / 100].as_secs_f64() * 1000.0
    }
}

/// The kernel keeps one peak for all of a process's children, so a fresh process does the waiting.
/// A child starts with its parent's peak, so nothing weighs less than that process, about 3 MB.
fn peak_megabytes(home: &Home, case: &Case, argv: &[String]) -> f64 {
    (case.before)(home);
    let own = std::env::current_exe().unwrap().display().to_string();
    let mut weigher = case.command(home, &[&[own, "--weigh".into()], argv].concat(), 0);
    let kilobytes = weigher.stdout(Stdio::piped()).output().unwrap().stdout;
    String::from_utf8(kilobytes).unwrap().trim().parse::<f64>().unwrap() / 1024.0
}

fn weigh(argv: &[String]) {
    use nix::sys::resource::{UsageWho, getrusage};
    Command::new(&argv[0]).args(&argv[1..]).stdout(Stdio::null()).status().unwrap();
    println!("{}", getrusage(UsageWho::RUSAGE_CHILDREN).unwrap().max_rss());
}

fn main() {
    let options = Options::parse();
    if !options.weigh.is_empty() {
        return weigh(&options.weigh);
    }
    let commands = options.commands.map(|file| {
        let command = |line: &str| {
            let line: serde_json::Value = serde_json::from_str(line).ok()?;
            line["command"]
                .as_str()
                .filter(|text| text.len() < 100_000 && !text.contains('\0'))
                .map(Into::into)
        };
        std::fs::read_to_string(file).unwrap().lines().filter_map(command).collect()
    });
    let program = options.program.canonicalize().unwrap().display().to_string();
    println!("| Work | Against | Median | 99th percentile | Peak memory | Median, ms | Peak, MB |");
    println!("|---|---|---|---|---|---|---|");
    for case in cases::all(&program, commands, &options.hook) {
        if options.filter.as_ref().is_some_and(|filter| !case.name.contains(filter)) {
            continue;
        }
        let home = Home::new(&program, &options.homes);
        options.project.iter().for_each(|folder| home.adopt(folder));
        (case.set_up)(&home);
        options.prepare.iter().filter(|_| case.is_rival).for_each(|text| home.bash(text));
        let (mut ours, mut theirs) = (Times::default(), Times::default());
        Times::default().take(&home, &case, &case.ours[0], 0);
        let runs = (options.runs / case.weight).max(3).max(case.ours.len()).max(case.input.turns());
        for (turn, argv) in case.ours.iter().cycle().take(runs).enumerate() {
            ours.take(&home, &case, argv, turn);
            theirs.take(&home, &case, &case.yardstick, turn);
        }
        let (median, usual) = (ours.percentile(50), theirs.percentile(50));
        let peak = peak_megabytes(&home, &case, &case.ours[0]);
        println!(
            "| {} | {} | {:.2}x | {:.2}x | {:.2}x | {median:.2} | {peak:.1} |",
            case.name,
            case.against,
            median / usual,
            ours.percentile(99) / usual,
            peak / peak_megabytes(&home, &case, &case.yardstick),
        );
    }
}
