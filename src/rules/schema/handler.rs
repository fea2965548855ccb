//! What reads the arguments that a tool's description cannot express.

use serde::de::value::{self, StrDeserializer};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

/// A function in `effects::handlers`, or else another tool.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(remote = "Self", rename_all = "kebab-case")]
pub enum Handler {
    /// The rest is a command of this tool, as after `docker compose`.
    Tool(String),
    /// The rest is a command of the same tool, as after `gcloud beta`.
    Again,
    Api,
    Awk,
    Basename,
    BucketCopy,
    Commands,
    ComposeConfig,
    Container,
    Copy,
    Curl,
    Cut,
    Dd,
    DeleteGlobs,
    Dirname,
    Echo,
    Editor,
    Env,
    Envsubst,
    Find,
    Git,
    GitAdd,
    GitApply,
    GitArchive,
    GitBranch,
    GitCheckout,
    GitClean,
    GitCommit,
    GitConfig,
    GitCredential,
    GitInit,
    GitList,
    GitMerge,
    GitPush,
    GitRemove,
    GitReset,
    GitRestore,
    GitRevParse,
    GitShow,
    GitStash,
    GitSubmoduleUpdate,
    GitTag,
    GitTransfer,
    GitUpdateRef,
    GitWorktree,
    Grep,
    Guardsh,
    Httpie,
    Installer,
    Interpreter,
    Kill,
    KillByName,
    Link,
    List,
    Make,
    Mktemp,
    Move,
    Nix,
    PackageCreator,
    PackageProgram,
    PackageScript,
    Parallel,
    Printenv,
    Processes,
    Realpath,
    Sed,
    Seq,
    Shell,
    Socket,
    Sqlite,
    Ssh,
    Sync,
    Tar,
    Tee,
    Tmux,
    VersionedProgram,
    Wget,
    Which,
    Whoami,
    Xargs,
}

impl<'de> Deserialize<'de> for Handler {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        if !input.is_human_readable() {
            return Self::deserialize(input);
        }
        let name = String::deserialize(input)?;
        let function = Self::deserialize(StrDeserializer::<value::Error>::new(&name));
        Ok(function.unwrap_or(Self::Tool(name)))
    }
}

impl Serialize for Handler {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        Self::serialize(self, out)
    }
}
