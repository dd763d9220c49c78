# One run on the Dask operator. The claim `foldcube` holds study.toml and its data, and gets the
# results. Only the job's pod mounts it.
#   kubectl apply -f cluster/kubernetes/network-policy.yaml -f cluster/kubernetes/job.yaml
apiVersion: kubernetes.dask.org/v1
kind: DaskJob
metadata:
  name: foldcube
  labels:
    app.kubernetes.io/part-of: foldcube
spec:
  job:
    spec:
      restartPolicy: Never
      automountServiceAccountToken: false
      securityContext: {runAsNonRoot: true, fsGroup: 1000}
      containers:
        - name: job
          image: localhost/foldcube
          args: [foldcube, run, study.toml, --scheduler, $(DASK_SCHEDULER_ADDRESS)]
          volumeMounts:
            - {name: study, mountPath: /study}
      volumes:
        - name: study
          persistentVolumeClaim: {claimName: foldcube}
  cluster:
    spec:
      worker:
        replicas: 8
        spec:
          automountServiceAccountToken: false
          securityContext: {runAsNonRoot: true}
          containers:
            - name: worker
              image: localhost/foldcube
              args: [dask, worker, --name, $(DASK_WORKER_NAME), --nthreads, "1", --no-dashboard]
              resources:
                requests: {cpu: "1", memory: 2Gi}
                limits: {memory: 2Gi}
      scheduler:
        spec:
          automountServiceAccountToken: false
          securityContext: {runAsNonRoot: true}
          containers:
            - name: scheduler
              image: localhost/foldcube
              args: [dask, scheduler]
              ports:
                - {name: tcp-comm, containerPort: 8786, protocol: TCP}
                - {name: http-dashboard, containerPort: 8787, protocol: TCP}
              readinessProbe:
                httpGet: {port: http-dashboard, path: /health}
                initialDelaySeconds: 5
        service:
          type: ClusterIP
          selector:
            dask.org/cluster-name: foldcube
            dask.org/component: scheduler
          ports:
            - {name: tcp-comm, port: 8786, protocol: TCP, targetPort: tcp-comm}
            - {name: http-dashboard, port: 8787, protocol: TCP, targetPort: http-dashboard}
