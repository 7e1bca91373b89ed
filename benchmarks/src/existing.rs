//! Benchmarks that were written for another harness, under that harness and under crosscycle.
//!
//! The two take turns on this machine. Each harness has a file under `existing/`.

mod criterion;
mod google_benchmark;
mod subject;

use std::time::Instant;

use anyhow::{Context, Result};
use crosscycle_reports::run::Run;
use crosscycle_reports::statistics;

use self::criterion::{HTTPDATE, SAME_FLAGS, SEMVER};
use self::subject::{Figures, Subject};
use crate::crosscycle::Crosscycle;
use crate::table::{Spread, Table, verdict};

/// As a share of the time that the other harness takes.
const TIME_GOAL: f64 = 0.2;

#[derive(clap::Args)]
pub struct Options {
    /// Only the points whose names hold this text; repeats [default: all]
    #[arg(long = "filter", value_name = "TEXT")]
    filters: Vec<String>,
    /// Only the projects whose names hold this text
    #[arg(long, value_name = "TEXT", default_value = "")]
    only: String,
    /// How many runs each side makes
    #[arg(long, default_value_t = 5, value_parser = clap::value_parser!(u32).range(1..))]
    runs: u32,
    /// The chip on which the same points must run too
    #[arg(long, value_name = "NAME", default_value = "a72")]
    target: String,
}

/// Fetches and builds a subject.
type Prepare = for<'a> fn(&'a Crosscycle) -> Result<Box<dyn Subject + 'a>>;

const SUBJECTS: &[(&str, Prepare)] = &[
    ("snappy, for Google Benchmark", google_benchmark::snappy),
    ("semver, for criterion 0.8, with the same flags", |it| SEMVER.prepare(it, SAME_FLAGS)),
    ("httpdate, for criterion 0.5, with the same flags", |it| HTTPDATE.prepare(it, SAME_FLAGS)),
    ("semver, for criterion 0.8, with cargo's defaults", |it| SEMVER.prepare(it, "")),
    ("httpdate, for criterion 0.5, with cargo's defaults", |it| HTTPDATE.prepare(it, "")),
];

pub fn run(crosscycle: &Crosscycle, options: &Options) -> Result<()> {
    for (name, prepare) in SUBJECTS.iter().filter(|(name, _)| name.contains(&options.only)) {
        let subject = prepare(crosscycle)?;
        let (mut points, filters) = (subject.points()?, &options.filters);
        points.retain(|point| filters.is_empty() || filters.iter().any(|it| point.contains(it)));
        if !points.is_empty() {
            println!("## {name}\n");
            compare(crosscycle, &*subject, &points, options)?;
        }
    }
    Ok(())
}

fn compare(
    crosscycle: &Crosscycle,
    subject: &dyn Subject,
    points: &[String],
    options: &Options,
) -> Result<()> {
    let bench = |target, points, metric| bench(crosscycle, subject, target, points, metric);
    // Neither side's time includes compiling.
    bench("host", &points[..1], "ns")?;
    let (mut theirs, mut ours) = (Vec::new(), Vec::new());
    for _ in 0..options.runs {
        theirs.push(timed(|| subject.own_times(points))?);
        ours.push(timed(|| bench("host", points, "ns"))?);
    }
    let cycles = bench(&options.target, points, "cycles")?;

    let on_the_chip = format!("Cycles on `{}`", options.target);
    let mut table =
        Table::new(&["Point", "Its harness, ns", "crosscycle, ns", "Ratio", "Gap", &on_the_chip]);
    let (mut gaps, mut ratios) = (Vec::new(), Vec::new());
    for point in points {
        let [theirs, ours] = [spread(&theirs, point)?, spread(&ours, point)?];
        let gap = gap_percent(theirs, ours);
        gaps.push(gap);
        ratios.push(ours.median / theirs.median);
        table.row([
            format!("`{point}`"),
            format!("{theirs:.1}"),
            format!("{ours:.1}"),
            format!("{:.3}", ours.median / theirs.median),
            if gap == 0.0 { "none".to_owned() } else { format!("{gap:+.1}%") },
            cycles.get(point).map_or(verdict(false), |cycles| format!("{cycles:.0}")),
        ]);
    }
    let seconds = |runs: &[(Figures, f64)]| Spread::of(runs.iter().map(|&(_, seconds)| seconds));
    let (theirs, ours) = (seconds(&theirs), seconds(&ours));
    let share = ours.median / theirs.median;
    println!("{table}");
    println!(
        "The ranges overlap for {} of {} points, and the widest gap is {:.1}%. The ratio is {:.3}.",
        gaps.iter().filter(|&&gap| gap == 0.0).count(),
        points.len(),
        Spread::of(gaps.iter().map(|gap| gap.abs())).most,
        Spread::of(ratios)
    );
    println!(
        "A run takes {ours:.1} s to its harness's {theirs:.1} s, which is {share:.2} of it: {}.\n",
        verdict(share <= TIME_GOAL)
    );
    Ok(())
}

/// How far `ours` lies above or below the range of `theirs`. It is 0 where the two overlap.
fn gap_percent(theirs: Spread, ours: Spread) -> f64 {
    let gap = (ours.least - theirs.most).max(0.0) - (theirs.least - ours.most).max(0.0);
    100.0 * gap / theirs.median
}

/// The figures of `run`, and the seconds that it took.
fn timed(run: impl FnOnce() -> Result<Figures>) -> Result<(Figures, f64)> {
    let began = Instant::now();
    Ok((run()?, began.elapsed().as_secs_f64()))
}

fn spread(runs: &[(Figures, f64)], point: &str) -> Result<Spread> {
    let values: Option<Vec<f64>> = runs.iter().map(|(run, _)| run.get(point).copied()).collect();
    Ok(Spread::of(values.with_context(|| format!("a run has no time for {point}"))?))
}

/// The `metric` of `points` under crosscycle, for a whole iteration even where a row is for a byte.
fn bench(
    crosscycle: &Crosscycle,
    subject: &dyn Subject,
    target: &str,
    points: &[String],
    metric: &str,
) -> Result<Figures> {
    let (suite, out) = (subject.suite(), crosscycle.shell.create_temp_dir()?);
    let filters = points.iter().map(|point| format!("--filter={suite}/{point}"));
    let command = crosscycle.command().args(["bench", "--format=csv", "--target", target, "--out"]);
    command.arg(out.path()).args(subject.bench_options()).args(filters).read()?;
    let run: Run = serde_json::from_str(&crosscycle.shell.read_file(out.path().join("run.json"))?)?;
    let measured = || run.sessions.iter().flat_map(|session| &session.points);
    let figures = statistics::rows(&run).into_iter().filter_map(|row| {
        let value = row.measurement.filter(|it| it.metric.to_string() == metric)?.value;
        let units = measured().find(|point| point.name == row.name)?.samples.first()?.units;
        let name = row.name.path().strip_prefix(&format!("{suite}/"))?.to_owned();
        Some((name, value * f64::from(units)))
    });
    Ok(figures.collect())
}
