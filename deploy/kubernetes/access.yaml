apiVersion: v1
kind: Namespace
metadata:
  name: noterep
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: driver
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: executor
automountServiceAccountToken: false
---
# The driver starts its executors, and clears away whatever it might have made for them.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: driver
rules:
  - apiGroups: [""]
    resources: [pods, configmaps, services, persistentvolumeclaims]
    verbs: [create, get, list, watch, patch, update, delete, deletecollection]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: driver
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: driver}
subjects:
  - {kind: ServiceAccount, name: driver}
---
# Horovod's ranks do not authenticate each other, so nothing outside the namespace may reach them.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: only-each-other
spec:
  podSelector: {}
  policyTypes: [Ingress]
  ingress:
    - from:
        - podSelector: {}
