//! Compiles the built-in rules, and arranges how the program is linked. Both save time at every start.

use std::collections::BTreeMap;
use std::error::Error;
use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use sha2::{Digest, Sha256};

#[allow(dead_code)]
#[path = "src/model/class.rs"]
mod model;
#[allow(dead_code, unused_imports)]
#[path = "src/rules/schema/mod.rs"]
mod schema;

type Result<T> = std::result::Result<T, Box<dyn Error>>;

fn main() -> Result<()> {
    let out = PathBuf::from(env::var("OUT_DIR")?);
    compile_rules(&out)?;
    if env::var("TARGET")?.ends_with("-linux-gnu") && env::var("TARGET")? == env::var("HOST")? {
        link_statically(&out)?;
        if env::var("PROFILE")? == "release" {
            gather_start_up_code(&out)?;
        }
    }
    Ok(())
}

/// Writes the policy, and each tool by itself, so that a command decodes only the tools it runs.
fn compile_rules(out: &Path) -> Result<()> {
    println!("cargo::rerun-if-changed=rules.toml");
    println!("cargo::rerun-if-changed=catalogue");
    let mut files = vec![PathBuf::from("rules.toml")];
    for entry in fs::read_dir("catalogue")? {
        files.push(entry?.path());
    }
    files.retain(|file| file.extension().is_some_and(|extension| extension == "toml"));
    files.sort();

    let (mut tools, mut ranges, mut digest) = (Vec::new(), BTreeMap::new(), Sha256::new());
    for file in &files {
        let text = fs::read_to_string(file)?;
        digest.update(&text);
        let lines = schema::Lines::of(&text);
        let (mut policy, described) = toml::from_str::<schema::Document>(&text)
            .map_err(|error| lines.fault(&error))
            .and_then(|document| document.check(&lines))
            .map_err(|fault| format!("{}:{}: {}", file.display(), fault.line, fault.cause))?;
        if file.ends_with("rules.toml") {
            policy.rules.iter_mut().for_each(|rule| rule.value.examples.clear());
            fs::write(out.join("policy.bin"), postcard::to_vec(&policy)?)?;
        }
        for (name, schema::Located { value: mut tool, .. }) in described {
            tool.examples.clear();
            let aliases = std::mem::take(&mut tool.aliases).0;
            let start = tools.len();
            tools.extend(postcard::to_vec(&tool)?);
            for name in aliases.into_iter().chain([name]) {
                if ranges.insert(name.clone(), start).is_some() {
                    return Err(format!("{}: `{name}` is described twice", file.display()).into());
                }
            }
        }
    }

    // Offsets, not pointers: the index needs no relocation and stays within a few pages.
    let (mut names, mut index) = (String::new(), String::new());
    for (name, start) in ranges {
        write!(index, "({}, {}, {start}),", names.len(), name.len())?;
        names.push_str(&name);
    }
    let digest: String = digest.finalize().iter().map(|byte| format!("{byte:02x}")).collect();
    let source = format!(
        "const NAMES: &str = {names:?};\nconst INDEX: &[(u16, u8, u32)] = &[{index}];\n\
         pub const DIGEST: &str = {digest:?};\n"
    );
    fs::write(out.join("tools.bin"), tools)?;
    Ok(fs::write(out.join("index.rs"), source)?)
}

/// The dynamic loader would cost more than all of guardsh's own work.
///
/// Cargo lets a package ask for `crt-static` only through a config file, which `cargo install`
/// ignores for a git URL or a registry. So the shared libraries that rustc names are shadowed
/// by linker scripts that name the static ones. Without a static C library, nothing changes.
fn link_statically(out: &Path) -> Result<()> {
    let libc = Command::new("cc").arg("-print-file-name=libc.a").output()?.stdout;
    if !libc.starts_with(b"/") {
        println!("cargo::warning=no static C library was found, so guardsh will start more slowly");
        return Ok(());
    }
    let folder = out.join("static");
    fs::create_dir_all(&folder)?;
    let runtime = "GROUP(-l:libc.a -l:libgcc_eh.a -l:libgcc.a)";
    fs::write(folder.join("libc.so"), runtime)?;
    fs::write(folder.join("libgcc_s.so"), runtime)?;
    for name in ["m", "util", "rt", "pthread", "dl"] {
        fs::write(folder.join(format!("lib{name}.so")), format!("INPUT(-l:lib{name}.a)"))?;
    }
    for argument in [&format!("-L{}", folder.display()), "-static", "-no-pie"] {
        println!("cargo::rustc-link-arg-bins={argument}");
    }
    Ok(())
}

/// Puts the functions that every command runs side by side, and their constants too. Scattered over
/// megabytes, each costs a page fault. A name that no longer exists matches nothing, and does no harm.
fn gather_start_up_code(out: &Path) -> Result<()> {
    const LIST: &str = "benches/start-up.order";
    println!("cargo::rerun-if-changed={LIST}");
    let list = fs::read_to_string(LIST)?;
    let mut code = String::from("*crt*.o(.text .text.*) *libgcc_eh.a:*fde*(.text .text.*)\n");
    let mut constants = String::from("*crt*.o(.rodata*)\n");
    for name in list.lines().filter(|line| !line.starts_with('#')) {
        if name.ends_with(".o") {
            writeln!(code, "*lib[cm][.-]*a:{name}(.text .text.*)")?;
            writeln!(constants, "*lib[cm][.-]*a:{name}(.rodata .rodata.*)")?;
        } else {
            let kinds = ["", "unlikely.", "startup.", "exit."];
            writeln!(code, "*({})", kinds.map(|it| format!(".text.{it}{name}*")).join(" "))?;
            writeln!(constants, "*(.rodata.{name}* .rodata..Lswitch.table.{name}*)")?;
        }
    }
    constants.push_str("*.rcgu.o(.rodata.cst*) *.rcgu.o(.rodata.str*)\n");
    let gathered = |section, inputs| {
        format!("SECTIONS {{ {section}.start : {{\n{inputs}}} }} INSERT BEFORE {section};\n")
    };
    fs::write(out.join("order.ld"), gathered(".text", code) + &gathered(".rodata", constants))?;
    println!("cargo::rustc-link-arg-bins=-Wl,-T,{}", out.join("order.ld").display());
    Ok(())
}
