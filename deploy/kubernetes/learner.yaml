# Sized for the limits in csarf.toml. The defaults of [labels] need far more memory and storage: see
# docs/deploy.md#the-ledgers-disk-and-memory before the volume is created. Its figures for the volume
# include 20Gi for checkpoints, the spool and 67 model versions.
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: csarf-learner
spec:
  replicas: 1 # a second learner is refused
  serviceName: csarf-learner
  selector:
    matchLabels: {app.kubernetes.io/component: learner}
  template:
    metadata:
      labels: {app.kubernetes.io/component: learner}
    spec:
      containers:
        - name: csarf
          args: [serve, --config, /etc/csarf/csarf.toml, --role, learner]
          # A young model took 0.22 cores and 371 MiB at `csarf simulate --rate 1000`, with a nearly
          # empty ledger. No CPU limit, since throttling delays replies.
          resources:
            requests: {cpu: 500m, memory: 1Gi}
            limits: {memory: 2Gi}
  volumeClaimTemplates:
    - metadata:
        name: state
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 20Gi}
---
apiVersion: v1
kind: Service
metadata:
  name: csarf-learner
spec:
  clusterIP: None
  selector: {app.kubernetes.io/component: learner}
  ports:
    - {name: http, port: 8000, targetPort: http}
