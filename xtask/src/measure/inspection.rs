//! The jobs that time nothing. They follow all timed rounds, and so can't change a timed figure.

use std::cell::LazyCell;

use crosscycle_protocol::tuning::{PROFILE_TIME, WARM_UP_CALLS};
use crosscycle_protocol::{Job, Observation};
use crosscycle_reports::meaning::Role;
use crosscycle_reports::run::{Cache, Status};
use crosscycle_runners::WorkerError;
use crosscycle_runners::reach::ReferenceGraph;

use super::footprint;
use super::mode::SamplingMode;
use super::profiles::{self, Locator};
use super::scheduled_point::{PointBuild, ScheduledPoint};
use super::sizing::Size;
use super::worker_pool::WorkerPool;
use crate::plan::{Profiling, SamplingOptions, SuiteImage};

const BEHIND_A_PROBE: &str = "there is no profile behind a probe, since halting the core would \
                              change its timing; the timing model records one: add --runner qemu";

const BEHIND_A_LAYER: &str = "a porting layer only times code, so there is no profile; the runners \
                              `local` and `ssh` sample one, and `qemu` models one";

/// One build of a point that was measured, and the size of its rounds.
type Measured<'p, 'a> = (&'p PointBuild<'a>, Size);

/// Finds out more about points that were timed. An error means that the runner is lost.
pub struct Inspector<'w, 'a> {
    pub workers: &'w mut WorkerPool<'a>,
    pub sampling: &'w SamplingOptions,
    pub mode: SamplingMode,
}

impl<'a> Inspector<'_, 'a> {
    /// Gives those of `points` that are in `image` their footprints, and their sampled profiles.
    pub fn inspect(
        &mut self,
        image: &SuiteImage,
        points: &[ScheduledPoint<'a>],
    ) -> anyhow::Result<()> {
        let builds = points.iter().flat_map(|point| {
            point.builds.iter().chain(&point.closed_builds).map(|build| (build, point.round.size))
        });
        let is_ok = |build: &PointBuild| build.record.edit(|point| point.status == Status::Ok);
        let measured: Vec<_> =
            builds.filter(|(build, _)| std::ptr::eq(build.image, image) && is_ok(build)).collect();
        if self.workers.only_time() {
            let first = measured.first().filter(|_| self.sampling.profile == Profiling::All);
            first.inspect(|(build, _)| build.record.session.warn(BEHIND_A_LAYER.to_owned()));
            return Ok(());
        }
        if image.own_code {
            self.find_footprints(image, &measured)?;
        }
        match (self.sampling.profile, self.mode, measured.first()) {
            (Profiling::All, SamplingMode::Shared, Some(_)) => self.sample(image, &measured)?,
            (Profiling::All, SamplingMode::BareMetal, Some((build, _))) => {
                build.record.session.warn(BEHIND_A_PROBE.to_owned());
            }
            _ => {}
        }
        Ok(())
    }

    fn find_footprints(
        &mut self,
        suite: &SuiteImage,
        all: &[Measured<'_, 'a>],
    ) -> anyhow::Result<()> {
        let graph = LazyCell::new(|| ReferenceGraph::new(suite.image.elf()));
        // Resident firmware is only watched, so it can't be asked for more.
        let is_ours = |build: &PointBuild| build.record.edit(|it| it.role() != Role::Firmware);
        // Nothing tells a point's own loop from the set-up around it.
        for &(build, size) in all.iter().filter(|(it, _)| is_ours(it) && !it.sizer.has_own_loop()) {
            let job = build.sizer.footprint_job(size);
            let observed = self.observe((build, size), job, "size and stack")?;
            let footprint = footprint::of(&observed, graph.as_ref());
            build.record.edit(|point| point.footprint = footprint);
        }
        Ok(())
    }

    fn sample(&mut self, suite: &SuiteImage, all: &[Measured<'_, 'a>]) -> anyhow::Result<()> {
        let mut locator = Locator::new(&suite.image);
        let (cold, has_source) = (self.sampling.cache == Cache::Cold, !self.sampling.no_source);
        for &(build, size) in all {
            let Some(cycles) = build.record.cycles() else { continue };
            let job = Job { cold, ..build.sizer.profile_job(size) };
            let observed = self.observe((build, size), job, "profile")?;
            let located = (&suite.image, &mut locator);
            let profile = profiles::sampled(&observed, cycles, located, has_source);
            build.record.edit(|point| point.profile = profile);
        }
        Ok(())
    }

    /// Runs `job`. A crash or a hang costs only `what` the job is for.
    fn observe(
        &mut self,
        (build, size): Measured<'_, 'a>,
        job: Job,
        what: &str,
    ) -> anyhow::Result<Vec<Observation>> {
        // A timed round may answer after each of its samples, and this job only at its end.
        let timeout = self.sampling.timeout * (size.samples + WARM_UP_CALLS) + PROFILE_TIME;
        let job = Job { point: build.number, ..job };
        match self.workers.run(build.image, &job, timeout, &mut |_, _| ())?.result {
            Ok(result) => {
                result.warnings.into_iter().for_each(|line| build.record.session.warn(line));
                Ok(result.observations)
            }
            Err(lost @ WorkerError::Lost(_)) => Err(lost.into()),
            Err(failure) => {
                let path = build.record.edit(|point| point.name.path());
                let line =
                    format!("{path} has no {what}, since the calls for that failed: {failure}");
                build.record.session.warn(line);
                Ok(Vec::new())
            }
        }
    }
}
