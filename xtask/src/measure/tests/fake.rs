//! A runner whose workers cost no real time: they add what each job would take to a clock.

use std::cell::{Cell, RefCell};
use std::collections::VecDeque;
use std::rc::Rc;
use std::time::{Duration, Instant};

use crosscycle_protocol::{
    Calibration, Counter, Counts, Description, Job, Outcome, Point, Reply, Request, Sample, Scope,
    Smt, Subject, Task, clipped,
};
use crosscycle_runners::{Environment, Image, Runner, Worker, WorkerError};

/// The harness's own cycles in each call.
const HARNESS: u32 = 10;

/// The window loop's cycles in one pass, alone and beside a sibling thread.
const WINDOW: [u32; 2] = [64, 90];

/// What a fake point does.
#[derive(Clone, Copy)]
pub enum Code {
    /// The cycles of each call, by its number from 0.
    Costs(fn(u32) -> u32),
    /// Like a call of 100 cycles after a preparation of this many.
    Prepared(u32),
    /// Costs more in every other round, so that its interval is never tight.
    Unsteady,
    /// Its events all need the same counter, so the kernel takes only one at a time.
    OneEventFits,
    Crashes,
    Hangs,
    LosesTheBoard,
}

/// A chip at 1 GHz, whose instructions take two cycles each.
#[derive(Default)]
pub struct Chip {
    pub environment: Environment,
    pub smt: Option<Smt>,
    /// The points of each image, in the order in which images are first started.
    pub images: Vec<Vec<Code>>,
    /// Until this time a sibling thread shares the core, and makes code take half as long again.
    pub crowded_until: Duration,
    pub now: Cell<Duration>,
    /// Each job that ran, with the number of its image.
    pub jobs: RefCell<Vec<(usize, Job)>>,
    /// The jobs in each write to a worker.
    pub writes: RefCell<Vec<usize>>,
    pub starts: Cell<usize>,
    pub alive: Rc<()>,
    pub most_alive: Cell<usize>,
}

pub struct FakeRunner {
    chip: Rc<Chip>,
    /// The address of each image that has been started.
    seen: Vec<*const Image>,
}

struct FakeWorker {
    chip: Rc<Chip>,
    image: usize,
    own_code: bool,
    requests: VecDeque<Request>,
    replies: VecDeque<Reply>,
    _alive: Rc<()>,
}

impl FakeRunner {
    pub fn new(chip: &Rc<Chip>) -> Self {
        Self { chip: Rc::clone(chip), seen: Vec::new() }
    }
}

impl Runner for FakeRunner {
    fn environment(&self) -> Environment {
        self.chip.environment.clone()
    }

    fn start(&mut self, image: &Image) -> anyhow::Result<Box<dyn Worker>> {
        let (chip, address) = (Rc::clone(&self.chip), std::ptr::from_ref(image));
        if !self.seen.contains(&address) {
            self.seen.push(address);
        }
        let image = self.seen.iter().position(|&seen| seen == address).unwrap();
        chip.pass(Duration::from_millis(2));
        chip.starts.update(|starts| starts + 1);
        chip.most_alive.update(|most| most.max(Rc::strong_count(&chip.alive)));
        let (requests, replies, _alive) =
            (VecDeque::new(), VecDeque::new(), Rc::clone(&chip.alive));
        Ok(Box::new(FakeWorker { chip, image, own_code: false, requests, replies, _alive }))
    }
}

impl Chip {
    fn pass(&self, time: Duration) {
        self.now.update(|now| now + time);
    }

    fn is_crowded(&self) -> bool {
        self.now.get() < self.crowded_until
    }
}

impl Worker for FakeWorker {
    fn send(&mut self, requests: &[Request]) -> Result<(), WorkerError> {
        self.chip.writes.borrow_mut().push(requests.len());
        self.requests.extend(requests.iter().cloned());
        Ok(())
    }

    fn receive(&mut self, _deadline: Instant) -> Result<Reply, WorkerError> {
        if self.replies.is_empty() {
            match self.requests.pop_front().expect("the host waits for nothing") {
                Request::Describe(settings) => self.describe(settings.own_code),
                Request::Measure(job) => self.measure(job)?,
            }
        }
        Ok(self.replies.pop_front().unwrap())
    }
}

impl FakeWorker {
    fn describe(&mut self, own_code: bool) {
        self.own_code = own_code;
        let point = |number| Point { benchmark: clipped(number), ..Point::default() };
        self.replies.extend((0..self.chip.images[self.image].len()).map(point).map(Reply::Point));
        let Chip { smt, environment, .. } = &*self.chip;
        self.replies.push_back(Reply::Described(Description {
            scope: if environment.slow_link { Scope::System } else { Scope::User },
            needs_calibration: smt.is_some(),
            smt: *smt,
            event_slots: 2,
            ..Description::default()
        }));
    }

    fn measure(&mut self, job: Job) -> Result<(), WorkerError> {
        if job.task != Task::Time {
            self.replies.push_back(Reply::Finished(Outcome::Skipped(clipped("it only times"))));
            return Ok(());
        }
        self.chip.jobs.borrow_mut().push((self.image, job.clone()));
        let (cost, preparation): (fn(u32) -> u32, _) =
            match self.chip.images[self.image][job.point as usize] {
                Code::Costs(cost) => (cost, 0),
                Code::Prepared(cycles) => (|_| 100, cycles),
                Code::Unsteady if job.placement.turn.is_multiple_of(2) => (|_| 1000, 0),
                Code::Unsteady => (|_| 1200, 0),
                Code::OneEventFits if job.events.len() > 1 => {
                    self.replies.push_back(Reply::Finished(Outcome::Skipped(clipped("refused"))));
                    return Ok(());
                }
                Code::OneEventFits => (|_| 1000, 0),
                Code::Crashes => return Err(WorkerError::Crashed("SIGSEGV".into())),
                Code::Hangs => return Err(WorkerError::TimedOut("in a loop".into())),
                Code::LosesTheBoard => return Err(WorkerError::Lost("the board is gone".into())),
            };
        if let Some(search) =
            job.placement.search.filter(|it| self.window() as f32 / 3.0 > it.window)
        {
            self.chip.pass(Duration::from_micros(search.microseconds.into()));
        }
        if self.own_code {
            self.time(&job, Subject::FirstCall { page_faults: 0 }, [cost(0)].into_iter());
        }
        if job.times_preparation && preparation > 0 {
            self.time(&job, Subject::Preparation, [preparation].into_iter());
        }
        let mut calls = (u32::from(self.own_code) + job.warm_up..).map(cost);
        let warm_up = u64::from(job.warm_up) * u64::from(cost(1));
        let prepared = u64::from(preparation) * u64::from(job.iterations * job.samples);
        self.chip.pass(Duration::from_nanos(100_000 + warm_up + prepared));
        for _ in 0..job.samples {
            self.time(&job, Subject::Calls, calls.by_ref().take(job.iterations as usize));
        }
        let done = Outcome::Done { digest: None, note: clipped(""), uncertainty_ns: None };
        self.replies.push_back(Reply::Finished(done));
        Ok(())
    }

    fn window(&self) -> u32 {
        WINDOW[usize::from(self.chip.is_crowded())]
    }

    fn time(&mut self, job: &Job, subject: Subject, calls: impl Iterator<Item = u32>) {
        let calls: Vec<u32> = calls.map(|cycles| cycles + HARNESS).collect();
        let halves = if self.chip.is_crowded() { 3 } else { 2 };
        let counts = |cycles: u64| -> Counts {
            let events = (0..job.events.len() as u8).map(|event| (Counter::Event(event), 0));
            let slowed = (Counter::Cycles, cycles as i64 * halves / 2);
            [slowed, (Counter::Instructions, cycles as i64 / 2)].into_iter().chain(events).collect()
        };
        let (cycles, passes) = (calls.iter().copied().map(u64::from).sum(), job.calibration_passes);
        let loops = Calibration {
            nothing: 0,
            add: Calibration::ADDS * passes,
            multiply: 3 * Calibration::MULTIPLIES * passes,
            window: self.window() * passes,
        };
        let listed = calls.iter().copied().filter(|_| job.lists_calls);
        self.replies.push_back(Reply::Sample(Sample {
            subject,
            iterations: calls.len() as u32,
            units: 1,
            regions: 1,
            counts: counts(cycles),
            baseline: counts(u64::from(HARNESS) * calls.len() as u64),
            calls: listed.clone().collect(),
            call_instructions: listed.map(|cycles| cycles / 2).collect(),
            calibration: (passes > 0).then_some([loops; 2]),
            ..Sample::default()
        }));
        self.chip.pass(Duration::from_nanos(cycles));
    }
}
