# Accounts through which people edit, so that what they write is no controller's doing.
people:
  - system:serviceaccount:*:*argocd-server
  - system:serviceaccount:*:argo-server
  - system:serviceaccount:*dashboard*
  - system:serviceaccount:*headlamp*
  - system:serviceaccount:*portainer*
  - system:serviceaccount:*:admin-user
  - system:serviceaccount:cattle-impersonation-system:*
