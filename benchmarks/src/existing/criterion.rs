//! Crates from the registry, with the benches and the release of criterion that they come with.

use std::ffi::OsString;
use std::path::PathBuf;

use anyhow::{Context, Result};
use serde::Deserialize;
use xshell::{Cmd, Shell, TempDir, cmd};

use super::subject::{Figures, Subject};
use crate::crosscycle::{Crosscycle, checkout};
use crate::harnesses::{criterions_estimate, nanoseconds};

const CARGO: &str = env!("CARGO");

/// The flags in which an image for x86_64 differs from what `cargo bench` builds.
pub const SAME_FLAGS: &str = "-Ctarget-feature=+crt-static -Crelocation-model=static \
                              -Cllvm-args=-align-all-functions=6 -Cllvm-args=-align-loops=64";

pub const SEMVER: Release = Release { name: "semver", version: "1.0.28" };
pub const HTTPDATE: Release = Release { name: "httpdate", version: "1.0.3" };

pub struct Release {
    name: &'static str,
    version: &'static str,
}

/// A copy of a crate that has one bench.
struct Crate<'a> {
    shell: &'a Shell,
    name: &'static str,
    folder: PathBuf,
    /// The bench, with the real criterion.
    program: PathBuf,
    /// Holds `folder`. Inside the checkout, cargo would take the crate for a member of ours.
    scratch: TempDir,
}

/// A line of `--message-format=json`.
#[derive(Deserialize)]
struct Message {
    executable: Option<PathBuf>,
}

impl Release {
    /// Fetches it, and builds its bench for criterion with `rustflags`.
    pub fn prepare<'a>(
        self,
        Crosscycle { shell, .. }: &'a Crosscycle,
        rustflags: &str,
    ) -> Result<Box<dyn Subject + 'a>> {
        let Self { name, version } = self;
        let scratch = shell.create_temp_dir()?;
        let _in_scratch = shell.push_dir(scratch.path());
        let manifest = format!(
            "package = {{ name = 'user', edition = '2024' }}\n\
             dependencies = {{ {name} = '={version}' }}\n"
        );
        shell.write_file("user/Cargo.toml", manifest)?;
        shell.write_file("user/src/lib.rs", "")?;
        cmd!(shell, "{CARGO} vendor --quiet --manifest-path user/Cargo.toml").quiet().run()?;

        let folder = scratch.path().join("vendor").join(name);
        let _in_crate = shell.push_dir(&folder);
        let target = checkout().join("benchmarks/target");
        let build = cmd!(shell, "{CARGO} bench --bench * --no-run --target-dir {target}");
        // With a target, the flags don't reach procedural macros, which can't be static.
        let build = build.args(["--target=host-tuple", "--message-format=json"]);
        let messages = build.env("RUSTFLAGS", rustflags).read()?;
        let program = messages
            .lines()
            .find_map(|line| serde_json::from_str::<Message>(line).ok()?.executable);
        let program = program.with_context(|| format!("cargo built no bench of {name}"))?;
        Ok(Box::new(Crate { shell, name, folder, program, scratch }))
    }
}

impl<'a> Crate<'a> {
    /// Plots are left out, so that criterion's time is that of measuring and judging.
    fn bench(&self) -> Cmd<'a> {
        let command = self.shell.cmd(&self.program).args(["--bench", "--noplot"]).ignore_stderr();
        command.env("CRITERION_HOME", self.scratch.path().join("history"))
    }
}

impl Subject for Crate<'_> {
    fn points(&self) -> Result<Vec<String>> {
        let list = self.bench().arg("--list").read()?;
        Ok(list.lines().filter_map(|it| Some(it.strip_suffix(": benchmark")?.into())).collect())
    }

    fn own_times(&self, points: &[String]) -> Result<Figures> {
        let time = |point: &String| {
            let text = self.bench().args(["--exact", point]).read()?;
            let time = criterions_estimate(&text).and_then(nanoseconds);
            Ok((point.clone(), time.with_context(|| format!("no time for {point} in:\n{text}"))?))
        };
        points.iter().map(time).collect()
    }

    fn suite(&self) -> &str {
        self.name
    }

    fn bench_options(&self) -> Vec<OsString> {
        vec!["--suite".into(), self.folder.clone().into()]
    }
}
