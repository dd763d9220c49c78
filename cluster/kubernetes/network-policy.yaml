# The operator's scheduler has no TLS, and whoever reaches it can run code and read the cohort.
# With this policy, only the run's own pods and the operator can. It needs a network plugin that
# enforces policies. See the dashboard with: kubectl port-forward service/foldcube-scheduler 8787
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: foldcube
spec:
  podSelector:
    matchLabels:
      dask.org/cluster-name: foldcube
  policyTypes: [Ingress]
  ingress:
    - from:
        - podSelector:
            matchLabels:
              dask.org/cluster-name: foldcube
        - namespaceSelector:
            matchLabels:
              kubernetes.io/metadata.name: dask-operator
          podSelector:
            matchLabels:
              app.kubernetes.io/name: dask-kubernetes-operator
