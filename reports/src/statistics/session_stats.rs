//! The rows of a session's points.

use std::collections::BTreeSet;

use crosscycle_protocol::tuning::{
    BETWEEN_INTERRUPTS, COLD_START_CYCLES, FAR_DEARER, FEWEST_ROUNDS, INTERRUPT_SHARE,
    NOMINAL_HERTZ, PAGE_FAULT_CYCLES, PRECISION, TOLERANCE,
};

use super::calibration::{self, CoreReference};
use super::estimate::{Estimate, SampleValue, Series, cheapest_round};
use super::footprint;
use super::note::CallFindings;
use super::single_calls::Extremes;
use super::sorted::Sorted;
use super::stated_clock;
use super::unit_counts::{UnitCounts, is_whole, lost_counts};
use crate::metric::{Metric, Unit};
use crate::order::group;
use crate::row::{Basis, Measurement, Row};
use crate::run::{Disturbance, Point, Run, Sample, Scope, Session, Status};

/// The rows of a whole run, in the order of its sessions and points.
pub fn rows(run: &Run) -> Vec<Row> {
    let all_stats = run.sessions.iter().map(SessionStats::new);
    all_stats
        .flat_map(|stats| stats.session.points.iter().flat_map(move |point| stats.rows(point)))
        .collect()
}

/// Writes into each sample that its point's first row leaves out why it does.
pub fn record_dropped_samples(session: &mut Session) {
    let stats = SessionStats::new(session);
    let reasons: Vec<_> = session.points.iter().map(|point| stats.drop_reasons(point)).collect();
    for (point, reasons) in session.points.iter_mut().zip(reasons) {
        point.samples.iter_mut().zip(reasons).for_each(|(sample, why)| sample.dropped = why);
    }
}

/// How well a point's first row is known.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Convergence {
    /// The rounds with undisturbed samples.
    pub calm_rounds: usize,
    /// The interval is as narrow as sampling aims at.
    pub is_tight: bool,
}

/// Works out the figures of one session, knowing how its core behaved over the whole run.
#[derive(Clone, Copy, Debug)]
pub struct SessionStats<'a> {
    session: &'a Session,
    core: Option<CoreReference>,
}

impl<'a> SessionStats<'a> {
    /// Reads the calibration loops of all of the session's samples.
    pub fn new(session: &'a Session) -> Self {
        Self { session, core: CoreReference::of(session) }
    }

    /// The rows of one point, with the metric that a gate judges first.
    pub fn rows(&self, point: &Point) -> Vec<Row> {
        let blank = Row {
            target: self.session.target.clone(),
            runner: self.session.runner.clone(),
            build: self.session.build.clone(),
            name: point.name.clone(),
            scope: self.session.scope,
            per: point.per,
            measurement: None,
            status: point.status,
            note: point.note.clone(),
            label: point.facts.get("label").cloned().unwrap_or_default(),
            calls: point.calls,
            check: point.check.clone(),
            model_validated: self.session.model_validated,
        };
        let sizes = footprint::rows(self.session, point, &blank);
        [self.cost_rows(point, blank), sizes].concat()
    }

    /// The rows of what a call of `point` costs, or the one row that says why there are none.
    fn cost_rows(&self, point: &Point, blank: Row) -> Vec<Row> {
        let units = self.units(point);
        let has_worst = |unit: &Unit| match unit {
            Unit::Cycles | Unit::Nanoseconds => true,
            Unit::Instructions => !units.contains(&Unit::Cycles),
            Unit::Event(_) | Unit::Bytes(_) => false,
        };
        let rows =
            units.iter().filter_map(|unit| self.unit_rows(point, unit, has_worst(unit), &blank));
        let mut rows: Vec<Row> = rows.flatten().collect();
        stated_clock::add_times(&mut rows, self.session.clock_mhz);
        if !rows.is_empty() {
            return rows;
        }
        let lost = point.samples.iter().find_map(lost_counts);
        vec![match (point.status, lost) {
            (Status::Ok, Some((_, why))) => {
                Row { status: Status::Skipped, note: why.to_owned(), ..blank }
            }
            (Status::Ok, None) => Row { status: Status::Checked, ..blank },
            _ => blank,
        }]
    }

    /// How well the first row of `point` is known, if it has figures.
    pub fn convergence(&self, point: &Point) -> Option<Convergence> {
        let unit = self.units(point).into_iter().next()?;
        let estimate = self.estimate(&unit, &self.values(point, &unit))?;
        let is_tight = estimate.is_within(PRECISION, self.slack(point));
        Some(Convergence { calm_rounds: estimate.calm_rounds, is_tight })
    }

    /// By how many cycles a call the harness's own cost may be off: by one, or by all of that cost
    /// where it is less, as for the iterations of a point's own loop.
    pub(crate) fn harness_error(&self, point: &Point) -> f64 {
        let first = point.samples.first().filter(|sample| !sample.baseline.is_empty());
        let counts = first.and_then(|sample| self.counts(sample, &Unit::Cycles));
        counts.map_or(1.0, |it| (it.harness + it.one_count()).min(1.0))
    }

    /// An interval this narrow is tight however near 0 the value is: the harness's error, or the
    /// uncertainty that the benchmark states for its own method.
    fn slack(&self, point: &Point) -> f64 {
        let units = point.samples.first().map_or(1, |sample| sample.units.max(1));
        point.uncertainty_ns.unwrap_or_else(|| self.harness_error(point) / f64::from(units))
    }

    /// Whether the calls of `point` are known to differ in cost.
    pub(crate) fn calls_differ(&self, point: &Point) -> bool {
        let Some(unit) = self.units(point).into_iter().next() else { return false };
        let by_position = || self.positions_differ(&self.values(point, &unit));
        self.extremes(point, &unit, None).map_or_else(by_position, |it| it.differ)
    }

    /// How many times the work of the dearest later call the first one did, if that is far more.
    pub fn first_call_ratio(&self, point: &Point) -> Option<f64> {
        // A first call has cold caches, which only its instructions don't show.
        let (unit, cycle) = match self.all_counts(&point.first_calls, &Unit::Instructions)[..] {
            [] => (Unit::Nanoseconds, 1e9 / NOMINAL_HERTZ),
            // The kernel's instructions for a page fault are counted too.
            _ if self.session.scope == Scope::UserAndKernel => (Unit::Instructions, 1.0),
            _ => (Unit::Instructions, 0.0),
        };
        let work = self.all_counts(&point.first_calls, &unit).into_iter().map(|first| {
            let page_faults = f64::from(first.sample.page_faults.unwrap_or(0));
            let start = (COLD_START_CYCLES + page_faults * PAGE_FAULT_CYCLES) * cycle;
            first.per_unit(first.call - first.harness - start)
        });
        let later = self.extremes(point, &unit, None)?.dearest.max(self.slack(point));
        Some(work.reduce(f64::min)? / later).filter(|&ratio| ratio > FAR_DEARER)
    }

    /// The cycles of every call that `point` listed, in the order taken, for each unit and less the
    /// harness's own cost. It is empty where the point has no cycles.
    pub fn single_calls(&self, point: &Point) -> Vec<f64> {
        let listed = point.samples.iter().filter(|it| it.flags.is_empty() && !it.calls.is_empty());
        let all_counts = self.all_counts(listed, &Unit::Cycles);
        all_counts.iter().flat_map(UnitCounts::single_calls).filter(|it| it.is_finite()).collect()
    }

    /// The units that `point` has counts of, in the order of its rows.
    fn units(&self, point: &Point) -> Vec<Unit> {
        let modelled = point.samples.iter().filter_map(|sample| sample.modelled.as_ref());
        let counts = point.samples.iter().map(|it| &it.counts).chain(modelled.map(|it| &it.counts));
        let mut names: BTreeSet<&str> =
            counts.flat_map(|it| it.keys()).map(String::as_str).collect();
        if names.remove("ticks") {
            names.extend([Unit::Cycles.as_str(), Unit::Nanoseconds.as_str()]);
        }
        let units: BTreeSet<Unit> = names.iter().map(|name| Metric::named(name).unit).collect();
        let is_there =
            |unit: &Unit| point.samples.iter().any(|sample| self.counts(sample, unit).is_some());
        units.into_iter().filter(is_there).collect()
    }

    fn counts<'s>(&self, sample: &'s Sample, unit: &Unit) -> Option<UnitCounts<'s>> {
        UnitCounts::new(self.session, self.core, sample, unit)
    }

    /// Those of `samples` that have a whole count of `unit`.
    fn all_counts<'s>(
        &self,
        samples: impl IntoIterator<Item = &'s Sample>,
        unit: &Unit,
    ) -> Vec<UnitCounts<'s>> {
        samples
            .into_iter()
            .filter_map(|sample| self.counts(sample, unit))
            .filter(is_whole)
            .collect()
    }

    /// The samples that the mean of `point` comes from. Under Linux those follow a long warm-up, by
    /// which time code that consumes its input has nothing left to do. Its first calls then stand.
    fn timed_samples<'p>(&self, point: &'p Point, unit: &Unit) -> &'p [Sample] {
        let later_ones_do_less = || {
            let later = Series::new(&self.values_of(&point.samples, point, unit)).estimate()?;
            let first = self.extremes(point, unit, None)?;
            Some(first.mean > FAR_DEARER * later.high.max(0.0) + first.resolution)
        };
        match !point.call_samples.is_empty() && later_ones_do_less() == Some(true) {
            true => &point.call_samples,
            false => &point.samples,
        }
    }

    /// The values that the mean of `point` in `unit` comes from.
    pub(crate) fn values(&self, point: &Point, unit: &Unit) -> Vec<SampleValue> {
        self.values_of(self.timed_samples(point, unit), point, unit)
    }

    /// The value of each of `samples` of `point` that has a whole count of `unit`.
    fn values_of(&self, samples: &[Sample], point: &Point, unit: &Unit) -> Vec<SampleValue> {
        let (mut values, mut longest_round) = (Vec::new(), 0);
        for round in samples.chunk_by(|one, next| one.round == next.round) {
            // A sample that is left out keeps its index, so that the others keep their positions.
            let all_counts =
                round.iter().filter_map(|sample| self.counts(sample, unit)).enumerate();
            longest_round = longest_round.max(all_counts.clone().count());
            let whole = all_counts.filter(|(_, counts)| is_whole(counts));
            let whole: Vec<_> =
                whole.map(|(index, it)| (index, self.disturbance(it.sample, unit), it)).collect();
            for (index, disturbance, counts) in &whole {
                // A sample's own baseline may have been hit, which would make the sample look fast.
                let alike = whole.iter().filter(|(_, other, _)| other == disturbance);
                let shared =
                    (!self.is_undisturbed()).then(|| Sorted::new(alike.map(|(.., it)| it.harness)));
                let harness = shared.flatten().map_or(counts.harness, |costs| costs.median());
                values.push(SampleValue {
                    round: counts.sample.round,
                    index: *index,
                    position: if point.calls.is_some() { *index } else { 0 },
                    value: counts.per_unit(counts.call - harness),
                    harness: counts.per_unit(harness),
                    disturbance: *disturbance,
                    clock_drift: counts
                        .sample
                        .calibration
                        .as_ref()
                        .map_or(0.0, calibration::clock_drift),
                });
            }
        }
        // A run of calls with a part that was never counted has no mean.
        let counted: BTreeSet<usize> = values.iter().map(|sample| sample.position).collect();
        if point.calls.is_some() && counted.len() < longest_round {
            values.clear();
        }
        values
    }

    fn disturbance(&self, sample: &Sample, unit: &Unit) -> Option<Disturbance> {
        if *unit == Unit::Instructions {
            // Whatever else takes time from the code adds no instructions to it.
            sample.is_interrupted().then_some(Disturbance::Interrupted)
        } else if !sample.flags.is_empty() {
            Some(Disturbance::Interrupted)
        } else {
            self.core?.disturbance(sample.calibration.as_ref()?)
        }
    }

    /// Whether nothing but the measured code is counted, unless a sample says so.
    fn is_undisturbed(&self) -> bool {
        self.session.emulated || self.session.scope == Scope::System
    }

    fn estimate(&self, unit: &Unit, values: &[SampleValue]) -> Option<Estimate> {
        let series = Series::new(values);
        let estimate =
            if self.is_undisturbed() { series.undisturbed_estimate() } else { series.estimate() }?;
        // Whole runs also differ in ways that no run can see of itself, and times follow the clock.
        let share = match unit {
            _ if self.session.emulated => 0.0,
            Unit::Instructions | Unit::Bytes(_) => 0.0,
            Unit::Nanoseconds => 2.0 * PRECISION,
            Unit::Cycles | Unit::Event(_) => PRECISION / 2.0,
        };
        let harness = values.first()?.harness;
        let unseen = share * (estimate.value.abs() + harness.abs());
        Some(Estimate { low: estimate.low - unseen, high: estimate.high + unseen, ..estimate })
    }

    /// The row of the mean in `unit`, and that of the dearest call if `has_worst`.
    fn unit_rows(
        &self,
        point: &Point,
        unit: &Unit,
        has_worst: bool,
        blank: &Row,
    ) -> Option<Vec<Row>> {
        let timed = self.timed_samples(point, unit);
        let values = self.values_of(timed, point, unit);
        let mut estimate = self.estimate(unit, &values)?;
        let extremes = self.extremes(point, unit, Some(estimate.value));
        let hidden_call = self.hidden_call(point, unit);
        // Interrupts hit slow calls more often than quick ones, which lowers the mean of the rest.
        let calls_differ = hidden_call.is_some() || extremes.is_some_and(|it| it.differ);
        if calls_differ && timed.iter().any(Sample::is_interrupted) {
            let mean_of_all = values.iter().map(|it| it.value).sum::<f64>() / values.len() as f64;
            estimate.high = estimate.high.max(mean_of_all);
        }
        // Where rounds don't start afresh, a slow call changes its place as an interrupt does.
        let calls_move =
            point.calls.is_some() && self.session.keeps_state() && !self.is_undisturbed();
        let moving = extremes.filter(|_| calls_move);
        if calls_move {
            estimate.high = estimate.high.max(cheapest_round(&values)?);
        }
        let all = Sorted::new(values.iter().map(|it| it.value).chain([estimate.value]))?;
        let all_counts = || timed.iter().filter_map(|sample| self.counts(sample, unit));
        let samples = all_counts().count();
        let basis = all_counts().next()?.basis;
        // Only the model's times were checked against silicon, and none of its events.
        let is_modelled_time =
            basis == Basis::Modelled && matches!(unit, Unit::Cycles | Unit::Nanoseconds);
        let mut mean = Measurement {
            metric: Metric::mean(unit.clone()),
            basis,
            value: estimate.value,
            rerun_low: estimate.low,
            rerun_high: estimate.high,
            min: all.least(),
            max: all.greatest(),
            samples,
            dropped: samples - estimate.used,
            silicon_ratio: self.session.silicon_ratio.filter(|_| is_modelled_time),
        };
        if let Some(extremes) = extremes.filter(|it| it.differ || self.is_undisturbed()) {
            mean.min = extremes.cheapest.min(mean.value);
            mean.max = extremes.dearest.max(mean.value);
            // Each call of a program is a sample, though the file holds only their sum.
            mean.samples = if point.calls.is_some() { samples } else { extremes.calls };
        }
        let first_round = timed.iter().take_while(|sample| sample.round == timed[0].round);
        let later_ones_do_less = !std::ptr::eq(timed, &*point.samples);
        let findings = CallFindings {
            calls: if later_ones_do_less {
                first_round.map(|it| it.iterations).sum()
            } else {
                point.calls.unwrap_or(0)
            },
            differ: point.calls.is_some()
                && extremes.map_or_else(|| self.positions_differ(&values), |it| it.differ),
            later_ones_do_less,
            first_call_ratio: self.first_call_ratio(point),
            has_rare_cost: estimate.mean_with_rare_cost.is_some(),
            may_hide_a_call: hidden_call.is_some(),
            has_moving_call: moving
                .is_some_and(|it| it.in_every_round > FAR_DEARER * (it.dearest + it.resolution)),
        };
        let note = findings.note(&point.note);
        let row = |measurement, estimate: Estimate| {
            let is_noisy =
                point.status == Status::Ok && !estimate.is_within(TOLERANCE, self.slack(point));
            let status = if is_noisy { Status::Noisy } else { point.status };
            Row { measurement: Some(measurement), status, note: note.clone(), ..blank.clone() }
        };
        let worst = extremes.filter(|_| has_worst).map(|extremes| {
            let value = extremes.dearest.max(mean.value);
            // What makes the mean uncertain does the same to the dearest call.
            let below = extremes.uncertainty + (estimate.value - estimate.low);
            let above = extremes.uncertainty + (estimate.high - estimate.value);
            let (low, high) = ((extremes.dearest - below).max(value.min(0.0)), value + above);
            let unplaced = hidden_call.into_iter().chain(moving.map(|it| it.in_every_round));
            let high = unplaced.fold(high, f64::max);
            let measurement = Measurement {
                metric: Metric::worst(unit.clone()),
                basis: mean.basis,
                value,
                rerun_low: low,
                rerun_high: high,
                min: value,
                max: value,
                samples: extremes.calls,
                dropped: 0,
                silicon_ratio: mean.silicon_ratio,
            };
            row(measurement, Estimate { value, low, high, ..estimate })
        });
        Some([row(mean, estimate)].into_iter().chain(worst).collect())
    }

    /// Whether some samples of a round cost more than others in every round.
    fn positions_differ(&self, values: &[SampleValue]) -> bool {
        let share = if self.is_undisturbed() { TOLERANCE } else { INTERRUPT_SHARE };
        self.range_among(values)
            .is_some_and(|[cheapest, dearest]| dearest - cheapest > share * dearest.abs())
    }

    /// The costs of the cheapest and the dearest sample of a round, as far as they recur in each.
    pub(crate) fn range_of_positions(&self, point: &Point, unit: &Unit) -> Option<[f64; 2]> {
        self.range_among(&self.values(point, unit))
    }

    fn range_among(&self, values: &[SampleValue]) -> Option<[f64; 2]> {
        // Among 16 positions, noise alone makes one dear in a few rounds.
        let rounds = if self.is_undisturbed() { 1 } else { 2 * FEWEST_ROUNDS as usize };
        let calm = values.iter().filter(|it| it.disturbance.is_none());
        let positions = group(calm, |it| it.position).into_iter().filter(|it| it.1.len() >= rounds);
        let costs = positions.filter_map(|(_, all)| Sorted::new(all.iter().map(|it| it.value)));
        let ranges = costs.map(|it| [it.median(), it.least()]);
        ranges.reduce(|[cheapest, dearest], [low, high]| [cheapest.min(low), dearest.max(high)])
    }

    /// The extremes of the user's own code, where its calls were timed alone.
    fn extremes(&self, point: &Point, unit: &Unit, mean: Option<f64>) -> Option<Extremes> {
        if point.calls.is_none() {
            return Extremes::stated(&self.counts(point.samples.first()?, unit)?, unit);
        }
        if !self.is_undisturbed() {
            return Extremes::among_interrupts(&self.all_counts(timed_alone(point), unit), mean);
        }
        let (hit, clean) = self.hit_and_clean_calls(point, unit);
        Extremes::undisturbed(if clean.is_empty() { &hit } else { &clean })
    }

    /// The counts of the calls that were timed alone: in interrupted samples, and in the others.
    fn hit_and_clean_calls<'s>(
        &self,
        point: &'s Point,
        unit: &Unit,
    ) -> (Vec<UnitCounts<'s>>, Vec<UnitCounts<'s>>) {
        let all_counts = self.all_counts(timed_alone(point), unit);
        all_counts.into_iter().partition(|it| it.sample.is_interrupted())
    }

    /// The dearest interrupted call, if it may be a slow call that never fits between interrupts.
    fn hidden_call(&self, point: &Point, unit: &Unit) -> Option<f64> {
        point.calls?;
        let dearest = |unit| {
            let (hit, clean) = self.hit_and_clean_calls(point, unit);
            Some((Extremes::undisturbed(&hit)?.dearest, Extremes::undisturbed(&clean)?.dearest))
        };
        let (hit, clean) = dearest(&Unit::Instructions)?;
        Some(dearest(unit).filter(|_| hit - clean > BETWEEN_INTERRUPTS)?.0)
    }

    /// For each sample of `point`, why its first row leaves it out.
    fn drop_reasons(&self, point: &Point) -> Vec<Option<Disturbance>> {
        let Some(unit) = self.units(point).into_iter().next() else { return Vec::new() };
        let values = self.values_of(&point.samples, point, &unit);
        let (used, mut values) = (Series::new(&values).used_disturbances(), values.iter());
        let reason = |sample: &Sample| match self.all_counts([sample], &unit).is_empty() {
            true => lost_counts(sample).map(|(why, _)| why),
            false => values
                .next()
                .filter(|it| used[&it.position] != it.disturbance)
                .and_then(|it| it.disturbance),
        };
        point.samples.iter().map(reason).collect()
    }
}

/// The samples of `point` in which each call was timed alone.
fn timed_alone(point: &Point) -> &[Sample] {
    if point.call_samples.is_empty() { &point.samples } else { &point.call_samples }
}
