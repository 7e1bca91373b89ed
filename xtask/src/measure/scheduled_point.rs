//! One point in all the builds that have it: its jobs, and what their results make of it.

use std::collections::BTreeMap;
use std::rc::Rc;
use std::time::Duration;

use crosscycle_protocol::tuning::{
    CALIBRATION_PASSES, COSTLY_SET_UP, FEWEST_ROUNDS, MOST_INTERRUPTED_ROUNDS, ROUNDS_OVER_SET_UP,
};
use crosscycle_protocol::{Description, Event, Job, MAX_EVENTS, Outcome, Placement, Subject};
use crosscycle_reports::run::{Cache, Point, Sample, Status};

use super::budget::Budget;
use super::from_protocol::NOT_REACHED;
use super::mode::SamplingMode;
use super::own_loop::OwnLoop;
use super::point_record::PointRecord;
use super::profiles::{Locator, Recorded};
use super::size_history::SizeHistory;
use super::sizing::{Size, Sizer};
use super::worker::JobResult;
use super::{from_model, from_protocol, throughput};
use crate::plan::SuiteImage;

/// What all points of a target have in common.
#[derive(Clone, Copy)]
pub struct PointSettings<'a> {
    pub mode: SamplingMode,
    pub cache: Cache,
    /// The events of `--event`, with their names.
    pub events: &'a [(String, Event)],
}

/// A point, whose builds make the same calls back to back in each round.
pub struct ScheduledPoint<'a> {
    pub path: String,
    /// Those that are still being measured. The order changes in each round.
    pub builds: Vec<PointBuild<'a>>,
    pub closed_builds: Vec<PointBuild<'a>>,
    pub round: Round,
    /// The time that it has taken, divided among its builds.
    pub spent: Duration,
    pub is_settled: bool,
    /// Some of its calls have met an interrupt in every round so far.
    is_interrupted: bool,
}

/// The round that a point is in.
#[derive(Clone, Copy)]
pub struct Round {
    /// From 0. Round 0 is repeated until its size suits the cost of a call.
    pub number: u32,
    pub size: Size,
}

/// The point in one image.
pub struct PointBuild<'a> {
    pub image: &'a SuiteImage,
    pub description: Rc<Description>,
    /// The worker's number for the point.
    pub number: u32,
    pub sizer: Sizer,
    pub record: PointRecord<'a>,
    /// It failed, was skipped or measures nothing, so another job would add nothing.
    pub is_closed: bool,
    /// False once it has shown that it can't time single calls, as with threads.
    pub can_list_calls: bool,
    /// What the timing model recorded of its latest job.
    pub recorded: Recorded,
    pub own_loop: OwnLoop,
}

/// A job, and what its samples are for.
pub struct PlannedJob<'a> {
    pub job: Job,
    events: &'a [(String, Event)],
    /// It looks for the cheapest and the dearest call, and has no part in the mean.
    is_for_single_calls: bool,
}

impl PlannedJob<'_> {
    /// Two jobs with half of the events each, if this one has several and `result` is a refusal.
    /// Some events fit only certain counters, which a kernel shows by refusing the whole group.
    pub fn split_if_refused(&self, result: &JobResult) -> Option<[Self; 2]> {
        let is_refused = matches!(result.outcome, Outcome::Skipped(_)) && result.samples.is_empty();
        let halves: [_; 2] = self.events.split_at(self.events.len() / 2).into();
        (is_refused && self.events.len() > 1).then(|| {
            halves.map(|events| {
                let numbers = events.iter().map(|&(_, event)| event).collect();
                Self { job: Job { events: numbers, ..self.job.clone() }, events, ..*self }
            })
        })
    }
}

impl<'a> ScheduledPoint<'a> {
    pub fn new(path: String, build: PointBuild<'a>) -> Self {
        let round = Round { number: 0, size: build.sizer.first_size() };
        let (builds, closed_builds) = (vec![build], Vec::new());
        let (spent, is_settled, is_interrupted) = (Duration::ZERO, false, false);
        Self { path, builds, closed_builds, round, spent, is_settled, is_interrupted }
    }

    /// Discards its figures if another build ran the same loop for longer, so as to follow that one.
    /// False if they stand.
    pub fn begin_again(&mut self, history: &SizeHistory) -> bool {
        let [build] = &mut self.builds[..] else { return false };
        let name = build.record.session.read(|session| session.build.clone());
        let longer = history.continuation(&self.path, &name, build.sizer.sizes());
        // It may have followed that one already, and been too slow for it.
        let Some(longer) = longer.filter(|sizes| !build.sizer.has_followed(sizes)) else {
            return false;
        };
        build.sizer.begin_again(longer);
        build.record.clear();
        build.own_loop = OwnLoop::default();
        *self = Self::new(self.path.clone(), self.builds.remove(0));
        true
    }

    /// How far it has come, from 0 to 1.
    pub fn progress(&self, budget: &Budget) -> f64 {
        match self.builds.is_empty() {
            true => 1.0,
            false => {
                let retakes = if self.is_interrupted { MOST_INTERRUPTED_ROUNDS } else { 1 };
                let of_retakes = f64::from(self.round.number) / f64::from(retakes);
                budget.progress(self.round.number, self.spent, self.is_settled).min(of_retakes)
            }
        }
    }

    /// Whether its own loop is to wait between rounds, in all builds.
    pub fn has_costly_set_up(&self) -> bool {
        self.builds.iter().any(|build| build.own_loop.overhead() > COSTLY_SET_UP)
    }

    /// Whether its processes wait, and have not made up for their set-up by rounds that `took` so long.
    pub fn keeps_its_turn(&self, took: Duration) -> bool {
        let mut loops = self.builds.iter().map(|build| &build.own_loop);
        loops.any(|it| it.is_waiting && took < it.overhead() * ROUNDS_OVER_SET_UP)
    }

    /// Gives its rows the unit that its own loop reported, and says if a part of that was not timed.
    pub fn conclude_own_loops(&self) {
        for build in &self.builds {
            build.record.edit(|point| {
                throughput::apply(point, &build.own_loop.throughputs);
                point.calls_before = point.calls.and(build.sizer.calls_before());
                if let Some(length) = build.sizer.partly_timed_loop(self.round.size) {
                    let joint = if point.note.is_empty() { "" } else { "; " };
                    point.note += &format!(
                        "{joint}a round timed {} of its {length} iterations; --calls times more",
                        self.round.size.timed_calls()
                    );
                }
            });
        }
    }

    /// Ends a round. False if its samples were too short, so that it must be repeated.
    pub fn end_round(&mut self) -> bool {
        self.closed_builds.extend(self.builds.extract_if(.., |build| build.is_closed));
        let wanted = self.builds.iter().map(|build| build.sizer.wanted_size());
        let Some(wanted) = wanted.min_by_key(|size| size.all_calls()) else { return true };
        if self.round.number == 0 && wanted.all_calls() > self.round.size.all_calls() {
            self.round.size = wanted;
            self.builds.iter().for_each(|build| build.record.close(Status::Skipped, NOT_REACHED));
            return false;
        }
        self.round.number += 1;
        self.is_interrupted =
            self.builds.iter().any(|build| build.record.edit(|point| lacks_a_clean_sample(point)));
        // Going first or last must favour no build.
        self.builds.rotate_left(1);
        true
    }
}

/// Whether an interrupt hit every sample of some calls. Those of the user's code differ by their
/// place in a round, and all others are alike.
fn lacks_a_clean_sample(point: &Point) -> bool {
    let rounds = point.samples.chunk_by(|one, next| one.round == next.round);
    let mut is_clean = BTreeMap::new();
    for (index, sample) in rounds.flat_map(|round| round.iter().enumerate()) {
        *is_clean.entry(point.calls.map(|_| index)).or_insert(false) |= !sample.is_interrupted();
    }
    is_clean.values().any(|is_clean| !is_clean)
}

impl PointBuild<'_> {
    /// The jobs of `round`. More events than counters means more jobs, never scaling.
    pub fn jobs<'c>(&self, round: Round, settings: PointSettings<'c>) -> Vec<PlannedJob<'c>> {
        let slots = usize::from(self.description.event_slots).min(MAX_EVENTS);
        let counts_events =
            slots > 0 && !settings.events.is_empty() && !settings.mode.is_emulated();
        let passes =
            if counts_events { settings.events.chunks(slots).collect() } else { vec![&[][..]] };
        let calibrates = !settings.mode.is_emulated() && self.description.needs_calibration;
        let is_being_sized =
            round.number == 0 && (self.image.own_code || !settings.mode.is_emulated());
        let plan = |job: Job, events: &'c [(String, Event)], is_for_single_calls| {
            let job = Job {
                point: self.number,
                cold: settings.cache == Cache::Cold,
                times_preparation: is_being_sized,
                calibration_passes: if calibrates { CALIBRATION_PASSES } else { 0 },
                events: events.iter().map(|&(_, event)| event).collect(),
                placement: Placement { turn: round.number, ..Placement::default() },
                ..job
            };
            PlannedJob { job, events, is_for_single_calls }
        };
        let usual =
            passes.into_iter().map(|events| plan(self.sizer.job(round.size), events, false));
        // Round 0 may be repeated with another size, so it gets no such job.
        let wants_single_calls = (1..=FEWEST_ROUNDS).contains(&round.number) && self.can_list_calls;
        let single_calls = self.sizer.single_calls_job(round.size).filter(|_| wants_single_calls);
        usual.chain(single_calls.map(|job| plan(job, &[], true))).collect()
    }

    /// Gives the point the profile that the timing model recorded, if it did.
    pub fn save_profile(&self, locator: &mut Locator, has_source: bool) {
        let samples = self.record.edit(|point| point.samples.clone());
        if let Some(profile) = self.recorded.profile(&samples, locator, has_source) {
            self.record.edit(|point| point.profile = Some(profile));
        }
    }

    /// Records the `result` of the job that let its own loop end.
    pub fn take_ending(&mut self, result: JobResult) {
        self.own_loop.observe(result.own_loop);
        let Outcome::Done { note, .. } = &result.outcome else {
            self.is_closed = true;
            return self.record.conclude(&result.outcome, &result.facts, None);
        };
        self.record.edit(|point| {
            point.facts.extend(result.facts);
            let earlier =
                point.note.split("; ").filter(|it| !note.split("; ").any(|new| new == *it));
            let remarks = [note.as_str()].into_iter().chain(earlier).filter(|it| !it.is_empty());
            point.note = remarks.collect::<Vec<_>>().join("; ");
        });
    }

    /// Records the `result` of `planned`, which the worker with the number `worker` gave.
    pub fn take_result(
        &mut self,
        (planned, round): (&PlannedJob, Round),
        (worker, result): (u32, JobResult),
        settings: PointSettings,
    ) {
        if self.is_closed {
            return;
        }
        self.own_loop.observe(result.own_loop);
        self.sizer.observe(round.size, &result, &self.description);
        let (mut has_counts, mut calls) = (false, 0);
        self.recorded = Recorded::default();
        for (raw, timing) in result.samples.iter().zip(result.timings) {
            let translated =
                from_protocol::sample(raw, &planned.job, planned.events, settings.mode);
            let mut sample = Sample { worker, round: round.number, ..translated };
            if let Some(timing) = timing {
                from_model::record(&mut sample, &timing, settings.events, planned.job.lists_calls);
                let is_timed = raw.subject == Subject::Calls;
                timing.recording.into_iter().for_each(|it| self.recorded.add(it, is_timed));
            }
            if sample.counts.is_empty() && sample.modelled.is_none() {
                continue;
            }
            has_counts |= raw.subject == Subject::Calls;
            match raw.subject {
                Subject::Preparation | Subject::WholeIterations => {}
                Subject::FirstCall { .. } if round.number >= FEWEST_ROUNDS => {}
                Subject::FirstCall { .. } => self.record.edit(|it| it.first_calls.push(sample)),
                Subject::Calls if planned.is_for_single_calls => {
                    let listed = Some(sample).filter(|sample| !sample.calls.is_empty());
                    self.can_list_calls = listed.is_some();
                    self.record.edit(|point| point.call_samples.extend(listed));
                }
                Subject::Calls if raw.per_core => self.record.add_core_sample(sample),
                Subject::Calls => {
                    calls += sample.iterations;
                    self.record.edit(|point| point.samples.push(sample));
                }
            }
        }
        result.warnings.into_iter().for_each(|line| self.record.session.warn(line));
        let is_done = matches!(result.outcome, Outcome::Done { .. });
        if !(planned.is_for_single_calls && is_done) {
            // Code that times its own sections makes one call for each sample, whatever is asked,
            // and a point's own loop may run on to the end of its batch.
            let asked = round.size.timed_calls();
            let are_in_a_row = self.image.own_code
                && (calls == asked || (self.sizer.has_own_loop() && calls > asked));
            self.record.conclude(&result.outcome, &result.facts, are_in_a_row.then_some(calls));
        }
        self.is_closed = !is_done || !has_counts;
    }
}
