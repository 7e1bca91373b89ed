//! The measuring loop of one target: a round of every point that needs one, until none does.

use std::collections::{HashMap, HashSet, VecDeque};
use std::path::Path;
use std::rc::Rc;

use crosscycle_protocol::{Event, Job, Placement, Search, Settings};
use crosscycle_reports::run::{PointName, Status};
use crosscycle_reports::statistics::{self, SessionStats};
use crosscycle_runners::{Runner, WorkerError};
use indicatif::ProgressBar;

use super::budget::Budget;
use super::calm_window::CalmWindow;
use super::inspection::Inspector;
use super::mode::SamplingMode;
use super::own_loop::OwnLoop;
use super::point_record::PointRecord;
use super::profiles::{Locator, Recorded};
use super::run_record::SessionRecord;
use super::scheduled_point::{PointBuild, PointSettings, ScheduledPoint};
use super::size_history::SizeHistory;
use super::sizing::Sizer;
use super::worker_pool::{Clock, WorkerPool};
use super::{from_protocol, hang};
use crate::plan::{SamplingOptions, SuiteImage};

/// Points in one write, where a round trip is slow.
const SLOW_LINK_BATCH: usize = 12;

/// Steps of the progress bar for each point.
const PROGRESS_STEPS: f64 = 100.0;

/// One session, and its images.
pub struct SessionImages<'a> {
    pub record: SessionRecord<'a>,
    pub images: Vec<SuiteImage>,
}

/// How one target is measured.
pub struct TargetOptions<'a> {
    pub sampling: &'a SamplingOptions,
    /// What the target's entry tells a worker.
    pub worker_settings: &'a Settings,
    pub events: &'a [(String, Event)],
    /// A gate will compare the sessions.
    pub is_gated: bool,
    /// Marks sessions whose rounds pair up. No other target or run has the same.
    pub interleaving: String,
    /// Where runs keep their [`CalmWindow`].
    pub calm_folder: &'a Path,
    pub clock: Clock<'a>,
    pub bar: ProgressBar,
}

/// Measures the images of `sessions`. What befalls one point or image is recorded there; an error
/// means that the runner can do no more.
pub fn measure(
    runner: &mut dyn Runner,
    sessions: &[SessionImages],
    options: &TargetOptions,
) -> anyhow::Result<()> {
    let mode = SamplingMode::of(&runner.environment());
    let SamplingOptions { cores, dense, cache, .. } = *options.sampling;
    let emulated = mode.is_emulated();
    let worker_settings = Settings { emulated, cores, dense, ..options.worker_settings.clone() };
    let mut scheduler = Scheduler {
        workers: WorkerPool::new(runner, worker_settings, options.clock),
        settings: PointSettings { mode, cache, events: options.events },
        sessions,
        options,
        calm_window: None,
        core: None,
        history: SizeHistory::default(),
        listed: HashSet::new(),
    };
    let images = sessions.iter().flat_map(|it| it.images.iter().map(|image| (it.record, image)));
    let images: Vec<_> = images.collect();
    if mode != SamplingMode::Shared {
        return scheduler.measure_one_by_one(&images);
    }
    // Noise comes and goes, so all points take turns for the whole run, and so do their builds.
    for session in sessions.iter().filter(|_| sessions.len() > 1) {
        session.record.edit(|it| it.interleaving = Some(options.interleaving.clone()));
    }
    let mut points = scheduler.list_points(&images)?;
    scheduler.measure_together(&images, &mut points)
}

/// An image, and the session that its points belong to.
type SessionImage<'a> = (SessionRecord<'a>, &'a SuiteImage);

struct Scheduler<'a> {
    workers: WorkerPool<'a>,
    settings: PointSettings<'a>,
    sessions: &'a [SessionImages<'a>],
    options: &'a TargetOptions<'a>,
    /// Present on a core with SMT.
    calm_window: Option<CalmWindow>,
    /// Where the latest calibrated sample was taken. The next job begins there.
    core: Option<u16>,
    history: SizeHistory,
    /// The points so far, each with the place of its session.
    listed: HashSet<(Option<usize>, PointName)>,
}

impl<'a> Scheduler<'a> {
    fn measure_one_by_one(&mut self, images: &[SessionImage<'a>]) -> anyhow::Result<()> {
        let mut own_loops = Vec::new();
        for image in images.chunks(1) {
            let mut points = self.list_points(image)?;
            self.measure_together(image, &mut points)?;
            points.retain(|point| point.builds.iter().any(|build| build.sizer.has_own_loop()));
            own_loops.push((image, points));
        }
        // A loop that a later build had to run for longer is measured again, for as long.
        loop {
            let mut is_done = true;
            for (image, points) in &mut own_loops {
                let behind = points.extract_if(.., |point| point.begin_again(&self.history));
                let mut behind: Vec<_> = behind.collect();
                if !behind.is_empty() {
                    self.measure_together(image, &mut behind)?;
                    points.append(&mut behind);
                    is_done = false;
                }
            }
            if is_done {
                return Ok(());
            }
        }
    }

    fn measure_together(
        &mut self,
        images: &[SessionImage<'a>],
        points: &mut [ScheduledPoint<'a>],
    ) -> anyhow::Result<()> {
        let builds = points.iter().map(|point| point.builds.len()).sum();
        let budget = Budget::new(self.settings.mode, builds, self.options.is_gated);
        // The user's points may be slow, and one must not hold back the results of those before it.
        let is_batched = self.settings.mode == SamplingMode::BareMetal
            && images.iter().all(|(_, image)| !image.own_code);
        let needs_round = |point: &ScheduledPoint| point.progress(&budget) < 1.0;
        self.options.bar.set_length((points.len() as f64 * PROGRESS_STEPS) as u64);
        self.options.bar.set_position(0);

        self.review(points, &budget);
        while points.iter().any(needs_round) {
            // A review reads every sample, so several rounds pass between two: one for each place of
            // the stack.
            for _ in 0..Placement::PLACES {
                let mut due: Vec<_> = points.iter_mut().filter(|it| needs_round(it)).collect();
                for batch in due.chunks_mut(if is_batched { SLOW_LINK_BATCH } else { 1 }) {
                    self.run_turn(batch, &budget)?;
                }
                if self.settings.mode == SamplingMode::Shared {
                    self.workers.stop_old_workers();
                }
            }
            self.review(points, &budget);
        }
        points.iter().for_each(ScheduledPoint::conclude_own_loops);
        let (sampling, mode) = (self.options.sampling, self.settings.mode);
        let mut inspector = Inspector { workers: &mut self.workers, sampling, mode };
        images.iter().try_for_each(|(_, image)| inspector.inspect(image, points))?;
        self.workers.stop_all();
        if let (SamplingMode::Modelled, [(_, suite)]) = (self.settings.mode, images)
            && suite.image.is_profiled()
        {
            let mut locator = Locator::new(&suite.image);
            for build in points.iter().flat_map(|point| &point.builds) {
                build.save_profile(&mut locator, !self.options.sampling.no_source);
            }
        }
        for point in points {
            for PointBuild { record, sizer, .. } in &point.builds {
                let build = record.session.read(|session| session.build.clone());
                self.history.add(&point.path, build, sizer.sizes());
            }
        }
        if let Some(calm_window) = &self.calm_window {
            calm_window.remember();
            calm_window.warning().into_iter().for_each(|line| self.sessions[0].record.warn(line));
        }
        Ok(())
    }

    /// Starts a worker for each image, and gathers the points that are wanted.
    fn list_points(
        &mut self,
        images: &[SessionImage<'a>],
    ) -> anyhow::Result<Vec<ScheduledPoint<'a>>> {
        let SamplingOptions { filters, cache, calls, .. } = self.options.sampling;
        let PointSettings { mode, events, .. } = self.settings;
        let (mut points, mut places) = (Vec::new(), HashMap::<PointName, usize>::new());
        for &(session, image) in images {
            let info = match self.workers.start(image) {
                Ok(info) => info,
                Err(error) => match error.downcast_ref() {
                    // One image that dies as it starts spares the others.
                    Some(WorkerError::Crashed(_) | WorkerError::TimedOut(_)) => {
                        session.fail(format!("{}: {error:#}", image.suite));
                        continue;
                    }
                    _ => return Err(error),
                },
            };
            session.record_worker(&info);
            if !events.is_empty() && !mode.is_emulated() && info.description.event_slots == 0 {
                session.warn(
                    "--event needs a PMU, and none can be read here; `doctor` says why".into(),
                );
            }
            if let (None, SamplingMode::Shared, Some(smt)) =
                (&self.calm_window, mode, info.description.smt)
            {
                self.calm_window = Some(CalmWindow::recall(smt, self.options.calm_folder));
            }
            let description = Rc::new(info.description.clone());
            let place = self.sessions.iter().position(|it| it.record == session);
            for (number, described, mut point) in from_protocol::points(&image.suite, &info, *cache)
            {
                if described.registered.is_some() {
                    let is_taken = |name: &PointName| self.listed.contains(&(place, name.clone()));
                    from_protocol::make_distinct(&mut point.name, is_taken);
                    self.listed.insert((place, point.name.clone()));
                }
                let (name, path) = (point.name.clone(), point.name.path());
                if !filters.is_empty() && !filters.iter().any(|filter| filter.takes(&path)) {
                    continue;
                }
                let mut sizer = Sizer::new(mode, described, image.own_code, *calls);
                let followed = session.read(|it| self.history.to_follow(&path, &it.build));
                followed.inspect(|sizes| sizer.follow(sizes));
                let build = PointBuild {
                    image,
                    description: Rc::clone(&description),
                    number,
                    sizer,
                    record: PointRecord::add(session, point),
                    is_closed: false,
                    can_list_calls: true,
                    recorded: Recorded::default(),
                    own_loop: OwnLoop::default(),
                };
                match *places.entry(name).or_insert(points.len()) {
                    place if place == points.len() => points.push(ScheduledPoint::new(path, build)),
                    place => points[place].builds.push(build),
                }
            }
        }
        Ok(points)
    }

    /// Works out which points are settled, just as their rows will be. One that seemed settled needs
    /// more rounds once a calmer moment shows that its core was shared.
    fn review(&mut self, points: &mut [ScheduledPoint], budget: &Budget) {
        if self.settings.mode != SamplingMode::Shared {
            return;
        }
        let records = || self.sessions.iter().map(|session| session.record);
        if let Some(calm_window) = &mut self.calm_window {
            calm_window.observe(
                records().filter_map(|it| it.read(statistics::best_window)).reduce(f32::min),
            );
            records().for_each(|record| record.edit(|it| it.calm_window = calm_window.limit()));
        }
        points.iter_mut().for_each(|point| point.is_settled = true);
        for record in records() {
            record.read(|session| {
                let stats = SessionStats::new(session);
                for point in &mut *points {
                    let builds = point.builds.iter().filter(|build| build.record.session == record);
                    let mut known =
                        builds.map(|build| stats.convergence(build.record.main(session)));
                    point.is_settled &= known.all(|it| it.is_some_and(|it| budget.is_settled(it)));
                }
            });
        }
    }

    /// Gives each of `batch` a round, or several where that spares a costly set-up.
    fn run_turn(
        &mut self,
        batch: &mut [&mut ScheduledPoint<'a>],
        budget: &Budget,
    ) -> anyhow::Result<()> {
        let spent_before = batch[0].spent;
        self.run_round(batch, budget)?;
        let [point] = batch else { return Ok(()) };
        while point.progress(budget) < 1.0 && point.keeps_its_turn(point.spent - spent_before) {
            self.run_round(&mut [point], budget)?;
        }
        self.end_own_loops(point)
    }

    /// Gives each of `batch` one round. Several points at once must be of one image.
    fn run_round(
        &mut self,
        batch: &mut [&mut ScheduledPoint<'a>],
        budget: &Budget,
    ) -> anyhow::Result<()> {
        let steps = |batch: &[&mut ScheduledPoint]| -> u64 {
            batch.iter().map(|point| (point.progress(budget) * PROGRESS_STEPS) as u64).sum()
        };
        let steps_before = steps(batch);
        let mut unfinished: Vec<_> = batch.iter_mut().collect();
        while let Some(first) = unfinished.first() {
            self.options.bar.set_message(first.path.clone());
            if unfinished.len() > 1 {
                let jobs = unfinished.iter().flat_map(|point| {
                    point.builds.iter().flat_map(|build| build.jobs(point.round, self.settings))
                });
                let jobs = jobs.map(|planned| planned.job).collect();
                self.workers.send_ahead(first.builds[0].image, jobs)?;
            }
            for point in std::mem::take(&mut unfinished) {
                self.run_jobs(point, budget)?;
                // One build's teardown may have removed what another's loop needs.
                if point.builds.iter().any(|build| !build.own_loop.is_waiting) {
                    self.end_own_loops(point)?;
                }
                unfinished.extend((!point.end_round()).then_some(point));
            }
        }
        self.options.bar.inc(steps(batch).saturating_sub(steps_before));
        Ok(())
    }

    /// Runs the jobs of the round that `point` is in.
    fn run_jobs(&mut self, point: &mut ScheduledPoint<'a>, budget: &Budget) -> anyhow::Result<()> {
        let timeout = self.options.sampling.timeout;
        let microseconds = budget.search_time().min(timeout / 4).as_micros() as u32;
        let window = self.calm_window.as_ref().and_then(CalmWindow::limit);
        let mut search = window.map(|window| Search { window, microseconds, may_move: true });
        let builds = point.builds.len() as u32;
        // An emulator's counts must not depend on how long anything took.
        let stays = self.settings.mode.is_emulated() || point.has_costly_set_up();
        let mut on_progress = hang::display(&self.options.bar, &point.path);
        for build in &mut point.builds {
            let timeout = timeout * build.sizer.longest_silence(point.round.size);
            let mut jobs = VecDeque::from(build.jobs(point.round, self.settings));
            while let Some(mut planned) = jobs.pop_front() {
                planned.job.placement =
                    Placement { core: self.core, search, ..planned.job.placement };
                planned.job.stays = stays;
                // The round's other jobs follow on the same core, so that they meet the same noise.
                search = search.map(|search| Search { may_move: false, ..search });
                let finished =
                    self.workers.run(build.image, &planned.job, timeout, &mut on_progress)?;
                let exempt = finished.result.as_ref().map(|it| it.own_loop.costly_parts());
                point.spent += finished.took.saturating_sub(exempt.unwrap_or_default()) / builds;
                let result = match finished.result {
                    Ok(result) => result,
                    Err(error) => {
                        self.record_failure(build, error, point.round.number)?;
                        break;
                    }
                };
                if self.settings.mode == SamplingMode::Shared
                    && let Some(halves) = planned.split_if_refused(&result)
                {
                    halves.into_iter().rev().for_each(|half| jobs.push_front(half));
                    continue;
                }
                let calibrated =
                    result.samples.iter().rfind(|it| it.calibration.is_some() && !it.per_core);
                self.core = calibrated.map(|sample| sample.core).or(self.core);
                build.take_result(
                    (&planned, point.round),
                    (finished.worker, result),
                    self.settings,
                );
            }
        }
        Ok(())
    }

    /// Lets the processes that wait in the loop of `point` run on, to their checks and teardown.
    fn end_own_loops(&mut self, point: &mut ScheduledPoint<'a>) -> anyhow::Result<()> {
        for build in point.builds.iter_mut().chain(&mut point.closed_builds) {
            if !build.own_loop.is_waiting {
                continue;
            }
            let job = Job { point: build.number, ..build.sizer.finishing_job(point.round.size) };
            let timeout = self.options.sampling.timeout;
            match self.workers.run(build.image, &job, timeout, &mut |_, _| ())?.result {
                Ok(result) => build.take_ending(result),
                Err(error) => self.record_failure(build, error, point.round.number)?,
            }
        }
        point.closed_builds.extend(point.builds.extract_if(.., |build| build.is_closed));
        Ok(())
    }

    /// A crash or a hang costs the point that was running. A lost board ends the target's run too.
    fn record_failure(
        &self,
        build: &mut PointBuild,
        error: WorkerError,
        rounds: u32,
    ) -> anyhow::Result<()> {
        (build.is_closed, build.own_loop.is_waiting) = (true, false);
        match &error {
            WorkerError::Crashed(how) => build.record.close(Status::Crashed, how),
            WorkerError::TimedOut(place) => {
                let limit = humantime::format_duration(self.options.sampling.timeout);
                let note = format!("not done after {limit} (--timeout): {place}");
                build.record.close(Status::Timeout, &note);
            }
            WorkerError::Lost(how) => {
                // Samples of earlier rounds are sound, whatever became of the board.
                if rounds == 0 {
                    build.record.close(Status::Crashed, how);
                }
                return Err(error.into());
            }
        }
        Ok(())
    }
}
