# The Secret "tailrace" holds TAILRACE_MYSQL_URL, TAILRACE_TOKEN and TAILRACE_ADMIN_TOKEN.
apiVersion: v1
kind: Service
metadata:
  name: tailrace
spec:
  clusterIP: None
  selector: { app: tailrace }
  ports:
    - { name: http, port: 8787, targetPort: http }
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: tailrace
spec:
  serviceName: tailrace
  replicas: 1
  selector:
    matchLabels: { app: tailrace }
  template:
    metadata:
      labels: { app: tailrace }
    spec:
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        fsGroup: 1000
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: { type: RuntimeDefault }
      containers:
        - name: tailrace
          # Built from deploy/Dockerfile, and pushed to a registry of yours.
          image: registry.example.com/tailrace:0.2.0
          envFrom:
            - secretRef: { name: tailrace }
          env:
            - { name: TAILRACE_RETENTION_SIZE, value: 10GB }
          ports:
            - { name: http, containerPort: 8787 }
          # No probe asks /health. It is 503 during a halt, which a restart cannot cure and which subscribers must hear of.
          # A stalled gateway passes /livez too: it heals or halts by itself. With TAILRACE_TLS_CERT, add scheme: HTTPS to each.
          startupProbe:
            httpGet: { path: /livez, port: http }
            periodSeconds: 2
            failureThreshold: 300
          livenessProbe:
            httpGet: { path: /livez, port: http }
            timeoutSeconds: 5
            failureThreshold: 6
          # 503 until the feed first streams, and while the log cannot be read. A pod that never gets ready says why with
          # `kubectl exec tailrace-0 -- tailrace status`. Delete it once the settings are mended, since no rollout replaces it.
          readinessProbe:
            httpGet: { path: /readyz, port: http }
            timeoutSeconds: 5
          resources:
            requests: { cpu: 250m, memory: 512Mi }
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
          volumeMounts:
            - { name: data, mountPath: /data }
  volumeClaimTemplates:
    - metadata:
        name: data
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: { storage: 20Gi }
