//! What the host knows of a point that runs its own loop, with a set-up before it.
//!
//! A costly set-up serves several rounds, between which its process waits. Those rounds come in a
//! row, since the set-up of another point may rewrite a file that this one made.

use std::time::Duration;

use crosscycle_protocol::Throughput;
use crosscycle_protocol::tuning::COSTLY_SET_UP;

/// What one job says of the loop.
#[derive(Clone, Copy, Default)]
pub struct LoopReport {
    /// Present if the process waits for another job: what its set-up took of this one.
    pub kept_set_up: Option<Duration>,
    /// Present if the loop has ended.
    pub teardown: Option<Duration>,
    pub throughput: Option<Throughput>,
}

impl LoopReport {
    /// The time of the job that later rounds are spared, and that is not taken from the point's own.
    pub fn costly_parts(&self) -> Duration {
        let teardown = self.teardown.filter(|&it| it > COSTLY_SET_UP);
        self.kept_set_up.or(teardown).unwrap_or_default()
    }
}

/// The loop of one build. For any other kind of point it stays as it begins.
#[derive(Default)]
pub struct OwnLoop {
    /// Its process is still in the loop, so what follows the loop has not run.
    pub is_waiting: bool,
    set_up: Duration,
    teardown: Duration,
    /// The bytes or items that it reported, each time that it ended.
    pub throughputs: Vec<Throughput>,
}

impl OwnLoop {
    pub fn observe(&mut self, report: LoopReport) {
        if !self.is_waiting {
            self.set_up = report.kept_set_up.unwrap_or_default();
        }
        self.is_waiting = report.kept_set_up.is_some();
        self.teardown = report.teardown.unwrap_or(self.teardown);
        self.throughputs.extend(report.throughput);
    }

    /// What it costs to begin and end the loop once more.
    pub fn overhead(&self) -> Duration {
        self.set_up + self.teardown
    }
}
