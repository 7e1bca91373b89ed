use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::{SessionStats, clock_range, record_dropped_samples};
use crate::compare::{Comparison, Verdict};
use crate::row::{Basis, Row};
use crate::run::{Calibration, Flag, Modelled, Point, Run, Sample, Scope, Session, Status};

const HARNESS_CYCLES: f64 = 7.0;
const CALLS: u32 = 1000;

/// A sample of calls that take `cycles`, on a core whose cycle lasts `ticks` of the timer.
fn timed(round: u32, cycles: f64, ticks: f64) -> Sample {
    let count = |cycles: f64| {
        [("ticks".to_owned(), (cycles * ticks * f64::from(CALLS)).round() as i64)].into()
    };
    let tick = ticks as f32;
    Sample {
        round,
        iterations: CALLS,
        units: 1,
        counts: count(cycles + HARNESS_CYCLES),
        baseline: count(HARNESS_CYCLES),
        calibration: Some(
            [Calibration { add: tick, multiply: 3.0 * tick, window: 64.0 * tick }; 2],
        ),
        ..Sample::default()
    }
}

/// The same, with a sibling thread that slows the window loop by `factor`.
fn crowded(round: u32, cycles: f64, factor: f32) -> Sample {
    let mut sample = timed(round, cycles, 1.0);
    sample.calibration.as_mut().unwrap()[1].window *= factor;
    sample
}

/// Four samples in each of `count` rounds.
fn rounds(count: u32, sample: impl Fn(u32) -> Sample) -> Vec<Sample> {
    (0..count * 4).map(|index| sample(index / 4)).collect()
}

fn session(samples: Vec<Sample>) -> Session {
    let points = vec![Point { samples, ..Point::default() }];
    Session { points, ticks_per_second: Some(2_000_000_000), ..Session::default() }
}

fn rows(session: &Session) -> Vec<Row> {
    SessionStats::new(session).rows(&session.points[0])
}

/// The first row's value, status and dropped samples.
fn summary(samples: Vec<Sample>) -> (f64, Status, usize) {
    let row = rows(&session(samples)).remove(0);
    let measured = row.measurement.unwrap();
    (measured.value.round(), row.status, measured.dropped)
}

#[test]
fn cycles_hold_still_while_the_clock_moves() {
    let session = session(rounds(20, |round| timed(round, 500.0, 0.5 + f64::from(round) / 20.0)));
    let rows = rows(&session);
    let [cycles, time] = [0, 1].map(|index| rows[index].measurement.clone().unwrap());
    assert_eq!(
        (cycles.metric.unit.as_str(), cycles.basis, rows[0].status),
        ("cycles", Basis::Derived, Status::Ok)
    );
    assert!((cycles.min - 500.0).abs() < 0.01 && (cycles.max - 500.0).abs() < 0.01);
    assert_eq!((time.metric.unit.as_str(), time.min, rows[1].status), ("ns", 125.0, Status::Noisy));
    assert!(SessionStats::new(&session).convergence(&session.points[0]).unwrap().is_tight);
}

#[test]
fn a_multiply_need_not_take_three_cycles() {
    let slow_multiply = |round| {
        let mut sample = timed(round, 500.0, 1.0);
        sample.calibration.iter_mut().flatten().for_each(|loops| loops.multiply = 5.0);
        sample
    };
    assert_eq!(summary(rounds(8, slow_multiply)).0, 500.0);
}

#[test]
fn crowded_samples_are_dropped_even_when_a_sibling_was_there_most_of_the_time() {
    let sample =
        |round| if round < 8 { timed(round, 500.0, 1.0) } else { crowded(round, 800.0, 1.9) };
    assert_eq!(summary(rounds(40, sample)), (500.0, Status::Ok, 128));
}

#[test]
fn a_steady_sibling_makes_a_row_noisy_once_the_calm_time_is_known() {
    let mut session = session(rounds(20, |round| crowded(round, 800.0, 1.9)));
    session.calm_window = Some(64.0 * 1.1 / 3.0);
    let row = rows(&session).remove(0);
    assert_eq!(row.status, Status::Noisy);
    assert!(row.measurement.unwrap().rerun_low < 500.0);
}

#[test]
fn one_calm_round_is_believed_only_if_the_crowded_ones_agree() {
    let status = |slowed: f64| {
        let sample = |it| if it == 0 { timed(it, 500.0, 1.0) } else { crowded(it, slowed, 1.9) };
        let mut session = session(rounds(20, sample));
        session.calm_window = Some(25.0);
        rows(&session).remove(0).status
    };
    assert_eq!([505.0, 800.0].map(status), [Status::Ok, Status::Noisy]);
}

#[test]
fn slowed_clock_readings_do_not_set_the_standard_for_calm() {
    let mut samples = rounds(20, |round| timed(round, 500.0, 1.0));
    for sample in samples.iter_mut().step_by(20) {
        sample.calibration.iter_mut().flatten().for_each(|loops| loops.multiply *= 1.3);
    }
    assert_eq!(summary(samples), (500.0, Status::Ok, 0));
}

#[test]
fn the_value_is_the_median_of_the_undisturbed_rounds_and_the_verdict_agrees() {
    let run = |cycles: fn(u32) -> f64, interleaving: Option<&str>| {
        let session = session(rounds(70, |round| timed(round, cycles(round), 1.0)));
        let interleaving = interleaving.map(String::from);
        Run {
            sessions: vec![Session { interleaving, ..session }],
            complete: true,
            ..Run::default()
        }
    };
    let two_in_seven = |round| if round % 7 < 2 { 500.0 } else { 600.0 };
    assert_eq!(
        summary(run(two_in_seven, None).sessions[0].points[0].samples.clone()),
        (600.0, Status::Ok, 0)
    );
    for interleaving in [None, Some("turns")] {
        let [base, new] = [|_| 500.0, two_in_seven].map(|cycles| run(cycles, interleaving));
        let change = Comparison::new(&base, &new, None).changes().next().unwrap().clone();
        let figures = [change.base, change.new, change.percent.map(|it| it.value)];
        assert_eq!(figures.map(|it| it.unwrap().round()), [500.0, 600.0, 20.0]);
        assert_eq!(change.verdict, Verdict::Slower);
    }
}

/// The user's own code: each of 20 rounds is a run of 4,000 calls in four samples.
fn run_of_calls(sample: impl Fn(u32, u32) -> Sample) -> (f64, Status) {
    let mut session = session((0..80).map(|index| sample(index / 4, index % 4)).collect());
    session.points[0].calls = Some(4 * CALLS);
    let row = rows(&session).remove(0);
    (row.measurement.unwrap().value.round(), row.status)
}

#[test]
fn a_slow_call_counts_in_the_mean_and_an_interrupt_does_not() {
    let sample = |round, position| {
        let interrupt = if round % 3 == 0 && position == round % 4 { 300.0 } else { 0.0 };
        timed(round, interrupt + if position == 2 { 900.0 } else { 100.0 }, 1.0)
    };
    assert_eq!(run_of_calls(sample), (300.0, Status::Ok));
}

#[test]
fn a_slow_call_that_is_always_preempted_still_counts_and_makes_the_row_noisy() {
    let sample = |round, position| match position {
        2 => Sample { flags: vec![Flag::Preempted], ..timed(round, 900.0, 1.0) },
        _ => timed(round, 100.0, 1.0),
    };
    assert_eq!(run_of_calls(sample), (300.0, Status::Noisy));
}

#[test]
fn a_slow_call_that_moves_from_round_to_round_counts_too() {
    let sample =
        |round, position| timed(round, if position == round % 4 { 900.0 } else { 100.0 }, 1.0);
    assert_eq!(run_of_calls(sample), (300.0, Status::Noisy));
}

#[test]
fn a_slow_call_that_few_rounds_have_makes_the_row_noisy() {
    let sample = |round, position| {
        timed(round, if round % 8 == 3 && position == round % 3 { 9000.0 } else { 100.0 }, 1.0)
    };
    assert_eq!(run_of_calls(sample), (100.0, Status::Noisy));
}

#[test]
fn where_nothing_interrupts_a_slow_call_in_one_round_is_part_of_the_mean() {
    let samples =
        (0..12).map(|index| timed(index / 4, if index == 5 { 1300.0 } else { 100.0 }, 1.0));
    let mut session = Session { scope: Scope::System, ..session(samples.collect()) };
    session.points[0].calls = Some(4 * CALLS);
    assert_eq!(rows(&session)[0].measurement.as_ref().unwrap().value.round(), 200.0);
}

#[test]
fn a_run_with_a_part_that_always_overflows_has_no_figure() {
    let sample = |index: u32| Sample {
        flags: Vec::from_iter((index % 4 == 3).then_some(Flag::Overflowed)),
        ..timed(index / 4, 100.0, 1.0)
    };
    let mut session = session((0..12).map(sample).collect());
    session.points[0].calls = Some(4 * CALLS);
    assert_eq!(rows(&session)[0].status, Status::Skipped);
}

#[test]
fn two_rounds_are_too_few_to_be_ok() {
    let status = |count| summary(rounds(count, |round| timed(round, 500.0, 1.0))).1;
    assert_eq!([2, 3].map(status), [Status::Noisy, Status::Ok]);
}

#[test]
fn under_a_kernel_the_dearest_call_is_one_that_recurs() {
    let listed = |round: u32| {
        let mut calls = vec![107; CALLS as usize];
        calls[500] = 5007;
        calls[round as usize] = 90_000;
        Sample { calls, ..timed(round, 105.0, 1.0) }
    };
    let mut session = session(rounds(20, |round| timed(round, 105.0, 1.0)));
    (session.points[0].calls, session.points[0].call_samples) =
        (Some(4 * CALLS), (0..3).map(listed).collect());
    let rows = rows(&session);
    let [mean, worst] = [0, 1].map(|index| rows[index].measurement.clone().unwrap());
    assert_eq!(
        [mean.min, mean.value, mean.max, worst.value].map(f64::round),
        [100.0, 105.0, 5000.0, 5000.0]
    );
    assert_eq!(worst.metric.to_string(), "worst-cycles");
    assert!(rows[0].note.contains("calls differ"), "{}", rows[0].note);
}

#[test]
fn code_that_runs_out_of_work_during_the_warm_up_gets_the_mean_of_its_first_calls() {
    let listed = |round| Sample { calls: vec![3007; CALLS as usize], ..timed(round, 3000.0, 1.0) };
    let mut session = session(rounds(20, |round| timed(round, 1.0, 1.0)));
    (session.points[0].calls, session.points[0].call_samples) =
        (Some(4 * CALLS), (1..4).map(listed).collect());
    let row = rows(&session).remove(0);
    assert_eq!((row.measurement.unwrap().value.round(), row.status), (3000.0, Status::Ok));
    assert!(row.note.contains("the mean of the first 1000"), "{}", row.note);
}

#[test]
fn a_shorter_run_that_may_have_missed_a_slow_call_is_not_faster() {
    let run = |calls: Vec<u32>| {
        let (count, total) = (calls.len() as u32, calls.iter().copied().map(i64::from).sum());
        let counts = [("instructions".to_owned(), total)].into();
        let sample = Sample {
            iterations: count,
            units: 1,
            counts,
            call_instructions: calls,
            ..Sample::default()
        };
        let mut session = Session { emulated: true, ..session(vec![sample]) };
        session.points[0].calls = Some(count);
        Run { sessions: vec![session], complete: true, ..Run::default() }
    };
    let base = run(vec![100, 100, 100, 900]);
    let verdict = |new| Comparison::new(&base, &run(new), None).changes().next().unwrap().verdict;
    assert_eq!(
        [vec![110; 2], vec![400; 2]].map(verdict),
        [Verdict::NotComparable, Verdict::Slower]
    );
}

#[test]
fn a_call_too_long_for_the_list_keeps_its_cost() {
    let sample = Sample {
        iterations: 4,
        units: 1,
        counts: [("instructions".to_owned(), 9_000_000_300)].into(),
        call_instructions: vec![100, u32::MAX, 100, 100],
        ..Sample::default()
    };
    let mut session = Session { emulated: true, ..session(vec![sample]) };
    session.points[0].calls = Some(4);
    let measured = rows(&session)[0].measurement.clone().unwrap();
    assert_eq!((measured.min, measured.max), (100.0, 9e9));
}

#[test]
fn each_dropped_sample_says_why() {
    let mut samples = rounds(10, |round| timed(round, 500.0, 1.0));
    samples[1] = crowded(0, 800.0, 1.9);
    samples[2].calibration.as_mut().unwrap()[0].multiply *= 1.05;
    samples[3].flags.push(Flag::Migrated);
    samples[4].flags.push(Flag::Multiplexed);
    let mut session = session(samples);
    record_dropped_samples(&mut session);
    let reasons = session.points[0].samples.iter().enumerate();
    let reasons: Vec<_> =
        reasons.filter_map(|(index, it)| Some((index, it.dropped?.as_str()))).collect();
    assert_eq!(
        reasons,
        [(1, "crowded"), (2, "clock-changed"), (3, "interrupted"), (4, "multiplexed")]
    );
    assert_eq!(rows(&session)[0].measurement.as_ref().unwrap().dropped, 4);
}

#[test]
fn a_clock_that_changes_is_reported() {
    let range =
        |ticks: fn(u32) -> f64| clock_range(&session(rounds(20, |it| timed(it, 500.0, ticks(it)))));
    assert_eq!(range(|round| if round < 10 { 1.0 } else { 2.0 }), Some((1e9, 2e9)));
    assert_eq!(range(|round| 1.0 + f64::from(round) / 1000.0), None);
}

#[test]
fn a_disturbed_baseline_does_not_make_its_sample_fast() {
    let mut samples = rounds(10, |round| timed(round, 10.0, 1.0));
    samples
        .iter_mut()
        .step_by(4)
        .flat_map(|sample| sample.baseline.values_mut())
        .for_each(|ticks| *ticks *= 4);
    assert_eq!(summary(samples), (10.0, Status::Ok, 0));
}

#[test]
fn a_calm_sample_does_not_take_the_baseline_of_the_crowded_ones_beside_it() {
    let mut samples = rounds(10, |round| crowded(round, 4.0, 1.9));
    for sample in &mut samples {
        sample.baseline = sample.counts.clone();
    }
    for sample in samples.iter_mut().step_by(4) {
        *sample = timed(sample.round, 0.0, 1.0);
    }
    assert_eq!(summary(samples), (0.0, Status::Ok, 30));
}

#[test]
fn a_round_with_a_slow_baseline_does_not_move_the_value() {
    let mut samples = rounds(12, |round| timed(round, 0.0, 1.0));
    samples[..4].iter_mut().flat_map(|it| it.baseline.values_mut()).for_each(|ticks| *ticks *= 2);
    assert_eq!(summary(samples), (0.0, Status::Ok, 0));
}

#[test]
fn zero_is_not_noisy_within_a_cycle() {
    assert_eq!(
        summary(rounds(10, |round| timed(round, f64::from(round) / 50.0, 1.0))).1,
        Status::Ok
    );
}

#[test]
fn a_flagged_sample_never_makes_a_row_ok() {
    let status = |flag| {
        let samples = rounds(10, |round| Sample { flags: vec![flag], ..timed(round, 500.0, 1.0) });
        let row = rows(&session(samples)).remove(0);
        (row.status, row.measurement.is_some())
    };
    assert_eq!([Flag::Preempted, Flag::Migrated].map(status), [(Status::Noisy, true); 2]);
    assert_eq!([Flag::Overflowed, Flag::Multiplexed].map(status), [(Status::Skipped, false); 2]);
}

#[test]
fn an_emulators_own_cycles_are_never_reported() {
    let counts = |name: &str, count| (name.to_owned(), count);
    let mut sample = timed(0, 500.0, 1.0);
    sample.counts.extend([counts("cycles", 9000), counts("instructions", 4000)]);
    let figures = |sample: &Sample| -> Vec<_> {
        let rows = rows(&Session { emulated: true, ..session(vec![sample.clone()]) });
        rows.into_iter().flat_map(|row| row.measurement).map(|it| (it.basis, it.value)).collect()
    };
    assert_eq!(figures(&sample), [(Basis::Emulated, 4.0)]);
    sample.modelled =
        Some(Modelled { counts: [counts("cycles", 6000)].into(), ..Modelled::default() });
    assert_eq!(figures(&sample), [(Basis::Modelled, 6.0), (Basis::Emulated, 4.0)]);
}

fn any_samples() -> impl Strategy<Value = Vec<Sample>> {
    let sample = (0..6_u32, -5.0..1e6, 0.2..3.0, 1.0..2.0_f32, 0..4_u32, prop::bool::weighted(0.2));
    let sample = sample.prop_map(|(round, cycles, ticks, sibling, units, preempted)| {
        let mut sample = Sample { units, ..timed(round, cycles, ticks) };
        sample.calibration.as_mut().unwrap()[0].window *= sibling;
        sample.flags.extend(preempted.then_some(Flag::Preempted));
        sample
    });
    prop::collection::vec(sample, 0..40)
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn figures_are_finite_and_in_order(samples in any_samples()) {
        for figures in rows(&session(samples)).into_iter().flat_map(|row| row.measurement) {
            prop_assert!(figures.min <= figures.value && figures.value <= figures.max);
            prop_assert!(figures.rerun_low <= figures.value && figures.value <= figures.rerun_high);
            prop_assert!((figures.rerun_high - figures.rerun_low).is_finite());
            prop_assert!(figures.dropped < figures.samples);
        }
    }

    #[test]
    fn a_preempted_sample_moves_only_the_extremes(cycles in 1.0..1e6, lost in 1.0..1e9) {
        let mut samples = rounds(8, |round| timed(round, cycles, 1.0));
        let before = summary(samples.clone());
        samples.push(Sample { flags: vec![Flag::Preempted], ..timed(8, cycles + lost, 1.0) });
        prop_assert_eq!(summary(samples), (before.0, before.1, 1));
    }
}

#[test]
fn parts_of_a_loop_differ_only_if_they_do_in_every_round() {
    let note = |rounds: u32, cycles: fn(u32, u32) -> f64| {
        let sample = |index: u32| timed(index / 4, cycles(index / 4, index % 4), 1.0);
        let mut session = session((0..4 * rounds).map(sample).collect());
        session.points[0].calls = Some(4 * CALLS);
        rows(&session).remove(0).note
    };
    let rising = |_, position| 100.0 + 20.0 * f64::from(position);
    assert!(note(6, rising).contains("calls differ") && !note(5, rising).contains("calls differ"));
    let one_is_cheap = |round, position| if (round, position) == (3, 0) { 60.0 } else { 100.0 };
    assert_eq!(note(10, one_is_cheap), "");
}

#[test]
fn a_short_iteration_is_known_better_than_a_short_call() {
    let judged = |harness_cycles: f64| {
        let session = |cycles: f64| {
            let mut samples = rounds(20, |round| timed(round, cycles, 1.0));
            let spared = ((HARNESS_CYCLES - harness_cycles) * f64::from(CALLS)) as i64;
            for sample in &mut samples {
                let both = sample.counts.values_mut().chain(sample.baseline.values_mut());
                both.for_each(|ticks| *ticks -= spared);
            }
            Run { sessions: vec![session(samples)], ..Run::default() }
        };
        Comparison::new(&session(2.3), &session(3.0), None).changes().next().unwrap().verdict
    };
    // A coarse timer may not tick at all during the baseline.
    let verdicts = [HARNESS_CYCLES, 0.02, 0.0].map(judged);
    assert_eq!(verdicts, [Verdict::Same, Verdict::Slower, Verdict::Slower]);
}

#[test]
fn other_iterations_of_a_loop_compare_only_beyond_the_reach_of_its_trend() {
    let run = |calls_before: Option<u64>, first: i64, step: i64| {
        let sample = |index| {
            let counts = [("instructions".to_owned(), 256 * (first + index * step))].into();
            Sample { iterations: 256, units: 1, counts, ..Sample::default() }
        };
        let mut session = Session { emulated: true, ..session((0..4).map(sample).collect()) };
        (session.points[0].calls, session.points[0].calls_before) = (Some(1024), calls_before);
        Run { sessions: vec![session], complete: true, ..Run::default() }
    };
    let verdict = |base, new| Comparison::new(base, &new, None).changes().next().unwrap().verdict;
    let (rising, flat) = (run(Some(600), 1100, 200), run(Some(600), 50, 0));
    assert_eq!(verdict(&rising, run(Some(600), 1110, 200)), Verdict::Slower);
    assert_eq!(verdict(&rising, run(Some(10), 820, 2)), Verdict::NotComparable);
    assert_eq!(verdict(&rising, run(None, 1110, 200)), Verdict::NotComparable);
    assert_eq!(verdict(&rising, run(Some(10), 11_000, 2000)), Verdict::Slower);
    assert_eq!(verdict(&flat, run(Some(10), 50, 0)), Verdict::Same);
}
