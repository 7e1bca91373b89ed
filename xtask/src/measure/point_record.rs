//! One point of a session that is being measured.

use std::collections::{BTreeMap, HashMap};

use crosscycle_protocol::Outcome;
use crosscycle_reports::metric::Metric;
use crosscycle_reports::run::{Facts, Point, Sample, Session, Status};
use crosscycle_reports::statistics::SessionStats;

use super::run_record::SessionRecord;

/// A point's entries in its session: one as a whole, and one for each core that worked for it.
pub struct PointRecord<'run> {
    pub session: SessionRecord<'run>,
    whole: usize,
    /// The whole as it was before any job.
    unmeasured: Point,
    cores: BTreeMap<u16, usize>,
    /// That of the first job, whose calls are the same in every run.
    digest: Option<String>,
}

impl<'run> PointRecord<'run> {
    pub fn add(session: SessionRecord<'run>, point: Point) -> Self {
        let whole = session.edit(|session| push(session, point.clone()));
        Self { session, whole, unmeasured: point, cores: BTreeMap::new(), digest: None }
    }

    /// The entry that stands for the point in `session`, which must be its own.
    pub fn main<'s>(&self, session: &'s Session) -> &'s Point {
        let mut entries = self.entries().map(|index| &session.points[index]);
        entries.find(|point| !point.samples.is_empty()).unwrap_or(&session.points[self.whole])
    }

    /// The cycles of its rows, over all cores. There are none where it counts only sections itself.
    pub fn cycles(&self) -> Option<f64> {
        self.session.read(|session| {
            session.points[self.whole].samples.first()?;
            let stats = SessionStats::new(session);
            let rows = self.entries().flat_map(|index| stats.rows(&session.points[index]));
            let measured = rows.filter_map(|row| row.measurement);
            let cycles = measured.filter(|it| it.metric == Metric::CYCLES).map(|it| it.value);
            cycles.reduce(|sum, more| sum + more)
        })
    }

    /// Changes the entry of the point as a whole.
    pub fn edit<R>(&self, edit: impl FnOnce(&mut Point) -> R) -> R {
        self.session.edit(|session| edit(&mut session.points[self.whole]))
    }

    /// Adds one core's share of work on several.
    pub fn add_core_sample(&mut self, sample: Sample) {
        self.session.edit(|session| {
            let index = *self.cores.entry(sample.core).or_insert_with(|| {
                let Point { name, per, revision, meaning, .. } = &session.points[self.whole];
                let mut share = Point {
                    name: name.clone(),
                    per: *per,
                    revision: *revision,
                    meaning: *meaning,
                    ..Point::default()
                };
                share.name.core = Some(sample.core);
                push(session, share)
            });
            session.points[index].samples.push(sample);
        });
    }

    /// Records how a job ended, in which `calls` calls of the user's code were timed in a row.
    pub fn conclude(&mut self, outcome: &Outcome, facts: &Facts, calls: Option<u32>) {
        self.edit_all(|point| point.facts.extend(facts.clone()));
        let (digest, note, uncertainty_ns) = match outcome {
            Outcome::Skipped(why) => return self.close(Status::Skipped, why),
            Outcome::Wrong(how) => return self.close(Status::Wrong, how),
            Outcome::Done { digest, note, uncertainty_ns } => (digest, note, uncertainty_ns),
        };
        let digest = digest.map(|digest| format!("{digest:08x}")).unwrap_or_default();
        let check = self.digest.get_or_insert_with(|| digest.clone()).clone();
        if check != digest {
            let path = self.edit(|point| point.name.path());
            self.session.warn(format!(
                "the answer of {path} depends on how often it is called; take its digest from \
                 fresh input and state"
            ));
        }
        self.edit_all(|point| {
            (point.status, point.note, point.check) = (Status::Ok, note.to_string(), check.clone());
            (point.calls, point.uncertainty_ns) = (calls, uncertainty_ns.map(|ns| ns as f64));
        });
    }

    /// Leaves the point without figures: those of code that went wrong must not be believed.
    pub fn close(&self, status: Status, note: &str) {
        self.edit_all(|point| {
            (point.status, point.note, point.check) = (status, note.to_owned(), String::new());
            (point.calls, point.profile) = (None, None);
            for samples in [&mut point.samples, &mut point.call_samples, &mut point.first_calls] {
                samples.clear();
            }
        });
    }

    /// Forgets all that was measured of the point as a whole.
    pub fn clear(&self) {
        self.edit(|point| *point = self.unmeasured.clone());
    }

    fn entries(&self) -> impl Iterator<Item = usize> {
        std::iter::once(self.whole).chain(self.cores.values().copied())
    }

    fn edit_all(&self, mut edit: impl FnMut(&mut Point)) {
        self.session.edit(|session| self.entries().for_each(|it| edit(&mut session.points[it])));
    }
}

/// Puts the entries of single cores behind their point, and drops the entries that others stand for.
/// No [`PointRecord`] of `session` may be used afterwards.
pub fn tidy(session: &mut Session) {
    let mut places = HashMap::new();
    let points = std::mem::take(&mut session.points).into_iter();
    let mut groups: Vec<Vec<Point>> = Vec::new();
    for point in points {
        let pair = point.name.peer.map(|peer| (point.name.core, peer));
        let place = *places.entry((point.name.path(), pair)).or_insert(groups.len());
        groups.resize_with(groups.len().max(place + 1), Vec::new);
        groups[place].push(point);
    }
    for mut group in groups {
        match group.iter().any(|point| !point.samples.is_empty()) {
            true => group.retain(|point| !point.samples.is_empty()),
            false => group.truncate(1),
        }
        group.sort_by_key(|point| point.name.core);
        session.points.extend(group);
    }
}

fn push(session: &mut Session, point: Point) -> usize {
    session.points.push(point);
    session.points.len() - 1
}
