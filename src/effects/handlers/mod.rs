//! Tools whose arguments are a language of their own. The catalogue names one with `handler`.

mod archive;
mod container;
mod copy;
mod filters;
mod find;
mod interpreters;
mod launchers;
mod names;
mod packages;
mod processes;
mod sqlite;
mod transfer;

pub use processes::pass_on as pass_on_processes;

use super::call::Call;
use super::git;
use crate::rules::schema::{Handler, Language, Tool};

/// Whether one more option can make such a tool destroy what it otherwise would not.
pub fn has_harmful_options(handler: &Handler) -> bool {
    use Handler::{Api, GitCheckout, GitRemove, GitRestore, GitUpdateRef, GitWorktree, Sync, Tar};
    matches!(
        handler,
        Api | GitCheckout | GitRemove | GitRestore | GitUpdateRef | GitWorktree | Sync | Tar
    )
}

pub fn run(handler: &Handler, tool: &Tool, call: &mut Call) {
    match handler {
        Handler::Tool(name) => drop(call.hand_over(name, &call.words.clone())),
        Handler::Again => drop(call.hand_over(&call.name.clone(), &call.words.clone())),
        Handler::Api => transfer::api(call),
        Handler::Awk => filters::awk(call),
        Handler::Basename => names::basename(call),
        Handler::BucketCopy => copy::from_bucket(call),
        Handler::Commands => launchers::commands(call),
        Handler::ComposeConfig => container::compose_config(call),
        Handler::Container => container::run(call),
        Handler::Copy => copy::copy(call),
        Handler::Curl => transfer::curl(call),
        Handler::Cut => filters::cut(call),
        Handler::Dd => copy::dd(call),
        Handler::DeleteGlobs => find::delete_globs(call),
        Handler::Dirname => names::dirname(call),
        Handler::Echo => names::echo(call),
        Handler::Guardsh => interpreters::guardsh(call),
        Handler::Editor => filters::editor(call),
        Handler::Env => launchers::env(call),
        Handler::Envsubst => filters::envsubst(call),
        Handler::Find => find::find(call),
        Handler::Git => git::main(call),
        Handler::GitAdd => git::tree::add(call),
        Handler::GitApply => git::tree::apply(call),
        Handler::GitArchive => git::tree::archive(call),
        Handler::GitBranch => git::history::branch(call),
        Handler::GitCheckout => git::tree::checkout(call),
        Handler::GitClean => git::tree::clean(call),
        Handler::GitCommit => git::tree::commit(call),
        Handler::GitConfig => git::config::config(call),
        Handler::GitCredential => git::config::credential(call),
        Handler::GitInit => git::init(call),
        Handler::GitList => git::query::list(call),
        Handler::GitMerge => git::history::merge(call),
        Handler::GitPush => git::remote::push(call),
        Handler::GitRemove => git::tree::remove(call),
        Handler::GitReset => git::tree::reset(call),
        Handler::GitRestore => git::tree::restore(call),
        Handler::GitRevParse => git::query::rev_parse(call),
        Handler::GitShow => git::query::show(call),
        Handler::GitStash => git::history::stash(call),
        Handler::GitSubmoduleUpdate => git::tree::submodule_update(call),
        Handler::GitTag => git::history::tag(call),
        Handler::GitTransfer => git::remote::transfer(call),
        Handler::GitUpdateRef => git::history::update_ref(call),
        Handler::GitWorktree => git::tree::worktree(call),

        Handler::Grep => filters::grep(call),
        Handler::Httpie => transfer::httpie(call),
        Handler::Installer => packages::installer(call, tool),
        Handler::Interpreter => {
            interpreters::interpreter(call, tool.language.unwrap_or(Language::Shell))
        }
        Handler::Kill => processes::kill(call),
        Handler::KillByName => processes::by_name(call),
        Handler::Link => copy::link(call),
        Handler::List => names::ls(call),
        Handler::Make => packages::make(call),
        Handler::Mktemp => names::mktemp(call),
        Handler::Move => copy::mv(call),
        Handler::Nix => packages::nix(call),
        Handler::PackageCreator => packages::package_creator(call),
        Handler::PackageProgram => packages::package_program(call),
        Handler::PackageScript => packages::package_script(call),
        Handler::Parallel => launchers::parallel(call),
        Handler::Printenv => launchers::printenv(call),
        Handler::Processes => processes::list(call),
        Handler::Realpath => names::realpath(call),
        Handler::Sed => filters::sed(call),
        Handler::Seq => names::seq(call),
        Handler::Shell => interpreters::shell(call),
        Handler::Socket => transfer::socket(call),
        Handler::Sqlite => sqlite::sqlite(call),
        Handler::Ssh => transfer::ssh(call),
        Handler::Sync => copy::sync(call),
        Handler::Tar => archive::tar(call, tool),
        Handler::Tee => copy::tee(call),
        Handler::Tmux => processes::tmux(call),
        Handler::VersionedProgram => packages::versioned_program(call),
        Handler::Wget => transfer::wget(call),
        Handler::Which => names::which(call),
        Handler::Whoami => names::whoami(call),
        Handler::Xargs => launchers::xargs(call),
    }
}
