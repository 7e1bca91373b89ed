//! Runs the checkout's `crosscycle`, and reads the rows that it prints.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use serde::Deserialize;
use xshell::{Cmd, Shell, cmd};

/// The root of the checkout.
pub fn checkout() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().expect("benchmarks/ is inside the checkout")
}

pub struct Crosscycle {
    /// Its folder is the root of the checkout.
    pub shell: Shell,
    program: PathBuf,
    /// What tables call it.
    pub name: String,
}

/// The option that sets another release beside this one.
#[derive(clap::Args)]
pub struct Beside {
    /// Another build of crosscycle, such as an earlier release, that takes turns with this one
    #[arg(long, value_name = "PROGRAM")]
    beside: Option<PathBuf>,
}

impl Beside {
    pub fn open(&self) -> Result<Option<Crosscycle>> {
        let Some(program) = &self.beside else { return Ok(None) };
        let (shell, program) = (Shell::new()?, std::path::absolute(program)?);
        Ok(Some(Crosscycle { shell, program, name: "the other build".to_owned() }))
    }
}

impl Crosscycle {
    /// Builds the program as the tests do, so that the two share that build.
    pub fn build() -> Result<Self> {
        Self::build_in("debug", &["--workspace"])
    }

    /// Optimises it as `cargo install` does, but leaves out the SSH runner.
    pub fn build_optimised() -> Result<Self> {
        Self::build_in("release", &["--release", "--package=crosscycle", "--no-default-features"])
    }

    fn build_in(folder: &str, options: &[&str]) -> Result<Self> {
        let (shell, cargo) = (Shell::new()?, env!("CARGO"));
        shell.change_dir(checkout());
        cmd!(shell, "{cargo} build {options...} --bin crosscycle --target-dir target")
            .quiet()
            .run()?;
        let program = checkout().join("target").join(folder).join("crosscycle");
        Ok(Self { shell, program, name: "crosscycle".to_owned() })
    }

    /// The program, with no arguments yet.
    pub fn command(&self) -> Cmd<'_> {
        self.shell.cmd(&self.program).quiet()
    }

    /// The rows of a `bench` that must succeed. Its files are thrown away.
    pub fn bench(&self, options: impl IntoIterator<Item: AsRef<OsStr>>) -> Result<Rows> {
        let out = self.shell.create_temp_dir()?;
        let bench = self.command().args(["bench", "--format", "csv", "--out"]).arg(out.path());
        Rows::parse(&bench.args(options).read()?)
    }
}

/// The columns of `bench --format csv` that a benchmark reads.
#[derive(Clone, Debug, Deserialize)]
pub struct Row {
    pub suite: String,
    pub benchmark: String,
    pub variant: String,
    pub param: String,
    pub metric: String,
    pub value: Option<f64>,
    pub rerun_low: Option<f64>,
    pub rerun_high: Option<f64>,
    pub status: String,
    pub note: String,
}

impl Row {
    /// `suite/benchmark/variant/param`, with empty parts left out.
    pub fn path(&self) -> String {
        let parts = [&self.suite, &self.benchmark, &self.variant, &self.param];
        parts
            .map(String::as_str)
            .into_iter()
            .filter(|part| !part.is_empty())
            .collect::<Vec<_>>()
            .join("/")
    }
}

/// The rows of one run.
pub struct Rows(pub Vec<Row>);

impl Rows {
    pub fn parse(csv: &str) -> Result<Self> {
        let rows = csv::Reader::from_reader(csv.as_bytes()).into_deserialize();
        Ok(Self(rows.collect::<Result<_, _>>()?))
    }

    /// The first row of the point at `path` that has `metric`.
    pub fn row(&self, path: &str, metric: &str) -> Result<&Row> {
        let mut rows = self.0.iter().filter(|row| row.path() == path).peekable();
        let Some(&first) = rows.peek() else { bail!("the run has no point {path}") };
        rows.find(|row| row.metric == metric)
            .with_context(|| format!("{path} has no {metric}: {} {}", first.status, first.note))
    }

    pub fn value(&self, path: &str, metric: &str) -> Result<f64> {
        self.row(path, metric)?.value.with_context(|| format!("{path} has no value"))
    }
}
