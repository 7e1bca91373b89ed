//! The measuring loop, on a fake runner and a fake clock.

mod fake;

use std::path::Path;
use std::rc::Rc;
use std::sync::LazyLock;
use std::time::{Duration, Instant};

use crosscycle_protocol::{Event, Settings, Smt};
use crosscycle_reports::run::{Run, Session, Status};
use crosscycle_reports::statistics::{self, SessionStats};
use crosscycle_runners::{Environment, Image, Runner};

use self::fake::Code::{self, Costs, Crashes, Hangs, LosesTheBoard, Prepared, Unsteady};
use self::fake::{Chip, FakeRunner};
use super::run_record::RunRecord;
use super::scheduler::{self, SessionImages, TargetOptions};
use crate::plan::{SamplingOptions, SuiteImage};

const STEADY: Code = Costs(|_| 1000);
const SLOW_EVERY_16TH: Code = Costs(|call| if call % 16 == 15 { 17_000 } else { 1000 });
const SMT: Option<Smt> = Some(Smt { design: 1, window_overlaps_alone: false });

/// The fake runner never looks inside an image.
static ANY_ELF: LazyLock<Image> = LazyLock::new(|| Image::open(Path::new("/bin/sh")).unwrap());

fn linux(images: &[&[Code]]) -> Chip {
    let environment = Environment { concurrent_workers: true, ..Environment::default() };
    Chip { environment, images: images.iter().map(|it| it.to_vec()).collect(), ..Chip::default() }
}

fn emulator(images: &[&[Code]]) -> Chip {
    Chip { environment: Environment { emulated: true, ..Environment::default() }, ..linux(images) }
}

fn probe(images: &[&[Code]]) -> Chip {
    Chip { environment: Environment { slow_link: true, ..Environment::default() }, ..linux(images) }
}

#[derive(Default)]
struct Bench<'a> {
    own_code: bool,
    /// The first half of the chip's images are one session's, and the rest another's.
    is_gated: bool,
    calls: u32,
    events: usize,
    calm_folder: Option<&'a Path>,
}

const OWN: Bench =
    Bench { own_code: true, is_gated: false, calls: 0, events: 0, calm_folder: None };

struct Outcome {
    chip: Rc<Chip>,
    run: Run,
    error: Option<String>,
}

impl Bench<'_> {
    fn on(&self, chip: Chip) -> Outcome {
        let (chip, record) = (Rc::new(chip), RunRecord::new(Run::default()));
        let mut runner = FakeRunner::new(&chip);
        let count = if self.is_gated { 2 } else { 1 };
        let image = |suite: usize| SuiteImage {
            suite: suite.to_string(),
            image: ANY_ELF.clone(),
            own_code: self.own_code,
        };
        let session = |_| SessionImages {
            record: record.add(Session::default()),
            images: (0..chip.images.len() / count).map(image).collect(),
        };
        let sessions: Vec<_> = (0..count).map(session).collect();
        sessions.iter().for_each(|session| session.record.record_environment(runner.environment()));
        let event = |config| (format!("event-{config}"), Event { kind: Event::RAW, config });
        let (began, empty_folder) = (Instant::now(), tempfile::tempdir().unwrap());
        let options = TargetOptions {
            sampling: &SamplingOptions {
                calls: self.calls,
                timeout: Duration::from_secs(30),
                ..SamplingOptions::default()
            },
            worker_settings: &Settings::default(),
            events: &(0..self.events as u64).map(event).collect::<Vec<_>>(),
            is_gated: self.is_gated,
            interleaving: "turns".to_owned(),
            calm_folder: self.calm_folder.unwrap_or(empty_folder.path()),
            clock: &|| began + chip.now.get(),
            bar: indicatif::ProgressBar::hidden(),
        };
        let error =
            scheduler::measure(&mut runner, &sessions, &options).err().map(|it| it.to_string());
        Outcome { chip: Rc::clone(&chip), run: record.complete(), error }
    }
}

impl Outcome {
    /// The value and status of each row of `metric`.
    fn figures(&self, metric: &str) -> Vec<(f64, Status)> {
        let rows = statistics::rows(&self.run).into_iter();
        let figures = rows.filter_map(|row| Some((row.measurement?, row.status)));
        let wanted = figures.filter(|(figures, _)| figures.metric.to_string() == metric);
        wanted.map(|(figures, status)| (figures.value, status)).collect()
    }

    fn values(&self, metric: &str) -> Vec<f64> {
        self.figures(metric).into_iter().map(|(value, _)| value).collect()
    }

    fn statuses(&self) -> Vec<Status> {
        self.run.sessions.iter().flat_map(|it| &it.points).map(|point| point.status).collect()
    }

    fn calls(&self) -> Vec<u32> {
        self.run.sessions.iter().flat_map(|it| &it.points).filter_map(|point| point.calls).collect()
    }

    fn rounds(&self) -> Vec<u32> {
        let points = self.run.sessions.iter().flat_map(|session| &session.points);
        points.map(|point| point.samples.last().map_or(0, |sample| sample.round + 1)).collect()
    }

    fn milliseconds(&self) -> u128 {
        self.chip.now.get().as_millis()
    }
}

#[test]
fn samples_grow_until_they_are_long_enough_and_the_short_ones_are_not_kept() {
    let outcome = Bench::default().on(linux(&[&[Costs(|_| 20), STEADY, Costs(|_| 20_000_000)]]));
    let sizes = outcome.run.sessions[0].points.iter().map(|point| {
        let first_round = point.samples.iter().filter(|sample| sample.round == 0);
        first_round.map(|sample| sample.iterations).collect::<Vec<_>>()
    });
    assert_eq!(sizes.collect::<Vec<_>>(), [vec![4096; 4], vec![128; 4], vec![1]]);
    assert_eq!(outcome.values("cycles"), [20.0, 1000.0, 2e7]);
}

#[test]
fn a_steady_point_stops_early_and_a_slow_one_still_gets_three_rounds() {
    let outcome = Bench::default().on(linux(&[&[STEADY, Costs(|_| 900_000_000)]]));
    assert_eq!(outcome.rounds(), [14, 3]);
    assert!(outcome.chip.starts.get() > 2, "workers are replaced");
}

#[test]
fn every_runner_reports_the_mean_and_the_dearest_of_a_run_of_calls() {
    for chip in [linux, probe] {
        let outcome = OWN.on(chip(&[&[SLOW_EVERY_16TH, STEADY]]));
        assert_eq!(outcome.values("cycles"), [2000.0, 1000.0]);
        assert_eq!(outcome.values("worst-cycles"), [17_000.0, 1000.0]);
        assert!(outcome.calls().iter().all(|&calls| calls >= 256));
    }
    let outcome = OWN.on(emulator(&[&[SLOW_EVERY_16TH]]));
    assert_eq!(outcome.values("instructions"), [1000.0]);
    assert_eq!(outcome.values("worst-instructions"), [8500.0]);
}

#[test]
fn long_calls_and_long_preparations_are_fewer_unless_more_are_asked_for() {
    let points: &[Code] =
        &[STEADY, Costs(|_| 2_000_000), Prepared(8_000_000), Costs(|_| 100_000_000)];
    assert_eq!(OWN.on(emulator(&[points])).calls(), [256, 32, 8, 1]);
    assert_eq!(OWN.on(linux(&[points])).calls(), [512, 16, 4, 1]);
    assert_eq!(Bench { calls: 1000, ..OWN }.on(emulator(&[points])).calls(), [1008; 4]);
    let rare = Costs(|call| if call == 900 { 5000 } else { 1000 });
    let outcome = Bench { calls: 1000, ..OWN }.on(linux(&[&[rare]]));
    assert_eq!(outcome.values("worst-cycles"), [5000.0]);
}

#[test]
fn one_cheap_call_does_not_start_a_long_run_of_dear_ones() {
    let outcome = OWN.on(linux(&[&[Costs(|call| if call % 16 == 0 { 5_000_000 } else { 10 })]]));
    let jobs = outcome.chip.jobs.borrow();
    assert!(jobs.iter().all(|(_, job)| job.warm_up + job.iterations * job.samples <= 320));
}

#[test]
fn builds_that_are_measured_one_after_the_other_time_the_same_calls() {
    let outcome = Bench { is_gated: true, ..OWN }
        .on(emulator(&[&[Costs(|_| 264_000)], &[Costs(|_| 260_000)]]));
    assert_eq!(outcome.calls(), [128, 128]);
}

#[test]
fn a_first_call_that_does_far_more_is_noticed_unless_later_ones_do_too() {
    let sorts = Costs(|call| if call == 0 { 50_000 } else { 1000 });
    let periodic = Costs(|call| if call % 16 == 0 { 50_000 } else { 1000 });
    for chip in [linux, emulator, probe] {
        let outcome = OWN.on(chip(&[&[sorts, periodic, STEADY]]));
        let session = &outcome.run.sessions[0];
        let ratios =
            session.points.iter().map(|point| SessionStats::new(session).first_call_ratio(point));
        assert_eq!(ratios.collect::<Vec<_>>(), [Some(50.0), None, None]);
    }
}

#[test]
fn a_crash_or_a_hang_costs_one_point_and_a_lost_board_the_rest() {
    use Status::{Crashed, Ok, Skipped, Timeout};
    for chip in [linux, emulator, probe] {
        let outcome = Bench::default().on(chip(&[&[STEADY, Crashes, STEADY, Hangs, STEADY]]));
        assert_eq!((outcome.statuses(), outcome.error), (vec![Ok, Crashed, Ok, Timeout, Ok], None));
        let outcome = OWN.on(chip(&[&[STEADY, LosesTheBoard, STEADY]]));
        assert_eq!(outcome.statuses(), [Ok, Crashed, Skipped]);
        assert_eq!(outcome.error.unwrap(), "the board is gone");
    }
}

#[test]
fn a_lost_board_leaves_no_figure_from_a_job_that_was_only_for_sizing() {
    let outcome = Bench::default().on(probe(&[&[STEADY, LosesTheBoard]]));
    assert_eq!(outcome.statuses(), [Status::Skipped, Status::Crashed]);
}

#[test]
fn builds_make_the_same_calls_in_turn_and_neither_always_goes_first() {
    let outcome = Bench { is_gated: true, ..OWN }.on(linux(&[&[STEADY], &[Costs(|_| 500_000)]]));
    assert_eq!(outcome.calls(), [64, 64]);
    let jobs = outcome.chip.jobs.borrow();
    let last: Vec<_> = jobs.iter().rev().take(4).map(|(image, _)| *image).collect();
    assert!(last == [0, 1, 1, 0] || last == [1, 0, 0, 1], "{last:?}");
    assert!(outcome.run.sessions.iter().all(|session| session.interleaving.is_some()));
}

#[test]
fn only_the_first_job_of_a_round_may_move_to_another_core() {
    let chip = Chip { smt: SMT, ..linux(&[&[STEADY], &[STEADY]]) };
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("1"), "21.4").unwrap();
    let outcome = Bench { is_gated: true, calm_folder: Some(folder.path()), ..OWN }.on(chip);
    let jobs = outcome.chip.jobs.borrow();
    let second_round = jobs.iter().map(|(_, job)| job.placement).filter(|it| it.turn == 1);
    let moves: Vec<_> = second_round.map(|placement| placement.search.unwrap().may_move).collect();
    assert_eq!(moves, [true, false, false, false]);
}

#[test]
fn more_images_than_workers_still_take_turns_within_one_budget() {
    let chip = Chip { smt: SMT, ..linux(&[&[Costs(|_| 8_000_000)] as &[Code]; 10]) };
    let outcome = Bench { is_gated: true, ..Bench::default() }.on(chip);
    assert_eq!(outcome.chip.most_alive.get(), 8);
    let rounds = outcome.rounds();
    assert_eq!(rounds[..5], rounds[5..]);
    assert!((14_500..15_100).contains(&outcome.milliseconds()), "{}", outcome.milliseconds());
}

#[test]
fn a_slow_link_gets_its_jobs_in_batches_and_extra_events_in_further_passes() {
    let outcome = Bench { events: 3, ..Bench::default() }.on(probe(&[&[STEADY; 12]]));
    assert_eq!(*outcome.chip.writes.borrow(), [1, 24, 24, 24, 24]);
    assert_eq!(outcome.values("event-2"), [0.0; 12]);
}

#[test]
fn a_core_with_a_pmu_and_no_smt_is_neither_calibrated_nor_searched() {
    let outcome = Bench::default().on(linux(&[&[STEADY]]));
    let jobs = outcome.chip.jobs.borrow();
    assert!(
        jobs.iter().all(|(_, job)| job.calibration_passes == 0 && job.placement.search.is_none())
    );
    assert_eq!(outcome.figures("cycles"), [(1000.0, Status::Ok)]);
}

#[test]
fn a_point_that_settled_beside_a_sibling_is_reopened_when_the_sibling_leaves() {
    let chip = Chip {
        smt: SMT,
        crowded_until: Duration::from_millis(290),
        ..linux(&[&[STEADY, Unsteady]])
    };
    let outcome = Bench::default().on(chip);
    assert_eq!(outcome.figures("cycles")[0], (1000.0, Status::Ok));
    let samples = &outcome.run.sessions[0].points[0].samples;
    let first_calm = samples.iter().find(|it| it.calibration.unwrap()[0].window == 64.0);
    assert_eq!(first_calm.unwrap().round, 14, "it had settled");
}

#[test]
fn a_sibling_that_never_leaves_is_known_from_an_earlier_run_and_costs_a_bounded_wait() {
    let folder = tempfile::tempdir().unwrap();
    let bench = Bench { calm_folder: Some(folder.path()), ..Bench::default() };
    let chip = |crowded_until| Chip { smt: SMT, crowded_until, ..linux(&[&[STEADY; 3]]) };
    assert_eq!(bench.on(chip(Duration::ZERO)).figures("cycles"), [(1000.0, Status::Ok); 3]);
    for _ in 0..2 {
        let outcome = bench.on(chip(Duration::MAX));
        assert_eq!(outcome.figures("cycles"), [(1500.0, Status::Noisy); 3]);
        assert!((460..510).contains(&outcome.milliseconds()), "{}", outcome.milliseconds());
    }
    let outcome = bench.on(chip(Duration::from_millis(200)));
    assert_eq!(outcome.figures("cycles"), [(1000.0, Status::Ok); 3]);
}

#[test]
fn a_group_of_events_that_the_kernel_refuses_is_split() {
    let outcome = Bench { events: 3, ..Bench::default() }.on(linux(&[&[Code::OneEventFits]]));
    assert_eq!(outcome.statuses(), [Status::Ok]);
    for event in ["event-0", "event-1", "event-2"] {
        assert_eq!(outcome.values(event), [0.0]);
    }
}
