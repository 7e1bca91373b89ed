//! Time to an answer, run-to-run range and false alarms: crosscycle beside criterion and divan.

use std::path::Path;
use std::process::{Child, Command};
use std::time::Instant;

use anyhow::{Context, Result};
use xshell::cmd;

use crate::crosscycle::{Crosscycle, Row, Rows};
use crate::harnesses::{Harnesses, Outcome, WORKLOADS};
use crate::table::{Spread, Table, verdict};

/// The true cycles of each chain of `peers/workloads`, on a core whose multiply takes three.
const TRUE_CYCLES: [f64; 2] = [4096.0, 3.0 * 4096.0];

const OURS: &str = "--target host --suite benchmarks/peers/workloads";

#[derive(clap::Args)]
pub struct Options {
    /// How often each harness runs
    #[arg(long, default_value_t = 10, value_parser = clap::value_parser!(u32).range(2..))]
    runs: u32,
    /// Leave criterion and divan out, which saves five minutes
    #[arg(long)]
    alone: bool,
}

/// One run of crosscycle.
struct Ours {
    outcome: Outcome,
    /// The `cycles` row of each workload.
    rows: Vec<Row>,
}

pub fn run(crosscycle: &Crosscycle, options: &Options) -> Result<()> {
    let harnesses = (!options.alone).then(|| Harnesses::build(&crosscycle.shell)).transpose()?;
    let folder = crosscycle.shell.create_temp_dir()?;
    // Building the images is no part of an answer's time.
    crosscycle.bench(format!("{OURS} --suite calibration").split(' '))?;

    let (mut ours, mut crowded, mut criterion, mut divan) = (vec![], vec![], vec![], vec![]);
    for run in 0..options.runs {
        eprintln!("run {} of {}", run + 1, options.runs);
        ours.push(measure(crosscycle, &folder.path().join("alone"), run, &[])?);
        criterion.extend(harnesses.as_ref().map(Harnesses::criterion).transpose()?);
        let busy = BusyProcess::start()?;
        crowded.push(measure(
            crosscycle,
            &folder.path().join("busy"),
            run,
            &["--cpu", BusyProcess::CORE],
        )?);
        drop(busy);
        divan.extend(harnesses.as_ref().map(Harnesses::divan).transpose()?);
    }

    let outcomes = |runs: &[Ours]| runs.iter().map(|run| run.outcome.clone()).collect();
    let mut all: Vec<(&str, Vec<Outcome>)> = vec![
        ("crosscycle", outcomes(&ours)),
        ("crosscycle, with a busy process on its core", outcomes(&crowded)),
        ("criterion", criterion),
        ("divan", divan),
    ];
    all.retain(|(_, runs)| !runs.is_empty());
    println!("{}", side_by_side(&all));
    let conditions = [("alone", &ours[..]), ("busy process", &crowded[..])];
    println!("{}", intervals(&conditions)?);
    println!("{}", goals(crosscycle, &all, &conditions)?);
    Ok(())
}

/// Runs the workloads, and counts the alarms of `compare` against the run before.
fn measure(crosscycle: &Crosscycle, folder: &Path, run: u32, extra: &[&str]) -> Result<Ours> {
    let out = |run: u32| folder.join(run.to_string());
    let began = Instant::now();
    let bench = crosscycle.command().args(["bench", "--format", "csv", "--out"]).arg(out(run));
    let rows = Rows::parse(&bench.args(OURS.split(' ')).args(extra).ignore_stderr().read()?)?;
    let took = began.elapsed();

    let rows =
        WORKLOADS.iter().map(|name| rows.row(&format!("workloads/{name}"), "cycles").cloned());
    let rows: Vec<Row> = rows.collect::<Result<_>>()?;
    let alarms = run.checked_sub(1).map(|earlier| -> Result<usize> {
        let compare = crosscycle
            .command()
            .args(["compare", "--format", "csv"])
            .args([out(earlier), out(run)]);
        let verdicts = compare.ignore_status().ignore_stderr().read()?;
        let is_alarm = |line: &&str| line.contains(",slower") || line.contains(",faster");
        Ok(verdicts.lines().filter(|line| line.contains(",cycles,")).filter(is_alarm).count())
    });
    let values = rows
        .iter()
        .map(|row| row.value.context("a workload has no value"))
        .collect::<Result<_>>()?;
    Ok(Ours { outcome: Outcome { values, took, alarms: alarms.transpose()? }, rows })
}

/// The range of a workload's results, in percent of their median.
fn range(runs: &[Outcome], workload: usize) -> f64 {
    let Spread { least, median, most } = Spread::of(runs.iter().map(|run| run.values[workload]));
    100.0 * (most - least) / median
}

fn seconds_a_point(runs: &[Outcome]) -> f64 {
    runs.iter().map(|run| run.took.as_secs_f64()).sum::<f64>()
        / (runs.len() * WORKLOADS.len()) as f64
}

fn side_by_side(all: &[(&str, Vec<Outcome>)]) -> Table {
    let mut table = Table::new(&[
        "Harness",
        "Seconds a point",
        "Range, add chain",
        "Range, multiply chain",
        "Range, FFT",
        "False alarms",
    ]);
    for (name, runs) in all {
        let alarms: Vec<usize> = runs.iter().filter_map(|run| run.alarms).collect();
        let alarms = match alarms.len() * WORKLOADS.len() {
            0 => "gives no verdict".to_owned(),
            comparisons => format!("{} of {comparisons}", alarms.iter().sum::<usize>()),
        };
        let ranges = (0..WORKLOADS.len()).map(|workload| format!("{:.2}%", range(runs, workload)));
        table.row(
            [name.to_string(), format!("{:.3}", seconds_a_point(runs))]
                .into_iter()
                .chain(ranges)
                .chain([alarms]),
        );
    }
    table
}

/// How honest one workload's intervals were over all runs.
struct Honesty {
    /// How many hold the median of all runs.
    holding: usize,
    /// The wider side of each, in percent of its value.
    width: Spread,
    noisy: usize,
}

impl Honesty {
    fn of(runs: &[Ours], workload: usize) -> Result<Self> {
        let rows = || runs.iter().map(|run| &run.rows[workload]);
        let figures = rows().map(|row| Some((row.rerun_low?, row.value?, row.rerun_high?)));
        let figures: Vec<_> = figures.collect::<Option<_>>().context("a row has no interval")?;
        let median = Spread::of(figures.iter().map(|&(_, value, _)| value)).median;
        let widths = figures
            .iter()
            .map(|&(low, value, high)| 100.0 * (value - low).max(high - value) / value);
        Ok(Self {
            holding: figures
                .iter()
                .filter(|(low, _, high)| (low..=high).contains(&&median))
                .count(),
            width: Spread::of(widths),
            noisy: rows().filter(|row| row.status == "noisy").count(),
        })
    }
}

fn intervals(conditions: &[(&str, &[Ours])]) -> Result<Table> {
    let mut table = Table::new(&[
        "Workload",
        "Condition",
        "Intervals that hold the median of all runs",
        "Wider side, %",
        "Noisy rows",
    ]);
    for (workload, name) in WORKLOADS.iter().enumerate() {
        for (condition, runs) in conditions {
            let Honesty { holding, width, noisy } = Honesty::of(runs, workload)?;
            let of_all = |count| format!("{count} of {}", runs.len());
            table.row([
                name.to_string(),
                condition.to_string(),
                of_all(holding),
                width.to_string(),
                of_all(noisy),
            ]);
        }
    }
    Ok(table)
}

fn goals(
    crosscycle: &Crosscycle,
    all: &[(&str, Vec<Outcome>)],
    conditions: &[(&str, &[Ours])],
) -> Result<Table> {
    let (ours, peers) = (&all[0].1, &all[2..]);
    let mut table = Table::new(&["Goal", "Figure", "Result"]);
    let mut goal = |what: &str, figure: f64, limit: f64| {
        table.row([
            format!("{what}: at most {limit:.2}"),
            format!("{figure:.3}"),
            verdict(figure <= limit),
        ]);
    };

    let errors = ours.iter().flat_map(|run| {
        run.values.iter().zip(TRUE_CYCLES).map(|(value, truth)| (value / truth - 1.0).abs())
    });
    goal("A chain's worst error, %", 100.0 * Spread::of(errors).most, 1.0);
    for (workload, limit) in [1.0 / 3.0, 1.0 / 3.0, 0.5].into_iter().enumerate() {
        if let Some(best) = peers.iter().map(|(_, runs)| range(runs, workload)).reduce(f64::min) {
            goal(
                &format!("Range of {} over the better peer's", WORKLOADS[workload]),
                range(ours, workload) / best,
                limit,
            );
        }
    }
    let (mut astray, mut widths) = (Vec::new(), Vec::new());
    for workload in 0..WORKLOADS.len() {
        for (_, runs) in conditions {
            let Honesty { holding, width, .. } = Honesty::of(runs, workload)?;
            astray.push((runs.len() - holding) as f64 / runs.len() as f64);
            widths.extend((workload < TRUE_CYCLES.len()).then_some(width.most));
        }
    }
    goal("Share of intervals without the median, at worst", Spread::of(astray).most, 0.1);
    goal("A chain's widest interval, % either way", Spread::of(widths).most, 1.0);
    goal("Seconds a point", seconds_a_point(ours), 0.2);
    if let Some((_, criterion)) = peers.first() {
        goal("Time over criterion's", seconds_a_point(ours) / seconds_a_point(criterion), 0.02);
    }

    let (mut seconds, mut empty) = (Vec::new(), Vec::new());
    for _ in ours {
        let began = Instant::now();
        let rows = crosscycle.bench(["--target", "host", "--suite", "calibration"])?;
        seconds.push(began.elapsed().as_secs_f64());
        empty.push(rows.value("calibration/empty", "cycles")?.abs());
    }
    goal("Seconds for the whole calibration suite, at worst", Spread::of(seconds).most, 1.5);
    goal("Cycles between `empty` and 0, at worst", Spread::of(empty).most, 1.0);
    Ok(table)
}

/// A process that spins on one core until it is dropped.
struct BusyProcess(Child);

impl BusyProcess {
    const CORE: &str = "0";

    fn start() -> Result<Self> {
        let (shell, core) = (xshell::Shell::new()?, Self::CORE);
        Ok(Self(
            Command::from(cmd!(shell, "taskset --cpu-list {core} sh -c 'while :; do :; done'"))
                .spawn()?,
        ))
    }
}

impl Drop for BusyProcess {
    fn drop(&mut self) {
        let _ = self.0.kill().and_then(|()| self.0.wait());
    }
}
