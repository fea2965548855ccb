#!/usr/bin/env python3
"""Rewrites start-up.order: the functions that ordinary commands run, for the linker to gather.

Run it after large changes. It needs valgrind, perf, and a binary that still has its symbols:

    cargo rustc --release --bin guardsh -- -C strip=none
    benches/order.py target/release/guardsh
"""

import json
import re
import subprocess
import sys
import tempfile
from pathlib import Path

# Only judged. The first stands for the commonest commands.
COMMANDS = [
    "grep -n main src/lib.rs | head -5",
    "cd src && sed -n '1,20p' lib.rs; ls -la . 2>/dev/null || echo \"none in $PWD\"",
    "cat src/*.rs | wc -l && git status --short && git diff --stat",
    "CI=1 cargo test 2>&1 | tail -n 20; python3 -m pytest -q; rm -f scratch.py",
    "cat > new.py <<'END'\nimport os\nprint(os.getcwd())\nEND\npython3 new.py",
    'git add -A && git commit -m "$(cat <<\'END\'\nA subject\nEND\n)"',
    "find . -name '*.rs' | xargs grep -l main; rg -n main src; sed -i s/a/b/ src/lib.rs",
]
FLOOR = r"launch\W*\d*(floor|listing|platform\W*\d*ruleset)|Repository.*(worktrees|common_dir)"


def environment(home: Path) -> dict[str, str]:
    return {"HOME": str(home), "PATH": "/usr/bin:/bin", "GUARDSH_OPERATOR_TTY": "0", "MAX_TOKEN": "100"}


def functions_run(argv: list[str], home: Path, stdin: str = "") -> set[str]:
    output = home / "calls"
    options = ["--tool=callgrind", "--demangle=no", "--show-below-main=yes", "--compress-strings=no"]
    # valgrind cannot follow the gate, which shares its memory.
    options.append("--dump-before=clone")
    subprocess.run(
        ["valgrind", *options, f"--callgrind-out-file={output}.%p", *argv],
        cwd=home / "project",
        env=environment(home),
        input=stdin.encode(),
        capture_output=True,
    )
    names: set[str] = set()
    for file in home.glob("calls.*"):
        names.update(re.findall(r"^fn=([\w$.]+)", file.read_text(), re.MULTILINE))
        file.unlink()
    return names


def functions_sampled(guardsh: str, home: Path) -> set[str]:
    """valgrind cannot run the gate or the floor, so their functions are found by sampling."""
    loop = ["sh", "-c", 'for n in $(seq 10000); do "$0" -c true; done; "$0" -c "ls | cat"', guardsh]
    events = ["-e", "cpu-clock/period=20000/u", "-e", "page-faults/period=1/u", "-o", str(home / "samples")]
    subprocess.run(["perf", "record", "-q", *events, *loop], cwd=home / "project", env=environment(home), capture_output=True)
    report = ["perf", "script", "--no-demangle", "-F", "ip,sym", "-i", str(home / "samples")]
    return set(subprocess.check_output(report, text=True).split())


def c_library_members() -> dict[str, str]:
    """The object file of each of the C library's functions, which is as fine as it can be moved."""
    folder = Path(subprocess.check_output(["cc", "-print-file-name=libc.a"], text=True).strip()).parent
    archives = [folder / "libc.a", *folder.glob("libm-*.a")]
    listing = subprocess.run(["nm", "-A", *archives], capture_output=True, text=True).stdout
    found = re.findall(r":([\w.+-]+\.o):\w+ [TtWi] (\S+)$", listing, re.MULTILINE)
    return {function: member for member, function in found}


def with_avx512(member: str, archived: set[str]) -> list[str]:
    """The C library picks its string functions by processor, and valgrind shows it one without AVX-512."""
    variants = [re.sub(r"-avx2?\b", name, member) for name in ["-evex", "-avx512"]]
    return [member, *(variant for variant in variants if variant in archived)]


def portable_pattern(symbol: str) -> str:
    """A glob for a Rust symbol in any build. A crate's hash changes with the compiler, its dependencies and
    where it comes from; the hash's length changes too, and with it the offsets of back references."""
    unhashed = re.sub(r"Cs[0-9A-Za-z]{9,11}_", "Cs*_", symbol.partition(".")[0])
    return re.sub(r"B[0-9A-Za-z]{1,2}_", "B*_", unhashed)


def main() -> None:
    guardsh = str(Path(sys.argv[1]).resolve())
    members = c_library_members()
    archived = set(members.values())
    defined = set(re.findall(r" [Tt] (\S+)$", subprocess.check_output(["nm", guardsh], text=True), re.MULTILINE))
    lines: dict[str, None] = {}
    with tempfile.TemporaryDirectory() as folder:
        home = Path(folder)
        (home / "project/src").mkdir(parents=True)
        (home / ".ssh").mkdir()
        (home / "project/src/lib.rs").write_text("fn main() {}\n")
        subprocess.run(["git", "init", "-q", home / "project"], check=True)
        event = {"cwd": str(home / "project"), "tool_name": "Bash", "tool_input": {"command": "ls"}}
        runs = [(["check", "--json", "--", command], "") for command in COMMANDS]
        runs += [(["check", "ls"], ""), (["hook", "claude-code"], json.dumps(event))]
        check, *others = [functions_run([guardsh, *arguments], home, stdin) for arguments, stdin in runs]
        # Sampling misses short functions, so the floor's are all taken.
        floor = {name for name in defined if re.search(FLOOR, name)}
        shell = functions_run([guardsh, "-c", "true"], home) | functions_sampled(guardsh, home) | floor
    # So the shell's functions lie in one run, and those of `check` in another.
    for name in (name for group in [shell - check, shell & check, check, *others] for name in sorted(group)):
        if name.startswith("_R"):
            lines[portable_pattern(name)] = None
        elif name in members:
            lines.update(dict.fromkeys(with_avx512(members[name], archived)))
        elif name in defined and (name == "main" or len(name) >= 12):
            # A name is matched as a prefix, so a short one would take in others.
            lines[name] = None
    header = "# Written by order.py, and read by build.rs.\n"
    Path(__file__).with_name("start-up.order").write_text(header + "".join(f"{line}\n" for line in lines))


if __name__ == "__main__":
    main()
