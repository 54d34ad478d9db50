//! What is still to be done for each object's Drift, within bounds, and when.

use std::time::Duration;

use foldhash::HashMap;
use jiff::Timestamp;
use tokio::sync::{OwnedSemaphorePermit, oneshot};
use tokio::time::Instant;

use crate::cluster::{Drift, DriftWrite};
use crate::object::ObjectId;

const MAX_OBJECTS: usize = 2_000;
const MAX_BYTES: usize = 16 << 20;
/// Between two tasks that only count a loop's denials. Many loops at once would otherwise take every turn, and keep
/// the API server busy with counts.
const LOOP_PAUSE: Duration = Duration::from_millis(200);

pub enum Message {
    Task(Box<Task>),
    /// The objects whose Drifts disagree with the last scan. They take the place of those from the scan before.
    Scanned(Vec<ObjectId>),
    /// Asks to store all at once, and to say when that is done.
    Flush(oneshot::Sender<()>),
}

pub struct Task {
    /// What is to be merged into the stored Drift. It may be empty.
    pub news: Drift,
    /// When to store the news. `None` if there is none.
    pub store_at: Option<Instant>,
    /// When to hold the Drift to its object, if at all.
    pub observe_at: Option<Instant>,
    /// The last admitted write, which stands in for an object that driftgate may not read.
    pub review: Option<KeptReview>,
    pub is_from_scan: bool,
    pub failures: u32,
    /// Set after a failure, so that more news does not have the API server asked sooner.
    pub not_before: Option<Instant>,
}

pub struct KeptReview {
    pub time: Timestamp,
    pub body: Box<[u8]>,
    pub _room: OwnedSemaphorePermit,
}

impl Task {
    /// One that so far asks for nothing.
    pub fn new(object: ObjectId) -> Self {
        Self { store_at: None, ..Self::storing(Drift::news_of(object, Timestamp::now())) }
    }

    pub fn storing(news: Drift) -> Self {
        let store_at = Some(Instant::now());
        Self { news, store_at, observe_at: None, review: None, is_from_scan: false, failures: 0, not_before: None }
    }

    /// What is left of it once its news is stored.
    pub fn without_news(self) -> Self {
        Self { news: Drift::news_of(self.news.object, Timestamp::now()), store_at: None, ..self }
    }

    /// How many writes and unlocks would be lost with it.
    pub fn news_count(&self) -> u64 {
        self.news.writes.iter().map(|write| u64::from(write.count)).sum::<u64>() + self.news.unlocks.len() as u64
    }

    fn due(&self) -> Option<Instant> {
        let due = earliest(self.store_at, self.observe_at)?;
        Some(self.not_before.map_or(due, |not_before| due.max(not_before)))
    }

    fn is_of_loops(&self) -> bool {
        let Drift { fields, unlocks, writes, .. } = &self.news;
        let has_only_writes = self.observe_at.is_none() && fields.is_empty() && unlocks.is_empty();
        has_only_writes && !writes.is_empty() && writes.iter().all(|write| !write.allowed && write.count > 1)
    }

    fn join(&mut self, other: Self) {
        // Routine news waits with the news that is already waiting.
        let (sooner, later) = if self.store_at <= other.store_at { (&*self, &other) } else { (&other, &*self) };
        let can_wait = !sooner.news.writes.is_empty() && is_routine(&sooner.news, &later.news);
        self.store_at = if can_wait { later.store_at } else { earliest(self.store_at, other.store_at) };
        self.observe_at = earliest(self.observe_at, other.observe_at);
        self.not_before = self.not_before.max(other.not_before);
        self.review = self.review.take().into_iter().chain(other.review).max_by_key(|review| review.time);
        self.is_from_scan |= other.is_from_scan;
        self.failures = self.failures.max(other.failures);
        self.news.updated = self.news.updated.max(other.news.updated);
        self.news.absorb(other.news);
    }
}

/// Whether the news is only of what a loop may send many times a second: controllers' writes, and repeated denials.
pub fn is_routine(news: &Drift, known: &Drift) -> bool {
    news.unlocks.is_empty() && news.writes.iter().all(|write| write.is_by_controller() || repeats_denial(write, known))
}

fn only_repeats_denials(news: &Drift, known: &Drift) -> bool {
    news.unlocks.is_empty() && news.fields.is_empty() && news.writes.iter().all(|write| repeats_denial(write, known))
}

fn repeats_denial(write: &DriftWrite, known: &Drift) -> bool {
    !write.allowed && known.position_of_repeated(write).is_some()
}

fn earliest(one: Option<Instant>, other: Option<Instant>) -> Option<Instant> {
    one.into_iter().chain(other).min()
}

#[derive(Default)]
pub struct Queue {
    /// Each with the bytes that its news takes.
    tasks: HashMap<ObjectId, (Task, usize)>,
    bytes: usize,
    /// These are taken only while no task is due, so a scan never holds up what people do.
    scanned: Vec<ObjectId>,
    last_loop: Option<Instant>,
}

impl Queue {
    /// Gives the task back if there is no room for it.
    pub fn push(&mut self, task: Task) -> Result<(), Box<Task>> {
        if task.due().is_none() {
            return Ok(());
        }
        let Some(mut task) = self.count_if_repeated(task) else { return Ok(()) };
        let object = task.news.object.clone();
        let is_full = self.tasks.len() >= MAX_OBJECTS && !self.tasks.contains_key(&object);
        if is_full || self.bytes >= MAX_BYTES {
            return Err(Box::new(task));
        }
        if let Some(mut queued) = self.take(&object) {
            queued.join(task);
            task = queued;
        }
        let bytes = task.news.fit();
        self.bytes += bytes;
        self.tasks.insert(object, (task, bytes));
        Ok(())
    }

    /// A loop's denials only raise a count, so they need no more room. Gives any other task back.
    pub fn count_if_repeated(&mut self, task: Task) -> Option<Task> {
        match self.tasks.get_mut(&task.news.object) {
            Some((queued, _)) if only_repeats_denials(&task.news, &queued.news) => queued.join(task),
            _ => return Some(task),
        }
        None
    }

    pub fn set_scanned(&mut self, objects: Vec<ObjectId>) {
        self.scanned = objects;
    }

    /// The task that has been due longest, of an object that is not `busy`.
    pub fn pop(&mut self, now: Instant, busy: &[ObjectId]) -> Option<Task> {
        // Loops that waited in a crowded queue would leave no room for other news.
        let is_crowded = self.tasks.len() >= MAX_OBJECTS / 2 || self.bytes >= MAX_BYTES / 2;
        let loops_wait = !is_crowded && self.last_loop.is_some_and(|last| now < last + LOOP_PAUSE);
        let Some(task) = self.take_first(|task| {
            task.due() <= Some(now) && !(loops_wait && task.is_of_loops()) && !busy.contains(&task.news.object)
        }) else {
            return Some(Task { observe_at: Some(now), is_from_scan: true, ..Task::new(self.scanned.pop()?) });
        };
        if task.is_of_loops() {
            self.last_loop = Some(now);
        }
        Some(task)
    }

    /// Any task of an object that is not `busy`, whether or not it is due.
    pub fn pop_to_flush(&mut self, busy: &[ObjectId]) -> Option<Task> {
        self.take_first(|task| !busy.contains(&task.news.object))
    }

    fn take_first(&mut self, may_start: impl Fn(&Task) -> bool) -> Option<Task> {
        let tasks = self.tasks.values().map(|(task, _)| task).filter(|task| may_start(task));
        let object = tasks.min_by_key(|task| task.due())?.news.object.clone();
        self.take(&object)
    }

    pub fn is_empty(&self) -> bool {
        self.tasks.is_empty() && self.scanned.is_empty()
    }

    fn take(&mut self, object: &ObjectId) -> Option<Task> {
        let (task, bytes) = self.tasks.remove(object)?;
        self.bytes -= bytes;
        Some(task)
    }
}

/// Twice as long after each failure, up to half a minute.
pub fn pause_after(failures: u32) -> Duration {
    Duration::from_millis(125 << failures.min(8)).min(Duration::from_secs(30))
}

#[cfg(test)]
mod tests {
    use std::iter::from_fn;

    use super::*;
    use crate::cluster::drift_tests::{denial, news_of};

    const LATER: Duration = Duration::from_secs(10);

    fn denied(name: &str, user: &str) -> Task {
        let mut news = news_of([], [denial(user, 0)]);
        news.object.name = name.to_owned();
        Task::storing(news)
    }

    #[test]
    fn it_takes_no_more_objects_than_its_bound_and_more_news_of_those_that_it_has() {
        let mut queue = Queue::default();
        let taken = (0..2 * MAX_OBJECTS).filter(|name| queue.push(denied(&name.to_string(), "alice")).is_ok()).count();
        assert_eq!(taken, MAX_OBJECTS);
        assert!(queue.push(denied("0", "bob")).is_ok());

        let mut news = 0;
        while let Some(task) = queue.pop_to_flush(&[]) {
            news += task.news_count();
        }
        assert_eq!((news, queue.bytes), (MAX_OBJECTS as u64 + 1, 0));
    }

    #[test]
    fn a_repeat_waits_with_what_it_repeats_and_other_news_does_not() {
        let mut queue = Queue::default();
        let deferred = Task { store_at: Some(Instant::now() + LATER), ..denied("web", "alice") };
        assert!(queue.push(deferred).is_ok() && queue.push(denied("web", "alice")).is_ok());
        assert!(queue.pop(Instant::now(), &[]).is_none());

        assert!(queue.push(denied("web", "bob")).is_ok());
        let writes = queue.pop(Instant::now(), &[]).unwrap().news.writes;
        assert_eq!(Vec::from_iter(writes.iter().map(|write| (&*write.user, write.count))), [("alice", 2), ("bob", 1)]);
    }

    #[test]
    fn a_loop_of_denials_is_counted_even_when_the_queue_has_no_room() {
        let mut queue = Queue::default();
        assert!(queue.push(denied("web", "alice")).is_ok());
        queue.bytes += MAX_BYTES;
        assert!((1..100).all(|_| queue.push(denied("web", "alice")).is_ok()));
        assert!(queue.push(denied("web", "bob")).is_err());
        let task = queue.pop(Instant::now(), &[]).unwrap();
        assert_eq!((task.news.writes.len(), task.news_count(), queue.bytes), (1, 100, MAX_BYTES));
    }

    #[test]
    fn loops_take_turns_slowly_and_hold_up_no_other_news() {
        let looping = |count| {
            let mut queue = Queue::default();
            for name in (0..count).chain(0..count) {
                assert!(queue.push(denied(&format!("loop-{name}"), "operator")).is_ok());
            }
            queue
        };
        let mut queue = looping(3);
        assert!(queue.push(denied("web", "alice")).is_ok());
        let now = Instant::now();
        let mut names_at = |time| Vec::from_iter(from_fn(|| queue.pop(time, &[])).map(|task| task.news.object.name));
        assert_eq!(names_at(now), ["loop-0", "web"]);
        assert_eq!(names_at(now + LOOP_PAUSE), ["loop-1"]);
        assert!(queue.pop_to_flush(&[]).is_some() && queue.is_empty());

        let mut crowded = looping(MAX_OBJECTS);
        let now = Instant::now();
        assert_eq!(from_fn(|| crowded.pop(now, &[])).count(), MAX_OBJECTS / 2 + 1);
    }

    #[test]
    fn a_scan_waits_for_what_people_do() {
        let mut queue = Queue::default();
        queue.set_scanned(vec![ObjectId::default()]);
        assert!(queue.push(denied("web", "alice")).is_ok());
        let order = std::iter::from_fn(|| queue.pop(Instant::now(), &[])).map(|task| task.is_from_scan);
        assert_eq!(order.collect::<Vec<_>>(), [false, true]);
    }
}
