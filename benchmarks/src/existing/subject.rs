//! What the comparison needs of a project's benchmarks.

use std::collections::BTreeMap;
use std::ffi::OsString;

use anyhow::Result;

/// A figure for one iteration of each point, by the point's name.
pub type Figures = BTreeMap<String, f64>;

/// A project's benchmarks, built for their own harness.
pub trait Subject {
    /// The names of its points, as its harness lists them.
    fn points(&self) -> Result<Vec<String>>;
    /// Runs `points` under its harness, with that harness's defaults. The figures are nanoseconds.
    fn own_times(&self, points: &[String]) -> Result<Figures>;
    /// The name of its suite under crosscycle.
    fn suite(&self) -> &str;
    /// The options of `bench` that choose that suite.
    fn bench_options(&self) -> Vec<OsString>;
}
