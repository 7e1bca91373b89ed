//! The conversation with one worker.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use anyhow::{Context, bail};
use crosscycle_protocol::{
    Description, Job, Observation, Outcome, Point, Reply, Request, Sample, Settings, Subject,
};
use crosscycle_reports::run::Facts;
use crosscycle_runners::plugin::Timing;
use crosscycle_runners::{Image, Runner, Worker, WorkerError};

use super::hang::{self, OnProgress};
use super::own_loop::LoopReport;
use crate::usage::UsageError;

/// How long a worker may take to describe itself, whatever the limit for a point.
const DESCRIBE_TIMEOUT: Duration = Duration::from_secs(30);

/// The most replies to one request. A job of 64 samples on 1,024 cores stays below it.
const MAX_REPLIES: usize = 100_000;

/// What a worker says of itself.
#[derive(Default)]
pub struct WorkerInfo {
    pub description: Description,
    pub points: Vec<Point>,
    /// The whole name of each point that was registered at run time, by its number.
    pub registered_names: HashMap<u32, String>,
    pub facts: Facts,
    pub warnings: Vec<String>,
}

/// What a worker says in answer to one job.
pub struct JobResult {
    pub samples: Vec<Sample>,
    /// What a timing model made of each sample.
    pub timings: Vec<Option<Timing>>,
    pub facts: Facts,
    pub warnings: Vec<String>,
    pub observations: Vec<Observation>,
    pub outcome: Outcome,
    pub own_loop: LoopReport,
}

impl JobResult {
    /// The samples of the timed calls, each with what a timing model made of it.
    pub fn timed(&self) -> impl Iterator<Item = (&Sample, Option<&Timing>)> {
        let all = self.samples.iter().zip(self.timings.iter().map(Option::as_ref));
        all.filter(|(sample, _)| sample.subject == Subject::Calls)
    }
}

/// A worker that has described itself.
pub struct RunningWorker {
    worker: Box<dyn Worker>,
    /// Jobs that were sent and are not answered yet.
    queued: usize,
}

impl RunningWorker {
    pub fn start(
        runner: &mut dyn Runner,
        image: &Image,
        settings: &Settings,
    ) -> anyhow::Result<(Self, WorkerInfo)> {
        const FAILED: &str = "the image did not start";
        let mut worker = runner.start(image)?;
        worker.send(&[Request::Describe(settings.clone())]).context(FAILED)?;
        let deadline = Instant::now() + DESCRIBE_TIMEOUT;
        let (mut info, mut name) = (WorkerInfo::default(), String::new());
        for _ in 0..MAX_REPLIES {
            match worker.receive(deadline).context(FAILED)? {
                Reply::Fact { key, value } => {
                    info.facts.insert(key.to_string(), value.to_string());
                }
                Reply::Warning(line) => info.warnings.push(line.to_string()),
                Reply::NamePart(part) => name += &part,
                Reply::Point(point) => {
                    let name = std::mem::take(&mut name) + &point.benchmark;
                    info.registered_names.extend(point.registered.map(|number| (number, name)));
                    info.points.push(point);
                }
                Reply::Described(description) => {
                    return Ok((Self { worker, queued: 0 }, WorkerInfo { description, ..info }));
                }
                Reply::Refused(why) => bail!(UsageError(why.to_string())),
                other => bail!("{FAILED}: it answered {other:?}"),
            }
        }
        bail!("the suite has over {MAX_REPLIES} points, which is the limit; split it")
    }

    /// Sends `jobs` in one write. They must be the next that are given to [`run`](Self::run).
    pub fn send_ahead(&mut self, jobs: Vec<Job>) -> Result<(), WorkerError> {
        let requests: Vec<_> = jobs.into_iter().map(Request::Measure).collect();
        self.worker.send(&requests).inspect(|()| self.queued += requests.len())
    }

    /// Runs `job`, which counts as hung once the worker has been silent for `timeout`.
    pub fn run(&mut self, job: &Job, timeout: Duration) -> Result<JobResult, WorkerError> {
        self.run_watched(job, timeout, &mut |_, _| ())
    }

    /// The same, with word of a long call under a timing model.
    pub fn run_watched(
        &mut self,
        job: &Job,
        timeout: Duration,
        on_progress: OnProgress,
    ) -> Result<JobResult, WorkerError> {
        if self.queued == 0 {
            self.send_ahead(vec![job.clone()])?;
        }
        self.queued -= 1;
        let (mut samples, mut timings) = (Vec::new(), Vec::new());
        let (mut facts, mut warnings, mut observations) = (Facts::new(), Vec::new(), Vec::new());
        let mut own_loop = LoopReport::default();
        for _ in 0..MAX_REPLIES {
            let reply = hang::receive(&mut *self.worker, timeout, on_progress);
            match reply.map_err(|error| after_warning(error, warnings.last()))? {
                Reply::Started(_) if samples.is_empty() => {}
                Reply::Sample(sample) => {
                    samples.push(sample);
                    timings.push(self.worker.take_timing());
                }
                Reply::Fact { key, value } => {
                    facts.insert(key.to_string(), value.to_string());
                }
                Reply::Warning(line) => warnings.push(line.to_string()),
                Reply::Observed(observation) => observations.push(observation),
                Reply::Throughput(reported) => own_loop.throughput = Some(reported),
                Reply::Waiting { set_up_ns } => {
                    own_loop.kept_set_up = Some(Duration::from_nanos(set_up_ns))
                }
                Reply::TornDown { teardown_ns } => {
                    own_loop.teardown = Some(Duration::from_nanos(teardown_ns))
                }
                Reply::Finished(outcome) => {
                    return Ok(JobResult {
                        samples,
                        timings,
                        facts,
                        warnings,
                        observations,
                        outcome,
                        own_loop,
                    });
                }
                other => {
                    let how = format!("the image answered out of turn: {other:?}");
                    return Err(WorkerError::Crashed(how));
                }
            }
        }
        Err(WorkerError::Crashed(format!("the image sent over {MAX_REPLIES} replies to one job")))
    }
}

/// A crash often follows from what the job was last warned of, such as a file that is missing.
fn after_warning(error: WorkerError, warning: Option<&String>) -> WorkerError {
    match (error, warning) {
        (WorkerError::Crashed(how), Some(warning)) => {
            WorkerError::Crashed(format!("{how}; before that, {warning}"))
        }
        (error, _) => error,
    }
}
