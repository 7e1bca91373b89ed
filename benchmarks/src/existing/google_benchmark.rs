//! Google's snappy and Google Benchmark, from Debian's source packages.

use std::ffi::OsString;
use std::path::PathBuf;

use anyhow::{Context, Result};
use serde::Deserialize;
use xshell::{Cmd, Shell, cmd};

use super::subject::{Figures, Subject};
use crate::crosscycle::Crosscycle;
use crate::debian;

const SOURCES: [&str; 6] = [
    "snappy_benchmark.cc",
    "snappy_test_data.cc",
    "snappy-test.cc",
    "snappy.cc",
    "snappy-sinksource.cc",
    "snappy-stubs-internal.cc",
];

/// What snappy's CMake finds under Linux.
const DEFINES: [&str; 6] = [
    "NDEBUG",
    "HAVE_BUILTIN_CTZ",
    "HAVE_BUILTIN_EXPECT",
    "HAVE_SYS_RESOURCE_H",
    "HAVE_SYS_TIME_H",
    "HAVE_UNISTD_H",
];

/// The real library gets the flags that crosscycle compiles and links with.
const FLAGS: [&str; 5] = ["-O2", "-fno-pie", "-static", "-falign-functions=64", "-falign-loops=64"];

const PROGRAM: &str = "static-google-benchmark";

struct Snappy<'a> {
    shell: &'a Shell,
    folder: PathBuf,
}

/// What `--benchmark_format=json` prints.
#[derive(Deserialize)]
struct Report {
    benchmarks: Vec<Measured>,
}

#[derive(Deserialize)]
struct Measured {
    name: String,
    /// In nanoseconds, as none of these benchmarks sets a unit.
    real_time: f64,
}

pub fn snappy(crosscycle: &Crosscycle) -> Result<Box<dyn Subject + '_>> {
    let shell = &crosscycle.shell;
    let folder = debian::source(shell, "snappy")?;
    let _inside = shell.push_dir(&folder);
    let suite = format!(
        "[suites.snappy]\nsources = {SOURCES:?}\ndefines = {DEFINES:?}\nfiles = [\"testdata/*\"]\n"
    );
    shell.write_file("targets.toml", suite)?;
    if !shell.path_exists(PROGRAM) {
        // Its CMake fills in the version, and whether there is a <sys/uio.h>. A 1 serves for each.
        let template = shell.read_file("snappy-stubs-public.h.in")?;
        let parts = template.split("${").map(|it| it.split_once('}').map_or(it, |(_, rest)| rest));
        shell.write_file("snappy-stubs-public.h", parts.collect::<Vec<_>>().join("1"))?;
        let (flags, sources, defines) = (FLAGS, SOURCES, DEFINES.map(|name| format!("-D{name}")));
        // Debian's build of the library can't be linked statically.
        let library = debian::source(shell, "benchmark")?;
        let (headers, mut parts) = (library.join("include"), shell.read_dir(library.join("src"))?);
        parts.retain(|file| file.extension().is_some_and(|ending| ending == "cc"));
        cmd!(
            shell,
            "g++ {flags...} {defines...} -I {headers} {sources...} {parts...} -o {PROGRAM}"
        )
        .run()
        .context("this needs the package g++")?;
    }
    Ok(Box::new(Snappy { shell, folder }))
}

impl Snappy<'_> {
    fn read(&self, with_options: impl FnOnce(Cmd) -> Cmd) -> Result<String> {
        let _inside = self.shell.push_dir(&self.folder);
        Ok(with_options(self.shell.cmd(self.folder.join(PROGRAM))).ignore_stderr().read()?)
    }
}

impl Subject for Snappy<'_> {
    fn points(&self) -> Result<Vec<String>> {
        let list = self.read(|command| command.arg("--benchmark_list_tests"))?;
        Ok(list.lines().map(String::from).collect())
    }

    fn own_times(&self, points: &[String]) -> Result<Figures> {
        let filter = format!("--benchmark_filter=^({})$", points.join("|"));
        let json = self.read(|command| command.arg("--benchmark_format=json").arg(filter))?;
        let report: Report = serde_json::from_str(&json)?;
        Ok(report.benchmarks.into_iter().map(|it| (it.name, it.real_time)).collect())
    }

    fn suite(&self) -> &str {
        "snappy"
    }

    fn bench_options(&self) -> Vec<OsString> {
        vec!["--suite=snappy".into(), "--config".into(), self.folder.join("targets.toml").into()]
    }
}
