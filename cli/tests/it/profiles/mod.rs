//! Profiles and their sources, as a user meets them: `init`, `schema`, `prepare` and `patches refresh`.

mod git;
mod loading;
mod npm;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};

const HEAD: &str = "format = 1\nname = 'h'\nsteps.send = [{ sleep = 0 }]\n";

/// A user's machine: a HOME and a working folder, on a path with a space and an accent.
struct Desk {
    root: tempfile::TempDir,
}

impl Desk {
    fn new() -> Self {
        let desk = Self { root: tempfile::Builder::new().prefix("mon thé ").tempdir().expect("a folder") };
        fs::create_dir(desk.path("home")).expect("a home");
        desk
    }

    fn path(&self, within: &str) -> PathBuf {
        self.root.path().join(within)
    }

    fn write(&self, within: &str, text: impl AsRef<[u8]>) {
        let path = self.path(within);
        fs::create_dir_all(path.parent().expect("a parent"))
            .and_then(|()| fs::write(path, text))
            .expect("a file");
    }

    fn command(&self, program: &str, arguments: &[&str]) -> Command {
        let mut command = Command::new(program);
        command.args(arguments).current_dir(self.root.path()).env_clear().env("HOME", self.path("home"));
        command.env("PATH", std::env::var_os("PATH").unwrap_or_default());
        command
    }

    fn hostproof(&self, arguments: &[&str]) -> Command {
        self.command(env!("CARGO_BIN_EXE_hostproof"), arguments)
    }

    fn prepare(&self) -> Command {
        self.hostproof(&["prepare", "--host", "host.toml"])
    }

    /// Runs git in a repository, which is made on first use.
    fn git(&self, repository: &str, arguments: &[&str]) -> String {
        if !self.path(repository).join(".git").exists() {
            exits(0, &mut self.command("git", &["init", "--quiet", "--initial-branch=main", repository]));
        }
        let mut git =
            self.command("git", &["-C", repository, "-c", "user.name=A", "-c", "user.email=a@b.test"]);
        exits(0, git.args(arguments)).stdout.trim().to_owned()
    }

    fn commit(&self, repository: &str, file: &str, text: &str) -> String {
        self.write(&format!("{repository}/{file}"), text);
        self.git(repository, &["add", "--all"]);
        self.git(repository, &["commit", "--quiet", "--message", &format!("Change {file}")]);
        self.git(repository, &["rev-parse", "HEAD"])
    }

    /// What the cache holds of sources, finished or not.
    fn cached(&self) -> Vec<String> {
        names_in(&self.path("home/.cache/hostproof/sources"))
    }
}

struct Said {
    stdout: String,
    stderr: String,
}

impl Said {
    /// The folder that `prepare` printed for a source.
    fn folder(&self, source: &str) -> PathBuf {
        self.stdout
            .lines()
            .find_map(|line| line.strip_prefix(&format!("{source}\t")))
            .expect("a source")
            .into()
    }

    #[track_caller]
    fn mentions(&self, text: &str) -> &Self {
        assert!(self.stderr.contains(text), "no {text:?} in:\n{}", self.stderr);
        self
    }
}

#[track_caller]
fn exits(code: i32, command: &mut Command) -> Said {
    ended(code, command.output().expect("a program"))
}

#[track_caller]
fn ended(code: i32, output: Output) -> Said {
    let [stdout, stderr] =
        [output.stdout, output.stderr].map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
    assert_eq!(output.status.code(), Some(code), "{stdout}{stderr}");
    Said { stdout, stderr }
}

fn read(path: impl AsRef<Path>) -> String {
    fs::read_to_string(path).expect("a file")
}

fn names_in(folder: &Path) -> Vec<String> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    let mut names: Vec<_> = entries.map(|entry| entry.file_name().to_string_lossy().into_owned()).collect();
    names.sort();
    names
}
