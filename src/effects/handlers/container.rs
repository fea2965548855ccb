//! Starting a container: what it may do to this machine is what its mounts let it.

use bstr::ByteSlice;

use crate::effects::call::Call;
use crate::effects::lines::variables_in;
use crate::effects::steps::assignment;
use crate::effects::{Action, Printed, Site, Truth};
use crate::model::{Word, secret};
use crate::rules::schema::Prints;

struct Mount {
    source: Word,
    target: Word,
    read_only: bool,
}

/// For a verb whose operands are `IMAGE COMMAND...`, or `SERVICE COMMAND...`. A service may have
/// volumes that the command does not name.
pub fn run(call: &mut Call) {
    let args = call.args.clone();
    let escapes = "--privileged --pid=host --userns=host --device=/dev/sd*|/dev/nvme*|/dev/vd*|/dev/mem \
        --cap-add=ALL|all|*SYS_ADMIN|*SYS_MODULE|*SYS_RAWIO|*DAC_READ_SEARCH";
    let mut privileged = call.holds(escapes) == Truth::Yes;

    let is_unknown = |mount: &Word| mount.parts() == Word::any().parts();
    if args.vague && !args.operand("COMMAND").is_empty()
        || args.values("--volume --mount").any(is_unknown)
    {
        call.emit(Action::Undecided);
    }

    let name = args.operands.first().map_or_default(Word::to_string);
    let disposable = args.operand("SERVICE").is_empty();
    let folder = args.value("--workdir").cloned();
    let mut site = Site { name, disposable, mounts: Vec::new(), folder };
    let mounts =
        args.values("--volume").filter_map(volume).chain(args.values("--mount").filter_map(mount));
    for Mount { source, target, read_only } in mounts {
        let is_named_volume =
            source.known().is_some_and(|name| !name.contains(&b'/') && name != b".");
        let text = source.prefix();
        privileged |= text.ends_with(b".sock")
            || !read_only
                && text.trim_with(|c| c == '/' || c == '.').is_empty()
                && text.starts_with(b"/");
        if is_named_volume {
            site.disposable &= read_only;
            continue;
        }
        call.emit(Action::Use(source.clone()));
        if let Some(target) = target.to_path().filter(|_| !read_only) {
            site.mounts.push((target, call.absolute(&source)));
        }
    }
    site.disposable &= !args.has("--volumes-from");
    call.hazard_if(privileged.into(), "privileged-container");

    let mut actions: Vec<Action> = environment(call);
    let entrypoint = args.value("--entrypoint").filter(|word| !word.is_empty());
    let argv: Vec<Word> = entrypoint.into_iter().chain(args.operand("COMMAND")).cloned().collect();
    if argv.first().is_some_and(|program| !program.prefix().starts_with(b"-")) {
        actions.push(Action::Run(argv));
        call.prints(Printed::Child);
        call.emit(Action::At(Box::new(site), actions));
    }
}

/// What `--env NAME=VALUE`, `--env NAME` and `--env-file` pass in.
fn environment(call: &Call) -> Vec<Action> {
    let inherited = |name: &Word| {
        Some(Action::SetVariable(name.prefix().to_vec(), call.variable(name.as_str()?)))
    };
    let loaded = call.args.values("--env-file").flat_map(|file| call.secrets_in_file(file));
    let given =
        call.args.values("--env").filter_map(|word| assignment(word).or_else(|| inherited(word)));
    loaded.chain(given).collect()
}

/// `compose config` prints the project's files with their variables and `env_file`s filled in.
pub fn compose_config(call: &mut Call) {
    const USUAL: [&str; 4] =
        ["compose.yaml", "compose.yml", "docker-compose.yaml", "docker-compose.yml"];
    let named: Vec<Word> = call.args.values("--file").cloned().collect();
    let files = if named.is_empty() { USUAL.map(Word::from).to_vec() } else { named };
    let fills_in_secret = |file: &Word| {
        let text = call.scene.contents(file, call.process);
        text.prefix().contains_str("env_file:")
            || variables_in(text.prefix()).any(secret::is_secret_name)
    };
    if !call.args.has("--quiet") && files.iter().any(fills_in_secret) {
        call.prints(Printed::Kind(Prints::Secret));
    }
}

/// `SOURCE:TARGET[:OPTIONS]`.
fn volume(text: &Word) -> Option<Mount> {
    let mut fields = text.split(|byte| byte == b':').into_iter();
    let (source, target) = (fields.next()?, fields.next()?);
    let read_only = fields.any(|options| options.prefix().split_str(",").any(|one| one == b"ro"));
    Some(Mount { source, target, read_only })
}

/// `type=bind,source=SOURCE,target=TARGET[,readonly]`.
fn mount(text: &Word) -> Option<Mount> {
    let fields = text.split(|byte| byte == b',');
    let value = |keys: &[&str]| {
        fields.iter().find_map(|field| {
            let key = keys.iter().find(|key| field.prefix().starts_with(key.as_bytes()))?;
            Some(field.skip(key.len()))
        })
    };
    let is_read_only = |field: &Word| {
        matches!(field.as_str(), Some("ro" | "readonly" | "readonly=true" | "ro=true"))
    };
    Some(Mount {
        source: value(&["source=", "src="])?,
        target: value(&["target=", "destination=", "dst="])?,
        read_only: fields.iter().any(is_read_only),
    })
}
