//! The real gcloud: where it is, and how a command line is handed on to it.

use std::ffi::{OsStr, OsString};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, io};

const PROGRAM: &str = if cfg!(windows) { "gcloud.cmd" } else { "gcloud" };

/// Holds a mark of the command line, then each program that has been handed it.
///
/// A copy of gcap, or a script that starts it, cannot be told from gcloud. It gives itself away
/// when the same line comes back.
const TRAIL: &str = "GCAP_HANDED_TO";

pub fn is_name_of(program: &OsStr) -> bool {
    Path::new(program).file_stem().is_some_and(|stem| stem.eq_ignore_ascii_case("gcloud"))
}

/// Each gcloud in `path`, in order, leaving out links to this program.
pub fn on_path(path: &OsStr) -> impl Iterator<Item = PathBuf> {
    let this = env::current_exe().and_then(|this| this.canonicalize()).ok();
    // Links stay unresolved, as a version manager acts on the name that it was started by.
    let files = env::split_paths(path).filter_map(|at| std::path::absolute(at.join(PROGRAM)).ok());
    files.filter(move |file| is_program(file) && file.canonicalize().ok() != this)
}

/// Runs the next gcloud with these arguments, and gives its exit status; none if there is none.
pub fn hand_on(arguments: &[OsString]) -> Option<io::Result<u8>> {
    let mut hasher = DefaultHasher::new();
    arguments.hash(&mut hasher);
    let mark = PathBuf::from(hasher.finish().to_string());
    let mut trail: Vec<_> = env::split_paths(&env::var_os(TRAIL).unwrap_or_default()).collect();
    if trail.first() != Some(&mark) {
        trail = vec![mark];
    }
    let next = on_path(&env::var_os("PATH")?).find(|file| !trail.contains(file))?;
    let mut command = Command::new(&next);
    trail.push(next);
    command.args(arguments).env(TRAIL, env::join_paths(trail).ok()?);
    Some(replace_process(command))
}

#[cfg(unix)]
fn is_program(file: &Path) -> bool {
    use std::os::unix::fs::PermissionsExt;
    file.metadata().is_ok_and(|it| it.is_file() && it.permissions().mode() & 0o111 != 0)
}

#[cfg(not(unix))]
fn is_program(file: &Path) -> bool {
    file.is_file()
}

/// Signals and the terminal then reach gcloud as if it had been started directly.
#[cfg(unix)]
fn replace_process(mut command: Command) -> io::Result<u8> {
    Err(std::os::unix::process::CommandExt::exec(&mut command))
}

#[cfg(not(unix))]
fn replace_process(mut command: Command) -> io::Result<u8> {
    let code = command.status()?.code();
    Ok(code.and_then(|code| code.try_into().ok()).unwrap_or(1))
}
