//! The worker's side: lists the registered points, and runs each in a process of its own.

use std::fs::File;
use std::io::{Read, Seek};
use std::os::fd::FromRawFd;
use std::vec::Vec;

use crosscycle_protocol::{Job, Name, Point, Reply, Settings};

use super::catalog::{self, Entry, Purpose};
use super::exchange::Exchange;
use super::own_loop::{self, OwnLoop};
use super::timer;
use crate::benchmark::Benchmark;
use crate::link;
use crate::platform::meter::Meter;
use crate::platform::{affinity, channel, fault, image, isolation, output};

/// The points that the suite's program registers, if it has one.
pub struct Points(Option<Program>);

struct Program {
    main: fn(),
    /// The number of its first point, which follows those of the suite's own list.
    first: u32,
    /// In the order of their numbers.
    points: Vec<RegisteredPoint>,
    exchange: Exchange,
}

struct RegisteredPoint {
    entry: Entry,
    /// Its process, while one waits.
    waiting: Option<libc::pid_t>,
}

impl Points {
    /// Runs the program among `benchmarks`, and tells the host of its points.
    pub fn list(benchmarks: &[Benchmark], settings: &Settings) -> Self {
        Self(benchmarks.iter().find_map(|benchmark| benchmark.program).map(|main| {
            let first = benchmarks.iter().flat_map(|it| it.points(settings)).count() as u32;
            let listed = offered_by(main);
            let mut sorted = listed.clone();
            sorted.sort();
            for entry in &listed {
                describe(entry, first + sorted.partition_point(|it| it < entry) as u32);
            }
            let point = |entry| RegisteredPoint { entry, waiting: None };
            Program {
                main,
                first,
                points: sorted.into_iter().map(point).collect(),
                exchange: Exchange::new(),
            }
        }))
    }

    pub fn has(&self, point: u32) -> bool {
        self.0
            .as_ref()
            .is_some_and(|it| (it.first..it.first + it.points.len() as u32).contains(&point))
    }

    /// Answers a job for one of them. If its process dies, the worker reports that and ends.
    pub fn measure(&mut self, job: &Job, meter: &mut Meter) {
        let Some(Program { main, first, points, exchange }) = &mut self.0 else {
            return;
        };
        let point = &mut points[(job.point - *first) as usize];
        link::send(&Reply::Started(job.point));
        let child = match point.waiting.take() {
            Some(child) => {
                channel::flush();
                output::clear();
                exchange.wake(child, job.clone());
                child
            }
            None => {
                isolation::start_child(|| run_point(*main, &point.entry, job, *exchange, meter))
            }
        };
        let (outcome, is_waiting) =
            exchange.report_of(child).unwrap_or_else(|status| fault::child_died(status));
        point.waiting = is_waiting.then_some(child);
        link::send(&Reply::Finished(outcome));
    }
}

/// The life of a point's process.
fn run_point(main: fn(), entry: &Entry, job: &Job, exchange: Exchange, meter: &mut Meter) {
    // SAFETY: this process ends without returning to the meter's owner.
    timer::install(unsafe { &mut *core::ptr::from_mut(meter) });
    own_loop::install(OwnLoop::new(job.clone(), exchange));
    #[cfg(target_env = "gnu")]
    conclude_at_exit();
    isolation::shift_heap(job.placement.turn);
    image::run_constructors();
    let mut was_offered = false;
    crate::platform::with_stack(job.placement.turn, &mut || {
        was_offered = catalog::run(main, Purpose::Find(entry.clone()));
    });
    own_loop::with(|it| it.conclude(was_offered));
}

/// Takes a program that ends with `exit(0)` after its loop for one that returns.
#[cfg(target_env = "gnu")]
fn conclude_at_exit() {
    unsafe extern "C" {
        fn on_exit(handler: extern "C" fn(libc::c_int, usize), argument: usize) -> libc::c_int;
    }
    extern "C" fn handler(status: libc::c_int, process: usize) {
        // The program's own child processes inherit the handler.
        if status == 0 && process == std::process::id() as usize {
            own_loop::with(|it| it.is_over().then(|| it.conclude(true)));
        }
    }
    // SAFETY: glibc hands the argument, which is as wide as a pointer, to the handler as it is.
    unsafe { on_exit(handler, std::process::id() as usize) };
}

/// What `main` offers, in its order. It runs in another process, like all of the user's code.
fn offered_by(main: fn()) -> Vec<Entry> {
    // SAFETY: the name is a C string.
    let descriptor = unsafe { libc::syscall(libc::SYS_memfd_create, c"names".as_ptr(), 0) };
    assert!(descriptor >= 0, "registered benchmarks need memfd_create of Linux 3.17");
    // SAFETY: the descriptor is new, so nothing else owns it.
    let mut file = unsafe { File::from_raw_fd(descriptor as libc::c_int) };
    // The program must find the cores that it will find when it runs a point.
    affinity::unpin();
    let child = isolation::start_child(|| {
        let copy = channel::private_copy(descriptor as libc::c_int);
        image::run_constructors();
        catalog::run(main, Purpose::List(copy));
    });
    let status = isolation::wait_for(child, 0);
    if !status.success() {
        fault::child_died(status);
    }
    let mut records = Vec::new();
    file.rewind().and_then(|()| file.read_to_end(&mut records)).expect("the file is in memory");
    catalog::entries(&records)
}

fn describe(entry: &Entry, number: u32) {
    let mut part = Name::new();
    for letter in entry.name.chars() {
        while part.push(letter).is_err() {
            link::send(&Reply::NamePart(core::mem::take(&mut part)));
        }
    }
    link::send(&Reply::Point(Point {
        benchmark: part,
        registered: Some(number),
        most_calls: Some(entry.loop_length).filter(|&length| length > 0),
        ..Point::default()
    }));
}
