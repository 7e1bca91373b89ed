//! Measures a prebuilt program: one run of it for each target and point.

use std::io::IsTerminal;
use std::path::Path;
use std::time::{Duration, Instant};

use crosscycle_model::program::Calls;
use crosscycle_reports::meaning::Meaning;
use crosscycle_reports::run::{
    Counts, ImageRecord, Point, PointName, Run, Sample, Scope, Session, Status,
};
use crosscycle_runners::plugin::{HINTS_IGNORED, Timing, kernel_note};
use crosscycle_runners::program::{self, Ending, Invocation, Subject, Watched};
use crosscycle_runners::qemu_user::{self, QemuUser};
use crosscycle_runners::{MachineLock, Runner};

use super::all_targets::Measured;
use super::from_model;
use super::hang::{self, Watchdog};
use super::profiles::{Locator, Recorded};
use super::run_record::{RunRecord, SessionRecord};
use crate::console;
use crate::plan::{
    PROGRAM_SUITE, ProgramPlan, ProgramPoint, ProgramTarget, SamplingOptions, no_such_function,
};
use crate::usage::{UsageError, refuse};

const THREADS: &str = "the program uses threads, whose work can't be counted here; run it on one, \
    as --test-threads=1 does for Rust's tests";
const PROCESSES: &str =
    "a part of the work is done in a child process, which can't be counted here";
const UNKNOWN_ENDS: &str = "a signal's handler, a coroutine or a jump out of a recursion hides \
    where its calls end; time a function that calls it or that it calls, or the whole program";
const UNREAD_INPUT: &str = "the program ran with an empty standard input, and not with that of \
    crosscycle; give --stdin FILE";

/// Measures the targets of `plan` as sessions of `run`.
pub fn measure_program(plan: &ProgramPlan, run: Run) -> anyhow::Result<Measured> {
    let _beside_others = MachineLock::shared(|line| console::say(line))?;
    let run = RunRecord::new(run);
    for target in &plan.targets {
        let session = run.add(session(target));
        target.warnings.iter().for_each(|line| session.warn(line.clone()));
        let emulator =
            qemu_user::connect(&target.target.platform)?.with(Some(target.plugin.clone()));
        emulator.remark().inspect(|line| console::say(format_args!("note: {line}")));
        let timer = Timer { target, emulator: &emulator, session, sampling: &plan.sampling };
        for point in &plan.points {
            match timer.time(point) {
                Ok(point) => session.edit(|session| session.points.push(point)),
                Err(error) if error.is::<UsageError>() => return Err(error),
                Err(error) => session.fail(format!("{}: {error:#}", point.name())),
            }
        }
        session.record_environment(emulator.environment());
    }
    Ok(Measured { run: run.complete(), base: None, was_refused: false })
}

fn session(ProgramTarget { target, invocation, plugin, .. }: &ProgramTarget) -> Session {
    let (sha256, triple) = (invocation.image.sha256(), target.platform.triple.clone());
    let mut session = Session {
        build: "default".to_owned(),
        counter: "QEMU plugin".to_owned(),
        scope: Scope::User,
        images: [(
            PROGRAM_SUITE.to_owned(),
            ImageRecord { sha256, triple, ..ImageRecord::default() },
        )]
        .into(),
        ..crate::plan::session_of(target)
    };
    crate::plan::record_model(&mut session, plugin);
    session
}

/// Times the points of one target.
struct Timer<'a> {
    target: &'a ProgramTarget,
    emulator: &'a QemuUser,
    session: SessionRecord<'a>,
    sampling: &'a SamplingOptions,
}

impl Timer<'_> {
    fn time(&self, planned: &ProgramPoint) -> anyhow::Result<Point> {
        let ProgramTarget { target, invocation, .. } = self.target;
        let name = PointName {
            suite: PROGRAM_SUITE.to_owned(),
            benchmark: planned.name().to_owned(),
            ..PointName::default()
        };
        let subject = match planned {
            ProgramPoint::Whole(_) => Subject::Whole,
            ProgramPoint::Function(_, Some(function)) => Subject::Own(function),
            ProgramPoint::Function(name, None) => Subject::InLibrary(name),
        };
        let (bar, path) = (console::progress(&target.name), name.path());
        let mut on_progress = hang::display(&bar, &path);
        let mut watchdog = None;
        let mut next_report = Instant::now();
        let mut is_late = |instructions| {
            // It starts with the program, since a board may take long to boot.
            let watchdog = watchdog.get_or_insert_with(|| Watchdog::new(self.sampling.timeout, 0));
            if Instant::now() >= next_report {
                next_report = Instant::now() + Duration::from_millis(250);
                watchdog.report(&mut on_progress);
            }
            watchdog.has_expired(Some(instructions))
        };
        let what = (subject, &target.platform.missing_features[..]);
        let (ending, watched) = program::watch(self.emulator, invocation, what, &mut is_late)?;

        if self.has_unread_input() {
            self.session.warn(UNREAD_INPUT.to_owned());
        }
        let point = Point { name, meaning: Some(Meaning::default()), ..Point::default() };
        let closed =
            |status, note: &str| Ok(Point { status, note: note.to_owned(), ..point.clone() });
        match ending {
            Ending::Status(status) if status.success() => {}
            Ending::Status(status) => {
                return closed(Status::Crashed, &failure(status, &watched.errors));
            }
            Ending::Lacking(words) => {
                return closed(Status::Crashed, &format!("the program came to {words}"));
            }
            Ending::Refused(why) => refuse!("{why}"),
            Ending::TimedOut => {
                let limit = humantime::format_duration(self.sampling.timeout);
                let work = watchdog.map(|it| it.work()).unwrap_or_default();
                return closed(
                    Status::Timeout,
                    &format!("not done after {limit} (--timeout), and {work}"),
                );
            }
        }
        if let (Subject::InLibrary(name), []) = (subject, &watched.functions[..]) {
            let files = watched.files.iter().map(|file| &file.image);
            refuse!("{}", no_such_function(name, &invocation.image, &Vec::from_iter(files)));
        }
        match &watched.calls {
            _ if watched.has_threads => closed(Status::Ok, THREADS),
            _ if watched.has_processes => closed(Status::Ok, PROCESSES),
            None => {
                anyhow::bail!("the program replaced itself by another; give that one to --program")
            }
            Some(Calls { has_unknown_ends: true, .. }) => closed(Status::Ok, UNKNOWN_ENDS),
            Some(Calls { count: 0, .. }) => {
                let doubts = watched.functions.iter().flat_map(|it| &it.doubts);
                let doubts: String = doubts.map(|doubt| format!("; {doubt}")).collect();
                anyhow::bail!(
                    "it was never called{doubts}. Check the program's arguments, or if the compiler \
                     inlined the calls, mark it `noinline`"
                )
            }
            Some(calls) => self.with_figures(point, calls, &watched),
        }
    }

    /// Whether data wait on our own standard input, which may be meant for the program. An idle pipe
    /// is usual in scripts, so this is asked after a run, when a slow writer has had time.
    fn has_unread_input(&self) -> bool {
        let own = std::io::stdin();
        self.target.invocation.input.is_none()
            && !own.is_terminal()
            && rustix::io::ioctl_fionread(&own).is_ok_and(|bytes| bytes > 0)
    }

    fn with_figures(
        &self,
        point: Point,
        calls: &Calls,
        watched: &Watched,
    ) -> anyhow::Result<Point> {
        let counts = |at: usize| {
            let both = [("cycles", calls.cycles[at]), ("instructions", calls.instructions[at])];
            Counts::from(both.map(|(name, count)| (name.to_owned(), count as i64)))
        };
        let mut sample = Sample {
            iterations: calls.count.try_into()?,
            units: 1,
            counts: [("instructions".to_owned(), calls.sum.events.instructions as i64)].into(),
            extreme_calls: Some([counts(0), counts(1)]),
            ..Sample::default()
        };
        let timing = Timing { regions: vec![calls.sum], ..Timing::default() };
        from_model::record(&mut sample, &timing, &self.target.events, false);
        let samples = vec![sample];

        let profile = calls.recording.clone().and_then(|recording| {
            let mut recorded = Recorded::default();
            recorded.add(recording, true);
            recorded.profile(
                &samples,
                &mut Locator::of_program(&watched.files),
                !self.sampling.no_source,
            )
        });
        let doubts = watched.functions.iter().flat_map(|function| function.doubts.clone());
        for doubt in doubts.clone() {
            self.session.warn(format!("{}: {doubt}", point.name.path()));
        }
        let is_undescribed = watched.functions.iter().any(|function| !function.is_described);
        let remarks = [
            (self.has_unread_input(), UNREAD_INPUT),
            (calls.is_recursive, "a call includes those that it makes of itself"),
            (calls.is_unfinished, "the last call ends with the program"),
            (is_undescribed, "no debug information shows whether some calls were inlined"),
            (calls.sum.events.ignored_hints > 0, HINTS_IGNORED),
        ];
        let count = match calls.count {
            _ if watched.functions.is_empty() => "the whole program".to_owned(),
            1 => "1 call".to_owned(),
            count => format!("the mean of {count} calls"),
        };
        let notes = [count, kernel_note(calls.sum.events.system_calls, calls.count)].into_iter();
        let notes =
            notes.chain(doubts).chain(remarks.iter().filter(|it| it.0).map(|it| it.1.to_owned()));
        let Invocation { arguments, input, .. } = &self.target.invocation;
        let input = input.as_deref().and_then(Path::file_name).map(|it| format!(" < {it:?}"));
        let arguments = format!("{arguments:?}{}", input.unwrap_or_default());
        let facts = [("calls", calls.count.to_string()), ("arguments", arguments)];
        let facts = facts.map(|(name, value)| (name.to_owned(), value)).into();
        Ok(Point { note: Vec::from_iter(notes).join("; "), facts, samples, profile, ..point })
    }
}

/// How a program failed, with the last of its `errors`.
fn failure(status: std::process::ExitStatus, errors: &str) -> String {
    const SHOWN_LINES: usize = 3;
    let lines: Vec<_> = errors.lines().collect();
    let last = lines[lines.len().saturating_sub(SHOWN_LINES)..].join(" | ");
    let advice = match errors.contains("error while loading shared libraries")
        || errors.contains("version `")
    {
        true => "; give --sysroot DIR, or --env LD_LIBRARY_PATH=DIR",
        false => "",
    };
    let joint = if last.is_empty() { "" } else { ": " };
    format!("the program ended with {status}{joint}{last}{advice}")
}
