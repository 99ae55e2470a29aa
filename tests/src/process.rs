//! Running `busctl` and other programs.

use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};
use std::{fs, thread};

use rustix::process::{Pid, Signal, kill_process};

/// Far longer than anything takes, so that only a real hang fails.
pub(crate) const PATIENCE: Duration = Duration::from_secs(30);

/// Polls until `done`.
pub fn wait_until(what: &str, mut done: impl FnMut() -> bool) {
    let start = Instant::now();
    while !done() {
        assert!(start.elapsed() < PATIENCE, "gave up waiting until {what}");
        thread::sleep(Duration::from_millis(5));
    }
}

/// What a program did.
#[derive(Debug)]
pub struct Ran {
    /// Its exit status, unless a signal ended it.
    pub status: Option<i32>,
    /// Its standard output.
    pub stdout: String,
    /// Its standard error.
    pub stderr: String,
}

impl Ran {
    /// Asserts its exit status.
    #[track_caller]
    pub fn expect(self, status: i32) -> Self {
        assert_eq!(self.status, Some(status), "\n{}{}", self.stdout, self.stderr);
        self
    }

    /// Asserts that it printed `text` on standard output.
    #[track_caller]
    pub fn prints(self, text: &str) -> Self {
        assert!(self.stdout.contains(text), "no {text:?} in:\n{}", self.stdout);
        self
    }

    /// Asserts that it printed `text` on standard error.
    #[track_caller]
    pub fn says(self, text: &str) -> Self {
        assert!(self.stderr.contains(text), "no {text:?} in:\n{}", self.stderr);
        self
    }

    /// Its standard output as JSON.
    #[track_caller]
    pub fn json(&self) -> serde_json::Value {
        serde_json::from_str(&self.stdout).unwrap()
    }
}

/// Runs a program to its end.
pub fn output(command: &mut Command) -> Ran {
    let output = command.output().unwrap_or_else(|error| panic!("cannot run {command:?}: {error}"));
    let text = |bytes| String::from_utf8(bytes).unwrap();
    Ran { status: output.status.code(), stdout: text(output.stdout), stderr: text(output.stderr) }
}

/// A program in the background, which is killed if it is dropped.
pub struct Background {
    child: Child,
    folder: tempfile::TempDir,
}

impl Background {
    /// Starts it.
    pub fn start(command: &mut Command) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let file = |name| fs::File::create(folder.path().join(name)).unwrap();
        let child = command.stdin(Stdio::null()).stdout(file("out")).stderr(file("err")).spawn();
        Self { child: child.unwrap_or_else(|error| panic!("cannot run {command:?}: {error}")), folder }
    }

    fn read(&self, name: &str) -> String {
        fs::read_to_string(self.folder.path().join(name)).unwrap()
    }

    /// Waits until it has printed `text` on either stream.
    pub fn once_it_says(mut self, text: &str) -> Self {
        wait_until(text, || {
            let ended = self.has_ended();
            let said = self.read("out") + &self.read("err");
            assert!(said.contains(text) || !ended, "it ended without saying {text:?}:\n{said}");
            said.contains(text)
        });
        self
    }

    /// Whether it has ended.
    pub fn has_ended(&mut self) -> bool {
        self.child.try_wait().unwrap().is_some()
    }

    /// Its standard output so far.
    pub fn stdout(&self) -> String {
        self.read("out")
    }

    /// Sends it a signal.
    pub fn signal(&self, signal: Signal) {
        kill_process(Pid::from_child(&self.child), signal).unwrap();
    }

    /// Waits for its end.
    pub fn join(mut self) -> Ran {
        wait_until("the program ends", || self.has_ended());
        Ran { status: self.child.wait().unwrap().code(), stdout: self.read("out"), stderr: self.read("err") }
    }

    /// Asks it to stop, and waits for its end.
    pub fn stop(self) -> Ran {
        self.signal(Signal::TERM);
        self.join()
    }
}

impl Drop for Background {
    fn drop(&mut self) {
        let _ = self.child.kill().and_then(|()| self.child.wait());
    }
}

/// A scratch folder with the examples in it, from which `busctl` is run.
pub struct Desk {
    busctl: PathBuf,
    folder: tempfile::TempDir,
}

impl Desk {
    /// Takes the path of the program.
    pub fn new(busctl: &str) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let examples = fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/examples")).unwrap();
        for example in examples.map(Result::unwrap).filter(|example| example.path().is_file()) {
            fs::copy(example.path(), folder.path().join(example.file_name())).unwrap();
        }
        Self { busctl: busctl.into(), folder }
    }

    /// The path of a file in it.
    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    /// Writes a file in it.
    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        fs::write(self.path(name), contents).unwrap();
    }

    /// A program with arguments that are separated by spaces. Its control socket is `bench.sock` in the folder.
    pub fn tool(&self, program: impl AsRef<Path>, arguments: &str) -> Command {
        let mut command = Command::new(program.as_ref());
        command.args(arguments.split_whitespace()).current_dir(self.folder.path());
        command.env("BUSCTL_SOCKET", "bench.sock").env_remove("AVBUS_BENCH").env_remove("AVBUS_REAL");
        command
    }

    /// The same for `busctl`.
    pub fn command(&self, arguments: &str) -> Command {
        self.tool(&self.busctl, arguments)
    }

    /// Runs `busctl` to its end.
    pub fn run(&self, arguments: &str) -> Ran {
        output(&mut self.command(arguments))
    }

    /// Starts `busctl`, and waits until it has printed `ready`.
    pub fn start(&self, arguments: &str, ready: &str) -> Background {
        Background::start(&mut self.command(arguments)).once_it_says(ready)
    }

    /// Starts `busctl serve`, which stops by itself if the test dies.
    pub fn serve(&self, arguments: &str) -> Background {
        self.start(&format!("serve --for 2min {arguments}"), "listening on")
    }
}
