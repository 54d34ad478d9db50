use serde_json::json;

use super::*;
use crate::lab::{ALICE, DASHBOARD, OPERATOR};

#[test]
fn the_suggested_rules_excuse_the_controller_and_no_person() {
    let lab = synced(Lab::with_cluster());
    let write = |user, round: u32| {
        let patch =
            json!({"metadata": {"annotations": {"ops.example/seen": round.to_string()}}, "spec": {"size": 10 + round}});
        lab.api(user).merge(GADGET_URL, &patch).outcome()
    };
    let audit = lab.serve().start_registered();
    for (round, user) in (0..).zip([OPERATOR, OPERATOR, OPERATOR, ALICE, ALICE, DASHBOARD, DASHBOARD]) {
        write(user, round).assert_warned(&["spec.size"]);
    }
    let log = lab.write("audit.log", audit.log());
    let suggested = lab.driftgate(&["suggest", log.to_str().unwrap()]);
    // The API server may retry a patch, and has it reviewed again.
    let logged = audit.log_entries().iter().filter(|entry| entry["user"] == "alice").count();
    let counted = format!("# alice on Gadget\n# {logged:>6}  added metadata");
    assert!(logged >= 2 && suggested.stdout.contains(&counted), "{suggested:?}");

    let _enforce = lab.serve().enforce().config(&suggested.stdout).start_registered();
    write(OPERATOR, 20).assert_allowed();
    write(ALICE, 21).assert_denied(&["spec.size"]);
    write(DASHBOARD, 22).assert_denied(&["spec.size"]);
    lab.api(OPERATOR).merge(GADGET_URL, &json!({"spec": {"version": "2"}})).outcome().assert_denied(&["spec.version"]);
}
