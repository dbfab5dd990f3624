apiVersion: apps/v1
kind: Deployment
metadata:
  name: csarf-scorer
spec:
  # A new pod has no model while the learner is down, so an old one goes only once it is ready.
  strategy:
    rollingUpdate: {maxUnavailable: 0, maxSurge: 1}
  selector:
    matchLabels: {app.kubernetes.io/component: scorer}
  template:
    metadata:
      labels: {app.kubernetes.io/component: scorer}
    spec:
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {app.kubernetes.io/component: scorer}
      containers:
        - name: csarf
          args: [serve, --config, /etc/csarf/csarf.toml, --role, scorer]
          env:
            - name: CSARF_SCORER__API_KEY
              valueFrom:
                secretKeyRef: {name: csarf-keys, key: scorer-key}
          # A young model took 0.16 cores and 347 MiB at `csarf simulate --rate 1000`, with no REST
          # requests. No CPU limit, since throttling delays replies.
          resources:
            requests: {cpu: 500m, memory: 768Mi}
            limits: {memory: 1536Mi}
          lifecycle:
            preStop: # answers on until the Service has stopped sending requests
              exec:
                command: [sleep, "5"]
      volumes:
        # Holds the spool, the cached model and the kernels, and is deleted with the pod.
        - name: state
          emptyDir: {sizeLimit: 2Gi}
---
apiVersion: v1
kind: Service
metadata:
  name: csarf
spec:
  selector: {app.kubernetes.io/component: scorer}
  ports:
    - {name: http, port: 8000, targetPort: http}
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: csarf-scorer
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: csarf-scorer}
  minReplicas: 2
  maxReplicas: 12 # past the transactions topic's partitions, more scorers help only REST
  metrics:
    - type: Resource
      resource:
        name: cpu
        target: {type: Utilization, averageUtilization: 80}
  behavior:
    scaleDown: # each change rebalances the group
      stabilizationWindowSeconds: 600
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: csarf-scorer
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {app.kubernetes.io/component: scorer}
