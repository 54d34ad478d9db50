use std::io::Read;
use std::net::TcpListener;
use std::sync::{Mutex, mpsc};
use std::time::Duration;

use futures::future::join_all;

use super::*;
use crate::object::SourceState;
use crate::source::budget::BURST;
use crate::source::feeds::OnChange;
use crate::source::{Feeds, Freshness};

const PATIENCE: Duration = Duration::from_secs(60);

/// Every call of `on_change`.
#[derive(Clone, Default)]
struct Reports(Arc<Mutex<Vec<(usize, SourceState)>>>);

impl Reports {
    fn on_change(&self) -> OnChange {
        let reports = self.clone();
        Arc::new(move |position, state| reports.0.lock().unwrap().push((position, state)))
    }

    fn count(&self) -> usize {
        self.0.lock().unwrap().len()
    }

    fn values(&self, source: usize) -> Vec<String> {
        let reports = self.0.lock().unwrap();
        let last = reports.iter().rfind(|(position, _)| *position == source);
        last.and_then(|(_, state)| state.content.as_deref().map(values)).unwrap_or_default()
    }
}

async fn refresh(feeds: &Feeds, source: usize, patience: Duration) -> Freshness {
    let now = Instant::now();
    feeds.refresh(source, "alice", now, now + patience).await
}

fn rarely_polled(repo: &Repo) -> SourceSpec {
    repo.spec(json!({"interval": "1h"}))
}

#[tokio::test]
async fn polling_finds_a_new_commit() {
    let (repo, reports) = (Repo::with(&[]), Reports::default());
    let feeds = Feeds::start(vec![repo.spec(json!({"interval": "50ms"}))], reports.on_change());
    refresh(&feeds, 0, PATIENCE).await;
    repo.push(&[("a.yaml", &config_map("a", "x"))]);
    let deadline = Instant::now() + PATIENCE;
    while reports.values(0) != ["a=x"] {
        assert!(Instant::now() < deadline);
        tokio::time::sleep(Duration::from_millis(20)).await;
    }
}

#[tokio::test]
async fn waiting_reviews_share_one_fetch_that_began_after_them() {
    let (repo, reports) = (Repo::with(&[]), Reports::default());
    let feeds = Feeds::start(vec![rarely_polled(&repo)], reports.on_change());
    refresh(&feeds, 0, PATIENCE).await;
    let before = reports.count();
    repo.push(&[("a.yaml", &config_map("a", "x"))]);

    let outcomes = join_all((0..BURST * 3).map(|_| refresh(&feeds, 0, PATIENCE))).await;
    assert!(outcomes.iter().all(|outcome| *outcome == Freshness::Fresh));
    assert_eq!(reports.values(0), ["a=x"]);
    assert_eq!(reports.count(), before + 1);
}

#[tokio::test]
async fn a_looping_writer_runs_out_of_budget() {
    let (repo, reports) = (Repo::with(&[]), Reports::default());
    let feeds = Feeds::start(vec![rarely_polled(&repo)], reports.on_change());
    let mut outcomes = Vec::new();
    for _ in 0..BURST * 10 {
        outcomes.push(refresh(&feeds, 0, PATIENCE).await);
    }
    assert!(outcomes[..BURST as usize].iter().all(|outcome| *outcome == Freshness::Fresh));
    assert!(outcomes.contains(&Freshness::Stale));
    assert!(reports.count() < BURST as usize * 2);
}

#[tokio::test]
async fn a_newer_commit_that_is_not_ready_is_told_from_no_answer() {
    let repo = Repo::with(&[]);
    let (release, held) = mpsc::channel::<()>();
    let (reached, mut arrivals) = tokio::sync::mpsc::unbounded_channel();
    let held = Mutex::new(held);
    let slow = move |_, _| {
        let _ = (reached.send(()), held.lock().unwrap().recv());
    };
    let feeds = Feeds::start(vec![rarely_polled(&repo)], Arc::new(slow));
    arrivals.recv().await;
    assert_eq!(refresh(&feeds, 0, Duration::from_millis(10)).await, Freshness::Rendering);
    drop(release);
    assert_eq!(refresh(&feeds, 0, PATIENCE).await, Freshness::Fresh);

    fs::remove_dir_all(repo.path().join(".git")).unwrap();
    assert_eq!(refresh(&feeds, 0, PATIENCE).await, Freshness::Stale);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_hanging_host_holds_up_no_other_source_and_no_shutdown() {
    let host = TcpListener::bind("127.0.0.1:0").unwrap();
    let hanging =
        SourceSpec { repo: Some(format!("http://{}/ops.git", host.local_addr().unwrap())), ..SourceSpec::default() };
    let (repo, reports) = (Repo::with(&[("a.yaml", &config_map("a", "x"))]), Reports::default());
    let feeds = Feeds::start(vec![hanging, rarely_polled(&repo)], reports.on_change());
    let (mut connection, _) = host.accept().unwrap();

    assert_eq!(refresh(&feeds, 0, Duration::from_millis(50)).await, Freshness::Stale);
    assert_eq!(refresh(&feeds, 1, PATIENCE).await, Freshness::Fresh);
    assert_eq!(reports.values(1), ["a=x"]);

    drop(feeds);
    connection.set_read_timeout(Some(Duration::from_secs(10))).unwrap();
    connection.read_to_end(&mut Vec::new()).expect("git hangs up");
}

#[tokio::test]
async fn an_unchanged_source_keeps_its_content_through_a_reload() {
    let kept = Repo::with(&[("a.yaml", &config_map("a", "x"))]);
    let added = Repo::with(&[("b.yaml", &config_map("b", "x"))]);
    let (before, after) = (Reports::default(), Reports::default());
    let old = Feeds::start(vec![rarely_polled(&kept)], before.on_change());
    refresh(&old, 0, PATIENCE).await;

    let new = old.reconfigure(vec![rarely_polled(&added), rarely_polled(&kept)], after.on_change());
    drop(old);
    assert_eq!(after.values(1), ["a=x"]);
    kept.push(&[("a.yaml", &config_map("a", "z"))]);
    assert_eq!(join_all([0, 1].map(|source| refresh(&new, source, PATIENCE))).await, [Freshness::Fresh; 2]);
    assert_eq!([after.values(0), after.values(1), before.values(0)], [["b=x"], ["a=z"], ["a=x"]]);
}
