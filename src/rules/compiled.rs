//! Rules files in the form in which they load fastest. Only the program that wrote it can read it.

use serde::{Deserialize, Serialize};

use super::load::{Parsed, parse};
use super::{Rules, RulesError, RulesFile, digest_of};

#[derive(Serialize, Deserialize)]
struct Compiled {
    /// Of the files' bytes, in full: a version's name is short enough for a project to forge.
    digest: String,
    /// The merged settings, as TOML.
    settings: String,
    files: Vec<Parsed>,
}

impl Rules {
    /// `None` if the files have a fault.
    pub fn compile(files: &[RulesFile]) -> Option<Vec<u8>> {
        let (parsed, settings, written) = parse(files).ok()?;
        let compiled =
            Compiled { digest: digest_of(files), settings: written?.to_string(), files: parsed };
        let bytes = postcard::to_vec(&compiled).ok()?;
        Self::assemble(files, compiled.files, settings, &compiled.digest)
            .ok()?
            .check_names()
            .ok()?;
        Some(bytes)
    }

    /// Like [`load`](Self::load), but parses nothing if `find`, given the version's name, has what
    /// [`compile`](Self::compile) made of the same files.
    pub fn load_compiled(
        files: &[RulesFile],
        find: impl FnOnce(&str) -> Option<Vec<u8>>,
    ) -> Result<Self, RulesError> {
        let digest = digest_of(files);
        let compiled = find(super::version_in(&digest))
            .and_then(|bytes| postcard::from_bytes::<Compiled>(&bytes).ok())
            .filter(|compiled| compiled.digest == digest)
            .and_then(|compiled| Some((compiled.files, toml::from_str(&compiled.settings).ok()?)));
        match compiled {
            Some((parsed, settings)) => {
                Ok(Self { was_compiled: true, ..Self::assemble(files, parsed, settings, &digest)? })
            }
            None => Self::parse_and_check(files, &digest),
        }
    }
}
