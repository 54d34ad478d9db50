//! When a write to `scale` has its parent fetched.

use super::flux::FLUX;
use super::*;
use crate::json::{Arena, UNKNOWN};

fn scaled(scene: &Scene, [from, to]: [u32; 2], parent: Parent<'_>) -> Verdict {
    let scale = |replicas| json!({"apiVersion": "autoscaling/v1", "kind": "Scale", "metadata": {"name": "web"}, "spec": {"replicas": replicas}});
    let mut request = scene.request(Some(&scale(from)), Some(&scale(to)));
    request["resource"] = json!({"group": "apps", "version": "v1", "resource": "deployments"});
    request["subResource"] = "scale".into();
    let review =
        json!({"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "request": request}).to_string();
    judge(&scene.snapshot, &Request::from_review(review.as_bytes(), &Arena::new()).unwrap(), Phase::Validate, parent)
}

#[test]
fn the_parent_is_fetched_only_for_its_record_or_before_a_finding() {
    let encrypted = edited(&yaml(WEB), &format!("set /spec/replicas '{UNKNOWN}'")).to_string();
    let (drift, repair) = ([2, 5], [5, 2]);
    for (case, scene, replicas, wants_parent, needs_record) in [
        ("no source", Scene::new("", &[]), drift, true, true),
        ("an unknown value", Scene::new("", &[&encrypted]), drift, true, true),
        ("a finding", Scene::new("", &[WEB]), drift, true, false),
        ("a repair", Scene::new("", &[WEB]), repair, false, false),
        ("no records", Scene::new("records: 'off'", &[]), drift, false, false),
        ("the applier", Scene::new("", &[]).by(FLUX, &[]), drift, false, false),
        ("the applier, with a source", Scene::new("", &[WEB]).by(FLUX, &[]), drift, false, false),
    ] {
        assert_eq!(scaled(&scene, replicas, Parent::NotFetched).wants_parent, wants_parent, "{case}");
        let unchecked = scaled(&scene, replicas, Parent::Unreadable("forbidden")).unchecked;
        assert_eq!(unchecked.is_some_and(|cause| cause.ends_with("forbidden")), needs_record, "{case}");
    }
}
