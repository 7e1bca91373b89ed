//! Starts every job of the user's code from the same state, in a process of its own.
//!
//! The worker itself never runs that code, not even its static constructors. It forks for each job,
//! and the child runs the constructors and then the job. So the threads that a constructor starts
//! are there too, which a fork after the constructors would lose.
//!
//! Such a worker has no second thread, not even to watch the host: a plugin in `qemu-user` can't
//! follow the new threads of a process that was forked from one with several.

use core::ptr::null_mut;
use core::sync::atomic::{AtomicBool, Ordering};
use core::time::Duration;
use std::io::Error;
use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;

use crosscycle_protocol::{Job, Outcome, Placement, Settings};

use super::image::{self, SEGMENTS};
use super::mapping::Mapping;
use super::{affinity, census, channel, fault, history, output};

/// How often the worker wakes during a long job, to drop old output and to look for the host.
const WAKE_PERIOD: Duration = Duration::from_millis(50);

/// Set in the process of a trial run.
static IS_TRIAL: AtomicBool = AtomicBool::new(false);

pub struct Isolation {
    /// Where a child leaves its outcome. Built-in suites need none, and run in the worker itself.
    shared: Option<*mut Option<Outcome>>,
}

/// How the process of a job ended.
struct Ended {
    outcome: Option<Outcome>,
    status: ExitStatus,
}

impl Isolation {
    pub fn new(settings: &Settings, points: usize) -> Self {
        history::open(points);
        // New threads inherit the cores, and must not be bound to the one that measures.
        affinity::unpin();
        if !settings.own_code {
            census::start_own(|| {
                channel::has_hung_up(channel::Wait::Forever);
                fault::end_with_the_host()
            });
            image::run_constructors();
            return Self { shared: None };
        }
        Self { shared: Some(Mapping::shared_slot()) }
    }

    /// Before a point's first job, runs it unseen until [`end_if_trial`]. That shows how it uses
    /// threads and which pages it needs, without an extra call in any job that counts.
    pub fn try_out(&mut self, job: &Job, work: &mut dyn FnMut(&Job) -> Outcome) {
        let is_known = || history::of(job.point).thread_use().is_some();
        let Some(shared) = self.shared.filter(|_| !is_known()) else { return };
        let ended = in_child(shared, || {
            IS_TRIAL.store(true, Ordering::Relaxed);
            channel::mute();
            image::run_constructors();
            work(&Job { placement: Placement::default(), ..job.clone() })
        });
        if ended.outcome.is_none() && !is_known() {
            fault::child_died(ended.status);
        }
    }

    /// Runs `work`. If it dies, the worker reports that and ends.
    pub fn run(&mut self, job: &Job, work: &mut dyn FnMut(&Job) -> Outcome) -> Outcome {
        let Some(shared) = self.shared else { return work(job) };
        let ended = in_child(shared, || {
            SEGMENTS.fault_in(history::used_pages(job.point));
            shift_heap(job.placement.turn);
            image::run_constructors();
            work(job)
        });
        ended.outcome.unwrap_or_else(|| fault::child_died(ended.status))
    }
}

/// Moves what this process allocates next to the place within a page that `turn` picks.
///
/// A small buffer that straddles two pages can cost a quarter more. With one place for all rounds,
/// any unrelated allocation could bring that about.
pub fn shift_heap(turn: u32) {
    let bytes = (turn % Placement::PLACES) as usize * Placement::STEP;
    if bytes > 0 {
        // SAFETY: it has no preconditions, and the block is never used.
        core::hint::black_box(unsafe { libc::malloc(bytes) });
    }
}

/// Ends a trial run of `point`, whose use of threads is now recorded. Elsewhere it only returns.
pub fn end_if_trial(point: u32) {
    if IS_TRIAL.load(Ordering::Relaxed) {
        SEGMENTS.record_used_pages(history::used_pages(point));
        channel::leave(0);
    }
}

/// Returns once the child is gone, so that its teardown overlaps no other job.
fn in_child(shared: *mut Option<Outcome>, work: impl FnOnce() -> Outcome) -> Ended {
    // SAFETY: the slot is ours until the fork.
    unsafe { shared.write(None) };
    // SAFETY: the worker reads the slot only after this process has ended.
    let child = start_child(|| unsafe { shared.write(Some(work())) });
    let status = wait_for(child, 0);
    // SAFETY: the child has ended, and left either `None` or its outcome.
    Ended { outcome: unsafe { shared.read() }, status }
}

/// Starts a process that does `work`, and ends then or with the worker.
pub fn start_child(work: impl FnOnce()) -> libc::pid_t {
    // The child must not send the same frames again.
    channel::flush();
    output::clear();
    // SAFETY: we have one thread, so the child may run any code.
    let child = unsafe { libc::fork() };
    assert!(child >= 0, "can't start a process for the job: {}", Error::last_os_error());
    if child == 0 {
        // SAFETY: this only asks for a signal when the worker dies.
        unsafe { libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL) };
        fault::watch(std::process::id());
        work();
        channel::flush();
        channel::leave(0);
    }
    child
}

/// Waits until `child` has ended, or has done what the `options` of `waitpid` ask for.
pub fn wait_for(child: libc::pid_t, options: libc::c_int) -> ExitStatus {
    fault::watch(child.cast_unsigned());
    let mut status = 0;
    // SAFETY: zeros are a valid `timespec` and `sigset_t`, and the calls write only our variables.
    unsafe {
        let (mut period, mut signals): (libc::timespec, _) = core::mem::zeroed();
        period.tv_nsec = WAKE_PERIOD.subsec_nanos() as _;
        libc::sigaddset(&mut signals, libc::SIGCHLD);
        libc::sigprocmask(libc::SIG_BLOCK, &signals, null_mut());
        while libc::waitpid(child, &mut status, libc::WNOHANG | options) == 0 {
            if libc::sigtimedwait(&signals, null_mut(), &period) < 0 {
                output::trim();
                if channel::has_hung_up(channel::Wait::No) {
                    fault::end_with_the_host();
                }
            }
        }
        libc::sigprocmask(libc::SIG_UNBLOCK, &signals, null_mut());
    }
    fault::watch(std::process::id());
    ExitStatus::from_raw(status)
}
