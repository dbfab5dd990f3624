# Sized for a config without [labels]. With it, the defaults at 100 transactions a second need 16Gi
# of memory and 150Gi of storage: see docs/deploy.md#kubernetes before the volume is created.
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
          # docs/deploy.md has the measurements. No CPU limit, since throttling delays replies.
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
