//! The API server's users. All are in `system:masters`, which must buy no exemption.

#[derive(Debug, Clone, Copy)]
pub struct User {
    pub token: &'static str,
    pub name: &'static str,
    pub groups: &'static str,
}

const fn user(token: &'static str, name: &'static str) -> User {
    User { token, name, groups: "system:masters" }
}

pub const ALICE: User = user("alice", "alice");
pub const ONCALL: User = User { groups: "system:masters,driftgate:break-glass", ..user("oncall", "bob") };
pub const OPERATOR: User = user("operator", "system:serviceaccount:ops:operator");
pub const CI: User = user("ci", "system:serviceaccount:ci:deployer");
pub const FLUX: User = user("flux", "system:serviceaccount:flux-system:kustomize-controller");
pub const FLEET: User = user("fleet", "system:serviceaccount:cattle-fleet-system:fleet-agent");
pub const ARGO: User = user("argo", "system:serviceaccount:argocd:argocd-application-controller");
pub const HPA: User = user("hpa", "system:serviceaccount:kube-system:horizontal-pod-autoscaler");
pub const DASHBOARD: User = user("dashboard", "system:serviceaccount:kube-system:dashboard-admin");
pub const KCM: User = user("kcm", "system:kube-controller-manager");
/// The one user outside `system:masters`, with only the rights that a test grants.
pub const GUEST: User = User { groups: "guests", ..user("guest", "guest") };

pub(super) const ALL: [User; 11] = [ALICE, ONCALL, OPERATOR, CI, FLUX, FLEET, ARGO, HPA, DASHBOARD, KCM, GUEST];
